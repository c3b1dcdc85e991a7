"""Leads gfx942's intrinsics, and AMD's kernel library, to the functions of runtime/device/.

`llvm.amdgcn.ds.bpermute(a, b)` becomes `ke_amdgcn_ds_bpermute(site, a, b)`. A vector is passed by
its address, and one that is returned is written to a last parameter.
"""

import re

from collector.executor.ir.constants import Constants
from collector.executor.ir.syntax import IrFunction, split_type

_OF_THE_RUNTIME = re.compile(
    r"@(?:llvm\.(?=amdgcn\.|(?:debug)?trap$|read\w+counter$|canonicalize\.)"
    r"|__(?=ockl_|assert_fail$)|__ke_)(.*)"
)
_MFMA = re.compile(
    r"amdgcn\.mfma\.(?!f64\.4x)([fi]\d+)\.(\d+)x\d+x(\d+)\.?(f32|f64|f16|bf16\.1k|i8|[fb][pf]8\.[fb][pf]8)"
)
# The numbers of Element, in runtime/module.h, go by this order.
ELEMENTS = (
    *("unknown", "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"),
    *("half", "bfloat", "float32", "float64", "e4m3", "e5m2", "e4m3_fnuz", "e5m2_fnuz"),
)
_MATRIX_ELEMENTS = {
    "f64": "float64",
    "f32": "float32",
    "f16": "half",
    "bf16": "bfloat",
    "fp8": "e4m3_fnuz",
    "bf8": "e5m2_fnuz",
    "i8": "int8",
    "i32": "int32",
}


def runtime_name(symbol: str) -> str | None:
    """As in "amdgcn.s.barrier". None for a function that the runtime has no part in."""
    found = _OF_THE_RUNTIME.fullmatch(symbol)
    return found[1] if found else None


def is_constant(name: str) -> bool:
    """Whether a thread always gets the same answer, so that one call may stand for all."""
    return bool(
        re.fullmatch(r"ockl_get_(local_id|group_id|local_size|num_groups)|amdgcn\.mbcnt\...", name)
    )


def adapter_name(name: str) -> str:
    return f"@ke.call.{name}"


def adapter(declaration: IrFunction, name: str, constants: Constants) -> list[str]:
    """Defines a function that takes a site, and then what `declaration` takes."""
    kinds = [split_type(parameter)[0] for parameter in declaration.parameters]
    returned, matrix = declaration.return_type, _MFMA.fullmatch(name)
    parameters = ["ptr %site", *(f"{kind} %a{n}" for n, kind in enumerate(kinds))]
    lines = [f"define internal {returned} {adapter_name(name)}({', '.join(parameters)}) {{"]
    if name.startswith("canonicalize."):
        return [*lines, f"  ret {returned} %a0", "}"]
    passed = ["ptr %site"]
    for n, kind in enumerate(kinds):
        if kind.startswith("<") or (matrix and n < 3):
            lines += [f"  %m{n} = alloca {kind}", f"  store {kind} %a{n}, ptr %m{n}"]
            passed.append(f"ptr %m{n}")
        else:
            passed.append(f"{kind}{' zeroext' if kind in ('i1', 'i8', 'i16') else ''} %a{n}")
    if matrix:
        passed += _matrix_shape(matrix, kinds[2])
    is_vector = returned.startswith("<")
    if is_vector:
        lines.append(f"  %out = alloca {returned}")
        passed.append("ptr %out")
    result = "void" if is_vector else returned
    callee = "@ke_multiply_matrices" if matrix else "@ke_" + name.replace(".", "_")
    call = f"call {result} {callee}({', '.join(passed)})"
    if is_constant(name):
        call += " memory(none) nounwind willreturn"
    if is_vector:
        lines += [f"  {call}", f"  %r = load {returned}, ptr %out", f"  ret {returned} %r"]
    else:
        lines += (
            [f"  {call}", "  ret void"]
            if result == "void"
            else [f"  %r = {call}", f"  ret {result} %r"]
        )
    if matrix:
        return [*lines, "}"]
    # The linker takes this only where the runtime has no such function.
    return [
        *lines,
        "}",
        f"define weak {result} {callee}({', '.join(passed)}) {{",
        f"  call void @ke_unsupported(ptr %site, {constants.string(_as_in_the_source(name))})",
        "  unreachable",
        "}",
    ]


def _matrix_shape(name: re.Match[str], accumulator: str) -> list[str]:
    """The elements of A, B and the sums; M and K; and the sums that one lane holds."""
    inputs = name[4].removesuffix(".1k").split(".")
    elements = [ELEMENTS.index(_MATRIX_ELEMENTS[each]) for each in (inputs[0], inputs[-1], name[1])]
    sums = accumulator.strip("<").partition(" ")[0]
    return [f"i32 {number}" for number in (*elements, name[2], name[3], sums)]


def _as_in_the_source(name: str) -> str:
    if name == "ockl_grid_sync":
        return "a barrier across the whole grid"
    return f"__builtin_{name.replace('.', '_')}" if name.startswith("amdgcn.") else f"__{name}"
