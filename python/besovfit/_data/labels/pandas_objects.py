"""A Series or a DataFrame."""

from __future__ import annotations

import sys
from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from besovfit._data.arrays import Array
from besovfit._data.labels import frame_x, frames, longitudes, parts, passing
from besovfit._data.labels.columns import COORDINATES
from besovfit._data.labels.frame_x import X
from besovfit._data.layout import Axes, resolve
from besovfit._data.request import Compute, NoiseModel, Request, is_a, is_numeric

if TYPE_CHECKING:
    from pandas import DataFrame, Index, Series

Sigma: TypeAlias = Any  # as the user gave it: numbers, a pandas object, a mapping, a Noise or None
# Columns, by position, that are computed together, and their sigma.
Part = tuple[list[int], Sigma]


def _with_attrs(result: Series | DataFrame, original: Series | DataFrame) -> Series | DataFrame:
    result.attrs = original.attrs
    return result


def _along(sigma: Sigma, index: Index) -> Sigma:
    """A sigma for each row, matched by its labels if it has any."""
    if not (is_a(sigma, "pandas", "Series") or is_a(sigma, "pandas", "DataFrame")):
        return sigma
    return frames.values(sigma if sigma.index.equals(index) else sigma.reindex(index))


def _x(request: Request) -> tuple[Request, X]:
    """The x of the rows, and the request without a `spacing` that gave it."""
    if x := frame_x.stated(request.y, request.spacing):
        periodic = 0 if request.periodic in (x.name, [x.name], (x.name,)) else request.periodic
        return replace(request, spacing=None, periodic=periodic), x
    if request.spacing is None or isinstance(request.spacing, dict | list | tuple):
        return request, frame_x.of_index(request.y.index)
    return request, frame_x.NONE  # a step takes the place of the index


def _located(bare: Request, x: X) -> Request:
    """For the rows that have an x."""
    if x.placed is not None:
        bare = parts.taken(bare, 0, x.placed)
    bare = replace(bare, coordinates=(x.values, *bare.coordinates[1:]))
    if not x.is_longitude:
        return bare
    layout = resolve(bare.y.shape, bare.axes, bare.channel_axis, bare.dims)
    return longitudes.closing(bare, layout, [0])


def _computed(bare: Request, x: X, compute: Compute) -> Array:
    """Rows without an x stay as they are, and have no derivative."""
    result: Array = compute(_located(bare, x))
    if x.placed is None:
        return result
    return parts.joined([result], [x.placed], 0, bare.y, bare.nu is not None)


def _of_series(request: Request) -> tuple[Request, X]:
    y, (request, x) = request.y, _x(request)
    if is_numeric(y.dtype):
        x = frames.checked_x(y.to_frame(), [0], {}, x)
    values, sigma = frames.values(y), _along(request.sigma, y.index)
    dims = (y.index.name or "index",)
    return replace(request, y=values, sigma=sigma, dims=dims, coordinates=(None,)), x


def _by_name(frame: DataFrame, numeric: list[int], sigma: Sigma) -> dict[int, Sigma]:
    """What a dictionary, Series or DataFrame of sigmas has for each column that it names."""
    given, labels = dict(sigma.items()), list(frame.columns[numeric])
    lack = f"is not among the numeric columns of y: {passing.listed(labels)}"
    passing.check_sigma_names(given, set(labels), lack)
    pairs = zip(numeric, labels, strict=True)
    return {column: _along(given[name], frame.index) for column, name in pairs if name in given}


def _named_parts(named: dict[int, Sigma], rows: int) -> list[Part]:
    """Levels and arrays of them go together, so that channels stay joint."""
    models = {column for column, sigma in named.items() if isinstance(sigma, NoiseModel)}
    plain = [column for column in named if named[column] is not None and column not in models]
    found: list[Part] = [([column], named[column]) for column in named if column in models]
    if any(np.shape(named[c]) not in ((), (rows,)) for c in plain):
        raise ValueError(f"a column's sigma must be one number, or one for each of {rows} rows")
    if plain:
        found.append((plain, np.stack(np.broadcast_arrays(*(named[c] for c in plain)), axis=-1)))
    return found


def _dims(frame: DataFrame) -> tuple[Hashable, Hashable]:
    return frame.index.name or "index", frame.columns.name or "columns"


def _axes(request: Request) -> Axes:
    return 0 if request.axes is None and request.channel_axis is None else request.axes


