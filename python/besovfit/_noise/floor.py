"""The floor of variation that all leaves share: each basis function's variance in the quietest."""

import functools
import math
from typing import NamedTuple

import numpy as np

from besovfit import _core
from besovfit._data.arrays import Array, Shape
from besovfit._noise.gram import gram

FEWEST_LEAVES, FEWEST_TERMS = 24, 32
# A leaf is clipped if this share of it has the least or the largest value of all.
CLIPPED_SHARE = 0.25
# The share of the terms whose frequency counts as low: in a line, and with more axes.
LOW_SHARE_OF_LINE, LOW_SHARE = 0.6, 0.35
# A leaf is quiet if its low terms' energy is within a margin, and so many standard errors, of this
# quantile over all leaves.
QUIET_QUANTILE, QUIET_MARGIN, QUIET_ERRORS = 0.08, 1.15, 2.6
# Keeps a term that never varies from dividing by zero. The leaves' typical size is 1.
LEAST_VARIANCE = 1e-12


class Leaves(NamedTuple):
    """Leaves in single precision. A sample is ``(centre + scale * (mean + detail)) * size``."""

    means: Array
    details: Array  # (leaf, sides...)
    centre: float
    scale: float
    size: float

    @property
    def sides(self) -> Shape:
        return self.details.shape[1:]


class Floor(NamedTuple):
    squares: Array  # of the coefficients, as (leaf, term)
    spectrum: Array  # the variance of each term, in units of a leaf's variance
    law: _core.VarianceLaw
    variances: Array  # of each leaf, by that law
    quiet: Array  # (2, leaf): by the low terms of even degree, and by those of odd degree
    high_energies: Array  # of each leaf's other terms, over the spectrum


class Terms(NamedTuple):
    """A value for each basis function of a leaf, in row-major order."""

    frequency: Array  # as a share of the highest along one axis
    is_usable: Array  # planes are left to the signal
    is_low: Array
    is_even: Array

    @classmethod
    def of(cls, sides: Shape) -> "Terms":
        degree = np.indices(sides).sum(axis=0).ravel()
        frequency = np.sqrt(sum(np.ix_(*((np.arange(n) / n) ** 2 for n in sides)))).ravel()
        usable, share = degree > 1, LOW_SHARE if len(sides) > 1 else LOW_SHARE_OF_LINE
        low = usable & (frequency <= np.quantile(frequency[usable], share))
        return cls(frequency, usable, low, degree % 2 == 0)


def power_of_two_near(values: Array) -> float:
    """A unit in which the sums of these values fit, and which rounds none of them."""
    return 2.0 ** (math.frexp(np.abs(values).max())[1] - 1)


def along_each(array: Array, matrices: list[Array]) -> Array:
    """Multiplies each of the last axes by its matrix, from the right."""
    lead = array.ndim - len(matrices)
    for matrix in matrices:
        array = np.tensordot(array, matrix, (lead, 0))
    return array


@functools.cache
def basis(side: int) -> Array:
    """Orthonormal, as (point, degree)."""
    return gram(side, side, np.arange(side)) / math.sqrt(side)


def usable_leaves(leaves: Array) -> Leaves | None:
    """Those that are complete, vary, and are not clipped; or None if they are too few or small."""
    flat = leaves.reshape(len(leaves), -1)
    flat = flat[np.isfinite(flat).all(axis=1)].astype(np.float64)
    extreme = (flat == flat.max(initial=-np.inf)) | (flat == flat.min(initial=np.inf))
    flat = flat[(extreme.mean(axis=1) < CLIPPED_SHARE) & (flat[:, 1:] != flat[:, :1]).any(axis=1)]
    if len(flat) < FEWEST_LEAVES or flat.shape[1] < FEWEST_TERMS:
        return None
    size = power_of_two_near(flat)
    flat /= size
    means = flat.mean(axis=1)
    flat -= means[:, None]
    centre, scale = means.mean(), np.abs(flat).mean()
    details = (flat / scale).astype(np.float32).reshape(-1, *(n for n in leaves.shape[1:] if n > 1))
    means = ((means - centre) / scale).astype(np.float32)
    return Leaves(means, details, float(centre), float(scale), size)


def find(leaves: Leaves, terms: Terms) -> Floor | None:
    """The quiet leaves give the spectrum, which tells the quiet leaves: two rounds settle both."""
    squares = along_each(leaves.details, [basis(n).astype(np.float32) for n in leaves.sides]) ** 2
    squares = squares.reshape(len(leaves.means), -1)
    some = squares[:: max(1, len(squares) // 100)]
    first = _refined(leaves.means, squares, terms, np.median(some, axis=0) + LEAST_VARIANCE)
    return first and _refined(leaves.means, squares, terms, first.spectrum)


def _refined(means: Array, squares: Array, terms: Terms, spectrum: Array) -> Floor | None:
    # Terms of even and of odd degree are independent, so each kind picks leaves for the other.
    low, even = terms.is_low, terms.is_even
    bands = np.array([low & even, low & ~even, terms.is_usable & ~low])
    counts = bands.sum(axis=1)
    energies = (squares @ (bands / spectrum / counts[:, None]).T.astype(np.float32)).T
    probe, measure = (energies[0] + energies[1]) / 2, energies[2].copy()
    law = _core.variance_law(mean=means, probe=probe, measure=measure, freedom=counts[2])
    variances = law.base + np.maximum(law.gain * (means - law.offset), 0)
    with np.errstate(over="ignore"):  # such a leaf is not quiet
        relative = energies[:2] / variances
    least = np.quantile(relative, QUIET_QUANTILE, axis=1, keepdims=True)
    quiet = (
        relative < QUIET_MARGIN * least * np.exp(QUIET_ERRORS * np.sqrt(2 / counts[:2]))[:, None]
    )
    if not quiet.any(axis=1).all():  # the leaves span more than single precision does
        return None
    by_choice = (quiet / variances / quiet.sum(axis=1)[:, None]).astype(np.float32) @ squares
    spectrum = np.where(even, by_choice[1], by_choice[0]) + LEAST_VARIANCE
    return Floor(squares, spectrum, law, variances, quiet, measure)
