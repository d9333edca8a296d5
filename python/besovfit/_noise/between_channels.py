"""What a few channels tell of each other's noise, in a blind estimate."""

import dataclasses
import functools
import math

import numpy as np

from besovfit._core import Role
from besovfit._data.arrays import Array, Shape, item_of
from besovfit._noise import blind, tables
from besovfit._noise.channels import Stabiliser, differences_in, few_of, implied, rotation_of
from besovfit._noise.excerpt import Excerpt, Index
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
    batch, channels = alone.shape[:-1], alone.shape[-1]
    real, ranges = excerpt.real_parts()[0], magnitudes["range"]
    usual = real.mapped(lambda part: usual_only(part, ranges))
    noise = alone if channels <= MOST_COLOURS else _checked(alone, usual, magnitudes, threads)
    levels = np.asarray(typical_noise(noise, real, ranges))

    rotations = np.full((*batch, channels, channels), math.nan)
    measured = []
    for index in np.ndindex(batch):
        stated, item = noise[index], usual[index]
        blocks = few_of(item.blocks())
        rotation = rotation_of(blocks, stated, levels[index], item_of(ranges, index))
        if rotation is None:
            continue
        stabiliser, matrix, _ = implied(rotation, stated, levels[index])
        rotated = item.mapped(functools.partial(stabiliser.applied, matrix=matrix))
        odds = colour_odds + float(odds_of_colour(stated))
        rotations[index] = rotation
        # A channel without noise is its own component, and then the last may tell nothing.
        may_tell = channels <= MOST_COLOURS and levels[index].all()
        camera = _likeness_to_a_camera(blocks) if may_tell else 1
        found = _of_components(rotated, threads, odds, camera)
        measured.append(((*index, slice(None)), found))
    joint = _stacked(measured, alone.shape)
    joint = dataclasses.replace(joint, sigma=_bounded(joint.sigma, levels))
    return dataclasses.replace(noise, components=Components(rotations, joint, noise.correlation))


def _likeness_to_a_camera(blocks: Array) -> float:
    """From 0 to 1. A camera interpolates its colours, so that their finest detail is alike. Noise
    of each channel's own is not."""
    finest = blocks / 64  # so that the differences fit
    for axis in range(2, finest.ndim):
        finest = np.diff(finest, axis=axis) if finest.shape[axis] > 1 else finest
    # By the signs alone, so that neither edges nor units count. Their mean product gives the
    # correlation of Gaussian differences.
    signs = np.sign(np.nan_to_num(finest)).reshape(len(finest), -1)
    products = signs @ signs.T
    sizes = np.sqrt(np.maximum(np.diag(products), 1))
    least, *_, most = np.linalg.eigvalsh(np.sin(np.pi / 2 * products / np.outer(sizes, sizes)))
    return float(np.interp(math.sqrt(max(least, 0) / (most or 1)), CHROMA_DETAIL, [1, 0]))


def _of_components(components: Excerpt, threads: int, colour_odds: float, camera: float) -> Noise:
    """Channels may share their noise, and a camera's is coarser in chroma. So it is measured."""
    (channels,) = components.items
    if channels > MOST_COLOURS:
        return blind.of_each_item(components, threads, colour_odds, blind.MIXTURE).noise
    roles = Role(is_mixture=True, brightness=camera), Role(is_mixture=True, chroma=camera)
    runs: list[Index] = [(slice(1),), (slice(1, None),)]
    found = [
        blind.of_each_item(components[run], threads, colour_odds, role).noise
        for run, role in zip(runs, roles, strict=True)
    ]
    return _towards_the_last(_stacked(list(zip(runs, found, strict=True)), (channels,)), 1 - camera)


def _towards_the_last(noise: Noise, share: float) -> Noise:
    """Where all components have one noise, the last shows it best, since it has the least signal.
    Each covariance is mixed with that one."""
    parts = (1 - share) * noise.sigma**2, share * noise.sigma[-1] ** 2
    total = parts[0] + parts[1]
    mixed = {"sigma": np.sqrt(total)}
    for name in tables.NEUTRAL:
        if (table := getattr(noise, name)) is not None:
            weight = (parts[1] / np.where(total, total, 1)).reshape(-1, *[1] * (table.ndim - 1))
            mixed[name] = table + weight * (table[-1] - table)
    return unchecked(**vars(noise) | mixed)


