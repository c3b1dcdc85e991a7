import pytest
import yaml

from collector.site.publishing import choose_prefix
from tests.support.driving import collect, collect_json, mkdocs_build, report

HEAD = """# Mine
site_name: Mine
markdown_extensions:
  - toc:
      slugify: !!python/name:markdown.extensions.toc.slugify
"""


def test_an_empty_project_builds_a_page_that_says_what_to_do(project):
    mkdocs_build(project)
    assert "collect run" in (project / "site/index.html").read_text()
    assert report()["kernels"] == []
    assert "project already" in collect("init").stdout


def test_commands_work_from_a_subfolder_and_explain_a_missing_project(
    project, tmp_path, monkeypatch
):
    monkeypatch.chdir(project / "docs")
    collect("verify")
    monkeypatch.chdir(tmp_path)
    assert "collect init" in collect("verify", status=2).stderr


@pytest.mark.parametrize(
    ("plugins", "expected"),
    [
        ("", ["search", "kernel-evidence"]),
        ("plugins:\n  - search  # keep\nextra: {}\n", ["kernel-evidence", "search"]),
        ("plugins:\n- search:\n    lang: en", ["kernel-evidence", {"search": {"lang": "en"}}]),
        ("plugins: [search]\r\n", ["kernel-evidence", "search"]),
        ("plugins: []\n", ["kernel-evidence"]),
        ("plugins:\n    search: {}\n", {"kernel-evidence": {}, "search": {}}),
    ],
)
def test_init_only_inserts_into_an_existing_config(tmp_path, monkeypatch, plugins, expected):
    monkeypatch.chdir(tmp_path)
    config = tmp_path / "mkdocs.yml"
    config.write_bytes((HEAD + plugins).encode())
    collect("init")
    after = config.read_bytes().decode()
    assert yaml.load(after, yaml.BaseLoader)["plugins"] == expected
    remaining = iter(after)
    assert all(character in remaining for character in HEAD + plugins)
    collect("init")
    assert config.read_bytes().decode() == after


def test_an_existing_site_keeps_its_pages_and_navigation(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "manual").mkdir()
    (tmp_path / "manual/index.md").write_text("# My home page")
    (tmp_path / "mkdocs.yml").write_text(HEAD + "docs_dir: manual\nnav:\n  - Home: index.md\n")
    collect("init")
    collect("demo", "k", "--optimized-ms", "1")
    mkdocs_build(tmp_path)
    home = (tmp_path / "site/index.html").read_text()
    assert "My home page" in home
    assert 'href="evidence/methodology/"' in home
    assert "demo_artifact" in (tmp_path / "site/evidence/kernels/k/index.html").read_text()


@pytest.mark.parametrize(
    ("page", "prefix"),
    [
        ("tuning.md", ""),
        ("kernels.md", ""),
        ("runs/old.md", ""),
        ("README.md", "evidence/"),
        ("runs/index.md", "evidence/"),
        ("speedup.md", "evidence/"),
        ("kernels/k.md", "evidence/"),
    ],
)
def test_the_pages_move_aside_only_for_a_real_clash(page, prefix):
    assert choose_prefix([page]) == prefix


@pytest.mark.needs("clang")
@pytest.mark.slow
def test_a_new_benchmark_works_as_it_is(project):
    collect("new", "mine")
    assert [variant["status"] for variant in collect_json("check")["variants"]] == ["pass", "pass"]
    assert "exists already" in collect("new", "mine", status=2).stderr
    collect("new", "program", "--command")
    collect("new", "copy", "--from", "reduction")
    assert [b["name"] for b in collect_json("list")["benchmarks"] if not b["bundled"]] == [
        "copy",
        "mine",
        "program",
    ]
