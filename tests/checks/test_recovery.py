"""Code that clang refuses costs only what reaches it."""

import re

import pytest

from collector.builds.front_end.errors import errors_of
from collector.builds.front_end.passes import FrontEnd, Unit
from collector.builds.front_end.recovery import without_refused_code
from collector.builds.front_end.syntax_tree import kernels_of

pytestmark = pytest.mark.needs("clang")
FIRST = 100


@pytest.fixture
def front_end():
    return FrontEnd()


class Result:
    """`lines` has each line of the main file that carries a `// @name` mark, after recovery."""

    def __init__(self, front_end, folder, source, **headers):
        data = source if isinstance(source, bytes) else source.encode()
        (folder / "a.hip").write_bytes(data)
        for name, text in headers.items():
            (folder / f"{name}.h").write_text(text)
        found = without_refused_code(front_end, Unit(folder, "a.hip"), first_number=FIRST)
        self.refusals, self.obstacle, self.files = (
            found.refusals,
            found.obstacle,
            found.unit.replaced,
        )
        before, after = data.split(b"\n"), self.files.get("a.hip", data).split(b"\n")
        assert len(before) == len(after)
        marks = [re.search(rb"// @(\w+)", line) for line in before]
        self.numbers = {mark[1].decode(): n for n, mark in enumerate(marks, 1) if mark}
        self.lines = {
            name: " ".join(after[n - 1].decode("latin-1").partition("//")[0].split())
            for name, n in self.numbers.items()
        }
        self.changed = {name for name, n in self.numbers.items() if before[n - 1] != after[n - 1]}

    def stub(self, mark):
        """The refusal that the line now calls."""
        return self.refusals[int(re.search(r"__ke_refused\((\d+)\)", self.lines[mark])[1]) - FIRST]

    def at(self, mark):
        return next(r for r in self.refusals if r.error.location.line == self.numbers[mark])


def test_a_function_with_an_error_becomes_a_stub_and_the_rest_stays(front_end, tmp_path):
    result = Result(
        front_end,
        tmp_path,
        """\
namespace n {
__device__ int lane() { // @ptx
  int r; asm("mov.u32 %0, %%laneid;" : "=l"(r)); // @asm
#define KEPT 3
  const char* s = "}"; /* } */ return r;
}
}
struct Pair {
  int a;
  __device__ Pair() : a(nope) {} // @constructor
  __device__ int bad() const { return nope; } // @member
  __device__ int good() const { return a; } // @sibling
};
extern "C" __global__ void fetches(float* o) { o[0] = nope(1); } // @kernel
__global__ void fine(int* o) { o[0] = KEPT; } // @fine
__device__ void old() { // @directive
#error too old
}
__device__ void other() { __builtin_amdgcn_s_barrier_signal(-1); } // @late
__host__ __device__ int both(int x) { // @guard
#ifdef __HIP_DEVICE_COMPILE__
  return nope(x); // @on_device
#else
  return x; // @on_host
#endif
}
""",
    )
    assert not result.obstacle
    assert set(result.numbers) - result.changed == {"sibling", "fine", "on_host"}
    ptx = result.stub("ptx")
    assert (ptx.side, ptx.function.kind, ptx.function.name, ptx.function.line) == (
        "device",
        "device",
        "lane",
        2,
    )
    assert ptx.error.location.line == result.numbers["asm"]
    assert ptx.root is ptx.error
    assert ptx.removed is None
    assert "'=l'" in ptx.error.message
    assert result.stub("kernel").function.kind == "kernel"
    assert result.stub("member").function.name == "bad"
    assert result.stub("constructor").function.name == "Pair"
    assert result.stub("directive").error.message == "too old"
    assert "needs target feature" in result.stub("late").error.message
    assert result.stub("guard") is result.stub("on_device")


