"""Wrong kernels that ordinary inputs and tolerances let through, on the CPU and in `run`."""

import pytest

from tests.support.benchmarks import kernel_benchmark
from tests.support.driving import collect, entry, manifests

pytestmark = pytest.mark.needs("clang")

SOFTMAX = """float v = x[i], m = v;
    for (int d = %s; d; d /= 2) m = fmaxf(m, __shfl_down(m, d));
    const float e = expf(v - __shfl(m, 0)); float sum = e;
    for (int d = warpSize / 2; d; d /= 2) sum += __shfl_xor(sum, d);
    y[i] = e / sum;"""
ROWS = "(e := np.exp((r := x.astype('f8').reshape(-1, 64)) - r.max(1, keepdims=True)))"
GELU = """if (i < n) { const float v = x[i];
    y[i] = 0.5f * v * (1 + tanhf(0.7978846f * (v %s))); }"""
PAIRS = {
    "decay": (
        "if (i < n) y[i] -= 1e-3f * (x[i] %s);",
        ("+ 0.01f * y[i]", ""),
        {"role": "inout", "reference": "y - 1e-3 * (x.astype('f8') + 0.01 * y)"},
        "y[",
    ),
    "softmax": (
        SOFTMAX,
        ("32", "16"),
        {"n": 256, "reference": f"({ROWS} / e.sum(1, keepdims=True)).ravel()"},
        "with spiked values in `x`",
    ),
    "gelu": (
        GELU,
        ("+ 0.044715f * v * v * v", ""),
        {
            "dtype": "bfloat16",
            "preamble": "#include <hip/hip_bf16.h>",
            "reference": "(v := x.astype('f8')) / 2"
            " * (1 + np.tanh(0.7978846 * (v + 0.044715 * v**3)))",
        },
        "give the argument a `range`",
    ),
}


@pytest.mark.parametrize("name", PAIRS)
@pytest.mark.slow
def test_the_wrong_one_fails_and_the_right_one_passes(check, project, request, name):
    body, (right, wrong), settings, words = PAIRS[name]
    found = check({"right": body % right, "wrong": body % wrong}, **settings)
    assert [each["status"] for each in found.values()] == ["pass", "fail"]
    assert words in found["wrong"]["message"]
    request.getfixturevalue("rocm")
    said = collect("run", "k", "--repeats", "1", status=1).output
    assert words in " ".join(said.split())
    assert entry()["variant"] == "right"


def test_a_range_narrows_the_inputs(check, project):
    body, (_, wrong), settings, _ = PAIRS["softmax"]
    assert check(body % wrong, **settings)["status"] == "fail"
    file = project / "kernels/k/benchmark.toml"
    file.write_text(file.read_text().replace('role = "in"', 'role = "in"\nrange = [-5, 5]'))
    collect("check", "k")
    file.write_text(file.read_text().replace("[-5, 5]", "[5, -5]"))
    assert "least value, then the greatest" in collect("check", "k", status=2).output


def test_inputs_that_the_reference_cannot_take_are_not_tried(check):
    found = check("if (i < n) y[i] = logf(1 + x[i]);", reference="np.log(1 + x.astype('f8'))")
    assert (found["status"], "also with" in found["message"]) == ("pass", False)


def test_a_sum_that_cancels_is_still_right(check):
    sums = {"reference": "x.sum(dtype='f8')", "outputs": 1, "role": "accumulate", "n": 20_000}
    assert "signed, wide, spiked" in check("if (i < n) atomicAdd(y, x[i]);", **sums)["message"]


def test_a_spin_lock_of_one_lane_is_a_deadlock(check):
    body = """while (atomicCAS(&lock, 0, 1)) {}
        if (i < n) y[i] = 2 * x[i];
        atomicExch(&lock, 0);"""
    assert check(body, preamble="__device__ int lock;")["code"] == "deadlock"


def test_what_exists_nowhere_does_not_compile(check):
    found = check({"builtin": "__shfl_dwn(1, 1);", "header": "#include <hip/hip_runtme.h>"})
    assert {each["code"] for each in found.values()} == {"does_not_compile"}


@pytest.mark.parametrize("backend", ["rocm", "simulated"])
@pytest.mark.slow
def test_one_variant_that_does_not_build_loses_no_other(project, rocm, backend):
    store = "if (i < n) y[i] = 2 * x[i];"
    kernel_benchmark(project, {"baseline": store, "slip": "y[i] = z;", "last": f"{store} //"})
    collect("run", "k", "--backend", backend, status=1)
    assert entry()["variant"] == "last"
    slip = manifests(project)[0]["variants"][1]
    assert "not compile" in slip["verifications"][0]["problems"][0]
    assert not {"processes", "estimate"} & set(slip)


@pytest.mark.slow
def test_a_lost_update_in_a_large_buffer_is_a_race(check):
    found = check(
        "if (i < n) y[i % 2048] += x[i];",
        reference="x.reshape(2, -1).sum(axis=0)",
        n=4096,
        outputs="2048",
        role="accumulate",
    )
    assert (found["status"], found["code"]) == ("fail", "data_race")
