"""No speedup for a wrong answer, on the (stand-in) GPU."""

import pytest

from tests.support.benchmarks import command_benchmark, kernel_benchmark
from tests.support.driving import codes, collect, entry, manifests

RIGHT = "if (i < n) y[i] = 2 * x[i];"
WRONG = {
    "off_by_one": ("if (i < n - 1) y[i] = 2 * x[i];", "y[299] was never written"),
    "inexact": ("if (i < n) y[i] = 2.001f * x[i];", "y[0] is"),
    "changes_input": (RIGHT + "if (i == 7) ((float*)x)[n - 1] = 0;", "input `x` was changed"),
    "overruns": ("if (i <= n) y[i] = 2 * x[i];", "writes y[300], past the end"),
    "overruns_in_place": (RIGHT + "if (i == n) y[i] *= 2;", "writes y[300], past the end"),
    "underruns": (RIGHT + "if (i == 0) y[-2] = 1;", "writes y[-2], before its start"),
    "right_only_once": ("static int calls; if (calls++ < 384 && i < n) y[i] = 2 * x[i];", "never"),
    "crashes": ("__builtin_trap();", "failed on the device"),
}


@pytest.mark.needs("clang")
@pytest.mark.slow
def test_each_wrong_kernel_stays_on_the_record_with_no_speedup(project, rocm):
    bodies = {"baseline": RIGHT, "right": RIGHT} | {name: body for name, (body, _) in WRONG.items()}
    kernel_benchmark(project, bodies)
    collect("run", "--repeats", "1", status=1)
    result = entry()
    assert (result["variant"], result["iterations_needed"]) == ("right", 1)
    messages = [f["message"] for f in result["findings"] if f["code"] == "wrong_output"]
    for name, (_, reason) in WRONG.items():
        (message,) = (text for text in messages if text.startswith(f"{name} is wrong"))
        assert reason in message
    assert len(rocm.calls("rocprofv3")) == 2


@pytest.mark.needs("clang")
def test_a_kernel_that_knows_the_first_inputs_fails_after_timing(project, rocm):
    folder = kernel_benchmark(project, {"baseline": RIGHT, "cheat": "if (i < n) y[i] = 2;"})
    with (folder / "reference.py").open("a") as file:
        file.write(
            "\ndef inputs(rng, n):\n    return {'x': np.full(n, 1 + (rng.random() < 0.4))}\n"
        )
    collect("run", "--repeats", "1", status=1)
    before, after = manifests(project)[0]["variants"][1]["verifications"]
    assert (before["tensors"][0]["passed"], after["tensors"][0]["passed"]) == (True, False)
    assert entry()["speedup"] is None


@pytest.mark.needs("clang")
def test_a_wrong_baseline_gives_no_speedup(project, rocm):
    kernel_benchmark(project, {"baseline": WRONG["inexact"][0], "right": RIGHT})
    collect("run", "--repeats", "1", status=1)
    assert (entry()["speedup"], entry()["correctness"]) == (None, "wrong")


@pytest.mark.needs("clang")
def test_a_tolerance_that_accepts_nonsense_is_a_finding(project, rocm):
    kernel_benchmark(project, RIGHT, output_keys={"atol": 5})
    collect("run", "--repeats", "1", "--cache", "warm")
    (message,) = (f["message"] for f in entry()["findings"] if f["code"] == "weak_tolerance")
    assert "all zeros or a copy of `x`" in message
    assert entry()["correctness"] == "not verified"
    assert entry()["cache"] == "warm"
    trace = next(project.rglob("docs/**/01_kernel_trace.csv")).read_text()
    assert "ke_harness_flush" not in trace


@pytest.mark.needs("clang")
def test_a_trace_that_lost_a_launch_is_refused(project, rocm):
    kernel_benchmark(project, RIGHT)
    rocm.set(fault="lost_row")
    assert "{'k': 17}, but {'k': 18} were made" in collect("run", status=3).output
    assert not manifests(project)


@pytest.mark.needs("clang")
def test_several_passes_scratch_and_inout(project, rocm):
    folder = kernel_benchmark(project, "", reference="y + 6 * x", role="inout")
    (folder / "baseline.hip").write_text(
        "template <class T> __global__ void scale(const T* from, T* to, int n, float by) {\n"
        "  if (threadIdx.x < n) to[threadIdx.x] = from[threadIdx.x] * by; }\n"
        "__global__ void add(const float4* from, float* to) {\n"
        "  to[threadIdx.x] += ((const float*)from)[threadIdx.x]; }\n"
    )
    head = (folder / "benchmark.toml").read_text().partition("[[variant]]")[0]
    passes = [
        ("scale", '"x", "s", "n", "2.0"'),
        ("scale", '"s", "s", "n", "3"'),
        ("add", '"s", "y"'),
    ]
    (folder / "benchmark.toml").write_text(
        head + '[[arg]]\nname = "s"\ndtype = "float32"\nshape = ["n"]\nrole = "scratch"\n'
        '[[variant]]\nname = "baseline"\nsource = "baseline.hip"\n'
        + "".join(
            f'[[variant.launch]]\nkernel = "{kernel}"\nblock = ["n"]\ngrid = [1]\nargs = [{args}]\n'
            for kernel, args in passes
        )
    )
    rocm.set(times={"scale": 30_000, "add": 5_000})
    collect("run", "--repeats", "1")
    assert (entry()["baseline_ms"], entry()["correctness"]) == (0.065, "verified")


def test_a_verify_command_decides_for_an_own_program(project, rocm):
    command_benchmark(project, baseline={"verify": ["true"]}, optimized={"verify": ["true"]})
    collect("run", "--repeats", "1")
    assert entry()["correctness"] == "verified"
    command_benchmark(project, baseline={"verify": ["true"]}, optimized={"verify": ["false"]})
    collect("run", "--repeats", "1", status=1)
    assert entry()["speedup"] is None
    assert "wrong_output" in codes(entry())
    command_benchmark(project, optimized={"verify": ["false"], "expect": "wrong"})
    collect("run", "--repeats", "1")
    assert (entry()["speedup"], entry()["correctness"]) == (None, "wrong")


def test_a_variant_marked_wrong_gets_no_speedup_even_if_it_passes(project, rocm):
    command_benchmark(project, optimized={"verify": ["true"], "expect": "wrong"})
    collect("run", "--repeats", "1")
    assert entry()["speedup"] is None
    assert "unexpectedly_right" in codes(entry())


def test_builds_that_overwrite_each_other_are_refused(project, rocm):
    def build(word):
        return {"build": ["sh", "-c", f"cp app out; echo '# {word}' >> out"], "command": ["./out"]}

    command_benchmark(project, baseline=build("a"), optimized=build("b"))
    assert "both would time the same code" in collect("run", status=2).output
