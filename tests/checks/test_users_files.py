"""A checked program sees the same inputs each time, and changes none of the user's files."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from collector.builds.front_end.passes import FrontEnd
from collector.executor.building import CpuBinary, CpuBuilder
from collector.executor.overlaying import Overlay
from collector.model.errors import ToolError
from tests.checks.test_programs import TWICE, program, statuses
from tests.support.driving import collect_json

pytestmark = pytest.mark.needs("clang")

HEADERS = "".join(
    f"#include <{name}>\n" for name in ("fstream", "fcntl.h", "sys/mman.h", "unistd.h")
)
LAUNCH = "twice<<<1, n>>>(x, y);"


def snapshot(root):
    def state(path):
        status = path.lstat()
        return status.st_mode, status.st_mtime_ns, path.is_file() and path.read_bytes()

    return {path: state(path) for path in root.rglob("*")}


def users_files(root):
    (root / "here/sub").mkdir(parents=True)
    (root / "data").mkdir()
    (root / "data/in").write_text("1\n")
    (root / "here/sub/old").write_text("2\n")
    (root / "here/link").symlink_to("../data/in")
    (root / "here/folder_link").symlink_to(root / "data")
    return root / "here"


@pytest.fixture
def tool(shared_cache):
    (shared_cache / "builds").mkdir(exist_ok=True)
    return CpuBuilder(shared_cache / "builds").runtime.overlay()


SCRIPTS = {
    "append": "echo 3 >> ../data/in; cat link folder_link/in",
    "through_links": "echo 4 > link; echo 5 > folder_link/new; cat ../data/*",
    "absolute": 'echo 6 > "$PWD/sub/old"; cat sub/old /proc/self/cwd/sub/old',
    "rename": "echo 7 > sub/new; mv sub moved; mv moved/old ../data/in; ls -R ..; cat link moved/*",
    "remove": "rmdir sub || rm -r sub link; mkdir sub; ls -A . sub; cat sub/old",
    "new_folders": "mkdir -p a/b; cd a/b; basename $(/bin/pwd); cp ../../link c; find ../.. | sort",
    "new_links": "ln sub/old hard; ln -s hard soft; echo 8 >> soft; cat sub/old; readlink soft",
    "in_place": "sed -i s/2/9/ sub/old; truncate -s 1 ../data/in; cat sub/old link",
    "attributes": "touch sub/old sub; chmod 700 sub; echo echo 1 > run; chmod +x run; ./run",
    "pipes": "mkfifo pipe; echo 1 > pipe & cat pipe; echo 2 > /dev/null; exit 3",
}


def run_command(overlay, argv):
    return overlay.run(CpuBinary(Path(argv[0]), 64, (), FrontEnd()), argv[1:], 60)


@pytest.mark.parametrize("name", SCRIPTS)
def test_commands_act_as_on_real_files_which_stay_as_they_were(tool, tmp_path, name):
    argv = ["/bin/sh", "-c", SCRIPTS[name]]
    real = subprocess.run(
        argv, cwd=users_files(tmp_path / "real"), capture_output=True, check=False
    )
    here, before = users_files(tmp_path / "user"), snapshot(tmp_path / "user")
    (tmp_path / "work").mkdir()
    overlay = Overlay(tool, tmp_path / "work", here, None)
    for _ in range(2):
        ours = run_command(overlay, argv).execution.finished
        assert (ours.status, ours.stdout, ours.stderr) == (
            real.returncode,
            real.stdout,
            real.stderr,
        )
    assert snapshot(tmp_path / "user") == before


def test_a_file_that_is_read_renamed_or_replaced_is_not_copied(tool, tmp_path):
    here = users_files(tmp_path / "user")
    for name in "ab":
        (here / name).write_bytes(b"x" * 2**20)
    (tmp_path / "work").mkdir()
    script = "cat a > /dev/null; mv a c; echo > b"
    run = run_command(Overlay(tool, tmp_path / "work", here, None), ["/bin/sh", "-c", script])
    assert list(run.written) == ["b"]
    assert sum(path.stat().st_size for path in (tmp_path / "work").rglob("*")) < 2**19


@pytest.mark.skipif(os.getuid() != 0, reason="the other tests show this already")
def test_it_needs_no_root(tool):
    with tempfile.TemporaryDirectory() as folder:
        root, nobody = Path(folder), 65534
        here = users_files(root / "user")
        (root / "work/store").mkdir(parents=True)
        (root / "work/stdin").touch()
        for path in (root, *root.rglob("*")):
            os.lchown(path, nobody, nobody)
        argv = [shutil.copy(tool, root), root / "work", root / "work/store", "/bin/sh", "-c"]
        said = subprocess.check_output([*argv, SCRIPTS["append"]], cwd=here, user=nobody)
        assert (said, (root / "user/data/in").read_text()) == (b"1\n3\n1\n3\n", "1\n")


def test_where_ptrace_is_refused_nothing_runs(tool, tmp_path):
    here = users_files(tmp_path / "user")
    for name in ("outer", "inner/store"):
        (tmp_path / "outer" / name).mkdir(parents=True)
    inner = tmp_path / "outer/inner"
    (inner / "stdin").touch()
    # A process can have only one tracer.
    argv = [str(each) for each in (tool, inner, inner / "store", "/bin/echo", "ran")]
    overlay = Overlay(tool, tmp_path / "outer", here, None)
    assert run_command(overlay, argv).execution.finished.stdout == b""
    assert (inner / "store/error").read_text().startswith("ptrace")
    with pytest.raises(ToolError, match="unchanged"):
        run_command(overlay, [str(here / "absent")])


REWRITES_ITS_INPUTS = """
  int a, b; FILE* c = fopen("c.txt", "r+");
  fscanf(c, "%d", &a); rewind(c); fputs("9", c); fclose(c);
  std::ifstream(argv[2]) >> b; std::ofstream(argv[2]) << 9;
  char* m = (char*)mmap(0, 1, PROT_READ | PROT_WRITE, MAP_SHARED, open("m.txt", O_RDWR), 0);
  const int sum = a + b + (*m)++ - '0';
  if (sum != 3 || system("rm gone.txt")) return 1;"""


def test_a_right_program_that_rewrites_its_inputs_passes(check_program, tmp_path):
    files = [tmp_path / f"{name}.txt" for name in ("c", "cpp", "m", "gone")]
    for file in files:
        file.write_text("1")
    source = HEADERS + program(TWICE, REWRITES_ITS_INPUTS + LAUNCH)
    assert statuses(check_program(source, "--", "256", files[1])) == {"twice": "pass"}
    assert [file.read_text() for file in files] == ["1"] * 4


def test_every_execution_reads_the_same_standard_input(tmp_path):
    reads = 'int v = 0; if (scanf("%d", &v) != 1 || v != 7) return 1;'
    (tmp_path / "main.cu").write_text(program(TWICE, reads + LAUNCH))
    argv = [Path(sys.executable).with_name("collect"), "check", "main.cu"]
    said = subprocess.check_output(argv, cwd=tmp_path, input=b"7\n")
    assert b"twice: pass" in said


def test_a_file_given_as_standard_input_is_left_for_the_shell_to_read_on(tool, tmp_path):
    (tmp_path / "list").write_text("a\nb\n")
    with (tmp_path / "list").open("rb", buffering=0) as listed:
        listed.read(2)
        overlay = Overlay(tool, tmp_path, tmp_path, listed)
        read = [run_command(overlay, ["/bin/cat"]).execution.finished.stdout for _ in range(2)]
        assert [*read, listed.read()] == [b"b\n"] * 3


THREADS_AND_A_SOCKET = """
import os, signal, socket, threading
signal.signal(signal.SIGALRM, lambda *_: None)
signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
def work(name):
    for _ in range(10):
        with open(name, "w") as new, open("link", "a") as old:
            old.write("x")
        os.replace(name, "sub/old")
