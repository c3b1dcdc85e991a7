"""A file's bytes or text, whatever its compression and encoding, within stated limits."""

import codecs
import contextlib
import gzip
import io
import lzma
import stat
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from collector.model.errors import InputError
from collector.model.units import size

MAX_FILE_BYTES = 8 * 2**30
# A trace of very long names compresses about 130 times with gzip and 1,000 with xz. Far beyond
# that, a file is built to exhaust the reader.
MAX_EXPANSION = {"gzip": 250, "xz": 3000}
MIN_EXPANDED_BYTES = 32 * 2**20
MAX_LINE_CHARACTERS = 2**20
_BLOCK = 2**20
_GIVE_A_PROFILE = "Give a profiler's output file or folder."


class NoKernelsError(InputError):
    """A file that is not about kernels. In a folder it is passed over."""


class _Bounded(io.RawIOBase):
    """Compares what comes out with what has gone in so far, to refuse early."""

    def __init__(self, packed: IO[bytes], stream: Any, ratio: int, source: str) -> None:
        self._packed, self._stream, self._ratio, self._source = packed, stream, ratio, source
        self._total = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count: int = self._stream.readinto(buffer)
        self._total += count
        limit = min(MAX_FILE_BYTES, max(MIN_EXPANDED_BYTES, self._ratio * self._packed.tell()))
        if self._total > limit:
            raise InputError(
                f"{self._source} expands to more than {self._ratio:,} times its size, "
                f"or {size(MAX_FILE_BYTES)}.",
                "If it is a real profile, decompress it first.",
            )
        return count


@contextlib.contextmanager
def open_bytes(path: Path, source: str) -> Iterator[io.BufferedReader]:
    """The decompressed content. Failures while it is read become clear errors."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise InputError(f"{source} is not a regular file.", _GIVE_A_PROFILE)
        stored = status.st_size
        if stored > MAX_FILE_BYTES:
            raise InputError(
                f"{source} is {size(stored)}; the limit is {size(MAX_FILE_BYTES)}.",
                "Profile fewer launches, or give the stats file.",
            )
        with path.open("rb") as file:
            magic = file.peek(6)
            if not magic.startswith((b"\x1f\x8b", b"\xfd7zXZ\x00")):
                yield file
                return
            kind = "gzip" if magic[0] == 0x1F else "xz"
            with gzip.open(file) if kind == "gzip" else lzma.open(file) as expanded:
                yield io.BufferedReader(
                    _Bounded(file, expanded, MAX_EXPANSION[kind], source), _BLOCK
                )
    except (EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile) as error:
        raise InputError(
            f"{source} is a damaged or truncated archive: {error}.", "Copy it again."
        ) from None
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(f"{source} does not exist.", _GIVE_A_PROFILE) from None
    except OSError as error:
        raise InputError(
            f"{source} cannot be read: {error.strerror}.", "Check its permissions."
        ) from None


def encoding_of(head: bytes) -> str:
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if len(head) >= 4 and head[1] == head[3] == 0 and head[0] and head[2]:
        return "utf-16-le"
    if len(head) >= 4 and head[0] == head[2] == 0 and head[1] and head[3]:
        return "utf-16-be"
    return "utf-8-sig"


def as_text(stream: io.BufferedReader) -> IO[str]:
    # A spreadsheet's own code page shows only in titles and notes, never in figures.
    encoding = encoding_of(stream.peek(4))
    return io.TextIOWrapper(stream, encoding=encoding, errors="replace", newline="")


def bounded_lines(text: IO[str], source: str) -> Iterator[str]:
    number = 0
    while line := text.readline(MAX_LINE_CHARACTERS + 1):
        number += 1
        if len(line) > MAX_LINE_CHARACTERS:
            error = NoKernelsError if number == 1 else InputError
            raise error(
                f"{source}, line {number}: longer than {MAX_LINE_CHARACTERS:,} characters.",
                "No profiler writes such a line; check that this is the right file.",
            )
        yield line
