"""Runs two stages of work in stretches, which keeps each one's code in the processor's caches."""

import itertools
from collections.abc import Iterable, Iterator
from typing import TypeVar

_STRETCH = 32
T = TypeVar("T")


def made_ahead(items: Iterable[T]) -> Iterator[T]:
    remaining = iter(items)
    while stretch := list(itertools.islice(remaining, _STRETCH)):
        yield from stretch
