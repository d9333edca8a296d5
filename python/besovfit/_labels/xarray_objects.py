"""A DataArray or a Dataset."""

import dataclasses
import sys
from typing import Any

import numpy as np

from besovfit._labels.request import Compute, Request, Unwrapped, is_a, is_numeric, positions


def unwrap(request: Request) -> Unwrapped:
    y, sigma = request.y, request.sigma
    if is_a(y, "xarray", "Dataset"):
        raise TypeError(
            f"y is a Dataset; pass one of its variables: {', '.join(map(str, y.data_vars))}"
        )
    if is_a(sigma, "xarray", "DataArray"):
        sigma = sys.modules["xarray"].align(y, sigma, join="exact", copy=False)[1]
        sizes = {dim: sigma.sizes.get(dim, 1) for dim in y.dims}
        sigma = sigma.variable.set_dims(sizes).data
    coordinates = tuple(positions(y.indexes[dim]) if dim in y.indexes else None for dim in y.dims)
    bare = dataclasses.replace(request, y=y.data, sigma=sigma, dims=y.dims, coordinates=coordinates)
    return bare, lambda values: _relabel(y, values)


def _relabel(y: Any, values: Any) -> Any:
    result = y.copy(deep=False, data=values)
    # The packing of the input into integers would round the result away when it is written.
    if np.dtype(y.encoding.get("dtype", float)).kind in "iu":
        packing = "dtype", "scale_factor", "add_offset", "_Unsigned"
        result.encoding = {key: value for key, value in y.encoding.items() if key not in packing}
    return result


def apply(request: Request, compute: Compute) -> Any:
    """Calls `compute` on bare values, for each variable of a Dataset that has the named axes."""
    if not is_a(request.y, "xarray", "Dataset"):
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
    by_name = isinstance(request.sigma, dict) or is_a(request.sigma, "xarray", "Dataset")
    result = request.y.copy()
    for name, variable in request.y.data_vars.items():
        has_axes = variable.ndim and set(axes) <= set(variable.dims)
        if not has_axes or name in bounds or not is_numeric(variable.dtype):
            continue
        sigma = request.sigma.get(name) if by_name else request.sigma
        channel = request.channel_axis if request.channel_axis in variable.dims else None
        try:
            result[name] = apply(
                dataclasses.replace(request, y=variable, sigma=sigma, channel_axis=channel), compute
            )
        except ValueError as error:
            raise ValueError(f"in the variable {name!r}: {error}") from None
    return result
