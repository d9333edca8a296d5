"""Writing a table. Only the cells that are denoised change; every other byte passes through."""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np

from besovfit._data.arrays import Array
from besovfit._io.formats.table import rows
from besovfit._io.source import FieldResult


class Original(NamedTuple):
    table: rows.Table
    lines: Array  # of the rows that are denoised
    columns: list[int]
    encoding: str


def _digits(values: Array) -> int:
    """Enough to show a hundred-thousandth of the typical change from row to row: 8 to 17."""
    seen = values[np.isfinite(values)]
    changes = np.abs(np.diff(seen))
    if not changes.any():
        return 15
    span = math.log10(np.abs(seen).max()) - math.log10(np.median(changes[changes > 0]))
    return min(max(math.ceil(span) + 5, 8), 17)


def write(path: Path, results: list[FieldResult], original: Original) -> None:
    table, result = original.table, results[0]
    style, records = table.dialect, list(table.records)
    before, after = result.field[...], result.values
    changed = np.isfinite(after) & (after != before)
    texts = []
    for column in range(after.shape[1]):
        pattern = f"%.{_digits(after[:, column] if result.orders else before[:, column])}g"
        pairs = zip(after[:, column].tolist(), changed[:, column].tolist(), strict=True)
        texts.append([style.spell(pattern % value) if new else None for value, new in pairs])
    for line, cells in zip(original.lines.tolist(), zip(*texts, strict=True), strict=True):
        records[line] = style.replace(records[line], original.columns, cells)
    # A row without an x has no derivative, and its own values would be taken for one.
    for row in np.flatnonzero(~np.isin(table.lines, original.lines)) if result.orders else ():
        line = table.lines[row]
        gaps = [None if np.isnan(table.numbers[c][row]) else "nan" for c in original.columns]
        records[line] = style.replace(records[line], original.columns, gaps)
    path.write_bytes("".join(records).encode(original.encoding, "surrogateescape"))
