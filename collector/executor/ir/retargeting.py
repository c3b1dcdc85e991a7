"""Takes what is particular to gfx942 out of a module, and notes what the runtime must be told."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from collector.executor.ir.debug_info import DebugInfo, DebugLocation, Pointer, TypeLayout
from collector.executor.ir.syntax import GLOBAL_NAME, IrFunction, Module, split_operands, split_type

# `opt` lays structs out by it. Both CPUs that the executor runs on agree with it.
_DATA_LAYOUT = 'target datalayout = "e-i64:64-i128:128-n32:64-S128"'
_LINKAGE = re.compile(
    r"\b(?:private|internal|available_externally|linkonce(?:_odr)?|weak(?:_odr)?|common"
    r"|dso_local|hidden|protected|(?:local_)?unnamed_addr|amdgpu_kernel) "
)
_OF_THE_GPU = re.compile(
    r'c"[^"]*"|(,? addrspace\(\d+\)| #\d+\b| noalias\b(?!\.)| byref\((?:"[^"]*"|[^)])*\)'
    r'|,? comdat\b(?:\([^)]*\))?| syncscope\("[^"]*"\))|(\baddrspacecast\b)'
)
_FLOAT_ATOMIC = re.compile(r"@llvm\.amdgcn\.(?:(?:global|flat)\.atomic|ds)\.(fadd|fmin|fmax)\.")
# The runtime reports a failed assertion itself.
_REPLACED = ("@__assert_fail",)
_MOST_THREADS = re.compile(r'"amdgpu-flat-work-group-size"="\d+,(\d+)"')


@dataclass(frozen=True)
class KernelParameter:
    kind: str
    is_in_memory: bool


@dataclass(frozen=True)
class Kernel:
    name: str
    location: DebugLocation
    most_threads: int
    parameters: tuple[KernelParameter, ...]
    pointers: tuple[Pointer, ...]


@dataclass(frozen=True)
class Variable:
    """`memory` is a name of Memory, in runtime/module.h."""

    name: str
    location: DebugLocation
    memory: str
    layout: TypeLayout


@dataclass(frozen=True)
class Retargeted:
    """Kernels and variables are by their symbols. `exported` is what other files may use."""

    text: str
    types: list[str]
    kernels: dict[str, Kernel]
    variables: dict[str, Variable]
    exported: frozenset[str]
    is_one_of_many: bool


def retarget(text: str, is_users: Callable[[str], bool], is_one_of_many: bool) -> Retargeted:
    module = Module.parse(text)
    debug = DebugInfo(module.metadata, is_users)
    kernels = {
        function.name: _kernel(function, module, debug)
        for function in module.functions
        if function.body and " amdgpu_kernel " in function.header
    }
    kept = {
        n: v for n, v in module.variables.items() if not n.startswith(("@llvm.", "@__hip_cuid"))
    }
    aliases = {n: v.split()[-1] for n, v in kept.items() if re.match(r"[\w ]*\balias ", v)}
    kept = {name: value for name, value in kept.items() if name not in aliases}
    variables = {name: found for name in kept if (found := _variable(name, kept[name], debug))}
    definitions = {f.name: f.header.removeprefix("define ") for f in module.functions if f.body}
    exported = frozenset(
        name
        for name, value in (definitions | kept).items()
        if is_one_of_many
        and name not in kernels
        and not re.match(r"private|internal|available|linkonce|weak|extern", value)
    )
    lines = []
    for name, value in kept.items():
        is_registered = name in variables and variables[name].memory == "variable"
        lines.append(f"{name} = {_variable_for_the_cpu(value, is_registered or name in exported)}")
    for function in module.functions:
        lines += _function_for_the_cpu(function, function.name in kernels.keys() | exported)
    code = _OF_THE_GPU.sub(_replacement, "\n".join(lines))
    # LLVM would refuse these intrinsics now that their pointers have no address space.
    code = re.sub(r"@llvm\.(amdgcn\.[\w.]+\.(?:ptr|rsrc|lds)\b)", r"@__ke_\1", code)
    if aliases:
        code = re.sub(GLOBAL_NAME, lambda name: aliases.get(name[0], name[0]), code)
    metadata = (f"{name} = {_without_values(value)}" for name, value in module.metadata.items())
    types = [_OF_THE_GPU.sub(_replacement, line) for line in module.types]
    text = "\n".join([_DATA_LAYOUT, *types, code, *metadata])
    return Retargeted(text, types, kernels, variables, exported, is_one_of_many)


def _replacement(found: re.Match[str]) -> str:
    return "bitcast" if found[2] else "" if found[1] else found[0]


def _without_values(node: str) -> str:
    """A template's argument may name a function or a variable, by the type that it had."""
    return re.sub(r"\b(value|extraData): ptr .*\)$", r"\1: i8 0)", node)


