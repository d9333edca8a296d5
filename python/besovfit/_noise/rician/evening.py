"""Makes the noise of an excerpt of magnitudes as strong in the dark as it is under a signal."""

import functools
import math
from collections.abc import Sequence

import numpy as np

from besovfit._data import passes
from besovfit._data.arrays import Array
from besovfit._noise.rician.patches import FLOOR

NEIGHBOURS = 49  # at least, in a local mean, which then tells the deviation in the dark to 7%


def local_means(part: Array, axes: Sequence[int]) -> Array:
    """Of the samples that are not NaN, in a box along these axes."""
    reach = math.ceil((NEIGHBOURS ** (1 / max(len(axes), 1)) - 1) / 2)
    sums = np.stack([np.nan_to_num(part), np.isfinite(part)])
    for axis in axes:
        before = np.moveaxis(sums, axis + 1, 0)
        after = before.copy(order="K")
        for step in range(1, reach + 1):
            after[step:] += before[:-step]
            after[:-step] += before[step:]
        sums = np.moveaxis(after, 0, axis + 1)
    return np.asarray(sums[0] / np.maximum(sums[1], 1))


@functools.cache
def _stretch() -> tuple[Array, Array, Array]:
    """For means m in units of sigma: T(m) - m and T'(m) - 1, where 1 / T' is the deviation."""
    means = np.append(0, np.geomspace(FLOOR, 100, 200))
    slopes = 1 / passes.rician_deviations(means, np.ones(())) - 1
    integral = np.append(0, np.cumsum(np.diff(means) * (slopes[1:] + slopes[:-1]) / 2))
    return means, integral - integral[-1], slopes


def evened(part: Array, means: Array, sigma: Array | float) -> Array:
    """T(m) + T'(m) (y - m), about each sample's local mean m. That stretches the noise of every
    frequency alike, and does not skew it as T(y) would."""
    places, shifts, slopes = _stretch()
    ratio = means / sigma
    shift, slope = (np.interp(ratio, places, each, right=0) for each in (shifts, slopes))
    return np.asarray(part + sigma * shift + slope * (part - means))
