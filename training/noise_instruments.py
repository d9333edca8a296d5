"""Images whose noise has been through an instrument's processing: cameras and scanners."""

import functools
from collections.abc import Iterator

import noise_scenes
import numpy as np
from noise_kinds import Measured, Role, measured
from noise_scenes import Shape, plateaus, standardised
from numpy.random import Generator
from scenes import log_uniform
from scipy import ndimage
from skimage.transform import iradon


@functools.cache
def _back_projection(number: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """An elliptic body; the noise of its tomogram, which has streaks; and that noise's variance."""
    rng = np.random.default_rng(number)
    n, (long, short), tilt = (
        rng.integers(64, 240),
        rng.uniform([0.6, 0.4], 0.95),
        rng.normal(0, 0.3),
    )
    angles = np.linspace(0, np.pi, int(n * rng.uniform(0.7, 1.5)), endpoint=False)
    offsets = np.linspace(-1, 1, n)[:, None]
    reach = (long * np.cos(angles - tilt)) ** 2 + (short * np.sin(angles - tilt)) ** 2
    chords = long * short / reach * np.sqrt(np.maximum(reach - offsets**2, 0))
    rays = np.exp(chords * rng.uniform(2, 10) / 2) * rng.standard_normal(chords.shape)
    noise = iradon(
        rays, np.degrees(angles), filter_name=rng.choice(["ramp", "shepp-logan", "cosine", "hann"])
    )
    u, v = (
        offsets.T * np.cos(tilt) - offsets * np.sin(tilt),
        offsets.T * np.sin(tilt) + offsets * np.cos(tilt),
    )
    body = (u / long) ** 2 + (v / short) ** 2 < 1
    noise /= noise[body].std()
    return body, noise, ndimage.gaussian_filter(noise**2, 3.5) * (noise != 0)


def tomogram(rng: Generator) -> Measured:
    body, noise, variance = _back_projection(int(rng.integers(200)))
    organs = np.digitize(
        noise_scenes.smooth(rng, body.shape, rng.uniform(1, 3)), np.sort(rng.normal(0, 1.3, 3))
    )
    inside = (1 + log_uniform(rng, 0.02, 0.5) * rng.normal(size=4))[organs]
    if rng.random() < 0.5:
        inside += log_uniform(rng, 0.005, 0.1) * noise_scenes.part(rng, body.shape)
    clean = ndimage.gaussian_filter(body * inside, rng.uniform(0.3, 1)) * log_uniform(rng, 3, 100)
    arrays = (
        [each.T for each in (clean + noise, clean, variance)]
        if rng.random() < 0.5
        else (clean + noise, clean, variance)
    )
    return Measured(*arrays, is_coloured=True, follows_place=True, is_stationary=False)


def masked_scan(rng: Generator, shape: Shape) -> Iterator[Measured]:
    """A coarsely sampled head, with rough rims and nothing outside its mask, under a few noises."""
    axes = np.ix_(*(np.linspace(-1, 1, n) / rng.uniform(0.75, 1.2) for n in shape))
    radius = np.sqrt(sum(x**2 for x in axes)) * (1 + 0.04 * noise_scenes.smooth(rng, shape, 2))
    depth = (1 - radius) * max(shape) / 2  # in samples
    rim = rng.uniform(1, 4)
    body = np.where(
        depth > rim, 1, rng.uniform(0.1, 1.2) * np.cos(depth * rng.uniform(0.5, 1.5)) ** 2
    )
    folds = standardised(noise_scenes.texture(rng, shape)) * np.exp(
        -depth.clip(0) * rng.uniform(0, 0.25)
    )
    slices = rng.exponential(0.004) * rng.standard_normal(shape[0])[:, None, None]
    shading = 1 + rng.uniform(0, 0.2) * noise_scenes.smooth(rng, shape, 0.7) + slices
    anatomy = ndimage.gaussian_filter(
        body * (depth > 0) * (shading + log_uniform(rng, 0.02, 0.2) * folds), rng.uniform(0, 0.6)
    )
    inside = depth > -rng.uniform(0, 2)
    for _ in range(4):
        level = np.exp(rng.choice([0, 0.15, 0.3]) * noise_scenes.smooth(rng, shape, 0.5))
        clean, variance = inside * anatomy * log_uniform(rng, 8, 200), inside * level**2
        y = clean + np.sqrt(variance) * rng.standard_normal(shape)
        yield Measured(y, clean, variance, follows_place=bool(np.ptp(level)))


def _subject(rng: Generator, shape: Shape, is_chroma: bool) -> np.ndarray:
    """As a lens shows it, which is softer than the pixels."""
    if rng.random() < 0.55:
        zoom = rng.choice([1, 1, 2])
        small = noise_scenes.photograph(rng, tuple(-(-n // zoom) for n in shape), is_chroma)
        values = np.kron(small, np.ones((zoom, zoom)))[: shape[0], : shape[1]]
        return standardised(ndimage.gaussian_filter(values, zoom * rng.uniform(0.35, 0.9)))
    makers = (
        noise_scenes.occlusions,
        noise_scenes.occlusions,
        plateaus,
        noise_scenes.peaks,
        noise_scenes.texture,
    )
    values = makers[rng.integers(len(makers) - is_chroma)](rng, shape)
    return standardised(ndimage.gaussian_filter(values, rng.uniform(0.5, 2)))


def _blurred_noise(
    rng: Generator, shape: Shape, widths: list[float], variances: list[float]
) -> np.ndarray:
    stretch = np.exp(rng.normal(0, 0.12, 2))
    parts = (
        ndimage.gaussian_filter(rng.standard_normal(shape, "f4"), w * stretch, mode="wrap")
        for w in widths
    )
    return sum(
        part * np.sqrt(v / sum(variances)) / part.std()
        for part, v in zip(parts, variances, strict=True)
    )


def _uneven(rng: Generator, subject: np.ndarray, spread: float) -> np.ndarray:
    """A variance with a mean of 1. A camera's curve makes it follow the brightness and the colour,
    and its own smoothing leaves more at edges."""
    span = (subject - subject.min()) / (np.ptp(subject) + 1e-300)
    edges = ndimage.gaussian_gradient_magnitude(subject, 1.5)
    by_value = np.interp(span, [0, 0.25, 0.55, 1], rng.normal(0, spread, 4))
    by_region = spread * rng.random() * standardised(plateaus(rng, subject.shape)).clip(-2, 2)
    variance = np.exp(by_value + by_region) * (
        1 + rng.exponential(0.7) * edges / (edges.mean() + 1e-9)
    )
    return variance / variance.mean()


def _mottling(rng: Generator, shape: Shape) -> np.ndarray:
    """A camera's smoothing lets the larger grains through, so its noise is not quite Gaussian."""
    factor = np.exp(rng.uniform(0, 0.8) * _blurred_noise(rng, shape, [rng.uniform(1, 4)], [1]))
    return factor / factor.mean()


def camera(rng: Generator, shape: Shape) -> tuple[Measured, float]:
    """The brightness of a developed frame, or a difference of its colours; and the size of the
    noise that its subject has itself. Demosaicking and smoothing leave grain in the one, and
    blotches in the other."""
    is_chroma = rng.random() < 0.55
    subject = _subject(rng, shape, is_chroma) * rng.choice([-1, 1])
    role = Role.chroma if is_chroma else Role.brightness if rng.random() < 0.85 else Role.samples
    if role != Role.samples and rng.random() < 0.42:  # pictures with other noise, or none
        subject, own_noise = (
            noise_scenes.scene(rng, shape)
            if rng.random() < (0.4 if is_chroma else 0.9)
            else (subject, 0.03)
        )
        data = measured(rng, subject, own_noise)
        data.role = role
        return data, own_noise
    if is_chroma:
        widths = [rng.uniform(0.3, 0.9), rng.uniform(0.9, 2), rng.uniform(2, 4.5)]
        variances = [log_uniform(rng, 0.01, 0.3), 1, log_uniform(rng, 0.2, 3)]
    else:
        widths = [rng.uniform(0.2, 0.5), log_uniform(rng, 0.5, 1.3), rng.uniform(1.2, 3)]
        variances = [log_uniform(rng, 0.01, 0.7), 1, log_uniform(rng, 0.03, 0.6)]
    clean = subject * log_uniform(rng, *((1, 15) if is_chroma else (2, 25)))
    variance = _uneven(rng, subject, rng.uniform(0.1, 0.9)) * _mottling(rng, shape)
    y = clean + np.sqrt(variance) * _blurred_noise(rng, shape, widths, variances)
    rounding = log_uniform(rng, 0.02, 0.2) ** 2
    y += np.sqrt(rounding) * rng.standard_normal(shape, "f4")
    return Measured(
        y,
        clean,
        variance + rounding,
        True,
        role == Role.samples,
        True,
        is_stationary=False,
        role=role,
    ), 0.0


def smoothing_camera(rng: Generator, shape: Shape) -> Iterator[Measured]:
    """Likewise, from a camera that smooths hard and spares edges, under a few noises. The subject
    has passed the same filter as the noise, so neither is much finer than the other. What is left
    of the noise gathers along edges and in patches."""
    is_chroma = rng.random() < 0.6
    width = log_uniform(rng, *((1, 4) if is_chroma else (0.45, 1.1)))
    subject = ndimage.gaussian_filter(_subject(rng, shape, is_chroma), width * rng.uniform(0.5, 1))
    subject = standardised(subject) * rng.choice([-1, 1])
    edges = ndimage.gaussian_gradient_magnitude(subject, 1 + width / 2)
    edges /= edges.mean() + 1e-9
    level = _uneven(rng, subject, rng.uniform(0.1, 0.9))
    for _ in range(3):
        variance = level * _mottling(rng, shape) ** rng.uniform(0.5, 1.8)
        variance *= 1 + rng.exponential(0.6) * edges.clip(max=6) ** rng.uniform(1, 2)
        variance /= variance.mean()
        shares = [log_uniform(rng, 0.003, 0.2), 1, log_uniform(rng, 0.02, 0.6)]
        draws = _blurred_noise(rng, shape, [0.45, width, 2.2 * width], shares)
        clean = subject * log_uniform(rng, *((2, 20) if is_chroma else (4, 30)))
        rounding = log_uniform(rng, 0.02, 0.25)
        y = clean + np.sqrt(variance) * draws + rounding * rng.standard_normal(shape, "f4")
        yield Measured(
            y,
            clean,
            variance + rounding**2,
            is_coloured=True,
            follows_place=True,
            is_stationary=False,
            role=Role.chroma if is_chroma else Role.brightness,
        )
