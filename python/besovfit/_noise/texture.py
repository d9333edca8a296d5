"""Whether a floor of variation is noise or texture, which would be erased if taken for noise."""

import math

import numpy as np

from besovfit._data.arrays import Array
from besovfit._noise.floor import Floor, Leaves, Terms

# The low, middle and top frequencies, as shares of the highest along one axis. A line's leaf is
# long, and reaches lower ones, where a random walk and a moving average part ways.
BANDS_OF_LINE = (0, 0.11), (0.15, 0.27), (0.8, math.inf)
BANDS = (0, 0.19), (0.3, 0.45), (0.8, math.inf)


def is_noise(floor: Floor, variance: float, leaves: Leaves, terms: Terms) -> bool:
    """`variance` is that of a sample under the floor's spectrum."""
    is_line, chosen, low = len(leaves.sides) == 1, floor.quiet.all(axis=0), terms.is_low
    bands = [
        floor.spectrum[terms.is_usable & (terms.frequency >= start) & (terms.frequency < end)]
        for start, end in (BANDS_OF_LINE if is_line else BANDS)
    ]
    if not chosen.any() or not all(band.size for band in bands[1:]):
        return False
    whitened = floor.squares[chosen][:, low] / floor.spectrum[low] / floor.variances[chosen, None]
    total = leaves.means.var() + leaves.details.var()
    return _within_limits(
        share=float(floor.quiet.mean()),
        kurtosis=float((whitened**2).mean() / whitened.mean() ** 2),
        prominence=math.sqrt(np.median(floor.variances) * variance / total),
        finest_fall=_finest_fall(floor.spectrum.reshape(leaves.sides)),
        coarsest_rise=_coarsest_rise(floor.spectrum.reshape(leaves.sides)),
        is_line=is_line,
        bands=[float(band.mean()) if band.size else 0.0 for band in bands],
    )


def _finest_fall(spectrum: Array) -> float:
    """The most that a spectrum falls over the upper part of one axis, where the others are high."""
    falls = []
    for axis, n in enumerate(spectrum.shape):
        upper = spectrum[
            tuple(slice(0 if a == axis else m // 2, None) for a, m in enumerate(spectrum.shape))
        ]
        along = np.log(np.moveaxis(upper, axis, 0)).reshape(n, -1).mean(axis=1)
        middle, top = along[n * 3 // 10 : max(n * 6 // 10, 1)], along[n * 8 // 10 :]
        falls.append(math.exp(middle.mean() - top.mean()))
    return max(falls)


def _coarsest_rise(spectrum: Array) -> float:
    """The most that a spectrum rises at its lowest terms, where one axis is high."""
    rises = [1.0]
    for axis, n in enumerate(spectrum.shape if spectrum.ndim > 1 else ()):
        across = np.log(np.moveaxis(spectrum, axis, 0)[n // 2 :]).mean(axis=0)
        degree = np.indices(across.shape).sum(axis=0)
        if degree.max() >= 2:
            rises.append(math.exp(across.flat[0] - across[degree == 2].mean()))
    return max(rises)


def _within_limits(
    share: float,
    kurtosis: float,
    prominence: float,
    finest_fall: float,
    coarsest_rise: float,
    is_line: bool,
    bands: list[float],
) -> bool:
    """Whether these measures of a floor are those of noise.

    `share` of the leaves lie on the floor, which has this `kurtosis`, this share of the data's
    standard deviation, and these variances from low to high frequency. The limits lie between
    camera, microscope and generated noise, and textures, photographs and smooth random fields.
    """
    low, middle, top = bands
    fall = middle / top
    steady = share >= (0.6 if is_line else 0.7)
    return (
        # Noise is everywhere, and the more of the data it would be, the surer that must be.
        share >= 0.25 + 0.5 * max(prominence - 0.25, 0)
        and kurtosis <= (3.15 if prominence > 0.5 else 3.45)
        # White noise over a texture also falls at first, but then lies flat.
        and finest_fall >= 1.6
        # Its spectrum levels off at low frequencies, where a texture's goes on rising.
        and low / middle <= (3.6 if is_line else min((4 if steady else 2) * math.sqrt(fall), 12))
        # Slices that differ from each other at every scale, as weather does, are not noise.
        and coarsest_rise <= 5
        # A slight slope is not worth the risk.
        and (steady or not is_line)
        and fall >= (1.3 if steady else 3)
        # With nothing at high frequencies and no signal above it, it is a smooth field.
        and (fall <= 300 or prominence < 0.4)
    )
