"""Measures a command's CPU time and memory, and reports it against a target."""

import contextlib
import os
import re
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

BIN = Path(sys.executable).parent
REPEATS = 5
missed = []


@dataclass
class Cost:
    """CPU time and wall time for each run, and the median of their peak memory."""

    seconds: list[float]
    wall_seconds: list[float]
    mebibytes: float

    @property
    def median(self):
        return statistics.median(self.seconds)

    def __str__(self):
        spread = f"{min(self.seconds):.2f} to {max(self.seconds):.2f}"
        return f"{self.median:.2f} s ({spread}; wall {statistics.median(self.wall_seconds):.2f})"


@dataclass
class Command:
    """`before` readies the folder for each run, and is not timed.

    Time always counts a command's children. With `has_workers`, so does memory.
    """

    argv: list
    folder: Path
    before: Callable[[], None] = lambda: None
    has_workers: bool = False


def mebibytes_with_children(pid):
    """What they hold now, with a page that they share counted once. Zero with no child."""
    with contextlib.suppress(OSError, TypeError):
        if children := Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
            texts = (Path(f"/proc/{each}/smaps_rollup").read_text() for each in (pid, *children))
            return sum(int(re.search(r"Pss: +(\d+)", text)[1]) for text in texts) / 1024
    return 0


def peak_with_children(pid, has_ended):
    peak = 0
    while not has_ended.wait(0.25):
        peak = max(peak, mebibytes_with_children(pid))
    return peak


def costs(*commands, repeats=REPEATS):
    """They take turns, since a shared machine's speed drifts from one minute to the next."""
    seconds, walls, peaks = ([[] for _ in commands] for _ in range(3))
    for _ in range(repeats):
        for place, command in enumerate(commands):
            command.before()
            start = time.perf_counter()
            child = subprocess.Popen(command.argv, cwd=command.folder, stdout=subprocess.DEVNULL)
            with ThreadPoolExecutor() as watcher:
                has_ended = threading.Event()
                together = watcher.submit(peak_with_children, child.pid, has_ended)
                try:
                    _, status, usage = os.wait4(child.pid, 0)
                finally:
                    has_ended.set()
            walls[place].append(time.perf_counter() - start)
            assert status == 0, command.argv
            seconds[place].append(usage.ru_utime + usage.ru_stime)
            peaks[place].append(
                max(usage.ru_maxrss / 1024, command.has_workers * together.result())
            )
    return [Cost(*each) for each in zip(seconds, walls, map(statistics.median, peaks), strict=True)]


def report(what, value, limit, detail=""):
    missed.extend([what] * (value > limit))
    verdict = "MISSED" * (value > limit)
    print(f"{what:58}{value:8.2f}  (at most {limit}) {verdict} {detail}", flush=True)


def ratio(what, ours, theirs, limit):
    report(what, ours.median / theirs.median, limit, f"{ours} / {theirs}")


def for_scale(what, ours, theirs):
    """A ratio that has no target."""
    print(f"{what:58}{ours.median / theirs.median:8.2f}  {ours} / {theirs}", flush=True)
