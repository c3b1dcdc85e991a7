"""Renders the theme once for all the pages that it would wrap alike, such as those of kernels.

Outside the navigation, Material's part of a page differs only by its depth, headings, title and
address. An override, a hook or another plugin could make more of it differ, so with any of those
the theme renders every page.
"""

import re

import jinja2
from mkdocs.commands.build import get_context
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page
from mkdocs.utils.templates import TemplateContext

from collector.store.project import PLUGIN_NAME

_KNOWN_PLUGINS = {"material/search", PLUGIN_NAME}
# No kernel's name has a tilde. Material adds a title to content that has no <h1.
_FOLDER, _TITLE, _CONTENT = "~folder~", "~title~", "<h1 ~content~>"
_AS_IT_IS = jinja2.Template("{{ themed }}")


def is_stock_material(config: MkDocsConfig) -> bool:
    # Its feedback form puts the title in an address.
    has_feedback = "feedback" in (config.extra.get("analytics") or ())
    is_extended = config.theme.custom_dir or config.plugins.keys() - _KNOWN_PLUGINS
    return config.theme.name == "material" and not (has_feedback or is_extended)


class ShelledPage(Page):
    """One of ours that is not in the navigation. Its HTML comes from no Markdown."""

    def render(self, config: MkDocsConfig, files: Files) -> None:
        self.content = ""
        self.meta["template"] = _AS_IT_IS


class ThemeShells:
    def __init__(self, environment: jinja2.Environment) -> None:
        self._environment = environment
        self._shells: dict[object, tuple[list[str], str]] = {}

    def fill(self, page: ShelledPage, context: TemplateContext) -> None:
        """Gives the page's template what the theme would have made of the page."""
        top, *below = page.file.src_uri.split("/")[:-1]
        path = "/".join([top, *(_FOLDER for _ in below), "index.md"])
        key = path, *(link.title for link in page.toc), *page.meta["hide"]
        if key not in self._shells:
            self._shells[key] = self._shell(page, path, context)
        pieces, address = self._shells[key]
        own = {address: page.url, _TITLE: page.meta["title"], _CONTENT: page.content}
        filled = pieces.copy()
        filled[1::2] = [own[blank] for blank in pieces[1::2]]
        context["themed"] = "".join(filled)  # type: ignore[typeddict-unknown-key]

    def _shell(
        self, page: ShelledPage, path: str, context: TemplateContext
    ) -> tuple[list[str], str]:
        """A stand-in's HTML, in which every second piece is a blank to fill; and its address."""
        config = context["config"]
        stand_in = Page(None, File.generated(config, path, content=""), config)
        stand_in.markdown, stand_in.content, stand_in.toc = "", _CONTENT, page.toc
        stand_in.meta = {**page.meta, "title": _TITLE}
        own = get_context(context["nav"], context["pages"], config, stand_in)
        html = self._environment.get_template("main.html").render(own)
        return re.split(f"({re.escape(stand_in.url)}|{_TITLE}|{_CONTENT})", html), stand_in.url
