"""The blind noise level of scattered sites.

Some groups of neighbours each get the variance that is most likely beside a smooth function at
their true positions. A group across a jump gets too much, and is left out.
"""

import math

import numpy as np

from besovfit import _core

GROUP = 40  # sites. With 32 to 64 the fits differ by 1%, and the time grows as the cube
# A group's variance is good to a quarter. Among many sites a small error in their mean would show
# as signal, so there are more groups, as far as they stay a small part of the time.
GROUPS, SITES_FOR_A_GROUP, MOST_GROUPS = 48, 16_000, 256
FEWEST_SITES = 6  # fewer cannot tell noise from signal, and are taken as they are
TRIM = 2  # times the median: noise passes this in one group in a thousand


def variance(sites: _core.ScatteredSites, threads: int) -> float:
    """Of a site of weight one."""
    count = sites.count
    if count < FEWEST_SITES:
        return 0.0
    size = count if count <= 1.5 * GROUP else GROUP
    groups = min(math.ceil(3 * count / size) - 2, GROUPS + count // SITES_FOR_A_GROUP, MOST_GROUPS)
    variances = np.array(sites.local_variances(groups, size, threads))
    return float(variances[variances <= TRIM * np.median(variances)].mean())
