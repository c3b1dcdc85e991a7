"""Edits a recording into the one that a rewritten kernel would give."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from collector.simulator.causes.trials import Mask
from collector.simulator.recorded import RecordedLaunch, Spot, WaveTable, WaveWork
from collector.simulator.recorded.recording import (
    CACHE_LINES,
    LDS_BYTES_PER_CYCLE,
    SECTOR_BYTES,
    TURNS,
)

UNROLLING = 4


def scaled(
    launch: RecordedLaunch, own: Mask, names: Sequence[str], factor: float | WaveTable
) -> RecordedLaunch:
    factors = np.where(own, factor, 1)
    return launch.changed(**{name: launch.tallies[name] * factors for name in names})


def respotted(launch: RecordedLaunch, own: Mask, edit: Callable[[Spot], Spot]) -> RecordedLaunch:
    pairs = zip(launch.spots, own, strict=True)
    return replace(launch, spots=[edit(spot) if is_own else spot for spot, is_own in pairs])


def reworked(launch: RecordedLaunch, own: Mask, products: float, rest: float) -> RecordedLaunch:
    """With `products` times the multiply-adds and MFMAs, and `rest` times the other vector work."""

    def edit(spot: Spot) -> Spot:
        work = spot.work
        slots = work.multiply_add_slots
        changed = replace(
            work,
            vector=slots * products + (work.vector - slots) * rest,
            multiply_adds=work.multiply_adds * products,
            multiply_add_slots=slots * products,
            matrix_flops={kind: flops * products for kind, flops in work.matrix_flops.items()},
        )
        return replace(spot, work=changed)

    return respotted(launch, own, edit)


def unrolled(launch: RecordedLaunch, loop: Mask, count: int) -> RecordedLaunch:
    return reworked(scaled(launch, loop, ["executions"], 1 / count), loop, count, count)


def regridded(launch: RecordedLaunch, factor: float) -> RecordedLaunch:
    return replace(launch, grid=(math.ceil(launch.groups * factor), 1, 1))


def with_registers(launch: RecordedLaunch, count: float) -> RecordedLaunch:
    code = launch.code.model_copy(update={"vgprs": math.ceil(count), "accum_vgprs": 0})
    return replace(launch, code=code)


def coalesced(launch: RecordedLaunch, own: Mask, line_bytes: int) -> RecordedLaunch:
    tallies = launch.tallies
    least = np.maximum(tallies["bytes"] / SECTOR_BYTES, tallies["issued"])
    missed = np.where(launch.where("load"), least * SECTOR_BYTES / line_bytes, least)
    most = dict.fromkeys(("sectors", "lines", "quad_lines"), least)
    most |= dict.fromkeys(("scattered", "irregular"), least * 0)
    most |= {f"misses_{lines}": missed for lines in CACHE_LINES}
    return launch.changed(
        **{k: np.where(own, np.minimum(tallies[k], limit), tallies[k]) for k, limit in most.items()}
    )


def with_lds_tile(
    launch: RecordedLaunch, after: int, written: WaveTable, read: WaveTable
) -> RecordedLaunch:
    """Each turn of the spot `after` then writes bytes to LDS, and reads others between barriers."""
    model = replace(launch.spots[after], work=WaveWork(), buffer="", loop_end=-1)
    nothing = written * 0
    added = [
        (replace(model, event="wait", left=(0, 0)), nothing),
        (replace(model, event="store", is_shared=True), written),
        (replace(model, event="barrier"), nothing),
        (replace(model, event="load", is_shared=True), read),
        (replace(model, event="wait", left=(None, 0)), nothing),
    ]
    tallies = {}
    for name, table in launch.tallies.items():
        columns = [_tally(name, table[..., after], moved) for _, moved in added]
        tallies[name] = np.insert(table, [after + 1] * len(added), np.stack(columns, -1), axis=2)
    spots = [
        replace(spot, loop_end=spot.loop_end + len(added)) if spot.loop_end >= after else spot
        for spot in launch.spots
    ]
    spots[after + 1 : after + 1] = [spot for spot, _ in added]
    return replace(launch, spots=spots, tallies=tallies)


def _tally(name: str, of_neighbour: WaveTable, moved: WaveTable) -> WaveTable:
    if name in TURNS:
        return of_neighbour
    cycles = moved / LDS_BYTES_PER_CYCLE
    known = {"bytes": moved, "conflict_cycles": cycles, "least_cycles": cycles}
    # An instruction for every 8 bytes of each lane.
    return known.get(name, cycles / 4 if name == "issued" else moved * 0)


def loop_around(launch: RecordedLaunch, place: int, is_outermost: bool = False) -> Mask:
    """The spots of the innermost or outermost loop that holds a spot. All false if none does."""
    heads = [head for head in range(place + 1) if launch.spots[head].loop_end >= place]
    found = np.zeros(len(launch.spots), bool)
    if heads:
        head = heads[0 if is_outermost else -1]
        found[head : launch.spots[head].loop_end + 1] = True
    return found


def turns_of(launch: RecordedLaunch, loop: Mask) -> float:
    """How often the busiest wave goes round."""
    return float(launch.tallies["executions"][..., loop.argmax()].max()) if loop.any() else 1
