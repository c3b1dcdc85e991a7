"""Which GPU is measured, what it is called, and when `auto` may simulate."""

import contextlib
import sqlite3

import pytest

from collector.model.errors import ToolError
from collector.model.hardware import Gpu, bundled_hardware, identify, named_device
from collector.profiles.reader import read_file
from collector.toolchain.cuda import smi
from collector.toolchain.cuda.smi import NvidiaSmi
from collector.toolchain.rocm import gpus
from collector.toolchain.rocm.smi import Smi
from tests.standins.formats import Dispatch, amd_uuid, write_nsys_export
from tests.support.benchmarks import command_benchmark, kernel_benchmark
from tests.support.driving import collect, entry, run_folders

ONCE = ("run", "--repeats", "1")
TABLE = bundled_hardware()
H100 = "NVIDIA H100 80GB HBM3"
MIXED = [["Tesla T4", None], [H100, None]]
SLICED = [[H100, ["3g.40gb", "1g.10gb"]], [H100, None], [H100, ["2g.20gb"]]]
ROCR, HIP, CUDA = (f"{name}_VISIBLE_DEVICES" for name in ("ROCR", "HIP", "CUDA"))


@pytest.fixture
def inherit(monkeypatch):
    return lambda variables: [monkeypatch.setenv(*pair) for pair in variables.items()]


@pytest.mark.parametrize(
    ("variables", "key"),
    [
        ({HIP: f"{amd_uuid(2)},0"}, "mi325x"),
        ({CUDA: amd_uuid(1)[:8]}, "mi300x"),
        ({HIP: "1", CUDA: "2"}, "mi300x"),
        ({ROCR: "1,2", HIP: amd_uuid(2)}, "mi325x"),
        ({ROCR: f"{amd_uuid(2)},{amd_uuid(1)}", HIP: "1"}, "mi300x"),
        ({"GPU_DEVICE_ORDINAL": "1"}, "mi300a"),
        ({ROCR: "1,2", "GPU_DEVICE_ORDINAL": "1"}, "mi300x"),
    ],
    ids=str,
)
def test_the_amd_gpu_that_is_watched_is_the_one_that_hip_uses(
    project, rocm, inherit, variables, key
):
    command_benchmark(project)
    rocm.set(gpus=["mi300a", "mi300x", "mi325x"])
    inherit(variables)
    assert f"as {key}_live" in collect(*ONCE).stderr
    assert entry()["data_source"] == f"{key}_live"


@pytest.mark.parametrize("first_filter", [{}, {ROCR: "0"}], ids=str)
@pytest.mark.parametrize("value", ["", "-1", amd_uuid(5)])
def test_a_hidden_amd_gpu_is_not_used(rocm, inherit, first_filter, value):
    inherit({**first_filter, HIP: value})
    with pytest.raises(ToolError, match=f"{HIP} is '{value}', which selects no GPU"):
        gpus.select_gpu(gpus.visible_gpus(TABLE), None)


@pytest.mark.parametrize("style", ["list", "gpu_data"])
def test_a_process_with_no_memory_on_the_gpu_is_not_another_user(rocm, style):
    rocm.install("amd-smi")
    rocm.set(smi=style, idle_processes=3, other_processes=1)
    assert Smi.find(gpus.visible_gpus(TABLE)[0]).process_count() == 1


@pytest.mark.parametrize(
    ("machine", "variables", "index", "key", "uuid"),
    [
        ([[H100, None]] * 2, {CUDA: "1,0"}, None, "h100", "GPU-00000001"),
        (MIXED, {CUDA: "GPU-00000001"}, None, "h100", "GPU-00000001"),
        (MIXED, {CUDA: "0", "CUDA_DEVICE_ORDER": "PCI_BUS_ID"}, None, "t4", "GPU-00000000"),
        (MIXED, {}, 1, "h100", "GPU-00000001"),
        (SLICED, {}, 1, "h100", "GPU-00000001"),
        (SLICED, {}, 2, "h100_80gb_hbm3_mig_2g_20gb", "MIG-00000020"),
        (SLICED, {CUDA: "MIG-00000001"}, None, "h100_80gb_hbm3_mig_1g_10gb", "MIG-00000001"),
        (SLICED, {CUDA: "GPU-00000000"}, None, "h100_80gb_hbm3_mig_3g_40gb", "MIG-00000000"),
    ],
)
def test_the_nvidia_gpu_is_pinned_by_its_uuid(cuda, inherit, machine, variables, index, key, uuid):
    cuda.set(nvidia_gpus=machine, other_processes=2)
    inherit(variables)
    found = NvidiaSmi.find(index)
    assert identify(found.gpu, TABLE).key == key
    assert found.selection().env[CUDA].startswith(uuid)
    assert found.process_count() == (None if "mig" in key else 2)
    assert found.telemetry().clock_mhz == 1980


