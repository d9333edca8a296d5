"""Sums of the scaled bumps (143), which all the test functions are."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike

from besovfit._data import checks
from besovfit._data.arrays import Array, as_numeric

Function = Callable[[Array], ArrayLike]

# Gauss rules of three nodes on this many pieces along a bump give its norms to about 1%.
PIECES = 4


def bump(x: Array) -> Array:
    """The factor of phi along one axis: smooth, 1 at a half, and 0 outside (0, 1)."""
    # The least value of the divisor keeps the exponential clear of slow subnormal numbers.
    divisor = 2 * x * (1 - x)
    return np.asarray(np.exp(2 - 1 / np.maximum(divisor, 0.01)) * (divisor > 0.01))


@dataclass(frozen=True, eq=False)
class Layer:
    """Bumps on the division of the unit cube into `count` parts along each axis."""

    count: int
    height: float
    signs: Array  # one axis for each of the cube's; repeated if shorter than `count`
    only: int | None = None  # if given, just the cube with this index on every axis has a bump

    def values(self, axes: Sequence[Array]) -> Array:
        scaled = [x * self.count for x in axes]
        if self.only is not None:
            cells = [np.array(self.only)] * len(axes)
        else:
            cells = [np.floor(x).astype(np.int64) for x in scaled]
        factors = [bump(x - cell) for x, cell in zip(scaled, cells, strict=True)]
        factors[0] *= self.height
        signs = self.signs[tuple(cell % len(self.signs) for cell in cells)]
        return np.asarray(functools.reduce(np.multiply, factors) * signs)


@dataclass(frozen=True, eq=False)
class Bumps:
    """A test function on the unit cube: a constant plus layers of smooth bumps.

    It takes points as an `Estimate` does, with shape (..., d), or any shape in one dimension.

    Examples
    --------
    >>> import besovfit as bf
    >>> f = bf.theory.spread(bf.Besov(1.5, 2), d=2)
    >>> bool(f.grid(8)[1, 3] == f([1 / 8, 3 / 8]))
    True
    """

    name: str
    d: int
    layers: tuple[Layer, ...] = field(repr=False)
    constant: float = 0.0

    def __call__(self, points: ArrayLike) -> Array:
        where = np.asarray(as_numeric(points, "points"), np.float64)
        if self.d > 1 and where.shape[-1:] != (self.d,):
            raise ValueError(f"points must have shape (..., {self.d}), not {where.shape}")
        if not np.all((where >= 0) & (where <= 1)):
            raise ValueError("points must lie in the unit cube")
        return self.on_axes([where] if self.d == 1 else list(np.moveaxis(where, -1, 0)))[()]

    def grid(self, side: int) -> Array:
        """The values on the grid (14), with `side` samples along each axis."""
        return on_grid(self, checks.integer(side, "side", 1), self.d)

    def on_axes(self, axes: Sequence[Array]) -> Array:
        """The values at coordinates that are given axis by axis, and broadcast together."""
        total = np.full(np.broadcast_shapes(*(x.shape for x in axes)), self.constant)
        for layer in self.layers:
            total += layer.values(axes)
        return total

    def detail(self, boxes: Array) -> Array:
        """For boxes of shape (n, d, 2), the width on which this looks like a polynomial."""
        width = np.full(len(boxes), np.inf)
        for layer in self.layers:
            meets = np.full(len(boxes), True)
            if layer.only is not None:
                low, high = np.moveaxis(boxes * layer.count - layer.only, -1, 0)
                meets = np.all((low < 1) & (high > 0), axis=1)
            width[meets] = np.minimum(width[meets], 1 / (PIECES * layer.count))
        return width

    def __mul__(self, factor: float) -> "Bumps":
        layers = tuple(replace(layer, height=layer.height * factor) for layer in self.layers)
        return replace(self, layers=layers, constant=self.constant * factor)

    __rmul__ = __mul__


def evaluate(function: Function, axes: Sequence[Array]) -> Array:
    """Any function of points, at coordinates that are given axis by axis."""
    if isinstance(function, Bumps):
        if function.d != len(axes):
            raise ValueError(f"{function.name} has {function.d} axes, not {len(axes)}")
        return function.on_axes(axes)
    full = np.broadcast_arrays(*axes)
    points = full[0].ravel() if len(axes) == 1 else np.stack(full, -1).reshape(-1, len(axes))
    values = np.asarray(function(points))
    if values.shape not in ((), (len(points),)):
        raise ValueError(
            f"a function must give one value for each point, but for points of shape "
            f"{points.shape} it gave shape {values.shape}"
        )
    return np.broadcast_to(values, len(points)).reshape(full[0].shape)


def on_grid(function: Function, side: int, d: int) -> Array:
    return evaluate(function, np.ix_(*[np.arange(side) / side] * d))
