"""Every ROCm generation, every device, and machines with none."""

import pytest

from collector.toolchain import rocm_roots
from collector.toolchain.rocm import discovery, gpus
from tests.support.benchmarks import command_benchmark, kernel_benchmark
from tests.support.driving import codes, collect, collect_json, entry, manifests, run_folders

RIGHT = "if (i < n) y[i] = 2 * x[i];"
ONCE = ("run", "--repeats", "1")


@pytest.mark.needs("clang")
@pytest.mark.parametrize("release", ["6.2", "6.4", "7.2", "10.0", "legacy"])
def test_each_generation_gives_the_same_figures(project, rocm, release):
    rocm.set(release="6.4" if release == "legacy" else release, times={"k(": 42_000})
    if release == "legacy":
        rocm.remove("rocprofv3")
        rocm.install("rocprof")
    if release == "10.0":
        rocm.remove("hipcc")
        rocm.install("amdclang++")
    kernel_benchmark(project, RIGHT)
    collect(*ONCE, "--counters")
    result, manifest = entry(), manifests(project)[0]
    assert (result["baseline_ms"], result["data_source"]) == (0.042, "mi300x_live")
    assert (result["metrics"]["waves"], result["metrics"]["lds_bank_conflict_percent"]) == (6, 0)
    assert result["metrics"].get("bytes_read") == (None if release == "6.2" else 2048 * 1024)
    assert manifest["tools"]["rocm"] == f"{rocm.settings['release']}.0"
    (trace,) = manifest["variants"][0]["processes"][0]["files"]
    assert ("extract_of" in manifest["files"][trace]) == (release == "10.0")
    assert ("-x" in manifest["variants"][0]["commands"]["compile"]) == (release == "10.0")
    collect("verify")


@pytest.mark.parametrize(
    ("gpu", "label", "has_peaks"),
    [
        ("mi325x", "mi325x_live", True),
        ("mi300a", "mi300a_live", True),
        ("mi300x_cpx", "mi300x_38cu_live", False),
        ("radeon", "gfx1100_744c_96cu_live", False),
    ],
)
def test_no_other_device_gets_the_mi300x_label_or_peaks(project, rocm, gpu, label, has_peaks):
    command_benchmark(project)
    rocm.set(gpus=[gpu])
    collect(*ONCE)
    assert entry()["data_source"] == label
    assert (entry()["workload_class"] is not None) == has_peaks


def test_a_machine_with_no_gpu_simulates_and_says_so(project, rocm):
    command_benchmark(project)
    rocm.set(fault="no_driver")
    assert "NOTHING IS MEASURED" in collect("run").stderr
    assert entry()["data_source"] == "simulated"
    assert "No AMD GPU" in collect("run", "--backend", "rocm", status=3).output


@pytest.mark.parametrize("breakage", ["no rocminfo", "no driver", "no profiler", "filtered out"])
def test_a_gpu_with_a_broken_rocm_never_falls_back(project, rocm, tmp_path, monkeypatch, breakage):
    card = tmp_path / "pci" / "0000:05:00.0"
    card.mkdir(parents=True)
    for name, value in {"vendor": "0x1002", "device": "0x74b5", "class": "0x120000"}.items():
        (card / name).write_text(value)
    monkeypatch.setattr(gpus, "PCI_DEVICES", card.parent)
    monkeypatch.setenv("PATH", str(tmp_path))
    {
        "no rocminfo": lambda: rocm.remove("rocminfo"),
        "no driver": lambda: rocm.set(fault="no_driver"),
        "no profiler": lambda: rocm.remove("rocprofv3"),
        "filtered out": lambda: monkeypatch.setenv("ROCR_VISIBLE_DEVICES", "5"),
    }[breakage]()
    collect("run", status=3)
    assert not run_folders(project)


def test_rocm_available_forces_the_back_end(project, rocm, monkeypatch):
    command_benchmark(project)
    monkeypatch.setenv("ROCM_AVAILABLE", "false")
    collect("run")
    assert entry()["data_source"] == "simulated"
    rocm.set(fault="no_driver")
    monkeypatch.setenv("ROCM_AVAILABLE", "true")
    collect("run", status=3)
    monkeypatch.setenv("ROCM_AVAILABLE", "perhaps")
    assert "true or false" in collect("run", status=2).output


