"""The kinds of noise. Each makes a `Trial` of a picture, and says what a told call is told.

A `strength` is a standard deviation over that of the scene, and a `dose` is a mean count.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.random import Generator
from scipy import interpolate, ndimage, special

import besovfit as bf

from .trial import Array, Picture, Shape, Trial

STRENGTH = 0.25
# Draws of mean 0 and variance 1.
Unit = Callable[[Generator, Shape], Array]


def normal(generator: Generator, shape: Shape) -> Array:
    return generator.standard_normal(shape)


def student(generator: Generator, shape: Shape, freedom: float = 4) -> Array:
    return generator.standard_t(freedom, shape) * math.sqrt(1 - 2 / freedom)


def laplace(generator: Generator, shape: Shape) -> Array:
    return generator.laplace(0, math.sqrt(0.5), shape)


def uniform(generator: Generator, shape: Shape) -> Array:
    return generator.uniform(-1, 1, shape) * math.sqrt(3)


def triangular(generator: Generator, shape: Shape) -> Array:
    return generator.triangular(-1, 0, 1, shape) * math.sqrt(6)


def logistic(generator: Generator, shape: Shape) -> Array:
    return generator.logistic(0, math.sqrt(3) / math.pi, shape)


def none(scene: Picture) -> Trial:
    return Trial(scene, lambda _: scene.values, None)


def added(
    scene: Picture,
    strength: float | Array = STRENGTH,
    unit: Unit = normal,
    correlation: Array | None = None,
) -> Trial:
    clean, sigma = scene.values, strength * float(scene.values.std())
    told = sigma if correlation is None else bf.Noise(sigma, correlation=correlation)
    return Trial(scene, lambda generator: clean + sigma * unit(generator, clean.shape), told)


def _at_dose(scene: Picture, dose: float) -> Picture:
    return replace(scene, values=scene.values * (dose / scene.values.mean()))


def counts(scene: Picture, dose: float) -> Trial:
    rate = _at_dose(scene, dose)
    return Trial(rate, lambda generator: generator.poisson(rate.values), bf.Noise(0, gain=1))


def detector(scene: Picture, dose: float = 30, read: float = 4) -> Trial:
    gain, offset, rate = 2.3, 100, _at_dose(scene, dose).values

    def draw(generator: Generator) -> Array:
        return np.rint(generator.normal(offset + gain * generator.poisson(rate), read))

    told = bf.Noise(math.sqrt(read**2 + 1 / 12), gain, offset)
    return Trial(replace(scene, values=offset + gain * rate), draw, told)


def overdispersed(scene: Picture, dose: float = 25, successes: float = 8) -> Trial:
    rate = _at_dose(scene, dose)
    chance = successes / (successes + rate.values)
    sigma = np.sqrt(rate.values / chance)
    return Trial(rate, lambda generator: generator.negative_binomial(successes, chance), sigma)


def speckle(scene: Picture, looks: float) -> Trial:
    clean = scene.values

    def draw(generator: Generator) -> Array:
        return np.asarray(clean * generator.standard_gamma(looks, clean.shape) / looks)

    return Trial(scene, draw, clean / math.sqrt(looks))


def rician(scene: Picture) -> Trial:
    clean, sigma = scene.values, STRENGTH * scene.values.std()
    x = (clean / sigma) ** 2 / 4
    mean = sigma * math.sqrt(math.pi / 2) * ((1 + 2 * x) * special.i0e(x) + 2 * x * special.i1e(x))

    def draw(generator: Generator) -> Array:
        return np.hypot(generator.normal(clean, sigma), generator.normal(0, sigma, clean.shape))

    return Trial(replace(scene, values=mean), draw, np.sqrt(clean**2 + 2 * sigma**2 - mean**2))


def _varying(scene: Picture, bend: Callable[[list[Array]], Array], ratio: float) -> Trial:
    """`bend` takes places from 0 to 1 along each axis, to 0 where it is quiet and 1 where loud."""
    places = np.meshgrid(*(np.linspace(0, 1, n) for n in scene.shape), indexing="ij", sparse=True)
    level = 1 + (ratio - 1) * bend(list(places))
    level = STRENGTH * level / np.sqrt(np.mean(level**2))
    return added(scene, np.broadcast_to(level, scene.values.shape))


def ramp(scene: Picture, ratio: float = 4) -> Trial:
    return _varying(scene, lambda places: places[-1], ratio)


def jump(scene: Picture, ratio: float = 4) -> Trial:
    return _varying(scene, lambda places: places[0] > 0.57, ratio)


def bump(scene: Picture, ratio: float = 3) -> Trial:
    return _varying(scene, lambda at: np.exp(-sum((x - 0.45) ** 2 for x in at) / 0.07), ratio)


def oscillating(scene: Picture, ratio: float = 3) -> Trial:
    return _varying(scene, lambda places: np.sin(2.5 * np.pi * places[-1]) ** 2, ratio)


def _filtered(scene: Picture, kernels: Sequence[Array], strength: float) -> Trial:
    """White noise through a kernel along each of the last axes."""
    kernels = [np.ones(1)] * (scene.dimensions - len(kernels)) + list(kernels)
    kernels = [kernel / np.linalg.norm(kernel) for kernel in kernels]
    # A short record would wrap round within a kernel's reach.
    margin = 128 if scene.dimensions == 1 else 0

    def unit(generator: Generator, shape: Shape) -> Array:
        noise = generator.standard_normal((*shape[:-1], shape[-1] + margin))
        for axis, kernel in enumerate(kernels, -len(kernels)):
            noise = ndimage.convolve1d(noise, kernel, axis, mode="wrap")
        return noise[..., : shape[-1]]

    lags = [np.correlate(kernel, kernel, "full")[kernel.size - 1 :] for kernel in kernels]
    correlation = math.prod(np.ix_(*(r[r > 1e-3] / r[0] for r in lags)), start=np.ones(()))
    return added(scene, strength, unit, correlation)


def blurred(scene: Picture, width: float, axes: int = 3, strength: float = STRENGTH) -> Trial:
    reach = math.ceil(4 * width)
    kernel = np.exp(-0.5 * (np.arange(-reach, reach + 1) / width) ** 2)
    return _filtered(scene, [kernel] * min(axes, scene.dimensions), strength)


def autoregressive(scene: Picture, memory: float) -> Trial:
    kernel = memory ** np.arange(math.ceil(math.log(1e-3, memory)))
    return _filtered(scene, [kernel], STRENGTH)


def rotated(scene: Picture, angle: float = 0.4) -> Trial:
    """White noise that was turned in the last two axes, by bilinear interpolation."""
    turn = np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])
    # Averaged over places, linear interpolation has the cubic B-spline for its covariance.
    spline = interpolate.BSpline.basis_element(np.arange(-2, 3), extrapolate=False)
    covariance = np.nan_to_num(spline(np.tensordot(turn, np.indices((3, 3)), 1))).prod(axis=0)

    def unit(generator: Generator, shape: Shape) -> Array:
        planes = generator.standard_normal(shape).reshape(-1, *shape[-2:])
        turned = [ndimage.affine_transform(p, turn, order=1, mode="grid-wrap") for p in planes]
        return np.reshape(turned, shape) / math.sqrt(covariance[0, 0])

    correlation = np.array(covariance / covariance[0, 0], ndmin=scene.dimensions)
    return added(scene, STRENGTH, unit, correlation)


def rounded(scene: Picture, step: float = 0.3, flicker: float = 0) -> Trial:
    """The step is over the scene's deviation, and the flicker before the rounding is in steps."""
    clean = scene.values / (step * scene.values.std())

    def draw(generator: Generator) -> Array:
        # Only over all the places of the steps is the scene the mean of what it rounds to.
        shift = generator.random()
        return np.asarray(np.rint(generator.normal(clean + shift, flicker)) - shift)

    return Trial(replace(scene, values=clean), draw, math.sqrt(1 / 12 + flicker**2))


