"""CUDA programs on the headers that lie over AMD's: each fault, and its right twin."""

import re

import pytest

pytestmark = [pytest.mark.needs("clang"), pytest.mark.slow]

HEADERS = """#include <cstdio>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cub/cub.cuh>
namespace cg = cooperative_groups;
using namespace cub;
"""
RUN = """int main() {
  int *wrong, found[32] = {}, status = 0;
  cudaMalloc(&wrong, sizeof found);
  cudaMemset(wrong, 0, sizeof found);
  %s
  cudaMemcpy(found, wrong, sizeof found, cudaMemcpyDeviceToHost);
  for (int i = 0; i < 32; ++i) if (found[i]) status = printf("claim %%d is false\\n", i);
  return status != 0;
}
"""
COUNTING = "struct Counting { __device__ int operator[](int i) const { return i; } };\n"
# Each holds at both widths, in a block of 128 threads.
CLAIMS = {
    "shuffles": """const int lane = t % warpSize;
        ok = __shfl_sync(~0ULL, t, 3) == t - lane + 3;
        ok &= __shfl_xor_sync(~0ULL, 1.0 * t, 1) == (t ^ 1);
        ok &= __shfl_up_sync(~0ULL, t, 1, 8) == (t % 8 ? t - 1 : t);
        ok &= __half2float(__shfl_down_sync(~0ULL, __float2half(t), 1, 2)) == (t | 1);""",
    "votes": """const int lane = t % warpSize; int same;
        ok = __ballot_sync(~0ULL, lane < 3) == 7;
        ok &= __any_sync(~0ULL, lane == 5) + __all_sync(~0ULL, lane != 5) == 1;
        ok &= __match_any_sync(~0ULL, lane / 4) == 15ULL << lane / 4 * 4;
        ok &= __match_all_sync(~0ULL, 1.5, &same) == ~0ULL >> (64 - warpSize) && same;
        if (lane < 4) ok &= __activemask() == 15 && __all_sync(15ULL, 1);""",
    "tiles": """const auto tile = cg::tiled_partition<32>(cg::this_thread_block());
        ok = cg::reduce(tile, t, cg::plus<int>()) == t / 32 * 1024 + 496;
        ok &= cg::inclusive_scan(tile, 1) == t % 32 + 1;
        ok &= cg::exclusive_scan(tile, 2) == t % 32 * 2;
        if (t % 4 == 1) {
          const auto active = cg::coalesced_threads();
          ok &= cg::inclusive_scan(active, 1) == t % warpSize / 4 + 1;
          ok &= cg::reduce(active, t % warpSize, cg::greater<int>()) == warpSize - 3;
        }""",
    "warps": """__shared__ WarpReduce<int, 16>::TempStorage a;
        __shared__ WarpScan<int, 8>::TempStorage b;
        const int all = WarpReduce<int, 16>(a).Sum(1), some = WarpReduce<int, 16>(a).Sum(1, 5);
        int before, total; WarpScan<int, 8>(b).ExclusiveSum(3, before, total);
        ok = (t % 16 || (all == 16 && some == 5)) && before == t % 8 * 3 && total == 24;""",
    "block_reduce": """using Pair = KeyValuePair<int, float>;
        const int sum = BlockReduce<int, 128>().Sum(t, 70);
        const Pair most = BlockReduce<Pair, 128>().Reduce(Pair(t, t == 99), ArgMax());
        ok = t || (sum == 2415 && most.key == 99);""",
    "block_scan": """using Scan = BlockScan<int, 128>; __shared__ Scan::TempStorage room;
        int own[2] = {1, 2}, total, running; Scan(room).InclusiveSum(own, own, total);
        __syncthreads();
        auto prefix = [](int all) { return 10 * all; }; Scan(room).ExclusiveSum(1, running, prefix);
        ok = own[0] == 3 * t + 1 && own[1] == 3 * t + 3 && total == 384 && running == 1280 + t;""",
    "block_loads": """int a[4], b[4], c[3], d[2];
        BlockLoad<int, 128, 4, BLOCK_LOAD_WARP_TRANSPOSE>().Load(Counting(), a, 301, -1);
        BlockLoad<int, 128, 4, BLOCK_LOAD_WARP_TRANSPOSE_TIMESLICED>().Load(Counting(), b);
        BlockLoad<int, 128, 3, BLOCK_LOAD_TRANSPOSE>().Load(Counting(), c);
        BlockLoad<int, 128, 2, BLOCK_LOAD_STRIPED>().Load(Counting(), d);
        ok = a[1] == (t < 75 ? 4 * t + 1 : -1) && b[3] == 4 * t + 3 && c[2] == 3 * t + 2
          && d[1] == 128 + t;""",
    "block_store": """__shared__ int s[256]; int own[2] = {2 * t, 2 * t + 1};
        BlockStore<int, 128, 2, BLOCK_STORE_WARP_TRANSPOSE>().Store(s, own);
        __syncthreads(); ok = s[t] == t && s[255 - t] == 255 - t;""",
    "block_sort": """float keys[1] = {50.0f - t * 5 % 128}; int values[1] = {t};
        BlockRadixSort<float, 128, 1, int>().SortDescending(keys, values);
        ok = keys[0] == 50 - t && values[0] * 5 % 128 == t;""",
}


