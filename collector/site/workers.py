"""Shares work among the cores, in forked copies of this process."""

import contextlib
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from typing import Any, TypeVar

Done = TypeVar("Done")
_work: Callable[[str], Any]


def usable_cores() -> int:
    """One where forking is unsafe: on macOS, and beside other threads, as in `mkdocs serve`."""
    can_fork = sys.platform == "linux" and threading.active_count() == 1
    return len(os.sched_getaffinity(0)) if can_fork else 1


def done_by_workers(
    work: Callable[[str], Done], names: Sequence[str], workers: int
) -> Iterator[tuple[str, Done]]:
    """Leaves out each name that fails, so that the caller meets its error by doing it again."""
    # The first stands for a worker that was killed, and the others for a system that starts none.
    with contextlib.suppress(BrokenExecutor, OSError, NotImplementedError):
        pool = ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _start, (work,))
        try:
            for name, done in zip(names, pool.map(_do, names), strict=True):
                if done is not None:
                    yield name, done
        finally:
            pool.shutdown(cancel_futures=True)


def _start(work: Callable[[str], Any]) -> None:
    global _work
    _work = work
    # The parent answers Ctrl-C. If it is killed, a worker would otherwise wait for ever.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_the_parent, daemon=True).start()


def _end_with_the_parent() -> None:
    multiprocessing.parent_process().join()  # type: ignore[union-attr]
    os._exit(1)


def _do(name: str) -> Any:
    try:
        return _work(name)
    except Exception:
        # Not every error can be unpickled, and one that cannot would stop all the workers.
        return None
