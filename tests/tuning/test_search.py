import json
import subprocess
from dataclasses import replace

import pytest

from collector.analysis.statistics import Comparison
from collector.analysis.winners import pick_winner, shape_result
from collector.benchmarks import loading
from collector.model.errors import InputError
from collector.results.catalogue import load_catalogue
from collector.results.tuned_header import header_text
from collector.runs.tuning.space import make_space, thinning_schedule
from collector.runs.tuning.trials import LEAST_RECHECK_REPEATS
from collector.store.project import project_at
from tests.support.benchmarks import kernel_benchmark, tuned_program
from tests.support.driving import collect, collect_json, git, manifests, mkdocs_build, report

ONCE = ("--repeats", "1")


def winners(found):
    return {tuple(w["shape"].values()): w["chosen"] for w in found["winners"]}


def call_header(folder, header, *checks):
    """Compiles it strictly, twice over to try its guard, and runs the checks."""
    conditions = "".join(f"if (!({check})) return {n};" for n, check in enumerate(checks, 1))
    (folder / "use.cpp").write_text(
        f'#include "{header}"\n' * 2 + f"int main() {{ {conditions} }}\n"
    )
    strict = ["-std=c++11", "-Wall", "-Wextra", "-Wpedantic", "-Werror"]
    subprocess.run(["c++", *strict, folder / "use.cpp", "-o", folder / "use"], check=True)
    assert subprocess.run([folder / "use"], check=False).returncode == 0


def test_the_thinning_schedule():
    assert thinning_schedule(32) == (1, 2, 4, 6, 8, 12, 16, 20, 24, 28, 32)
    assert thinning_schedule(5) == (1, 2, 4)


def test_a_larger_candidate_must_be_more_than_five_percent_better():
    assert pick_winner([(0, 105), (1, 100)], 5) == 0
    assert pick_winner([(0, 106), (1, 100), (2, 97), (3, 96)], 5) == 1
    assert pick_winner([(0, 106), (1, 103), (2, 100)], 5) == 2
    assert pick_winner([(0, 101), (1, 100)], 0) == 1
    assert pick_winner([], 5) is None


def test_candidates_run_from_simplest_to_largest_and_a_random_search_is_seeded(project):
    folder = tuned_program(project)
    file = folder / "benchmark.toml"
    file.write_text(
        file.read_text()
        .replace("[1, 2, 4]", "[4, 1, 2], n = { thinning = 4000 }")
        .replace("shapes = { n = [10, 1000] }", 'constraints = ["n != 2"]')
    )
    definition = loading.load(folder)

    def sizes(budget, seed=0, **overrides):
        return [
            (c["NB"], c["n"]) for c in make_space(definition, overrides, budget, seed).candidates
        ]

    assert sizes(None, n=(10, 3)) == [(1, 3), (2, 3), (1, 10), (4, 3), (2, 10), (4, 10)]
    assert sizes(8) == sizes(8) != sizes(8, seed=1)
    assert len(sizes(8)) == 8
    assert sizes(99, n=(1, 2)) == [(1, 1), (2, 1), (4, 1), (1, 10)]
    assert "--budget" in collect("tune", "tuned", status=2).stderr


@pytest.mark.needs("clang", "c++")
def test_a_program_is_tuned_in_scratch_and_its_header_works(project, rocm):
    folder = tuned_program(project)
    before = {path.name: path.read_bytes() for path in folder.iterdir()}
    result = collect("tune", "tuned", "--repeats", "2", "--json")
    found = json.loads(result.stdout)
    assert winners(found) == {(10,): {"NB": 1}, (1000,): {"NB": 4}}
    assert [winner["gain"] for winner in found["winners"]] == [None, 2]
    assert "s left" in result.stderr
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == before
    assert git("log", "--format=%s") == "Record mi300x_live tuning of tuned\n"
    assert report()["results"] == []

    text = (project / "tuned_gfx942.h").read_text()
    for comment in (
        "// Device: AMD Instinct MI300X",
        "// Label: mi300x_live",
        f"// Run: {found['run']}",
    ):
        assert comment in text
    nearest = "tuned_gfx942::nearest(%d).NB == %d"
    call_header(project, "tuned_gfx942.h", nearest % (0, 1), nearest % (90, 1), nearest % (110, 4))
    mkdocs_build(project)
    page = (project / f"site/tuning/tuned/{found['run']}/index.html").read_text()
    assert '"heatmap"' in page
    assert "at 1 of 2 shapes, for a gain of up to 2.00×" in page


def test_only_fresh_figures_are_published_and_a_fluke_is_not_shipped(project, rocm):
    lucky = f'[ -z "$STANDIN_LAUNCHES" ] || [ "$NB" != 4 ] || mkdir {project}/luck || set -- 4 10'
    tuned_program(project, before_launch=lucky)
    found = collect_json("tune", "tuned", *ONCE, "--param", "n=1000", "--param", "NB=1,4")
    (winner,) = found["winners"]
    assert found["trials"][1]["figure"] == 100_000
    assert (winner["winner"], winner["winner_figure"], winner["chosen"]) == (
        {"NB": 4},
        400_000,
        {"NB": 1},
    )