def program(claims, threads=128):
    kernels = "".join(
        f"__global__ void {name}(int* wrong) {{ const int t = threadIdx.x; bool ok = true;\n"
        f"{claim}\nif (!ok) atomicAdd(wrong, t + 1); }}\n"
        for name, claim in claims.items()
    )
    launches = " ".join(f"{name}<<<1, {threads}>>>(wrong + {i});" for i, name in enumerate(claims))
    return HEADERS + COUNTING + kernels + RUN % launches


def faults(found):
    return {name: entry["message"] for name, entry in found.items() if entry["status"] != "pass"}


def test_each_claim_holds_at_both_widths(check_program):
    found = check_program(program(CLAIMS))
    assert faults(found) == {}
    assert set(CLAIMS) <= set(found)


LOAD = "using Load = BlockLoad<int, %d, 2, BLOCK_LOAD_%s>; int own[2];"
ONCE = "Load().Load(Counting(), own); ok = own[1] == 2 * t + 1;"
TWICE = """__shared__ Load::TempStorage room;
    Load(room).Load(Counting(), own); ok = own[1] == 2 * t + 1; %s
    Load(room).Load(Counting(), own, 0, -1); ok &= own[1] == -1;"""
# The room that cub needs when it slices, and the room that hipCUB needs all the same.
SLICED = """using Load = BlockLoad<double, 128, %d, BLOCK_LOAD_WARP_TRANSPOSE_TIMESLICED>;
    double own[%d]; Load().Load(Counting(), own); ok = own[0] == t * %d;"""
HALF_A_WAVE = """using Sum = WarpReduce<int%s>; __shared__ Sum::TempStorage room[4];
    const int total = Sum(room[t / 32]).Sum(1); ok = t %% 32 || total == 32;"""
TILE = "const auto tile = cg::tiled_partition<32>(cg::this_thread_block());"
FP8 = "const float x = %s; ok = float(__nv_fp8_e4m3(x)) == x;"
# What the message must hold, the fault, its right twin, and the block's size.
TWINS = {
    "narrow_mask": ("64-bit", "__shfl_sync(0xffffffff, t, 0);", "__shfl_sync(~0ULL, t, 0);", 128),
    "newer_hip": ("7.0", "__syncwarp();", "__syncthreads();", 128),
    "newer_member": (
        "6.3",
        TILE + "ok = tile.ballot(t % 32 < 2) == 3;",
        TILE + "ok = tile.shfl(t % 32, 2) == 2;",
        128,
    ),
    "cuda_only": ("abort()", "if (t > 200) __trap();", "if (t > 200) abort();", 128),
    "unsigned_bit_count": (
        "return unsigned",
        "ok = __ffs(t / 200) - 1 < 0;",
        "ok = int(__ffs(t / 200)) - 1 < 0;",
        128,
    ),
    "mixed_min": ("mix types", "ok = min(-1, t + 1u) > 0;", "ok = min(-1, t + 1) < 0;", 128),
    "fp8": ("fnuz", FP8 % "256 + t / 64 * 128", FP8 % "64 + t / 64 * 128", 128),
    "whole_waves": (
        "multiple of 64",
        LOAD % (96, "WARP_TRANSPOSE") + ONCE,
        LOAD % (96, "TRANSPOSE") + ONCE,
        96,
    ),
    "storage_used_again": (
        "barrier",
        LOAD % (128, "TRANSPOSE") + TWICE % "",
        LOAD % (128, "TRANSPOSE") + TWICE % "__syncthreads();",
        128,
    ),
    "storage_too_large": ("65,?536|64 Ki?B", SLICED % (65, 65, 65), SLICED % (63, 63, 63), 128),
    "default_warp": ("64 lanes", HALF_A_WAVE % "", HALF_A_WAVE % ", 32", 128),
}


@pytest.mark.parametrize(("said", "fault", "twin", "threads"), TWINS.values(), ids=TWINS)
def test_a_fault_fails_and_its_twin_passes(check_program, said, fault, twin, threads):
    found = check_program(program({"k": fault}, threads))
    failed = [entry["message"] for entry in found.values() if entry["status"] == "fail"]
    assert re.search(said, " ".join(failed)), found
    assert faults(check_program(program({"k": twin}, threads))) == {}


def test_what_only_a_newer_hip_has_still_gives_the_right_answer(check_program):
    """A failed assertion would be the worse fault, and be reported in place of the release."""
    claim = (
        TILE
        + """int same; const auto part = cg::tiled_partition<4>(tile);
        const auto side = cg::binary_partition(tile, t % 4 == 0);
        assert(__reduce_add_sync(~0ULL, 2) == 2 * warpSize && __reduce_min_sync(~0ULL, -t) < 0);
        assert(part.meta_group_rank() == t % 32 / 4 && part.num_threads() == 4);
        assert(side.size() == (t % 4 ? 24 : 8) && side.ballot(side.thread_rank() == 1) == 2);
        assert(part.match_any(t / 2) == 3 << t % 4 / 2 * 2 && tile.match_all(1, same) == ~0u);"""
    )
    assert check_program(program({"k": claim}))["k"]["code"] == "needs_newer_hip"


def test_random_device_gives_both_widths_the_same_numbers(check_program):
    source = """#include <cstdio>
        #include <random>
        __global__ void twice(unsigned* x) { *x *= 2; }
        int main() {
          unsigned* x; cudaMallocManaged(&x, 4); *x = std::random_device()();
          twice<<<1, 1>>>(x); cudaDeviceSynchronize(); printf("%u\\n", *x);
          return std::random_device()() * 2 == *x;
        }"""
    assert faults(check_program(source)) == {}
