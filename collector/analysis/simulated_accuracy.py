"""How far the simulator is from times that others have published for an MI300X.

The kernels are other people's and are not in this repository, so the rows are a record that it
cannot regenerate. Each row describes the simulator at its `simulator_commit`, and no later one.
"""

import functools
import itertools
import json
import statistics
from pathlib import Path
from typing import NamedTuple

from collector.model import units
from collector.model.record import Record

# The plain rule to beat: the declared bytes at the bandwidth that streams reach, in GB/s.
PLAIN_RULE_GBPS = 4000
ALL_KINDS = "all"
# A pair is left out where its two published times are closer than two cloud machines are.
_CLEARLY_APART = 1.05


class PublishedTime(Record):
    """A point is unseen if it was simulated only after the simulator was finished.

    `source` is the repository that published the time, and `evidence` is the file there that
    holds it. That file and `source_commit` are None where they were not recorded.
    """

    name: str
    kind: str
    job: str | None
    is_unseen: bool
    published_ns: float
    simulated_ns: float
    bytes: int
    source: str
    source_commit: str | None
    evidence: str | None
    simulator_commit: str

    @property
    def error(self) -> float:
        """Positive where the simulator is slower than the device."""
        return self.simulated_ns / self.published_ns - 1

    @property
    def plain_rule_error(self) -> float:
        return self.bytes / PLAIN_RULE_GBPS / self.published_ns - 1


class ErrorSummary(NamedTuple):
    kind: str
    kernels: int
    median_error: float
    within_twofold: int
    plain_rule_median_error: float


@functools.cache
def published_times() -> tuple[PublishedTime, ...]:
    rows = json.loads(Path(__file__).with_suffix(".json").read_text("utf-8"))
    return tuple(map(PublishedTime.model_validate, rows))


def simulator_commits() -> list[str]:
    """The commits of kernel-evidence whose simulator gave the recorded times."""
    return sorted({point.simulator_commit for point in published_times()})


def error_summaries(is_unseen: bool) -> list[ErrorSummary]:
    """All kinds together, and then each."""
    points = [point for point in published_times() if point.is_unseen == is_unseen]
    kinds = {ALL_KINDS: points}
    kinds |= {
        kind: [p for p in points if p.kind == kind] for kind in sorted({p.kind for p in points})
    }
    return [
        ErrorSummary(
            kind,
            len(own),
            statistics.median(abs(point.error) for point in own),
            sum(-0.5 <= point.error <= 1 for point in own),
            statistics.median(abs(point.plain_rule_error) for point in own),
        )
        for kind, own in kinds.items()
    ]


def ranking(is_unseen: bool) -> tuple[int, int]:
    """How many pairs of variants of one job it puts in the right order, and how many there are."""
    points = [p for p in published_times() if p.job and p.is_unseen == is_unseen]
    pairs = [
        (slow, fast)
        for slow, fast in itertools.permutations(points, 2)
        if slow.job == fast.job and slow.published_ns > _CLEARLY_APART * fast.published_ns
    ]
    return sum(slow.simulated_ns > fast.simulated_ns for slow, fast in pairs), len(pairs)


@functools.cache
def _likely_factors() -> tuple[float, float]:
    factors = [1 / (1 + point.error) for point in published_times() if point.is_unseen]
    low, *_, high = statistics.quantiles(factors, n=10)
    return min(low, 1), max(high, 1)


def likely_range(time_ns: float) -> tuple[float, float]:
    """Where eight in ten of the unseen kernels' real times lay, for each simulated one."""
    low, high = _likely_factors()
    return time_ns * low, time_ns * high


def likely_words(time_ns: float) -> str:
    scale, unit = units.time_unit(time_ns)
    low, high = (units.significant(float(f"{end / scale:.2g}"), 2) for end in likely_range(time_ns))
    return f"likely {low} to {high} {unit}"
