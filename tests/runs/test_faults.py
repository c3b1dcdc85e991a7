"""Whatever goes wrong, no finished run is lost, none is half-written, and no child is left."""

import errno
import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.benchmarks import command_benchmark, kernel_benchmark
from tests.support.driving import (
    collect,
    git,
    is_alive,
    manifests,
    run_folders,
    start_collect,
    wait_until,
)

ONCE = ("run", "--repeats", "1")


@pytest.fixture
def three(project, rocm):
    """Benchmarks a, b and c, of which b's command can be told apart."""
    for name in "abc":
        command_benchmark(
            project, name, baseline={"command": ["./app", "slow(float*)", "6", f"is-{name}"]}
        )
    return project


def kernels(project):
    return [manifest["kernel"] for manifest in manifests(project)]


def test_the_others_still_run_and_resume_does_only_what_is_missing(three, rocm):
    rocm.set(fault="hang", fault_only="is-b")
    output = collect(*ONCE, "--timeout", "2", status=3).output
    assert "Not finished: b." in output
    assert kernels(three) == ["a", "c"]
    assert not any(map(is_alive, rocm.hung_pids()))
    rocm.set(fault=None)
    collect(*ONCE, "--resume")
    assert kernels(three) == ["a", "c", "b"]


def test_resume_measures_again_after_a_change_of_source_or_toolchain(project, rocm):
    folder = command_benchmark(project)
    collect(*ONCE)
    collect(*ONCE, "--resume")
    assert len(run_folders(project)) == 1
    (folder / "app").write_text((folder / "app").read_text() + "# edited\n")
    collect(*ONCE, "--resume")
    rocm.set(release="7.0")
    collect(*ONCE, "--resume")
    collect("run", "--repeats", "2", "--resume")
    assert len(run_folders(project)) == 4
    collect(*ONCE, "--resume", "--counters")
    assert [manifest.get("purpose") for manifest in manifests(project)] == [None] * 4 + ["counters"]


@pytest.mark.needs("clang")
def test_a_compile_error_names_the_line_and_the_log(project, rocm):
    kernel_benchmark(project, "y[i] = nonsense;", name="a")
    command_benchmark(project, "b")
    output = collect(*ONCE, status=3).output
    assert "baseline.hip:4" in output
    assert ".collect/logs/a-" in output
    assert kernels(project) == ["b"]


def test_a_process_that_the_profiler_spoils_is_run_again(project, rocm):
    once = '[ -z "$STANDIN_LAUNCHES" ] || ! mkdir once 2>/dev/null && exec ./app slow 6; exit 0'
    command_benchmark(project, baseline={"command": ["sh", "-c", once]})
    assert "Trying that process again" in collect("run", "--repeats", "2").stderr
    assert "process 1 of baseline, which was run again" in manifests(project)[0]["warnings"][0]


def test_a_full_disk_leaves_no_half_written_run(three, monkeypatch):
    copy = shutil.copyfile

    def until_full(source, target, **settings):
        if len(run_folders(three)) == 1 and "profiles/optimized" in str(source):
            raise OSError(errno.ENOSPC, "No space left on device", str(target))
        return copy(source, target, **settings)

    monkeypatch.setattr(shutil, "copyfile", until_full)
    output = collect(*ONCE, status=3).output
    assert "Free some disk space" in output
    assert ".collect/logs" in output
    assert kernels(three) == ["a"]
    assert not list((three / ".collect/drafts").iterdir())
    collect("verify")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_an_interrupt_keeps_finished_runs_and_leaves_no_child(three, rocm, number):
    rocm.set(fault="hang", fault_only="is-b")
    # A shell starts background jobs with some signals ignored, and children inherit that.
    restore = [signal.SIGINT, signal.SIGHUP]
    child = start_collect(
        *ONCE, preexec_fn=lambda: [signal.signal(s, signal.SIG_DFL) for s in restore]
    )
    wait_until(rocm.hung_pids)
    child.send_signal(number)
    output = child.communicate(timeout=30)[0]
    if number != signal.SIGKILL:
        assert child.returncode == 130
        assert "--resume" in output
        assert "Traceback" not in output
    wait_until(lambda: not any(map(is_alive, rocm.hung_pids())), 5)
    assert kernels(three) == ["a"]
    assert git("log", "--format=%s") == "Record mi300x_live run of a\n"


def test_with_no_git_identity_the_run_is_still_committed(project, rocm, monkeypatch):
    command_benchmark(project)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", "/dev/null")
    monkeypatch.delenv("EMAIL", raising=False)
    assert "git has no identity" in collect(*ONCE).stderr
    assert git("log", "--format=%ae %ce").split() == ["kernel-evidence@localhost"] * 2


def test_a_failing_hook_loses_nothing_and_resume_commits(three):
    hook = three / ".git/hooks/pre-commit"
    hook.parent.mkdir(exist_ok=True)
    hook.write_text("#!/bin/sh\necho the hook says no\nexit 1\n")
    hook.chmod(0o755)
    assert "the hook says no" in collect(*ONCE, status=3).output
    assert kernels(three) == ["a", "b", "c"]
    assert not git("diff", "--cached", "--name-only")
    hook.unlink()
    collect(*ONCE, "--resume")
    assert len(git("log", "--oneline").splitlines()) == len(run_folders(three)) == 3


def test_a_hook_that_rewrites_files_cannot_spoil_the_evidence(project, rocm):
    command_benchmark(project)
    hook = project / ".git/hooks/pre-commit"
    hook.parent.mkdir(exist_ok=True)
    hook.write_text('#!/bin/sh\nfor f in $(find docs -name "*.csv"); do echo >> $f; done\nexit 1\n')
    hook.chmod(0o755)
    assert "the originals are restored" in collect(*ONCE, status=3).output
    assert "1 run" in collect("verify").output


def test_outside_git_the_run_is_stored(project, rocm):
    shutil.rmtree(project / ".git")
    command_benchmark(project)
    assert "stored but not committed" in collect(*ONCE).stderr
    assert kernels(project) == ["app"]


def test_two_collectors_take_turns_on_the_gpu(three, rocm):
    children = [start_collect("run", "--repeats", "2", name) for name in "ab"]
    assert [(child.communicate(), child.returncode)[1] for child in children] == [0, 0]
    assert len(git("log", "--oneline").splitlines()) == 2
    order = [line[-1] for line in (rocm.root / "app.log").read_text().splitlines() if "is-" in line]
    assert "".join(order) in ("aaabbb", "bbbaaa")


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.slow
def test_a_hundred_kills_lose_no_finished_run(project, rocm, seed):
    for name in "ab":
        command_benchmark(project, name)
    script = Path(__file__).with_name("kill_at_random.py")
    lines = subprocess.check_output([sys.executable, script, str(seed), "25"], text=True)
    rounds = [json.loads(line) for line in lines.splitlines()]
    assert len(rounds) == 25
    assert sum(each["killed"] for each in rounds) >= 10
    finished = set()
    for each in rounds:
        assert finished | set(each["announced"]) <= set(each["present"])
        finished = set(each["present"])
    assert f"{len(finished)} runs" in collect("verify").output
    collect(*ONCE)
