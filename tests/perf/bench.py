"""Times the tool against its peers, as ratios of CPU time taken in the same run.

Usage: python -m tests.perf.bench [NAME...]. It exits 1 if a target is missed.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.perf import peers
from tests.perf.costs import BIN, cost, for_scale, missed, ratio, report
from tests.perf.made_up_traces import NVIDIA_WRITERS, write_pytorch_trace, write_rocprof_trace
from tests.perf.make_project import add_a_run, make_project

BUILD = [BIN / "mkdocs", "build", "--strict", "--quiet"]
PROGRAM = """#include <cuda_runtime.h>
#include <cstdlib>
__global__ void twice(float* x, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) x[i] = 2.0f * i;
}
int main(int, char** argv) {
  const int n = atoi(argv[1]);
  float* x;
  cudaMalloc(&x, n * sizeof(float));
  twice<<<(n + 255) / 256, 256>>>(x, n);
  return cudaDeviceSynchronize();
}
"""


def built_afresh(argv, folder, is_first=True):
    """Emptying the last site is no part of building one. A first build has no cache."""
    cache = folder / "cache"
    os.environ["XDG_CACHE_HOME"] = str(cache)

    def ready():
        subprocess.run(["rm", "-rf", folder / "site", folder / "html"], check=True)
        if is_first:
            shutil.rmtree(cache, ignore_errors=True)
        else:
            add_a_run(folder)

    return cost(argv, folder, before=ready)


def build(work, kernels, runs, *more):
    folder = work / f"{kernels}x{runs}"
    # In another process, because a child's peak memory starts from its parent's.
    script = make_project.__code__.co_filename
    subprocess.run([sys.executable, script, str(kernels), str(runs), folder, *more], check=True)
    built = built_afresh(BUILD, folder)
    return built, sum(
        path.stat().st_size for path in (folder / "site").rglob("*") if path.is_file()
    )


def scaling(name, small, large):
    ratio(f"{name}: time, from a tenth of the size", large[0], small[0], 11)
    report(f"{name}: site size, from a tenth of the size", large[1] / small[1], 11)


def history(work):
    large = build(work, 100, 200)
    peers.asv_project(100, 200, work / "asv")
    asv = built_afresh([BIN / "asv", "publish", "--no-pull"], work / "asv")
    ratio("100 x 200: first build / asv publish", large[0], asv, 2.5)
    again = built_afresh(BUILD, work / "100x200", is_first=False)
    ratio("100 x 200: next build / asv publish", again, asv, 1.5)
    bare = built_afresh([sys.executable, "-c", peers.BARE_BUILD], work / "100x200")
    for_scale("100 x 200: files alone / asv publish", bare, asv)
    report("100 x 200: MiB", large[0].mebibytes, 400)
    scaling("100 x 200", build(work, 10, 200), large)


def wide(work):
    large = build(work, 1000, 1)
    peers.material_project(1000, work / "material")
    ratio("1,000 x 1: build / stock Material", large[0], built_afresh(BUILD, work / "material"), 3)
    peers.material_project(2000, work / "twice")
    for_scale(
        "1,000 x 1: build / Material, 2,000 pages", large[0], built_afresh(BUILD, work / "twice")
    )
    scaling("1,000 x 1", build(work, 100, 1), large)
    sweep = build(work, 1, 1000, "sweep")
    ratio("1,000 sizes: build / 1,000 kernels", sweep[0], large[0], 1.1)
    report("1,000 sizes: site size / 1,000 kernels", sweep[1] / large[1], 1.1, f"{sweep[1]:,} B")


def summary(work):
    trace = work / "trace.csv"
    write_rocprof_trace(trace, 10**6)
    ours = cost([BIN / "collect", "summary", trace], work, 3)
    ratio(
        "a million rows: summary / pandas read",
        ours,
        cost([sys.executable, "-c", peers.PANDAS_READ, trace], work, 3),
        1.5,
    )
    report("a million rows: MiB", ours.mebibytes, 250)
    write_rocprof_trace(trace, 10**7)
    report(
        "ten million rows: MiB", cost([BIN / "collect", "summary", trace], work, 1).mebibytes, 1024
    )


def pytorch(work):
    sides = [work / side / "trace.json" for side in "ab"]
    for seed, path in enumerate(sides):
        write_pytorch_trace(path, 60 * 10**6, seed)
    ours = cost([BIN / "collect", "compare", *sides, "--by", "operator"], work)
    theirs = cost([peers.python_with_hta(work), "-c", peers.HTA_REPORT, "a", "b"], work)
    ratio("two 60 MB PyTorch traces: compare / HolisticTraceAnalysis", ours, theirs, 0.33)
    memory = f"{ours.mebibytes:.0f} MiB / {theirs.mebibytes:.0f} MiB"
    report("two 60 MB PyTorch traces: memory", ours.mebibytes / theirs.mebibytes, 0.5, memory)


def text(work):
    trace = work / "trace.csv"
    write_rocprof_trace(trace, 50_000, kernels=5000)
    words = [BIN / "collect", "summary", trace]
    ratio(
        "5,000 kernels: summary as text / --json",
        cost(words, work),
        cost([*words, "--json"], work),
        2,
    )


def tenfold(name, cost_at, limit=11):
    """`cost_at` takes the size, as a multiple of the usual one."""
    ratio(f"{name}: ten times the size", cost_at(10), cost_at(1), limit)


def compare(work):
    def cost_at(scale):
        sides = [work / f"{side}{scale}" for side in "ab"]
        for seed in range(10):
            write_rocprof_trace(sides[seed // 5] / f"{seed}.csv", 1600 * scale, 80 * scale, seed)
        return cost([BIN / "collect", "compare", *sides], work)

    tenfold("compare, 80 kernels", cost_at, 6)


def readers(work):
    for name, write in NVIDIA_WRITERS.items():

        def cost_at(scale, name=name, write=write):
            write(file := work / f"{scale}_{name}", 5000 * scale)
            return cost([BIN / "collect", "summary", file], work)

        tenfold(f"summary, 5,000 launches in {name}", cost_at)


def cpu(work):
    """The first call compiles the executor, and is not timed."""
    (work / "main.cu").write_text(PROGRAM)
    subprocess.run([BIN / "collect", "init"], cwd=work, check=True, capture_output=True)
    for name, words in (
        (
            "check, a program of 100,000 threads",
            lambda scale: ["check", "main.cu", "--", str(10**5 * scale)],
        ),
        (
            "explain, vector_add",
            lambda scale: ["explain", "vector_add", "--param", f"n={2**25 * scale}"],
        ),
    ):
        cost([BIN / "collect", *words(1)], work, 1)
        tenfold(name, lambda scale, words=words: cost([BIN / "collect", *words(scale)], work))


def start(work):
    floor = cost([sys.executable, "-c", "import click"], work, 20)
    ratio("collect --help / import click", cost([BIN / "collect", "--help"], work, 20), floor, 3)


if __name__ == "__main__":
    every = {
        bench.__name__: bench
        for bench in (start, summary, text, compare, readers, cpu, pytorch, wide, history)
    }
    for name in sys.argv[1:] or every:
        with tempfile.TemporaryDirectory() as scratch:
            every[name](Path(scratch))
    sys.exit(bool(missed))
