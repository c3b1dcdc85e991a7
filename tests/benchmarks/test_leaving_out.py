"""What is left out of a file that the real compiler refuses whole."""

import re

import pytest

from collector.benchmarks.host_program import HOST_FILE
from collector.builds.leaving_out import without_unreached_code
from collector.builds.sources import Sources
from collector.toolchain.clang import discovery
from tests.support.benchmarks import kernel_benchmark
from tests.support.driving import collect

pytestmark = pytest.mark.needs("clang")

HOST = (
    b'#define main ke_unused_main\n#include "a.hip"\n#undef main\nint main() { k<<<1, 1>>>(0); }\n'
)
SOURCE = b"""\
#include <hipblas.h> // goes
#include <hiprand_kernel.h> // stays
#include "absent.h" // stays
#include "own.h" // stays
#define PASTED(x) by_##x() // stays
using namespace thrust; // goes
static hipblasHandle_t handle; // goes
struct Tile { // stays
  float v; // stays
  Tile(int) { hipblasCreate(&handle); } // goes
  __device__ Tile() {} // stays
  __device__ float used() { return v; } // stays
  __device__ float spare() { return __shfl_sync(0xffffffff, v, 0); } // goes
}; // stays
struct Other { int a; }; // goes
static_assert(sizeof(Other) == 4); // goes
static_assert(sizeof(Tile) == 4); // stays
__device__ Tile operator+(Tile a, Tile) { return a; } // stays
__device__ Other operator+(Other a, Other) { return a; } // goes
__device__ float reduce(float v) { return __shfl_sync(0xffffffff, v, 0); } // goes
__device__ float twice(float v) { return 2 * v; } // stays
__device__ float twice(double v) { return 2 * v; } // stays
float twice(long) { return hipblasSdot(handle); } // goes
__device__ int by_pasting() { return 1; } // stays, caf\xe9
__device__ int by_flag() { return 1; } // stays
__device__ int elsewhere() { return 1; } // stays
int by_mistake() { return 1; } // stays
#ifdef ANOTHER_COMPILER // stays
__device__ int either() { return elsewhere(); } // stays
__device__ int neither() { return reduce(1); } // goes
#else // stays
__device__ int either() { return 0; } // stays
#endif // stays
template <class T> __global__ void unused(T*) { // goes
#define DEFINED_INSIDE 1 // stays
} // goes
template __global__ void unused<int>(int*); // goes
__global__ void k(float* o) { // stays
  float reduce = twice((Tile() + Tile()).used()) + PASTED(pasting) + FLAG + either(); // stays
  hiprandState state; // stays
  o[0] = reduce + by_mistake() + DEFINED_INSIDE + from_header(); // stays
} // stays
int main() { hipblasCreate(&handle); } // goes
""".replace(b"\n", b"\r\n")
HEADER = b"__device__ int from_header() { return 1; }\n__device__ void idle() {}\n"


def test_only_what_the_kernel_cannot_reach_goes():
    files = {"a.hip": SOURCE, "own.h": HEADER, HOST_FILE: HOST}
    roles = {"compiled": "a.hip", "hipified": "a.hip", "host": HOST_FILE}
    flags = ["-DFLAG=by_flag()", "--use_fast_math"]
    smaller = without_unreached_code(Sources(files, roles=roles, flags=flags), is_cuda=False)
    pairs = zip(SOURCE.split(b"\r\n"), smaller.compiled["a.hip"].split(b"\r\n"), strict=True)
    for before, after in pairs:
        assert re.fullmatch(rb" *(// goes)?", after) if b"goes" in before else after == before, (
            before
        )
    listed = smaller.history["left_out.txt"].decode().splitlines()
    expected = [
        "a.hip:1: #include <hipblas.h>",
        "a.hip:7: handle",
        "a.hip:43: main",
        "own.h:2: idle",
    ]
    assert [line for line in listed if line in expected] == expected
    assert (smaller.history["whole/a.hip"], smaller.history["whole/own.h"]) == (SOURCE, HEADER)
    assert smaller.roles == {
        **roles,
        "hipified": "whole/a.hip",
        "whole": "whole/a.hip",
        "left_out": "left_out.txt",
    }


def test_a_program_keeps_the_host_code_that_its_main_reaches():
    used = b"struct A { virtual int f() { return 1; } };\nint g() { return A().f(); }\n"
    main = b"int main() { return g(); }\n"

    def left_of(source):
        sources = Sources({"a.hip": source}, roles={"compiled": "a.hip"})
        return without_unreached_code(sources, is_cuda=False)

    assert left_of(used + main) is None
    assert left_of(used + b"void h() { nope(); }\n" + main).compiled["a.hip"] == used + b"\n" + main


def test_with_no_clang_the_real_error_stays_and_names_the_setup(project, rocm, monkeypatch):
    kernel_benchmark(project, {"baseline": "y[i] = __shfl_sync(0xffffffff, x[i], 0);"})
    monkeypatch.setenv(discovery.VARIABLE, str(project / "empty"))
    said = collect("run", "k", status=3).output
    assert "The mask must be a 64-bit integer" in said
    assert "run `collect setup`" in said
