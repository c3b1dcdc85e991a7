import numpy as np

CHAINS = 16


def reference(x: np.ndarray, scale: float, steps: int, **_: object) -> dict[str, np.ndarray]:
    # Chain k starts at k, and each step is c -> c * scale + x: a geometric series.
    decay = scale**steps
    gain = CHAINS * (1 - decay) / (1 - scale)
    return {"y": sum(range(CHAINS)) * decay + gain * x.astype(np.float64)}
