"""Finishes a module: guards its variables, and describes them and its kernels to the runtime."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from collector.executor.ir import entries, intrinsics, unwatched
from collector.executor.ir.constants import Constants
from collector.executor.ir.debug_info import DebugInfo, DebugLocation, TypeLayout
from collector.executor.ir.instrumenting import HOOKS, Instrumenter, without_metadata
from collector.executor.ir.retargeting import Kernel, Retargeted, Variable, is_maths
from collector.executor.ir.syntax import (
    GLOBAL_NAME,
    IrFunction,
    Module,
    quoted,
    size_of,
    split_operands,
    split_type,
    unquoted,
)
from collector.profiles.names import clean_name

# The numbers of Memory, in runtime/module.h, go by this order.
_MEMORIES = ("constant", "variable", "shared")
_GUARD_BYTES = {"constant": 256, "variable": 4096, "shared": 2**18}
_CONSTANT = Variable("a constant", DebugLocation(), "constant", TypeLayout(1, ()))
# runtime/memory.cpp has the array, and its guard.
_DYNAMIC_SHARED = "getelementptr (i8, ptr @ke_dynamic_shared, i64 4194304)"
_NOT_RENAMED = ("@llvm.", "@__ubsan_")
_NAME_OR_STRING = re.compile(rf'c"[^"]*"|{GLOBAL_NAME}')
_REGISTRATION = """
@ke_dynamic_shared = external global i8
@llvm.global_ctors = appending global [1 x {{ i32, ptr, ptr }}]
  [{{ i32, ptr, ptr }} {{ i32 103, ptr @ke.register, ptr null }}]
