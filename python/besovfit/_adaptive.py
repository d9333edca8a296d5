"""Order and thresholds from the data, for `fit` without a model. This is not in the paper."""

import math
from dataclasses import dataclass
from statistics import NormalDist

from besovfit._checks import Array
from besovfit._levels import dimensions, levels
from besovfit._seminorm import Resolution
from besovfit._tree import Differences, LevelSurvey

# Differences past this many of their standard deviations are looked at one by one.
FLOOR = 3.0
# A level's threshold lets noise make up this share of what passes (a false discovery rate),
# and is then lowered by RELIEF, because the garrote barely keeps what only just passes.
# `bench/thresholds.py` scores them on generated signals, images and volumes: this pair is within
# 0.05 dB of the best mean, and more relief would keep many more coefficients.
NOISE_SHARE = 0.3
RELIEF = 0.5
# One false difference among D on a level is a spike of D^(1/2 - 1/q) sigma / sqrt(m) in L_q. So
# noise may open a level with a chance of only D^-RARITY. Above a half, the levels' risks have a
# bounded sum for every q.
RARITY = 0.75
# Sibling cells repeat one accident of the noise, so this much weight counts as one event. On pure
# noise the largest error stops improving at 2.
ECHOES = 2.0
# A jump leaves up to this many times more energy on the finest level of one order than of the
# next. More than that is a smooth curve which the order cannot follow between the samples. At 16
# the error at the samples is unchanged on those scenes, and at 4 it is up to 0.1 dB worse.
JUMP = 16.0
# Without noise there is nothing to choose by, and cubics are what interpolation usually means.
NOISELESS_ORDER = 4
FIRST_ORDER = 3


@dataclass(frozen=True)
class Choice:
    differences: Differences
    thresholds: list[float]  # on a full cell's coefficient whose noise is sigma_k of (100)
    cost: float  # residual sum of squares plus a price on each kept dimension, over sigma^2
    finest: float  # the energy kept on the finest level, over sigma^2

    def against(self, other: "Choice") -> float:
        """The cost, with the error between the samples that `other` would avoid."""
        return self.cost + max(self.finest - JUMP * other.finest, 0)


def _level_threshold(survey: LevelSurvey, dimension: int) -> float:
    """In standard deviations; infinite for a level that holds only noise."""
    passed, supported = 0.0, 0.0
    for square, weight in reversed(survey.bins):
        passed += weight
        # Where mu are expected, noise gives j or more with a chance below (e mu / j)^j.
        allowed = NOISE_SHARE * passed * dimension ** (-RARITY / max(passed / ECHOES, 1))
        if dimension * math.erfc(math.sqrt(square / 2)) <= allowed:
            supported = passed
    if supported == 0:
        return math.inf
    return -NormalDist().inv_cdf(NOISE_SHARE * min(supported / dimension, 1) / 2) - RELIEF


def _try_order(y: Array, order: int, resolution: Resolution, threads: int) -> Choice:
    differences = Differences(y, order, threads)
    sizes = [size * differences.components for size in dimensions(y.shape, order)]
    floors = [max(FLOOR, resolution.floor(level)) for level in levels(y.shape)]
    surveys = differences.survey(resolution.unit, floors, exact_noise=True)
    thresholds, cost, finest = [0.0], sizes[0] * FLOOR**2, 0.0
    for k, level in list(enumerate(levels(y.shape)))[1:]:
        z = max(_level_threshold(surveys[k], max(sizes[k], 1)), resolution.floor(level))
        thresholds.append(z * resolution.unit / math.sqrt(level.samples))
        price = max(z + RELIEF, floors[k]) ** 2
        cost += surveys[k].bulk
        cost += sum(w * (min(square, price) - floors[k] ** 2) for square, w in surveys[k].bins)
        if sizes[k]:
            finest = sum(w * square for square, w in surveys[k].bins if square > price)
    return Choice(differences, thresholds, cost, finest)


def choose(y: Array, sigma: float, order: int | None, threads: int) -> Choice:
    resolution = Resolution.of(y, sigma)
    if sigma == 0:
        thresholds = [0.0] + [resolution.rounding] * (len(levels(y.shape)) - 1)
        return Choice(Differences(y, order or NOISELESS_ORDER, threads), thresholds, 0.0, 0.0)
    best = _try_order(y, order or FIRST_ORDER, resolution, threads)
    if order is not None:
        return best
    # The cost is close to convex in the order, so walk downhill.
    highest = (6, 5, 4)[min(y.ndim, 3) - 1]
    for candidates in range(FIRST_ORDER + 1, highest + 1), range(FIRST_ORDER - 1, 0, -1):
        for candidate in candidates:
            choice = _try_order(y, candidate, resolution, threads)
            if choice.against(best) >= best.against(choice) * (1 - 1e-12):
                break
            best = choice
        if best.differences.tree.order != FIRST_ORDER:
            break
    return best
