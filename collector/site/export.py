"""`collect export`: the site's sources as plain files, for a builder that runs no plugins."""

import json
import tempfile
from pathlib import Path

import yaml

from collector.model.errors import InputError
from collector.model.resources import SITE_SOURCES
from collector.results.catalogue import Catalogue
from collector.results.repository import repository_of
from collector.site import publishing, routes
from collector.site.export_updates import CONFIG, Update, update_export
from collector.site.pages import pages
from collector.store.mkdocs_config import plain_settings
from collector.store.project import EXPORT_MARK

# With no plugin, the theme itself must put a page's link preview into its head.
_MAIN_TEMPLATE = """{% extends "base.html" %}
{% block extrahead %}
{% if page and page.meta and page.meta.link_preview %}{{ page.meta.link_preview | safe }}{% endif %}
{% endblock %}
"""


def export_site(catalogue: Catalogue, folder: Path) -> Update:
    _claim(catalogue, folder.resolve())
    with tempfile.TemporaryDirectory(prefix=".unfinished-", dir=folder) as fresh:
        _write(catalogue, Path(fresh))
        return update_export(folder, Path(fresh))


def _write(catalogue: Catalogue, folder: Path) -> None:
    own = plain_settings(catalogue.project.root)
    config = yaml.safe_load((SITE_SOURCES / "scaffold" / "mkdocs.yml").read_text("utf-8"))
    config |= {key: own[key] for key in ("site_name", "site_url") if key in own}
    # index.html in every link, which is right on a server and on disk alike.
    repository = repository_of(catalogue.project, own.get("repo_url"))
    layout = routes.Layout(
        "", "index.html", config.get("site_url"), config["site_name"], repository
    )
    docs = folder / "docs"
    docs.mkdir(parents=True)
    for page in pages(catalogue, layout):
        (docs / page.folder).mkdir(parents=True, exist_ok=True)
        meta = {"title": page.title, "hide": page.hidden, "link_preview": page.head()}
        front = "".join(f"{key}: {json.dumps(value)}\n" for key, value in meta.items() if value)
        (docs / page.path).write_text(f"---\n{front}---\n\n{page.markdown()}", "utf-8")
    (folder / "overrides").mkdir()
    (folder / "overrides" / "main.html").write_text(_MAIN_TEMPLATE, "utf-8")
    config["theme"]["custom_dir"] = "overrides"
    publishing.write_runs(catalogue, layout, docs)
    publishing.write_assets_and_downloads(catalogue, layout, docs)
    config |= {
        "plugins": ["search"],
        "nav": [{title: f"{place}index.md"} for place, title in routes.TOP_PAGES.items()],
        "extra_css": [publishing.STYLESHEET],
        "extra_javascript": list(publishing.SCRIPTS),
    }
    (folder / CONFIG).write_text(yaml.safe_dump(config, sort_keys=False), "utf-8")


def _claim(catalogue: Catalogue, folder: Path) -> None:
    if folder.is_relative_to(catalogue.project.docs.resolve()):
        raise InputError(
            f"{folder} is inside the project's docs.", "Export to a folder outside them."
        )
    if (folder / EXPORT_MARK).is_file():
        return
    if folder.exists() and any(folder.iterdir()):
        raise InputError(
            f"{folder} is not empty, and is not an earlier export.", "Name a new folder."
        )
    folder.mkdir(parents=True, exist_ok=True)
    (folder / EXPORT_MARK).write_text("{}\n")
