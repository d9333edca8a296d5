"""xarray and pandas objects: their values go in, and come back with the same labels."""

from types import ModuleType
from typing import Any

import numpy as np

from besovfit._data.labels import pandas_objects, xarray_objects
from besovfit._data.request import Compute, Request, is_a

__all__ = ["Request", "apply", "bare", "is_labelled"]


def _handler(y: object) -> ModuleType | None:
    if type(y) is np.ndarray:
        return None
    if is_a(y, "xarray", "DataArray") or is_a(y, "xarray", "Dataset"):
        return xarray_objects
    if is_a(y, "pandas", "Series") or is_a(y, "pandas", "DataFrame"):
        return pandas_objects
    return None


def is_labelled(y: object) -> bool:
    return _handler(y) is not None


def bare(request: Request) -> Request:
    """The request for the values that `apply` would compute on."""
    handler = _handler(request.y)
    return handler.unwrap(request) if handler else request


def apply(request: Request, compute: Compute) -> Any:
    """Calls `compute` on bare values, and labels its results."""
    handler = _handler(request.y)
    return handler.apply(request, compute) if handler else compute(request)
