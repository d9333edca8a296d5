"""Unusual and wild samples, as cpp/base/sample_range.hpp defines them.

`ranges` are arrays of records with the fields of its SampleRange, one for each item.
"""

import math

import numpy as np

from besovfit import _core
from besovfit._data.arrays import Array


def usual_only(values: Array, ranges: Array) -> Array:
    """With NaN for the unusual samples. The values' axes begin with those of the items."""
    usual, _ = _core.sample_limits(ranges, noise=0)
    low, high = (usual[(..., end, *[None] * (values.ndim - ranges.ndim))] for end in (0, 1))
    unusual = (values < low) | (values > high)
    return np.where(unusual, math.nan, values) if unusual.any() else values


def largest_tame(ranges: Array, noise: float) -> float:
    """The size above which a sample is wild, even where lone spikes are everywhere."""
    unspiked = ranges.copy()
    unspiked["is_spiked"] = False
    _, tame = _core.sample_limits(unspiked, noise=noise)
    return float(np.abs(tame).max())
