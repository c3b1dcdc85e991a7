import numpy as np


def reference(
    image: np.ndarray, weights: np.ndarray, n: int, radius: int, **_: object
) -> dict[str, np.ndarray]:
    padded = np.pad(image.astype(np.float64), radius)
    result = np.zeros((n, n))
    # A band of rows at a time stays in the CPU's cache.
    for top in range(0, n, 16):
        band = result[top : top + 16]
        for (i, j), weight in np.ndenumerate(weights):
            band += weight * padded[top + i : top + i + len(band), j : j + n]
    return {"result": result}
