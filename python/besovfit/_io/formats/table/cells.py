"""What one cell holds: a number, a date or time, a gap, or text."""

import math
import re

MISSING = {"", "-", "--", "---", "?", ".", "na", "n/a", "n.a.", "nan", "null", "none", "missing"}
MISSING |= {"<na>", "nat", "\u2013", "\u2014"}
_SPREADSHEET_ERROR = re.compile(r"#(N/A|NV|[A-Z/0]+[!?])")

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DAY = (
    r"(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d\d(?:\d\d)?|\d{4}[-/]\d\d"
    rf"|(?:\d\d?[- ])?{_MONTH}[- ](?:\d\d?,? )?\d\d(?:\d\d)?)"
)
_CLOCK = r"\d+:\d\d(?::\d\d)?(?:[.,]\d+)?(?: ?[ap]m)?(?: ?(?:z|utc|gmt|[-+]\d\d(?::?\d\d)?))?"
CLOCK = re.compile(_CLOCK, re.I)
MOMENT = re.compile(rf"{_DAY}(?:(?:t|,? +){_CLOCK})?|{_CLOCK}", re.I)

# Digits in groups of three, by decimal mark.
_GROUPED = {
    mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(?:[{other}'\u00a0\u202f]\d{{3}})+(?:[{mark}]\d*)?")
    for mark, other in (".,", ",.")
}
# Fortran writes the exponent of a double with D.
_FORTRAN = re.compile(r"[-+]?(?:\d*[.,]\d*[dD][-+]?|\d+[dD][-+])\d+")
# Spreadsheets may write a negative number so. A whole number in brackets numbers a column.
_NEGATIVE = re.compile(r"\((\d*[.,][\d.,]*\d)\)|([\d.,]*\d)-")


def bare(cell: str) -> str:
    text = cell.strip().removeprefix("\ufeff").strip('"')
    # A single quote on its own may be minutes of arc, or a prime.
    return (text[1:-1] if len(text) > 1 and text[0] == text[-1] == "'" else text).strip()


def is_missing(cell: str) -> bool:
    text = bare(cell)
    return text.lower() in MISSING or bool(_SPREADSHEET_ERROR.fullmatch(text))


def is_moment(cell: str) -> bool:
    return bool(MOMENT.fullmatch(bare(cell)))


def number(cell: str, decimal: str) -> float | None:
    """The cell's value: NaN for a gap, and None for text."""
    if "_" in cell:  # float reads 2020_01 as a number
        return None
    if decimal == "." or "." not in cell:
        try:
            return float(cell.replace(decimal, "."))
        except ValueError:
            pass
    text = bare(cell).replace("\u2212", "-")
    if is_missing(text):
        return math.nan
    if _GROUPED[decimal].fullmatch(text):
        text = re.sub(rf"[^-+\d{decimal}]", "", text)
    elif _FORTRAN.fullmatch(text):
        text = text.lower().replace("d", "e")
    elif negative := _NEGATIVE.fullmatch(text):
        text = f"-{negative[1] or negative[2]}"
    return number(text, decimal) if text != cell else None


def is_number(cell: str, decimal: str) -> bool:
    value = number(cell, decimal)
    return value is not None and not math.isnan(value)
