"""Theoretical occupancy on CDNA 2 and 3: how many waves a CU can hold, and what stops more."""

import math
from dataclasses import dataclass

from collector.model.hardware import Hardware
from collector.model.profile import LaunchShape

KNOWN_ARCHITECTURES = ("gfx90a", "gfx942", "gfx950")
SIMDS = 4
WAVES_A_SIMD = 8
VGPRS_A_LANE = 512
# gfx950 allocates its larger LDS in larger steps; with no sourced figure for that, a
# launch that uses LDS gets no occupancy there.
LDS_STEPS = {"gfx90a": 512, "gfx942": 512}


@dataclass(frozen=True, slots=True)
class Occupancy:
    fraction: float
    limited_by: str | None


def theoretical_occupancy(shape: LaunchShape, hardware: Hardware | None) -> Occupancy | None:
    if hardware is None or hardware.arch not in KNOWN_ARCHITECTURES or not hardware.lds_bytes:
        return None
    if shape.block is None or shape.vgprs is None or shape.lds_bytes is None:
        return None
    if shape.lds_bytes and hardware.arch not in LDS_STEPS:
        return None
    block_waves = -(-math.prod(shape.block) // hardware.wavefront_size)
    registers = max(8, _round_up(_round_up(shape.vgprs, 4) + (shape.accum_vgprs or 0), 8))
    most_waves = SIMDS * WAVES_A_SIMD
    blocks = {
        "block size": most_waves // block_waves,
        "registers": SIMDS * min(WAVES_A_SIMD, VGPRS_A_LANE // registers) // block_waves,
    }
    if shape.lds_bytes:
        step = LDS_STEPS[hardware.arch]
        blocks["LDS"] = hardware.lds_bytes // _round_up(shape.lds_bytes, step)
    limit = min(blocks, key=blocks.__getitem__)
    waves = blocks[limit] * block_waves
    return Occupancy(waves / most_waves, None if waves == most_waves else limit)


def _round_up(value: int, step: int) -> int:
    return -(-value // step) * step
