"""How smooth gridded data are, from the code that gives `fit` its radius."""

import contextlib
import math
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from besovfit import _core
from besovfit._api.backends import fit_backend
from besovfit._data import checks, passes
from besovfit._data.arrays import Array, not_finite
from besovfit._data.gaps import as_samples
from besovfit._data.layout import resolve
from besovfit._data.samples import Samples
from besovfit._data.workers import thread_count
from besovfit._fit import schedule
from besovfit._fit.differences import Differences
from besovfit._fit.model import Besov
from besovfit._fit.noise import noise_of_one, white_sigma
from besovfit._fit.seminorm import Resolution, level_norms, measure_seminorm
from besovfit._noise.stated import Sigma

# A level is clear of the noise if twice the noise would leave this share of its norm in sight.
CLEAR = 0.8
FEWEST_LEVELS = 3  # two give a slope, and a third its standard error
# No decay exceeds the order, so one that comes this close to it may have been cut short.
SATURATION = 0.3


@dataclass(frozen=True)
class Smoothness:
    """What `estimate_smoothness` found."""

    s: float
    stderr: float  # of the fitted slope: how straight the decay is, not how far s may be off
    levels: range  # those that the slope rests on
    saturated: bool  # s is near the order, which no decay exceeds, so the truth may be higher
    norms: Array = field(repr=False)  # the L_p norm of T_k in (47), for k = 0 to n - r


@contextlib.contextmanager
def _analysed(
    y: ArrayLike, sigma: Sigma, order: int, threads: int | None
) -> Iterator[tuple[Differences, Resolution]]:
    workers = thread_count(threads)
    data = as_samples(y, workers)
    if data.ndim > checks.MAX_AXES:
        raise ValueError(f"y has {data.ndim} axes, and at most {checks.MAX_AXES} are possible")
    if passes.scan(data, workers).gaps:
        raise ValueError("y has gaps (NaN or masked samples), and smoothness needs a full grid")
    try:
        backend = fit_backend(data, workers)
        noise = noise_of_one(
            sigma, Samples(data, resolve(data.shape, range(data.ndim), None)), workers
        )
        resolution = Resolution.of(data, white_sigma(data, noise, backend), workers)
        yield Differences(data, order, backend), resolution
    except _core.NotFinite:
        raise not_finite(data) from None


def seminorm(
    y: ArrayLike,
    model: Besov,
    sigma: Sigma = None,
    *,
    order: int | None = None,
    threads: int | None = None,
) -> float:
    """The Besov seminorm (37) of samples on the unit cube: the radius that `fit` would choose.

    It covers levels 0 to n - r and leaves out what noise could explain, so it errs low. For
    p other than 2 a cell's norm is that of its coefficients, which Lemma 2.1 makes equivalent.

    Parameters
    ----------
    y : array_like
        Samples on a regular grid.
    model : Besov
        Gives s and p.
    sigma : float, optional
        The noise level; 0 for exact samples. Estimated if left out.
    order, threads : int, optional
        As in `fit`.

    Examples
    --------
    >>> import numpy as np, besovfit as bf
    >>> round(bf.theory.seminorm(np.arange(4096) / 4096, bf.Besov(0.9, 2), 0), 3)  # 12^(-1/2)
    0.289
    """
    if not isinstance(model, Besov):
        raise TypeError(f"model must be a Besov(s, p), not {model!r}")
    with _analysed(y, sigma, schedule.choose_order(model, order), threads) as analysis:
        return measure_seminorm(*analysis, model.s, model.p)


def estimate_smoothness(
    y: ArrayLike, p: float, sigma: Sigma = None, *, order: int = 3, threads: int | None = None
) -> Smoothness:
    """The s at which the L_p norms of the levels fall like 2^(-ks), as in (53).

    The slope is fitted to the finer half of the levels that stand clear of the noise, since the
    coarse ones show the function's outline and not its smoothness.

    Parameters
    ----------
    y : array_like
        Samples on a regular grid.
    p : float
        The norm, above zero and possibly infinite.
    sigma : float, optional
        The noise level; 0 for exact samples. Estimated if left out.
    order : int
        Only an s below this can be seen. A higher order leaves fewer levels.
    threads : int, optional
        As in `fit`.

    Examples
    --------
    >>> import numpy as np, besovfit as bf
    >>> walk = np.random.default_rng(0).standard_normal(2**16).cumsum()
    >>> round(bf.theory.estimate_smoothness(walk, p=2).s, 1)
    0.5
    """
    p, order = Besov(1, p).p, checks.integer(order, "order", 1, checks.MAX_ORDER)
    with _analysed(y, sigma, order, threads) as (differences, resolution):
        noisier = resolution._replace(unit=2 * resolution.unit)
        norms = np.array(level_norms(differences, resolution, p))
        clear = np.flatnonzero(level_norms(differences, noisier, p) > CLEAR * norms)
    run = max(np.split(clear, np.flatnonzero(np.diff(clear) > 1) + 1), key=len)
    if len(run) < FEWEST_LEVELS:
        raise ValueError(
            f"a slope needs {FEWEST_LEVELS} levels in a row that stand clear of the noise, and y "
            f"has {len(run)}: it is too small, too noisy, or a polynomial of degree below {order}"
        )
    used = run[-max(FEWEST_LEVELS, math.ceil(len(run) / 2)) :]
    (slope, _), covariance = np.polyfit(used, np.log2(norms[used]), 1, cov=True)
    s, levels = -float(slope), range(used[0], used[-1] + 1)
    return Smoothness(s, math.sqrt(covariance[0, 0]), levels, s > order - SATURATION, norms)
