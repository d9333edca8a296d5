"""The levels of `denoise`, and the linear maps between them. No data."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from besovfit._data.arrays import Array, Shape
from besovfit._denoise import rules
from besovfit._denoise.rules import Constants, Geometry, Orders, Stage
from besovfit._noise.gram import gram
from besovfit.reference._arrays import Stencil, mirrored


@dataclass(frozen=True)
class Method:
    """All that is decided before the data are seen."""

    geometry: Geometry
    orders: Orders
    constants: Constants
    stages: Sequence[Stage]
    small_stages: Sequence[Stage]  # for the top level and other small coarse ones
    nu: Shape | None = None  # the derivative that is wanted
    extra_log_size: float = 0  # lets a small training scene stand for part of a large array
    strength: float = 1
    removes_outliers: bool = False

    @property
    def keeps_spikes(self) -> bool:
        return not self.removes_outliers and not self.nu

    @classmethod
    def shipped(cls, effort: str, shape: Shape, order: int | None, nu: Shape | None) -> Self:
        d = len(shape)
        geometry = rules.geometry(effort, d, differentiates=bool(nu))
        orders = rules.orders(geometry, shape, order, nu)
        stages, small_stages = rules.stages(effort, d), rules.stages(effort, d, small=True)
        constants = rules.constants(d) if effort in rules.SEEKING else rules.without_spots(d)
        return cls(geometry, orders, constants, stages, small_stages, nu)


@dataclass(frozen=True)
class Axis:
    """One axis of a level, and how its samples fall into cells: the samples of the next level."""

    n: int
    width: int  # of a sample, in samples of level 0
    factor: int  # samples in a cell
    skip: int  # samples before the first cell; others may be left over after the last

    @property
    def cells(self) -> int:
        return self.n // self.factor

    def position(self, index: Array) -> Array:
        """Of samples, on the scale on which the centre of cell i is at i."""
        return np.asarray((index - self.skip + 0.5) / self.factor - 0.5)

    def nearest_cells(self) -> Array:
        return np.asarray((np.arange(self.n) - self.skip) // self.factor).clip(0, self.cells - 1)


@dataclass(frozen=True)
class Level:
    number: int  # 0 is the data's
    axes: tuple[Axis, ...]

    @property
    def shape(self) -> Shape:
        return tuple(axis.n for axis in self.axes)

    @property
    def is_top(self) -> bool:
        return all(axis.factor == 1 for axis in self.axes)

    @property
    def noise_share(self) -> float:
        """The deviation of white noise here, over that on level 0."""
        return 1 / math.sqrt(math.prod(axis.width for axis in self.axes))


def _cell_factors(shape: Shape, method: Method) -> list[int]:
    """The samples in a cell along each axis. An axis waits to be halved while it is much shorter
    than another, so that a weak pattern along it reaches the levels where it stands out."""
    geometry, constants = method.geometry, method.constants
    fewest = max(method.orders.prediction, geometry.fewest_cells)
    factors = [k if n // k >= fewest else 1 for n, k in zip(shape, geometry.factors, strict=True)]
    axes = sorted((a for a, factor in enumerate(factors) if factor > 1), key=shape.__getitem__)
    for a in axes:
        is_short = constants["waiting_ratio"] * shape[a] <= shape[axes[-1]]
        if is_short and factors[a] == 2 and math.prod(factors) // 2 >= constants["least_reduction"]:
            factors[a] = 1
    return factors


def ladder(shape: Shape, method: Method) -> list[Level]:
    """From level 0 to the top, where no axis has enough samples to be coarsened."""
    widths, imbalances = [1] * len(shape), [0.0] * len(shape)
    levels: list[Level] = []
    while not levels or not levels[-1].is_top:
        axes = []
        for a, (n, factor) in enumerate(zip(shape, _cell_factors(shape, method), strict=True)):
            # Samples left over at the ends are shared out so that the coarse grid stays centred.
            rest = n % factor
            skip = min(max(math.floor((rest - imbalances[a]) / 2 + 0.5), 0), rest)
            axes.append(Axis(n, widths[a], factor, skip))
            imbalances[a] = (imbalances[a] + 2 * skip - rest) / factor
            widths[a] *= factor
        levels.append(Level(len(levels), tuple(axes)))
        shape = tuple(axis.cells for axis in axes)
    return levels


def basis(n: int, order: int) -> Array:
    """Orthonormal polynomials on n samples, as columns, positive at the first sample."""
    values = gram(n, min(order, n), np.arange(n))
    result: Array = values * np.sign(values[0]) / math.sqrt(n)
    return result


# The training asks for the same stencils at every step.
remembered = functools.lru_cache(maxsize=256)


@remembered
def cell_means(axis: Axis, *, leftovers: bool = False) -> Stencil:
    """With `leftovers`, the first and last cell also sum the samples beside them."""
    edges = axis.skip + axis.factor * np.arange(axis.cells + 1)
    if leftovers:
        edges[[0, -1]] = 0, axis.n
    weights = (np.full(count, 1 / axis.factor) for count in np.diff(edges))
    return Stencil.of(zip(edges[:-1], weights, strict=True))


@remembered
def _polynomial_taps(
    first: float, count: int, radius: float, factor: int, order: int, nu: int
) -> Array:
    """From the means of `count` cells, of which the first lies at `first`, to the derivative `nu`
    at 0 of the polynomial that matches them best under a cosine window. It is per sample."""
    if nu >= min(order, count):
        return np.zeros(count)
    centres = first + np.arange(count)
    samples = centres[:, None] + (np.arange(factor) + 0.5) / factor - 0.5
    # In units of the radius, the powers stay of one size.
    powers = ((samples / radius)[..., None] ** np.arange(min(order, count))).mean(axis=1)
    window = np.cos(np.pi / 2 * centres / radius)
    coefficient: Array = np.linalg.pinv(powers * window[:, None])[nu] * window
    return coefficient * (math.factorial(nu) / (radius * factor) ** nu)


@remembered
def local_polynomial(axis: Axis, order: int, window: int, nu: int = 0, growth: int = 1) -> Stencil:
    """From cells to samples, by least squares on the nearest `window` cells. Near a border the
    window grows, by `growth` cells for each that it lacks, since extrapolation magnifies noise."""

    def row(x: float) -> tuple[int, Array]:
        start, count, radius = math.floor(x - window / 2 + 1), window, window / 2 + 0.25
        overhang = max(-start, start + window - axis.cells)
        if overhang > 0:
            count = min(axis.cells, window + growth * min(overhang, window // 2 + 1))
            start = 0 if start < 0 else axis.cells - count
            radius = max(abs(start - x), abs(start + count - 1 - x)) + 1
        return start, _polynomial_taps(start - x, count, radius, axis.factor, order, nu)

    return Stencil.of(map(row, axis.position(np.arange(axis.n)).tolist()))


def _uncoarsened(n: int) -> Axis:
    return Axis(n, 1, 1, 0)


def prediction(level: Level, method: Method) -> list[Stencil]:
    """From the next level to this. The top has none, and takes one polynomial for each axis."""
    if level.is_top:
        bases = map(basis, level.shape, method.orders.top)
        return [Stencil.of((0, row) for row in each @ each.T) for each in bases]
    order = method.orders.prediction
    return [
        local_polynomial(axis, order, order + method.geometry.smoothing)
        if axis.factor > 1
        else Stencil(np.arange(axis.n)[:, None], np.ones((axis.n, 1)))
        for axis in level.axes
    ]


def gradient(level: Level, method: Method, a: int) -> list[Stencil]:
    """From the next level to the slope of the prediction along axis `a`, per sample."""
    stencils, axis, order = prediction(level, method), level.axes[a], method.orders.prediction
    if axis.factor > 1:
        stencils[a] = local_polynomial(axis, order, order + method.geometry.smoothing, nu=1)
    else:
        stencils[a] = local_polynomial(axis, order=2, window=3, nu=1)
    return stencils


def central_difference(level: Level, method: Method, a: int, nu: int) -> Stencil:
    """The derivative `nu` per sample, from the polynomial through an odd number of samples."""
    points = max(method.orders.prediction, nu + 2) | 1
    growth = int(method.constants["coarse_border_growth"]) if level.number else 1
    return local_polynomial(_uncoarsened(level.shape[a]), points, points, nu, growth)


@remembered
def difference(n: int, order: int) -> Stencil:
    """The nearest difference of this order to each sample, or zero if the axis is too short."""
    if n <= order:
        return Stencil.of((i, np.zeros(1)) for i in range(n))
    taps = np.diff(np.eye(order + 1), order, axis=0)[0]
    return Stencil.of((start, taps) for start in (np.arange(n) - order // 2).clip(0, n - order - 1))


@remembered
def blur(n: int, radius: int) -> Stencil:
    """The trapezoidal mean over `radius` samples on each side."""
    taps = np.convolve(np.ones(2 * radius), [1, 1]) / (4 * radius)
    inputs = mirrored(np.arange(n)[:, None] + np.arange(-radius, radius + 1), n)
    return Stencil(inputs, np.broadcast_to(taps, inputs.shape))
