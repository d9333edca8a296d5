"""Whether rows whose x repeats or is out of order are one function of it, by their values alone.

Rows may be pooled by x unless their own order knows more than x does. It does for a sweep with
hysteresis, for runs or interleaved series that differ, and for a clock that ticks more slowly than
the signal changes.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from besovfit._data.arrays import Array, subsample

# A chance of e^-9 that one series seems to be several (Laurent and Massart 2000, lemma 1).
SURPRISE = 9
# The order of the rows alone can change an outlier's weight by this factor. Two runs that are one
# sigma apart reach it.
LEAST_RATIO = 1.5
# A noisy x goes back by at most about 9 of its usual steps.
FAR_STEPS = 20
# A sweep goes back over at least this share of its range.
SWEPT_SHARE = 0.1
# Rows with the same x are no replicates if their drift has this many times the variance of their
# noise, and this share of all variance. The steps of a rounded x leave far less.
DRIFT_RATIO = 4
DRIFT_SHARE = 0.05
# Error bars are within this factor of the scatter, in quarters of at least so many rows.
BARS_FACTOR = 2
FEWEST_FOR_BARS = 5
NORMAL_QUARTILE = 0.6745
MOST_COLUMNS = 16  # that are looked at
NEGLIGIBLE = 1e-14  # the squared rounding of `scaled` values in single precision


class Break(NamedTuple):
    row: int  # the first that shows it
    how: str  # what x does there
    evidence: str

    def in_words(self, x: str, where: str) -> str:
        return (
            f"x, which is {x}, {self.how} {where}, and {self.evidence}, so the rows are not one "
            "function of it"
        )


def order(x: Array) -> Array | None:
    """That of the rows that have an x, unless it never falls or never rises."""
    placed = x[~np.isnan(x)] if x.dtype.kind == "f" else x
    if (placed[1:] >= placed[:-1]).all() or (placed[1:] <= placed[:-1]).all():
        return None
    return np.argsort(x, kind="stable")[: placed.size]


def by_chance(first: float, second: float) -> float:
    """The most that one mean square may exceed another by, with these degrees of freedom."""
    share = SURPRISE * (1 / first + 1 / second)
    return 1 + 2 * math.sqrt(share) + 2 * share


def _exceeds(rough: Array, smooth: Array, least: float) -> bool:
    """Of squared residuals. Those of neighbours are so correlated that two count as one."""
    if min(rough.size, smooth.size) < 4:
        return False
    ratio = max(least, by_chance(rough.size / 2, smooth.size / 2))
    return bool(rough.mean() > ratio * (smooth.mean() + NEGLIGIBLE))


def scaled(values: Array) -> Array:
    """Real, and at most 1 in size, with NaN for what is not finite."""
    values = np.where(np.isfinite(values), values.real, np.nan).astype(float)
    seen = values[~np.isnan(values)]
    return values if not seen.size else (values - seen[0]) / (np.ptp(seen) or 1)


def _residuals(x: Array, y: Array) -> Array:
    """The squared distance of each sample from the line through its neighbours, scaled to the
    noise's variance (Gasser, Sroka and Jennen-Steinmetz 1986), wherever x does not turn."""
    seen = ~np.isnan(x + y)
    steps, y = np.diff(x[seen]), y[seen]
    before, after = steps[:-1], steps[1:]
    is_kept = np.sign(before) * np.sign(after) >= 0
    left = np.divide(after, before + after, np.full(after.size, 0.5), where=before + after != 0)
    squares = (y[1:-1] - left * y[:-2] - (1 - left) * y[2:]) ** 2
    return np.asarray((squares / (1 + left**2 + (1 - left) ** 2))[is_kept])


