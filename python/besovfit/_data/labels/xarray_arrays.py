"""One DataArray: the request for its bare values, and the labels of their result."""

from __future__ import annotations

import sys
from collections.abc import Hashable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from besovfit._data.arrays import Array, all_missing
from besovfit._data.coordinates import positions
from besovfit._data.labels.cf import decoded, dimensions, features
from besovfit._data.labels.cf.attributes import Step
from besovfit._data.labels.cf.features import Features, Ragged
from besovfit._data.layout import Layout, resolve
from besovfit._data.request import Compute, NoiseModel, Request, is_a

if TYPE_CHECKING:
    from xarray import DataArray, Variable


def _positions(y: DataArray, dim: Hashable) -> Array | None:
    if dim not in y.indexes:
        return None
    coordinate = y.coords[dim].variable
    if coordinate.dtype.kind in "iuf":
        return dimensions.positions(coordinate)
    return positions(y.indexes[dim])


def _layout_of(request: Request) -> Layout:
    return resolve(request.y.shape, request.axes, request.channel_axis, request.y.dims)


def _are_times(values: object) -> bool:
    """Whether these are dates or durations, as opposed to numbers in some unit."""
    array = np.asarray(values)
    first = array.flat[0] if array.dtype.kind == "O" and array.size else None
    return array.dtype.kind in "mM" or hasattr(first, "timetuple") or hasattr(first, "days")


def _unit(y: DataArray, dim: Hashable, spacing: Any) -> str | None:
    """What the steps along a dimension count in, if that is known."""
    if _are_times(_positions(y, dim) if spacing is None else spacing):
        return "s"
    along = y.coords[dim] if spacing is None and dim in y.indexes else spacing
    is_measured = is_a(along, "xarray", "DataArray") and along.dtype.kind in "iuf"
    return dimensions.unit(along) if is_measured else None


def _steps(request: Request) -> list[Step]:
    """What a request that has been computed differentiates along."""
    if request.nu is None:
        return []
    y, spacing, layout = request.y, request.spacing, _layout_of(request)
    orders = layout.per_smoothed_axis(request.nu, "nu", 0)
    spacings = [spacing] * len(orders)
    is_listed = isinstance(spacing, list | tuple) and len(spacing) in (len(orders), y.ndim)
    if is_listed or isinstance(spacing, dict):
        spacings = layout.per_smoothed_axis(spacing, "spacing", None)
    return [
        Step(y.dims[axis], int(order), _unit(y, y.dims[axis], entry))
        for axis, order, entry in zip(layout.smoothed, orders, spacings, strict=True)
        if order
    ]


def _labelled(y: DataArray, values: Array, steps: list[Step]) -> DataArray:
    result = y.copy(deep=False, data=values)
    result.attrs, result.encoding = decoded.labels(y, values, steps)
    return result


def _on_continuous_axes(request: Request, found: Features) -> Request:
    """Unless axes are stated, they leave out those that list stations or the nodes of a mesh."""
    y, channel = request.y, request.channel_axis
    if request.axes is not None or found.discrete.isdisjoint(y.dims):
        return request
    axes = [
        axis
        for axis, dim in enumerate(y.dims)
        if dim not in found.discrete and channel not in (dim, axis, axis - y.ndim)
    ]
    return replace(request, axes=axes or None)


def _sigma(request: Request) -> object:
    y, sigma = request.y, request.sigma
    if not is_a(sigma, "xarray", "DataArray"):
        return sigma
    sigma = sys.modules["xarray"].align(y, sigma, join="exact", copy=False)[1]
    return sigma.variable.set_dims({dim: sigma.sizes.get(dim, 1) for dim in y.dims}).data


def _bare(request: Request) -> Request:
    y = request.y
    coordinates = tuple(_positions(y, dim) for dim in y.dims)
    samples, sigma = decoded.samples(y), _sigma(request)
    return replace(request, y=samples, sigma=sigma, dims=y.dims, coordinates=coordinates)


def unwrap(request: Request, found: Features) -> Request:
    return _bare(_on_continuous_axes(request, found))


def _with_coordinate(request: Request, dim: Hashable, ragged: Ragged) -> Request:
    """A ragged array's times or depths turn back, so they are not its dimension's coordinate."""
    coordinate, spacing = cast("Variable | None", ragged.coordinate), request.spacing
    if is_a(spacing, "xarray", "DataArray") and spacing.dims == (dim,):
        coordinate, spacing = spacing.variable, None
    y = request.y.drop_vars([dim], errors="ignore")
    if coordinate is not None:
        y = y.assign_coords({dim: coordinate.to_base_variable().compute()})
    return replace(request, y=y, spacing=spacing)


def _part(bare: Request, axis: int, index: Array) -> Request:
    sigma, coordinates = bare.sigma, list(bare.coordinates)
    # A sigma is broadcast, so its axes are counted from the last.
    sigma_axis = axis - bare.y.ndim + (0 if isinstance(sigma, NoiseModel) else np.ndim(sigma))
    if sigma_axis >= 0 and np.shape(sigma)[sigma_axis] == bare.y.shape[axis]:
        sigma = np.take(sigma, index, sigma_axis)
    if coordinates[axis] is not None:
        coordinates[axis] = coordinates[axis][index]
    y = np.take(bare.y, index, axis)
    return replace(bare, y=y, sigma=sigma, coordinates=tuple(coordinates))


def _by_feature(request: Request, dim: Hashable, ragged: Ragged, compute: Compute) -> DataArray:
    """Each station of a ragged array gets what it would get alone."""
    located, axis = _with_coordinate(request, dim, ragged), request.y.dims.index(dim)
    bare = _bare(replace(located, sigma=_sigma(request)))
    samples = ragged.observed(bare.y, axis)
    if not samples:
        raise all_missing()
    parts = []
    for instance, index in samples.items():
        try:
            parts.append(compute(_part(bare, axis, index)))
        except ValueError as error:
            raise ValueError(f"at {ragged.instances} {instance}: {error}") from None
    steps = _steps(located)
    values = features.joined(parts, [*samples.values()], axis, bare.y, bool(steps))
    return _labelled(request.y, values, steps)


def apply(request: Request, found: Features, compute: Compute) -> DataArray:
    request = _on_continuous_axes(request, found)
    dims = request.y.dims
    for axis in _layout_of(request).smoothed if found.ragged else ():
        if dims[axis] in found.ragged:
            return _by_feature(request, dims[axis], found.ragged[dims[axis]], compute)
    values = compute(_bare(request))
    return _labelled(request.y, values, _steps(request))
