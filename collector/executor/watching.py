"""Keeps a result for as long as nothing that it was made from has changed.

The overlay lists every name that a compiler, a build tool or a program looks up, found or not.
So a result falls with a header, with a new file that hides one, or with a program's input.
"""

import contextlib
import functools
import hashlib
import os
import pickle
import re
import stat
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from collector.builds import pruning
from collector.builds.caching import key_of
from collector.builds.front_end.passes import TIMEOUT_S, FrontEnd, Unit
from collector.executor.building import CpuBuilder
from collector.executor.objects import ObjectCompiler, Objects
from collector.executor.overlaying import Overlay, Reads
from collector.toolchain.process import Finished

T = TypeVar("T")
# The folders in the cache that hold what a build tool generated. All others never change.
CONFIGURED = "configured-"
# Linux's CLOCK_REALTIME_COARSE, which gives files their times.
_CLOCK_OF_FILES = 5
# These differ with each terminal or CI job. No tool or program is given them.
_OF_THE_SESSION = re.compile(
    r"_|(OLD)?PWD|SHLVL|LINES|COLUMNS|(COLOR)?TERM\w*|\w*(SESSION|WINDOW|_PID|_TOKEN|_SOCK)\w*|STY"
    r"|(SSH|TMUX|VSCODE|KITTY|GNOME|DBUS|GITHUB|RUNNER|ACTIONS|CI|SLURM|PYTEST|JOURNAL)_\w+|TMUX"
    r"|HOSTNAME|INVOCATION_ID|GPG_TTY"
)


def steady_environment() -> dict[str, str]:
    return {name: os.environ[name] for name in os.environ if not _OF_THE_SESSION.fullmatch(name)}


class Memory:
    """Files within `root` count by their content, and others by their size and times."""

    def __init__(self, root: Path, front_end: FrontEnd) -> None:
        self._root, self._cache = root, front_end.cache.resolve()
        environment = sorted(steady_environment().items())
        self._settings = key_of(_own_source(), _processor(), front_end.clang, root, environment)

    def recalled(
        self,
        key: object,
        compute: Callable[[Reads], T],
        outer: Reads | None = None,
        is_usable: Callable[[T], bool] = lambda _: True,
    ) -> T:
        """`compute` notes what it reads. That goes into `outer` too, for a result made of this."""
        file = self._cache / f"result-{key_of(self._settings, key)}" / "result"
        pruning.note_use(file.parent)
        with contextlib.suppress(OSError, EOFError, pickle.UnpicklingError):
            reads, states, kept = pickle.loads(file.read_bytes())
            value: T = kept
            if self._states(reads) == states and is_usable(value):
                if outer is not None:
                    outer.update(reads)
                return value
        started, reads = time.clock_gettime_ns(_CLOCK_OF_FILES), Reads()
        try:
            value = compute(reads)
        finally:
            if outer is not None:
                outer.update(reads)
        reads = {each for each in reads if self._may_change(each[1])}
        states = self._states(reads)
        if not any(self._has_changed(use, name, started) for use, name in reads):
            file.parent.mkdir(exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=file.parent, delete=False) as new:
                pickle.dump((reads, states, value), new)
            Path(new.name).replace(file)
        return value

    def _may_change(self, name: str) -> bool:
        if name.startswith(f"{self._cache}/"):
            return name.startswith(f"{self._cache}/{CONFIGURED}")
        return not name.startswith(("/proc/", "/sys/", "/dev/"))

    def _states(self, reads: Reads) -> str:
        return key_of([self._state(use, name) for use, name in sorted(reads)])

    def _state(self, use: str, name: str) -> object:
        try:
            found = os.lstat(name)
            if stat.S_ISLNK(found.st_mode):
                return str(Path(name).readlink())
            if stat.S_ISDIR(found.st_mode):
                return sorted(os.listdir(name)) if use == "listed" else "folder"  # noqa: PTH208
            stamp = (found.st_mode, found.st_size, found.st_mtime_ns, found.st_ctime_ns)
            if stat.S_ISREG(found.st_mode) and name.startswith(
                (f"{self._root}/", f"{self._cache}/")
            ):
                return found.st_mode, _digest(name, stamp)
        except OSError:
            return None
        return stamp

    def _has_changed(self, use: str, name: str, since: int) -> bool:
        """Then the result may be of the file as it was. Our own temporary files come and go."""
        try:
            found = os.lstat(name)
        except OSError:
            return use != "missing" and name.startswith(f"{self._root}/")
        if name.startswith(f"{self._cache}/") or (stat.S_ISDIR(found.st_mode) and use == "found"):
            return False
        return use == "missing" or found.st_ctime_ns >= since


class WatchedFrontEnd(FrontEnd):
    """Notes in `reads` what each pass over a source file looks at."""

    def __init__(self, plain: FrontEnd, root: Path, overlay: Path, reads: Reads) -> None:
        vars(self).update(vars(plain))
        self._root, self._overlay, self._reads = root, overlay, reads

    def run_tool(self, argv: Sequence[str | Path], folder: Path) -> Finished:
        if folder != self._root:
            return super().run_tool(argv, folder)
        with tempfile.TemporaryDirectory() as work:
            overlay = Overlay(self._overlay, Path(work), folder, None, self._reads)
            return overlay.run_tool(argv, {**steady_environment(), "LC_ALL": "C"}, TIMEOUT_S)[0]


class WatchedBuilder(CpuBuilder):
    """Compiles a file only if something that it read has changed."""

    def __init__(self, plain: CpuBuilder, root: Path, memory: Memory, reads: Reads) -> None:
        vars(self).update(vars(plain))
        self._plain, self._root, self._memory, self.reads = plain, root, memory, reads
        self.front_end = self._watching(reads)

    def objects_of(self, compiler: ObjectCompiler, unit: Unit) -> Objects:
        def compute(reads: Reads) -> Objects:
            return replace(compiler, front_end=self._watching(reads)).compile(unit)

        def is_usable(objects: Objects) -> bool:
            for path in objects.paths:
                pruning.note_use(path.parent)
            return all(path.exists() for path in objects.paths)

        settings = {name: value for name, value in vars(compiler).items() if name != "front_end"}
        return self._memory.recalled((unit, settings), compute, self.reads, is_usable)

    def _watching(self, reads: Reads) -> FrontEnd:
        return WatchedFrontEnd(self._plain.front_end, self._root, self.runtime.overlay(), reads)


@functools.cache
def _digest(name: str, _stamp: object) -> str:
    with Path(name).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@functools.cache
def _own_source() -> str:
    files = sorted(Path(__file__).parents[1].rglob("*"))
    return key_of([p.read_bytes() for p in files if p.is_file() and p.suffix != ".pyc"])


@functools.cache
def _processor() -> list[str]:
    """Code is compiled for this machine's instructions, and a cache may move to another."""
    described = Path("/proc/cpuinfo").read_text("latin-1")
    return re.findall(r"(?m)^(?:flags|Features)\s*:.*", described)[:1]
