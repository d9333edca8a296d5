"""Which column is x, and which are denoised."""

import re
from argparse import Namespace
from typing import NamedTuple

import numpy as np

from besovfit._checks import Array
from besovfit.cli.errors import Refusal
from besovfit.cli.tables import dates
from besovfit.cli.tables.cells import CLOCK
from besovfit.cli.tables.rows import Table

# Names may be followed by a unit, as in "Time (s)" or time_ms.
_X_NAME = re.compile(
    r"(x|t|date|time|datetime|timestamp|seconds|wave(length|number)?|raman shift|2.?theta|m/z)"
    r"(\s*[(\[/].*|[_ ]\w{1,4})?",
    re.I,
)
_LABEL_NAME = re.compile(r"(.*[_ ])?(id|index|flag)|year|month|day|hour|minute", re.I)
# A first column is x if this share of its steps go one way. Noise would send more back.
STEADY_SHARE = 0.95
# A column that never falls, and rises more often than this, is a coarse clock and not a setting.
MOST_SETTINGS = 4


class Positions(NamedTuple):
    name: str
    columns: list[int]
    values: Array
    is_time: bool


def _column(table: Table, word: str) -> int:
    for names, wanted in (table.names, word), ([n.lower() for n in table.names], word.lower()):
        if wanted in names:
            return names.index(wanted)
    if word.isdecimal() and 1 <= int(word) <= len(table.names):
        return int(word) - 1
    raise Refusal(f"there is no column {word!r}; the columns are {', '.join(table.names)}")


def _steps(values: Array) -> Array:
    return np.diff(values[~np.isnan(values)])


def _is_steady(values: Array, share: float = 1.0) -> bool:
    steps = _steps(values)
    return bool(steps.size and max((steps > 0).mean(), (steps < 0).mean()) >= share)


def _is_even(values: Array) -> bool:
    """Whether the steps are equal, apart from a few missing rows."""
    steps = _steps(values)
    return _is_steady(values) and np.isclose(steps, np.median(steps), 0.01, 0).mean() > 0.75


def _only_rises(values: Array) -> bool:
    steps = _steps(values)
    return bool((steps >= 0).all() and np.count_nonzero(steps) > MOST_SETTINGS)


def _find_x(table: Table, free: list[int]) -> int | None:
    if table.moments:
        return min(table.moments)
    numbers = table.numbers
    first = [c for c in free[:1] if c == min(numbers)]
    named = [c for c in free if _X_NAME.fullmatch(table.names[c])]
    if len(numbers) < 2:  # a column on its own is the signal, unless it is plainly an x
        return next((c for c in named if _is_steady(numbers[c])), None)
    candidates = (
        [c for c in named if _is_steady(numbers[c], STEADY_SHARE) or _only_rises(numbers[c])]
        or [c for c in first if _is_steady(numbers[c], STEADY_SHARE) or _only_rises(numbers[c])]
        or [c for c in free if _is_even(numbers[c])]
        # An x out of order is refused later; an accelerometer's x has a y and a z beside it.
        or [c for c in named if "z" not in map(str.lower, table.names)]
        or [c for c in free[-1:] if _is_steady(numbers[c])]
    )
    return candidates[0] if candidates else None


def _positions(table: Table, column: int, spelling: str | None) -> Positions:
    name, used = table.names[column], [column]
    if column in table.numbers:
        values = table.numbers[column]
        compact = "date" in name.lower() and ((values > 1800_00_00) & (values < 2200_00_00)).all()
        if not (spelling or compact):
            return Positions(name, used, values, False)
        cells = [f"{value:.0f}" for value in values]  # dates such as 20240131
    elif column in table.moments:
        cells = table.moments[column]
        # A date and a time of day in two columns are one x.
        pair = sorted(table.moments, key=lambda c: bool(CLOCK.fullmatch(table.moments[c][0])))
        days, clocks = table.moments[pair[0]], table.moments[pair[-1]]
        if column in (pair[0], pair[-1]) and ":" not in days[0] and CLOCK.fullmatch(clocks[0]):
            cells = [f"{day} {clock}".strip() for day, clock in zip(days, clocks, strict=True)]
            used = [pair[0], pair[-1]]
    else:
        raise Refusal(f"the column {name!r} holds neither numbers nor dates, so it cannot be x")
    return Positions(name, used, dates.as_seconds(cells, table.lines, spelling), True)


def choose(table: Table, options: Namespace) -> tuple[Positions | None, list[int]]:
    stated = sorted({_column(table, word) for word in options.variables or ()})
    for column in stated:
        if column not in table.numbers:
            raise Refusal(f"the column {table.names[column]!r} does not hold numbers")
    if options.x is None:
        at = _find_x(table, [c for c in table.numbers if c not in stated])
    else:
        at = None if options.x.lower() == "none" else _column(table, options.x)
    x = None if at is None else _positions(table, at, options.date_format)
    if x is not None and not options.even:
        _check_order(x, table.lines)

    others = [c for c in stated or table.numbers if x is None or c not in x.columns]
    # Counters, labels and further clocks have no noise to remove.
    measured = [
        c
        for c in others
        if not _LABEL_NAME.fullmatch(table.names[c])
        and not (at and c == 0 and (_steps(table.numbers[c]) == 1).all())
        and not (_X_NAME.fullmatch(table.names[c]) and _is_steady(table.numbers[c]))
    ]
    if not others:
        raise Refusal("it has no column of numbers besides x")
    return x, others if stated else measured or others


def _check_order(x: Positions, lines: Array) -> None:
    """The library has the same rule, but knows nothing of lines."""
    placed = ~np.isnan(x.values)
    steps = _steps(x.values)
    wrong = steps * np.sign(np.sign(steps).sum()) <= 0
    if wrong.any():
        raise Refusal(
            f"x, which is {x.name!r}, repeats or turns back on line "
            f"{lines[placed][wrong.argmax() + 1] + 1}: sort the rows and merge repeats, name "
            "another column with --x, or pass --even to take the rows as they come"
        )
