"""Builds a benchmark's variant for the CPU executor, and runs it once in a chosen order."""

import copy
import functools
import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from collector.benchmarks import gate
from collector.benchmarks.accuracy import Tensor
from collector.benchmarks.host_program import HARNESS, HOST_FILE, verifying_arguments
from collector.benchmarks.plan import Plan, PlannedVariant
from collector.benchmarks.tensors import Case
from collector.builds.caching import cached_folder, key_of
from collector.builds.sources import gather, write_files
from collector.executor.building import CpuBinary, CpuBuilder, CpuJob
from collector.executor.diagnostics import Diagnostic, Place
from collector.executor.execution import Execution, execute
from collector.model.dtypes import numpy_dtype
from collector.model.manifest import TensorCheck

_COMPILE_FLAGS = ("-D", "-U", "-I", "-std=")
# These change the gfx942 code, and so a trace.
_TRACED_FLAGS = (
    *("-ffast-math", "-ffp-contract", "-munsafe-fp-atomics", "-fgpu-flush-denormals-to-zero"),
    *("-fno-hip-fp32-correctly-rounded", "-funroll-loops", "-fno-unroll-loops"),
)


@dataclass(frozen=True, eq=False)
class CpuRun:
    """One run of a variant. After a fault it has nothing else.

    `diverged` is where the executor had to guess how lanes rejoin. `hazard` is an access with no
    barrier before it, and is looked up only if an output is wrong.
    """

    fault: Diagnostic | None = None
    outputs: Mapping[str, Tensor] | None = None
    tensors: tuple[TensorCheck, ...] = ()
    diverged: Place | None = None
    hazard: Diagnostic | None = None

    @property
    def is_right(self) -> bool:
        return self.fault is None and all(tensor.passed for tensor in self.tensors)

    @property
    def first_mismatch(self) -> str:
        wrong = (tensor.first_mismatch for tensor in self.tensors if not tensor.passed)
        return next(wrong, None) or ""


class Executor:
    """`finds_causes` allows the further builds and runs that look for a fault's cause.

    `finds_edits` allows those that look for its remedy. `patched` is read in place of the user's
    files, which it has by their absolute names.
    """

    def __init__(
        self, cache: Path, timeout: float, finds_causes: bool = False, finds_edits: bool = False
    ) -> None:
        self.cache, self.timeout, self.finds_causes = cache, timeout, finds_causes
        self.finds_edits = finds_edits
        self.patched: Mapping[str, bytes] = {}
        self.builder = CpuBuilder(cache)
        self._binaries: dict[tuple[str, int], CpuBinary] = {}

    def with_patched(self, patched: Mapping[str, bytes]) -> "Executor":
        other = copy.copy(self)
        other.patched, other.finds_causes, other.finds_edits = patched, False, False
        return other

    def build(
        self, plan: Plan, variant: PlannedVariant, wavefront: int, is_traced: bool = False
    ) -> CpuBinary:
        job = self.job(plan, variant, is_traced)
        key = key_of(job), wavefront
        if key not in self._binaries:
            self._binaries[key] = self.builder.build(job, wavefront)
        return self._binaries[key]

    def run(
        self,
        binary: CpuBinary,
        plan: Plan,
        variant: PlannedVariant,
        case: Case,
        work: Path,
        **settings: object,
    ) -> CpuRun:
        """`work` holds the case's inputs. `settings` are the executor's KE_ variables."""
        (work / "outputs").mkdir(exist_ok=True)
        # The executor sees every access, so it needs no guard zones.
        arguments = verifying_arguments(plan, variant, guard=0, launches=1)
        execution = execute(
            binary, arguments, work, work, self.timeout, buffers=buffer_names(plan), **settings
        )
        if fault := self._fault(plan, execution):
            return CpuRun(fault)
        outputs = gate.read_outputs(plan, work / "outputs")
        tensors = gate.check_outputs(plan, case, outputs)
        if all(tensor.passed for tensor in tensors) and (needed := execution.first("needs_hip")):
            return CpuRun(execution.need_of_newer_hip(needed))
        diverged = execution.first("diverged")
        hazard = None if all(tensor.passed for tensor in tensors) else execution.first("hazard")
        return CpuRun(
            outputs=outputs,
            tensors=tensors,
            diverged=execution.place(diverged) if diverged else None,
            hazard=execution.diagnostic(hazard) if hazard else None,
        )

    def job(self, plan: Plan, variant: PlannedVariant, is_traced: bool = False) -> CpuJob:
        sources = gather(plan, variant, None, 60, None)
        kept = _COMPILE_FLAGS + _TRACED_FLAGS * is_traced
        flags = tuple(flag for flag in sources.flags if flag.startswith(kept))
        written = functools.partial(write_files, files=sources.compiled)
        folder = cached_folder(self.cache, f"sources-{sources.digest()}", written)
        own = {name: os.path.normpath(paths[0]) for name, paths in sources.origins.items()}
        replaced = {name: self.patched[path] for name, path in own.items() if path in self.patched}
        return CpuJob(folder, (HOST_FILE,), flags, variant.is_cuda, False, is_traced, replaced)

    def _fault(self, plan: Plan, execution: Execution) -> Diagnostic | None:
        finished = execution.finished
        if finished.timed_out_after:
            return Diagnostic(
                "timeout",
                f"the time ran out after {self.timeout:g} s",
                fix="look for an endless loop, set smaller sizes under `check`, or raise --timeout",
            )
        said = finished.stderr.decode(errors="replace").strip()[-300:]
        if event := execution.first("fault"):
            fault = execution.diagnostic(event)
            if fault.cause and fault.cause.file in (HOST_FILE, HARNESS.name):
                fault = replace(fault, cause=None)
            return replace(fault, output=said) if fault.code == "crash" else fault
        if gate.kernel_crashed(finished):
            return Diagnostic("crash", f"it crashed: the program {finished.ending}", output=said)
        finished.require(
            "The CPU executor", "Check the [[arg]] tables, or use smaller sizes under `check`."
        )
        changes = gate.memory_problems(plan, finished)
        return next((Diagnostic("input_changed", text.removesuffix(".")) for text in changes), None)


def buffer_names(plan: Plan) -> str:
    """The value of KE_BUFFERS: each buffer's name and element size, in the order of allocation."""
    allocated = (buffer for buffer in plan.buffers if not buffer.symbol)
    return "".join(f"{b.name[:99]}:{numpy_dtype(b.dtype).itemsize}," for b in allocated)
