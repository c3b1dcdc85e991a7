"""Writes a run under a temporary name and renames it, so that a run is whole or absent."""

import contextlib
import errno
import gzip
import hashlib
import itertools
import json
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from collector.model import units
from collector.model.errors import InputError
from collector.model.manifest import (
    FORMAT_VERSION,
    MANIFEST_FILE,
    Account,
    Manifest,
    Masked,
    StoredFile,
    Subject,
)
from collector.model.port_check import PortCheck
from collector.model.redacting import SECRET
from collector.model.secret_rules import secrets_in
from collector.model.statement import Statement
from collector.store import held_runs, leaks, masking, port_checks
from collector.store.leaks import Leak
from collector.store.locks import exclusive
from collector.store.privacy import Scrubber
from collector.store.project import Project
from collector.store.run_ids import id_of
from collector.store.run_keys import key_of, same_runs
from collector.store.runs import (
    MAX_MANIFEST_BYTES,
    Run,
    StoredCheck,
    StoredStatement,
    checked_contents,
    sha256_of,
)
from collector.store.seals import seal

COMPRESS_ABOVE_BYTES = 4 * 2**20
# In every run, so that it holds wherever the folder is copied or merged.
GIT_ATTRIBUTES = "# Hashes cover every byte, so git must not change line ends.\n* -text\n"


def plain_name(name: str) -> str:
    """A file name that is safe in a manifest, a URL and every file system."""
    plain = re.sub(r"[^\w.+@=-]", "_", name, flags=re.ASCII)[-150:]
    return plain if re.match(r"\w", plain) else f"_{plain}"


@dataclass(frozen=True)
class Stored:
    """A run in the store, and whether this command added it or found it there."""

    run: Run
    is_new: bool


