"""Channels that vary together are denoised as principal components, each with its noise.

This finds the rotation and that noise, from an excerpt's leaves. Arrays here are real, with the
channels first.
"""

import math
from typing import NamedTuple

import numpy as np

from besovfit import _core
from besovfit._data.arrays import Array, floating_type, item_of
from besovfit._noise import blind, correlation
from besovfit._noise.excerpt import Excerpt
from besovfit._noise.magnitudes import typical_noise, usual_only
from besovfit._noise.model import Components, Noise

# Channels are rotated if some pair's local differences are correlated by this much beyond chance.
# Below it the rotation gains nothing, and would carry one channel's features into the others.
LEAST_CORRELATION = 0.05
# A sample with a gap in any channel is a gap in every component, so most must have none.
LEAST_COMPLETE = 0.7
# A rotation spreads the rounding of the largest channel over all: at most this share of the noise.
MOST_ROUNDING = 0.05
# The samples of each channel that the rotation rests on.
FEW_SAMPLES = 2**15
# A component's noise is measured on fewer samples than the channels' are, so it replaces what they
# imply only if it differs by this share.
LEAST_CONTRADICTION = 0.2


class Stabiliser(NamedTuple):
    """Anscombe's square root, which gives noise that grows with the signal a variance of one."""

    gains: Array
    zeros: Array  # the signal at which the variance would vanish

    @classmethod
    def of(cls, noise: Noise) -> "Stabiliser":
        per_gain = noise.sigma / np.where(noise.gain, noise.gain, math.inf)
        return cls(noise.gain, noise.offset - noise.sigma * per_gain)

    def then(self, matrix: Array | None) -> _core.ChannelMap:
        """The root, followed by a mixing of the channels."""
        entries = [] if matrix is None else matrix.ravel().tolist()
        return _core.ChannelMap(
            gains=self.gains.tolist(), zeros=self.zeros.tolist(), matrix=entries
        )

    def applied(self, leaves: Array, matrix: Array | None = None) -> Array:
        result = np.empty(leaves.shape)
        samples, components = (array.reshape(len(leaves), -1) for array in (leaves, result))
        self.then(matrix).to_components(samples=samples, components=components)
        return result


class Whitening(NamedTuple):
    """How the channels of one item become components, and the noise of those."""

    stabiliser: Stabiliser
    matrix: Array  # from stabilised channels; noise that is independent between them becomes 1
    noise: Noise


def components(noise: Noise, excerpt: Excerpt, magnitudes: Array) -> Components:
    """Blind, given the noise that each channel was found to have by itself."""
    rotations, sigma = np.full(noise.shape + noise.shape[-1:], math.nan), np.zeros(noise.shape)
    lags = None if noise.correlation is None else np.array(noise.correlation)
    for index in np.ndindex(noise.shape[:-1]):
        stated, item = noise[index], excerpt[index].real_parts()[0]
        ranges, stabiliser = item_of(magnitudes, index)["range"], Stabiliser.of(stated)
        leaves = usual_only(item.leaves(), ranges)
        levels = np.asarray(typical_noise(stated, item, ranges))
        if (rotation := _rotation(_few(leaves), stabiliser, levels)) is not None:
            measured = _measured_noise(leaves, _implied(rotation, stated, levels))
            rotations[index], sigma[index] = rotation, measured.sigma
            if lags is not None and measured.correlation is not None:
                lags[index] = measured.correlation
    return Components(rotations, Noise(sigma, correlation=lags), noise.correlation)


def whitening(noise: Noise, excerpt: Excerpt, magnitudes: Array) -> Whitening | None:
    """For the channels of one item. None if they do not vary together."""
    known, levels = noise.components, magnitudes["noise"]
    if known and np.isnan(known.rotation).any():
        return None
    # An edit may have taken all of a channel's noise away, or given it some.
    if known and np.array_equal(known.rotation.any(axis=0), levels > 0):
        return _implied(known.rotation, noise, levels)._replace(noise=known.noise)
    leaves = usual_only(_few(excerpt.leaves()), magnitudes["range"])
    rotation = _rotation(leaves, Stabiliser.of(noise), levels)
    return None if rotation is None else _implied(rotation, noise, levels)


