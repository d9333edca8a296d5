"""What a few channels tell of each other's noise, in a blind estimate."""

import dataclasses
import math

import numpy as np

from besovfit._core import Role
from besovfit._data.arrays import Array
from besovfit._noise import blind, channels, tables
from besovfit._noise.channels import Stabiliser, as_diagonal, diagonal_of, few_of, moments_of
from besovfit._noise.excerpt import Excerpt
from besovfit._noise.fields import NUMBERS
from besovfit._noise.magnitudes import typical_noise, usual_only
from besovfit._noise.model import Components, Noise, unchecked

# Up to this many channels may be colours, whose noise the camera mixes. Of more, what they all show
# is signal: a component has at most 1 + SHARED_NOISE / (channels - MOST_COLOURS) times the
# variance that is usual among them.
MOST_COLOURS, SHARED_NOISE = 4, 16
# A channel's own estimate stands within this factor of what the others leave of it. And if they
# leave less than this share, one of them is a copy, and they are no evidence.
AGREEMENT, LEAST_LEFT = 1.3, 0.01
# Neighbours with this correlation in every channel give a component these log odds of having some.
CLEAR_CORRELATION, SURE_ODDS = 0.2, 8
# The finest detail in the weakest mixture over that in the strongest: a camera's, and no more so.
CHROMA_DETAIL = 0.45, 0.7


def jointly(
    alone: Noise, excerpt: Excerpt, magnitudes: Array, threads: int, colour_odds: float
) -> Noise:
    """Blind: the noise that each channel was found to have by itself, completed by the others."""
    count, everyone = alone.shape[-1], np.ones(alone.shape[:-1], bool)
    real, ranges = excerpt.real_parts()[0], magnitudes["range"]
    usual = real.mapped(lambda part: usual_only(part, ranges))
    noise = alone if count <= MOST_COLOURS else _checked(alone, usual, magnitudes, threads)
    levels = np.asarray(typical_noise(noise, real, ranges))

    blocks = few_of(usual.blocks(), everyone)
    rotations = channels.rotation_of(blocks, noise[everyone], levels[everyone], ranges[everyone])
    rotations = rotations.reshape(*alone.shape, count)
    rotated = channels.is_rotated(rotations)
    joint = {"sigma": np.zeros(alone.shape)}
    if rotated.any():
        stated, own_levels = noise[rotated], levels[rotated]
        stabiliser, matrix, _ = channels.implied(rotations[rotated], stated, own_levels)
        components = usual.mapped(lambda part: stabiliser.applied(part[rotated], matrix))
        # A channel without noise is its own component, and then the last may tell nothing.
        camera = np.ones(len(own_levels))
        if count <= MOST_COLOURS:
            likeness = _likeness_to_a_camera(blocks[rotated[everyone]])
            camera = np.where(own_levels.all(axis=-1), likeness, camera)
        found = _of_components(components, threads, colour_odds + odds_of_colour(stated), camera)
        joint = _in_whole_batch(found, rotated)
    joint["sigma"] = _bounded(joint["sigma"], levels)
    return dataclasses.replace(
        noise, components=Components(rotations, unchecked(**joint), noise.correlation)
    )


def _likeness_to_a_camera(blocks: Array) -> Array:
    """From 0 to 1. A camera interpolates its colours, so that their finest detail is alike. Noise
    of each channel's own is not."""
    finest = blocks / 64  # so that the differences fit
    for axis in range(3, finest.ndim):
        finest = np.diff(finest, axis=axis) if finest.shape[axis] > 1 else finest
    # By the signs alone, so that neither edges nor units count. Their mean product gives the
    # correlation of Gaussian differences.
    signs = np.subtract(finest > 0, finest < 0, dtype=np.float32).reshape(*finest.shape[:2], -1)
    products = moments_of(signs).astype(float)
    sizes = np.sqrt(np.maximum(diagonal_of(products), 1))
    spreads = np.linalg.eigvalsh(np.sin(np.pi / 2 * products / sizes[:, None] / sizes[..., None]))
    least, most = np.maximum(spreads[:, 0], 0), spreads[:, -1]
    return np.asarray(np.interp(np.sqrt(least / np.where(most, most, 1)), CHROMA_DETAIL, [1, 0]))


def _of_components(components: Excerpt, threads: int, colour_odds: Array, camera: Array) -> Noise:
    """Channels may share their noise, and a camera's is coarser in chroma. So it is measured."""
    count = components.items[-1]
    odds = np.broadcast_to(colour_odds[:, None], components.items)
    if count > MOST_COLOURS:
        return blind.of_each_item(components, threads, odds, blind.MIXTURE).noise
    is_first, camera = np.arange(count) == 0, camera[:, None]
    role = Role(is_mixture=True, brightness=camera * is_first, chroma=camera * ~is_first)
    return _towards_the_last(blind.of_each_item(components, threads, odds, role).noise, 1 - camera)


