"""A page in a shared shell is byte for byte what the theme would have rendered."""

import pytest

from collector.site import plugin
from collector.site.plugin.theme_shells import ThemeShells
from tests.perf.make_project import make_project
from tests.site.test_cache import built, differing


@pytest.fixture
def project(tmp_path, monkeypatch):
    make_project(3, 1, tmp_path / "project")
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1800000000")
    monkeypatch.setattr("gc.freeze", lambda: None)
    return tmp_path / "project"


def configure(project, more, in_the_theme=""):
    file = project / "mkdocs.yml"
    file.write_text(file.read_text().replace("theme:\n", f"theme:\n{in_the_theme}") + more)


@pytest.mark.parametrize(
    "more",
    [
        "site_url: https://example.invalid/a/\nrepo_url: https://github.com/a/b\n",
        "site_url: https://example.invalid/\nuse_directory_urls: false\n",
        "nav:\n  - Our best: kernels/kernel_0001/index.md\n",
    ],
)
def test_the_shell_changes_nothing(project, monkeypatch, more):
    configure(project, more)
    shells, render = [], ThemeShells._shell
    monkeypatch.setattr(ThemeShells, "_shell", lambda *a: shells.append(a) or render(*a))
    shared = built(project)
    assert len(shells) == 2
    monkeypatch.setattr(plugin, "is_stock_material", lambda config: False)
    pages = differing(shared, built(project, "themed"))
    # A link from a stand-in to a page in the navigation goes by a longer way.
    assert all("kernel_0001/mi300x" in page and "nav" in more for page in pages)


def test_an_override_sees_each_page(project):
    (project / "overrides").mkdir()
    (project / "overrides/main.html").write_text(
        '{% extends "base.html" %}{% block announce %}{{ page.title | upper }}{% endblock %}'
    )
    configure(project, "", "  custom_dir: overrides\n")
    assert b"KERNEL_0002" in built(project)["kernels/kernel_0002/index.html"]
