"""The line that is to blame, and no guess where it is not known."""

import pytest

from tests.checks.test_programs import program
from tests.support.driving import collect

pytestmark = pytest.mark.needs("clang")

SUM = """__global__ void total(const float* x, float* y) {
  float v = x[threadIdx.x];
  %s
  if (threadIdx.x %% warpSize == 0) atomicAdd(y, v);
}
"""
LAUNCH = "total<<<1, n>>>(x, y);"
LOOP = SUM % "for (int d = 16; d; d /= 2)\n    v += __shfl_down(v, d);"
# The kernel, and the code and the line of its cause. Each program's kernel starts on line 3.
CAUSES = {
    "unrolled": (
        SUM % "\n".join(f"v += __shfl_xor(v, {d});" for d in (16, 8, 4, 2, 1)),
        ("wavefront", 5),
    ),
    "constant": (
        "#define LANES 32\n" + SUM % "for (int d = LANES / 2; d; d /= 2) v += __shfl_down(v, d);",
        ("wavefront", 3),
    ),
    "narrow_vote": (
        SUM % "\n  const unsigned votes = __ballot(v > 0.01f);\n  v = __popc(votes);",
        ("wavefront", 6),
    ),
    "cuda_arch": (
        SUM % "v = 0;\n#if __CUDA_ARCH__ >= 600\n  if (!threadIdx.x) v = 1;\n#endif",
        ("cuda_arch", 6),
    ),
}


def test_a_wrong_sum_is_blamed_on_its_loop_and_the_line_is_shown(check_program):
    found = check_program(program(LOOP, LAUNCH))["total"]
    assert (found["line"], found["cause"]["line"], found["fix"]) == (3, 5, "use warpSize / 2")
    shown = collect("check", "main.cu", status=1).stdout
    assert "\n  main.cu:5 | for (int d = 16; d; d /= 2)\n" in shown


@pytest.mark.slow
@pytest.mark.parametrize("name", CAUSES)
def test_each_kind_of_cause(check_program, name):
    kernel, expected = CAUSES[name]
    found = check_program(program(kernel, LAUNCH))["total"]
    assert (found["code"], found["cause"]["line"]) == expected, found["message"]


@pytest.mark.slow
def test_a_benchmark_has_a_cause_too(check):
    body = """float v = i < n ? x[i] : 0;
        for (int d = 16; d; d /= 2) v += __shfl_down(v, d);
        if (t % warpSize == 0) atomicAdd(y, v);"""
    found = check(body, reference="x.sum(dtype='float64')", outputs=1, role="accumulate")
    assert found["cause"] == {"file": "baseline.hip", "line": 5}


@pytest.mark.slow
def test_a_cause_that_is_not_known_is_not_guessed(check_program):
    other = SUM % "v = threadIdx.x == 0;\n#ifdef __HIP_PLATFORM_AMD__\n  v *= 3;\n#endif"
    found = check_program(program(other, LAUNCH))["total"]
    assert (found["code"], found["cause"], found["fix"]) == ("platform", None, None)
    assert "not known" in found["message"]
    assert "wave of 32" not in found["message"]