def test_tools_are_found_by_variable_then_in_the_newest_root(tmp_path, monkeypatch):
    monkeypatch.setattr(rocm_roots, "USUAL_PARENT", tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path))
    for root in ("rocm-6.4.1", "rocm/core-7.14", "rocm/core-10.0", "mine"):
        tool = tmp_path / root / "bin" / "rocprofv3"
        tool.parent.mkdir(parents=True)
        tool.touch(0o755)
    assert (
        discovery.find_tool(["rocprofv3"], "ROCPROF_PATH")
        == tmp_path / "rocm/core-10.0/bin/rocprofv3"
    )
    monkeypatch.setenv("ROCM_PATH", str(tmp_path / "rocm-6.4.1"))
    assert (
        discovery.find_tool(["rocprofv3"], "ROCPROF_PATH") == tmp_path / "rocm-6.4.1/bin/rocprofv3"
    )
    monkeypatch.setenv("ROCPROF_PATH", str(tool))
    assert discovery.find_tool(["rocprofv3"], "ROCPROF_PATH") == tool


@pytest.mark.parametrize("variable", ["ROCPROF_PATH", "HIPCC_PATH", "HIPIFY_PATH"])
def test_a_variable_that_names_no_tool_is_an_error(project, rocm, monkeypatch, variable):
    kernel_benchmark(project, RIGHT, suffix=".cu")
    monkeypatch.setenv(variable, "/nowhere/tool")
    assert f"{variable} is '/nowhere/tool'" in collect(*ONCE, status=3).output


@pytest.mark.needs("clang")
def test_hipify_warnings_and_leftover_names_are_kept(project, rocm):
    kernel_benchmark(project, RIGHT, suffix=".cu", preamble="int cudaOddThing;")
    assert "CUDA names are left: cudaOddThing" in collect(*ONCE).stderr
    assert "baseline.cu:#1" in manifests(project)[0]["variants"][0]["hipify_warnings"][0]
    assert "hipify_warnings" in codes(entry())


@pytest.mark.needs("clang")
@pytest.mark.slow
def test_builds_are_cached_by_content_including_headers(project, rocm):
    folder = kernel_benchmark(
        project, "if (i < n) y[i] = TWO * x[i];", preamble='#include "../two.h"'
    )
    (folder.parent / "two.h").write_text("#define TWO 2\n")
    collect(*ONCE)
    collect(*ONCE, "--param", "n=77")
    assert len(rocm.calls("hipcc")) == 1
    (folder.parent / "two.h").write_text("#define TWO 3\n")
    assert "source_changed" in collect("audit").output
    collect(*ONCE, status=1)
    assert len(rocm.calls("hipcc")) == 2


@pytest.mark.needs("clang")
def test_doctor_passes_a_sound_machine_and_stores_nothing(project, rocm):
    rocm.install("amd-smi")
    rocm.set(other_processes=2, gpus=["mi300x_cpx"])
    found = collect_json("doctor")
    checks = {check["name"]: check for check in found["checks"]}
    assert found["ok"]
    assert checks["trivial kernel"]["status"] == "ok"
    assert checks["partition"]["status"] == checks["other users"]["status"] == "warning"
    assert not run_folders(project)


def test_doctor_gives_every_failure_a_remedy(project, rocm, monkeypatch):
    rocm.set(fault="no_driver")
    rocm.remove("rocprofv3")
    monkeypatch.setenv("PATH", str(project))
    monkeypatch.setattr(gpus, "DEVICES", project)
    said = collect_json("doctor", status=3)
    checks = said["checks"]
    assert said["error"]["exit_code"] == 3
    assert {c["name"] for c in checks if c["status"] == "failed"} == {
        "driver",
        "device",
        "profiler",
    }
    assert all(c["remedy"] for c in checks if c["status"] in ("failed", "warning"))
