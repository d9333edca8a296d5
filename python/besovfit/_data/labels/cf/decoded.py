"""An xarray variable, decoded or not: the samples that it holds, and the labels of their result."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from besovfit._data.arrays import Array, floating_type, is_lazy
from besovfit._data.labels.cf import angles, attributes, packing
from besovfit._data.labels.cf.attributes import ACTUAL, MARKS, VALID, Step
from besovfit._data.labels.cf.metadata import Attributes, Variable, described, numbers, stored_type
from besovfit._data.labels.cf.packing import SCALING, Packing
from besovfit._data.request import Circle

if TYPE_CHECKING:
    from xarray import DataArray


def _is_raw(variable: Variable) -> bool:
    """As under mask_and_scale=False."""
    return bool((SCALING | MARKS | {"_Unsigned"}) & {*variable.attrs})


def _is_as_read(variable: Variable) -> bool:
    """Arithmetic keeps attributes, which may then be stale, and drops the encoding."""
    return bool((SCALING | {"dtype"}) & {*variable.encoding})


def _packing(variable: Variable) -> Packing:
    """Between the stored numbers and the values that the variable holds."""
    if _is_raw(variable) and not SCALING & {*variable.encoding}:
        return dataclasses.replace(packing.of(variable.attrs, variable.dtype), scale=1, offset=0)
    return packing.of(described(variable), stored_type(variable))


def _as_unsigned(values: Array, stated: Packing, stored: np.dtype) -> Array:
    """Of values that xarray has made floats. It ignores the sign that a valid range gives."""
    # A stored number that reads as negative has wrapped round by the size of its type.
    is_negative = (values.astype(np.float64) - stated.offset) / stated.scale < -0.5
    turn = is_negative * 256.0**stored.itemsize * stated.scale
    return np.asarray(values + turn, values.dtype)


def samples(variable: DataArray) -> Any:
    """The data in their own units, with NaN where the metadata says that they are missing."""
    data = variable.data
    if variable.dtype.kind not in "iuf" or not (_is_raw(variable) or _is_as_read(variable)):
        return data
    stated, stored = _packing(variable), stored_type(variable)
    if not _is_raw(variable) or stated.rescales:
        # xarray has masked the marks that are stated. It does not apply a valid range, and nor can
        # we: `-=` or `copy(data=...)` may have left that stale, with no sign of it.
        default = tuple(mark for mark in stated.missing if mark == packing.DEFAULT_FILL)
        missing = () if stated.rescales else default
        stated = dataclasses.replace(stated, missing=missing, valid=Packing.valid)
    if dataclasses.replace(stated, scale=1, offset=0) == Packing() or not stated.scale:
        return data
    dtype = floating_type(np.empty(0, variable.dtype))

    def unpack(block: Array) -> Array:
        if not (stated.rescales or (stated.signedness and block.dtype.kind == "f")):
            return stated.unpack(block).astype(dtype, copy=False)
        block = block.astype(dtype, copy=False)
        return _as_unsigned(block, stated, stored) if stated.signedness == "u" else block

    if is_lazy(data):
        return data.map_blocks(unpack, meta=np.empty((0,) * data.ndim, dtype))
    return unpack(np.asarray(data))


def circle(variable: DataArray) -> Circle | None:
    """If its samples are angles."""
    if variable.dtype.kind not in "iuf" or "units" not in variable.attrs:
        return None
    lowest = packing.of(described(variable), stored_type(variable)).limits[0]
    held = packing.of(variable.attrs, variable.dtype)
    return angles.circle(variable.name, variable.attrs, lowest, held)


def _hides_the_same(variable: Variable, values: Array, low: float, high: float) -> bool:
    """Whether a range that some of the data lie in holds the result exactly where it held them."""
    before, after = ((each >= low) & (each <= high) for each in (variable.values, values))
    return bool(before.any() and np.array_equal(before, after))


def _true_ranges(variable: Variable, span: Sequence[float], values: Array) -> Attributes:
    """A valid range is dropped if readers would mask by it what they did not mask before."""
    old, stated, dtype = variable.attrs, _packing(variable), values.dtype
    actual = span
    if SCALING & {*old}:  # 2.5.1: actual_range is unpacked even where the values are not
        scaling = packing.of(old, variable.dtype)
        actual = sorted(float(end) * scaling.scale + scaling.offset for end in span)
    found = attributes.ranges(old, ACTUAL, actual, dtype if actual is span else np.dtype(float))
    low, high = stated.limits
    holds = low <= float(span[0]) and float(span[1]) <= high
    if dtype.kind == "f" and (holds or _hides_the_same(variable, values, low, high)):
        found |= attributes.ranges(old, VALID, stated.limits, dtype)
    return found


def _encoding(variable: Variable, span: Sequence[float] | None, dtype: np.dtype) -> Attributes:
    """Without what would round the result when it is written, or make gaps of its values."""
    old = variable.encoding
    new = attributes.unpacked(old)
    if old.get("dtype") != dtype or SCALING & {*old}:
        typed = "dtype", "fill_value", "filters", "serializer"
        new = {key: value for key, value in new.items() if key not in typed}
    marks = numbers(old, "_FillValue", "missing_value")
    if marks and span is not None and dtype.kind == "f" and not span[0] <= marks[0] <= span[1]:
        new |= dict.fromkeys(MARKS & {*old}, dtype.type(marks[0]))
    return new | {key: None for key in MARKS if key in old and old[key] is None}


def labels(
    variable: DataArray, values: Array, steps: Sequence[Step]
) -> tuple[Attributes, Attributes]:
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
        new = attributes.unpacked(old) | {key: old[key] for key in old if key in SCALING}
        new |= _true_ranges(variable, span, values) if span else {}
    if values.dtype.kind == "f":
        new |= {key: values.dtype.type(math.nan) for key in old if key in MARKS}
    return new, _encoding(variable, span, values.dtype)
