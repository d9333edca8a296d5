"""Users' arrays as the core reads them, with NaN in their gaps."""

import math
import sys
from typing import Any, TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array: TypeAlias = NDArray[Any]
Shape: TypeAlias = tuple[int, ...]


def is_lazy(y: object) -> bool:
    """Whether this is a Dask array, which the user has then imported."""
    return type(y) is not np.ndarray and isinstance(
        y, getattr(sys.modules.get("dask.array"), "Array", ())
    )


def as_numeric(y: ArrayLike, name: str) -> Array:
    """An array of numbers in a type that the core reads, copied only if it is not in one."""
    if is_lazy(y) and hasattr(y, "expr"):
        raise TypeError(
            f"{name} was made under Dask's experimental array.query-planning, which besovfit does "
            "not support: turn that setting off before dask.array is imported"
        )
    try:
        array: Any = y if is_lazy(y) else np.asarray(y)
    except ValueError as error:
        raise ValueError(f"{name} must be a rectangular array of numbers: {error}") from None
    kind, size = array.dtype.kind, array.dtype.itemsize
    if kind == "b":
        array, kind = array.view(np.uint8), "u"
    if kind not in "iufc":
        held = "text" if kind in "UST" else f"values of type {array.dtype}"
        raise TypeError(f"{name} must hold numbers, not {held}")
    size = {"f": min(max(size, 4), 8), "c": min(size, 16)}.get(kind, size)
    usable = array.dtype.isnative and size == array.dtype.itemsize
    return cast(Array, array if usable else array.astype(f"={kind}{size}"))


def is_masked(y: Any) -> bool:
    return isinstance(y._meta if is_lazy(y) else y, np.ma.MaskedArray)


def _holds_masks(y: Any) -> bool:
    """Whether these are nested lists of arrays, some of them masked."""
    nested = isinstance(y, list | tuple) and y and isinstance(y[0], list | tuple | np.ndarray)
    return any(map(_holds_masks, y)) if nested else isinstance(y, np.ma.MaskedArray)


def masked_as_nan(y: Any, name: str) -> Array:
    """As `as_numeric`, with NaN for what a mask hides, and in both parts of a complex gap."""
    if isinstance(y, list | tuple) and _holds_masks(y):
        y = [masked_as_nan(each, name) for each in y]
    array = as_numeric(y, name)
    if is_lazy(array) and (is_masked(y) or array.dtype.kind == "c"):
        meta = np.empty((0,) * array.ndim, floating_type(array))
        return cast(
            Array,
            y.map_blocks(
                lambda block: masked_as_nan(block, name).astype(meta.dtype, copy=False), meta=meta
            ),
        )
    hidden = y.mask if is_masked(y) and np.ma.is_masked(y) else None
    is_complex = array.dtype.kind == "c" and array.size
    if is_complex and any(np.isnan(part.min()) for part in real_parts(array)):
        hidden = np.isnan(array) | (False if hidden is None else hidden)
    return array if hidden is None else np.where(hidden, gap_mark(array), array)


def as_samples(y: ArrayLike) -> Array:
    """The data `y`, with NaN in its gaps: an array with at least one axis and one sample."""
    array = masked_as_nan(y, "y")
    if array.ndim == 0:
        raise ValueError("y must be an array of samples, not a scalar")
    if math.isnan(array.size):
        raise ValueError("y has chunks of unknown size: call its compute_chunk_sizes() first")
    if array.size == 0:
        raise ValueError(f"y is empty: its shape is {array.shape}")
    return array


def gap_mark(array: Array) -> Array:
    """What marks a gap in an array of this type."""
    return np.full((), math.nan * (1j if array.dtype.kind == "c" else 1), floating_type(array))


def all_missing() -> ValueError:
    return ValueError("y has no observed sample: it is all NaN or masked")


def is_observed(array: Array) -> bool:
    """Whether any sample of an array in memory is no gap."""
    if array.dtype.kind not in "fc" or (first := array.item(0)) == first:
        return True
    return not np.isnan(np.fmax.reduce(array.real, None))


def require_finite(array: Array, *, is_whole: bool = True) -> None:
    """Of an array in memory, whose gaps pass."""
    for part in real_parts(array) if array.dtype.kind in "fc" else ():
        if np.isinf([np.fmin.reduce(part, None), np.fmax.reduce(part, None)]).any():
            raise not_finite(array, is_whole=is_whole)


def floating_type(array: Array) -> np.dtype[Any]:
    return array.dtype if array.dtype.kind in "fc" else np.dtype(np.float64)


def real_parts(array: Array) -> tuple[Array, ...]:
    """Views of the real arrays that make up `array`."""
    return (array.real, array.imag) if array.dtype.kind == "c" else (array,)


def subsample(array: Array, axes: int, count: int = 4096) -> Array:
    """A view of about `count` evenly spread samples along the last `axes` axes."""
    per_axis = max(2, round(count ** (1 / axes)))
    steps = tuple(slice(None, None, -(-n // per_axis)) for n in array.shape[-axes:])
    return array[(slice(None),) * (array.ndim - axes) + steps]


def not_finite(array: Array, *, is_whole: bool = True) -> ValueError:
    """The error for data that the core found not to be finite."""
    found = np.isinf(array)
    if found.any():
        first = tuple(map(int, np.unravel_index(found.argmax(), array.shape)))
        where = f" at index {first}" if is_whole else ""
        return ValueError(
            f"y must be finite, but is infinite{where}; mark missing samples with NaN"
        )
    return ValueError(f"y is too large: sums of its values overflow {floating_type(array)}")
