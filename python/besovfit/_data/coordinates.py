"""Coordinates along an axis, in any order and at any distances, and the rows that they make."""

import dataclasses
import datetime
import decimal
import math
import numbers
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from besovfit._data import checks, passes
from besovfit._data.arrays import Array

# Steps are smooth if their first and third differences stay within this share of a step. Months
# pass, at 0.37, and so does a geometric series with a ratio of 1.5.
SMOOTHNESS = 0.5
# Missing rows become gaps while that makes an item at most this many times larger. Beyond that the
# rows that are present are uneven sites, so that memory follows the samples.
MOST_EXPANSION = 4


@dataclasses.dataclass(frozen=True)
class Sampling:
    """How the samples along one axis lie in the rows that are smoothed.

    The rows are in the order of their coordinates. Row i lies at ``first + step * sites[i]``.
    """

    step: float = 1.0  # between distinct rows, on average; negative if the coordinates fall
    first: float = 0.0  # times count in seconds from the caller's first
    places: Array | None = None  # the row of each sample, if rows are missing or out of order
    sites: Array | None = None  # None for 0, 1, 2 and so on. They never fall, but may repeat
    is_periodic: bool = False

    @property
    def has_repeats(self) -> bool:
        return self.sites is not None and self.period(0) < len(self.sites)

    @property
    def is_plain(self) -> bool:
        """Whether the rows are even, and end at borders."""
        return self.sites is None and not self.is_periodic

    def period(self, rows: int) -> int:
        """In steps: the span, and one step more."""
        return rows if self.sites is None else round(self.sites[-1]) + 1


def positions(coordinates: Any) -> Array:
    """In one of NumPy's own types where there is one, with times in UTC."""
    dtype: Any = getattr(coordinates, "dtype", None)
    if isinstance(dtype, np.dtype) or not hasattr(dtype, "na_value"):
        return np.asarray(coordinates)
    # One of pandas' extension types: nullable, Arrow, periods, or times with a zone.
    pandas = sys.modules["pandas"]
    if isinstance(dtype, pandas.PeriodDtype):
        return np.asarray(pandas.PeriodIndex(coordinates).to_timestamp())
    if dtype.kind == "M":
        times = pandas.DatetimeIndex(coordinates)
        return np.asarray(times.tz_convert(None) if times.tz else times)
    if dtype.kind == "m":
        return np.asarray(pandas.TimedeltaIndex(coordinates))
    if dtype.kind in "iuf" and pandas.isna(coordinates).any():
        return np.asarray(coordinates.to_numpy(float, na_value=np.nan))
    return np.asarray(coordinates)


def _from_objects(values: Array) -> Array:
    """Python's own numbers, dates and durations in NumPy's types; other objects as they are."""
    first = values.flat[0]
    if all(isinstance(value, numbers.Real | decimal.Decimal) for value in values.flat):
        return values.astype(float)
    if isinstance(first, datetime.datetime) and first.tzinfo:
        # Within one zone Python subtracts the clocks' readings, which summer time shifts.
        first = first.astimezone(datetime.UTC)
    if hasattr(first, "timetuple") or isinstance(first, datetime.timedelta):
        kind = datetime.date if isinstance(first, datetime.date) else type(first)
        seconds = [
            (value - first).total_seconds() if isinstance(value, kind) else math.nan
            for value in values.flat
        ]
        return np.reshape(seconds, values.shape)
    return values


def as_numbers(coordinates: Any) -> Array | None:
    """Coordinates as floats, with times in seconds. None for labels that are not positions."""
    values = positions(coordinates)
    if values.dtype.kind == "O" and values.size:
        values = _from_objects(values)
    if values.dtype.kind in "mM" and values.size:
        if values.dtype.kind == "M":
            values = values.astype(np.promote_types(values.dtype, "M8[s]"))
        return np.asarray((values - values.flat[0]) / np.timedelta64(1, "s"))
    return values if values.dtype.kind in "iuf" else None


def _last_digit(x: Array, step: float) -> float:
    """The unit that the coordinates were rounded to, if that is a visible share of a step."""
    for power in range(math.floor(math.log10(step / 2.5)), math.floor(math.log10(step / 500)), -1):
        scaled = (part / 10.0**power for part in (x[:16], x))  # the first few mostly tell
        if all(np.abs(part - np.rint(part)).max() < 1e-3 for part in scaled):
            return float(10.0**power)
    return 0.0


def _rounding(x: Array, steps: Array) -> float:
    """Of coordinates with these steps: that of their type, or of their digits in print."""
    precision = float(np.spacing(np.abs(x[[0, -1]]).max())) if x.dtype.kind == "f" else 0.0
    exact = np.asarray(x, np.float64) if x.dtype.kind == "f" else _from_first(x)
    return max(_last_digit(exact, float(np.median(steps))), precision)


