"""The array that a call returns: its type, its limits, `out` and masks."""

import functools
import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from besovfit._data import checks
from besovfit._data.arrays import (
    Array,
    as_numeric,
    floating_type,
    is_lazy,
    is_masked,
    require_finite,
)


@functools.cache
def writable_type(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The nearest that the core can write."""
    return as_numeric(np.empty(0, dtype), "dtype").dtype


def clip_limits(clip: Any, data: Array) -> tuple[float, float]:
    if clip is None:
        return -math.inf, math.inf
    if data.dtype.kind == "c":
        raise ValueError("clip does not apply to complex data")
    if np.ndim(clip) != 1 or len(clip) != 2:
        raise ValueError(f"clip must be (low, high), with None for no limit, not {clip!r}")
    low, high = (
        default if limit is None else checks.number(limit, "clip")
        for limit, default in zip(clip, (-math.inf, math.inf), strict=True)
    )
    if low > high:
        raise ValueError(f"clip must be (low, high) with low at most high, not {clip!r}")
    return low, high


def may_lose_gaps(data: Array, dtype: np.dtype[Any]) -> bool:
    return dtype.kind in "iu" and data.dtype.kind == "f"


def require_no_gaps(values: Any, dtype: np.dtype[Any]) -> Any:
    """Those under a mask pass."""
    if np.isnan(np.ma.filled(values, 0)).any():
        raise ValueError(f"y has gaps, which {dtype} cannot hold: pass fill=True or a float dtype")
    return values


def empty_item(dtype: np.dtype[Any]) -> ValueError:
    return ValueError(f"an item of y is all NaN, which {dtype} cannot hold")


def returns_mask(given: Any, out: Any) -> bool:
    return is_masked(given) and (out is None or is_masked(out))


def type_of_out(out: Any, shape: tuple[int, ...], dtype: DTypeLike | None) -> np.dtype[Any]:
    if not isinstance(out, np.ndarray) or out.shape != shape or not out.flags.writeable:
        raise ValueError(f"out must be a writeable NumPy array with the shape of y, {shape}")
    if dtype is not None and np.dtype(dtype) != out.dtype:
        raise ValueError(f"dtype is {np.dtype(dtype)}, but out holds {out.dtype}")
    return np.dtype(out.dtype)


def result_type(
    out: Any, dtype: DTypeLike | None, fill: bool, data: Array, given: Any
) -> np.dtype[Any]:
    if out is None and dtype is None:
        return floating_type(data)
    dtype = np.dtype(dtype) if out is None else type_of_out(out, data.shape, dtype)
    if dtype.kind not in ("c" if data.dtype.kind == "c" else "iuf"):
        wanted = "complex" if data.dtype.kind == "c" else "an integer or real floating-point type"
        raise TypeError(f"dtype and out must be {wanted} for this y, not {dtype}")
    if may_lose_gaps(data, dtype) and not fill and not is_lazy(data):
        require_no_gaps(given if returns_mask(given, out) else data, dtype)
    return dtype


def target(out: Any, data: Array, sigma: Any, dtype: np.dtype[Any], several: bool) -> Array:
    """Where the core writes: `out` itself, unless that is unsafe or of a type it cannot write."""
    native = writable_type(dtype)
    if out is None or native != dtype or isinstance(out, np.ma.MaskedArray):
        return np.empty(data.shape, native)
    layouts = [(each.ctypes.data, each.strides, each.dtype) for each in (out, data)]
    overlaps = np.may_share_memory(out, data) and layouts[0] != layouts[1]
    if overlaps or (isinstance(sigma, np.ndarray) and np.may_share_memory(out, sigma)):
        return np.empty(data.shape, native)
    # The core checks an item before it writes to it, but by then may have written to others.
    if several:
        require_finite(data)
    return np.asarray(out)


def deliver(
    result: Array, given: Any, dtype: np.dtype[Any], fill: bool, is_estimate: bool, out: Any = None
) -> Any:
    """The result in the type that was asked for, with the input's mask if it can hold one."""
    if returns_mask(given, out):
        mask = np.isnan(result) & given.mask if fill else np.ma.getmask(given).copy()
        if is_estimate and mask.any():
            with np.errstate(invalid="ignore", over="ignore"):
                np.copyto(result, given.data, casting="unsafe", where=mask)
        result = np.ma.MaskedArray(result, mask)
        if dtype.kind == "f":
            result.fill_value = given.fill_value
    if out is None:
        return result if result.dtype == dtype else result.astype(dtype)
    if not np.may_share_memory(result, out):
        out[...] = result
    return out
