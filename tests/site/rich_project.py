"""Fills a project with made-up runs of every kind, and with text that tries to become code."""

import pytest

from tests.standins.installation import Rocm
from tests.support import profiles
from tests.support.benchmarks import command_benchmark
from tests.support.driving import collect

HOSTILE = (
    "=1+1 </script><script>alert(1)</script><img src=x onerror=alert(2)> {{ 7*7 }} | **b** ]]>"
)
LONG_NAME = "void " + "ns::wrap<" * 700 + "</script>" + ">" * 700 + "(float*)"
TUNED = """params = { n = 40000000, NB = 1 }
tune = { params = { NB = [1, 2] }, constraints = ["NB < 2"] }"""


def fill_rich_project(root, cache):
    root.mkdir(parents=True)
    rocm = Rocm(root.parent / "rocm", cache)
    rocm.install("amd-smi")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(root)
        patch.setenv("ROCM_PATH", str(rocm.root))
        patch.setenv("STANDIN_ROOT", str(rocm.root))
        collect("init")
        with (root / "mkdocs.yml").open("a") as config:
            config.write("site_url: https://example.invalid/team/evidence/rich/\n")
        rocm.set(times={"sum_tree": 36_000, "sum_wave_64": 24_000}, drift=0.01)
        collect("run", "reduction", "--param", "n=70001", "--repeats", "5", "--counters")
        rocm.remove("amd-smi")
        command_benchmark(root, "attention", top=TUNED)
        for time, release in ((100_000, "7.0"), (101_000, "7.0"), (125_000, "7.2")):
            rocm.set(times={"slow": 200_000, "fast": time}, release=release)
            collect("run", "attention", "--repeats", "2")
        collect("run", "reduction", "--backend", "simulated")
        collect("tune", "attention", "--repeats", "2")
        _imports(root.parent / "profiles")


def _imports(folder):
    def pair(name, before, after, **settings):
        old, new = ([round(time * (1 + 0.004 * k)) for k in range(5)] for time in (before, after))
        return [
            *("--baseline", profiles.write_repeats(folder / name / "a", old, **settings)),
            *("--optimized", profiles.write_repeats(folder / name / "b", new, **settings)),
        ]

    for n in (1024, 2048, 4096):
        time = n**3 // 20_000
        work = ["--param", f"n={n}", "--bytes", "12 * n**2", "--flops", "2 * n**3"]
        collect("import", "gemm", *pair(f"gemm{n}", 3 * time, time), *work, "--title", "SGEMM")
    work = ["--bytes", "2**30", "--flops", "2**29"]
    collect("import", "softmax", *pair("softmax", 400_000, 470_000), *work)
    collect(
        "import",
        "softmax",
        *pair("other", 300_000, 300_500, gpu="mi325x"),
        *work,
        "--measured-at",
        "2026-03-01",
    )
    texts = [
        word
        for option in ("note", "series", "credit", "title")
        for word in (f"--{option}", HOSTILE)
    ]
    hostile = pair("hostile", 900_000, 450_000, kernel=LONG_NAME)
    collect(
        "import",
        "__hostile__",
        *hostile,
        *work,
        *texts,
        "--param",
        f"mode={HOSTILE}",
        "--claim",
        "speedup=9",
    )
    collect(
        "demo",
        "rumour",
        "--baseline-ms",
        "90",
        "--optimized-ms",
        "3",
        "--metric",
        "bandwidth=900",
        "--device",
        "mi300x",
    )
