"""The speedup's interval and verdict.

Launches within a process share its clocks and memory placement, so the process is the unit of
evidence: the interval is Welch's, on the logarithms of the processes' medians.
"""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

from collector.analysis.timing import Timing

CONFIDENCE = 0.95
Verdict = Literal["faster", "slower", "same", "inconclusive"]


class Welch(NamedTuple):
    """The operands of the interval, kept so that a page can show the working."""

    standard_error: float
    degrees_of_freedom: float
    t: float

    @property
    def half_width(self) -> float:
        return self.t * self.standard_error


class Comparison(NamedTuple):
    speedup: float
    interval: tuple[float, float] | None
    verdict: Verdict
    welch: Welch | None = None

    def is_slower_by(self, percent: float) -> bool:
        """For a CI gate. With an interval, noise cannot trip it; without, the ratio decides."""
        is_real = self.interval is None or self.interval[1] < 1
        return is_real and 1 / self.speedup - 1 > percent / 100


def compare_timings(baseline: Timing, optimized: Timing, band_percent: float) -> Comparison:
    speedup = baseline.time_ns / optimized.time_ns
    spread = welch(baseline.log_medians(), optimized.log_medians())
    if spread is None:
        return Comparison(speedup, None, "inconclusive")
    factor = math.exp(min(spread.half_width, 200))
    low, high = speedup / factor, speedup * factor
    return Comparison(speedup, (low, high), verdict(low, high, band_percent), spread)


def verdict(low: float, high: float, band_percent: float) -> Verdict:
    band = band_percent / 100
    if low > 1 + band:
        return "faster"
    if high < 1 - band:
        return "slower"
    return "same" if 1 - band <= low and high <= 1 + band else "inconclusive"


def variance(values: Sequence[float]) -> float:
    mean = math.fsum(values) / len(values)
    return math.fsum((value - mean) ** 2 for value in values) / (len(values) - 1)


def welch(first: Sequence[float], second: Sequence[float]) -> Welch | None:
    if len(first) < 2 or len(second) < 2:
        return None
    # Imported here because it takes longer than most commands do.
    from scipy.special import stdtrit

    a, b = variance(first) / len(first), variance(second) / len(second)
    scale = a**2 / (len(first) - 1) + b**2 / (len(second) - 1)
    freedom = (a + b) ** 2 / scale if scale else len(first) + len(second) - 2.0
    return Welch(math.sqrt(a + b), freedom, float(stdtrit(freedom, (1 + CONFIDENCE) / 2)))
