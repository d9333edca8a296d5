"""Channels that vary together are denoised as principal components. Arrays have them first."""

import dataclasses
import math
from collections.abc import Sequence

import numpy as np

from besovfit._data.arrays import Array
from besovfit._noise import Noise
from besovfit.reference._levels import Method
from besovfit.reference._noise import ArrayNoise
from besovfit.reference._pyramid import solve, within_reach

_ROOT = math.sqrt(3 / 8)


def _dark_signal(noise: ArrayNoise) -> float:
    """The signal at which the variance would vanish, if it kept falling."""
    return noise.offset - noise.sigma**2 / noise.gain


def _standardised(y: Array, noise: ArrayNoise) -> Array:
    """With noise of variance one: by Anscombe's square root, if it grows with the signal.

    Below no counts at all the root goes on as a line, so that nothing is lost there.
    """
    if not noise.gain:
        return y / noise.unit
    counts = (y - _dark_signal(noise)) / noise.gain
    return np.asarray(2 * np.sqrt(counts.clip(min=0) + 3 / 8) + counts.clip(max=0) / _ROOT)


def _restored(x: Array, noise: ArrayNoise) -> Array:
    """The inverse that keeps the mean of low counts: Makitalo and Foi's closed form."""
    if not noise.gain:
        return x * noise.unit
    root = x.clip(min=2 * _ROOT)
    counts = root**2 / 4 - 1 / 8 + _ROOT / 2 / root - 11 / 8 / root**2 + 5 / 4 * _ROOT / root**3
    counts += (x - root) * _ROOT
    return np.asarray(counts * noise.gain + _dark_signal(noise))


def _implied_noise(noises: Sequence[ArrayNoise], row: Array) -> ArrayNoise:
    """Of the component that this row of the rotation makes, if the channels' are independent."""
    parts = [(share, noise) for share, noise in zip(row, noises, strict=True) if share]
    variances = [
        (share * np.nan_to_num(noise.sigma_map) / noise.unit) ** 2
        for share, noise in parts
        if noise.sigma_map is not None
    ]
    correlations = [noise.correlation for _, noise in parts if noise.correlation is not None]
    return ArrayNoise(
        unit=1,
        correlation=np.mean(correlations, axis=0) if correlations else None,
        sigma_map=np.sqrt(np.sum(variances, axis=0)) if variances else None,
        is_silent=all(noise.is_silent for _, noise in parts),
    )


def separately(y: Array, noises: Sequence[ArrayNoise], method: Method) -> Array:
    return np.array([solve(each, method, noise) for each, noise in zip(y, noises, strict=True)])


def jointly(
    y: Array, noises: Sequence[ArrayNoise], method: Method, rotation: Array, measured: Noise | None
) -> Array:
    """`measured` is the noise of the components, if it is not to be implied."""
    # A gap in any channel is one in every component.
    is_complete = ~np.isnan(y).any(axis=0)
    components = np.tensordot(rotation, list(map(_standardised, y, noises)), 1)
    components[:, ~is_complete] = np.nan

    component_noises = [_implied_noise(noises, row) for row in rotation]
    if measured is not None:
        lags = [None] * len(y) if measured.correlation is None else measured.correlation
        component_noises = [
            dataclasses.replace(noise, unit=sigma or 1, correlation=lag, is_silent=not sigma)
            for noise, sigma, lag in zip(component_noises, measured.sigma, lags, strict=True)
        ]

    rotated_back = np.tensordot(rotation.T, separately(components, component_noises, method), 1)
    result = np.array(list(map(_restored, rotated_back, noises)))
    if not method.nu:
        result = np.array([within_reach(result[k], y[k], n, method) for k, n in enumerate(noises)])

    # Where only some channels are missing, each is taken on its own.
    is_partial = ~is_complete & ~np.isnan(y).all(axis=0)
    return (
        np.where(is_partial, separately(y, noises, method), result) if is_partial.any() else result
    )
