"""A unit's files while code is cut out of them."""

import functools
import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from collector.benchmarks.includes import split_include_flags, with_includes
from collector.builds.front_end.errors import CompilerError, Location, errors_of
from collector.builds.front_end.libraries import header_in_place_of
from collector.builds.front_end.outline import Outline
from collector.builds.front_end.passes import FrontEnd, Pass, Unit
from collector.builds.front_end.source_text import Cut, SourceText
from collector.builds.front_end.syntax_tree import Node, declarations_of

PASSES: tuple[Pass, ...] = ("device", "host")
# With #line obeyed, an error would name a place that is not where its code is.
_EVERY_ERROR = ("-ferror-limit=0", "-Xclang=-fno-diagnostics-use-presumed-location")


class EditedUnit:
    """Files are known by `name_of`. Offsets are in `text(file)`, which has none of `cuts`."""

    def __init__(
        self, front_end: FrontEnd, unit: Unit, flags: Sequence[str] = (), files: Iterable[str] = ()
    ) -> None:
        """`files` are the user's own; by default, the unit's file and all that it includes."""
        self._front_end, self._flags, self._given = front_end, tuple(flags), unit
        self._folder = unit.folder.resolve()
        self._changed = {self.name_of(name): data for name, data in unit.replaced.items()}
        self._texts: dict[str, SourceText] = {}
        self._trees: dict[Pass, list[Node]] = {}
        self._outlines: dict[tuple[str, Pass], Outline] = {}
        self.cuts: dict[str, list[Cut]] = defaultdict(list)
        folders = [self._folder / each for each in split_include_flags(unit.flags)[0]]
        path = self._folder / unit.file
        on_disk = with_includes(path, folders) if path.is_file() else []
        self.files = list(files or dict.fromkeys([*map(self.name_of, on_disk), *self._changed]))

    @property
    def unit(self) -> Unit:
        cut = {file: self.text(file).with_cuts(cuts) for file, cuts in self.cuts.items() if cuts}
        return replace(self._given, replaced=self._changed | cut)

    def name_of(self, file: str | Path) -> str:
        return os.path.relpath(self._folder / file, self._folder)

    def text(self, file: str) -> SourceText:
        if file not in self._texts:
            path = Path(os.path.normpath(self._folder / file))
            data = self._changed[file] if file in self._changed else path.read_bytes()
            self._texts[file] = SourceText(data)
        return self._texts[file]

    def tree(self, side: Pass) -> list[Node]:
        if side not in self._trees:
            uncut = replace(self._given, replaced=self._changed)
            self._trees[side] = declarations_of(self._front_end, uncut, side, self._flags)
        return self._trees[side]

    def outline(self, file: str, side: Pass) -> Outline:
        if (file, side) not in self._outlines:
            is_here = functools.cache(lambda named: self.name_of(named) == file)
            self._outlines[file, side] = Outline(self.text(file), self.tree(side), is_here)
        return self._outlines[file, side]

    def place_of(self, location: Location) -> tuple[str, int]:
        """The file and offset of a location in `unit`."""
        file = self.name_of(location.file)
        return file, self.text(file).offset_before(self.cuts[file], location.line, location.column)

    def errors(self, side: Pass, words: Sequence[str]) -> list[CompilerError]:
        finished = self._front_end.run(self.unit, side, [*self._flags, *_EVERY_ERROR, *words])
        return errors_of(finished, self._front_end.is_users)

    def drop_missing_headers(
        self, sides: Sequence[Pass] = PASSES
    ) -> list[tuple[Pass, CompilerError]]:
        """Blanks each #include that finds no file. It comes before any cut."""
        missing: list[tuple[Pass, CompilerError]] = []
        for side in sides:
            while error := self._drop_first_missing(side):
                missing.append((side, error))
        return missing

    def _drop_include(self, location: Location, header: str) -> bool:
        file = self.name_of(location.file)
        text = self.text(file)
        if not (span := text.directive_on(location.line)):
            return False
        other = header_in_place_of(header, self.names(), self._given.is_cuda)
        line = f"#include <{other}>".encode() if other else b""
        self._changed[file] = text.with_cuts([Cut(*span, line)])
        del self._texts[file]
        return True

    def names(self) -> set[str]:
        """Every name in the user's files, but for those in comments, literals and #include."""
        return {name for file in self.files for name in self.text(file).names()}

    def _drop_first_missing(self, side: Pass) -> CompilerError | None:
        for error in self.errors(side, ["-E", "-o", os.devnull]):
            if error.missing_header and error.location:
                return error if self._drop_include(error.location, error.missing_header) else None
        return None
