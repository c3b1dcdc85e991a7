"""Writes everything but the pages: assets, downloads, and the evidence itself."""

import importlib.util
import itertools
import re
import shutil
from collections.abc import Iterable
from pathlib import Path

from collector.model.errors import CheckError
from collector.model.garbage import garbage_collection_paused
from collector.model.resources import SITE_SOURCES
from collector.results.catalogue import Catalogue
from collector.site import routes
from collector.site.compare_files import compare_files
from collector.site.downloads import downloads
from collector.site.evidence_files import copy_if_intact, evidence_files
from collector.site.many_files import write_files
from collector.site.run_pages import run_pages
from collector.store.project import RUNS_FOLDER
from collector.store.runs import RESTORE

STYLESHEET = f"{routes.ASSETS}evidence.css"
SCRIPTS = (f"{routes.ASSETS}tables.js", f"{routes.ASSETS}charts.js", f"{routes.ASSETS}page.js")


def choose_prefix(own_pages: Iterable[str]) -> str:
    """The user's own pages keep their addresses; ours move aside where any would clash."""
    folders = {re.sub(r"(^|/)(index|README)/$", r"\1", f"{path[:-3]}/") for path in own_pages}
    clashes = any(f in routes.TOP_PAGES or re.match(r"kernels/.", f) for f in folders)
    return routes.FALLBACK_PREFIX if clashes else ""


@garbage_collection_paused()
def write_runs(catalogue: Catalogue, layout: routes.Layout, root: Path) -> None:
    """For a catalogue that is not abridged, and a folder that holds none of its runs yet."""
    if not copy_if_intact(evidence_files(catalogue), catalogue.project.runs, root / RUNS_FOLDER):
        raise CheckError("A stored run changed while it was being copied.", RESTORE)
    write_files(root, itertools.chain(run_pages(catalogue, layout), compare_files(catalogue)))


@garbage_collection_paused()
def write_assets_and_downloads(catalogue: Catalogue, layout: routes.Layout, root: Path) -> None:
    assets = root / routes.ASSETS
    shutil.copytree(
        SITE_SOURCES / "assets", assets, dirs_exist_ok=True, copy_function=shutil.copyfile
    )
    shutil.copyfile(_plotly_script(), assets / "plotly.min.js")
    write_files(root, downloads(catalogue, layout))


def _plotly_script() -> Path:
    """From the installed package, found without importing it."""
    spec = importlib.util.find_spec("plotly")
    assert spec is not None
    assert spec.origin is not None
    return Path(spec.origin).parent / "package_data" / "plotly.min.js"
