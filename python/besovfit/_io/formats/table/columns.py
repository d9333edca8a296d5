"""Which column is x, and which are denoised."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas

from besovfit._data.arrays import Array
from besovfit._data.labels import abscissa, groups, longitudes, passing, row_keys, runs
from besovfit._data.labels.columns import COORDINATES, passed
from besovfit._io.errors import Refusal
from besovfit._io.formats.table import dates
from besovfit._io.formats.table.cells import CLOCK
from besovfit._io.formats.table.rows import Table
from besovfit._io.options import InputOptions, Reading


class Positions(NamedTuple):
    name: str
    columns: list[int]
    values: Array
    is_time: bool


class Columns(NamedTuple):
    x: Positions | None
    columns: list[int]  # to denoise
    passed: passing.Passed  # the others by name, with what each was taken for


def _column(table: Table, word: str) -> int:
    for names, wanted in (table.names, word), ([n.lower() for n in table.names], word.lower()):
        if wanted in names:
            return names.index(wanted)
    if word.isdecimal() and 1 <= int(word) <= len(table.names):
        return int(word) - 1
    raise Refusal(f"there is no column {word!r}; the columns are {', '.join(table.names)}")


def _positions(table: Table, column: int, spelling: str | None) -> Positions:
    name, used = table.names[column], [column]
    if column in table.numbers:
        values = table.numbers[column]
        compact = "date" in name.lower() and ((values > 1800_00_00) & (values < 2200_00_00)).all()
        if not (spelling or compact):
            is_longitude = longitudes.is_longitude(name, {}, values)
            return Positions(
                name, used, longitudes.unwrapped(values) if is_longitude else values, False
            )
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


def _x_column(table: Table, stated: str | None, named: list[int]) -> int | None:
    if stated is not None:
        return None if stated.lower() == "none" else _column(table, stated)
    if table.moments:
        return min(table.moments)
    return abscissa.find(table.names, table.numbers, [c for c in table.numbers if c not in named])


def _unnamed_error_bars(table: Table, x: Positions | None, ending: str) -> list[int]:
    """Reduced data are x, y, the error of y, and perhaps the resolution of x."""
    if ending == ".xye":
        return [2] if 2 in table.numbers else []
    columns = list(table.numbers)
    if (
        table.has_header
        or x is None
        or x.columns != [0]
        or columns not in ([0, 1, 2], [0, 1, 2, 3])
    ):
        return []
    if not runs.are_error_bars(x.values, table.numbers[1], table.numbers[2]):
        return []
    return [2] + [c for c in columns[3:] if not (table.numbers[c] < 0).any()]


def _passed(
    table: Table, reading: Reading, ending: str, x: Positions | None, named: list[int]
) -> dict[int, str]:
    """Of the numeric columns, x included."""
    x_columns = [] if x is None else x.columns
    stated = dict.fromkeys(_unnamed_error_bars(table, x, ending), "error bars")
    stated |= dict.fromkeys(x_columns, COORDINATES)
    others = [column for column in table.numbers if column not in x_columns]
    sigma = reading.recipe.sigma
    if not named and isinstance(sigma, Sequence) and len(sigma) == len(others) > 1:
        named = others
    chosen, by_values = set(named).difference(x_columns), not _is_matrix(reading.options)
    has_sigma, along = not reading.recipe.is_blind, None if x is None else x.values
    return passed(table.names, table.numbers, stated, chosen, has_sigma, by_values, along)


def _is_matrix(options: InputOptions) -> bool:
    return any(axis.lower() in ("column", "1", "-1") for axis in options.axes)


def _is_clock(x: Positions) -> bool:
    """A first column that rises is taken for x, but may only number the rows or the subjects."""
    only_numbers = abscissa.counts_rows(x.values) or row_keys.is_entity(x.name)
    return row_keys.is_clock(x.name) or not only_numbers


def _check_one_series(table: Table, x: Positions | None, reasons: dict[int, str]) -> None:
    unmeasured = [
        (table.names[column], pandas.Series(table.numbers[column]))
        for column, reason in reasons.items()
        if reason != "error bars" or row_keys.is_clock(table.names[column])
        if x is None or column not in x.columns
    ]
    unmeasured += [
        (table.names[column], pandas.Series([cell or None for cell in cells], dtype=object))
        for column, cells in table.texts.items()
        if not row_keys.is_clock(table.names[column])  # text that is no date cannot tell the time
    ]
    keys, timed = row_keys.keys_and_clocks(unmeasured)
    clocks = [x.values] if x is not None and _is_clock(x) else []
    measured = [(table.names[c], values) for c, values in table.numbers.items() if c not in reasons]
    along = None if x is None else (x.name, x.values)
    if key := groups.find(keys, [*clocks, *map(np.asarray, timed)], measured, along):
        raise Refusal(
            f"it holds {groups.in_words(key)}: give each a file or a column of its own. If the "
            "rows are one series, pass --even and --x"
        )


def _check_runs(table: Table, x: Positions, chosen: list[int]) -> None:
    if found := runs.find(x.values, (table.numbers[column] for column in chosen)):
        raise Refusal(
            f"{found.in_words(repr(x.name), f'on line {table.lines[found.row] + 1}')}: give each "
            "run a file of its own, name another column with --x, or pass --even to take the rows "
            "as they come"
        )


def choose(table: Table, reading: Reading, ending: str) -> Columns:
    options = reading.options
    named = sorted({_column(table, word) for word in options.variables})
    for column in named:
        if column not in table.numbers:
            raise Refusal(f"the column {table.names[column]!r} does not hold numbers")
    at = _x_column(table, options.x, named)
    x = None if at is None else _positions(table, at, options.date_format)
    x_columns = [] if x is None else x.columns
    reasons = _passed(table, reading, ending, x, named)
    if not (options.even and options.x) and not _is_matrix(options):
        _check_one_series(table, x, reasons)

    chosen = [c for c in named or table.numbers if c not in reasons]
    left = {c: reasons.get(c, "not chosen") for c in table.numbers}
    left |= dict.fromkeys(table.moments, "dates")
    left |= {c: "text" for c, cells in table.texts.items() if any(cells)}
    others = sorted(left.keys() - {*chosen, *x_columns})
    skipped: passing.Passed = {table.names[column]: left[column] for column in others}
    if not chosen:
        if table.numbers.keys() <= set(x_columns) or named:
            raise Refusal("it has no column of numbers besides x")
        raise Refusal(
            "no column seems to hold measurements, so all would pass through, "
            f"{passing.in_words(skipped)}: name those that do with --columns"
        )
    if x is not None and not options.even and not reading.recipe.spacing:
        _check_runs(table, x, chosen)
    return Columns(x, chosen, skipped)
