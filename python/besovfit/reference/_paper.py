"""The paper's estimator in plain NumPy: the tests' oracle and the benchmarks' baseline.

It takes linear time, as the C++ core does. A level's coefficients are one array with
`order` entries for each cell along each axis, so every step is a small matrix applied along
one axis at a time. Only the levels' sizes and their thresholds are shared with `besovfit.fit`.
"""

import functools

import numpy as np
from numpy.typing import ArrayLike

from besovfit._data.arrays import Array
from besovfit._fit import schedule as _schedule
from besovfit._fit.levels import paper_levels
from besovfit._fit.model import Besov, check_parameters
from besovfit._noise.gram import gram


def _to_samples(length: int, side: int, order: int) -> tuple[Array, Array]:
    """From a cell's coefficients to its samples, and least squares (40) back."""
    basis = gram(length, order, np.arange(length))
    return basis, basis.T / length


def _to_children(length: int, side: int, order: int) -> tuple[Array, Array]:
    """From a cell's coefficients to its children's, and least squares (40) back."""
    down, up = [], []
    for start in range(0, length, side // 2):
        size = min(side // 2, length - start)
        x = np.linspace(0, size - 1, min(order, size)).round()
        down.append(np.linalg.pinv(gram(size, order, x)) @ gram(length, order, start + x))
        up.append(down[-1].T * size / length)
    return np.vstack(down), np.hstack(up)


def _step(
    array: Array, shape: tuple[int, ...], side: int, order: int, *, leaf: bool, up: bool
) -> Array:
    """Goes up to, or down from, the cells of one side. The last along an axis may be short."""
    matrices = _to_samples if leaf else _to_children
    for axis, n in enumerate(shape):
        head, tail = array.shape[:axis], array.shape[axis + 1 :]
        pieces, start = [], 0
        for count, length in (n // side, side), (1, n % side):
            if count and length:
                matrix = matrices(length, side, order)[up]
                stop = start + count * matrix.shape[1]
                cells = array[(slice(None),) * axis + (slice(start, stop),)]
                if tail:
                    mapped = matrix @ cells.reshape(*head, count, matrix.shape[1], -1)
                else:
                    mapped = cells.reshape(-1, matrix.shape[1]) @ matrix.T
                pieces.append(mapped.reshape(*head, -1, *tail))
                start = stop
        array = np.concatenate(pieces, axis) if len(pieces) > 1 else pieces[0]
    return array


def _outer(operation: np.ufunc, vectors: list[Array]) -> Array:
    return functools.reduce(operation.outer, vectors)


def differences(y: ArrayLike, order: int) -> list[Array]:
    """Step 1: the coefficients (65) of levels 0 to n - r."""
    fine = np.asarray(y, dtype=np.float64)
    shape, levels = fine.shape, paper_levels(fine.shape, order)
    result: list[Array] = []
    for level in reversed(levels):
        leaf = level is levels[-1]
        coarse = _step(fine, shape, level.side, order, leaf=leaf, up=True)
        degrees = [np.tile(np.arange(order, dtype=np.int8), cells) for cells in level.cells]
        coarse *= _outer(np.add, degrees) < order
        if not leaf:
            result.append(fine - _step(coarse, shape, level.side, order, leaf=False, up=False))
        fine = coarse
    return [fine, *reversed(result)]


def synthesis(coefficients: list[Array], shape: tuple[int, ...], order: int) -> Array:
    """The sum (68) on the sample grid."""
    levels = paper_levels(shape, order)
    total = coefficients[0]
    for level, finer in zip(levels, coefficients[1:], strict=False):
        total = _step(total, shape, level.side, order, leaf=False, up=False) + finer
    return _step(total, shape, levels[-1].side, order, leaf=True, up=False)


def fit(
    y: ArrayLike,
    sigma: float,
    *,
    model: Besov,
    q: float = 2,
    beta: float | None = None,
    order: int | None = None,
) -> Array:
    """The estimate (68) of real data on the sample grid. A radius of None is taken as 1.

    Examples
    --------
    >>> import numpy as np, besovfit as bf, besovfit.reference
    >>> y, model = np.random.default_rng(0).random((64, 64)), bf.Besov(1.5, 2, radius=1)
    >>> np.allclose(bf.reference.fit(y, 0.3, model=model), bf.fit(y, 0.3, model=model).grid())
    True
    """
    shape = np.shape(y)
    q = check_parameters(model, len(shape), q)
    order = _schedule.choose_order(model, order)
    beta = _schedule.choose_beta(model, len(shape), q, beta)
    thresholds = _schedule.thresholds(shape, sigma, model, beta, order)

    coefficients = differences(y, order)
    for c, level, limit in zip(coefficients, paper_levels(shape, order), thresholds, strict=True):
        # Step 2, (76). A short cell's coefficients are noisier, and its threshold is higher.
        size = np.abs(c)
        if any(n % level.side for n in shape):
            lengths = [np.minimum(n - np.arange(0, n, level.side), level.side) for n in shape]
            size *= _outer(np.multiply, [np.sqrt(n / n[0]).repeat(order) for n in lengths])
        c *= size > limit
    return synthesis(coefficients, shape, order)
