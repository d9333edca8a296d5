"""Gaps in `fit` get the values of least squares on what was observed: see cpp/fit/gaps.hpp."""

import math

from besovfit._data import passes
from besovfit._data.arrays import Array, all_missing, not_finite
from besovfit._fit.backend import Backend, Filling
from besovfit._fit.levels import paper_levels
from besovfit._fit.tree import Tree

# Each cell holds the square of this many numbers, and takes their cube in time.
MOST_TERMS = 256


def completed(y: Array, sigma: float, order: int, backend: Backend) -> Array:
    """`y`, which is not all finite, with its NaN replaced."""
    found = passes.scan(y, backend.threads)
    if found.has_infinity or not found.gaps:
        raise not_finite(y)
    if found.low > found.high:
        raise all_missing()
    tree = Tree.over(y.shape, order)
    if math.comb(y.ndim + tree.order - 1, y.ndim) > MOST_TERMS:
        raise ValueError(
            f"with gaps, a polynomial may have at most {MOST_TERMS} terms, which order "
            f"{tree.order} in {y.ndim} dimensions exceeds: state a lower order"
        )
    leaf = len(paper_levels(y.shape, order)) - 1
    return backend.filled(y, tree, Filling(leaf, sigma, exact_leaves=True))