def with_gaps(scene: Picture, share: float, size: int = 1) -> Trial:
    """White noise, with a share of the boxes of this side missing."""
    white, boxes = added(scene), [np.arange(n) // min(size, n // 8) for n in scene.shape]

    def draw(generator: Generator) -> Array:
        y = white.draw(generator)
        is_missing = generator.random([box[-1] + 1 for box in boxes]) < share
        return np.where(is_missing[np.ix_(*boxes)], np.nan, y)

    return replace(white, draw=draw)


@dataclass(frozen=True)
class Kind:
    name: str
    apply: Callable[[Picture], Trial]
    is_held_out: bool = False
    least_dimensions: int = 1
    is_white: bool = False  # and Gaussian, of one level and without gaps
    meets_large_scenes: bool = False
    is_faint: bool = False  # next to the noise that a real recording has itself


NONE = Kind("noise-free", none, is_faint=True)
NOISES = [
    Kind("white 0.02", partial(added, strength=0.02), is_white=True, is_faint=True),
    Kind("white 0.1", partial(added, strength=0.1), is_white=True),
    Kind("white 0.4", partial(added, strength=0.4), is_white=True, meets_large_scenes=True),
    Kind("white 1.5", partial(added, strength=1.5), is_white=True),
    Kind("counts 300", partial(counts, dose=300)),
    Kind("counts 8", partial(counts, dose=8), meets_large_scenes=True),
    Kind("counts 0.1", partial(counts, dose=0.1)),
    Kind("counts with read noise", detector),
    Kind("speckle 4", partial(speckle, looks=4)),
    Kind("speckle 50", partial(speckle, looks=50)),
    Kind("level ramp", ramp),
    Kind("level jump", jump),
    Kind("level bump", bump),
    Kind("blurred 0.6", partial(blurred, width=0.6)),
    Kind("blurred 1", partial(blurred, width=1), meets_large_scenes=True),
    Kind("blurred 1.8", partial(blurred, width=1.8)),
    Kind("blurred along one axis", partial(blurred, width=1.2, axes=1), least_dimensions=2),
    Kind("autoregressive 0.4", partial(autoregressive, memory=0.4)),
    Kind("autoregressive 0.8", partial(autoregressive, memory=0.8)),
    Kind("Student", partial(added, unit=student)),
    Kind("Laplace", partial(added, unit=laplace)),
    Kind("rounded", rounded),
    Kind("rounded with flicker", partial(rounded, flicker=0.2)),
    Kind("scattered gaps", partial(with_gaps, share=0.2)),
    Kind("wide gaps", partial(with_gaps, share=0.3, size=10)),
    Kind("uniform", partial(added, unit=uniform), True),
    Kind("triangular", partial(added, unit=triangular), True),
    Kind("logistic", partial(added, unit=logistic), True),
    Kind("negative binomial", overdispersed, True),
    Kind("Rician", rician, True),
    Kind("level oscillating", oscillating, True),
    Kind("rotated", rotated, True, least_dimensions=2),
]
