"""Order and thresholds from the data, for `fit` without a model. This is not in the paper."""

import math
from statistics import NormalDist
from typing import NamedTuple

from besovfit import _core
from besovfit._data.arrays import Array
from besovfit._fit.backend import Backend
from besovfit._fit.differences import Differences
from besovfit._fit.levels import dimensions, levels
from besovfit._fit.seminorm import Resolution

# Differences past this many of their standard deviations are looked at one by one.
FLOOR = 3.0
# A level's threshold lets noise make up this share of what passes (a false discovery rate),
# and is then lowered by RELIEF, because the garrote barely keeps what only just passes.
# `bench/thresholds.py` scores them on generated signals, images and volumes: this pair is within
# 0.1 dB of the best mean, and more relief would keep many more coefficients.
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
# The search starts at quadratics. It ends at these orders on one, two and more axes, since the
# number of terms, and with it the time, grows as order^d.
FIRST_ORDER = 3
HIGHEST_ORDERS = (6, 5, 4)
# Costs this close differ by rounding alone, which must not decide the order.
TIE = 1e-12

_quantile = NormalDist().inv_cdf


class Choice(NamedTuple):
    differences: Differences
    thresholds: list[float]  # on a full cell's coefficient whose noise is sigma_k of (100)
    cost: float  # residual sum of squares plus a price on each kept dimension, over sigma^2
    finest: float  # the energy kept on the finest level, over sigma^2

    def against(self, other: "Choice") -> float:
        """The cost, with the error between the samples that `other` would avoid."""
        return self.cost + max(self.finest - JUMP * other.finest, 0)


def _level_threshold(squares: list[float], weights: list[float], dimension: int) -> float:
    """In standard deviations; infinite for a level that holds only noise."""
    passed = sum(weights)
    for i, square in enumerate(squares):
        # Where mu are expected, noise gives j or more with a chance below (e mu / j)^j.
        events = passed / ECHOES if passed > ECHOES else 1
        allowed = NOISE_SHARE * passed * dimension ** (-RARITY / events)
        if dimension * math.erfc(math.sqrt(square / 2)) <= allowed and passed > 0:
            return -_quantile(NOISE_SHARE * min(passed / dimension, 1) / 2) - RELIEF
        passed -= weights[i]
    return math.inf


def _try_order(
    y: Array, order: int, unit: float, rounding: list[float], backend: Backend
) -> Choice:
    """`rounding` is the core's on each level, in units of the noise."""
    differences = Differences(y, order, backend)
    sizes = [size * differences.components for size in dimensions(y.shape, order)]
    floors = [least if least > FLOOR else FLOOR for least in rounding]
    survey = differences.survey(unit, floors, _core.Variance.exact)
    thresholds, cost, finest = [0.0], sizes[0] * FLOOR**2, 0.0
    for k, level in enumerate(levels(y.shape)[1:], 1):
        squares, weights, energy, z = survey.squares[k], survey.weights[k], 0.0, math.inf
        cost += survey.bulks[k]
        if squares:
            z = max(_level_threshold(squares, weights, sizes[k] or 1), rounding[k])
            # A difference costs its z^2 if it is dropped and the price if it is kept, of which the
            # bulk has counted floor^2.
            price, counted = max(z + RELIEF, floors[k]) ** 2, floors[k] ** 2
            for i, square in enumerate(squares):
                if square > price:
                    energy += weights[i] * square
                    square = price
                cost += weights[i] * (square - counted)
        thresholds.append(z * unit / math.sqrt(level.samples))
        if sizes[k]:
            finest = energy
    return Choice(differences, thresholds, cost, finest)


def choose(y: Array, sigma: float, order: int | None, backend: Backend) -> Choice:
    resolution = Resolution.of(y, sigma, backend.threads)
    if sigma == 0:
        thresholds = [0.0] + [resolution.rounding] * (len(levels(y.shape)) - 1)
        return Choice(Differences(y, order or NOISELESS_ORDER, backend), thresholds, 0.0, 0.0)
    rounding = [resolution.floor(level) for level in levels(y.shape)]
    best = _try_order(y, order or FIRST_ORDER, resolution.unit, rounding, backend)
    if order is not None:
        return best
    # The cost is close to convex in the order, so walk downhill.
    highest = HIGHEST_ORDERS[min(y.ndim, len(HIGHEST_ORDERS)) - 1]
    for candidates in range(FIRST_ORDER + 1, highest + 1), range(FIRST_ORDER - 1, 0, -1):
        for candidate in candidates:
            choice = _try_order(y, candidate, resolution.unit, rounding, backend)
            if choice.against(best) >= best.against(choice) * (1 - TIE):
                break
            best = choice
        if best.differences.tree.order != FIRST_ORDER:
            break
    return best
