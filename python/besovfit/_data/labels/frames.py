"""A DataFrame's columns and index, as the rules for tables take them."""

from __future__ import annotations

import itertools
import sys
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from besovfit._data.arrays import Array
from besovfit._data.coordinates import as_numbers, is_gapless
from besovfit._data.labels import abscissa, columns, frame_x, groups, row_keys, runs
from besovfit._data.labels.frame_x import X
from besovfit._data.request import is_numeric

if TYPE_CHECKING:
    from pandas import DataFrame, Index, Series

_NUMBERS_AS_OBJECTS = "floating", "integer", "mixed-integer-float", "decimal"


def values(table: Series | DataFrame) -> Array:
    """Of a Series or DataFrame. Nullable columns become floats, with NaN for what is missing."""
    dtypes = set(table.dtypes.tolist()) if table.ndim == 2 else {table.dtype}
    if all(isinstance(dtype, np.dtype) or not is_numeric(dtype) for dtype in dtypes):
        return np.asarray(table.to_numpy())
    is_complex = any(dtype.kind == "c" for dtype in dtypes)
    return np.asarray(table.to_numpy(complex if is_complex else float, na_value=np.nan))


def _by_dtype(frame: DataFrame) -> dict[Any, list[int]]:
    """The columns of each type. A wide frame has few types, and is far faster taken by those."""
    found: dict[Any, list[int]] = {}
    first = 0
    for dtype, run in itertools.groupby(frame.dtypes.tolist()):
        last = first + len(list(run))
        found.setdefault(dtype, []).extend(range(first, last))
        first = last
    return found


def part(frame: DataFrame, chosen: list[int]) -> DataFrame:
    """Some columns. A run of them is not copied."""
    is_run = chosen[-1] - chosen[0] + 1 == len(chosen) and chosen == sorted(chosen)
    return frame.iloc[:, slice(chosen[0], chosen[-1] + 1) if is_run else chosen]


def numeric_columns(frame: DataFrame) -> list[int]:
    numeric = sorted(itertools.chain(*(c for t, c in _by_dtype(frame).items() if is_numeric(t))))
    if not numeric:
        raise TypeError("y has no numeric column")
    return numeric


def _numbers(frame: DataFrame, chosen: list[int]) -> dict[int, Array]:
    numbers, wanted = dict.fromkeys(chosen, np.empty(0)), set(chosen)
    for columns_of_type in _by_dtype(frame).values():
        if own := [column for column in columns_of_type if column in wanted]:
            numbers.update(zip(own, values(part(frame, own)).T, strict=True))
    return numbers


def _headers(frame: DataFrame) -> list[str]:
    labels = frame.columns.tolist()
    return [" ".join(map(str, each)) if isinstance(each, tuple) else str(each) for each in labels]


def _by_type(column: Series) -> str | None:
    """Text and times go without saying."""
    if column.dtype.kind == "b":
        return "flags"
    if column.dtype.name == "category":
        return "labels"
    held = sys.modules["pandas"].api.types.infer_dtype(column)
    return "not of a numeric dtype" if held in _NUMBERS_AS_OBJECTS else None


def passed(
    frame: DataFrame, named: Iterable[int], has_sigma: bool, is_table: bool, x: X
) -> dict[int, str]:
    """The columns that pass through. A frame that is smoothed across is a matrix, and no table."""
    headers, numbers = _headers(frame), _numbers(frame, numeric_columns(frame))
    stated = {column: columns.COORDINATES for column in x.columns if column in numbers}
    has_times = any(dtype.kind in "mM" for dtype in _by_dtype(frame))
    if is_table and len(numbers) > 1 and frame.index.dtype.kind == "i" and not has_times:
        real = {c: column for c, column in numbers.items() if column.dtype.kind != "c"}
        is_plain = frame.index.name is None and not x.is_stated
        if is_plain and (named_x := abscissa.by_name(headers, real)) is not None:
            stated[named_x] = columns.COORDINATES
    chosen = set(named).difference(x.columns)
    found = columns.passed(headers, numbers, stated, chosen, has_sigma, is_table, x.numbers)
    for c in set(range(frame.shape[1])).difference(numbers):
        if reason := _by_type(frame.iloc[:, c]):
            found[c] = reason
    return dict(sorted(found.items()))


