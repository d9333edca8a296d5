"""The fields of a `Noise` as plain arrays: their checks, their indexing and their form in JSON."""

import math
from collections.abc import Mapping, Sequence
from types import EllipsisType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from besovfit._data import checks, passes
from besovfit._data.arrays import Array, Shape, as_numeric, is_lazy
from besovfit._data.gaps import masked_as_nan

LAW = "sigma", "gain", "offset"
# The fields that always hold one number for each item.
NUMBERS = (*LAW, "speckle", "tails", "rounding")
# The fields whose axes begin with those of the items.
PER_ITEM = (*NUMBERS, "field", "profile", "flat", "typical_signal")
# Longer correlations are slower to use, and are signal as far as a leaf can tell.
MAX_LAGS = 256


def signal_at(level: Array, sigma: Array, gain: Array, offset: Array) -> Array:
    """The signal whose noise has this standard deviation; without a gain, the offset."""
    largest = np.finfo(np.float64).max
    with np.errstate(over="ignore"):
        # (level^2 - sigma^2) / gain, in an order in which no step overflows before the result.
        per_gain = (level / 2 + sigma / 2) / np.where(gain, gain, math.inf)
        return np.asarray(np.clip(offset + (level - sigma) * per_gain * 2, -largest, largest))


def _finite(value: ArrayLike, name: str) -> Array:
    array = as_numeric(value, name)
    if array.dtype.kind == "c" or not np.isfinite(array).all():
        raise ValueError(f"{name} must be real and finite, not {value!r}")
    return np.asarray(array).astype(np.float64)


def real_levels(value: ArrayLike, name: str) -> Array:
    """With NaN for what is masked."""
    array = masked_as_nan(value, name)
    if array.dtype.kind == "c":
        raise TypeError(f"{name} must be real: for complex data it is that of each component")
    return array


def with_gaps(value: ArrayLike, name: str) -> Array:
    """The same, and with NaN for the None that JSON has in its place."""
    if isinstance(value, list) and None in np.array(value, object):
        entries = np.array(value, object)
        value = np.where(np.equal(entries, np.array(None)), math.nan, entries).tolist()
    return real_levels(value, name)


def check_levels(levels: Array, threads: int = 1) -> bool:
    """Of standard deviations in memory. NaN passes, and the answer is whether there is any."""
    found = passes.scan(levels, threads)
    if found.low <= found.high:
        checks.noise_level(found.low), checks.noise_level(found.high)
    return found.gaps


def _for_items(array: Array, name: str, items: Shape, inner: Shape = ()) -> Array:
    try:
        return np.broadcast_to(array, items + inner)
    except ValueError:
        raise ValueError(f"{name} must have the shape {items + inner}, not {array.shape}") from None


def _not_negative(value: ArrayLike, name: str) -> Array:
    array = _finite(value, name)
    if (array < 0).any():
        raise ValueError(f"{name} must not be negative, not {value!r}")
    return array


def _numbers(values: Mapping[str, ArrayLike]) -> dict[str, Array]:
    signed = "gain", "offset"
    arrays = [
        (_finite if name in signed else _not_negative)(values[name], name) for name in NUMBERS
    ]
    try:
        return dict(zip(NUMBERS, map(np.array, np.broadcast_arrays(*arrays)), strict=True))
    except ValueError:
        names = ", ".join(NUMBERS[:-1])
        raise ValueError(f"{names} and {NUMBERS[-1]} must have one shape, or be numbers") from None


def _correlation(value: ArrayLike) -> Array:
    lags = _finite(value, "correlation")
    if not lags.ndim or not lags.size or lags.flat[0] != 1 or np.abs(lags).max() > 1:
        raise ValueError("correlation must start with 1, at distance 0, and stay within 1")
    return lags


def _over_samples(array: Array, name: str, items: Shape) -> Array:
    if array.ndim <= len(items) or not array.size:
        raise ValueError(f"{name} needs the axes of sigma, {items}, and then the smoothed ones")
    return _for_items(array, name, items, array.shape[len(items) :])


def _profile(value: ArrayLike, items: Shape, follows_signal: bool) -> Array:
    profile = with_gaps(value, "profile")
    if follows_signal:
        raise ValueError("a profile cannot stand beside a gain or speckle: put their share into it")
    spelt_out = _over_samples(profile, "profile", items)
    if not is_lazy(profile):
        check_levels(profile)
    return spelt_out


def _rician(value: object, follows_signal: bool) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"rician must be True or False, not {value!r}")
    if value and follows_signal:
        raise ValueError("Rician noise has no gain or speckle: state a field or a profile instead")
    return bool(value)


