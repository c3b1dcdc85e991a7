"""Writes everything but the pages: assets, files to take away, and the evidence itself."""

import importlib.util
import shutil
from collections.abc import Iterable
from pathlib import Path

from collector.evidence.catalogue import Catalogue
from collector.model.manifest import MANIFEST_FILE
from collector.model.resources import SITE_SOURCES
from collector.site import routes
from collector.site.takeaways import takeaways

STYLESHEET = f"{routes.ASSETS}evidence.css"
SCRIPTS = (f"{routes.ASSETS}tables.js", f"{routes.ASSETS}charts.js", f"{routes.ASSETS}page.js")


def choose_prefix(own_pages: Iterable[str]) -> str:
    """The user's own pages keep their addresses; ours move aside where any would clash."""
    ours = {*routes.TOP_PAGES, "kernels/", "tuning/"}
    for path in own_pages:
        first = path.removesuffix(".md").split("/")[0]
        if first in ("index", "README") or f"{first}/" in ours:
            return routes.FALLBACK_PREFIX
    return ""


def write_files(catalogue: Catalogue, layout: routes.Layout, root: Path) -> None:
    assets = root / routes.ASSETS
    shutil.copytree(
        SITE_SOURCES / "assets", assets, dirs_exist_ok=True, copy_function=shutil.copyfile
    )
    shutil.copyfile(_plotly_script(), assets / "plotly.min.js")
    (root / routes.badge_path("any")).parent.mkdir(exist_ok=True)
    for path, text in takeaways(catalogue, layout):
        (root / path).write_text(text, "utf-8", newline="\n")
    # Only what a manifest lists, so that a stray file in a run is never published.
    for run in catalogue.runs:
        made = set()
        for path in (MANIFEST_FILE, *(p for p, file in run.manifest.files.items() if not file.url)):
            target = root / routes.published_path(run.manifest.kernel, run.id, path)
            if target.parent not in made:
                target.parent.mkdir(parents=True, exist_ok=True)
                made.add(target.parent)
            shutil.copyfile(run.folder / path, target)


def _plotly_script() -> Path:
    """From the installed package, found without importing it."""
    spec = importlib.util.find_spec("plotly")
    assert spec is not None
    assert spec.origin is not None
    return Path(spec.origin).parent / "package_data" / "plotly.min.js"
