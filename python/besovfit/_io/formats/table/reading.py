"""Reading a table: one field, of the columns that are denoised."""

from pathlib import Path

import numpy as np

from besovfit._data.arrays import Array
from besovfit._data.coordinates import is_gapless
from besovfit._io import sizes
from besovfit._io.errors import Refusal
from besovfit._io.formats.table import columns, dialect, rows
from besovfit._io.formats.table.writing import Original
from besovfit._io.options import InputOptions, Reading
from besovfit._io.source import Field, Role, Source

# Cells are Python strings, which take up to about this many times the file's size.
MEMORY_PER_BYTE = 30
# More columns than this are counted in the summary, and not named.
MOST_NAMED = 6


def _is_used(x: Array, reading: Reading) -> bool:
    """Whether the result is in terms of x. If not, the summary must speak of rows."""
    if reading.recipe.spacing:
        return False
    return not (reading.options.even and reading.recipe.derivative) or is_gapless(x)


def _table(path: Path, options: InputOptions) -> rows.Table:
    most = sizes.memory() // MEMORY_PER_BYTE
    if path.stat().st_size > most:
        raise Refusal(f"it is too large: this machine takes tables of {sizes.in_words(most)}")
    # Bytes of another 8-bit encoding come back out as they went in.
    text = path.read_bytes().decode(options.encoding, "surrogateescape")
    if "\0" in text:
        raise Refusal("it is not a text table; if it is UTF-16, pass --encoding utf-16")
    records = dialect.records(text)
    table = rows.find(records, dialect.detect(records, options.separator, options.decimal))
    if table.lines.size < 2:
        raise Refusal(f"it has only one row of numbers, on line {table.lines[0] + 1}")
    return table


def read(path: Path, reading: Reading) -> Source:
    table = _table(path, reading.options)
    x, chosen, passed = columns.choose(table, reading, path.suffix.lower())

    # A row without an x has no place, and passes through.
    placed = slice(None) if x is None else ~np.isnan(x.values)
    values = np.stack([table.numbers[column][placed] for column in chosen]).T
    labels = [table.names[column] for column in chosen]
    name = ", ".join(labels) if len(labels) <= MOST_NAMED else f"{len(labels)} columns"
    field = Field(name, values, ("row", "column"), (Role.TIME, Role.OTHER), labels=labels)
    if x is not None and _is_used(x.values[placed], reading):
        field.dims = x.name + " (s)" * x.is_time, "column"
        field.locate(0, x.values[placed], x.name, {})
    elif x is not None:
        passed = {x.name: "coordinates, not used", **passed}
    lines = table.lines[placed]
    note = f"lines {lines[0] + 1} to {lines[-1] + 1}"
    if lines.size < table.lines.size:
        note += f", apart from {table.lines.size - lines.size} without x"
    notes = [note]
    if spacing := reading.recipe.spacing:
        notes.append(f"rows taken as {spacing[0]:g} apart")
    return Source([field], Original(table, lines, chosen, reading.options.encoding), notes, passed)
