"""Turns a traced kernel's tallies into steps: the cycles that each takes from each component."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from collector.analysis.occupancy import Occupancy
from collector.simulator.launch import Circumstances, occupancy_on
from collector.simulator.recorded.phases import Phase, Stretch, stretches_of
from collector.simulator.recorded.recording import LDS_BYTES_PER_CYCLE, LaunchTrace, WaveTable
from collector.simulator.recorded.traffic import Levels, traffic_of
from collector.simulator.steps import (
    INFINITY_CACHE,
    L1,
    LDS,
    MATRIX,
    MEMORY_LATENCY,
    SCALAR,
    VECTOR,
    Demand,
    Group,
    Step,
    shared_levels,
)
from collector.simulator.topology import Topology

ATOMICS, WAVE_LAUNCH = "atomics", "starting waves"
# A loop is simulated at most this many times, and each round stands for several real iterations.
_ROUNDS = 6
# An access counts as coalesced if fewer than this share of its lanes are scattered. L1 then serves
# 16 lanes a cycle, not 4.
_COALESCED = 0.2
# A triad, which writes a quarter of its bytes, is no faster than a copy.
_FULLY_MIXED = 0.25
_LOADED, _STORED, _COMPUTED = "loaded", "stored", "computed"
# The instructions of an empty loop: an add, a compare and the branch.
_LOOP_INSTRUCTIONS = 3


class TracedCommand(NamedTuple):
    """A run of a real kernel's instructions in one wave: its loads, arithmetic or stores."""

    kind: str
    place: str

    @property
    def parameters(self) -> dict[str, Any]:
        return {"at": self.place}


def occupancy_of_recorded(launch: LaunchTrace, topology: Topology) -> Occupancy:
    return occupancy_on(topology, launch, launch.registers, launch.shared_bytes)


def recorded_groups(
    launch: LaunchTrace, resident: int, circumstances: Circumstances
) -> list[Group]:
    """The traced groups, heaviest first: a CU that runs only a few ends with its heaviest."""
    pricing = _Pricing(launch, circumstances.topology, traffic_of(launch, resident, circumstances))
    stretches, executions = stretches_of(launch), launch.tallies["executions"]
    order = sorted(range(launch.groups_traced), key=lambda group: -executions[group].sum())
    return [Group(number, pricing.waves(group, stretches)) for number, group in enumerate(order)]


