"""Which of a table's numeric columns are measurements: one rule for files and DataFrames."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from besovfit._data.arrays import Array
from besovfit._data.labels import abscissa, codes, names, runs

COORDINATES = "coordinates"
_BY_VALUES = {"codes", "counter", "constant"}


def _by_name(name: str, values: Array, others: list[str]) -> str | None:
    if values.dtype.kind == "c" or not names.has_letters(name):
        return None
    if abscissa.is_coordinate(name, values):
        return COORDINATES
    reason = names.reason(name, others)
    # Labels are whole numbers, unlike a transistor's current Id or a resonator's quality.
    return reason if reason in ("error bars", "dates") or codes.is_whole(values) else None


def _is_line(values: Array) -> bool:
    return not np.diff(abscissa.steps(values)).any()


def _by_values(values: Array, order: Array | None) -> str | None:
    """A counter shows in the order of the rows, and a measurement in that of x."""
    reason = codes.reason(values)
    return codes.reason(values[order]) if reason == "codes" and order is not None else reason


def passed(
    headers: Sequence[str],
    numbers: Mapping[int, Array],
    stated: Mapping[int, str],
    named: Collection[int],
    has_sigma: bool,
    by_values: bool,
    x: Array | None,
) -> dict[int, str]:
    """The columns of `numbers` that are no measurements, with what each was taken for.

    `stated` are those known from elsewhere, such as x. `named` are the user's own choice, which
    stands. `has_sigma` says that one noise level was given for the whole table.
    """
    others = [headers[column] for column in numbers if stated.get(column) != COORDINATES]
    order, found = None if x is None else runs.order(x), {}
    # An x may have error bars too, such as the resolution dQ.
    others += [headers[c] for c in numbers if stated.get(c) == COORDINATES] * (len(others) > 1)
    for column, values in numbers.items():
        if column not in named:
            reason = stated.get(column) or _by_name(headers[column], values, others)
            if reason := reason or (_by_values(values, order) if by_values else None):
                found[column] = reason
    if len(found) < len(numbers):
        return found
    # Nothing is left. A sigma says that something has noise, and a straight line comes to no harm.
    doubtful = [column for column, reason in found.items() if reason in _BY_VALUES]
    if has_sigma:
        taken = doubtful or [column for column, reason in found.items() if reason != COORDINATES]
    else:
        taken = doubtful if all(_is_line(numbers[column]) for column in doubtful) else []
    return {column: reason for column, reason in found.items() if column not in taken}
