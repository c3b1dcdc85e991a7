"""Writes a benchmark from a kernel's signature, and marks all that it had to guess."""

import json
import keyword
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from collector.benchmarks.includes import with_includes
from collector.benchmarks.scaffold import unused_folder
from collector.builds.signatures import KernelFile, KernelSignature, Parameter
from collector.builds.sources import write_files
from collector.model.errors import InputError
from collector.model.record import did_you_mean
from collector.store.project import Project

GUESS = "# GUESS:"
_DTYPES = {
    r"float": "float32",
    r"double": "float64",
    r"(__)?half|_Float16": "float16",
    r"(__)?(nv|hip)_bfloat16": "bfloat16",
    r"__nv_fp8_e4m3": "float8_e4m3fn",
    r"__nv_fp8_e5m2": "float8_e5m2",
    r"__hip_fp8_e4m3_fnuz": "float8_e4m3fnuz",
    r"__hip_fp8_e5m2_fnuz": "float8_e5m2fnuz",
    r"(signed )?char|int8_t": "int8",
    r"u(nsigned )?char|uint8_t|bool": "uint8",
    r"short( int)?|int16_t": "int16",
    r"u(nsigned )?short( int)?|uint16_t": "uint16",
    r"(signed )?int|int32_t": "int32",
    r"unsigned( int)?|uint|uint32_t": "uint32",
    r"(long ?)+(int)?|int64_t|ptrdiff_t|ssize_t": "int64",
    r"u(nsigned )?(long ?)+(int)?|uint64_t|size_t": "uint64",
}
_SIZE, _CHECKED_SIZE = {1: 2**20, 2: 1024, 3: 256}, {1: 1024, 2: 128, 3: 32}
_THREADS = 256


@dataclass(frozen=True)
class BenchmarkDraft:
    folder: Path
    kernel: str
    guesses: int


def draft_benchmark(
    project: Project, name: str, source: Path, kernel: str | None, folders: Sequence[Path]
) -> BenchmarkDraft:
    """Writes the benchmark, and copies the source and its headers in their own layout."""
    folder, searched = unused_folder(project, name), [each.resolve() for each in folders]
    paths = with_includes(source.resolve(), searched)
    used = [each for each in searched if any(path.is_relative_to(each) for path in paths)]
    root = os.path.commonpath([*(path.parent for path in paths), *used])
    files = {path.relative_to(root).as_posix(): path.read_bytes() for path in paths}
    flags = [f"-I{each.relative_to(root).as_posix()}" for each in used]
    for word in (next(iter(files)), *flags, kernel or ""):
        if re.search(r"[\ud800-\udfff]", word):
            raise InputError(
                f"A name is not UTF-8, so benchmark.toml cannot hold it: {word!a}",
                "Rename that file, folder or kernel.",
            )
    signature = _chosen(KernelFile(source.resolve(), used), kernel, source)
    arguments = "".join((kernel or "").partition("<")[1:])
    text = _Drafter(signature, arguments).definition(next(iter(files)), flags)
    write_files(folder, {**files, "benchmark.toml": text.encode()})
    return BenchmarkDraft(folder, signature.name, text.count(GUESS))


def _chosen(file: KernelFile, wanted: str | None, source: Path) -> KernelSignature:
    plain = (wanted or "").partition("<")[0].strip().removeprefix("::")
    names = [name for name in file.names if not plain or f"::{name}".endswith(f"::{plain}")]
    if len(names) == 1 or plain in names:
        return file.signature(plain if plain in names else names[0])
    if names:
        raise InputError(
            f"{source} defines {len(names)} kernels.", f"Choose with --kernel: {', '.join(names)}"
        )
    error = file.first_error()
    said = f"\nclang's first error may be why: {error}" if error else ""
    if file.names:
        raise InputError(
            f"{source} defines no kernel '{wanted}'.{said}", did_you_mean(plain, file.names)
        )
    raise InputError(
        f"{source} defines no __global__ function.{said}",
        "Give the file that has the kernel's body, outside any #if that is false, "
        "and its headers' folders with -I.",
    )


def _element(kind: str) -> tuple[str | None, int]:
    """A type's dtype, and how many of them it holds: float4 is four of float32."""
    for base, count in ((kind, "1"), (kind[:-1], kind[-1:])):
        for pattern, dtype in _DTYPES.items():
            if count in ("1", "2", "3", "4") and re.fullmatch(pattern, base):
                return dtype, int(count)
    return None, 1


def _toml(value: str | Sequence[str]) -> str:
    """A string, or a list of them. JSON's escapes are TOML's, but JSON leaves DEL as it is."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _in_comment(text: str) -> str:
    return "".join(each if each.isprintable() else " " for each in text)


def _with_members(parameters: Sequence[Parameter]) -> Iterator[Parameter]:
    for parameter in parameters:
        yield from _with_members(parameter.members)
        yield parameter


def _argument_names(parameters: Sequence[Parameter]) -> dict[int, str]:
    """By each parameter's id, a name of its own that is a TOML key and fits in an expression."""
    names: dict[int, str] = {}
    for parameter in parameters:
        name = re.sub(r"\W", "_", parameter.name, flags=re.ASCII)
        while name in names.values() or keyword.iskeyword(name):
            name += "_"
        names[id(parameter)] = name
    return names


