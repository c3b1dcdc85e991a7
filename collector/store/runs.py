"""Reads run folders, and checks their files against their manifests."""

import contextlib
import hashlib
import json
import os
import stat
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
_MAX_DEPTH = 12
_BLOCK = 2**15
RESTORE = "Restore it from git (git checkout -- PATH), or remove the whole run."


@dataclass(frozen=True, slots=True, eq=False)
class Run:
    folder: Path
    manifest: Manifest

    @property
    def id(self) -> str:
        return self.folder.name


def sha256_of(path: Path) -> str:
    return _hashed(str(path))[0]


def _hashed(path: str) -> tuple[str, bytes | None]:
    """With the content, where it is one block. file_digest's buffer costs more than such a file."""
    with open(path, "rb", buffering=0) as file:
        whole: bytes | None = file.read(_BLOCK)
        digest = hashlib.sha256(whole or b"")
        while block := file.read(_BLOCK):
            digest.update(block)
            whole = None
    return digest.hexdigest(), whole


def run_folders(project: Project, kernel: str | None = None) -> Iterator[Path]:
    for parent in _subfolders(project.runs):
        if kernel in (None, parent.name):
            yield from _subfolders(parent)


def load_run(folder: Path) -> Run:
    file = f"{folder}/{MANIFEST_FILE}"
    try:
        status = os.lstat(file)
    except FileNotFoundError:
        status = None
    if status is None or not stat.S_ISREG(status.st_mode):
        raise CheckError(f"{file} is missing, or is not a regular file.", RESTORE)
    if status.st_size > MAX_MANIFEST_BYTES:
        raise InputError(f"{file} is larger than {size(MAX_MANIFEST_BYTES)}.", RESTORE)
    with open(file, "rb", buffering=0) as stream:
        text = stream.readall()
    try:
        manifest = Manifest.model_validate_json(text.removeprefix(b"\xef\xbb\xbf"))
    except ValidationError as error:
        _refuse_newer_format(file, text)
        problems = "\n".join(f"  {problem}" for _, problem in explain(error, Manifest)[:10])
        raise CheckError(f"{file} is not a valid manifest:\n{problems}", RESTORE) from None
    if manifest.kernel != folder.parts[-2]:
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
            checked_contents(run)
            runs.append(run)
    return sorted(runs, key=lambda run: run.manifest.stored_at)


def checked_contents(run: Run) -> dict[str, bytes]:
    """The small raw files, so that they are read only once. Names each damaged file, if any."""
    folder, present = str(run.folder), regular_files(run.folder)
    problems, contents = [], {}
    for path, stored in run.manifest.files.items():
        if stored.url:
            continue
        if path not in present:
            problems.append(f"{folder}/{path} is missing, or is not a regular file.")
            continue
        digest, data = _hashed(f"{folder}/{path}")
        if digest != stored.sha256:
            problems.append(f"{folder}/{path} was altered: its SHA-256 is not the stored one.")
        elif data is not None:
            contents[path] = data
    if problems:
        raise CheckError("\n".join(problems), RESTORE)
    return contents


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
                if prefix.count("/") > _MAX_DEPTH:
                    raise CheckError(f"{entry.path} is nested too deeply.", RESTORE)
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


def _refuse_newer_format(file: str, text: bytes) -> None:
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