def _some(columns: Sequence[Array]) -> Iterator[Array]:
    return map(scaled, columns[:: 1 + len(columns) // MOST_COLUMNS])


def is_smoother(first: Array, second: Array, columns: Sequence[Array], least: float) -> bool:
    """Whether any column is so many times smoother in the first order of rows as in the second."""
    even = np.arange(first.size)
    return any(
        _exceeds(_residuals(even, y[second]), _residuals(even, y[first]), least)
        for y in _some(columns)
    )


def _turn(x: Array) -> int | None:
    """The row at which x starts again or turns, if it does so by more than noise or shuffling."""
    steps = np.diff(x)
    moves = steps[steps != 0]
    if (moves > 0).all() or (moves < 0).all():
        return None
    far, swept = FAR_STEPS * np.median(np.abs(moves)), SWEPT_SHARE * np.ptp(x)
    keeps_going = (np.diff(np.sign(moves)) == 0).mean() > 0.5  # for noise, a third
    retreats = np.maximum.accumulate(x) - x, x - np.minimum.accumulate(x)
    is_back = np.minimum(*(np.maximum.accumulate(each) for each in retreats))
    restarts = -steps * np.sign(np.sign(moves).sum()) > far
    if keeps_going and restarts.any():
        return int(restarts.argmax()) + 1
    if is_back[-1] <= (swept if keeps_going else max(swept, far)):
        return None
    # It has gone both ways by then, and turned at the later of its extremes.
    early = x[: (is_back > min(swept, is_back[-1] / 2)).argmax()]
    return int(max(early.argmax(), early.argmin())) + 1


def _drifts(x: Array, y: Array, lag: int) -> bool:
    """Whether neighbouring rows that have the same x follow a course of their own: from row to
    row for a `lag` of 1, and otherwise as so many series in turn."""
    ties, seen = np.cumsum(np.diff(x, prepend=np.nan) != 0) - 1, ~np.isnan(y)
    sums, counts = (np.bincount(ties, each) for each in (np.where(seen, y, 0), seen))
    about_mean = ((y - (sums / np.maximum(counts, 1))[ties]) ** 2)[seen]
    noise = (y[: -2 * lag] - 2 * y[lag:-lag] + y[2 * lag :]) ** 2 / 6
    noise = noise[~np.isnan(noise) & ((ties[2 * lag :] == ties[: -2 * lag]) | (lag > 1))]
    is_clear = _exceeds(about_mean, noise, DRIFT_RATIO)
    return is_clear and bool(about_mean.mean() > DRIFT_SHARE * y[seen].var())


def find(x: Array, columns: Iterable[Array]) -> Break | None:
    """The measured `columns` are read only if x gives cause. It is NaN in rows without one."""
    if (x[1:] > x[:-1]).all() or (x[1:] < x[:-1]).all():
        return None
    rows = np.flatnonzero(np.isfinite(x))
    x = x[rows].astype(float)
    turn, stays = _turn(x), np.diff(np.flatnonzero(np.diff(x, prepend=np.nan, append=np.nan)))
    lags = [1] if (stays > 2).any() else []
    if stays.size and stays.min() == stays.max() > 1:
        lags.append(int(stays[0]))
    if turn is None and not lags:
        return None
    by_x = np.argsort(x, kind="stable")
    for y in (column[rows] for column in _some(list(columns))):
        if turn and _exceeds(_residuals(x[by_x], y[by_x]), _residuals(x, y), LEAST_RATIO):
            return Break(rows[turn], "turns back", "the passes differ by more than their noise")
        if any(_drifts(x, y, lag) for lag in lags):
            first = rows[(np.diff(x) == 0).argmax() + 1]
            return Break(first, "repeats", "the values there differ by more than their noise")
    return None


def are_error_bars(x: Array, y: Array, bars: Array) -> bool:
    """Whether they are positive, and about the scatter of y in the typical quarter of x."""
    seen = np.flatnonzero(np.isfinite(x + y + bars))
    if seen.size < 4 * FEWEST_FOR_BARS or (bars[seen] < 0).any():
        return False
    ratios = []
    for rows in np.array_split(seen[np.argsort(x[seen], kind="stable")], 4):
        scatter = math.sqrt(np.median(_residuals(x[rows], y[rows]))) / NORMAL_QUARTILE
        ratios.append(np.median(bars[rows]) / (scatter or math.inf))
    return 1 / BARS_FACTOR < float(np.median(ratios)) < BARS_FACTOR


def lines(values: Array, axis: int) -> Iterator[Array]:
    """A few columns of an array, which may be a Dask array, along this axis."""
    along = np.moveaxis(values, axis, 0)
    if along.ndim > 1:
        along = subsample(along, along.ndim - 1, MOST_COLUMNS)
    yield from np.asarray(along).reshape(len(along), -1).T


def check(x: Array, columns: Iterable[Array], name: str) -> None:
    if found := find(x, columns):
        raise ValueError(
            f"{found.in_words(name, f'at position {found.row}')}: take each run alone, or pass the "
            "bare values, which count as evenly spaced, or are pooled if x is their spacing"
        )