class Draft:
    """A run that is being written. Its manifest and `add_text` files are scrubbed of secrets.

    If a secret is left anywhere in it, it is held outside the store, and a LeakError is raised.
    Each `add` method returns the file's path in the run.
    """

    def __init__(self, project: Project, folder: Path) -> None:
        self._project, self._folder = project, folder
        self._scrub = Scrubber(project.root)
        self.files: dict[str, StoredFile] = {}
        self._withheld: set[str] = set()

    def add_text(self, path: str, data: bytes) -> str:
        text = data.decode(errors="surrogateescape")
        scrubbed = self._scrub.in_text(text, path)
        path = self.add_raw(path, scrubbed.encode(errors="surrogateescape"))
        if scrubbed != text:
            what: Masked = "secret" if scrubbed.count(SECRET) > text.count(SECRET) else "home path"
            self.files[path] = self.files[path].model_copy(update={"masked": (what,)})
        return path

    def add_raw(self, path: str, data: bytes, extract_of: str | None = None) -> str:
        """The path gains .gz where the data is too large for git."""
        if len(data) > COMPRESS_ABOVE_BYTES and path.startswith("raw/"):
            path, data = f"{path}.gz", gzip.compress(data, 6, mtime=0)
        path = self._vacant(path, hashlib.sha256(data).hexdigest())
        self._target(path).write_bytes(data)
        self.files[path] = StoredFile(
            sha256=hashlib.sha256(data).hexdigest(), extract_of=extract_of
        )
        return path

    def add_file(self, path: str, source: Path) -> str:
        path = self._vacant(path)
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

    def finds_secret(self, data: bytes, file_name: str) -> bool:
        text = data.decode(errors="surrogateescape")
        spans = secrets_in(text, file_name, self._scrub.secrets)
        found = (Leak(file_name, 0, kind, text[start:end]) for start, end, kind in spans)
        return bool(leaks.uncleared(self._project.runs, found))

    def withhold_hash(self, name: str) -> None:
        """Gives a file of the `definition` a keyed hash, against which no guess can be tested."""
        self._withheld.add(name)

    def publish(self, subject: Subject, account: Account) -> Run:
        """Stores the draft as a new run, measured now."""
        return self._store(self._screened(self._manifest(subject, account, None)))

    def publish_once(
        self, subject: Subject, account: Account, measured_at: datetime | None = None
    ) -> Stored:
        """Stores the draft, unless the store holds the same run already."""
        manifest = self._manifest(subject, account, measured_at)
        return self._earlier(manifest) or self._store_once(self._screened(manifest))

    def publish_held(self, run: Run, require_readable: Callable[[Run], None]) -> Stored:
        """Stores a copy of a held run, whose findings the user has all cleared or masked."""
        checked_contents(run)
        for path in (path for path, stored in run.manifest.files.items() if not stored.url):
            shutil.copyfile(run.folder / path, self._target(path))
        manifest = self._masked(run.manifest, held_runs.read_findings(run))
        require_readable(Run(self._folder, manifest, run.sha256))
        return self._store_once(manifest)

    def publish_statement(self, statement: Statement) -> StoredStatement:
        statement = self._scrub(statement)
        # The scrubber has taken any secret out of the reason, which is its only free text.
        folder = self._move_into(self._project, statement, statement.stored_at)
        return StoredStatement(folder, statement)

    def publish_check(
        self, check: PortCheck, sources: Mapping[str, bytes], private: Collection[str]
    ) -> tuple[StoredCheck, bool]:
        """Stores the check, unless the store holds the same. Also returns whether it is new."""
        if self._scrub(check.kernel) != check.kernel:
            raise InputError("The port's name looks like a secret.", "Choose another name.")
        # All its other text is free, so a secret is replaced, and nothing needs to be held.
        check = port_checks.scrubbed(self._project, check, sources, private)
        if len(_text_of(check)) > MAX_MANIFEST_BYTES:
            raise InputError(
                f"The check is not stored: its record is over {units.size(MAX_MANIFEST_BYTES)}.",
                "Check its subfolders one by one, each under a name of its own.",
            )
        with exclusive(self._project, "store"):
            if earlier := port_checks.earlier_check(self._project, check):
                return earlier, False
            folder = self._move_into(self._project, check, check.stored_at)
        return StoredCheck(folder, check, sha256_of(folder / MANIFEST_FILE)), True

    def _manifest(
        self, subject: Subject, account: Account, measured_at: datetime | None
    ) -> Manifest:
        now = datetime.now(UTC)
        self._require_public(subject.claim_url or "")
        hashes = {n: digest for n, digest in account.definition.items() if n not in account.outputs}
        withheld = {
            n: seal(self._project, hashes.pop(n)) for n in sorted(self._withheld & {*hashes})
        }
        account = account.model_copy(update={"definition": hashes, "withheld": withheld})
        # Another collector may have stored the name, in other case, while this one measured.
        subject = subject.model_copy(update={"kernel": self._project.spelling_of(subject.kernel)})
        return Manifest(
            format=FORMAT_VERSION,
            measured_at=measured_at or now,
            stored_at=now,
            files=self.files,
            **dict(self._scrub(subject)),
            **dict(self._scrub(account)),
        )

    def _screened(self, manifest: Manifest) -> Manifest:
        """The run with its home paths and known secrets masked. Holds it if it has any others."""
        if self._project.is_scratch:
            # A search's trial. What the search keeps of it is screened with the search.
            return manifest
        manifest = masking.mask_home_paths(self._project, self._folder, manifest)
        found = self._leaks(manifest)
        if not held_runs.undecided(self._project, manifest, found):
            return self._masked(manifest, found)
        held_runs.refuse_if_held(self._project, key_of(manifest))
        held_runs.write_findings(self._folder, found)
        folder = self._move_into(
            held_runs.holding_area(self._project), manifest, manifest.measured_at
        )
        raise held_runs.refusal(self._project, Run(folder, manifest, ""))

    def _leaks(self, manifest: Manifest) -> list[Leak]:
        # A number from the environment could be any timestamp.
        known = [value for value in self._scrub.secrets if not value.isdecimal()]
        contents = {MANIFEST_FILE: _text_of(manifest)}
        paths = [path for path, stored in manifest.files.items() if not stored.url]
        return leaks.leaks_in(self._folder, (*paths, MANIFEST_FILE), contents, known)

    def _masked(self, manifest: Manifest, found: Sequence[Leak]) -> Manifest:
        values = {leak.value for leak in leaks.uncleared(self._project.runs, found)}
        if not values:
            return manifest
        return masking.mask_secrets(self._project, self._folder, manifest, values)

    def _earlier(self, manifest: Manifest) -> Stored | None:
        earlier = next(same_runs(self._project, key_of(manifest)), None)
        return Stored(earlier, is_new=False) if earlier else None

    def _store_once(self, manifest: Manifest) -> Stored:
        with exclusive(self._project, "store"):
            return self._earlier(manifest) or Stored(self._store(manifest), is_new=True)

    def _store(self, manifest: Manifest) -> Run:
        folder = self._move_into(self._project, manifest, manifest.measured_at)
        return Run(folder, manifest, sha256_of(folder / MANIFEST_FILE))

    def _require_public(self, url: str) -> None:
        """Refuses an address with a secret in it: scrubbing it would break the link."""
        if url and secrets_in(url, known=self._scrub.secrets):
            raise InputError(
                f"{self._scrub(url)} holds a secret, which the site would publish.",
                "Give an address that anyone can open without one.",
            )

    def _move_into(
        self, store: Project, record: Manifest | Statement | PortCheck, moment: datetime
    ) -> Path:
        """Writes the manifest and renames the folder. Nothing enters a store any other way."""
        text = _text_of(record)
        (self._folder / MANIFEST_FILE).write_bytes(text)
        (self._folder / ".gitattributes").write_text(GIT_ATTRIBUTES, newline="\n")
        destination = store.runs / record.kernel / id_of(moment, text)
        destination.parent.mkdir(parents=True, exist_ok=True)
        _flush(self._folder)
        _rename(self._folder, destination)
        return destination

    def _vacant(self, path: str, sha256: str | None = None) -> str:
        """`path`, or one like it that no other file has, even where letter case is ignored."""
        if path in self.files and self.files[path].sha256 == sha256:
            return path
        *folders, name = path.split("/")
        place = self._folder
        for folder in folders:
            alike = (each for each in place.glob("*") if each.name.lower() == folder.lower())
            place = next(alike, place / folder)
        taken = {each.name.lower() for each in place.glob("*")}
        names = itertools.chain([name], (f"{number}_{name}" for number in itertools.count(2)))
        vacant = next(each for each in names if each.lower() not in taken)
        return (place / vacant).relative_to(self._folder).as_posix()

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


def _text_of(record: Manifest | Statement | PortCheck) -> bytes:
    fields = {"format": record.format, **record.model_dump(mode="json", exclude_defaults=True)}
    return f"{json.dumps(fields, indent=1, ensure_ascii=False)}\n".encode()


def _flush(folder: Path) -> None:
    """Writes the files to disk, so that a power cut after the rename cannot leave them empty."""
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