def test_a_host_function_loses_only_its_statement(front_end, tmp_path):
    result = Result(
        front_end,
        tmp_path,
        """\
#define CHECK(call) do { if (call) return 1; } while (0)
int main(int n, char**) { // @head
  if (n > 1) // @test
    CHECK(nope(n)); // @branch
  else n = 2; // @otherwise
  for (int i = 0; i < n; i++) { // @loop
    n--; // @before
    nope_t z = 1; // @declaration
    z++; // @use
  }
  switch (n) { // @switch
    case 1: nope(); break; // @case
    case 2: n++; // @next_case
  }
  if (n) switch (n) { case NOPE: return 1; default: n++; } // @label
  if (n) {
#pragma unroll
    for (nope_t i : nope) n++; // @unrolled
  }
  if (n) { auto f = [] __device__ (int x) { if (x) nope(); }; } // @lambda
#ifndef __HIP_DEVICE_COMPILE__
  if (n) nope(); // @host_only
#endif
  return 0; // @end
}
""",
    )
    assert not result.obstacle
    kept = {"head", "test", "otherwise", "loop", "before", "switch", "next_case", "end"}
    assert set(result.numbers) - result.changed == kept
    assert result.stub("branch").function.name == "main"
    assert result.lines["case"].startswith("case 1: { __ke_refused")
    assert "default" not in result.lines["label"]
    assert "__device__" not in result.lines["lambda"]
    assert result.stub("host_only").side == "host"


def test_what_cannot_be_stubbed_goes_and_its_users_are_traced_to_it(front_end, tmp_path):
    result = Result(
        front_end,
        tmp_path,
        """\
#define MAKE(name) __device__ int name(int x) { return nope(x); }
MAKE(made) // @made
constexpr int width(int) { return nope; } // @constexpr
constexpr int width(double) { return 1; } // @overload
__device__ auto deduced() { return nope; } // @auto
template <class T> struct Traits { int a; }; // @primary
template <> struct Traits<int> { nope_t a; }; // @special
struct Holder { void f(nope_t) {} int b; }; // @method
[[nodiscard]] nope::type<int> lost(nope::type<int>& x) { return x; } // @lost
static nope_t one = 0, two[2] = {1, 2}; // @variables
__global__ void a(int* o) { *o = made(1); } // @a
__global__ void b(int* o) { *o = width(1); } // @b
__global__ void c(int* o) { *o = deduced(); } // @c
__global__ void d(int* o) { *o = sizeof(Traits<int>); } // @d
__global__ void e(int* o) { *o = sizeof(Traits<char>) + width(1.) + Holder{}.b; } // @e
__global__ void gone(nope_t x) {} // @gone
""",
    )
    assert not result.obstacle
    assert set(result.numbers) - result.changed == {"overload", "primary", "e"}
    for user, cause in {"a": "made", "b": "constexpr", "c": "auto", "d": "special"}.items():
        assert result.stub(user).root is result.at(cause).error
    assert result.lines["lost"] == result.lines["variables"] == ""
    assert result.lines["method"] == "struct Holder { int b; };"
    assert (result.at("gone").function.kind, result.at("gone").removed) == ("kernel", ("gone",))


def test_a_bad_instantiation_does_not_cost_the_others(front_end, tmp_path):
    result = Result(
        front_end,
        tmp_path,
        """\
struct Has { int x; };
template <class T> __device__ int get(T t) { return t.x; } // @template
template <class T> __global__ void k(int* o) { *o = get(T{}); } // @kernel
template <class T> __device__ int never(T) { return nope; } // @always
__global__ void first(int* o) { *o = get(1); } // @first
__global__ void second(int* o) { *o = get(2); } // @second
int main(int n, char**) {
  k<Has><<<1, 1>>>(nullptr); // @good
  if (n) k<float><<<1, 1>>>(nullptr); // @bad
  Has pair[2];
  if (n) std::sort(pair, pair + 2); // @library
}
""",
    )
    assert not result.obstacle
    assert set(result.numbers) - result.changed == {"template", "kernel", "good"}
    bad = result.stub("bad")
    assert [each.name for each in (bad.function, *bad.callers)] == ["get", "k", "main"]
    assert result.stub("second").error.location.line == result.numbers["template"]
    library = result.stub("library").error
    assert library.is_in_system_header
    assert library.location.line == result.numbers["library"]


