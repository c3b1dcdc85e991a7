"""Results in plain sentences."""

import functools
import re
from collections.abc import Iterable
from datetime import UTC, datetime

from collector.analysis.evaluation import Result
from collector.analysis.variant_results import VariantResult
from collector.analysis.winners import SearchResult
from collector.model import units
from collector.model.findings import Finding
from collector.model.manifest import DEMO, SIMULATED, Manifest
from collector.model.port_check import CPU_CHECK
from collector.results.conclusions import Conclusion, interval_words
from collector.results.provenance import attribution, qualifiers
from collector.results.run_index import ListedRun

_PREVIEW_REASON, _SHORT_NAME = 240, 32
# Findings that change how a row should be read.
_FLAGGED = {
    "different_work": "different work",
    "baseline_moved": "baseline moved",
    "headline_moved": "headline moved",
    "bad_signature": "bad signature",
    "faster_than_hardware": "impossible rate",
    "claim_mismatch": "a claim differs",
    "source_changed": "source changed",
    "weak_baseline": "weak baseline",
    "not_comparable": "not comparable",
    "same_data": "same data",
    "wrong_output": "a variant is wrong",
    "uncounted_time": "time left out",
    "roofline_only": "lower bound",
    "tile_model": "a tile model",
    "bytes_mismatch": "bytes overstated",
}


def label_kind(label: str) -> str:
    return {DEMO: "demo", SIMULATED: "simulated", CPU_CHECK: "cpu"}.get(label, "live")


def time_text(variant: VariantResult | None) -> str:
    return variant.time_text if variant else units.UNKNOWN


@functools.lru_cache(maxsize=256)
def exact(value: float) -> str:
    """An operand, with digits enough to repeat the sum."""
    if value >= 1000 or value == round(value):
        return f"{value:,.1f}".removesuffix(".0")
    return f"{value:.6g}"


@functools.lru_cache(maxsize=1024)
def moment(when: datetime) -> str:
    """A date that was given with no time is shown with none."""
    return when.astimezone(UTC).isoformat(" ", "minutes")[:16].removesuffix(" 00:00")


def share_of_peak(result: Result) -> float | None:
    rate, peak = result.rates.bandwidth_gbps, result.roofs.bandwidth_gbps
    return rate / peak if rate and peak else None


def launches(count: float) -> str:
    return f"{count:,.10g} {'launch' if count == 1 else 'launches'}"


def launch_range(launches: tuple[int, int]) -> str:
    first, last = launches
    return f"launch {first}" if first == last else f"launches {first} to {last}"


def masking(masked: Iterable[str]) -> str:
    return f"masked before it was stored: {' and '.join(f'a {what}' for what in masked)}"


def named_findings(findings: Iterable[Finding]) -> str:
    return ", ".join(dict.fromkeys(found.code for found in findings)).replace("_", " ")


def flags(result: Result) -> list[str]:
    serious = dict.fromkeys(found.code for found in result.findings if found.severity != "info")
    if result.standing.same_work:
        serious.pop("different_work", None)
    return [_FLAGGED[code] for code in serious if code in _FLAGGED]


def where_verified(result: Result) -> str:
    is_on_cpu = result.correctness != "wrong" and result.checked_by and not result.manifest.is_live
    return "on the CPU" if is_on_cpu else ""


def size_and_device(manifest: Manifest) -> str:
    return ", ".join(filter(None, (units.parameters(manifest.params), manifest.data_source)))


def owner(manifest: Manifest, limit: int = 32) -> str:
    return units.shortened(manifest.series or manifest.credit or "", limit)


def byline(manifest: Manifest) -> str | None:
    """A run's author and series, short enough for a row. A credit starts with its author."""
    series = units.shortened(manifest.series or "", _SHORT_NAME)
    if manifest.credit is None:
        return f"series {series}" if series else None
    author = units.shortened(re.split(r" \(|[,:;] ", manifest.credit)[0], _SHORT_NAME)
    return f"by {author}" if series in author else f"by {author} · {series}"


def preview_title(kernel: str, manifest: Manifest | None, conclusion: Conclusion | None) -> str:
    """A link's title in a chat. A purged run has no label, and a search has no conclusion."""
    title = f"{kernel}: {conclusion.summary}" if conclusion else kernel
    return f"{title} ({size_and_device(manifest)})" if manifest else title


def preview_description(manifest: Manifest | None, conclusion: Conclusion | None) -> str:
    """The label and the conclusion come first, since a preview cuts a long text short."""
    sentences = []
    if manifest:
        sentences.append(f"{', '.join((manifest.data_source, *qualifiers(manifest)))}.")
    if conclusion:
        reason = units.shortened(conclusion.reason.replace("`", ""), _PREVIEW_REASON)
        sentences.append(f"{conclusion.word.capitalize()}. {reason}")
    elif manifest:
        sentences.append("A search for parameters." if manifest.search else "Hardware counters.")
    if manifest and (credit := attribution(manifest)):
        sentences.append(credit[0].upper() + credit[1:])
    return " ".join(sentences)


def citation(listed: ListedRun, manifest: Manifest, site_name: str) -> str:
    """Without its address. That of an unsound run opens by saying so, and gives no figure."""
    conclusion, shown = listed.conclusion, listed.result and listed.result.shown
    text = f"{manifest.credit or site_name}. {listed.kernel} ({size_and_device(manifest)})"
    if conclusion:
        text += f": {conclusion.summary}"
        comparison = shown.judged_comparison if shown else None
        if not conclusion.is_sound:
            text = f"{conclusion.word.upper()}. {text}"
        elif comparison and comparison.interval and conclusion.word != "regressed":
            text += f", 95% interval {interval_words(comparison)}"
    return f"{text}. Run {listed.run}."


def search_sentence(result: SearchResult) -> str:
    """A winner that lost when it was measured again is not shipped, so it is no gain."""
    usual = result.search.candidates[result.search.default]
    changed = [row for row in result.shapes if row.chosen and row.chosen != usual]
    shapes = units.counted(len(result.search.shapes), "shape")
    if not changed:
        return (
            f"Tuning found nothing better than the default, {units.parameters(usual)}, at {shapes}."
        )
    gains = [row.comparison.speedup for row in changed if row.comparison]
    gain = f", for a gain of up to {units.ratio(max(gains))}" if gains else ""
    return (
        f"Tuning changes the parameters at {len(changed)} of {shapes}{gain}. "
        f"The default is {units.parameters(usual)}."
    )
