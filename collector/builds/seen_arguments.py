"""Matches a seen launch to a kernel's parameters, and gives the lines of benchmark.toml for it."""

import json
import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping

import numpy as np

from collector.builds.element_types import bytes_of, element_of
from collector.builds.seen_launch import SeenBuffer, SeenLaunch
from collector.builds.signatures import KernelSignature, Parameter
from collector.builds.size_formulas import SizeFormulas

GUESS = "# GUESS:"
_POINTER_BYTES = 8
# A benchmark's integer inputs lie below this, unless they have a `range`.
_USUAL_INTEGERS = 100


class SeenArguments:
    """`lines` has what follows each parameter's name, by its id, unless it could not be read."""

    def __init__(
        self,
        kernel: KernelSignature,
        launch: SeenLaunch,
        names: Mapping[int, str],
        type_of: Callable[[Parameter], str],
    ) -> None:
        self._kernel, self._launch, self._type_of = kernel, launch, type_of
        self._allocations = Counter(each.allocation for each in launch.buffers.values())
        leaves = list(self._leaves())
        self.params: dict[str, int] = {}
        self.lines: dict[int, list[str]] = {}
        for parameter, data, _ in leaves:
            if not parameter.is_pointer and (lines := self._scalar(parameter, data, names)):
                self.lines[id(parameter)] = lines
        self._formulas, self._follows_params = SizeFormulas(self.params), True
        for parameter, data, buffer in leaves:
            if buffer:
                self.lines[id(parameter)] = list(self._buffer(parameter, buffer))
            elif parameter.is_pointer and not any(data):
                dtype = element_of(type_of(parameter))[0] or "uint8"
                self.lines[id(parameter)] = [f'dtype = "{dtype}"', 'value = "null"']
        self.launch_lines = list(self._shape())

    @property
    def check(self) -> dict[str, int]:
        """Smaller sizes for the CPU, where the launch is large and its sizes follow `params`."""
        return self._formulas.shrunk() if self._follows_params else {}

    def _leaves(self) -> Iterator[tuple[Parameter, bytes, SeenBuffer | None]]:
        """Each number and pointer, with its bytes. A struct whose size is not ours is left out."""
        passed = zip(self._kernel.parameters, self._launch.arguments, strict=False)
        for number, (parameter, data) in enumerate(passed):
            size, _, members = self._laid_out(parameter)
            for member, offset, length in members if size == len(data) else ():
                yield member, data[offset:][:length], self._launch.buffers.get((number, offset))

    def _laid_out(self, parameter: Parameter) -> tuple[int, int, list[tuple[Parameter, int, int]]]:
        """Its size, its alignment, and each leaf's offset and size, as C lays them out."""
        if not parameter.members:
            dtype, count = self._element(parameter)
            size = _POINTER_BYTES if parameter.is_pointer else count * bytes_of(dtype or "int32")
            alignment = size // 3 if size % 3 == 0 else size
            return size, alignment, [(parameter, 0, size)]
        end, widest, leaves = 0, 1, []
        for size, alignment, inner in map(self._laid_out, parameter.members):
            start, widest = end + -end % alignment, max(widest, alignment)
            leaves += [(leaf, start + offset, length) for leaf, offset, length in inner]
            end = start + size
        return end + -end % widest, widest, leaves

    def _element(self, parameter: Parameter) -> tuple[str | None, int]:
        kind = self._type_of(parameter)
        return ("uint32", 3) if kind == "dim3" else element_of(kind)

    def _scalar(self, parameter: Parameter, data: bytes, names: Mapping[int, str]) -> list[str]:
        dtype, count = self._element(parameter)
        if not dtype or not ("int" in dtype or dtype in ("float32", "float64")):
            return []
        # By way of text, so that 0.1f stays 0.1.
        read = int if "int" in dtype else float
        values = [read(str(each)) for each in np.frombuffer(data, dtype)]
        if not all(map(math.isfinite, values)):
            return []
        if count > 1:
            return [f"type = {json.dumps(self._type_of(parameter))}", f"members = {values}"]
        (value,), name = values, names[id(parameter)]
        if not isinstance(value, int) or value < 2:
            return [f'dtype = "{dtype}"', f"value = {value}"]
        # One launch cannot tell which of two equal arguments a size follows, so they stay equal.
        first = next((other for other, size in self.params.items() if size == value), name)
        self.params[first] = value
        remark = "" if first == name else "  # The two were equal in the launch."
        return [f'dtype = "{dtype}"', f'value = "{first}"{remark}']

    def _buffer(self, parameter: Parameter, buffer: SeenBuffer) -> Iterator[str]:
        dtype = self._element(parameter)[0] or buffer.dtype
        yield (
            f'dtype = "{dtype}"' if dtype else f'dtype = "uint8"  {GUESS} its type is not a number'
        )
        elements = buffer.bytes // bytes_of(dtype or "uint8")
        shape = self._formulas.of_buffer(elements, math.prod(self._launch.block))
        is_shared = self._allocations[buffer.allocation] > 1
        doubt = f"  {GUESS} another argument points into the same buffer" if is_shared else ""
        yield f"shape = {json.dumps([shape])}{doubt}"
        role = "in" if parameter.is_const else None if is_shared else self._role(parameter, buffer)
        why = "had a fault at 64 lanes" if self._launch.has_faulted else "does not settle it"
        doubt = "" if role else f"  {GUESS} from the code, since the launch {why}"
        role = role or parameter.role
        yield f'role = "{role}"{doubt}'
        if role != "in" and elements > 1 and isinstance(shape, int):
            self._follows_params = False
        if role in ("in", "inout") and buffer.least < buffer.greatest:
            self._follows_params &= buffer.greatest < _USUAL_INTEGERS or dtype in ("int8", "uint8")
            yield f"range = [{buffer.least}, {buffer.greatest}]"

    def _role(self, parameter: Parameter, buffer: SeenBuffer) -> str | None:
        """None where the blocks that ran do not settle it."""
        launch = self._launch
        if launch.has_faulted:
            return None
        if not buffer.was_written:
            return "in" if launch.ran_every_block or parameter.role == "in" else None
        if buffer.was_read and parameter.role == "accumulate":
            return "accumulate"
        # An output must be written whole, so what the kernel leaves of a buffer is an input.
        is_partly_kept = launch.ran_every_block and not buffer.is_all_written
        return "inout" if buffer.was_read or is_partly_kept else "out"

    def _shape(self) -> Iterator[str]:
        launch = self._launch
        block, grid = _without_last_ones(launch.block), _without_last_ones(launch.grid)
        words = launch.kernel.replace("<", ",").replace(">", ",").split(",")
        numbers = (word.strip().rstrip("ul") for word in words)
        tiles = [math.prod(block), *(int(each) for each in numbers if each.isdecimal())]
        sizes = [
            self._formulas.of_grid(blocks, [threads, *tiles])
            if blocks > 1 or self._kernel.has_flat_index
            else blocks
            for blocks, threads in zip(grid, launch.block, strict=False)
        ]
        self._follows_params &= not any(isinstance(size, int) and size > 1 for size in sizes)
        yield f"block = {block}"
        yield f"grid = {json.dumps(sizes)}"
        if launch.shared_bytes:
            yield f"shared_bytes = {launch.shared_bytes}"


def _without_last_ones(extent: tuple[int, ...]) -> list[int]:
    return list(extent[: max((axis for axis, n in enumerate(extent) if n > 1), default=0) + 1])
