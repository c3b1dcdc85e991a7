import pytest

import collector
from tests.support import profiles as write
from tests.support.driving import codes, collect, collect_json

STEADY = [100_000, 100_100, 99_900, 100_050, 99_950]


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def sides(tmp_path, factor, **settings):
    slower = [round(time * factor) for time in STEADY]
    return (
        write.write_repeats(tmp_path / "before", STEADY),
        write.write_repeats(tmp_path / "after", slower, start=9 * 10**12 + 1, **settings),
    )


def test_summary(tmp_path):
    launches = write.dispatches(
        {"k(float*)": [1000, 3000], "__amd_rocclr_fillBufferAligned": [9000]}
    )
    launches += write.dispatches({"k(float*)": [2001]}, start=10**13 + 1, grid=512, agent=3)
    write.write_csv(tmp_path / "a_kernel_trace.csv", write.formats.trace_rows(launches, "7.2"))
    write.write_agents(tmp_path / "a_agent_info.csv", "mi300x", "mi300x")
    summary = collect_json("summary", "a_kernel_trace.csv", "--bytes", "2e6", "--flops", "10**6")
    runtime, kernel = summary["kernels"]
    assert (runtime["runtime"], kernel["runtime"], summary["data_source"]) == (
        True,
        False,
        "mi300x_live",
    )
    assert [kernel[f"{key}_ns"] for key in ("total", "median", "min", "max")] == [
        6001,
        2001,
        1000,
        3000,
    ]
    assert (kernel["share"], kernel["stddev_ns"]) == pytest.approx((6001 / 15001, 1000))
    assert [(s["gpu"], s["threads"], s["blocks"], s["occupancy"]) for s in kernel["shapes"]] == [
        ("2", 65536, 256, 1),
        ("3", 512, 2, 1),
    ]
    assert kernel["bandwidth_gbps"] == pytest.approx(2e6 / (6001 / 3))
    assert (kernel["attainable_gflops"], kernel["workload_class"]) == (5325 / 2, "memory-bound")
    assert kernel["efficiency"] == pytest.approx(kernel["bandwidth_gbps"] / 5325)
    assert summary["totals"] == {"kernels": 2, "calls": 4, "total_ns": 15001, "repeats": 1}
    assert "memory-bound" in collect("summary", tmp_path, "--bytes", "2e6", "--flops", "1e6").stdout


def test_a_project_extends_the_hardware_table(project):
    (project / "kernel-evidence.toml").write_text(
        '[hardware.w7900]\nname = "W7900"\nsource = "datasheet"\ncompute_units = 96\n'
        "pci_ids = [0x744c]\nbandwidth_gbps = 1000\npeak_gflops = { fp32 = 5000, fp16 = 50000 }\n"
    )
    write.write_repeats(project / "p", STEADY, gpu="radeon")
    work = ("summary", "p", "--bytes", "1000", "--flops", "10000")
    assert collect_json(*work)["data_source"] == "w7900_live"
    assert collect_json(*work)["kernels"][0]["attainable_gflops"] == 5000
    assert (
        collect_json(*work, "--precision", "fp16")["kernels"][0]["workload_class"] == "memory-bound"
    )


@pytest.mark.parametrize(
    ("wanted", "found"),
    [
        ("add(int)", "add(int)"),
        ("add", "add(int)"),
        ("ns::scale<2>", "void ns::scale<2>(int)"),
        ("wide", "add_wide(int)"),
    ],
)
def test_a_kernel_is_chosen_by_name_then_bare_name_then_substring(tmp_path, wanted, found):
    write.write_stats(
        tmp_path / "s", {"add(int)": [5], "add_wide(int)": [6], "void ns::scale<2>(int)": [7]}
    )
    assert [kernel["name"] for kernel in collect_json("summary", f"s::{wanted}")["kernels"]] == [
        found
    ]
    for unclear in ("ad", "missing"):
        assert "add_wide(int)" in collect("summary", f"s::{unclear}", status=2).stderr


def test_compare(tmp_path):
    before, after = sides(tmp_path, 0.8)
    (found,) = collect_json(
        "compare", before, after, "--bytes", "8e7", "--bytes", "4e7", "--flops", "1e6"
    )["comparisons"]
    assert (found["baseline"], found["optimized"], found["verdict"]) == (
        "k(float*)",
        "k(float*)",
        "faster",
    )
    assert found["speedup_ci"][0] < found["speedup"] == pytest.approx(1.25) == found["flops_ratio"]
    assert found["throughput_ratio"] == pytest.approx(0.625)
    assert (
        collect_json("compare", before, after, "--band", "30")["comparisons"][0]["verdict"]
        == "same"
    )
    assert (
        "| k(float\\*) | 100.0 µs | 80.00 µs | 1.25× |"
        in collect("compare", before, after, "--markdown").stdout
    )
    assert collector.compare(before, after)["speedup"].tolist() == [found["speedup"]]
    assert collector.read_profile(before)["calls"].tolist() == [15]


