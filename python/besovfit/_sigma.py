"""From whatever `sigma=` was given, to the noise of each item as the core takes it."""

import math

import numpy as np
from numpy.typing import ArrayLike

from besovfit import _checks
from besovfit._checks import Array
from besovfit._engine import FLAT, ItemNoise
from besovfit._layout import Layout
from besovfit._levels import Shape
from besovfit._noise import Noise
from besovfit._sample import Sample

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
    levels = _checks.numeric(
        np.ma.filled(np.ma.asarray(sigma, float), math.nan) if np.ma.is_masked(sigma) else sigma,
        "sigma",
    )
    if levels.dtype.kind == "c":
        raise TypeError("sigma must be real: for complex data it is that of each component")
    if layout.has_channels and levels.shape == items[-1:]:
        levels = levels.reshape([-1 if a == layout.items[-1] else 1 for a in range(len(shape))])
    if not _broadcasts(levels.shape, shape):
        raise ValueError(
            f"sigma is a noise level in the units of y, not a width for each axis: its shape "
            f"{levels.shape} must broadcast to that of y, {shape}"
        )
    if not _checks.is_lazy(levels):
        _check_levels(levels)
    arranged = layout.arrange(levels.reshape((1,) * (len(shape) - levels.ndim) + levels.shape))
    if math.prod(arranged.shape[len(items) :]) == 1:
        return Noise(np.asarray(arranged).reshape(arranged.shape[: len(items)]))
    return np.broadcast_to(arranged, items + tuple(shape[a] for a in layout.smoothed))


def _broadcasts(shape: Shape, target: Shape) -> bool:
    pairs = zip(reversed(shape), reversed(target), strict=False)
    return len(shape) <= len(target) and all(n in (1, m) for n, m in pairs)


def _check_levels(levels: Array) -> None:
    """NaN passes, to be allowed where y is missing too."""
    for extreme in np.fmin.reduce(levels, None), np.fmax.reduce(levels, None):
        if not np.isnan(extreme):
            _checks.noise_level(extreme)


def checked_map(sigma_map: Array, samples: Array) -> Array:
    _check_levels(sigma_map)
    if np.isnan(sigma_map.min()) and (np.isnan(sigma_map) & ~np.isnan(samples)).any():
        raise ValueError("sigma is NaN or masked at samples where y is not")
    return sigma_map


def _negligible(sample: Sample) -> Array:
    """For each item, a standard deviation near the rounding of single precision."""
    size = np.abs(np.nan_to_num(sample.scattered(), posinf=0, neginf=0)).max(axis=-1)
    return 1e-6 * np.where(size > 0, size, 1)


def typical_level(noise: Noise | Sample, sample: Sample) -> Array:
    """A standard deviation for each item, from a Noise or from a sample of a sigma map."""
    if isinstance(noise, Sample):
        some = noise.scattered()
        positive = np.count_nonzero(some > 0, axis=-1)[..., None]
        ascending = np.sort(np.where(some > 0, some, math.inf))
        # Samples are trusted less above this level. The core spans 10^5 on either side of it.
        low, high = (np.take_along_axis(ascending, positive * k // 10, -1)[..., 0] for k in (3, 9))
        return np.where(positive[..., 0] > 0, np.maximum(low, 1e-5 * high), _negligible(sample))
    level: Array = np.broadcast_to(noise.sigma, sample.items)
    if not np.any(noise.gain):
        return level
    if noise._typical is not None:
        return np.where(noise.gain, noise._typical, level)
    variances = noise.std(np.moveaxis(sample.scattered(), -1, 0)) ** 2
    observed = np.isfinite(variances)
    found = np.sqrt(np.where(observed, variances, 0).sum(axis=0) / observed.sum(axis=0).clip(1))
    found = np.where(noise.gain, found, level)
    return np.asarray(np.where(found > 0, found, np.maximum(level, np.abs(noise.gain))))


def for_core(
    noise: Noise | Sample | Array | float, sample: Sample, flat: Array | None = None
) -> ItemNoise:
    """`noise` may also be one white level, or one for each item. A sigma map is not attached."""
    unit = typical_level(noise, sample) if isinstance(noise, Noise | Sample) else noise
    laws = np.zeros((*sample.items, 6))
    flat = noise._flat if isinstance(noise, Noise) else flat
    laws[..., 0], laws[..., FLAT] = unit, math.nan if flat is None else flat
    if not laws[..., 0].all():
        laws[..., 3] = _negligible(sample)
    if not isinstance(noise, Noise):
        return ItemNoise(laws)
    if np.any(noise.gain):
        varying = unit, noise.sigma**2 - noise.gain * noise.offset, noise.gain, noise.sigma**2
        rows = np.stack(np.broadcast_arrays(*varying), axis=-1)
        laws[..., :4] = np.where(rows[..., 2:3] != 0, rows, laws[..., :4])
    return ItemNoise(laws, noise.lags(sample.items, len(sample.shape)))
