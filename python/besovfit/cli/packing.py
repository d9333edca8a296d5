"""How the numbers in a file stand for values, and which of them mark gaps."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from besovfit._checks import Array


def floating(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """float32 for 16 bits or fewer, float64 for wider integers, and other floats as they are."""
    return np.promote_types(dtype, np.float32)


@dataclass(frozen=True)
class Packing:
    """How stored numbers stand for values, and which of them mark gaps."""

    scale: float = 1.0
    offset: float = 0.0
    missing: tuple[float, ...] = ()
    valid: tuple[float, float] = (-math.inf, math.inf)  # of the stored numbers
    unsigned: bool = False

    def unpack(self, stored: Array) -> Array:
        if self == Packing():
            return stored
        # The marks are compared in the stored type, as they are often written with more digits.
        kind = stored.dtype if stored.dtype.kind == "f" else None
        with np.errstate(over="ignore"):
            gaps = np.isin(stored, np.array(self.missing, kind))
        if self.unsigned:
            stored = stored.astype(f"u{stored.dtype.itemsize}")
        values = stored.astype(floating(stored.dtype))
        if self.valid != Packing.valid:
            gaps |= (values < self.valid[0]) | (values > self.valid[1])
        values[gaps] = math.nan
        if (self.scale, self.offset) != (1, 0):
            values = (values * np.float64(self.scale) + self.offset).astype(values.dtype)
        return values

    @property
    def limits(self) -> list[float]:
        """The valid range, unpacked."""
        return sorted(v * self.scale + self.offset for v in self.valid)
