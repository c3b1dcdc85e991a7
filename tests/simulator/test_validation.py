import statistics

import pytest

from collector.simulator import validation
from collector.simulator.validation import Point, error_table


def test_the_error_is_within_its_bounds():
    errors = [abs(point.error) for point in error_table()]
    assert statistics.median(errors) <= 0.10
    assert max(errors) <= 0.25


def test_the_table_has_points_on_both_sides_of_the_sample():
    points = error_table()
    assert {"Copy", "Add", "Triad", "Dot"} <= {p.name for p in points if not p.in_sample}
    assert sum("ROCmPort-AI" in point.source for point in points) == 4
    assert all(point.in_sample for point in points if "SGEMM" in point.name)


def test_the_error_is_signed():
    assert Point("", "", "", 100, 80, False).error == pytest.approx(-0.2)


def test_the_table_is_computed_from_the_topology(monkeypatch, overridden):
    usual = error_table()[0]
    slow = overridden("hbm: {read_gbps: 1981, write_gbps: 2210}")
    monkeypatch.setattr(validation, "bundled_topology", lambda: slow)
    halved = validation._points.__wrapped__()[0]
    assert halved.simulated_ns == pytest.approx(2 * usual.simulated_ns, rel=0.01)
