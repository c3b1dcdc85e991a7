"""What the trace readers share: a launch's shape, its limits, and the making of a profile."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np

from collector.model.errors import InputError
from collector.model.profile import KernelProfile, LaunchGroup, LaunchShape, Nanoseconds, Profile
from collector.profiles.table import USE_THE_ORIGINAL, Row, Table, plain

MAX_LAUNCH_NS = 24 * 3600 * 10**9
MAX_SHAPES = 200_000
SHAPE_COLUMNS = (
    "gpu",
    "grid",
    "block",
    *(f"{size}size{axis}" for size in ("grid", "workgroup") for axis in "xyz"),
    "lds",
    "scratch",
    "vgprs",
    "accum_vgprs",
    "sgprs",
)
_SPREADSHEET_DIGITS = 15


def are_possible(durations: Nanoseconds) -> bool:
    # Unsigned, zero and every negative duration wrap round to above the limit.
    return int(np.maximum.reduce((durations - 1).view(np.uint64))) < MAX_LAUNCH_NS


def generation_of(table: Table) -> str:
    headings = {plain(heading) for heading in table.header}
    if headings & {"beginns", "grd", "dispatchns"}:
        return "rocprof"
    if "gpuid" in headings and "countername" not in headings:
        return "rocprofv2"
    return "rocprofv3"


def shape_of(table: Table, line: int, row: Row) -> LaunchShape:
    def number(name: str) -> int | None:
        return table.optional_integer(line, row, name)

    def sizes(whole: str, prefix: str) -> tuple[int, ...] | None:
        axes = [number(f"{prefix}{axis}") for axis in "xyz"]
        found = [size for size in axes if size] or [size for size in [number(whole)] if size]
        return tuple(found) or None

    gpu = re.sub(r"(?i)^agent\s*", "", table.cell(row, "gpu"))
    return LaunchShape(
        gpu=gpu or None,
        grid=sizes("grid", "gridsize"),
        block=sizes("block", "workgroupsize"),
        lds_bytes=number("lds"),
        scratch_bytes=number("scratch"),
        vgprs=number("vgprs"),
        accum_vgprs=number("accum_vgprs"),
        sgprs=number("sgprs"),
    )


def profile_of(
    source: str,
    generation: str,
    groups: Iterable[tuple[str, LaunchGroup]],
    readings: Callable[[str], Mapping[str, Sequence[float]]] = lambda _: {},
    has_times: bool = True,
    warnings: Sequence[str] = (),
) -> Profile:
    by_name: dict[str, list[LaunchGroup]] = {}
    for name, group in groups:
        by_name.setdefault(name, []).append(group)
    kernels = {
        name: KernelProfile(
            name,
            calls=sum(len(group.durations) for group in own),
            total_ns=sum(int(np.add.reduce(group.durations)) for group in own),
            groups=tuple(own),
            readings=readings(name),
        )
        for name, own in by_name.items()
    }
    rounding = _rounding(source, [g for own in by_name.values() for g in own]) if has_times else []
    kind = "counters" if any(kernel.readings for kernel in kernels.values()) else "trace"
    return Profile(
        source, kind, generation, kernels, has_times=has_times, warnings=(*warnings, *rounding)
    )


def _rounding(source: str, groups: list[LaunchGroup]) -> list[str]:
    """A spreadsheet keeps 15 digits and writes zeros for the rest."""
    first = int(groups[0].starts[0])
    grain = 10 ** max(0, len(str(first)) - _SPREADSHEET_DIGITS)
    if grain == 1 or first % grain:
        return []
    if any((group.starts % grain).any() or (group.durations % grain).any() for group in groups):
        return []
    # One row in a hundred ends in zeros by chance.
    if grain ** (2 * min(3, sum(len(group.starts) for group in groups))) < 10**6:
        return []
    cause = (
        f"{source}: every timestamp is rounded to {grain:,} ns, "
        f"as a spreadsheet does beyond {_SPREADSHEET_DIGITS} digits."
    )
    if grain > 0.01 * min(float(group.durations.mean()) for group in groups):
        raise InputError(cause, USE_THE_ORIGINAL)
    return [cause]
