"""The quick way through a trace that is just as the profiler wrote it.

One regular expression, made from the header, checks and splits many rows at a time. At
anything that it does not expect it gives up, and the general reader finds and names the cause.
"""

import csv
import functools
import itertools
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO

import numpy as np

from collector.model.errors import InputError
from collector.model.garbage import garbage_collection_paused
from collector.model.profile import LaunchGroup, LaunchShape, Nanoseconds, Profile
from collector.profiles import launches
from collector.profiles.counters import CounterTally
from collector.profiles.names import clean_name
from collector.profiles.opening import MAX_LINE_CHARACTERS
from collector.profiles.table import Table

# Small enough to stay in the processor's cache, and for the allocator to reuse.
_CHUNK_BYTES = 2**16
# The start and the end are one group, which halves the work of making numbers of them.
_FIELDS = {
    "start": rb"([0-9]{1,18}+",
    "end": rb"[0-9]{1,18}+)",
    "kernel": rb'(?:"[^"]*+"|[^,"\n]*+)',
}
# The inner one is matched twice as fast. If it runs over a line's end, the rows come out too few.
_OUTER_FIELD, _INNER_FIELD = rb"[^,\n]*+", rb"[^,]*+"


@dataclass(frozen=True, eq=False)
class _Layout:
    """A match has the two timestamps, and a span for each run of columns that name the launch."""

    table: Table
    generation: str
    pattern: re.Pattern[bytes]
    times: int
    spans: dict[int, int]
    ends_in_a_span: bool


@garbage_collection_paused()
def read_plain_trace(content: IO[bytes], source: str) -> Profile | None:
    layout = _layout(content.readline(4096))
    if layout is None:
        return None
    codes: dict[tuple[bytes, ...], int] = defaultdict(itertools.count().__next__)
    parts = []
    for chunk in _whole_lines(content):
        rows = layout.pattern.findall(chunk)
        is_whole = chunk.endswith(b"\n") and len(rows) == _line_count(chunk)
        if not is_whole:
            return None
        columns = list(zip(*rows, strict=True))
        times = np.fromstring(b",".join(columns[layout.times]), np.int64, sep=",")
        starts, ends = times[::2].copy(), times[1::2]
        keys = zip(*[columns[index] for index in layout.spans], strict=True)
        kinds = np.fromiter(map(codes.__getitem__, keys), np.int32, len(rows))
        parts.append((kinds, starts, ends - starts))
        launches.require_within_limit(len(codes), source)
    identities = [_identity(layout, key) for key in codes]
    if not parts:
        return None
    groups = []
    for identity, (starts, durations) in zip(identities, _by_code(parts, len(codes)), strict=True):
        if identity is None or not launches.are_possible(durations):
            return None
        groups.append((identity[0], LaunchGroup(identity[1], starts, durations)))
    return launches.profile_of(source, layout.generation, groups)


def _whole_lines(content: IO[bytes]) -> Iterator[bytes]:
    while chunk := content.read(_CHUNK_BYTES):
        yield chunk + content.readline(MAX_LINE_CHARACTERS)


def _line_count(chunk: bytes) -> int:
    """In half the time of bytes.count."""
    return int(np.count_nonzero(np.frombuffer(chunk, np.uint8) == ord("\n")))


def _by_code(
    parts: list[tuple[np.ndarray, Nanoseconds, Nanoseconds]], count: int
) -> Iterator[tuple[Nanoseconds, Nanoseconds]]:
    codes, starts, durations = (
        parts[0] if len(parts) == 1 else map(np.concatenate, zip(*parts, strict=True))
    )
    parts.clear()
    if count == 1:
        return iter([(starts, durations)])
    # NumPy sorts narrow integers by radix, in a fifth of the time.
    order = codes.astype(np.min_scalar_type(count)).argsort(kind="stable")
    edges = np.bincount(codes).cumsum()[:-1]
    starts = starts[order]
    durations = durations[order]
    return zip(np.split(starts, edges), np.split(durations, edges), strict=True)


@functools.lru_cache(maxsize=64)
def _layout(header: bytes) -> _Layout | None:
    if not re.fullmatch(rb'("?)[\w-]+\1(,("?)[\w-]+\3)*\r?\n', header):
        return None
    table = Table("", next(csv.reader([header.decode()])), ())
    names = list(table.columns)
    is_plain = len(names) == len(table.header) and table.has("kernel", "start", "end")
    is_plain = is_plain and table.columns["end"] == table.columns["start"] + 1
    # These need a look at each row, which is the general reader's job.
    if (
        not is_plain
        or {"dispatchns", "countername", "calls", "operator"} & set(names)
        or CounterTally(table).is_active
    ):
        return None
    identity = ("kernel", *launches.SHAPE_COLUMNS)
    fields = dict.fromkeys(names, _INNER_FIELD) | dict.fromkeys((names[0], names[-1]), _OUTER_FIELD)
    fields |= _FIELDS
    pieces: list[bytes] = []
    spans: dict[int, int] = {}
    groups = itertools.count()
    for is_identity, run in itertools.groupby(names, key=identity.__contains__):
        run_names = list(run)
        text = b",".join(fields[name] for name in run_names)
        # Such a span has few distinct values, so its fields are counted later, once for each.
        if is_identity and run_names[-1] == names[-1] and "kernel" not in run_names:
            text = rb"[^\n]*+"
        if is_identity:
            spans[next(groups)] = table.columns[run_names[0]]
        if "start" in run_names:
            times = next(groups)
        pieces.append(b"(%s)" % text if is_identity else text)
    pattern = re.compile(b"(?m)^" + b",".join(pieces) + rb"\r?\n")
    return _Layout(
        table,
        launches.generation_of(table),
        pattern,
        times,
        spans,
        names[-1] in identity,
    )


@functools.lru_cache(maxsize=4096)
def _identity(layout: _Layout, key: tuple[bytes, ...]) -> tuple[str, LaunchShape] | None:
    row = [""] * len(layout.table.header)
    try:
        for first, span in zip(layout.spans.values(), key, strict=True):
            cells = next(csv.reader([span.decode().removesuffix("\r")], strict=True), [])
            row[first : first + len(cells)] = cells
        if layout.ends_in_a_span and first + len(cells) != len(layout.table.header):
            return None
        name = clean_name(layout.table.cell(row, "kernel"))
        return (name, launches.shape_of(layout.table, 0, row)) if name else None
    except (InputError, csv.Error, UnicodeDecodeError):
        return None
