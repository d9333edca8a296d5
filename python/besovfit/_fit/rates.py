"""The noise-level-aware minimax rates. They hold up to constants that the paper does not give."""

import math
from typing import overload

import numpy as np
from numpy.typing import ArrayLike

from besovfit._data import checks
from besovfit._data.arrays import Array, as_numeric
from besovfit._fit.model import Besov, check_parameters, is_primary


def _recovery_exponent(model: Besov, d: int, q: float) -> float:
    return model.s / d - max(1 / model.p - 1 / q, 0)


def _noise_exponent(model: Besov, d: int, q: float) -> float:
    if is_primary(model, d, q):
        return model.s / (2 * model.s + d)
    excess = model.s / d - 1 / model.p
    return (excess + 1 / q) / (1 + 2 * excess)


def _noise_term(log_ratio: Array, model: Besov, d: int, q: float) -> Array:
    """The second term of (19) or (162), given log(m / sigma^2) for the unit ball."""
    exponent = _noise_exponent(model, d, q)
    if not is_primary(model, d, q):
        # t log(1/t) peaks at t = 1/e, just short of the end of (162) at t = 1/2. Past that end
        # the rate is of order one, and the peak keeps it from falling as the noise grows.
        beyond = log_ratio < math.log(2) * (1 - 1e-14)
        bounded = np.minimum(np.where(beyond, 1.0, log_ratio), 1e300)  # inf - inf would be NaN
        log_ratio = bounded - np.log(bounded)
    return np.asarray(np.exp(-exponent * np.maximum(log_ratio, 0)))


def _at_least(value: ArrayLike, low: float, name: str) -> Array:
    # Through float, since a count of samples may be too large for any integer type.
    array = as_numeric(float(value) if type(value) is int else value, name)
    if array.dtype.kind == "c" or not np.all((array >= low) & np.isfinite(array)):
        raise ValueError(f"{name} must be real, finite and at least {low}, not {value!r}")
    return array.astype(np.float64)


def _plain(result: Array) -> float | Array:
    return float(result) if np.ndim(result) == 0 else result


@overload
def minimax_rate(m: float, sigma: float, model: Besov, *, d: int, q: float = 2) -> float: ...
@overload
def minimax_rate(
    m: ArrayLike, sigma: ArrayLike, model: Besov, *, d: int, q: float = 2
) -> float | Array: ...
def minimax_rate(
    m: ArrayLike, sigma: ArrayLike, model: Besov, *, d: int, q: float = 2
) -> float | Array:
    """The order of the least worst-case L_q error from `m` samples with noise `sigma`.

    This is the paper's (19), or (162) outside the primary case, scaled to the model's radius.
    `m` and `sigma` may be arrays.

    Examples
    --------
    >>> import besovfit as bf
    >>> round(bf.minimax_rate(10**6, 0.1, bf.Besov(2, 2), d=1), 6)
    0.000631
    """
    q = check_parameters(model, d, q)
    count, radius = _at_least(m, 1, "m"), model.radius or 1.0
    with np.errstate(divide="ignore"):
        log_ratio = np.log(count) - 2 * np.log(_at_least(sigma, 0, "sigma") / radius)
    recovery = count ** -_recovery_exponent(model, d, q)
    return _plain(radius * (recovery + _noise_term(log_ratio, model, d, q)))


def critical_sigma(m: ArrayLike, model: Besov, *, d: int, q: float = 2) -> float | Array:
    """The noise level at which the two terms of `minimax_rate` are equal: (20).

    Below it the error is set by the spacing of the samples, and above it by the noise.

    Examples
    --------
    >>> import besovfit as bf
    >>> round(bf.critical_sigma(100, bf.Besov(1, 2), d=1), 6)
    0.01
    """
    q = check_parameters(model, d, q)
    log_count = np.log(_at_least(m, 1, "m"))
    log_ratio = log_count * _recovery_exponent(model, d, q) / _noise_exponent(model, d, q)
    if not is_primary(model, d, q):
        # Solve x - log x = target on the branch x >= 1, by Newton's method from the right.
        target = np.maximum(log_ratio, 1.0)
        log_ratio = 2 * target
        for _ in range(40):  # at the double root x = 1, each step only halves the error
            log_ratio = log_ratio - (log_ratio - np.log(log_ratio) - target) / (
                1 - 1 / log_ratio + 1e-12
            )
    return _plain((model.radius or 1.0) * np.exp((log_count - log_ratio) / 2))


def samples_needed(error: float, sigma: float, model: Besov, *, d: int, q: float = 2) -> int:
    """The least m at which `minimax_rate` is at most `error`.

    The rate leaves out a constant, so this shows how m must grow. It is not a guarantee.

    Examples
    --------
    >>> import besovfit as bf
    >>> bf.samples_needed(0.01, 0, bf.Besov(2, 2), d=2)
    100
    """
    error, sigma = checks.number(error, "error"), checks.noise_level(sigma)
    if error <= 0:
        raise ValueError(f"error must be above zero, not {error}")

    def enough(m: int) -> bool:
        return minimax_rate(m, sigma, model, d=d, q=q) <= error

    high = 1
    while not enough(high):
        high *= 2
        if high.bit_length() > 1000:
            raise ValueError(f"an error of {error:g} would take more than 2^1000 samples")
    low = high // 2
    # Outside the primary case the rate rises a little between m = 2 sigma^2 and e sigma^2.
    dip = min(2 * (sigma / (model.radius or 1.0)) * (sigma / (model.radius or 1.0)), high)
    if 1 <= math.ceil(dip) <= high and enough(math.ceil(dip)):
        low, high = 0, math.ceil(dip)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if enough(middle) else (middle, high)
    return high
