"""`Estimate`: the function that `fit` returns."""

import functools
import os
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from besovfit import _core
from besovfit._data import checks
from besovfit._data.arrays import Array, as_numeric, real_parts
from besovfit._data.workers import thread_count
from besovfit._fit import storage
from besovfit._fit.levels import levels
from besovfit._fit.model import Besov


class Estimate:
    """A piecewise polynomial on an adaptive dyadic partition of a box. Made by `fit` or `load`.

    Examples
    --------
    >>> import numpy as np, besovfit as bf
    >>> f = bf.fit(np.arange(100.0) ** 2, sigma=0, spacing=1)
    >>> print(f(2.5).round(6), f(2.5, nu=1).round(6), round(f.integral((0, 3)), 6))
    6.25 5.0 9.0
    """

    def __init__(self, record: storage.Record, threads: int | None = None) -> None:
        self._record = record
        self._tree = record.tree
        self._threads = threads

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the sample grid."""
        return self._tree.shape

    @property
    def bounds(self) -> Array:
        """The closed box on which this is defined: (low, high) for each axis."""
        return self._coordinates(np.array([(0, n) for n in self.shape]))

    @property
    def sigma(self) -> float:
        """The noise level that was given or estimated."""
        return self._record.sigma

    @property
    def order(self) -> int:
        """Polynomials have a total degree below this."""
        return self._tree.order

    @property
    def model(self) -> Besov | None:
        """The model, with the radius that was used."""
        return self._record.model

    @property
    def q(self) -> float:
        """The norm that the thresholds were chosen for."""
        return self._record.q

    @property
    def beta(self) -> float | None:
        """The beta of (105); None without a model and outside the primary case."""
        return self._record.beta

    @property
    def thresholds(self) -> Array:
        """The threshold of each level, in the units of `coefficients`, for a full cell."""
        return np.array(self._record.thresholds)

    @property
    def n_coefficients(self) -> int:
        """How many coefficients were kept."""
        return self._record.kept.keys.size

    @property
    def terms(self) -> Array:
        """The degrees along each axis of the basis functions that `coefficients` refers to."""
        return np.unique(self._core_terms(), axis=0)

    def __call__(self, points: ArrayLike, nu: int | Sequence[int] | None = None) -> Array:
        """Values, or the derivative of order `nu` along each axis, at `points`.

        `points` has shape (..., d), or any shape in one dimension.
        """
        d = len(self.shape)
        orders = checks.derivative_orders(0 if nu is None else nu, d)
        if sum(orders) >= self.order:
            raise ValueError(
                f"this estimate has order {self.order}, too low for the derivative nu={nu}: "
                f"fit with order={sum(orders) + 1} or more"
            )
        where = as_numeric(points, "points")
        if where.dtype.kind == "c":
            raise TypeError("points must be real, not complex")
        if d > 1 and where.shape[-1:] != (d,):
            raise ValueError(f"points must have shape (..., {d}), not {where.shape}")
        rows, derivative = np.asarray(where).reshape(-1, d), self._tree.inward(orders)
        values = np.empty(len(rows), self._record.dtype)
        threads = thread_count(self._threads)
        for function, out in zip(self._functions, real_parts(values), strict=True):
            outside = function.evaluate(
                rows, self._frame, derivative=derivative, out=out, threads=threads
            )
            if outside is not None:
                raise ValueError(
                    f"points must lie in the box {self.bounds.tolist()}, "
                    f"and {rows[outside].astype(float).tolist()} is outside it"
                )
        return values.reshape(where.shape if d == 1 else where.shape[:-1])[()]

    def grid(self, shape: int | Sequence[int] | None = None) -> Array:
        """Values on the sample grid, or on a grid of another `shape` over the same box."""
        size = self.shape
        if shape is not None:
            entries = checks.per_axis(shape, len(size), "shape")
            size = tuple(checks.integer(n, "shape", 1) for n in entries)
        values = np.empty(size, self._record.dtype)
        kept, threads = self._record.kept, thread_count(self._threads)
        if size == self.shape:
            for part, out in zip(kept.parts(), self._tree.views(values), strict=True):
                self._tree.core.synthesise(part, out=out, threads=threads)
        else:
            for function, out in zip(self._functions, self._tree.views(values), strict=True):
                function.resample(out=out, threads=threads)
        return values

    def integral(self, bounds: ArrayLike | None = None) -> float | complex:
        """The integral over the box, or over `bounds`: (from, to) for each axis."""
        box, d = self.bounds, len(self.shape)
        limits = box if bounds is None else np.atleast_2d(as_numeric(bounds, "bounds"))
        if limits.shape != (d, 2) or limits.dtype.kind == "c":
            raise ValueError(f"bounds must be a real (from, to) for each of {d} axes: {bounds!r}")
        # A few roundings, so that limits which were computed as the box was still lie in it.
        slack = 4 * np.spacing(np.abs(box).sum(axis=1, keepdims=True))
        if not np.all((limits >= box[:, :1] - slack) & (limits <= box[:, 1:] + slack)):
            raise ValueError(f"bounds {limits.tolist()} reach outside the box {box.tolist()}")
        origin, spacing = np.array([self._record.origin, self._record.spacing])
        low, high = map(self._tree.inward, np.sort((limits.T - origin) / spacing, axis=0).tolist())
        scale = float(np.prod(np.where(limits[:, 1] < limits[:, 0], -1, 1) * np.abs(spacing)))
        parts = [scale * function.integral(low, high) for function in self._functions]
        return parts[0] if len(parts) == 1 else complex(*parts)

    def coefficients(self, level: int) -> Array:
        """The kept differences (67) of one level, with zeros for the rest.

        The shape is the level's cells, then `terms`. The basis is orthonormal under (39).
        """
        level = checks.integer(level, "level", 0, len(self._record.thresholds) - 1)
        side, cells, _, _ = levels(self.shape)[level]
        kept, core, terms = self._record.kept, self._tree.core, self._core_terms()
        first = core.first_key(level)
        on_level = slice(*kept.keys.searchsorted([first, core.first_key(level + 1)]))
        dense = np.zeros((*self._tree.inward(cells), len(terms)), kept.values.dtype)
        dense.ravel()[kept.keys[on_level] - first] = kept.values[on_level]
        # To the user's order of axes, and the order of `terms`.
        dense = dense.transpose(*np.argsort(self._tree.axes), -1)[..., np.lexsort(terms.T[::-1])]
        # The core's basis has a unit sum of squares over a cell, and (39) a unit mean.
        lengths = np.ix_(*(np.minimum(n - np.arange(0.0, n, side), side) for n in self.shape))
        return np.asarray(dense / np.sqrt(functools.reduce(np.multiply, lengths))[..., None])

    def cells(self) -> Array:
        """The cells of the partition, shape (cells, d, 2): the `bounds` of each."""
        pieces = self._tree.core.pieces(self._record.kept.parts()[0])  # rows of (level, *cell)
        side = levels(self.shape)[0].side >> pieces[:, :1]
        first = self._tree.outward(pieces[:, 1:]) * side
        return self._coordinates(np.stack([first, np.minimum(first + side, self.shape)], axis=-1))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write this to `path`, whole or not at all. `besovfit.load` reads it back."""
        storage.write(self._record, path)

    def __repr__(self) -> str:
        how = "no model" if self.model is None else repr(self.model)
        return (
            f"<Estimate of {' x '.join(map(str, self.shape))} {self._record.dtype} samples: "
            f"order {self.order}, sigma {self.sigma:.4g}, {how}, "
            f"{self.n_coefficients:,} coefficients>"
        )

    def __getstate__(self) -> dict[str, Array]:
        return storage.pack(self._record)

    def __setstate__(self, state: dict[str, Array]) -> None:
        Estimate.__init__(self, storage.unpack(state))

    def _coordinates(self, indices: Array) -> Array:
        origin, spacing = np.array([self._record.origin, self._record.spacing])[..., None]
        return np.sort(origin + indices * spacing)

    def _core_terms(self) -> Array:
        return self._tree.outward(np.array(self._tree.core.terms())[:, : len(self.shape)])

    @functools.cached_property
    def _frame(self) -> _core.Frame:
        tree, record = self._tree, self._record
        origin, spacing = tree.inward(record.origin), tree.inward(record.spacing)
        return _core.Frame(origin=origin, spacing=spacing, columns=tree.axes)

    @functools.cached_property
    def _functions(self) -> list[_core.Function]:
        kept, threads = self._record.kept, thread_count(self._threads)
        return [
            _core.Function(self._tree.core, part, tame=self.model is None, threads=threads)
            for part in kept.parts()
        ]


def load(path: str | os.PathLike[str]) -> Estimate:
    """Read a file that `Estimate.save` wrote. No code in it is run."""
    return Estimate(storage.read(path))
