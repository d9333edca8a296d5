"""The worst-case risk (5) of an estimator, by seeded Monte Carlo."""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from besovfit._data import checks
from besovfit._data.arrays import Array, as_numeric
from besovfit._data.workers import Progress, counting
from besovfit._fit.model import Besov, norm_index
from besovfit.theory._bumps import Function, on_grid
from besovfit.theory._error import distance, weighted_norm
from besovfit.theory._functions import grid_side, hard_cases

Estimator = Callable[[Array, float], Function | Array]
Sampler = Callable[[np.random.Generator, tuple[int, ...]], Array]

# Each has mean zero and variance one.
NOISES: dict[str, Sampler] = {
    "gaussian": lambda rng, shape: rng.standard_normal(shape),
    "signs": lambda rng, shape: 2.0 * rng.integers(2, size=shape) - 1,
    "uniform": lambda rng, shape: rng.uniform(-math.sqrt(3), math.sqrt(3), shape),
}
# One draw picks the worst function for every this many that measure it, up to a limit.
DRAWS_PER_PILOT, MOST_PILOTS = 8, 16


@dataclass(frozen=True)
class Study:
    """What `risk` measured. The arrays have the shape to which m and sigma broadcast."""

    m: Array
    sigma: Array
    d: int
    q: float
    errors: Array = field(repr=False)  # with a last axis over the draws
    worst: Array = field(repr=False)  # the function that they belong to

    @property
    def mean(self) -> Array:
        """The risk: the mean error on the worst function."""
        return np.asarray(self.errors.mean(axis=-1))

    @property
    def stderr(self) -> Array:
        """The standard error of `mean`."""
        return np.asarray(self.errors.std(axis=-1, ddof=1) / math.sqrt(self.errors.shape[-1]))

    def exponent(self, against: ArrayLike | None = None) -> tuple[float, float]:
        """The a of risk = C against^a by least squares, and its Monte Carlo standard error.

        By default `against` is sigma^2 / m, or 1 / m if there is no noise.
        """
        if against is None:
            against = (self.sigma**2 if self.sigma.any() else 1) / self.m
        base = np.broadcast_to(against, self.m.shape)
        if not (np.all(base > 0) and np.all(self.mean > 0) and np.ptp(base) > 0):
            raise ValueError(
                "an exponent needs two or more different points, with risks above zero and "
                "with sigma zero at all of them or at none"
            )
        x = np.log(base) - np.log(base).mean()
        weights = x / np.sum(x * x)
        spread = np.linalg.norm((weights * self.stderr / self.mean).ravel())
        return float(np.sum(weights * np.log(self.mean))), float(spread)


@dataclass(frozen=True)
class _Trial:
    """One estimator at one m and sigma."""

    estimator: Estimator
    shape: tuple[int, ...]
    sigma: float
    q: float
    budget: int | None

    def error(self, function: Function, clean: Array, noise: Array) -> float:
        result = self.estimator(clean + self.sigma * noise, self.sigma)
        if callable(result):
            return distance(result, function, self.shape, self.q, None, self.budget)
        if np.shape(result) != self.shape:
            raise ValueError(
                f"the estimator must return a function or an array of shape {self.shape}, "
                f"not a {type(result).__name__} of shape {np.shape(result)}"
            )
        return weighted_norm(result - clean, 1 / clean.size, self.q)

    def samples(self, function: Function) -> Array:
        return on_grid(function, self.shape[0], len(self.shape))

    def worst(self, functions: Sequence[Function], noises: list[Array]) -> Function:
        def total(function: Function) -> float:
            clean = self.samples(function)
            return sum(self.error(function, clean, noise) for noise in noises)

        return max(functions, key=total)


def _candidates(target: Function | Sequence[Function]) -> list[Function]:
    functions = list(target) if isinstance(target, Sequence) else [target]
    if not functions or not all(map(callable, functions)):
        raise TypeError(f"target must be a Besov, a function or a list of them, not {target!r}")
    return functions


