"""Finds a clang that serves."""

import os
from pathlib import Path

from collector.toolchain.clang.installation import Clang


def user_cache() -> Path:
    """The folder for what all projects share."""
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "kernel-evidence"
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def find_clang() -> Clang:
    root = Path(__file__).parents[3] / ".tools" / "gfx942"
    return Clang(
        Path("/usr/bin/clang++-19"),
        "19.1.7",
        (6, 2),
        root / "headers",
        root / "bitcode/lib/amdgcn/bitcode",
        hip_flags=(f"--rocm-path={root}", "-isystem", str(root / "headers")),
        link_flags=("-fuse-ld=lld",),
    )
