"""What is done to every sample outside the estimators: thin calls of cpp/passes/.

The arrays of one call broadcast to the first one's shape. Dask arrays are taken chunk by chunk,
with a thread for each. `marks` are a mask, or an array whose NaN are the gaps.
"""

import functools
import math
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from besovfit import _core
from besovfit._data import lazy
from besovfit._data.arrays import Array, DType, floating_type, is_lazy, real_parts


class Finishing(NamedTuple):
    """What is done to a result last, as it is written."""

    fill: bool = False  # gaps get the estimate's values
    scale: float = 1.0
    low: float = -math.inf
    high: float = math.inf

    @functools.lru_cache(maxsize=32)  # noqa: B019 (these are a few numbers)
    def in_core(self) -> _core.Finishing:
        return _core.Finishing(**self._asdict())


class Scan(NamedTuple):
    """Of both parts of complex samples. Without any number, `low` is above `high`."""

    low: float
    high: float
    gaps: bool

    @property
    def has_infinity(self) -> bool:
        return self.low == -math.inf or self.high == math.inf


def _in_few_axes(*arrays: Array) -> Iterable[Sequence[Array]]:
    """Slices of the arrays that are not empty, and have no more axes than the core takes."""
    first, most = arrays[0], _core.most_axes_of_a_pass
    if first.ndim <= most or not first.size:
        return [arrays] if first.size else []
    views = np.broadcast_arrays(*arrays)
    return ([view[index] for view in views] for index in np.ndindex(first.shape[:-most]))


def made_by(fill: Callable[..., None], dtype: DType, *arrays: Array, threads: int = 1) -> Array:
    """A new array, from ``fill(threads, result, *arrays)``."""
    if any(map(is_lazy, arrays)):
        return lazy.blockwise(functools.partial(made_by, fill, dtype), dtype, *arrays)
    result = np.empty_like(arrays[0], dtype, subok=False)
    for views in _in_few_axes(result, *arrays):
        fill(threads, *views)
    return result


def scan(values: Array, threads: int = 1, marks: Array | None = None) -> Scan:
    """The extremes of the samples that are not marked, and whether any of those is NaN.

    Marks are for arrays in memory.
    """
    if is_lazy(values):
        dask = sys.modules["dask"]
        parts: Sequence[Scan] = dask.compute(*map(dask.delayed(scan), values.to_delayed().flat))
    elif values.dtype.kind == "c":
        parts = [scan(part, threads, marks) for part in real_parts(values)]
    elif values.ndim > _core.most_axes_of_a_pass or not values.size:
        beside = [] if marks is None else [marks]
        parts = [scan(part, threads, *rest) for part, *rest in _in_few_axes(values, *beside)]
    else:
        found = _core.scan(values, None if marks is None else marks.real, threads=threads)
        return Scan(found.low, found.high, found.gaps)
    lows, highs, gaps = zip(Scan(math.inf, -math.inf, False), *parts, strict=True)
    return Scan(min(lows), max(highs), any(gaps))


def first_observed(values: Array, count: int) -> Array:
    """The row-major indices of at most so many samples in memory that are not NaN."""
    if values.ndim <= _core.most_axes_of_a_pass:
        places = np.empty(min(count, values.size), np.intp)
        return places[: _core.first_observed(values.real, places, threads=1)]
    found = np.empty(0, np.intp)
    for k, part in enumerate(values):
        if found.size < count:
            found = np.append(found, k * part.size + first_observed(part, count - found.size))
    return found


def mark_gaps(values: Array, *marks: Array, zeros_too: bool = False, threads: int = 1) -> Array:
    """A copy in floating point, with NaN wherever any of the marks says."""

    def fill(threads: int, result: Array, values: Array, *marks: Array) -> None:
        for source, target in zip(real_parts(values), real_parts(result), strict=True):
            for each in marks:
                _core.mark_gaps(source, each.real, zeros_too, result=target, threads=threads)
                source = target

    return made_by(fill, floating_type(values), values, *marks, threads=threads)


def take(values: Array, sources: Array, axis: int, threads: int = 1) -> Array:
    """As `np.take`, but in floating point, and with gaps where a source is -1."""
    axis %= values.ndim
    if is_lazy(values):
        absent = (sources < 0).reshape((-1,) + (1,) * (values.ndim - 1 - axis))
        taken = np.take(
            values,
            sources[np.maximum.accumulate(np.where(sources < 0, 0, np.arange(len(sources))))],
            axis,
        )
        return mark_gaps(taken, absent) if absent.any() else taken
    shape = (*values.shape[:axis], len(sources), *values.shape[axis + 1 :])
    result = np.empty(shape, floating_type(values))
    for source, target in zip(real_parts(values), real_parts(result), strict=True):
        source, target = (np.moveaxis(part, axis, -1) for part in (source, target))
        for index in np.ndindex(target.shape[: -_core.most_axes_of_a_pass]):
            _core.take_slices(source[index], sources=sources, result=target[index], threads=threads)
    return result


def standard_deviations(signal: Array, *law: Array, threads: int = 1) -> Array:
    """The law is a noise's sigma, gain, offset and speckle, and then any flat values."""

    def fill(threads: int, result: Array, signal: Array, *law: Array) -> None:
        sigma, gain, offset, speckle, *flat = law
        _core.standard_deviations(signal, sigma, gain, offset, speckle, flat, result, threads)

    return made_by(fill, np.dtype(np.float64), signal, *law, threads=threads)


def rician_deviations(means: Array, sigma: Array, threads: int = 1) -> Array:
    """The standard deviations of magnitudes that have these means: see cpp/passes/rician.hpp."""

    def fill(threads: int, result: Array, means: Array, sigma: Array) -> None:
        _core.rician_deviations(means, sigma, result, threads)

    return made_by(fill, np.dtype(np.float64), means, sigma, threads=threads)


def times_field(levels: Array, field: Array, lead: int, threads: int = 1) -> Array:
    """Both have `lead` axes of items first. Levels that are in memory are overwritten."""
    shape, in_chunks = levels.shape[lead:], is_lazy(levels)

    def scaled(origin: tuple[int, ...], part: Array) -> Array:
        part = part.copy() if in_chunks else part
        items = tuple(slice(a, a + n) for a, n in zip(origin, part.shape[:lead], strict=False))
        _core.scale_by_field(part, field[items], shape, origin[lead:], 1 if in_chunks else threads)
        return part

    return lazy.with_origins(scaled, levels.dtype, levels)


def sum_of_products(
    terms: Sequence[Sequence[Array]], finishing: Finishing, dtype: DType, threads: int = 1
) -> Array:
    """The terms have equally many factors, of which only the first may be complex."""
    length = len(terms[0])

    def fill(threads: int, result: Array, *arrays: Array) -> None:
        for part, target in enumerate(real_parts(result)):
            real_terms = [
                [real_parts(arrays[first])[part], *arrays[first + 1 : first + length]]
                for first in range(0, len(arrays), length)
            ]
            _core.sum_of_products(real_terms, finishing.in_core(), target, threads)

    return made_by(fill, dtype, *(array for term in terms for array in term), threads=threads)


def finish(values: Array, finishing: Finishing, result: Array, threads: int = 1) -> None:
    """Into a result in memory, which may be the values themselves."""
    for source, target in zip(real_parts(values), real_parts(result), strict=True):
        for written, read in _in_few_axes(target, source):
            _core.sum_of_products([[read]], finishing.in_core(), written, threads)
