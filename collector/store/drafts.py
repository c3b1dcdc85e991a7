"""Writes a run under a temporary name and renames it, so that a run is whole or absent."""

import contextlib
import errno
import gzip
import hashlib
import json
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from collector.model.errors import InputError
from collector.model.manifest import (
    MANIFEST_FILE,
    Account,
    Manifest,
    StoredFile,
    Subject,
)
from collector.model.statement import Statement
from collector.store.privacy import Scrubber
from collector.store.project import Project
from collector.store.run_ids import id_of
from collector.store.runs import Run, StoredStatement, intact_runs, sha256_of

COMPRESS_ABOVE_BYTES = 4 * 2**20
# In every run, so that it holds wherever the folder is copied or merged.
GIT_ATTRIBUTES = "# Hashes cover every byte, so git must not change line ends.\n* -text\n"


def plain_name(name: str) -> str:
    """A file name that is safe in a manifest, a URL and every file system."""
    plain = re.sub(r"[^\w.+@=-]", "_", name, flags=re.ASCII)[-150:]
    return plain if re.match(r"\w", plain) else f"_{plain}"


@dataclass(frozen=True)
class Stored:
    run: Run
    is_new: bool


class Draft:
    """Everything that is stored passes through here, and is scrubbed unless it is added as raw."""

    def __init__(self, project: Project, folder: Path) -> None:
        self._project, self._folder = project, folder
        self._scrub = Scrubber(project.root)
        self.files: dict[str, StoredFile] = {}

    def add_text(self, path: str, data: bytes) -> str:
        return self.add_raw(path, self._scrub.in_bytes(data))

    def add_raw(self, path: str, data: bytes, extract_of: str | None = None) -> str:
        """Returns the path in the run, which gains .gz where the data is too large for git."""
        if len(data) > COMPRESS_ABOVE_BYTES and path.startswith("raw/"):
            path, data = f"{path}.gz", gzip.compress(data, 6, mtime=0)
        self._target(path).write_bytes(data)
        self.files[path] = StoredFile(
            sha256=hashlib.sha256(data).hexdigest(), extract_of=extract_of
        )
        return path

    def add_file(self, path: str, source: Path) -> str:
        if source.stat().st_size <= COMPRESS_ABOVE_BYTES or source.suffix in (".gz", ".xz"):
            shutil.copyfile(source, self._target(path))
        else:
            path = f"{path}.gz"
            with (
                source.open("rb") as plain,
                gzip.GzipFile(self._target(path), "wb", 6, mtime=0) as packed,
            ):
                shutil.copyfileobj(plain, packed)
        self.files[path] = StoredFile(sha256=sha256_of(self._folder / path))
        return path

    def add_link(self, path: str, source: Path, url: str) -> str:
        self._require_public(url)
        self.files[path] = StoredFile(sha256=sha256_of(source), url=url)
        return path

    def size_of(self, path: str) -> int:
        return (self._folder / path).stat().st_size

    def publish(
        self, subject: Subject, account: Account, measured_at: datetime | None = None
    ) -> Run:
        now = datetime.now(UTC)
        self._require_public(subject.claim_url or "")
        subject, account = self._scrub(subject), self._scrub(account)
        manifest = Manifest(
            format=account.least_format(subject),
            measured_at=measured_at or now,
            stored_at=now,
            files=self.files,
            **dict(subject),
            **dict(account),
        )
        folder = self._seal(manifest, manifest.measured_at)
        return Run(folder, manifest, sha256_of(folder / MANIFEST_FILE))

    def publish_once(
        self,
        subject: Subject,
        account: Account,
        measured_at: datetime | None = None,
        may_stand_in: Callable[[Path], bool] = lambda _: True,
    ) -> Stored:
        """A stored run that this would repeat, in all but when it was stored, takes its place."""
        fields = [*self._scrub(subject), *self._scrub(account), ("files", self.files)]
        for run in intact_runs(self._project, subject.kernel):
            manifest = run.manifest
            is_same = manifest.measured_at == (measured_at or manifest.stored_at) and all(
                getattr(manifest, key) == value for key, value in fields
            )
            if is_same and may_stand_in(run.folder):
                return Stored(run, is_new=False)
        return Stored(self.publish(subject, account, measured_at), is_new=True)

    def publish_statement(self, statement: Statement) -> StoredStatement:
        statement = self._scrub(statement)
        return StoredStatement(self._seal(statement, statement.stored_at), statement)

    def _require_public(self, url: str) -> None:
        """An address cannot be scrubbed, since it would stop working."""
        if self._scrub.leak_in(url) == "a secret":
            raise InputError(
                f"{self._scrub(url)} holds a secret, which the site would publish.",
                "Give an address that anyone can open without one.",
            )

    def _seal(self, record: Manifest | Statement, moment: datetime) -> Path:
        fields = {"format": record.format, **record.model_dump(mode="json", exclude_defaults=True)}
        text = f"{json.dumps(fields, indent=1, ensure_ascii=False)}\n".encode()
        (self._folder / MANIFEST_FILE).write_bytes(text)
        (self._folder / ".gitattributes").write_text(GIT_ATTRIBUTES, newline="\n")
        destination = self._project.runs / record.kernel / id_of(moment, text)
        destination.parent.mkdir(parents=True, exist_ok=True)
        _flush(self._folder)
        _rename(self._folder, destination)
        return destination

    def _target(self, path: str) -> Path:
        target = self._folder / path
        target.parent.mkdir(parents=True, exist_ok=True)
        return target


@contextlib.contextmanager
def draft_run(project: Project) -> Iterator[Draft]:
    with tempfile.TemporaryDirectory(dir=project.scratch("drafts")) as holder:
        folder = Path(holder) / "run"
        folder.mkdir()
        yield Draft(project, folder)


def _flush(folder: Path) -> None:
    """An instance can lose power after the rename and before its cache reaches the disk."""
    for path in folder.rglob("*"):
        if path.is_file():
            with path.open("r+b") as file:
                os.fsync(file.fileno())


def _rename(folder: Path, destination: Path) -> None:
    try:
        folder.rename(destination)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        with tempfile.TemporaryDirectory(prefix=".", dir=destination.parent) as holder:
            copy = Path(shutil.copytree(folder, Path(holder) / "run"))
            _flush(copy)
            copy.rename(destination)
