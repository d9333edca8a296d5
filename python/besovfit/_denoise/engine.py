"""Calls the core's denoiser on real arrays whose axes are (items..., smoothed...)."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from besovfit import _core
from besovfit._data.arrays import Array, Shape
from besovfit._data.core_axes import CoreAxes, core_axes
from besovfit._denoise.plan import Plan

Item = TypeVar("Item")
# The columns of a law: see NoiseLaw in cpp/denoise/run/job.hpp.
UNIT, ANCHOR, GAIN, LEAST = range(4)
FLAT, RANGE, COLUMNS = slice(4, 6), slice(6, 11), 11


@dataclass(frozen=True)
class Method:
    effort: str
    order: int | None
    nu: Shape | None = None  # for each smoothed axis


@dataclass(frozen=True)
class ItemNoise:
    """The noise of each item, as the core takes it."""

    laws: Array  # (items..., column)
    correlations: Array | None = None  # (items..., lags...)
    sigma_map: Array | None = None  # (items..., smoothed...)

    def each(self) -> list["ItemNoise"]:
        fields = self.laws, self.correlations, self.sigma_map
        indices = np.ndindex(self.laws.shape[:-1])
        return [ItemNoise(*(f if f is None else f[index] for f in fields)) for index in indices]  # type: ignore[arg-type]


@dataclass(frozen=True)
class Output:
    threads: int
    fill: bool = False
    scale: float = 1.0
    clip: tuple[float, float] = (-math.inf, math.inf)
    progress: Callable[[int], None] | None = None  # told how many more samples are finished


def plan(shape: Shape, method: Method) -> _core.Plan:
    return Plan(shape, method.effort, method.order, method.nu).in_core


def rows_of_items(items: Shape) -> Iterator[tuple[int | slice | None, ...]]:
    """Indices that each leave one axis of items, the longest."""
    if len(items) < 2:
        yield (slice(None),) if items else (None,)
        return
    along = items.index(max(items))
    for index in np.ndindex(items[:along] + items[along + 1 :]):
        yield (*index[:along], slice(None), *index[along:])


def store(values: Array, result: Array, output: Output) -> None:
    """Scales, clips and rounds into `result` as the core does. Changes `values`."""
    if output.scale != 1:
        values *= output.scale
    if output.clip != (-math.inf, math.inf):
        np.clip(values, *output.clip, out=values)
    _core.convert(values, result)


def working_type(samples: Array, result: Array) -> type[np.floating[Any]]:
    small = samples.dtype.itemsize <= 2 and result.dtype == np.float32
    single = small or (samples.dtype == np.float32 and result.dtype != np.float64)
    return np.float32 if single else np.float64


def settings(
    own: CoreAxes, noise: ItemNoise, row: Any, dtype: type, output: Output
) -> "_core.Settings":
    sigma_map, lags = noise.sigma_map, noise.correlations
    return (
        noise.laws[row],
        None if sigma_map is None else own.view(sigma_map[row]),
        None if lags is None else own.view(lags[row]),
        dtype is np.float32,
        output.fill,
        output.scale,
        *output.clip,
    )


def run(samples: Array, result: Array, noise: ItemNoise, method: Method, output: Output) -> None:
    """Fills `result`, with NaN for an item that has no observed sample."""
    items = noise.laws.shape[:-1]
    shape = samples.shape[len(items) :]
    own, core, dtype = core_axes(shape), plan(shape, method), working_type(samples, result)
    reported = 0

    def report(finished: int) -> None:
        nonlocal reported
        if output.progress:
            output.progress(finished - reported)
        reported = finished

    for row in rows_of_items(items):
        source, reported = own.view(samples[row]), 0
        _core.denoise(
            core,
            source,
            own.view(result[row]),
            settings(own, noise, row, dtype, output),
            output.threads,
            report,
        )
        report(source.size)
