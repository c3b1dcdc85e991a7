"""Measures a command's CPU time and memory, and reports it against a target."""

import os
import statistics
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

BIN = Path(sys.executable).parent
REPEATS = 3
missed = []


@dataclass
class Cost:
    """A time for each run, and the median of their peak memory."""

    seconds: list[float]
    mebibytes: float

    @property
    def median(self):
        return statistics.median(self.seconds)

    def __str__(self):
        return f"{self.median:.2f} s ({min(self.seconds):.2f} to {max(self.seconds):.2f})"


def cost(argv, folder, repeats=REPEATS, before=None):
    """`before` readies the folder for each run, and is not timed."""
    seconds, peaks = [], []
    for _ in range(repeats):
        if before:
            before()
        child = subprocess.Popen(argv, cwd=folder, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        assert status == 0, argv
        seconds.append(usage.ru_utime + usage.ru_stime)
        peaks.append(usage.ru_maxrss / 1024)
    return Cost(seconds, statistics.median(peaks))


def report(what, value, limit, detail=""):
    missed.extend([what] * (value > limit))
    verdict = "MISSED" * (value > limit)
    print(f"{what:58}{value:8.2f}  (at most {limit}) {verdict} {detail}", flush=True)


def ratio(what, ours, theirs, limit):
    report(what, ours.median / theirs.median, limit, f"{ours} / {theirs}")


def for_scale(what, ours, theirs):
    """A ratio that has no target."""
    print(f"{what:58}{ours.median / theirs.median:8.2f}  {ours} / {theirs}", flush=True)