class _Pricing:
    """Each table holds cycles, by group, wave and spot."""

    def __init__(self, launch: LaunchTrace, topology: Topology, traffic: Levels) -> None:
        self._launch, self._topology, self._traffic = launch, topology, traffic
        # The simulated CU has its share of what the whole device provides.
        most = launch.groups_on_busiest_cu(topology)
        self._cycles_per_shared_ns = topology.cycles_per_ns * launch.groups / most
        self._memory = self._memory_cycles()
        self._compute, self._serial = self._compute_cycles()

    def waves(self, group: int, stretches: Sequence[Stretch]) -> list[list[Step]]:
        executions = self._launch.tallies["executions"][group]
        starting = Demand({WAVE_LAUNCH: self._topology.wave_launch_ns * self._cycles_per_shared_ns})
        start = Step(self._command("start", 0), 1, 0, (), starting)
        waves = [[start] for _ in executions]
        for phases, head in stretches:
            rounds = 1 if head is None else int(np.clip(executions[:, head].max(), 1, _ROUNDS))
            for wave, steps in enumerate(waves):
                steps += rounds * [
                    step for p in phases for step in self._steps(p, group, wave, rounds)
                ]
        return waves

    def _memory_cycles(self) -> dict[str, WaveTable]:
        launch, topology, tallies = self._launch, self._topology, self._launch.tallies
        is_load, is_atomic = (launch.where(event, shared=False) for event in ("load", "atomic"))
        whole_waves = tallies["issued"] * topology.compute_unit.wavefront * 4
        is_coalesced = tallies["scattered"] < _COALESCED * tallies["lanes"]
        moved = np.maximum.reduce([tallies["bytes"], whole_waves, self._traffic.l2])
        l1 = np.maximum(moved / topology.l1.bytes_per_cycle, ~is_coalesced * tallies["quad_lines"])
        is_vector = launch.where("load", "store", "atomic", shared=False)
        cycles = {L1: l1 * (is_vector & ~launch.those(lambda spot: spot.is_scalar))}
        levels = shared_levels(topology)
        for (name, level), amounts in zip(levels.items(), self._traffic, strict=True):
            rates = np.where(is_load, level.read_gbps, level.write_gbps)
            cycles[name] = amounts / rates * self._cycles_per_shared_ns
        cycles[INFINITY_CACHE] = self._mixed(cycles[INFINITY_CACHE], is_load)
        each_ns = max(
            1 / topology.atomics.per_ns, launch.hottest_share * topology.atomics.one_address_ns
        )
        cycles[ATOMICS] = (
            is_atomic * tallies["atomic_requests"] * each_ns * self._cycles_per_shared_ns
        )
        return cycles

    def _mixed(self, cycles: WaveTable, is_load: NDArray[np.bool_]) -> WaveTable:
        """The Infinity Cache's cycles, given how its reads and writes get in one another's way."""
        amounts = self._traffic.infinity_cache
        reads = amounts[..., is_load].sum() / max(amounts.sum(), 1)
        mixed = amounts / self._topology.under_load.mixed_cache_gbps * self._cycles_per_shared_ns
        share = min(1.0, float(min(reads, 1 - reads)) / _FULLY_MIXED)
        slower: WaveTable = cycles + share * np.maximum(0, mixed - cycles)
        return slower

    def _compute_cycles(self) -> tuple[dict[str, WaveTable], WaveTable]:
        """What each spot takes from the CU's components, and the least that it takes its wave."""
        launch, topology, tallies = self._launch, self._topology, self._launch.tallies
        unit, executions = topology.compute_unit, tallies["executions"]
        slot, rates = unit.wavefront / unit.simd_lanes, unit.matrix_flops_per_cycle
        vector = executions * launch.each(lambda spot: spot.work.vector) * slot
        scalar = executions * launch.each(lambda spot: spot.work.scalar)
        matrix = executions * launch.each(
            lambda spot: sum(flops / rates[kind] for kind, flops in spot.work.matrix_flops.items())
        )
        # A write sends its address through the same port as its data. A shuffle goes through LDS.
        writes = launch.where("store", "atomic", shared=True) * (
            tallies["least_cycles"] + 2 * tallies["issued"]
        )
        lds = np.maximum(tallies["conflict_cycles"], writes) + 2 * executions * launch.where(
            "shuffle"
        )
        lds *= LDS_BYTES_PER_CYCLE / topology.lds.bytes_per_cycle
        cycles = {VECTOR: vector / unit.simds, SCALAR: scalar, LDS: lds, MATRIX: matrix}
        turns = executions * launch.those(lambda spot: spot.loop_end >= 0)
        jumps = turns * max(0, unit.loop_cycles - _LOOP_INSTRUCTIONS * slot)
        issuing = vector + slot * (scalar + tallies["issued"]) + jumps
        return cycles, np.maximum(issuing + matrix * unit.simds, lds)

    def _steps(self, phase: Phase, group: int, wave: int, rounds: int) -> Iterator[Step]:
        spots, executions = self._launch.spots, self._launch.tallies["executions"][group, wave]

        def step(
            kind: str,
            places: Sequence[int],
            turns: float,
            needs: tuple[str, ...],
            work: Demand,
            makes: str,
        ) -> Step:
            """`work` is the total over `turns` iterations."""
            each = {name: part / turns for name, part in work.busy.items() if part}
            a_turn = work._replace(
                busy=each, least=work.least / turns, latency=work.latency / turns
            )
            command = self._command(kind, places[0])
            return Step(command, turns / rounds, 0, needs, a_turn, makes=makes)

        def sums(tables: Mapping[str, WaveTable], places: Sequence[int]) -> dict[str, float]:
            return {name: float(table[group, wave, places].sum()) for name, table in tables.items()}

        trips = [float(executions[places].max()) for places in phase.fetches]
        if sum(trips):
            loads = list(itertools.chain(*phase.fetches))
            latency = sum(
                self._latency(p, group, wave, n) for p, n in zip(phase.fetches, trips, strict=True)
            )
            work = Demand(sums(self._memory, loads), 0, latency, MEMORY_LATENCY)
            yield step("load", loads, sum(trips), (_LOADED, _COMPUTED), work, _LOADED)
        serial = float(self._serial[group, wave, phase.spots].sum())
        if serial or (phase.waits and executions[phase.spots].any()):
            latency = float(executions[phase.lds_trips].sum()) * self._topology.lds.latency_cycles
            work = Demand(sums(self._compute, phase.spots), serial, latency)
            needs = (_LOADED, _STORED, _COMPUTED) if phase.waits else (_COMPUTED,)
            yield step("compute", phase.spots, max(sum(trips), 1), needs, work, _COMPUTED)
        writes = [
            p
            for p in phase.spots
            if spots[p].event in ("store", "atomic") and not spots[p].is_shared
        ]
        if writes and executions[writes].any():
            work = Demand(
                sums(self._memory, writes), 0, self._topology.l2.latency_cycles, MEMORY_LATENCY
            )
            yield step("store", writes, 1, (_COMPUTED,), work, _STORED)
        if phase.barriers:
            command = self._command("barrier", phase.barriers[0])
            turns = float(executions[phase.barriers].sum()) / rounds
            yield Step(command, turns, 0, (_COMPUTED,), is_barrier=True)

    def _latency(self, loads: Sequence[int], group: int, wave: int, trips: float) -> float:
        """Each trip takes as long as the farthest of its lines."""
        topology = self._topology
        farther = shared_levels(topology).values()
        is_scalar = all(self._launch.spots[place].is_scalar for place in loads)
        nearest = (
            topology.compute_unit.scalar_cache_cycles if is_scalar else topology.l1.latency_cycles
        )
        levels = [nearest, *(level.latency_cycles for level in farther)]
        latency = trips * nearest
        for (near, far), amounts in zip(itertools.pairwise(levels), self._traffic, strict=True):
            lines = float(amounts[group, wave, loads].sum()) / topology.line_bytes
            latency += min(trips, lines) * (far - near)
        return latency

    def _command(self, kind: str, place: int) -> TracedCommand:
        spot = self._launch.spots[place]
        return TracedCommand(kind, f"{spot.file}:{spot.line}")
