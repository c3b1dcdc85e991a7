"""Templates mark each section's start with a comment, so that any builder can make its heading."""

import functools
import re
from collections.abc import Iterator

_MARK, _FOLD = "<!--section:", '<details class="ke-fold"'


@functools.cache
def anchor_of(heading: str) -> str:
    """As Markdown would give it."""
    return re.sub(r"\W+", "-", heading.lower())


def sections_of(html: str) -> list[tuple[str, str]]:
    """Each heading, and the HTML under it. The first has no heading."""
    first, *rest = html.split(_MARK)
    return [("", first), *(section.partition("-->")[::2] for section in rest)]


@functools.cache
def heading_html(heading: str) -> str:
    return f'<h2 id="{anchor_of(heading)}">{heading}</h2>' if heading else ""


def folds_in(html: str) -> Iterator[str]:
    """Their headings. A regular expression would stop to look at every tag."""
    end = 0
    while (fold := html.find(_FOLD, end)) >= 0:
        start = html.index("<h2>", fold) + len("<h2>")
        end = html.index("</h2>", start)
        yield html[start:end]
