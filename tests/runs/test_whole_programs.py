import re

import pytest

from tests.support.benchmarks import command_benchmark, program_benchmark
from tests.support.driving import codes, collect, collect_json, entry, manifests, run_folders


@pytest.mark.needs("clang")
def test_a_program_is_hipified_built_and_profiled_whole(project, rocm):
    program_benchmark(project, top='pairs = ["slow_step=fast_step"]')
    rocm.set(times={"fill": 1000, "slow_step": 20_000, "fast_step": 10_000}, drift=0)
    assert "--memory-copy-trace --stats" in collect("run", "--dry-run").stdout
    collect("run", "--repeats", "2", "--counters")
    found, (manifest,) = entry(), manifests(project)
    # The stand-in makes a kernel's first two launches five times as long.
    assert (found["baseline_ms"], found["optimized_ms"]) == pytest.approx((0.225, 0.115))
    assert found["application"]["baseline_idle_ns"] == 3 * 17_003
    assert found["application"]["optimized_wall_ns"] > 0
    assert found["contributions"][0]["saved_ns"] == pytest.approx(110_000)
    assert found["correctness"] == "not verified"
    baseline = manifest["variants"][0]
    assert (baseline["commands"]["run"], len(baseline["wall_ns"])) == (["./app", "3"], 2)
    assert "hipMalloc" in (run_folders(project)[0] / baseline["sources"]["compiled"]).read_text()


@pytest.mark.slow
@pytest.mark.needs("clang")
def test_a_program_that_fails_at_64_lanes_is_wrong_on_the_cpu_and_the_gpu(project, rocm):
    program_benchmark(project, checks="1")
    checked = collect_json("check", "solver", status=1)["variants"]
    assert [each["status"] for each in checked] == ["fail", "pass"]
    collect("run", "--repeats", "1", status=1)
    assert {"wrong_output", "no_baseline"} <= codes(entry())


def test_commands_as_an_application(project, rocm):
    whole = {"application": True, "warmup": 0}
    folder = command_benchmark(project, baseline=whole, optimized=whole)
    assert "has no `kernel`" in collect("run", status=2).stderr
    file = folder / "benchmark.toml"
    file.write_text(re.sub(r"kernel = .*", "", file.read_text()))
    rocm.set(times={"slow": 200_000, "fast": 100_000}, drift=0)
    assert "Kernel time fell from 2.800 ms to 1.400 ms" in collect("run", "--repeats", "2").stdout
    assert "needs a GPU" in collect("run", "--backend", "simulated", status=2).stderr
    assert "cannot be simulated" in collect("simulate", status=2).stderr
