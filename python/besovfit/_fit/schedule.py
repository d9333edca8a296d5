"""The paper's thresholds, from section 5.1, and its Step 0."""

import math

from besovfit._data import checks
from besovfit._data.arrays import Shape
from besovfit._fit.levels import paper_levels
from besovfit._fit.model import Besov, is_primary, least_order

# The default beta lies this far above d/2, or this share of the way up its interval if that is
# lower. Near d/2 the thresholds let much noise through; `bench/beta.py` measures it.
BETA_ABOVE_LEAST = 3.0
BETA_SHARE = 0.9


def choose_order(model: Besov, order: int | None) -> int:
    least = least_order(model)
    if least > checks.MAX_ORDER:
        raise ValueError(
            f"s = {model.s:g} needs polynomials of order {least}, and the highest is "
            f"{checks.MAX_ORDER}: s must be below {checks.MAX_ORDER}"
        )
    if order is None:
        return least
    order = checks.integer(order, "order", 1, checks.MAX_ORDER)
    if order < least:
        raise ValueError(f"order must be above s = {model.s:g}, so at least {least}, not {order}")
    return order


def choose_beta(model: Besov, d: int, q: float, beta: float | None) -> float | None:
    """A beta inside the interval of (105), or None outside the primary case."""
    if not is_primary(model, d, q):
        if beta is None:
            return None
        raise ValueError(
            f"beta exists only in the primary case q < p + 2sp/d, condition (11); here q = {q:g} "
            f"and p + 2sp/d = {model.p + 2 * model.s * model.p / d:g}"
        )
    high = model.s * model.p / (q - model.p) if q > model.p else math.inf
    if beta is None:
        return d / 2 + min(BETA_ABOVE_LEAST, BETA_SHARE * (high - d / 2))
    beta = checks.number(beta, "beta")
    if not d / 2 < beta < high:
        raise ValueError(
            f"beta must satisfy d/2 < beta < sp/(q - p), here {d / 2:g} < beta < {high:g}, "
            f"not {beta:g}"
        )
    return beta


def _snapped(exponent: float) -> float:
    """Round inputs meet (104) with equality, and a logarithm's rounding must not hide that."""
    return round(exponent) if abs(exponent - round(exponent)) < 1e-13 else exponent


def thresholds(
    shape: Shape, sigma: float, model: Besov, beta: float | None, order: int
) -> list[float]:
    """For levels 0 to n - r: the threshold on a full cell's coefficients, in the data's units."""
    levels = paper_levels(shape, order)
    if sigma == 0:
        return [0.0] * len(levels)
    s, d, m, radius = model.s, len(shape), math.prod(shape), model.radius or 1.0
    log2_ratio = math.log2(m) + 2 * (math.log2(radius) - math.log2(sigma))  # of m / sigma^2
    if _snapped(log2_ratio) <= 0:  # Step 0
        return [math.inf] * len(levels)

    if beta is None:
        # Ours: sigma_k sqrt(log(m / sigma^2)), with room for the number of cells on the level.
        return [0.0] + [
            sigma * math.sqrt(2 * (log2_ratio * math.log(2) + math.log(m / samples)) / samples)
            for samples in (level.samples for level in levels[1:])
        ]

    # On the paper's grid the root's width is 1 and a full cell holds m 2^(-kd) samples, which
    # makes these (104) and (105). On other shapes they go by the cells' true size.
    root = math.log2(levels[0].width)
    last_whole = max(math.floor(_snapped(log2_ratio / (2 * s + d) + root)) + 1, 0)  # k*
    result = [0.0] * min(last_whole + 1, len(levels))
    for k in range(last_whole + 1, len(levels)):
        exponent = (root - last_whole) * s + beta * (k - last_whole)
        shortfall = levels[k].side ** d / levels[k].samples
        # Past 2^1023 a power of floats raises, and nothing is kept long before.
        result.append(radius * 2 ** min(exponent, 1000) * math.sqrt(shortfall))
    return result
