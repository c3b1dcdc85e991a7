"""A catalogue with most of its history left out, so that a site of any size fits in memory.

What a site shows of each run is written while its kernel is whole. The pages that span kernels
need only each series' newest run, the runs that something was said of, and the latest runs of all.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from operator import attrgetter
from typing import Any, NamedTuple, NoReturn

from collector.analysis.evaluation import Result
from collector.analysis.history import Series, recency
from collector.analysis.tracks import Change, Track
from collector.results.catalogue import Catalogue

# A shorter series is kept whole.
LONG_SERIES = 20
_EPOCH, _US = datetime.fromtimestamp(0, UTC), timedelta(microseconds=1)


class _NoTracks(Sequence[Track]):
    """So that a page which asks for a history that was left out fails, and shows no empty one."""

    def __len__(self) -> NoReturn:
        raise LookupError("An abridged series has no history: write that part in SeriesViews.")

    def __getitem__(self, index: Any) -> NoReturn:
        len(self)
        raise AssertionError


@dataclass(frozen=True, eq=False)
class AbridgedSeries(Series):
    """`written` is what its pages show of it, which was written while it was whole."""

    known_onsets: dict[str, Change]
    written: Any
    whole_count: int

    @property
    def run_count(self) -> int:
        return self.whole_count

    def regression_begun_by(self, result: Result) -> Change | None:
        return self.known_onsets.get(result.run)

    def with_results(self, more: Iterable[Result]) -> "AbridgedSeries":
        by_run = {result.run: result for result in (*more, *self.results)}
        return replace(self, results=tuple(sorted(by_run.values(), key=recency)))


def is_long(series: Series) -> bool:
    """An application's page links other kernels' pages, so it cannot be written ahead of them."""
    return series.run_count >= LONG_SERIES and not series.newest.manifest.application


def abridged(series: Series, named: Collection[str], written: object) -> AbridgedSeries:
    """`named` are the runs that statements are about."""
    kept = [
        alone(result)
        for result in series.results
        if result is series.newest
        or result.run in named
        or (result.manifest.claims and not all(claim.holds for claim in result.claims))
    ]
    return AbridgedSeries(
        tuple(kept), _NoTracks(), _NoTracks(), series.onsets, written, series.run_count
    )


def alone(result: Result) -> Result:
    """Without the run before it, which only its own page shows."""
    return replace(result, previous=None)


def with_series(catalogue: Catalogue, every: Sequence[Series]) -> Catalogue:
    """The catalogue with these series in place of its own, and without the runs that they lack."""
    before, after = ({r.run for s in each for r in s.results} for each in (catalogue.series, every))
    runs = tuple(run for run in catalogue.runs if run.id in after or run.id not in before)
    return replace(catalogue, series=tuple(every), runs=runs)


class Dated(NamedTuple):
    """Where a run of an abridged series stands in time. Plain numbers are quick to cache."""

    measured_us: int
    stored_us: int
    run: str
    kernel: str
    series: str


def dated(series: Series) -> Iterator[Dated]:
    for result in series.results:
        manifest = result.manifest
        measured, stored = manifest.measured_at - _EPOCH, manifest.stored_at - _EPOCH
        yield Dated(measured // _US, stored // _US, result.run, manifest.kernel, series.slug)


def latest(runs: Sequence[Dated], measured: int, stored: int) -> list[Dated]:
    """So many that were measured last, and so many that were stored last, in the order given."""
    wanted = {
        *sorted(runs, key=attrgetter("measured_us", "stored_us", "run"), reverse=True)[:measured],
        *sorted(runs, key=attrgetter("stored_us"), reverse=True)[:stored],
    }
    return [run for run in runs if run in wanted]
