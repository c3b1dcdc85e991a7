"""Writes changed files as a patch for `git apply`, byte for byte."""

import difflib
import io
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from collector.toolchain import git


@dataclass(frozen=True)
class GitPatch:
    """`folder` is where to apply it. Elsewhere, git may pass over some files without a word."""

    text: bytes
    folder: Path


def patch_to(texts: Mapping[str, bytes], here: Path) -> GitPatch:
    files = {Path(name).resolve(): text for name, text in sorted(texts.items())}
    shared, here = Path(os.path.commonpath([file.parent for file in files])), here.resolve()
    top = git.top_level(shared)
    is_below = shared.is_relative_to(here) and git.top_level(here) == top
    root = top.resolve() if top else here if is_below else shared
    parts = (
        _of_file(file.relative_to(root), file.read_bytes(), new) for file, new in files.items()
    )
    return GitPatch(b"".join(parts), here if is_below else root)


def _of_file(name: Path, old: bytes, new: bytes) -> bytes:
    before, after = (_quoted(side + os.fsencode(name)) for side in (b"a/", b"b/"))
    sides = (io.BytesIO(text).readlines() for text in (old, new))
    lines = difflib.diff_bytes(difflib.unified_diff, next(sides), next(sides), before, after)
    unended = b"\n\\ No newline at end of file\n"
    body = b"".join(line if line.endswith(b"\n") else line + unended for line in lines)
    return b"diff --git %s %s\n%s" % (before, after, body) if body else b""


def _quoted(name: bytes) -> bytes:
    if re.fullmatch(rb"[\w./+-]+", name):
        return name
    return b'"%s"' % re.sub(rb'[^ -~]|["\\]', lambda found: b"\\%03o" % found[0][0], name)
