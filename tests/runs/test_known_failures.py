"""Fifteen failures that others have met with ROCm's tools, in their public issue trackers."""

import os

import pytest

from collector.toolchain.rocm import gpus
from tests.support.benchmarks import command_benchmark, kernel_benchmark
from tests.support.driving import (
    codes,
    collect,
    collect_json,
    entry,
    git,
    is_alive,
    manifests,
    report,
    run_folders,
)

RIGHT = "if (i < n) y[i] = 2 * x[i];"
ONCE = ("run", "--repeats", "1")


def test_01_the_default_format_is_a_database(project, rocm):
    command_benchmark(project)
    collect(*ONCE)
    assert "--output-format csv rocpd -d" in " ".join(rocm.calls("rocprofv3")[0]["argv"])
    assert not list((project / "docs").rglob("*.db"))


def test_02_a_result_file_is_announced_but_has_no_rows(project, rocm):
    command_benchmark(project)
    rocm.set(fault="no_rows")
    output = collect(*ONCE, status=3).output
    assert "status 0 but recorded no kernel rows" in output
    assert "Opened result file" in next((project / ".collect/logs").glob("app-*")).read_text()
    assert f"Log: {project}/.collect/logs/app-" in output
    assert not run_folders(project)


def test_03_the_profiler_hangs_when_the_program_aborts(project, rocm):
    aborts = ["sh", "-c", '[ -z "$STANDIN_LAUNCHES" ] || kill -ABRT $$']
    command_benchmark(project, baseline={"command": aborts})
    assert "timed out after 2 s" in collect(*ONCE, "--timeout", "2", status=3).output
    assert len(rocm.hung_pids()) == 2
    assert not any(map(is_alive, rocm.hung_pids()))


def test_03_a_program_that_always_aborts_never_reaches_the_profiler(project, rocm):
    command_benchmark(project, baseline={"command": ["sh", "-c", "kill -ABRT $$"]})
    assert "without the profiler" in collect(*ONCE, status=3).output
    assert not rocm.calls("rocprofv3")


def test_04_a_counter_pass_hangs_after_the_times_are_committed(project, rocm):
    command_benchmark(project)
    command_benchmark(project, "later")
    rocm.set(fault="hang", fault_only="counters")
    output = collect(*ONCE, "--counters", "--timeout", "1.5").output
    assert "the times are safe" in output
    assert "unavailable: FETCH_SIZE was not collected" in output
    assert [result["speedup"] for result in report()["results"]] == [2, 2]
    assert [subject.split()[2] for subject in git("log", "--format=%s").splitlines()] == [
        "counters"
    ] * 2 + ["run"] * 2
    assert len(rocm.hung_pids()) == 2
    rocm.set(fault=None)
    assert "unavailable" not in collect(*ONCE, "--counters", "--resume").output
    assert not any(map(is_alive, rocm.hung_pids()))


def test_05_counters_that_are_all_zero_are_unavailable(project, rocm):
    command_benchmark(project)
    rocm.set(fault="zero_counters")
    assert "unavailable: SQ_WAVES read zero" in collect(*ONCE, "--counters").output
    assert entry()["metrics"] == {}


@pytest.mark.needs("clang")
@pytest.mark.parametrize("settings", [{"gpus": ["mi355x"]}, {"release": "6.2"}], ids=str)
def test_06_a_read_counter_with_the_wrong_formula_is_caught(project, rocm, settings):
    rocm.set(**settings)
    kernel_benchmark(project, RIGHT)
    assert "reported 50% of a read of known size" in collect(*ONCE, "--counters").output
    command_benchmark(project)
    collect(*ONCE, "app", "--counters")
    for result in report()["results"]:
        assert "bytes_read" not in result["metrics"]
        assert result["metrics"]["bytes_written"] == 1024 * 1024


@pytest.mark.parametrize("product", ["", "AMD Radeon Graphics"])
def test_07_the_device_has_no_name(project, rocm, product):
    command_benchmark(project)
    rocm.set(product=product)
    collect(*ONCE)
    assert entry()["data_source"] == "mi300x_live"


@pytest.mark.parametrize("style", ["list", "gpu_data", "twice", "broken"])
def test_08_amd_smi_changes_its_json(project, rocm, style):
    command_benchmark(project)
    rocm.install("amd-smi")
    rocm.set(smi=style, gpus=["mi300x"] * 3, fault="throttled")
    collect(*ONCE, "--gpu", "2")
    readings = manifests(project)[0]["variants"][1].get("telemetry", [None])
    is_told = style not in ("broken", "list")
    expected = {"clock_mhz": 2098, "power_w": 640} | ({"throttled": True} if is_told else {})
    assert readings[-1] == (None if style == "broken" else expected)
    assert ("throttled" in codes(entry())) == is_told


@pytest.mark.needs("clang")
def test_09_the_image_lacks_libdw(project, rocm):
    rocm.set(fault="no_libdw")
    probe = collect_json("doctor", status=3)["checks"][-1]
    assert (probe["name"], probe["status"]) == ("trivial kernel", "failed")
    assert "Install libdw1" in probe["remedy"]


