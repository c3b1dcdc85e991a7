"""Reads run folders, and checks their files against their manifests."""

import contextlib
import hashlib
import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from collector.model.errors import CheckError, CollectorError, InputError
from collector.model.manifest import FORMAT_VERSION, MANIFEST_FILE, Manifest
from collector.model.record import explain
from collector.model.units import size
from collector.model.version import __version__
from collector.store.benchmarks import require_name
from collector.store.project import Project

MAX_MANIFEST_BYTES = 8 * 2**20
RESTORE = "Restore it from git (git checkout -- PATH), or remove the whole run."


@dataclass(frozen=True, slots=True, eq=False)
class Run:
    folder: Path
    manifest: Manifest

    @property
    def id(self) -> str:
        return self.folder.name


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def run_folders(project: Project, kernel: str | None = None) -> Iterator[Path]:
    for parent in _subfolders(project.runs):
        if kernel in (None, parent.name):
            yield from _subfolders(parent)


def load_run(folder: Path) -> Run:
    file = folder / MANIFEST_FILE
    if file.is_symlink() or not file.is_file():
        raise CheckError(f"{file} is missing, or is not a regular file.", RESTORE)
    with file.open("rb") as stream:
        text = stream.read(min(os.fstat(stream.fileno()).st_size, MAX_MANIFEST_BYTES) + 1)
    if len(text) > MAX_MANIFEST_BYTES:
        raise InputError(f"{file} is larger than {size(MAX_MANIFEST_BYTES)}.", RESTORE)
    try:
        manifest = Manifest.model_validate_json(text.removeprefix(b"\xef\xbb\xbf"))
    except ValidationError as error:
        _refuse_newer_format(file, text)
        problems = "\n".join(f"  {problem}" for _, problem in explain(error, Manifest)[:10])
        raise CheckError(f"{file} is not a valid manifest:\n{problems}", RESTORE) from None
    if manifest.kernel != folder.parent.name:
        raise CheckError(
            f"{file} is a run of '{manifest.kernel}', in the folder of '{folder.parent.name}'.",
            "Move the run back.",
        )
    require_name(folder.name)
    return Run(folder, manifest)


def intact_runs(project: Project, kernel: str) -> list[Run]:
    """Oldest first. A damaged run must not stop a paid measurement, so it is passed over."""
    runs = []
    for folder in run_folders(project, kernel):
        with contextlib.suppress(CollectorError):
            run = load_run(folder)
            runs += [] if altered_files(run) else [run]
    return sorted(runs, key=lambda run: run.manifest.stored_at)


def altered_files(run: Run) -> list[str]:
    """A sentence for each stored file that is missing or differs from its hash."""
    present = regular_files(run.folder)
    problems = []
    for path, stored in run.manifest.files.items():
        if stored.url:
            continue
        if path not in present:
            problems.append(f"{run.folder / path} is missing, or is not a regular file.")
        elif sha256_of(run.folder / path) != stored.sha256:
            problems.append(f"{run.folder / path} was altered: its SHA-256 is not the stored one.")
    return problems


def unlisted_files(run: Run) -> list[str]:
    """A sentence for each file that was added to the run. The site never publishes these."""
    added = regular_files(run.folder) - {MANIFEST_FILE, *run.manifest.files}
    visible = sorted(path for path in added if not path.rpartition("/")[2].startswith("."))
    return [f"{run.folder / path} is not in the run's manifest." for path in visible]


def regular_files(folder: Path | str, prefix: str = "") -> set[str]:
    """Refuses symbolic links: evidence may come from a stranger's pull request."""
    found = set()
    with os.scandir(folder) as entries:
        for entry in entries:
            _refuse_link(entry)
            if entry.is_dir(follow_symlinks=False):
                found |= regular_files(entry.path, f"{prefix}{entry.name}/")
            elif entry.is_file(follow_symlinks=False):
                found.add(prefix + entry.name)
    return found


def _subfolders(parent: Path) -> list[Path]:
    if not parent.is_dir():
        return []
    with os.scandir(parent) as entries:
        found = sorted(entries, key=lambda entry: entry.name)
    for entry in found:
        _refuse_link(entry)
    return [parent / e.name for e in found if e.is_dir() and not e.name.startswith(".")]


def _refuse_link(entry: os.DirEntry[str]) -> None:
    if entry.is_symlink():
        raise CheckError(f"{entry.path} is a symbolic link, which evidence may not hold.", RESTORE)


def _refuse_newer_format(file: Path, text: bytes) -> None:
    try:
        version = json.loads(text)["format"]
    except (ValueError, LookupError, TypeError, RecursionError):
        return
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(
            f"{file} has format version {version}, which is newer than the version "
            f"{FORMAT_VERSION} that kernel-evidence {__version__} reads.",
            "Upgrade kernel-evidence.",
        )
