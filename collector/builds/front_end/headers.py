"""The headers that stand between CUDA source and AMD's own."""

import functools
import hashlib
from pathlib import Path

from collector.builds.caching import cached_folder
from collector.toolchain.clang.installation import Clang

INCLUDE = Path(__file__).with_name("include")
PRELUDE = INCLUDE / "ke_prelude.h"


@functools.cache
def header_folders(clang: Clang, cache: Path) -> tuple[Path, ...]:
    """The folders to search before any other. Their names change whenever their content does."""
    files = [Path(__file__), *sorted(path for path in INCLUDE.rglob("*") if path.is_file())]
    content = repr(clang).encode() + b"".join(path.read_bytes() for path in files)
    key = f"headers-{hashlib.sha256(content).hexdigest()[:24]}"
    return cached_folder(cache, key, _write), INCLUDE


def _write(folder: Path) -> None:
    (folder / "cuda_runtime.h").touch()
