"""The noises that the estimate is fitted to, and what else befalls measured data."""

import enum
import io
from dataclasses import dataclass

import numpy as np
from noise_scenes import WIDEST_NOISE, Shape, filtered, smooth
from numpy.random import Generator
from PIL import Image
from scenes import log_uniform
from scipy import ndimage, signal

from besovfit import _core


class Role(enum.Enum):
    samples = _core.Role()
    brightness = _core.Role(is_mixture=True, brightness=1)
    chroma = _core.Role(is_mixture=True, chroma=1)


@dataclass
class Measured:
    """Data and the truth about them."""

    y: np.ndarray
    clean: np.ndarray
    variance: np.ndarray  # at each sample
    is_coloured: bool = False
    follows_signal: bool = False
    follows_place: bool = False
    rounding: float = 0.0  # the step, if its rounding does not average away
    tails: float = 0.0
    is_stationary: bool = True  # its spectrum is the same everywhere
    role: Role = Role.samples


def _coloured(rng: Generator, shape: Shape) -> np.ndarray:
    d, kind = len(shape), rng.random()
    widest, margin = WIDEST_NOISE[d], 8 if d == 1 else 3
    white = lambda: rng.standard_normal([n + 2 * margin for n in shape])  # noqa: E731
    along = (
        np.ones(d)
        if rng.random() < 0.6
        else rng.permutation(np.r_[1, rng.choice([0, 0, 0.6, 1], d - 1)])
    )
    values = white()
    if kind < 0.36:  # optics, smoothing and interpolation
        values = ndimage.gaussian_filter(values, log_uniform(rng, 0.38, widest) * along)
    elif kind < 0.44:  # running means
        values = ndimage.uniform_filter(
            values, np.maximum(along * rng.integers(2, 11 if d == 1 else 6), 1).astype(int)
        )
    elif kind < (0.68 if d == 1 else 0.58):  # a detector's memory
        memory = rng.uniform(0.15, 0.9 if d == 1 else 0.85)
        for axis in np.flatnonzero(along):
            values = signal.lfilter([1], [1, -memory], values, axis)
    elif kind < (0.74 if d == 1 else 0.66):  # resampling
        zoom, is_fourier = rng.uniform(1.05, 2.1), rng.random() < 0.5
        for axis in np.flatnonzero(along):
            if is_fourier:
                values = signal.resample(values, int(values.shape[axis] * zoom), axis=axis)
            else:
                x = np.arange(values.shape[axis]) / zoom
                share = (x % 1).reshape((-1,) + (1,) * (d - 1 - axis))
                values = (
                    values.take(x.astype(int), axis) * (1 - share)
                    + values.take(x.astype(int) + 1, axis) * share
                )
            values = values.take(np.arange(shape[axis] + 2 * margin), axis)
    elif kind < (0.82 if d == 1 else 0.73):  # back projection and sharpening
        cut, floor = log_uniform(rng, 0.2, 1), log_uniform(rng, 0.003, 0.2)
        values = filtered(values, lambda f: np.sqrt(f + floor) * np.exp(-((f / cut) ** 2)), along)
    else:  # grain and blotches, as cameras leave them
        values = ndimage.gaussian_filter(values, log_uniform(rng, 0.35, 1.6 if d == 2 else 0.9))
        values /= values.std()
        for width in log_uniform(rng, 0.8, widest), log_uniform(rng, 1, 2 * widest):
            blotches = ndimage.gaussian_filter(white(), width * along)
            values += (
                blotches / blotches.std() * log_uniform(rng, 0.2, 3 if d == 2 else 1) / width**0.5
            )
    values = values[(slice(margin, -margin),) * d]
    values = values / np.sqrt(np.mean(values**2))
    if rng.random() < (0.6 if kind > 0.73 else 0.2):
        share = log_uniform(rng, 0.002, 0.3)
        values = values * np.sqrt(1 - share) + np.sqrt(share) * rng.standard_normal(shape)
    return values


def _heavy(rng: Generator, shape: Shape) -> tuple[np.ndarray, float]:
    """With unit variance, and its excess kurtosis, up to 9."""
    kind = rng.random()
    if kind < 0.6:
        freedom = log_uniform(rng, 2.8, 12)
        return rng.standard_t(freedom, shape) * np.sqrt(1 - 2 / freedom), 6 / max(
            freedom - 4, 2 / 3
        )
    if kind < 0.85:
        return rng.laplace(0, 0.5**0.5, shape), 3
    k = log_uniform(rng, 1, 6)
    return (rng.gamma(k, 1, shape) - k) / k**0.5, 6 / k


