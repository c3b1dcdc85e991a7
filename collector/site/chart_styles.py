"""What all charts share. Figures are plain dicts, which are quicker than Plotly's objects."""

import functools
import html
import math
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from markupsafe import Markup
from pydantic_core import to_json

from collector.analysis.evaluation import Result
from collector.model import units
from collector.results.conclusions import Word, conclusion_of
from collector.results.provenance import attribution
from collector.site.headline import counted_words
from collector.site.outcomes import TONES
from collector.site.wording import label_kind

Figure = dict[str, Any]

# The meanings are those of evidence.css. Each has 3:1 contrast on the light and the dark page.
NEUTRAL, BESIDE = "#7f8790", "#3b82c4"
_COLOURS = {
    "gain": "#2f9a52",
    "loss": "#e0524d",
    "unsound": "#c27400",
    "unmeasured": "#9468d6",
    "plain": NEUTRAL,
}
_SYMBOLS = {
    "faster": "triangle-up",
    "slower": "triangle-down",
    "regressed": "triangle-down-open",
    "same": "square",
    "timed": "circle-open",
    "unmeasured": "diamond-open",
}
_PATTERNS = {"demo": "/", "simulated": "."}


def text(value: str, limit: int = 60) -> str:
    """Plotly reads tags in every string, and %{...} in templates."""
    return html.escape(units.shortened(value, limit), quote=False).replace("%{", "%&#123;")


@functools.lru_cache(maxsize=256)
def wrapped(name: str, width: int = 22) -> str:
    """The whole name, on as many lines as it needs."""
    lines = [""]
    for piece in re.findall(rf"[^_ ,-]{{1,{width - 1}}}[_ ,-]?|.", name):
        if len(lines[-1]) + len(piece.rstrip()) > width:
            lines.append("")
        lines[-1] += piece
    return "<br>".join(text(each.strip()) for each in lines)


def colour(word: Word | None) -> str:
    return _COLOURS[TONES[word]] if word else NEUTRAL


def bar_marker(label: str, fill: str) -> Figure:
    """What no profiler backs has a pattern."""
    marker: Figure = {"color": fill, "line": {"color": fill, "width": 1.5}}
    if pattern := _PATTERNS.get(label_kind(label)):
        marker["pattern"] = {"shape": pattern, "solidity": 0.35, "size": 7}
    return marker


def dots(word: Word, points: Sequence[tuple[object, object, str]], size: int = 10) -> Figure:
    """Results of one conclusion, each with its hover text. The script reads the word in `meta`."""
    symbol = _SYMBOLS.get(word, "circle")
    outline = {"width": 2 if symbol.endswith("-open") else 0}
    x, y, hovers = zip(*points, strict=True)
    return {
        "type": "scatter",
        "mode": "markers",
        "name": word,
        "meta": {"conclusion": word},
        "x": x,
        "y": y,
        "hovertext": hovers,
        "hoverinfo": "text",
        "cliponaxis": False,
        "marker": {"color": colour(word), "symbol": symbol, "size": size, "line": outline},
    }


def line(name: str, x: Sequence[object], y: Sequence[float | None], own: str, dash: str) -> Figure:
    return {
        "type": "scatter",
        "mode": "lines+markers",
        "name": name,
        "x": list(x),
        "y": [each and float(f"{each:.5g}") for each in y],
        "marker": {"color": own, "size": 4},
        "line": {"color": own, "dash": dash, "width": 1.5},
    }


def axis(title: str = "", **settings: Any) -> Figure:
    return {"title": {"text": title}, "automargin": True, **settings}


def log_ticks(low: float, high: float) -> list[float]:
    """Round values within these, 1 among them, and few enough for a phone."""
    decades = math.log10(high / low)
    digits = (1, 2, 5) if decades < 1.5 else (1, 3) if decades < 2.6 else (1,)
    stride = max(1, math.ceil(decades / 6))
    powers = (power for power in range(-30, 31) if power % stride == 0)
    every = {digit * 10.0**power for power in powers for digit in digits}
    every |= {0.5} if 0.3 < low <= 0.5 else set()
    return sorted(tick for tick in every if low * 0.999 <= tick <= high * 1.001)


def roof_line(value: float | str, name: str, dash: str = "dash") -> Figure:
    """An upright line across a chart of horizontal bars, named in the legend."""
    stroke = {"color": NEUTRAL, "dash": dash, "width": 1.5}
    place = {"x0": value, "x1": value, "yref": "paper", "y0": 0, "y1": 1}
    return {"type": "line", **place, "line": stroke, "name": name, "showlegend": True}


def about(results: Sequence[Result]) -> dict[str, str]:
    """What a download says of a chart of several results. Any other takes its page's card."""
    manifests = [result.manifest for result in results]
    words = Counter(conclusion_of(result).word for result in results)
    return {
        "label": ", ".join(dict.fromkeys(manifest.data_source for manifest in manifests)),
        "conclusion": f"Conclusions: {counted_words(words)}",
        "credit": ". ".join(dict.fromkeys(filter(None, map(attribution, manifests)))),
    }


def figure(data: list[Figure], height: int, **layout: Any) -> Figure:
    return {"data": data, "layout": {"height": height, **layout}}


def as_script(chart: Figure) -> Markup:
    """JSON that cannot close the script element that it sits in."""
    return Markup(to_json(chart).decode().replace("<", "\\u003c"))
