"""A Series or a DataFrame."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np

from besovfit._data import coordinates as _coordinates
from besovfit._data import layout as _layout
from besovfit._data.labels import frames, passing
from besovfit._data.labels.columns import COORDINATES
from besovfit._data.request import Compute, Request, is_a, is_numeric
from besovfit._noise.model import Noise

# Columns, by position, that are computed together, and their sigma.
Part = tuple[list[int], Any]


def _positions(index: Any) -> Any:
    """Of a MultiIndex, those of the level that varies, if only one does."""
    if index.nlevels > 1:
        levels = [index.get_level_values(k) for k in range(index.nlevels)]
        varying = [level for level in levels if level.nunique() > 1]
        return _coordinates.positions(varying[0]) if len(varying) == 1 else None
    return _coordinates.positions(index)


def _with_attrs(result: Any, original: Any) -> Any:
    result.attrs = original.attrs
    return result


def _along(sigma: Any, index: Any) -> Any:
    """A sigma for each row, matched by its labels if it has any."""
    if not (is_a(sigma, "pandas", "Series") or is_a(sigma, "pandas", "DataFrame")):
        return sigma
    return frames.values(sigma if sigma.index.equals(index) else sigma.reindex(index))


def _unwrap_series(request: Request) -> Request:
    y = request.y
    if is_numeric(y.dtype):
        frames.check_one_series(y.to_frame(), [0], {})
    return dataclasses.replace(
        request,
        y=frames.values(y),
        sigma=_along(request.sigma, y.index),
        dims=(y.index.name or "index",),
        coordinates=(_positions(y.index),),
    )


def _by_name(frame: Any, numeric: list[int], sigma: Any) -> dict[int, Any]:
    """What a dictionary, Series or DataFrame of sigmas has for each column that it names."""
    given, labels = dict(sigma.items()), list(frame.columns[numeric])
    known = set(labels)
    for name in given:
        if name not in known:
            raise ValueError(
                f"sigma names {name!r}, which is not among the numeric columns of y: "
                f"{', '.join(map(str, labels[:20]))}{', ...' * (len(labels) > 20)}"
            )
    pairs = zip(numeric, labels, strict=True)
    return {c: _along(given[name], frame.index) for c, name in pairs if name in given}


def _named_parts(own: dict[int, Any], rows: int) -> list[Part]:
    """Levels and arrays of them go together, so that channels stay joint."""
    plain = [c for c, sigma in own.items() if sigma is not None and not isinstance(sigma, Noise)]
    parts: list[Part] = [([c], sigma) for c, sigma in own.items() if isinstance(sigma, Noise)]
    if any(np.shape(own[c]) not in ((), (rows,)) for c in plain):
        raise ValueError(f"a column's sigma must be one number, or one for each of {rows} rows")
    if plain:
        parts.append((plain, np.stack(np.broadcast_arrays(*(own[c] for c in plain)), axis=-1)))
    return parts


def _dims(frame: Any) -> tuple[Any, Any]:
    return frame.index.name or "index", frame.columns.name or "columns"


def _axes(request: Request) -> Any:
    return 0 if request.axes is None and request.channel_axis is None else request.axes


def _parts(request: Request) -> tuple[list[Part], dict[int, str]]:
    """The columns of a DataFrame that are computed on, and those that pass through."""
    frame, sigma = request.y, request.sigma
    numeric = frames.numeric_columns(frame)
    layout = _layout.resolve(frame.shape, _axes(request), request.channel_axis, _dims(frame))
    is_table = layout.smoothed == (0,)
    own: dict[int, Any] = {}
    if is_a(sigma, "pandas", "Series") and sigma.index.equals(frame.index):
        sigma = frames.values(sigma)[:, None]
    elif isinstance(sigma, Mapping) or hasattr(sigma, "iloc"):
        own, sigma = _by_name(frame, numeric, sigma), None
    shape = sigma.shape if isinstance(sigma, Noise) else np.shape(sigma)
    has_each = shape[-1:] == (len(numeric),)
    passed = frames.passed(frame, numeric if has_each else own, sigma is not None, is_table)
    measured = [c for c in numeric if c not in passed]
    if is_table and measured:
        frames.check_one_series(frame, measured, passed)
    rest = [c for c in measured if own.get(c) is None]
    return _named_parts(own, len(frame)) + [(rest, sigma)] * bool(rest), passed


def _bare(request: Request, part: Part) -> Request:
    frame, (columns, sigma) = request.y, part
    table = frame if len(columns) == frame.shape[1] else frame.iloc[:, columns]
    return dataclasses.replace(
        request,
        y=frames.values(table),
        sigma=sigma,
        axes=_axes(request),
        dims=_dims(frame),
        coordinates=(_positions(frame.index), _positions(table.columns)),
    )


def _relabel(frame: Any, results: list[tuple[list[int], Any]]) -> Any:
    if results and len(results[0][0]) == frame.shape[1]:
        return _with_attrs(
            type(frame)(results[0][1], frame.index, frame.columns, copy=False), frame
        )
    result = frame.copy()
    for columns, values in results:
        result.isetitem(columns, type(frame)(values, frame.index, copy=False))
    return result


def _warn(request: Request, passed: dict[int, str]) -> None:
    advice = "To have a column denoised, pass it alone or give it a sigma of its own."
    if request.nu is not None and request.spacing is None and COORDINATES in passed.values():
        advice = "The derivative is along the index: for a column, use set_index or spacing."
    passing.warn({request.y.columns[c]: reason for c, reason in passed.items()}, advice)


def unwrap(request: Request) -> Request:
    """For the calls that take no sigma. A DataFrame without measurements is taken whole."""
    if is_a(request.y, "pandas", "Series"):
        return _unwrap_series(request)
    parts, passed = _parts(request)
    _warn(request, passed if parts else {})
    part = parts[0] if parts else (frames.numeric_columns(request.y), None)
    return _bare(request, part)


def apply(request: Request, compute: Compute) -> Any:
    if is_a(request.y, "pandas", "Series"):
        y, values = request.y, compute(_unwrap_series(request))
        return _with_attrs(type(y)(values, y.index, name=y.name, copy=False), y)
    parts, passed = _parts(request)
    _warn(request, passed)
    return _relabel(request.y, [(part[0], compute(_bare(request, part))) for part in parts])
