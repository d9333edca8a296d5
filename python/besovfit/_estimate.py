"""`Estimate`: the function that `fit` returns."""

import math
import os
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from besovfit._data import checks, passes
from besovfit._data.arrays import Array
from besovfit._data.workers import thread_count
from besovfit._fit import storage, times
from besovfit._fit.model import Besov
from besovfit._fit.record import Record


class Estimate:
    """A function on a box, made by `fit`, `fit_scattered` or `load`.

    It is a spline whose knots are dense only where they are needed, or with a model the paper's
    piecewise polynomial.

    Examples
    --------
    >>> import numpy as np, besovfit as bf
    >>> f = bf.fit(np.arange(100.0) ** 2, sigma=0, spacing=1)
    >>> print(f(2.5).round(6), f(2.5, nu=1).round(6), round(f.integral((0, 3)), 6))
    6.25 5.0 9.0
    """

    def __init__(self, record: Record, threads: int | None = None) -> None:
        self._record = record
        self._function, self._rulers = record.function, record.rulers
        self._threads = threads

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the sample grid."""
        return tuple(ruler.samples for ruler in self._rulers)

    @property
    def bounds(self) -> Array:
        """The closed box on which this is defined: (low, high) for each axis.

        Times count in seconds from the first that was given.
        """
        return self._coordinates(self._box)

    @property
    def sigma(self) -> float:
        """The noise level that was given or estimated."""
        return self._record.sigma

    @property
    def order(self) -> int:
        """The degree is below this: along each axis, or with a model in total."""
        return self._function.order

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
        return self._function.kept.keys.size

    @property
    def terms(self) -> Array:
        """The degrees along each axis of the basis functions that `coefficients` refers to."""
        return self._function.terms

    def __call__(self, points: ArrayLike, nu: int | Sequence[int] | None = None) -> Array:
        """Values, or the derivative of order `nu` along each axis, at `points`.

        `points` has shape (..., d), or any shape in one dimension. Along an axis of times they may
        be times, and a derivative is per second. A periodic axis wraps round.
        """
        d = len(self.shape)
        orders = checks.derivative_orders(0 if nu is None else nu, d)
        if (needed := self._function.order_for(orders)) > self.order:
            raise ValueError(
                f"this estimate has order {self.order}, too low for the derivative nu={nu}: "
                f"fit with order={needed} or more"
            )
        where = times.as_coordinates(points, [ruler.epoch for ruler in self._rulers], "points")
        if where.dtype.kind == "c":
            raise TypeError("points must be real, not complex")
        if d > 1 and where.shape[-1:] != (d,):
            raise ValueError(f"points must have shape (..., {d}), not {where.shape}")
        rows = np.asarray(where).reshape(-1, d)
        values, threads = np.empty(len(rows), self._record.dtype), thread_count(self._threads)
        outside = self._function.evaluate(rows, self._rulers, orders, values, threads)
        if outside is not None:
            raise ValueError(
                f"points must lie in the box {self.bounds.tolist()}, "
                f"and {rows[outside].astype(float).tolist()} is outside it"
            )
        return values.reshape(where.shape if d == 1 else where.shape[:-1])[()]

    def grid(self, shape: int | Sequence[int] | None = None) -> Array:
        """Values at the samples, in their order, or on an even grid of some `shape` over the box.

        Such a grid ends at the last sample if the box does, and otherwise a step before its end.
        """
        size, positions = self.shape, [ruler.of_samples() for ruler in self._rulers]
        if shape is not None:
            entries = checks.per_axis(shape, len(size), "shape")
            size = tuple(checks.integer(n, "shape", 1) for n in entries)
            positions = [ruler.evenly(n) for ruler, n in zip(self._rulers, size, strict=True)]
        places = {}
        for axis, along in enumerate(positions):
            if along is not None and np.any(along[1:] < along[:-1]):
                positions[axis], places[axis] = np.unique(along, return_inverse=True)
        counts = [n if x is None else len(x) for x, n in zip(positions, size, strict=True)]
        values, threads = np.empty(counts, self._record.dtype), thread_count(self._threads)
        self._function.on_grid(positions, values, threads)
        for axis, sources in places.items():
            values = passes.take(values, sources, axis, threads)
        return values

    def integral(self, bounds: ArrayLike | None = None) -> float | complex:
        """The integral over the box, or over `bounds`: (from, to) for each axis."""
        origin, step = np.array([ruler[:2] for ruler in self._rulers]).T
        (low, high), scale = self._box.T, math.prod(np.abs(step).tolist())
        if bounds is not None:
            limits = self._limits(bounds)
            low, high = np.sort((limits.T - origin) / step, axis=0)
            scale *= (-1) ** np.count_nonzero(limits[:, 1] < limits[:, 0])
        parts = self._function.integrals(low.tolist(), high.tolist(), thread_count(self._threads))
        return float(scale * parts[0]) if len(parts) == 1 else complex(scale * complex(*parts))

    def _limits(self, bounds: ArrayLike) -> Array:
        box, d = self.bounds, len(self.shape)
        epochs = [ruler.epoch for ruler in self._rulers]
        limits = np.atleast_2d(times.as_coordinates(bounds, epochs, "bounds", axis=0))
        if limits.shape != (d, 2) or limits.dtype.kind == "c":
            raise ValueError(f"bounds must be a real (from, to) for each of {d} axes: {bounds!r}")
        # A few roundings, so that limits which were computed as the box was still lie in it. A
        # periodic axis goes on for as long as a step can be told from the next.
        slack = 4 * np.spacing(np.abs(box).sum(axis=1, keepdims=True))
        slack += [[ruler.is_periodic * abs(ruler.step) / math.ulp(1)] for ruler in self._rulers]
        if not np.all((limits >= box[:, :1] - slack) & (limits <= box[:, 1:] + slack)):
            raise ValueError(f"bounds {limits.tolist()} reach outside the box {box.tolist()}")
        return limits

    def coefficients(self, level: int) -> Array:
        """What one level adds to the coarser ones: with a model, the kept differences (67).

        The shape is the level's cells, then `terms`. Each term has a mean square of 1 over its
        cell: over the samples with a model, as in (39), and otherwise as a Legendre polynomial.
        """
        level = checks.integer(level, "level", 0, len(self._record.thresholds) - 1)
        return self._function.coefficients(level, thread_count(self._threads))

    def cells(self) -> Array:
        """The boxes on which this is one polynomial, shape (cells, d, 2): the `bounds` of each."""
        cells = self._function.cells(thread_count(self._threads))
        extents = self._box[:, 1:]
        is_inside = np.all((cells[..., :1] < extents) | (extents == 0), axis=(1, 2))
        return self._coordinates(np.minimum(cells[is_inside], extents))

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

    @property
    def _box(self) -> Array:
        """In steps."""
        return np.array([(ruler.start, ruler.extent) for ruler in self._rulers], float)

    def _coordinates(self, steps: Array) -> Array:
        origin, step = np.array([ruler[:2] for ruler in self._rulers]).T[..., None]
        return np.sort(origin + steps * step)


def load(path: str | os.PathLike[str]) -> Estimate:
    """Read a file that `Estimate.save` wrote. No code in it is run."""
    return Estimate(storage.read(path))
