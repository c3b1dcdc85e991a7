"""Reads a file with no file object, which would cost more than a small file's bytes do."""

import os
from collections.abc import Iterator

BINARY = getattr(os, "O_BINARY", 0)
BLOCK_BYTES = 2**16


def blocks_of(path: str) -> Iterator[bytes]:
    file = os.open(path, os.O_RDONLY | BINARY)
    try:
        while block := os.read(file, BLOCK_BYTES):
            yield block
    finally:
        os.close(file)
