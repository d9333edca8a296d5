"""Where the samples of a DataArray lie: by its coordinates, or by those that `spacing` names."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from besovfit._data.arrays import Array
from besovfit._data.coordinates import as_numbers, positions
from besovfit._data.labels import abscissa, groups, longitudes, row_keys, runs
from besovfit._data.labels.cf import dimensions
from besovfit._data.labels.cf.metadata import described
from besovfit._data.layout import Layout
from besovfit._data.request import Request, is_a
from besovfit._data.samples import spacings

if TYPE_CHECKING:
    from xarray import DataArray


def with_names_resolved(request: Request) -> tuple[Request, list[str]]:
    """Each name in `spacing` gives way to its variable. Also returns those names."""
    y, spacing, names = request.y, request.spacing, []

    def resolved(entry: object) -> Any:
        if not isinstance(entry, str):
            return entry
        known = y.variables if is_a(y, "xarray", "Dataset") else y.coords
        lines = [name for name in known if known[name].ndim == 1]
        if entry not in lines:
            raise ValueError(
                f"spacing names {entry!r}, which is not among the coordinates of y that lie along "
                f"one dimension: {', '.join(map(str, lines))}"
            )
        names.append(entry)
        return y[entry]

    if isinstance(spacing, str):
        along = resolved(spacing)
        spacing = {along.dims[0]: along}
    elif isinstance(spacing, dict):
        spacing = {axis: resolved(entry) for axis, entry in spacing.items()}
    elif isinstance(spacing, list | tuple) and len(spacing) <= len(y.dims):
        spacing = list(map(resolved, spacing))
    return replace(request, spacing=spacing), names


def _is_line(spacing: Any) -> bool:
    return is_a(spacing, "xarray", "DataArray") and spacing.ndim == 1


def _along(y: DataArray, dim: Hashable, spacing: Any) -> DataArray | None:
    """The coordinate that `spacing` is, or else the dimension's own."""
    return spacing if _is_line(spacing) else y.coords[dim] if dim in y.indexes else None


def _are_times(values: object) -> bool:
    """Whether these are dates or durations, as opposed to numbers in some unit."""
    array = np.asarray(values)
    first = array.flat[0] if array.dtype.kind == "O" and array.size else None
    return array.dtype.kind in "mM" or hasattr(first, "timetuple") or hasattr(first, "days")


def unit(y: DataArray, dim: Hashable, spacing: Any) -> str | None:
    """What the steps along a dimension count in, if that is known."""
    along: Any = _along(y, dim, None) if spacing is None else spacing
    if not is_a(along, "xarray", "DataArray"):
        return "s" if _are_times(along) else None
    if along.dtype.kind in "iuf":
        return dimensions.unit(along)
    return "s" if _are_times(positions(along.to_index()) if along.ndim else along) else None


def _positions(along: DataArray) -> tuple[Array | None, bool]:
    """Where the samples lie, and whether those are longitudes."""
    if along.dtype.kind not in "iuf":
        return positions(along.to_index()), False
    name, attributes, values = along.name, described(along), dimensions.positions(along.variable)
    if longitudes.is_longitude(name, attributes, values):
        return longitudes.unwrapped(values), True
    # The numbers of stations say nothing of their order. Repeated ones are refused later.
    is_list = row_keys.is_entity(str(name)) or dimensions.kind(name, attributes) == "other"
    are_labels = is_list and runs.order(values) is not None
    return None if are_labels and np.unique(values).size == values.size else values, False


def located(bare: Request, y: DataArray, layout: Layout) -> Request:
    """The request for y's bare values, with its coordinates, and a full circle made periodic."""
    stated: dict[int, Any] = dict(zip(layout.smoothed, spacings(bare, layout), strict=True))
    coordinates: list[Array | None] = [None] * y.ndim
    round_the_globe = []
    for axis, dim in enumerate(y.dims):
        along: Any = _along(y, dim, stated.get(axis))
        if along is None:
            continue
        coordinates[axis], is_longitude = _positions(along)
        round_the_globe += [axis] * is_longitude
        if _is_line(stated.get(axis)):
            if along.size != y.shape[axis] or as_numbers(coordinates[axis]) is None:
                raise ValueError(
                    f"spacing for {dim!r} must be {y.shape[axis]} numeric or time coordinates"
                )
            stated[axis] = None
    spacing = stated if any(entry is not None for entry in stated.values()) else None
    bare = replace(bare, spacing=spacing, dims=y.dims, coordinates=tuple(coordinates))
    return longitudes.closing(bare, layout, round_the_globe)


def check_one_series(bare: Request, y: DataArray, layout: Layout) -> None:
    """Refuses a coordinate that repeats or turns back because there are several series."""
    for axis, spacing in zip(layout.smoothed, spacings(bare, layout), strict=True):
        dim = y.dims[axis]
        given: Any = bare.coordinates[axis] if spacing is None else spacing
        x = as_numbers(given) if np.shape(given) == (y.shape[axis],) else None
        if x is None or x.size < 2 or abscissa.is_steady(x):
            continue
        beside = [(str(name), c.to_index()) for name, c in y.coords.items() if c.dims == (dim,)]
        keys = row_keys.keys_and_clocks(beside)[0]
        if keys := [key for key in keys if key.may_group()]:
            measured = [("", line) for line in runs.lines(bare.y, axis)]
            if key := groups.find(keys, [x], measured, (str(dim), x)):
                raise ValueError(f"y holds {groups.in_words(key)}: take each alone with groupby")
        runs.check(x, runs.lines(bare.y, axis), repr(dim))
