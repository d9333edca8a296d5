"""What the reference takes from the library's noise estimate: statistics of an excerpt."""

from typing import NamedTuple

import numpy as np

from besovfit._data.arrays import Array
from besovfit._noise import Noise, channels, magnitudes
from besovfit._noise.excerpt import Excerpt, usable_profile


class Statistics(NamedTuple):
    typical: Array  # a standard deviation for each channel; zero if it has no noise
    negligible: Array  # one near the rounding of each channel in single precision
    # Orthogonal: from the channels, in units of their noise, to their principal components.
    # A channel without noise is its own component. None if they do not vary together.
    rotation: Array | None
    component_noise: Noise | None  # their levels, correlations, fields, tails and rounding
    usual: Array  # as (channel, 2): the least and the largest usual sample


def statistics(y: Array, noise: Noise, profile: Array | None) -> Statistics:
    """For data (channel, smoothed...), and their noise spelt out for each channel."""
    shape = y.shape[1:]
    of_profile = None if profile is None else Excerpt(shape, usable_profile(profile, y))
    excerpt = Excerpt(shape, y, profile=of_profile)
    found = magnitudes.with_noise(excerpt.magnitudes(), noise, excerpt)
    typical, joined = found["noise"], channels.whitenings(noise, excerpt, found, np.array(True))
    usual = np.stack([found["range"]["low"], found["range"]["high"]], axis=-1)
    if not joined:
        return Statistics(typical, found["negligible"], None, None, usual)
    ((_, whitening),) = joined
    rotation = whitening.matrix * np.where((typical == 0) | (noise.gain != 0), 1, typical)
    return Statistics(typical, found["negligible"], rotation, whitening.noise, usual)
