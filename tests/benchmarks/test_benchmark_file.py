import pytest

from collector.benchmarks.plan import fill
from collector.model.errors import InputError
from collector.model.expressions import evaluate
from tests.support.benchmarks import kernel_benchmark
from tests.support.driving import collect, collect_json


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("bytes =", "byte =", "line 2: byte: unknown key. Did you mean 'bytes'?"),
        ("block =", "Block =", "variant[1].Block: unknown key. Did you mean 'block'?"),
        ("[[variant]]", "[[variants]]", "Did you mean 'variant'?"),
        ('"out"', '"output"', "arg[2].role: 'output' is not one of 'in', 'out'"),
        ('"baseline.hip"', '"basline.hip"', "Did you mean 'baseline.hip'?"),
        ('"8 * n"', "8 * n", "not valid TOML"),
        ('"8 * n"', '"8 * m"', "'m', which is not a parameter"),
        ('"8 * n"', '"2^20"', "2**20"),
        ('"ceil_div(n, 128)"', '"n / 128"', "not a whole number"),
        ("n = 300", "n = 3000000000", "does not fit in int32"),
        ('kernel = "k"', 'kernel = "k"\ncommand = ["a"]', "either `source`"),
        ('kernel = "k"', 'kernel = "k"\nargs = ["xx"]', "Did you mean 'x'?"),
        ('name = "baseline"', 'name = "../x"', "not a valid name"),
    ],
)
def test_a_mistake_is_named_with_its_remedy(project, old, new, words):
    file = kernel_benchmark(project, "") / "benchmark.toml"
    file.write_text(file.read_text().replace(old, new))
    error = collect("run", "--backend", "simulated", status=2).stderr
    assert words in error
    assert "benchmark.toml" in error


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows(project, encoding):
    file = kernel_benchmark(project, "") / "benchmark.toml"
    file.write_bytes(f'title = "Façade"\n{file.read_text()}'.replace("\n", "\r\n").encode(encoding))
    assert collect_json("list")["benchmarks"][0]["title"] == "Façade"


def test_a_file_in_a_windows_code_page_is_refused_at_its_line(project):
    file = kernel_benchmark(project, "") / "benchmark.toml"
    file.write_bytes(f'\ntitle = "Façade"\n{file.read_text()}'.encode("cp1252"))
    error = collect("run", "--backend", "simulated", status=2).stderr
    assert "line 2: the text is not UTF-8" in error


def test_arithmetic():
    assert evaluate("ceil_div(n, 256) + 2**3 * (1 << 4) - max(n, 1) // 2", {"n": 257}, "") == 2


@pytest.mark.parametrize(
    "text",
    [
        "__import__('os')",
        "n.real",
        "9**9**9",
        "1 << 10**9",
        "'a' * 10**9",
        "[1][0]",
        "1/0",
        "(" * 400,
        "1+" * 400 + "1",
        "(-1)**0.5",
        "1e999",
    ],
)
def test_nothing_but_bounded_arithmetic_is_evaluated(text):
    with pytest.raises(InputError):
        evaluate(text, {"n": 1}, "bytes")


def test_only_parameters_are_filled_into_a_command():
    assert fill(["{n}", "${n}", '{"a": {n}}', "{m}"], {"n": 4}) == ("4", "${n}", '{"a": 4}', "{m}")


def test_a_local_benchmark_wins_and_unknown_names_get_a_suggestion(project):
    kernel_benchmark(project, "", name="reduction")
    listed = {b["name"]: b["bundled"] for b in collect_json("list")["benchmarks"]}
    assert (listed["reduction"], listed["vector_add"]) == (False, True)
    assert "Did you mean 'vector_add'?" in collect("run", "vector_ad", status=2).stderr
    assert "Did you mean 'n'?" in collect("run", "--param", "N=4", status=2).stderr
    assert "not 1,000,000" in collect("run", "--param", "n=1,000,000", status=2).stderr


@pytest.mark.needs("clang")
@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("1 / 0", "reference.py, line 5: ZeroDivisionError"),
        ("x[:-1]", "has shape (299,)"),
        ("x, 'z': x", "'z' is not expected here"),
    ],
)
def test_a_broken_reference_is_a_clear_error(project, code, words):
    kernel_benchmark(project, "", reference=code)
    assert words in collect("check", status=2).stderr
