"""`collect new --source` takes sizes and arguments from the program's own launch."""

import tomllib
from pathlib import Path

import pytest

from collector.builds.size_formulas import SizeFormulas
from tests.support.driving import collect, collect_json

PROGRAM = """#include <cstdlib>
struct View { char tag; const float* values; long count; };
__global__ void clear(float* x, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) x[i] = 0;
}
template <class T> __device__ void put(T* to, T value) { *to = value; }
namespace app {
template <class T, int STEP>
__global__ void gather(View from, int* index, T* out, T* both, T* padded, float* total,
                       float* absent, int rows, int cols, float by, int2 shift) {
  extern __shared__ float tile[];
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= rows * cols) return;
  put<T>(out + i, by * from.values[index[i]] + shift.y);
  both[i] += STEP;
  if (i < 3) padded[i] = 1;
  atomicAdd(total, 1.0f);
}
}
template <class T> T* zeros(int n) {
  T* p;
  cudaMalloc(&p, n * sizeof(T));
  cudaMemset(p, 0, n * sizeof(T));
  return p;
}
int main(int argc, char** argv) {
  if (argc < 2) return 3;
  const int rows = atoi(argv[1]), cols = 50, n = rows * cols, big = 1 << 22, two[] = {0, 6};
  clear<<<big / 256, 256>>>(zeros<float>(big), big);
  int* index = zeros<int>(n);
  cudaMemcpy(index, two, sizeof two, cudaMemcpyHostToDevice);
  if (rows < 0) app::gather<float, 1><<<1, 1>>>({}, 0, 0, 0, 0, 0, 0, 0, 0, 0, {});
  app::gather<double, 2><<<(n + 127) / 128, 128, 512>>>(
      {1, zeros<float>(7), 7}, index, zeros<double>(n), zeros<double>(n), zeros<double>(11),
      zeros<float>(1), nullptr, rows, cols, 0.1f, make_int2(-1, 4));
}
"""


def drafted(name, *words):
    said = collect("new", name, "--source", "a.cu", *words).stdout
    text = Path(f"kernels/{name}/benchmark.toml").read_text()
    return said, text, tomllib.loads(text)


@pytest.mark.slow
@pytest.mark.needs("clang")
def test_the_launch_leaves_nothing_to_guess_and_the_file_is_followed(project):
    Path("a.cu").write_text(PROGRAM)
    _, text, written = drafted("k", "--kernel", "gather", "--", "13")
    assert "GUESS" not in text
    assert written["params"] == {"count": 7, "rows": 13, "cols": 50}
    args = {arg.pop("name"): list(arg.values()) for arg in written["arg"]}
    assert args == {
        "tag": ["int8", 1],
        "values": ["float32", ["count"], "in"],
        "count": ["int64", "count"],
        "from_": ["View", ["tag", "values", "count"]],
        "index": ["int32", ["rows * cols"], "in", [0, 6]],
        "out": ["float64", ["rows * cols"], "out"],
        "both": ["float64", ["rows * cols"], "inout"],
        "padded": ["float64", [11], "inout"],
        "total": ["float32", [1], "accumulate"],
        "absent": ["float32", "null"],
        "rows": ["int32", "rows"],
        "cols": ["int32", "cols"],
        "by": ["float32", 0.1],
        "shift": ["int2", [-1, 4]],
    }
    (variant,) = written["variant"]
    assert (variant["source"], variant["kernel"]) == ("../../a.cu", "app::gather<double, 2>")
    assert (variant["block"], variant["shared_bytes"]) == ([128], 512)
    assert variant["grid"] == ["ceil_div(rows * cols, 128)"]
    collect("check", "k")

    _, _, first = drafted("first", "--", "13")
    assert (first["params"], first["check"]) == ({"n": 2**22}, {"n": 2**17})
    assert (first["variant"][0]["kernel"], first["arg"][0]["role"]) == ("clear", "out")
    said, text, _ = drafted("unseen", "--kernel", "clear")
    assert "No launch was seen: main exited with status 3 before it launches" in said
    assert "GUESS: the sizes to time" in text

    Path("a.cu").write_text(PROGRAM.replace("x[i] = 0", "x[i + 1] = 0"))
    assert collect_json("check", "first", status=1)["variants"][0]["code"] == "out_of_bounds"


@pytest.mark.needs("clang")
def test_a_file_with_no_main_is_drafted_from_its_signature(project):
    Path("a.cu").write_text("// main() is elsewhere\n__global__ void k(float* x) { x[0] = 1; }")
    assert "No launch was seen: a.cu has no main." in drafted("k")[0]
    assert [file.name for file in Path("kernels/k").iterdir()] == ["benchmark.toml"]


@pytest.mark.needs("clang")
def test_a_path_that_would_name_a_home_folder_is_not_written(project, tmp_path):
    (tmp_path / "home/someone").mkdir(parents=True)
    (source := tmp_path / "home/someone/a.cu").write_text("__global__ void k(float* x) {}")
    assert "a copy of the source" in collect("new", "k", "--source", source).stdout
    assert "someone" not in Path("kernels/k/benchmark.toml").read_text()
    assert Path("kernels/k/a.cu").read_text() == source.read_text()


def test_a_size_that_two_formulas_fit_stays_a_number():
    formulas = SizeFormulas({"b": 3, "t": 5, "c": 15, "v": 7})
    assert [formulas.of_buffer(n, 256) for n in (15, 21, 14)] == [15, "b * v", "2 * v"]
