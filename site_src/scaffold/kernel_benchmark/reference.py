import numpy as np


def reference(a: float, x: np.ndarray, y: np.ndarray, **_: object) -> dict[str, np.ndarray]:
    """Gets every input, scalar and parameter by name. Returns every output."""
    return {"y": a * x.astype(np.float64) + y}
