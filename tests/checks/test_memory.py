"""Memory that nothing wrote, that was freed, or that is the host's; and how values are printed."""

import pytest

from tests.checks.test_programs import TWICE, program, statuses

pytestmark = [pytest.mark.slow, pytest.mark.needs("clang")]
FRESH = "float* z;\ncudaMalloc(&z, n * sizeof *z);\n"


def line_of(source, text):
    return source[: source.index(text)].count("\n") + 1


def test_unwritten_memory_is_a_fault_only_where_the_result_depends_on_it(check_program):
    kernels = """__global__ void masked(const float* z, float* y) {
        const float loaded = z[threadIdx.x];
        y[threadIdx.x] = threadIdx.x < 8 ? loaded : 0; }
    __global__ void adds(const float* z, float* y) { y[threadIdx.x] += z[threadIdx.x]; }
    """
    host = FRESH + "cudaMemset(z, 0, 32); masked<<<1, n>>>(z, y); adds<<<1, n>>>(z, y);"
    found = check_program(source := program(kernels, host))
    assert statuses(found) == {"masked": "pass", "adds": "fail"}
    assert found["adds"]["code"] == "uninitialised_memory"
    assert found["adds"]["cause"]["line"] == line_of(source, "cudaMalloc(&z")
    assert "z[8]" in found["adds"]["message"]


def test_a_use_after_free_is_blamed_on_the_free(check_program):
    found = check_program(source := program(TWICE, FRESH + "cudaFree(z);\ntwice<<<1, n>>>(z, y);"))
    assert found["twice"]["code"] == "use_after_free"
    assert found["twice"]["cause"]["line"] == line_of(source, "cudaFree(z)")


def test_the_hosts_memory_serves_only_once_it_is_pinned(check_program):
    launch = "twice<<<1, n>>>(host.data(), y);"
    assert check_program(program(TWICE, launch))["twice"]["code"] == "host_pointer"
    pinned = "cudaHostRegister(host.data(), n * sizeof(float), 0);" + launch
    assert statuses(check_program(program(TWICE, pinned))) == {"twice": "pass"}


def test_a_difference_in_managed_memory_counts_only_if_the_host_reads_it(check_program):
    kernels = """__global__ void lanes(int* m) { m[threadIdx.x] = warpSize; }
    __global__ void ratio(const int* m, float* y) { y[threadIdx.x] = m[threadIdx.x] / warpSize; }
    """
    host = "int* m; cudaMallocManaged(&m, 4 * n); lanes<<<1, n>>>(m); ratio<<<1, n>>>(m, y);"
    assert set(statuses(check_program(program(kernels, host))).values()) == {"pass"}
    read = host + 'cudaDeviceSynchronize(); printf("%d", m[3]);'
    assert check_program(program(kernels, read))["lanes"]["status"] == "fail"


def test_buffers_print_in_their_own_types(check_program):
    kernels = """#include <cuda_fp16.h>
    struct Cell { double weight; short2 at; };
    __global__ void words(unsigned* u) { *u = 4000000000u + warpSize; }
    __global__ void halves(__half* h) { *h = __float2half(warpSize / 128.0f); }
    __global__ void cells(Cell* c) { c[1].at.y = -warpSize; }
    """
    host = "".join(
        f"{kind}* {name[0]}; cudaMalloc(&{name[0]}, 64); {name}<<<1, 1>>>({name[0]});"
        for kind, name in (("unsigned", "words"), ("__half", "halves"), ("Cell", "cells"))
    )
    found = check_program(program(kernels, host))
    assert "u[0] is 4000000064 at 64 lanes and 4000000032 at 32" in found["words"]["message"]
    assert "h[0] is 0.5 at 64 lanes and 0.25 at 32" in found["halves"]["message"]
    assert "c[1].at.y is -64 at 64 lanes and -32 at 32" in found["cells"]["message"]


def test_a_host_fault_before_the_copy_back_gives_a_wrong_kernel_no_pass(check_program):
    kernel = "__global__ void lanes(float* y) { y[threadIdx.x] = warpSize; }\n"
    found = check_program(program(kernel, "lanes<<<1, n>>>(y); cudaMemset(x, 0, 8 * n);"))
    assert statuses(found) == {"lanes": "cannot_judge", "main": "fail"}
