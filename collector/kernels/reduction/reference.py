import numpy as np


def reference(x: np.ndarray, **_: object) -> dict[str, np.float64]:
    return {"total": x.sum(dtype=np.float64)}
