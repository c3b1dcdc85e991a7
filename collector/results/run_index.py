"""Every run that was ever stored, each with the address that it keeps for ever."""

import csv
import io
import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from pydantic_core import to_json

from collector.analysis.evaluation import Result
from collector.analysis.history import Series
from collector.model import units
from collector.model.manifest import Manifest
from collector.model.standing import Standing
from collector.results.catalogue import Catalogue
from collector.results.report_formats import not_a_formula
from collector.store.project import run_address


@dataclass(frozen=True, slots=True, eq=False)
class ListedRun:
    """A purged run has no `manifest`. `previous` is the standing run before it in its series."""

    kernel: str
    run: str
    standing: Standing
    manifest: Manifest | None = None
    result: Result | None = None
    series: Series | None = None
    previous: Result | None = None


def listed_runs(catalogue: Catalogue) -> Iterator[ListedRun]:
    listed = set()
    for series in catalogue.series:
        for previous, result in itertools.pairwise((None, *series.results)):
            assert result is not None
            manifest = result.manifest
            listed.add((manifest.kernel, result.run))
            yield ListedRun(
                manifest.kernel, result.run, result.standing, manifest, result, series, previous
            )
    results = {(r.manifest.kernel, r.run): r for r in (*catalogue.retracted, *catalogue.ceilings)}
    for run in catalogue.runs:
        if (key := (run.manifest.kernel, run.id)) not in listed:
            listed.add(key)
            yield ListedRun(*key, catalogue.standing(run.folder), run.manifest, results.get(key))
    for said in (stored.statement for stored in catalogue.statements):
        if said.says == "purge" and (key := (said.kernel, said.run)) not in listed:
            listed.add(key)
            yield ListedRun(*key, Standing(retraction=said))


def runs_as_json_and_csv(catalogue: Catalogue) -> tuple[bytes, bytes]:
    """Oldest first, and in one pass. The keys mean what the report's do."""
    document, table = io.BytesIO(), io.TextIOWrapper(io.BytesIO(), "utf-8", newline="")
    document.write(b'{"runs": [\n')
    writer = csv.writer(table, lineterminator="\n")
    writer.writerow(
        [*(key for key in _BLANK if key != "speedup_ci"), "speedup_ci_low", "speedup_ci_high"]
    )
    every = sorted(listed_runs(catalogue), key=lambda each: (each.run, each.kernel))
    for listed in every:
        row = _row(listed)
        document.write(to_json(row) + b",\n" * (listed is not every[-1]))
        row |= {key: not_a_formula(row[key]) for key in _FREE_TEXT if row[key]}
        row["params"] = units.parameters(row["params"] or {})
        interval = row.pop("speedup_ci") or (None, None)
        writer.writerow([*row.values(), *interval])
    document.write(b"\n]}\n")
    return document.getvalue(), table.detach().getvalue()


_FREE_TEXT = ("series", "credit", "signed_by", "retracted", "accepted")
_BLANK: dict[str, Any] = dict.fromkeys(
    (
        *("kernel", "run", "url", "purpose", "data_source", "origin", "device", "params", "cache"),
        *("measured_at", "baseline_ms", "optimized_ms", "time_ms", "speedup", "speedup_ci"),
        *("verdict", "bandwidth_gbps", "gflops", "correctness", *_FREE_TEXT),
    )
)


def _row(listed: ListedRun) -> dict[str, Any]:
    manifest, result, standing = listed.manifest, listed.result, listed.standing
    row = _BLANK | {
        "kernel": listed.kernel,
        "run": listed.run,
        "url": run_address(listed.kernel, listed.run),
        "signed_by": standing.signed_by,
        "retracted": standing.retraction and standing.retraction.reason,
        "accepted": standing.acceptance and standing.acceptance.reason,
    }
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
        }
    if result:
        row.update(
            result.figures().items(),
            time_ms=result.shown and result.shown.time_ms,
            speedup_ci=result.comparison and result.comparison.interval,
            verdict=result.comparison and result.comparison.verdict,
            correctness=result.correctness,
        )
    return row
