"""`Span`: the range of a column of numbers, with and without its few far outliers."""

import math
from typing import NamedTuple

import numpy as np

from besovfit import _core
from besovfit._data.arrays import Array

# So many distinct numbers at either end may be outliers, if they are further from the rest than
# this many times its width.
MOST_OUTLIERS = 8
REACH = 4
# Numbers that differ by less than this share of their size may differ by rounding alone.
ROUNDING = 1e-13


class Span(NamedTuple):
    """All are NaN if no number was observed."""

    low: float
    high: float
    usual_low: float
    usual_high: float
    gaps: int  # how many are NaN

    @classmethod
    def of(cls, column: Array, threads: int) -> "Span":
        found = _core.extremes(column, 2 * MOST_OUTLIERS, threads)
        ends = found.values or [math.nan]
        low, high = ends[len(ends) // 4], ends[-1 - len(ends) // 4]
        is_wide = high - low > ROUNDING * max(abs(low), abs(high))
        reach = REACH * (high - low) if is_wide else math.inf
        usual = [x for x in ends if low - reach <= x <= high + reach] or ends
        return cls(ends[0], ends[-1], usual[0], usual[-1], found.gaps)

    @property
    def usual_width(self) -> float:
        return self.usual_high - self.usual_low

    @property
    def has_wild(self) -> bool:
        """Whether an outlier is too far to be signal, as cpp/base/sample_range.hpp has it."""
        reach = max(self.high - self.usual_high, self.usual_low - self.low)
        return reach > max(_core.wild_distance * self.usual_width, _core.least_wild_distance)

    @property
    def is_finite(self) -> bool:
        """Whether even the distance between the ends is."""
        return bool(np.isfinite(self.high - self.low))
