"""Which lines of a file are the table's rows, and what its columns hold."""

import math
import re
from collections import Counter
from dataclasses import dataclass

import numpy as np

from besovfit._data.arrays import Array
from besovfit._io.errors import Refusal
from besovfit._io.formats.table import headers
from besovfit._io.formats.table.cells import bare, is_missing, is_moment, is_number, number
from besovfit._io.formats.table.dialect import Dialect, sample

# More rows than this beyond a line of text are data, not stray numbers in a header or footer.
MOST_STRAY_ROWS = 4
MOST_SUMMARY_ROWS = 7  # of totals and means, below the others
_SUMMARY = re.compile(r"((grand |sub)?totals?|sum(me)?|mean|average|median|min|max|std)\W*", re.I)


@dataclass(frozen=True)
class Table:
    records: list[str]
    dialect: Dialect
    lines: Array  # the index in `records` of each row
    names: list[str]
    numbers: dict[int, Array]  # the numeric columns, with NaN for gaps
    moments: dict[int, list[str]]  # the columns of dates or times
    texts: dict[int, list[str]]  # the other columns
    has_header: bool


def _kinds(records: list[str], dialect: Dialect) -> tuple[list[int], list[int], int]:
    """The columns that are mostly numbers, those that are mostly dates, and the usual width."""
    split = map(dialect.split, sample(records))
    rows = [row for row in split if any(is_number(cell, dialect.decimal) for cell in row)]
    if not rows:
        raise Refusal("it has no rows of numbers")
    widths = Counter(map(len, rows))
    usual = widths.most_common(1)[0][0]
    rows = [row for row in rows if len(row) >= usual]
    numeric, dated = [], []
    for column in range(max(w for w, count in widths.items() if w == usual or count > 2)):
        cells = [row[column] for row in rows if column < len(row) and not is_missing(row[column])]
        if 2 * sum(is_number(cell, dialect.decimal) for cell in cells) >= len(cells):
            numeric.append(column)
        elif 2 * sum(map(is_moment, cells)) >= len(cells):
            dated.append(column)
    return numeric, dated, usual


class _Lines:
    """Every line of the file, read as if it were a row."""

    def __init__(self, records: list[str], dialect: Dialect) -> None:
        self.records, self.dialect = records, dialect
        self.numeric, self.dated, self.width = _kinds(records, dialect)
        self.cells = [tuple(dialect.split(line)) for line in records]
        self.widths = np.fromiter(map(len, self.cells), np.intp, len(records))
        self.numbers: dict[int, Array] = {}
        self.fitting = np.zeros(len(records), np.intp)  # cells that hold what their column does
        self.foreign = np.full(len(records), -1)  # the first column with text in place of that
        for column in sorted(self.numeric + self.dated, reverse=True):
            cells = [row[column] if column < len(row) else "" for row in self.cells]
            if column in self.numeric:
                found = [number(cell, dialect.decimal) for cell in cells]
            else:
                found = [0 if is_moment(c) else math.nan if is_missing(c) else None for c in cells]
            self.numbers[column] = np.array(found, float)
            gaps = np.isnan(self.numbers[column])
            self.fitting += ~gaps
            self.foreign[[i for i in np.flatnonzero(gaps).tolist() if found[i] is None]] = column

    def texts(self, column: int, rows: Array) -> list[str]:
        split = (self.cells[line] for line in rows.tolist())
        return [bare(row[column]) if column < len(row) else "" for row in split]

    def is_comment(self, line: int) -> bool:
        text = self.records[line].lstrip()
        return text.startswith(("#", "%", "!", "//")) and not is_missing(self.cells[line][0])

    def complaint(self, line: int) -> Refusal:
        column = int(self.foreign[line])
        return Refusal(
            f"line {line + 1} has {bare(self.cells[line][column])[:40]!r} in column {column + 1}, "
            f"among {'numbers' if column in self.numeric else 'dates'}: correct it, empty the "
            "cell, or start the line with #"
        )

    def is_damaged_row(self, line: int) -> bool:
        """Whether a line with text, next to the rows, is one of them and no header or footer."""
        typed = self.numeric + self.dated
        starts_well = self.foreign[line] > min(typed) and not is_missing(self.cells[line][0])
        has_digit = re.search(r"\d", self.cells[line][self.foreign[line]])
        half_fits = has_digit and 2 * self.fitting[line] >= len(typed)
        return bool((starts_well or half_fits) and self.widths[line] == self.width)


