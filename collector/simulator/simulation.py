"""Times a list of launches on the whole device, from representative work groups or from all."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from collector.model import units
from collector.model.errors import InputError
from collector.simulator.engine import ComputeUnitRun
from collector.simulator.launch import (
    Budget,
    Circumstances,
    Geometry,
    SimulatedLaunch,
    require_launchable,
)
from collector.simulator.op_log import LoggedCommand
from collector.simulator.steps import MATRIX, VECTOR, Group
from collector.simulator.topology import Topology

LAUNCH = "launch"
# A CU runs this many rounds of resident groups to reach a steady state, and as many again to time
# it. Short programs get more rounds, because their groups take long to drift out of step.
SETTLING_ROUNDS, SETTLING_STEPS = 2, 1_000
MAX_STEPS = 500_000


@dataclass(frozen=True)
class LaunchTime:
    """`busy` is each component's share of the time; `breakdown` adds up to the time."""

    launch: Geometry
    time_ns: float
    breakdown: Mapping[str, float]
    busy: Mapping[str, float]
    resident_groups: int
    occupancy: float
    traced_groups: int


@dataclass(frozen=True)
class Simulation:
    launches: tuple[LaunchTime, ...]
    log: tuple[LoggedCommand, ...] = ()
    is_replayable: bool = False

    @property
    def time_ns(self) -> float:
        return sum(launch.time_ns for launch in self.launches)

    @property
    def breakdown(self) -> dict[str, float]:
        """Nanoseconds by component or cause, largest first."""
        total: dict[str, float] = defaultdict(float)
        for launch in self.launches:
            for cause, time_ns in launch.breakdown.items():
                total[cause] += time_ns
        return dict(sorted(total.items(), key=lambda item: -item[1]))


def simulate(
    launches: Sequence[SimulatedLaunch],
    topology: Topology,
    *,
    warm: bool = False,
    keep_log: bool = False,
    data: bool = False,
) -> Simulation:
    """Times the launches in turn. With `data` nothing is sampled, so the log can be replayed."""
    for launch in launches:
        require_launchable(launch, topology)
    buffers = {name: size for launch in launches for name, size in launch.buffers.items()}
    working_set = sum(buffers.values())
    if working_set > topology.hbm.bytes:
        raise InputError(
            f"the buffers take {units.size(working_set)}; the device has "
            f"{units.size(topology.hbm.bytes)}.",
            "Use a smaller size.",
        )
    fits = working_set <= topology.infinity_cache.bytes
    cached = set(buffers) if warm and fits else set()
    device = _Device(topology, warm, keep_log or data, data)
    times = []
    for launch in launches:
        time, touched = device.run(launch, cached)
        times.append(time)
        if fits:
            cached |= touched
    return Simulation(tuple(times), tuple(device.log), data)


