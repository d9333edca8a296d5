"""One scene under one noise, and the errors of a blind and a told call on it."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

import besovfit as bf

Array: TypeAlias = NDArray[Any]
Shape: TypeAlias = tuple[int, ...]

# The floors.
MOST_HARM = 0.5  # dB
MOST_CHANGE = 0.02  # of the deviation of noise-free data
SHARE_OF_TOLD, SLACK = 0.85, 0.5  # of the told gain, and dB
SHARE_NEAR_TOLD = 0.95  # of the cases
MOST_WHITE_LOSS = 0.1  # dB


@dataclass(frozen=True)
class Picture:
    """A scene's values, from 0 to 1. An axis before the `dimensions` smoothed ones has channels."""

    values: Array
    dimensions: int

    @property
    def shape(self) -> Shape:
        return self.values.shape[-self.dimensions :]


@dataclass(frozen=True)
class Trial:
    truth: Picture  # the mean of the draws, in their units
    draw: Callable[[Generator], Array]
    told: float | Array | bf.Noise | None  # None if there is no noise

    @property
    def channel_axis(self) -> int | None:
        return 0 if self.truth.values.ndim > self.truth.dimensions else None


@dataclass(frozen=True)
class Score:
    """Gains in dB over the input; for noise-free input, the change over its deviation."""

    blind: float = math.nan
    told: float = math.nan
    change: float = math.nan

    @property
    def has_noise(self) -> bool:
        return math.isnan(self.change)

    @property
    def loss(self) -> float:
        return self.told - self.blind

    @property
    def shortfall(self) -> float:
        return SHARE_OF_TOLD * self.told - SLACK - self.blind

    @property
    def is_harmed(self) -> bool:
        return self.blind < -MOST_HARM

    @property
    def is_changed(self) -> bool:
        return self.change >= MOST_CHANGE

    @property
    def is_short(self) -> bool:
        return self.shortfall > 0


def measure(trial: Trial, draws: Iterable[Generator]) -> Score:
    """Squared errors are summed over the draws before they become decibels."""
    truth = trial.truth.values

    def denoised(y: Array, sigma: float | Array | bf.Noise | None) -> Array:
        return bf.denoise(y, sigma, channel_axis=trial.channel_axis, threads=1)

    if trial.told is None:
        change = np.sqrt(np.mean((denoised(truth, None) - truth) ** 2)) / truth.std()
        return Score(change=float(np.nan_to_num(change, nan=math.inf)))
    errors = np.zeros(3)
    for generator in draws:
        y = trial.draw(generator)
        results = y, denoised(y, None), denoised(y, trial.told)
        errors += [np.sum((result - truth) ** 2, where=~np.isnan(y)) for result in results]
    # A result with NaN where the data had none must fail, and NaN would pass every comparison.
    blind, told = np.nan_to_num(10 * np.log10(errors[0] / errors[1:]), nan=-math.inf)
    return Score(float(blind), float(told))
