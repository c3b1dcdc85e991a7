"""Shares the cores among long jobs, each of which would use all that it can see."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from threading import Event, Lock
from typing import TypeVar

from collector.builds.compiling import in_parallel
from collector.toolchain import process

T = TypeVar("T")
# Programs come with sizes meant for a GPU, and the executor keeps more than one copy of a buffer.
_MEMORY_FOR_A_JOB = 3 * 2**30


def on_cores_of_their_own(jobs: Sequence[Callable[[], T]]) -> list[T]:
    """A job's threads and processes inherit its cores, so its time limits mean what they say."""
    free = sorted(os.sched_getaffinity(0))[: process.usable_cpus()]
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    workers = max(1, min(len(free), len(jobs), memory // _MEMORY_FOR_A_JOB))
    waiting, lock, has_stopped = iter(enumerate(jobs)), Lock(), Event()
    results: dict[int, T] = {}

    def work(cores: Sequence[int]) -> None:
        os.sched_setaffinity(0, cores)
        try:
            while not has_stopped.is_set():
                with lock:
                    if (job := next(waiting, None)) is None:
                        return
                results[job[0]] = job[1]()
        except BaseException:
            has_stopped.set()
            raise

    in_parallel([partial(work, free[first::workers]) for first in range(workers)])
    return [results[number] for number in range(len(jobs))]
