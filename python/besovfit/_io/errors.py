"""Why a file cannot be taken, in the user's terms."""

import contextlib
import errno
import importlib.util
from collections.abc import Iterator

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
PACKAGES = {"pywt": "PyWavelets"}  # where pip knows a module by another name

# A full disk, a quota, and a limit on the size of a file.
NO_SPACE = errno.ENOSPC, errno.EDQUOT, errno.EFBIG


class Refusal(Exception):
    """Input that the command cannot take, with the cause in the user's terms."""


def require(extra: str, purpose: str) -> None:
    missing = [name for name in EXTRAS[extra] if importlib.util.find_spec(name) is None]
    if missing:
        packages = [PACKAGES.get(name, name) for name in missing]
        raise Refusal(f"{purpose} needs {' and '.join(packages)}: pip install {' '.join(packages)}")


@contextlib.contextmanager
def naming(title: str) -> Iterator[None]:
    """For a refusal of another file than the input."""
    try:
        yield
    except Refusal as error:
        raise Refusal(f"{title}: {error}") from error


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
