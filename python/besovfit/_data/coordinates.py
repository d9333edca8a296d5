"""Coordinates along an axis: even, smoothly uneven, or either with rows missing."""

import datetime
import decimal
import math
import numbers
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from besovfit._data import checks, passes
from besovfit._data.arrays import Array

# Steps are smooth if their first and third differences stay within this share of a step. Months
# pass, at 0.37, and so does a geometric series with a ratio of 1.5.
SMOOTHNESS = 0.5
# A coordinate this many steps from a place on a regular grid is on it.
ON_GRID = 0.1
# A regular grid may be this many times longer than the rows that are present.
MOST_EXPANSION = 50


@dataclass(frozen=True)
class Sampling:
    """How the samples along one axis lie on the regular grid that is smoothed."""

    step: float = 1.0
    places: Array | None = None  # of each sample on the grid, if rows are missing
    curve: Array | None = None  # the coordinate of each place, if the steps vary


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
        scaled = x / 10.0**power
        if np.abs(scaled - np.rint(scaled)).max() < 1e-3:
            return float(10.0**power)
    return 0.0


def _is_smooth(steps: Array, rounding: float) -> bool:
    first = np.abs(np.diff(steps)) <= np.minimum(
        SMOOTHNESS * steps[1:] + rounding, 0.7 * steps[:-1]
    )
    third = np.abs(np.diff(steps, 3)) <= SMOOTHNESS * steps[1:-2] + 8 * rounding
    return bool(first.all() and third.all())


def sampling(spacing: Any, n: int, where: str) -> Sampling:
    """From a step, or from the coordinate of each of `n` samples."""
    if np.ndim(spacing) == 0:
        if isinstance(spacing, datetime.timedelta) or np.asarray(spacing).dtype.kind == "m":
            spacing = np.asarray(spacing, "m8[ns]") / np.timedelta64(1, "s")
        return Sampling(checks.spacings(spacing, 1)[0])
    given = as_numbers(spacing)
    if given is None or given.shape != (n,):
        raise ValueError(f"spacing for {where} must be a step, or {n} numeric or time coordinates")
    if not np.isfinite(given).all():
        raise ValueError(f"the coordinates of {where} must all be finite")
    if n == 1:
        return Sampling()
    sign = 1.0 if given[-1] > given[0] else -1.0
    # Large integers, such as times in nanoseconds, do not survive a conversion to float.
    x = sign * (
        given.astype(np.int64) - int(given[0])
        if given.dtype.kind in "iu"
        else given.astype(np.float64)
    )
    steps = np.diff(x)
    if steps.min() <= 0:
        i = int(np.argmax(steps <= 0))
        raise ValueError(
            f"the coordinates of {where} must rise or fall steadily, but entries {i} and {i + 1} "
            "repeat or turn back: sort them and merge repeats, or pass the bare values"
        )

    shortest = float(np.median(steps[steps < 1.5 * steps.min()]))
    precision = float(np.spacing(np.abs(given).max())) if given.dtype.kind == "f" else 0.0
    rounding = max(_last_digit(x, float(np.median(steps))), precision)
    multiples = np.rint(steps / shortest)
    if multiples.sum() > max(MOST_EXPANSION * n, 10_000):
        multiples = np.ones(n - 1)
    for counts in (np.ones(n - 1), multiples):
        places = np.concatenate([[0], np.cumsum(counts)]).astype(np.intp)
        step = (x[-1] - x[0]) / places[-1]
        missing = places if places[-1] >= n else None
        if np.abs(x - x[0] - step * places).max() <= 1e-3 * step + min(rounding, step / 3):
            return Sampling(sign * step, missing)
    for counts in (np.ones(n - 1), multiples):
        places = np.concatenate([[0], np.cumsum(counts)]).astype(np.intp)
        strays = np.abs(steps - counts * shortest) > ON_GRID * shortest * np.sqrt(counts) + rounding
        if _is_smooth(steps / counts, rounding) and (places[-1] < n or not strays.any()):
            curve = sign * np.interp(np.arange(places[-1] + 1), places, x - x[0])
            return Sampling(1.0, places if places[-1] >= n else None, curve)
    i = int(np.argmax(np.abs(np.diff(np.log(steps)))))
    raise ValueError(
        f"the coordinates of {where} are unevenly spaced: the step goes from {steps[i]:.4g} to "
        f"{steps[i + 1]:.4g} at entry {i + 1}. They must be even, even with rows missing, or "
        "change smoothly. Resample them, or pass the bare values to treat them as even"
    )


def is_gapless(coordinates: Any) -> bool:
    """Whether they are even or change their step smoothly, with no row missing."""
    try:
        return sampling(coordinates, len(coordinates), "").places is None
    except ValueError:
        return False


def spread(array: Array, samplings: Sequence[Sampling], threads: int = 1) -> Array:
    """Puts the last axes of an array on their grids, with gaps where rows are missing."""
    for axis, along in enumerate(samplings, array.ndim - len(samplings)):
        if along.places is not None:
            sources = np.full(along.places[-1] + 1, -1)
            sources[along.places] = np.arange(len(along.places))
            array = passes.take(array, sources, axis, threads)
    return array
