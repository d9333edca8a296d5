"""Channels that vary together are denoised as principal components, each with its noise.

This finds the rotation from an excerpt's blocks, and the noise that it implies. Arrays here are
real, and begin with the axes of a batch's members and then the channels. Blocks and differences
have just one axis of members. A rotation of NaN stands for none.
"""

import math
from typing import NamedTuple

import numpy as np

from besovfit import _core
from besovfit._data.arrays import Array, floating_type
from besovfit._noise.excerpt import Excerpt, Index
from besovfit._noise.magnitudes import usual_only
from besovfit._noise.model import Noise, unchecked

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
        return _core.ChannelMap(gains=self.gains, zeros=self.zeros, matrix=matrix)

    def applied(self, blocks: Array, matrix: Array | None = None) -> Array:
        result = np.empty(blocks.shape)
        if result.size:
            samples, components = (a.reshape(*self.gains.shape, -1) for a in (blocks, result))
            self.then(matrix).to_components(samples=samples, components=components)
        return result


class Whitening(NamedTuple):
    """How the channels of some members become components, and the noise of those."""

    stabiliser: Stabiliser
    matrix: Array  # from stabilised channels; noise that is independent between them becomes 1
    noise: Noise


def index_of(chosen: Array) -> Index:
    """For the chosen members. If that is all of them it copies nothing, and keeps their axes."""
    return () if chosen.all() else (chosen,)


def is_rotated(rotation: Array) -> Array:
    return np.asarray(~np.isnan(rotation).any(axis=(-2, -1)))


def whitenings(
    noise: Noise, excerpt: Excerpt, magnitudes: Array, allowed: Array
) -> list[tuple[Array, Whitening]]:
    """For those of the allowed members whose channels vary together, unless they are too many.

    Each comes with its members, and has the axes that `index_of` gives those.
    """
    known, levels = noise.components, magnitudes["noise"]
    if levels.shape[-1] > MOST_ROTATED:
        return []

    def of_some(chosen: Array, rotation: Array) -> Whitening:
        index = index_of(chosen)
        return implied(rotation[index], noise[index], levels[index])

    found, unknown = [], allowed
    if known:
        allowed = allowed & is_rotated(known.rotation)
        # An edit may have taken all of a channel's noise away, or given it some.
        holds = allowed & (known.rotation.any(axis=-2) == (levels > 0)).all(axis=-1)
        unknown = allowed & ~holds
        if holds.any():
            whitening = of_some(holds, known.rotation)
            found.append((holds, whitening._replace(noise=known.noise[index_of(holds)])))
    if unknown.any():
        ranges = magnitudes["range"][unknown]
        blocks = usual_only(few_of(excerpt.blocks(), unknown), ranges)
        rotation = np.full((*levels.shape, levels.shape[-1]), math.nan)
        rotation[unknown] = rotation_of(blocks, noise[unknown], levels[unknown], ranges)
        if (rotated := is_rotated(rotation)).any():
            found.append((rotated, of_some(rotated, rotation)))
    return found


