"""The one change that `collect explain` names, and what making it then gains."""

import itertools
import shutil
from pathlib import Path

import pytest

from collector.model.explanation import Cause, Explanation
from tests.support.benchmarks import kernel_benchmark
from tests.support.driving import collect, collect_json

LADDER = Path(__file__).with_name("ladder")
SUM = "for (int s = 32; s; s /= 2) v += __shfl_down(v, s);"
# Each kernel, the change that it needs, and the kernel with that change made.
MEMORY_BOUND = {
    "uncoalesced": ("y[i] = x[i % 2048 * 8192 + i / 2048];", "y[i] = x[i];"),
    "atomic_contention": (
        f"unsigned v = x[i]; {SUM} if (t % 64 == 0) atomicAdd((unsigned*)y, v);",
        f"""__shared__ unsigned part[4]; unsigned v = x[i]; {SUM}
        if (t % 64 == 0) part[t / 64] = v;
        __syncthreads();
        if (t == 0) atomicAdd((unsigned*)y, part[0] + part[1] + part[2] + part[3]);""",
    ),
}


def step_of(variant):
    return variant["findings"][0]


def assert_gains_as_expected(before, after):
    gained = before["time_ns"] / after["time_ns"]
    assert gained == pytest.approx(step_of(before)["max_gain"], rel=0.3)
    assert gained > 1.1


@pytest.mark.slow
@pytest.mark.needs("clang")
def test_each_rung_from_a_naive_product_to_mfma_is_the_advice_for_the_one_before(project):
    shutil.copytree(LADDER, project / "kernels/ladder")
    collect("check", "ladder")
    rungs = collect_json("explain", "ladder")["variants"]
    steps = [(step_of(rung)["code"], step_of(rung)["line"]) for rung in rungs[:3]]
    assert steps == [("repeated_loads", 6), ("small_tile", 12), ("no_mfma", 16)]
    for before, after in itertools.pairwise(rungs):
        assert_gains_as_expected(before, after)
    for place, rung in enumerate(rungs[1:], 1):
        taken = {step_of(earlier)["remedy"] for earlier in rungs[:place]}
        assert not taken & {finding["remedy"] for finding in rung["findings"]}
    assert rungs[-1]["roof"] == "matrix cores"
    said = collect("explain", "ladder").output
    assert all(rung["next_step"] in said for rung in rungs)


@pytest.mark.slow
@pytest.mark.needs("clang")
@pytest.mark.parametrize("code", MEMORY_BOUND)
def test_a_memory_bound_kernel_gains_what_was_expected(project, code):
    bodies = dict(zip(("before", "after"), MEMORY_BOUND[code], strict=True))
    kernel_benchmark(project, bodies, n=2**24, block=(256,), grid=("n // 256",))
    before, after = collect_json("explain", "k")["variants"]
    assert step_of(before)["code"] == code
    assert_gains_as_expected(before, after)
    assert step_of(before)["remedy"] not in after["next_step"]


@pytest.mark.needs("clang")
def test_a_stream_is_at_its_roof(project):
    kernel_benchmark(project, "y[i] = 2 * x[i];", n=2**25, block=(256,), grid=("n // 256",))
    (variant,) = collect_json("explain", "k")["variants"]
    assert variant["findings"] == []
    assert variant["next_step"].startswith("It is at its roof, the rate of the HBM")


@pytest.mark.slow
@pytest.mark.needs("clang")
@pytest.mark.parametrize(
    ("name", "code"), [("reduction", "atomic_contention"), ("convolution_2d", "repeated_loads")]
)
def test_a_bundled_baseline_is_told_what_its_last_variant_does(project, name, code):
    baseline, *_, last = collect_json("explain", name)["variants"]
    assert step_of(baseline)["code"] == code
    assert last["next_step"].startswith("It is at its roof")


def test_an_older_runs_finding_that_gains_nothing_is_no_step():
    words = {"kernel": "k", "file": "k.cu", "line": 3, "message": "M.", "remedy": "R.", "unit": ""}
    none, some = (Cause(code="divergence", figure=1, max_gain=gain, **words) for gain in (1.003, 2))
    stored = {"name": "a", "time_ns": 1e6, "limit": "LDS", "limit_share": 0.5}
    assert Explanation(findings=(none,), **stored).next_step.startswith("None of the changes")
    step = Explanation(findings=(some, none), **stored).next_step
    assert step == "Next step, for about 2.0×, at k.cu:3: R. M."
