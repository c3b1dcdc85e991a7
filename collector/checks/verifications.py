"""The CPU check of a benchmark, in the form in which a run stores it."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from collector.benchmarks.plan import Plan
from collector.checks.benchmarks import check_benchmarks, check_plans, is_small
from collector.checks.judge import Judgement
from collector.executor.building import WAVEFRONT
from collector.executor.variant_runs import Executor
from collector.model import protocol
from collector.model.errors import ToolError
from collector.model.manifest import Breakdown, Verification


class CpuVerifier:
    def __init__(
        self, cache: Path, step: Callable[[str], None], warn: Callable[[str], None]
    ) -> None:
        self._cache, self._step, self._warn = cache, step, warn

    def judge(self, plan: Plan) -> dict[str, Judgement]:
        """The verdict of each variant, by name. One that cannot be judged gets only a warning."""
        name, sizes = plan.definition.name, check_plans(plan)
        if not plan.benchmark.has_sources or self._executor is None:
            return {}
        if not all(map(is_small, sizes)):
            self._warn(f"{name} is not checked on the CPU: set small sizes under `check`.")
            return {}
        self._step(f"checking {name} on the CPU")
        judged = {}
        for checked in check_benchmarks(self._executor, [sizes], WAVEFRONT):
            if checked.judgement.status == "cannot_judge":
                self._warn(f"{name}/{checked.name} cannot be judged: {checked.judgement.message}")
            else:
                judged[checked.name] = checked.judgement
        return judged

    @cached_property
    def _executor(self) -> Executor | None:
        try:
            return Executor(self._cache, protocol.CPU_TIMEOUT_S)
        except ToolError as error:
            self._warn(f"{error.cause} The kernels' own source is not checked.")
            return None


def as_verification(judgement: Judgement) -> Verification:
    breakdowns: dict[str, Breakdown] = {
        "lane_mask": "did_not_compile",
        "does_not_compile": "did_not_compile",
        "crash": "crashed",
    }
    return Verification(
        stage="cpu",
        method=judgement.method,
        seed=protocol.SEEDS["before"],
        tensors=judgement.tensors,
        problems=(judgement.message,) if judgement.status == "fail" else (),
        breakdown=breakdowns.get(judgement.code),
    )
