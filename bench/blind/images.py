"""Scenes of two dimensions, most of which also serve in three."""

import numpy as np
import skimage.data
from numpy.random import Generator
from PIL import Image, ImageDraw
from scipy import ndimage, spatial, special
from skimage.transform import resize_local_mean

from .trial import Array, Shape

TEXTURES = "brick", "grass", "gravel"


def _places(shape: Shape) -> list[Array]:
    """From -1 to 1 along each axis."""
    return list(np.meshgrid(*(np.linspace(-1, 1, n) for n in shape), indexing="ij", sparse=True))


def _distance(shape: Shape, centre: Array, radii: Array | float = 1.0) -> Array:
    axes = zip(_places(shape), centre, np.broadcast_to(radii, len(shape)), strict=True)
    return np.sqrt(sum((((x - c) / r) ** 2 for x, c, r in axes), np.zeros(())))


def _phase(shape: Shape, period: float, generator: Generator) -> Array:
    direction = generator.standard_normal(len(shape))
    along = np.tensordot(direction / np.linalg.norm(direction), np.indices(shape), 1)
    return 2 * np.pi * (along / period + generator.random())


def hills(shape: Shape, generator: Generator) -> Array:
    periods = max(shape) * generator.uniform(0.4, 2, 4)
    return np.asarray(5 + sum(np.sin(_phase(shape, period, generator)) for period in periods))


def discs(shape: Shape, generator: Generator) -> Array:
    result = 0.05 * hills(shape, generator)
    for centre in generator.uniform(-0.9, 0.9, (12, len(shape))):
        inside = _distance(shape, centre) < generator.uniform(0.1, 0.35)
        result += generator.uniform(0.2, 1) * inside
    return np.asarray(ndimage.gaussian_filter(result, 0.6))


def filaments(shape: Shape, generator: Generator) -> Array:
    result, length = np.zeros(shape), 4 * max(shape)
    for _ in range(14):
        bends = 0.06 * generator.standard_normal((length, len(shape)))
        heading = generator.standard_normal(len(shape)) + np.cumsum(bends, axis=0)
        strides = 0.3 * heading / np.linalg.norm(heading, axis=1, keepdims=True)
        path = (generator.random(len(shape)) * shape + np.cumsum(strides, axis=0)) % shape
        np.add.at(result, tuple(path.astype(int).T), generator.uniform(0.3, 1))
    return np.asarray(0.1 + ndimage.gaussian_filter(result, 1.1))


def stars(shape: Shape, generator: Generator, apart: float = 12) -> Array:
    result = np.zeros(shape)
    draws = generator.random((round(result.size / apart ** len(shape)), 2))
    np.add.at(result.reshape(-1), (draws[:, 0] * result.size).astype(int), 1 / (0.02 + draws[:, 1]))
    return np.asarray(0.01 * hills(shape, generator) + ndimage.gaussian_filter(result, 1.2))


def lattice(shape: Shape, generator: Generator) -> Array:
    period = generator.uniform(4, 9)
    return np.asarray(
        np.exp(0.7 * np.sum([np.cos(_phase(shape, period, generator)) for _ in shape], axis=0))
    )


def grating(shape: Shape, generator: Generator, period: float) -> Array:
    return np.asarray(hills(shape, generator) * (1.3 + np.sin(_phase(shape, period, generator))))


def colours(shape: Shape, generator: Generator) -> Array:
    """Three channels, first."""
    mixture = np.array([[1, 0.1], [0.8, 0.4], [0.3, 0.6]])
    return np.tensordot(mixture, [discs(shape, generator), discs(shape, generator)], 1)


def mosaic(shape: Shape, generator: Generator) -> Array:
    filters = (np.indices(shape) % 2).sum(axis=0)
    return np.asarray(
        np.choose(filters, colours(shape, generator)) * np.take([0.6, 1, 0.5], filters)
    )


def drawing(shape: Shape, generator: Generator) -> Array:
    page = Image.new("F", list(shape[::-1]), 1)
    pen = ImageDraw.Draw(page)
    for corners in np.sort(generator.random((7, 2, 2)) * shape[::-1], axis=1):
        outline = (pen.rectangle, pen.ellipse)[generator.integers(2)]
        outline(corners.ravel().tolist(), outline=generator.uniform(0.1, 0.6))
        pen.line((generator.random((2, 2)) * shape[::-1]).ravel().tolist(), 0.1, 2)
    return np.asarray(page, float)


