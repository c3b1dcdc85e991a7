"""Tries the changes that keep more loads in flight, or give a CU more waves to hide its waits."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from collector.model import units
from collector.model.explanation import Cause
from collector.simulator.causes import edits
from collector.simulator.causes.products import product_in
from collector.simulator.causes.trials import Mask, Trials
from collector.simulator.recorded import RecordedLaunch
from collector.simulator.recorded.phases import stretches_of
from collector.simulator.recorded.pricing import occupancy_of_recorded
from collector.simulator.recorded.recording import ISSUES, SUMMED, TRAFFIC, WIDEST_BYTES

# A loop is too short to unroll, split or prefetch in if it has fewer turns.
_FEW_TURNS = 4
# A kernel is taken for a reduction if it reads this many times the bytes that it writes.
_REDUCTION = 16


def narrow_loads(trials: Trials) -> Iterator[Cause]:
    launch, sums = trials.launch, trials.sums
    is_load, lanes = _vector_loads(launch), np.maximum(sums["lanes"], 1)
    streams = is_load & (sums["scattered"] < lanes / 4) & (sums["uniform"] < sums["issued"])
    narrow = streams & (sums["bytes"] / lanes <= WIDEST_BYTES / 2)
    if sums["bytes"][narrow].sum() <= sums["bytes"][is_load].sum() / 2 or product_in(launch):
        return
    own = trials.heaviest_line(narrow, sums["bytes"])
    width = sums["bytes"][own].sum() / lanes[own].sum()
    count, loop = round(WIDEST_BYTES / width), edits.loop_around(launch, int(own.argmax()))
    if edits.turns_of(launch, loop) >= count and not launch.where("barrier")[loop].any():
        widened = edits.unrolled(launch, loop, count)
        widened = edits.scaled(widened, narrow & loop, ISSUES, 1 / count)
    else:
        widened = _with_wider_threads(trials, count)
    message = f"The {trials.accesses(own)} takes {units.size(width)} a lane, not 16 B."
    remedy = f"Load 16 bytes a lane, as a float4 or a uint4, and give each thread {count} elements."
    figure = width, "bytes a lane"
    yield trials.cause("narrow_loads", own, (message, remedy), figure, trials.gain(widened))


def serial_loads(trials: Trials) -> Iterator[Cause]:
    launch, sums = trials.launch, trials.sums
    is_load = launch.where("load", shared=False) & launch.those(lambda spot: spot.buffer)
    if not is_load.any():
        return
    own = trials.heaviest_line(is_load, sums["executions"])
    loop = edits.loop_around(launch, int((own * sums["executions"]).argmax()))
    loads = is_load & loop
    # Random addresses may come from the turn before, and then no two turns can overlap.
    is_random = sums["irregular"][loads] > sums["lanes"][loads] / 2
    buffers = {spot.buffer for spot in itertools.compress(launch.spots, loads)}
    is_unrolled = loads.sum() >= edits.UNROLLING * len(buffers)
    is_plain = not launch.where("barrier", "atomic")[loop].any() and not is_random.all()
    if edits.turns_of(launch, loop) < _FEW_TURNS or is_unrolled or not is_plain:
        return
    message = (
        f"Each turn of this loop sends {units.counted(int(loads.sum()), 'load')}, and waits before "
        "the next turn sends more."
    )
    remedy = (
        f"Unroll the loop by {edits.UNROLLING}, with the loads of all those turns ahead of the "
        "code that uses them."
    )
    gain = trials.gain(edits.unrolled(launch, loop, edits.UNROLLING))
    figure = loads.sum(), "loads in flight"
    yield trials.cause("serial_loads", own & loop, (message, remedy), figure, gain)


def no_prefetch(trials: Trials) -> Iterator[Cause]:
    launch, sums = trials.launch, trials.sums
    work = sums["executions"] * launch.each(
        lambda spot: spot.work.multiply_adds + sum(spot.work.matrix_flops.values())
    )
    loop = edits.loop_around(launch, int(work.argmax()), is_outermost=True)
    loads = _vector_loads(launch) & loop
    is_tiled = (
        launch.where("barrier")[loop].any() and launch.where("store", shared=True)[loop].any()
    )
    if not (is_tiled and loads.any()) or edits.turns_of(launch, loop) < _FEW_TURNS:
        return
    if work[loop & _while_loading(launch)].sum() > work[loop].sum() / 4:
        return
    ahead = edits.respotted(launch, loop, lambda spot: replace(spot, left=(None, spot.left[1])))
    held = (sums["bytes"][loads] / np.maximum(sums["lanes"][loads], 1)).sum()
    message = (
        f"Each turn of the loop waits for {units.size(held)} a lane of {trials.buffers(loads)} "
        "before it computes anything."
    )
    remedy = (
        "Prefetch: load the next tile into registers before you compute on this one, and write it "
        "to LDS afterwards."
    )
    gain = trials.gain(edits.with_registers(ahead, launch.registers + held / 4))
    own = trials.heaviest_line(loads, sums["bytes"])
    yield trials.cause("no_prefetch", own, (message, remedy), (held, "bytes a lane"), gain)


def grid_too_small(trials: Trials) -> Iterator[Cause]:
    launch, cus = trials.launch, trials.topology.compute_units
    room = cus * occupancy_of_recorded(launch, trials.topology).blocks
    loop = edits.loop_around(launch, int(trials.sums["executions"].argmax()), is_outermost=True)
    parts = math.floor(min(room / launch.groups, edits.turns_of(launch, loop)))
    if parts < 2:
        return
    filled = trials.timed.occupancy * min(1, launch.groups / cus)
    blocks = units.counted(launch.groups, "block")
    message = (
        f"With {blocks}, {cus - launch.groups} of {cus} CUs are idle."
        if launch.groups < cus
        else f"Its {blocks} fill only {filled:.0%} of the device's wave slots."
    )
    remedy = f"Launch about {parts * launch.groups:,} blocks, and share out this loop's turns."
    gain = trials.gain(edits.regridded(edits.scaled(launch, loop, SUMMED, 1 / parts), parts))
    own = loop & launch.where("load", shared=False)
    figure = launch.groups, "blocks"
    yield trials.cause(
        "grid_too_small", own if own.any() else loop, (message, remedy), figure, gain
    )


def low_occupancy(trials: Trials) -> Iterator[Cause]:
    launch, unit = trials.launch, trials.topology.compute_unit
    occupancy = occupancy_of_recorded(launch, trials.topology)
    share = occupancy.fraction * min(1, launch.threads / unit.wavefront)
    # A product spends its registers and LDS on reuse, and would lose that with them.
    if share > 0.5 or trials.timed.resident_groups < occupancy.blocks or product_in(launch):
        return
    if occupancy.limited_by == "LDS":
        limit = f"each block takes {units.size(launch.shared_bytes)} of LDS"
        remedy = f"Use at most {units.size(launch.shared_bytes // 2)} of LDS in a block."
        changed = replace(launch, shared_bytes=launch.shared_bytes // 2)
    elif occupancy.limited_by == "registers":
        limit = f"each lane takes {launch.registers} registers"
        remedy = f"Keep fewer values live, so that a lane needs {launch.registers // 2} registers."
        changed = edits.with_registers(launch, launch.registers // 2)
    else:
        count = max(1, unit.wavefront // launch.threads)
        limit = f"a block has {units.counted(launch.threads, 'thread')}"
        remedy = f"Give a block a multiple of {unit.wavefront} threads, to fill its waves."
        everything = np.ones(len(launch.spots), bool)
        changed = edits.regridded(edits.scaled(launch, everything, TRAFFIC, count), 1 / count)
    message = f"A CU holds {units.percent(share)} of the threads that it could, since {limit}."
    figure = share, "of the most threads"
    yield trials.cause("low_occupancy", None, (message, remedy), figure, trials.gain(changed))


def _vector_loads(launch: RecordedLaunch) -> Mask:
    return launch.where("load", shared=False) & launch.those(lambda s: s.buffer and not s.is_scalar)


def _with_wider_threads(trials: Trials, count: int) -> RecordedLaunch:
    """Each thread takes `count` elements. A reduction's lanes still combine their values once."""
    launch, moved = trials.launch, trials.sums["bytes"]
    is_load = _vector_loads(launch)
    grows = np.arange(len(launch.spots)) >= is_load.argmax()
    if (
        moved[launch.where("store", "atomic", shared=False)].sum()
        < moved[is_load].sum() / _REDUCTION
    ):
        is_across_lanes = launch.where("shuffle") | launch.those(lambda spot: spot.is_shared)
        grows &= is_load | ((grows & is_across_lanes).cumsum() == 0)
    wider = edits.reworked(edits.scaled(launch, grows, TRAFFIC, count), grows, count, count)
    return edits.regridded(wider, 1 / count)


def _while_loading(launch: RecordedLaunch) -> Mask:
    """The spots that run while a load from memory is in flight."""
    found, is_in_flight = np.zeros(len(launch.spots), bool), False
    is_vector = _vector_loads(launch)
    for phases, _ in stretches_of(launch, is_joined=False):
        for phase in phases:
            sends = any(is_vector[loads].any() for loads in phase.fetches)
            is_in_flight = (is_in_flight or sends) and not phase.waits
            found[phase.spots] = is_in_flight
    return found