declare void @ke_register_module(ptr)
declare void @ke_undefined(ptr)
declare void @ke_copy_argument(ptr, ptr, i64)
define internal void @ke.register() {{
  call void @ke_register_module({module})
  ret void
}}
"""


@dataclass(frozen=True)
class DeviceCode:
    """A module for the CPU."""

    text: str
    ptx_at: frozenset[DebugLocation]
    # The lines that the user's kernels of each name run.
    lines: Mapping[str, set[tuple[str, int]]]


def finish(
    inlined: str,
    original: Retargeted,
    module_id: str,
    is_users: Callable[[str], bool],
    wavefront: int,
    is_traced: bool,
    has_unwatched_copies: bool,
) -> DeviceCode:
    module, constants = Module.parse(inlined), Constants()
    instrumenter = Instrumenter(
        DebugInfo(module.metadata, is_users), constants, wavefront, is_traced
    )
    tables = _Tables(module, original, constants)
    # Lanes that are inside a call are ordered before those that have not made it.
    defined = sorted(
        (f for f in module.functions if f.body), key=lambda f: f.name in original.kernels
    )
    code: list[str] = []
    lines: dict[str, set[tuple[str, int]]] = {}
    for function in defined:
        kernel = original.kernels.get(function.name)
        if kernel and is_users(kernel.location.file):
            lines.setdefault(kernel.name, set()).update(instrumenter.lines_of(function))
        if is_maths(function.name):
            body = _maths(function.body)
        else:
            start = kernel.location if kernel else DebugLocation()
            body = instrumenter.instrumented(function, start, bool(tables.shared_of(function.name)))
        if kernel and has_unwatched_copies:
            shared = tables.shared_of_a_core(function.name)
            copy = unwatched.unwatched_copy(
                function, kernel, len(tables.copies), instrumenter, shared
            )
            tables.copies[function.name] = copy
            code += copy.lines
        header = re.sub(r"^define (internal )?| #\d+| ![\w.]+ !\d+", "", function.header)
        code += [f"define internal {header}", *body, "}"]
    adapters = []
    for function in (f for f in module.functions if not f.body):
        if name := intrinsics.runtime_name(function.name):
            adapters += intrinsics.adapter(function, name, constants)
        elif not (original.is_one_of_many or function.name.startswith(_NOT_RENAMED)):
            code += _undefined(function, constants)
        else:
            code.append(re.sub(r" #\d+| !dbg !\d+", "", function.header))
    registration = _REGISTRATION.format(module=tables.module(module_id))
    if not any(line.startswith("define weak void @ke_unsupported(") for line in adapters):
        adapters.append("declare void @ke_unsupported(ptr, ptr)")
    named = tables.renamed("\n".join([*tables.variables(), *code, *tables.entries]))
    parts = [
        *original.types,
        named,
        *tables.exports(),
        *adapters,
        HOOKS,
        unwatched.SUPPORT,
        registration,
    ]
    parts += [*sorted(instrumenter.declarations - set(code)), *constants.lines]
    return DeviceCode("\n".join(parts), frozenset(instrumenter.ptx_at), lines)


def _undefined(declaration: IrFunction, constants: Constants) -> list[str]:
    """A function that no file defines is a fault only of the kernels that call it."""
    name = constants.string(clean_name(unquoted(declaration.name).decode("latin-1")))
    header = re.sub(r"^declare( !dbg !\d+)?| #\d+", "", declaration.header)
    return [
        f"define internal{header} {{",
        f"  call void @ke_undefined({name})",
        "  unreachable",
        "}",
    ]


def _maths(body: list[str]) -> list[str]:
    """It gets no hooks, and its calls of the runtime have no site."""

    def adapted(call: re.Match[str]) -> str:
        name = intrinsics.runtime_name(call[1])
        comma = "" if call[2] else ", "
        return f"{intrinsics.adapter_name(name)}(ptr null{comma}{call[2]}" if name else call[0]

    return [re.sub(rf"({GLOBAL_NAME})\((\)?)", adapted, line) for line in without_metadata(body)]


class _Tables:
    def __init__(self, module: Module, original: Retargeted, constants: Constants) -> None:
        self._module, self._original, self._constants = module, original, constants
        self._functions = {function.name for function in module.functions if function.body}
        self._uses = {
            function.name: set(re.findall(GLOBAL_NAME, "\n".join(function.body)))
            for function in module.functions
        }
        self._defined = {
            symbol: original.variables.get(symbol, _CONSTANT)
            for symbol, value in module.variables.items()
            if not value.startswith("extern")
        }
        self._addresses = {
            symbol: f"getelementptr (i8, ptr @ke.variable.{n}, i64 {_GUARD_BYTES[each.memory]})"
            for n, (symbol, each) in enumerate(self._defined.items())
        }
        for symbol in module.variables.keys() - self._defined.keys():
            if symbol in original.variables and original.variables[symbol].memory == "shared":
                self._addresses[symbol] = _DYNAMIC_SHARED
        self.entries: list[str] = []
        self.copies: dict[str, unwatched.UnwatchedCopy] = {}
        self._of_cores: set[str] = set()

    def shared_of_a_core(self, function: str) -> dict[str, str]:
        """The address of each variable in shared memory, for the unwatched copy of a kernel."""
        symbols = self.shared_of(function)
        self._of_cores.update(symbols)
        return {
            symbol: _prefixed("core", symbol) if symbol in self._defined else "@ke_unwatched_shared"
            for symbol in symbols
        }

    def shared_of(self, function: str) -> list[str]:
        """The symbols of the shared memory that a function can reach."""
        reached, waiting = set(), {function}
        while waiting:
            reached |= waiting
            waiting = {used for name in waiting for used in self._uses.get(name, ())} - reached
        known = self._original.variables
        return sorted(s for s in reached if s in known and known[s].memory == "shared")

    def renamed(self, text: str) -> str:
        """Device code has a prefix, since the host has functions of the same names."""
        own = {f.name for f in self._module.functions} | self._module.variables.keys()

        def name_of(found: re.Match[str]) -> str:
            symbol = found[0]
            if symbol not in own or symbol.startswith(_NOT_RENAMED):
                return symbol
            return self._address(symbol)

        return _NAME_OR_STRING.sub(name_of, text)

    def variables(self) -> Iterator[str]:
        for symbol, value in self._module.variables.items():
            if symbol not in self._addresses:
                yield f"{symbol} = {re.sub(r', !dbg !.*', '', value)}"
        for number, (symbol, variable) in enumerate(self._defined.items()):
            kind, value = self._initialiser(symbol)
            if symbol in self._of_cores:
                padded = f"<{{ {kind}, [1024 x i8] }}> zeroinitializer, align 256"
                name = _prefixed("core", symbol)
                yield f"{name} = internal thread_local(localexec) global {padded}"
            guard = f"[{_GUARD_BYTES[variable.memory]} x i8]"
            zeros = f"{guard} zeroinitializer"
            is_empty = value in ("undef", "poison", "zeroinitializer")
            value = "zeroinitializer" if is_empty else f"<{{ {zeros}, {kind} {value}, {zeros} }}>"
            guarded = f"<{{ {guard}, {kind}, {guard} }}>"
            yield f"@ke.variable.{number} = internal global {guarded} {value}, align 256"

    def exports(self) -> Iterator[str]:
        for symbol in sorted(self._original.exported):
            yield f"{_prefixed('device', symbol)} = weak alias i8, ptr {self._address(symbol)}"

    def module(self, module_id: str) -> str:
        constants = self._constants
        variables = {s: constants.struct(self._variable(s, v)) for s, v in self._defined.items()}
        kernels = [
            self._kernel(symbol, kernel, variables)
            for symbol, kernel in self._original.kernels.items()
        ]
        listed = constants.list_of([[each] for each in variables.values()])
        return constants.struct([constants.string(module_id), *constants.list_of(kernels), *listed])

    def _address(self, symbol: str) -> str:
        prefix = "own" if symbol in self._functions else "device"
        return self._addresses.get(symbol) or _prefixed(prefix, symbol)

    def _initialiser(self, symbol: str) -> tuple[str, str]:
        rest = re.split(r"\b(?:global|constant) ", self._module.variables[symbol], maxsplit=1)[1]
        return split_type(split_operands(rest)[0])

    def _variable(self, symbol: str, variable: Variable) -> list[str]:
        return [
            self._constants.string(unquoted(symbol)),
            self._constants.string(variable.name),
            f"ptr {self._addresses[symbol]}",
            f"i64 {size_of(self._initialiser(symbol)[0])}",
            f"i64 {_GUARD_BYTES[variable.memory]}",
            f"i64 {_MEMORIES.index(variable.memory)}",
            self._layout(variable.layout),
            self._constants.site(variable.location),
        ]

    def _layout(self, layout: TypeLayout) -> str:
        fields = [
            [
                self._constants.string(each.name),
                f"i64 {each.offset}",
                f"i64 {intrinsics.ELEMENTS.index(each.element)}",
            ]
            for each in layout.fields
        ]
        return self._constants.struct([f"i64 {layout.bytes}", *self._constants.list_of(fields)])

    def _kernel(self, symbol: str, kernel: Kernel, variables: Mapping[str, str]) -> list[str]:
        constants = self._constants
        pointers = [
            [
                constants.string(p.name),
                f"i64 {p.parameter}",
                f"i64 {p.offset}",
                self._layout(p.target),
            ]
            for p in kernel.pointers
        ]
        return [
            constants.string(unquoted(symbol)),
            constants.string(kernel.name),
            constants.site(kernel.location),
            f"ptr {self._entry(symbol, kernel)}",
            *self.copies.get(symbol, unwatched.UnwatchedCopy()).members,
            f"i64 {kernel.most_threads}",
            *constants.list_of([[f"i64 {size_of(each.kind)}"] for each in kernel.parameters]),
            *constants.list_of(pointers),
            *constants.list_of([[variables[s]] for s in self.shared_of(symbol) if s in variables]),
        ]

    def _entry(self, symbol: str, kernel: Kernel) -> str:
        name = f"@ke.run.{len(self.entries)}"
        self.entries.append(entries.thread_entry(name, symbol, kernel))
        return name


def _prefixed(prefix: str, symbol: str) -> str:
    return "@" + quoted(f"{prefix}.".encode() + unquoted(symbol))
