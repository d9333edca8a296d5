"""A Series or a DataFrame."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from besovfit._data.arrays import Array
from besovfit._data.coordinates import positions
from besovfit._data.labels import frames, passing
from besovfit._data.labels.columns import COORDINATES
from besovfit._data.layout import Axes, resolve
from besovfit._data.request import Compute, NoiseModel, Request, is_a, is_numeric

if TYPE_CHECKING:
    from pandas import DataFrame, Index, Series

Sigma: TypeAlias = Any  # as the user gave it: numbers, a pandas object, a mapping, a Noise or None
# Columns, by position, that are computed together, and their sigma.
Part = tuple[list[int], Sigma]
MOST_LISTED = 20  # columns in a message


def _positions(index: Index) -> Array | None:
    """Of a MultiIndex, those of the level that varies, if only one does."""
    if index.nlevels > 1:
        levels = [index.get_level_values(depth) for depth in range(index.nlevels)]
        varying = [level for level in levels if level.nunique() > 1]
        return positions(varying[0]) if len(varying) == 1 else None
    return positions(index)


def _with_attrs(result: Series | DataFrame, original: Series | DataFrame) -> Series | DataFrame:
    result.attrs = original.attrs
    return result


def _along(sigma: Sigma, index: Index) -> Sigma:
    """A sigma for each row, matched by its labels if it has any."""
    if not (is_a(sigma, "pandas", "Series") or is_a(sigma, "pandas", "DataFrame")):
        return sigma
    return frames.values(sigma if sigma.index.equals(index) else sigma.reindex(index))


def _unwrap_series(request: Request) -> Request:
    y = request.y
    if is_numeric(y.dtype):
        frames.check_one_series(y.to_frame(), [0], {})
    values, sigma = frames.values(y), _along(request.sigma, y.index)
    dims, coordinates = (y.index.name or "index",), (_positions(y.index),)
    return replace(request, y=values, sigma=sigma, dims=dims, coordinates=coordinates)


def _by_name(frame: DataFrame, numeric: list[int], sigma: Sigma) -> dict[int, Sigma]:
    """What a dictionary, Series or DataFrame of sigmas has for each column that it names."""
    given, labels = dict(sigma.items()), list(frame.columns[numeric])
    listed = ", ".join(map(str, labels[:MOST_LISTED])) + ", ..." * (len(labels) > MOST_LISTED)
    lack = f"is not among the numeric columns of y: {listed}"
    passing.check_sigma_names(given, set(labels), lack)
    pairs = zip(numeric, labels, strict=True)
    return {column: _along(given[name], frame.index) for column, name in pairs if name in given}


def _named_parts(named: dict[int, Sigma], rows: int) -> list[Part]:
    """Levels and arrays of them go together, so that channels stay joint."""
    models = {column for column, sigma in named.items() if isinstance(sigma, NoiseModel)}
    plain = [column for column in named if named[column] is not None and column not in models]
    parts: list[Part] = [([column], named[column]) for column in named if column in models]
    if any(np.shape(named[c]) not in ((), (rows,)) for c in plain):
        raise ValueError(f"a column's sigma must be one number, or one for each of {rows} rows")
    if plain:
        parts.append((plain, np.stack(np.broadcast_arrays(*(named[c] for c in plain)), axis=-1)))
    return parts


def _dims(frame: DataFrame) -> tuple[Hashable, Hashable]:
    return frame.index.name or "index", frame.columns.name or "columns"


def _axes(request: Request) -> Axes:
    return 0 if request.axes is None and request.channel_axis is None else request.axes


def _parts(request: Request) -> tuple[list[Part], dict[int, str]]:
    """The columns of a DataFrame that are computed on, and those that pass through."""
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
    has_each = shape[-1:] == (len(numeric),)
    passed = frames.passed(frame, numeric if has_each else named, sigma is not None, is_table)
    measured = [column for column in numeric if column not in passed]
    if is_table and measured:
        frames.check_one_series(frame, measured, passed)
    rest = [column for column in measured if named.get(column) is None]
    return _named_parts(named, len(frame)) + [(rest, sigma)] * bool(rest), passed


def _bare(request: Request, part: Part) -> Request:
    frame, (columns, sigma) = request.y, part
    table = frame if len(columns) == frame.shape[1] else frame.iloc[:, columns]
    bare = replace(request, y=frames.values(table), sigma=sigma, axes=_axes(request))
    coordinates = _positions(frame.index), _positions(table.columns)
    return replace(bare, dims=_dims(frame), coordinates=coordinates)


def _relabel(frame: DataFrame, results: list[tuple[list[int], Array]]) -> DataFrame:
    if results and len(results[0][0]) == frame.shape[1]:
        whole = type(frame)(results[0][1], frame.index, frame.columns, copy=False)
        return _with_attrs(whole, frame)
    result = frame.copy()
    for columns, values in results:
        result.isetitem(columns, type(frame)(values, frame.index, copy=False))
    return result


def _warn(request: Request, passed: dict[int, str]) -> None:
    advice = "To have a column denoised, pass it alone or give it a sigma of its own."
    if request.nu is not None and request.spacing is None and COORDINATES in passed.values():
        advice = "The derivative is along the index: for a column, use set_index or spacing."
    passing.warn({request.y.columns[column]: reason for column, reason in passed.items()}, advice)


def unwrap(request: Request) -> Request:
    """For the calls that take no sigma. A DataFrame without measurements is taken whole."""
    if is_a(request.y, "pandas", "Series"):
        return _unwrap_series(request)
    parts, passed = _parts(request)
    _warn(request, passed if parts else {})
    part = parts[0] if parts else (frames.numeric_columns(request.y), None)
    return _bare(request, part)


def apply(request: Request, compute: Compute) -> Series | DataFrame:
    if is_a(request.y, "pandas", "Series"):
        y, values = request.y, compute(_unwrap_series(request))
        return _with_attrs(type(y)(values, y.index, name=y.name, copy=False), y)
    parts, passed = _parts(request)
    _warn(request, passed)
    return _relabel(request.y, [(part[0], compute(_bare(request, part))) for part in parts])
