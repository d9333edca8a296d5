"""The blind estimate at uneven sites.

The usual estimate takes the rows for even. There a steep signal that was sampled at irregular steps
looks like noise. Divided differences do not mistake it, so they have the last word wherever they
find much less than the same differences along the index.
"""

import math
from typing import NamedTuple

import numpy as np

from besovfit._data.arrays import Array, real_parts
from besovfit._data.samples import Samples
from besovfit._noise import tables
from besovfit._noise.model import Noise, unchecked

POINTS = 5  # in a difference, which so ignores cubics
MOST_DIFFERENCES = 2048  # of an item. They give its level to two or three percent
# Unevenness shows once it adds this share to the level along the index. Pure noise of 100 samples
# gives such a ratio less than once in twenty.
LEAST_EXCESS = 0.15
LOUD_SHARE = 1 / 16  # of the differences
# A level counts the differences within this many of itself, and is found in a few rounds from the
# median. The normal distribution has these shares of its deviation there.
CLIP, ROUNDS, CLIPPED_SHARE, MEDIAN_SHARE = 3.0, 3, 0.9866, 0.6745
# Repeats are taken this many mean steps apart, which gives the limit of their differences.
APART = 1e-7


class Differences(NamedTuple):
    """The sizes of the same ones in two ways, as (items..., difference). NaN beside gaps."""

    at_sites: Array
    along_index: Array


def _unit_differences(sites: Array) -> Array:
    """For each row of sites, the weights of norm 1 that give zero for lower polynomials."""
    sites = sites - sites[:, :1] + APART * np.arange(sites.shape[1])
    distances = sites[:, :, None] - sites[:, None, :] + np.eye(sites.shape[1])
    weights = 1 / distances.prod(axis=2)
    return np.asarray(weights / np.linalg.norm(weights, axis=1, keepdims=True))


def _level(sizes: Array) -> Array:
    """A robust standard deviation along the last axis. NaN where there are only gaps."""
    sizes = np.sort(sizes, axis=-1)  # with NaN last
    count = np.count_nonzero(np.isfinite(sizes), axis=-1, keepdims=True)
    level = np.take_along_axis(sizes, count // 2 % sizes.shape[-1], -1) / MEDIAN_SHARE
    for _ in range(ROUNDS):
        is_near = (sizes <= CLIP * level) & (level > 0)
        squares = np.square(np.where(is_near, sizes / level, 0)).sum(-1, keepdims=True)
        level = level * np.sqrt(squares / is_near.sum(-1, keepdims=True).clip(1)) / CLIPPED_SHARE
    return np.asarray(level[..., 0])


def _differences(samples: Samples, k: int, sites: Array) -> Differences:
    """From evenly spread runs of rows along smoothed axis `k`, at a few places of the others."""
    shape, points = samples.shape, min(POINTS, len(sites) // 2 + 1)
    others = math.prod(shape) // shape[k]
    runs = min(shape[k] - points + 1, MOST_DIFFERENCES // min(others, 32))
    rows = np.linspace(0, shape[k] - points, runs).round().astype(int)[:, None] + np.arange(points)
    read, where = np.unique(rows, return_inverse=True)
    side = math.ceil((MOST_DIFFERENCES / runs) ** (1 / max(len(shape) - 1, 1)))
    selection = [read if a == k else np.arange(0, n, -(-n // side)) for a, n in enumerate(shape)]
    values = samples.values
    for axis, indices in enumerate(selection, -len(shape)):
        values = np.take(values, indices, axis) if len(indices) < values.shape[axis] else values
    values = np.moveaxis(np.asarray(values), k - len(shape), -1)
    values = np.stack(real_parts(values), -2).astype(float)
    where = where.reshape(rows.shape)

    def sizes(weights: Array) -> Array:
        first = values[..., where[:, 0]]
        steps = (weights[:, j] * (values[..., where[:, j]] - first) for j in range(1, points))
        return np.reshape(np.abs(sum(steps, 0 * first)), (*samples.items, -1))

    even = _unit_differences(np.arange(float(points))[None])
    return Differences(sizes(_unit_differences(sites[rows])), sizes(even))


def _excess_where_loud(differences: Differences) -> Array:
    """The typical ratio of the two sizes, where together they are largest."""
    at_sites, along_index = differences
    loudness = np.nan_to_num(np.hypot(at_sites, along_index))
    count = math.ceil(LOUD_SHARE * loudness.shape[-1])
    loudest = np.argpartition(loudness, -count, axis=-1)[..., -count:]
    angles = np.take_along_axis(np.arctan2(along_index, at_sites), loudest, -1)
    return np.asarray(np.tan(np.nan_to_num(angles, nan=np.pi / 4).mean(axis=-1)))


def _varies(noise: Noise) -> Array:
    """Whether the level of each item differs from place to place."""
    varies = np.asarray((noise.gain != 0) | (noise.speckle != 0))
    if noise.field is None:
        return varies
    return np.asarray(varies | (np.ptp(noise.field.reshape(*noise.shape, -1), axis=-1) > 0))


@np.errstate(all="ignore")
def revised(noise: Noise, samples: Samples) -> Noise:
    """The estimate that took the rows for even, with a white level for the items it misread."""
    sigma = np.full(samples.items, np.inf)
    for k, along in enumerate(samples.samplings):
        if along.sites is not None:
            differences = _differences(samples, k, along.sites)
            at_sites, along_index = map(_level, differences)
            shows = along_index > (1 + LEAST_EXCESS) * at_sites
            # A few steep peaks change no typical level, but pass for noise that grows with them.
            if (varies := _varies(noise)).any():
                shows |= varies & (_excess_where_loud(differences) > 1 + LEAST_EXCESS)
            sigma = np.where(shows, np.minimum(sigma, at_sites), sigma)
    is_misread = np.isfinite(sigma)
    if is_misread.all():
        return unchecked(sigma=sigma)
    if not is_misread.any():
        return noise
    misread, others = np.nonzero(is_misread), np.nonzero(~is_misread)
    noise = noise.broadcast(samples.items, len(samples.shape))
    parts = [(others, noise[others]), (misread, unchecked(sigma=sigma[misread]))]
    return tables.stacked(parts, samples.items)
