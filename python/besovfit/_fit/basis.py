"""The nested knots of a spline: see cpp/spline/knots.hpp and basis.hpp."""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from besovfit import _core
from besovfit._data.arrays import Array, Shape
from besovfit._fit.frame import EVEN


class Axis(NamedTuple):
    """The finest cells along one axis, which tile [low, high]. Lengths are in steps."""

    order: int
    cells: int
    low: float
    high: float
    is_periodic: bool = False
    breaks: Array | None = None  # between the cells, unless the sites are 0, 1, 2 and so on

    @classmethod
    def over_nodes(
        cls, count: int, order: int, extent: float | None = None, *, is_periodic: bool = False
    ) -> "Axis":
        """For the sites 0 to count - 1, in a box that by default ends at the last."""
        order, high = min(order, count), max(count - 1 if extent is None else extent, 1)
        cells = count if order % 2 else math.floor(high)
        low = -0.5 if is_periodic and order % 2 else 0.0
        return cls(order, cells, low, low + high, is_periodic)

    @classmethod
    def over_sites(cls, sites: Array, order: int, high: float, *, is_periodic: bool) -> "Axis":
        """For distinct ascending sites from 0, in a box that may end after the last."""
        points = _core.graded(np.append(sites, high) if sites[-1] < high else sites)
        order = min(order, len(sites))
        if order % 2 == 0:
            return cls(order, len(points) - 1, 0.0, high, is_periodic, points[1:-1])
        middles = (points[1:] + points[:-1]) / 2
        if not is_periodic:
            return cls(order, len(points), 0.0, high, False, middles)
        last = float(middles[-1])
        return cls(order, len(middles), last - high, last, True, middles[:-1])

    def cells_at(self, shift: int) -> int:
        """On the level whose cells join 2^shift of these."""
        return max((self.cells + (1 << shift) // 2) >> shift, 1)

    def edges(self, shift: int, cells: Array) -> Array:
        """Where some cells of that level begin."""
        is_inner = (cells > 0) & (cells < self.cells_at(shift))
        edges, finest = np.where(cells > 0, float(self.high), self.low), cells[is_inner] << shift
        edges[is_inner] = (
            finest - self.order % 2 / 2 if self.breaks is None else self.breaks[finest - 1]
        )
        return edges


class Basis:
    """Level 0 is one cell, and level `depth` has the axes' own cells.

    A B-spline has the same key in every basis whose axes have 2^k times as many even cells.
    """

    def __init__(self, axes: Sequence[Axis]) -> None:
        self.axes = tuple(axes)
        self.depth = (max(axis.cells for axis in axes) - 1).bit_length()

    def __reduce__(self) -> tuple[type, tuple[object]]:
        return Basis, (self.axes,)

    @functools.cached_property
    def core(self) -> _core.SplineBasis:
        return _core.SplineBasis(
            [
                _core.SplineAxis(*axis[:-1], EVEN if axis.breaks is None else axis.breaks)
                for axis in self.axes
            ]
        )

    def cells(self, level: int) -> Shape:
        return tuple(axis.cells_at(self.depth - level) for axis in self.axes)