class _Drafter:
    def __init__(self, kernel: KernelSignature, arguments: str) -> None:
        """`arguments` are the template's, as in "<float, 4>", if the user gave them."""
        self._kernel, self._arguments = kernel, arguments
        given = dict(enumerate(re.findall(r"[^<>,]+", arguments)))
        self._template: dict[str, str] = {
            each.name: given.get(place, each.value or _some_value(each.kind)).strip()
            for place, each in enumerate(kernel.template)
        }
        every = list(_with_members(kernel.parameters))
        self._names = _argument_names([*every, *kernel.symbols])
        self._sizes = [self._names[id(each)] for each in every if self._is_size(each)] or ["n"]
        # Guess high: a buffer that is too large only wastes memory.
        self._count = " * ".join(self._sizes[:3])

    def definition(self, source: str, flags: Sequence[str]) -> str:
        kernel, rank = self._kernel, min(len(self._sizes), 3)
        arguments = [line for each in kernel.parameters for line in self._argument(each)]
        for each in kernel.symbols:
            arguments += self._symbol(each)

        def sizes(table: dict[int, int]) -> str:
            return ", ".join(f"{name} = {table[rank]}" for name in self._sizes)

        lines = [
            f"# Written from the signature of {_in_comment(kernel.name)}. "
            "Correct the lines marked as guesses.",
            '# With no `reference = "reference.py"`, variants are compared with the first one.',
            f"params = {{ {sizes(_SIZE)} }}  {GUESS} the sizes to time",
            f"check = {{ {sizes(_CHECKED_SIZE)} }}  {GUESS} small sizes, for the CPU",
            '# bytes = "..."  # Read and written by one launch, for the bandwidth.',
            *([f"flags = {_toml(flags)}"] if flags else []),
            *arguments,
            *("", "[[variant]]", 'name = "baseline"', f"source = {_toml(source)}"),
            *self._launch(),
        ]
        return "\n".join(lines) + "\n"

    def _type(self, parameter: Parameter) -> str:
        return self._template.get(parameter.type, parameter.type)

    def _is_size(self, parameter: Parameter) -> bool:
        dtype, count = _element(self._type(parameter))
        is_integer = "int" in (dtype or "") and count == 1 and parameter.type != "bool"
        return is_integer and not parameter.is_pointer

    def _argument(self, parameter: Parameter) -> Iterator[str]:
        kind, name = self._type(parameter), self._names[id(parameter)]
        dtype, count = _element(kind)
        for member in parameter.members:
            yield from self._argument(member)
        yield from ("", "[[arg]]", f'name = "{name}"')
        if parameter.members:
            yield f"type = {_toml(kind)}"
            yield f"members = {_toml([self._names[id(each)] for each in parameter.members])}"
        elif (count > 1 or kind == "dim3") and not parameter.is_pointer:
            yield f"type = {_toml(kind)}"
            yield f"members = {[1] * (count if dtype else 3)}  {GUESS} its values"
        else:
            yield _dtype_line(kind)
            if parameter.is_pointer:
                yield from self._buffer(parameter, count)
            elif self._is_size(parameter):
                yield f'value = "{name}"'
            else:
                yield f"value = {1 if 'int' in (dtype or '') else 0.5}  {GUESS} its value"

    def _buffer(self, parameter: Parameter, count: int) -> Iterator[str]:
        elements = self._count if count == 1 else f"{count} * {self._count}"
        yield f'shape = ["{elements}"]  {GUESS} how many elements the kernel touches'
        role = "in" if parameter.is_const else parameter.role
        yield f'role = "{role}"' + (
            "" if parameter.is_const else f"  {GUESS} from the kernel's code"
        )

    def _symbol(self, variable: Parameter) -> Iterator[str]:
        yield from ("", "[[arg]]", f'name = "{self._names[id(variable)]}"')
        yield f"symbol = {_toml(variable.name)}"
        yield _dtype_line(variable.type)
        if variable.is_pointer:
            yield f"shape = [{variable.length or 1}]  {GUESS} as many as it is declared with"
            yield 'role = "in"'
        else:
            yield f"value = 1  {GUESS} its value"

    def _launch(self) -> Iterator[str]:
        kernel = self._kernel
        if self._arguments or not kernel.template:
            yield f"kernel = {_toml(kernel.name + self._arguments)}"
        else:
            instance = f"{kernel.name}<{', '.join(self._template.values())}>"
            guessed = _in_comment(", ".join(self._template))
            yield f"kernel = {_toml(instance)}  {GUESS} for {guessed}"
        if kernel.has_rows_of_threads:
            first, second = (self._sizes * 2)[:2]
            block, grid = [16, 16], [f"ceil_div({first}, 16)", f"ceil_div({second}, 16)"]
        else:
            block, grid = [_THREADS], [f"ceil_div({self._count}, {_THREADS})"]
            if not kernel.has_flat_index and len(self._sizes) > 1:
                grid = [self._sizes[0]]
        yield f"block = {block}  {GUESS} copy it from the program's own launch"
        yield f"grid = {_toml(grid)}  {GUESS} so too"
        if kernel.uses_dynamic_lds:
            yield f"shared_bytes = {_THREADS * 8}  {GUESS} so too"


def _dtype_line(kind: str) -> str:
    if dtype := _element(kind)[0]:
        return f'dtype = "{dtype}"'
    return f'dtype = "float32"  {GUESS} it is a {_in_comment(kind)}'


def _some_value(kind: str) -> str:
    return {"typename": "float", "bool": "false"}.get(kind, str(_THREADS))