def few_of(blocks: Array, chosen: Array) -> Array:
    """Some of the blocks of the chosen members."""
    lead = chosen.ndim + 1
    channels, before = blocks.shape[lead - 1], (slice(None),) * lead
    is_stack = channels >= FEWEST_SHARING
    most = min(FEW_SAMPLES, STACK_SAMPLES // channels) if is_stack else FEW_SAMPLES
    blocks = blocks[(*before, slice(None, None, max(1, math.prod(blocks.shape[lead:]) // most)))]
    # An axis that is taken whole is one block: its middle stays.
    while is_stack and math.prod(blocks.shape[lead:]) > 2 * most:
        axis = lead + int(np.argmax(blocks.shape[lead:]))
        quarter = max(blocks.shape[axis] // 4, 1)
        blocks = blocks[(slice(None),) * axis + (slice(quarter, 3 * quarter),)]
    return np.asarray(blocks[chosen])


def differences_in(blocks: Array) -> tuple[Array, Array]:
    """As (member, channel, difference), with zeros where some channel has a gap; and how many
    others each member has. They span half a leaf of the second level, over which samples differ by
    signal even if their noise is correlated."""
    lead = blocks.shape[:2]
    long = [axis for axis, n in enumerate(blocks.shape) if axis > 2 and n > 1]
    parts = [np.empty((*lead, 0))]
    for axis in long:
        along = np.moveaxis(blocks, axis, 2)
        span = min(32 >> min(len(long), 4), along.shape[2] // 2)
        pairs = along[:, :, : along.shape[2] // (2 * span) * 2 * span].reshape(
            *lead, -1, 2, span, *along.shape[3:]
        )
        with np.errstate(invalid="ignore", over="ignore"):
            part = np.subtract(pairs[:, :, :, 1], pairs[:, :, :, 0], dtype=float)
        parts.append(part.reshape(*lead, -1))
    differences = np.concatenate(parts, axis=2)
    is_complete = np.isfinite(differences).all(axis=1, keepdims=True)
    if not is_complete.all():
        differences = np.where(is_complete, differences, 0)
    return differences, np.count_nonzero(is_complete, axis=(1, 2))


def moments_of(values: Array) -> Array:
    """The sums of products between the rows of each matrix."""
    return np.asarray(values @ values.swapaxes(-1, -2))


def diagonal_of(matrices: Array) -> Array:
    return np.diagonal(matrices, axis1=-2, axis2=-1)


def as_diagonal(values: Array) -> Array:
    return np.asarray(values[..., None] * np.eye(values.shape[-1]))


def _principal_axes(differences: Array, counts: Array) -> Array:
    """As rows, from the strongest; or none if the channels' differences are not correlated."""
    channels = differences.shape[1]
    # Strong edges would otherwise decide alone, and they are not where noise does harm. Differences
    # of noise alone have a mean square of 2, so this evens out those above twice that.
    squares = (differences**2).mean(axis=1, keepdims=True)
    moments = moments_of(differences / np.sqrt(4 + squares))
    spread = np.sqrt(diagonal_of(moments)) + np.finfo(float).tiny
    correlations = np.triu(moments / spread[:, None] / spread[..., None], 1)
    chance = 5 / np.sqrt(np.maximum(counts, 1))  # five standard errors
    are_alike = np.abs(correlations).max(axis=(1, 2)) >= LEAST_CORRELATION + chance
    are_alike &= counts >= 4 * channels  # else too few for their moments to mean anything
    axes = np.full(moments.shape, math.nan)
    axes[are_alike] = np.linalg.eigh(moments[are_alike])[1][..., ::-1].swapaxes(-1, -2)
    return axes


def _is_speckled(noise: Noise, ranges: Array) -> Array:
    """Whether speckle is most of some channel's largest variance, which no root evens out."""
    if not np.count_nonzero(noise.speckle):
        return np.zeros(len(ranges), bool)
    loudest = np.where(noise.gain < 0, ranges["low"], ranges["high"])
    loudest = np.where(np.isfinite(loudest), loudest, noise.offset)
    speckle = noise.speckle * np.abs(loudest - noise.offset)
    return np.asarray((speckle > noise.std(loudest) / math.sqrt(2)).any(axis=-1))


def rotation_of(blocks: Array, noise: Noise, levels: Array, ranges: Array) -> Array:
    """From the noisy channels, in units of their noise, to their principal components."""
    is_noisy, stabiliser = levels > 0, Stabiliser.of(noise)
    levels = np.where(stabiliser.gains, 1, levels)
    few = stabiliser.applied(blocks)
    observed = np.isfinite(flat := few.reshape(*levels.shape, -1))
    complete, partly = observed.all(axis=1).sum(axis=1), observed.any(axis=1).sum(axis=1)
    rounding = np.fmax.reduce(np.abs(flat), axis=2) * np.finfo(floating_type(blocks)).eps
    may_join = (is_noisy.sum(axis=1) >= 2) & (complete > LEAST_COMPLETE * partly)
    may_join &= ~(is_noisy & (rounding > MOST_ROUNDING * levels)).any(axis=1)
    may_join &= ~_is_speckled(noise, ranges)

    rotation = np.full((*levels.shape, levels.shape[1]), math.nan)
    while may_join.any():  # once for each set of noisy channels, of which there is mostly one
        noisy = is_noisy[may_join.argmax()]
        alike = may_join & (is_noisy == noisy).all(axis=1)
        may_join &= ~alike
        differences, counts = differences_in(few[np.ix_(alike, noisy)])
        axes = _principal_axes(differences / levels[np.ix_(alike, noisy)][..., None], counts)
        rotation[alike] = 0
        rotation[np.ix_(alike, noisy, noisy)] = axes
    rotation[~is_rotated(rotation)] = math.nan
    return rotation


def _mixed(shares: Array, values: Array) -> Array:
    """A matrix for each member, times its channels' numbers or tables."""
    columns = values.reshape(*shares.shape[:-1], -1)
    return np.asarray(shares @ columns).reshape(values.shape)


def implied(rotation: Array, noise: Noise, levels: Array) -> Whitening:
    """If the channels' noises are independent. A channel without noise is a component by itself."""
    stabiliser, silent = Stabiliser.of(noise), levels == 0
    units = np.where(silent | (stabiliser.gains != 0), 1, levels)
    matrix, lags = rotation / units[..., None, :] + as_diagonal(silent), noise.correlation
    if lags is not None:  # the mean of the channels that go into a component
        lags = _mixed((matrix != 0) / (matrix != 0).sum(axis=-1, keepdims=True), lags)
        first_lag = (slice(None),) * levels.ndim + (slice(1),) * (lags.ndim - levels.ndim)
        lags = np.clip(lags / lags[first_lag], -1, 1)
    # Variances add up by the squares of the rotation, and the fourth cumulants by theirs.
    shares, field = (rotation + as_diagonal(silent)) ** 2, noise.field
    if field is not None:
        scale = field.max(axis=tuple(range(levels.ndim - 1, field.ndim)), keepdims=True)
        field = scale * np.sqrt(_mixed(shares, (field / np.where(scale, scale, 1)) ** 2))
    steps = noise.rounding / np.where(silent, math.inf, levels)
    tails, rounding = _mixed(shares**2, noise.tails), np.sqrt(_mixed(shares, steps**2))
    inherited = unchecked(
        sigma=np.sign(levels), correlation=lags, tails=tails, rounding=rounding, field=field
    )
    return Whitening(stabiliser, matrix, inherited)
