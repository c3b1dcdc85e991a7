"""What the CPU executor recorded of a sample of a real kernel's work groups."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from collector.analysis.occupancy import allocated_registers
from collector.model.dtypes import DType
from collector.model.explanation import MachineCode
from collector.simulator.launch import Geometry

# The cache sizes, in lines, at which misses are counted.
CACHE_LINES = tuple(8 << step for step in range(13))
# One wave's counts at one spot, in the order in which the executor's trace.h writes them.
SUMMED = (
    *("executions", "lanes", "issued", "bytes", "conflict_cycles", "least_cycles", "sectors"),
    *("lines", "quad_lines", "scattered", "irregular", "uniform", "on_one_address"),
    *("atomic_requests", *(f"misses_{lines}" for lines in CACHE_LINES)),
)
COLUMNS = (*SUMMED, "low_address", "high_address")
# The tallies that count a spot's executions, its instructions, and what they move.
TURNS = ("executions", "lanes")
ISSUES = ("issued", "uniform", "scattered", "irregular")
TRAFFIC = tuple(name for name in SUMMED if name not in (*TURNS, *ISSUES))
EVENTS = ("other", "block", "load", "store", "atomic", "barrier", "shuffle")
SECTOR_BYTES, WIDEST_BYTES, LDS_BYTES_PER_CYCLE = 64, 16, 128

# Indexed by group, wave and spot.
WaveTable = NDArray[np.float64]


@dataclass(frozen=True)
class WaveWork:
    """A run of one wave's instructions. `vector` and `scalar` count issue slots.

    `multiply_adds` are each lane's, and take `multiply_add_slots` of the vector slots.
    """

    vector: float = 0
    scalar: float = 0
    multiply_adds: float = 0
    multiply_add_slots: float = 0
    matrix_flops: Mapping[DType, float] = field(default_factory=dict)

    def __add__(self, other: "WaveWork") -> "WaveWork":
        ours, theirs = self.matrix_flops, other.matrix_flops
        return WaveWork(
            self.vector + other.vector,
            self.scalar + other.scalar,
            self.multiply_adds + other.multiply_adds,
            self.multiply_add_slots + other.multiply_add_slots,
            {kind: ours.get(kind, 0) + theirs.get(kind, 0) for kind in {**ours, **theirs}},
        )


@dataclass(frozen=True)
class Spot:
    """An instruction of the gfx942 code that is an event, and the `work` up to the next.

    A loop's head has `loop_end`, the index of its last spot. A wait lets `left` accesses stay in
    flight: of those to memory, and of those to LDS and the scalar cache. None is any number.
    """

    event: str
    file: str = ""
    line: int = 0
    work: WaveWork = field(default_factory=WaveWork)
    buffer: str = ""
    buffer_bytes: int = 0
    item_bytes: int = 4
    is_shared: bool = False
    is_scalar: bool = False
    is_scratch: bool = False
    left: tuple[int | None, int | None] = (None, None)
    loop_depth: int = 0
    loop_end: int = -1


@dataclass(frozen=True, eq=False)
class LaunchTrace(Geometry):
    """`spots` are in the order that they run. `hottest_share` of all atomics go to one sector.

    With `is_cut_short`, one thread's count of a long loop stands for the rest of it.
    """

    kernel: str
    grid: tuple[int, int, int]
    block: tuple[int, int, int]
    shared_bytes: int
    file: str
    line: int
    spots: Sequence[Spot]
    tallies: Mapping[str, WaveTable]
    code: MachineCode
    hottest_share: float = 0
    is_cut_short: bool = False

    @property
    def groups_traced(self) -> int:
        return len(self.tallies["executions"])

    @property
    def buffers(self) -> dict[str, int]:
        return {s.buffer: s.buffer_bytes for s in self.spots if s.buffer and not s.is_shared}

    @property
    def registers(self) -> int:
        return allocated_registers(self.code.vgprs or 0, self.code.accum_vgprs or 0)

    def each(self, figure: Callable[[Spot], float]) -> WaveTable:
        return np.array([figure(spot) for spot in self.spots], float)

    def those(self, holds: Callable[[Spot], object]) -> NDArray[np.bool_]:
        return np.array([bool(holds(spot)) for spot in self.spots])

    def where(self, *events: str, shared: bool | None = None) -> NDArray[np.bool_]:
        """A mask of the spots with these events. `shared` picks LDS or global memory."""
        return self.those(lambda s: s.event in events and shared in (None, s.is_shared))

    def whole(self, table: WaveTable) -> WaveTable:
        """Each spot's total, scaled from the sample to the whole grid."""
        total: WaveTable = table.sum(axis=(0, 1)) * self.groups / self.groups_traced
        return total

    def misses(self, cache_lines: float) -> WaveTable:
        """The misses in a cache of which each group has this many lines."""
        place = np.interp(
            math.log2(max(cache_lines, 1)), np.log2(CACHE_LINES), range(len(CACHE_LINES))
        )
        below, above = (
            self.tallies[f"misses_{CACHE_LINES[f(place)]}"] for f in (math.floor, math.ceil)
        )
        return below + (above - below) * float(place % 1)

    def changed(self, **tallies: WaveTable) -> Self:
        return replace(self, tallies={**self.tallies, **tallies})
