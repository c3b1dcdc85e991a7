"""Results in plain sentences."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from collector.analysis.results import Result, VariantResult
from collector.model import units
from collector.model.manifest import DEMO, SIMULATED

_ABOUT_THE_PAIR = ("not_comparable", "same_data", "no_baseline", "wrong_output")


def label_kind(label: str) -> str:
    return {DEMO: "demo", SIMULATED: "simulated"}.get(label, "live")


def time_text(variant: VariantResult | None) -> str:
    """A supplied figure keeps its own unit and digits."""
    if variant and variant.record.supplied_ms is not None:
        return f"{variant.record.supplied_ms:,.10g} ms"
    return units.duration(variant.time_ns if variant else None)


def exact(value: float) -> str:
    """An operand, with digits enough to repeat the sum."""
    return f"{value:,.0f}" if value == round(value) else f"{value:,.9g}"


def count(value: float | None) -> str:
    return units.UNKNOWN if value is None else f"{value:,.0f}"


def moment(when: datetime) -> str:
    """A date that was given with no time is shown with none."""
    return when.astimezone(UTC).isoformat(" ", "minutes")[:16].removesuffix(" 00:00")


def figure_headings(variants: Sequence[VariantResult]) -> list[str]:
    return [f">{variant.name}" for variant in variants]


def share_of_peak(result: Result, variant: VariantResult | None = None) -> float | None:
    rate, peak = (variant or result).rates.bandwidth_gbps, result.roofs.bandwidth_gbps
    return rate / peak if rate and peak else None


def outcome(variant: VariantResult) -> str:
    """The verdict, or what kind of ratio it is where no interval can give one."""
    comparison = variant.comparison
    if comparison is None:
        return "wrong" if variant.record.is_wrong else ""
    if comparison.interval is None:
        return "regression, no interval" if comparison.is_slower_by(5) else "no interval"
    return comparison.verdict


def verdict_sentence(result: Result) -> str:
    manifest, comparison, shown = result.manifest, result.comparison, result.shown
    if shown is None:
        return "No variant gave the right answer, so there is no figure."
    where = {
        DEMO: "By supplied figures that have no raw file",
        SIMULATED: f"In a simulation of the {manifest.device.name}",
    }.get(manifest.data_source, f"On {'an' if manifest.device.basis == 'unknown' else 'the'} {manifest.device.name}")
    if comparison is None:
        reasons = [f.message for code in _ABOUT_THE_PAIR for f in result.findings if f.code == code]
        rate = f", or {units.bandwidth(shown.rates.bandwidth_gbps)}" if shown.rates.bandwidth_gbps else ""
        return f"{where}, a launch takes {time_text(shown)}{rate}. There is no speedup: {_lowered(reasons)}"
    times = f"{time_text(shown)} against {time_text(result.baseline)}"
    claim = f"{units.ratio(comparison.speedup)} as fast as the baseline"
    if comparison.speedup < 1:
        claim = f"slower: it takes {units.ratio(1 / comparison.speedup)} as long as the baseline"
    if comparison.verdict == "same" or units.significant(comparison.speedup) == "1.00":
        claim = "about as fast as the baseline"
    sentence = f"{where}, the optimized kernel is {claim} ({times})."
    if comparison.interval is None:
        return sentence + " There is no interval, so the difference is not established." * manifest.is_live
    bounds = f"The 95% interval is {units.interval(comparison.interval)}"
    if comparison.verdict == "inconclusive":
        return f"{where}, the comparison is inconclusive ({times}). {bounds}."
    return f"{sentence} {bounds}."


def _lowered(reasons: Sequence[str]) -> str:
    text = reasons[0] if reasons else "there is nothing to compare with."
    return text[0].lower() + text[1:] if text.startswith(("No ", "The ")) else text


@dataclass(frozen=True)
class Headline:
    """`results` are the ones that the sentence rests on."""

    sentence: str
    caveats: tuple[str, ...] = ()
    results: tuple[Result, ...] = ()
    mean: float | None = None


def headline(live: Sequence[Result], main_label: str) -> Headline:
    """From live, comparable results of one device, one a kernel. `live` is newest first."""
    sound = [r for r in live if r.comparison and all(f.severity != "error" for f in r.findings)]
    labels = Counter(result.manifest.data_source for result in sound)
    if not labels:
        return Headline("No speedup has been measured yet.")
    label = main_label if main_label in labels else labels.most_common(1)[0][0]
    by_kernel: dict[str, Result] = {}
    for result in sound:
        if result.manifest.data_source == label:
            by_kernel.setdefault(result.manifest.kernel, result)
    results = tuple(by_kernel.values())
    comparisons = [result.comparison for result in results if result.comparison]
    mean = math.exp(math.fsum(math.log(c.speedup) for c in comparisons) / len(comparisons))
    if len(results) == 1:
        sentence = verdict_sentence(results[0]).replace("the optimized kernel", f"the optimized {results[0].manifest.kernel}")
        sentence = sentence.replace("the comparison", f"the comparison for {results[0].manifest.kernel}")
    else:
        verdicts = Counter(comparison.verdict for comparison in comparisons)
        others = [f"{verdicts[v]} {text}" for v, text in _OTHER_VERDICTS.items() if verdicts[v]]
        sentence = (
            f"On the {results[0].manifest.device.name}, {verdicts['faster']} of {len(results)} optimized "
            f"kernels {'is' if verdicts['faster'] == 1 else 'are'} clearly faster than the baseline"
            + (f" ({', '.join(others)})." if others else ".")
        )
    return Headline(sentence, _caveats(results), results, mean)


_OTHER_VERDICTS = {"slower": "slower", "same": "the same", "inconclusive": "inconclusive"}


def _caveats(results: Sequence[Result]) -> tuple[str, ...]:
    def some(count: int) -> str:
        return "It" if len(results) == 1 else f"{count} of these"

    caveats = []
    if credited := sum(bool(result.manifest.credit) for result in results):
        verb = "is" if credited == 1 else "are"
        caveats.append(f"{some(credited)} {verb} someone else's measurement, of their own kernels.")
    if unchecked := sum(result.correctness != "verified" for result in results):
        caveats.append(f"{some(unchecked)} {'has' if unchecked == 1 else 'have'} no recorded check of the output.")
    else:
        caveats.append("Every output was verified.")
    return tuple(caveats)
