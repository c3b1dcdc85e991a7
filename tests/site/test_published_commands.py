"""Runs the commands that built pages offer, as a reader would, and compares the figures."""

import functools
import html
import http.server
import os
import re
import shlex
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from collector.cli.parameters import overrides
from collector.model import units
from collector.model.errors import InputError
from collector.model.manifest import DEMO
from collector.results.repository import Repository
from collector.site import reproducing
from collector.store.project import project_at
from collector.store.runs import load_run
from tests.support import profiles
from tests.support.benchmarks import command_benchmark, with_tile_models
from tests.support.driving import (
    collect,
    collect_json,
    git,
    import_times,
    manifests,
    mkdocs_build,
    run_folders,
)

REMOTE = "https://example.invalid/team/port"
FOLDER = "the team's/gpu port"
SERIES = """Ann's "best" $HOME"""
PARAMS = """params = { n = 40000000, order = "row major", axes = "0,1", digits = "007" }"""
SIMULATED = ("--backend", "simulated")


@pytest.fixture
def server(tmp_path):
    """Serves tmp_path/www on loopback, and lists what was asked of it."""

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_request(self, *_):
            running.asked.append(self.path)

    handler = functools.partial(Handler, directory=tmp_path / "www")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as running:
        running.asked = []
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        yield running
        running.shutdown()


@pytest.fixture
def author(tmp_path, monkeypatch):
    """A project in a sub-folder of a repository, which git clones in place of REMOTE."""
    top = tmp_path / "repository"
    (top / FOLDER).mkdir(parents=True)
    git("init", top)
    monkeypatch.chdir(top / FOLDER)
    collect("init")
    git("remote", "add", "origin", REMOTE)
    monkeypatch.setenv("GIT_ALLOW_PROTOCOL", "file")
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    return top / FOLDER


def publish(project):
    git("add", "--all")
    git("commit", "--allow-empty", "-m", "Publish")
    mkdocs_build(project)


