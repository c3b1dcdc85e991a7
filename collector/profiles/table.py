"""Finds the header and rows of a CSV written by a profiler, a spreadsheet or a person."""

import csv
import functools
import itertools
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal

from collector.model.errors import InputError
from collector.model.units import shortened
from collector.profiles.opening import MAX_LINE_CHARACTERS, Lines

MAX_LINES_BEFORE_HEADER = 30
# As many as a spreadsheet can have.
MAX_BLANK_ROWS = 2**20
USE_THE_ORIGINAL = "Use the file as the profiler wrote it."

# Our name for each column, and the headings that the profilers' versions give it.
_SPELLINGS = {
    "kernel": ("kernelname",),
    "start": ("starttimestamp", "beginns"),
    "end": ("endtimestamp", "endns"),
    "gpu": ("agentid", "gpuid", "devid"),
    "dispatch": ("dispatchid", "index"),
    "grid": ("gridsize", "grd"),
    "block": ("workgroupsize", "wgr"),
    "lds": ("ldsblocksize", "groupsegmentsize", "ldsperworkgroup"),
    "scratch": ("scratchsize", "privatesegmentsize", "scratchperworkitem", "scr"),
    "vgprs": ("vgprcount", "archvgpr", "vgpr"),
    "accum_vgprs": ("accumvgprcount", "accumvgpr"),
    "sgprs": ("sgprcount", "sgpr"),
}
_CANONICAL = {spelling: name for name, all_ in _SPELLINGS.items() for spelling in all_}
# A line that holds both columns of any pair is a header.
_HEADER_MARKS = (
    ("name", "calls"),
    ("name", "totaldurationns"),
    ("kernel", "calls"),
    ("kernel", "pct"),
    ("kernel", "start"),
    ("kernel", "end"),
    ("kernel", "dispatch"),
    ("kernel", "countername"),
    ("kernel", "operator"),
    ("start", "end"),
    ("agenttype", "cucount"),
    ("gpuarch", "cupergpu"),
    ("device", "hbmbw"),
)
_EXPONENT = re.compile(r"[-+]?\d+(?:[.,](\d+))?[eE][-+]?\d{1,2}", re.ASCII)
_AVERAGED = re.compile(r"\d{4,18}\.\d{1,20}", re.ASCII)
_LARGEST = 2**63 - 1
# A number with this many digits always fits in 64 bits.
SAFE_DIGITS = 18

csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARACTERS))

Row = Sequence[str]


@functools.lru_cache(maxsize=8192)
def plain(heading: str) -> str:
    """The heading in lower case, with only its letters and digits."""
    return re.sub(r"[^a-z0-9]", "", heading.lower())


def canonical(heading: str) -> str:
    return _CANONICAL.get(plain(heading), plain(heading))


# A site's build reads thousands of small files with one header, so work on headers is cached.
@functools.lru_cache(maxsize=64)
def _columns_of(header: tuple[str, ...]) -> tuple[Mapping[str, int], frozenset[str], set[str]]:
    """The first index of each column, their names, and those that occur more than once."""
    names = [canonical(heading) for heading in header]
    columns: dict[str, int] = {}
    for index, name in enumerate(names):
        columns.setdefault(name, index)
    repeated = {name for index, name in enumerate(names) if columns[name] != index}
    return columns, frozenset(columns), repeated


