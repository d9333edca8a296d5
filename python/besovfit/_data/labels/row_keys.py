"""The columns of a table that label its rows, and what their names and labels say of them."""

import re
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np

from besovfit._data.arrays import Array
from besovfit._data.labels import abscissa, names

if TYPE_CHECKING:
    import pandas

Column: TypeAlias = "pandas.Series | pandas.Index"

# What is measured again and again, as the last word of a name that may go on with "id" or "name".
_ENTITY = re.compile(
    r"(.* )?(station|stn|site|location|city|country|region|county|plot|well|gauge|buoy|firm|company"
    r"|ticker|symbol|stock|store|product|subject|patient|participant|animal|person|user|sensor"
    r"|device|probe|instrument|machine|track|particle|cell|specimen|series|variable|parameter"
    r"|band|passband|filter|group|entity|id|name)( (id|code|name|no|nr|number))?"
)
# What describes the rows of one series, by the column's name or by the words in it.
_STATE = re.compile(
    r"\b(status|state|mode|phase|stage|step|cycle|regime|condition|event|alarm|level|setpoint"
    r"|setting|gain|range|(remark|comment|note)s?|description|message|weather|activity|operator)\b"
)
_STATE_WORD = re.compile(r"ok|good|bad|warn(ing)?|fault|on|off|true|false|yes|high|low", re.I)
# A column that is no measurement is a part of the date if its name has this: fyear, dayofweek.
_CALENDAR_NAME = re.compile(r"year|season|quarter|month|week|day|hour|^(yy|yr|qtr|mm|mo|dd|hh|hr)$")
_CALENDAR_WORD = re.compile(
    r"(mon|tue|wed|thu|fri|sat|sun)(\w*day)?|jan(uary)?|feb(ruary)?|july?|dec(ember)?|q[1-4]", re.I
)
# A series has at least this many rows on average, and nearly all rows belong to one.
FEWEST_ROWS = 2
MOST_UNLABELLED = 0.1
# Labels are shuffled if they change at this share of the rows. Two at random change at half.
LEAST_SHUFFLED = 1 / 3


def is_entity(name: str) -> bool:
    return bool(_ENTITY.fullmatch(names.phrase(name)))


def is_clock(name: str) -> bool:
    """Whether the name is that of a coordinate or a part of the date, which is never a key."""
    if abscissa.kind(name) is not None or names.reason(name, ()) == "dates":
        return True
    return bool(_CALENDAR_NAME.search(names.phrase(name)))


class Key(NamedTuple):
    """A column that labels the rows."""

    name: str
    rows: Array  # the number in `labels` of each row's label, or -1 if it has none
    labels: Sequence[object]  # none if there are too many for each to be a series

    @classmethod
    def of(cls, name: str, column: Column) -> "Key":
        try:
            rows, labels = column.factorize()
        except (TypeError, NotImplementedError):  # lists and the like, which label nothing
            return cls(name, np.full(len(column), -1), [])
        return cls(name, rows, labels.tolist() if FEWEST_ROWS * len(labels) <= rows.size else [])

    def changes(self) -> int:
        return int(np.count_nonzero(np.diff(self.rows[self.rows >= 0])))

    def is_in_blocks(self) -> bool:
        return self.changes() == len(self.labels) - 1

    def is_in_turn(self) -> bool:
        count = len(self.labels)
        return self.changes() >= count and bool((self.rows[count:] == self.rows[:-count]).all())

    def is_shuffled(self) -> bool:
        return self.changes() > LEAST_SHUFFLED * self.rows.size

    def may_group(self) -> bool:
        is_labelled = len(self.labels) > 1 and (self.rows < 0).mean() <= MOST_UNLABELLED
        return bool(is_labelled) and not self._has_words(_CALENDAR_WORD)

    def _has_words(self, pattern: re.Pattern[str]) -> bool:
        """Whether two of the first dozen labels, as many as there are months, are such words."""
        return sum(bool(pattern.fullmatch(str(label))) for label in self.labels[:12]) > 1

    def is_state(self) -> bool:
        if names.reason(self.name, ()) == "flags" or self._has_words(_STATE_WORD):
            return True
        return bool(_STATE.search(names.phrase(self.name)))

    def is_setting(self) -> bool:
        """Whether the labels are those of a switch, or round numbers such as a dial has."""
        numbers = [label for label in self.labels if isinstance(label, int | float)]
        return bool(numbers) and (set(numbers) == {0, 1} or not any(n % 5 for n in numbers))


def _is_time(column: Column) -> bool:
    held = sys.modules["pandas"].api.types.infer_dtype(column)
    return column.dtype.kind in "mM" or held in ("date", "datetime", "period", "time")


def keys_and_clocks(columns: Iterable[tuple[str, Column]]) -> tuple[list[Key], list[Column]]:
    """Each named column that is no measurement either labels the rows or tells their time."""
    keys, clocks = [], []
    for name, column in columns:
        if _is_time(column) or is_clock(name):
            clocks.append(column)
        else:
            keys.append(Key.of(name, column))
    return keys, clocks
