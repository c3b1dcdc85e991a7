"""Traces and counter files: a row for each dispatch, or for each dispatch and counter."""

import operator
import re
from array import array
from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from collector.model.errors import InputError
from collector.model.profile import KernelProfile, LaunchGroup, LaunchShape, Profile
from collector.profiles.counters import CounterTally
from collector.profiles.names import clean_name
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


@dataclass(slots=True)
class Launches:
    name: str
    shape: LaunchShape
    starts: "array[int]" = field(default_factory=lambda: array("q"))
    durations: "array[int]" = field(default_factory=lambda: array("q"))


class DispatchReader:
    """Gathers rows by kernel and shape, and refuses times that cannot be true."""

    def __init__(self, table: Table, generation: str | None = None) -> None:
        table.require(kernel="Kernel_Name")
        self.table = table
        self.generation = generation or _generation(table)
        self.has_times = table.has("start") or table.has("end")
        if self.has_times:
            table.require(start="Start_Timestamp", end="End_Timestamp")
        self.counters = CounterTally(table)
        identity = [table.columns[name] for name in ("kernel", *SHAPE_COLUMNS) if table.has(name)]
        self._identity = operator.itemgetter(*identity)
        self._groups: dict[object, Launches] = {}
        self._warnings: dict[str, str] = {}

    def launches_like(self, line: int, row: Row) -> Launches:
        key = self._identity(row)
        if (launches := self._groups.get(key)) is None:
            name = clean_name(self.table.cell(row, "kernel"))
            if not name:
                raise self.table.error(line, "the kernel has no name")
            if len(self._groups) >= MAX_SHAPES:
                cause = f"more than {MAX_SHAPES:,} distinct kernels and launch shapes"
                raise self.table.error(line, cause, "Profile a shorter part of the program.")
            launches = self._groups[key] = Launches(name, _shape(self.table, line, row))
        return launches

    def add(self, line: int, row: Row) -> None:
        launches = self.launches_like(line, row)
        if self.counters.is_active and not self.counters.add(line, row, launches.name):
            return
        start, duration = self._times(line, row) if self.has_times else (line, 0)
        launches.starts.append(start)
        launches.durations.append(duration)

    def profile(self) -> Profile:
        source = self.table.source
        if not self._groups:
            raise InputError(
                f"{source} has no rows: no kernel was recorded.",
                "Check that the program launches a kernel, and profile its binary directly.",
            )
        by_name: dict[str, dict[LaunchShape, list[Launches]]] = defaultdict(dict)
        for launches in self._groups.values():
            if launches.starts:
                by_name[launches.name].setdefault(launches.shape, []).append(launches)
        kernels = {name: self._kernel(name, shapes) for name, shapes in by_name.items()}
        if self.has_times:
            self._check_rounding([g for kernel in kernels.values() for g in kernel.groups])
        return Profile(
            source,
            "counters" if any(kernel.readings for kernel in kernels.values()) else "trace",
            self.generation,
            kernels,
            has_times=self.has_times,
            warnings=tuple(self._warnings.values()),
        )

    def _kernel(self, name: str, shapes: dict[LaunchShape, list[Launches]]) -> KernelProfile:
        groups = tuple(
            LaunchGroup(
                shape, _joined([p.starts for p in parts]), _joined([p.durations for p in parts])
            )
            for shape, parts in shapes.items()
        )
        return KernelProfile(
            name,
            calls=sum(len(group.durations) for group in groups),
            total_ns=sum(int(group.durations.sum()) for group in groups),
            groups=groups,
            readings=self.counters.readings(name),
        )

    def _times(self, line: int, row: Row) -> tuple[int, int]:
        table = self.table
        start, end = table.integer(line, row, "start"), table.integer(line, row, "end")
        if not 0 < end - start <= MAX_LAUNCH_NS:
            raise table.error(
                line,
                f"the kernel starts at {start} and ends at {end}, an impossible duration",
                f"{USE_THE_ORIGINAL} If this is it, the profiler lost a timestamp: profile again.",
            )
        if "dispatchns" in table.columns:
            dispatched = table.optional_integer(line, row, "dispatchns")
            if dispatched is not None and start < dispatched:
                self._warnings.setdefault(
                    "early",
                    f"{table.source}, {table.unit} {line}: the kernel begins "
                    f"{dispatched - start:,} ns before it was dispatched, so its duration of "
                    f"{end - start:,} ns cannot be trusted.",
                )
        return start, end - start

    def _check_rounding(self, groups: list[LaunchGroup]) -> None:
        """A spreadsheet keeps 15 digits and writes zeros for the rest."""
        first = groups[0]
        if int(first.starts[0]) % 10 or int(first.durations[0]) % 10:
            return
        digits = len(str(int(first.starts[0])))
        grain = 10 ** (digits - _SPREADSHEET_DIGITS) if digits > _SPREADSHEET_DIGITS else 0
        if not grain or any(
            (g.starts % grain).any() or (g.durations % grain).any() for g in groups
        ):
            return
        # One row in a hundred ends in zeros by chance.
        if grain ** (2 * sum(len(group.starts) for group in groups)) < 10**6:
            return
        cause = (
            f"{self.table.source}: every timestamp is rounded to {grain:,} ns, "
            f"as a spreadsheet does beyond {_SPREADSHEET_DIGITS} digits."
        )
        if grain > 0.01 * min(float(group.durations.mean()) for group in groups):
            raise InputError(cause, USE_THE_ORIGINAL)
        self._warnings["rounded"] = cause


def read_dispatches(table: Table, generation: str | None = None) -> Profile:
    reader = DispatchReader(table, generation)
    for line, row in table.rows:
        reader.add(line, row)
    return reader.profile()


def _joined(parts: list["array[int]"]) -> np.ndarray:
    arrays = [np.frombuffer(part, dtype=np.int64) for part in parts]
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)


def _generation(table: Table) -> str:
    headings = {plain(heading) for heading in table.header}
    if headings & {"beginns", "grd", "dispatchns"}:
        return "rocprof"
    if "gpuid" in headings and "countername" not in headings:
        return "rocprofv2"
    return "rocprofv3"


def _shape(table: Table, line: int, row: Row) -> LaunchShape:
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
