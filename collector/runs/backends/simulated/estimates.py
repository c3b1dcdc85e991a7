"""A variant's estimate, from its tile model, its traced kernel or the roofline, and its JSON."""

import itertools
import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from collector.analysis.roofline import Work, datasheet_roofs
from collector.analysis.simulated_accuracy import likely_range
from collector.benchmarks.plan import Plan, PlannedVariant
from collector.model.errors import InputError
from collector.model.hardware import Device
from collector.model.manifest import SIMULATED, CacheMode, Verification
from collector.model.record import did_you_mean
from collector.model.settings import Settings
from collector.runs.backends.simulated.simulating import simulate_variant, verify_model
from collector.simulator.explaining.explainer import Explainer
from collector.simulator.explaining.tracing import UntraceableError
from collector.simulator.simulation import LaunchTime, Simulation, simulate
from collector.simulator.topology import Topology

LOGGED_COMMANDS = 100


@dataclass(frozen=True)
class Estimate:
    """A variant's estimated time, which is None if it failed a check or could not be simulated.

    `not_traced` says why its source could not be traced.
    """

    variant: PlannedVariant
    method: Literal["model", "trace", "roofline"]
    time_ns: float | None = None
    breakdown: Mapping[str, float] = field(default_factory=dict)
    verifications: tuple[Verification, ...] = ()
    simulation: Simulation | None = None
    not_traced: str | None = None

    @property
    def failures(self) -> list[str]:
        return [failure for check in self.verifications for failure in check.failures]

    def checked(self, check: Verification | None) -> "Estimate":
        """The estimate with one more verification. If that failed, the time is removed."""
        if check is None:
            return self
        kept = Estimate(self.variant, self.method) if check.failures else self
        return replace(kept, verifications=(*self.verifications, check))

    def as_json(self) -> dict[str, Any]:
        launches = self.simulation.launches if self.simulation else ()
        return {
            "name": self.variant.name,
            "time_ns": self.time_ns,
            "time_range_ns": likely_range(self.time_ns)
            if self.time_ns and self.simulation
            else None,
            "data_source": SIMULATED,
            "method": self.method,
            "model": self.variant.spec.model,
            "breakdown": dict(self.breakdown),
            "launches": [_launch_json(launch) for launch in launches],
        }


