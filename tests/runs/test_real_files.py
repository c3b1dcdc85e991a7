"""A user's own file, from `collect new --source` through `collect run` to the site."""

import tomllib

import pytest

from tests.support.benchmarks import kernel_benchmark
from tests.support.driving import (
    built_text,
    codes,
    collect,
    collect_json,
    entry,
    manifests,
    mkdocs_build,
    run_folders,
)

pytestmark = pytest.mark.needs("clang", "clang")

STORE = "if (i < n) y[i] = 2 * x[i];"
ASSUMES_32 = "if (i < n) y[i] = 2 * x[i] * warpSize / 32;"
SOURCE = """#include <cublas_v2.h>
#include <library/scale.h>
typedef float real;
struct View { const real* values; int count; };
__constant__ float bias[4];
cublasHandle_t handle;
__global__ void other() {}
template <class T> __global__ void axpy(View x, T* y, float2 by, const float* unused) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < x.count) y[i] = SCALE * by.x * x.values[i] + bias[i % 4] + (unused ? 1 : 0);
}
int main() { cublasCreate(&handle); }
"""


@pytest.fixture
def drafted(project, tmp_path):
    (tmp_path / "code/include/library").mkdir(parents=True)
    (tmp_path / "code/include/library/scale.h").write_text("#define SCALE 2\n")
    (tmp_path / "code/axpy.cu").write_text(SOURCE)
    source = ["--source", tmp_path / "code/axpy.cu", "-I", tmp_path / "code/include"]
    assert "--kernel: other, axpy" in collect("new", "axpy", *source, status=2).output
    said = collect("new", "axpy", *source, "--kernel", "axpy").output
    assert "No launch was seen: main ends before it launches the kernel." in said
    assert "a clone of this repository will not have" in said
    return project / "kernels/axpy"


@pytest.mark.slow
def test_a_benchmark_is_written_from_the_signature(drafted):
    text = (drafted / "benchmark.toml").read_text()
    definition = tomllib.loads(text)
    roles = {arg["name"]: arg.get("role") for arg in definition["arg"] if "role" in arg}
    assert roles == {"values": "in", "y": "out", "unused": "in", "bias": "in"}
    assert definition["variant"][0]["kernel"] == "axpy<float>"
    assert all("GUESS" in line for line in text.splitlines() if line.startswith(("shape", "grid")))
    (found,) = collect_json("check", "axpy")["variants"]
    assert (found["status"], found["code"]) == ("pass", "matches_baseline")


@pytest.mark.slow
def test_the_same_file_is_measured_and_its_headers_are_watched(drafted, project, rocm):
    file = drafted / "benchmark.toml"
    head, _, rest = file.read_text().partition('name = "unused"')
    null = 'name = "unused"\ndtype = "float32"\nvalue = "null"\n\n'
    file.write_text(f'reference = "reference.py"\n{head}{null}{rest[rest.index("[[arg]]") :]}')
    (drafted / "reference.py").write_text(
        "import numpy as np\n\ndef reference(values, bias, count, **_):\n"
        "    return {'y': 2 * values + np.resize(bias, count)}\n"
    )
    run = ["run", "axpy", "--param", "count=512", "--resume"]
    collect(*run)
    assert entry()["correctness"] == "verified"
    assert "code_left_out" in codes(entry())
    stored = run_folders(project)[0] / "sources/baseline"
    assert "axpy.hip:6: handle" in (stored / "left_out.txt").read_text()
    assert (stored / "cuda/include/library/scale.h").is_file()
    mkdocs_build(project)
    assert "left_out.txt" in built_text(project, "kernels/axpy/index.html")
    assert "Already stored" in collect(*run).output
    (project.parent / "code/include/library/scale.h").write_text("#define SCALE 3\n")
    assert "baseline is wrong" in collect(*run, status=1).output


def without_reference(project, bodies):
    file = kernel_benchmark(project, bodies, suffix=".cu") / "benchmark.toml"
    file.write_text(file.read_text().replace('reference = "reference.py"\n', ""))


@pytest.mark.slow
def test_with_no_reference_an_output_only_matches_the_baseline(project, rocm):
    bodies = {"baseline": STORE, "off": STORE.replace("2", "3"), "same": f"{STORE} // same"}
    without_reference(project, bodies)
    assert "the baseline gives" in collect("run", "k", status=1).output
    assert [entry()[key] for key in ("correctness", "checked_by")] == ["not verified", "baseline"]
    assert manifests(project)[0]["format"] == 3
    mkdocs_build(project)
    page = built_text(project, "kernels/k/index.html")
    assert "matches the baseline" in page
    assert ">verified<" not in page


@pytest.mark.parametrize("has_reference", [True, False])
@pytest.mark.slow
def test_the_first_right_variant_is_the_base_when_the_baseline_is_wrong(
    project, rocm, has_reference
):
    bodies = {"hipified": ASSUMES_32, "ported": STORE, "tuned": f"{STORE} // tuned"}
    if has_reference:
        kernel_benchmark(project, bodies, suffix=".cu")
    else:
        without_reference(project, bodies)
    collect("run", "k", status=1)
    found = entry()
    assert (found["base"], found["variant"]) == ("ported", "tuned")
    assert found["speedup"] == pytest.approx(found["baseline_ms"] / found["optimized_ms"])
    mkdocs_build(project)
    page = built_text(project, "kernels/k/index.html")
    assert "hipified is wrong, so speedups are against ported" in page