def odds_of_colour(noise: Noise) -> Array:
    """For each item of the batch. What correlates the noise of some channels is in the instrument,
    and so in the others and in every component."""
    if noise.correlation is None:
        return np.zeros(noise.shape[:-1])
    lags = noise.correlation.reshape(*noise.shape, -1)[..., 1:]
    clearness = np.minimum(np.abs(lags).max(axis=-1) / CLEAR_CORRELATION, 1)
    return np.asarray(SURE_ODDS * clearness.mean(axis=-1))


def _stacked(noises: list[tuple[Index, Noise]], shape: Shape) -> Noise:
    """Of components, whose noise has no law and no flat values."""
    whole = tables.stacked(noises, shape)
    names = "sigma", "tails", "rounding", *tables.NEUTRAL
    return unchecked(**{name: getattr(whole, name) for name in names})


def _bounded(sigma: Array, levels: Array) -> Array:
    """The components' levels. A channel without noise is a component without."""
    sigma, channels = np.where(levels > 0, sigma, 0), sigma.shape[-1]
    if channels <= MOST_COLOURS:
        return sigma
    shown = np.where(sigma > LEAST_LEFT, sigma, np.nan)
    shown[np.isnan(shown).all(axis=-1)] = 0
    usual = np.nanmedian(shown, axis=-1, keepdims=True)
    most = usual * math.sqrt(1 + SHARED_NOISE / (channels - MOST_COLOURS))
    return np.asarray(np.minimum(sigma, most))


def _checked(alone: Noise, usual: Excerpt, magnitudes: Array, threads: int) -> Noise:
    """Regression on the other channels takes the texture out of each, which may have hidden its
    noise or passed for it. Where what is left tells another level, that holds, as white noise."""
    own, left = magnitudes["noise"], np.zeros(alone.shape)
    as_they_are = Stabiliser(*np.zeros((2, alone.shape[-1])))
    for index in np.ndindex(alone.shape[:-1]):
        if (found := _regression(differences_in(few_of(usual[index].blocks())))) is not None:
            matrix, carried = found
            residuals = usual[index].mapped(functools.partial(as_they_are.applied, matrix=matrix))
            found_there = blind.of_each_item(residuals, threads, role=blind.MIXTURE)
            left[index] = found_there.noise.sigma / carried
    agrees = (left < AGREEMENT * own) & (own < AGREEMENT * left)
    return _white_where(~agrees & (left > LEAST_LEFT * own), left, alone)


def _regression(differences: Array) -> tuple[Array, Array] | None:
    """The matrix that leaves of each channel what the others do not predict, and the factor by
    which their noise raises that of the rest. None if there are too few differences."""
    channels, count = differences.shape
    if count < 8 * channels:
        return None
    sizes = np.abs(differences).max(axis=1)
    scaled = differences / np.where(sizes, sizes, 1)[:, None]
    moments = scaled @ scaled.T
    inverse = np.linalg.inv(moments + np.diag(1e-10 * np.diag(moments) + (sizes == 0)))
    diagonal, sizes = np.diag(inverse), np.where(sizes, sizes, 1)
    partial_correlations = inverse / np.sqrt(np.outer(diagonal, diagonal))
    matrix = inverse / diagonal[:, None] * (sizes[:, None] / sizes)
    return matrix, np.linalg.norm(partial_correlations, axis=1)


def _white_where(chosen: Array, sigma: Array, noise: Noise) -> Noise:
    plain = {name: np.where(chosen, 0, getattr(noise, name)) for name in NUMBERS}
    plain["sigma"] = np.where(chosen, sigma, noise.sigma)
    for name in tables.NEUTRAL:
        if (table := getattr(noise, name)) is not None:
            plain[name] = table.copy()
            plain[name][chosen] = tables.neutral(name, (), table.shape[chosen.ndim :])
    return unchecked(**vars(noise) | plain)