@dataclass(frozen=True)
class VariantEstimator:
    settings: Settings
    topology: Topology
    cache: CacheMode
    explainer: Explainer

    def uses_the_topology(self, plan: Plan) -> bool:
        return has_models(plan) or (plan.has_sources and self.explainer.can_trace)

    def device(self, plan: Plan) -> Device:
        """The topology's device for a simulation, or the project's device for a roofline."""
        key = self.topology.device if self.uses_the_topology(plan) else self.settings.device
        if key not in self.settings.table:
            raise InputError(
                f"The topology's device '{key}' is not in the hardware table.",
                did_you_mean(key, list(self.settings.table)),
            )
        part = self.settings.table[key]
        return Device(key=key, name=part.name, basis="modelled", arch=part.arch)

    def estimates(self, plan: Plan) -> list[Estimate]:
        """Each variant's estimate.

        The roofline is the same for every variant, so it is used only if none can be simulated.
        """
        if plan.benchmark.application:
            raise InputError(
                f"{plan.definition.name} is an application, which cannot be simulated.",
                "Measure it on a GPU, or name the benchmarks of its kernels.",
            )
        # The models go first: their errors come at once, and a compiler takes seconds.
        modelled = {v.name: self._of_model(plan, v) for v in plan.variants if v.spec.model}
        self.explainer.trace_all(
            replace(plan, variants=tuple(v for v in plan.variants if not v.spec.model))
        )
        found = [modelled.get(v.name) or self._of_trace(plan, v) for v in plan.variants]
        if any(each.time_ns or each.failures for each in found) or modelled:
            return found
        roof, time_ns = self._roofline(plan)
        return [
            each
            if each.variant.external_role
            else replace(each, method="roofline", time_ns=time_ns, breakdown={roof: time_ns})
            for each in found
        ]

    def _of_model(self, plan: Plan, variant: PlannedVariant) -> Estimate:
        simulation = simulate_variant(plan, variant, self.topology, self.cache, keep_log=True)
        return _timed(variant, "model", simulation).checked(
            verify_model(plan, variant, self.topology)
        )

    def _of_trace(self, plan: Plan, variant: PlannedVariant) -> Estimate:
        try:
            launches = self.explainer.traced(plan, variant)
        except UntraceableError as error:
            fault = Verification(
                stage="cpu", method="reference", problems=(error.cause,), breakdown=error.breakdown
            )
            checks = (fault,) if error.breakdown else ()
            return Estimate(variant, "trace", verifications=checks, not_traced=error.cause)
        is_warm = self.cache != "cold"
        return _timed(
            variant, "trace", simulate(launches, self.topology, warm=is_warm, keep_log=True)
        )

    def _roofline(self, plan: Plan) -> tuple[str, float]:
        work = Work(plan.bytes, plan.flops, plan.benchmark.precision)
        hardware = self.settings.table[self.settings.device]
        roofs = datasheet_roofs(hardware, work.precision)
        time_ns = roofs.least_time_ns(work)
        if time_ns is None and (work.bytes or work.flops):
            raise InputError(
                f"{hardware.name} has no roof for {plan.definition.name} in the hardware table.",
                "Give its rates in kernel-evidence.toml, or run `collect setup`.",
            )
        if time_ns is None or time_ns > 1e19:
            raise InputError(
                f"{plan.definition.file} gives nothing usable to simulate from.",
                "Give it `bytes` or `flops`, or run `collect setup`; or measure on a GPU.",
            )
        if time_ns < self.topology.launch_ns:
            return "launch", self.topology.launch_ns
        is_memory = time_ns == roofs.least_time_ns(Work(work.bytes))
        # Rounded up, so that the rate computed from it never exceeds the roof.
        return "memory roof" if is_memory else "compute roof", math.floor(time_ns * 1e3 + 1) / 1e3


def _timed(
    variant: PlannedVariant, method: Literal["model", "trace"], simulation: Simulation
) -> Estimate:
    breakdown = {cause: round(part, 3) for cause, part in simulation.breakdown.items()}
    return Estimate(variant, method, round(simulation.time_ns, 3), breakdown, (), simulation)


def has_models(plan: Plan) -> bool:
    return any(variant.spec.model for variant in plan.variants)


def compact_log(simulation: Simulation) -> str:
    """JSON with one row on each line: the first commands of each launch's first work group."""
    rows = []
    for launch, entries in itertools.groupby(simulation.log, lambda entry: entry.launch):
        of_first = (entry for entry in entries if entry.group == 0)
        for entry in itertools.islice(of_first, LOGGED_COMMANDS):
            times = [round(entry.start_ns, 1), round(entry.end_ns, 1)]
            rows.append([launch, *times, entry.component, entry.kind, entry.parameters])
    head = {
        "data_source": SIMULATED,
        "about": f"Work group 0 of each launch, up to {LOGGED_COMMANDS} commands.",
        "columns": ["launch", "start_ns", "end_ns", "component", "kind", "parameters"],
    }
    lines = ",\n".join(json.dumps(row) for row in rows)
    return f'{json.dumps(head).removesuffix("}")}, "rows": [\n{lines}\n]}}\n'


def _launch_json(timed: LaunchTime) -> dict[str, Any]:
    launch = timed.launch
    return {
        "kernel": launch.kernel,
        "grid": list(launch.grid),
        "block": list(launch.block),
        "time_ns": round(timed.time_ns, 3),
        "groups_traced": timed.traced_groups,
        "groups_per_cu": timed.resident_groups,
        "occupancy": round(timed.occupancy, 4),
        "busy": {name: round(share, 4) for name, share in timed.busy.items()},
    }