def _few(leaves: Array) -> Array:
    return leaves[:, :: max(1, leaves[0].size // FEW_SAMPLES)]


def _differences(leaves: Array) -> Array:
    """Half a leaf apart, where samples differ by signal even if their noise is correlated."""
    parts = [np.empty((len(leaves), 0))]
    for axis, half in ((a, n // 2) for a, n in enumerate(leaves.shape) if a > 1 and n > 1):
        along = np.moveaxis(leaves, axis, 1)
        with np.errstate(invalid="ignore"):
            parts.append((along[:, half : 2 * half] - along[:, :half]).reshape(len(leaves), -1))
    return np.concatenate(parts, axis=1)


def _principal_axes(differences: Array) -> Array | None:
    """As rows, from the strongest; or None if the channels' differences are not correlated."""
    channels, count = differences.shape
    if count < 4 * channels:  # too few for their moments to mean anything
        return None
    # Strong edges would otherwise decide alone, and they are not where noise does harm. Differences
    # of noise alone have a mean square of 2, so this evens out those above twice that.
    differences = differences / np.sqrt(4 + (differences**2).mean(axis=0))
    moments = differences @ differences.T
    spread = np.sqrt(np.diag(moments)) + np.finfo(float).tiny
    correlations = np.triu(moments / spread / spread[:, None], 1)
    chance = 5 / math.sqrt(count)  # five standard errors
    if np.abs(correlations).max() < LEAST_CORRELATION + chance:
        return None
    return np.asarray(np.linalg.eigh(moments)[1][:, ::-1].T)


def _rotation(leaves: Array, stabiliser: Stabiliser, levels: Array) -> Array | None:
    """From the noisy channels, in units of their noise, to their principal components, if any."""
    noisy = np.flatnonzero(levels > 0)
    if len(noisy) < 2:
        return None
    levels = np.where(stabiliser.gains, 1, levels)[noisy]
    few = stabiliser.applied(leaves)
    observed = np.isfinite(few)
    if observed.all(axis=0).sum() <= LEAST_COMPLETE * observed.any(axis=0).sum():
        return None
    largest = np.fmax.reduce(np.abs(few[noisy]).reshape(len(noisy), -1), axis=1)
    if (largest * np.finfo(floating_type(leaves)).eps > MOST_ROUNDING * levels).any():
        return None
    differences = _differences(few[noisy]) / levels[:, None]
    principal = _principal_axes(differences[:, np.isfinite(differences).all(axis=0)])
    if principal is None:
        return None
    rotation = np.zeros((len(leaves), len(leaves)))
    rotation[np.ix_(noisy, noisy)] = principal
    return rotation


def _implied(rotation: Array, noise: Noise, levels: Array) -> Whitening:
    """If the channels' noises are independent. A channel without noise is a component by itself."""
    stabiliser, silent = Stabiliser.of(noise), levels == 0
    matrix = rotation / np.where(silent | (stabiliser.gains != 0), 1, levels) + np.diag(silent)
    lags = noise.correlation
    if lags is not None:  # the mean of the channels that go into a component
        lags = np.tensordot((matrix != 0) / (matrix != 0).sum(axis=1, keepdims=True), lags, 1)
        at_zero = lags[(slice(None), *[slice(1)] * (lags.ndim - 1))]
        lags = np.clip(lags / at_zero, -1, 1)
    return Whitening(stabiliser, matrix, Noise(np.sign(levels), correlation=lags))


def _measured_noise(leaves: Array, implied: Whitening) -> Noise:
    """Blind, since channels may share their noise, and a camera's is coarser in chroma."""
    stabiliser, matrix, stated = implied
    if stated.correlation is None:
        rotated = stabiliser.applied(_few(leaves), matrix)
        end_to_end = rotated.reshape(len(rotated), -1, *rotated.shape[3:])
        found = blind.of_each_item(Excerpt(end_to_end.shape[1:], end_to_end), 1, white=True)
        measured = found.magnitudes[0]["noise"]
        contradicted = np.abs(measured - 1) > LEAST_CONTRADICTION
        return Noise(np.where(contradicted, measured, 1) * stated.sigma)
    sigma, lags = np.array(stated.sigma), np.array(stated.correlation)
    for k, component in enumerate(stabiliser.applied(leaves, matrix)):
        if sigma[k] and (correlated := correlation.estimate(component, expected=True)):
            law, lags[k] = correlated
            sigma[k] = law.typical
    return Noise(sigma, correlation=lags)
