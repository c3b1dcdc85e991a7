"""The folders in which ROCm may be installed, for its own tools and for its clang."""

import os
import re
from pathlib import Path

USUAL_PARENT = Path("/opt")


def rocm_roots() -> tuple[list[Path], list[Path]]:
    """The roots that the user chose, and the usual ones, newest first."""
    chosen = [Path(os.environ["ROCM_PATH"])] if os.environ.get("ROCM_PATH") else []
    usual = [USUAL_PARENT / "rocm", *_newest_first(USUAL_PARENT, "rocm-*")]

    def with_cores(roots: list[Path]) -> list[Path]:
        return [path for root in roots for path in (root, *_newest_first(root, "core-*"))]

    return with_cores(chosen), with_cores(usual)


def _newest_first(parent: Path, pattern: str) -> list[Path]:
    def version(path: Path) -> list[int]:
        return [int(part) for part in re.findall(r"\d+", path.name)]

    return sorted(parent.glob(pattern), key=version, reverse=True)
