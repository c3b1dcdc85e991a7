"""Where site_src is: inside the package in a wheel, and beside it in a checkout."""

from pathlib import Path

_IN_A_WHEEL = Path(__file__).parents[1] / "site_src"
SITE_SOURCES = _IN_A_WHEEL if _IN_A_WHEEL.is_dir() else Path(__file__).parents[2] / "site_src"