def writing(shape: Shape, generator: Generator) -> Array:
    page = Image.new("L", list(shape[::-1]))
    letters = generator.choice(list("etaoinshrdlucmfwyp0123    "), (shape[0] // 12, shape[1] // 4))
    ImageDraw.Draw(page).text((2, 0), "\n".join(map("".join, letters)), 255)
    return np.asarray(1 - np.asarray(page) / 300)


def phantom(shape: Shape, generator: Generator) -> Array:
    radius = _distance(shape, np.zeros(len(shape)), generator.uniform(0.7, 0.95, len(shape)))
    result = 1.0 * (radius < 1) - 0.6 * (radius < 0.88)
    for centre in generator.uniform(-0.4, 0.4, (7, len(shape))):
        inside = _distance(shape, centre, generator.uniform(0.08, 0.3, len(shape))) < 1
        result += generator.uniform(-0.08, 0.2) * inside * (radius < 0.88)
    return result


def glare(shape: Shape, generator: Generator) -> Array:
    """Four decades of brightness."""
    values = discs(shape, generator)
    return np.asarray(10 ** (4 * values / values.max()))


def masked(shape: Shape, generator: Generator) -> Array:
    folds = np.tanh(3 * np.sin(_phase(shape, 11, generator) + 2 * hills(shape, generator)))
    return np.asarray((3 + folds) * (_distance(shape, np.zeros(len(shape))) < 0.9))


def drifting(shape: Shape, generator: Generator) -> Array:
    """A movie whose frames move by a fraction of a sample."""
    frame, speed = discs(shape[1:], generator), generator.uniform(-0.8, 0.8, 2)
    return np.stack(
        [ndimage.shift(frame, k * speed, order=1, mode="mirror") for k in range(shape[0])]
    )


def flashing(shape: Shape, generator: Generator) -> Array:
    """A movie of cells that light up at once and fade."""
    result = np.broadcast_to(0.04 * hills(shape[1:], generator), shape).copy()
    for centre in generator.uniform(-0.9, 0.9, (15, 2)):
        since = np.arange(shape[0]) - generator.integers(shape[0])
        cell = np.exp(-((_distance(shape[1:], centre) / 0.13) ** 4))
        result += np.multiply.outer(0.2 + (since >= 0) * np.exp(-abs(since) / 5), cell)
    return result


def fractal(shape: Shape, generator: Generator, is_julia: bool) -> Array:
    v, u = _places(shape)
    z = 1.4 * (u + 1j * v) + generator.uniform(-0.1, 0.1) - (0 if is_julia else 0.6)
    constant, result = -0.8 + 0.156j if is_julia else z, np.ones(shape)
    for _ in range(40):
        is_inside = abs(z) < 4
        z = np.where(is_inside, z * z + constant, z)
        result += is_inside
    return np.sqrt(result)


def voronoi(shape: Shape, generator: Generator) -> Array:
    sites = generator.random((40, len(shape))) * shape
    _, nearest = spatial.KDTree(sites).query(np.moveaxis(np.indices(shape), 0, -1))
    return np.asarray(generator.uniform(0.1, 1, len(sites))[nearest])


def zone_plate(shape: Shape, generator: Generator) -> Array:
    radius = _distance(shape, generator.uniform(-0.1, 0.1, len(shape)))
    return np.asarray(np.cos(0.4 * min(shape) * radius**2))


def spiral(shape: Shape, generator: Generator) -> Array:
    v, u = _places(shape)
    arms = generator.integers(2, 7) * np.arctan2(v, u) + 0.25 * min(shape) * np.hypot(u, v)
    return np.asarray(np.tanh(2 * np.sin(arms)))


def airy(shape: Shape, generator: Generator) -> Array:
    radius = 0.2 * min(shape) * _distance(shape, generator.uniform(-0.2, 0.2, len(shape)))
    return np.asarray(abs(special.j1(radius) / radius))


def photograph(shape: Shape, generator: Generator, name: str) -> Array:
    """Shrunk, which averages most of its own noise away. A texture would become white noise that
    way, so of those the middle is cut out."""
    whole = np.asarray(getattr(skimage.data, name)(), float)
    middle = [slice((n - m) // 2, (n + m) // 2) for n, m in zip(whole.shape, shape, strict=False)]
    part = whole[*middle] if name in TEXTURES else resize_local_mean(whole, shape)
    return np.moveaxis(part, -1, 0).copy() if part.ndim == 3 else part
