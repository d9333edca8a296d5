"""Calls the core's denoiser on real arrays whose axes are (items..., smoothed...)."""

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from besovfit import _core
from besovfit._data.arrays import Array, Shape
from besovfit._denoise import rules as _rules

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


class Grid:
    """The core's view of a shape: no axes of length 1, long rows, and at least two axes."""

    def __init__(self, shape: Shape) -> None:
        long = [a for a, n in enumerate(shape) if n > 1] or [0]
        # The first axis is streamed and the others fill the vectors, so they must not be few.
        longest = max(long, key=shape.__getitem__)
        narrow = shape[long[-1]] < 32 or math.prod(shape[a] for a in long[1:]) < 128
        if narrow and shape[longest] >= 4 * shape[long[-1]]:
            long = [a for a in long if a != longest] + [longest]
        self.d = len(long)
        self.axes = long
        self._order = [a for a in range(len(shape)) if a not in long] + long
        self._drop = (0,) * (len(shape) - len(long)) + (None,) * (self.d == 1)
        self._plain = self._order == sorted(self._order)
        self.shape = self.inward(shape, 1)

    def padded(self, per_axis: Sequence[Item], value: Item) -> tuple[Item, ...]:
        return (value, *per_axis) if self.d == 1 else tuple(per_axis)

    def inward(self, per_axis: Sequence[Item], value: Item) -> tuple[Item, ...]:
        """From an entry for each of the user's axes to the core's, with `value` for a new one."""
        return self.padded([per_axis[a] for a in self.axes], value)

    def outward(self, per_axis: Sequence[Item], value: Item) -> tuple[Item, ...]:
        known = dict(zip(self.axes, per_axis[-self.d :], strict=True))
        return tuple(known.get(a, value) for a in range(len(self._order)))

    def view(self, array: Array) -> Array:
        """Arranges the last axes of an array, leaving the ones before."""
        lead = array.ndim - len(self._order)
        if not self._plain:
            array = array.transpose(*range(lead), *(lead + a for a in self._order))
        return array[(slice(None),) * lead + self._drop]


grid = functools.lru_cache(maxsize=256)(Grid)


@functools.lru_cache(maxsize=32)
def plan(shape: Shape, method: Method) -> _core.Plan:
    own = grid(shape)
    geometry = _rules.geometry(method.effort, own.d)
    order, roughness_order, top_orders = _rules.orders(geometry, shape, method.order, method.nu)

    def stages(effort: str) -> list[tuple[int, list[Shape], Array]]:
        return [
            (stage.kind, [own.padded(shift, 0) for shift in stage.shifts.tolist()], stage.numbers)
            for stage in _rules.stages(effort, own.d)
        ]

    return _core.Plan(
        own.shape,
        own.padded(geometry.leaf, 1),
        own.padded(geometry.factors, 1),
        order,
        roughness_order,
        own.inward(top_orders, 1),
        geometry.smoothing,
        geometry.blur,
        geometry.fewest_cells,
        stages(method.effort),
        stages("balanced" if method.effort == "best" else method.effort),
        _rules.small_level(own.d),
        own.inward(method.nu, 0) if method.nu else (),
    )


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
    own: Grid, noise: ItemNoise, row: Any, dtype: type, output: Output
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
    own, core, dtype = grid(shape), plan(shape, method), working_type(samples, result)
    reported = 0

    def report(finished: int) -> None:
        nonlocal reported
        if output.progress:
            output.progress(finished - reported)
        reported = finished

    for row in rows_of_items(items):
        source, reported = own.view(samples[row]), 0
        core.denoise(
            source,
            own.view(result[row]),
            settings(own, noise, row, dtype, output),
            output.threads,
            report,
        )
        report(source.size)
