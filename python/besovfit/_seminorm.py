"""The Besov seminorm (37) of noisy samples."""

import math
from dataclasses import dataclass

import numpy as np

from besovfit import _checks, _core
from besovfit._checks import Array
from besovfit._levels import Level, dimensions, paper_levels
from besovfit._tree import Differences

# One noise spike on a fine level would pass for a huge seminorm. So a difference counts only
# this far past the universal threshold, where noise reaches in about one fit of 10,000.
MARGIN = 2.0


@dataclass(frozen=True)
class Resolution:
    """The least difference that means anything."""

    unit: float  # the noise level, or failing that the rounding of the samples
    rounding: float  # of the core's own sums, on a coefficient under (39)

    @classmethod
    def of(cls, y: Array, sigma: float) -> "Resolution":
        # Only the order of magnitude matters, which a few thousand samples give.
        size = _magnitude(_checks.subsample(y, y.ndim)) or _magnitude(y) or 1.0
        if not math.isfinite(size):
            raise _core.NotFinite
        precision = float(np.finfo(_checks.result_type(y)).eps)
        return cls(max(sigma, precision * size, 1e-300), 4 * math.ulp(1.0) * size)

    def floor(self, level: Level) -> float:
        """The core's rounding on a level, in the units of a survey."""
        return self.rounding * math.sqrt(level.samples) / self.unit


def _magnitude(y: Array) -> float:
    return sum(max(float(part.max()), -float(part.min())) for part in _checks.components(y))


def level_norms(differences: Differences, resolution: Resolution, p: float) -> list[float]:
    """For k = 0 to n - r, the L_p norm of T_k in (47), from what stands clear of the noise.

    The norm of a cell's polynomial is that of its coefficients, as Lemma 2.1 allows. The entry
    for level 0 is zero: a seminorm ignores polynomials.
    """
    shape, order = differences.tree.shape, differences.tree.order
    levels, m = paper_levels(shape, order), math.prod(shape)
    floors = [
        max(math.sqrt(2 * math.log(count + 1)) + MARGIN, resolution.floor(level))
        for level, count in zip(levels, dimensions(shape, order), strict=False)
    ]
    surveys = differences.survey(resolution.unit, floors, exact_noise=False)
    norms = []
    for level, survey in zip(levels, surveys, strict=True):
        norm = 0.0
        if survey.bins:
            top = survey.bins[-1][0]
            total = sum(count * (square / top) ** (p / 2) for square, count in survey.bins)
            norm = math.sqrt(top / level.samples) * (total * level.samples / m) ** (1 / p)
        norms.append(resolution.unit * norm)
    return norms


def seminorm(differences: Differences, resolution: Resolution, s: float, p: float) -> float:
    """The least M with dist(f, S_k) <= M 2^(-ks) on every level that the samples resolve."""
    norms = level_norms(differences, resolution, p)
    levels = paper_levels(differences.tree.shape, differences.tree.order)
    # The finer T_j are orthogonal, so for p = 2 this tail is the distance from S_k itself.
    return max(
        math.hypot(*norms[k + 1 :]) / math.pow(level.width, s) for k, level in enumerate(levels)
    )
