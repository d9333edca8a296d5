"""One line for whatever went wrong."""

import re
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

from besovfit.cli import signals

# The library's messages, in the command line's words.
_WORDING = (
    (r"^y ", "the data "),
    (r"(?<=of )y\b|(?<=this )y\b", "data"),
    (r"^nu\b", "--derivative"),
    (r"^strength\b", "--strength"),
    (r"fill=True", "--fill"),
)


def printable(text: str) -> str:
    """One line, on which a file's own text cannot steer the terminal."""
    return "".join(c if c.isprintable() else "?" for c in " ".join(text.split()))


def show(error: BaseException, path: Path | None = None) -> None:
    text = str(error) or type(error).__name__
    if isinstance(error, MemoryError):
        text = "out of memory; --chunks streams .npy, TIFF and NetCDF files in pieces"
    elif isinstance(error, ValueError | TypeError):
        for pattern, words in _WORDING:
            text = re.sub(pattern, words, text)
    print(printable(f"besovfit: {path}: {text}" if path else f"besovfit: {text}"), file=sys.stderr)


def for_each(paths: Iterable[Path], work: Callable[[Path], None]) -> int:
    """Goes on after a file that fails. Returns the exit status."""
    status = 0
    for path in paths:
        try:
            work(path)
        except Exception as error:
            if signals.is_interruption(error):
                raise
            show(error, path)
            status = 1
    return status