def test_errors_are_traced_to_a_missing_library_only_where_it_is_used(front_end, tmp_path):
    source = b"""\xef\xbb\xbf\
#include <nccl.h> // @include
#define NAME f
#include "twice.h"
#undef NAME
#define NAME g
#include "twice.h"
static ncclComm_t world; // caf\xe9 // @global
void join() { /* \xff */ use(&world); } // @user
void reduce() { SUM_OF(1); ncclGroupEnd(); } // @same_function
__global__ void typo(int* o) { *o = thredIdx; } // @typo
""".replace(b"\n", b"\r\n")
    result = Result(front_end, tmp_path, source, twice="__device__ int NAME() { return nope; }")
    assert not result.obstacle
    for mark in ("include", "global", "same_function"):
        assert result.at(mark).root.missing_header == "nccl.h"
    assert result.stub("user").root.missing_header == "nccl.h"
    assert result.stub("typo").root.missing_header is None
    assert b"__ke_refused" in result.files["twice.h"]
    assert result.files["a.hip"].count(b"\r\n") == source.count(b"\r\n")
    assert b"caf\xe9" in result.files["a.hip"]


def test_any_unknown_name_may_be_from_the_users_own_missing_header(front_end, tmp_path):
    source = '#include "mine.h"\n__global__ void k(int* o) { *o = helper(); } // @k\n'
    assert Result(front_end, tmp_path, source).stub("k").root.missing_header == "mine.h"


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("__device__ void f() { if (1) {\n}\n__global__ void k() {}\n", "function definition"),
        ("#error needs sm_80\n__global__ void k() {}\n", "needs sm_80"),
        (
            "__device__ int f() { return 1; }\n__device__ int f() { return 2; }\n",
            "redefinition of 'f'",
        ),
        ('void f() {\n#include "steps.h"\n}\n', "undeclared identifier 'nope'"),
    ],
)
def test_it_gives_up_where_a_cut_could_change_the_meaning(front_end, tmp_path, source, message):
    result = Result(front_end, tmp_path, source, steps="nope();\n")
    assert message in result.obstacle.error.message


def test_an_error_keeps_clangs_text_and_a_failure_always_has_one(front_end, tmp_path):
    (tmp_path / "a.hip").write_text('int f() {\n  return nope("x:1:2: error: no");\n}\n')
    unit = Unit(tmp_path, "a.hip")
    (error,) = errors_of(front_end.run(unit, "host", ["-fsyntax-only"]), front_end.is_users)
    assert error.location == ("a.hip", 2, 10)
    assert error.text.startswith("a.hip:2:10: error: use of undeclared identifier 'nope'\n")
    assert "return nope(" in error.text
    (error,) = errors_of(front_end.run(unit, "host", ["--no-such-flag"]), front_end.is_users)
    assert (error.location, "--no-such-flag" in error.message) == (None, True)


def test_kernels_are_listed_with_their_lines(front_end, tmp_path):
    (tmp_path / "a.hip").write_text(
        "#include <vector>\n"
        "#define KERNEL(name) __global__ void name() {}\n"
        "__global__ void declared();\n"
        "namespace n { template <int N> __global__ void unused() {} }\n"
        "KERNEL(made)\n"
        "#if 0\n__global__ void off() {}\n#endif\n"
        'extern "C" __global__ void plain() {}\n'
    )
    kernels = kernels_of(front_end, Unit(tmp_path, "a.hip"))
    assert [(k.name, k.file, k.line) for k in kernels] == [
        ("unused", "a.hip", 4),
        ("made", "a.hip", 5),
        ("plain", "a.hip", 9),
    ]
