"""Which of a table's numeric columns are measurements: one rule for files and DataFrames."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from besovfit._data.arrays import Array
from besovfit._data.labels import abscissa, codes, names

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


def passed(
    headers: Sequence[str],
    numbers: Mapping[int, Array],
    stated: Mapping[int, str],
    named: Collection[int],
    has_sigma: bool,
    by_values: bool,
) -> dict[int, str]:
    """The columns of `numbers` that are no measurements, with what each was taken for.

    `stated` are those known from elsewhere, such as x. `named` are the user's own choice, which
    stands. `has_sigma` says that one noise level was given for the whole table.
    """
    others = [headers[column] for column in numbers if stated.get(column) != COORDINATES]
    found = {}
    for column, values in numbers.items():
        if column not in named:
            reason = stated.get(column) or _by_name(headers[column], values, others)
            if reason := reason or (codes.reason(values) if by_values else None):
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