def _kernel(function: IrFunction, module: Module, debug: DebugInfo) -> Kernel:
    attributes = module.attributes[re.findall(r" (#\d+)", function.header)[-1]]
    bound = _MOST_THREADS.search(attributes)
    parameters = []
    for parameter in function.parameters:
        _, is_in_memory, inside = parameter.partition(" byref(")
        parameters.append(KernelParameter(split_type(inside or parameter)[0], bool(is_in_memory)))
    described = re.search(r"!dbg (!\d+)", function.header)
    reference = described[1] if described else ""
    name, location = debug.declared(reference)
    return Kernel(
        name or function.name.removeprefix("@"),
        location,
        int(bound[1]) if bound else 1024,
        tuple(parameters),
        tuple(debug.pointers(reference)),
    )


def _variable(symbol: str, value: str, debug: DebugInfo) -> Variable | None:
    """None for a constant, such as a string, that only the device code knows."""
    qualifiers = re.split(r"\b(global|constant) ", value, maxsplit=1)
    is_shared = "addrspace(3)" in qualifiers[0]
    if qualifiers[1] == "constant" and qualifiers[0].startswith(("private", "internal")):
        return None
    described = re.search(r"!dbg (!\d+)", value)
    reference = described[1] if described else ""
    name, location = debug.declared(reference)
    return Variable(
        name or symbol.removeprefix("@"),
        location,
        "shared" if is_shared else "variable",
        debug.variable_layout(reference),
    )


def _variable_for_the_cpu(value: str, must_stay: bool) -> str:
    qualifiers, mutability, rest = re.split(r"\b(global|constant) ", value, maxsplit=1)
    if found := re.match(r"external |extern_weak ", qualifiers):
        return f"{found[0]}{mutability} {rest}"
    if "externally_initialized" in qualifiers:
        mutability = "global"
    return f"{'' if must_stay else 'internal '}{mutability} {rest}"


def _function_for_the_cpu(function: IrFunction, must_stay: bool) -> list[str]:
    kinds = [split_type(parameter)[0] for parameter in function.parameters]
    if function.name in _REPLACED:
        return [f"declare {function.return_type} {function.name}({', '.join(kinds)})"]
    if _FLOAT_ATOMIC.match(function.name):
        return []
    if not function.body:
        return [_LINKAGE.sub("", function.header)]
    header = _LINKAGE.sub("", function.header.removeprefix("define "))
    # All else is inlined, so that each barrier, shuffle and access has one place in its kernel.
    inlining = "noinline" if is_maths(function.name) else "alwaysinline"
    header = re.sub(
        r"\)(?=( #\d+)?( comdat\S*)?( align \d+)?( !.*)? \{$)", f") {inlining}", header, count=1
    )
    body = [_as_instruction(line) if "@llvm.amdgcn." in line else line for line in function.body]
    return [f"define {'' if must_stay else 'internal '}{header}", *body, "}"]


def _as_instruction(line: str) -> str:
    """LLVM 19 has intrinsics for some atomics on floats, where later releases have atomicrmw."""
    atomic = _FLOAT_ATOMIC.search(line)
    if atomic is None:
        return line
    result, _, call = line.partition(" = ")
    pointer, value, *_ = split_operands(call.partition(atomic[0])[2].partition("(")[2])
    location = "".join(re.findall(r", !dbg !\d+", line))
    return f"{result} = atomicrmw {atomic[1]} {pointer}, {value} monotonic{location}"


def is_maths(symbol: str) -> bool:
    """Whether it is of AMD's maths library, which touches nothing but its own tables."""
    return symbol.startswith("@__ocml")
