"""Reads gfx942 assembly, and finds the block and the access of the IR behind each instruction."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from collector.executor.ir.numbering import places_in
from collector.model.dtypes import DType
from collector.simulator.recorded import EVENTS, Spot, WaveWork

_FUNCTION = re.compile(r"(?ms)^([\w$.]+):[^\n]*\n\.Lfunc_begin\d+:(.*?)^\.Lfunc_end")
_BLOCK = re.compile(r"(?m)^(?:\.L(BB\d+_\d+)|; %bb\.\d+):(?: +; %(\S+))?")
_LOOP = re.compile(r"in Loop: Header=(\w+)|This (?:Inner )?Loop Header")
_STATEMENT = re.compile(r"(?m)^\s+(\.loc|[a-z]\w+)\b(.*)")
_MEMORY = re.compile(
    r"(global|flat|buffer|scratch|s|ds)_(load|read|store|write|atomic|(?!b?permute|swizzle)(?<=ds_))"
    r"(2?)(.*)"
)
_EVENTS = {"load": "load", "read": "load", "store": "store", "write": "store"}
_MATRIX = re.compile(r"v_(s?)mfmac?_\w+?_(\d+)x(\d+)x(\d+)_?(?:(\d+)b_)?([a-z]+\d+)")
_MATRIX_TYPES: dict[str, DType] = {
    "f64": "float64",
    "f32": "float32",
    "f16": "float16",
    "xf32": "float16",
    "bf16": "bfloat16",
}
# A lone multiplication counts, since the compiler sometimes splits a multiply-add to pack it.
_MULTIPLY_ADD = re.compile(r"v_(pk_|dot2c?_)?(?:fma[ck]?_|fma_mix\w*_|mul_|f32_)f\d+")
# These run at a quarter of the rate, as LLVM's scheduling model for gfx942 has it.
_TRANSCENDENTAL = re.compile(r"v_(exp|log|rcp|rsq|sqrt|sin|cos)_")
_IR_ACCESS = re.compile(r"  (?:%\S+ = )?(?:(load|store)|atomicrmw|cmpxchg|.*@llvm\.mem(...))")


class Access(NamedTuple):
    """An access of the IR, by the number of its instruction. A copy is both a load and a store."""

    number: int
    event: str


@dataclass(frozen=True)
class Instruction:
    """`number` is that of the IR's instruction that it came from, or 0.

    One that touches memory or waits begins a `spot`. Each lane moves `pieces` of `width` bytes.
    """

    number: int
    work: WaveWork = field(default_factory=WaveWork)
    spot: Spot | None = None
    width: int = 0
    pieces: int = 1

    @property
    def access(self) -> Access | None:
        is_access = self.spot and self.width and not self.spot.is_scratch
        return Access(self.number, self.spot.event) if self.spot and is_access else None


class IrBlock(NamedTuple):
    function: str
    label: str


class Listing:
    """The ISA of a module, arranged by the blocks of the numbered IR that it was compiled from."""

    def __init__(self, ir: str, assembly: str) -> None:
        self.block_of: dict[int, IrBlock] = {}
        self.places = places_in(ir)
        self.blocks: dict[IrBlock, list[Instruction]] = defaultdict(list)
        self._accesses: dict[Access, bool] = {}
        self._read_ir(ir)
        for function, body in _FUNCTION.findall(assembly):
            self._read_function(function, body)
        self._adopt_accesses()

    def instructions(self, function: str) -> list[Instruction]:
        return [i for block, own in self.blocks.items() if block.function == function for i in own]

    def by_access(self) -> dict[Access, list[Instruction]]:
        """An access that is missing here was joined to a neighbour, or is kept in a register."""
        found = defaultdict(list)
        for instructions in self.blocks.values():
            for each in instructions:
                if each.access and each.access in self._accesses:
                    found[each.access].append(each)
        # The load of a kernel's argument has no place, and so takes that of the code before it.
        return {
            access: [each for each in own if each.spot and not each.spot.is_scalar] or own[:1]
            for access, own in found.items()
        }

    def _read_ir(self, ir: str) -> None:
        block = IrBlock("", "")
        for number, line in enumerate(ir.split("\n"), 1):
            if name := re.match(r'define [^@]*@"?([^"(]+)', line):
                block = IrBlock(name[1], "")
            elif label := re.match(r'"?([-\w$.]+)"?:', line):
                block = IrBlock(block.function, label[1])
            elif number in self.places:
                self.block_of[number] = block
                for event in _events_of(line):
                    self._accesses[Access(number, event)] = "addrspace(3)" in line

    def _read_function(self, function: str, body: str) -> None:
        _, *parts = _BLOCK.split(body)
        labels, names, texts = parts[::3], parts[1::3], parts[2::3]
        known = set(self.block_of.values())
        named = [block if (block := IrBlock(function, name)) in known else None for name in names]
        loops = [
            found and (found[1] or label)
            for label, found in zip(labels, map(_LOOP.search, texts), strict=True)
        ]
        absorbed = known.difference(named)
        for place, text in enumerate(texts):
            instructions = list(_instructions(text))
            # The back end adds blocks of its own. Each runs as often as the code that it absorbed,
            # or else as its nearest neighbour in the same loop.
            origins = Counter(self.block_of.get(each.number) for each in instructions)
            nearest = [*range(place, -1, -1), *range(place, len(texts))]
            candidates = [
                named[place],
                *(block for block, _ in origins.most_common() if block in absorbed),
                *(named[other] for other in nearest if loops[other] == loops[place]),
                *(named[other] for other in nearest),
            ]
            if owner := next(filter(None, candidates), None):
                self.blocks[owner] += instructions

    def _adopt_accesses(self) -> None:
        """An instruction that lost its number takes an access of its block that has none."""
        taken = set(self.by_access())
        free = defaultdict(list)
        for access, is_shared in self._accesses.items():
            if access not in taken:
                free[self.block_of[access.number], access.event, is_shared].append(access.number)
        for block, instructions in self.blocks.items():
            for place, each in enumerate(instructions):
                if not (each.spot and each.access) or each.spot.is_scalar or each.access in taken:
                    continue
                if numbers := free[block, each.spot.event, each.spot.is_shared]:
                    instructions[place] = replace(each, number=numbers.pop(0))


def _events_of(line: str) -> tuple[str, ...]:
    found = _IR_ACCESS.match(line)
    if found and found[2]:
        return "load", "store"
    return (found[1] or "atomic",) if found and "addrspace(5)" not in line else ()


def _instructions(text: str) -> Iterator[Instruction]:
    number = 0
    for mnemonic, operands in _STATEMENT.findall(text):
        if mnemonic == ".loc":
            found = re.search(r"discriminator (\d+)", operands)
            number = int(found[1]) if found else 0
        else:
            yield _instruction(number, mnemonic, operands)


def _instruction(number: int, mnemonic: str, operands: str) -> Instruction:
    if memory := _MEMORY.match(mnemonic):
        space, operation, is_double, suffix = memory.groups()
        spot = Spot(
            _EVENTS.get(operation, "atomic"),
            is_shared=space == "ds",
            is_scalar=space == "s",
            is_scratch=space == "scratch",
        )
        return Instruction(number, WaveWork(), spot, _width(suffix), 2 if is_double else 1)
    if mnemonic.startswith("ds_"):
        return Instruction(number, WaveWork(scalar=1), Spot("shuffle"))
    if mnemonic == "s_barrier":
        return Instruction(number, WaveWork(scalar=1), Spot("barrier"))
    if mnemonic == "s_waitcnt":
        left = {name: int(count) for name, count in re.findall(r"(\w+)\((\d+)\)", operands)}
        return Instruction(
            number, WaveWork(), Spot("wait", left=(left.get("vmcnt"), left.get("lgkmcnt")))
        )
    return Instruction(number, _work(mnemonic, operands))


def _width(suffix: str) -> int:
    if bits := re.search(r"_[biuf](\d+)", suffix):
        return int(bits[1]) // 8
    words = re.search(r"x(\d+)", suffix)
    return 1 if "byte" in suffix else 2 if "short" in suffix else 4 * int(words[1] if words else 1)


def _work(mnemonic: str, operands: str) -> WaveWork:
    if matrix := _MATRIX.match(mnemonic):
        is_sparse, m, n, k, blocks, kind = matrix.groups()
        flops = 2 * int(m) * int(n) * int(k) * int(blocks or 1)
        # xf32 has half the rate of float16, and the 8-bit floats have the rate of int8.
        flops = flops * (2 if kind == "xf32" else 1) // (2 if is_sparse else 1)
        return WaveWork(matrix_flops={_MATRIX_TYPES.get(kind, "int8"): flops})
    if found := _MULTIPLY_ADD.match(mnemonic):
        return WaveWork(vector=1, multiply_add_slots=1, multiply_adds=2 if found[1] else 1)
    if mnemonic.startswith("v_"):
        return WaveWork(vector=4 if _TRANSCENDENTAL.match(mnemonic) else 1)
    return WaveWork(scalar=1)


def widths(accesses: Mapping[Access, Sequence[Instruction]]) -> str:
    """For the tracer: each access's number and event, its bytes in all, and those of one piece."""
    rows = (
        (number, EVENTS.index(event), sum(each.width * each.pieces for each in own), own[0].width)
        for (number, event), own in accesses.items()
    )
    return "".join(" ".join(map(str, row)) + "\n" for row in rows)
