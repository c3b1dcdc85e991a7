"""Keeps what was built under the hash of everything that made it."""

import contextlib
import hashlib
import tempfile
import threading
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from collector.builds import pruning

_locks: dict[Path, threading.Lock] = defaultdict(threading.Lock)


def key_of(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


def cached_folder(cache: Path, key: str, fill: Callable[[Path], None]) -> Path:
    """The folder for `key`. `fill` makes it under a temporary name, so it is never partial."""
    folder = cache / key
    pruning.note_use(folder)
    with _locks[folder]:
        if not folder.is_dir():
            with tempfile.TemporaryDirectory(dir=cache) as holder:
                work = Path(holder) / key
                work.mkdir()
                fill(work)
                # If another process finished the same build first, its folder is used.
                with contextlib.suppress(OSError):
                    work.rename(folder)
    return folder
