"""Stores checks whose verdicts are given, with no compiler."""

from pathlib import Path

from collector.checks.judge import Checked, Judgement
from collector.checks.reporting.rows import rows_of
from collector.checks.storing import CheckToStore
from collector.executor.diagnostics import Diagnostic, Place
from collector.store.project import project_at
from collector.toolchain.clang.installation import Clang

CLANG = Clang(Path("clang++"), "19.1", (6, 2), Path(), Path())


def verdict(name, status="pass", code="right", summary="the same at 32 and 64 lanes", line=None):
    place = line and Place("a.cu", line)
    found = Diagnostic(code, summary, place, place, "use warpSize" if line else None)
    return Checked(name, name, Judgement(status, found), defined_at=Place("a.cu", 1))


def store_check(root, code, *results, name="port", options=()):
    """`code` is the checked folder. Returns the check's folder, and whether it is new."""
    results = [each.with_source_line(code) for each in results]
    to_store = CheckToStore(project_at(root), name, [code], [])
    stored, is_new = to_store.store(results, rows_of(results, code, code), code, options, CLANG)
    return stored.folder, is_new
