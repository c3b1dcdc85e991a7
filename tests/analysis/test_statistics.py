import numpy as np
import pytest
from scipy import stats

from collector.analysis.statistics import compare_timings, verdict
from collector.analysis.timing import ProcessTiming, combine, median

TRIALS = 3000


def timing(medians):
    return combine([ProcessTiming(time, "geomean_of_medians", 1, int(time)) for time in medians])


def noisy(rng, time_ns):
    """7 processes that drift by 1.5%, with 2% jitter and rare spikes of three times."""
    launches = time_ns * rng.lognormal(0, 0.015, (7, 1)) * rng.lognormal(0, 0.02, (7, 15))
    launches[rng.random(launches.shape) < 0.02] *= 3
    return timing([median(row.astype(np.int64)) for row in launches])


def trials(true_speedup):
    rng = np.random.default_rng(20261225)
    return [
        compare_timings(noisy(rng, 1e5 * true_speedup), noisy(rng, 1e5), 1) for _ in range(TRIALS)
    ]


def test_identical_code_is_rarely_called_different_and_the_interval_covers():
    found = trials(1)
    assert 0.93 <= sum(c.interval[0] <= 1 <= c.interval[1] for c in found) / TRIALS <= 0.98
    assert sum(c.verdict in ("faster", "slower") for c in found) / TRIALS <= 0.02


def test_an_eight_percent_gain_is_found_and_the_interval_covers():
    found = trials(1.08)
    assert 0.93 <= sum(c.interval[0] <= 1.08 <= c.interval[1] for c in found) / TRIALS <= 0.98
    assert sum(c.verdict == "faster" for c in found) / TRIALS >= 0.95


def test_the_interval_is_welchs():
    before, after = [100, 104, 99, 111], [80, 81, 79]
    expected = stats.ttest_ind(np.log(before), np.log(after), equal_var=False).confidence_interval()
    assert compare_timings(timing(before), timing(after), 1).interval == pytest.approx(
        np.exp(expected)
    )


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [
        (1.011, 1.2, "faster"),
        (1.005, 1.2, "inconclusive"),
        (0.8, 0.989, "slower"),
        (0.8, 0.995, "inconclusive"),
        (0.991, 1.009, "same"),
        (1.002, 1.008, "same"),
        (0.9, 1.1, "inconclusive"),
    ],
)
def test_the_whole_interval_must_clear_the_band(low, high, expected):
    assert verdict(low, high, 1) == expected


def test_one_process_gives_a_ratio_and_no_interval():
    found = compare_timings(timing([300]), timing([100, 100]), 1)
    assert (found.speedup, found.interval, found.verdict) == (3, None, "inconclusive")


def test_a_time_is_the_geometric_mean_of_medians():
    assert timing([100, 400]).time_ns == pytest.approx(200)
    assert (median(np.array([9, 1, 2])), median(np.array([9, 1, 2, 4]))) == (2, 3)
