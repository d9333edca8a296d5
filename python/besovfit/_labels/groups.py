"""Finding the column by which a long table holds several series, such as stations or firms."""

import math
import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from besovfit._checks import Array
from besovfit._labels import abscissa, names

# What is measured again and again, as the last word of a name that may go on with "id" or "name".
_ENTITY = re.compile(
    r"(.* )?(station|stn|site|location|city|country|region|county|plot|well|gauge|buoy|firm|company"
    r"|ticker|symbol|stock|store|product|subject|patient|participant|animal|person|user|sensor"
    r"|device|probe|instrument|machine|track|particle|cell|specimen|series|variable|parameter"
    r"|group|entity|id|name)( (id|code|name|no|nr|number))?"
)
# What describes the rows of one series, by the column's name or by the words in it.
_STATE = re.compile(
    r"\b(status|state|mode|phase|stage|step|cycle|regime|condition|event|alarm|level|setpoint"
    r"|setting|gain|range|(remark|comment|note)s?|description|message|weather|activity|operator)\b"
)
_STATE_WORD = re.compile(r"ok|good|bad|warn(ing)?|fault|on|off|true|false|yes|high|low", re.I)
_CALENDAR_WORD = re.compile(
    r"(mon|tue|wed|thu|fri|sat|sun)(\w*day)?|jan(uary)?|feb(ruary)?|july?|dec(ember)?|q[1-4]", re.I
)
# A series has at least this many rows on average, and nearly all rows belong to one.
FEWEST_ROWS = 3
MOST_UNLABELLED = 0.1
# Two interleaved series share their x at half the places where the key changes; more, at more.
LEAST_STALLED = 0.4
# Levels are compared over this many rows either side, if the series run that long.
WINDOW = 8
# A chance of e^-9 that one series seems to jump (Laurent and Massart 2000, lemma 1).
SURPRISE = 9
# A key that may have been derived from the values must part them by this ratio of mean squares.
# Splitting pure noise at its median gives 4.5.
CLEAR_RATIO = 9


def is_entity(name: str) -> bool:
    return bool(_ENTITY.fullmatch(" ".join(names.words(name))))


def is_clock(name: str) -> bool:
    """Whether the name is that of a coordinate or a part of the date, which is never a key."""
    return abscissa.kind(name) is not None or names.reason(name, ()) == "dates"


class Key(NamedTuple):
    """A column that labels the rows."""

    name: str
    rows: Array  # the number in `labels` of each row's label, or -1 if it has none
    labels: Sequence[object]  # none if there are too many for each to be a series

    @classmethod
    def of(cls, name: str, column: Any) -> "Key":
        """From a pandas Series or Index."""
        try:
            rows, labels = column.factorize()
        except (TypeError, NotImplementedError):  # lists and the like, which label nothing
            return cls(name, np.full(len(column), -1), [])
        return cls(name, rows, labels.tolist() if FEWEST_ROWS * len(labels) <= rows.size else [])

    def _has_words(self, pattern: re.Pattern[str]) -> bool:
        return sum(bool(pattern.fullmatch(str(label))) for label in self.labels[:12]) > 1

    def is_calendar(self) -> bool:
        return self._has_words(_CALENDAR_WORD)

    def is_state(self) -> bool:
        if names.reason(self.name, ()) == "flags" or self._has_words(_STATE_WORD):
            return True
        return bool(_STATE.search(" ".join(names.words(self.name))))

    def is_setting(self) -> bool:
        """Whether the labels are those of a switch, or round numbers such as a dial has."""
        numbers = [label for label in self.labels if isinstance(label, int | float)]
        return bool(numbers) and (set(numbers) == {0, 1} or not any(n % 5 for n in numbers))


def _has_own_clock(rows: Array, order: Array, clock: Array) -> bool:
    """Whether the clock stalls or goes back between the series, and advances within each."""
    within = np.diff(clock[order])[np.diff(rows[order]) == 0]
    within, between = within[~np.isnan(within)], np.diff(clock)[np.diff(rows) != 0]
    direction = np.sign(np.sign(within).sum())
    if not direction or (within * direction > 0).mean() < abscissa.STEADY_SHARE:
        return False
    return bool((between * direction <= 0).mean() >= LEAST_STALLED)


def _jumps(rows: Array, values: Array, window: int) -> tuple[Array, Array]:
    """The squared changes of level where the label changes, and where it stays for a while."""
    sums = np.concatenate([[0], np.cumsum(values - values[0])])
    at = np.arange(window, values.size - window + 1)
    squares = (sums[at + window] - 2 * sums[at] + sums[at - window]) ** 2
    runs = np.concatenate([[0], np.cumsum(np.diff(rows) != 0)])
    return squares[runs[at] != runs[at - 1]], squares[runs[at - window] == runs[at + window - 1]]


def _levels_differ(rows: Array, order: Array, values: Array, least: float) -> bool:
    """Whether the values jump more between series than from row to row within one."""
    seen = np.isfinite(values)
    order = order[seen[order]]
    if not order.size:
        return False
    is_blocked = 2 * WINDOW * np.count_nonzero(np.diff(rows)) < rows.size
    values = values / (np.abs(values[seen]).max() or 1)
    for window in (1, WINDOW) if is_blocked else (1,):
        between = _jumps(rows[seen], values[seen], window)[0]
        within = _jumps(rows[order], values[order], window)[1]
        if between.size and within.size >= 4 * window:
            share = SURPRISE * (1 / between.size + window / within.size)
            if between.mean() > max(least, 1 + 2 * math.sqrt(share) + 2 * share) * within.mean():
                return True
    return False


def _groups(key: Key, clocks: Sequence[Array], measured: Sequence[Array]) -> bool:
    rows, count = key.rows, len(key.labels)
    if count < 2 or (rows < 0).mean() > MOST_UNLABELLED:
        return False
    if key.is_calendar():
        return False
    order = np.argsort(rows, kind="stable")
    if any(_has_own_clock(rows, order, clock) for clock in clocks):
        return True
    changes = np.count_nonzero(np.diff(rows[rows >= 0]))
    in_blocks = changes == count - 1
    in_turn = changes >= count and bool((rows[count:] == rows[:-count]).all())
    if key.is_state():
        return False
    if is_entity(key.name):
        if isinstance(key.labels[0], str) and (in_blocks or in_turn):
            return True
        least = 1
    elif key.is_setting() and not in_turn:
        return False
    elif in_blocks or changes > rows.size / 3:
        least = 1 if in_turn else CLEAR_RATIO
    else:  # labels that last a while and come back are states
        return False
    return any(_levels_differ(rows, order, values.real, least) for values in measured)


def find(keys: Iterable[Key], clocks: Sequence[Array], measured: Sequence[Array]) -> Key | None:
    """The key that parts the rows into several series, if there is one.

    `clocks` are the table's coordinates as numbers, and `measured` its measurements.
    """
    clocks = [clock.astype(float) for clock in clocks]
    likely_first = sorted(keys, key=lambda key: (not is_entity(key.name), len(key.labels)))
    return next((key for key in likely_first if _groups(key, clocks, measured)), None)


def in_words(key: Key) -> str:
    labels = [f"{x:.0f}" if isinstance(x, float) else str(x)[:20] for x in key.labels[:3]]
    listed = ", ".join(labels + ["..."] * (len(key.labels) > 3))
    return f"{len(key.labels)} series, one for each {key.name!r} ({listed})"
