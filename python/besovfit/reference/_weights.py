"""Samples that differ in precision: gaps, which have none, and sigma maps."""

from dataclasses import dataclass

import numpy as np

from besovfit._data.arrays import Array
from besovfit._denoise.rules import Constants
from besovfit.reference._arrays import separable, take
from besovfit.reference._levels import Level, Method, cell_means, gradient
from besovfit.reference._noise import ArrayNoise


@dataclass(frozen=True)
class Weighted:
    """The samples of a level. On a coarse one they are weighted means."""

    values: Array  # zero in a gap
    precision: Array  # 1 for a whole cell of typical noise, and 0 in a gap
    positions: Array  # (axis, samples...): the weighted centres, as indices of the level


def _ratio(above: Array, below: Array) -> Array:
    """Zero where there is nothing to divide by."""
    return np.asarray(above / np.where(below > 0, below, np.inf))


def weighed(y: Array, noise: ArrayNoise, constants: Constants) -> Weighted:
    precision = np.ones(y.shape)
    if noise.sigma_map is not None:
        with np.errstate(divide="ignore"):
            precision = (noise.unit / noise.sigma_map) ** 2
        precision = precision.clip(constants["least_precision"], constants["most_precision"])
    observed = ~np.isnan(y)
    return Weighted(np.where(observed, y, 0), np.where(observed, precision, 0), np.indices(y.shape))


def coarsened(fine: Weighted, level: Level) -> Weighted:
    """The samples of the next level.

    Those left over at the ends belong to no cell. They may be all that was observed there, or
    anywhere, so an empty cell at the border adopts those beside it.
    """
    inside = [cell_means(axis) for axis in level.axes]
    adopting = [cell_means(axis, leftovers=True) for axis in level.axes]
    is_empty = separable(fine.precision, inside) == 0

    def means(x: Array) -> Array:
        return np.where(is_empty, separable(x, adopting), separable(x, inside))

    positions = [axis.position(at) for axis, at in zip(level.axes, fine.positions, strict=True)]
    precision = means(fine.precision)
    return Weighted(
        _ratio(means(fine.precision * fine.values), precision),
        precision,
        _ratio(means(fine.precision * np.array(positions)), precision),
    )


def centred(
    samples: Weighted, parent: Array, prediction: Array, unit: float, level: Level, method: Method
) -> Array:
    """Moves each mean from its weighted centre to the cell's own, along the parent's slope.

    Near a feature far above the noise the parent rings, and its slope would carry that ringing down
    through every level. So where the parent misses a cell by much more than both the noise and the
    move, the move is not made: it would mend little even if it were right.
    """
    constants = method.constants
    offsets = np.where(samples.precision > 0, samples.positions - np.indices(level.shape), 0)
    slopes = [separable(parent, gradient(level, method, a)) for a in range(len(level.axes))]
    move = (offsets * slopes).sum(axis=0)
    excess = np.abs(samples.values - prediction) / (np.abs(move) + constants["ringing_miss"] * unit)
    return np.asarray(samples.values - move * (constants["ringing_excess"] - excess).clip(0, 1))


def trust_and_variance(
    precision: Array,
    coarse_precision: Array,
    miss: Array,
    level: Level,
    noise: ArrayNoise,
    constants: Constants,
) -> tuple[Array, Array]:
    """The share of each sample's `miss` of the prediction that is used, and the variance of that
    share with the rest imputed. The miss is in units of the level's noise."""
    around = take(coarse_precision, [axis.nearest_cells() for axis in level.axes])
    if level.number == 0 and noise.sigma_map is None:
        around = np.ones(level.shape)  # with gaps alone, every observed sample is as good

    # A sample is trusted less if it is far noisier than both its surroundings and the typical one,
    trust = _ratio(constants["tolerated_variance"] * precision, around.clip(max=1)).clip(max=1)
    if noise.sigma_map is not None:
        # unless it misses by more than even its own noise could. At the least precision, the true
        # one may be any less, and that cannot be told.
        low, high = constants["noisy_square"], constants["farthest_move"] ** 2
        surely_signal = ((miss**2 * precision - low) / (high - low)).clip(0, 1)
        is_known = precision > 2 * constants["least_precision"]
        trust = np.maximum(trust, surely_signal * is_known)

    imputed = np.where(around > 0, constants["imputed_variance"] / around.clip(min=1), 0)
    return trust, _ratio(trust**2, precision) + (1 - trust) * imputed
