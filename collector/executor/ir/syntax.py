"""As much of LLVM's textual IR as the rewriting needs. It has one line for each thing."""

import re
from dataclasses import dataclass, field

GLOBAL_NAME = r'@(?:[-\w$.]+|"[^"]*")'
_BRACKETS = re.compile(r'"[^"]*"|[(\[{<]|[)\]}>]|,')
_WORD = re.compile(r'%"[^"]*"|[-\w$.%]+')
_SCALAR_BITS = {"half": 16, "bfloat": 16, "float": 32, "double": 64, "ptr": 64}


@dataclass
class IrFunction:
    """A definition, or with no body a declaration."""

    header: str
    body: list[str] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self._parts[1]

    @property
    def return_type(self) -> str:
        before = self._parts[0].rstrip()
        opening = {">": "<", "}": "{"}.get(before[-1], " ")
        return before[before.rindex(opening) :].strip()

    @property
    def parameters(self) -> list[str]:
        return split_operands(self._parts[2])

    @property
    def lines(self) -> list[str]:
        return [self.header, *self.body, "}"] if self.body else [self.header]

    @property
    def _parts(self) -> list[str]:
        return re.split(f"({GLOBAL_NAME})\\(", self.header, maxsplit=1)


@dataclass
class Module:
    types: list[str] = field(default_factory=list)
    variables: dict[str, str] = field(default_factory=dict)
    functions: list[IrFunction] = field(default_factory=list)
    attributes: dict[str, str] = field(default_factory=dict)
    metadata: dict[str, str] = field(default_factory=dict)

    @classmethod
    def parse(cls, text: str) -> "Module":
        module, lines = cls(), iter(text.split("\n"))
        for line in lines:
            name, _, value = line.partition(" = ")
            if line.startswith("!"):
                module.metadata[name] = value
            elif line.startswith("define "):
                module.functions.append(IrFunction(line, list(iter(lines.__next__, "}"))))
            elif line.startswith("declare "):
                module.functions.append(IrFunction(line))
            elif line.startswith("@"):
                module.variables[name] = value
            elif line.startswith("%"):
                module.types.append(line)
            elif line.startswith("attributes "):
                module.attributes[name.removeprefix("attributes ")] = value
        return module


def split_operands(text: str) -> list[str]:
    """Splits at the outermost commas, as far as the bracket that closes the list."""
    operands, start, depth, end = [], 0, 0, len(text)
    for found in _BRACKETS.finditer(text):
        if found[0] == "," and not depth:
            operands.append(text[start : found.start()].strip())
            start = found.end()
        depth += (found[0] in "([{<") - (found[0] in ")]}>")
        if depth < 0:
            end = found.start()
            break
    return [*operands, last] if (last := text[start:end].strip()) else operands


def split_type(operand: str) -> tuple[str, str]:
    """The type with which an operand begins, and what follows it."""
    if word := _WORD.match(operand):
        return word[0], operand[word.end() :].strip()
    depth = 0
    for found in _BRACKETS.finditer(operand):
        depth += (found[0] in "([{<") - (found[0] in ")]}>")
        if not depth:
            return operand[: found.end()], operand[found.end() :].strip()
    raise ValueError(f"no type begins {operand!r}")


def stored_bytes(kind: str) -> int | None:
    """Of a number, a pointer or a vector. None for an array or a struct."""
    found = re.fullmatch(r"(?:<(\d+) x )?(?:i(\d+)|(half|bfloat|float|double|ptr))>?", kind)
    if found is None:
        return None
    return -(-int(found[1] or 1) * int(found[2] or _SCALAR_BITS[found[3]]) // 8)


def size_of(kind: str) -> str:
    """A constant of type i64, which LLVM works out where the type has padding."""
    in_llvm = f"ptrtoint (ptr getelementptr ({kind}, ptr null, i32 1) to i64)"
    return str(stored_bytes(kind) or in_llvm)


def unquoted(text: str) -> bytes:
    """The bytes of a string or of a name, which may be in quotes."""
    inside = text.removeprefix("@").strip('"').encode("latin-1")
    escape = rb"\\(\\|[0-9A-F]{2})"
    return re.sub(escape, lambda m: m[1] if m[1] == b"\\" else bytes.fromhex(m[1].decode()), inside)


def quoted(data: bytes) -> str:
    escaped = re.sub(rb'[^ -~]|["\\]', lambda m: b"\\%02X" % m[0][0], data)
    return f'"{escaped.decode()}"'
