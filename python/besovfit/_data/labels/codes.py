"""Which columns of whole numbers are codes or counters. cpp/passes/codes.hpp has the rule."""

import numpy as np

from besovfit import _core
from besovfit._data.arrays import Array

# So many rows are tried before a test that reads them all.
FIRST_LOOK = 16
# A long column whose middle rows show a measurement is not read further.
ROWS_JUDGED_FIRST = 10_000


def is_whole(values: Array) -> bool:
    """Whatever the type: one gap turns a column of integers into floats."""
    if values.dtype.kind != "f":
        return values.dtype.kind in "iu"
    if values.size and values.item(0) % 1 > 0:  # as for nearly every column of measurements
        return False
    parts = values[:FIRST_LOOK], values
    return not any(((part != np.rint(part)) & ~np.isnan(part)).any() for part in parts)


def _judge(values: Array) -> str | None:
    if not is_whole(values) or np.isinf(values).any():
        return None
    return _core.kind_of_column(np.ascontiguousarray(values, float))


def reason(values: Array) -> str | None:
    """What a column is taken for by its values, or None if it may be a measurement."""
    start = max(values.size - ROWS_JUDGED_FIRST, 0) // 2
    for part in (values[start:-start], values) if start else (values,):
        if not (found := _judge(part)):
            break
    return found
