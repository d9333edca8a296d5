"""Unusual and wild samples, as cpp/base/sample_range.hpp defines them.

`ranges` are arrays (items..., field) of its SampleRange.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from besovfit import _core
from besovfit._data.arrays import Array

UNKNOWN = np.array([-math.inf, math.inf, math.nan, math.nan, 0])
IS_SPIKED = 4


def limits(ranges: Array, noise: ArrayLike = 0.0) -> tuple[Array, Array]:
    """Those of the usual and of the tame samples, each as (items..., low or high)."""
    both = _core.sample_limits(ranges, np.full(ranges.shape[:-1], noise, np.float64))
    return both[..., 0, :], both[..., 1, :]


def beyond(values: Array, limits: Array) -> Array:
    """Both arrays begin with the items' axes."""
    low, high = (limits[..., k][(..., *[None] * (values.ndim - limits.ndim + 1))] for k in (0, 1))
    return np.asarray((values < low) | (values > high))


def usual_only(values: Array, ranges: Array) -> Array:
    """With NaN for the unusual samples."""
    unusual = beyond(values, limits(ranges)[0])
    return np.where(unusual, math.nan, values) if unusual.any() else values
