"""All that the shrinkage rules are fitted to: generated scenes, and seven photographs."""

import functools

import numpy as np
import pywt.data
import skimage.data
from matplotlib import cbook
from matplotlib.image import imread
from scipy import ndimage

# From scikit-image, PyWavelets and matplotlib, in the public domain or under CC0, with how often
# each is drawn. No benchmark or test may score them.
PHOTOGRAPHS = {
    "astronaut": 0.17,
    "chelsea": 0.15,
    "coffee": 0.2,
    "rocket": 0.05,
    "aero": 0.2,
    "ascent": 0.15,
    "grace_hopper": 0.08,
}


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(*sorted(np.log([low, high])))))


def _rotation(rng: np.random.Generator, d: int, aligned: float) -> np.ndarray:
    if rng.random() < aligned:
        return np.linalg.qr(np.eye(d) + 0.05 * rng.standard_normal((d, d)))[0]
    return np.linalg.qr(rng.standard_normal((d, d)))[0]


def field(
    rng: np.random.Generator, shape: tuple[int, ...], slope: float, knee: float
) -> np.ndarray:
    """A Gaussian field of unit variance whose amplitudes fall like f^-slope past `knee`."""
    d = len(shape)
    axes = [np.fft.fftfreq(n) for n in shape[:-1]] + [np.fft.rfftfreq(shape[-1])]
    stretch = _rotation(rng, d, 0.3) * np.exp(rng.normal(0, rng.choice([0.1, 0.7]), d))
    frequency = np.linalg.norm(np.stack(np.meshgrid(*axes, indexing="ij"), -1) @ stretch, axis=-1)
    spectrum = np.fft.rfftn(rng.standard_normal(shape)) * (1 + (frequency / knee) ** 2) ** (
        -slope / 2
    )
    values = np.fft.irfftn(spectrum, shape, range(d))
    return (values - values.mean()) / values.std()


