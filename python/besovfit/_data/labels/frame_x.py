"""The x of a DataFrame's rows: its index, or what `spacing` names or gives."""

from __future__ import annotations

import sys
from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from besovfit._data.arrays import Array
from besovfit._data.coordinates import as_numbers, positions
from besovfit._data.labels import abscissa, longitudes, names, passing, row_keys, runs
from besovfit._data.request import is_a

if TYPE_CHECKING:
    from pandas import DataFrame, Index, Series


class X(NamedTuple):
    name: Hashable
    values: Array | None  # of the rows that have one; None if those are labels, and no positions
    numbers: Array | None  # the same for every row, with times in seconds, and NaN for none
    placed: Array | None = None  # the rows that have one, unless all do
    is_stated: bool = False
    is_longitude: bool = False
    columns: Sequence[int] = ()  # that hold it


NONE = X("index", None, None)


def _of(name: Hashable, given: Any) -> X:
    values = positions(given)
    missing = sys.modules["pandas"].isna(values)
    placed = np.flatnonzero(~missing) if missing.any() else None
    values = values if placed is None else values[placed]
    if is_longitude := longitudes.is_longitude(name, {}, values):
        values = longitudes.unwrapped(values)
    if (numbers := as_numbers(values)) is None:
        return X(name, None, None)
    if placed is not None and not placed.size:
        raise ValueError(f"x, which is {name!r}, is missing in every row")
    if np.isinf(numbers).any():
        raise ValueError(f"x, which is {name!r}, must be finite, or NaN where it is missing")
    if placed is not None:
        numbers, known = np.full(missing.size, np.nan), numbers
        numbers[placed] = known
    return X(name, values, numbers, placed, is_longitude=is_longitude)


def of_rows(count: int) -> X:
    return _of("index", np.arange(count))


def _varying(index: Index) -> Index | None:
    """Of a MultiIndex, the level that varies, if only one does."""
    levels = [index.get_level_values(depth) for depth in range(index.nlevels)]
    varying = [level for level in levels if len(levels) == 1 or level.nunique() > 1]
    return varying[0] if len(varying) == 1 else None


def of_index(index: Index) -> X:
    level = _varying(index)
    return NONE if level is None else _of(level.name or "index", level)


def across(columns: Index) -> Array | None:
    """The coordinates of the columns, for a frame that is smoothed across them."""
    level = _varying(columns)
    return None if level is None else positions(level)


def _named(y: Series | DataFrame, name: str) -> tuple[Series | Index, list[int]]:
    labels = list(y.columns) if y.ndim == 2 else []
    columns = [column for column, label in enumerate(labels) if label == name]
    if len(columns) > 1:
        raise ValueError(f"spacing names {name!r}, and y has {len(columns)} columns of that name")
    if columns:
        return y.iloc[:, columns[0]], columns
    if name in y.index.names:
        return y.index.get_level_values(name), []
    known = [label for label in (*labels, *y.index.names) if label is not None]
    held = f": {passing.listed(known)}" if known else ""
    raise ValueError(f"spacing names {name!r}, which is no column or index level of y{held}")


def _matched(y: Series | DataFrame, given: Series) -> tuple[Series, list[int]]:
    """By its labels if it has all of y's, and otherwise as it comes."""
    if not given.index.equals(y.index) and given.index.is_unique and y.index.is_unique:
        rows = given.index.get_indexer(y.index)
        given = given.iloc[rows] if (rows >= 0).all() else given
    labels = y.columns if y.ndim == 2 else ()
    same = (column for column, label in enumerate(labels) if label == given.name)
    return given, [column for column in same if y.iloc[:, column].array.equals(given.array)]


def stated(y: Series | DataFrame, spacing: Any) -> X | None:
    """None unless `spacing` names or gives a coordinate for each row."""
    if isinstance(spacing, dict) and len(spacing) == 1:
        ((axis, entry),) = spacing.items()
        spacing = entry if axis in (0, y.index.name or "index") else None
    elif isinstance(spacing, list | tuple) and len(spacing) == 1:
        spacing = spacing[0]
    if isinstance(spacing, list | tuple | range) and len(spacing) == len(y) > y.ndim:
        spacing = np.asarray(spacing)
    columns: list[int] = []
    if isinstance(spacing, str):
        spacing, columns = _named(y, spacing)
    elif is_a(spacing, "pandas", "Series"):
        spacing, columns = _matched(y, spacing)
    elif getattr(spacing, "shape", None) != (len(y),):
        return None
    x = _of(getattr(spacing, "name", None) or "spacing", spacing)
    if x.values is None or len(spacing) != len(y):
        raise ValueError(
            f"x, which is {x.name!r}, must be {len(y)} numbers or times, not {len(spacing)} of "
            f"type {spacing.dtype}" + ". pandas.to_datetime reads dates" * (x.values is None)
        )
    return x._replace(is_stated=True, columns=columns)


def is_left_over(index: Index, x: X, clocks: Sequence[Array], measured: Sequence[Array]) -> bool:
    """Whether an index of whole numbers is only the rows' labels, as `sort_values` leaves them.

    After `sample` it still has their true order, so a clock or else the values must tell.
    """
    name = str(index.name or "index")
    is_label = row_keys.is_entity(name) or names.reason(name, ()) == "labels"
    if x.numbers is None or index.dtype.kind not in "iu" or not is_label:
        return False
    if index.is_unique and (index.is_monotonic_increasing or index.is_monotonic_decreasing):
        return False
    if row_keys.is_entity(name) and not index.is_unique:
        return False  # several series
    if any(abscissa.steps(clock).any() and runs.order(clock) is None for clock in clocks):
        return True
    by_index = runs.order(x.numbers)
    if by_index is None or not index.is_unique:
        return bool(index.nunique() == 1)
    rows = np.arange(len(index))
    return row_keys.is_entity(name) or runs.is_smoother(rows, by_index, measured, runs.LEAST_RATIO)