def _clock(column: row_keys.Column) -> Array | None:
    """Dates that were left as text count by their order in the alphabet, as ISO 8601's do."""
    numbers = as_numbers(column)
    if numbers is None and sys.modules["pandas"].api.types.is_string_dtype(column):
        return np.asarray(column.factorize(sort=True)[0])
    return numbers


def _numbers_the_rows(index: Index) -> bool:
    """As pandas' own index does, also when rows were dropped. After `concat` it starts again."""
    is_plain = index.name is None and index.dtype.kind == "i"
    return bool(is_plain and index.is_monotonic_increasing and index.is_unique)


def unused_times(frame: DataFrame, nu: object) -> list[int]:
    """The columns of times that would give another result than an index of row numbers does."""
    if not _numbers_the_rows(frame.index):
        return []
    timed = sorted(c for t, each in _by_dtype(frame).items() if t.kind in "mM" for c in each)
    return [c for c in timed if nu is not None or not is_gapless(frame.iloc[:, c])]


def _keys_and_clocks(frame: DataFrame, others: list[int]) -> tuple[list[row_keys.Key], list[Array]]:
    """From the columns that are no measurements."""
    headers = _headers(frame)
    keys, timed = row_keys.keys_and_clocks((headers[c], frame.iloc[:, c]) for c in others)
    return keys, [clock for clock in map(_clock, timed) if clock is not None]


def _of_index(index: Index, has_keys: bool) -> tuple[list[row_keys.Key], list[Array]]:
    """The same from the levels of the index."""
    levels = [index.get_level_values(k) for k in range(index.nlevels)]
    candidates = [(str(level.name or f"level {k}"), level) for k, level in enumerate(levels)]
    if len(levels) == 1:
        may_group = not is_numeric(index.dtype) or row_keys.is_entity(str(index.name))
        candidates = [(str(index.name or "index"), index)] * may_group
    keys = row_keys.keys_and_clocks(candidates)[0]
    clocks = map(_clock, levels if keys or has_keys else ())
    return keys, [clock for clock in clocks if clock is not None]


def checked_x(frame: DataFrame, measured: list[int], reasons: Mapping[int, str], x: X) -> X:
    """Refuses a long table, whose rows belong to several stations, say. An index that is only left
    over gives way to the rows' numbers."""
    index, others = frame.index, sorted(set(range(frame.shape[1])).difference(measured))
    unmeasured = [c for c in others if reasons.get(c) != "error bars" and c not in x.columns]
    keys, clocks = _keys_and_clocks(frame, unmeasured)
    is_plain = _numbers_the_rows(index)
    is_simple = not keys and index.nlevels == 1 and all(map(abscissa.is_steady, clocks))
    if is_simple and x.numbers is not None and abscissa.is_steady(x.numbers):
        return x
    headers, numbers = _headers(frame), _numbers(frame, measured)
    if not x.is_stated and frame_x.is_left_over(index, x, clocks, [*numbers.values()]):
        x, is_plain = frame_x.of_rows(len(frame)), True
    if not is_plain and not (x.is_stated and index.name is None and is_numeric(index.dtype)):
        in_index = _of_index(index, bool(keys) or frame.shape[1] > 1)
        keys, clocks = keys + in_index[0], in_index[1] + clocks
    along = None if x.numbers is None else (str(x.name), x.numbers)
    clocks = [along[1], *clocks] if along and x.is_stated else clocks
    if key := groups.find(keys, clocks, [(headers[c], numbers[c]) for c in numbers], along):
        raise ValueError(
            f"y holds {groups.in_words(key)}: take each alone with groupby, or give each a column "
            "with pivot or unstack. If the rows are one series, leave that label out"
        )
    if along:
        runs.check(along[1], numbers.values(), repr(x.name))
    return x
