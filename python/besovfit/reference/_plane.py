"""The parent of the top level for gaps and sigma maps: a weighted least-squares plane."""

from collections.abc import Sequence

import numpy as np

from besovfit._data.arrays import Array
from besovfit._denoise.rules import Constants
from besovfit.reference._levels import Level
from besovfit.reference._weights import Weighted


def _points(samples: Weighted, levels: Sequence[Level]) -> tuple[Array, Array]:
    """The weighted mean and covariance of (position on the top level..., value), for the samples of
    the first of these levels."""
    observed = samples.precision > 0
    positions = list(samples.positions[:, observed])
    for level in levels:
        positions = [axis.position(at) for axis, at in zip(level.axes, positions, strict=True)]
    points, weights = np.array([*positions, samples.values[observed]]), samples.precision[observed]
    mean = np.average(points, axis=1, weights=weights)
    deviations = points - mean[:, None]
    return mean, deviations * weights @ deviations.T / weights.sum()


def _slope(covariance: Array, cell: Array, constants: Constants) -> Array:
    """`cell` has the sides of a sample of the points' level."""
    spread, trend, variance = covariance[:-1, :-1], covariance[:-1, -1], covariance[-1, -1]
    least = constants["least_spread"] * cell**2

    def ridge(doubt: float) -> Array:
        # The least spread leaves no slope where the points have none, and is refined away.
        slope = np.zeros(len(cell))
        for _ in range(int(constants["plane_rounds"])):
            slope = np.linalg.solve(spread + np.diag(least + doubt), trend + least * slope)
        return slope

    # The slope is carried far, so it is doubted by as much as the points are unlike a plane.
    unexplained = max(1 - ridge(0) @ trend / variance, 0) if variance > 0 else 0
    return ridge(constants["doubtful_spread"] * unexplained)


def plane(samples: Sequence[Weighted], levels: Sequence[Level], constants: Constants) -> Array:
    """On the top level. A few observed samples may share one of its cells, which then shows no
    slope, so the plane comes from the coarsest level that tells them apart."""
    top_widths = np.array([axis.width for axis in levels[-1].axes])
    for level in reversed(levels):
        mean, covariance = _points(samples[level.number], levels[level.number :])
        widths = np.array([axis.width for axis in level.axes])
        cell = widths / top_widths
        # No finer level has more to tell along an axis that has not been coarsened.
        needed = np.where(widths > 1, constants["resolved_spread"] * cell**2, -1)
        if np.linalg.eigvalsh(covariance[:-1, :-1] - np.diag(needed))[0] > 0:
            break
    offsets = np.moveaxis(np.indices(levels[-1].shape), 0, -1) - mean[:-1]
    return np.asarray(mean[-1] + offsets @ _slope(covariance, cell, constants))
