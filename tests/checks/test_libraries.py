"""The libraries that programs check themselves with, each against a plain loop."""

import pytest

from collector.builds.front_end import headers, library_headers
from tests.support import tools

pytestmark = [pytest.mark.needs("clang"), pytest.mark.slow]

# Each leaves sums that differ between the widths. Only the first one's add up to the same.
SUMS = """__global__ void wave_sums(float* sums) {
  float x = 1;
  for (int d = warpSize / 2; d; d /= 2) x += __shfl_down(x, d);
  sums[threadIdx.x] = threadIdx.x % warpSize ? 0 : x;
}
__global__ void of_32(float* sums) {
  float x = 1;
  for (int d = 16; d; d /= 2) x += __shfl_down(x, d);
  sums[threadIdx.x] = threadIdx.x % warpSize ? 0 : x;
}
"""
# Its argument chooses what it does.
BLAS = (
    """#include <cublas_v2.h>
#include <cstdio>
#include <string>
"""
    + SUMS
    + """__global__ void ones(float* x) { x[threadIdx.x] = 1; }
int main(int, char** words) {
  const std::string what = words[1];
  float *x, total, two = 2;
  cudaStream_t other;
  cublasHandle_t h;
  cudaMalloc(&x, 128 * sizeof(float));
  cublasCreate(&h);
  cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking);
  if (what == "right") wave_sums<<<1, 128>>>(x);
  else if (what == "wrong") of_32<<<1, 128>>>(x);
  else ones<<<1, what == "unwritten" ? 100 : 128>>>(x);
  if (what == "freed") cudaFree(x);
  if (what == "stream") cublasSetStream(h, other);
  if (what == "uncovered") cublasSrot(h, 64, x, 1, x + 64, 1, &two, &two);
  cublasSasum(h, what == "overrun" ? 129 : 128, what == "host" ? &two : x, 1, &total);
  printf("%g\\n", total);
}
"""
)


def codes(found):
    return {name: entry["code"] for name, entry in found.items()}


def program(name):
    return (tools.PROGRAMS / "libraries" / name).read_text()


def test_blas_gives_what_plain_loops_do(check_program):
    found = codes(check_program(program("blas.cu")))
    assert set(found.values()) == {"right"}, found
    assert {"cublasSgemm", "cublasLtMatmul"} < found.keys()


def test_a_difference_counts_only_if_it_comes_out_of_a_library(check_program):
    assert codes(check_program(BLAS, "--", "right")) == {"wave_sums": "right"}
    wrong = check_program(BLAS, "--", "wrong")
    assert {name: entry["status"] for name, entry in wrong.items()} == {"of_32": "fail"}


@pytest.mark.parametrize(
    ("what", "code"),
    [
        ("overrun", "out_of_bounds"),
        ("freed", "use_after_free"),
        ("host", "host_pointer"),
        ("unwritten", "uninitialised_memory"),
        ("stream", "stream_order"),
        ("uncovered", "unsupported"),
    ],
)
def test_a_call_of_blas_is_watched_and_costs_no_other_verdict(check_program, what, code):
    found = check_program(BLAS, "--", what)
    assert found.pop("ones")["status"] == "pass"
    (entry,) = found.values()
    call = "cublasSrot" if what == "uncovered" else "cublasSasum"
    assert entry["code"] == code
    assert call in entry["name"] + entry["message"]
    assert call in BLAS.splitlines()[entry["line"] - 1]


def test_hip_source_has_hipblas_and_roctx(check_program):
    source = """#include <hip/hip_runtime.h>
        #include <hipblas/hipblas.h>
        #include <roctracer/roctx.h>
        __global__ void count(float* x) { x[threadIdx.x] = threadIdx.x; }
        int main() {
          float *x, one = 1, zero = 0; hipblasHandle_t h;
          hipMallocManaged(&x, 8 * sizeof(float)); hipblasCreate(&h);
          roctxRangePush("all"); count<<<1, 8>>>(x);
          hipblasGemmEx(h, HIPBLAS_OP_N, HIPBLAS_OP_N, 2, 2, 2, &one, x, HIPBLAS_R_32F, 2, x,
                        HIPBLAS_R_32F, 2, &zero, x + 4, HIPBLAS_R_32F, 2, HIPBLAS_R_32F,
                        HIPBLAS_GEMM_DEFAULT);
          hipDeviceSynchronize();
          return roctxRangePop() || x[4] != 2 || x[5] != 3 || x[6] != 6 || x[7] != 11;
        }"""
    assert codes(check_program(source, name="main.hip")) == {"count": "right"}


def test_a_header_that_is_not_installed_names_setup(check_program, monkeypatch):
    monkeypatch.setattr(headers, "installed_libraries", lambda: None)
    monkeypatch.setattr(library_headers, "installed_libraries", lambda: None)
    headers.header_folders.cache_clear()
    try:
        found = check_program(BLAS, "--", "right")
    finally:
        headers.header_folders.cache_clear()
    assert any("collect setup" in (entry["fix"] or "") for entry in found.values()), found


@pytest.mark.parametrize(
    ("name", "kernels"),
    [
        ("thrust.cu", ["scramble"]),
        ("cub.cu", ["thrust_or_cub"]),
        ("random.cu", ["seed", "draw", "philox"]),
    ],
)
def test_a_library_gives_the_known_answers(check_program, name, kernels):
    assert codes(check_program(program(name))) == dict.fromkeys(kernels, "right")


def test_thrust_may_add_up_sums_that_differ_and_its_overrun_is_at_the_call(check_program):
    source = f"""#include <thrust/device_vector.h>
        #include <cstdio>
        {SUMS}
        int main(int, char** words) {{
          thrust::device_vector<float> x(128);
          wave_sums<<<1, 128>>>(x.data().get());
          printf("%g\\n", thrust::reduce(x.begin(), x.end() + (*words[1] == 'o')));
        }}"""
    assert codes(check_program(source, "--", "right")) == {"wave_sums": "right"}
    overrun = check_program(source, "--", "overrun")["thrust_or_cub"]
    assert (overrun["code"], overrun["defined_at"]["line"]) == ("out_of_bounds", overrun["line"])
    assert "thrust::reduce" in source.splitlines()[overrun["line"] - 1]


def test_wmma_is_right_at_both_widths_unless_the_kernel_assumes_32_lanes(check_program):
    assert codes(check_program(program("wmma.cu"))) == {"right": "right"}
    wrong = check_program(program("wmma.cu"), "--", "wrong")
    assert codes(wrong) == {"of_32": "wavefront", "by_layout": "wavefront"}


def test_shapes_that_only_nvidia_has_run_at_32_lanes_and_do_not_compile_at_64(check_program):
    narrow = check_program(program("wmma.cu"), "-DONLY_NVIDIAS", "--wavefront", "32")
    assert codes(narrow) == {"right": "right"}
    found = check_program(program("wmma.cu"), "-DONLY_NVIDIAS").values()
    assert any(e["code"] == "does_not_compile" and "rocWMMA" in e["message"] for e in found), found


def test_hip_source_has_rocwmma_hiprand_and_thrust(check_program):
    assert codes(check_program(program("amd.hip"), name="main.hip")) == {"square": "right"}
