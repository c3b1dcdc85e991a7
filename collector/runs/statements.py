"""Retracts, purges, accepts and signs stored runs. Each adds a record, and commits it."""

import contextlib
import shutil
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from collector.analysis.comparability import series_address
from collector.benchmarks.loading import require_name
from collector.model import units
from collector.model.errors import CollectorError, InputError
from collector.model.manifest import FORMAT_VERSION
from collector.model.statement import MAX_REASON_CHARACTERS, Statement, StatementKind
from collector.results.catalogue import load_catalogue
from collector.results.reading import read_result
from collector.store.commits import Warn, commit
from collector.store.committer import Committer
from collector.store.drafts import draft_run
from collector.store.project import Project
from collector.store.runs import (
    Run,
    StoredRecord,
    StoredStatement,
    checked_contents,
    load_folder,
    load_run,
    run_folders,
)
from collector.store.signature_files import signature_files
from collector.store.signing import sign_folders
from collector.toolchain import git


def retract(project: Project, folder: Path, reason: str, committer: Committer) -> StoredStatement:
    run = load_run(folder)
    stored = _left_uncommitted(project, folder, "retraction", committer)
    if stored is None:
        _refuse_repeat(project, folder, ("retraction",))
        stored = _store(project, folder, "retraction", reason, _series_address(run))
    committer.add_statements([stored])
    return stored


def accept(project: Project, folder: Path, reason: str, committer: Committer) -> StoredStatement:
    run = load_run(folder)
    stored = _left_uncommitted(project, folder, "acceptance", committer)
    if stored is None:
        _refuse_repeat(project, folder, ("retraction", "acceptance"))
        if run.manifest.purpose != "benchmark":
            raise InputError(
                f"Run {run.id} is a {run.manifest.purpose} run, which is in no history.",
                "Name the run that `collect audit --fail-if-slower` names.",
            )
        stored = _store(project, folder, "acceptance", reason, _series_address(run))
    committer.add_statements([stored])
    return stored


def declare_same_work(
    project: Project, folder: Path, reason: str, committer: Committer
) -> StoredStatement:
    """Answers the finding `different_work`, for a run whose launches were only retuned."""
    run = load_run(folder)
    stored = _left_uncommitted(project, folder, "same_work", committer)
    if stored is None:
        _refuse_repeat(project, folder, ("retraction", "same_work"))
        is_benchmark = run.manifest.purpose == "benchmark"
        findings = read_result(run, project.settings).findings if is_benchmark else ()
        if not any(found.code == "different_work" and found.undermines for found in findings):
            raise InputError(
                f"Nothing casts doubt on the work of run {run.id}.", "Nothing was recorded."
            )
        stored = _store(project, folder, "same_work", reason, _series_address(run))
    committer.add_statements([stored])
    return stored


def purge(
    project: Project, folder: Path, reason: str, committer: Committer
) -> list[StoredStatement]:
    """Deletes a run and its counter runs, which hold the same names, and records that it did.

    `folder` may hold a damaged run, or a statement.
    """
    siblings = _readable(project, folder.parent.name)
    own = next((other for other in siblings if other.folder == folder), None)
    counters = [
        run.folder
        for run in siblings
        if isinstance(run, Run) and run.manifest.extends == folder.name
    ]
    address = _series_address(own) if isinstance(own, Run) else None
    stored = [_store(project, folder, "purge", reason, address)]
    stored += [_store(project, other, "purge", reason, None) for other in counters]
    signatures, removed = signature_files(project), []
    for gone in (folder, *counters):
        shutil.rmtree(gone)
        for file in signatures.get(gone, ()):
            file.unlink()
        removed += [gone, *signatures.get(gone, ())]
    committer.add_statements(stored, removed)
    return stored


def sign(
    project: Project, folders: Sequence[Path], key: Path, commits: bool, warn: Warn
) -> list[Path]:
    """With no `folders`, everything that is unsigned and not retracted. Returns what it signed."""
    if folders:
        for loaded in map(load_folder, folders):
            if isinstance(loaded, Run):
                checked_contents(loaded)
    else:
        catalogue = load_catalogue(project)
        folders = [f for f in catalogue.signable if not catalogue.standing(f).signatures]
    files = sign_folders(folders, key)
    if commits and files:
        # In a clone, the signature of a run that git lacks would look like a deleted run.
        ready = [file for file, run in zip(files, folders, strict=True) if git.is_committed(run)]
        if len(ready) < len(files):
            waiting = units.counted(len(files) - len(ready), "signature")
            warn(f"{waiting} not committed: commit each with its run, which git lacks.")
        if ready:
            commit(project, ready, f"Sign {units.counted(len(ready), 'run')}", warn)
    return list(folders)


def _readable(project: Project, kernel: str) -> list[StoredRecord]:
    found = []
    for folder in run_folders(project, kernel):
        with contextlib.suppress(CollectorError):
            found.append(load_folder(folder))
    return found


def _left_uncommitted(
    project: Project, folder: Path, says: StatementKind, committer: Committer
) -> StoredStatement | None:
    """The statement that an earlier try stored but did not commit, if there is one."""
    for other in _readable(project, folder.parent.name):
        if isinstance(other, StoredStatement):
            is_same = (other.statement.run, other.statement.says) == (folder.name, says)
            if is_same and committer.has_yet_to_commit(other.folder):
                return other
    return None


def _refuse_repeat(project: Project, folder: Path, kinds: Sequence[StatementKind]) -> None:
    for other in _readable(project, folder.parent.name):
        said = other.statement if isinstance(other, StoredStatement) else None
        if said and said.run == folder.name and said.says in kinds:
            raise InputError(
                f"Run {said.run} is {said.participle} already: {said.reason}",
                "Nothing was recorded. A statement, like a run, is never changed.",
            )


def _series_address(run: Run) -> str | None:
    return series_address(run.manifest) if run.manifest.purpose == "benchmark" else None


def _store(
    project: Project, folder: Path, says: StatementKind, reason: str, address: str | None
) -> StoredStatement:
    reason = reason.strip()
    if not 0 < len(reason) <= MAX_REASON_CHARACTERS:
        raise InputError(
            f"--reason must have 1 to {MAX_REASON_CHARACTERS:,} characters.",
            "Say in a sentence why; readers of the site will see it.",
        )
    statement = Statement(
        format=FORMAT_VERSION,
        kernel=require_name(folder.parent.name),
        says=says,
        run=require_name(folder.name),
        reason=reason,
        stored_at=datetime.now(UTC),
        series_address=address,
    )
    with draft_run(project) as draft:
        return draft.publish_statement(statement)