def _level_by_place(rng: Generator, shape: Shape) -> np.ndarray:
    """A standard deviation: a ramp, a step, a bump, or a slow drift."""
    kind, ratio = rng.integers(5), log_uniform(rng, 1.4, 8)
    axes = np.ix_(*(np.linspace(0, 1, n) for n in shape))
    x = axes[rng.integers(len(shape))] + np.zeros(shape)
    if kind == 0:
        share = x
    elif kind == 1:
        share = x > rng.uniform(0.15, 0.85)
    elif kind == 2:
        share = np.exp(
            -sum((a - rng.uniform(0.3, 0.7)) ** 2 for a in axes) / log_uniform(rng, 0.02, 0.3)
        )
    else:
        share = smooth(rng, shape, log_uniform(rng, 0.2, 2))
        share = (share - share.min()) / np.ptp(share)
        share = share > 0.5 if kind == 4 and rng.random() < 0.5 else share
    share = share if rng.random() < 0.7 else 1 - share
    level = 1 + (ratio - 1) * share
    return level / level.mean()


def _counts(rng: Generator, scene: np.ndarray) -> Measured:
    rate = scene - scene.min() + (log_uniform(rng, 0.02, 3) if rng.random() < 0.8 else 1e-4)
    rate *= log_uniform(rng, *((0.01, 2) if rng.random() < 0.35 else (1, 3000))) / rate.mean()
    read = 0 if rng.random() < 0.65 else log_uniform(rng, 0.05, 2) * np.sqrt(rate.mean())
    y = rng.poisson(rate) + read * rng.standard_normal(rate.shape)
    return Measured(y, rate, rate + read**2, follows_signal=True)


def _speckle(rng: Generator, scene: np.ndarray) -> Measured:
    span = (scene - scene.min()) / (np.ptp(scene) + 1e-300)
    mean = (
        span + log_uniform(rng, 0.01, 1) if rng.random() < 0.5 else log_uniform(rng, 5, 1e6) ** span
    )
    looks = log_uniform(rng, 1, 100) if rng.random() < 0.8 else log_uniform(rng, 100, 1e4)
    return Measured(
        mean * rng.gamma(looks, 1 / looks, mean.shape), mean, mean**2 / looks, follows_signal=True
    )


def additive(rng: Generator, scene: np.ndarray, contrast: float) -> Measured:
    clean, shape, kind = contrast * scene, scene.shape, rng.random()
    data = Measured(clean, clean, np.ones(shape))
    if kind < 0.45 and min(shape) >= (60 if len(shape) == 1 else 6):
        draws, data.is_coloured = _coloured(rng, shape), True
    elif kind > 0.86:
        draws, data.tails = _heavy(rng, shape)
    else:
        draws = rng.standard_normal(shape)
    if data.is_coloured and rng.random() < 0.12:  # a camera's curve, which bends the counts' law
        span = (scene - scene.min()) / (np.ptp(scene) + 1e-300)
        data.variance = np.interp(span, [0, 0.3, 1], np.exp(rng.normal(0, 0.6, 3)))
        data.follows_signal = True
    if rng.random() < (0.12 if data.is_coloured else 0.33):
        data.variance, data.follows_place = data.variance * _level_by_place(rng, shape) ** 2, True
    data.y = clean + np.sqrt(data.variance) * draws
    return data