def _from_first(x: Array) -> Array:
    """Large integers, such as times in nanoseconds, do not survive a conversion to float."""
    wide = x.astype(np.int64 if x.dtype.kind in "iu" else np.float64)
    wide -= wide[0]
    return np.asarray(np.abs(wide, out=wide), np.float64)


def _on_even_grid(x: Array, distances: Array, most_rows: float) -> Array | None:
    """The rows of distinct, ordered coordinates on an even grid, if they lie on one."""
    steps = np.diff(distances)
    # On a grid, two neighbours are at least a third of a step apart.
    if 3 * steps.min() * most_rows < 0.99 * distances[-1]:
        return None
    rounding, shortest = _rounding(x, steps), np.median(steps[steps < 1.5 * steps.min()])
    for counts in np.broadcast_to(1.0, steps.shape), np.rint(steps / shortest):
        if counts.sum() < most_rows:
            rows = np.concatenate([[0], np.cumsum(counts)])
            step = distances[-1] / rows[-1]
            if np.abs(distances - step * rows).max() <= 1e-3 * step + min(rounding, step / 3):
                return np.asarray(rows, np.intp)
    return None


def _of_ordered(x: Array, most_expansion: float) -> Sampling:
    """For coordinates that never fall, or never rise."""
    distances, sign = _from_first(x), -1.0 if x[-1] < x[0] else 1.0
    is_new = np.append(True, distances[1:] > distances[:-1])
    count, has_repeats = int(np.count_nonzero(is_new)), not is_new.all()
    if count == 1:
        return Sampling(first=float(x[0]), sites=distances if has_repeats else None)
    if has_repeats:
        rows = _on_even_grid(x[is_new], distances[is_new], count)
    else:
        rows = _on_even_grid(x, distances, count * most_expansion)
    step = distances[-1] / (count - 1 if rows is None else rows[-1])
    if rows is None:
        return Sampling(sign * step, float(x[0]), sites=distances / step)
    if has_repeats:
        return Sampling(sign * step, float(x[0]), sites=np.cumsum(is_new) - 1.0)
    return Sampling(sign * step, float(x[0]), places=rows if rows[-1] >= count else None)


def sampling(spacing: Any, n: int, where: str, axes: int = 1) -> Sampling:
    """From a step, or from the coordinate of each of `n` samples, for one of so many `axes`."""
    if np.ndim(spacing) == 0:
        if isinstance(spacing, datetime.timedelta) or np.asarray(spacing).dtype.kind == "m":
            spacing = np.asarray(spacing, "m8[ns]") / np.timedelta64(1, "s")
        return Sampling(checks.spacings(spacing, 1)[0])
    given = as_numbers(spacing)
    if given is None or given.shape != (n,):
        raise ValueError(f"spacing for {where} must be a step, or {n} numeric or time coordinates")
    if not np.isfinite(given).all():
        raise ValueError(f"the coordinates of {where} must all be finite")
    most_expansion = MOST_EXPANSION ** (1 / axes)
    if (given[1:] >= given[:-1]).all() or (given[1:] <= given[:-1]).all():
        return _of_ordered(given, most_expansion)
    order = np.argsort(given)
    along = _of_ordered(given[order], most_expansion)
    if along.has_repeats:  # repeats keep their order, which is dearer
        order = np.argsort(given, kind="stable")
    places = np.empty(n, np.intp)
    places[order] = np.arange(n) if along.places is None else along.places
    return dataclasses.replace(along, places=places)


def is_gapless(coordinates: Any) -> bool:
    """Whether they are in order, with a step that is even or changes smoothly."""
    try:
        along = sampling(coordinates, len(coordinates), "")
    except ValueError:
        return False
    if along.places is not None or along.sites is None:
        return along.places is None
    steps = np.diff(along.sites) * abs(along.step)
    if not steps.all():
        return False
    rounding = _rounding(np.asarray(as_numbers(coordinates)), steps)
    most_change = np.minimum(SMOOTHNESS * steps[1:] + rounding, 0.7 * steps[:-1])
    third = np.abs(np.diff(steps, 3)) <= SMOOTHNESS * steps[1:-2] + 8 * rounding
    return bool((np.abs(np.diff(steps)) <= most_change).all() and third.all())


def spread(array: Array, samplings: Sequence[Sampling], threads: int = 1) -> Array:
    """Puts the last axes of an array in their rows, with gaps where rows are missing."""
    for axis, along in enumerate(samplings, array.ndim - len(samplings)):
        if along.places is not None:
            sources = np.full(along.places.max() + 1, -1)
            sources[along.places] = np.arange(len(along.places))
            array = passes.take(array, sources, axis, threads)
    return array
