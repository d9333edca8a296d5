"""The noise of one array, and what it comes to in each term of a leaf on each level."""

import dataclasses
import functools
import math
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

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
    speckle: float = 0
    tails: float = 0
    rounding: float = 0
    field: Array | None = None
    usual: tuple[float, float] = (-math.inf, math.inf)  # the least and the largest usual sample

    @property
    def follows_signal(self) -> bool:
        return bool(self.gain or self.speckle)

    @property
    def direction(self) -> int:
        """That in which the variance grows with the signal."""
        return -1 if self.gain < 0 else 1

    def variance_at(self, signal: Array) -> Array | float:
        """In units of `unit` squared, before any field."""
        if not self.follows_signal:
            return 1
        beyond = (self.direction * (signal - self.offset) / self.unit).clip(min=0)
        growth = abs(self.gain) / self.unit * beyond + (self.speckle * beyond) ** 2
        variance: Array = (self.sigma / self.unit) ** 2 + growth
        return variance

    def as_assumed(self, method: Method) -> "ArrayNoise":
        """Times the strength, and with the field's typical factor moved into the unit."""
        field, scale = self.field, method.strength
        if field is not None:
            # A derivative suffers most where a loud part begins sooner than its field says.
            if method.nu:
                boxes = sliding_window_view(np.pad(field, 1, "edge"), (3,) * field.ndim)
                field = np.asarray(boxes.reshape(*field.shape, -1).max(axis=-1))
            typical = math.sqrt(np.mean(field**2)) or 1
            field, scale = field / typical, scale * typical
        return dataclasses.replace(
            self,
            unit=self.unit * (1 if self.is_silent else scale),
            sigma=self.sigma * scale,
            gain=self.gain * scale**2,
            speckle=self.speckle * scale,
            rounding=self.rounding * method.strength,
            sigma_map=None if self.sigma_map is None else self.sigma_map * scale,
            field=field,
        )


def overlaps(side: int, width: int, distances: int) -> Array:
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
            variances = np.tensordot(variances, overlaps(side, axis.width, len(variances)), (0, 0))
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