def risk(
    estimator: Estimator,
    target: Besov | Function | Sequence[Function],
    m: ArrayLike,
    sigma: ArrayLike,
    *,
    d: int,
    q: float = 2,
    repeats: int = 8,
    noise: str | Sampler = "gaussian",
    seed: int = 0,
    budget: int | None = 2048,
    progress: Progress = False,
) -> Study:
    """The mean L_q error of an estimator on the worst of some functions, over m and sigma.

    Pilot draws pick the worst function at each point and fresh draws measure it, so the choice
    does not inflate the mean. With one seed, all estimators meet the same noise.

    Parameters
    ----------
    estimator : callable
        ``estimator(y, sigma)`` returns an `Estimate` or another function of points, which is
        scored over the whole unit cube, or an array like `y`, which is scored at the samples.
    target : Besov, callable or list of callables
        The functions to be estimated. A model stands for its `hard_cases` at each point.
    m, sigma : array_like
        The number of samples on the grid (14), and the noise level. They broadcast together.
    d, q
        The number of axes, and the norm of the error.
    repeats : int
        Draws at each point, two or more. Where sigma is 0 one draw stands for them all.
    noise : {"gaussian", "signs", "uniform"} or callable
        Or ``noise(rng, shape)``, which is multiplied by sigma.
    seed : int
    budget : int or None
        As in `lq_error`.
    progress : bool or callable
        True draws a bar on standard error; a function is called with the fraction done.

    Examples
    --------
    >>> import besovfit as bf
    >>> model = bf.Besov(1, 2, radius=1)
    >>> paper = lambda y, sigma: bf.fit(y, sigma, model=model)
    >>> study = bf.theory.risk(paper, model, [2**8, 2**11, 2**14], 0.1, d=1)
    >>> round(study.exponent()[0], 1)  # s / (2s + d)
    0.3
    """
    d, q = checks.integer(d, "d", 1, checks.MAX_AXES), norm_index(q)
    repeats, seed = checks.integer(repeats, "repeats", 2), checks.integer(seed, "seed", 0)
    budget = None if budget is None else checks.integer(budget, "budget", 1)
    if not callable(estimator):
        raise TypeError(f"estimator must be callable as estimator(y, sigma), not {estimator!r}")
    if not callable(noise) and noise not in NOISES:
        raise ValueError(f"noise must be one of {', '.join(NOISES)} or a function, not {noise!r}")
    sampler = noise if callable(noise) else NOISES[noise]
    counts, sigmas = np.broadcast_arrays(as_numeric(m, "m"), as_numeric(sigma, "sigma"))
    trials = [
        _Trial(estimator, (grid_side(count, d),) * d, checks.noise_level(deviation), q, budget)
        for count, deviation in zip(counts.flat, sigmas.flat, strict=True)
    ]
    errors, worst = np.empty((len(trials), repeats)), np.empty(len(trials), object)
    with counting(progress, int(counts.sum()) * repeats) as advance:
        for i, trial in enumerate(trials):
            size = math.prod(trial.shape)
            if isinstance(target, Besov):
                functions: Sequence[Function] = hard_cases(target, size, trial.sigma, d=d, q=q)
            else:
                functions = _candidates(target)
            draw = functools.partial(sampler, np.random.default_rng([seed, i]), trial.shape)
            worst[i] = functions[0]
            if len(functions) > 1:
                pilots = (
                    min(math.ceil(repeats / DRAWS_PER_PILOT), MOST_PILOTS) if trial.sigma else 1
                )
                worst[i] = trial.worst(functions, [draw() for _ in range(pilots)])
            clean = trial.samples(worst[i])
            for j in range(repeats):
                fresh = trial.sigma > 0 or j == 0
                errors[i, j] = trial.error(worst[i], clean, draw()) if fresh else errors[i, 0]
                if advance:
                    advance(size)
    shape = counts.shape
    return Study(
        counts.copy(),
        sigmas.astype(float),
        d,
        q,
        errors.reshape(*shape, repeats),
        worst.reshape(shape),
    )
