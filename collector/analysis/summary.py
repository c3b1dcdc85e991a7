"""What each kernel of a recording did, over all its dispatches."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from collector.analysis.counters import readings
from collector.analysis.occupancy import theoretical_occupancy
from collector.analysis.roofline import Work, achieved, datasheet_roofs
from collector.model.hardware import Hardware
from collector.model.profile import KernelProfile, LaunchShape, Nanoseconds, Recording, is_runtime

Json = dict[str, Any]


def summarise_kernels(recording: Recording, hardware: Hardware | None) -> list[Json]:
    """Largest total first."""
    parts: dict[str, list[KernelProfile]] = defaultdict(list)
    for profile in recording.profiles():
        for name, kernel in profile.kernels.items():
            parts[name].append(kernel)
    gpu_time = sum(kernel.total_ns for kernels in parts.values() for kernel in kernels)
    rows = [_kernel(recording, kernels, gpu_time, hardware) for kernels in parts.values()]
    return sorted(rows, key=lambda row: -row["total_ns"])


def against_the_roofline(time_ns: float, work: Work, hardware: Hardware | None) -> Json:
    rates, roofs = achieved(time_ns, work, hardware), datasheet_roofs(hardware, work.precision)
    return {
        "bandwidth_gbps": rates.bandwidth_gbps,
        "gflops": rates.gflops,
        "arithmetic_intensity": work.intensity,
        "attainable_gflops": roofs.attainable_gflops(work.intensity),
        "efficiency": rates.efficiency,
        "workload_class": roofs.bound(work.intensity),
        "precision": work.precision,
    }


def _kernel(
    recording: Recording, parts: Sequence[KernelProfile], gpu_time: int, hardware: Hardware | None
) -> Json:
    name = parts[0].name
    calls, total = sum(part.calls for part in parts), sum(part.total_ns for part in parts)
    by_shape: dict[LaunchShape, list[Nanoseconds]] = defaultdict(list)
    for group in (group for part in parts for group in part.groups):
        by_shape[group.shape].append(group.durations)
    if all(part.groups for part in parts):
        spread = _spread([times for arrays in by_shape.values() for times in arrays])
    else:
        spread = _spread_from_totals(parts)
    shapes = [_shape(shape, arrays, hardware) for shape, arrays in by_shape.items()]
    passes = [profile for profile in recording.counter_passes if name in profile.kernels]
    found = readings(passes, [name], hardware.arch if hardware else None) if passes else {}
    return {
        "name": name,
        "runtime": is_runtime(name),
        "calls": calls,
        "total_ns": total,
        "mean_ns": total / calls,
        **spread,
        "share": total / gpu_time,
        "shapes": sorted(shapes, key=lambda shape: -shape["total_ns"]),
        "counters": {k: v for profile in passes for k, v in profile.kernels[name].counters.items()},
        "metrics": {key: reading.value for key, reading in found.items()},
    }


def _spread(arrays: Sequence[Nanoseconds]) -> Json:
    times = arrays[0] if len(arrays) == 1 else np.concatenate(arrays)
    return {
        "median_ns": float(np.median(times)),
        "min_ns": int(times.min()),
        "max_ns": int(times.max()),
        "stddev_ns": float(times.std(ddof=1)) if len(times) > 1 else None,
    }


def _spread_from_totals(parts: Sequence[KernelProfile]) -> Json:
    least = [part.min_ns for part in parts if part.min_ns is not None]
    most = [part.max_ns for part in parts if part.max_ns is not None]
    return {
        "median_ns": None,
        "min_ns": min(least) if len(least) == len(parts) else None,
        "max_ns": max(most) if len(most) == len(parts) else None,
        "stddev_ns": parts[0].stddev_ns if len(parts) == 1 and parts[0].calls > 1 else None,
    }


def _shape(shape: LaunchShape, arrays: Sequence[Nanoseconds], hardware: Hardware | None) -> Json:
    occupancy = theoretical_occupancy(shape, hardware)
    calls, total = sum(map(len, arrays)), sum(int(times.sum()) for times in arrays)
    return {
        "gpu": shape.gpu,
        "calls": calls,
        "total_ns": total,
        "mean_ns": total / calls,
        "grid": list(shape.grid) if shape.grid else None,
        "block": list(shape.block) if shape.block else None,
        "threads": math.prod(shape.grid) if shape.grid else None,
        "blocks": block_count(shape),
        "lds_bytes": shape.lds_bytes,
        "scratch_bytes": shape.scratch_bytes,
        "vgprs": shape.vgprs,
        "accum_vgprs": shape.accum_vgprs,
        "sgprs": shape.sgprs,
        "occupancy": occupancy.fraction if occupancy else None,
        "occupancy_limited_by": occupancy.limited_by if occupancy else None,
    }


def block_count(shape: LaunchShape) -> int | None:
    if not shape.grid or not shape.block:
        return None
    if len(shape.grid) != len(shape.block):
        return -(-math.prod(shape.grid) // math.prod(shape.block))
    return math.prod(-(-size // step) for size, step in zip(shape.grid, shape.block, strict=True))
