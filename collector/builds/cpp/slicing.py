"""Leaves out of a file whatever its kernel cannot reach. Lines and directives stay where they are.

It goes by names, so it keeps too much rather than too little: every overload of a name stays.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from collector.benchmarks.includes import INCLUDE
from collector.builds.cpp.declarations import (
    DEVICE_MARKS,
    Declaration,
    Macros,
    code_of,
    declarations_in,
    macros_in,
)
from collector.builds.cpp.tokens import Token, closing, edited, line_of, names_in, tokens_of
from collector.builds.front_end.libraries import (
    header_in_place_of,
    is_library_name,
    is_unused_library,
)

_USABLE_ON_THE_DEVICE = DEVICE_MARKS | {"constexpr", "consteval"}
_DEFINES_SOMETHING = _USABLE_ON_THE_DEVICE | {
    "struct",
    "class",
    "enum",
    "typedef",
    "using",
    "namespace",
}
# Range-for loops and structured bindings call these without naming them.
_IMPLICIT_MEMBERS = frozenset(("begin", "end", "get"))
_OWN_NAMESPACES = frozenset(("std", "cooperative_groups", "cub", "hipcub"))


@dataclass(frozen=True)
class Slice:
    """`left_out` has a line for each thing, which starts with its file and line."""

    files: dict[str, bytes]
    left_out: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class _Part:
    """A declaration, or a member function that its class can do without."""

    file: str
    declaration: Declaration
    tokens: Sequence[Token]
    marks: set[str]
    holder: "_Part | None" = None

    @property
    def is_for_the_host(self) -> bool:
        declaration = self.declaration
        if declaration.sort == "type" or self.marks & _USABLE_ON_THE_DEVICE:
            return False
        return declaration.has_body or "const" not in self.marks or declaration.sort != "variable"


def slice_files(
    files: Mapping[str, bytes],
    roots: Iterable[str],
    keeps_host: bool = False,
    is_for_nvcc: bool = False,
) -> Slice:
    """`roots` is C++ text that names what must stay. Host code goes, unless `keeps_host`."""
    texts = {name: data.decode(errors="surrogateescape") for name, data in files.items()}
    tokens = {name: tokens_of(text) for name, text in texts.items()}
    macros = macros_in(token for each in tokens.values() for token in each)
    parts = [part for name in texts for part in _parts(name, code_of(tokens[name]), macros)]
    reach = _Reach(parts, macros, keeps_host)
    for text in roots:
        reach.mention(tokens_of(text))
    reach.spread()
    sliced, left_out = {}, []
    for name, text in texts.items():
        directives = [token for token in tokens[name] if token.kind == "directive"]
        gone = [part for part in parts if part.file == name and reach.is_left_out(part)]
        cuts = [_blanked(text, part.declaration, directives) for part in gone]
        cuts += _unused_includes(directives, reach.names, files, is_for_nvcc)
        left_out += [f"{name}:{line_of(text, cut[0])}: {what}" for cut, what in sorted(cuts)]
        sliced[name] = edited(text, (cut for cut, _ in cuts)).encode(errors="surrogateescape")
    return Slice(sliced, tuple(left_out))


def _parts(file: str, code: Sequence[Token], macros: Macros) -> Iterator[_Part]:
    for declaration in declarations_in(code, macros):
        members = []
        if declaration.sort == "type" and declaration.has_body:
            inside = declaration.body[1 : closing(declaration.body, 0)]
            members = [
                member
                for member in declarations_in(inside, macros)
                if member.has_body
                and member.sort in ("function", "operator")
                and not {"virtual", "override"} & names_in(member.head)
            ]
        apart = {token for member in members for token in member.tokens}
        own = [token for token in declaration.tokens if token not in apart]
        whole = _Part(file, declaration, own, _expanded(declaration.head, macros))
        yield whole
        for member in members:
            yield _Part(file, member, member.tokens, _expanded(member.head, macros), whole)


def _expanded(tokens: Iterable[Token], macros: Macros) -> set[str]:
    names, waiting = set(), names_in(tokens)
    while waiting:
        names |= waiting
        waiting = names_in(token for name in waiting for token in macros.get(name, ())) - names
    return names


class _Reach:
    def __init__(self, parts: Sequence[_Part], macros: Macros, keeps_host: bool) -> None:
        self._parts, self._macros, self._keeps_host = parts, macros, keeps_host
        self._kept: set[_Part] = set()
        self._called: set[str] = set()
        self._members = set(_IMPLICIT_MEMBERS)
        self.names: set[str] = set()
        outer = [part for part in parts if part.holder is None]
        self._types = {
            n for p in outer if p.declaration.sort == "type" for n in p.declaration.names
        }
        self._declared = {name for part in outer for name in part.declaration.names}
        self._on_the_device = {
            n for p in outer if not p.is_for_the_host for n in p.declaration.names
        }

    def mention(self, tokens: Sequence[Token]) -> None:
        for place, token in enumerate(tokens):
            if token.kind != "name":
                continue
            self._members.add(token.text)
            if place and tokens[place - 1].text in (".", "->"):
                continue
            if tokens[place + 1 :][:1] and tokens[place + 1].text == "(":
                self._called.add(token.text)
            if token.text not in self.names:
                self.names.add(token.text)
                self.mention(self._macros.get(token.text, ()))

    def spread(self) -> None:
        while fresh := [p for p in self._parts if p not in self._kept and self._is_needed(p)]:
            self._kept.update(fresh)
            for part in fresh:
                self.mention(part.tokens)

    def is_left_out(self, part: _Part) -> bool:
        """Whether to list it as left out. Members of a class that is left out are not listed."""
        return part not in self._kept and (part.holder is None or part.holder in self._kept)

    def _is_needed(self, part: _Part) -> bool:
        declaration, words = part.declaration, [token.text for token in part.tokens[:4]]
        if declaration.sort == "instantiation":
            return False
        if declaration.sort == "macro_call":
            is_only_a_brace = part.marks == {words[0]}
            return self._keeps_host or is_only_a_brace or bool(part.marks & _DEFINES_SOMETHING)
        if words[:2] == ["using", "namespace"]:
            return (
                words[2] in _OWN_NAMESPACES or not is_library_name(words[2]) or "wmma" in self.names
            )
        if declaration.sort == "other":
            return names_in(part.tokens) & self._declared <= self.names
        is_usable = self._keeps_host or not part.is_for_the_host
        owners = part.holder.declaration.names if part.holder else (declaration.owner,)
        if part.holder or declaration.owner in self._types:
            is_held = part.holder in self._kept if part.holder else declaration.owner in self.names
            is_implicit = declaration.sort == "operator" or declaration.names[0] in owners
            return is_held and is_usable and (is_implicit or declaration.names[0] in self._members)
        if declaration.sort == "operator":
            return is_usable and names_in(declaration.head) & self._types <= self.names
        if is_usable:
            return not declaration.names or not self.names.isdisjoint(declaration.names)
        # A call to it is the source's own mistake, which the compiler should name.
        name = declaration.names[0] if declaration.sort == "function" and declaration.names else ""
        return name in self._called and name not in self._on_the_device


Cut = tuple[tuple[int, int, str], str]


def _blanked(text: str, declaration: Declaration, directives: Sequence[Token]) -> Cut:
    start, end = declaration.tokens[0].start, declaration.tokens[-1].end
    pieces, done = [], start
    for directive in (token for token in directives if start < token.start < end):
        pieces += ["\n" * text.count("\n", done, directive.start), directive.text]
        done = directive.end
    pieces.append("\n" * text.count("\n", done, end))
    what = ", ".join(dict.fromkeys(declaration.names)) or " ".join(
        token.text for token in declaration.tokens[:6]
    )
    return (start, end, "".join(pieces)), what


def _unused_includes(
    directives: Sequence[Token], names: Collection[str], files: Collection[str], is_for_nvcc: bool
) -> Iterator[Cut]:
    for directive in directives:
        found = INCLUDE.match(directive.text)
        if not found or any(f"/{file}".endswith(f"/{found['header']}") for file in files):
            continue
        if is_unused_library(found["header"], names):
            other = header_in_place_of(found["header"], names, is_for_nvcc)
            replacement = f"#include <{other}>" if other else ""
            span = (directive.start, directive.start + found.end(), replacement)
            yield span, f"#include <{found['header']}>"
