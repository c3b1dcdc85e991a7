"""Runs the manual: each `sh` block, after writing each block that has a file name as its title.

A `text` block straight after one is its output.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from collector.benchmarks import loading
from collector.benchmarks.plan import plans
from collector.cli.terminal import TerminalProgress
from collector.results.catalogue import load_catalogue
from collector.runs.backends.simulated.backend import SimulatedBackend
from collector.runs.measuring.options import RunOptions
from collector.site.reproducing import measuring_command
from collector.site.simulated_inputs import changed_inputs
from collector.store.project import project_at
from tests.manual.generated_pages import PAGES
from tests.support import profiles, tools
from tests.support.benchmarks import command_benchmark
from tests.support.driving import collect, git

BLOCK = re.compile(r'(?ms)^```(\w+)(?: title="(.+?)")?\n(.*?)^```(?:\n\n```text\n(.*?)^```)?')
# The tests choose the simulator, where a reader has no GPU.
WHY_SIMULATED = re.compile(r".*(?=NOTHING IS MEASURED)")
RUN_ID = re.compile(r"\d{8}T\d{6}Z-[0-9a-f]{8,16}")
WITH_EXAMPLES = [
    page for page in sorted(tools.ROOT.glob("docs/*.md")) if "```sh" in page.read_text()
]


# Their figures come from profiles or a GPU that the tests do not have.
WITH_MADE_UP_INPUTS = ("cloud.md", "importing.md", "trust.md")


def prepare(page, root, request):
    """What the page assumes that its reader has."""
    if page.name not in ("getting-started.md", "walkthrough.md"):
        collect("init")
    if page.name in ("importing.md", "trust.md"):
        for name, time in (("before", 200_000), ("after", 100_000)):
            profiles.write_repeats(root / name, range(time, time + 5), kernel="gemm(float*)")
    if page.name == "applications.md":
        profiles.write_application(root / "before", {"bias_add()": [900], "gelu()": [900]})
        profiles.write_application(root / "after", {"bias_gelu()": [1000]})
    if page.name == "cloud.md":
        request.getfixturevalue("rocm")
        command_benchmark(root)
        git("init", "--bare", root.parent / "remote")
        git("remote", "add", "origin", root.parent / "remote")


def unprinted(shown, printed, page):
    """The shown lines that the command did not print. `...` stands for anything."""

    def plain(line):
        line = WHY_SIMULATED.sub("", RUN_ID.sub("RUN", line))
        if page.name in WITH_MADE_UP_INPUTS:
            line = re.sub(r"\d[\d,]*(\.\d+)?", "0", line)
        return " ".join(re.sub("─+", "─", line).split())

    lines = [plain(line) for line in printed.splitlines()]
    patterns = {
        line: ".*".join(map(re.escape, plain(line).split("..."))) for line in shown.splitlines()
    }
    return [
        line
        for line, pattern in patterns.items()
        if line and not any(re.fullmatch(pattern, each) for each in lines)
    ]


@pytest.mark.slow
@pytest.mark.needs("clang", "bash")
@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path, monkeypatch, request):
    root = tmp_path / "project"
    root.mkdir()
    monkeypatch.chdir(root)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("ROCM_AVAILABLE", str(page.name == "cloud.md"))
    prepare(page, root, request)
    ran = 0
    for language, title, text, shown in BLOCK.findall(page.read_text()):
        if title:
            (root / title).parent.mkdir(parents=True, exist_ok=True)
            (root / title).write_text(text)
        elif language == "sh":
            # The ceilings' real size is too much for a CPU.
            small = "collect ceilings --param quads=9 --param threads=9 --repeats 1"
            done = subprocess.run(
                ["bash", "-ec", text.replace("collect ceilings", small)],
                text=True,
                capture_output=True,
                check=False,
            )
            assert done.returncode == 0, text + done.stdout + done.stderr
            # A self-timed search measures this machine, so its winners vary.
            if "--self-timed" not in text:
                assert not unprinted(shown, done.stdout + done.stderr, page)
            ran += 1
        elif text.startswith("import collector"):
            exec(text, {})
    assert ran
    collect("list")


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_the_generated_pages_are_current(path):
    assert path.read_text() == PAGES[path](), "run `make docs`"


def test_the_readme_lists_the_pages_as_the_navigation_does():
    (manual,) = yaml.safe_load((tools.ROOT / "mkdocs.yml").read_text())["nav"]
    pages = [page for part in manual["Manual"] for group in part.values() for page in group]
    table = (tools.ROOT / "README.md").read_text().partition("## The manual")[2]
    assert re.findall(r"\(docs/(.+?)\)", table) == pages
    assert sorted(pages) == sorted(page.name for page in tools.ROOT.glob("docs/*.md"))


@pytest.mark.parametrize("name", ["convolution_2d", "matrix_multiply", "reduction", "vector_add"])
def test_make_run_leaves_a_fresh_clone_clean(name):
    (plan,) = plans(loading.select(None, [name])[0], {})
    backend = SimulatedBackend(project_at(tools.ROOT), RunOptions(), TerminalProgress())
    assert backend.stored(plan, resuming=False), "run `make run`, and commit the simulated runs"
    searches = [search.manifest for search in load_catalogue(backend.project, name).searches]
    if newest := max(searches, key=lambda manifest: manifest.stored_at, default=None):
        remedy = f"run `{measuring_command(newest)} --header .collect/tuned.h`"
        assert not changed_inputs(newest, backend.project), remedy
