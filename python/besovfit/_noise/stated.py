"""From whatever `sigma=` was given, to the noise of each item as the core takes it."""

import math

import numpy as np
from numpy.typing import ArrayLike

from besovfit._data import checks
from besovfit._data.arrays import Array, Shape, is_lazy, masked_as_nan
from besovfit._data.layout import Layout
from besovfit._denoise.engine import ANCHOR, COLUMNS, FLAT, GAIN, LEAST, RANGE, UNIT, ItemNoise
from besovfit._noise.excerpt import Sample
from besovfit._noise.model import Noise, signal_at
from besovfit._noise.ranges import usual_only

Sigma = ArrayLike | Noise | None


def interpret(sigma: ArrayLike | Noise, shape: Shape, layout: Layout) -> Noise | Array:
    """A Noise whose shape suits the items, or an arranged map that varies within them."""
    items = tuple(shape[a] for a in layout.items)
    if isinstance(sigma, Noise):
        if not _broadcasts(sigma.shape, items):
            raise ValueError(
                f"sigma describes items or channels of shape {sigma.shape}, and y has {items}; "
                "pass the axes and channel_axis that it was estimated with"
            )
        return sigma
    levels = masked_as_nan(sigma, "sigma")
    if levels.dtype.kind == "c":
        raise TypeError("sigma must be real: for complex data it is that of each component")
    if layout.has_channels and levels.shape == items[-1:]:
        levels = levels.reshape([-1 if a == layout.items[-1] else 1 for a in range(len(shape))])
    if not _broadcasts(levels.shape, shape):
        raise ValueError(
            f"sigma is a noise level in the units of y, not a width for each axis: its shape "
            f"{levels.shape} must broadcast to that of y, {shape}"
        )
    if not is_lazy(levels):
        _check_levels(levels)
    arranged = layout.arrange(levels.reshape((1,) * (len(shape) - levels.ndim) + levels.shape))
    if math.prod(arranged.shape[len(items) :]) == 1:
        each = np.asarray(arranged).reshape(arranged.shape[: len(items)])
        if not np.isnan(each).any():  # which only a map can tell from a mistake, by y's gaps
            return Noise(each)
    return np.broadcast_to(arranged, items + tuple(shape[a] for a in layout.smoothed))


def _broadcasts(shape: Shape, target: Shape) -> bool:
    pairs = zip(reversed(shape), reversed(target), strict=False)
    return len(shape) <= len(target) and all(n in (1, m) for n, m in pairs)


def _check_levels(levels: Array) -> None:
    """NaN passes, to be allowed where y is missing too."""
    for extreme in np.fmin.reduce(levels, None), np.fmax.reduce(levels, None):
        if not np.isnan(extreme):
            checks.noise_level(extreme)


def check_map(sigma_map: Array, samples: Array) -> None:
    _check_levels(sigma_map)
    if np.isnan(sigma_map.min()) and (np.isnan(sigma_map) & ~np.isnan(samples)).any():
        raise ValueError("sigma is NaN or masked at samples where y is not")


def negligible(sample: Sample, ranges: Array) -> Array:
    """For each item, a standard deviation near the rounding of single precision."""
    size = np.abs(np.nan_to_num(usual_only(sample.scattered(), ranges), posinf=0, neginf=0))
    return 1e-6 * np.where(size.any(axis=-1), size.max(axis=-1), 1)


def levels_at_samples(noise: Noise, sample: Sample, ranges: Array) -> Array:
    """The standard deviation at a few usual samples, as (sample, items...), or NaN."""
    values = usual_only(sample.scattered(), ranges)
    return np.asarray(noise.std(np.moveaxis(np.where(np.isinf(values), math.nan, values), -1, 0)))


def root_mean_square(levels: Array) -> Array:
    """Along the first axis, without NaN, and without squares that might not fit."""
    count = np.count_nonzero(~np.isnan(levels), axis=0)
    return np.asarray(np.hypot.reduce(np.nan_to_num(levels)) / np.sqrt(np.maximum(count, 1)))


def typical_level(noise: Noise | Sample, sample: Sample, ranges: Array) -> Array:
    """A standard deviation for each item, from a Noise or from a sample of a sigma map."""
    if isinstance(noise, Sample):
        some = noise.scattered()
        positive = np.count_nonzero(some > 0, axis=-1)[..., None]
        ascending = np.sort(np.where(some > 0, some, math.inf))
        # Samples are trusted less above this level. The core spans 10^5 on either side of it.
        low, high = (np.take_along_axis(ascending, positive * k // 10, -1)[..., 0] for k in (3, 9))
        least = negligible(sample, ranges)
        return np.where(positive[..., 0] > 0, np.maximum(low, 1e-5 * high), least)
    level: Array = np.broadcast_to(noise.sigma, sample.items)
    if not np.any(noise.gain):
        return level
    if noise._signal is None:
        found = root_mean_square(levels_at_samples(noise, sample, ranges))
    else:
        found = noise.std(noise._signal)
    found = np.where(noise.gain, found, level)
    return np.asarray(np.where(found > 0, found, np.maximum(level, np.abs(noise.gain))))


def for_core(
    noise: Noise | Sample | Array | float, sample: Sample, ranges: Array, flat: Array | None = None
) -> ItemNoise:
    """`noise` may also be one white level, or one for each item. A sigma map is not attached."""
    unit = typical_level(noise, sample, ranges) if isinstance(noise, Noise | Sample) else noise
    laws = np.zeros((*sample.items, COLUMNS))
    flat = noise._flat if isinstance(noise, Noise) else flat
    laws[..., UNIT], laws[..., FLAT] = unit, math.nan if flat is None else flat
    laws[..., RANGE] = ranges
    if not laws[..., UNIT].all():
        laws[..., LEAST] = negligible(sample, ranges)
    if not isinstance(noise, Noise):
        return ItemNoise(laws)
    if np.any(noise.gain):
        varies = np.broadcast_to(noise.gain, sample.items) != 0
        unit, sigma, gain, offset = (
            np.broadcast_to(value, sample.items)[varies]
            for value in (unit, noise.sigma, noise.gain, noise.offset)
        )
        laws[varies, ANCHOR] = signal_at(unit, sigma, gain, offset)
        laws[varies, GAIN], laws[varies, LEAST] = gain / unit, (sigma / unit) ** 2
    return ItemNoise(laws, noise.lags(sample.items, len(sample.shape)))
