"""Divides a file into declarations and statements, by the extents that clang gives.

clang drops some of the code that it refuses, and ends a refused declaration where it lost its
way. Such code lies between the extents that it does give, and ends at a semicolon or a brace.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from collector.builds.front_end.source_text import SourceText
from collector.builds.front_end.syntax_tree import (
    NAMESPACES,
    Node,
    body_of,
    children,
    pattern_of,
    written_at,
)

_PUNCTUATION = re.compile(rb"[;(){}]")
_CODE = re.compile(rb"\S")
_BLOCKS = ("CompoundStmt",)
# Where each kind of statement has its own statements, among its children.
_BRANCHES = {
    **dict.fromkeys(("ForStmt", "WhileStmt", "CXXForRangeStmt", "SwitchStmt"), slice(-1, None)),
    **dict.fromkeys(("CaseStmt", "DefaultStmt", "LabelStmt", "IfStmt"), slice(-1, None)),
    **dict.fromkeys(("AttributedStmt", "CXXCatchStmt"), slice(-1, None)),
    "DoStmt": slice(0, 1),
    "CXXTryStmt": slice(None),
}


@dataclass(frozen=True)
class SourcePart:
    """A declaration or a statement. `nodes` are none if clang dropped it, or several if a
    macro or one declaration made several."""

    start: int
    end: int
    nodes: tuple[Node, ...]
    is_statement: bool = False

    @property
    def node(self) -> Node:
        """Its one function, class or statement; empty if it has none, or several."""
        return _declared(self.nodes[0]) if len(self.nodes) == 1 else {}

    @property
    def declared(self) -> list[Node]:
        return [_declared(node) for node in self.nodes]

    @property
    def names(self) -> tuple[str, ...]:
        constants = [each for node in self.declared for each in children(node, "EnumConstantDecl")]
        named = [node["name"] for node in (*self.declared, *constants) if node.get("name")]
        return tuple(dict.fromkeys(named))


class Outline:
    """One file's parts. `is_here` says whether a name that clang printed is of this file."""

    def __init__(
        self, text: SourceText, declarations: Sequence[Node], is_here: Callable[[str], bool]
    ) -> None:
        self.text, self._is_here = text, is_here
        self.declarations = list(self._in_namespace(declarations, 0, len(text.data)))

    def around(self, offset: int) -> list[SourcePart]:
        """The parts that hold an offset, outermost first. A lambda is not looked into."""
        found, parts = [], self.declarations
        while part := next((each for each in parts if each.start <= offset < each.end), None):
            found.append(part)
            parts = self.inside(part)
        return found

    def inside(self, part: SourcePart) -> list[SourcePart]:
        node = part.node
        if not part.is_statement and (body := body_of(node)):
            node = body
        if not node or not (span := self.span(node)):
            return []
        if node["kind"] in _BRANCHES:
            taken = slice(-2, None) if node.get("hasElse") else _BRANCHES[node["kind"]]
            spans = [(self.span(each), each) for each in children(node)[taken]]
            return [
                SourcePart(own[0], self.text.after_semicolon(own[1]), (each,), is_statement=True)
                for own, each in spans
                if own and span[0] < own[0] and each["kind"] != "NullStmt"
            ]
        if (braces := self.braces(node)) and (node["kind"] in _BLOCKS or is_class(node)):
            return self._divided(children(node), braces[0] + 1, braces[1] - 1, not is_class(node))
        return []

    def span(self, node: Node) -> tuple[int, int] | None:
        """None if it is not all in this file. A macro's use counts whole."""
        ends = node.get("range", {"begin": {}, "end": {}})
        first, last = written_at(ends["begin"]), written_at(ends["end"])
        if not all("offset" in each and self._is_here(each["file"]) for each in (first, last)):
            return None
        end = last["offset"] + last["tokLen"]
        return first["offset"], self.text.after_arguments(end) if _ends_in_macro(node) else end

    def braces(self, node: Node) -> tuple[int, int] | None:
        """The span of a block's or a class's braces, unless a macro wrote them."""
        span = self.span(node)
        if not span or _ends_in_macro(node) or self.text.code[span[1] - 1 : span[1]] != b"}":
            return None
        if node["kind"] in _BLOCKS and "expansionLoc" in node["range"]["begin"]:
            return None
        start = self.text.code.find(b"{", *span)
        return (start, span[1]) if start >= 0 else None

    def _in_namespace(self, nodes: Sequence[Node], start: int, end: int) -> Iterator[SourcePart]:
        for part in self._divided(list(self._brought_here(nodes)), start, end, False):
            if len(part.nodes) == 1 and _is_namespace(node := part.nodes[0]):
                left, right = self.braces(node) or self._between_macros(node)
                yield from self._in_namespace(children(node), left + 1, right - 1)
            else:
                yield part

    def _between_macros(self, namespace: Node) -> tuple[int, int]:
        first, last = (written_at(namespace["range"][each]) for each in ("begin", "end"))
        opened = self.text.after_arguments(first["offset"] + first["tokLen"])
        if "expansionLoc" not in namespace["range"]["begin"]:
            opened = self.text.code.find(b"{", first["offset"]) + 1
        return opened - 1, last["offset"] + 1

    def _brought_here(self, nodes: Sequence[Node]) -> Iterator[Node]:
        """Another file may include this one inside a namespace."""
        for node in nodes:
            if _is_namespace(node) and not self.span(node):
                yield from self._brought_here(children(node))
            else:
                yield node

    def _divided(
        self, nodes: Sequence[Node], start: int, end: int, are_statements: bool
    ) -> list[SourcePart]:
        known = self._merged(nodes, start, end)
        ends, depth, done = [], 0, start
        for each in (*known, SourcePart(end, end, ())):
            ends += [span[1] for span in self.text.conditionals(done, each.start) if depth == 0]
            for found in _PUNCTUATION.finditer(self.text.code, done, each.start):
                depth += (found[0] in b"({") - (found[0] in b")}")
                if depth == 0 and found[0] in b";}":
                    ends.append(self.text.after_semicolon(found.end()))
            done = each.end
            if are_statements or any(map(_is_complete, each.nodes)):
                depth = 0
                ends.append(self.text.after_semicolon(done))
        parts = []
        for stop in sorted({*(each for each in ends if each < end), end}):
            if code := _CODE.search(self.text.code, start, stop):
                held = [each for each in known if start <= each.start < stop]
                first = min([code.start(), *(each.start for each in held)])
                own = tuple(node for each in held for node in each.nodes)
                parts.append(SourcePart(first, stop, own, are_statements))
            start = stop
        return parts

    def _merged(self, nodes: Sequence[Node], start: int, end: int) -> list[SourcePart]:
        spans = [(self.span(node), node) for node in nodes if _is_written(node)]
        within = [
            (span, node) for span, node in spans if span and start <= span[0] < span[1] <= end
        ]
        merged: list[SourcePart] = []
        for (first, last), node in sorted(within, key=lambda each: each[0]):
            if not merged or merged[-1].end <= first:
                merged.append(SourcePart(first, last, (node,)))
            # A header that is included twice declares everything twice.
            elif (merged[-1].start, merged[-1].end) != (first, last) or _ends_in_macro(node):
                before = merged.pop()
                merged.append(
                    SourcePart(before.start, max(before.end, last), (*before.nodes, node))
                )
        return merged


def is_class(node: Node) -> bool:
    return "tagUsed" in node


def _declared(node: Node) -> Node:
    if node["kind"] == "LinkageSpecDecl" and children(node):
        return _declared(children(node)[0])
    return pattern_of(node)


def _is_written(node: Node) -> bool:
    return not node.get("isImplicit") and not node["kind"].endswith(("Attr", "Comment"))


def _is_namespace(node: Node) -> bool:
    is_linkage = node["kind"] == "LinkageSpecDecl"
    return node["kind"] in NAMESPACES and (not is_linkage or node.get("hasBraces", False))


def _ends_in_macro(node: Node) -> bool:
    return "expansionLoc" in node["range"]["end"]


def _is_complete(node: Node) -> bool:
    """Whether a declaration needs no semicolon after it."""
    is_all_macro = _ends_in_macro(node) and (
        written_at(node["range"]["begin"])["offset"] == written_at(node["range"]["end"])["offset"]
    )
    is_closed = _is_namespace(node) or node["kind"] in ("AccessSpecDecl", "EmptyDecl")
    return is_all_macro or is_closed or body_of(_declared(node)) is not None