def _block(lines: _Lines) -> Array:
    """The longest run of rows that no line of text interrupts."""
    text = [i for i in np.flatnonzero(lines.foreign >= 0).tolist() if not lines.is_comment(i)]
    filled = np.flatnonzero((lines.foreign < 0) & (lines.fitting > 0))
    if not filled.size:
        raise lines.complaint(text[-1]) if text else Refusal("it has no rows of numbers")
    run = np.searchsorted(text, filled)
    counts = np.bincount(run, minlength=len(text) + 1)
    best = int(counts.argmax())
    rows: Array = filled[run == best]
    sides = (best - 1, counts[:best], rows[0], -1), (best, counts[best + 1 :], rows[-1], 1)
    for at, beyond, edge, outward in sides:
        if 0 <= at < len(text):
            line = text[at]
            between = lines.fitting[line] and line + outward in filled
            damaged = line == edge + outward and (lines.is_damaged_row(line) or between)
            if damaged or beyond.max() > MOST_STRAY_ROWS:
                raise lines.complaint(line)
    return rows


def _trimmed(lines: _Lines, rows: Array) -> Array:
    """Without a header of numbers, a count above the rows, or totals below them."""

    def is_heading(line: int, following: int) -> bool:
        cells = [bare(cell) for cell in lines.cells[line]]
        counted = [str(i) for i in range(len(cells))]  # pandas' default names, after any index
        if len(cells) > 1 and cells in (counted, ["", *counted[:-1]]):
            return not all(bare(cell).isdecimal() for cell in lines.cells[following])
        return len(cells) == 1 < lines.widths[following]

    start, stop = 0, rows.size
    while stop - start > 1 and is_heading(rows[start], rows[start + 1]):
        start += 1
    for last in range(stop - 1, max(stop - 1 - MOST_SUMMARY_ROWS, start), -1):
        if not any(_SUMMARY.fullmatch(bare(cell)) for cell in lines.cells[rows[last]]):
            break
        stop = last
    return rows[start:stop]


def _check_widths(lines: _Lines, rows: Array, named: int) -> None:
    widths, last = lines.widths[rows], rows[-1]
    if rows.size > 1 and widths[-1] < widths[:-1].min() and lines.records[last][-1] not in "\r\n":
        raise Refusal(f"it is cut short: the last row, on line {last + 1}, lacks columns")
    if lines.dialect.separator == " ":
        # In aligned columns, a short row that ends where the others do has a gap further left.
        full = {len(lines.records[i].rstrip()) for i in rows[widths == widths.max()][:200]}
        odd = [i for i in rows[widths < widths.max()] if {len(lines.records[i].rstrip())} == full]
    else:
        most = max(named, lines.width)
        odd = [i for i in rows[widths > most] if any(map(bare, lines.cells[i][most:]))]
    if odd:
        raise Refusal(
            f"line {odd[0] + 1} has {lines.widths[odd[0]]} cells where others have {lines.width}, "
            "so it is unclear which column each is in"
        )


def find(records: list[str], dialect: Dialect) -> Table:
    lines = _Lines(records, dialect)
    rows = _trimmed(lines, _block(lines))
    above = [(records[i], bool(lines.fitting[i])) for i in range(rows[0])]
    header = headers.find(above, dialect, lines.width)
    _check_widths(lines, rows, len(header))
    # A gap is a row too, where nothing else marks its place: a line of only NaN, say.
    between = np.setdiff1d(np.arange(rows[0], rows[-1]), rows, assume_unique=True).tolist()
    gaps = [i for i in between if lines.foreign[i] < 0 and any(map(bare, lines.cells[i]))]
    rows = np.sort(np.concatenate([rows, np.array(gaps, np.intp)]))

    numbers = {c: lines.numbers[c][rows] for c in lines.numeric}
    for column, values in numbers.items():
        if np.isinf(values).any():
            line = rows[np.isinf(values).argmax()] + 1
            raise Refusal(f"line {line} is infinite in column {column + 1}: empty the cell")
    numbers = {column: values for column, values in numbers.items() if not np.isnan(values).all()}
    typed = lines.numeric + lines.dated
    count = max(*typed, lines.width - 1) + 1
    header += [""] * (count - len(header))
    names = [name or f"column {column + 1}" for column, name in enumerate(header)]
    moments = {column: lines.texts(column, rows) for column in lines.dated}
    texts = {column: lines.texts(column, rows) for column in range(count) if column not in typed}
    return Table(records, dialect, rows, names, numbers, moments, texts, any(header))
