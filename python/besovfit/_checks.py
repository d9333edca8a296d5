"""Checks of users' arguments, with errors that name the argument and the cause."""

import math
import numbers
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array: TypeAlias = NDArray[Any]

MAX_AXES = 6
MAX_ORDER = 8


def number(value: object, name: str) -> float:
    """A real number that is not NaN."""
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value[()]
    if isinstance(value, bool) or not isinstance(value, float | int | numbers.Real):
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


def derivative_orders(nu: object, axes: int) -> tuple[int, ...]:
    if axes > 1 and isinstance(nu, int | np.integer) and nu != 0:
        raise ValueError(
            f"nu needs one entry for each of {axes} axes, such as {(int(nu),) + (0,) * (axes - 1)}"
        )
    return tuple(integer(entry, "nu", 0) for entry in per_axis(nu, axes, "nu"))


def numeric(y: ArrayLike, name: str) -> Array:
    """An array of numbers in a type that the core reads, copied only if it is not in one."""
    try:
        array = np.asarray(y)
    except ValueError as error:
        raise ValueError(f"{name} must be a rectangular array of numbers: {error}") from None
    kind, size = array.dtype.kind, array.dtype.itemsize
    if kind == "b":
        return array.view(np.uint8)
    if kind not in "iufc":
        held = "text" if kind in "UST" else f"values of type {array.dtype}"
        raise TypeError(f"{name} must hold numbers, not {held}")
    size = {"f": min(max(size, 4), 8), "c": min(size, 16)}.get(kind, size)
    if array.dtype.isnative and size == array.dtype.itemsize:
        return array
    return array.astype(f"={kind}{size}")


def samples(y: ArrayLike) -> Array:
    """The data `y`: a numeric array with at least one axis and one sample."""
    array = numeric(y, "y")
    if array.ndim == 0:
        raise ValueError("y must be an array of samples, not a scalar")
    if array.size == 0:
        raise ValueError(f"y is empty: its shape is {array.shape}")
    return array


def with_gaps_as_nan(y: ArrayLike) -> Array:
    """As `samples`, with NaN for what a masked array hides."""
    array = samples(y)
    if not isinstance(y, np.ma.MaskedArray) or not np.ma.is_masked(y):
        return array
    return np.where(y.mask, np.full((), math.nan, result_type(array)), array)


def all_missing() -> ValueError:
    return ValueError("y has no observed sample: it is all NaN or masked")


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


def not_finite(array: Array) -> ValueError:
    """The error for data that the core found not to be finite."""
    found = np.isinf(array)
    if found.any():
        first = tuple(map(int, np.unravel_index(found.argmax(), array.shape)))
        return ValueError(
            f"y must be finite, but is infinite at {np.count_nonzero(found):,} of its "
            f"{array.size:,} samples, first at index {first}; mark missing samples with NaN"
        )
    return ValueError(f"y is too large: sums of its values overflow {result_type(array)}")
