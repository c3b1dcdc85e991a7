"""clang's syntax tree of the user's own declarations, from its JSON dump."""

import functools
import json
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from collector.builds.front_end.passes import FrontEnd, Pass, Unit

Node = dict[str, Any]
FunctionKind = Literal["kernel", "device", "host_device", "host"]

FUNCTIONS = frozenset(
    f"{kind}Decl"
    for kind in ("Function", "CXXMethod", "CXXConstructor", "CXXDestructor", "CXXConversion")
)
NAMESPACES = frozenset(("NamespaceDecl", "LinkageSpecDecl"))
_DUMP = ("-fsyntax-only", "-ferror-limit=0", "-Xclang", "-ast-dump=json")
# How the dump lays out a declaration at the top level.
_OPENING, _CLOSING = b"\n    {\n", b"\n    }"
_FILE = re.compile(rb'"offset": \d+,\s+"file": (".*"),\n')


@dataclass(frozen=True)
class Function:
    """`name` has no namespace, class or template arguments."""

    kind: FunctionKind
    name: str
    file: str
    line: int


def declarations_of(
    front_end: FrontEnd, unit: Unit, side: Pass, flags: Sequence[str] = ()
) -> list[Node]:
    """Those at the top level, as far as clang made sense of them: errors do not stop it.

    Every location has its `file` and `line`, which the dump gives only where they change.
    """
    dump = front_end.run(unit, side, [*flags, *_DUMP]).stdout
    is_users = functools.cache(lambda file: file[:1] not in "<" and front_end.is_users(file))
    last: Node = {"file": "", "line": 0}

    def completed(node: Node) -> Node:
        if "offset" in node:
            last["file"] = node["file"] = os.path.normpath(node.get("file") or last["file"])
            last["line"] = node.setdefault("line", last["line"])
        return node

    # Nearly all of the dump is system headers, which are skipped without being parsed.
    declarations, end = [], 0
    while (start := dump.find(_OPENING, end)) >= 0 and (end := dump.find(_CLOSING, start)) >= 0:
        head = dump[start : dump.find(b'\n      "range"', start, end)]
        if is_users(_last_file(head, 0, len(head)) or last["file"]):
            declarations.append(json.loads(dump[start:end] + b"}", object_hook=completed))
        else:
            last["file"] = _last_file(dump, start, end) or last["file"]
            last["line"] = _last_line(dump, start, end) or last["line"]
    return [each for each in declarations if not each.get("isImplicit")]


def _last_file(dump: bytes, start: int, end: int) -> str | None:
    while (end := dump.rfind(b'"file": ', start, end)) >= 0:
        # The other kind of "file" is the one that included it.
        if found := _FILE.match(dump, dump.rfind(b'"', start, dump.rfind(b'"', start, end))):
            return str(json.loads(found[1]))
    return None


def _last_line(dump: bytes, start: int, end: int) -> int | None:
    place = dump.rfind(b'"line": ', start, end)
    return int(dump[place : dump.index(b",", place)].split()[1]) if place >= 0 else None


def written_at(location: Node) -> Node:
    """Where it stands in a file. For a token from a macro, that is where the macro is used."""
    place: Node = location.get("expansionLoc", location)
    return place


def children(node: Node, *kinds: str) -> list[Node]:
    inner = [each for each in node.get("inner", ()) if "kind" in each]
    return [each for each in inner if not kinds or each["kind"] in kinds]


def descendants(node: Node) -> Iterator[Node]:
    waiting = [node]
    while waiting:
        yield (each := waiting.pop())
        waiting += reversed(children(each))


def outside_namespaces(nodes: Sequence[Node]) -> Iterator[Node]:
    for node in nodes:
        if node["kind"] in NAMESPACES:
            yield from outside_namespaces(children(node))
        elif node["kind"].endswith("Decl") and not node.get("isImplicit"):
            yield node


def pattern_of(node: Node) -> Node:
    """The function or class that a template declares, or else the node itself."""
    if node["kind"] in ("FunctionTemplateDecl", "ClassTemplateDecl", "FriendDecl"):
        declared = children(node, *FUNCTIONS, "CXXRecordDecl", "FunctionTemplateDecl")
        return pattern_of(declared[0]) if declared else node
    return node


def body_of(function: Node) -> Node | None:
    return next(iter(children(function, "CompoundStmt", "CXXTryStmt")), None)


def function_of(node: Node) -> Function | None:
    node = pattern_of(node)
    if node["kind"] not in FUNCTIONS or "file" not in (place := written_at(node["loc"])):
        return None
    marks = {each["kind"] for each in children(node)}
    kind: FunctionKind = "host"
    if "CUDAGlobalAttr" in marks:
        kind = "kernel"
    elif "CUDADeviceAttr" in marks:
        kind = "host_device" if "CUDAHostAttr" in marks else "device"
    return Function(kind, node.get("name", ""), place["file"], place["line"])


def kernels_among(declarations: Sequence[Node]) -> list[tuple[Function, Node]]:
    """Each kernel that has a body. A template counts once, whether or not it is instantiated."""
    found = [(function_of(node), node) for node in outside_namespaces(declarations)]
    return [
        (function, node)
        for function, node in found
        if function and function.kind == "kernel" and body_of(pattern_of(node))
    ]


def kernels_of(front_end: FrontEnd, unit: Unit, flags: Sequence[str] = ()) -> list[Function]:
    return [each for each, _ in kernels_among(declarations_of(front_end, unit, "device", flags))]