def _parts(request: Request, x: X) -> tuple[list[Part], dict[int, str], X]:
    """The columns of a DataFrame that are computed on, those that pass through, and their x."""
    frame, sigma = request.y, request.sigma
    numeric = frames.numeric_columns(frame)
    layout = resolve(frame.shape, _axes(request), request.channel_axis, _dims(frame))
    is_table = layout.smoothed == (0,)
    named: dict[int, Sigma] = {}
    if is_a(sigma, "pandas", "Series") and sigma.index.equals(frame.index):
        sigma = frames.values(sigma)[:, None]
    elif isinstance(sigma, Mapping) or hasattr(sigma, "iloc"):
        named, sigma = _by_name(frame, numeric, sigma), None
    shape = sigma.shape if isinstance(sigma, NoiseModel) else np.shape(sigma)
    beside_x = [column for column in numeric if column not in x.columns]
    if not beside_x:
        raise ValueError(f"y has no numeric column besides {x.name!r}, which is its x")
    # A list of levels may have one for x, or not.
    has_each = shape[-1:] == (len(numeric),) or shape == (len(beside_x),)
    if has_each and shape[-1] > len(beside_x) and not isinstance(sigma, NoiseModel):
        sigma = np.take(sigma, [numeric.index(column) for column in beside_x], -1)
    named = {column: own for column, own in named.items() if column not in x.columns}
    if 0 not in layout.smoothed:
        x = frame_x.NONE._replace(columns=x.columns)
    passed = frames.passed(frame, numeric if has_each else named, sigma is not None, is_table, x)
    measured = [column for column in numeric if column not in passed]
    if is_table and measured:
        x = frames.checked_x(frame, measured, passed, x)
    rest = [column for column in measured if named.get(column) is None]
    others = {column: reason for column, reason in passed.items() if column not in x.columns}
    return _named_parts(named, len(frame)) + [(rest, sigma)] * bool(rest), others, x


def _bare(request: Request, part: Part) -> Request:
    """For all rows, and without their coordinates."""
    frame, (columns, sigma) = request.y, part
    table = frame if len(columns) == frame.shape[1] else frames.part(frame, columns)
    bare = replace(request, y=frames.values(table), sigma=sigma, axes=_axes(request))
    return replace(bare, dims=_dims(frame), coordinates=(None, frame_x.across(table.columns)))


def _relabel(frame: DataFrame, results: list[tuple[list[int], Array]]) -> DataFrame:
    if results and len(results[0][0]) == frame.shape[1]:
        whole = type(frame)(results[0][1], frame.index, frame.columns, copy=False)
        return _with_attrs(whole, frame)
    places = [column for columns, _ in results for column in columns]
    others = sorted(set(range(frame.shape[1])).difference(places))
    tables = [type(frame)(values, frame.index, copy=False) for _, values in results]
    if others or not tables:  # pandas 2 warns of an empty table beside others
        tables.append(frame.iloc[:, others].copy())
    result = sys.modules["pandas"].concat(tables, axis=1)
    result = frames.part(result, np.argsort(places + others).tolist())
    result.columns = frame.columns
    return _with_attrs(result, frame)


def _warn(request: Request, passed: dict[int, str], x: X) -> None:
    advice = "To have a column denoised, pass it alone or give it a sigma of its own."
    if request.spacing is None and not x.is_stated:
        passed = passed | dict.fromkeys(frames.unused_times(request.y, request.nu), "times")
        if {COORDINATES, "times"}.intersection(passed.values()):
            what = "It smoothed" if request.nu is None else "The derivative is"
            by_column = f"{what} along the index: for a column, pass its name as spacing."
            advice = f"{by_column} {advice}" if request.nu is None else by_column
    passing.warn({request.y.columns[column]: reason for column, reason in passed.items()}, advice)


def unwrap(request: Request) -> Request:
    """For the calls that take no sigma. A DataFrame without measurements is taken whole."""
    if is_a(request.y, "pandas", "Series"):
        return _located(*_of_series(request))
    request, x = _x(request)
    found, passed, x = _parts(request, x)
    _warn(request, passed if found else {}, x)
    numeric = [column for column in frames.numeric_columns(request.y) if column not in x.columns]
    return _located(_bare(request, found[0] if found else (numeric, None)), x)


def as_signal(request: Request) -> Request:
    """As `unwrap`, for a DataFrame that has one measurement."""
    frame, x = request.y, _x(request)[1]
    columns = [column for column in range(frame.shape[1]) if column not in x.columns]
    if len(columns) > 1:
        found, passed, _ = _parts(replace(request, sigma=None, spacing=None), x)
        columns = found[0][0] if found else columns
        if len(columns) == 1 and not x.is_stated and COORDINATES in passed.values():
            raise ValueError("y is a DataFrame that seems to hold its x: name that as spacing")
    if len(columns) != 1:
        raise ValueError(
            f"y is a DataFrame of {len(columns)} columns, and fit gives one function: pass one "
            "column, name its x as spacing, or pass y.to_numpy() if the table is a field to be "
            "fitted across its columns"
        )
    spacing = frame.iloc[:, x.columns[0]] if x.columns else request.spacing
    return unwrap(replace(request, y=frame.iloc[:, columns[0]], spacing=spacing))


def apply(request: Request, compute: Compute) -> Series | DataFrame:
    if is_a(request.y, "pandas", "Series"):
        y, values = request.y, _computed(*_of_series(request), compute)
        return _with_attrs(type(y)(values, y.index, name=y.name, copy=False), y)
    request, x = _x(request)
    found, passed, x = _parts(request, x)
    _warn(request, passed, x)
    results = [(part[0], _computed(_bare(request, part), x, compute)) for part in found]
    return _relabel(request.y, results)