def test_10_the_user_is_not_in_the_render_group(project, rocm, tmp_path, monkeypatch):
    (tmp_path / "dri").mkdir()
    for node in ("kfd", "dri/renderD128"):
        (tmp_path / node).touch()
    monkeypatch.setattr(gpus, "DEVICES", tmp_path)
    # Root can open anything, so the refusal is put in by hand.
    access = os.access
    monkeypatch.setattr(
        os, "access", lambda p, mode: not str(p).endswith("kfd") and access(p, mode)
    )
    rocm.set(fault="no_permission")
    output = collect("run", status=3).output
    assert "Permission denied" in output
    assert f"usermod -aG {(tmp_path / 'kfd').group()}" in output
    assert not run_folders(project)


@pytest.mark.needs("clang")
def test_11_hipify_clang_needs_cuda(project, rocm, monkeypatch):
    kernel_benchmark(project, RIGHT, suffix=".cu")
    rocm.install("hipify-clang")
    collect(*ONCE)
    assert manifests(project)[0]["tools"]["hipify"] == "hipify-perl 7.2.0"
    assert (
        "set CUDA_PATH, or use hipify-perl" in collect(*ONCE, "--hipify", "clang", status=3).output
    )
    monkeypatch.setenv("CUDA_PATH", "/usr/local/cuda")
    collect(*ONCE, "--hipify", "clang")
    assert manifests(project)[1]["tools"]["hipify"] == "hipify-clang 7.2.0"


@pytest.mark.needs("clang")
def test_12_a_32_bit_mask_does_not_compile_until_it_is_patched(project, rocm):
    line = "float v = __shfl_sync(0xffffffff, i < n ? x[i] : 0, t);"
    folder = kernel_benchmark(project, f"{line}\nif (i < n) y[i] = 2 * v;", suffix=".cu")
    assert "in a patch file beside the .cu source" in collect(*ONCE, status=3).output
    patch = f"--- a\n+++ b\n@@ -9 +9 @@\n-{line}\n+{line.replace('0xffffffff', '~0ULL')}\n"
    (folder / "baseline.patch").write_text(patch)
    collect(*ONCE)
    (run,), sources = run_folders(project), manifests(project)[0]["variants"][0]["sources"]
    assert (run / sources["patch"]).read_text() == patch
    assert "0xffffffff" in (run / sources["hipified"]).read_text()
    assert "~0ULL" in (run / sources["compiled"]).read_text()
    assert "plus a published patch" in collect("report", "--format", "json").stdout


@pytest.mark.parametrize(
    ("inherited", "words", "chosen"),
    [
        ({"ROCR_VISIBLE_DEVICES": "1", "HIP_VISIBLE_DEVICES": "1"}, [], "1"),
        ({"ROCR_VISIBLE_DEVICES": "0,2", "HIP_VISIBLE_DEVICES": "1"}, [], "2"),
        ({"ROCR_VISIBLE_DEVICES": "2,1", "CUDA_VISIBLE_DEVICES": "0"}, ["--gpu", "1"], "1"),
        ({"HIP_VISIBLE_DEVICES": "1"}, ["--gpu", "2"], "2"),
    ],
)
def test_13_visibility_filters_stack(project, rocm, monkeypatch, inherited, words, chosen):
    command_benchmark(project)
    rocm.set(gpus=["mi300a", "mi300x", "mi325x"])
    for name, value in inherited.items():
        monkeypatch.setenv(name, value)
    collect(*ONCE, *words)
    assert rocm.calls("rocprofv3")[0]["env"] == {"ROCR_VISIBLE_DEVICES": chosen}
    assert entry()["data_source"] == f"{rocm.settings['gpus'][int(chosen)]}_live"
    assert set(inherited.values()) <= set(manifests(project)[0]["environment"].values())


def test_14_timestamps_tie_and_overlap(project, rocm):
    command_benchmark(project)
    rocm.set(fault="overlap", times={"slow": 4000, "fast": 2000})
    collect(*ONCE)
    assert entry()["speedup"] == 2
    assert "launch_dominated" in codes(entry())


@pytest.mark.needs("clang")
def test_15_clocks_are_warmed_for_a_second_in_few_launches(project, rocm):
    kernel_benchmark(project, RIGHT)
    collect(*ONCE)
    assert "warm_ms=1000" in rocm.calls("rocprofv3")[0]["argv"]
    rows = next(project.rglob("docs/**/01_kernel_trace.csv")).read_text().splitlines()
    warming = [index for index, row in enumerate(rows) if "ke_harness_warm" in row]
    kernels = [index for index, row in enumerate(rows) if '"k(' in row]
    assert 4 <= len(warming) <= 12
    assert max(warming) < min(kernels)
    assert all("ke_harness_flush" in rows[index - 1] for index in kernels)
