"""The one route from the store into git: sign, commit, push and confirm."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from collector.model.errors import CollectorError, ToolError, machine_error
from collector.model.manifest import SIMULATED
from collector.store.commits import Warn, commit
from collector.store.project import Project
from collector.store.pushing import confirm_remote, push
from collector.store.runs import Run, StoredCheck, StoredStatement
from collector.store.signature_files import signature_files
from collector.store.signing import sign_folders
from collector.toolchain import git


@dataclass(frozen=True)
class CommitOptions:
    """Whether to commit and to push what is stored, and the SSH key to sign it with, if any."""

    commits: bool = True
    pushes: bool = False
    key: Path | None = None


class Committer:
    """Takes one command's runs into git. It skips each step that is done, so it can be repeated."""

    def __init__(self, project: Project, options: CommitOptions, warn: Warn) -> None:
        self._project, self._options, self._warn = project, options, warn
        self._has_tried_push = False
        self._push_error: ToolError | None = None

    @contextlib.contextmanager
    def adding(self, run: Run) -> Iterator[None]:
        """Signs and commits `run` before the block, which shows it, and pushes after the block.

        So a failure to show a run cannot lose its commit, and a slow push does not hide its
        figures. A failed commit is raised after the block; a failed push is raised by `confirm`.
        """
        failure = None
        try:
            self._commit_run(run)
        except CollectorError as error:
            failure = error
        except OSError as error:
            failure = machine_error(error)
        yield
        if run.manifest.is_live:
            self.push()
        if failure:
            raise failure

    def confirm(self) -> str | None:
        """A sentence saying that the remote holds every run, or None if no push was tried.

        It tells the user to release a rented machine, so it raises if that would lose anything.
        """
        if self._push_error:
            raise self._push_error
        return confirm_remote(self._project) if self._has_tried_push else None

    def add_statements(
        self, stored: Sequence[StoredStatement], removed: Sequence[Path] = ()
    ) -> None:
        """Signs statements, and commits them together with the removal of any purged files."""
        said = stored[0].statement
        message = f"Record {said.says} of a run of {said.kernel}\n\nRun {said.run}. {said.reason}"
        self._sign_and_commit([each.folder for each in stored], message, removed)

    def add_check(self, stored: StoredCheck) -> None:
        check, folder = stored.check, stored.folder
        message = f"Record {check.data_source} of {check.kernel}\n\nCheck {folder.name}."
        self._sign_and_commit([folder], message)

    def add_false_alarms(self, files: Sequence[Path]) -> None:
        if files and self._options.commits:
            commit(self._project, files, "Record that a finding is no secret", self._warn)

    def has_yet_to_commit(self, folder: Path) -> bool:
        """Whether a commit is wanted and possible, and git does not hold this folder."""
        return self._options.commits and not git.refusal(folder) and not git.is_committed(folder)

    def _commit_run(self, run: Run) -> None:
        manifest = run.manifest
        if manifest.data_source == SIMULATED:
            # A simulation can be repeated at any time, so committing it is left to the user.
            self._signatures([run.folder])
            return
        what = "run" if manifest.purpose == "benchmark" else manifest.purpose
        message = f"Record {manifest.data_source} {what} of {manifest.kernel}\n\nRun {run.id}."
        self._sign_and_commit([run.folder], message)

    def _sign_and_commit(
        self, folders: Sequence[Path], message: str, removed: Sequence[Path] = ()
    ) -> None:
        """Commits even if signing fails, since a signature can be added later."""
        paths = [*folders, *removed]
        try:
            paths += self._signatures(folders)
        finally:
            if self._options.commits:
                commit(self._project, paths, message, self._warn)

    def _signatures(self, folders: Sequence[Path]) -> list[Path]:
        """The folders' signature files, made where one has none. Empty if no key was given."""
        if self._options.key is None:
            return []
        existing = signature_files(self._project)
        made = sign_folders([f for f in folders if f not in existing], self._options.key)
        return [*made, *(file for folder in folders for file in existing.get(folder, ()))]

    def push(self) -> None:
        """Pushes, if that is wanted. A failure is raised by `confirm`."""
        if not self._options.pushes:
            return
        # A push takes the earlier commits with it, so only the last one's failure matters.
        self._has_tried_push, self._push_error = True, None
        try:
            push(self._project)
        except ToolError as error:
            self._push_error = error
