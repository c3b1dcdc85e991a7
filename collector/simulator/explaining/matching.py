"""Joins a launch's trace to its gfx942 code: the trace says how often, and the code says what."""

import functools
import operator
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from collector.simulator.explaining.isa import Access, Instruction, IrBlock, Listing
from collector.simulator.recorded import COLUMNS, Spot, WaveTable
from collector.simulator.recorded.recording import (
    CACHE_LINES,
    LDS_BYTES_PER_CYCLE,
    SECTOR_BYTES,
    SUMMED,
    TRAFFIC,
)

_LANES, _LINE_BYTES = 64, 128
# Where one access became several instructions, each has its share of these.
_SHARED_OUT = [n for n, name in enumerate(SUMMED) if name in TRAFFIC and name != "quad_lines"]
_TURNS = [COLUMNS.index("executions"), COLUMNS.index("lanes")]


class TracedSite(NamedTuple):
    """A place where the tracer was called. `number` is that of the IR's instruction."""

    number: int
    event: str
    is_shared: bool
    buffer: str
    buffer_bytes: int
    loop_end: int
    loop_depth: int


class Matcher:
    """`table` has the tallies by group, wave, site and column. Sites are in the order they run."""

    def __init__(
        self, listing: Listing, sites: Sequence[TracedSite], table: WaveTable, scratch_bytes: int
    ) -> None:
        self._listing, self._sites, self._table = listing, sites, table
        self._scratch_bytes, self._by_access = scratch_bytes, listing.by_access()
        self._sites_of: dict[Access, list[int]] = defaultdict(list)
        for place, site in enumerate(sites):
            self._sites_of[Access(site.number, site.event)].append(place)
        self.spots: list[Spot] = []
        self._columns: list[WaveTable] = []
        self._match()

    @property
    def tallies(self) -> Mapping[str, WaveTable]:
        return dict(zip(COLUMNS, np.moveaxis(np.stack(self._columns, 2), 3, 0).copy(), strict=True))

    def _match(self) -> None:
        starts, seen = [], set()
        for site in self._sites:
            starts.append(len(self.spots))
            block = self._listing.block_of.get(site.number)
            # A function that gfx942 calls from two places has two sets of sites, and one code.
            if block and block not in seen:
                seen.add(block)
                self._add_block(block, site)
        starts.append(len(self.spots))
        for place, site in enumerate(self._sites):
            if site.loop_end >= 0 and starts[place] < starts[place + 1]:
                head, end = starts[place], starts[site.loop_end + 1] - 1
                self.spots[head] = replace(self.spots[head], loop_end=end)

    def _add_block(self, block: IrBlock, first: TracedSite) -> None:
        turns = np.zeros_like(self._table[:, :, 0])
        turns[..., _TURNS] = self._summed(Access(first.number, first.event))[..., _TURNS]
        start = Instruction(first.number, spot=Spot("block"))
        for head, *rest in _runs([start, *self._listing.blocks.get(block, ())]):
            assert head.spot
            numbers = Counter(each.number for each in rest if each.number and each.work.vector)
            number = head.number if head.width or not numbers else numbers.most_common(1)[0][0]
            file, line = self._listing.places.get(number) or self._listing.places[first.number]
            work = functools.reduce(operator.add, (each.work for each in rest), head.work)
            spot = replace(head.spot, file=file, line=line, work=work, loop_depth=first.loop_depth)
            self._add_spot(head, spot, turns)

    def _add_spot(self, instruction: Instruction, spot: Spot, turns: WaveTable) -> None:
        access, tallies = instruction.access, turns.copy()
        is_own = access and any(each is instruction for each in self._by_access.get(access, ()))
        if access and is_own and access in self._sites_of:
            site = self._sites[self._sites_of[access][0]]
            spot = replace(
                spot, buffer=site.buffer, buffer_bytes=site.buffer_bytes, is_shared=site.is_shared
            )
            tallies = self._summed(access)
            tallies[..., _SHARED_OUT] /= len(self._by_access[access])
        elif instruction.width:
            for name, each in self._untraced(instruction, spot).items():
                tallies[..., COLUMNS.index(name)] = each * turns[..., _TURNS[0]]
        self.spots.append(spot)
        self._columns.append(tallies)

    def _summed(self, access: Access) -> WaveTable:
        own = self._table[:, :, self._sites_of[access]]
        total: WaveTable = own.sum(axis=2)
        total[..., len(SUMMED) :] = own[..., len(SUMMED) :].max(axis=2)
        return total

    def _untraced(self, instruction: Instruction, spot: Spot) -> dict[str, float]:
        """One execution of an access that the back end made, as for a spill. It is coalesced."""
        moved = instruction.width * instruction.pieces * _LANES
        if spot.is_shared:
            cycles = max(moved, 4 * _LANES) / LDS_BYTES_PER_CYCLE
            return {"issued": 1, "bytes": moved, "conflict_cycles": cycles, "least_cycles": cycles}
        if not spot.is_scratch:
            return {"issued": 1}
        lines = moved / _LINE_BYTES
        misses = {
            f"misses_{n}": lines for n in CACHE_LINES[:-1] if n * _LINE_BYTES < self._scratch_bytes
        }
        return {"issued": 1, "bytes": moved, "sectors": moved / SECTOR_BYTES, **misses}


def _runs(instructions: Sequence[Instruction]) -> Iterator[Sequence[Instruction]]:
    """Each instruction that begins a spot, with those that follow it."""
    heads = [place for place, each in enumerate(instructions) if each.spot]
    for start, end in zip(heads, [*heads[1:], len(instructions)], strict=True):
        yield instructions[start:end]
