"""Real kernels, each with one planted cause, traced on the CPU."""

import html
import re

import pytest

from collector.analysis.simulated_accuracy import error_summaries, likely_range, published_times
from tests.support.benchmarks import kernel_benchmark
from tests.support.driving import built_text, codes, collect, collect_json, entry, mkdocs_build

pytestmark = pytest.mark.needs("clang")

N = 2**22
CLEAN = "y[i] = 2 * x[i];"
BODIES = {
    "clean": CLEAN,
    "uncoalesced": "y[i] = 2 * x[i % 2048 * 2048 + i / 2048];",
    "bank_conflicts": """__shared__ float s[256 * 32]; s[t * 32] = x[i];
        __syncthreads(); y[i] = s[(255 - t) * 32];""",
    "divergence": """float v = x[i];
        if (t % 8 == 0) for (int k = 0; k < 400; k++) v = v * v + 0.25f * k;
        y[i] = v;""",
    "atomic_contention": "atomicAdd((unsigned*)y, (unsigned)x[i] + i);",
    "low_occupancy": """__shared__ float s[15000]; s[t] = x[i];
        __syncthreads(); y[i] = s[255 - t];""",
}
# The signature is on line 2, and `i` on line 3.
FIRST_LINE = 4


def benchmark(project, bodies, **keys):
    keys = {"n": N, "block": (256,), "grid": ("n // 256",), **keys}
    return kernel_benchmark(project, bodies, **keys)


def findings(name="k"):
    variants = collect_json("explain", name)["variants"]
    return {v["name"]: {found["code"]: found for found in v["findings"]} for v in variants}


@pytest.mark.slow
def test_each_planted_cause_is_named_with_its_line_and_a_clean_kernel_gets_none(project):
    benchmark(project, BODIES)
    found = findings()
    assert found.pop("clean") == {}
    for code, own in found.items():
        assert own[code]["file"] == f"{code}.hip"
        assert own[code]["max_gain"] >= 1.1
    assert found["uncoalesced"]["uncoalesced"]["line"] == FIRST_LINE
    assert found["uncoalesced"]["uncoalesced"]["figure"] == pytest.approx(16)
    assert found["bank_conflicts"]["bank_conflicts"]["figure"] == pytest.approx(32)
    assert found["divergence"]["divergence"]["line"] == FIRST_LINE + 1
    # One atomic for each block, in place of one for each of its four waves.
    assert found["atomic_contention"]["atomic_contention"]["max_gain"] == pytest.approx(4, rel=0.1)


def test_one_block_is_too_small_a_grid(project):
    benchmark(project, "for (int k = t; k < n; k += 256) y[k] = 2 * x[k];", grid=(1,), n=2**20)
    (found,) = findings().values()
    assert next(iter(found)) == "grid_too_small"
    assert found["grid_too_small"]["max_gain"] > 20


def test_two_bytes_a_lane_are_narrow_and_half_the_declared_bytes(project):
    benchmark(project, "y[i] = x[i];", dtype="float16", preamble="#include <hip/hip_fp16.h>")
    (found,) = findings().values()
    assert found["narrow_loads"]["figure"] == 2
    assert found["bytes_mismatch"]["figure"] == pytest.approx(2)


@pytest.mark.slow
def test_spills_are_read_from_the_real_code(project):
    body = """float a[400];
        for (int k = 0; k < 400; k++) a[k] = x[(i + k * 256) % n];
        y[i] = a[(int)x[i] & 255];"""
    benchmark(project, body, n=2**20, preamble="#include <hip/hip_runtime.h>")
    (found,) = findings().values()
    assert found["register_spills"]["basis"] == "compiled"


@pytest.mark.slow
def test_code_that_leans_on_amds_libraries_is_traced_and_a_narrow_mask_is_placed(project):
    bodies = {
        "prints": 'printf("%d", i); assert(n); y[i] = sinf(x[i]);',
        "narrow": "y[i] = __shfl_xor_sync(0xffffffffu, x[i], 1);",
    }
    benchmark(project, bodies, preamble="#include <cassert>")
    prints, narrow = collect_json("explain", "k")["variants"]
    assert prints["time_ns"]
    assert narrow["not_traced"].startswith(f"narrow.hip:{FIRST_LINE}: a 32-bit lane mask")


def test_with_no_compiler_explain_says_what_to_install(project, monkeypatch):
    monkeypatch.setenv("KERNEL_EVIDENCE_TOOLCHAIN", "absent")
    assert "collect setup" in collect("explain", "vector_add", status=2).output


@pytest.mark.slow
def test_a_simulated_run_stores_its_causes_and_the_page_shows_them(project):
    folder = benchmark(project, {"baseline": BODIES["uncoalesced"], "optimized": CLEAN})
    (folder / "reference.py").unlink()
    file = folder / "benchmark.toml"
    text = file.read_text().replace('reference = "reference.py"', "check = { n = [256] }")
    file.write_text(text)
    (folder / "baseline.hip").write_text(
        (folder / "optimized.hip")
        .read_text()
        .replace(CLEAN, "const int j = i % 64 * (n / 64) + i / 64; y[j] = 2 * x[j];")
    )
    collect("run", "--backend", "simulated")
    result = entry()
    assert result["speedup"] > 1.5
    assert not codes(result) & {"roofline_only", "tile_model"}
    mkdocs_build(project)
    page = built_text(project, "kernels/k/index.html")
    assert all(words in page for words in ("What limits it", "baseline.hip", "likely"))
    for variant in collect_json("explain", "k")["variants"]:
        assert variant["next_step"].replace("`", "") in html.unescape(re.sub("</?code>", "", page))


@pytest.mark.explains
@pytest.mark.slow
def test_a_measured_run_is_explained_too(project, rocm):
    kernel_benchmark(project, "if (i < n) y[i] = 2 * x[i];")
    collect("run", "--repeats", 2)
    (stored,) = project.glob("docs/benchmark_runs/k/*/raw/baseline/explanation.simulated.json")
    assert "too short to tune" in stored.read_text()


def test_the_range_holds_eight_in_ten_of_the_unseen_kernels():
    unseen = [point for point in published_times() if point.is_unseen]
    ranges = [(point.published_ns, *likely_range(point.simulated_ns)) for point in unseen]
    assert sum(low <= real <= high for real, low, high in ranges) >= 0.8 * len(unseen)
    assert error_summaries(is_unseen=True)[0].kernels == len(unseen)


@pytest.mark.slow
def test_code_after_a_loop_that_is_too_long_to_trace_keeps_its_place(project):
    body = """__shared__ float s[256]; float sum = 0;
        for (int tile = 0; tile < n; tile += 256) {
          if (tile + t < n) s[t] = x[tile + t]; else s[t] = 0;
          __syncthreads();
          if (i < n) for (int k = 0; k < 256; k++) sum += s[k] * sum + 1;
          __syncthreads();
        }
        if (i < n) y[i] = sum;"""
    benchmark(project, body, n=2**17)
    (variant,) = collect_json("explain", "k")["variants"]
    assert variant["time_ns"] > 1e6
