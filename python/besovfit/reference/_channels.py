"""Channels that vary together are denoised as principal components. Arrays have them first."""

import dataclasses
import math
from collections.abc import Sequence

import numpy as np

from besovfit._data.arrays import Array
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


def _component_map(noises: Sequence[ArrayNoise], row: Array) -> Array | None:
    """Of the component that this row of the rotation makes, if the channels' are independent."""
    variances = [
        (share * np.nan_to_num(noise.sigma_map) / noise.unit) ** 2
        for share, noise in zip(row, noises, strict=True)
        if share and noise.sigma_map is not None
    ]
    return np.sqrt(np.sum(variances, axis=0)) if variances else None


def _held(estimate: Array, y: Array, noise: ArrayNoise, method: Method) -> Array:
    """As a lone channel would be. A sample that moved beyond its reach may be a removed outlier."""
    if noise.sigma_map is None:
        return within_reach(estimate, y, noise, method)
    sigma_map = method.strength * noise.sigma_map
    held = within_reach(estimate, y, dataclasses.replace(noise, sigma_map=sigma_map), method)
    return np.where(method.removes_outliers & (sigma_map > 0), estimate, held)


def separately(y: Array, noises: Sequence[ArrayNoise], method: Method) -> Array:
    return np.array([solve(each, method, noise) for each, noise in zip(y, noises, strict=True)])


def jointly(
    y: Array,
    noises: Sequence[ArrayNoise],
    method: Method,
    rotation: Array,
    of_components: Sequence[ArrayNoise],
) -> Array:
    """`of_components` is the noise of those, but for a sigma map."""
    # A gap in any channel is one in every component.
    is_complete = ~np.isnan(y).any(axis=0)
    components = np.tensordot(rotation, list(map(_standardised, y, noises)), 1)
    components[:, ~is_complete] = np.nan

    component_noises = [
        dataclasses.replace(noise, sigma_map=_component_map(noises, row))
        for noise, row in zip(of_components, rotation, strict=True)
    ]
    rotated_back = np.tensordot(rotation.T, separately(components, component_noises, method), 1)
    result = np.array(list(map(_restored, rotated_back, noises)))
    if not method.nu:
        result = np.array([_held(result[k], y[k], n, method) for k, n in enumerate(noises)])

    # Where only some channels are missing, each is taken on its own.
    is_partial = ~is_complete & ~np.isnan(y).all(axis=0)
    return (
        np.where(is_partial, separately(y, noises, method), result) if is_partial.any() else result
    )
