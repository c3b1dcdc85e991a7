import json
import os
import re
import subprocess
import sys

import pytest

from collector.benchmarks import loading
from collector.benchmarks.plan import plans
from collector.cli.terminal import TerminalProgress
from collector.runs.backends.simulated import backend as simulated
from collector.runs.measuring.options import RunOptions
from collector.store.project import project_at
from tests.support.benchmarks import kernel_benchmark, with_tile_models
from tests.support.driving import collect, manifests


class Folder:
    """A project, driven from the command line, on a machine with no compiler unless asked."""

    def __init__(self, root):
        self.root = root

    def collect(self, *words, status=0, compiler=False):
        env = {**os.environ, "ROCM_AVAILABLE": "false"} | (
            {} if compiler else {"KERNEL_EVIDENCE_TOOLCHAIN": "absent"}
        )
        argv = [sys.executable, "-m", "collector", *words]
        done = subprocess.run(argv, cwd=self.root, env=env, text=True, capture_output=True)
        assert done.returncode == status, done.stdout + done.stderr
        assert "Traceback" not in done.stderr
        return done

    def copy(self, name="vector_add"):
        with_tile_models(name, self.root / "kernels" / "mine")

    def edit(self, file, pattern, new):
        path = self.root / "kernels" / "mine" / file
        text, count = re.subn(pattern, new, path.read_text())
        assert count
        path.write_text(text)

    def runs(self):
        return sorted(self.root.glob("docs/benchmark_runs/*/*"))

    def manifest(self):
        (run,) = self.runs()
        return json.loads((run / "manifest.json").read_text())

    def result(self):
        return json.loads(self.collect("report", "--format", "json").stdout)["results"][0]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "docs" / "benchmark_runs").mkdir(parents=True)
    return Folder(tmp_path)


@pytest.mark.needs("clang")
@pytest.mark.slow
def test_simulate_needs_no_project_and_stores_nothing(tmp_path):
    done = Folder(tmp_path).collect(
        "simulate", "reduction", "--param", "n=2**22", "--json", compiler=True
    )
    baseline, wrong, right = json.loads(done.stdout)["variants"]
    assert (baseline["name"], baseline["params"]) == ("baseline", {"n": 2**22})
    assert sum(baseline["breakdown"].values()) == pytest.approx(baseline["time_ns"])
    assert wrong["speedup"] is None
    assert right["speedup"] == pytest.approx(baseline["time_ns"] / right["time_ns"])
    assert not list(tmp_path.iterdir())


def test_simulate_says_where_the_time_goes_on_the_given_topology(folder):
    (folder.root / "slow.yaml").write_text("infinity_cache: {read_gbps: 100}")
    folder.copy("reduction")
    done = folder.collect("simulate", "mine", "--cache", "warm", "--topology", "slow.yaml")
    assert re.search(r"baseline +67\d\.\d µs .* Infinity Cache \d+%", done.stdout)
    assert "simulated, not measured" in done.stdout


def test_a_run_with_no_compiler(folder):
    folder.copy("reduction")
    assert "not checked" in folder.collect("run").stderr
    manifest, (run,) = folder.manifest(), folder.runs()
    assert (manifest["data_source"], manifest["device"]["basis"]) == ("simulated", "modelled")
    baseline, wrong, _ = manifest["variants"]
    assert baseline["sources"] == {"cuda": "sources/baseline.cu", "model": "sources/model.py.txt"}
    assert [check["stage"] for check in baseline["verifications"]] == ["model"]
    assert wrong["expect"] == "wrong"
    assert all(file.name.endswith(".simulated.json") for file in (run / "raw").rglob("*.*"))
    log = json.loads((run / "raw/wave_64/op_log.simulated.json").read_text())
    assert log["rows"][-1][log["columns"].index("kind")] == "atomic_add"
    result = folder.result()
    estimate = json.loads((run / baseline["estimate"]).read_text())
    assert result["baseline_ms"] == pytest.approx(estimate["time_ns"] / 1e6)
    assert (result["variant"], result["speedup_ci"]) == ("wave_64", None)
    assert "Already stored" in folder.collect("run", compiler=True).stdout
    assert folder.runs() == [run]


@pytest.mark.needs("clang")
@pytest.mark.slow
def test_a_kernel_that_fails_on_the_cpu_gets_no_figure_though_its_model_is_right(folder):
    folder.copy()
    folder.edit("wide_loads.hip", r"x \+ y", "x - y")
    folder.collect("run", status=1, compiler=True)
    baseline, wrong = folder.manifest()["variants"]
    assert [check["stage"] for check in baseline["verifications"]] == ["model", "cpu"]
    assert "estimate" in baseline
    assert "estimate" not in wrong
    assert wrong["verifications"][1]["problems"]
    assert "Already stored" in folder.collect("run", status=1).stdout


