"""An xarray variable, decoded or not: the samples that it holds, and the labels of their result."""

import dataclasses
import math
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from besovfit import _checks
from besovfit._checks import Array
from besovfit._labels.cf import attributes, packing
from besovfit._labels.cf.attributes import ACTUAL, MARKS, VALID, Step
from besovfit._labels.cf.metadata import described, numbers, stored_type
from besovfit._labels.cf.packing import Packing

_SCALING = frozenset({"scale_factor", "add_offset"})


def _is_raw(variable: Any) -> bool:
    """As under mask_and_scale=False."""
    return bool((_SCALING | MARKS | {"_Unsigned"}) & {*variable.attrs})


def _is_as_read(variable: Any) -> bool:
    """Arithmetic keeps attributes, which may then be stale, and drops the encoding."""
    return bool((_SCALING | {"dtype"}) & {*variable.encoding})


def _packing(variable: Any) -> Packing:
    """Between the stored numbers and the values that the variable holds."""
    if _is_raw(variable) and not _SCALING & {*variable.encoding}:
        return dataclasses.replace(packing.of(variable.attrs, variable.dtype), scale=1, offset=0)
    return packing.of(described(variable), stored_type(variable))


def _with_gaps(values: Array, stated: Packing, stored: np.dtype[Any]) -> Array:
    """Of values that xarray has rescaled. It ignores valid ranges, and the sign that they give."""
    packed = (values.astype(np.float64) - stated.offset) / stated.scale
    slack = 2 * float(np.finfo(values.dtype).eps) * np.abs(packed + stated.offset / stated.scale)
    if stored.kind in "iu":  # the slack is the rounding of the values
        slack = np.maximum(slack, 0.5)
    if stated.signedness == "u":
        turn = (packed < -0.5) * 256.0**stored.itemsize
        packed, values = packed + turn, (values + turn * stated.scale).astype(values.dtype)
    invalid = (packed + slack < stated.valid[0]) | (packed - slack > stated.valid[1])
    return np.where(invalid, values.dtype.type(math.nan), values)


def samples(variable: Any) -> Any:
    """The data in their own units, with NaN where the metadata says that they are missing."""
    data = variable.data
    if variable.dtype.kind not in "iuf" or not (_is_raw(variable) or _is_as_read(variable)):
        return data
    stated, stored = _packing(variable), stored_type(variable)
    if not _is_raw(variable):  # xarray has already masked the marks that are stated
        default = tuple(mark for mark in stated.missing if mark == packing.DEFAULT_FILL)
        stated = dataclasses.replace(stated, missing=() if stated.rescales else default)
    if dataclasses.replace(stated, scale=1, offset=0) == Packing() or not stated.scale:
        return data
    dtype = _checks.result_type(np.empty(0, variable.dtype))

    def unpack(block: Array) -> Array:
        if stated.rescales or (stated.signedness and block.dtype.kind == "f"):
            return _with_gaps(block.astype(dtype, copy=False), stated, stored)
        return stated.unpack(block).astype(dtype, copy=False)

    if _checks.is_lazy(data):
        return data.map_blocks(unpack, meta=np.empty((0,) * data.ndim, dtype))
    values = unpack(np.asarray(data))
    if stated.valid != Packing.valid and not _is_raw(variable):
        _warn_of_new_gaps(variable, values)
    return values


def _warn_of_new_gaps(variable: Any, values: Array) -> None:
    """xarray shows invalid values as numbers, and `+=` or `copy(data=...)` can leave a range stale
    with no sign of it."""
    if count := np.count_nonzero(np.isnan(values)) - np.count_nonzero(np.isnan(variable.data)):
        warnings.warn(
            f"besovfit took {count:,} of the values of {variable.name or 'the array'} for gaps, "
            "being outside its valid range. To keep them, delete that range from its attrs.",
            stacklevel=1,
        )


def _true_ranges(variable: Any, span: Sequence[Any], dtype: np.dtype[Any]) -> dict[str, Any]:
    """A valid range that the result leaves is dropped, as readers would mask what is outside."""
    old, stated = variable.attrs, _packing(variable)
    actual = span
    if _SCALING & {*old}:  # 2.5.1: actual_range is unpacked even where the values are not
        scaling = packing.of(old, variable.dtype)
        actual = sorted(float(v) * scaling.scale + scaling.offset for v in span)
    found = attributes.ranges(old, ACTUAL, actual, dtype if actual is span else np.dtype(float))
    low, high = stated.limits
    if dtype.kind == "f" and low <= float(span[0]) and float(span[1]) <= high:
        found |= attributes.ranges(old, VALID, stated.limits, dtype)
    return found


def _encoding(variable: Any, span: Sequence[Any] | None, dtype: np.dtype[Any]) -> dict[str, Any]:
    """Without what would round the result when it is written, or make gaps of its values."""
    old = variable.encoding
    new = attributes.unpacked(old)
    if old.get("dtype") != dtype or _SCALING & {*old}:
        typed = "dtype", "fill_value", "filters", "serializer"
        new = {key: value for key, value in new.items() if key not in typed}
    marks = numbers(old, "_FillValue", "missing_value")
    if marks and span is not None and dtype.kind == "f" and not span[0] <= marks[0] <= span[1]:
        new |= dict.fromkeys(MARKS & {*old}, dtype.type(marks[0]))
    return new | {key: None for key in MARKS if key in old and old[key] is None}


def labels(
    variable: Any, values: Any, steps: Sequence[Step]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The attributes and encoding of a result. What only its values could tell is left out of a
    lazy one."""
    old, span = variable.attrs, None
    depends = (ACTUAL | VALID) & {*old} or numbers(variable.encoding, *MARKS)
    if depends and isinstance(values, np.ndarray) and values.dtype.kind != "c":
        span = attributes.extremes(values)
    if steps:
        new = attributes.of_derivative(old, variable.name, steps)
        new |= {key: old[key] for key in ("scale_factor",) if key in old}
    else:
        new = attributes.unpacked(old) | {key: old[key] for key in old if key in _SCALING}
        new |= _true_ranges(variable, span, values.dtype) if span else {}
    if values.dtype.kind == "f":
        new |= {key: values.dtype.type(math.nan) for key in old if key in MARKS}
    return new, _encoding(variable, span, values.dtype)