def round_off(rng: Generator, data: Measured, step: float) -> None:
    sigma, shift = np.sqrt(np.median(data.variance)), rng.random() * step
    data.y = np.round((data.y + shift) / step) * step - shift
    data.variance = data.variance + step**2 / 12
    bends = np.diff(data.clean[..., ::2], min(2, data.clean.shape[-1] // 2 - 1))
    is_slow = np.mean(np.diff(data.y) == 0) > 0.3 and np.quantile(np.abs(bends), 0.9) < step / 8
    data.rounding = step if sigma < 0.3 * step and is_slow else 0.0


def coarsely_read(rng: Generator, scene: np.ndarray) -> Measured:
    """With flicker of less than a step, or none."""
    clean = scene * log_uniform(rng, 1.5, 70)
    sigma = 0 if rng.random() < 0.35 else log_uniform(rng, 0.03, 0.6)
    data = Measured(
        clean + sigma * rng.standard_normal(scene.shape), clean, np.full(scene.shape, sigma**2)
    )
    round_off(rng, data, 1)
    return data


def _compress(rng: Generator, data: Measured) -> None:
    """As JPEG."""
    low, scale = data.y.min(), 255 / np.ptp(data.y) * rng.uniform(0.6, 1)
    file = io.BytesIO()
    Image.fromarray(np.rint((data.y - low) * scale).astype("u1")).save(
        file, "JPEG", quality=int(rng.integers(50, 98))
    )
    data.y, data.is_coloured = np.asarray(Image.open(file)) / scale + low, True
    data.variance = data.variance + 1 / scale**2


def _spoil(rng: Generator, data: Measured) -> None:
    """Saturation, masks, interpolated stretches and spikes. All of these count as signal."""
    shape, kind = data.y.shape, rng.random()
    if kind < 0.04:
        top = np.quantile(data.clean, rng.uniform(0.6, 0.98)) + np.sqrt(data.variance.mean())
        data.variance = data.variance * (data.clean < top)
        data.y, data.clean = np.minimum(data.y, top), np.minimum(data.clean, top)
    elif kind < 0.04 + 0.035 * len(shape):
        outside = smooth(rng, shape, 0.8) > rng.uniform(-0.6, 1)
        ground = data.y.min() - rng.exponential() * data.y.std()
        ground = (
            ground
            if rng.random() < 0.7
            else data.clean.mean() + smooth(rng, shape, 0.01) * data.y.std()
        )
        data.y, data.clean = (np.where(outside, ground, each) for each in (data.y, data.clean))
        data.variance = data.variance * ~outside
    if rng.random() < 0.05:
        spikes = (rng.random(shape) < log_uniform(rng, 0.0005, 0.03)) * rng.normal(
            rng.choice([0, 2]), 1, shape
        )
        spikes *= np.sqrt(data.variance.mean()) * log_uniform(rng, 15, 300)
        data.y, data.clean = data.y + spikes, data.clean + spikes


def measured(rng: Generator, scene: np.ndarray, own_noise: float) -> Measured:
    """`own_noise` is the scene's, below which no noise is added."""
    kind = rng.random()
    if kind < 0.14:
        data = Measured(scene, scene, np.zeros(scene.shape))
    elif kind < 0.27:
        data = _counts(rng, scene)
    elif kind < 0.33:
        data = _speckle(rng, scene)
    elif kind < (0.41 if scene.ndim == 1 else 0.37):
        data = coarsely_read(rng, scene)
    else:
        contrast = log_uniform(rng, *((1.5, 30) if rng.random() < 0.7 else (0.05, 1e3)))
        data = additive(rng, scene, min(contrast, 0.7 / (own_noise + 1e-300)))
        if scene.ndim == 2 and kind > 0.96:
            _compress(rng, data)
        elif rng.random() < 0.15:
            round_off(rng, data, np.sqrt(np.median(data.variance)) * log_uniform(rng, 0.05, 1.5))
    _spoil(rng, data)
    return data


def gaps(rng: Generator, shape: Shape) -> np.ndarray:
    """Scattered, or solid."""
    if rng.random() < 0.3:
        return smooth(rng, shape) > rng.uniform(-0.5, 1)
    return rng.random(shape) < (
        log_uniform(rng, 0.01, 0.9) if len(shape) == 1 else log_uniform(rng, 0.001, 0.03)
    )


def holes(rng: Generator, shape: Shape) -> np.ndarray:
    """Boxes of one size at any places, as dropped packets and masked sources leave them."""
    side = int(log_uniform(rng, 2, max(min(shape) / 6, 2) + 1))
    centres = rng.random(shape) < rng.uniform(0.05, 0.5) / side ** len(shape)
    return ndimage.maximum_filter(centres, side)


def dense_gaps(rng: Generator, shape: Shape) -> np.ndarray:
    """Of an image or a volume, so that few leaves are complete: scattered, or all but some rows."""
    if rng.random() < 0.7:
        return rng.random(shape) < rng.uniform(0.04, 0.8)
    rows = rng.random(shape[0]) > log_uniform(rng, 0.02, 0.6)
    return np.broadcast_to(rows.reshape(-1, *[1] * (len(shape) - 1)), shape)
