"""The Besov seminorm (37) of noisy samples."""

import math
from dataclasses import dataclass

import numpy as np

from besovfit import _checks, _core
from besovfit._checks import Array
from besovfit._levels import Level, dimensions, paper_levels
from besovfit._tree import Differences, LevelSurvey

# One noise spike on a fine level would pass for a huge seminorm. So a difference counts only
# this far past the universal threshold, where noise reaches in about one fit of 10,000.
MARGIN = 2.0
# The smaller differences count together, by their energy beyond the noise's. That is given room
# for chance, in standard deviations of a chi-square, and for a sigma that is 12% too low.
CHANCE = 6.0
MISJUDGED = 1.25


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


def _faint(survey: LevelSurvey, floor: float, noise: int, p: float) -> list[tuple[float, float]]:
    """(z^2, how many) for the signal below the floor. The noise has the energy `noise`."""
    below = survey.bulk - floor**2 * sum(count for _, count in survey.bins)
    excess = below - MISJUDGED * noise - CHANCE * (math.sqrt(2 * noise) + 2)
    if excess <= 0:
        return []
    # Of all ways to share out that energy below the floor, the one with the least l_p norm.
    square = floor**2 if p < 2 else min(excess / max(noise, 1), floor**2)
    return [(square, excess / square)]


def level_norms(differences: Differences, resolution: Resolution, p: float) -> list[float]:
    """For k = 0 to n - r, the L_p norm of T_k in (47), from what stands clear of the noise.

    The norm of a cell's polynomial is that of its coefficients, as Lemma 2.1 allows. The entry
    for level 0 is zero: a seminorm ignores polynomials.
    """
    shape, order = differences.tree.shape, differences.tree.order
    levels, m = paper_levels(shape, order), math.prod(shape)
    counts = dimensions(shape, order)[: len(levels)]
    floors = [
        max(math.sqrt(2 * math.log(count + 1)) + MARGIN, resolution.floor(level))
        for level, count in zip(levels, counts, strict=True)
    ]
    surveys = differences.survey(resolution.unit, floors, exact_noise=False)
    norms = []
    for level, survey, floor, count in zip(levels, surveys, floors, counts, strict=True):
        sizes, norm = survey.bins, 0.0
        if resolution.floor(level) < 1:  # or else the small differences are rounding
            sizes = _faint(survey, floor, count * differences.components, p) + sizes
        if sizes:
            top = sizes[-1][0]
            total = sum(number * (square / top) ** (p / 2) for square, number in sizes)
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
