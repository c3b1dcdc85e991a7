"""The one table of what two measurements must share before they are set side by side."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

from collector.analysis.roofline import Work
from collector.model.hardware import Device
from collector.model.manifest import CacheMode, Manifest, Subject, VariantRecord
from collector.model.record import Value
from collector.model.roles import ExternalRole, VariantRole

Use = Literal["speedup", "series", "history", "sweep", "versus"]
SeriesKey = tuple[object, ...]


class Conditions(NamedTuple):
    """Everything about a measurement but its time. A loose profile leaves most of it unknown."""

    label: str
    work: Work = Work()
    kernel: str | None = None
    device: str | None = None
    params: tuple[tuple[str, Value], ...] = ()
    profiler: str | None = None
    cache: CacheMode = "uncontrolled"
    series: str | None = None
    credit: str | None = None
    role: VariantRole | None = None
    external_role: ExternalRole | None = None
    is_application: bool = False
    is_span: bool = False


@dataclass(frozen=True)
class Rule:
    title: str
    read: Callable[[Conditions], object]
    uses: tuple[Use, ...]


def _counts_alone(conditions: Conditions) -> object:
    """The byte and FLOP counts stand for the size of an import that has no parameters."""
    return None if conditions.params else (conditions.work.bytes, conditions.work.flops)


def _flushes(conditions: Conditions) -> str:
    """A warm cache and an uncontrolled one are near enough for a speedup, with a finding."""
    return "flushed" if conditions.cache == "cold" else "not flushed"


def _scope(conditions: Conditions) -> str | None:
    return "application" if conditions.is_application else None


def _unnamed_author(conditions: Conditions) -> str | None:
    """Someone else's run never joins the project's own series, even if it was given no name."""
    return None if conditions.series else conditions.credit


def _backing(conditions: Conditions) -> str:
    return "live" if conditions.label.endswith("_live") else conditions.label


RULES = (
    Rule("kernel", lambda c: c.kernel, ("series", "history", "sweep", "versus")),
    Rule("label", lambda c: c.label, ("speedup", "series", "history")),
    Rule("device", lambda c: c.device, ("series", "history")),
    Rule("parameters", lambda c: c.params, ("series", "history", "versus")),
    Rule("size", _counts_alone, ("series",)),
    Rule("profiler", lambda c: c.profiler, ("speedup", "history")),
    Rule("cache mode", lambda c: c.cache, ("series", "history", "sweep")),
    Rule("cache", _flushes, ("speedup",)),
    Rule("series name", lambda c: c.series, ("series", "history", "sweep")),
    Rule("credit", lambda c: c.credit, ("history", "sweep")),
    Rule("precision", lambda c: c.work.precision, ("history", "sweep", "versus")),
    Rule("byte count", lambda c: c.work.bytes, ("history",)),
    Rule("operation count", lambda c: c.work.flops, ("history",)),
    Rule("timed variant", lambda c: c.role, ("history",)),
    Rule("kind of time", lambda c: "span" if c.is_span else "kernel time", ("history",)),
    Rule("kind of evidence", _backing, ("versus", "sweep")),
    Rule("role", lambda c: c.external_role, ("series",)),
    Rule("scope", _scope, ("series", "sweep", "versus")),
    Rule("author", _unnamed_author, ("series",)),
)
_RULES_FOR = {use: [rule for rule in RULES if use in rule.uses] for use in get_args(Use)}


def shared_part(conditions: Conditions, use: Use) -> tuple[object, ...]:
    """Equal for two measurements exactly where they may be put to this use together."""
    return tuple([rule.read(conditions) for rule in _RULES_FOR[use]])


def differences(first: Conditions, second: Conditions, use: Use) -> list[str]:
    return [
        f"{rule.title} ({_text(ours)} against {_text(theirs)})"
        for rule in _RULES_FOR[use]
        if (ours := rule.read(first)) != (theirs := rule.read(second))
    ]


def _text(value: object) -> str:
    return "none" if value is None else str(value)


def subject_conditions(
    subject: Subject,
    label: str,
    device: Device,
    cache: CacheMode,
    profiler: str | None = None,
    role: VariantRole | None = None,
    external_role: ExternalRole | None = None,
) -> Conditions:
    return Conditions(
        label=label,
        work=Work(subject.bytes, subject.flops, subject.precision),
        kernel=subject.kernel,
        device=device.key,
        params=tuple(sorted(subject.params.items())),
        profiler=profiler,
        cache=cache,
        series=subject.series,
        credit=subject.credit,
        role=role,
        external_role=external_role,
        is_application=subject.application,
    )


def run_conditions(manifest: Manifest) -> Conditions:
    return subject_conditions(
        manifest,
        manifest.data_source,
        manifest.device,
        manifest.cache,
        external_role=manifest.external_role,
    )


def variant_conditions(manifest: Manifest, variant: VariantRecord) -> Conditions:
    label, device = manifest.label_of(variant), manifest.device_of(variant)
    return subject_conditions(
        manifest,
        label,
        device,
        variant.cache or manifest.cache,
        variant.profiler,
        manifest.role_of(variant),
    )


def series_key(manifest: Manifest) -> SeriesKey:
    return shared_part(run_conditions(manifest), "series")


def series_address(manifest: Manifest) -> str:
    """The series' name in URLs. It is public, so what it hashes must never change."""
    *always, role, scope, author = series_key(manifest)
    hashed = (*always, *filter(None, (role, scope, author)))
    return f"{manifest.data_source}-{hashlib.sha256(repr(hashed).encode()).hexdigest()[:8]}"
