"""Scenes of one dimension."""

import numpy as np
import pywt.data
from numpy.random import Generator
from scipy import integrate, special

from .trial import Array, Shape


def _time(shape: Shape) -> Array:
    return np.linspace(0, 1, shape[0])


def _wave(shape: Shape, period: float, generator: Generator) -> Array:
    return np.sin(2 * np.pi * (np.arange(shape[0]) / period + generator.random()))


def trend(shape: Shape, generator: Generator) -> Array:
    t = _time(shape)
    return np.asarray(np.sin(generator.uniform(2.5, 7) * t + generator.uniform(0, 6)) + t**2)


def growth(shape: Shape, generator: Generator) -> Array:
    return np.tanh(generator.uniform(4, 9) * (_time(shape) - generator.uniform(0.3, 0.7)))


def decay(shape: Shape, generator: Generator) -> Array:
    t, rate = _time(shape), generator.uniform(3, 6)
    return np.exp(-rate * t) - 0.8 * np.exp(-6 * rate * t)


def steps(shape: Shape, generator: Generator) -> Array:
    count = 1 + int(np.sqrt(shape[0]) / 4)
    edges = np.sort(generator.uniform(0.1, 0.9, count))
    return generator.standard_normal(count + 1)[np.searchsorted(edges, _time(shape))]


def peaks(shape: Shape, generator: Generator, apart: float, width: float) -> Array:
    """Lorentzian lines on a sloping baseline. More of them leave the first ones where they were."""
    lines = generator.random((max(round(shape[0] / apart), 1), 2))
    x = np.arange(shape[0])
    profiles = ((0.1 + height) / (1 + ((x - at * x.size) / width) ** 2) for at, height in lines)
    return sum(profiles, 0.05 + 0.05 * _time(shape))


def chromatogram(shape: Shape, generator: Generator) -> Array:
    t = _time(shape)
    at, height = generator.uniform(0.05, 0.95, 9), 10 ** generator.uniform(-1.5, 0, 9)
    lines = np.exp(-0.5 * ((t[:, None] - at) / (0.003 + 0.01 * at)) ** 2)
    return np.asarray(lines @ height + 0.03 * np.exp(-2 * t))


def tone(shape: Shape, generator: Generator, period: float) -> Array:
    return _wave(shape, period, generator)


def tones(shape: Shape, generator: Generator) -> Array:
    periods = 2.2 * 30 ** generator.random(6)
    return np.asarray(
        np.sum([_wave(shape, p, generator) / k for k, p in enumerate(periods, 1)], axis=0)
    )


def ringing(shape: Shape, generator: Generator) -> Array:
    return np.asarray(tones(shape, generator) * np.exp(-5 * _time(shape)))


def chirp(shape: Shape, generator: Generator) -> Array:
    return np.asarray(np.sin(generator.uniform(0.6, 1.4) * shape[0] * _time(shape) ** 2))


def bursts(shape: Shape, generator: Generator) -> Array:
    t, result = _time(shape), np.zeros(shape)
    for at in generator.uniform(0.1, 0.9, 5):
        envelope = np.exp(-(((t - at) / generator.uniform(0.01, 0.04)) ** 2))
        result += envelope * _wave(shape, generator.uniform(3, 14), generator)
    return result


def weekly(shape: Shape, generator: Generator) -> Array:
    week = np.array([1, 1, 1, 1, 0.9, 0.5, 0.35]) + 0.05 * generator.standard_normal(7)
    return np.asarray(np.resize(week, shape) * (4 + trend(shape, generator)))


def square_wave(shape: Shape, generator: Generator) -> Array:
    return np.where(_wave(shape, generator.uniform(12, 70), generator) > 0.2, 1, 0.2)


def random_walk(shape: Shape, generator: Generator) -> Array:
    return np.cumsum(generator.standard_normal(shape))


def decades(shape: Shape, generator: Generator) -> Array:
    t = _time(shape)
    resonance = 1 + 20 / (1 + ((t - generator.uniform(0.3, 0.7)) / 0.01) ** 2)
    return resonance / (1 + (t / 0.04) ** 3.5)


def lorenz(shape: Shape, generator: Generator) -> Array:
    def velocity(state: Array, _: float) -> list[float]:
        x, y, z = state
        return [10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z]

    start, times = generator.normal([-6, -8, 22]), 0.03 * np.arange(shape[0])
    return np.asarray(integrate.odeint(velocity, start, times)[:, 0])


def bessel(shape: Shape, generator: Generator) -> Array:
    return np.asarray(special.j0(np.arange(shape[0]) / generator.uniform(2, 6)))


def electrocardiogram(shape: Shape, generator: Generator) -> Array:
    return np.asarray(pywt.data.ecg()[: shape[0]], float)


def demonstration(shape: Shape, generator: Generator, name: str) -> Array:
    return np.asarray(pywt.data.demo_signal(name, shape[0]))
