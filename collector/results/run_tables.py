"""Every run, and every variant of every run, as files to download. Keys mean the report's."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from pydantic_core import to_json

from collector.model import units
from collector.results.catalogue import Catalogue, RunRows
from collector.results.report import verdict_of
from collector.results.report_formats import not_a_formula
from collector.results.report_parts import ReportVariant, variant_entry, versus_entry
from collector.results.run_index import ListedRun, listed_runs
from collector.store.project import run_address

# New columns go last, so that a script which counts columns keeps working.
_RUN_COLUMNS = (
    *("kernel", "run", "url", "purpose", "data_source", "origin", "device", "params", "cache"),
    *("measured_at", "baseline_ms", "optimized_ms", "time_ms", "speedup", "verdict"),
    *("bandwidth_gbps", "gflops", "correctness", "series", "credit", "signed_by", "retracted"),
    *("accepted", "speedup_ci_low", "speedup_ci_high", "conclusion", "reason", "role"),
    *("iterations_needed", "original_ratio", "library_ratio"),
    *("baseline_span_ms", "span_ms", "span_speedup"),
)
_VARIANT_COLUMNS = (
    *("kernel", "run", "params", "run_conclusion", "variant"),
    *(key for key in ReportVariant.model_fields if key != "name" and not key.endswith("_ci")),
    *("speedup_ci_low", "speedup_ci_high", "span_speedup_ci_low", "span_speedup_ci_high"),
)
_BLANK: dict[str, Any] = {key: None for key in (*_RUN_COLUMNS, "speedup_ci") if "_ci_" not in key}


class RunTables(NamedTuple):
    """Each in pieces, since together they can be a large part of a build's memory."""

    runs_json: Iterable[bytes]
    runs_csv: Iterable[bytes]
    variants_csv: Iterable[bytes]


def run_tables(catalogue: Catalogue) -> RunTables:
    """Oldest first."""
    rows = sorted(catalogue.written_rows or run_rows(catalogue))
    documents = [piece for each in rows for piece in (b",\n", each.document)]
    return RunTables(
        [b'{"runs": [\n', *documents[1:], b"\n]}\n"],
        [_lines([_RUN_COLUMNS]), *(each.runs_csv for each in rows)],
        [_lines([_VARIANT_COLUMNS]), *(each.variants_csv for each in rows)],
    )


def run_rows(catalogue: Catalogue) -> Iterator[RunRows]:
    for listed in listed_runs(catalogue):
        row = _row(listed)
        document = to_json(row)
        row["params"] = units.parameters(row["params"] or {})
        names = {key: row[key] for key in ("kernel", "run", "params")}
        names["run_conclusion"] = row["conclusion"]
        variants = ({**vars(each), **names, "variant": each.name} for each in row["variants"])
        yield RunRows(
            listed.run,
            listed.kernel,
            document,
            _lines([_cells(row, _RUN_COLUMNS)]),
            _lines([_cells(variant, _VARIANT_COLUMNS) for variant in variants]),
        )


def _cells(row: dict[str, Any], columns: Sequence[str]) -> list[object]:
    row["speedup_ci_low"], row["speedup_ci_high"] = row["speedup_ci"] or (None, None)
    row["span_speedup_ci_low"], row["span_speedup_ci_high"] = row.get("span_speedup_ci") or (
        None,
        None,
    )
    cells = map(row.__getitem__, columns)
    return [not_a_formula(cell) if isinstance(cell, str) else cell for cell in cells]


def _lines(rows: Iterable[Iterable[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue().encode()


def _row(listed: ListedRun) -> dict[str, Any]:
    manifest, result, standing = listed.manifest, listed.result, listed.standing
    row: dict[str, Any] = _BLANK | {
        "kernel": listed.kernel,
        "run": listed.run,
        "url": run_address(listed.kernel, listed.run),
        "signed_by": standing.signed_by,
        "retracted": standing.retraction and standing.retraction.reason,
        "accepted": standing.acceptance and standing.acceptance.reason,
        "variants": [],
        "versus": [],
    }
    if conclusion := listed.conclusion:
        row |= {"conclusion": conclusion.word, "reason": conclusion.reason}
    if manifest:
        row |= {
            "purpose": manifest.purpose,
            "data_source": manifest.data_source,
            "origin": manifest.origin,
            "device": manifest.device.key,
            "params": manifest.params,
            "cache": manifest.cache,
            "measured_at": manifest.measured_at.isoformat(timespec="seconds"),
            "series": manifest.series,
            "credit": manifest.credit,
            "role": manifest.external_role,
        }
    if result:
        variants = {variant: variant_entry(result, variant) for variant in result.variants}
        shown, baseline = (v and variants[v] for v in (result.shown, result.baseline))
        row.update(
            result.figures().items(),
            time_ms=result.time_ms,
            speedup_ci=result.comparison and result.comparison.interval,
            verdict=verdict_of(result),
            correctness=result.correctness,
            iterations_needed=result.iterations_needed,
            original_ratio=result.ratio_to("original"),
            library_ratio=result.ratio_to("library"),
            baseline_span_ms=baseline and baseline.span_ms,
            span_ms=shown and shown.span_ms,
            span_speedup=shown and shown.span_speedup,
            variants=list(variants.values()),
            versus=[versus_entry(other) for other in result.versus],
        )
    return row
