"""Blind estimation of spatially correlated noise.

The leaves' floor of variation is explained as a positive mixture of short-ranged correlations.
"""

import functools
import math

import numpy as np

from besovfit._data.arrays import Array
from besovfit._noise import floor, texture
from besovfit._noise.fields import Law
from besovfit._noise.floor import along_each, basis

# The most by which the usual variance may exceed that of the quietest leaves.
MOST_UNEVEN = 2.5


def estimate(sampled: Array, *, expected: bool = False) -> tuple[Law, Array] | None:
    """The law of the noise in sampled leaves, and its correlation at each lag from 0 along each
    axis. None if they do not clearly show any correlated noise.

    If it is `expected`, on other evidence, whatever floor the leaves have is taken for noise.
    """
    if (leaves := floor.usable_leaves(sampled)) is None:
        return None
    terms = floor.Terms.of(leaves.sides)
    if (found := floor.find(leaves, terms)) is None:
        return None
    spectrum = found.spectrum.reshape(leaves.sides).astype(float)
    covariance = _fit_mixture(spectrum, terms.is_usable.reshape(leaves.sides))
    variance = float(covariance.flat[0])
    if not expected and not texture.is_noise(found, variance, leaves, terms):
        return None
    single_axes = [axis for axis, n in enumerate(sampled.shape[1:]) if n == 1]
    correlation = np.expand_dims(covariance / variance, single_axes)
    variance *= _unevenness(found)
    law, unit = found.law, leaves.scale * leaves.size
    in_units_of_data = Law(
        sigma=math.sqrt(law.base * variance) * unit,
        gain=law.gain * variance * unit,
        offset=leaves.centre * leaves.size + law.offset * unit if law.gain else 0.0,
        typical=math.sqrt(np.median(found.variances) * variance) * unit,
    )
    return in_units_of_data, correlation


def _unevenness(found: floor.Floor) -> float:
    """A camera's noise varies over the frame, and the quietest leaves have the least.

    The finest terms, which signal barely reaches, tell how much more is usual. They understate it,
    being partly rounding, which the power makes up for.
    """
    fine = found.high_energies / found.variances
    usual = np.median(fine) / np.median(fine[found.quiet.any(axis=0)])
    return float(np.clip(usual**1.5, 1, MOST_UNEVEN))


@functools.cache
def _atoms(side: int) -> tuple[Array, Array]:
    """Correlations along one axis as (atom, lag), and their spectra as (atom, term).

    They are those of white noise as it is, blurred by Gaussians, and averaged over a few samples.
    """
    lags = np.arange(max(side * 3 // 4, 1))
    # Each dies away within the leaf. Short leaves come with several axes, whose atoms multiply,
    # and so get fewer.
    widths = [w for w in (0.45, 0.7, 1.0, 1.4, 2.0, 2.8) if 5 * w <= side]
    boxes = [w for w in range(2, 10) if 2 * w < side and (side > 16 or w % 2)]
    atoms = np.array(
        [lags == 0]
        + [np.exp(-((lags / w) ** 2) / 4) for w in widths]
        + [np.maximum(1 - lags / w, 0) for w in boxes]
    )
    values = basis(side)
    # A term's variance is the sum, over lags of both signs, of the correlation times its overlap.
    overlaps = [
        (2 - (lag == 0)) * (values[lag:] * values[: side - lag]).sum(axis=0) for lag in lags
    ]
    return atoms, np.maximum(atoms @ overlaps, 1e-6)


def _fit_mixture(spectrum: Array, weight: Array) -> Array:
    """The most likely mixture, as its covariance at each lag."""
    atoms, spectra = zip(*map(_atoms, spectrum.shape), strict=True)
    forward, backward = list(spectra), [s.T for s in spectra]
    shares = np.ones([len(a) for a in atoms])
    shares *= np.median(spectrum / along_each(shares, forward))
    for _ in range(60):  # multiplicative steps keep the shares positive
        fitted = along_each(shares, forward)
        up, down = along_each(np.stack([weight * spectrum / fitted**2, weight / fitted]), backward)
        shares *= up / down
    return along_each(shares, list(atoms))