@pytest.mark.parametrize(
    ("machine", "variables", "cause"),
    [
        (MIXED, {}, "GPUs differ"),
        (MIXED, {CUDA: "0"}, "GPUs differ"),
        (SLICED, {CUDA: "1", "CUDA_DEVICE_ORDER": "PCI_BUS_ID"}, "GPUs differ"),
        ([[H100, []]], {}, "has no slice"),
        ([[H100, None]], {CUDA: ""}, "selects no GPU"),
        ([[H100, None]], {CUDA: "1"}, "selects no GPU"),
    ],
)
def test_an_unclear_nvidia_gpu_is_not_guessed(project, cuda, inherit, machine, variables, cause):
    command_benchmark(project)
    cuda.set(nvidia_gpus=machine)
    inherit(variables)
    assert cause in collect(*ONCE, status=3).stderr


@pytest.mark.needs("clang")
def test_a_measured_slice_is_not_labelled_as_the_whole_gpu(project, cuda):
    kernel_benchmark(project, "if (i < n) y[i] = 2 * x[i];", suffix=".cu")
    cuda.set(nvidia_gpus=[[H100, ["1g.10gb"]]])
    collect(*ONCE)
    collect(*ONCE, "--resume")
    assert entry()["data_source"] == "h100_80gb_hbm3_mig_1g_10gb_live"
    assert len(run_folders(project)) == 1
    collect("verify")


@pytest.mark.parametrize(
    "whole", [H100, "NVIDIA H100-SXM5-80GB", "NVIDIA RTX PRO 6000 Blackwell Server Edition"]
)
def test_a_slice_that_a_file_names_has_a_label_of_its_own(whole):
    names = [whole, f"{whole} MIG 1g.10gb", f"{whole} MIG 2g.20gb"]
    keys = [identify(Gpu("sm_90", None, 0, product=name), TABLE).key for name in names]
    assert len(set(keys)) == 3
    assert not set(keys[1:]) & set(TABLE)
    assert [named_device(name, TABLE).key for name in names] == keys


@pytest.mark.parametrize("lack", ["nvcc", "driver", "nvidia-smi"])
def test_an_nvidia_gpu_that_cannot_be_used_is_never_simulated(
    project, cuda, tmp_path, monkeypatch, lack
):
    command_benchmark(project)
    card = tmp_path / "pci" / "0000:05:00.0"
    card.mkdir(parents=True)
    for name, value in {"vendor": "0x10de", "device": "0x2330", "class": "0x030200"}.items():
        (card / name).write_text(value)
    monkeypatch.setattr(smi, "PCI_DEVICES", card.parent)
    if lack == "nvcc":
        cuda.remove("nvcc")
    elif lack == "driver":
        cuda.set(fault="no_driver")
    else:
        monkeypatch.setattr(smi, "find_cuda_tool", lambda _: None)
    said = collect(*ONCE, status=3).stderr
    assert lack in said
    assert "--backend simulated" in said
    assert not run_folders(project)


def test_with_no_gpu_auto_simulates_unless_one_is_expected(project, cuda, monkeypatch):
    command_benchmark(project)
    cuda.set(fault="no_driver")
    assert "--gpu was given" in collect("run", "--gpu", "0", status=3).stderr
    monkeypatch.setenv("SLURM_JOB_ID", "7")
    assert "This is a Slurm job" in collect("run", status=3).stderr
    assert not run_folders(project)
    monkeypatch.delenv("SLURM_JOB_ID")
    assert "NOTHING IS MEASURED" in collect("run").stderr


def test_variants_that_pin_themselves_to_different_gpus_are_refused(project, rocm):
    pinned = {"command": ["env", f"{HIP}=1", "./app", "fast(float*)", "6"]}
    command_benchmark(project, optimized=pinned)
    rocm.set(gpus=["mi300x"] * 2)
    assert "different GPUs are not compared" in collect(*ONCE, status=2).stderr
    assert not run_folders(project)


def test_tune_does_not_simulate_beside_an_nvidia_gpu(project, cuda):
    assert "nothing is tuned" in collect("tune", "matrix_multiply", status=2).stderr


def test_an_nsys_report_in_which_cuda_had_few_sms_is_not_of_the_whole_gpu(tmp_path):
    file = tmp_path / "report.sqlite"
    write_nsys_export(file, [Dispatch("k", 0, 1000, (256, 1, 1))], {})
    with contextlib.closing(sqlite3.connect(file)) as database:
        database.execute(
            "create table TARGET_INFO_CUDA_DEVICE as "
            "select 0 as gpuId, 0 as cudaId, 16 as numMultiprocessors"
        )
    assert identify(read_file(file).gpus[0], TABLE).key == "h100_16cu"
