"""What a field, heavy tails and rounding do to the variance from place to place."""

import math
from collections.abc import Sequence

import numpy as np

from besovfit._data.arrays import Array, Shape
from besovfit.reference._levels import Level, Method
from besovfit.reference._noise import ArrayNoise


def _on_knots(x: Array, n: int, knots: int) -> Array:
    """From positions at which sample i reaches from i to i + 1, to those with knot k at k."""
    return np.asarray(x[:, None] * knots / n - 0.5)


def _hats(x: Array, knots: int) -> Array:
    """As (position, knot): the weights of linear interpolation, constant beyond the ends."""
    return np.asarray((1 - np.abs(x.clip(0, knots - 1) - np.arange(knots))).clip(min=0))


def _hat_integrals(x: Array, knots: int) -> Array:
    inside = x.clip(0, knots - 1)
    t = inside - np.arange(knots)
    between = ((1 + t.clip(-1, 0)) ** 2 - (1 - t.clip(0, 1)) ** 2) / 2
    return np.asarray(between + (x - inside) * _hats(x, knots))


def _weighted_variance(field: Array, weights: Sequence[Array]) -> Array:
    variance = field**2
    for each in weights:
        variance = np.tensordot(variance, each, (0, 1))
    return variance


def field_at_samples(noise: ArrayNoise, shape: Shape) -> Array:
    """Its square, on level 0."""
    if noise.field is None:
        return np.ones(shape)
    weights = [
        _hats(_on_knots(np.arange(n) + 0.5, n, knots), knots)
        for n, knots in zip(shape, noise.field.shape, strict=True)
    ]
    return _weighted_variance(noise.field, weights)


def _field_over_leaves(field: Array, levels: list[Level], level: Level, method: Method) -> Array:
    """The mean of its square over a leaf that is centred on each cell of the level."""
    weights = []
    for a, (axis, side) in enumerate(zip(level.axes, method.geometry.leaf, strict=True)):
        n, knots = levels[0].shape[a], field.shape[a]
        start = sum(each.axes[a].skip * each.axes[a].width for each in levels[: level.number + 1])
        centres = start + (np.arange(axis.cells) + 0.5) * axis.factor * axis.width
        low, high = (_on_knots(centres + end * side * axis.width, n, knots) for end in (-0.5, 0.5))
        weights.append((_hat_integrals(high, knots) - _hat_integrals(low, knots)) / (high - low))
    return _weighted_variance(field, weights)


def factor(noise: ArrayNoise, levels: list[Level], level: Level, method: Method) -> Array:
    """On the variance of the leaves that are centred on each cell."""
    constants = method.constants
    # The kurtosis of a mean falls as one over the number of its samples.
    kurtosis = noise.tails * level.noise_share**2 / math.prod(method.geometry.leaf)
    caution = constants["derivative_tails_caution" if method.nu else "tails_caution"]
    of_tails = 1 + caution * kurtosis / (kurtosis + constants["half_caution_kurtosis"])
    if noise.field is None:
        return np.full([axis.cells for axis in level.axes], of_tails)
    return of_tails * _field_over_leaves(noise.field, levels, level, method)


def added(noise: ArrayNoise, squared_change: Array, level: Level, method: Method) -> Array:
    """To the same variance, given the parent's change from cell to cell in the data's units.

    The error of rounding is a sawtooth, which averages away only once a cell spans several treads.
    """
    if not noise.rounding:
        return np.zeros(squared_change.shape)
    constants, step = method.constants, noise.rounding
    whole = constants["rounding_variance"] * (step / (noise.unit * level.noise_share)) ** 2
    return np.asarray(whole / (1 + constants["rounding_fade"] * squared_change / step**2))