def test_a_wrong_model_gets_no_figure(folder):
    folder.copy()
    folder.edit("model.py", r"_add\(ctx, a, b, c, 4", "print('hello'); _add(ctx, a, a, c, 4")
    done = folder.collect("simulate", "mine", "--json", status=1)
    baseline, wrong = json.loads(done.stdout)["variants"]
    assert baseline["time_ns"] > 0
    assert (wrong["time_ns"], wrong["model_verified"]) == (None, False)
    folder.collect("run", status=1)
    assert "estimate" not in folder.manifest()["variants"][1]
    assert folder.result()["speedup"] is None


@pytest.mark.parametrize(
    ("removed", "estimator"), [("model = .*", "roofline"), ("model = .*baseline.*", "model")]
)
def test_with_no_model_for_the_baseline_there_is_no_speedup(folder, removed, estimator):
    folder.copy()
    folder.edit("benchmark.toml", removed, "")
    folder.collect("run")
    result = folder.result()
    assert (result["estimator"], result["speedup"]) == (estimator, None)
    codes = {finding["code"] for finding in result["findings"]} & {"no_baseline", "roofline_only"}
    assert codes == {"roofline_only" if estimator == "roofline" else "no_baseline"}
    is_at_the_roof = result["bandwidth_gbps"] == pytest.approx(5325)
    assert is_at_the_roof == (estimator == "roofline")


def test_a_roofline_estimate_is_never_shorter_than_a_launch(folder):
    folder.copy()
    folder.edit("benchmark.toml", "model = .*", "")
    folder.collect("run", "--param", "n=1024")
    assert folder.result()["optimized_ms"] > 0.001


def test_where_no_source_compiles_nothing_is_stored(folder):
    folder.copy()
    for source in ("baseline.cu", "wide_loads.hip"):
        folder.edit(source, "__global__", "__global__ nonsense")
    assert "does not compile" in folder.collect("run", status=3, compiler=True).stderr
    assert folder.runs() == []


def test_a_broken_topology_stops_the_run(folder):
    (folder.root / "topology.yaml").write_text("clock_mhz: fast")
    assert "clock_mhz" in folder.collect("run", "vector_add", status=2).stderr
    assert not folder.runs()


@pytest.mark.needs("clang")
@pytest.mark.slow
def test_a_new_benchmark_simulates_with_no_model(folder):
    folder.collect("new", "mine")
    variants = json.loads(folder.collect("simulate", "mine", "--json", compiler=True).stdout)[
        "variants"
    ]
    assert [variant["method"] for variant in variants] == ["trace", "trace"]
    assert variants[1]["speedup"] == pytest.approx(variants[0]["time_ns"] / variants[1]["time_ns"])


@pytest.mark.needs("clang")
def test_a_run_names_its_compiler_and_is_kept_when_that_changes(project, monkeypatch):
    kernel_benchmark(project, "if (i < n) y[i] = 2 * x[i];")
    collect("run", "k", "--backend", "simulated", "--no-explain")
    monkeypatch.setattr(simulated.Explainer, "compiler_version", "clang 99")
    collect("run", "k", "--backend", "simulated", "--no-explain")
    (manifest,) = manifests(project)
    assert re.fullmatch(r"clang [\d.]+, HIP [\d.]+", manifest["tools"]["compiler"])


def test_what_counts_as_a_change(folder, monkeypatch):
    folder.copy()
    folder.collect("run")

    def is_stored(**options):
        backend = simulated.SimulatedBackend(
            project_at(folder.root), RunOptions(**options), TerminalProgress()
        )
        (plan,) = plans(loading.load(folder.root / "kernels" / "mine"), {})
        return bool(backend.stored(plan, resuming=False))

    assert is_stored()
    assert not is_stored(cache="warm")
    (folder.root / "topology.yaml").write_text("launch_ns: 1")
    assert not is_stored()
    (folder.root / "topology.yaml").write_text("# as bundled")
    assert is_stored()
    with monkeypatch.context() as patch:
        patch.setattr(simulated, "simulator_digest", lambda: "another")
        assert not is_stored()
    folder.edit("model.py", r"4 \* ctx.threads", "ctx.threads * 4")
    assert not is_stored()


def test_a_kernel_that_is_not_written_yet_is_timed_from_its_model(folder):
    folder.copy()
    folder.edit("benchmark.toml", 'source = "wide_loads.hip"\n', "")
    folder.collect("run")
    result = folder.result()
    assert result["speedup"] == pytest.approx(1, abs=0.1)
    assert "tile_model" in {finding["code"] for finding in result["findings"]}
