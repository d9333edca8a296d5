"""One parameter in fine steps under one fixed draw, so that a cliff in the estimate shows."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy import stats

from . import images, noises, signals
from .scenes import Painter, picture
from .trial import Array, Picture, Score, Shape, Trial, measure

STEPS = 60


class _Inverting(Generator):
    """Draws by quantiles, which move smoothly with a parameter. NumPy's rejections do not."""

    def poisson(self, lam: Any = 1.0, size: Any = None) -> Any:
        return stats.poisson.ppf(self.random(np.shape(lam)), lam)

    def standard_t(self, df: Any, size: Any = None) -> Any:
        return stats.t.ppf(self.random(size), df)

    def standard_gamma(self, shape: Any, size: Any = None, *_: Any, **__: Any) -> Any:
        return stats.gamma.ppf(self.random(size), shape)


@dataclass(frozen=True)
class Sweep:
    name: str
    values: Array
    trial: Callable[[float, Generator], Trial]  # the generator paints the scene

    def run(self, seed: int) -> list[Score]:
        trials = (self.trial(value, np.random.default_rng(seed)) for value in self.values)
        return [measure(trial, [_Inverting(np.random.PCG64([seed, 1]))]) for trial in trials]


def _between(low: float, high: float) -> Array:
    return np.geomspace(low, high, STEPS)


def _of_noise(name: str, values: Array, apply: Callable[[Picture, float], Trial]) -> list[Sweep]:
    def trial(paint: Painter, shape: Shape, value: float, generator: Generator) -> Trial:
        return apply(picture(paint, shape, generator), value)

    scenes: dict[str, tuple[Painter, Shape]] = {
        "1-D chromatogram": (signals.chromatogram, (2000,)),
        "2-D discs": (images.discs, (96, 96)),
        "2-D camera": (partial(images.photograph, name="camera"), (128, 128)),
    }
    return [Sweep(f"{name}, {key}", values, partial(trial, *scenes[key])) for key in scenes]


def _of_scene(name: str, values: Array, paint: Callable[..., Array], shape: Shape) -> Sweep:
    """The value is the painter's third argument."""

    def trial(value: float, generator: Generator) -> Trial:
        return noises.added(picture(lambda *both: paint(*both, value), shape, generator), 0.1)

    return Sweep(name, values, trial)


def _of_length(name: str, lengths: Array, paint: Painter, rest: Shape = ()) -> Sweep:
    def trial(length: float, generator: Generator) -> Trial:
        return noises.added(picture(paint, (int(length), *rest), generator))

    return Sweep(name, np.unique(lengths.round()), trial)


def _with_tails(scene: Picture, freedom: float) -> Trial:
    return noises.added(scene, unit=partial(noises.student, freedom=freedom))


SWEEPS = [
    _of_scene("tone period, 1-D", np.geomspace(2.05, 60, 3 * STEPS), signals.tone, (2000,)),
    _of_scene("grating period, 2-D", _between(2.05, 30), images.grating, (96, 96)),
    _of_scene("peak distance, 1-D", _between(3, 300), partial(signals.peaks, width=2), (2000,)),
    _of_scene("star distance, 2-D", _between(2.5, 30), images.stars, (96, 96)),
    _of_length("record length, 1-D trend", np.arange(10, 130), signals.trend),
    _of_length("record length, 1-D decay", _between(100, 20_000), signals.decay),
    _of_length("record length, 1-D tone", _between(20, 2000), partial(signals.tone, period=7.3)),
    _of_length("number of rows, 2-D hills", _between(2, 100), images.hills, (100,)),
    *_of_noise("noise strength", _between(0.003, 3), noises.added),
    *_of_noise("blur width", _between(0.25, 2.5), noises.blurred),
    *_of_noise("blurred strength", _between(0.01, 2), lambda s, v: noises.blurred(s, 1, 3, v)),
    *_of_noise("autoregression", np.linspace(0.02, 0.9, STEPS), noises.autoregressive),
    *_of_noise("dose", _between(0.02, 1000), noises.counts),
    *_of_noise("read noise", _between(1, 60), lambda s, v: noises.detector(s, read=v)),
    *_of_noise("speckle looks", _between(1, 300), noises.speckle),
    *_of_noise("ramp size", _between(1, 12), noises.ramp),
    *_of_noise("jump size", _between(1, 12), noises.jump),
    *_of_noise("rounding step", _between(0.02, 1.5), noises.rounded),
    *_of_noise("rounding flicker", _between(0.01, 1), lambda s, v: noises.rounded(s, flicker=v)),
    *_of_noise("tail weight, as degrees of freedom", _between(2.5, 40), _with_tails),
    *_of_noise("share of gaps", np.linspace(0, 0.85, STEPS), noises.with_gaps),
]
