"""Times the executor's unwatched code beside the same work in plain C++, and beside PoCL.

Run it as `python -m tests.perf.executor`. Each figure is the median of five, on one core.
PoCL's column needs pyopencl and an installed PoCL.
"""

import math
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

from collector.executor.building import WAVEFRONT, CpuBuilder, CpuJob
from collector.executor.execution import execute

N, SIDE, REPEATS = 1 << 24, 1024, 5
# In each body, T and B are the thread's and the block's index along x, and TY and BY along y.
KERNELS = {
    "no barrier": (
        """const int i = B * 256 + T; float v = x[i];
        for (int k = 0; k < 8; ++k) v = v * v + y[i];
        z[i] = v;""",
        f"""for (int i = 0; i < {N}; ++i) {{ float v = x[i];
        for (int k = 0; k < 8; ++k) v = v * v + y[i];
        z[i] = v; }}""",
        ((N // 256, 1), (256, 1)),
    ),
    "tiled product": (
        f"""SHARED float a[16][16], b[16][16]; float sum = 0;
        for (int step = 0; step < {SIDE}; step += 16) {{
          a[TY][T] = x[(BY * 16 + TY) * {SIDE} + step + T];
          b[TY][T] = y[(step + TY) * {SIDE} + B * 16 + T];
          BARRIER; for (int k = 0; k < 16; ++k) sum += a[TY][k] * b[k][T]; BARRIER;
        }}
        z[(BY * 16 + TY) * {SIDE} + B * 16 + T] = sum;""",
        f"""for (int i = 0; i < {SIDE}; ++i) for (int k = 0; k < {SIDE}; ++k)
        for (int j = 0; j < {SIDE}; ++j)
          z[i * {SIDE} + j] += x[i * {SIDE} + k] * y[k * {SIDE} + j];""",
        ((SIDE // 16, SIDE // 16), (16, 16)),
    ),
    "shuffle reduction": (
        "float v = x[B * 256 + T]; WAVE_SUM; if (T % 64 == 0) z[B * 4 + T / 64] = v;",
        f"""for (int i = 0; i < {N // 64}; ++i) {{ float v = 0;
        for (int k = 0; k < 64; ++k) v += x[i * 64 + k];
        z[i] = v; }}""",
        ((N // 256, 1), (256, 1)),
    ),
}
HIP = """#define T threadIdx.x
#define TY threadIdx.y
#define B blockIdx.x
#define BY blockIdx.y
#define SHARED __shared__
#define BARRIER __syncthreads()
#define WAVE_SUM for (int d = 32; d; d /= 2) v += __shfl_down(v, d)
__global__ void k(const float* x, const float* y, float* z) { %s }
"""
# OpenCL's sub-groups are PoCL's to size, so its waves add up through local memory.
OPENCL = """#define T get_local_id(0)
#define TY get_local_id(1)
#define B get_group_id(0)
#define BY get_group_id(1)
#define SHARED __local
#define BARRIER barrier(CLK_LOCAL_MEM_FENCE)
#define WAVE_SUM __local float s[320]; for (int d = 32; d; d /= 2) \\
  { s[T] = v; BARRIER; if (T %% 64 + d < 64) v += s[T + d]; BARRIER; }
__kernel void k(__global const float* x, __global const float* y, __global float* z) { %s }
"""
# It prints the CPU time of each turn, the executor's own watching, copying and comparing included.
MAIN = f"""#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
double seconds() {{ rusage r; getrusage(RUSAGE_SELF, &r);
  return r.ru_utime.tv_sec + r.ru_stime.tv_sec + (r.ru_utime.tv_usec + r.ru_stime.tv_usec) / 1e6; }}
int main() {{ float *x, *y, *z; const size_t bytes = {4 * N}; %s
  for (int r = 0; r <= {REPEATS}; ++r) {{
    %s const double began = seconds(); %s
    if (r) printf("%%f\\n", seconds() - began);
  }}
}}"""


def on_the_executor(body, shape, work):
    allocate = "hipMalloc(&x, bytes); hipMalloc(&y, bytes); hipMalloc(&z, bytes);"
    clear = "hipMemset(x, 0, bytes); hipMemset(y, 0, bytes); hipMemset(z, 0, bytes);"
    launch = "k<<<dim3{}, dim3{}>>>(x, y, z);".format(*shape)
    (work / "k.hip").write_text(
        MAIN.partition("double")[0] + HIP % body + MAIN % (allocate, clear, launch)
    )
    binary = CpuBuilder(work).build(CpuJob(work, ("k.hip",), is_whole_program=True), WAVEFRONT)
    settings = {"races": True, "record": work / "record", "seconds": 1000, "cores": 1}
    execution = execute(binary, [], work, work, 1000, **settings)
    blocks = math.prod(shape[0])
    rates = [float(seconds) / int(done) for _, (done, seconds) in execution.of_kind("unwatched")]
    return median_of(execution.finished.text), blocks * statistics.median(rates[1:])


def in_plain_cpp(loop, work):
    allocate = "".join(f"{name} = (float*)malloc(bytes);" for name in "xyz")
    clear = "memset(x, 0, bytes); memset(y, 0, bytes); memset(z, 0, bytes);"
    function = (
        f"__attribute__((noinline)) void k(const float* x, const float* y, float* z) {{ {loop} }}"
    )
    keep = 'asm volatile("" :: "r"(x), "r"(y), "r"(z) : "memory");'
    (work / "k.cpp").write_text(
        function + "\n" + MAIN % (allocate, clear + keep, "k(x, y, z);" + keep)
    )
    clang = CpuBuilder(work).front_end.clang
    words = [*clang.flags, *clang.link_flags, "-O2", "-mavx2", "-mfma", "k.cpp", "-o", "plain"]
    subprocess.run([clang.path, *words], cwd=work, check=True)
    return median_of(subprocess.check_output([work / "plain"], text=True))


def on_pocl(body, shape):
    os.environ["POCL_MAX_PTHREAD_COUNT"] = "1"
    try:
        import pyopencl as cl

        (platform,) = (each for each in cl.get_platforms() if "Portable" in each.name)
    except Exception:
        return None
    context = cl.Context(platform.get_devices())
    queue, kernel = cl.CommandQueue(context), cl.Program(context, OPENCL % body).build().k
    buffers = [
        cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=np.zeros(N, "f4")) for _ in "xyz"
    ]
    times = []
    for _ in range(REPEATS + 1):
        began = time.process_time()
        kernel(queue, tuple(map(int, np.multiply(*shape))), shape[1], *buffers).wait()
        times.append(time.process_time() - began)
    return statistics.median(times[1:])


def median_of(text):
    return statistics.median(map(float, text.split()))


def main():
    print("| Kernel | Whole launch | Unwatched | Plain C++ | PoCL |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for name, (body, loop, shape) in KERNELS.items():
            whole, ours = on_the_executor(body, shape, Path(folder))
            others = in_plain_cpp(loop, Path(folder)), on_pocl(body, shape)
            cells = (
                f"{each * 1000:,.0f} ms ({ours / each:.1f}×)" if each else "-" for each in others
            )
            print(
                f"| {name} | {whole * 1000:,.0f} ms | {ours * 1000:,.0f} ms | {' | '.join(cells)} |"
            )


if __name__ == "__main__":
    main()
