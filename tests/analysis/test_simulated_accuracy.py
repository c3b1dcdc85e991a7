"""The figures that the site gives for the simulator's accuracy, on made-up points."""

import pytest

from collector.analysis import simulated_accuracy as accuracy


@pytest.fixture
def given(monkeypatch):
    """Takes (published_ns, simulated_ns, other fields) for each point."""
    real = accuracy.published_times()[0]

    def replace_points(*rows):
        usual = {"kind": "stream", "job": None, "is_unseen": True, "bytes": 400_000}
        points = [
            real.model_copy(update=usual | {"published_ns": theirs, "simulated_ns": ours} | fields)
            for theirs, ours, fields in rows
        ]
        monkeypatch.setattr(accuracy, "published_times", lambda: points)
        accuracy._likely_factors.cache_clear()

    yield replace_points
    accuracy._likely_factors.cache_clear()


def test_errors_are_summed_up_for_all_kinds_and_for_each(given):
    gemm = {"kind": "gemm"}
    given(
        (100, 200, {}),
        (200, 100, {}),
        (400, 100, {}),
        (50, 125, gemm),
        (1, 9, {"is_unseen": False}),
    )
    # The plain rule gives each point 100 ns.
    assert accuracy.error_summaries(is_unseen=True) == [
        ("all", 4, 0.875, 2, 0.625),
        ("gemm", 1, 1.5, 0, 1),
        ("stream", 3, 0.75, 2, 0.5),
    ]


def test_only_variants_of_one_job_that_are_clearly_apart_are_ranked(given):
    job = {"job": "a"}
    others = (
        (900, 1, {"job": "b"}),
        (900, 1, {}),
        (800, 1, {}),
        (900, 1, job | {"is_unseen": False}),
    )
    given((100, 10, job), (105, 20, job), (200, 20, job), *others)
    assert accuracy.ranking(is_unseen=True) == (1, 2)


def test_the_likely_range_leaves_out_a_tenth_of_the_unseen_points_at_each_end(given):
    real = (10, 50, *[100] * 14, 150, 234, 900)
    given(*((time, 100, {}) for time in real), (9000, 100, {"is_unseen": False}))
    assert accuracy.likely_range(1000) == pytest.approx((500, 2340))
    assert accuracy.likely_words(10_000) == "likely 5.0 to 23 µs"


@pytest.mark.parametrize(("published", "expected"), [(200, (10, 20)), (50, (5, 10))])
def test_the_likely_range_holds_the_simulated_time_itself(given, published, expected):
    given(*[(published, 100, {})] * 2)
    assert accuracy.likely_range(10) == expected


def test_each_commit_of_the_simulator_is_named_once(given):
    given(*((1, 1, {"simulator_commit": commit}) for commit in "bab"))
    assert accuracy.simulator_commits() == ["a", "b"]
