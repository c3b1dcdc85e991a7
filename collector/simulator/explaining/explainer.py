"""Traces each variant once, and uses the trace both to simulate its time and to explain it."""

import functools
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from collector.benchmarks.plan import Plan, PlannedVariant
from collector.benchmarks.variants import (
    KernelVariant,
)
from collector.builds.compiling import in_parallel
from collector.executor.variant_runs import Executor
from collector.model import protocol
from collector.model.errors import InputError, ToolError
from collector.model.explanation import ROOFS, ExplainedLaunch, Explanation, explanation_path
from collector.simulator.causes import causes_of
from collector.simulator.explaining.tracing import UntraceableError, trace_variant
from collector.simulator.recorded import RecordedLaunch
from collector.simulator.simulation import LAUNCH, Simulation
from collector.simulator.topology import Topology
from collector.store.drafts import Draft

# A kernel is at a roof if that part is busy for this share of the time after its launch.
_ROOF_SHARE = 0.75


class Explainer:
    def __init__(self, cache: Path, topology: Topology) -> None:
        self._cache, self._topology = cache, topology
        self._traced: dict[tuple[object, ...], list[RecordedLaunch] | UntraceableError] = {}

    def trace_all(self, plan: Plan) -> None:
        """Traces the plan's variants in parallel, and keeps them in place of earlier traces."""
        self._traced.clear()
        own = [variant for variant in plan.variants if isinstance(variant.spec, KernelVariant)]
        if own and self._executor:
            in_parallel([functools.partial(self._attempt, plan, variant) for variant in own])

    def traced(self, plan: Plan, variant: PlannedVariant) -> list[RecordedLaunch]:
        found = self._attempt(plan, variant)
        if isinstance(found, UntraceableError):
            raise found
        return found

    def explain(self, plan: Plan, variant: PlannedVariant, is_warm: bool) -> Explanation:
        try:
            traced = self.traced(plan, variant)
            simulation, causes = causes_of(traced, self._topology, is_warm, plan.bytes)
        except InputError as error:
            return Explanation(name=variant.name, not_traced=error.cause)
        limit, part = next(iter(simulation.breakdown.items()))
        launches = (
            ExplainedLaunch(
                kernel=launch.kernel,
                groups=launch.groups,
                groups_traced=launch.groups_traced,
                occupancy=timed.occupancy * min(1, launch.groups / self._topology.compute_units),
                compiled=launch.code,
            )
            for launch, timed in zip(traced, simulation.launches, strict=True)
        )
        return Explanation(
            name=variant.name,
            time_ns=round(simulation.time_ns, 3),
            limit=limit,
            limit_share=round(part / simulation.time_ns, 3),
            roof=_roof(simulation),
            findings=tuple(causes),
            launches=tuple(launches),
        )

    @property
    def can_trace(self) -> bool:
        return self._executor is not None

    @property
    def compiler_version(self) -> str | None:
        clang = self._executor.builder.front_end.clang if self._executor else None
        return f"clang {clang.version}, HIP {clang.hip_release}" if clang else None

    @cached_property
    def _executor(self) -> Executor | None:
        try:
            return Executor(self._cache, protocol.CPU_TIMEOUT_S)
        except ToolError:
            return None

    def _attempt(
        self, plan: Plan, variant: PlannedVariant
    ) -> list[RecordedLaunch] | UntraceableError:
        key = plan.definition.folder, repr(plan.params), variant.name
        if key not in self._traced:
            try:
                self._traced[key] = self._trace(plan, variant)
            except UntraceableError as error:
                self._traced[key] = error
        return self._traced[key]

    def _trace(self, plan: Plan, variant: PlannedVariant) -> list[RecordedLaunch]:
        if not isinstance(variant.spec, KernelVariant):
            raise UntraceableError("it is not a kernel's source.")
        if self._executor is None:
            raise UntraceableError("no clang for gfx942 was found. Run `collect setup`.")
        return trace_variant(self._executor, plan, variant)


def _roof(simulation: Simulation) -> str | None:
    launches = simulation.launches
    busy = {part: sum(each.busy.get(part, 0) * each.time_ns for each in launches) for part in ROOFS}
    part = max(busy, key=busy.__getitem__)
    running_ns = simulation.time_ns - simulation.breakdown[LAUNCH]
    return part if busy[part] >= _ROOF_SHARE * running_ns > simulation.time_ns / 2 else None


def store_explanations(draft: Draft, explanations: Iterable[Explanation]) -> None:
    for each in (each for each in explanations if not each.not_traced):
        draft.add_text(explanation_path(each.name), each.model_dump_json(indent=1).encode() + b"\n")
