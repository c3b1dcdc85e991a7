"""A run with a secret stays out of git until one command clears or masks the finding."""

import gzip
import hashlib
import json
import re

import pytest

from collector.store import leaks, older_runs
from tests.support import profiles
from tests.support.benchmarks import command_benchmark, kernel_benchmark, tuned_program
from tests.support.driving import (
    all_bytes,
    collect,
    entry,
    git,
    manifests,
    mkdocs_build,
    run_folders,
)

# Put together here, so that no scanner finds a token in this repository.
TOKEN = "ghp" + "_" + "a1B2" * 9


def finding(result):
    assert TOKEN not in result.output
    return re.search(r"--clear (\w+)", result.output)[1]


def history():
    return git("log", "--all", "-p")


@pytest.fixture
def remote(project, tmp_path_factory):
    bare = tmp_path_factory.mktemp("remote")
    git("init", "--bare", bare)
    git("remote", "add", "origin", bare)
    return bare


@pytest.mark.parametrize("words", [(), ("--no-commit",)])
def test_a_token_in_a_kernels_name_is_held_then_masked(project, words):
    trace = profiles.write_trace(project / "t.csv", {f"k_{TOKEN}(int)": [5000, 5000]})
    held = collect("import", "k", "--optimized", trace, *words, status=1)
    assert "raw/t.csv, line 2: GitHub Token" in held.stderr
    assert not run_folders(project)
    assert finding(collect("import", "k", "--optimized", trace, status=1)) == finding(held)
    assert finding(collect("held", status=1)) == finding(held)

    collect("held", "--mask", finding(held))
    assert entry()["optimized_ms"] == 0.005
    assert "A secret was masked in 1 file" in collect("verify").stdout
    assert "masked_" in history()
    assert TOKEN not in history()
    assert "Already stored" in collect("import", "k", "--optimized", trace).stdout


def test_a_secret_in_a_column_of_a_compressed_file_is_held(project):
    lines = profiles.write_trace(project / "t.csv", {"k": [5000] * 3}).read_text().splitlines()
    notes = ["Note", "", TOKEN, ""]
    text = "".join(f"{line},{note}\n" for line, note in zip(lines, notes, strict=True))
    (project / "t.csv.gz").write_bytes(gzip.compress(text.encode()))
    held = collect("import", "k", "--optimized", project / "t.csv.gz", status=1)
    assert "raw/t.csv.gz, line 3" in held.stderr
    collect("held", "--mask", finding(held))
    stored = gzip.decompress((run_folders(project)[0] / "raw/t.csv.gz").read_bytes()).decode()
    assert re.sub(r"masked_\w{6}", TOKEN, stored) == text


def test_a_false_alarm_is_cleared_for_that_value_alone(project):
    def import_trace(name, time, status):
        trace = profiles.write_trace(project / "t.csv", {name: [time]})
        return collect("import", "k", "--optimized", trace, status=status)

    collect("held", "--clear", finding(import_trace(TOKEN, 5000, status=1)))
    assert leaks.FALSE_ALARMS in git("ls-files")
    import_trace(TOKEN, 6000, status=0)
    other = import_trace(TOKEN.replace("a1", "a2"), 7000, status=1)
    collect("held", "--discard", re.search(r"--discard (\S+)", other.stderr)[1])
    assert len(run_folders(project)) == 2
    assert "No open finding" in collect("held", "--clear", finding(other), status=2).stderr


def test_a_secret_from_the_environment_is_masked_in_a_later_shell(project, monkeypatch):
    monkeypatch.setenv("SERVICE_TOKEN", "correcthorse")
    trace = profiles.write_trace(project / "t.csv", {"k_correcthorse": [5000]})
    held = collect("import", "k", "--optimized", trace, status=1)
    monkeypatch.delenv("SERVICE_TOKEN")
    collect("held", status=1)
    collect("held", "--mask", finding(held))
    assert b"correcthorse" not in all_bytes(project / "docs")


def test_an_error_that_lists_kernels_shows_no_secret(project):
    trace = profiles.write_trace(project / "t.csv", {TOKEN: [5000], "other": [5000]})
    output = collect("import", "k", "--optimized", trace, status=2).output
    assert "other" in output
    assert TOKEN not in output


@pytest.mark.needs("clang")
def test_a_batch_goes_on_and_is_not_safe_to_release(project, rocm, remote):
    source = f'const char* password = "abc1"; // {TOKEN}'
    folder = kernel_benchmark(project, "if (i < n) y[i] = 2 * x[i];", name="a", preamble=source)
    command_benchmark(project, "b")
    ran = collect("run", "--repeats", "1", "--push", status=3)
    assert "sources/baseline/baseline.hip, line 1" in ran.stderr
    assert "safe to release" not in ran.output
    assert [manifest["kernel"] for manifest in manifests(project)] == ["b"]
    resumed = collect("run", "--repeats", "1", "--resume", status=1)
    assert finding(resumed) == finding(ran)

    words = re.search(r"collect (held --mask .*)", ran.stderr)[1].split()
    assert "safe to release" in collect(*words, "--push").stdout
    pushed = git("log", "--all", "-p", "--text", cwd=remote)
    assert 'password = "masked_' in pushed
    digest = hashlib.sha256((folder / "baseline.hip").read_bytes()).hexdigest()
    assert not [text for text in (TOKEN, '"abc1"', digest) if text in pushed]
    assert collect("run", "--repeats", "1", "--resume").stdout.count("Already stored") == 2


