import numpy as np


def reference(x: np.ndarray, **_: object) -> dict[str, np.ndarray]:
    x *= 2
    return {"y": x}
