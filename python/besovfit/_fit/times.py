"""Dates and durations as coordinates, which an estimate counts in seconds from its first.

That *epoch* is kept as text: a date in ISO 8601, in UTC if it had a zone; or a duration in seconds,
followed by " s".
"""

import datetime
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from besovfit._data.arrays import Array, as_numeric
from besovfit._data.coordinates import as_numbers, positions

_DATE = re.compile(r"(-?\d+)-(\d\d)-(\d\d)T(\d\d):(\d\d):(\d\d)(\.\d+)?")
_DURATION = re.compile(r"-?\d+(\.\d+)? s")
_FIELDS = "year", "month", "day", "hour", "minute", "second"
_SECOND = np.timedelta64(1, "s")


def is_epoch(text: object) -> bool:
    return isinstance(text, str) and bool(_DATE.fullmatch(text) or _DURATION.fullmatch(text))


def _in_numpy(value: Any) -> Any:
    """Python's and pandas' times in NumPy's types, and anything else as it is."""
    if getattr(value, "tzinfo", None):
        value = value.astimezone(datetime.UTC).replace(tzinfo=None)
    if hasattr(value, "to_numpy"):
        return value.to_numpy()
    if isinstance(value, datetime.timedelta):
        return np.timedelta64(value)
    return np.datetime64(value) if isinstance(value, datetime.date | str) else value


def _to_seconds_at_least(dates: Any) -> Any:
    return dates.astype(np.promote_types(dates.dtype, "M8[s]"))


def epoch_of(coordinates: Any) -> str | None:
    """None if they are not times."""
    first = _in_numpy(positions(coordinates).flat[0])
    if isinstance(first, np.timedelta64):
        return f"{first / _SECOND:.9f} s"
    if isinstance(first, np.datetime64):
        return str(_to_seconds_at_least(first))
    return first.isoformat() if hasattr(first, "timetuple") else None  # of another calendar


def _since(epoch: str, times: Array) -> Array:
    date = _DATE.fullmatch(epoch)
    if times.dtype.kind == "m":  # a duration on an axis of dates counts from the first
        return np.asarray(times / _SECOND - (0 if date else float(epoch[:-2])))
    if not date:
        raise TypeError("it was fitted to durations")
    if times.dtype.kind == "M":
        return np.asarray((_to_seconds_at_least(times) - np.datetime64(epoch)) / _SECOND)
    fields = dict(zip(_FIELDS, map(int, date.groups()[:-1]), strict=True))
    first = times.flat[0].replace(**fields, microsecond=round(1e6 * float(date[7] or 0)))
    return np.asarray(as_numbers(np.append(first, times)))[1:].reshape(times.shape)


def _in_seconds(given: Array, epoch: str | None, name: str) -> Array:
    """Coordinates along one axis. Numbers are left as they are."""
    if given.dtype.kind in "OU" and given.size and (epoch or given.dtype.kind == "O"):
        given = np.reshape([_in_numpy(value) for value in given.ravel().tolist()], given.shape)
    is_time = given.dtype.kind in "mM" or (given.size and hasattr(given.flat[0], "timetuple"))
    if not is_time:
        return as_numeric(given, name)
    if epoch is None:
        raise TypeError(f"{name} must hold numbers, since this estimate was not fitted to times")
    try:
        return _since(epoch, given)
    except TypeError as error:
        raise TypeError(f"{name} holds times that do not suit this estimate: {error}") from None


def as_coordinates(
    values: ArrayLike, epochs: Sequence[str | None], name: str, axis: int = -1
) -> Array:
    """As numbers. With several `epochs`, `axis` of the values runs over those."""
    if not any(epochs):
        return as_numeric(values, name)
    given = positions(values)
    if len(epochs) == 1:
        return _in_seconds(given, epochs[0], name)
    if not given.ndim or given.shape[axis] != len(epochs):
        raise ValueError(f"{name} of shape {given.shape} does not suit {len(epochs)} axes")
    if given.dtype.kind == "U":  # NumPy has made text of any numbers beside dates in text
        given = np.array(values, object)
    columns = zip(np.moveaxis(given, axis, 0), epochs, strict=True)
    return np.stack([_in_seconds(np.asarray(x), epoch, name) for x, epoch in columns], axis)
