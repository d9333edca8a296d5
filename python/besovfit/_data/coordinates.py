"""Coordinates along an axis: even, smoothly uneven, or either with rows missing."""

import datetime
import decimal
import math
import numbers
import sys
from dataclasses import dataclass
from typing import Any

import numpy as np

from besovfit._data import checks
from besovfit._data.arrays import Array, gap_mark
from besovfit._denoise import transforms as _smoothing
from besovfit._denoise.engine import Method, Output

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

    def chain_rule(self, nu: int) -> dict[int, Array | float]:
        """d^nu/dx^nu as a sum of derivatives along the grid: their orders and factors."""
        if self.curve is None or nu == 0:
            if abs(nu * math.log10(abs(self.step))) > 300:
                raise ValueError(
                    f"spacing {self.step:g} to the power {nu} overflows: change its unit"
                )
            return {nu: self.step**-nu}
        # Rounded or jittered coordinates are a smooth curve with a little noise.
        rough = np.diff(self.curve, 4)
        sigma = float(np.sqrt(np.median(rough**2) / 70) / 0.6745) if rough.size else 0.0

        def slope(values: Array, sigma: float = 0.0) -> Array:
            result = np.empty_like(values)
            _smoothing.run(values, 1, False, result, sigma, Method("balanced", 5, (1,)), Output(1))
            return result

        pace = slope(self.curve, sigma)
        factors = {1: 1 / pace}
        for n in range(2, nu + 1):
            factors = {
                k: ((slope(factors[k]) if k < n else 0) + factors.get(k - 1, 0)) / pace
                for k in range(1, n + 1)
            }
        return {
            k: factor[self.places] if self.places is not None else factor
            for k, factor in factors.items()
        }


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


def spread(array: Array, samplings: list[Sampling]) -> Array:
    """Puts the last axes of an array on their grids, with gaps where rows are missing."""
    for axis, own in enumerate(samplings, array.ndim - len(samplings)):
        if own.places is not None:
            grid = np.arange(own.places[-1] + 1)
            source = np.searchsorted(own.places, grid)
            present = (own.places[source] == grid).reshape((-1,) + (1,) * (array.ndim - 1 - axis))
            array = np.where(present, np.take(array, source, axis), gap_mark(array))
    return array


def present(array: Array, samplings: list[Sampling]) -> Array:
    """Undoes `spread`."""
    for axis, own in enumerate(samplings, array.ndim - len(samplings)):
        if own.places is not None:
            array = np.take(array, own.places, axis)
    return array
