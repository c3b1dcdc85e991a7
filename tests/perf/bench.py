"""Times the tool against its peers, as ratios of CPU time taken in the same run.

Usage: bench.py [history] [wide] [summary] [start]. It exits 1 if a target is missed.
"""

import os
import random
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import peers
from make_project import HEADER, make_project, trace_row

BIN = Path(sys.executable).parent
BUILD = [BIN / "mkdocs", "build", "--strict", "--quiet"]
missed = []


@dataclass
class Cost:
    seconds: float
    mebibytes: float


def cost(argv, folder, repeats=1):
    """The least of several runs, since noise only ever adds."""
    costs = []
    for _ in range(repeats):
        # A clean folder each time: emptying the last site is no part of building one.
        for built in ("site", "html"):
            subprocess.run(["rm", "-rf", folder / built], check=True)
        child = subprocess.Popen(argv, cwd=folder, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        assert status == 0, argv
        costs.append(Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024))
    return min(costs, key=lambda each: each.seconds)


def report(what, value, limit, detail=""):
    missed.extend([what] * (value > limit))
    print(
        f"{what:58}{value:8.2f}  (at most {limit}) {'MISSED' * (value > limit)} {detail}",
        flush=True,
    )


def ratio(what, ours, theirs, limit):
    report(
        what, ours.seconds / theirs.seconds, limit, f"{ours.seconds:.2f} s / {theirs.seconds:.2f} s"
    )


def build(work, kernels, runs):
    folder = work / f"{kernels}x{runs}"
    # In another process, because a child's peak memory starts from its parent's.
    subprocess.run(
        [sys.executable, make_project.__code__.co_filename, str(kernels), str(runs), folder],
        check=True,
    )
    built = cost(BUILD, folder, 2)
    return built, sum(
        path.stat().st_size for path in (folder / "site").rglob("*") if path.is_file()
    )


def scaling(name, small, large):
    ratio(f"{name}: time, from a tenth of the size", large[0], small[0], 11)
    report(f"{name}: site size, from a tenth of the size", large[1] / small[1], 11)


def history(work):
    large = build(work, 100, 200)
    peers.asv_project(100, 200, work / "asv")
    ratio(
        "100 x 200: build / asv publish",
        large[0],
        cost([BIN / "asv", "publish", "--no-pull"], work / "asv", 2),
        4,
    )
    report("100 x 200: MiB", large[0].mebibytes, 400)
    scaling("100 x 200", build(work, 10, 200), large)


def wide(work):
    large = build(work, 1000, 1)
    peers.material_project(1000, work / "material")
    ratio("1,000 x 1: build / stock Material", large[0], cost(BUILD, work / "material", 2), 3)
    scaling("1,000 x 1", build(work, 100, 1), large)


def write_trace(path, rows):
    rng = random.Random(0)
    names = [
        f"void at::kernel_{k}<{'at::native::Functor<float>, ' * rng.randint(2, 8)}int>(float*, int)"
        for k in range(50)
    ]
    with path.open("w") as file:
        file.write(HEADER)
        for index in range(rows):
            start = 3_599_977_333_000_001 + index * 100_003
            file.write(trace_row(index, rng.choice(names), start, rng.randint(2000, 90_000)))


def summary(work):
    trace = work / "trace.csv"
    write_trace(trace, 10**6)
    ours = cost([BIN / "collect", "summary", trace], work, 3)
    ratio(
        "a million rows: summary / pandas read",
        ours,
        cost([sys.executable, "-c", peers.PANDAS_READ, trace], work, 3),
        2,
    )
    report("a million rows: MiB", ours.mebibytes, 250)
    write_trace(trace, 10**7)
    report("ten million rows: MiB", cost([BIN / "collect", "summary", trace], work).mebibytes, 1024)


def start(work):
    floor = cost([sys.executable, "-c", "import click"], work, 20)
    ratio("collect --help / import click", cost([BIN / "collect", "--help"], work, 20), floor, 3)


if __name__ == "__main__":
    every = {bench.__name__: bench for bench in (start, summary, wide, history)}
    for name in sys.argv[1:] or every:
        with tempfile.TemporaryDirectory() as scratch:
            every[name](Path(scratch))
    sys.exit(bool(missed))