@pytest.mark.needs("clang", "c++")
@pytest.mark.slow
def test_each_way_of_failing_is_recorded_and_none_wins(project, rocm):
    body = """static_assert(NB != 2, "no"); if (NB == 3) __builtin_trap();
        if (i < n) y[i] = (NB == 4 ? 3 : 2) * x[i];"""
    folder = kernel_benchmark(project, body, block=("2048 if NB == 6 else 128",))
    file = folder / "benchmark.toml"
    tune = '[tune]\nparams = { NB = [1, 2, 3, 4, 5, 6] }\nconstraints = ["NB != 5"]\n'
    file.write_text(file.read_text().replace("n = 300", "n = 300, NB = 1") + tune)
    found = collect_json("tune", "k", *ONCE)
    outcomes = [trial["outcome"] for trial in found["trials"]]
    assert outcomes == ["ok", "did_not_compile", "crashed", "wrong", "invalid", "invalid"]
    assert winners(found) == {(): {"NB": 1}}
    call_header(project, "k_gfx942.h", "k_gfx942::nearest().NB == 1")


@pytest.mark.needs("clang", "c++")
@pytest.mark.slow
def test_each_side_of_the_recheck_gets_its_own_scalars(project, rocm):
    folder = kernel_benchmark(project, "")
    (folder / "baseline.hip").write_text(
        "template <int N> __global__ void k(const float* x, float* y, int n, int nb) {\n"
        "  for (int i = 0; i < n && nb == N && !threadIdx.x && !blockIdx.x; ++i) y[i] = 2 * x[i]; }"
    )
    file = folder / "benchmark.toml"
    text = file.read_text().replace("n = 300", "n = 300, NB = 2").replace('"k"', '"k<NB>"')
    file.write_text(
        text
        + '[[arg]]\nname = "nb"\ndtype = "int32"\nvalue = "NB"\n[tune]\nparams = { NB = [1, 2] }\n'
    )
    (winner,) = collect_json("tune", "k", *ONCE)["winners"]
    assert (winner["winner"], winner["gain"]) == ({"NB": 1}, 1)


def test_an_interrupted_search_resumes(project, rocm):
    tuned_program(project)
    rocm.set(fault="no_rows", fault_only="./built 4")
    assert "goes on from here" in collect("tune", "tuned", *ONCE, status=3).stderr
    assert not manifests(project)
    rocm.set(fault=None)
    earlier = len(rocm.calls("rocprofv3"))
    assert "2 of 3 candidates are done" in collect("tune", "tuned", *ONCE).stderr
    # The last candidate at two shapes, then both sides of each shape's winner.
    assert len(rocm.calls("rocprofv3")) - earlier == 2 + 4 * LEAST_RECHECK_REPEATS


@pytest.mark.slow
@pytest.mark.needs("clang", "c++")
def test_the_simulator_is_labelled_and_deterministic(project):
    words = (
        "tune",
        "matrix_multiply",
        "--backend",
        "simulated",
        "--param",
        "n=256",
        "--param",
        "tile=8,15,32",
    )
    found = collect_json(*words, "--header", "a.h")
    assert found["data_source"] == "simulated"
    assert [trial["outcome"] for trial in found["trials"]] == ["ok", "did_not_compile", "ok"]
    collect(*words, "--header", "b.h")
    assert "// Label: simulated" in (project / "a.h").read_text() == (project / "b.h").read_text()
    assert len(manifests(project)) == 1


ROWS = """#!/bin/sh
echo "MAGMA 2.7 on host $HOME"; echo "P TRANS MFLOPS"; echo "Warning: falling-back 7"
case $1 in
  1) echo "2 0 100"; echo "2 1 100"; echo "9 0 100";;
  2) echo "9 0 104"; echo; echo "2 1 3.0e2"; echo "2 0 nan";;
  4) echo "2 0 200"; exit 1;;
esac
"""


def self_timed(project, device):
    folder = project / "kernels/lib"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "rows.sh").write_text(ROWS)
    (folder / "benchmark.toml").write_text(
        'params = { NB = 1 }\n[[variant]]\nname = "v"\n'
        'command = ["sh", "{benchmark}/rows.sh", "{NB}"]\n'
        '[tune]\nparams = { NB = { thinning = 4 } }\ntable_by = "TRANS"\n'
        f'[tune.self_timed]\ndevice = "{device}"\ncolumns = ["P", "TRANS", "MFLOPS"]\n'
        'metric = "MFLOPS"\nbetter = "higher"\n'
    )


@pytest.mark.needs("clang", "c++")
def test_rows_are_matched_by_key_among_banners_warnings_and_gaps(project, rocm):
    self_timed(project, "mi300x")
    found = collect_json("tune", "lib", *ONCE)
    assert (found["data_source"], found["self_timed"]) == ("mi300x_live", True)
    assert winners(found) == {(2, 0): {"NB": 1}, (2, 1): {"NB": 2}, (9, 0): {"NB": 1}}
    assert [trial["outcome"] for trial in found["trials"][:3]] == ["ok", "no_row", "crashed"]
    assert found["winners"][1]["gain"] == pytest.approx(3)
    assert "falling-back" in next(project.rglob("docs/**/01_output.txt")).read_text()
    checks = ["nearest(9, 1).NB == 2", "nearest(2, 0).NB == 1", "table_TRANS_0[1].shape.P == 9"]
    call_header(project, "lib_gfx942.h", *(f"lib_gfx942::{check}" for check in checks))
    assert "collect tune lib" in collect("run", status=2).stderr


