"""Times the tool against its peers, as ratios of CPU time taken in the same run.

Usage: python -m tests.perf.bench [NAME...]. It exits 1 if a target is missed.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from collector.toolchain.clang import discovery
from tests.perf import peers
from tests.perf.costs import BIN, Command, costs, for_scale, missed, ratio, report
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


def afresh(argv, folder, is_first=True):
    """Emptying the last site is no part of building one. A first build has no cache."""

    def ready():
        os.environ[discovery.VARIABLE] = str(discovery.toolchain_folder())
        os.environ["XDG_CACHE_HOME"] = str(folder / "cache")
        subprocess.run(["rm", "-rf", folder / "site", folder / "html"], check=True)
        if is_first:
            shutil.rmtree(folder / "cache", ignore_errors=True)
        else:
            add_a_run(folder)

    return Command(argv, folder, ready, has_workers=True)


def project(work, kernels, runs, *more):
    folder = work / f"{kernels}x{runs}"
    # In another process, because a child's peak memory starts from its parent's.
    script = make_project.__code__.co_filename
    subprocess.run([sys.executable, script, str(kernels), str(runs), folder, *more], check=True)
    return folder


def site_bytes(folder):
    return sum(path.stat().st_size for path in (folder / "site").rglob("*") if path.is_file())


def history(work):
    large, small = project(work, 100, 200), project(work, 10, 200)
    peers.asv_project(100, 200, work / "asv")
    bare, first, asv, again, tenth = costs(
        afresh([sys.executable, "-c", peers.BARE_BUILD], large),
        afresh(BUILD, large),
        afresh([BIN / "asv", "publish", "--no-pull"], work / "asv"),
        afresh(BUILD, large, is_first=False),
        afresh(BUILD, small),
    )
    ratio("100 x 200: first build / asv publish", first, asv, 2.5)
    ratio("100 x 200: next build / asv publish", again, asv, 1.5)
    for_scale("100 x 200: files alone / asv publish", bare, asv)
    report("100 x 200: MiB", first.mebibytes, 400)
    ratio("100 x 200: time, from a tenth of the size", first, tenth, 11)
    report("100 x 200: site size, from a tenth", site_bytes(large) / site_bytes(small), 11)


def wide(work):
    large, small = project(work, 1000, 1), project(work, 100, 1)
    sweep = project(work, 1, 1000, "sweep")
    for pages in (1000, 2000):
        peers.material_project(pages, work / f"material{pages}")
    folders = (work / "material1000", large, work / "material2000", small, sweep)
    material, ours, twice, tenth, swept = costs(*(afresh(BUILD, folder) for folder in folders))
    ratio("1,000 x 1: build / stock Material", ours, material, 3)
    for_scale("1,000 x 1: build / Material, 2,000 pages", ours, twice)
    ratio("1,000 x 1: time, from a tenth of the size", ours, tenth, 11)
    report("1,000 x 1: site size, from a tenth", site_bytes(large) / site_bytes(small), 11)
    ratio("1,000 sizes: build / 1,000 kernels", swept, ours, 1.1)
    report("1,000 sizes: site size / 1,000 kernels", site_bytes(sweep) / site_bytes(large), 1.1)


def collect(work, *words):
    return Command([BIN / "collect", *words], work)


def summary(work):
    trace = work / "trace.csv"
    write_rocprof_trace(trace, 10**6)
    pandas = Command([sys.executable, "-c", peers.PANDAS_READ, trace], work)
    ours, theirs = costs(collect(work, "summary", trace), pandas, repeats=9)
    ratio("a million rows: summary / pandas read", ours, theirs, 1.5)
    report("a million rows: MiB", ours.mebibytes, 250)
    write_rocprof_trace(trace, 10**7)
    (huge,) = costs(collect(work, "summary", trace), repeats=1)
    report("ten million rows: MiB", huge.mebibytes, 1024)


def pytorch(work):
    sides = [work / side / "trace.json" for side in "ab"]
    for seed, path in enumerate(sides):
        write_pytorch_trace(path, 60 * 10**6, seed)
    hta = Command([peers.python_with_hta(work), "-c", peers.HTA_REPORT, "a", "b"], work)
    ours, theirs = costs(collect(work, "compare", *sides, "--by", "operator"), hta)
    ratio("two 60 MB PyTorch traces: compare / HolisticTraceAnalysis", ours, theirs, 0.33)
    memory = f"{ours.mebibytes:.0f} MiB / {theirs.mebibytes:.0f} MiB"
    report("two 60 MB PyTorch traces: memory", ours.mebibytes / theirs.mebibytes, 0.5, memory)


def text(work):
    trace = work / "trace.csv"
    write_rocprof_trace(trace, 50_000, kernels=5000)
    both = costs(collect(work, "summary", trace), collect(work, "summary", trace, "--json"))
    ratio("5,000 kernels: summary as text / --json", *both, 2)


def tenfold(name, command_at, limit=11):
    """`command_at` takes the size, as a multiple of the usual one."""
    ratio(f"{name}: ten times the size", *costs(command_at(10), command_at(1)), limit)


def compare(work):
    def command_at(scale):
        sides = [work / f"{side}{scale}" for side in "ab"]
        for seed in range(10):
            write_rocprof_trace(sides[seed // 5] / f"{seed}.csv", 1600 * scale, 80 * scale, seed)
        return collect(work, "compare", *sides)

    tenfold("compare, 80 kernels", command_at, 6)


def readers(work):
    for name, write in NVIDIA_WRITERS.items():

        def command_at(scale, name=name, write=write):
            write(file := work / f"{scale}_{name}", 5000 * scale)
            return collect(work, "summary", file)

        tenfold(f"summary, 5,000 launches in {name}", command_at)


def cpu(work):
    (work / "main.cu").write_text(PROGRAM)
    subprocess.run([BIN / "collect", "init"], cwd=work, check=True, capture_output=True)
    for name, command_at in (
        (
            "check, a program of 100,000 threads",
            lambda scale: collect(work, "check", "main.cu", "--", str(10**5 * scale)),
        ),
        (
            "explain, vector_add",
            lambda scale: collect(work, "explain", "vector_add", "--param", f"n={2**25 * scale}"),
        ),
    ):
        # The first call compiles the executor, and does not count.
        costs(command_at(1), repeats=1)
        tenfold(name, command_at)


def start(work):
    floor = Command([sys.executable, "-c", "import click"], work)
    ratio("collect --help / import click", *costs(collect(work, "--help"), floor, repeats=20), 3)


if __name__ == "__main__":
    every = {
        bench.__name__: bench
        for bench in (start, summary, text, compare, readers, cpu, pytorch, wide, history)
    }
    for name in sys.argv[1:] or every:
        with tempfile.TemporaryDirectory() as scratch:
            every[name](Path(scratch))
    sys.exit(bool(missed))
