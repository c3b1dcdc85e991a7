"""Traces and counter files: a row for each dispatch, or for each dispatch and counter."""

import operator
from array import array
from dataclasses import dataclass, field

import numpy as np

from collector.model.errors import InputError
from collector.model.profile import LaunchGroup, LaunchShape, Profile
from collector.profiles import launches
from collector.profiles.counters import CounterTally
from collector.profiles.names import clean_name
from collector.profiles.table import USE_THE_ORIGINAL, Row, Table


@dataclass(slots=True)
class _Gathering:
    name: str
    shape: LaunchShape
    starts: "array[int]" = field(default_factory=lambda: array("q"))
    durations: "array[int]" = field(default_factory=lambda: array("q"))

    def group(self) -> tuple[str, LaunchGroup]:
        starts, durations = (np.frombuffer(a, np.int64) for a in (self.starts, self.durations))
        return self.name, LaunchGroup(self.shape, starts, durations)


def read_dispatches(table: Table, generation: str | None = None) -> Profile:
    """Gathers rows by kernel and shape, and refuses times that cannot be true."""
    table.require(kernel="Kernel_Name")
    has_times = table.has("start") or table.has("end")
    if has_times:
        table.require(start="Start_Timestamp", end="End_Timestamp")
    counters = CounterTally(table)
    naming = [
        table.columns[name] for name in ("kernel", *launches.SHAPE_COLUMNS) if table.has(name)
    ]
    identity = operator.itemgetter(*naming)
    found: dict[object, _Gathering] = {}
    warnings: list[str] = []
    for line, row in table.rows:
        gathering = found.get(identity(row))
        if gathering is None:
            gathering = found[identity(row)] = _first_of_its_kind(table, line, row, len(found))
        if counters.is_active and not counters.add(line, row, gathering.name):
            continue
        start, duration = _times(table, line, row, warnings) if has_times else (line, 0)
        gathering.starts.append(start)
        gathering.durations.append(duration)
    if not found:
        raise InputError(
            f"{table.source} has no rows: no kernel was recorded.",
            "Check that the program launches a kernel, and profile its binary directly.",
        )
    return launches.profile_of(
        table.source,
        generation or launches.generation_of(table),
        (gathering.group() for gathering in found.values() if gathering.starts),
        counters.readings,
        has_times,
        warnings,
    )


def _first_of_its_kind(table: Table, line: int, row: Row, kinds: int) -> _Gathering:
    name = clean_name(table.cell(row, "kernel"))
    if not name:
        raise table.error(line, "the kernel has no name")
    if kinds >= launches.MAX_SHAPES:
        cause = f"more than {launches.MAX_SHAPES:,} distinct kernels and launch shapes"
        raise table.error(line, cause, "Profile a shorter part of the program.")
    return _Gathering(name, launches.shape_of(table, line, row))


def _times(table: Table, line: int, row: Row, warnings: list[str]) -> tuple[int, int]:
    start, end = table.integer(line, row, "start"), table.integer(line, row, "end")
    if not 0 < end - start <= launches.MAX_LAUNCH_NS:
        raise table.error(
            line,
            f"the kernel starts at {start} and ends at {end}, an impossible duration",
            f"{USE_THE_ORIGINAL} If this is it, the profiler lost a timestamp: profile again.",
        )
    if "dispatchns" in table.columns and not warnings:
        dispatched = table.optional_integer(line, row, "dispatchns")
        if dispatched is not None and start < dispatched:
            warnings.append(
                f"{table.source}, {table.unit} {line}: the kernel begins "
                f"{dispatched - start:,} ns before it was dispatched, so its duration of "
                f"{end - start:,} ns cannot be trusted."
            )
    return start, end - start
