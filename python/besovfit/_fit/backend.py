"""What `fit` asks of whatever holds the samples, and the answer for arrays in memory."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from besovfit import _core
from besovfit._data.arrays import Array, Shape
from besovfit._fit.kept import Kept
from besovfit._fit.survey import Survey
from besovfit._fit.tree import Tree
from besovfit._noise.excerpt import Excerpt


class Filling(NamedTuple):
    """How gaps are filled: see cpp/fit/gaps.hpp."""

    leaf: int  # the finest level that has polynomials
    sigma: float
    exact_leaves: bool

    def below(self, polynomials: Array | None) -> _core.Filling:
        """From those of a level, or with None from the root."""
        return _core.Filling(above=polynomials, sigma=self.sigma, exact_leaves=self.exact_leaves)


class Analysis(Protocol):
    """The differences of one real array: see cpp/fit/analysis.hpp."""

    def survey(self, unit: float, floors: Sequence[float]) -> Survey: ...

    def threshold(self, thresholds: Sequence[float]) -> Kept: ...


class Backend(Protocol):
    threads: int

    def excerpt(self, y: Array) -> Excerpt: ...

    def analysis(self, view: Array, tree: Tree) -> Analysis:
        """Of one of `tree.views(y)`."""

    def filled(self, y: Array, tree: Tree, filling: Filling) -> Array:
        """`y` with its NaN replaced."""


def window_on(samples: Array, origin: Shape | None = None) -> _core.Window:
    return _core.Window(layers=samples[None], origin=origin or (0,) * samples.ndim)


class CoreAnalysis:
    """An `Analysis` of cells in memory. Its results, unlike the core's, can be pickled."""

    def __init__(
        self, tree: Tree, cells: _core.Window, *, fine: int, coarse: int, threads: int
    ) -> None:
        self._core = _core.Analysis(tree.core, cells, fine=fine, coarse=coarse)
        self._threads = threads

    def survey(self, unit: float, floors: Sequence[float]) -> Survey:
        found = self._core.survey(unit, floors, threads=self._threads)
        return Survey(found.bulks, found.squares, found.counts)

    def threshold(self, thresholds: Sequence[float]) -> Kept:
        kept = self._core.threshold(thresholds, threads=self._threads)
        return Kept(kept.keys, kept.values)

    def top(self) -> Array:
        """The polynomials of level `coarse`, as (term, cell), after either step."""
        return self._core.top()


class InMemory:
    """The `Backend` for NumPy arrays."""

    def __init__(self, threads: int) -> None:
        self.threads = threads

    def excerpt(self, y: Array) -> Excerpt:
        return Excerpt(y.shape, y)

    def analysis(self, view: Array, tree: Tree) -> Analysis:
        return CoreAnalysis(tree, window_on(view), fine=tree.depth, coarse=0, threads=self.threads)

    def filled(self, y: Array, tree: Tree, filling: Filling) -> Array:
        result = np.empty(y.shape, y.dtype)
        for view, out in zip(tree.views(y), tree.views(result), strict=True):
            cells = _core.GappedCells(window_on(view), fine=tree.depth, leaf=filling.leaf, coarse=0)
            tree.core.fill_gaps(cells, filling.below(None), out=out[None], threads=self.threads)
        return result
