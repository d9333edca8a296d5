"""Values that are a cubic to rounding, which then is the fit wherever the sites leave room."""

import functools
import math

import numpy as np

from besovfit._data.arrays import Array
from besovfit._fit.scattered.placement import ORDER

# Any values are a polynomial with as many terms. This many more sites show that it is no accident.
SPARE_SITES = 2
# Combinations of terms that the sites show less than this are left out, as across a line of sites.
RCOND = 1e-10

_NODES = np.linspace(0, 1, ORDER)
# From a cubic's values at the nodes to the coefficients of the B-splines of one cell.
_TO_SPLINES = np.linalg.inv(
    [
        [math.comb(ORDER - 1, k) * t**k * (1 - t) ** (ORDER - 1 - k) for k in range(ORDER)]
        for t in _NODES
    ]
)


def _legendre(x: Array) -> Array:
    return np.asarray(np.polynomial.legendre.legvander(2 * x - 1, ORDER - 1))


def exact(
    places: Array, values: Array, box: Array, tolerance: float, *, is_noisy: bool
) -> Array | None:
    """The B-splines' coefficients on a box, for the lowest degree that fits, if one does.

    The places are within the unit cube. Without noise, a plane that stays near the values needs no
    spare sites.
    """
    d = places.shape[1]
    terms = functools.reduce(
        lambda a, b: (a[:, :, None] * b[:, None]).reshape(len(a), -1), map(_legendre, places.T)
    )
    degrees = np.indices((ORDER,) * d).sum(axis=0).ravel()

    def fitted(degree: int) -> tuple[Array, int] | None:
        factors, used = np.zeros(len(degrees)), terms[:, degrees <= degree]
        factors[degrees <= degree], _, rank, _ = np.linalg.lstsq(used, values, rcond=RCOND)
        return (factors, int(rank)) if np.abs(terms @ factors - values).max() <= tolerance else None

    tried = [*range(ORDER), degrees.max()]
    if not fitted(tried[-1]):
        return None
    degree, (factors, rank) = next((k, found) for k in tried if (found := fitted(k)))
    splines = factors.reshape((ORDER,) * d)
    for low, high in box:
        splines = np.tensordot(
            splines, _TO_SPLINES @ _legendre(low + (high - low) * _NODES), (0, 1)
        )
    is_tame = np.abs(splines - np.mean(values)).max() <= 2 * np.ptp(values)
    is_shown = len(np.unique(places, axis=0)) >= rank + SPARE_SITES
    return (
        splines.ravel()
        if degree == 0 or is_shown or (degree == 1 and is_tame and not is_noisy)
        else None
    )