threads = [threading.Thread(target=work, args=(name,)) for name in "abcd"]
[each.start() for each in threads], [each.join() for each in threads]
signal.setitimer(signal.ITIMER_REAL, 0)
server, client = socket.socket(socket.AF_UNIX), socket.socket(socket.AF_UNIX)
server.bind("socket"), server.listen(), client.connect("socket")
print(open("link").read().count("x"), *sorted(os.listdir()))
"""


def test_threads_signals_and_a_socket_leave_nothing_behind(tool, tmp_path):
    here, before = users_files(tmp_path / "user"), snapshot(tmp_path / "user")
    # A socket's path has at most 107 bytes.
    with tempfile.TemporaryDirectory() as work:
        overlay = Overlay(tool, Path(work), here, None)
        for _ in range(2):
            ran = run_command(overlay, [sys.executable, "-S", "-c", THREADS_AND_A_SOCKET])
            assert ran.execution.finished.text == "40 folder_link link socket sub"
    assert snapshot(tmp_path / "user") == before


def test_a_pipe_that_never_ends_is_not_waited_for(tool, tmp_path):
    reading, writing = os.pipe()
    with open(reading, "rb") as pipe, open(writing, "wb"):
        assert run_command(
            Overlay(tool, tmp_path, tmp_path, pipe), ["/bin/true"]
        ).execution.finished.ok


def test_a_wrong_value_that_reaches_only_a_file_fails(check_program, tmp_path):
    # The buffer looks like scratch space, and only the C library reads it.
    kernel = """__global__ void count(int* c) { const int n = __popcll(__ballot(1));
        if (!threadIdx.x) *c += n; }"""
    launches = """int* c; cudaMallocManaged(&c, 4); *c = 0; count<<<1, 64>>>(c);
        FILE* out = fopen("result.bin", "wb"); fwrite(c, 4, 1, out); fclose(out);"""
    (tmp_path / "result.bin").write_text("mine")
    assert check_program(program(kernel, launches))["count"]["code"] == "wavefront"
    assert (tmp_path / "result.bin").read_text() == "mine"


def test_a_file_is_compared_except_where_it_differs_in_every_run(check_program):
    logs = """FILE* log = fopen("log.txt", "w"); fprintf(log, "%d %p\\n", getpid(), x); fflush(log);
        system("date +%s%N > date.txt");"""
    assert statuses(check_program(HEADERS + program(TWICE, logs + LAUNCH))) == {"twice": "pass"}
    width = 'cudaDeviceProp p; cudaGetDeviceProperties(&p, 0); fprintf(log, "%d", p.warpSize);'
    found = check_program(HEADERS + program(TWICE, logs + width + LAUNCH))["main"]
    assert found["code"] == "depends_on_width"
    assert "log.txt that it writes differs: line 2 has '64' at 64 lanes" in found["message"]


def test_a_benchmarks_program_leaves_its_folder_alone(project):
    folder = project / "kernels/app"
    folder.mkdir(parents=True)
    (folder / "main.cu").write_text(program(TWICE, 'fclose(fopen("notes.txt", "w"));' + LAUNCH))
    (folder / "notes.txt").write_text("mine")
    (folder / "benchmark.toml").write_text('[[variant]]\nname = "baseline"\nprogram = "main.cu"\n')
    assert collect_json("check", "app")["variants"][0]["status"] == "pass"
    assert (folder / "notes.txt").read_text() == "mine"
