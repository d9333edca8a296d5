"""The noise of one array, and what it comes to in each term of a leaf on each level."""

import functools
import math
from dataclasses import dataclass

import numpy as np

from besovfit._data.arrays import Array
from besovfit.reference._arrays import mirrored
from besovfit.reference._levels import Level, Method, basis, remembered


@dataclass(frozen=True)
class ArrayNoise:
    """The fields of `besovfit.Noise` for one array. Its profile is given as a sigma map."""

    unit: float  # a typical standard deviation, in which the method reckons; never zero
    sigma: float = 0
    gain: float = 0
    offset: float = 0
    correlation: Array | None = None  # at each distance along each axis
    sigma_map: Array | None = None
    is_silent: bool = False  # there is none, and `unit` is negligible next to the data

    def variance_at(self, signal: Array) -> Array | float:
        """In units of `unit` squared."""
        if not self.gain:
            return 1
        growth = (self.gain / self.unit * (signal - self.offset) / self.unit).clip(min=0)
        variance: Array = (self.sigma / self.unit) ** 2 + growth
        return variance


def _overlaps(side: int, width: int, distances: int) -> Array:
    """As (distance, degree): a leaf's polynomial times itself moved either way by that distance.

    Seen from level 0, where distances are counted, the polynomial is a staircase.
    """
    stairs = np.repeat(basis(side, side), width, axis=0) / math.sqrt(width)
    padded = np.vstack([stairs, np.zeros((distances, side))])
    one_way = [(stairs * padded[k : k + len(stairs)]).sum(axis=0) for k in range(distances)]
    return np.array([one_way[0], *(2 * each for each in one_way[1:])])


def term_variances(noise: ArrayNoise, level: Level, method: Method) -> Array:
    """Of the coefficients of a leaf, over that of white noise on this level."""
    leaf, constants = method.geometry.leaf, method.constants
    variances = np.ones(leaf)
    if noise.correlation is not None:
        # The sum over distances of the noise's correlation times the basis function's.
        variances = noise.correlation
        for side, axis in zip(leaf, level.axes, strict=True):
            variances = np.tensordot(variances, _overlaps(side, axis.width, len(variances)), (0, 0))
    variances = np.maximum(variances.ravel(), constants["least_term_variance"])
    return variances * (constants["derivative_caution"] if method.nu else 1)


@remembered
def _folded_variance(samples: tuple[int, ...]) -> float:
    """The typical variance of the coefficients of a row that repeats samples in this pattern."""
    side = len(samples)
    variances = ((basis(side, side).T @ np.eye(side)[list(samples)]) ** 2).sum(axis=1)
    return float((variances**2).sum() / variances.sum())


def mirroring_variances(starts: list[Array], level: Level, method: Method) -> Array:
    """For the leaves that begin at `starts`, the factor by which mirroring raises the variance.

    It repeats noise: some coefficients get twice the variance, and others none.
    """
    factors = []
    for first, side, n in zip(starts, method.geometry.leaf, level.shape, strict=True):
        rows = mirrored(first[:, None] + np.arange(side), n)
        patterns = (rows - rows.min(axis=1, keepdims=True)).tolist()
        factors.append(np.array([_folded_variance(tuple(pattern)) for pattern in patterns]))
    return functools.reduce(np.multiply.outer, factors)
