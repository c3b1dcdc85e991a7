"""The CUDA original, measured on its own GPU by the same loop."""

import pytest

from tests.support.benchmarks import command_benchmark, kernel_benchmark
from tests.support.driving import (
    all_bytes,
    codes,
    collect,
    collect_json,
    entry,
    manifests,
    report,
    run_folders,
)

ONCE = ("run", "--repeats", "1")
SHUFFLE = """float v = x[i];
    for (int d = 16; d; d /= 2) v += __shfl_xor_sync(0xffffffff, v, d);
    y[i] = t % 32 ? v : __shfl_sync(1, v, 0);"""
SUMS = {"n": 256, "reference": "np.repeat(x.reshape(-1, 32).sum(1, dtype='f8'), 32)"}
pytestmark = pytest.mark.needs("clang")


@pytest.mark.slow
def test_auto_measures_the_untouched_baseline_and_the_port_joins_it(project, cuda, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "a-secret-that-nsys-records")
    bodies = {
        "baseline": SHUFFLE,
        "port": SHUFFLE.replace("0xffffffff", "~0ull").replace(
            "t % 32 ? v : __shfl_sync(1, v, 0)", "v"
        ),
    }
    folder = kernel_benchmark(project, bodies, suffix=".cu", **SUMS)
    file = folder / "benchmark.toml"
    text = file.read_text().replace('name = "baseline"', 'name = "baseline"\nexpect = "wrong"')
    file.write_text(f'flags = ["-munsafe-fp-atomics"]\nnvcc_flags = ["--use_fast_math"]\n{text}')
    (folder / "baseline.patch").write_text("@@ -1 +1 @@\n-\n+#error for HIP alone\n")
    command_benchmark(project)
    cuda.set(times={"k(": 300_000})
    said = collect("run", "--repeats", "2", "--counters").stderr
    assert "app is left out" in said
    result, (variant,) = entry(), manifests(project)[0]["variants"]
    wanted = {"data_source": "h100_live", "role": "original", "time_ms": 0.3, "cache": "cold"}
    wanted |= {
        "speedup": None,
        "baseline_ms": None,
        "optimized_ms": None,
        "correctness": "verified",
    }
    assert {key: result[key] for key in wanted} == wanted
    assert "--use_fast_math" in variant["commands"]["compile"]
    assert variant["telemetry"][0] == {"clock_mhz": 1980, "power_w": 412.5, "throttled": False}
    assert b"a-secret-that" not in all_bytes(project / "docs")
    assert cuda.calls("hipify") == []
    collect("run", "k", "--repeats", "2", "--resume")
    assert len(run_folders(project)) == 1

    (folder / "baseline.patch").unlink()
    cuda.install("rocminfo")
    cuda.set(times={"k(": 100_000})
    collect("run", "k", "--repeats", "2")
    (other,) = report()["kernels"][0]["versus"]
    assert (other["role"], other["device"], other["ratio"]) == ("original", "h100", 3)
    assert "methods_differ" not in codes(report()["kernels"][0])
    collect("verify")


def test_a_wrong_original_gets_no_time(project, cuda):
    kernel_benchmark(project, "if (i < n) y[i] = x[i];", suffix=".cu")
    collect(*ONCE, "--backend", "cuda", status=1)
    assert (entry()["correctness"], entry()["time_ms"]) == ("wrong", None)


def test_what_cannot_be_measured_there_is_refused_with_its_cause(project, cuda, monkeypatch):
    command_benchmark(project)
    assert "Every benchmark was left out" in collect(*ONCE, status=2).stderr
    assert "nvidia-smi lists 1" in collect(*ONCE, "--gpu", "3", status=2).stderr
    assert "-arch=sm_90" in collect("run", "vector_add", "--dry-run").stdout
    cuda.set(fault="mismatch")
    assert "version mismatch" in collect(*ONCE, status=3).stderr
    cuda.set(fault=None)
    cuda.remove("nvcc")
    assert "--backend simulated" in collect(*ONCE, status=3).stderr
    assert "NVCC_PATH" in collect(*ONCE, "--backend", "cuda", status=3).stderr


def test_doctor_knows_an_nvidia_machine(project, cuda):
    checks = {check["name"]: check for check in collect_json("doctor")["checks"]}
    assert "h100_live" in checks["device"]["detail"]
    assert (checks["trivial kernel"]["status"], "hipify" in checks) == ("ok", False)
