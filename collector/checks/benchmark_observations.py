"""Runs a variant on one set of inputs, and tells the judge what happened."""

import contextlib
import functools
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from collector.benchmarks.accuracy import agree
from collector.benchmarks.plan import Plan, PlannedVariant
from collector.benchmarks.tensors import Case
from collector.checks.causes import FailingCode
from collector.checks.judge import INDEPENDENT_OF_DATA, OUR_LIMITS, Difference, Observation
from collector.executor.building import CUDA_WARP, WAVEFRONT, CpuBinary
from collector.executor.compile_errors import BuildError
from collector.executor.variant_runs import CpuRun, Executor
from collector.model.kernel_names import function_name
from collector.model.manifest import TensorCheck

# After one of these, a run at the other width would cost time and add nothing.
_NOT_RETRIED = (*INDEPENDENT_OF_DATA, *OUR_LIMITS, "deadlock")


@contextlib.contextmanager
def runner_for(
    executor: Executor, plan: Plan, variant: PlannedVariant, case: Case
) -> Iterator["CaseRunner"]:
    with tempfile.TemporaryDirectory() as work:
        case.write_inputs(Path(work) / "inputs")
        yield CaseRunner(executor, plan, variant, case, Path(work))


@dataclass(frozen=True)
class CaseRunner:
    """Runs a variant on the inputs that are in `work`."""

    executor: Executor
    plan: Plan
    variant: PlannedVariant
    case: Case
    work: Path

    def observe(self, wavefront: int) -> tuple[Observation, tuple[TensorCheck, ...]]:
        """Also returns the comparison of each output, from the first run that was wrong."""
        runs = self._both_orders(wavefront)
        wrong = next((run for run in runs if not run.is_right), None)
        if wrong is None:
            return Observation(), runs[0].tensors
        other = CUDA_WARP if wavefront == WAVEFRONT else WAVEFRONT
        is_retried = not (wrong.fault and wrong.fault.code in _NOT_RETRIED)
        right_at = other if is_retried and self._is_right_at(other) else None
        if wrong.fault:
            return Observation(wrong.fault, wavefront=wavefront, right_at=right_at), ()
        difference = Difference(wrong.first_mismatch)
        zeroed = self.run(wavefront, zero_lds=True)
        return Observation(
            between_orders=None if _same(*runs) else difference,
            hazard=next((run.hazard for run in runs if run.hazard), None),
            wrong_output=difference,
            wavefront=wavefront,
            right_at=right_at,
            diverged=wrong.diverged,
            reads_unwritten_lds=not (_met_a_limit(zeroed) or _same(runs[0], zeroed)),
        ), wrong.tensors

    def run(self, wavefront: int, **settings: object) -> CpuRun:
        binary = self.executor.build(self.plan, self.variant, wavefront)
        return self.executor.run(binary, self.plan, self.variant, self.case, self.work, **settings)

    def subject(self) -> FailingCode:
        def runs_right(binary: CpuBinary, settings: Mapping[str, object]) -> bool:
            run = functools.partial(
                self.executor.run, binary, self.plan, self.variant, self.case, self.work
            )
            return all(
                run(races=True, reverse=is_reversed, **settings).is_right
                for is_reversed in (False, True)
            )

        kernels = dict.fromkeys(function_name(launch.kernel) for launch in self.variant.launches)
        binary = self.executor.build(self.plan, self.variant, WAVEFRONT)
        return FailingCode(
            self.executor.job(self.plan, self.variant), binary, list(kernels), runs_right
        )

    def _is_right_at(self, wavefront: int) -> bool:
        try:
            return all(run.is_right for run in self._both_orders(wavefront))
        except BuildError:
            return False

    def _both_orders(self, wavefront: int) -> list[CpuRun]:
        """The forward and the reverse run. If one of them has a fault, only that one."""
        forward = self.run(wavefront, races=True)
        if forward.fault:
            return [forward]
        backward = self.run(wavefront, races=True, reverse=True)
        if _met_a_limit(backward) and not forward.is_right:
            return [forward, forward]
        return [backward] if backward.fault else [forward, backward]


def _met_a_limit(run: CpuRun) -> bool:
    return bool(run.fault and run.fault.code in OUR_LIMITS)


def _same(first: CpuRun, second: CpuRun) -> bool:
    ours, theirs = first.outputs, second.outputs
    return bool(
        ours
        and theirs
        and all(
            agree(ours[name], theirs[name], check.rtol, check.atol)
            for name, check in zip(ours, first.tensors, strict=False)
        )
    )
