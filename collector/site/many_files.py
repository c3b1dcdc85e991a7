"""Reads and writes small files by the thousand, which is most of a cached build's time.

So it uses descriptors and plain strings, opens each file from a folder near it, and takes each
step for many files in turn.
"""

import contextlib
import itertools
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Self, TypeVar

# What a file is to hold, whole or in pieces.
Content = bytes | Iterable[bytes]
Item = TypeVar("Item")

BLOCK_BYTES = 2**16
_FILES_AT_A_TIME = 200
_BINARY = getattr(os, "O_BINARY", 0)
_TO_READ = os.O_RDONLY | _BINARY
# Never into a file that exists, since writing through a link could change a stored run.
_TO_CREATE = os.O_WRONLY | os.O_CREAT | os.O_EXCL | _BINARY


def batches(items: Iterable[Item]) -> Iterator[list[Item]]:
    every = iter(items)
    while batch := list(itertools.islice(every, _FILES_AT_A_TIME)):
        yield batch


def first_blocks(root: Path, paths: Iterable[str]) -> list[bytes]:
    with _Folder(root) as folder:
        return list(map(folder.first_block, paths))


def make_folders(root: Path, paths: Iterable[str]) -> None:
    """Quicker than leaving it to `write_files`, where few of them exist."""
    root.mkdir(parents=True, exist_ok=True)
    with _Folder(root) as folder:
        for path in dict.fromkeys(paths):
            folder.make(path)


def write_files(root: Path, files: Iterable[tuple[str, Content]]) -> None:
    """Replaces what is there, and makes the folders that are not."""
    root.mkdir(parents=True, exist_ok=True)
    with _Folder(root) as folder:
        for batch in batches(files):
            for path, content in batch:
                folder.write(path, content)


class _Folder:
    """An open folder. Its methods take paths within it."""

    def __init__(self, path: Path) -> None:
        # Windows cannot open a folder.
        self._descriptor = os.open(path, os.O_RDONLY) if os.supports_dir_fd else None
        self._prefix = f"{path}/" if self._descriptor is None else ""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)

    def first_block(self, path: str) -> bytes:
        file = os.open(self._prefix + path, _TO_READ, dir_fd=self._descriptor)
        try:
            return os.read(file, BLOCK_BYTES)
        finally:
            os.close(file)

    def make(self, path: str) -> None:
        try:
            os.mkdir(self._prefix + path, dir_fd=self._descriptor)
        except FileExistsError:
            pass
        except FileNotFoundError:
            self.make(os.path.dirname(path) or ".")  # noqa: PTH120
            os.mkdir(self._prefix + path, dir_fd=self._descriptor)

    def write(self, path: str, content: Content) -> None:
        try:
            file = os.open(self._prefix + path, _TO_CREATE, 0o666, dir_fd=self._descriptor)
        except (FileExistsError, FileNotFoundError):
            with contextlib.suppress(FileNotFoundError):
                os.unlink(self._prefix + path, dir_fd=self._descriptor)
            self.make(os.path.dirname(path) or ".")  # noqa: PTH120
            file = os.open(self._prefix + path, _TO_CREATE, 0o666, dir_fd=self._descriptor)
        try:
            if isinstance(content, bytes):
                while content:
                    content = content[os.write(file, content) :]
            else:
                with open(file, "wb", BLOCK_BYTES, closefd=False) as buffered:
                    buffered.writelines(content)
        finally:
            os.close(file)
