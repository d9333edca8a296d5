"""Gaps in `fit` get the values of least squares on what was observed: see cpp/fit/gaps.hpp."""

import math

import numpy as np

from besovfit._data.arrays import Array, all_missing, is_lazy, not_finite
from besovfit._fit.levels import levels, paper_levels
from besovfit._fit.tree import Tree

# Each cell holds the square of this many numbers, and takes their cube in time.
MOST_TERMS = 256
USUAL_ORDER = 4


def completed(y: Array, order: int | None, has_model: bool, sigma: float, threads: int) -> Array:
    """`y`, which is not all finite, with its NaN replaced."""
    if np.isinf(y).any() or not np.isnan(y).any():
        raise not_finite(y)
    if np.isnan(y).all():
        raise all_missing()
    tree = Tree.over(y.shape, order or USUAL_ORDER)
    if math.comb(y.ndim + tree.order - 1, y.ndim) > MOST_TERMS:
        raise ValueError(
            f"with gaps, a polynomial may have at most {MOST_TERMS} terms, which order "
            f"{tree.order} in {y.ndim} dimensions exceeds: state a lower order"
        )
    # The paper's leaves, or without a model the least that have two samples to a degree.
    depth = len(levels(y.shape)) - 1
    leaf = (
        len(paper_levels(y.shape, tree.order if has_model else (2 * tree.order - 1).bit_length()))
        - 1
    )

    if is_lazy(y):
        from besovfit._dask.fit import filled

        parts = [filled(view, tree.order, leaf, sigma, has_model) for view in tree.views(y)]
        whole: Array = parts[0] + 1j * parts[1] if parts[1:] else parts[0]
        return whole.transpose(np.argsort(tree.axes).tolist())
    result = np.empty(y.shape, y.dtype)
    for view, out in zip(tree.views(y), tree.views(result), strict=True):
        tree.pyramid.fill_gaps(
            (view[None], (0,) * y.ndim), depth, leaf, 0, None, sigma, has_model, out[None], threads
        )
    return result
