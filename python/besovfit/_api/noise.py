"""`estimate_noise`."""

import dataclasses

from numpy.typing import ArrayLike

from besovfit._api.backends import excerpt_of
from besovfit._data import labels
from besovfit._data.layout import Axes, Axis
from besovfit._data.request import Request
from besovfit._data.samples import Samples
from besovfit._data.threads import thread_count
from besovfit._noise import Noise, channels


def estimate_noise(
    y: ArrayLike, *, axes: Axes = None, channel_axis: Axis | None = None, threads: int | None = None
) -> Noise:
    """Find the noise in `y`, blind: its level, growth with the signal and spatial correlation.

    Each channel and each item of a batch gets its own. Zeroed, saturated and missing areas are
    ignored. A richer model than one white level is adopted only where the data clearly show it.
    The parameters are those of `denoise`.

    Examples
    --------
    >>> import numpy as np, besovfit as bf
    >>> y = 5 * np.random.default_rng(0).standard_normal((300, 300))
    >>> round(bf.estimate_noise(y).sigma)
    5
    """
    threads = thread_count(threads)
    samples = Samples.of(labels.bare(Request(y, None, axes, channel_axis)), threads)
    found = channels.estimate(excerpt_of(samples, threads), samples.layout.has_channels, threads)
    return dataclasses.replace(found.noise, item_axes=samples.layout.items)
