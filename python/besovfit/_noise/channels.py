"""Channels that vary together are denoised as principal components, each with its noise.

This finds the rotation from an excerpt's blocks, and the noise that it implies. Arrays here are
real, with the channels first.
"""

import math
from typing import NamedTuple

import numpy as np

from besovfit import _core
from besovfit._data.arrays import Array, floating_type
from besovfit._noise.excerpt import Excerpt
from besovfit._noise.magnitudes import usual_only
from besovfit._noise.model import Noise

# Channels are rotated if some pair's local differences are correlated by this much beyond chance.
# Below it the rotation gains nothing, and would carry one channel's features into the others.
LEAST_CORRELATION = 0.05
# A sample with a gap in any channel is a gap in every component, so most must have none.
LEAST_COMPLETE = 0.7
# A rotation spreads the rounding of the largest channel over all: at most this share of the noise.
MOST_ROUNDING = 0.05
# The samples of each channel that the rotation rests on.
FEW_SAMPLES = 2**15
# From this many channels on, they are a stack whose items may share their structure.
FEWEST_SHARING = 10
# A rotation costs as many products a sample as there are channels, and its matrix their square. For
# a stack, it rests on about so many samples of all channels together.
MOST_ROTATED, STACK_SAMPLES = 256, 2**20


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

    def applied(self, blocks: Array, matrix: Array | None = None) -> Array:
        result = np.empty(blocks.shape)
        if result.size:
            samples, components = (array.reshape(len(blocks), -1) for array in (blocks, result))
            self.then(matrix).to_components(samples=samples, components=components)
        return result


class Whitening(NamedTuple):
    """How the channels of one item become components, and the noise of those."""

    stabiliser: Stabiliser
    matrix: Array  # from stabilised channels; noise that is independent between them becomes 1
    noise: Noise


def whitening(noise: Noise, excerpt: Excerpt, magnitudes: Array) -> Whitening | None:
    """For the channels of one item. None if they do not vary together, or are too many."""
    known, levels = noise.components, magnitudes["noise"]
    if len(levels) > MOST_ROTATED:
        return None
    if known and np.isnan(known.rotation).any():
        return None
    # An edit may have taken all of a channel's noise away, or given it some.
    if known and np.array_equal(known.rotation.any(axis=0), levels > 0):
        return implied(known.rotation, noise, levels)._replace(noise=known.noise)
    blocks = usual_only(few_of(excerpt.blocks()), magnitudes["range"])
    rotation = rotation_of(blocks, noise, levels, magnitudes["range"])
    return None if rotation is None else implied(rotation, noise, levels)


def few_of(blocks: Array) -> Array:
    if len(blocks) < FEWEST_SHARING:
        return blocks[:, :: max(1, blocks[0].size // FEW_SAMPLES)]
    most = min(FEW_SAMPLES, STACK_SAMPLES // len(blocks))
    blocks = blocks[:, :: max(1, blocks[0].size // most)]
    while blocks[0].size > 2 * most:  # an axis that is taken whole is one block: its middle stays
        axis = 1 + int(np.argmax(blocks.shape[1:]))
        quarter = max(blocks.shape[axis] // 4, 1)
        blocks = blocks[(slice(None),) * axis + (slice(quarter, 3 * quarter),)]
    return blocks


def differences_in(blocks: Array) -> Array:
    """As (channel, difference), where no channel has a gap. They span half a leaf of the second
    level, over which samples differ by signal even if their noise is correlated."""
    long = [axis for axis, n in enumerate(blocks.shape) if axis > 1 and n > 1]
    parts = [np.empty((len(blocks), 0))]
    for axis in long:
        along = np.moveaxis(blocks, axis, 1)
        span = min(32 >> min(len(long), 4), along.shape[1] // 2)
        pairs = along[:, : along.shape[1] // (2 * span) * 2 * span].reshape(
            len(blocks), -1, 2, span, *along.shape[2:]
        )
        with np.errstate(invalid="ignore", over="ignore"):
            parts.append(
                np.subtract(pairs[:, :, 1], pairs[:, :, 0], dtype=float).reshape(len(blocks), -1)
            )
    differences = np.concatenate(parts, axis=1)
    is_complete = np.isfinite(differences).all(axis=0)
    return differences if is_complete.all() else differences[:, is_complete]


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


def _is_speckled(noise: Noise, ranges: Array) -> bool:
    """Whether speckle is most of some channel's largest variance, which no root evens out."""
    if not np.count_nonzero(noise.speckle):
        return False
    loudest = np.where(noise.gain < 0, ranges["low"], ranges["high"])
    loudest = np.where(np.isfinite(loudest), loudest, noise.offset)
    return bool(
        (noise.speckle * np.abs(loudest - noise.offset) > noise.std(loudest) / math.sqrt(2)).any()
    )


def rotation_of(blocks: Array, noise: Noise, levels: Array, ranges: Array) -> Array | None:
    """From the noisy channels, in units of their noise, to their principal components, if any."""
    noisy = np.flatnonzero(levels > 0)
    if len(noisy) < 2 or _is_speckled(noise, ranges):
        return None
    stabiliser = Stabiliser.of(noise)
    levels = np.where(stabiliser.gains, 1, levels)[noisy]
    few = stabiliser.applied(blocks)
    observed = np.isfinite(few)
    if observed.all(axis=0).sum() <= LEAST_COMPLETE * observed.any(axis=0).sum():
        return None
    largest = np.fmax.reduce(np.abs(few[noisy]).reshape(len(noisy), -1), axis=1)
    if (largest * np.finfo(floating_type(blocks)).eps > MOST_ROUNDING * levels).any():
        return None
    principal = _principal_axes(differences_in(few[noisy]) / levels[:, None])
    if principal is None:
        return None
    rotation = np.zeros((len(blocks), len(blocks)))
    rotation[np.ix_(noisy, noisy)] = principal
    return rotation


def implied(rotation: Array, noise: Noise, levels: Array) -> Whitening:
    """If the channels' noises are independent. A channel without noise is a component by itself."""
    stabiliser, silent = Stabiliser.of(noise), levels == 0
    matrix = rotation / np.where(silent | (stabiliser.gains != 0), 1, levels) + np.diag(silent)
    lags = noise.correlation
    if lags is not None:  # the mean of the channels that go into a component
        lags = np.tensordot((matrix != 0) / (matrix != 0).sum(axis=1, keepdims=True), lags, 1)
        at_zero = lags[(slice(None), *[slice(1)] * (lags.ndim - 1))]
        lags = np.clip(lags / at_zero, -1, 1)
    # Variances add up by the squares of the rotation, and the fourth cumulants by theirs.
    shares, field = (rotation + np.diag(silent)) ** 2, noise.field
    if field is not None:
        scale = field.max() or 1.0
        field = scale * np.sqrt(np.tensordot(shares, (field / scale) ** 2, 1))
    steps = noise.rounding / np.where(silent, math.inf, levels)
    tails, rounding = shares**2 @ noise.tails, np.sqrt(shares @ steps**2)
    inherited = Noise(
        np.sign(levels), correlation=lags, tails=tails, rounding=rounding, field=field
    )
    return Whitening(stabiliser, matrix, inherited)