def test_a_search_with_no_shape_is_neither_stored_nor_read(project, rocm):
    self_timed(project, "mi300x")
    (project / "kernels/lib/rows.sh").write_text("echo banner")
    assert "No candidate gave a figure" in collect("tune", "lib", *ONCE, status=1).stderr
    assert not manifests(project)
    self_timed(project, "mi300x")
    collect("tune", "lib", *ONCE)
    (file,) = project.glob("docs/benchmark_runs/lib/*/manifest.json")
    manifest = json.loads(file.read_text())
    manifest["search"].update(shapes=[], trials=[], rechecks=[])
    file.write_text(json.dumps(manifest))
    assert "lists no shape" in collect("verify", status=1).stderr


def test_the_device_that_a_program_says_it_uses_must_be_present(project, rocm):
    self_timed(project, "mi325x")
    assert "but this GPU is: AMD Instinct MI300X" in collect("tune", "lib", status=3).stderr
    rocm.set(fault="no_driver")
    collect("tune", "lib", status=3)
    assert not manifests(project)


@pytest.mark.needs("clang", "c++")
@pytest.mark.slow
def test_the_cpu_example_is_really_built_run_and_tuned(project):
    collect("new", "blocked", "--self-timed")
    found = collect_json(
        "tune", "blocked", "--repeats", "2", "--param", "NB=1,4", "--header", "h.h"
    )
    assert found["data_source"] == "cpu_live"
    assert [trial["outcome"] for trial in found["trials"]] == ["ok"] * 16
    space = next(
        word for word in (project / "h.h").read_text().split() if word.startswith("blocked_")
    )
    expected = winners(found)[10, 12, 1000, 3, 1]["NB"]
    call_header(project, "h.h", f"{space}::nearest(11, 12, 5000, 3, 1).NB == {expected}")
    mkdocs_build(project)
    assert "self-timed" in next(project.glob("site/tuning/blocked/*/index.html")).read_text()


@pytest.mark.needs("clang", "c++")
@pytest.mark.slow
def test_a_lane_mask_that_the_device_refuses_did_not_compile(project):
    collect("new", "k", "--from", "matrix_multiply")
    source = project / "kernels/k/lds_tiles.hip"
    masked = "if (TILE == 8) __shfl_down_sync(0xffffffffu, 1.0f, 1); __syncthreads();"
    source.write_text(source.read_text().replace("__syncthreads();", masked, 1))
    sizes = ("--param", "tile=8,32", "--param", "n=64")
    found = collect_json("tune", "k", "--backend", "simulated", *sizes)
    assert [trial["outcome"] for trial in found["trials"]] == ["did_not_compile", "ok"]


@pytest.mark.needs("clang", "c++")
def test_a_keyword_and_a_trigraph_give_a_header_that_compiles(project, rocm):
    file = tuned_program(project) / "benchmark.toml"
    text = file.read_text().replace("shapes = { n = [10, 1000] }", 'shapes = { long = ["a??/"] }')
    file.write_text(text.replace("NB = 1 }", 'NB = 1, long = "b" }'))
    collect("tune", "tuned", "--repeats", "2", "--param", "NB=1")
    call_header(project, "tuned_gfx942.h", 'tuned_gfx942::nearest("b").NB == 1')


def test_a_space_at_its_limits_is_searched_and_one_past_them_is_not(project):
    definition = loading.load(tuned_program(project))

    def space(candidates, shapes):
        lists = {"NB": tuple(range(1, candidates + 1)), "n": tuple(range(1, shapes + 1))}
        return make_space(definition, lists, None, 0)

    assert len(space(1000, 2).candidates) == 1000
    with pytest.raises(InputError, match="the limit is 1,000"):
        space(1001, 1)
    with pytest.raises(InputError, match="over 2,000 trials"):
        space(667, 3)


def test_a_winner_within_its_noise_is_not_written(project, rocm):
    tuned_program(project)
    collect("tune", "tuned", *ONCE, "--param", "n=1000", "--param", "NB=1,4")
    (search,) = load_catalogue(project_at(project)).searches
    (row,) = search.shapes
    assert row.comparison.interval is not None

    def judged(interval):
        gain = Comparison(1.2, interval, "inconclusive")
        return shape_result(search.search, row.recheck, row.default, row.winner, gain)

    noisy, clear = judged((0.9, 1.6)), judged((1.005, 1.4))
    assert (noisy.chosen, noisy.remark) == ({"NB": 1}, "within the noise, so not shipped")
    assert "{1}},  // the default\n" in header_text(replace(search, shapes=(noisy,)))
    assert "{4}},  // 1.20x the default\n" in header_text(replace(search, shapes=(clear,)))
