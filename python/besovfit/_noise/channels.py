"""Channels that vary together are denoised as principal components, each with noise of its own.

Arrays here are real, with the channels first.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from besovfit._data.arrays import Array, floating_type
from besovfit._noise import blind as _blind
from besovfit._noise import correlation as _correlation
from besovfit._noise.excerpt import TYPICAL, Sample
from besovfit._noise.model import Noise

# Channels are rotated if some pair's local differences are correlated by this much beyond chance.
# Below it the rotation gains nothing, and would carry one channel's features into the others.
LEAST_CORRELATION = 0.05
# A sample with a gap in any channel is a gap in every component, so most must have none.
LEAST_COMPLETE = 0.7
# A rotation spreads the rounding of the largest channel over all: at most this share of the noise.
MOST_ROUNDING = 0.05
# In units of the noise: the farthest from zero that a rotated sample lies, well within float32.
FARTHEST = 1e25
ROOT = math.sqrt(3 / 8)


def pieces(samples: Array) -> Iterator[tuple[slice, ...]]:
    """Parts of an array of channels that fit in a cache."""
    axis = 1 + int(np.argmax(np.array(samples.shape[1:]) >= min(16, max(samples.shape[1:]))))
    step = max(1, 2**17 * samples.shape[axis] // samples.size)
    for start in range(0, samples.shape[axis], step):
        yield (slice(None),) * axis + (slice(start, start + step),)


def multiply(matrix: Array, samples: Array) -> Array:
    with np.errstate(invalid="ignore", over="ignore"):  # the core reports what is not finite
        flat = matrix.astype(samples.dtype) @ samples.reshape(len(matrix), -1)
    return np.asarray(flat).reshape(samples.shape)


@dataclass(frozen=True)
class Stabiliser:
    """Anscombe's square root, which gives noise that grows with the signal a variance of one."""

    gains: Array
    zeros: Array  # the signal at which the variance would vanish

    @classmethod
    def of(cls, noise: Noise | None, channels: int) -> "Stabiliser":
        if noise is None:
            return cls(np.zeros(channels), np.zeros(channels))
        per_gain = noise.sigma / np.where(noise.gain, noise.gain, math.inf)
        return cls(noise.gain, noise.offset - noise.sigma * per_gain)

    def forward(self, values: Array) -> Array:
        """In place, as `backward` is."""
        for c in np.flatnonzero(self.gains):
            with np.errstate(over="ignore"):  # `rotation` declines such channels
                counts = (values[c] - float(self.zeros[c])) / float(self.gains[c])
            # Below no counts at all it goes on as a line, so that nothing is lost there.
            values[c] = 2 * np.sqrt(np.maximum(counts, 0) + 3 / 8) + np.minimum(counts, 0) / ROOT
        return values

    def backward(self, values: Array) -> Array:
        """The inverse that keeps the mean of low counts (Makitalo and Foi's closed form)."""
        for c in np.flatnonzero(self.gains):
            u = 1 / np.maximum(values[c], 2 * ROOT)
            counts = 1 / (4 * u * u) - 1 / 8 + u * (ROOT / 2 + u * (-11 / 8 + u * 5 / 4 * ROOT))
            counts += np.minimum(values[c] - 2 * ROOT, 0) * ROOT
            with np.errstate(over="ignore"):  # only a fill that is carried far can be so large
                values[c] = counts * float(self.gains[c]) + float(self.zeros[c])
        return values


def _few(leaves: Array) -> Array:
    return leaves[:, :: max(1, leaves[0].size // 2**15)]


def whitening(rotation: Array, stabiliser: Stabiliser, levels: Array) -> Array:
    """The matrix from stabilised channels to components, whose noise is 1 if theirs is independent.

    A channel without noise is its own component.
    """
    silent = levels == 0
    units = np.where(silent | (stabiliser.gains != 0), 1, levels)
    return np.asarray(rotation / units + np.diag(silent))


def rotation(leaves: Array, stabiliser: Stabiliser, levels: Array) -> Array | None:
    """From the noisy channels, in units of their noise, to their principal components.

    None if the channels do not vary together.
    """
    noisy = np.flatnonzero(levels > 0)
    if len(noisy) < 2:
        return None
    levels = np.where(stabiliser.gains, 1, levels)[noisy]
    few = stabiliser.forward(_few(leaves).astype(np.float64))
    observed = np.isfinite(few)
    if observed.all(axis=0).sum() <= LEAST_COMPLETE * observed.any(axis=0).sum():
        return None
    rounding = np.finfo(floating_type(leaves)).eps
    largest = np.fmax.reduce(np.abs(few[noisy]).reshape(len(noisy), -1), axis=1)
    if (largest * rounding > MOST_ROUNDING * levels).any():
        return None
    # Half a leaf apart, samples differ by signal even where their noise is correlated.
    parts = [np.empty((len(noisy), 0))]
    for axis, half in ((a, n // 2) for a, n in enumerate(few.shape) if a > 1 and n > 1):
        along = np.moveaxis(few[noisy], axis, 1)
        with np.errstate(invalid="ignore"):
            parts.append((along[:, half : 2 * half] - along[:, :half]).reshape(len(noisy), -1))
    differences = np.concatenate(parts, axis=1) / levels[:, None]
    differences = differences[:, np.isfinite(differences).all(axis=0)]
    count = differences.shape[1]
    if count < 4 * len(noisy):
        return None
    # Strong edges would otherwise decide alone, and they are not where noise does harm.
    differences /= np.sqrt(4 + (differences**2).mean(axis=0))
    moments = differences @ differences.T
    spread = np.sqrt(np.diag(moments)) + 1e-300
    correlation = np.triu(moments / spread / spread[:, None], 1)
    if np.abs(correlation).max() < LEAST_CORRELATION + 5 / math.sqrt(count):
        return None
    matrix = np.zeros((len(leaves), len(leaves)))
    matrix[np.ix_(noisy, noisy)] = np.linalg.eigh(moments)[1][:, ::-1].T
    return matrix


def component_noise(leaves: Array, stabiliser: Stabiliser, matrix: Array, stated: Noise) -> Noise:
    """Blind, since channels may share their noise, and a camera's is coarser in chroma."""
    if stated.correlation is None:
        rotated = multiply(matrix, stabiliser.forward(_few(leaves).astype(np.float64)))
        end_to_end = rotated.reshape(len(rotated), -1, *rotated.shape[3:])
        measured = _blind.estimate(Sample.of(end_to_end, end_to_end.ndim - 1), 1, white=True).table[
            :, TYPICAL
        ]
        # The channels' own levels rest on more samples, and stand unless clearly contradicted.
        contradicted = np.abs(measured - 1) > 0.2
        return Noise(np.where(contradicted, measured, 1) * stated.sigma)
    sigma, lags = np.array(stated.sigma), np.array(stated.correlation)
    for k, own in enumerate(multiply(matrix, stabiliser.forward(leaves.astype(np.float64)))):
        found = _correlation.estimate(own, expected=True) if sigma[k] else None
        if found:
            sigma[k], lags[k] = found.typical, found.correlation
    return Noise(sigma, correlation=lags)


def implied_noise(matrix: Array, levels: Array, lags: Array | None) -> Noise:
    """That of the components, if the channels' noises are independent of each other."""
    if lags is not None:
        lags = np.tensordot((matrix != 0) / (matrix != 0).sum(axis=1, keepdims=True), lags, 1)
        lags = np.clip(
            lags / lags.reshape(len(lags), -1)[:, :1].reshape((-1,) + (1,) * (lags.ndim - 1)), -1, 1
        )
    return Noise(np.sign(levels), correlation=lags)
