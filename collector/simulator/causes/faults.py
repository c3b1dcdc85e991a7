"""Finds what a kernel wastes as it stands, and simulates it again without each waste."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from collector.model import units
from collector.model.explanation import Cause
from collector.simulator.causes import edits
from collector.simulator.causes.trials import Mask, Trials
from collector.simulator.recorded import RecordedLaunch
from collector.simulator.recorded.recording import SECTOR_BYTES, SUMMED, TRAFFIC, TURNS

# An access is wasteful if it takes this many times the sectors or bank cycles that it needs.
_WASTEFUL_SECTORS, _WASTEFUL_BANKS = 1.75, 1.5
_IDLE_LANES, _LANES_ON_AN_ADDRESS = 0.35, 8


def uncoalesced(trials: Trials) -> Iterator[Cause]:
    launch, sums = trials.launch, trials.sums
    is_global = launch.where("load", "store", shared=False) & launch.those(lambda s: s.buffer)
    needed = np.maximum(sums["bytes"] / SECTOR_BYTES, sums["issued"])
    is_scattered = is_global & (sums["scattered"] > sums["lanes"] / 2)
    wasteful = is_scattered & (sums["sectors"] >= _WASTEFUL_SECTORS * needed) & (needed > 0)
    for own in trials.notable(wasteful, sums["sectors"], sums["sectors"][is_global].sum()):
        waste = sums["sectors"][own].sum() / needed[own].sum()
        each = sums["sectors"][own].sum() / sums["issued"][own].sum()
        message = (
            f"One wave's {trials.accesses(own)} touches {each:.0f} 64-byte pieces of memory, "
            f"{units.ratio(waste)} as many as its bytes would fill."
        )
        is_gather = sums["irregular"][own].sum() > sums["scattered"][own].sum() / 2
        remedy = (
            "Sort or renumber the data, so that neighbouring lanes get neighbouring indices."
            if is_gather
            else "Let neighbouring lanes touch neighbouring elements: swap the indices, use a "
            "struct of arrays, or pass the tile through LDS."
        )
        gain = trials.gain(edits.coalesced(launch, wasteful, trials.topology.line_bytes))
        figure = waste, "bytes moved for each one used"
        yield trials.cause("uncoalesced", own, (message, remedy), figure, gain)


def bank_conflicts(trials: Trials) -> Iterator[Cause]:
    launch, taken, least = (
        trials.launch,
        trials.sums["conflict_cycles"],
        trials.sums["least_cycles"],
    )
    conflicting = launch.where("load", "store", shared=True) & (least > 0)
    conflicting &= taken >= _WASTEFUL_BANKS * least
    for own in trials.notable(conflicting, taken - least, taken.sum()):
        ways = taken[own].sum() / least[own].sum()
        message = f"The {trials.accesses(own)} in LDS has a {ways:.3g}-way bank conflict."
        remedy = (
            "Pad the rows of the array, or swizzle the index, so that neighbouring lanes reach "
            "different banks."
        )
        gain = _gain_without_conflicts(trials, conflicting)
        yield trials.cause(
            "bank_conflicts", own, (message, remedy), (ways, "lanes on one bank"), gain
        )


def divergence(trials: Trials) -> Iterator[Cause]:
    launch, width = trials.launch, trials.topology.compute_unit.wavefront
    threads = np.minimum(width, launch.threads - width * np.arange(launch.waves(trials.topology)))
    needed = launch.tallies["lanes"] / threads[:, None]
    slots = launch.each(lambda spot: spot.work.vector)
    spent = trials.sums["executions"] * slots
    lost = spent - needed.sum(axis=(0, 1)) * slots
    if lost.sum() <= _IDLE_LANES * spent.sum():
        return
    share = lost.sum() / spent.sum()
    message = (
        f"Lanes of one wave take different paths, so {share:.0%} of them are idle in an average "
        "vector instruction. The most is lost here."
    )
    remedy = (
        "Make the branch the same for all 64 lanes of a wave: sort or regroup the work, or compute "
        "both sides without a branch."
    )
    # Regrouped lanes still wait for their loads and barriers.
    is_arithmetic = launch.where("block", "wait")
    executions = launch.tallies["executions"]
    gain = trials.gain(launch.changed(executions=np.where(is_arithmetic, needed, executions)))
    own = trials.heaviest_line(lost > 0, lost)
    yield trials.cause("divergence", own, (message, remedy), (share, "of lanes idle"), gain)


def contended_atomics(trials: Trials) -> Iterator[Cause]:
    launch, tallies, each_ns = (
        trials.launch,
        trials.launch.tallies,
        trials.topology.atomics.one_address_ns,
    )
    is_atomic = launch.where("atomic", shared=False) & (trials.sums["atomic_requests"] > 0)
    if not is_atomic.any():
        return
    own = trials.heaviest_line(is_atomic, trials.sums["atomic_requests"])
    count, name = launch.whole(tallies["atomic_requests"])[own].sum(), trials.buffers(own)
    lowest = tallies["low_address"][..., own]
    span = tallies["high_address"][..., own].max() - lowest[lowest > 0].min()
    if span > trials.topology.lds.bytes:
        return
    sectors = span // SECTOR_BYTES + 1
    blocks, fewer = _best_smaller_grid(trials, own, sectors / count)
    if sectors > 1:
        where = f"{units.size(sectors * SECTOR_BYTES)} of {name}"
        remedy = (
            f"Send fewer atomics: launch about {blocks:,} blocks that each gather their share in "
            f"a copy of {name} in LDS, and add that copy once at the end."
        )
    elif count > 2 * launch.groups:
        where, fewer = (
            f"one place in {name}",
            edits.scaled(launch, own, TRAFFIC, launch.groups / count),
        )
        remedy = "Send one atomic for each block: combine its values in each wave and in LDS first."
    else:
        where = f"one place in {name}"
        remedy = (
            f"Send fewer atomics: launch about {blocks:,} blocks, and let each thread loop over "
            f"more elements, {edits.UNROLLING} at a time."
        )
    message = (
        f"About {count:,.0f} atomics go to {where}. Those to one place take {each_ns:g} ns each."
    )
    gain = trials.gain(fewer)
    yield trials.cause("atomic_contention", own, (message, remedy), (count, "atomics"), gain)


def contended_lds_atomics(trials: Trials) -> Iterator[Cause]:
    sums, taken = trials.sums, trials.sums["conflict_cycles"]
    crowded = trials.launch.where("atomic", shared=True)
    crowded &= sums["on_one_address"] >= _LANES_ON_AN_ADDRESS * np.maximum(sums["issued"], 1)
    for own in trials.notable(crowded, taken, taken.sum()):
        lanes = sums["on_one_address"][own].sum() / sums["issued"][own].sum()
        message = f"{lanes:.0f} lanes of a wave update one address in LDS, one after another."
        remedy = (
            "Combine the values of a wave with shuffles first, and let one lane send the atomic."
        )
        gain = _gain_without_conflicts(trials, crowded)
        figure = lanes, "lanes on one address"
        yield trials.cause("atomic_contention", own, (message, remedy), figure, gain)


def register_spills(trials: Trials) -> Iterator[Cause]:
    launch, code = trials.launch, trials.launch.code
    is_scratch = launch.those(lambda spot: spot.is_scratch)
    if not trials.sums["issued"][is_scratch].any():
        return
    if code.vgpr_spills:
        what = f"spills {code.vgpr_spills} registers"
        remedy = "Keep fewer values live, or give the real block size in __launch_bounds__."
    else:
        what = "keeps an array in memory"
        remedy = "Index local arrays only by constants, so that they can stay in registers."
    message = f"The gfx942 code {what}: each lane has {code.scratch_bytes} bytes of scratch."
    unspilt = edits.scaled(launch, is_scratch, [n for n in SUMMED if n not in TURNS], 0)
    unspilt = edits.respotted(unspilt, is_scratch, lambda spot: replace(spot, event="block"))
    own = trials.heaviest_line(is_scratch, trials.sums["issued"])
    figure = code.scratch_bytes or 0, "bytes a lane"
    cause = trials.cause("register_spills", own, (message, remedy), figure, trials.gain(unspilt))
    yield cause.model_copy(update={"basis": "compiled"})


def _best_smaller_grid(trials: Trials, atomics: Mask, share: float) -> tuple[int, RecordedLaunch]:
    """The best count of blocks that each send `share` of today's atomics, and that launch."""
    launch = trials.launch
    loads = launch.where("load", shared=False) * trials.sums["bytes"]
    loop = edits.loop_around(launch, int(loads.argmax()), is_outermost=True)

    def with_blocks(blocks: int) -> RecordedLaunch:
        fewer = edits.scaled(launch, atomics, TRAFFIC, min(1, share * blocks))
        if not loop.any():
            return fewer
        longer = edits.scaled(fewer, loop | atomics, SUMMED, launch.groups / blocks)
        longer = edits.unrolled(longer, loop & ~atomics, edits.UNROLLING)
        return edits.regridded(longer, blocks / launch.groups)

    # With no loop to lengthen, only a full device is known to hide the waits.
    most = trials.timed.resident_groups
    counts = {min(each, most) for each in (1, 2, 4, most)} if loop.any() else {most}
    grids = sorted(min(launch.groups, trials.topology.compute_units * each) for each in counts)
    return max(((each, with_blocks(each)) for each in grids), key=lambda pair: trials.gain(pair[1]))


def _gain_without_conflicts(trials: Trials, own: Mask) -> float:
    tallies = trials.launch.tallies
    mended = np.where(own, tallies["least_cycles"], tallies["conflict_cycles"])
    return trials.gain(trials.launch.changed(conflict_cycles=mended))
