"""What hipcc would refuse does not pass."""

import pytest

from tests.checks.test_programs import TWICE, program

pytestmark = [pytest.mark.slow, pytest.mark.needs("clang")]
STORE = "if (i < n) y[i] = 2 * x[i];"


def test_what_hipcc_refuses_does_not_pass(check):
    preamble = """#include <hip/hip_fp16.h>
        float on_the_host(float v) { return v; }"""
    bodies = {
        "right": f"__syncwarp(); {STORE}",
        "host_function": "if (i < n) y[i] = 2 * on_the_host(x[i]);",
        "ambiguous": f"__half h = __float2half(1); h = h * 2.0f; {STORE}",
        "bad_assembly": f'if (!n) asm volatile("v_nothing"); {STORE}',
    }
    found = check(bodies, preamble=preamble)
    assert [each["code"] for each in found.values()] == ["right", *["does_not_compile"] * 3]
    assert found["right"]["gfx942"] == {"outcome": "compiled", "detail": "", "hip": "6.2"}


UNUSED = {
    "lane_mask": "inline __device__ int f(int v) { return __shfl_sync(0xffffffff, v, 0); }",
    "inline_ptx": '__global__ void never() { asm("exit;"); }',
    "does_not_compile": "__global__ void never(float* x) { *x = FLT_MAX + sqrtf(std::rand()); }",
}


@pytest.mark.parametrize("code", UNUSED)
def test_code_that_never_runs_fails_the_program_and_no_kernel(check_program, code):
    found = check_program(program(f"{UNUSED[code]}\n{TWICE}", "twice<<<1, n>>>(x, y);"))
    assert found["twice"]["status"] == "pass"
    assert (found["main"]["code"], found["main"]["cause"]) == (code, {"file": "main.cu", "line": 3})


def test_a_library_that_is_never_called_costs_no_verdict(check_program):
    unused = "#include <cusolverDn.h>\nvoid unused() { cusolverDnHandle_t handle; }\n"
    (found,) = check_program(program(unused + TWICE, "twice<<<1, n>>>(x, y);")).values()
    assert (found["status"], found["gfx942"]["outcome"]) == ("pass", "not_compiled")
    assert "cusolverDn.h" in found["gfx942"]["detail"]


def test_a_missing_include_is_reported_as_that(check_program):
    found = check_program(program(TWICE, "std::map<int, int> m; twice<<<1, n>>>(x, y);"))
    assert found["main"]["fix"] == "add #include <map>"


def test_an_error_is_placed_in_the_cuda_file(check):
    preamble = "float on_the_host(float v) { return v; }"
    body = "if (i < n) y[i] = 2 * on_the_host(x[i]);"
    found = check(body, preamble=preamble, suffix=".cu")
    assert (found["code"], found["file"], found["line"]) == ("does_not_compile", "baseline.cu", 4)