def test_the_gate(tmp_path):
    before, after = sides(tmp_path, 1.08)
    assert (
        "8.00% slower"
        in collect("compare", before, after, "--fail-if-slower", "5", status=1).stderr
    )
    collect("compare", before, after, "--fail-if-slower", "10")
    collect("compare", after, before, "--fail-if-slower", "0")
    collect(
        "compare",
        before / "0_kernel_trace.csv",
        after / "0_kernel_trace.csv",
        "--fail-if-slower",
        "5",
        status=1,
    )
    noisy = write.write_repeats(tmp_path / "noisy", [70_001, 160_001, 120_001])
    collect("compare", before, noisy, "--fail-if-slower", "5")


def test_sides_that_give_no_speedup(tmp_path):
    before, other_gpu = sides(tmp_path, 0.5, gpu="mi325x")
    legacy = write.write_csv(
        tmp_path / "old.csv", write.formats.legacy_rows(write.dispatches({"k(float*)": [5001]}))
    )
    for words, code in (
        ([before, other_gpu], "not_comparable"),
        ([before, legacy, "--device", "mi300x"], "not_comparable"),
        ([before, before], "same_data"),
    ):
        (found,) = collect_json("compare", *words)["comparisons"]
        assert (found["speedup"], found["verdict"]) == (None, None)
        assert code in codes(found)
    collect("compare", before, other_gpu, "--fail-if-slower", "5", status=2)


def test_stats_alone_give_no_interval_and_say_so(tmp_path):
    for index, time in enumerate(STEADY):
        write.write_stats(tmp_path / f"a/{index}.csv", {"k": [time, time]})
        write.write_stats(tmp_path / f"b/{index}.csv", {"renamed": [time // 2]})
    (found,) = collect_json("compare", "a", "b")["comparisons"]
    assert (found["speedup"], found["speedup_ci"], found["verdict"]) == (2, None, "inconclusive")
    assert "few_samples" in codes(found)


def test_whole_applications(tmp_path):
    write.write_trace(tmp_path / "a.csv", {"k(int)": [4001], "x()": [3001], "y()": [3001]})
    write.write_trace(
        tmp_path / "b.csv", {"k(long)": [4001], "fused()": [16_005]}, start=10**13 + 1
    )
    found = collect_json("compare", "a.csv", "b.csv", "--fail-if-slower", "5", status=1)
    assert [(c["baseline"], c["optimized"]) for c in found["comparisons"]] == [
        ("k(int)", "k(long)")
    ]
    assert found["application"]["speedup"] == 0.5
    assert (found["only_in_baseline"], found["only_in_optimized"]) == (["x()", "y()"], ["fused()"])


def test_a_device_file_that_pairs_with_nothing_still_limits_what_is_stated(tmp_path):
    write.write_trace(tmp_path / "out/1_kernel_trace.csv", {"k()": STEADY})
    write.write_agents(tmp_path / "out/2_agent_info.csv", "mi300x")
    assert collect_json("summary", "out")["device"] == "unknown"
    assert collect_json("summary", "out", "--device", "MI 300X")["device"] == "mi300x"
    assert "comes from" in collect("summary", "out", "--device", "mi325x", status=2).stderr
    assert "part of a name" in collect("summary", "out", "--device", "mi300", status=2).stderr


def test_a_misspelt_device_draws_a_warning(tmp_path):
    trace = write.write_trace(tmp_path / "t.csv", {"k()": STEADY})
    assert "mi3o0x has no roofs" in collect("summary", trace, "--device", "mi3o0x").stderr
    assert collect("summary", trace, "--device", "mi300x").stderr == ""


def test_an_empty_device_file_draws_a_warning(tmp_path):
    write.write_trace(tmp_path / "out/1_kernel_trace.csv", {"k()": STEADY})
    (tmp_path / "out/1_agent_info.csv").touch()
    for source in ("out", "out/1_kernel_trace.csv"):
        assert collect_json("summary", source)["warnings"] == [
            "out/1_agent_info.csv describes no GPU."
        ]


def test_a_folder_that_mixes_both_sides_draws_a_warning(tmp_path):
    write.write_repeats(tmp_path / "out", [90_000, 30_000])
    (warning,) = collect_json("summary", "out")["warnings"]
    assert "3.00× as long" in warning


def test_totals_say_when_launch_counts_differ(tmp_path):
    before = write.write_trace(tmp_path / "a.csv", {"j()": STEADY, "k()": STEADY * 3})
    after = write.write_trace(
        tmp_path / "b.csv", {"j()": STEADY, "k()": STEADY}, start=7 * 10**12 + 1
    )
    assert "launch_counts_differ" in codes(collect_json("compare", before, after)["application"])


def test_a_plus_in_a_kernels_name_is_no_list(tmp_path):
    trace = write.write_trace(tmp_path / "a.csv", {"op+b()": STEADY, "op()": [7], "b()": [9]})
    (pair,) = collect_json("compare", f"{trace}::op+b", f"{trace}::op()")["comparisons"]
    assert pair["baseline"] == "op+b()"
