"""The error that the engine itself leaves, when it is told some multiple of the true noise."""

import numpy as np
from noise_atoms import LAGS
from noise_kinds import Measured

from besovfit import Noise, denoise

# The assumed variance over the true one, in bits. The steps are 1.
STRENGTHS = np.arange(-5.0, 3)
# In one draw of n samples, the logarithm of the error strays by about this over the root of n.
CHANCE = 0.7
# Derivatives gain from knowing of a staircase, so it counts unless it adds more than this to that
# logarithm.
FOR_A_STAIRCASE = 0.1


def _correlation(errors: np.ndarray) -> np.ndarray:
    """Of one draw. Both windows fall smoothly to nothing, so that a steep spectrum stays so."""
    tapered, lags = errors * np.hanning(errors.size), np.arange(min(LAGS[1], errors.size))
    products = np.array([tapered[lag:] @ tapered[: errors.size - lag] for lag in lags])
    return products / products[0] * np.exp(-10 * (lags / lags.size) ** 2)


def errors_by_strength(
    y: np.ndarray, data: Measured, least_error: float
) -> tuple[np.ndarray, bool]:
    """The logarithm of the engine's error over the input's, less what chance may add to it; and
    whether it should be told of a staircase. `y` is the data with their gaps. The errors
    are NaN without noise, and for images whose noise is correlated."""
    errors, count, seen = data.y - data.clean, len(STRENGTHS), ~np.isnan(y)
    if not data.variance.any() or (data.is_coloured and (y.ndim > 1 or not errors[1:-1].any())):
        return np.full(count, np.nan), False
    mean, stated = data.variance.mean(), {}
    if np.ptp(data.variance):
        stated["profile"] = np.broadcast_to(np.sqrt(data.variance / mean), (count, *y.shape))
    if data.is_coloured:
        stated["correlation"] = np.tile(_correlation(errors), (count, 1))
    copies, axes = np.broadcast_to(y, (count, *y.shape)), tuple(range(1, y.ndim + 1))
    before = np.mean(errors[seen] ** 2) + least_error

    def logarithms(rounding: float) -> np.ndarray:
        noise = Noise(np.sqrt(mean * 2**STRENGTHS), rounding=rounding, **stated)
        results = denoise(copies, noise, axes=axes, threads=1)
        after = np.mean((results[:, seen] - data.clean[seen]) ** 2, axis=1) + least_error
        return np.log(after / before) - CHANCE / np.sqrt(seen.sum())

    plain = logarithms(0)
    if not data.rounding:
        return plain, False
    stepped = logarithms(data.rounding)
    is_stepped = (stepped < plain + FOR_A_STAIRCASE)[STRENGTHS == 0].item()
    return stepped if is_stepped else plain, is_stepped
