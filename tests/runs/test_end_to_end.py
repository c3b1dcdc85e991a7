"""From `collect run`, under the stand-ins, to the built page."""

import json
import re

import pytest

from tests.support.benchmarks import command_benchmark
from tests.support.driving import (
    all_bytes,
    codes,
    collect,
    entry,
    git,
    manifests,
    mkdocs_build,
    report,
    run_folders,
)


@pytest.mark.needs("clang")
def test_a_bundled_benchmark_goes_from_source_to_page(project, rocm):
    rocm.set(times={"sum_tree": 90_000, "sum_wave_64": 60_000}, drift=0.004, gpus=["mi300x"] * 8)
    output = collect("run", "reduction", "--param", "n=5003").output
    assert "timing wave_64, process 7 of 7" in output

    result = entry()
    assert (result["data_source"], result["origin"]) == ("mi300x_live", "collected")
    assert result["speedup"] == pytest.approx(1.5, rel=0.01)
    assert result["speedup_ci"][0] < result["speedup"] < result["speedup_ci"][1]
    assert (result["verdict"], result["correctness"]) == ("faster", "verified")
    assert (result["variant"], result["iterations_needed"], result["cache"]) == (
        "wave_64",
        2,
        "cold",
    )
    assert result["bandwidth_gbps"] == pytest.approx(4 * 5003 / (result["optimized_ms"] * 1e6))

    (folder,), (manifest,) = run_folders(project), manifests(project)
    baseline, wrong, right = manifest["variants"]
    assert "processes" not in wrong
    assert "total[0] is" in wrong["verifications"][0]["tensors"][0]["first_mismatch"]
    assert [(v["stage"], v["seed"]) for v in right["verifications"]] == [
        ("before", 1),
        ("after", 2),
    ]
    assert baseline["commands"]["compile"] == right["commands"]["compile"]
    assert "--offload-arch=gfx942" in right["commands"]["compile"]
    assert right["resources"] == [
        {"kernel": "sum_wave_64(float*, int)", "vgprs": 12, "vgpr_spills": 0}
    ]
    cuda, hipified = (
        (folder / baseline["sources"][role]).read_text() for role in ("cuda", "compiled")
    )
    assert hipified == cuda.replace("cuda_runtime.h", "hip/hip_runtime.h")
    # With twice the repeats, which is the most that a default run takes, it must still fit.
    assert 2 * len(all_bytes(folder / "raw")) + len(all_bytes(folder / "sources")) < 450_000

    mkdocs_build(project)
    page = (project / "site/kernels/reduction/index.html").read_text()
    assert "1.50×" in page
    assert "mi300x_live" in page
    raw = re.findall(r'href="\.\./\.\./(benchmark_runs/[^"]+_kernel_trace\.csv)"', page)
    assert len(set(raw)) == 14
    for path in raw:
        assert (project / "site" / path).read_bytes() == (project / "docs" / path).read_bytes()
    assert json.loads((project / "site/benchmark-report.json").read_text()) == report()


def test_own_commands_alternate_and_leave_warm_ups_out(project, rocm):
    rocm.remove("hipcc", "hipify-perl")
    command_benchmark(project)
    collect("run")
    profiled = [call["argv"][-2] for call in rocm.calls("rocprofv3")]
    assert profiled == ["slow(float*)", "fast(float*)"] * 7
    result = entry()
    assert (result["baseline_ms"], result["optimized_ms"], result["speedup"]) == (0.2, 0.1, 2.0)
    assert (result["cache"], result["estimator"]) == ("uncontrolled", "geomean_of_medians")
    assert result["bandwidth_gbps"] == 3200
    assert result["workload_class"] == "memory-bound"
    assert codes(result) == {"not_verified"}
    assert len(list(run_folders(project)[0].rglob("*_kernel_stats.csv"))) == 14


def test_only_the_run_is_committed(project, rocm):
    command_benchmark(project)
    (project / ".gitignore").write_text("*.csv\n")
    (project / "staged.txt").write_text("mine")
    git("add", "staged.txt")
    collect("run", "--repeats", "1")
    (folder,) = run_folders(project)
    committed = set(git("show", "--name-only", "--format=").split())
    assert committed == {str(p.relative_to(project)) for p in folder.rglob("*") if p.is_file()}
    assert git("diff", "--cached", "--name-only").split() == ["staged.txt"]
    assert ".collect" not in git("status", "--porcelain")


def test_a_clone_that_converts_line_ends_still_verifies(project, rocm, tmp_path, monkeypatch):
    command_benchmark(project)
    collect("run", "--repeats", "1")
    git("-c", "core.autocrlf=true", "clone", project, tmp_path / "clone")
    monkeypatch.chdir(tmp_path / "clone")
    assert "1 run" in collect("verify").output


