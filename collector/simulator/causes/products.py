"""Recognises a matrix product, from how its work compares with the sizes of its buffers."""

import itertools
from typing import NamedTuple

from collector.model.dtypes import DType
from collector.simulator.recorded import RecordedLaunch, WaveTable

_LANES = 64
# Each element of each matrix takes part in at least this many multiply-adds.
_LEAST_REUSE = 32
_TYPES: dict[int, DType] = {1: "int8", 2: "float16", 4: "float32", 8: "float64"}


class Product(NamedTuple):
    """`outputs` are one thread's. `multiply_adds` are those of all traced lanes, by spot."""

    item_bytes: int
    outputs: float
    multiply_adds: WaveTable

    @property
    def dtype(self) -> DType:
        return _TYPES[self.item_bytes]


def product_in(launch: RecordedLaunch) -> Product | None:
    """Sizes of MK, KN and MN multiply to the square of the work, MNK. A filter has more work."""
    each = launch.each(
        lambda s: s.work.multiply_adds + sum(s.work.matrix_flops.values()) / 2 / _LANES
    )
    total = launch.whole(launch.tallies["lanes"] * each).sum()

    def large(*events: str) -> dict[str, tuple[float, int]]:
        spots = itertools.compress(launch.spots, launch.where(*events, shared=False))
        sizes = {s.buffer: (s.buffer_bytes / s.item_bytes, s.item_bytes) for s in spots if s.buffer}
        return {name: size for name, size in sizes.items() if total >= _LEAST_REUSE * size[0]}

    written = large("store", "atomic")
    read = sorted(size for name, size in large("load").items() if name not in written)
    if len(read) < 2 or not written:
        return None
    (first, item_bytes), (second, _), (outputs, _) = read[-1], read[-2], max(written.values())
    if total**2 > 4 * first * second * outputs:
        return None
    by_spot = (launch.tallies["lanes"] * each).sum(axis=(0, 1))
    return Product(item_bytes, max(1, outputs / launch.groups / launch.threads), by_spot)
