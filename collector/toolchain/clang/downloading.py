"""Downloads one part of the pinned toolchain, checks its hashes and unpacks it."""

import asyncio
import contextlib
import hashlib
import os
import shutil
import sys
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

from collector.model.errors import ToolError
from collector.toolchain import process
from collector.toolchain.clang import pins
from collector.toolchain.clang.discovery import VARIABLE
from collector.toolchain.clang.pins import Download, ToolchainPart

_TIMEOUT_S = 3 * 3600
_OFFLINE = (
    "Check the network, and run `collect setup` again. With no network, run `collect setup --all` "
    f"on another machine, copy the folder that it names, and set {VARIABLE} to the copy."
)
# Given the bytes that have arrived so far.
OnBytes = Callable[[int], None]


def unpack(part: ToolchainPart, work: Path, report: OnBytes) -> Path:
    """The part's folder, made inside `work`."""
    folder = work / part.folder
    done = 0
    for package in part.packages:
        _unpack_package(package, work, folder, lambda size, done=done: report(done + size))  # type: ignore[misc]
        done += package.size
    if part.wheel:
        _unpack_headers(part.wheel, work, folder, lambda size: report(done + size))
        # Laid out as ROCm is.
        (folder / "lib" / "amdgcn").rename(folder / "amdgcn")
    report(part.size)
    return folder


class _ReportingFile:
    def __init__(self, file: BinaryIO, report: OnBytes) -> None:
        self._file, self._report = file, report

    def write(self, data: bytes) -> None:
        self._file.write(data)
        self._report(self._file.tell())


def _unpack_package(package: Download, work: Path, folder: Path, report: OnBytes) -> None:
    """conda-forge's programs find their libraries by relative paths, so unpacking is enough."""
    from rattler import Channel, ChannelConfig, Client
    from rattler.package_streaming import download_to_writer, extract

    mirror = os.environ.get("CONDA_CHANNEL_ALIAS")
    archive = work / Path(package.name).name
    try:
        channel = Channel(
            "conda-forge", ChannelConfig(mirror.rstrip("/") + "/") if mirror else None
        )
        with archive.open("wb") as file:
            url, writer = channel.base_url + package.name, _ReportingFile(file, report)
            asyncio.run(download_to_writer(Client.default_client(), url, writer))
    except Exception as error:  # rattler's errors share no other base
        raise ToolError(
            f"{archive.name} could not be downloaded from conda-forge: {error}", _OFFLINE
        ) from None
    _require_hash(archive, package)
    # Each is unpacked by itself, since unpacking empties its folder first.
    unpacked = work / "package"
    try:
        extract(archive, unpacked)
    except Exception as error:
        raise ToolError(
            f"{archive.name} could not be unpacked: {error}",
            f"Free some disk space, or set {VARIABLE} to a folder on another disk.",
        ) from None
    shutil.rmtree(unpacked / "info")
    _merge(unpacked, folder)
    shutil.rmtree(unpacked)
    archive.unlink()


def _merge(source: Path, target: Path) -> None:
    target.mkdir(exist_ok=True)
    for entry in source.iterdir():
        if entry.is_dir() and not entry.is_symlink():
            _merge(entry, target / entry.name)
        else:
            entry.replace(target / entry.name)


def _unpack_headers(wheel: Download, work: Path, folder: Path, report: OnBytes) -> None:
    """pip downloads it, so that the user's index, proxy and certificates apply."""
    arriving = work / "pip"
    arriving.mkdir()

    def report_size() -> None:
        with contextlib.suppress(OSError):
            report(max((file.stat().st_size for file in arriving.rglob("*.whl")), default=0))

    words = ["download", "--quiet", "--no-deps", "--no-cache-dir", "--only-binary=:all:"]
    words += ["--disable-pip-version-check", "--no-input", *pins.WHEEL_TAGS, wheel.name]
    env = {**os.environ, "TMPDIR": str(arriving), "PIP_REQUIRE_VIRTUALENV": "0"}
    # The user's constraints are for what they install, and may name another Triton.
    env["PIP_CONSTRAINT"] = os.devnull
    argv = [sys.executable, "-m", "pip", *words]
    finished = process.run(argv, cwd=arriving, env=env, timeout=_TIMEOUT_S, meanwhile=report_size)
    finished.require(f"pip, downloading {wheel.name} for HIP's headers,", _OFFLINE)
    (file,) = arriving.glob("*.whl")
    _require_hash(file, wheel)
    with zipfile.ZipFile(file) as archive:
        headers = [name for name in archive.namelist() if name.startswith(pins.HEADERS_IN_WHEEL)]
        archive.extractall(arriving, headers)
    (arriving / pins.HEADERS_IN_WHEEL).rename(folder / "include")


def _require_hash(path: Path, download: Download) -> None:
    with path.open("rb") as file:
        found = hashlib.file_digest(file, "sha256").hexdigest()
    if found != download.sha256:
        raise ToolError(
            f"{path.name} is not the pinned file: its SHA-256 is {found}. It was not installed.",
            "Run `collect setup` again. If it happens again, a proxy or mirror changes the file.",
        )