def _towards_the_last(noise: Noise, share: Array) -> Noise:
    """Where all components have one noise, the last shows it best, since it has the least signal.
    Each covariance is mixed with that one."""
    parts = (1 - share) * noise.sigma**2, share * noise.sigma[:, -1:] ** 2
    total = parts[0] + parts[1]
    mixed, weight = {"sigma": np.sqrt(total)}, parts[1] / np.where(total, total, 1)
    for name in blind.NEUTRAL:
        if (table := getattr(noise, name)) is not None:
            mixed[name] = table + weight[(..., *[None] * (table.ndim - 2))] * (
                table[:, -1:] - table
            )
    return unchecked(**vars(noise) | mixed)


def odds_of_colour(noise: Noise) -> Array:
    """For each item of the batch. What correlates the noise of some channels is in the instrument,
    and so in the others and in every component."""
    if noise.correlation is None:
        return np.zeros(noise.shape[:-1])
    lags = noise.correlation.reshape(*noise.shape, -1)[..., 1:]
    clearness = np.minimum(np.abs(lags).max(axis=-1) / CLEAR_CORRELATION, 1)
    return np.asarray(SURE_ODDS * clearness.mean(axis=-1))


def _in_whole_batch(noise: Noise, chosen: Array) -> dict[str, Array]:
    """The fields of some members' components, which have no law and no flat values."""
    items, fields = (*chosen.shape, noise.shape[-1]), {}
    for name in "sigma", "tails", "rounding", *blind.NEUTRAL:
        if (value := getattr(noise, name)) is not None:
            is_table = name in blind.NEUTRAL
            fields[name] = (
                tables.neutral(name, items, value.shape[2:]) if is_table else np.zeros(items)
            )
            fields[name][chosen] = value
    return fields


def _bounded(sigma: Array, levels: Array) -> Array:
    """The components' levels. A channel without noise is a component without."""
    sigma, count = np.where(levels > 0, sigma, 0), sigma.shape[-1]
    if count <= MOST_COLOURS:
        return sigma
    shown = np.where(sigma > LEAST_LEFT, sigma, np.nan)
    shown[np.isnan(shown).all(axis=-1)] = 0
    usual = np.nanmedian(shown, axis=-1, keepdims=True)
    most = usual * math.sqrt(1 + SHARED_NOISE / (count - MOST_COLOURS))
    return np.asarray(np.minimum(sigma, most))


def _checked(alone: Noise, usual: Excerpt, magnitudes: Array, threads: int) -> Noise:
    """Regression on the other channels takes the texture out of each, which may have hidden its
    noise or passed for it. Where what is left tells another level, that holds, as white noise."""
    own, left = magnitudes["noise"], np.zeros(alone.shape)
    everyone = np.ones(alone.shape[:-1], bool)
    differences, counts = channels.differences_in(few_of(usual.blocks(), everyone))
    has_enough = counts >= 8 * alone.shape[-1]
    if has_enough.any():
        chosen, (matrix, carried) = (
            has_enough.reshape(everyone.shape),
            _regression(differences[has_enough]),
        )
        as_they_are = Stabiliser(*np.zeros((2, *carried.shape)))
        residuals = usual.mapped(lambda part: as_they_are.applied(part[chosen], matrix))
        left[chosen] = (
            blind.of_each_item(residuals, threads, role=blind.MIXTURE).noise.sigma / carried
        )
    agrees = (left < AGREEMENT * own) & (own < AGREEMENT * left)
    return _white_where(~agrees & (left > LEAST_LEFT * own), left, alone)


def _regression(differences: Array) -> tuple[Array, Array]:
    """The matrix that leaves of each channel what the others do not predict, and the factor by
    which their noise raises that of the rest."""
    largest = np.abs(differences).max(axis=-1)
    sizes = np.where(largest, largest, 1)
    moments = moments_of(differences / sizes[..., None])
    inverse = np.linalg.inv(moments + as_diagonal(1e-10 * diagonal_of(moments) + (largest == 0)))
    diagonal = diagonal_of(inverse)
    partial_correlations = inverse / np.sqrt(diagonal[:, None] * diagonal[..., None])
    matrix = inverse / diagonal[..., None] * (sizes[..., None] / sizes[:, None])
    return matrix, np.linalg.norm(partial_correlations, axis=-1)


def _white_where(chosen: Array, sigma: Array, noise: Noise) -> Noise:
    plain = {name: np.where(chosen, 0, getattr(noise, name)) for name in NUMBERS}
    plain["sigma"] = np.where(chosen, sigma, noise.sigma)
    for name in blind.NEUTRAL:
        if (table := getattr(noise, name)) is not None:
            plain[name] = table.copy()
            plain[name][chosen] = tables.neutral(name, (), table.shape[chosen.ndim :])
    return unchecked(**vars(noise) | plain)
