"""From values on a grid to the few B-splines that follow them: see cpp/spline/compression.hpp."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from besovfit import _core
from besovfit._data import passes
from besovfit._data.arrays import Array, Shape, real_parts
from besovfit._fit.basis import Axis, Basis
from besovfit._fit.frame import sites_in_core
from besovfit._fit.kept import Kept, from_parts
from besovfit._fit.seminorm import Resolution

# These four are those of cpp/spline/selection.hpp and activity.hpp, in units of the noise. With
# them the error on the scenes of `bench/splines.py` is at most 4% above that of `denoise`;
# lower ones keep more of its wrinkles, and so more coefficients of smooth data.
SHARE = 0.17
HIGHEST_BAR, LOWEST_BAR = 0.4, 0.05
FADING = 0.02, 0.02, 0.05  # for one axis, two, and more
# Least squares on B-splines magnify rounding by about this much along each axis.
ROUNDING_PER_AXIS = 4.0
# A polynomial is determined well if nowhere in the box its variance is more than this many times
# that of the mean. Even sites give a quintic 36, and their first and last tenths give a cubic 60.
MOST_VARIANCE = 1000.0
# Enough sites to judge that by, and enough places to look.
JUDGED_SITES, JUDGED_PLACES = 2048, 33

Box = list[tuple[int, int]]


class Tolerance(NamedTuple):
    unit: float  # the noise of a sample whose weight is 1
    least_level: float  # no sample counts as less noisy
    rounding: float  # of the sums that make a coefficient

    @classmethod
    def of(cls, values: Array, sigma: float, threads: int, few: Array | None = None) -> "Tolerance":
        """`few` are some of the values."""
        unit, rounding = Resolution.of(values, sigma, threads, few)
        least = min(Resolution.of(values, 0, threads, few).unit, unit)
        return cls(unit, least, 2 * ROUNDING_PER_AXIS**values.ndim * rounding)

    def in_core(self, d: int) -> _core.Tolerance:
        bars = HIGHEST_BAR, LOWEST_BAR, FADING[min(d, len(FADING)) - 1]
        if self.unit <= self.least_level:  # without noise there are no wrinkles to drop
            bars = 0, 0, 0
        return _core.Tolerance(self.unit, SHARE, self.rounding, _core.Bars(*bars))


def thresholds(basis: Basis, sigma: float, samples: int | None = None) -> tuple[float, ...]:
    """For each level, the least size that is kept, as a root mean square over one cell."""
    samples = samples or math.prod(basis.cells(basis.depth))
    shares = (math.prod(basis.cells(level)) / samples for level in range(1, basis.depth + 1))
    return 0.0, *(SHARE * sigma * math.sqrt(share) for share in shares)


def _root_order(axis: Axis, sites: Array | None) -> int:
    """Of the polynomials that level 0 may fit freely."""
    if axis.is_periodic:
        return 1
    if sites is None:
        return axis.order
    few = sites[np.linspace(0, len(sites) - 1, min(len(sites), JUDGED_SITES)).astype(int)]
    at_sites, anywhere = (
        np.polynomial.legendre.legvander(t, axis.order - 1)
        for t in (
            2 * (few - axis.low) / (axis.high - axis.low) - 1,
            np.linspace(-1, 1, JUDGED_PLACES),
        )
    )
    triangle = np.asarray(np.linalg.qr(at_sites, mode="r"))
    # The polynomials that are orthonormal on the sites, by rising degree.
    variance = np.zeros(JUDGED_PLACES)
    for degree in range(axis.order):
        rest = anywhere[:, degree] - anywhere[:, :degree] @ triangle[:degree, degree]
        if np.any(rest**2 >= triangle[degree, degree] ** 2 * (MOST_VARIANCE / len(few) - variance)):
            return degree
        anywhere[:, degree] = rest / triangle[degree, degree]
        variance += anywhere[:, degree] ** 2
    return axis.order


class Grid:
    """Distinct ascending sites along each axis, None for 0, 1, 2 and so on, and their basis."""

    def __init__(self, basis: Basis, shape: Shape, sites: Sequence[Array | None]) -> None:
        self.basis, self.shape, self.sites = basis, shape, sites

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return Grid, (self.basis, self.shape, self.sites)

    @functools.cached_property
    def core(self) -> _core.SplineGrid:
        orders = list(map(_root_order, self.basis.axes, self.sites))
        return _core.SplineGrid(self.basis.core, sites_in_core(self.sites, self.shape), orders)

    @property
    def box(self) -> Box:
        return [(0, n) for n in self.shape]


# From values on the whole grid, and any noise level for each. It may overwrite both.
Compressor = Callable[[Grid, Array, Array | None, Tolerance, int], Kept]


def doubles(array: Array, threads: int = 1) -> Array:
    """Row-major, and a copy unless it is that already."""
    if array.dtype == np.float64 and array.flags.c_contiguous and array.flags.writeable:
        return array
    result = np.empty(array.shape)
    passes.finish(array, passes.Finishing(), result, threads)
    return result


def as_weights(levels: Array | None, tolerance: Tolerance, threads: int = 1) -> Array | None:
    if levels is not None:
        levels = doubles(levels, threads)
        _core.to_weights(levels, tolerance.unit, tolerance.least_level, threads)
    return levels


def kept_of_box(
    grid: Grid, box: Box, values: Array, levels: Array | None, tolerance: Tolerance, threads: int
) -> Kept:
    """From values in memory. They and their noise levels may be overwritten."""
    limits = tolerance.in_core(len(box))
    weights = as_weights(levels, tolerance, threads)
    parts = [
        grid.core.from_values(doubles(part, threads), weights, box, box, 0, None, limits, threads)
        for part in real_parts(values)
    ]
    return from_parts([Kept(part.keys, part.values) for part in parts])


def kept_of_nodes(basis: Basis, corner: Shape, values: Array, sigma: float, threads: int) -> Kept:
    """From values at a box of the nodes of even axes, which may be overwritten. The result is zero
    outside the box."""
    shape = tuple(math.floor(axis.high) + 1 if axis.order > 1 else 1 for axis in basis.axes)
    box = [(start, start + n) for start, n in zip(corner, values.shape, strict=True)]
    tolerance = Tolerance.of(values, sigma, threads)
    return kept_of_box(
        Grid(basis, shape, [None] * len(shape)), box, values, None, tolerance, threads
    )
