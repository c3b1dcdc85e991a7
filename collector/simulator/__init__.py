"""A SimPy model of the GPU. A tile program needs only these two names, for its annotations."""

from collector.simulator.context import Context
from collector.simulator.tiles import Tile

__all__ = ["Context", "Tile"]
