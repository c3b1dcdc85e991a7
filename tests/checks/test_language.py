"""What the compiler accepts runs: each program checks its own results."""

import functools

import pytest

from collector.builds.front_end.passes import FrontEnd, Unit
from tests.checks.test_programs import statuses

pytestmark = [pytest.mark.slow, pytest.mark.needs("clang")]

CPP = r"""#include <cassert>
#include <cstdio>
struct Shape { __device__ virtual int sides() const { return 0; } };
struct Square : Shape { __device__ int sides() const override { return 4; } };
struct Big { double values[40]; int* out; };
__managed__ int managed = 5;
__device__ const char* names[] = {"zero", "o@ne"};
__device__ int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
__device__ __noinline__ int twice(int n) { return 2 * n; }
__device__ int (*operation)(int) = twice;
namespace unused { __device__ int twice(int n) { return __shfl_sync(~0ULL, n, 0); } }

template <class F> __global__ void apply(F f, Big big, bool flag, char letter, float3 v) {
  const Shape* shape = new Square;
  assert(shape->sides() == 4 && fibonacci(10) == 55 && operation(4) == 8);
  delete shape;
  assert(flag && letter == 'x' && v.z == 3 && big.values[39] == 7 && managed == 5);
  assert(int(1e20f * v.x) == 2147483647 && unsigned(-v.x) == 0);
  assert(fabs(sin(1.0 * v.x) - 0.8414709848078965) < 1e-15 && fabsf(erff(v.x) - 0.8427f) < 1e-4f);
  printf("%s %5.2f %*d%%\n", names[1], v.y, 3, f(1));
  *big.out = f(managed);
}

int main() {
  Big big = {};
  big.values[39] = 7;
  cudaMallocManaged(&big.out, 4);
  const int step = 2;
  apply<<<1, 1>>>([=] __device__(int n) { return n + step; }, big, true, 'x', make_float3(1, 2, 3));
  cudaDeviceSynchronize();
  return *big.out != EXPECTED;
}
"""


def test_the_language_on_the_device(check_program):
    assert statuses(check_program(CPP, "-DEXPECTED=7")) == {"apply": "pass"}
    assert "o@ne  2.00   3%" in check_program(CPP, "-DEXPECTED=8")["main"]["message"]


def test_device_code_in_several_files(check_program, tmp_path):
    (tmp_path / "other.cu").write_text("""__device__ int offset = 3;
        __device__ int shifted(int v) { return v + offset; }
        static __global__ void own(int* x) { *x += 10; }
        void launch_the_other(int* x) { own<<<1, 1>>>(x); }""")
    main = """extern __device__ int shifted(int);
        void launch_the_other(int*);
        static __global__ void own(int* x) { *x = shifted(1); }
        int main() { int* x; cudaMallocManaged(&x, 4); own<<<1, 1>>>(x); launch_the_other(x);
          cudaDeviceSynchronize(); return *x != 14; }"""
    assert statuses(check_program(main, "other.cu")) == {"own": "pass"}
    assert "launch_the_other" in check_program(main)["main"]["message"]


def test_launches_from_several_host_threads_are_no_race(check_program):
    source = """#include <cstdio>
    #include <thread>
    #include <vector>
    __global__ void put(int* x, int v) { x[threadIdx.x] = v; }
    int main() {
      std::vector<std::thread> threads;
      for (int v = 0; v < 4; ++v)
        threads.emplace_back([v] { int* x; cudaMalloc(&x, 256); put<<<1, 64>>>(x, v); });
      for (auto& each : threads) each.join();
      puts("passed");
    }"""
    assert statuses(check_program(source)) == {"put": "pass"}


def test_lanes_rejoin_after_a_loop_of_unequal_length(check_program):
    source = """#include <cassert>
    __global__ void turns() {
      const int lane = threadIdx.x % warpSize;
      for (int turn = 0; turn < 3; ++turn) {
        if (lane % 2) assert(__popcll(__ballot(1)) == warpSize / 2);
        else assert(__ballot(1) & 1);
      }
      for (int turn = 0; turn < lane % 4; ++turn) assert(!(__ballot(1) & 1));
      assert(__popcll(__ballot(1)) == warpSize);
    }
    int main() { turns<<<1, 128>>>(); }"""
    assert statuses(check_program(source)) == {"turns": "pass"}


def test_ptx_with_a_fallback_passes_and_says_what_was_compared(check_program):
    source = r"""__global__ void lanes(unsigned* x) {
    #ifdef __CUDA_ARCH__
      asm("mov.u32 %0, 7;" : "=r"(*x));
    #else
      *x = 7;
    #endif
    }
    int main() { unsigned* x; cudaMalloc(&x, 4); lanes<<<1, 1>>>(x); }"""
    found = check_program(source)["lanes"]
    assert (found["status"], "AMD's branches" in found["message"]) == ("pass", True)


def test_a_precompiled_header_that_clang_refuses_is_made_again(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    (tmp_path / "k.hip").write_text("__global__ void k(int* x) { *x = threadIdx.x; }")
    run = functools.partial(FrontEnd().run, Unit(tmp_path, "k.hip"), "device", ["-fsyntax-only"])
    assert run().ok
    (precompiled,) = tmp_path.rglob("hip.pch")
    precompiled.write_bytes(b"damaged")
    assert run().ok
