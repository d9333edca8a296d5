"""Clean scenes for fitting the noise estimate: above all, those that might be taken for noise."""

import functools
from collections.abc import Callable

import numpy as np
import scenes
from numpy.random import Generator
from scenes import PHOTOGRAPHS, log_uniform
from scipy import fft, ndimage

Shape = tuple[int, ...]
# Beside other signal, a Gaussian field that is blurred by less than this, in samples, counts as
# noise. By itself it counts as a scene from half of that on.
WIDEST_NOISE = {1: 3.0, 2: 2.0, 3: 1.8}
COLOURED = [name for name in PHOTOGRAPHS if name not in ("aero", "ascent")]


def standardised(values: np.ndarray) -> np.ndarray:
    return (values - values.mean()) / (values.std() + 1e-300)


def filtered(
    values: np.ndarray, response: Callable[[np.ndarray], np.ndarray], scales
) -> np.ndarray:
    """Under a response to the frequency, whose components are first multiplied by the scales."""
    size = [fft.next_fast_len(n + n // 8, real=True) for n in values.shape]
    axes = [*map(fft.fftfreq, size[:-1]), fft.rfftfreq(size[-1])]
    scaled = (f * s for f, s in zip(axes, np.broadcast_to(scales, len(size)), strict=True))
    frequency = np.sqrt(sum(f**2 for f in np.ix_(*scaled)))
    padded = np.pad(
        values, [(0, m - n) for m, n in zip(size, values.shape, strict=True)], "reflect"
    )
    return fft.irfftn(fft.rfftn(padded) * response(frequency), size)[*map(slice, values.shape)]


def _stretch(rng: Generator, d: int) -> np.ndarray:
    return np.exp(rng.normal(0, rng.choice([0, 0.1, 0.5]), d))


def smooth(rng: Generator, shape: Shape, cycles: float = 0) -> np.ndarray:
    """A few long waves."""
    cycles = cycles or log_uniform(rng, 0.1, min(max(shape) / 25, 6) + 0.2)
    axes = np.ix_(*(np.arange(n) / max(shape) for n in shape))
    waves = [np.exp(2j * np.pi * rng.random()) * rng.normal() for _ in range(rng.integers(1, 5))]
    for x in axes:
        waves = [wave * np.exp(2j * np.pi * cycles * rng.normal() * x) for wave in waves]
    return standardised(sum(wave.real for wave in waves))


def trend(rng: Generator, shape: Shape) -> np.ndarray:
    """Decays, power laws, fronts and single humps."""
    centre = rng.random(len(shape)) * (rng.random() < 0.5)
    axes = np.ix_(*(np.linspace(0, 1, n) - c for n, c in zip(shape, centre, strict=True)))
    x = np.sqrt(sum(a**2 for a in axes)) / log_uniform(rng, max(0.02, 2 / max(shape)), 1)
    forms = np.exp(-x), 1 / (1 + x ** rng.uniform(2, 5)), np.tanh(4 * x - 4), x * np.exp(-x * x)
    return forms[rng.integers(4)]


def blurred(rng: Generator, shape: Shape, widths: tuple[float, float] = (1.3, 6)) -> np.ndarray:
    width = (
        WIDEST_NOISE[len(shape)]
        * log_uniform(rng, *widths)
        * np.maximum(_stretch(rng, len(shape)), 1)
    )
    return filtered(rng.standard_normal(shape), lambda f: np.exp(-20 * f**2), width)


def rough(rng: Generator, shape: Shape) -> np.ndarray:
    """Walks, terrain and weather: a spectrum that rises to long waves as a power."""
    d = len(shape)
    if d == 1 and rng.random() < 0.4:
        return np.cumsum(rng.standard_t(rng.choice([2, 30]), shape))
    slope, knee = (
        d / 2 + rng.uniform(0.3 if d == 1 else 0.15, 1.5),
        log_uniform(rng, 0.3 / max(shape), 0.02 if d > 1 else 0.005),
    )
    response = lambda f: (f**2 + knee**2) ** (-slope / 2)  # noqa: E731
    return filtered(rng.standard_normal(shape), response, _stretch(rng, d))


def turbulence(rng: Generator, shape: Shape) -> np.ndarray:
    """A power law down to a smallest eddy, perhaps with no likeness from one slice to the next."""
    slope, smallest, largest = (
        rng.uniform(0.8, 2),
        rng.uniform(0.4, 1.3),
        log_uniform(rng, 0.005, 0.04),
    )
    scales = np.ones(len(shape))
    if rng.random() < 0.6:
        scales[rng.integers(len(shape))] = rng.choice([0, 0, 0.3])

    def response(frequency: np.ndarray) -> np.ndarray:
        return (frequency**2 + largest**2) ** (-slope / 2) * np.exp(
            -20 * (smallest * frequency) ** 2
        )

    return filtered(rng.standard_normal(shape), response, scales)


def peaks(rng: Generator, shape: Shape) -> np.ndarray:
    """Lines, stars or beads, from one to a crowd."""
    d, size = len(shape), np.prod(shape)
    width = log_uniform(rng, 0.6, min(max(shape) / 6, 12))
    count = 1 + int(size / width**d * log_uniform(rng, 0.002, 0.6) / 2.5 ** (d - 1))
    heights = [rng.uniform(0.2, 1, count), rng.exponential(size=count), rng.pareto(1.5, count)]
    points = np.bincount(rng.integers(size, size=count), heights[rng.integers(3)], size)
    if d == 1 and rng.random() < 0.5:
        x = (np.arange(-200, 201) + rng.random()) / width
        kernels = (
            1 / (1 + x**2),
            np.exp(-np.abs(x)),
            np.exp(-np.abs(x) / 3) * (x > 0),
            x * np.exp(-x * x / 2),
        )
        return np.convolve(points, kernels[rng.choice([0, 0, 1, 2, 3])])[200:-200]
    return ndimage.gaussian_filter(points.reshape(shape), width * _stretch(rng, d), truncate=6)


def crowd(rng: Generator, shape: Shape) -> np.ndarray:
    """A spectrum whose narrow lines leave next to no baseline."""
    (n,), width = shape, log_uniform(rng, 0.9, 4)
    centres = rng.uniform(0, n, (2 + int(n / width * rng.uniform(0.05, 0.5)), 1))
    near = np.floor(centres).astype(int) + np.arange(-100, 101)
    x = (near - centres) / (width * np.exp(rng.choice([0, 0.3]) * rng.normal(size=centres.shape)))
    lines = 1 / (1 + x**2) if rng.random() < 0.6 else np.exp(-(x**2) / 2)
    lines = (lines - lines[:, :1]) * (0.1 + rng.random(centres.shape)) ** rng.uniform(1, 3)
    return np.bincount(near.ravel() + 100, lines.ravel(), n + 200)[100 : n + 100]


def dots(rng: Generator, shape: Shape) -> np.ndarray:
    """Single samples on an empty ground: events, pulses and marks."""
    if rng.random() < 0.3:
        return (
            functools.reduce(
                np.multiply.outer, [np.arange(n) % rng.integers(6, 250) == 2 for n in shape]
            )
            * 1.0
        )
    places = rng.random(shape) < log_uniform(rng, 0.0005, 0.05 if len(shape) == 1 else 0.01)
    return places * (1.0 if rng.random() < 0.5 else rng.uniform(0.2, 1, shape))


def plateaus(rng: Generator, shape: Shape) -> np.ndarray:
    """Steps, states, drawings and labels."""
    if len(shape) == 1:
        length = log_uniform(rng, 4, shape[0])
        regular = (np.arange(shape[0]) / length + rng.random()).astype(int)
        if rng.random() < 0.15:
            return (np.arange(shape[0]) / (2 * length) % 1 < rng.uniform(0.2, 0.8)) * 1.0
        labels = regular if rng.random() < 0.2 else np.cumsum(rng.random(shape) < 1 / length)
    elif rng.random() < 0.35:
        cells = [np.cumsum(rng.random(n) < log_uniform(rng, 0.02, 0.3)) for n in shape]
        labels = np.ravel_multi_index(np.ix_(*cells), [each[-1] + 1 for each in cells])
    else:
        base = standardised([blurred, rough, smooth][rng.integers(3)](rng, shape))
        labels = np.digitize(base, np.sort(rng.normal(size=rng.integers(1, 7))))
    count, kind = labels.max() + 1, rng.random()
    levels = rng.normal(size=count) if kind < 0.6 else rng.integers(0, rng.integers(2, 10), count)
    values = (np.arange(count) % 2 if kind > 0.9 else levels)[labels] * 1.0
    if len(shape) == 1 and rng.random() < 0.1:
        return np.cumsum(values - values.mean())
    return ndimage.gaussian_filter(values, rng.choice([0, 0, 0, 0.5, 0.7, 1.5]))


def _envelope(rng: Generator, shape: Shape) -> np.ndarray | float:
    kind = rng.random()
    if kind < 0.4:
        return 1.0
    if kind < 0.65:
        return np.exp(-np.arange(shape[-1]) / shape[-1] * log_uniform(rng, 0.5, 20))
    slow = smooth(rng, shape, log_uniform(rng, 0.5, max(shape) / 80 + 1))
    return (
        np.exp(slow / 2)
        if kind < 0.75
        else np.clip((slow - rng.normal(0.4, 0.5)) * log_uniform(rng, 0.5, 30), 0, 1)
    )


def tones(rng: Generator, shape: Shape) -> np.ndarray:
    """Steady, decaying, in bursts or gliding, at any frequency."""
    d, total, shared = len(shape), np.zeros(shape), _envelope(rng, shape)
    count = 1 if rng.random() < 0.35 else int(log_uniform(rng, 2, 14 if d == 1 else 5))
    glide = rng.random() < 0.3
    for _ in range(min(count, 2 if glide else 1 + max(shape) // 12)):
        frequency = rng.uniform(-0.5, 0.5, d) * (1 if rng.random() < 0.7 else rng.random())
        frequency = np.round(frequency * 8) / 8 if rng.random() < 0.1 else frequency
        phase = sum(np.ix_(*(f * np.arange(n) for f, n in zip(frequency, shape, strict=True))))
        if glide and d == 1:
            phase = np.cumsum(
                frequency
                * np.linspace(0.02, 1, shape[0])[:: rng.choice([1, -1])]
                ** log_uniform(rng, 0.5, 30)
            )
        elif glide:
            phase = phase * rng.random() + smooth(rng, shape, 0.7) * max(shape) * rng.uniform(
                0.005, 0.06
            )
        envelope = shared if rng.random() < 0.7 else _envelope(rng, shape)
        total += log_uniform(rng, 0.15, 1) * envelope * np.sin(2 * np.pi * (phase + rng.random()))
    return total


def pattern(rng: Generator, shape: Shape) -> np.ndarray:
    """Cycles, lattices and mosaics."""
    longest = min(max(shape) / 4 + 1, 40 if len(shape) == 1 else 14)
    periods = [int(log_uniform(rng, 2, longest)) for _ in shape]
    periods = (
        [rng.choice([2, 2, 2, periods[0]])] * len(shape)
        if rng.random() < 0.3 + 0.15 * len(shape)
        else periods
    )
    tile = rng.random(periods) ** rng.choice([1, 1, 4])
    tile = ndimage.gaussian_filter(tile, rng.choice([0, 0, 0.8]), mode="wrap")
    return tile[np.ix_(*(np.arange(n) % p for n, p in zip(shape, periods, strict=True)))]


def texture(rng: Generator, shape: Shape) -> np.ndarray:
    """Fine all over, but not Gaussian: grains, fibres, foliage and coarsely sampled anatomy."""
    d, kind = len(shape), rng.integers(4)
    knee, slope = log_uniform(rng, 0.02, 0.15), rng.uniform(2, 6)
    first, second = (scenes.field(rng, shape, slope, knee) for _ in range(2))
    if kind == 0:
        values = np.exp(-np.abs(first) * log_uniform(rng, 1, 8))
    elif kind == 1:
        values = np.tanh((first - rng.normal(0, 0.6)) * log_uniform(rng, 1, 6)) * (1 + 0.3 * second)
    elif kind == 2:
        values = np.where(first > second, first + 1, -second)
    else:
        values = scenes.field(rng, shape, rng.uniform(0.9, 1.6) + d / 4, knee) * np.exp(0.5 * first)
    return ndimage.gaussian_filter(values, rng.choice([0, 0.4, 0.6]))


@functools.cache
def _large_occlusions(d: int, number: int) -> np.ndarray:
    return scenes.occlusions(
        np.random.default_rng([d, number]), (200, 200) if d == 2 else (44,) * 3
    )


def _cut(rng: Generator, values: np.ndarray, shape: Shape) -> np.ndarray:
    """A part at any place, mirrored where it is too small."""
    values = values.transpose(rng.permutation(values.ndim))
    for axis, (n, m) in enumerate(zip(shape, values.shape, strict=True)):
        index = (np.arange(n) + rng.integers(max(m - n, 0) + 1) + m * rng.integers(2)) % (2 * m)
        values = values.take(np.minimum(index, 2 * m - 1 - index), axis)
    return values.astype(float)


def occlusions(rng: Generator, shape: Shape) -> np.ndarray:
    d = len(shape)
    values = _large_occlusions(d, int(rng.integers(120 if d == 2 else 40)))
    if rng.random() < 0.35:
        values = ndimage.uniform_filter(values, 2)[(slice(None, None, 2),) * d]
    return _cut(rng, values, shape)


def photograph(rng: Generator, shape: Shape, is_chroma: bool = False) -> np.ndarray:
    """In grey levels: a plane, a row of it or a difference of colours, shrunk so that the camera's
    own noise is slight, and perhaps sharpened."""
    name = (
        rng.choice(COLOURED)
        if is_chroma
        else rng.choice(list(PHOTOGRAPHS), p=list(PHOTOGRAPHS.values()))
    )
    image = scenes.scaled_photograph(
        name, rng.choice([0.75, 0.55, 0.45, 0.33]), rng.choice([0, 0, 30])
    )
    mixture = rng.dirichlet(np.ones(image.shape[-1]))
    if is_chroma:
        mixture -= rng.dirichlet(np.ones(3))
    plane = _cut(rng, image @ mixture, shape if len(shape) == 2 else (1, *shape)).reshape(shape)
    return plane + rng.choice([0, 0.4, 1.0]) * (plane - ndimage.gaussian_filter(plane, 1))


def foliage(rng: Generator, shape: Shape) -> np.ndarray:
    """Natural detail nearly everywhere: small photographs through each other."""
    layers = []
    for name in rng.choice(
        ["astronaut", "coffee", "aero", "ascent", "chelsea"], rng.integers(1, 4)
    ):
        image = scenes.scaled_photograph(name, rng.choice([0.45, 0.33, 0.2]), rng.choice([0, 30]))
        layers.append(_cut(rng, image[..., rng.integers(image.shape[-1])], shape))
    values = np.max(layers, axis=0) if rng.random() < 0.5 else np.sum(layers, axis=0)
    values -= rng.random() * ndimage.gaussian_filter(values, rng.uniform(1, 4))
    return values + values.std() * rng.random() * smooth(rng, shape)


def ground(rng: Generator, shape: Shape) -> np.ndarray:
    """Grass, fur and stone through a lens: nearly Gaussian, and of nearly one strength all over."""
    slope, knee, width = rng.uniform(0.5, 1.2), log_uniform(rng, 0.01, 0.12), rng.uniform(0.2, 0.75)

    def response(frequency: np.ndarray) -> np.ndarray:
        return (frequency**2 + knee**2) ** (-slope / 2) * np.exp(-20 * (width * frequency) ** 2)

    values = standardised(filtered(rng.standard_normal(shape), response, _stretch(rng, 2)))
    values += rng.uniform(-0.2, 0.2) * values**2
    objects = standardised([occlusions, photograph, foliage][rng.integers(3)](rng, shape))
    strength = rng.uniform(0.1, 0.5) * smooth(rng, shape, rng.uniform(1, 5)) + rng.uniform(
        -0.3, 0.4
    ) * objects.clip(-2, 2)
    return standardised(values * np.exp(strength) + log_uniform(rng, 0.5, 4) * objects)


def strokes(rng: Generator, shape: Shape) -> np.ndarray:
    """Print, hatching and wiring: short thin lines on a plain ground, so close that no leaf is
    empty."""
    values, density = np.zeros(shape), log_uniform(rng, 0.004, 0.05)
    for axis in rng.integers(len(shape), size=4):
        marks = (rng.random(shape) < density) * rng.uniform(rng.choice([0.2, 1]), 1, shape)
        values = np.maximum(values, ndimage.maximum_filter1d(marks, rng.integers(1, 8), axis))
    if rng.random() < 0.5:  # in rows
        values[np.arange(shape[0]) % rng.integers(8, 17) < rng.integers(1, 6)] = 0
    share = rng.choice([0, rng.uniform(0, 0.5)])  # of a sample, by which the lines miss the grid
    values += share * (np.roll(values, 1, -1) - values)
    return ndimage.gaussian_filter(values, rng.choice([0, 0, 0.4, 0.6]))


def thicket(rng: Generator, shape: Shape) -> np.ndarray:
    """Detail all over that is sampled too coarsely, so that it reaches the finest terms. What lies
    in front of it leaves no place quiet."""
    step = rng.integers(1, 4)
    make = [texture, foliage, ground][rng.integers(3)]
    values = standardised(make(rng, tuple(step * n for n in shape))[::step, ::step])
    for _ in range(rng.integers(3)):
        front = standardised([texture, foliage][rng.integers(2)](rng, shape))
        values = np.maximum(values, front) if rng.random() < 0.5 else values + front
    values = standardised(values)
    # The roughness of each surface is nearly white, but no surface is as rough as the next.
    roughness = np.exp(rng.uniform(0.3, 0.8) * standardised(texture(rng, shape)).clip(-2.5, 2.5))
    grain = ndimage.gaussian_filter(rng.standard_normal(shape) * roughness, rng.uniform(0, 0.55))
    return values + rng.choice([0, log_uniform(rng, 0.1, 0.5)]) * standardised(grain)


def stack(rng: Generator, shape: Shape) -> np.ndarray:
    """Of scenes with one axis fewer: still, flickering, drifting, or unrelated to each other."""
    axis, kind = rng.integers(len(shape)), rng.random()
    count, inner = shape[axis], shape[:axis] + shape[axis + 1 :]
    if kind < 0.3:
        make = [rough, peaks, blurred, smooth][rng.integers(4)]
        few = [standardised(make(rng, inner)) for _ in range(min(count, 12))]
        frames = [np.roll(few[k % 12], k // 12 * 7, -1) for k in range(count)]
    elif kind < 0.55:
        still, speed = part(rng, inner), rng.uniform(0, 1.5)
        frames = [np.roll(still, int(k * speed), -1) for k in range(count)]
    else:
        courses = [
            1 + log_uniform(rng, 0.01, 1) * part(rng, (max(count, 10),))[:count] for _ in range(2)
        ]
        frames = np.tensordot(np.transpose(courses), [part(rng, inner) for _ in courses], 1)
    return np.moveaxis(np.array(frames), 0, axis)


# How often each kind is drawn, in 1, 2 and 3 dimensions.
KINDS = {
    smooth: (4, 2, 2),
    trend: (2, 0.7, 0.5),
    blurred: (1.5, 1, 1),
    rough: (2, 1.5, 1.5),
    peaks: (4, 2, 2),
    dots: (0.7, 0.4, 0.4),
    plateaus: (3, 3, 3),
    tones: (4, 1.5, 1),
    pattern: (1.5, 0.8, 0.5),
    texture: (0.5, 2.5, 3),
    occlusions: (0, 4, 3),
    foliage: (0, 3.5, 0),
    stack: (0, 0.8, 2),
}


def part(rng: Generator, shape: Shape) -> np.ndarray:
    shares = np.array([each[len(shape) - 1] for each in KINDS.values()])
    return standardised(rng.choice(list(KINDS), p=shares / shares.sum())(rng, shape))


def scene(rng: Generator, shape: Shape) -> tuple[np.ndarray, float]:
    """With a standard deviation of 1, or constant; and the size of any noise that it has itself."""
    own_noise = 0.0
    if rng.random() < (0.03, 0.24, 0)[len(shape) - 1]:
        values = photograph(rng, shape, rng.random() < 0.1)
        values, own_noise = standardised(values), 1.3 / (values.std() + 1e-9)
    elif rng.random() < 0.03:
        values = blurred(rng, shape, (0.5, 1.5))
    elif rng.random() < 12 / np.prod(shape) + 0.2 * (np.prod(shape) < 100):
        values = [smooth, trend][rng.integers(2)](
            rng, shape
        )  # few samples are spent on what they resolve
    else:
        values = part(rng, shape)
        for _ in range(rng.choice([0, 0, 0, 1, 1, 2])):
            values = values + log_uniform(rng, 0.05, 3) * part(rng, shape)
    kind = rng.random()
    if kind < 0.08:
        values = (values - values.min() * rng.uniform(1, 2)) * (rng.random() + pattern(rng, shape))
    elif kind < 0.15 and not own_noise:
        values = np.exp(np.clip(standardised(values), -3, 3) * log_uniform(rng, 0.3, 3))
    return standardised(values), own_noise