@dataclass
class Table:
    """`rows` gives each row with its line (or, outside CSV, its record) number.

    `lines` is the text that a CSV's rows are parsed from.
    """

    source: str
    header: Sequence[str]
    rows: Iterable[tuple[int, Row]]
    delimiter: str = ","
    unit: str = "line"
    lines: Lines | None = None
    columns: Mapping[str, int] = field(init=False)
    names: frozenset[str] = field(init=False)

    def __post_init__(self) -> None:
        self.columns, self.names, self._repeated = _columns_of(tuple(self.header))

    def has(self, *names: str) -> bool:
        return self.names.issuperset(names)

    def require(self, **spellings: str) -> None:
        for name, spelling in spellings.items():
            if name not in self.columns:
                raise InputError(f"{self.source} has no {spelling} column.", USE_THE_ORIGINAL)
            if name in self._repeated:
                raise InputError(f"{self.source} has two {spelling} columns.", USE_THE_ORIGINAL)

    def error(self, line: int, cause: str, remedy: str = USE_THE_ORIGINAL) -> InputError:
        return InputError(f"{self.source}, {self.unit} {line}: {cause}.", remedy)

    def cell(self, row: Row, name: str) -> str:
        return row[self.columns[name]].strip() if name in self.columns else ""

    def integer(self, line: int, row: Row, name: str) -> int:
        if name not in self.columns:
            raise InputError(f"{self.source} has no {name} column.", USE_THE_ORIGINAL)
        text = self.cell(row, name)
        value = self._whole(line, name, text)
        if not 0 <= value <= _LARGEST:
            raise self.error(line, f"{self._heading(name)} is {shortened(text)}, out of range")
        return value

    def timestamp(self, line: int, row: Row, name: str) -> int:
        """rocprof-compute averages its passes' timestamps, so they may have fractions."""
        text = row[self.columns[name]].strip()
        if text.isascii() and text.isdigit() and len(text) <= SAFE_DIGITS:
            return int(text)
        if _AVERAGED.fullmatch(text):
            return round(Decimal(text))
        return self.integer(line, row, name)

    def optional_integer(self, line: int, row: Row, name: str) -> int | None:
        text = self.cell(row, name)
        if text.isascii() and text.isdigit() and len(text) <= SAFE_DIGITS:
            return int(text)
        return self.integer(line, row, name) if text else None

    def decimal(self, text: str) -> float | None:
        """A fractional number, or None for anything else."""
        text = re.sub(r"[\s'%]", "", text)
        if "," in text and "." in text:
            grouping = "," if text.rindex(".") > text.rindex(",") else "."
            text = text.replace(grouping, "")
        elif re.fullmatch(
            r"[1-9]\d{0,2}(,\d{3})" + ("+" if self.delimiter == "," else "{2,}"), text
        ):
            text = text.replace(",", "")
        try:
            value = float(text.replace(",", "."))
        except ValueError:
            return None
        return value if math.isfinite(value) else None

    def _heading(self, name: str) -> str:
        return self.header[self.columns[name]].strip()

    def _whole(self, line: int, name: str, text: str) -> int:
        if text.isascii() and text.isdigit() and len(text) < 30:
            return int(text)
        what = f"{self._heading(name)} is '{shortened(text, 40)}'"
        if exponent := _EXPONENT.fullmatch(text):
            value = Decimal(text.replace(",", "."))
            if value == int(value) and value.adjusted() <= len(exponent[1] or ""):
                return int(value)
            raise self.error(
                line,
                f"{what}: a spreadsheet rounded it, so the exact figure is lost",
                f"{USE_THE_ORIGINAL} Saving it from a spreadsheet destroys long timestamps.",
            )
        if grouped := re.fullmatch(r"[1-9]\d{0,2}([,.'\s_])\d{3}(?:\1\d{3}){0,8}", text):
            mark = grouped[1]
            decimal_marks = {",": ".", ";": ","}.get(self.delimiter, ".,")
            if text.count(mark) == 1 and mark in decimal_marks:
                raise self.error(
                    line,
                    f"{what}, which is ambiguous: '{mark}' may mark thousands or decimals",
                    "Write whole numbers with no separator.",
                )
            return int(text.replace(mark, ""))
        if zeros := re.fullmatch(r"([-+]?\d{1,30})(?:[.,]0+)?", text, re.ASCII):
            return int(zeros[1])
        raise self.error(line, f"{what}, not a whole number")


def find_table(lines: Lines, source: str) -> tuple[Table | None, list[str]]:
    """The table, past any title or blank rows; or None and the lines that were read."""
    seen = []
    for line in itertools.islice(lines, MAX_LINES_BEFORE_HEADER + 1):
        seen.append(line)
        for delimiter in ",;\t|":
            if delimiter in line and (header := _as_header(line, delimiter)):
                rows = _rows(lines, list(header), delimiter, source)
                return Table(source, header, rows, delimiter, lines=lines), seen
    return None, seen


def cells_of(line: str, delimiter: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    except csv.Error:
        return []


@functools.lru_cache(maxsize=64)
def _as_header(line: str, delimiter: str) -> tuple[str, ...] | None:
    cells = tuple(cells_of(line, delimiter))
    names = {canonical(cell) for cell in cells}
    return (
        cells
        if any(first in names and second in names for first, second in _HEADER_MARKS)
        else None
    )


def _rows(
    lines: Lines, header: list[str], delimiter: str, source: str
) -> Iterator[tuple[int, Row]]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    width, skipped = len(header), itertools.count()
    named = next(count for count in range(width, 0, -1) if header[count - 1].strip())
    try:
        for row in reader:
            line = lines.number
            if len(row) == width and row[0] and row[named - 1] and row != header:
                yield line, row
            elif not any(cell.strip().strip("`") for cell in row) or row == header:
                if next(skipped) >= MAX_BLANK_ROWS:
                    raise csv.Error(f"more than {MAX_BLANK_ROWS:,} blank rows")
            elif len(row) == width or (len(row) >= named and not "".join(row[named:]).strip()):
                yield line, [*row, *[""] * (width - len(row))]
            elif len(mended := _with_name_joined(row, header)) == width and delimiter == ",":
                yield line, mended
            else:
                shape = "is cut short" if len(row) < width else "is ragged"
                raise InputError(
                    f"{source}, line {line}: the row {shape}: "
                    f"{len(row)} fields under a header of {width}.",
                    "Copy or profile it again. In a typed file, quote names that hold commas.",
                )
    except csv.Error as error:
        raise InputError(f"{source}, line {lines.number}: {error}.", USE_THE_ORIGINAL) from None


def _with_name_joined(row: list[str], header: Sequence[str]) -> list[str]:
    """Rejoins a name split at commas inside its brackets: early rocprof did not quote names."""
    if list(map(canonical, header[:2])) != ["name", "calls"]:
        return row
    depth = 0
    for end, cell in enumerate(row, 1):
        bare = re.sub(r"operator\s*(<<|>>|->|[<>])", "", cell)
        depth += sum(map(bare.count, "(<[{")) - sum(map(bare.count, ")>]}"))
        if depth <= 0:
            return [", ".join(row[:end]), *row[end:]]
    return row
