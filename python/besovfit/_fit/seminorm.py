"""The Besov seminorm (37) of noisy samples."""

import functools
import math
from typing import NamedTuple

import numpy as np

from besovfit import _core
from besovfit._data import passes
from besovfit._data.arrays import Array, Shape, floating_type, real_parts, subsample
from besovfit._fit.differences import Differences
from besovfit._fit.levels import Level, dimensions, paper_levels

# One noise spike on a fine level would pass for a huge seminorm. So a difference counts only
# this far past the universal threshold, where noise reaches in about one fit of 10,000.
MARGIN = 2.0
# The smaller differences count together, by their energy beyond the noise's. That is given room
# for chance, in standard deviations of a chi-square, and for a sigma that is 12% too low.
CHANCE = 6.0
MISJUDGED = 1.25
# The core's sums are good to a few roundings of the largest sample.
CORE_ROUNDING = 4 * math.ulp(1.0)
# The core divides by the unit, so its inverse must be finite.
LEAST_UNIT = 1e-300


class Resolution(NamedTuple):
    """The least difference that means anything."""

    unit: float  # the noise level, or failing that the rounding of the samples
    rounding: float  # of the core's sums, on a coefficient under (39)

    @classmethod
    def of(cls, y: Array, sigma: float, threads: int, few: Array | None = None) -> "Resolution":
        # Only the order of magnitude matters, which a few samples give.
        few = np.asarray(subsample(y, y.ndim)) if few is None else few
        size = _magnitude(few, 1) or _magnitude(y, threads) or 1.0
        if not math.isfinite(size) or np.isnan(few).any():
            raise _core.NotFinite
        precision = float(np.finfo(floating_type(y)).eps)
        # A few huge samples do not make the rounding of the others any coarser.
        usual = size
        if precision * size > sigma > 0:
            usual = min(size, _core.unusual_distance * float(np.median(np.abs(few))))
        return cls(max(sigma, precision * usual, LEAST_UNIT), CORE_ROUNDING * size)

    def floor(self, level: Level) -> float:
        """The core's rounding on a level, in the units of a survey."""
        return self.rounding * math.sqrt(level.samples) / self.unit


def _magnitude(y: Array, threads: int) -> float:
    """A bound on the size of any sample that is not a gap."""
    total = 0.0
    for part in real_parts(y):
        found = passes.scan(part, threads)
        total += max(found.high, -found.low, 0)
    return total


class _Reach(NamedTuple):
    """What noise alone may give on one level."""

    largest: float  # z
    dimension: int
    energy: float  # the sum of z^2


@functools.lru_cache(maxsize=256)
def _reaches(shape: Shape, order: int, components: int) -> tuple[_Reach, ...]:
    """For levels 0 to n - r."""
    return tuple(
        _Reach(
            math.sqrt(2 * math.log(count + 1)) + MARGIN,
            count * components,
            MISJUDGED * count * components + CHANCE * (math.sqrt(2 * count * components) + 2),
        )
        for count in dimensions(shape, order)[: len(paper_levels(shape, order))]
    )


def _power_sum(squares: list[float], counts: list[float], p: float) -> float:
    """The sum of |z|^p in units of the largest, which comes last, so that no p overflows."""
    return sum(
        n * (square / squares[-1]) ** (p / 2) for square, n in zip(squares, counts, strict=True)
    )


def level_norms(differences: Differences, resolution: Resolution, p: float) -> list[float]:
    """For k = 0 to n - r, the L_p norm of T_k in (47), from what stands clear of the noise.

    The norm of a cell's polynomial is that of its coefficients, as Lemma 2.1 allows. The entry
    for level 0 is zero: a seminorm ignores polynomials.
    """
    shape, order = differences.tree.shape, differences.tree.order
    levels, m = paper_levels(shape, order), math.prod(shape)
    reaches = _reaches(shape, order, differences.components)
    floors = [reach.largest for reach in reaches]
    if resolution.floor(levels[0]) > MARGIN:  # rounding is largest at the root
        floors = [max(z, resolution.floor(level)) for level, z in zip(levels, floors, strict=True)]
    survey = differences.survey(resolution.unit, floors)
    norms = []
    for level, floor, reach, bulk, squares, counts in zip(
        levels, floors, reaches, *survey, strict=True
    ):
        excess = bulk - reach.energy - sum(counts) * floor * floor
        if excess > 0 and resolution.floor(level) < 1:  # or else the excess may be rounding
            # Of all ways to share it out below the floor, the one with the least l_p norm.
            square = floor**2 if p < 2 else min(excess / max(reach.dimension, 1), floor**2)
            squares, counts = [square, *squares], [excess / square, *counts]
        norm = 0.0
        if squares:
            share = _power_sum(squares, counts, p) * level.samples / m
            norm = math.sqrt(squares[-1] / level.samples) * share ** (1 / p)
        norms.append(resolution.unit * norm)
    return norms


def measure_seminorm(differences: Differences, resolution: Resolution, s: float, p: float) -> float:
    """The least M with dist(f, S_k) <= M 2^(-ks) on every level that the samples resolve."""
    norms = level_norms(differences, resolution, p)
    levels = paper_levels(differences.tree.shape, differences.tree.order)
    # The finer T_j are orthogonal, so for p = 2 this tail is the distance from S_k itself.
    tail = largest = 0.0
    for k in range(len(levels) - 1, 0, -1):
        if norms[k] or tail:
            tail = math.hypot(tail, norms[k])
            largest = max(largest, tail / math.pow(levels[k - 1].width, s))
    return largest
