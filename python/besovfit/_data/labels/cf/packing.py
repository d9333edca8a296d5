"""How stored numbers stand for values, and which of them mark gaps (2.2, 2.5.1 and 8.1)."""

import math
from dataclasses import dataclass

import numpy as np

from besovfit._data.arrays import Array
from besovfit._data.labels.cf.metadata import Attributes, numbers, text

# What the NetCDF library fills unwritten floats with, when no _FillValue is stated.
DEFAULT_FILL = 9.969209968386869e36
# A denoised value lies between the packed steps, so its type must divide a step this finely.
PARTS_OF_A_STEP = 16
SCALING = frozenset({"scale_factor", "add_offset"})


def floating(dtype: np.dtype) -> np.dtype:
    """float32 for 16 bits or fewer, float64 for wider integers, and other floats as they are."""
    return np.promote_types(dtype, np.float32)


@dataclass(frozen=True)
class Packing:
    """How stored numbers stand for values, and which of them mark gaps."""

    scale: float = 1.0
    offset: float = 0.0
    missing: tuple[float, ...] = ()
    valid: tuple[float, float] = (-math.inf, math.inf)  # of the stored numbers
    signedness: str | None = None  # "u" or "i", if the integers are stored as the other kind

    @property
    def rescales(self) -> bool:
        return (self.scale, self.offset) != (1, 0)

    @property
    def limits(self) -> list[float]:
        """The valid range, unpacked."""
        return sorted(limit * self.scale + self.offset for limit in self.valid)

    def float_type(self, stored: np.dtype) -> np.dtype:
        """The narrowest in which stored numbers that differ give values that differ."""
        single = np.finfo(np.float32)
        if stored.kind in "fc":
            suffices = self.offset == 0
        else:
            largest = abs(self.offset) + abs(self.scale) * 256**stored.itemsize
            suffices = largest < float(single.max) and (
                float(np.spacing(np.float32(largest))) * PARTS_OF_A_STEP <= abs(self.scale)
            )
        return floating(stored) if suffices else np.promote_types(stored, np.float64)

    def _is_marked(self, stored: Array) -> Array:
        if stored.dtype.kind == "f":
            # Marks are compared in the stored type, as they are often written with more digits.
            with np.errstate(over="ignore"):
                return np.isin(stored, np.array(self.missing, stored.dtype))
        marked = np.zeros(stored.shape, bool)
        for mark in self.missing:
            marked |= stored == mark
        return marked

    def unpack(self, stored: Array) -> Array:
        """The values, with NaN in the gaps."""
        if self == Packing():
            return stored
        gaps = self._is_marked(stored)
        if self.signedness:  # files give the marks in either kind
            stored = stored.astype(f"{self.signedness}{stored.dtype.itemsize}")
            gaps |= self._is_marked(stored)
        values = stored.astype(self.float_type(stored.dtype))
        if self.valid != Packing.valid:
            with np.errstate(over="ignore"):
                low, high = np.array(self.valid, floating(stored.dtype))
            gaps |= (values < low) | (values > high)
        values[gaps] = math.nan
        if self.rescales:
            wide = values.astype(np.promote_types(values.dtype, np.float64), copy=False)
            values = (wide * self.scale + self.offset).astype(values.dtype, copy=False)
        return values


def _stored_limits(attributes: Attributes, dtype: np.dtype, scaling: Packing) -> list[float]:
    lows = numbers(attributes, "valid_range", "valid_min")[:1]
    highs = numbers(attributes, "valid_max", "valid_range")[-1:]
    stated = [float(lows[0]) if lows else -math.inf, float(highs[0]) if highs else math.inf]
    are_floats = any(limit.dtype.kind == "f" for limit in lows + highs)
    if not (are_floats and dtype.kind in "iu" and scaling.rescales and scaling.scale):
        return stated
    # Against 8.1, packed integers often have limits in floating point. Those are unpacked values,
    # unless the type could then hold nothing valid.
    low, high = sorted(float(np.rint((v - scaling.offset) / scaling.scale)) for v in stated)
    return [low, high] if high >= np.iinfo(dtype).min and low < 256**dtype.itemsize else stated


def _signedness(attributes: Attributes, dtype: np.dtype, low: float, high: float) -> str:
    """The kind of integer that is meant. By 2.2 a valid range can make bytes and shorts unsigned:
    0 to 255, which a byte's own type spells 0 to -1."""
    stated = {"true": "u", "false": "i"}.get(text(attributes, "_Unsigned").lower())
    if stated:
        return stated
    size = 256**dtype.itemsize
    beyond = (low >= 0 or low == -math.inf) and size / 2 <= high < size
    return "u" if dtype.itemsize <= 2 and (beyond or high < 0 <= low) else dtype.kind


def of(attributes: Attributes, dtype: np.dtype, unwritten: float | None = None) -> Packing:
    """What a variable's attributes say of the numbers that it stores in this type. `unwritten` is
    the format's own fill value for integers, if it has one."""
    scale = float(next(iter(numbers(attributes, "scale_factor")), 1))
    offset = float(next(iter(numbers(attributes, "add_offset")), 0))
    limits = _stored_limits(attributes, dtype, Packing(scale, offset))
    kind = _signedness(attributes, dtype, *limits) if dtype.kind in "iu" else dtype.kind
    if kind != dtype.kind:
        size = 256**dtype.itemsize
        least = 0 if kind == "u" else -size // 2
        limits = [(v - least) % size + least if abs(v) < size else v for v in limits]
    marks = numbers(attributes, "_FillValue", "missing_value")
    missing = [mark.item() for mark in marks if not np.isnan(mark)]
    default = DEFAULT_FILL if dtype.kind == "f" else unwritten
    # As an unsigned number, the default for a signed type lies amid the range.
    if default is not None and "_FillValue" not in attributes and kind == dtype.kind:
        missing.append(default)
    valid = min(limits), max(limits)
    return Packing(scale, offset, tuple(missing), valid, kind if kind != dtype.kind else None)
