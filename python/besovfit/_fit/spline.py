"""`Spline`: a sum of the B-splines that were kept on all levels. This is `fit` without a model."""

import itertools
from collections.abc import Sequence

import numpy as np

from besovfit import _core
from besovfit._data.arrays import Array, Shape, real_parts
from besovfit._fit.basis import Axis, Basis
from besovfit._fit.frame import Ruler, frame_in_core, sites_in_core
from besovfit._fit.kept import Kept


class Spline:
    """Its methods are those of `Piecewise`. Lengths are in steps."""

    def __init__(self, basis: Basis, kept: Kept, order: int | None = None) -> None:
        """The `order` that was asked for may be more than an axis has samples for."""
        self.basis, self.kept = basis, kept
        self.order = order or max(axis.order for axis in basis.axes)
        self._functions: list[_core.SplineFunction] = []

    @property
    def terms(self) -> Array:
        return np.array(list(np.ndindex(*(axis.order for axis in self.basis.axes))))

    @property
    def finest_level(self) -> int:
        """Of those that keep anything."""
        return max(k for k in range(self.basis.depth + 1) if not k or len(self._on_level(k).keys))

    def order_for(self, derivative: Shape) -> int:
        return max(derivative) + 1

    def _in_core(self, threads: int) -> list[_core.SplineFunction]:
        self._functions = self._functions or [
            _core.SplineFunction(self.basis.core, part, threads) for part in self.kept.parts()
        ]
        return self._functions

    def evaluate(
        self, points: Array, rulers: Sequence[Ruler], derivative: Shape, out: Array, threads: int
    ) -> int | None:
        frame = frame_in_core(rulers, tuple(range(len(rulers))))
        for function, part in zip(self._in_core(threads), real_parts(out), strict=True):
            outside = function.evaluate(points, frame, derivative, part, threads)
        return outside

    def on_grid(self, positions: Sequence[Array | None], out: Array, threads: int) -> None:
        sites = sites_in_core(positions, out.shape)
        for k, (kept, part) in enumerate(zip(self.kept.parts(), real_parts(out), strict=True)):
            if not self.basis.core.synthesise(kept, sites, part, threads):
                self._in_core(threads)[k].on_grid(sites, part, threads)

    def integrals(self, low: list[float], high: list[float], threads: int) -> list[float]:
        return [self.basis.core.integral(part, low, high) for part in self.kept.parts()]

    def _on_level(self, level: int) -> Kept:
        return self.kept.between(*map(self.basis.core.first_key, (level, level + 1)))

    def coefficients(self, level: int, threads: int) -> Array:
        """In each cell's Legendre polynomials, by a Gauss rule."""
        basis, nodes, projections = self.basis, [], []
        for axis, count in zip(basis.axes, basis.cells(level), strict=True):
            t, weights = np.polynomial.legendre.leggauss(axis.order)
            edges = axis.edges(basis.depth - level, np.arange(count + 1))
            nodes.append((edges[:-1, None] + np.diff(edges)[:, None] * (t + 1) / 2).ravel())
            polynomials = np.polynomial.legendre.legvander(t, axis.order - 1)
            projections.append(weights[:, None] * polynomials * np.sqrt(np.arange(len(t)) + 0.5))
        values = np.empty([len(along) for along in nodes], self.kept.values.dtype)
        Spline(basis, self._on_level(level)).on_grid(nodes, values, threads)
        sides = zip(basis.cells(level), map(len, projections), strict=True)
        values = values.reshape(*itertools.chain(*sides))
        for a, projection in enumerate(projections):
            values = np.tensordot(values, projection / np.sqrt(2), (a + 1, 0))
        return values.reshape(*basis.cells(level), -1)

    def cells(self, threads: int) -> Array:
        """A cell is split if a B-spline of a finer level reaches it."""
        basis, leaves = self.basis, []
        split = np.empty((0, len(basis.axes)), np.int64)
        for level in range(basis.depth, -1, -1):
            # Each set of cells here is the rows of their indices.
            counts, above = basis.cells(level), basis.cells(max(level - 1, 0))
            parents = np.minimum(np.vstack([split, self._reached(level)]) // 2, np.array(above) - 1)
            parents = _distinct(parents, above)
            present = _children(parents, above, counts)
            own, others = (np.ravel_multi_index(each.T, counts) for each in (present, split))
            is_split = np.isin(own, others)
            ends = present[~is_split].T[..., None] + [0, 1]
            edges = map(Axis.edges, basis.axes, itertools.repeat(basis.depth - level), ends)
            leaves.append(np.stack(list(edges), axis=1))
            split = parents
        return _unwrapped(np.concatenate(leaves[::-1]), basis.axes)

    def _reached(self, level: int) -> Array:
        basis, counts = self.basis, self.basis.cells(level)
        if level == 0:
            return np.zeros((1, len(counts)), np.int64)
        places = self._on_level(level).keys - basis.core.first_key(level)
        shape = basis.core.splines(level)
        cells = np.stack(np.unravel_index(places, shape), axis=-1)
        for a, axis in enumerate(basis.axes):
            cells = np.repeat(cells, axis.order, axis=0)
            moved = cells[:, a] - np.resize(np.arange(axis.order), len(cells))
            cells[:, a] = moved % counts[a] if axis.is_periodic else moved.clip(0, counts[a] - 1)
            cells = _distinct(cells, shape)
        return cells


def _distinct(cells: Array, counts: Sequence[int]) -> Array:
    places = np.sort(np.ravel_multi_index(cells.T, counts))
    return np.stack(np.unravel_index(places[np.diff(places, prepend=-1) > 0], counts), axis=-1)


def _children(cells: Array, counts: Shape, finer: Shape) -> Array:
    """The last cell along an axis has from one to three."""
    for a, (count, fine) in enumerate(zip(counts, finer, strict=True)):
        numbers = np.where(cells[:, a] < count - 1, 2, fine - 2 * (count - 1))
        cells = np.repeat(cells, numbers, axis=0)
        within = np.arange(len(cells)) - np.repeat(np.cumsum(numbers) - numbers, numbers)
        cells[:, a] = 2 * cells[:, a] + within
    return cells


def _unwrapped(boxes: Array, axes: Sequence[Axis]) -> Array:
    """A periodic cell that begins before the box has that part at the box's other end."""
    for a, axis in enumerate(axes):
        if not axis.is_periodic:
            continue
        before = boxes[boxes[:, a, 0] < 0]
        before[:, a] = axis.high, axis.high - axis.low
        boxes[:, a] = boxes[:, a].clip(0)
        boxes = np.concatenate([boxes, before])
    return boxes
