"""A port beside its original, the vendor's library and other parts."""

import json
import sys

import pytest

from tests.standins import formats
from tests.support import profiles as write
from tests.support.benchmarks import APP, kernel_benchmark
from tests.support.driving import (
    all_bytes,
    built_text,
    codes,
    collect,
    collect_json,
    entry,
    import_times,
    mkdocs_build,
    report,
)

SIZE = ("--param", "n=64", "--bytes", "10**8")


def original(tmp_path, nanoseconds, *words, repeats=3):
    folder = tmp_path / f"cuda{nanoseconds}"
    folder.mkdir(exist_ok=True)
    for index in range(repeats):
        launches = write.dispatches({"k(float *)": [nanoseconds + index] * 3}, start=1000 + index)
        (folder / f"{index}.sqlite").unlink(missing_ok=True)
        formats.write_nsys_export(folder / f"{index}.sqlite", launches, {"KEY": "hunter2hunter2"})
    return collect("import", "k", "--original", folder, *words)


def headline():
    return report()["kernels"][0]


def test_the_original_and_the_library_stand_beside_the_port(project, tmp_path):
    library = write.write_repeats(tmp_path / "blas", [50_000, 50_001, 50_002])
    import_times(tmp_path, 400_000, 100_000, "--library", library, *SIZE)
    original(tmp_path, 200_000, *SIZE)
    (project / "kernel-evidence.toml").write_text(
        "[hardware.h100]\nusd_per_hour = 3\n[hardware.mi300x]\nusd_per_hour = 2\n"
    )
    port = headline()
    assert (port["variant"], port["speedup"]) == ("optimized", pytest.approx(4, rel=1e-3))
    first, second = port["versus"]
    assert [first[key] for key in ("role", "device", "data_source")] == [
        "original",
        "h100",
        "h100_live",
    ]
    assert (first["ratio"], first["ratio_per_usd"]) == pytest.approx((2, 3), rel=1e-3)
    assert first["ratio_ci"][0] < first["ratio"] < first["ratio_ci"][1]
    assert first["share_of_peak"] == pytest.approx(1e8 / 200_001 / 3350)
    assert (second["role"], second["run"]) == ("library", port["run"])
    assert second["ratio"] == pytest.approx(0.5, rel=1e-3)
    assert b"hunter2" not in all_bytes(project / "docs")
    mkdocs_build(project)
    badge = built_text(project, "badges/k.svg")
    assert "4.00× faster: 2.00× slower than the library: mi300x_live" in badge
    page = built_text(project, "kernels/k/index.html")
    assert "2.00× faster than the original on the NVIDIA H100 SXM" in page
    assert "2.00× slower</a><small>than the library" in built_text(project, "index.html")


def test_only_the_same_work_and_the_same_kind_of_evidence_join(project, tmp_path):
    collect("demo", "k", "--optimized-ms", "1", "--device", "mi325x", *SIZE)
    import_times(tmp_path, 400_000, 100_000, *SIZE)
    original(tmp_path, 200_000, "--param", "n=65")
    original(tmp_path, 200_001, *SIZE, "--precision", "fp16")
    assert [each["versus"] for each in report()["results"]] == [[]] * 4
    other = write.write_repeats(tmp_path / "other", [80_000, 80_001], gpu="mi325x")
    collect("import", "k", "--optimized", other, *SIZE)
    port = next(each for each in report()["results"] if each["data_source"] == "mi300x_live")
    assert [(each["role"], each["device"]) for each in port["versus"]] == [("device", "mi325x")]


def test_a_library_alone_hides_no_port_and_a_retracted_one_leaves(project, tmp_path):
    import_times(tmp_path, 400_000, 100_000, *SIZE)
    collect("import", "k", "--library", write.write_repeats(tmp_path / "blas", [50_000]), *SIZE)
    (other,) = headline()["versus"]
    assert (headline()["variant"], other["role"], other["ratio_ci"]) == (
        "optimized",
        "library",
        None,
    )
    collect("retract", other["run"], "--reason", "the wrong library")
    assert headline()["versus"] == []


def test_ncu_gets_a_finding_and_a_stated_device_must_fit(project, tmp_path):
    page = tmp_path / "ncu.csv"
    page.write_text(
        '"ID","Kernel Name","CC","Metric Name","Metric Unit","Metric Value"\n'
        '"0","k(float *)","9.0","Duration","us","1,200.5"\n'
    )
    for device in ("mi300x", "a100"):
        assert (
            "sm_90"
            in collect("import", "k", "--original", page, "--device", device, status=2).stderr
        )
    import_times(tmp_path, 400_000, 100_000, "--original", page, "--device", "h100")
    assert (headline()["device_stated"], headline()["versus"][0]["time_ms"]) == (False, 1.2005)
    assert "methods_differ" in codes(headline())


@pytest.mark.needs("clang")
@pytest.mark.parametrize(("factor", "status"), [(2, 0), (3, 1)])
@pytest.mark.slow
def test_a_library_command_is_checked_through_files(project, rocm, factor, status):
    store = "if (i < n) y[i] = 2 * x[i];"
    folder = kernel_benchmark(project, {"baseline": store, "port": f"{store} //"})
    (folder / "app").write_text(APP)
    (folder / "blas.py").write_text(
        "import os, sys, array\n"
        "x = array.array('f', open(sys.argv[1] + '/x.bin', 'rb').read())\n"
        f"open(sys.argv[2] + '/y.bin', 'wb').write(array.array('f', [{factor} * v for v in x]))\n"
        "os.execlp('sh', 'sh', 'app', 'fast', '6')\n"
    )
    command = json.dumps([sys.executable, "blas.py", "{inputs}", "{outputs}"])
    with (folder / "benchmark.toml").open("a") as file:
        file.write(f'[[variant]]\nname = "blas"\nrole = "library"\ncommand = {command}\n')
        file.write('kernel = "fast"\nwarmup = 2\n')
    collect("run", "k", "--repeats", "1", status=status)
    assert (entry()["variant"], entry()["speedup"], entry()["correctness"]) == (
        "port",
        1,
        "verified",
    )
    assert [each["ratio"] for each in entry()["versus"]] == [100 / 150] * (not status)
    assert codes(entry()) & {"methods_differ", "wrong_output"} == {
        "wrong_output" if status else "methods_differ"
    }
    assert collect_json("check", "k", "--no-strict")["variants"][-1]["code"] == "own_command"
