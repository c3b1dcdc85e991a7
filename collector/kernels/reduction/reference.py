import numpy as np


def inputs(rng: np.random.Generator, n: int, **_: object) -> dict[str, np.ndarray]:
    # Never zero, so that one dropped element shows even among 2^24.
    sizes = np.array([*range(-8, 0), *range(1, 9)], np.float32)
    return {"x": sizes[rng.integers(0, sizes.size, n, np.uint8)]}


def reference(x: np.ndarray, **_: object) -> dict[str, np.float64]:
    return {"total": x.sum(dtype=np.float64)}
