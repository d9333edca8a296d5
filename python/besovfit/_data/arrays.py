"""Users' arrays in the types that the core reads, and the errors for what they hold."""

import os
import sys
from typing import TYPE_CHECKING, Any, TypeAlias, TypeGuard, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

if TYPE_CHECKING:
    import dask.array as da

# Where a function's text says so, a Dask array passes for one.
Array: TypeAlias = NDArray[Any]
DType: TypeAlias = np.dtype[Any]
Shape: TypeAlias = tuple[int, ...]


def is_lazy(y: object) -> TypeGuard["da.Array"]:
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
        if isinstance(y, str | os.PathLike):
            held = "text. Read a file into an array first, or give it to the besovfit command"
        elif kind == "O" and not array.ndim:
            held = f"an object of type {type(y).__name__}: pass the array that it holds"
        raise TypeError(f"{name} must hold numbers, not {held}")
    # float16 is widened, and what is longer than a double is narrowed.
    size = {"f": min(max(size, 4), 8), "c": min(size, 16)}.get(kind, size)
    usable = array.dtype.isnative and size == array.dtype.itemsize
    return cast(Array, array if usable else array.astype(f"={kind}{size}"))


def all_missing() -> ValueError:
    return ValueError("y has no observed sample: it is all NaN or masked")


def floating_type(array: Array) -> DType:
    return array.dtype if array.dtype.kind in "fc" else np.dtype(np.float64)


def real_parts(array: Array) -> tuple[Array, ...]:
    """Views of the real arrays that make up `array`."""
    return (array.real, array.imag) if array.dtype.kind == "c" else (array,)


def item_of(array: Array, index: tuple[int | slice | Array, ...]) -> Array:
    """``array[index]``, but always an array, also of a single record or object."""
    entries: tuple[Any, ...] = (*index, ...)
    return cast(Array, array[entries])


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
