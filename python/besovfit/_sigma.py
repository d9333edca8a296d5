"""From whatever `sigma=` was given, to the noise of each item as the core takes it."""

import math
import warnings

import numpy as np
from numpy.typing import ArrayLike

from besovfit import _checks
from besovfit._checks import Array
from besovfit._engine import ItemNoise
from besovfit._layout import Layout
from besovfit._levels import Shape
from besovfit._noise import Noise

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
        np.ma.filled(sigma, math.nan) if np.ma.is_masked(sigma) else sigma, "sigma"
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
    # NaN passes here, to be allowed where y is missing too.
    _checks.noise_level(np.fmin.reduce(levels, None))
    _checks.noise_level(np.fmax.reduce(levels, None))
    arranged = layout.arrange(levels.reshape((1,) * (len(shape) - levels.ndim) + levels.shape))
    if math.prod(arranged.shape[len(items) :]) == 1:
        return Noise(arranged.reshape(arranged.shape[: len(items)]))
    return np.broadcast_to(arranged, items + tuple(shape[a] for a in layout.smoothed))


def _broadcasts(shape: Shape, target: Shape) -> bool:
    pairs = zip(reversed(shape), reversed(target), strict=False)
    return len(shape) <= len(target) and all(n in (1, m) for n, m in pairs)


def _some(samples: Array, d: int) -> Array:
    """A few samples of each item, as (items..., sample)."""
    some = _checks.subsample(samples, d, 64 if math.prod(samples.shape[:-d]) > 64 else 4096)
    return some.reshape(*samples.shape[:-d], -1).astype(np.float64)


def typical_level(noise: Noise | Array, samples: Array, d: int) -> Array:
    """A standard deviation for each item, which is zero only if it has no noise at all."""
    if isinstance(noise, Noise):
        level: Array = np.broadcast_to(noise.sigma, samples.shape[:-d])
        if not np.any(noise.gain):
            return level
        some = np.moveaxis(_some(samples, d), -1, 0)
        found = np.sqrt(np.nan_to_num(noise.std(some) ** 2, posinf=0).mean(axis=0))
        return np.where(found > 0, found, np.maximum(level, np.abs(noise.gain)))
    some = _some(noise, d)
    with warnings.catch_warnings(action="ignore"):  # of items without any positive entry
        level = np.nanmedian(np.where(some > 0, some, math.nan), axis=-1)
    if np.isnan(level).any():
        level = np.where(np.isnan(level), np.fmax.reduce(noise, tuple(range(-d, 0))), level)
    return np.nan_to_num(level)


def for_core(noise: Noise | Array, samples: Array, d: int) -> ItemNoise:
    items, unit = samples.shape[:-d], typical_level(noise, samples, d)
    if not isinstance(noise, Noise):
        if np.isnan(noise.min()) and (np.isnan(noise) & ~np.isnan(samples)).any():
            raise ValueError("sigma is NaN or masked at samples where y is not")
        return ItemNoise(white_laws(unit, samples, d), sigma_map=noise)
    laws = white_laws(unit, samples, d)
    if np.any(noise.gain):
        sigma, gain, offset = (
            np.broadcast_to(v, items) for v in (noise.sigma, noise.gain, noise.offset)
        )
        varying = np.stack([unit, sigma**2 - gain * offset, gain, sigma**2], axis=-1)
        laws = np.where(gain[..., None] != 0, varying, laws)
    return ItemNoise(laws, noise.lags(items, d))


def white_laws(sigma: Array, samples: Array, d: int) -> Array:
    laws = np.zeros((*samples.shape[:-d], 4))
    laws[..., 0] = sigma
    if not sigma.all():
        some = np.nan_to_num(_some(samples, d), posinf=0, neginf=0)
        size = np.abs(some).max(axis=-1)
        laws[..., 3] = 1e-6 * np.where(size > 0, size, 1)
    return laws
