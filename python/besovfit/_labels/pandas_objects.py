"""A Series or a DataFrame."""

import dataclasses
from typing import Any

import numpy as np

from besovfit._labels.request import Compute, Request, Unwrapped, is_a, is_numeric, positions


def _values(table: Any) -> Any:
    """Of a Series or DataFrame. Nullable columns become floats, with NaN for what is missing."""
    dtypes = table.dtypes if table.ndim == 2 else [table.dtype]
    if all(isinstance(dtype, np.dtype) or not is_numeric(dtype) for dtype in dtypes):
        return table.to_numpy()
    return table.to_numpy(float, na_value=np.nan)


def unwrap(request: Request) -> Unwrapped:
    y, sigma = request.y, request.sigma
    if is_a(y, "pandas", "DataFrame"):
        return _unwrap_frame(request)
    sigma = sigma.reindex(y.index) if is_a(sigma, "pandas", "Series") else sigma
    bare = dataclasses.replace(
        request,
        y=_values(y),
        sigma=sigma,
        dims=(y.index.name or "index",),
        coordinates=(positions(y.index),),
    )
    return bare, lambda values: _with_attrs(type(y)(values, y.index, name=y.name, copy=False), y)


def apply(request: Request, compute: Compute) -> Any:
    bare, relabel = unwrap(request)
    return relabel(compute(bare))


def _with_attrs(result: Any, original: Any) -> Any:
    result.attrs = original.attrs
    return result


def _unwrap_frame(request: Request) -> Unwrapped:
    frame, sigma = request.y, request.sigma
    numeric = [i for i, dtype in enumerate(frame.dtypes) if is_numeric(dtype)]
    if not numeric:
        raise TypeError("y has no numeric column")
    table = frame.iloc[:, numeric]
    if is_a(sigma, "pandas", "Series"):
        by_row = sigma.index.equals(frame.index)
        sigma = sigma.to_numpy()[:, None] if by_row else sigma.reindex(table.columns).to_numpy()
    elif is_a(sigma, "pandas", "DataFrame"):
        sigma = sigma.reindex_like(table).to_numpy()

    def relabel(values: Any) -> Any:
        smoothed = type(frame)(values, table.index, table.columns, copy=False)
        if len(numeric) < frame.shape[1]:
            result = frame.copy()
            result.isetitem(numeric, smoothed)
            return result
        return _with_attrs(smoothed, frame)

    axes = 0 if request.axes is None and request.channel_axis is None else request.axes
    dims = frame.index.name or "index", frame.columns.name or "columns"
    coordinates = positions(frame.index), positions(table.columns)
    bare = dataclasses.replace(
        request, y=_values(table), sigma=sigma, axes=axes, dims=dims, coordinates=coordinates
    )
    return bare, relabel
