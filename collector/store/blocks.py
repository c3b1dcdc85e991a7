"""Reads a file with no file object, which would cost more than a small file's bytes do."""

import os
from collections.abc import Iterator

BINARY = getattr(os, "O_BINARY", 0)
_BLOCK_BYTES = 2**16


def blocks_of(path: str) -> Iterator[bytes]:
    file = os.open(path, os.O_RDONLY | BINARY)
    try:
        # A buffer that is cut down to a small file leaves a hole in the heap.
        left = os.fstat(file).st_size
        while left and (block := os.read(file, min(left, _BLOCK_BYTES))):
            left -= len(block)
            yield block
    finally:
        os.close(file)
