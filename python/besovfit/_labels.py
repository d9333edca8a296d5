"""xarray and pandas objects: their values go in, and come back with the same labels.

Neither library is imported here. An object of theirs means that the user already has.
"""

import dataclasses
import sys
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from besovfit._layout import Axes, Axis


@dataclass(frozen=True)
class Request:
    """The arguments that labels have a say in."""

    y: Any
    sigma: Any
    axes: Axes
    channel_axis: Axis | None
    dims: tuple[Hashable, ...] = ()
    coordinates: tuple[Any, ...] = ()  # for each axis, or None


def _is(y: Any, module: str, name: str) -> bool:
    return module in sys.modules and isinstance(y, getattr(sys.modules[module], name))


def is_labelled(y: Any) -> bool:
    kinds = (
        ("xarray", "DataArray"),
        ("xarray", "Dataset"),
        ("pandas", "Series"),
        ("pandas", "DataFrame"),
    )
    return type(y) is not np.ndarray and any(_is(y, *kind) for kind in kinds)


def _positions(index: Any) -> Any:
    if _is(index, "pandas", "PeriodIndex"):
        index = index.to_timestamp()
    return np.asarray(index.tz_convert(None) if getattr(index, "tz", None) else index)


def _is_numeric(dtype: Any) -> bool:
    return getattr(dtype, "kind", "O") in "iufc"


def _values(table: Any) -> Any:
    """Of a Series or DataFrame. Nullable columns become floats, with NaN for what is missing."""
    dtypes = table.dtypes if table.ndim == 2 else [table.dtype]
    if all(isinstance(dtype, np.dtype) or not _is_numeric(dtype) for dtype in dtypes):
        return table.to_numpy()
    return table.to_numpy(float, na_value=np.nan)


def unwrap(request: Request) -> tuple[Request, Callable[[Any], Any]]:
    """The request for the bare values, and the function that labels a result."""
    y, sigma = request.y, request.sigma
    if _is(y, "xarray", "Dataset"):
        raise TypeError(
            f"y is a Dataset; pass one of its variables: {', '.join(map(str, y.data_vars))}"
        )
    if _is(y, "xarray", "DataArray"):
        if _is(sigma, "xarray", "DataArray"):
            sigma = sys.modules["xarray"].align(y, sigma, join="exact", copy=False)[1]
            sizes = {dim: sigma.sizes.get(dim, 1) for dim in y.dims}
            sigma = sigma.variable.set_dims(sizes).data
        coordinates = tuple(
            _positions(y.indexes[dim]) if dim in y.indexes else None for dim in y.dims
        )
        bare = dataclasses.replace(
            request, y=y.data, sigma=sigma, dims=y.dims, coordinates=coordinates
        )
        return bare, lambda values: _relabel(y, values)
    if _is(y, "pandas", "Series"):
        sigma = sigma.reindex(y.index) if _is(sigma, "pandas", "Series") else sigma
        bare = dataclasses.replace(
            request,
            y=_values(y),
            sigma=sigma,
            dims=(y.index.name or "index",),
            coordinates=(_positions(y.index),),
        )
        return bare, lambda values: _with_attrs(
            type(y)(values, y.index, name=y.name, copy=False), y
        )
    if _is(y, "pandas", "DataFrame"):
        return _unwrap_frame(request)
    return request, lambda values: values


def _with_attrs(result: Any, original: Any) -> Any:
    result.attrs = original.attrs
    return result


def _relabel(y: Any, values: Any) -> Any:
    result = y.copy(deep=False, data=values)
    # The packing of the input into integers would round the result away when it is written.
    if np.dtype(y.encoding.get("dtype", float)).kind in "iu":
        packing = "dtype", "scale_factor", "add_offset", "_Unsigned"
        result.encoding = {key: value for key, value in y.encoding.items() if key not in packing}
    return result


def _unwrap_frame(request: Request) -> tuple[Request, Callable[[Any], Any]]:
    frame, sigma = request.y, request.sigma
    numeric = [i for i, dtype in enumerate(frame.dtypes) if _is_numeric(dtype)]
    if not numeric:
        raise TypeError("y has no numeric column")
    table = frame.iloc[:, numeric]
    if _is(sigma, "pandas", "Series"):
        by_row = sigma.index.equals(frame.index)
        sigma = sigma.to_numpy()[:, None] if by_row else sigma.reindex(table.columns).to_numpy()
    elif _is(sigma, "pandas", "DataFrame"):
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
    coordinates = _positions(frame.index), _positions(table.columns)
    return Request(_values(table), sigma, axes, request.channel_axis, dims, coordinates), relabel


def apply(request: Request, compute: Callable[[Request], Any]) -> Any:
    """Calls `compute` on bare values, for each variable of a Dataset that has the named axes."""
    if not _is(request.y, "xarray", "Dataset"):
        bare, relabel = unwrap(request)
        return relabel(compute(bare))
    axes = [request.axes] if isinstance(request.axes, str | int) else list(request.axes or [])
    if not all(isinstance(axis, str) and axis in request.y.dims for axis in axes):
        raise ValueError(
            f"for a Dataset, axes must be among its dimensions {tuple(request.y.dims)}"
        )
    if request.channel_axis is not None and request.channel_axis not in request.y.dims:
        raise ValueError(f"for a Dataset, channel_axis must be among {tuple(request.y.dims)}")
    bounds = {coordinate.attrs.get("bounds") for coordinate in request.y.coords.values()}
    by_name = isinstance(request.sigma, dict) or _is(request.sigma, "xarray", "Dataset")
    result = request.y.copy()
    for name, variable in request.y.data_vars.items():
        has_axes = variable.ndim and set(axes) <= set(variable.dims)
        if not has_axes or name in bounds or not _is_numeric(variable.dtype):
            continue
        sigma = request.sigma.get(name) if by_name else request.sigma
        channel = request.channel_axis if request.channel_axis in variable.dims else None
        try:
            result[name] = apply(Request(variable, sigma, request.axes, channel), compute)
        except ValueError as error:
            raise ValueError(f"in the variable {name!r}: {error}") from None
    return result
