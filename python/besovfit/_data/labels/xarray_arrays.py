"""One DataArray: the request for its bare values, and the labels of their result."""

from __future__ import annotations

import sys
from collections.abc import Hashable
from dataclasses import replace
from typing import TYPE_CHECKING, cast

from besovfit._data.arrays import Array, all_missing
from besovfit._data.coordinates import as_numbers
from besovfit._data.labels import parts, runs, xarray_coordinates
from besovfit._data.labels.cf import decoded
from besovfit._data.labels.cf.attributes import Step
from besovfit._data.labels.cf.features import Features, Ragged
from besovfit._data.layout import Layout, resolve
from besovfit._data.request import Compute, Request, is_a
from besovfit._data.samples import spacings

if TYPE_CHECKING:
    from xarray import DataArray, Variable


def _layout_of(request: Request) -> Layout:
    """Whether a last axis of colours may be smoothed across is not judged here."""
    y, axes, channel = request.y, request.axes, request.channel_axis
    return resolve(y.shape, range(y.ndim) if axes is channel is None else axes, channel, y.dims)


def _steps(request: Request) -> list[Step]:
    """What a request that has been computed differentiates along."""
    if request.nu is None:
        return []
    y, layout = request.y, _layout_of(request)
    orders = layout.per_smoothed_axis(request.nu, "nu", 0)
    return [
        Step(y.dims[axis], int(order), xarray_coordinates.unit(y, y.dims[axis], entry))
        for axis, order, entry in zip(
            layout.smoothed, orders, spacings(request, layout), strict=True
        )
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
    bare = replace(request, y=decoded.samples(y), sigma=_sigma(request), circle=decoded.circle(y))
    return xarray_coordinates.located(bare, y, _layout_of(request))


def _one_series(request: Request) -> Request:
    bare = _bare(request)
    xarray_coordinates.check_one_series(bare, request.y, _layout_of(request))
    return bare


def unwrap(request: Request, found: Features) -> Request:
    return _one_series(_on_continuous_axes(request, found))


def _with_coordinate(request: Request, dim: Hashable, ragged: Ragged) -> Request:
    """A ragged array's times or depths turn back, so they are not its dimension's coordinate."""
    y = request.y.drop_vars([dim], errors="ignore")
    if (coordinate := cast("Variable | None", ragged.coordinate)) is not None:
        y = y.assign_coords({dim: coordinate.to_base_variable().compute()})
    return replace(request, y=y)


def _by_feature(request: Request, dim: Hashable, ragged: Ragged, compute: Compute) -> DataArray:
    """Each station of a ragged array gets what it would get alone."""
    located, axis = _with_coordinate(request, dim, ragged), request.y.dims.index(dim)
    bare = _bare(replace(located, sigma=_sigma(request)))
    samples = ragged.observed(bare.y, axis)
    if not samples:
        raise all_missing()
    results = []
    for instance, index in samples.items():
        part = parts.taken(bare, axis, index)
        try:
            x = part.coordinates[axis]
            if x is not None and part.spacing is None and (x := as_numbers(x)) is not None:
                runs.check(x, runs.lines(part.y, axis), repr(dim))
            results.append(compute(part))
        except ValueError as error:
            raise ValueError(f"at {ragged.instances} {instance}: {error}") from None
    steps = _steps(located)
    values = parts.joined(results, [*samples.values()], axis, bare.y, bool(steps))
    return _labelled(request.y, values, steps)


def apply(request: Request, found: Features, compute: Compute) -> DataArray:
    request = _on_continuous_axes(request, found)
    dims = request.y.dims
    for axis in _layout_of(request).smoothed if found.ragged else ():
        if dims[axis] in found.ragged:
            return _by_feature(request, dims[axis], found.ragged[dims[axis]], compute)
    values = compute(_one_series(request))
    return _labelled(request.y, values, _steps(request))
