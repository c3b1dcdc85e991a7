"""What is on record about a run, and how that differs from the run before."""

import shlex
from collections.abc import Mapping

from collector.analysis.evaluation import Result
from collector.model import units
from collector.site import wording


def facts_of(result: Result) -> dict[str, object]:
    """What a reader would ask about, were the time to move."""
    manifest, comparison = result.manifest, result.comparison
    facts: dict[str, object] = {
        "speedup": comparison and units.ratio(comparison.speedup),
        "output": result.output_words,
        "bytes": manifest.bytes,
        "operations": manifest.flops,
        "precision": manifest.precision,
        "credit": manifest.credit,
        **manifest.tools,
        **manifest.environment,
    }
    for variant in result.variants:
        name, record = variant.name, variant.record
        facts[f"time of {name}"] = wording.time_text(variant)
        facts[f"kernels of {name}"] = " + ".join(record.kernels)
        facts[f"profiler of {name}"] = record.profiler
        facts[f"warm-ups of {name}"] = record.warmup
        for step, words in record.commands.items():
            facts[f"{step} command of {name}"] = shlex.join(words)
    return facts


def changed_facts(old: Mapping[str, object], new: Mapping[str, object]) -> list[tuple[str, str]]:
    """As the lines of a diff."""
    return [
        (kind, f"{sign} {key}: {side[key]}")
        for key in {**old, **new}
        if old.get(key) != new.get(key)
        for kind, sign, side in (("removed", "-", old), ("added", "+", new))
        if side.get(key)
    ]
