import pytest

from collector.model import units


@pytest.mark.parametrize(
    ("value", "digits", "text"),
    [
        (1.5, 3, "1.50"),
        (-120, 3, "-120"),
        (999.7, 3, "1,000"),
        (9.9996, 4, "10.00"),
        (5325, 4, "5,325"),
        (163_400.4, 4, "163,400"),
        (0.00001234, 3, "0.0000123"),
        (2e15, 3, "2.00e+15"),
        (1e-10, 1, "1e-10"),
        (0, 3, "0"),
    ],
)
def test_significant_digits(value, digits, text):
    assert units.significant(value, digits) == text


@pytest.mark.parametrize(
    ("nanoseconds", "text"),
    [(999.9, "999.9 ns"), (999.99, "1.000 µs"), (999_999, "1.000 ms"), (2e12, "2,000 s")],
)
def test_a_time_takes_the_unit_of_its_rounded_value(nanoseconds, text):
    assert units.duration(nanoseconds) == text
