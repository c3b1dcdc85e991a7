"""Guesses a buffer's role from what a kernel does with its pointer."""

import itertools
from collections.abc import Iterator, Sequence

from collector.builds.front_end.syntax_tree import Node, children, descendants

_SAME_THING = ("CastExpr", "ParenExpr", "MemberExpr")
_UPDATES = ("++", "--", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>=")
_TESTS = ("!", "==", "!=", "&&", "||")


def role_in(kernel: Node, pointer: Node) -> str:
    """`pointer` is a parameter or a field. One that is passed on or copied is taken as inout."""
    uses = {_use(path) for path in _paths_to(kernel, pointer)} - {"test"}
    if "add" in uses and "store" not in uses:
        return "accumulate"
    return "out" if uses == {"store"} else "in" if uses <= {"load"} else "inout"


def _paths_to(kernel: Node, pointer: Node) -> Iterator[list[Node]]:
    """For each use, the expressions around it, innermost first."""
    waiting = [[kernel]]
    while waiting:
        path = waiting.pop()
        referenced = path[0].get("referencedMemberDecl") or path[0].get("referencedDecl", {}).get(
            "id"
        )
        if referenced == pointer["id"]:
            yield path
        waiting += [[child, *path] for child in children(path[0])]


def _use(path: Sequence[Node]) -> str:
    is_element = False
    for inner, node in itertools.pairwise(path):
        kind, operands = node["kind"], children(node)
        operator, callee = node.get("opcode", ""), _callee(node)
        if callee.startswith("operator"):
            operator, operands = callee.removeprefix("operator"), operands[1:]
        is_first, is_unary = operands[:1] == [inner], len(operands) == 1
        if node.get("castKind") == "PointerToBoolean" or (not is_element and operator in _TESTS):
            return "test"
        if node.get("castKind") == "LValueToRValue" and is_element:
            return "load"
        if kind == "ArraySubscriptExpr" or (operator == "*" and is_unary):
            is_element = True
        elif operator == "&" and is_unary:
            is_element = False
        elif kind.endswith(_SAME_THING) or (not is_element and operator in ("+", "-")):
            is_element = is_element or node.get("isArrow", False)
        elif not is_element:
            return "add" if callee.startswith("atomicAdd") else "escape"
        elif is_first and operator == "=":
            return "store"
        else:
            return "update" if is_first and operator in _UPDATES else "load"
    return "escape"


def _callee(node: Node) -> str:
    if not node["kind"].endswith("CallExpr"):
        return ""
    named = descendants(children(node)[0])
    names = (each.get("name") or each.get("referencedDecl", {}).get("name") for each in named)
    return str(next(filter(None, names), ""))
