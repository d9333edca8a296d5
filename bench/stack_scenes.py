"""Generated arrays whose items share their structure, each with its noise. All are seeded."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import skimage.data
from common import noisy
from scipy import ndimage, signal


class Stack(NamedTuple):
    noisy: np.ndarray
    clean: np.ndarray
    axis: int  # along which the items lie, which only the peers are told


def _texture(rng: np.random.Generator, shape: tuple[int, ...], width: float) -> np.ndarray:
    values = ndimage.gaussian_filter(rng.standard_normal(shape), width)
    return values / values.std()


def _spectra(rng: np.random.Generator, count: int, length: int, width: float) -> np.ndarray:
    """As (spectrum, band): a slope, and eight peaks of about this share of the range."""
    x = np.linspace(0, 1, length)
    centres, widths, heights = rng.uniform([0, 0.5, 0.2], [1, 2, 1], (8, count, 3)).T[..., None]
    peaks = heights / (1 + ((x - centres) / (width * widths)) ** 2)
    return peaks.sum(axis=1) + 0.3 * rng.random((count, 1)) * x


def still_scene() -> Stack:
    """30 exposures of one photograph."""
    clean = np.repeat(skimage.data.coins()[None, 80:240, 100:260].astype(float), 30, axis=0)
    return Stack(noisy(clean, 30, 0), clean, 0)


def calcium_movie(frames: int = 400, side: int = 112) -> Stack:
    """Photon counts of ring-shaped cells that fire and fade, over a slowly changing background."""
    rng, reach = np.random.default_rng(1), 8
    glow = 1 + 0.05 * _texture(rng, (frames,), 10)[:, None, None]
    clean = glow * np.exp(0.25 * _texture(rng, (side, side), 1.2))
    for row, column, radius in rng.uniform([0, 0, 2.5], [side, side, 4.5], (side**2 // 350, 3)):
        near = [slice(max(int(x) - reach, 0), min(int(x) + reach + 1, side)) for x in (row, column)]
        rows, columns = np.ogrid[near[0], near[1]]
        distance = np.hypot(rows - row, columns - column) / radius
        shape = (1 - 0.5 * np.exp(-4 * distance**2)) / (1 + distance**10)
        firing = (rng.random(frames) < 0.02) * rng.uniform(0.4, 1.2, frames)
        clean[:, *near] += np.multiply.outer(0.8 + signal.lfilter([1], [1, -0.9], firing), shape)
    clean *= 15
    return Stack(rng.poisson(clean).astype(float), clean, 0)


def cube() -> Stack:
    """Six materials in patches that mix at their borders, under uneven light, in 100 bands."""
    rng, shape = np.random.default_rng(2), (112, 112)
    shares = np.exp(4 * np.stack([_texture(rng, shape, 6) for _ in range(6)], axis=-1))
    shares *= (1 + 0.1 * _texture(rng, shape, 1))[..., None] / shares.sum(axis=-1, keepdims=True)
    clean = shares @ _spectra(rng, 6, 100, 0.05)
    return Stack(noisy(clean, 0.15, 2), clean, 2)


def spectra() -> Stack:
    """600 mixtures of four substances with narrow lines, in no order."""
    rng = np.random.default_rng(3)
    clean = rng.dirichlet(np.ones(4), 600) @ _spectra(rng, 4, 800, 0.005)
    return Stack(noisy(clean, 0.06, 3), clean, 0)


class Phantom(NamedTuple):
    scan: Stack  # magnitudes, as (x, y, z, volume)
    design: np.ndarray  # from the logarithm of the density, and a tensor, to that of each volume
    head: np.ndarray


def diffusion_phantom() -> Phantom:
    """A head in air, with fluid at its centre and two bent tracts that cross. It has two volumes
    without weighting, and 30 directions at b = 1000 s/mm^2."""
    rng = np.random.default_rng(4)
    x, y, z = np.mgrid[-1:1:44j, -1:1:44j, -1:1:22j]
    radius = np.sqrt(x**2 + (y / 1.1) ** 2 + (z / 1.2) ** 2)
    # Diffusivities are in units of 1 / b.
    tensors = np.where(radius < 0.15, 2.5, 0.8 + 0.05 * _texture(rng, x.shape, 1))[..., None, None]
    tensors = tensors * np.eye(3)
    tracts = [
        (np.hypot(y - 0.6 * x**2 + 0.35, z / 2), [np.ones_like(x), 1.2 * x, 0 * x]),
        (
            np.hypot(x - 0.3 - 0.3 * np.sin(2 * y), z / 2),
            [0.6 * np.cos(2 * y), np.ones_like(x), 0 * x],
        ),
    ]
    for distance, along in tracts:
        unit = np.moveaxis(along / np.linalg.norm(along, axis=0), 0, -1)
        fibres = 0.35 * np.eye(3) + 1.3 * unit[..., :, None] * unit[..., None, :]
        share = 0.9 / (1 + (distance / 0.17) ** 8)
        tensors += share[..., None, None] * (fibres - tensors)
    directions = rng.standard_normal((32, 3))
    directions *= (np.arange(32) >= 2)[:, None] / np.linalg.norm(directions, axis=1, keepdims=True)
    weighting = -(directions[:, :, None] * directions[:, None, :]).reshape(32, 9)
    head = radius < 0.85
    density = 1000 * head * np.exp(0.12 * _texture(rng, x.shape, 0.8))
    clean = density[..., None] * np.exp(tensors.reshape(*x.shape, 9) @ weighting.T)
    scan = np.hypot(noisy(clean, 50, 4), noisy(0 * clean, 50, 5))
    return Phantom(Stack(scan, clean, 3), np.column_stack([np.ones(32), weighting]), head)


SCENES: dict[str, Callable[[], Stack]] = {
    "a still scene": still_scene,
    "a calcium movie": calcium_movie,
    "a cube of six materials": cube,
    "a table of spectra": spectra,
}
