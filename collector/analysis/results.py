"""A run's figures and findings, from its manifest and the times read from its files."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from collector.analysis.claims import ClaimCheck, check_claims, claim_findings
from collector.analysis.counters import Reading
from collector.analysis.roofline import Bound, Rates, Roofs, Work, datasheet_roofs
from collector.analysis.sides import Side, judge, side_findings
from collector.analysis.statistics import Comparison
from collector.analysis.timing import Timing
from collector.model.findings import Finding, by_severity, finding
from collector.model.hardware import Hardware
from collector.model.manifest import DEMO, ClaimKey, Correctness, Manifest, VariantRecord
from collector.model.settings import Settings


@dataclass(frozen=True, slots=True, eq=False)
class VariantResult:
    record: VariantRecord
    label: str
    timing: Timing | None
    rates: Rates
    comparison: Comparison | None = None
    counters: Mapping[str, Reading] | None = None

    @property
    def name(self) -> str:
        return self.record.name

    @property
    def time_ns(self) -> float | None:
        return self.timing.time_ns if self.timing else None

    @property
    def time_ms(self) -> float | None:
        # A supplied figure is returned as typed, not through a multiplication and a division.
        return self.record.supplied_ms or (self.timing.time_ns / 1e6 if self.timing else None)

    @property
    def correctness(self) -> Correctness:
        return self.record.correctness


@dataclass(frozen=True, slots=True, eq=False)
class Result:
    run: str
    manifest: Manifest
    hardware: Hardware | None
    work: Work
    variants: tuple[VariantResult, ...]
    findings: tuple[Finding, ...] = ()
    claims: tuple[ClaimCheck, ...] = ()

    @property
    def baseline(self) -> VariantResult | None:
        return self.variants[0] if self.manifest.has_baseline else None

    @property
    def optimized(self) -> VariantResult | None:
        """The last iteration that is not wrong; never simply the fastest."""
        iterations = self.variants[self.manifest.has_baseline :]
        return next((v for v in reversed(iterations) if v.timing and not v.record.is_wrong), None)

    @property
    def shown(self) -> VariantResult | None:
        """The variant whose rates stand for the run."""
        first = self.variants[0]
        return self.optimized or (first if first.timing and not first.record.is_wrong else None)

    @property
    def comparison(self) -> Comparison | None:
        return self.optimized.comparison if self.optimized else None

    @property
    def iterations_needed(self) -> int | None:
        if self.optimized is None or self.baseline is None:
            return None
        return self.variants.index(self.optimized)

    @property
    def rates(self) -> Rates:
        return self.shown.rates if self.shown else Rates()

    @property
    def roofs(self) -> Roofs:
        return datasheet_roofs(self.hardware, self.work.precision)

    @property
    def workload_class(self) -> Bound | None:
        return self.roofs.bound(self.work.intensity)

    @property
    def correctness(self) -> Correctness:
        if self.shown is None:
            return "wrong"
        sides = {side.correctness for side in (self.baseline, self.shown) if side}
        return (
            "wrong" if "wrong" in sides else "verified" if sides == {"verified"} else "not verified"
        )

    def figures(self) -> dict[ClaimKey, float | None]:
        return {
            "baseline_ms": self.baseline.time_ms if self.baseline else None,
            "optimized_ms": self.optimized.time_ms if self.optimized else None,
            "speedup": self.comparison.speedup if self.comparison else None,
            "bandwidth_gbps": self.rates.bandwidth_gbps,
            "gflops": self.rates.gflops,
        }

    def with_findings(self, more: Sequence[Finding]) -> "Result":
        if not more:
            return self
        return dataclasses.replace(self, findings=by_severity([*self.findings, *more]))


def evaluate(
    run: str,
    manifest: Manifest,
    timings: Sequence[Timing | None],
    settings: Settings,
    counters: Mapping[str, Mapping[str, Reading]] | None = None,
) -> Result:
    work = Work(manifest.bytes, manifest.flops, manifest.precision)
    findings = [finding("suspect_profile", warning) for warning in manifest.warnings]
    variants: list[VariantResult] = []
    baseline: Side | None = None
    for record, timing in zip(manifest.variants, timings, strict=True):
        findings += _record_findings(record)
        label = manifest.label_of(record)
        rates, comparison = Rates(), None
        if timing and not record.is_wrong:
            hardware = settings.table.get(manifest.device_of(record).key)
            side = Side(
                record.name, label, timing, work, hardware, record.profiler, record.kernels,
                manifest.cache,
            )  # fmt: skip
            rates = side.rates()
            findings += side_findings(side)
            if manifest.has_baseline and not variants:
                baseline = side
            elif baseline:
                comparison, about_the_pair = judge(baseline, side, settings.band_percent)
                findings += about_the_pair
        found = counters.get(record.name) if counters else None
        variants.append(VariantResult(record, label, timing, rates, comparison, found))
    hardware = settings.table.get(manifest.device.key)
    result = _with_supplied_rate(Result(run, manifest, hardware, work, tuple(variants)), findings)
    claims = check_claims(manifest.claims, result.figures()) if manifest.claims else ()
    findings += [*_run_findings(result), *claim_findings(claims)]
    return dataclasses.replace(result, findings=by_severity(findings), claims=claims)


def _with_supplied_rate(result: Result, findings: list[Finding]) -> Result:
    supplied, shown = result.manifest.metrics.get("bandwidth_gbps"), result.shown
    if supplied is None or shown is None:
        return result
    limit = result.roofs.bandwidth_gbps
    if limit and supplied > limit:
        message = f"The supplied bandwidth is more than the device's {limit:,.0f} GB/s."
        findings.append(finding("faster_than_hardware", message))
        return result
    changed = dataclasses.replace(shown, rates=Rates(supplied))
    variants = tuple(changed if variant is shown else variant for variant in result.variants)
    return dataclasses.replace(result, variants=variants)


def _record_findings(record: VariantRecord) -> Iterator[Finding]:
    name = record.name
    if failures := record.failures:
        if record.expect == "wrong":
            yield finding("wrong_output", f"{name} is wrong, as expected: {failures[0]}", "info")
        else:
            yield finding("wrong_output", f"{name} is wrong: {failures[0]}")
    elif record.expect == "wrong":
        # A tile model has no lanes, so it cannot show a fault that lies in them.
        if any(check.stage != "model" for check in record.verifications):
            yield finding("unexpectedly_right", f"{name} is marked wrong, but passed.")
        else:
            yield finding("wrong_output", f"{name} is marked wrong by its author.", "info")
    for check in record.verifications:
        for tensor in check.tensors:
            if tensor.would_also_pass:
                impostors = " or ".join(tensor.would_also_pass)
                yield finding("weak_tolerance", f"{impostors} would pass as `{tensor.name}`.")
    if any(reading.throttled for reading in record.telemetry):
        yield finding("throttled", f"amd-smi reported throttling while {name} was measured.")
    if record.hipify_warnings:
        yield finding("hipify_warnings", f"{name}: {'; '.join(record.hipify_warnings[:3])}")


def _run_findings(result: Result) -> Iterator[Finding]:
    manifest, baseline = result.manifest, result.baseline
    unverified = [v.name for v in result.variants if v.timing and v.correctness == "not verified"]
    if unverified and manifest.data_source == DEMO:
        yield finding("not_verified", "These figures were supplied, with no raw file behind them.")
    elif unverified:
        yield finding("not_verified", f"The output of {', '.join(unverified)} was not checked.")
    if manifest.purpose != "benchmark":
        return
    if baseline is None:
        yield finding("no_baseline", "No baseline was measured.")
    elif baseline.record.is_wrong:
        yield finding("no_baseline", "The baseline is wrong, so nothing is compared with it.")
    elif result.optimized is None:
        yield finding("no_baseline", "No usable iteration stands beside the baseline.")