def _texture(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    d, kind = len(shape), rng.random()
    if kind < 0.2:  # wavy stripes
        direction = _rotation(rng, d, 0.4)[0] / log_uniform(rng, 0.45, 6)
        phase = np.tensordot(direction, np.indices(shape), 1) + 2 * field(rng, shape, 5, 0.02)
        return np.tanh(np.sin(phase) * log_uniform(rng, 0.3, 5))
    values = field(rng, shape, rng.uniform(0.4, 1.3) + d / 4, log_uniform(rng, 0.01, 0.15))
    if kind < 0.6:  # of changing strength, as foliage and rock are
        values *= np.exp(0.6 * field(rng, shape, 3, 0.05))
    return values / values.std()


def occlusions(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    """Ellipses and boxes of power-law sizes on top of each other, shaded and textured."""
    d, size = len(shape), max(shape)
    textures = [_texture(rng, shape) for _ in range(4)]
    rough = log_uniform(rng, 0.03, 0.6)
    warp = [rng.choice([0, 0.7, 2]) * field(rng, shape, 1 + d / 2, 0.03) for _ in range(d)]
    grid = np.indices(shape) + np.array(warp)
    scene = rough * textures[0]
    smallest, covered = log_uniform(rng, 1.5, size / 5), 0.0
    for _ in range(1500):
        radius = min(smallest * rng.random() ** (-1 / d), size / 2)
        radii = radius * np.exp(rng.normal(0, 0.6, d))
        centre = rng.random(d) * shape
        near = tuple(
            slice(max(0, int(c - 1.5 * radii.max() - 3)), int(c + 1.5 * radii.max() + 4))
            for c in centre
        )
        x = (np.moveaxis(grid[(slice(None), *near)], 0, -1) - centre) @ _rotation(rng, d, 0.35)
        distance = np.linalg.norm(x / radii, rng.choice([2, np.inf]), axis=-1)
        cover = np.clip((1 - distance) * radii.min() / log_uniform(rng, 0.7, 3) + 0.5, 0, 1)
        paint = rng.normal() + x / radii @ rng.normal(0, 0.25, d)
        paint = paint + rough * rng.exponential() * textures[rng.integers(4)][near]
        scene[near] += cover * (paint - scene[near])
        covered += cover.sum() / scene.size
        if covered > 2:
            break
    return ndimage.gaussian_filter(scene, rng.choice([0, 0, 0.4, 0.6, 1.0]))


def tissue(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    """Folded sheets and regions: functions of the level sets of a smooth field."""
    base = field(rng, shape, rng.uniform(2.5, 6), log_uniform(rng, 0.015, 0.08))
    scene = log_uniform(rng, 0.01, 0.2) * _texture(rng, shape)
    for _ in range(rng.integers(1, 6)):
        scene += rng.normal() * np.tanh((base - rng.normal()) * log_uniform(rng, 2, 20))
    return ndimage.gaussian_filter(scene, rng.uniform(0, 0.8))


def spots(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    """Stars, beads or spectral lines on a smooth background."""
    scene = np.zeros(shape)
    for _ in range(2):
        width = log_uniform(rng, 0.6, 4)
        count = 1 + int(scene.size * log_uniform(rng, 0.03, 1) / (6 * width) ** len(shape))
        points = np.zeros(shape)
        points.flat[rng.integers(scene.size, size=count)] = rng.exponential(size=count)
        blurred = ndimage.gaussian_filter(points, width)
        scene += blurred / blurred.std()
    return scene + rng.exponential(0.5) * field(rng, shape, 5, 0.015)


def signal(rng: np.random.Generator, n: int) -> np.ndarray:
    """Steps, kinks, peaks, chirps, smooth trends and rough walks, alone or mixed."""
    x, total = np.arange(n), np.zeros(n)
    for kind in rng.choice(7, rng.choice([1, 1, 2, 3]), p=np.array([4, 1, 3, 2, 3, 3, 1]) / 17):
        count = int(log_uniform(rng, 1, n / 100))
        offsets = x - rng.uniform(0, n, (count, 1))
        widths = log_uniform(rng, 2, 50) * np.exp(rng.normal(0, 0.5, (count, 1)))
        if kind == 0:
            edge = rng.choice([1e-3, 1e-3, 1e-3, 1, 5])
            part = rng.normal(size=count) @ np.tanh(offsets / edge)
        elif kind == 1:
            part = rng.normal(size=count) @ np.abs(offsets) ** rng.uniform(0.4, 1.2)
        elif kind == 2:
            u = np.abs(offsets) / widths
            peaks = [np.exp(-(u**2)), 1 / (1 + u**2), np.exp(-u)][rng.integers(3)]
            part = rng.exponential(size=count) @ peaks
        elif kind == 3:
            part = (
                _texture(rng, (n,))
                if rng.random() < 0.3
                else field(rng, (n,), 8, log_uniform(rng, 2 / n, 0.1))
            )
        elif kind == 4:
            pace = log_uniform(rng, 0.01, 0.3) * np.exp(1.2 * field(rng, (n,), 6, 1 / n))
            part = np.sin(np.cumsum(np.minimum(pace, 2))) * np.exp(0.5 * field(rng, (n,), 6, 2 / n))
        elif kind == 5:
            part = field(rng, (2 * n,), 8, log_uniform(rng, 0.5 / n, 6 / n))[:n]
        else:
            part = field(rng, (2 * n,), rng.uniform(0.8, 2), 0.5 / n)[:n]
        total += log_uniform(rng, 0.2, 1) * part / (part.std() + 1e-9)
    return total


def scene(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    """One clean scene, in units of the noise that is to be added to it."""
    kind = rng.random()
    if len(shape) == 1:
        values = signal(rng, shape[0])
    elif kind < (0.7 if len(shape) == 2 else 0.4):
        values = occlusions(rng, shape)
    elif kind < 0.82:
        values = tissue(rng, shape)
    elif kind < 0.88:
        values = spots(rng, shape)
    elif kind < 0.94:
        values = _texture(rng, shape)
    else:
        values = field(rng, shape, rng.uniform(2, 8), log_uniform(rng, 0.005, 0.05))
    usual = (1, 15) if len(shape) == 1 else (0.7, 5)
    contrast = log_uniform(rng, *(usual if rng.random() < 0.75 else (0.15, 600)))
    return ((values - values.mean()) * (contrast / (values.std() + 1e-9))).astype(np.float32)


@functools.cache
def scaled_photograph(name: str, scale: float, angle: int) -> np.ndarray:
    if name == "grace_hopper":
        image = imread(cbook.get_sample_data("grace_hopper.jpg"))
    else:
        image = getattr(pywt.data if name in ("aero", "ascent") else skimage.data, name)()
    planes = np.moveaxis(np.atleast_3d(image), -1, 0).astype(float)
    turned = (ndimage.rotate(plane, angle, reshape=False, mode="reflect") for plane in planes)
    blur = 0.2 * (1 / scale - 1)
    return np.stack(
        [ndimage.zoom(ndimage.gaussian_filter(plane, blur), scale) for plane in turned], -1
    )


def photograph(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    """Part of a photograph, scaled, turned and sharpened, in units of the noise to be added."""
    name = rng.choice(list(PHOTOGRAPHS), p=list(PHOTOGRAPHS.values()))
    scale = rng.choice([1, 0.75, 0.55, 0.45])
    image = scaled_photograph(name, scale, 0 if scale == 1 else rng.choice([0, 0, 0, 8, 30]))
    corner = [rng.integers(size - n + 1) for size, n in zip(image.shape, shape, strict=False)]
    part = image[corner[0] :, corner[1] :][: shape[0], : shape[1]]
    part = part @ rng.dirichlet(np.ones(part.shape[-1]))
    part = part + rng.choice([0, 0.3, 0.7]) * (part - ndimage.gaussian_filter(part, 1))
    part = part.T if rng.random() < 0.5 else part
    return ((part - part.mean()) / log_uniform(rng, 8, 60)).astype(np.float32)
