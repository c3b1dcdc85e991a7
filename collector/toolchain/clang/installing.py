"""Installs those parts of the pinned toolchain that this machine lacks."""

import contextlib
import fcntl
import platform
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

from collector.model.errors import ToolError
from collector.toolchain import process
from collector.toolchain.clang import discovery, downloading, pins
from collector.toolchain.clang.discovery import VARIABLE
from collector.toolchain.clang.installation import Clang
from collector.toolchain.clang.pins import ToolchainPart
from collector.toolchain.clang.proof import prove

_ELSEWHERE = f"set {VARIABLE} to another folder"


class SetupProgress(Protocol):
    def step(self, text: str) -> None: ...

    def downloaded(self, part: ToolchainPart, size: int) -> None: ...


def set_up(progress: SetupProgress, installs_all: bool = False) -> Clang:
    if platform.system() != "Linux":
        raise ToolError(
            f"Kernels are checked only on Linux, and this is {platform.system()}.",
            "Use a Linux container or virtual machine. Importing and the site need no setup.",
        )
    folder = discovery.toolchain_folder()
    clang = _set_up_clang(folder, progress, installs_all)
    if not (folder / pins.LIBRARIES.folder).is_dir():
        try:
            install(pins.LIBRARIES, folder, progress)
        except ToolError as error:
            if installs_all:
                raise
            # A machine with ROCm and no network can still do everything else.
            progress.step(f"{error}\nUntil then, code that needs those headers is not judged.")
    return clang


def _set_up_clang(folder: Path, progress: SetupProgress, installs_all: bool) -> Clang:
    """Adds one part after another until the proof passes."""
    if not installs_all and (clang := discovery.rocm_clang()):
        prove(clang, f"Repair ROCm, or set {VARIABLE} to a new folder and run `collect setup`.")
        return clang
    # Said before anything is downloaded.
    if not discovery.compiler_for_pinned_hip(folder):
        _require_platform(pins.CLANG)
    for part in pins.PARTS:
        if (folder / part.folder).is_dir():
            continue
        if part is not pins.HIP and not installs_all:
            try:
                return _proven(folder)
            except discovery.NoToolchainError:
                pass
            except ToolError as error:
                progress.step(error.cause)
        install(part, folder, progress)
    return _proven(folder)


def _proven(folder: Path) -> Clang:
    parts = ", ".join(part.folder for part in pins.PARTS if (folder / part.folder).is_dir())
    remedy = f"Delete {parts} from {folder} and run `collect setup`. It needs glibc 2.28 or later."
    is_whole = all((folder / part.folder).is_dir() for part in pins.PARTS)
    if is_whole and not discovery.compiler_for_pinned_hip(folder):
        path, *_ = discovery.pinned_command(folder)
        process.run([path, "--version"], timeout=60).require(str(path), remedy)
        raise ToolError(f"The toolchain in {folder} is incomplete.", remedy)
    clang = discovery.pinned_clang(folder)
    prove(clang, remedy)
    return clang


def _require_platform(part: ToolchainPart) -> None:
    if part not in (pins.HIP, pins.LIBRARIES) and platform.machine() != "x86_64":
        raise ToolError(
            f"The pinned clang is for x86-64, and this machine is {platform.machine()}.",
            "Install clang 19 with lld, LLVM's tools and g++, and run `collect setup` again. "
            "On Debian or Ubuntu: apt install clang-19 lld-19 llvm-19 g++",
        )


def install(part: ToolchainPart, folder: Path, progress: SetupProgress) -> None:
    """The part is made under another name and then renamed, so it is never partial."""
    _require_platform(part)
    with _alone_in(folder, progress):
        if (folder / part.folder).is_dir():
            return
        work = folder / ".installing"
        shutil.rmtree(work, ignore_errors=True)
        if (free := shutil.disk_usage(folder).free) < part.disk_size:
            raise ToolError(
                f"Installing {part.title} takes {part.disk_size / 1e6:.0f} MB, and {folder} has "
                f"{free / 1e6:.0f} MB free.",
                f"Free some disk space, or {_ELSEWHERE}.",
            )
        work.mkdir()
        progress.step(f"Installing {part.title} ({part.size / 1e6:.0f} MB) in {folder}")
        try:
            made = downloading.unpack(part, work, lambda size: progress.downloaded(part, size))
            made.rename(folder / part.folder)
        finally:
            shutil.rmtree(work, ignore_errors=True)


@contextlib.contextmanager
def _alone_in(folder: Path, progress: SetupProgress) -> Iterator[None]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = (folder / ".lock").open("a")
    except OSError as error:
        raise ToolError(
            f"{folder} cannot be written: {error.strerror}.", f"Correct that, or {_ELSEWHERE}."
        ) from None
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            progress.step("Waiting for another `collect setup`")
            fcntl.flock(lock, fcntl.LOCK_EX)
        except OSError as error:
            raise ToolError(
                f"Files in {folder} cannot be locked: {error.strerror}.",
                f"Install on a local disk: {_ELSEWHERE}. That folder can then be copied here.",
            ) from None
        yield
