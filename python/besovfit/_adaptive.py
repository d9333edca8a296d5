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
# Both are the best round values over generated signals and scenes.
NOISE_SHARE = 0.1
RELIEF = 0.5
# Without noise there is nothing to choose by, and cubics are what interpolation usually means.
NOISELESS_ORDER = 4
FIRST_ORDER = 3


@dataclass(frozen=True)
class Choice:
    differences: Differences
    thresholds: list[float]  # on a full cell's coefficient whose noise is sigma_k of (100)
    cost: float  # residual sum of squares plus a price on each kept dimension, over sigma^2


def _level_threshold(survey: LevelSurvey, dimension: int) -> float:
    """In standard deviations; infinite for a level that holds only noise."""
    passed, supported = 0.0, 0.0
    for square, weight in reversed(survey.bins):
        passed += weight
        if dimension * math.erfc(math.sqrt(square / 2)) <= NOISE_SHARE * passed:
            supported = passed
    if supported == 0:
        return math.inf
    return -NormalDist().inv_cdf(NOISE_SHARE * min(supported / dimension, 1) / 2) - RELIEF


def _try_order(y: Array, order: int, resolution: Resolution, threads: int) -> Choice:
    differences = Differences(y, order, threads)
    sizes = [size * differences.components for size in dimensions(y.shape, order)]
    floors = [max(FLOOR, resolution.floor(level)) for level in levels(y.shape)]
    surveys = differences.survey(resolution.unit, floors, exact_noise=True)
    thresholds, cost = [0.0], sizes[0] * FLOOR**2
    for k, level in list(enumerate(levels(y.shape)))[1:]:
        z = max(_level_threshold(surveys[k], max(sizes[k], 1)), resolution.floor(level))
        thresholds.append(z * resolution.unit / math.sqrt(level.samples))
        price = max(z + RELIEF, floors[k]) ** 2
        cost += surveys[k].bulk
        cost += sum(w * (min(square, price) - floors[k] ** 2) for square, w in surveys[k].bins)
    return Choice(differences, thresholds, cost)


def choose(y: Array, sigma: float, order: int | None, threads: int) -> Choice:
    resolution = Resolution.of(y, sigma)
    if sigma == 0:
        thresholds = [0.0] + [resolution.rounding] * (len(levels(y.shape)) - 1)
        return Choice(Differences(y, order or NOISELESS_ORDER, threads), thresholds, 0.0)
    best = _try_order(y, order or FIRST_ORDER, resolution, threads)
    if order is not None:
        return best
    # The cost is close to convex in the order, so walk downhill.
    highest = (6, 5, 4)[min(y.ndim, 3) - 1]
    for candidates in range(FIRST_ORDER + 1, highest + 1), range(FIRST_ORDER - 1, 0, -1):
        for candidate in candidates:
            choice = _try_order(y, candidate, resolution, threads)
            if choice.cost >= best.cost * (1 - 1e-12):
                break
            best = choice
        if best.differences.tree.order != FIRST_ORDER:
            break
    return best