def text_of(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", markup)).split())


def offered(page):
    """The commands from the checkout on. Prose names commands too, but with no arguments."""
    codes = re.findall(r"(?s)<code[^>]*>(.*?)</code>", page.read_text())
    lines = [
        line for code in codes for line in html.unescape(re.sub("<[^>]+>", "", code)).splitlines()
    ]
    first = next((n for n, line in enumerate(lines) if line.startswith("git c")), len(lines))
    return tuple(line for line in lines[first:] if re.match(r"(git|cd|collect \w+) ", line))


def as_a_reader(commands, folder, repository):
    """What each `collect` command prints, by its verb, when all are pasted into one shell."""
    folder.mkdir(exist_ok=True)
    redirect = {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_VALUE_0": REMOTE}
    redirect["GIT_CONFIG_KEY_0"] = f"url.{repository}.insteadOf"
    done = subprocess.run(
        ["bash", "-ec", "\necho ' NEXT '\n".join(commands)],
        cwd=folder,
        env={**os.environ, **redirect, "COLUMNS": "200"},
        text=True,
        capture_output=True,
        check=False,
    )
    assert done.returncode == 0, "\n".join([*commands, done.stdout, done.stderr])
    printed = zip(commands, done.stdout.split(" NEXT "), strict=True)
    return {line.split()[1]: text for line, text in printed if line.startswith("collect")}


def figures_of(run):
    """The times and the speedup, or each winner's time, as they are printed."""
    shown = collect_json("show", run)
    if "winners" in shown:
        return [units.duration(row["winner_figure"]) for row in shown["winners"]]
    times = [shown[side] for side in ("baseline_ms", "optimized_ms") if shown[side]]
    # A page gives supplied times as they were typed.
    times = [] if shown["data_source"] == DEMO else times
    # A page words a loss as so many times slower, so the times stand for it.
    speedup = [units.ratio(shown["speedup"])] if (shown["speedup"] or 0) > 1 else []
    return [*(units.duration(time * 1e6) for time in times), *speedup]


def follow_every_page(project, tmp_path):
    """Each run's verbs. Every page's commands must print that page's figures."""
    printed, verbs = {}, {}
    for page in sorted((project / "site").rglob("index.html")):
        if not (commands := offered(page)):
            continue
        run = next(line for line in commands if line.startswith("collect show")).split("/")[-1]
        if commands not in printed:
            reader = tmp_path / f"reader{len(printed)}"
            printed[commands] = as_a_reader(commands, reader, tmp_path / "repository")
        figures, text = figures_of(run), text_of(page.read_text())
        assert figures
        # A search's figures are on its tuning page, to which the run's page links.
        if not ("tune" in printed[commands] and "benchmark_runs" in page.parts):
            assert [figure for figure in figures if figure not in text] == [], page
            verbs.setdefault(run, set()).update(printed[commands])
        for verb, output in printed[commands].items():
            expected = {"verify": ["hashes and figures hold"], "tune": [*figures, run]}
            assert [f for f in expected.get(verb, figures) if f not in output] == [], commands
    assert set(verbs) == {folder.name for folder in run_folders(project)}
    return verbs


@pytest.mark.slow
@pytest.mark.needs("clang", "bash")
def test_every_offered_command_gives_its_pages_figures(author, tmp_path, server):
    import_times(tmp_path, 900_000, 300_000, "--series", SERIES)
    stats = profiles.write_stats(tmp_path / "www/s.csv", {"slow": [90_000], "fast": [20_000]})
    sides = ("--baseline", f"{stats}::slow", "--optimized", f"{stats}::fast", "--device", "mi300x")
    collect("import", "far", *sides, "--link", f"http://127.0.0.1:{server.server_port}/s.csv")
    collect("demo", "rumour", "--baseline-ms", "9", "--optimized-ms", "4")
    command_benchmark(author, top=PARAMS)
    collect("run", "app", *SIMULATED, "--param", "n=2**27", "--param", 'order=it\'s "by" column')
    (author / "topology.yaml").write_text("hbm: {read_gbps: 1000}")
    collect("run", "vector_add", *SIMULATED, "--param=n=4096", "--cache=warm", "--series", SERIES)
    with_tile_models("matrix_multiply", author / "kernels/tiles")
    collect("tune", "tiles", *SIMULATED, "--param", "n=64, 96", "--budget", "2", "--seed", "3")
    publish(author)
    # The reader comes later, when the default branch has moved on.
    git("mv", author, author.with_name("moved"), cwd=author.parent)
    git("commit", "-m", "Move the project", cwd=author.parent)
    author.with_name("moved").rename(author)
    verbs = sorted(" ".join(sorted(each)) for each in follow_every_page(author, tmp_path).values())
    assert verbs == ["show", "show", "show simulate", "show simulate", "show tune", "show verify"]
    assert server.asked == ["/s.csv"]


@pytest.mark.slow
@pytest.mark.needs("bash")
def test_with_no_public_address_the_commands_start_anywhere_in_a_clone(author, tmp_path):
    git("remote", "remove", "origin")
    run = import_times(tmp_path, 900_000, 300_000)
    publish(author)
    commands = offered(author / f"site/benchmark_runs/k/{run}/index.html")
    for folder in (tmp_path / "repository", author):
        assert "3.00×" in as_a_reader(commands, folder, None)["show"]


@pytest.mark.slow
@pytest.mark.needs("bash")
def test_a_linked_runs_command_downloads_its_own_files_alone(author, tmp_path, server):
    runs = {}
    for name in ("kept", "lost"):
        stats = profiles.write_stats(tmp_path / f"www/{name}.csv", {"k": [20_000]})
        link = f"http://127.0.0.1:{server.server_port}/{name}.csv"
        collect("import", name, "--optimized", stats, "--device", "mi300x", "--link", link)
        (runs[name],) = (author / "docs/benchmark_runs" / name).iterdir()
    (tmp_path / "www/lost.csv").unlink()
    collect("retract", runs["kept"].name, "--reason", "The clocks were unlocked.")
    publish(author)
    commands = offered(author / f"site/benchmark_runs/kept/{runs['kept'].name}/index.html")
    printed = as_a_reader(commands, tmp_path / "reader", tmp_path / "repository")
    assert "1 linked run: downloaded" in printed["verify"]
    assert server.asked == ["/kept.csv"]
    assert "is gone" in collect("verify", "--fetch", runs["lost"].name, status=1).stderr
    assert "Add --fetch" in collect("verify", runs["lost"].name, status=2).stderr


@pytest.mark.slow
@pytest.mark.needs("clang")
def test_pages_offer_a_simulation_only_while_a_checkout_would_give_it(author):
    def offering():
        pages = {page: " ".join(offered(page)) for page in (author / "site").rglob("index.html")}
        return {
            re.search(r"collect show \S+/(\S+)", commands)[1]
            for commands in pages.values()
            if re.search("collect (simulate|tune)", commands)
        }

    folder = with_tile_models("matrix_multiply", author / "kernels/tiles")
    collect("run", *SIMULATED, "--param", "n=64")
    collect("tune", "tiles", *SIMULATED, "--param", "n=64", "--param", "tile=32")
    old = {run.name for run in run_folders(author)}
    git("add", "docs")
    git("commit", "-m", "The runs, without their benchmark")
    mkdocs_build(author)
    assert offering() == set()
    assert "must be committed first" in (author / "site/kernels/tiles/index.html").read_text()
    publish(author)
    assert offering() == old
    (folder / "model.py").write_text((folder / "model.py").read_text() + "# edited\n")
    collect("run", *SIMULATED, "--param", "n=64")
    publish(author)
    (new,) = {run.name for run in run_folders(author)} - old
    assert offering() == {new}
    digest = manifests(author)[0]["tools"]["simulator"]
    for run in old:
        text = text_of((author / f"site/benchmark_runs/tiles/{run}/index.html").read_text())
        assert re.search(f"those of .* simulator {digest}.*model.py changed since", text)


def repetition(project):
    (folder,) = run_folders(project)
    return reproducing.repetition(
        load_run(folder).manifest, folder.name, project_at(project), Repository()
    )


def test_a_measurement_is_repeated_in_its_series_and_with_its_parameters(project, rocm):
    command_benchmark(project, top=PARAMS)
    collect("run", "--repeats", "1", "--series", SERIES, "--param", "order=it's by column")
    (command,) = repetition(project).commands
    collect(*shlex.split(command)[1:], "--repeats", "1")
    first, second = manifests(project)
    assert (second["series"], second["params"]) == (SERIES, first["params"])


@given(st.text("01 ,.e+-*(x'\n", max_size=5))
@example("16x16")
def test_a_parameter_is_left_out_only_if_no_one_could_have_typed_it(value):
    try:
        is_read_back = overrides([f"key={value}"]) == {"key": (value,)}
    except InputError:
        is_read_back = False
    assert reproducing._is_misread(value) != is_read_back


@pytest.mark.slow
@pytest.mark.needs("clang")
def test_no_command_is_offered_once_anything_that_decides_a_simulation_changes(
    project, monkeypatch
):
    folder = project / "kernels/add"
    with_tile_models("vector_add", folder)
    collect("run", *SIMULATED, "--param", "n=4096")
    digest = manifests(project)[0]["tools"]["simulator"]
    changes = [
        (folder / "model.py", "# edited", "model.py changed"),
        (folder / "imported.py", "WIDTH = 2", "Python files have changed"),
        (folder / "benchmark.toml", "[", "can no longer be read"),
        (project / "topology.yaml", "hbm: {read_gbps: 1000}", "topology has changed"),
    ]
    for file, addition, why in changes:
        assert repetition(project).commands == ("collect simulate add --param n=4096",)
        before = file.read_text() if file.exists() else None
        file.write_text(f"{before or ''}\n{addition}\n")
        found = repetition(project)
        assert (found.commands, why in found.sentence, digest in found.sentence) == ((), True, True)
        file.unlink() if before is None else file.write_text(before)
    monkeypatch.setattr("collector.site.simulated_inputs.simulator_digest", lambda: "a later one")
    assert "the simulator has changed" in repetition(project).sentence


def test_no_command_is_offered_for_a_roofline_estimate_of_another_device(project):
    command_benchmark(project)
    collect("run", *SIMULATED)
    assert repetition(project).commands
    (project / "kernel-evidence.toml").write_text('device = "mi325x"\n')
    assert repetition(project).commands == ()


def test_no_command_is_offered_for_an_estimate_that_a_compiler_would_replace(project, monkeypatch):
    monkeypatch.setenv("KERNEL_EVIDENCE_TOOLCHAIN", str(project / "no-compiler"))
    collect("run", "vector_add", *SIMULATED)
    assert "no clang" in repetition(project).sentence
    assert repetition(project).commands == ()
