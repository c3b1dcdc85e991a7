"""Adds the executor's hooks to a function: at each access, and wherever lanes must wait."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from collector.executor.ir import control_flow
from collector.executor.ir.constants import Constants
from collector.executor.ir.debug_info import DebugInfo, DebugLocation
from collector.executor.ir.intrinsics import adapter_name, is_constant, runtime_name
from collector.executor.ir.syntax import (
    GLOBAL_NAME,
    IrFunction,
    size_of,
    split_operands,
    split_type,
    unquoted,
)

HOOKS = """
declare void @ke_load(ptr, ptr, i64, i32, i32)
declare void @ke_store(ptr, ptr, i64, i32, i32)
declare void @ke_begin_atomic(ptr, ptr, i64, i32)
declare void @ke_end_atomic(ptr)
declare void @ke_step(ptr)
declare void @ke_block(ptr)
declare void @ke_fence(ptr)
declare void @ke_ptx(ptr, ptr)
declare void @ke_narrow_mask(ptr)
declare void @ke_multiply_matrices(
  ptr, ptr, ptr, ptr, i32, i32, i32, i32, i32, i32, i32, i32, i32, ptr)
"""
_ACCESS = re.compile(r"  (?:%\S+ = )?(load|store|atomicrmw|cmpxchg)((?: atomic| weak| volatile)*) ")
_CALL = re.compile(rf"  (?:%\S+ = )?(?:\w+ )?call [^@]*?({GLOBAL_NAME})\(")
_ASSEMBLY = re.compile(r'  (%\S+ = )?(?:\w+ )?call (.*?) asm [\w ]*"([^"]*)", "[^"]*"\(')
_ADDRESS_IN = re.compile(r"  (%\S+) = (?:alloca |(?:getelementptr|bitcast) .*?\bptr (%[-\w$.]+))")
_TO_INTEGER = re.compile(r"  (%\S+) = (fpto[su]i) (float|double) (\S+) to (i32|i64)\b")
_LOCATION = re.compile(r", !dbg (!\d+)")
_ATTACHMENTS = re.compile(r"(, ![\w.]+ !\d+)+$")
_ONLY_FOR_THE_COMPILER = re.compile(r"    #dbg_|.*@llvm\.(dbg\.|experimental\.noalias|assume)")
_AMD_INSTRUCTION = re.compile(rb"\b(?:[vs]|ds|buffer|global|flat|scratch)_[a-z]\w+")
_ONLY_TIMING = re.compile(rb"(\s|;[^\n]*|s_(waitcnt|nop|sleep|setprio)\b[^\n]*)*")
_NARROW_MASK = re.compile(r"@__ke_begin_mask\(.*, i32 (?:noundef )?[124]\)")
# The flags of ke_load and ke_store.
_VOLATILE, _IN_LOCK_STEP, _ATOMIC = 1, 2, 4


@dataclass
class Instrumenter:
    """One for each module. `ptx_at` gathers the places of inline PTX."""

    debug: DebugInfo
    constants: Constants
    wavefront: int
    is_traced: bool
    declarations: set[str] = field(default_factory=set)
    ptx_at: set[DebugLocation] = field(default_factory=set)

    def lines_of(self, function: IrFunction) -> set[tuple[str, int]]:
        references = {found[1] for found in map(_LOCATION.search, function.body) if found}
        return {(at.file, at.line) for at in map(self.debug.users_location, references) if at}

    def instrumented(
        self, function: IrFunction, start: DebugLocation, has_shared: bool
    ) -> list[str]:
        """The new body. `start` is the place of code that comes before any with a line."""
        return _Body(self, function.body, start, has_shared).rewritten()

    def unwatched(
        self, function: IrFunction, start: DebugLocation, has_shared: bool
    ) -> list[str] | None:
        """The body with no hook at its accesses. None where lanes must keep in step at those."""
        body = _Body(self, function.body, start, has_shared, is_watched=False)
        return None if body.is_lock_step else body.rewritten()


def without_metadata(body: list[str]) -> list[str]:
    return [_ATTACHMENTS.sub("", line) for line in body if not _ONLY_FOR_THE_COMPILER.match(line)]


class _Body:
    def __init__(
        self,
        module: Instrumenter,
        body: list[str],
        start: DebugLocation,
        has_shared: bool,
        is_watched: bool = True,
    ) -> None:
        self._is_watched = is_watched
        self._module, self._location, self._number = module, start, 0
        self._body = _without_fences_of_barriers(
            [line for line in body if not _ONLY_FOR_THE_COMPILER.match(line)]
        )
        self.is_lock_step = not module.is_traced and control_flow.needs_lock_step(
            self._body, has_shared, self._is_users
        )
        self._locals: set[str] = set()
        # What would stop hipcc ends the launch at once, whether or not a thread gets that far.
        self._refusals: list[str] = []

    def rewritten(self) -> list[str]:
        last_latches = self._last_latches()
        lines: list[str] = []
        latches: dict[int, list[tuple[int, DebugLocation]]] = {}
        begins_a_block = True
        for index, line in enumerate(self._body):
            if found := _LOCATION.search(line):
                self._location = self._module.debug.users_location(found[1]) or self._location
                self._number = self._module.debug.number(found[1])
            line = _ATTACHMENTS.sub("", line)
            if control_flow.LABEL.match(line):
                begins_a_block = True
            elif begins_a_block and line and " = phi " not in line:
                begins_a_block = False
                lines += self._at_block()
            if index in last_latches:
                # All of a loop's ways back are ordered as its last one is.
                latches.setdefault(last_latches[index], []).append((len(lines), self._location))
                lines.append("")
                order = self._module.constants.site_count
                for place, location in latches.pop(index, ()):
                    site = self._module.constants.site(location, order)
                    lines[place] = f"  call void @ke_step({site})"
            lines += self._instruction(line)
        first = 1 if control_flow.LABEL.match(lines[0]) else 0
        return [*lines[:first], *self._refusals[:1], *lines[first:]]

    def _last_latches(self) -> dict[int, int]:
        return {
            latch: loop.latches[-1]
            for loop in control_flow.loops_of(self._body)
            if not self._module.is_traced
            and (
                self.is_lock_step
                or control_flow.has_cross_lane_operation(loop.lines_of(self._body))
            )
            for latch in loop.latches
        }

    def _is_users(self, line: str) -> bool:
        found = _LOCATION.search(line)
        return found is None or self._module.debug.is_users(found[1])

    def _site(self) -> str:
        order = self._number if self._module.is_traced else None
        return self._module.constants.site(self._location, order)

    def _at_block(self) -> Iterator[str]:
        if self._module.is_traced or self.is_lock_step:
            yield f"  call void @ke_{'step' if self.is_lock_step else 'block'}({self._site()})"

    def _instruction(self, line: str) -> list[str]:
        if address := _ADDRESS_IN.match(line):
            if address[2] is None or address[2] in self._locals:
                self._locals.add(address[1])
        elif self._is_watched and (access := _ACCESS.match(line)):
            return self._access(line, access)
        elif assembly := _ASSEMBLY.match(line):
            return self._assembly(line, assembly)
        elif call := _CALL.match(line):
            return self._call(line, call)
        elif line.startswith("  fence "):
            return [f"  call void @ke_fence({self._site()})"]
        elif conversion := _TO_INTEGER.match(line):
            # A GPU saturates, where a CPU gives the least integer.
            result, operation, source, value, target = conversion.groups()
            name = f"{target} @llvm.{operation}.sat.{target}.f{32 if source == 'float' else 64}"
            self._module.declarations.add(f"declare {name}({source})")
            return [f"  {result} = call {name}({source} {value})"]
        return [line]

    def _access(self, line: str, found: re.Match[str]) -> list[str]:
        operation, qualifiers = found.groups()
        rest = line[found.end() :]
        operands = split_operands(rest.partition(" ")[2] if operation == "atomicrmw" else rest)
        is_update = operation in ("atomicrmw", "cmpxchg")
        value, pointer = (operands[1], operands[0]) if is_update else operands[:2]
        pointer = re.sub(r" (unordered|monotonic|acquire|release|seq_cst)$", "", pointer)
        if pointer.removeprefix("ptr ") in self._locals:
            return [line]
        alignment = re.findall(r", align (\d+)", line)[-1]
        what = f"{pointer}, i64 {size_of(split_type(value)[0])}, i32 {alignment}"
        if is_update or (operation == "store" and "atomic" in qualifiers):
            begin = f"  call void @ke_begin_atomic({self._site()}, {what})"
            return [begin, line, f"  call void @ke_end_atomic({self._site()})"]
        flags = _VOLATILE * ("volatile" in qualifiers) | _ATOMIC * ("atomic" in qualifiers)
        flags |= _IN_LOCK_STEP * self.is_lock_step
        return [f"  call void @ke_{operation}({self._site()}, {what}, i32 {flags})", line]

    def _call(self, line: str, found: re.Match[str]) -> list[str]:
        symbol, arguments = found[1], line[found.end() :]
        if self._is_watched and symbol.startswith(
            ("@llvm.memcpy", "@llvm.memmove", "@llvm.memset")
        ):
            target, source, size, _ = split_operands(arguments)
            hooks = [*self._range("store", target, size), *self._range("load", source, size)]
            return [*hooks, line]
        name = runtime_name(symbol)
        if name is None:
            return [line]
        site = "ptr null" if is_constant(name) else self._site()
        comma = "" if arguments.startswith(")") else ", "
        call = f"{line[: found.start(1)]}{adapter_name(name)}({site}{comma}{arguments}"
        if self._module.wavefront == 64 and name == "refused":
            self._refusals.append(call)
        elif self._module.wavefront == 64 and _NARROW_MASK.search(line):
            self._refusals.append(f"  call void @ke_narrow_mask({site})")
        return [call]

    def _range(self, operation: str, pointer: str, size: str) -> Iterator[str]:
        if not pointer.startswith("ptr ") or pointer.split()[-1] in self._locals:
            return
        aligned = re.search(r"\balign (\d+)", pointer)
        site = self._site()
        if not size.startswith("i64 "):
            wide = f"%ke.size.{self._module.constants.site_count}"
            yield f"  {wide} = zext {size.replace(' noundef', '')} to i64"
            size = f"i64 {wide}"
        alignment = aligned[1] if aligned else 1
        yield f"  call void @ke_{operation}({site}, {pointer}, {size}, i32 {alignment}, i32 0)"

    def _assembly(self, line: str, found: re.Match[str]) -> list[str]:
        result, text = found[1], unquoted(found[3])
        kind = re.sub(r"^(?:[a-z]+ )+(?=[\w<{])", "", found[2]) if result else ""
        inputs = split_operands(line[found.end() :])
        if _ONLY_TIMING.fullmatch(text) and not (result and kind.startswith("{")):
            value = inputs[-1] if inputs and inputs[-1].startswith(f"{kind} ") else f"{kind} poison"
            return [f"  {result}freeze {value}"] if result else []
        constants, site = self._module.constants, self._site()
        if _AMD_INSTRUCTION.search(text) or not text.strip():
            call = f"  call void @ke_unsupported({site}, {constants.string('inline assembly')})"
        else:
            mnemonic = re.search(rb"(?<![.\w%$@])[a-z][\w.:]+", text)
            named = constants.string(mnemonic[0] if mnemonic else b" ".join(text.split()))
            call = f"  call void @ke_ptx({site}, {named})"
            self._module.ptx_at.add(self._location)
            if self._module.wavefront == 64:
                self._refusals.append(call)
        return [call, f"  {result}freeze {kind} poison"] if result else [call]


def _without_fences_of_barriers(body: list[str]) -> list[str]:
    """Any other fence joins the lanes of a wave: AMD's headers sync a tile with nothing more."""

    def is_of_a_barrier(index: int) -> bool:
        nearby = body[max(index - 1, 0) : index + 2]
        return any("@llvm.amdgcn.s.barrier" in line for line in nearby)

    return [
        line
        for index, line in enumerate(body)
        if not (line.startswith("  fence ") and is_of_a_barrier(index))
    ]
