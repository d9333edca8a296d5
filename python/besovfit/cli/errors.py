"""One line for whatever went wrong."""

import contextlib
import errno
import importlib.util
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from besovfit.cli import signals

# The modules that each extra of pyproject.toml installs.
EXTRAS = {
    "dask": ("dask", "distributed"),
    "demo": ("matplotlib", "pywt"),
    "netcdf": ("netCDF4", "xarray"),
    "nifti": ("nibabel",),
    "plot": ("matplotlib",),
    "png": ("imagecodecs",),
    "tables": ("pandas",),
    "tiff": ("tifffile", "imagecodecs"),
    "zarr": ("zarr", "dask", "distributed", "xarray"),
}

# A full disk, a quota, and a limit on the size of a file.
NO_SPACE = errno.ENOSPC, errno.EDQUOT, errno.EFBIG

# The library's messages, in the command line's words.
_WORDING = (
    (r"^y ", "the data "),
    (r"(?<=of )y\b|(?<=this )y\b", "data"),
    (r"^nu\b", "--derivative"),
    (r"fill=True", "--fill"),
    (r"pass the bare values", "pass --even"),
)


class Refusal(Exception):
    """Input that the command cannot take, with the cause in the user's terms."""


def require(extra: str, purpose: str) -> None:
    missing = [name for name in EXTRAS[extra] if importlib.util.find_spec(name) is None]
    if missing:
        raise Refusal(f"{purpose} needs {' and '.join(missing)}: pip install 'besovfit[{extra}]'")


@contextlib.contextmanager
def blaming(fault: str) -> Iterator[None]:
    """The formats' libraries raise errors of every type for a damaged file."""
    try:
        yield
    except (Refusal, MemoryError):
        raise
    except PermissionError as error:
        raise Refusal(f"it cannot be read ({error})") from error
    except Exception as error:
        if isinstance(error, OSError) and error.errno in NO_SPACE:  # for a temporary file
            raise
        raise Refusal(f"it is {fault} ({error})") from error


def printable(text: str) -> str:
    """One line, on which a file's own text cannot steer the terminal."""
    return "".join(c if c.isprintable() else "?" for c in " ".join(text.split()))


def line(text: str, path: Path | None = None) -> str:
    return printable(f"besovfit: {path}: {text}" if path else f"besovfit: {text}")


def show(error: BaseException, path: Path | None = None) -> None:
    text = str(error) or type(error).__name__
    if isinstance(error, MemoryError):
        text = "out of memory; --chunks streams .npy, TIFF and NetCDF files in pieces"
    elif isinstance(error, ValueError | TypeError):
        for pattern, words in _WORDING:
            text = re.sub(pattern, words, text)
    print(line(text, path), file=sys.stderr)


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
