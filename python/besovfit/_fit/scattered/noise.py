"""The blind noise of scattered sites.

Some groups of neighbours each get the variance that is most likely beside a smooth function at
their true positions. A group across a jump gets too much, and is left out of the usual level.
Where several groups in a row agree on another level, the sites there have that.
"""

import math
from typing import NamedTuple

import numpy as np

from besovfit import _core

GROUP = 40  # sites. With 32 to 64 the fits differ by 1%, and the time grows as the cube
# A group's variance is good to a quarter. Among many sites a small error in their mean would show
# as signal, so there are more groups, as far as they stay a small part of the time.
GROUPS, SITES_FOR_A_GROUP, MOST_GROUPS = 48, 16_000, 256
FEWEST_SITES = 6  # fewer cannot tell noise from signal, and are taken as they are
TRIM = 2  # times the median: noise passes this in one group in a thousand
# A variance above the usual one may be a jump's, unless the pairs show it too, to within this.
ROOM_FOR_PAIRS = 1.5
# In the logarithm of a place's variance over the usual one. By chance that scatters by 0.16, so the
# place begins to have a level of its own at the first, and has it in full at the second.
DOUBTFUL, CERTAIN = 0.55, 0.9
# Detail that is finer than the sites looks like noise too, so a place has at most five times the
# usual deviation. A sigma near zero then stays near zero.
LEAST_FACTOR, MOST_FACTOR = 1e-3, 25
FEWEST_GROUPS = 12  # which overlap, and so are four whole ones


class Found(NamedTuple):
    variance: float  # the usual one, of a site of weight one
    factors: list[float]  # on that, along the order of the sites; none if it is the same everywhere


def _factors(groups: list[_core.LocalVariance], usual: float) -> list[float]:
    """Each group has the median of itself and those beside it."""
    own = [min(g.likeliest, max(ROOM_FOR_PAIRS * g.of_pairs, usual)) / usual for g in groups]
    threes = np.lib.stride_tricks.sliding_window_view(own, 3)
    logs = np.log(np.pad(np.median(threes, axis=1), 1, "edge").clip(LEAST_FACTOR, MOST_FACTOR))
    logs *= np.interp(np.abs(logs), [DOUBTFUL, CERTAIN], [0, 1])
    return np.exp(logs).tolist() if logs.any() else []


def estimate(sites: _core.ScatteredSites, threads: int) -> Found:
    count = sites.count
    if count < FEWEST_SITES:
        return Found(0.0, [])
    size = count if count <= 1.5 * GROUP else GROUP
    number = min(math.ceil(3 * count / size) - 2, GROUPS + count // SITES_FOR_A_GROUP, MOST_GROUPS)
    groups = sites.local_variances(number, size, threads)
    variances = np.array([group.likeliest for group in groups])
    usual = float(variances[variances <= TRIM * np.median(variances)].mean())
    return Found(usual, _factors(groups, usual) if usual and number >= FEWEST_GROUPS else [])
