"""Checks of users' arguments, with errors that name the argument and the cause."""

import math
import numbers
import sys
from typing import Any, TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array: TypeAlias = NDArray[Any]

MAX_AXES = 6
MAX_ORDER = 8
# More integers than this are coordinates, and no entry for each axis.
MOST_ENTRIES = 16


def number(value: object, name: str) -> float:
    """A real number that is not NaN."""
    if getattr(value, "ndim", None) == 0:
        value = np.asarray(value)[()]
    if isinstance(value, bool | np.timedelta64) or not isinstance(
        value, float | int | numbers.Real
    ):
        raise TypeError(f"{name} must be a real number, not {value!r}")
    if math.isnan(value):
        raise ValueError(f"{name} must be a number, not NaN")
    return float(value)


def integer(value: object, name: str, low: int, high: int | None = None) -> int:
    """An integer from `low` to `high`."""
    if isinstance(value, bool) or not isinstance(value, int | np.integer):
        raise TypeError(f"{name} must be an integer, not {value!r}")
    if value < low or (high is not None and value > high):
        allowed = f"at least {low}" if high is None else f"from {low} to {high}"
        raise ValueError(f"{name} must be {allowed}, not {value}")
    return int(value)


def noise_level(sigma: object) -> float:
    """One standard deviation."""
    value = number(sigma, "sigma")
    if not 0 <= value < math.inf:
        raise ValueError(
            f"sigma is a standard deviation and must be finite and not negative, not {value}"
        )
    return value


def per_axis(value: object, axes: int, name: str) -> list[Any]:
    """One entry for each axis, from that or from one entry for all."""
    is_sequence = isinstance(value, list | tuple) or np.ndim(value) > 0  # type: ignore[arg-type]
    entries: list[Any] = list(value) if is_sequence else [value] * axes  # type: ignore[call-overload]
    if len(entries) != axes:
        raise ValueError(f"{name} needs one entry for each of {axes} axes, not {len(entries)}")
    return entries


def finite_per_axis(value: object, axes: int, name: str) -> tuple[float, ...]:
    entries = tuple(number(entry, name) for entry in per_axis(value, axes, name))
    if not all(map(math.isfinite, entries)):
        raise ValueError(f"{name} must be finite, not {value!r}")
    return entries


def spacings(value: object, axes: int) -> tuple[float, ...]:
    steps = finite_per_axis(value, axes, "spacing")
    if 0 in steps:
        raise ValueError("spacing must not be zero")
    return steps


def refuse_spacing_as_nu(nu: Any) -> None:
    """NumPy's gradient takes the spacing second, where `derivative` takes the order."""
    for entry in nu if isinstance(nu, list | tuple) and len(nu) <= MOST_ENTRIES else [nu]:
        given = np.asarray(entry)
        if given.dtype.kind in "fmM" or given.size > MOST_ENTRIES:
            raise TypeError(
                "nu, the second argument, is the derivative's order and must be an integer. A step "
                "or coordinates come third: derivative(y, 1, t), or derivative(y, spacing=t)"
            )


def derivative_orders(nu: object, axes: int) -> tuple[int, ...]:
    if axes > 1 and isinstance(nu, int | np.integer) and nu != 0:
        raise ValueError(
            f"nu needs one entry for each of {axes} axes, such as {(int(nu),) + (0,) * (axes - 1)}"
        )
    return tuple(integer(entry, "nu", 0) for entry in per_axis(nu, axes, "nu"))


def is_lazy(y: object) -> bool:
    """Whether this is a Dask array, which the user has then imported."""
    return type(y) is not np.ndarray and isinstance(
        y, getattr(sys.modules.get("dask.array"), "Array", ())
    )


def numeric(y: ArrayLike, name: str) -> Array:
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
    """As `numeric`, with NaN for what a mask hides, and in both parts of a complex gap."""
    if isinstance(y, list | tuple) and _holds_masks(y):
        y = [masked_as_nan(each, name) for each in y]
    array = numeric(y, name)
    if is_lazy(array) and (is_masked(y) or array.dtype.kind == "c"):
        meta = np.empty((0,) * array.ndim, result_type(array))
        return cast(
            Array,
            y.map_blocks(
                lambda block: masked_as_nan(block, name).astype(meta.dtype, copy=False), meta=meta
            ),
        )
    hidden = y.mask if is_masked(y) and np.ma.is_masked(y) else None
    is_complex = array.dtype.kind == "c" and array.size
    if is_complex and any(np.isnan(part.min()) for part in components(array)):
        hidden = np.isnan(array) | (False if hidden is None else hidden)
    return array if hidden is None else np.where(hidden, gap(array), array)


def samples(y: ArrayLike) -> Array:
    """The data `y`, with NaN in its gaps: an array with at least one axis and one sample."""
    array = masked_as_nan(y, "y")
    if array.ndim == 0:
        raise ValueError("y must be an array of samples, not a scalar")
    if math.isnan(array.size):
        raise ValueError("y has chunks of unknown size: call its compute_chunk_sizes() first")
    if array.size == 0:
        raise ValueError(f"y is empty: its shape is {array.shape}")
    return array


def gap(array: Array) -> Array:
    """What marks a gap in an array of this type."""
    return np.full((), math.nan * (1j if array.dtype.kind == "c" else 1), result_type(array))


def all_missing() -> ValueError:
    return ValueError("y has no observed sample: it is all NaN or masked")


def is_observed(array: Array) -> bool:
    """Whether any sample of an array in memory is no gap."""
    if array.dtype.kind not in "fc" or (first := array.item(0)) == first:
        return True
    return not np.isnan(np.fmax.reduce(array.real, None))


def require_finite(array: Array, *, is_whole: bool = True) -> None:
    """Of an array in memory, whose gaps pass."""
    for part in components(array) if array.dtype.kind in "fc" else ():
        if np.isinf([np.fmin.reduce(part, None), np.fmax.reduce(part, None)]).any():
            raise not_finite(array, is_whole=is_whole)


def result_type(array: Array) -> np.dtype[Any]:
    return array.dtype if array.dtype.kind in "fc" else np.dtype(np.float64)


def components(array: Array) -> tuple[Array, ...]:
    """Views of the real arrays that make up `array`."""
    return (array.real, array.imag) if array.dtype.kind == "c" else (array,)


def subsample(array: Array, axes: int, count: int = 4096) -> Array:
    """A view of about `count` evenly spread samples along the last `axes` axes."""
    per_axis = max(2, round(count ** (1 / axes)))
    steps = tuple(slice(None, None, -(-n // per_axis)) for n in array.shape[-axes:])
    return array[(slice(None),) * (array.ndim - axes) + steps]


def looks_like_channels(shape: tuple[int, ...]) -> bool:
    """Whether the last axis may well be colours or a table's columns."""
    return len(shape) > 1 and 2 <= shape[-1] <= 4 and max(shape[:-1]) >= 8 * shape[-1]


def not_finite(array: Array, *, is_whole: bool = True) -> ValueError:
    """The error for data that the core found not to be finite."""
    found = np.isinf(array)
    if found.any():
        first = tuple(map(int, np.unravel_index(found.argmax(), array.shape)))
        where = f" at index {first}" if is_whole else ""
        return ValueError(
            f"y must be finite, but is infinite{where}; mark missing samples with NaN"
        )
    return ValueError(f"y is too large: sums of its values overflow {result_type(array)}")
