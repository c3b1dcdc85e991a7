"""Writes a launch's sizes as arithmetic over its integer arguments, where just one formula fits."""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence

_MOST_FACTORS = 4
_LEAST_SHRUNK = 128
MOST_CHECKED_ELEMENTS = 2**17


class SizeFormulas:
    """`params` all differ. A size that no formula fits, or several, stays a number."""

    def __init__(self, params: Mapping[str, int]) -> None:
        self._params = params
        self._products = [
            factors
            for count in range(1, _MOST_FACTORS + 1)
            for factors in itertools.combinations_with_replacement(params, count)
        ]
        # The factors of each formula that was given out.
        self._used: list[tuple[str, ...]] = []

    def of_buffer(self, elements: int, threads: int) -> str | int:
        """It may hold some values for each item, or one for each block."""
        if elements == 1:
            return elements
        multiples = [(times, 1) for times in (1, 2, 3, 4)]
        return self._fitted(elements, [*multiples, (1, threads)])

    def of_grid(self, blocks: int, tiles: Sequence[int]) -> str | int:
        """`tiles` are how many items a block may take, the likeliest first."""
        return self._fitted(blocks, [(1, tile) for tile in (1, *tiles) if tile > 0])

    def shrunk(self) -> dict[str, int]:
        """Halves the largest parameters, until the CPU can check them quickly."""
        sizes = dict(self._params)
        while self._used:
            largest = max(self._used, key=lambda factors: _product(factors, sizes))
            name = max(largest, key=sizes.__getitem__)
            is_small = _product(largest, sizes) <= MOST_CHECKED_ELEMENTS
            if is_small or sizes[name] < 2 * _LEAST_SHRUNK:
                break
            # A kernel may need a multiple of its tile.
            sizes[name] = 2 ** (sizes[name].bit_length() - 2)
        return {name: size for name, size in sizes.items() if size != self._params[name]}

    def _fitted(self, size: int, ratios: Iterable[tuple[int, int]]) -> str | int:
        for times, divisor in ratios:
            fitting = [
                factors
                for factors in self._products
                if -(-times * _product(factors, self._params) // divisor) == size
            ]
            if len(fitting) > 1:
                break
            if fitting:
                self._used += fitting
                text = " * ".join(fitting[0] if times == 1 else (str(times), *fitting[0]))
                return text if divisor == 1 else f"ceil_div({text}, {divisor})"
        return size


def _product(factors: Sequence[str], sizes: Mapping[str, int]) -> int:
    return math.prod(sizes[name] for name in factors)
