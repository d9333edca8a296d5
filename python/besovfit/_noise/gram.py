"""The Gram polynomials in NumPy, for more degrees than the core has."""

import numpy as np

from besovfit._data.arrays import Array


def gram(length: int, order: int, x: Array) -> Array:
    """The polynomials orthonormal under (39) on 0, ..., length - 1, as columns of values at x.

    A cell of `length` samples has only that many; further columns are zero.
    """
    values = np.zeros((len(x), order))
    values[:, 0] = 1
    before = 0.0
    for j in range(1, min(order, length)):
        step = j / 2 * np.sqrt((length**2 - j**2) / (4 * j**2 - 1))
        values[:, j] = (
            (x - (length - 1) / 2) * values[:, j - 1] - before * values[:, j - 2]
        ) / step
        before = step
    return values
