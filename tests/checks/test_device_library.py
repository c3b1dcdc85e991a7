"""What real kernels call. Each body gives 2x only if the call gives what the GPU's would."""

import pytest

pytestmark = [pytest.mark.needs("clang"), pytest.mark.slow]

PREAMBLE = """#include <hip/hip_runtime.h>
#include <hip/hip_fp16.h>
#include <hip/hip_bf16.h>
#include <hip/hip_fp8.h>
#include <hip/hip_cooperative_groups.h>
#include <hipcub/hipcub.hpp>
namespace cg = cooperative_groups;
__constant__ float two[2] = {1, 2};
__device__ int seven = 7;
using floats4 = __attribute__((ext_vector_type(4))) float;
using halves4 = __attribute__((ext_vector_type(4))) _Float16;
"""
CLAIMS = {
    "tiles": """auto tile = cg::tiled_partition<32>(cg::this_thread_block());
        __shared__ int s[128]; s[t] = t; tile.sync();
        ok = s[t ^ 31] == (t ^ 31) && tile.shfl(t, 0) == t / 32 * 32
          && tile.meta_group_rank() == t / 32;""",
    "coalesced": """ok = true; if (t % 4 == 0) { auto active = cg::coalesced_threads();
        ok = active.size() == 16 && active.thread_rank() == t % 64 / 4; }""",
    "cub_warp": """using Sum = hipcub::WarpReduce<int>; __shared__ Sum::TempStorage room[2];
        const int total = Sum(room[t / 64]).Sum(1); ok = t % 64 || total == 64;""",
    "cub_block": """using Scan = hipcub::BlockScan<int, 128>; __shared__ Scan::TempStorage room;
        int before; Scan(room).ExclusiveSum(2, before); ok = before == 2 * t;""",
    "cub_neighbours": """int own[2] = {t * t, t * t + 1}, left[2];
        hipcub::BlockAdjacentDifference<int, 128>().SubtractLeft(own, left, hipcub::Sum());
        ok = left[1] == 2 * t * t + 1 && left[0] == (t ? t * t + (t - 1) * (t - 1) + 1 : 0);""",
    "variables": "ok = __ldg(two + 1) == 2 && seven == 7;",
    "pairs": """const __half2 h = __hfma2(__half2(1.5f, 2.0f), __float2half2_rn(2),
          __float2half2_rn(0));
        const __hip_bfloat162 b = __float22bfloat162_rn(make_float2(1.00390625f, 3));
        ok = __low2float(h) == 3 && __high2float(h) == 4 && __low2float(b) == 1;""",
    "fp8": """using Small = __hip_fp8_e4m3_fnuz;
        ok = float(Small(1000.0f)) == 240 && float(Small(1.06f)) == 1;""",
    "lock_step": """__shared__ int s[128]; s[t] = 1; __syncthreads(); volatile int* v = s;
        if (t < 64) { v[t] += v[t + 64]; for (int d = 32; d; d /= 2) v[t] += v[t + d]; }
        __syncthreads(); ok = s[0] == 128;""",
    "wave_barrier": """__shared__ int s[128]; s[t] = t; __builtin_amdgcn_wave_barrier();
        ok = s[t ^ 63] == (t ^ 63);""",
    # A[row][k] is row + k and B[k][column] is column. A lane holds four rows of one column.
    "mfma_fp32": """const int lane = t % 64, column = lane % 16, k = lane / 16;
        floats4 d = __builtin_amdgcn_mfma_f32_16x16x4f32(column + k, column, floats4{}, 0, 0, 0);
        ok = true; for (int r = 0; r < 4; ++r) ok &= d[r] == (4 * (4 * k + r) + 6) * column;""",
    "mfma_fp16": """const int lane = t % 64, column = lane % 16, group = lane / 16; halves4 a, b;
        for (int j = 0; j < 4; ++j) { a[j] = column + 4 * group + j; b[j] = column; }
        floats4 d = __builtin_amdgcn_mfma_f32_16x16x16f16(a, b, floats4{}, 0, 0, 0); ok = true;
        for (int r = 0; r < 4; ++r) ok &= d[r] == (16 * (4 * group + r) + 120) * column;""",
}


def claiming(claim):
    return f"bool ok; {claim}\nif (i < n) y[i] = ok ? 2 * x[i] : 0;"


def test_each_gives_the_gpus_answer(check):
    found = check({name: claiming(claim) for name, claim in CLAIMS.items()}, preamble=PREAMBLE)
    assert {name: v["message"] for name, v in found.items() if v["status"] != "pass"} == {}


def test_cubs_default_warp_is_the_whole_wave(check):
    assumes_32 = CLAIMS["cub_warp"].replace("64", "32").replace("[2]", "[4]")
    assert check(claiming(assumes_32), preamble=PREAMBLE)["code"] == "wavefront"


def test_what_the_kernel_does_not_reach_decides_nothing(check):
    preamble = """#include <cublas_v2.h>
        #include <thrust/sort.h>
        __device__ int lane() { int id; asm("mov.u32 %0, %laneid;" : "=r"(id)); return id; }
        __device__ float narrow(float v) { return __shfl_down_sync(0xffffffff, v, 1); }
        volatile int stop; cublasHandle_t handle;
        void host(float* p) { thrust::sort(p, p + 4); while (!stop) cublasDestroy(handle); }"""
    assert check(claiming("ok = true;"), preamble=preamble, suffix=".cu")["status"] == "pass"
