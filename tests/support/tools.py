"""Finds what some tests need from outside: system tools, and other people's profiles."""

import os
import shutil
from pathlib import Path

ROOT = Path(__file__).parents[2]
TOOLS = ROOT / ".tools"
CORPUS = Path(os.environ.get("KERNEL_EVIDENCE_CORPUS", ROOT.parent / "shared" / "corpus"))
# Taken before any test puts a stand-in on it.
_PATH = os.pathsep.join([str(TOOLS / "bin"), os.environ["PATH"], "/usr/sbin"])


def find(name):
    if name == "axe-core":
        script = TOOLS / "node_modules" / "axe-core" / "axe.min.js"
        return script if script.is_file() else None
    found = shutil.which(name, path=_PATH)
    return found and Path(found)
