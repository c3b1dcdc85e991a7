"""The element-wise and reducing functions: what each computes, and what it costs a lane."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

# Transcendental instructions are taken to run at a quarter of the rate.
_SLOW = 4


class ElementFunction(NamedTuple):
    operands: int
    instructions: int
    compute: Callable[..., Any]


ELEMENTWISE = {
    "add": ElementFunction(2, 1, np.add),
    "sub": ElementFunction(2, 1, np.subtract),
    "mul": ElementFunction(2, 1, np.multiply),
    "div": ElementFunction(2, _SLOW + 1, np.divide),
    "maximum": ElementFunction(2, 1, np.maximum),
    "minimum": ElementFunction(2, 1, np.minimum),
    "fma": ElementFunction(3, 1, lambda a, b, c: a * b + c),
    "where": ElementFunction(3, 1, np.where),
    "greater": ElementFunction(2, 1, np.greater),
    "neg": ElementFunction(1, 1, np.negative),
    "abs": ElementFunction(1, 1, np.abs),
    "relu": ElementFunction(1, 1, lambda x: np.maximum(x, 0)),
    "exp": ElementFunction(1, _SLOW + 1, np.exp),
    "log": ElementFunction(1, _SLOW + 1, np.log),
    "sqrt": ElementFunction(1, _SLOW, np.sqrt),
    "tanh": ElementFunction(1, 2 * _SLOW + 3, np.tanh),
}
REDUCTIONS: dict[str, Callable[..., Any]] = {"sum": np.sum, "max": np.max, "min": np.min}
