"""Tries the changes that use a loaded value more often: a tile in LDS, in registers, and MFMA."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from collector.model.explanation import Cause
from collector.simulator.causes import edits
from collector.simulator.causes.products import Product, product_in
from collector.simulator.causes.trials import Mask, Trials
from collector.simulator.recorded import RecordedLaunch, Spot
from collector.simulator.recorded.recording import CACHE_LINES, ISSUES, TRAFFIC
from collector.simulator.steps import LDS, VECTOR

# A tile pays if a block loads each value this often. It covers at most this many turns of a loop.
_LEAST_REUSE, _DEEPEST_TILE = 3, 16
# The outputs of a thread's 4 x 4 tile, and a lane's share of a wave's 64 x 64.
_THREAD_TILE, _WAVE_TILE = 16, 64
# A lane's share of the smallest MFMA that has one block, 16 x 16.
_LEAST_MFMA_OUTPUTS = 4
_BUILTINS = {
    "float64": "f64_16x16x4f64",
    "float32": "f32_16x16x4f32",
    "float16": "f32_16x16x16f16",
    "int8": "i32_16x16x32_i8",
}


def repeated_loads(trials: Trials) -> Iterator[Cause]:
    launch, sums = trials.launch, trials.sums
    is_load = launch.where("load", shared=False) & launch.those(lambda spot: not spot.is_scalar)
    distinct = sums[f"misses_{CACHE_LINES[-1]}"] * trials.topology.line_bytes
    repeated = np.zeros_like(is_load)
    for name in launch.buffers:
        own = is_load & np.array([spot.buffer == name for spot in launch.spots])
        repeated |= own & (sums["bytes"][own].sum() >= _LEAST_REUSE * distinct[own].sum() > 0)
    if not repeated.any():
        return
    hottest = int((repeated * sums["bytes"]).argmax())
    loop = edits.loop_around(launch, hottest)
    repeated &= loop if loop.any() else launch.those(lambda spot: not spot.loop_depth)
    reuse = sums["bytes"][repeated].sum() / max(1, distinct[repeated].sum())
    names = trials.buffers(repeated)
    message = f"A block loads each value of {names} at least {int(reuse)} times from global memory."
    remedy = f"Load a tile of {names} into LDS once, and let the block's threads read it there."
    gain = trials.gain(_tiled(trials, repeated, loop, max(reuse, 1)))
    own = trials.heaviest_line(repeated, sums["bytes"])
    yield trials.cause("repeated_loads", own, (message, remedy), (reuse, "loads of a value"), gain)


def small_tile(trials: Trials) -> Iterator[Cause]:
    launch, product = trials.launch, product_in(trials.launch)
    has_mfma = bool(launch.code.matrix_instructions)
    most = _WAVE_TILE if has_mfma else _THREAD_TILE
    if not (product and _is_staged(trials, product)) or product.outputs >= most:
        return
    sides = [side for side in (2, 4) if side == 2 or product.outputs * side**2 <= most]
    gain, side = max(
        (trials.gain(_with_larger_tile(launch, product, each)), each) for each in sides
    )
    reads = trials.sums["bytes"][launch.where("load", shared=True)].sum() / product.item_bytes
    each = reads / product.multiply_adds.sum()
    who, outputs = ("wave", 64 * product.outputs) if has_mfma else ("thread", product.outputs)
    message = (
        f"Each {who} computes {outputs:,.0f} of the outputs, and reads {each:.2g} values from LDS "
        "for each multiply-add."
    )
    remedy = (
        f"Give each {who} more work: a tile of {outputs * side**2:,.0f} outputs, {side} times as "
        "high and as wide, kept in registers."
    )
    own = trials.heaviest_line(product.multiply_adds > 0, product.multiply_adds)
    yield trials.cause("small_tile", own, (message, remedy), (outputs, f"outputs a {who}"), gain)


def no_mfma(trials: Trials) -> Iterator[Cause]:
    launch, product = trials.launch, product_in(trials.launch)
    if not (product and _is_staged(trials, product)) or launch.code.matrix_instructions:
        return
    if product.outputs < _LEAST_MFMA_OUTPUTS:
        return
    lanes = trials.topology.compute_unit.wavefront

    def on_matrix_cores(spot: Spot) -> Spot:
        flops = {product.dtype: 2 * lanes * spot.work.multiply_adds}
        return replace(spot, work=replace(spot.work, vector=0, matrix_flops=flops))

    # For each step in k, a wave reads one column and one row of its square of outputs.
    is_read = launch.where("load", shared=True)
    needed = product.multiply_adds.sum() * 2 / math.sqrt(lanes * product.outputs)
    fewer = min(1, needed * product.item_bytes / trials.sums["bytes"][is_read].sum())
    changed = edits.scaled(launch, is_read, (*TRAFFIC, *ISSUES), fewer)
    changed = edits.respotted(changed, product.multiply_adds > 0, on_matrix_cores)
    busy = {part: trials.timed.busy.get(part, 0) for part in (LDS, VECTOR)}
    message = (
        f"This matrix product has no MFMA instruction. LDS is busy {busy[LDS]:.0%} of the time, "
        f"and the vector units {busy[VECTOR]:.0%}."
    )
    remedy = (
        f"Multiply on the matrix cores, with `__builtin_amdgcn_mfma_{_BUILTINS[product.dtype]}` or "
        "rocWMMA, whose lanes share their operands."
    )
    own = trials.heaviest_line(product.multiply_adds > 0, product.multiply_adds)
    yield trials.cause("no_mfma", own, (message, remedy), (0, "MFMAs"), trials.gain(changed))


def _is_staged(trials: Trials, product: Product) -> bool:
    """Whether the loop that multiplies reads LDS."""
    loop = edits.loop_around(trials.launch, int(product.multiply_adds.argmax()))
    return bool(trials.sums["bytes"][loop & trials.launch.where("load", shared=True)].any())


def _tiled(trials: Trials, loads: Mask, loop: Mask, reuse: float) -> RecordedLaunch:
    launch = trials.launch
    read = launch.tallies["bytes"][..., loads].sum(axis=2)
    depth = min(_DEEPEST_TILE, edits.turns_of(launch, loop))
    # Reads of LDS take their offsets as constants, so a tile needs one turn's index arithmetic.
    tiled = edits.reworked(edits.scaled(launch, loop, ["executions"], 1 / depth), loop, depth, 1)
    first, last = loads.nonzero()[0][[0, -1]]
    among = np.isin(np.arange(len(loads)), range(first, last + 1))
    if not loop.any():
        tiled = edits.reworked(tiled, among, 1, 1 / reuse)
    tiled = edits.respotted(tiled, among, lambda spot: replace(spot, left=(None, None)))
    tiled = edits.scaled(tiled, loads, ["bytes", "issued"], 1 / reuse)
    tiled = edits.coalesced(tiled, loads, trials.topology.line_bytes)
    return edits.with_lds_tile(tiled, int(last), read / reuse, read)


def _with_larger_tile(launch: RecordedLaunch, product: Product, side: int) -> RecordedLaunch:
    """Operands grow with the tile's side, and the multiply-adds and outputs with its area."""
    loop = edits.loop_around(launch, int(product.multiply_adds.argmax()), is_outermost=True)
    moved = (*TRAFFIC, *ISSUES, "lanes")
    larger = edits.scaled(launch, np.ones_like(loop), moved, np.where(loop, side, side**2))
    larger = edits.reworked(edits.reworked(larger, loop, side**2, side), ~loop, side**2, side)

    def packed(spot: Spot) -> Spot:
        saved = spot.work.multiply_add_slots - spot.work.multiply_adds / 2
        return replace(spot, work=replace(spot.work, vector=spot.work.vector - saved))

    # Neighbouring outputs let the compiler do two of their multiply-adds in one instruction.
    larger = edits.respotted(larger, loop & (product.dtype != "float64"), packed)
    sums = product.outputs * (side**2 - 1) * max(1, product.item_bytes / 4)
    larger = edits.with_registers(larger, launch.registers + sums)
    return edits.regridded(replace(larger, shared_bytes=launch.shared_bytes * side), 1 / side**2)
