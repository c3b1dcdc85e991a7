"""Where each kernel and what it calls are written, and what in them is for NVIDIA's GPUs alone."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from collector.builds.front_end.syntax_tree import (
    FUNCTIONS,
    Function,
    Node,
    body_of,
    children,
    descendants,
    kernels_among,
    pattern_of,
    written_at,
)

_TAKES_A_MASK = re.compile(r"__(shfl\w*|ballot|any|all|match_\w+|reduce_\w+)_sync")
_OF_32_BITS = re.compile(r"(const )?(unsigned int|int|uint32_t)")


@dataclass(frozen=True)
class Extent:
    file: str
    first: int
    last: int

    def holds(self, file: str, line: int) -> bool:
        return file == self.file and self.first <= line <= self.last


@dataclass(frozen=True)
class KernelOutline:
    """`reached` has its own extent first. A call that depends on a type may be missed."""

    kernel: Function
    reached: tuple[Extent, ...]
    narrow_masks: tuple[Extent, ...]
    assembly: tuple[Extent, ...]


def outlines_of(declarations: Sequence[Node]) -> list[KernelOutline]:
    every = [node for each in declarations for node in descendants(each)]
    definitions: dict[str, list[Node]] = defaultdict(list)
    for node in every:
        if node["kind"] in (*FUNCTIONS, "FunctionTemplateDecl") and body_of(pattern_of(node)):
            for known_as in filter(None, (node["id"], node.get("previousDecl"))):
                definitions[known_as].append(pattern_of(node))
    return [_outline(kernel, node, definitions) for kernel, node in kernels_among(declarations)]


def functions_in(declarations: Sequence[Node]) -> list[Extent]:
    every = (node for each in declarations for node in descendants(each))
    return list(
        dict.fromkeys(_extents([n for n in every if n["kind"] in FUNCTIONS and body_of(n)]))
    )


def _outline(kernel: Function, node: Node, definitions: dict[str, list[Node]]) -> KernelOutline:
    # A template's instances hold only the branches of `if constexpr` that they take.
    instances = [each for each in children(node, *FUNCTIONS)[1:] if body_of(each)]
    reached = instances or [pattern_of(node)]
    seen, masks, assembly = {each["id"] for each in reached}, [], []
    for function in reached:
        for each in _certain_parts(function):
            masks += [each] if _has_a_narrow_mask(each) else []
            assembly += [each] if each["kind"] == "GCCAsmStmt" else []
            for called in definitions.get(_referenced(each), ()):
                if called["id"] not in seen:
                    seen.add(called["id"])
                    reached.append(called)
    own = _extents([pattern_of(node)])
    return KernelOutline(kernel, (*own, *_extents(reached)), _extents(masks), _extents(assembly))


def _certain_parts(function: Node) -> Iterator[Node]:
    """Without the branches of an `if constexpr` that is not yet decided."""
    waiting = [function]
    while waiting:
        yield (node := waiting.pop())
        inner = children(node)
        if not node.get("isConstexpr") or node["kind"] != "IfStmt":
            waiting += reversed(inner)
        elif len(inner) > 1 and "value" in inner[0] and inner[0]["kind"] == "ConstantExpr":
            waiting += inner[2:3] if inner[0]["value"] in ("false", "0") else inner[1:2]


def _referenced(node: Node) -> str:
    candidates = node.get("lookups") or [node.get("referencedDecl", {})]
    only = candidates[0].get("id") if len(candidates) == 1 else None
    return str(node.get("referencedMemberDecl") or only)


def _has_a_narrow_mask(node: Node) -> bool:
    if node["kind"] != "CallExpr" or len(inner := children(node)) < 2:
        return False
    callee = (each.get("referencedDecl", each).get("name", "") for each in descendants(inner[0]))
    if not any(map(_TAKES_A_MASK.fullmatch, callee)):
        return False
    mask = inner[1]
    while mask["kind"] in ("ImplicitCastExpr", "CXXConstructExpr") and children(mask):
        mask = children(mask)[0]
    kind = mask.get("type", {})
    is_of_ours = "Mask" in inner[1].get("type", {}).get("qualType", "")
    is_unresolved = inner[0]["kind"] == "UnresolvedLookupExpr"
    # The user may have a function of that name, which takes such a mask.
    is_ours = is_of_ours or (
        is_unresolved
        and all("Mask" in str(each) or "type" not in each for each in inner[0]["lookups"])
    )
    spelt = kind.get("desugaredQualType", kind.get("qualType", ""))
    return is_ours and bool(_OF_32_BITS.fullmatch(spelt))


def _extents(nodes: Sequence[Node]) -> tuple[Extent, ...]:
    ends = ([written_at(node["range"][end]) for end in ("begin", "end")] for node in nodes)
    return tuple(
        Extent(first["file"], first["line"], last["line"])
        for first, last in ends
        if "file" in first and "line" in last
    )
