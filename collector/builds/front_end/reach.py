"""The declarations that a kernel, or a program's main, can reach.

clang says what each declaration is, and what it refers to. All overloads of a name stay or go
together, so that another compiler, with other headers, resolves each call as it did before.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from collector.builds.front_end.editing import EditedUnit
from collector.builds.front_end.libraries import is_library_name
from collector.builds.front_end.outline import Outline, SourcePart, is_class
from collector.builds.front_end.syntax_tree import (
    Node,
    body_of,
    children,
    descendants,
    function_of,
    pattern_of,
)

# Range-for loops and structured bindings call these without naming them.
_IMPLICIT_MEMBERS = ("begin", "end", "get")
_ON_THE_DEVICE = ("CUDADeviceAttr", "CUDAConstantAttr", "CUDASharedAttr", "HIPManagedAttr")
_VARIABLES = ("VarDecl", "ParmVarDecl")
_INSTANTIATION = re.compile(rb"(extern\s+)?template\b(?!\s*<)")
_CALLED = re.compile(rb"(\w+)\s*\(")
_OPERATOR = re.compile(r"operator\b")


@dataclass(frozen=True, eq=False)
class Declaration:
    """One at the top level, or a member function that its class, `holder`, can do without.

    `head` has the names before its body, and `written` those in all of it.
    """

    file: str
    part: SourcePart
    head: set[str]
    written: set[str]
    holder: "Declaration | None" = None


class Reachable:
    """`roots` are names. Unless `keeps_host`, host code stays only where clang sees it used."""

    def __init__(self, edited: EditedUnit, roots: Collection[str], keeps_host: bool) -> None:
        self._edited, self._keeps_host = edited, keeps_host
        self._all = [d for file in edited.files for d in _declarations(edited, file)]
        outer = [each.part for each in self._all if each.holder is None]
        self._declared = {name for part in outer for name in part.names}
        self._types = {n.get("name") for part in outer for n in part.declared if is_class(n)}
        self._macros: dict[str, set[str]] = defaultdict(set)
        for file in edited.files:
            for name, used in edited.text(file).macros():
                self._macros[name] |= used
        self.names: set[str] = set()
        self._referenced: set[str] = set()
        self.kept: list[Declaration] = []
        self._mention({*roots, *_IMPLICIT_MEMBERS})
        waiting = self._all
        while fresh := [each for each in waiting if self._is_needed(each)]:
            waiting = [each for each in waiting if each not in fresh]
            for each in fresh:
                self._keep(each)
        self.left_out = [d for d in waiting if d.holder is None or d.holder in self.kept]

    def _keep(self, declaration: Declaration) -> None:
        self.kept.append(declaration)
        # A class's members speak for themselves, once they are kept.
        nodes = [node for node in declaration.part.nodes if not is_class(pattern_of(node))]
        inside = [each for node in nodes for each in descendants(node)]
        local = {each["id"] for each in inside if each["kind"] in _VARIABLES}
        referenced = {_referenced_name(each, local) for each in inside}
        self._referenced |= referenced
        self._mention(declaration.written | referenced)

    def _mention(self, names: set[str]) -> None:
        while names := names - self.names:
            self.names |= names
            names = {used for name in names for used in self._macros.get(name, ())}

    def _is_needed(self, declaration: Declaration) -> bool:
        part, text = declaration.part, self._edited.text(declaration.file)
        if declaration.holder and declaration.holder not in self.kept:
            return False
        if not text.is_balanced(part.start, part.end):
            return True
        if _INSTANTIATION.match(text.code, part.start):
            return False
        if not part.names or part.node.get("kind") == "UsingDirectiveDecl":
            return self._is_unnamed_needed(declaration)
        is_usable = self._keeps_host or not all(map(_is_for_the_host, part.declared))
        names = {name.lstrip("~").partition("<")[0] for name in part.names}
        if any(map(_OPERATOR.match, names)):
            return is_usable and declaration.head & self._types <= self.names
        if is_usable:
            return not names.isdisjoint(self.names)
        # A kernel that calls it is the source's own mistake, which the compiler should name.
        return not names.isdisjoint(self._referenced) and not self._has_device_namesake(names)

    def _has_device_namesake(self, names: set[str]) -> bool:
        nodes = (n for each in self._all for n in each.part.declared if n.get("name") in names)
        return not all(map(_is_for_the_host, nodes))

    def _is_unnamed_needed(self, declaration: Declaration) -> bool:
        """An assertion or a `using`, or code that clang refused, or skipped under an #if."""
        part, code = declaration.part, self._edited.text(declaration.file).code
        head = code[part.start : part.end].partition(b"{")[0]
        called = {name.decode(errors="replace") for name in _CALLED.findall(head)}
        if not part.nodes and called and called.isdisjoint(self.names):
            return False
        needs = {n for n in declaration.head if n in self._declared or is_library_name(n)}
        # `using namespace cub` brings names that do not show whose they are.
        is_opened = part.nodes and needs & {"cub", "hipcub"}
        return (
            needs <= self.names or bool(is_opened) or ("nvcuda" in needs and "wmma" in self.names)
        )


def _declarations(edited: EditedUnit, file: str) -> Iterator[Declaration]:
    outline, text = edited.outline(file, "device"), edited.text(file)

    def declaration(
        part: SourcePart, apart: list[SourcePart], holder: Declaration | None
    ) -> Declaration:
        edges = [part.start, *(at for each in apart for at in (each.start, each.end)), part.end]
        written = set().union(*map(text.names, edges[::2], edges[1::2]))
        brace = text.code.find(b"{", part.start, part.end)
        head = text.names(part.start, brace if brace >= 0 else part.end)
        return Declaration(file, part, head, written - _local_names(part), holder)

    for part in outline.declarations:
        members = _optional_members(outline, part)
        yield (whole := declaration(part, members, None))
        yield from (declaration(member, [], whole) for member in members)


def _optional_members(outline: Outline, part: SourcePart) -> list[SourcePart]:
    """None in a class with virtual functions, which are called without being named."""
    if not is_class(part.node) or part.node.get("definitionData", {}).get("isPolymorphic"):
        return []
    return [member for member in outline.inside(part) if body_of(member.node)]


def _local_names(part: SourcePart) -> set[str]:
    """A function's own variables. Where one hides a name that is used too, clang refers to it."""
    inside = descendants(part.node) if body_of(part.node) else ()
    return {each.get("name", "") for each in inside if each["kind"] in _VARIABLES}


def _referenced_name(node: Node, local_ids: Collection[str]) -> str:
    is_named = node["kind"] in ("UnresolvedLookupExpr", "MemberExpr")
    referenced = node if is_named else node.get("referencedDecl", {})
    return "" if referenced.get("id") in local_ids else str(referenced.get("name", ""))


def _is_for_the_host(node: Node) -> bool:
    if node.get("constexpr") or (node.get("isInvalid") and not function_of(node)):
        return False
    if function := function_of(node):
        return function.kind == "host"
    is_variable = node["kind"] == "VarDecl" and "const" not in node["type"]["qualType"]
    return is_variable and not children(node, *_ON_THE_DEVICE)
