"""Tables of text. Only the cells that are denoised change; every other byte passes through."""

import math
from argparse import Namespace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from besovfit._data import coordinates as _coordinates
from besovfit._data.arrays import Array
from besovfit.cli import streaming
from besovfit.cli.errors import Refusal
from besovfit.cli.source import Field, Reading, Result, Role, Source
from besovfit.cli.tables import columns, dialect, rows

# Cells are Python strings, which take up to about this many times the file's size.
MEMORY_PER_BYTE = 30


class Original(NamedTuple):
    table: rows.Table
    lines: Array  # of the rows that are denoised
    columns: list[int]
    encoding: str


def _is_used(x: Array, options: Namespace) -> bool:
    """Whether the result is in terms of x. If not, the summary must speak of rows."""
    if getattr(options, "spacing", None):
        return False
    is_derivative = getattr(options, "derivative", None)
    return not (options.even and is_derivative) or _coordinates.is_gapless(x)


def read(path: Path, reading: Reading) -> Source:
    options, most = reading.options, streaming.memory() // MEMORY_PER_BYTE
    if path.stat().st_size > most:
        raise Refusal(f"it is too large: this machine takes tables of {streaming.in_words(most)}")
    # Bytes of another 8-bit encoding come back out as they went in.
    text = path.read_bytes().decode(options.encoding, "surrogateescape")
    if "\0" in text:
        raise Refusal("it is not a text table; if it is UTF-16, pass --encoding utf-16")
    records = dialect.records(text)
    table = rows.find(records, dialect.detect(records, options.separator, options.decimal))
    if table.lines.size < 2:
        raise Refusal(f"it has only one row of numbers, on line {table.lines[0] + 1}")
    x, chosen, passed = columns.choose(table, options, path.suffix.lower())

    # A row without an x has no place, and passes through.
    placed = slice(None) if x is None else ~np.isnan(x.values)
    values = np.stack([table.numbers[c][placed] for c in chosen]).T
    labels = [table.names[c] for c in chosen]
    along, coordinates = "row", {}
    if x is not None and _is_used(x.values[placed], options):
        along, coordinates = x.name + " (s)" * x.is_time, {0: x.values[placed]}
    elif x is not None:
        passed = {x.name: "coordinates, not used", **passed}
    field = Field(
        ", ".join(labels) if len(labels) <= 6 else f"{len(labels)} columns",
        values,
        (along, "column"),
        (Role.TIME, Role.OTHER),
        coordinates=coordinates,
        labels=labels,
    )
    lines = table.lines[placed]
    note = f"lines {lines[0] + 1} to {lines[-1] + 1}"
    if lines.size < table.lines.size:
        note += f", apart from {table.lines.size - lines.size} without x"
    notes = [note]
    if spacing := getattr(options, "spacing", None):
        notes.append(f"rows taken as {spacing[0]:g} apart")
    return Source([field], Original(table, lines, chosen, options.encoding), notes, passed)


def _digits(values: Array) -> int:
    """Enough to show a hundred-thousandth of the typical change from row to row."""
    seen = values[np.isfinite(values)]
    changes = np.abs(np.diff(seen))
    if not changes.any():
        return 15
    span = math.log10(np.abs(seen).max()) - math.log10(np.median(changes[changes > 0]))
    return min(max(math.ceil(span) + 5, 8), 17)


def write(path: Path, results: list[Result], native: Original) -> None:
    table, result = native.table, results[0]
    style, records = table.dialect, list(table.records)
    before, after = result.field.stored, result.values
    changed = np.isfinite(after) & (after != before)
    texts = []
    for k in range(after.shape[1]):
        pattern = f"%.{_digits(after[:, k] if result.nu else before[:, k])}g"
        pairs = zip(after[:, k].tolist(), changed[:, k].tolist(), strict=True)
        texts.append([style.spell(pattern % value) if new else None for value, new in pairs])
    for line, cells in zip(native.lines.tolist(), zip(*texts, strict=True), strict=True):
        records[line] = style.replace(records[line], native.columns, cells)
    path.write_bytes("".join(records).encode(native.encoding, "surrogateescape"))