def checked(values: Mapping[str, Any]) -> dict[str, object]:
    """What a user stated, in the types that a Noise holds. A field that says nothing is None."""
    arrays = _numbers(values)
    items = arrays["sigma"].shape
    follows_signal = bool(arrays["gain"].any() or arrays["speckle"].any())
    if (value := values["field"]) is not None:
        arrays["field"] = _over_samples(_not_negative(value, "field"), "field", items)
    if (value := values["correlation"]) is not None:
        arrays["correlation"] = _correlation(value)
    if (value := values["profile"]) is not None:
        arrays["profile"] = _profile(value, items, follows_signal)
    if (value := values["flat"]) is not None:
        flat = _for_items(with_gaps(value, "flat"), "flat", items, (2,)).astype(np.float64)
        arrays |= {} if np.isnan(flat).all() else {"flat": flat}
    if (value := values["typical_signal"]) is not None and follows_signal:
        signal = _finite(value, "typical_signal")
        arrays["typical_signal"] = _for_items(signal, "typical_signal", items)
    result: dict[str, object] = dict.fromkeys((*PER_ITEM, "item_axes"))
    result["rician"] = _rician(values["rician"], follows_signal)
    if (value := values["item_axes"]) is not None and items:
        entries = checks.per_axis(value, len(items), "item_axes")
        result["item_axes"] = tuple(checks.integer(axis, "item_axes", 0) for axis in entries)
    return result | {name: array if array.ndim else float(array) for name, array in arrays.items()}


def of_items(array: Array, index: object, items: Shape) -> Array:
    """Indexes the axes of the items, also where the index has an ellipsis."""
    entries = index if isinstance(index, tuple) else (index,)
    part: Array = array[(*entries, *[slice(None)] * (array.ndim - len(items)))]
    return part


def for_more_items(value: Array, items: Shape, more: Shape) -> Array:
    if more == items:
        return value
    return np.broadcast_to(value, more + np.shape(value)[len(items) :])


def lags_for(lags: Array, described: Shape, items: Shape, d: int) -> Array:
    """From the correlation of the described items to (items..., lags...) for `d` smoothed axes."""
    if max(lags.shape[-d:]) > MAX_LAGS or (lags.ndim == 1 and lags.size**d > MAX_LAGS**2):
        raise ValueError(f"correlation has more than {MAX_LAGS} distances, or {MAX_LAGS**2} in all")
    if lags.ndim == 1:
        lags = math.prod(np.ix_(*[lags] * d), start=np.ones(()))
    if lags.ndim < d or lags.shape[:-d] not in ((), described):
        raise ValueError(f"a correlation of shape {lags.shape} does not suit {d} smoothed axes")
    if (lags.reshape(-1, math.prod(lags.shape[-d:]))[:, 0] != 1).any():
        raise ValueError("the correlation of each item must start with 1, at distance 0")
    return np.broadcast_to(lags, items + lags.shape[-d:])


def has_lags_for_each(lags: Array, items: Shape) -> bool:
    """Whether each item has a correlation for itself, which then starts with 1."""
    fits = lags.ndim > len(items) and lags.shape[: len(items)] == items
    return bool(fits and (lags.reshape(math.prod(items), -1)[:, 0] == 1).all())


def keeps_channels(index: object, items: Shape) -> bool:
    """Whether an index leaves all of the last axis, in order."""
    channels = np.arange(items[-1])
    left = np.asarray(of_items(np.broadcast_to(channels, items), index, items))
    return left.shape[-1:] == channels.shape and bool((left == channels).all())


def axes_left(item_axes: Shape, index: object) -> Shape | None:
    """Where the items lie in data that were indexed as they were. None if that is not plain."""
    entries = list(index) if isinstance(index, tuple) else [index]
    if not all(isinstance(entry, int | np.integer | slice | EllipsisType) for entry in entries):
        return None
    rest = entries.index(...) if ... in entries else len(entries)
    entries[rest : rest + 1] = [slice(None)] * (len(item_axes) - len(entries) + (... in entries))
    gone = [a for a, entry in zip(item_axes, entries, strict=True) if not isinstance(entry, slice)]
    return tuple(a - sum(b < a for b in gone) for a in item_axes if a not in gone) or None


def items_first(item_axes: Shape | None, count: int, ndim: int) -> tuple[list[int], int]:
    """The order of an array's axes that begins with the items, by default its last `count`, and
    how many those are."""
    first = range(ndim - count, ndim) if item_axes is None else item_axes
    there = [axis for axis in dict.fromkeys(first) if 0 <= axis < ndim]
    return there + [axis for axis in range(ndim) if axis not in there], len(there)


def broadcasts(shape: Shape, target: Shape) -> bool:
    pairs = zip(reversed(shape), reversed(target), strict=False)
    return len(shape) <= len(target) and all(n in (1, m) for n, m in pairs)


def listed(value: object) -> object:
    """An array or a tuple as nested lists, with None for NaN. Anything else as it is."""
    if not isinstance(value, np.ndarray | tuple) and not is_lazy(value):
        return value
    array = np.asarray(value)
    return np.where(np.isnan(array), np.array(None), array).tolist()


def check_entries(
    values: object, what: str, names: Sequence[str], required: int
) -> Mapping[str, Any]:
    """Returns them. The first few names are required, and the rest optional."""
    if not isinstance(values, Mapping):
        raise TypeError(f"{what} is made from a dictionary, not from {type(values).__name__}")
    for name in values:
        if name not in names:
            raise ValueError(f"{what} has no field {name!r}; its fields are {', '.join(names)}")
    for name in names[:required]:
        if values.get(name) is None:
            raise ValueError(f"{what} needs the field {name!r}")
    return values
