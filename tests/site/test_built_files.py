import csv
import json
import re
from html.parser import HTMLParser
from urllib.parse import unquote, urlsplit
from xml.etree import ElementTree

import feedparser
import jsonschema
import plotly.graph_objects as go
import pytest

from collector.model import units
from tests.site.rich_project import HOSTILE
from tests.support.driving import collect, collect_json, mkdocs_build, run_folders

pytestmark = [pytest.mark.needs("clang"), pytest.mark.slow]


@pytest.fixture
def site(built):
    return built / "www/team/evidence/rich"


class Document(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.links, self.ids, self.text = set(), set(), ""
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        for name, value in attributes:
            {"href": self.links, "src": self.links, "id": self.ids}.get(name, set()).add(value)

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize("name", ["rich", "own", "team"])
@pytest.mark.slow
def test_no_link_is_broken_and_every_stored_file_can_be_reached(site, team, name):
    root = site.with_name(name)
    documents = {path: Document(path) for path in root.rglob("index.html")}
    reached = set()
    for path, document in documents.items():
        for link in map(urlsplit, document.links):
            if not link.scheme:
                target = (path.parent / unquote(link.path)).resolve()
                target = target / "index.html" if target.is_dir() else target
                assert target.is_file(), (path, link)
                assert not link.fragment or link.fragment in documents[target].ids, (path, link)
                reached.add(target)
    assert {path for path in root.glob("benchmark_runs/*/*/**/*") if path.is_file()} <= reached


def test_every_chart_is_a_valid_plotly_figure(site):
    pattern = re.compile(r'</div><script type="application/json">(.*?)</script>')
    charts = [
        json.loads(text)
        for path in site.rglob("*.html")
        for text in pattern.findall(path.read_text())
    ]
    assert len(charts) > 20
    for chart in charts:
        assert go.Figure(chart).data


def test_the_headline_rests_on_live_results_of_one_device(site):
    text = Document(site / "index.html").text
    assert "2 of 4 kernels are clearly faster" in text
    results = json.loads((site / "benchmark-report.json").read_text())["kernels"]
    live = [
        result["speedup"]
        for result in results
        if result["data_source"] == "mi300x_live" and not result["credit"]
    ]
    mean = (live[0] * live[1] * live[2] * live[3]) ** (1 / 4)
    assert f"{mean:.2f}× as fast on average" in text


def test_a_page_has_the_sections_that_it_has_data_for(site):
    def sections(kernel):
        page = (site / "kernels" / kernel / "index.html").read_text()
        return set(re.findall(r'</summary><div id="([\w-]+)"', page))

    assert sections("rumour") == {
        "findings",
        "bandwidth",
        "working",
        "reproduce",
        "runs",
        "citing-it",
    }
    assert sections("reduction") >= {
        "launch-times",
        "verification",
        "on-the-device",
        "source",
        "reproduce",
    }
    assert {"history", "sizes"} & sections("attention") == {"history"}
    assert {"history", "sizes"} & sections("gemm") == {"sizes"}
    text = Document(site / "kernels/reduction/index.html").text
    for words in (
        "CUDA → hipify's output",
        "shuffle_32 is wrong, as expected",
        "--param n=70001 --counters",
        "shuffle_32 (wrong) → wave_64",
    ):
        assert words in text


def test_the_report_fits_its_schema_and_its_csv(site):
    report, schema = (
        json.loads((site / f"benchmark-report{part}.json").read_text()) for part in ("", ".schema")
    )
    jsonschema.validate(report, schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({**report, "kernels": [{"kernel": "k"}]}, schema)
    with (site / "benchmark-report.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert [float(row["speedup"]) for row in rows] == [
        result["speedup"] for result in report["results"]
    ]
    assert rows[0]["credit"] == f"'{HOSTILE}"


def test_badges_carry_their_label_and_the_feed_its_regressions(site):
    for kernel, words in (
        ("rumour", "demo_artifact"),
        ("gemm", "mi300x_live"),
        ("__hostile__", "</script>"),
    ):
        badge = ElementTree.parse(site / f"badges/{kernel}.svg").getroot()
        assert words in badge.findall("{*}text")[-1].text
        assert badge.find(".//{*}script") is None
    feed = feedparser.parse((site / "benchmark-feed.xml").read_bytes())
    assert (feed.bozo, feed.version) == (False, "atom10")
    assert sum(entry.title.startswith("Regression in attention") for entry in feed.entries) == 1
    assert any(HOSTILE in entry.title for entry in feed.entries)
    assert len({entry.id for entry in feed.entries}) == len(feed.entries)
    for entry in feed.entries:
        folder = entry.link.removeprefix("https://example.invalid/team/evidence/rich/")
        assert folder.startswith("benchmark_runs/")
        assert (site / folder / "index.html").is_file()


def test_every_run_has_a_page_whose_command_gives_its_figures(site, built, monkeypatch):
    monkeypatch.chdir(built / "project")
    runs = json.loads((site / "benchmark-runs.json").read_text())["runs"]
    with (site / "benchmark-runs.csv").open() as file:
        assert [row["url"] for row in csv.DictReader(file)] == [run["url"] for run in runs]
    assert {run["run"] for run in runs} == {
        folder.name for folder in run_folders(built / "project")
    }
    for run in (run for run in runs if run["purpose"] == "benchmark"):
        text = Document(site / run["url"] / "index.html").text
        words = re.search(r"collect (show \S+Z-[0-9a-f]{8,16})", text)[1].split()
        assert collect_json(*words)["speedup"] == run["speedup"]
        ratio = units.ratio(max(run["speedup"], 1 / run["speedup"]))
        assert ratio in text
        assert ratio in collect(*words).stdout


def test_markdown_keeps_text_as_text(built, monkeypatch):
    monkeypatch.chdir(built / "project")
    table = collect("report", "--format", "markdown").stdout.split("\n\n")[0]
    assert "<" not in table
    assert len({len(re.findall(r"(?<!\\)\|", line)) for line in table.splitlines()}) == 1


def test_the_build_runs_no_benchmark_code(project):
    collect("new", "mine")
    collect("run", "--backend", "simulated", "--param", "n=4096")
    for file in [*project.rglob("reference.py"), *project.rglob("model.py")]:
        if "docs" not in file.parts:
            file.write_text(f"open({str(project / 'ran')!r}, 'w')")
    mkdocs_build(project)
    assert "source_changed" in (project / "site/kernels/mine/index.html").read_text()
    assert not (project / "ran").exists()
