"""Runs a tool in its own process group, so that nothing it starts can outlive it or us."""

import contextlib
import os
import shlex
import shutil
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from collector.model.errors import TimedOutError, ToolError
from collector.model.redacting import without_secrets
from collector.toolchain.remedies import machine_remedy

MAX_CAPTURE_BYTES = 8 * 2**20
_LINES_IN_ERRORS = 12
# Kills the tool's process group when its pipe closes, which happens even if we get SIGKILL.
_WATCHDOG = 'read _ || kill -s KILL -- "-$0"'

_stopping = threading.Event()


@dataclass(frozen=True)
class Finished:
    status: int
    stdout: bytes
    stderr: bytes
    timed_out_after: float | None = None
    log: Path | None = None
    seconds: float = 0

    @property
    def ok(self) -> bool:
        return self.status == 0 and self.timed_out_after is None

    @property
    def was_stopped(self) -> bool:
        """Whether something else killed it: a scheduler, a shutdown, or a lack of memory."""
        stops = (signal.SIGHUP, signal.SIGINT, signal.SIGKILL, signal.SIGTERM)
        return not self.timed_out_after and any(self.status in (-n, 128 + n) for n in stops)

    @property
    def text(self) -> str:
        return (self.stdout + b"\n" + self.stderr).decode(errors="replace").strip()

    @property
    def ending(self) -> str:
        if self.timed_out_after is not None:
            return f"timed out after {self.timed_out_after:g} s and was killed"
        if self.status < 0:
            return f"was killed by signal {-self.status} ({signal.strsignal(-self.status)})"
        return f"exited with status {self.status}"

    def error(self, cause: str, remedy: str, kind: type[ToolError] | None = None) -> ToolError:
        """An error that quotes the output. A known fault of the machine replaces `remedy`."""
        lines = [line for line in without_secrets(self.text).splitlines() if line.strip()]
        # A compiler's first error matters most; for other tools, show the last lines.
        first = next((i for i, line in enumerate(lines) if "error:" in line), -_LINES_IN_ERRORS)
        shown = "".join(f"\n  {line[:300]}" for line in lines[first:][:_LINES_IN_ERRORS])
        cause += shown + (f"\nLog: {self.log}" if self.log else "")
        if known := machine_remedy(self.text):
            return ToolError(cause, known)
        if self.was_stopped:
            return ToolError(
                cause, "Something else stopped it. Check the free memory, and try again."
            )
        return (kind or (TimedOutError if self.timed_out_after else ToolError))(cause, remedy)

    def require(self, what: str, remedy: str, kind: type[ToolError] | None = None) -> "Finished":
        if not self.ok:
            raise self.error(f"{what} {self.ending}.", remedy, kind)
        return self


def run(
    argv: Sequence[str | Path],
    *,
    timeout: float,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    log: Path | None = None,
    meanwhile: Callable[[], None] | None = None,
    may_outlive_us: bool = False,
    stdin: IO[bytes] | None = None,
    keeps_all: bool = False,
) -> Finished:
    """`meanwhile` is called until the tool ends. Long output is cut to its end by default."""
    words = [str(word) for word in argv]
    if _stopping.is_set():
        raise KeyboardInterrupt
    # Files, not pipes: a stray grandchild that holds a pipe open would hang the reader.
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        started = time.perf_counter()
        try:
            child = subprocess.Popen(
                words,
                stdin=stdin or subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                cwd=cwd,
                env=env,
                start_new_session=True,
            )
        except OSError as error:
            raise ToolError(
                f"{words[0]} could not be started: {error.strerror}.",
                "Check that it exists and is executable.",
            ) from None
        finished = False
        try:
            if may_outlive_us:
                finished = _wait(child, timeout, None)
                if not finished:
                    _signal(child.pid, signal.SIGTERM)
            else:
                finished = _wait_guarded(child, timeout, meanwhile)
        finally:
            seconds = time.perf_counter() - started
            stdout, stderr = _captured(out, keeps_all), _captured(err, keeps_all)
            if log:
                _append(log, words, child.returncode, stdout + stderr)
    return Finished(
        child.returncode or 0, stdout, stderr, None if finished else timeout, log, seconds
    )


def run_on_terminal(argv: Sequence[str], cwd: Path) -> int:
    """Runs a tool attached to the terminal, so that it can ask for a password."""
    return subprocess.run(argv, cwd=cwd, stdout=2, check=False).returncode


@contextlib.contextmanager
def deferring_interrupts() -> Iterator[None]:
    """Ctrl-C or pre-emption takes effect once the block has ended."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    received: list[int] = []
    numbers = {signal.SIGINT, signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)}
    before = {each: signal.signal(each, lambda n, _: received.append(n)) for each in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
        if received:
            signal.raise_signal(received[0])


@contextlib.contextmanager
def interrupting_other_threads() -> Iterator[None]:
    """Within the block, other threads' tools stop as on Ctrl-C, which only this thread gets."""
    _stopping.set()
    try:
        yield
    finally:
        _stopping.clear()


def _wait_guarded(
    child: "subprocess.Popen[bytes]", timeout: float, meanwhile: Callable[[], None] | None
) -> bool:
    watchdog = None
    try:
        watchdog = subprocess.Popen(
            ["/bin/sh", "-c", _WATCHDOG, str(child.pid)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        return _wait(child, timeout, meanwhile)
    finally:
        # Straight to SIGKILL: rocprofv3 can deadlock in its handler for SIGTERM.
        _signal(child.pid, signal.SIGKILL)
        if watchdog:
            watchdog.communicate(b"\n")
        # A process stuck in the GPU driver cannot be reaped, and must not hang us too.
        with contextlib.suppress(subprocess.TimeoutExpired):
            child.wait(10)


def _wait(
    child: "subprocess.Popen[bytes]", timeout: float, meanwhile: Callable[[], None] | None
) -> bool:
    deadline = time.monotonic() + timeout
    while child.poll() is None:
        if _stopping.is_set():
            raise KeyboardInterrupt
        if time.monotonic() > deadline:
            return False
        if meanwhile:
            meanwhile()
        time.sleep(0.1 if meanwhile else 0.004)
    return True


def _signal(group: int, number: int) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(group, number)


def _captured(file: IO[bytes], keeps_all: bool) -> bytes:
    length = file.seek(0, os.SEEK_END)
    kept = length if keeps_all else min(length, MAX_CAPTURE_BYTES)
    file.seek(length - kept)
    return file.read(kept)


def _append(log: Path, words: list[str], status: int | None, output: bytes) -> None:
    text = f"$ {shlex.join(words)}\n{output.decode(errors='surrogateescape')}"
    entry = f"{without_secrets(text)}[status {status}]\n\n"
    # On a full disk the tool's own failure is the better thing to report.
    with contextlib.suppress(OSError), log.open("ab") as file:
        file.write(entry.encode(errors="surrogateescape"))


def usable_cpus() -> int:
    """The CPUs that this process may use. A container or Slurm job may not have them all."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    given = os.environ.get("SLURM_CPUS_PER_TASK", "")
    return max(1, min(int(given), allowed or 1) if given.isdigit() else allowed or 1)


def tool_named_by(variable: str, name: str) -> Path | None:
    """The executable that an environment variable names: None if unset, an error if wrong."""
    named = os.environ.get(variable)
    found = named and shutil.which(os.path.expanduser(named))  # noqa: PTH111
    if named and not found:
        raise ToolError(
            f"{variable} is '{named}', which is not an executable file.",
            f"Point {variable} at {name}, or unset it.",
        )
    return Path(found).absolute() if found else None
