"""What ROCm's own sources say of its tools, where that is not what one would assume."""

from pathlib import Path

import pytest

from collector.toolchain.rocm.hipify import Hipify
from tests.support.benchmarks import command_benchmark, kernel_benchmark
from tests.support.driving import built_text, codes, collect, entry, manifests, mkdocs_build

ONCE = ("run", "--repeats", "1")


@pytest.mark.parametrize(
    ("settings", "throttled", "words"),
    [
        ({}, False, ", not throttled"),
        ({"fault": "throttled"}, True, ", throttled"),
        ({"smi": "list"}, None, ", throttling unknown"),
    ],
)
def test_throttling_is_read_from_the_violations(project, rocm, settings, throttled, words):
    rocm.install("amd-smi")
    rocm.set(**settings)
    command_benchmark(project)
    collect(*ONCE, "--counters")
    assert manifests(project)[0]["variants"][-1]["telemetry"][0].get("throttled") is throttled
    assert ("throttled" in codes(entry())) == bool(throttled)
    mkdocs_build(project)
    page = built_text(project, "kernels/app/index.html")
    assert (words in page, "L2 hit rate" in page, "utilisation" in page) == (True, True, False)


def test_a_counter_that_6_2_lacks_costs_no_pass(project, rocm):
    rocm.set(release="6.2")
    command_benchmark(project)
    assert "unavailable; the times" not in collect(*ONCE, "--counters").stderr
    metrics, calls = entry()["metrics"], len(rocm.calls("rocprofv3"))
    assert (metrics["lds_bank_conflict_percent"], metrics["l2_hit_percent"]) == (0, 75)
    assert not {"occupancy_percent", "gpu_utilization_percent"} & set(metrics)
    collect(*ONCE, "--counters", "--resume")
    assert len(rocm.calls("rocprofv3")) == calls


@pytest.mark.parametrize(
    ("release", "gpu", "is_faulty"),
    [("6.4", "mi300x", True), ("7.0", "mi300x", False), ("6.4", "mi300a", False)],
)
def test_releases_with_wrong_timestamps_get_a_finding(project, rocm, release, gpu, is_faulty):
    rocm.set(release=release, gpus=[gpu])
    command_benchmark(project)
    collect(*ONCE)
    assert ("faulty_timestamps" in codes(entry())) == is_faulty


def test_a_command_that_checks_nothing_is_not_called_verified(project, rocm):
    command_benchmark(project, baseline={"verify": ["true"]}, optimized={"verify": ["true"]})
    said = collect(*ONCE).stdout
    assert ("passes its own check" in said, "verified" in said) == (True, False)
    assert entry()["checked_by"] == "command"


def test_the_slips_of_hipify_are_mended():
    text = b'#include ""\n#include <cuda_bf16.h>\n__nv_bfloat16 x;\n'
    mended, edits = Hipify(Path("hipify-perl")).mend(text)
    assert (mended, len(edits)) == (b"\n#include <hip/hip_bf16.h>\n__hip_bfloat16 x;\n", 3)


@pytest.mark.needs("clang")
def test_a_mend_is_published_and_warnings_are_folded(project, rocm):
    preamble = "#include <device_launch_parameters.h>\n" + "extern int cudaOddThing;\n" * 4
    kernel_benchmark(project, "if (i < n) y[i] = 2 * x[i];", suffix=".cu", preamble=preamble)
    collect(*ONCE)
    (variant,) = manifests(project)[0]["variants"]
    folded, mended, _ = variant["hipify_warnings"]
    assert folded.endswith("(and 3 more like it)")
    assert "device_launch_parameters.h" in mended
    assert variant["sources"]["hipified"] != variant["sources"]["compiled"]


@pytest.mark.needs("clang")
@pytest.mark.slow
def test_a_patched_baseline_is_checked_with_no_hipify(project):
    wrong, right = "if (i < n) y[i] = x[i];", "if (i < n) y[i] = 2 * x[i];"
    folder = kernel_benchmark(project, wrong, suffix=".cu")
    collect("check", "k", status=1)
    (folder / "baseline.patch").write_text(f"@@ -4 +4 @@\n-{wrong}\n+{right}\n")
    collect("check", "k")