def test_a_variant_of_several_kernels_is_their_sum_and_other_time_is_a_finding(project, rocm):
    rocm.set(times={"slow": 200_000, "first": 30_000, "second": 10_000, "hidden": 50_000})
    launches = ["./app", "first()", "6", "second()", "12", "hidden()", "6"]
    command_benchmark(project, optimized={"command": launches, "kernel": ["first", "second"]})
    collect("run", "--repeats", "1")
    assert entry()["optimized_ms"] == 0.05
    assert "uncounted_time" in codes(entry())


def test_a_secret_is_nowhere_in_the_store_or_the_site(project, rocm, monkeypatch):
    secret = "s3cr3t-7f1c9e-planted"
    monkeypatch.setenv("CLOUD_API_TOKEN", secret)
    monkeypatch.setenv("INNOCENT_NAME", f"other-{secret[::-1]}")
    monkeypatch.setenv("HOME", str(project.parent))
    monkeypatch.setenv("HIPCC_COMPILE_FLAGS_APPEND", f"-DKEY={secret} -I{project.parent}/include")
    rocm.set(release="10.0")
    noisy = {"verify": ["sh", "-c", "env"], "build": ["true", str(project / "kernels")]}
    command_benchmark(project, optimized=noisy)
    collect("run", "--repeats", "2", "--counters")
    mkdocs_build(project)
    assert entry()["speedup"] == 2.0
    published = all_bytes(project / "docs") + all_bytes(project / "site") + git("log").encode()
    for private in (secret, secret[::-1], str(project.parent)):
        assert private.encode() not in published


def test_a_list_of_sizes_gives_a_series_each(project, rocm):
    command_benchmark(project, optimized={"command": ["./app", "fast(float*)", "6", "{n}"]})
    collect("run", "--repeats", "1", "--param", "n=1024,2**11")
    assert sorted(result["params"]["n"] for result in report()["results"]) == [1024, 2048]
    assert "fast(float*) 6 2048" in (rocm.root / "app.log").read_text()


def test_repeats_are_added_only_while_the_interval_is_wide(project, rocm):
    command_benchmark(project)
    rocm.set(drift=0.08)
    collect("run", "--max-repeats", "9")
    assert [len(v["processes"]) for v in manifests(project)[0]["variants"]] == [9, 9]
    assert "noisy" in codes(entry())
    collect("run", "--repeats", "3")
    assert len(manifests(project)[1]["variants"][0]["processes"]) == 3


def test_dry_run_prints_commands_and_does_nothing(project, rocm):
    output = collect("run", "vector_add", "--dry-run", "--counters").stdout
    for words in ("hipify-perl baseline.cu", "--offload-arch=gfx942", "--kernel-trace", "--pmc"):
        assert words in output
    assert not run_folders(project)
    assert not rocm.calls("hipcc") + rocm.calls("rocprofv3")


def test_push_is_opt_in(project, rocm, tmp_path):
    command_benchmark(project)
    git("init", "--bare", tmp_path / "remote")
    git("remote", "add", "origin", tmp_path / "remote")
    collect("run", "--repeats", "1")
    assert not git("for-each-ref", cwd=tmp_path / "remote")
    collect("run", "--repeats", "1", "--push")
    assert git("rev-parse", "HEAD").strip() in git("for-each-ref", cwd=tmp_path / "remote")
    git("remote", "set-url", "origin", tmp_path / "gone")
    assert "on this machine only" in collect("run", "--repeats", "1", "--push", status=3).output
    assert len(run_folders(project)) == 3


@pytest.mark.needs("clang")
@pytest.mark.slow
def test_ceilings_are_stored_and_drawn_but_are_not_results(project, rocm):
    rocm.set(times={"stream": 3000, "fma_chains": 4000})
    sizes = ["--param", "quads=999", "--param", "threads=99"]
    printed = collect("ceilings", "--repeats", "1", *sizes).stdout
    for roof in ("10.66 GB/s", "405.5 GFLOP/s"):
        assert f"the measured ceiling is {roof}" in printed
    assert report()["results"] == []
    collect(
        "demo", "k", "--optimized-ms", "1", "--bytes", "1e6", "--flops", "1e6", "--device", "mi300x"
    )
    mkdocs_build(project)
    page = (project / "site/roofline/index.html").read_text()
    assert '"measured roof"' in page
    assert f"{2 * 16 * 999 / 3000:.2f} GB/s and {2 * 16 * 512 * 99 / 4000:.1f} GFLOP/s" in page
