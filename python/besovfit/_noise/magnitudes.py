"""How large each item's samples and noise are, which gives the engine its units.

`magnitudes` are arrays of records with the fields of Magnitudes in cpp/noise/noise.hpp. Their
`range` tells unusual and wild samples, which cpp/base/sample_range.hpp defines.
"""

import math

import numpy as np

from besovfit import _core
from besovfit._data.arrays import Array
from besovfit._noise.excerpt import Excerpt
from besovfit._noise.fields import signal_at
from besovfit._noise.model import Noise

# As a share of the data's size: near the rounding of single precision.
NEGLIGIBLE = 1e-6
# Under a profile, samples are trusted less above the typical level, so that is a low one: this many
# tenths of the way up. It is at least the given share of a high one, since the engine spans only
# that ratio on either side.
LOW_TENTHS, HIGH_TENTHS, LEAST_SHARE_OF_HIGH = 3, 9, 1e-5


def usual_only(values: Array, ranges: Array) -> Array:
    """With NaN for the unusual samples. The values' axes begin with those of the items."""
    usual, _ = _core.sample_limits(ranges, noise=0)
    low, high = (usual[(..., end, *[None] * (values.ndim - ranges.ndim))] for end in (0, 1))
    unusual = (values < low) | (values > high)
    return np.where(unusual, math.nan, values) if unusual.any() else values


def largest_tame(ranges: Array, noise: float) -> float:
    """The size above which a sample is wild, even where lone spikes are everywhere."""
    unspiked = ranges.copy()
    unspiked["is_spiked"] = False
    _, tame = _core.sample_limits(unspiked, noise=noise)
    return float(np.abs(tame).max())


def negligible(ranges: Array) -> Array:
    """For each item, a standard deviation that its samples would not show."""
    size = np.maximum(np.abs(ranges["low"]), np.abs(ranges["high"]))
    return NEGLIGIBLE * np.where((size > 0) & (size < math.inf), size, 1)


def levels_at_samples(noise: Noise, excerpt: Excerpt, ranges: Array) -> Array:
    """The standard deviation at a few usual samples, as (sample, items...), or NaN."""
    values = usual_only(excerpt.scattered(), ranges)
    return np.asarray(noise.std(np.moveaxis(np.where(np.isinf(values), math.nan, values), -1, 0)))


def root_mean_square(levels: Array) -> Array:
    """Along the first axis, without NaN, and without squares that might not fit."""
    count = np.count_nonzero(~np.isnan(levels), axis=0)
    return np.asarray(np.hypot.reduce(np.nan_to_num(levels)) / np.sqrt(np.maximum(count, 1)))


def _tenths_up(levels: Array, tenths: int) -> Array:
    """Among the positive levels along the last axis, or zero if there are none."""
    positive = np.count_nonzero(levels > 0, axis=-1)[..., None]
    ascending = np.sort(np.where(levels > 0, levels, math.inf))
    return np.where(positive, np.take_along_axis(ascending, positive * tenths // 10, -1), 0)[..., 0]


def _typical_of_profile(levels: Array, least: Array) -> Array:
    low, high = _tenths_up(levels, LOW_TENTHS), _tenths_up(levels, HIGH_TENTHS)
    return np.where(low > 0, np.maximum(low, LEAST_SHARE_OF_HIGH * high), least)


def typical_noise(noise: Noise, excerpt: Excerpt, ranges: Array) -> Array | float:
    """A standard deviation for each item, or one for all, before any field."""
    sigma: Array | float = noise.sigma
    if excerpt.profile is not None:
        levels = excerpt.profile.scattered() * np.expand_dims(sigma, -1)
        return _typical_of_profile(levels, negligible(ranges))
    if not noise.follows_signal:
        return sigma
    if noise.typical_signal is None:
        levels = levels_at_samples(noise, excerpt, ranges)
        found = root_mean_square(levels)
        if np.count_nonzero(noise.speckle):  # which may span decades, so the median stands for it
            found = np.where(noise.speckle, _tenths_up(np.moveaxis(levels, 0, -1), 5), found)
    else:
        found = noise.std(noise.typical_signal)
    found = np.where(np.logical_or(noise.gain, noise.speckle), found, sigma)
    return np.asarray(np.where(found > 0, found, np.maximum(sigma, np.abs(noise.gain))))


def with_noise(magnitudes: Array, noise: Noise, excerpt: Excerpt) -> Array:
    """Completes, in place, magnitudes that have only the range."""
    ranges = magnitudes["range"]
    magnitudes["noise"] = typical = typical_noise(noise, excerpt, ranges)
    if noise.follows_signal:
        magnitudes["signal"] = signal_at(np.asarray(typical), noise.sigma, noise.gain, noise.offset)
    if np.count_nonzero(magnitudes["noise"]) < magnitudes.size:
        magnitudes["negligible"] = negligible(ranges)
    return magnitudes
