"""`collect check` with a real compiler for gfx942, and with none."""

import pytest

from tests.checks.test_programs import TWICE, program
from tests.support.driving import collect

STORE = "if (i < n) y[i] = 2 * x[i];"
with_a_compiler = pytest.mark.needs("clang", "hipcc", "hipify-perl")


@pytest.mark.slow
@with_a_compiler
def test_what_hipcc_refuses_does_not_pass(check, hip_compiler):
    preamble = """#include <hip/hip_fp16.h>
        float on_the_host(float v) { return v; }"""
    bodies = {
        "right": f"__syncwarp(); {STORE}",
        "host_function": "if (i < n) y[i] = 2 * on_the_host(x[i]);",
        "ambiguous": f"__half h = __float2half(1); h = h * 2.0f; {STORE}",
    }
    found = check(bodies, preamble=preamble)
    assert [each["code"] for each in found.values()] == ["right", *["does_not_compile"] * 2]
    assert found["right"]["gfx942"]["outcome"] == "compiled"


@pytest.mark.slow
@with_a_compiler
def test_a_library_that_is_not_installed_is_a_note(check, hip_compiler):
    body = f"hipcub::Sum add; add(1, 1); {STORE}"
    found = check(body, preamble="#include <hipcub/hipcub.hpp>")
    assert found["status"] == "pass"
    assert found["gfx942"]["detail"] == "hipcub/hipcub.hpp is not installed"


@pytest.mark.slow
@with_a_compiler
def test_a_whole_program_is_compiled_too(check_program, hip_compiler):
    source = program(TWICE, "twice<<<1, n>>>(x, y);")
    assert check_program(source)["twice"]["gfx942"]["outcome"] == "compiled"
    found = check_program(source.replace("2 * x", "rand() % 1 + x"))
    where = [found["main"][key] for key in ("status", "code", "file", "line")]
    assert where == ["fail", "does_not_compile", "main.cu", 3]


@pytest.mark.slow
@with_a_compiler
def test_a_name_that_an_old_hipify_leaves_fails_nothing_and_hides_nothing(
    check_program, hip_compiler
):
    source = program(TWICE, "float* z; cudaMallocAsync(&z, 4, 0); twice<<<1, n>>>(x, y);")
    assert check_program(source)["twice"]["gfx942"]["outcome"] == "compiled"
    assert check_program(source.replace("2 * x", "rand() % 1 + x"))["main"]["line"] == 3


@pytest.mark.slow
@with_a_compiler
def test_an_error_is_placed_in_the_cuda_file(check, hip_compiler):
    preamble = "float on_the_host(float v) { return v; }"
    body = "if (i < n) y[i] = 2 * on_the_host(x[i]);"
    found = check(body, preamble=preamble, suffix=".cu")
    assert (found["code"], found["file"], found["line"]) == ("does_not_compile", "baseline.cu", 4)
    assert "baseline.hip" not in found["message"]


@pytest.mark.needs("clang")
def test_a_compiler_that_cannot_build_anything_fails_no_kernel(check, monkeypatch):
    monkeypatch.setenv("HIPCC_PATH", "/bin/false")
    assert check(STORE)["status"] == "pass"
    assert "cannot build even an empty kernel" in collect("check").output
