"""Calls of the core's engine, which denoises real arrays with the axes (items..., smoothed...)."""

import functools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from besovfit import _core
from besovfit._data.arrays import Array, DType, item_of
from besovfit._data.core_axes import CoreAxes, core_axes
from besovfit._data.output import Result
from besovfit._data.workers import Workers
from besovfit._denoise.plan import Plan
from besovfit._noise.model import Noise, for_items, unchecked

SINGLE, DOUBLE = np.dtype(np.float32), np.dtype(np.float64)


class Stream(NamedTuple):
    """One run of the engine: what it reads, and where it writes."""

    values: Array
    noise: Noise
    magnitudes: Array  # see _noise/magnitudes.py
    result: Result | None  # None if nothing reads it
    share: float = 1.0  # of the progress over its samples

    def items(self) -> Iterator["Stream"]:
        """Each item by itself, with a first axis of length 1 to its values and its result."""
        for index in np.ndindex(self.magnitudes.shape):
            noise = for_items(self.noise, index)
            result = self.result and self.result._replace(values=self.result.values[index][None])
            yield Stream(self.values[index][None], noise, item_of(self.magnitudes, index), result)


@functools.cache
def precision(samples: DType, result: DType) -> DType:
    """Single if that holds the samples exactly and no more is asked for."""
    samples, result = (np.empty(0, each).real.dtype for each in (samples, result))
    is_short_integer = samples.itemsize <= 2 and result == SINGLE
    return SINGLE if is_short_integer or (samples == SINGLE and result != DOUBLE) else DOUBLE


def noise_in_core(noise: Noise, d: int, axes: CoreAxes | None = None) -> _core.Noise:
    """The core's form of a noise; for the engine, on the core's `axes`."""
    lags, field, profile = noise.lags(noise.shape, d), noise.field, noise.profile
    if axes is not None:
        lags = None if lags is None else axes.view(lags)
        field = None if field is None else axes.view(field)
        profile = None if profile is None else axes.view(profile)
    return _core.Noise(
        sigma=noise.sigma,
        gain=noise.gain,
        offset=noise.offset,
        speckle=noise.speckle,
        tails=noise.tails,
        rounding=noise.rounding,
        flat=noise.flat,
        correlation=lags,
        field=field,
        profile=profile,
    )


def _widened(field: Array, d: int) -> Array:
    """Each knot is raised to the largest beside it, along each of the last `d` axes in turn."""
    for axis in range(-d, 0):
        places = np.arange(field.shape[axis])
        beside = (field.take(places + step, axis, mode="clip") for step in (-1, 1))
        field = np.maximum(field, np.maximum(*beside))
    return field


def noise_for_plan(noise: Noise, plan: Plan) -> _core.Noise:
    """A derivative suffers most where a loud part begins sooner than its field says."""
    if plan.nu and noise.field is not None:
        noise = unchecked(**vars(noise) | {"field": _widened(noise.field, len(plan.shape))})
    return noise_in_core(noise, len(plan.shape), core_axes(plan.shape))


def run(plan: Plan, stream: Stream, workers: Workers) -> None:
    """Fills the stream's result, with NaN for an item that has no observed sample."""
    if stream.result is None:
        return
    axes, (target, finishing) = core_axes(plan.shape), stream.result
    _core.denoise(
        plan.in_core,
        samples=axes.view(stream.values),
        noise=noise_for_plan(stream.noise, plan),
        magnitudes=stream.magnitudes,
        strength=plan.strength,
        result=axes.view(target),
        finishing=finishing.in_core(),
        single_precision=precision(stream.values.dtype, target.dtype) is SINGLE,
        threads=workers.threads,
        progress=workers.share(stream.share).progress,
    )
