"""A whole signal as one smooth curve: Gaussian processes on a level with a few dozen samples.

Under each of them the signal is any straight line plus a random function. The smooth processes have
a Gaussian covariance. The rough ones stand for all that is better left to the leaves.
"""

import math
from typing import NamedTuple

import numpy as np

from besovfit._data.arrays import Array
from besovfit._denoise.rules import Constants

# cpp/denoise/plan/smooth_model.cpp gives the reasons for these.
LEAST_SAMPLES, TERMS, SIZES = 32, 20, 12
COVARIANCES = (0.125, 16), (0.23, 14), (0.45, 10), (1.2, 7)  # length, and modes
VARIANCES = np.geomspace(5, 1e9, SIZES)
ROUGHNESSES = (2, np.geomspace(1.5, 6000, SIZES)), (4, np.geomspace(1.5, 190, SIZES))  # power, cuts


class Curve(NamedTuple):
    share: float  # with which it takes the place of the leaves' estimate
    values: Array
    derivative: Array  # per sample of level 0


def _terms(t: Array, nu: int) -> Array:
    """(t, term): a derivative of the powers up to the fourth, and of cosines."""
    powers = [math.perm(j, nu) * (t - 0.5) ** max(j - nu, 0) for j in range(5)]
    waves = (w**nu * np.cos(w * t + nu * np.pi / 2) for w in np.pi * np.arange(1, TERMS - 4))
    return np.stack([*powers, *waves], axis=1)


def _cell_means(n: int, width: int, nu: int) -> Array:
    """By Gauss's rule with two nodes, of which the outermost are at 0 and 1."""
    half = math.sqrt((width**2 - 1) / 12)
    span = (n - 1) * width + 2 * half
    left, right = (_terms((np.arange(n) * width + half + d) / span, nu) for d in (-half, half))
    return np.asarray((left + right) / 2 / span**nu)


def _prior(length: float, modes: int) -> Array:
    """(term, mode): the coefficients are this times unit normal numbers."""
    t = np.linspace(0, 1, 2 * TERMS)
    variances, shapes = np.linalg.eigh(np.exp(-(((t[:, None] - t) / length) ** 2) / 2))
    factor = shapes[:, -modes:] * np.sqrt(variances[-modes:])
    return np.asarray(np.linalg.lstsq(_terms(t, 0), factor, rcond=None)[0])


def _within(value: float, limit: float) -> float:
    return float(np.clip(2 - 2 * value / limit, 0, 1))


def _posterior(design: Array, y: Array, observed: int) -> tuple[Array, float, float]:
    """For samples with unit noise: the coefficients, the chance of a smooth process, and the mean
    square that a cubic leaves. Log likelihoods are over that of noise alone."""
    q, r = np.linalg.qr(design)
    parts = q.T @ y
    rest, others = np.sum((y - q @ parts) ** 2), max(observed - TERMS, 0)
    smooth, means = [], []
    for length, modes in COVARIANCES:
        prior = _prior(length, modes)[2:]
        left, singular, right = np.linalg.svd(r[2:, 2:] @ prior, full_matrices=False)
        seen = left.T @ parts[2:]
        for variance in VARIANCES / np.linalg.norm(singular**2):
            v = variance * singular**2
            smooth.append(np.sum(seen**2 * v / (1 + v) - np.log1p(v)) / 2)
            means.append(prior @ right.T @ (seen * variance * singular / (1 + v)))

    rough, known = [], min(observed, TERMS)
    squares, counts = np.append(parts[2:known] ** 2, rest), np.append(np.ones(known - 2), others)
    frequencies = np.append(np.arange(2, known) - 0.5, math.sqrt(TERMS * (TERMS + others)))
    for power, cuts in ROUGHNESSES:
        for v in (cuts[:, None] / frequencies) ** power:
            rough.append(np.sum(squares * v / (1 + v) - counts * np.log1p(v)) / 2)

    weights = np.exp(np.array(smooth) - max(smooth))
    curved = weights @ np.array(means) / weights.sum()
    line = np.linalg.solve(r[:2, :2], parts[:2] - r[:2, 2:] @ curved)
    against = np.exp(np.minimum(np.array(rough) - max(smooth), 100)).mean()
    chance = weights.mean() / (weights.mean() + against)
    return np.append(line, curved), chance, np.sum(squares[2:]) / (observed - 4)


def curve(
    samples: Array,
    precisions: Array,
    variances: Array,
    estimate: Array,
    width: int,
    nu: int,
    constants: Constants,
) -> Curve:
    """A sample has the variance `variances / precisions`. `estimate` is that of the leaves."""
    n, observed = len(samples), int(np.count_nonzero(precisions))
    if observed < constants["fewest_smoothed"]:
        return Curve(0, estimate, 0 * estimate)
    terms, unit, roots = _cell_means(n, width, 0), math.sqrt(variances.mean()), np.sqrt(precisions)
    design, datum = terms * roots[:, None], np.median(estimate)
    coefficients, chance, off_cubic = _posterior(design, (samples - datum) * roots / unit, observed)
    values = datum + unit * terms @ coefficients

    misfit = np.sum(((samples - values) ** 2 - (samples - estimate) ** 2) * precisions / variances)
    spread = terms[:, :4] @ np.linalg.pinv(design[:, :4])
    leverage = np.max(np.sum(spread**2, axis=1)) * precisions.sum() / observed
    share = (
        max(chance - constants["least_smooth_chance"], 0)
        * _within(misfit, constants["most_smooth_misfit"])
        * _within(leverage, constants["most_smooth_leverage"])
        * (1 - _within(off_cubic, constants["exact_cubic"]))
    )
    return Curve(share, values, unit * _cell_means(n, width, nu) @ coefficients)