class _Device:
    def __init__(self, topology: Topology, warm: bool, keep_log: bool, complete: bool) -> None:
        self._topology, self._warm = topology, warm
        self._keep_log, self._complete = keep_log, complete
        self._budget = Budget(
            "Look for an endless loop, or set smaller sizes under `check`."
            if complete
            else "Look for an endless loop, and write long loops with ctx.range."
        )
        self._launches, self._now_ns = 0, 0.0
        self.log: list[LoggedCommand] = []

    def run(self, launch: SimulatedLaunch, cached: Collection[str]) -> tuple[LaunchTime, set[str]]:
        """The launch's time, which is that of its busiest CU, and the buffers that it used."""
        topology = self._clocked(launch, cached) if launch.is_compiled else self._topology
        unit = topology.compute_unit
        most = launch.groups_on_busiest_cu(topology)
        circumstances = Circumstances(topology, cached, self._warm, self._complete, self._budget)
        groups, resident, touched = launch.workload(circumstances)
        self._now_ns += topology.launch_ns
        if self._complete:
            dealt = range(min(topology.compute_units, len(groups)))
            runs = [
                self._run(groups[cu :: topology.compute_units], resident, topology) for cu in dealt
            ]
            run = max(runs, key=lambda each: each.cycles)
            cycles, busy = run.cycles, run.busy
        else:
            run, cycles, busy = self._extrapolate(groups, most, resident, topology)
        breakdown = {
            cause: part / topology.cycles_per_ns
            for cause, part in _attribute(cycles, busy, run.spent).items()
        }
        time_ns = cycles / topology.cycles_per_ns
        self._launches, self._now_ns = self._launches + 1, self._now_ns + time_ns
        total_ns = time_ns + topology.launch_ns
        return LaunchTime(
            launch,
            total_ns,
            {LAUNCH: topology.launch_ns, **breakdown},
            {name: part / topology.cycles_per_ns / total_ns for name, part in busy.items()},
            resident,
            resident * launch.waves(topology) / (unit.simds * unit.waves_per_simd),
            len(groups),
        ), touched

    def _clocked(self, launch: SimulatedLaunch, cached: Collection[str]) -> Topology:
        """The device at the clock that it holds, given how busy the launch would keep it."""
        # Compiled code has its own instructions for the start of a group.
        unit = self._topology.compute_unit.model_copy(update={"group_start_cycles": 0})
        topology = self._topology.model_copy(update={"compute_unit": unit})
        most = launch.groups_on_busiest_cu(topology)
        circumstances = Circumstances(topology, cached, self._warm, False, self._budget)
        groups, resident, _ = launch.workload(circumstances)
        _, cycles, busy = self._extrapolate(groups, most, resident, topology, is_logged=False)
        used = launch.groups / (most * topology.compute_units) / max(cycles, 1)
        return topology.throttled(busy.get(VECTOR, 0) * used, busy.get(MATRIX, 0) * used)

    def _extrapolate(
        self,
        groups: Sequence[Group],
        most: int,
        resident: int,
        topology: Topology,
        is_logged: bool = True,
    ) -> tuple[ComputeUnitRun, float, dict[str, float]]:
        """Times `most` groups without running them all.

        Two runs with the same start and tail differ only by steady-state rounds. Their difference
        gives the time of each further round.
        """

        def first(count: int) -> list[Group]:
            return [Group(turn, groups[turn % len(groups)].waves) for turn in range(count)]

        longest = max(group.step_count for group in groups)
        steady = resident * max(SETTLING_ROUNDS, SETTLING_STEPS // (resident * longest))
        # Whole rounds of the sample, so that a heavy group counts as often as a light one.
        steady += -steady % len(groups)
        count = min(most, 2 * steady + most % resident)
        if count * longest > MAX_STEPS:
            raise InputError(
                f"a group of {longest:,} commands is too long to time.", self._budget.remedy
            )
        run = self._run(first(count), resident, topology, is_logged)
        if count == most:
            return run, run.cycles, run.busy
        shorter = self._run(first(count - steady), resident, topology, is_logged=False)
        cycles = run.cycles + max(0.0, run.cycles - shorter.cycles) * (most - count) / steady
        busy = {name: part * most / count for name, part in run.busy.items()}
        return run, max([cycles, *busy.values()]), busy

    def _run(
        self, groups: Sequence[Group], resident: int, topology: Topology, is_logged: bool = True
    ) -> ComputeUnitRun:
        rate, start = topology.cycles_per_ns, topology.compute_unit.group_start_cycles
        run = ComputeUnitRun(groups, resident, start, self._keep_log and is_logged)
        self.log += [
            LoggedCommand(
                self._launches,
                ran.group,
                self._now_ns + ran.start / rate,
                self._now_ns + ran.end / rate,
                ran.component,
                ran.step.command,
                ran.step.weight,
                ran.step.in_composite,
            )
            for ran in run.log
        ]
        return run


def _attribute(
    cycles: float, busy: Mapping[str, float], spent: Mapping[str, float]
) -> dict[str, float]:
    """The busiest component gets its busy time; the rest goes to what else held the groups up."""
    busiest = max(busy, key=busy.__getitem__, default="")
    others = {cause: part for cause, part in spent.items() if part and cause != busiest}
    if not others:
        return {busiest: cycles} if busiest else {}
    idle = cycles - busy.get(busiest, 0.0)
    parts = {cause: idle * part / sum(others.values()) for cause, part in others.items()}
    return {cause: part for cause, part in {busiest: cycles - idle, **parts}.items() if part > 0}