@pytest.mark.needs("clang")
def test_a_simulated_kernels_source_is_held_and_never_scrubbed_unasked(project):
    folder = kernel_benchmark(project, "if (i < n) y[i] = 2 * x[i];", preamble=f"// {TOKEN}")
    held = collect("run", status=1)
    assert "sources/baseline.hip, line 1" in held.stderr
    assert finding(collect("run", status=1)) == finding(held)
    collect("held", "--clear", finding(held))
    stored = run_folders(project)[-1] / "sources/baseline.hip"
    assert stored.read_bytes() == (folder / "baseline.hip").read_bytes()


def test_a_source_that_the_users_own_command_builds_is_held_too(project, rocm):
    folder = command_benchmark(project, baseline={"build": ["true"], "sources": ["k.hip"]})
    (folder / "k.hip").write_text(f"// {TOKEN}\n")
    assert "sources/k.hip, line 1" in collect("run", "--repeats", "1", status=1).stderr
    assert not run_folders(project)


def as_format_2(folder, old, new):
    """Makes a run or statement into what the last release stored, with `new` in place of `old`."""
    manifest = json.loads((folder / "manifest.json").read_text().replace(old, new))
    for path, stored in manifest.get("files", {}).items():
        (folder / path).write_text((folder / path).read_text().replace(old, new))
        stored["sha256"] = hashlib.sha256((folder / path).read_bytes()).hexdigest()
    text = json.dumps(manifest | {"format": 2}, indent=1).encode()
    (folder / "manifest.json").write_bytes(text)
    name = f"{folder.name.partition('-')[0]}-{hashlib.sha256(text).hexdigest()[:8]}"
    return folder.rename(folder.with_name(name))


@pytest.fixture
def older_run(project):
    trace = profiles.write_trace(project / "t.csv", {"NAME": [5000]})
    collect("import", "k", "--optimized", trace, "--no-commit")
    folder = as_format_2(run_folders(project)[0], "NAME", TOKEN)
    git("add", "docs")
    git("commit", "-m", "Record a run")
    return folder


def test_an_older_run_with_a_secret_is_not_built_until_it_is_cleared(project, older_run):
    said = mkdocs_build(project, succeeds=False)
    assert "raw/t.csv, line 2" in said
    assert TOKEN not in said
    collect("held", "--clear", re.search(r"--clear (\w+)", said)[1])
    collect("verify")


def test_an_older_run_with_a_secret_is_not_pushed_even_once_purged(project, older_run, remote):
    command = ("held", "--push")
    assert "--purge" in collect(*command, status=1).stderr
    collect("retract", older_run.name, "--purge", "--reason", "It leaked.")
    collect("verify")
    assert "an earlier commit still holds a secret" in collect(*command, status=3).stderr
    assert git("for-each-ref", cwd=remote) == ""


def test_another_runs_push_does_not_carry_an_older_secret(project, older_run, remote, rocm):
    command_benchmark(project)
    ran = collect("run", "--repeats", "1", "--push", status=3)
    assert finding(ran)
    assert git("for-each-ref", cwd=remote) == ""


def test_a_statements_reason_is_scrubbed_and_an_older_one_is_refused(project):
    collect("demo", "k", "--optimized-ms", 1)
    (run,) = run_folders(project)
    collect("retract", run.name, "--reason", f"It was NAME, {TOKEN}")
    assert TOKEN not in history()
    (said,) = set(run_folders(project)) - {run}
    said = as_format_2(said, "NAME", TOKEN)
    assert finding(collect("report", status=1))
    collect("retract", said.name, "--purge", "--reason", "It leaked.")
    collect("report")


def test_a_clean_older_run_is_searched_once(project, monkeypatch):
    collect("demo", "k", "--optimized-ms", 1)
    as_format_2(run_folders(project)[0], "NAME", "NAME")
    collect("verify")
    older_runs._known_clean.cache_clear()
    monkeypatch.setattr(leaks, "leaks_in", None)
    collect("verify")


def test_a_search_is_held_whole_and_then_writes_its_header(project, rocm):
    program = tuned_program(project) / "program.sh"
    program.write_text(program.read_text().replace("k_$name", f"k_${{name}}_{TOKEN}"))
    tune = ("tune", "tuned", "--repeats", "2", "--param", "n=10")
    held = collect(*tune, status=1)
    assert not run_folders(project)
    collect("held", "--mask", finding(held))
    launches = (rocm.root / "app.log").read_text()
    assert "wrote" in collect(*tune, "--resume").stdout
    assert (rocm.root / "app.log").read_text() == launches
    (run,) = run_folders(project)
    traces = b"".join(gzip.decompress(file.read_bytes()) for file in run.rglob("*.gz"))
    assert b"_masked_" in traces
    assert TOKEN not in history() + traces.decode()
