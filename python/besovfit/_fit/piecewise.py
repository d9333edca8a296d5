"""`Piecewise`: the polynomials on a dyadic partition that the paper's estimator gives."""

import functools
from collections.abc import Sequence

import numpy as np

from besovfit import _core
from besovfit._data.arrays import Array, Shape, real_parts
from besovfit._fit.frame import Ruler, frame_in_core, sites_in_core
from besovfit._fit.kept import Kept
from besovfit._fit.levels import levels
from besovfit._fit.tree import Tree


class Piecewise:
    """Lengths are in steps. One that release 0.1 fitted without a model is `tame`: see
    cpp/fit/function.hpp."""

    def __init__(self, tree: Tree, kept: Kept, *, tame: bool = False, sigma: float = 0.0) -> None:
        """The noise level `sigma` tells whether single precision will do for a float32 grid."""
        self.sigma = sigma
        self.tree, self.kept, self.order, self._tame = tree, kept, tree.order, tame
        self._functions: list[_core.Function] = []

    @property
    def terms(self) -> Array:
        return np.unique(self._core_terms(), axis=0)

    def order_for(self, derivative: Shape) -> int:
        return sum(derivative) + 1

    def _core_terms(self) -> Array:
        return self.tree.outward(np.array(self.tree.core.terms())[:, : len(self.tree.shape)])

    def _in_core(self, threads: int) -> list[_core.Function]:
        self._functions = self._functions or [
            _core.Function(self.tree.core, part, tame=self._tame, threads=threads)
            for part in self.kept.parts()
        ]
        return self._functions

    def evaluate(
        self, points: Array, rulers: Sequence[Ruler], derivative: Shape, out: Array, threads: int
    ) -> int | None:
        frame, derivative = frame_in_core(rulers, self.tree.axes), self.tree.inward(derivative)
        for function, part in zip(self._in_core(threads), real_parts(out), strict=True):
            outside = function.evaluate(points, frame, derivative, part, threads)
        return outside

    def on_grid(self, positions: Sequence[Array | None], out: Array, threads: int) -> None:
        tree = self.tree
        if out.shape == tree.shape and all(along is None for along in positions):
            for kept, part in zip(self.kept.parts(), tree.views(out), strict=True):
                tree.core.synthesise(kept, self.sigma, out=part, threads=threads)
            return
        sites = tree.inward(sites_in_core(positions, out.shape))
        for function, part in zip(self._in_core(threads), tree.views(out), strict=True):
            function.on_grid(sites, part, threads)

    def integrals(self, low: list[float], high: list[float], threads: int) -> list[float]:
        limits = self.tree.inward(low), self.tree.inward(high)
        return [function.integral(*limits) for function in self._in_core(threads)]

    def coefficients(self, level: int, threads: int) -> Array:
        tree, terms = self.tree, self._core_terms()
        side, cells, _, _ = levels(tree.shape)[level]
        first = tree.core.first_key(level)
        keys, values = self.kept.between(first, tree.core.first_key(level + 1))
        dense = np.zeros((*tree.inward(cells), len(terms)), values.dtype)
        dense.ravel()[keys - first] = values
        # To the user's order of axes, and the order of `terms`.
        dense = dense.transpose(*np.argsort(tree.axes), -1)[..., np.lexsort(terms.T[::-1])]
        # The core's basis has a unit sum of squares over a cell, and (39) a unit mean.
        lengths = np.ix_(*(np.minimum(n - np.arange(0.0, n, side), side) for n in tree.shape))
        return np.asarray(dense / np.sqrt(functools.reduce(np.multiply, lengths))[..., None])

    def cells(self, threads: int) -> Array:
        tree = self.tree
        pieces = tree.core.pieces(self.kept.parts()[0], threads)  # rows of (level, *cell)
        side = levels(tree.shape)[0].side >> pieces[:, :1]
        first = tree.outward(pieces[:, 1:]) * side
        return np.stack([first, np.minimum(first + side, tree.shape)], axis=-1)
