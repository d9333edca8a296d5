"""A column of dates or times, as seconds."""

import itertools
import re

import numpy as np
import pandas

from besovfit._data.arrays import Array
from besovfit._data.labels import runs
from besovfit._io.errors import Refusal
from besovfit._io.formats.table.cells import CLOCK, is_missing

_DAYS = [
    mark.join(order)
    for mark in "/.- "
    for year in ("%Y", "%y")
    for month in ("%m", "%b", "%B")
    for order in (("%d", month, year), (month, "%d", year))
]
_DAYS += ["%Y/%m/%d", "%Y.%m.%d", "%Y-%m-%d", "%b %d, %Y", "%B %d, %Y", "%b %Y", "%B %Y", "%b-%y"]
_CLOCKS = "", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p"
FORMATS = [day + clock for day, clock in itertools.product(_DAYS, _CLOCKS)]


def _seconds(texts: list[str], spelling: str) -> Array:
    """NaN for what is not spelled so."""
    times = pandas.to_datetime(texts, format=spelling, errors="coerce", utc=True)
    return np.asarray((times - times.min()).total_seconds(), float)


def _clock_seconds(text: str) -> float:
    parts = [float(part) for part in re.findall(r"[\d.]+", text)[:3]]
    if text.lower().endswith("m"):
        parts[0] = parts[0] % 12 + 12 * text.lower().endswith("pm")
    if len(parts) == 2 and "." in text:  # minutes and seconds, as a stopwatch shows them
        parts.insert(0, 0)
    return sum(part * unit for part, unit in zip(parts, (3600, 60, 1), strict=False))


def _date_seconds(texts: list[str], lines: Array, stated: str | None) -> Array:
    """By the one spelling that reads them all; of several, those that keep them in order count."""
    readings = {stated or "ISO8601": _seconds(texts, stated or "ISO8601")}
    if not stated and np.isnan(readings["ISO8601"]).any():
        likely = [each for each in FORMATS if not np.isnan(_seconds(texts[:1], each)[0])]
        readings |= {each: _seconds(texts, each) for each in likely}
    whole = {each: x for each, x in readings.items() if not np.isnan(x).any()}
    if not whole:
        bad = int(np.isnan(min(readings.values(), key=lambda x: np.isnan(x).sum())).argmax())
        raise Refusal(
            f"cannot read the date {texts[bad]!r} on line {lines[bad] + 1}: correct it, "
            "or pass --date-format"
        )
    whole = {each: x for each, x in whole.items() if runs.order(x) is None} or whole
    (spelling, seconds), *others = whole.items()
    for other, x in others:
        if not np.array_equal(x, seconds):
            raise Refusal(
                f"dates such as {texts[-1]!r} may have the day or the month first: pass "
                f"--date-format '{spelling}' or --date-format '{other}'"
            )
    return seconds


def as_seconds(cells: list[str], lines: Array, stated: str | None) -> Array:
    """NaN where a cell is empty. `lines` has the index of each cell's line, for messages."""
    present = np.array([not is_missing(cell) for cell in cells])
    texts = list(itertools.compress(cells, present))
    if texts and re.search(r":\d\d,\d", texts[0]):
        texts = [text.replace(",", ".") for text in texts]
    result = np.full(len(cells), np.nan)
    if not stated and all(map(CLOCK.fullmatch, texts)):
        clock = np.array([_clock_seconds(text) for text in texts])
        # A clock that goes back by more than half a day has passed midnight.
        # Only rows that are out of order also go forward by as much.
        steps = np.diff(clock, prepend=clock[:1]) / 3600
        midnights = (steps < -12) & (
            2 * np.count_nonzero(steps > 12) < np.count_nonzero(steps < -12)
        )
        result[present] = clock + 24 * 3600 * np.cumsum(midnights)
        return result

    result[present] = _date_seconds(texts, lines[present], stated)
    return result
