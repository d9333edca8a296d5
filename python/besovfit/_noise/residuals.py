"""The residuals of a stack's channels, each regressed on a bounded group of its neighbours."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from besovfit._data.arrays import Array
from besovfit._noise import regression
from besovfit._noise.leaves import COARSE, DETAILS, FINE, SIZE, Leaves
from besovfit._noise.pooled import Energies, dot, middle, ratio
from besovfit._noise.stack import Stack

# The channels of a group, each of which needs so many details. They double while the signal's rank
# is above a share of them, and while the variances, or that share, fall by enough.
GROUP, LARGEST_GROUP, DETAILS_FOR_EACH = 32, 256, 4
HIGH_RANK, WORTHWHILE = 0.3, 0.05
# Nothing is scaled up further than from these shares of the loudest term and of the usual leaf.
QUIETEST_TERM, QUIETEST_LEAF = 1e-4, 1 / 4
UNEVEN = 1.3  # scales, from which a regression without them is not to be trusted


class Grouping(NamedTuple):
    """The regression sees the details scaled to an even noise. Otherwise it would spend itself on
    fitting the loudest ones."""

    size: int
    of_leaves: Array
    of_terms: Array


class _Measured(NamedTuple):
    energies: Array  # as (channel, band, leaf)
    means: Array
    seen: Array
    shares: Array


def _measure(
    stack: Stack, run: slice, groups: int, grid: Leaves, grouping: Grouping, bands: Array
) -> _Measured:
    """Each row of `bands` weighs the squares of the details."""
    samples = stack.samples(grid, run)
    channels, kind, (_, of_leaves, of_terms) = len(samples), samples.dtype, grouping
    details, weights = (
        (grid.details * of_terms[:, None]).astype(kind),
        (bands / of_terms**2).astype(kind),
    )
    samples *= of_leaves
    samples = samples.reshape(groups, -1, SIZE, len(of_leaves))
    seen, unseen = regression.fill_gaps(samples, details)
    means, terms = np.full(SIZE, 1 / SIZE, kind) @ samples / of_leaves, details @ samples
    del samples
    counts = DETAILS * seen.sum(axis=-1, dtype=float)
    energies, shares = regression.energies_left(terms, counts, unseen, weights)
    # Where others are filled in, fewer channels carry the signal, and less of the noise is left.
    room = DETAILS * seen.any(axis=1).sum(axis=1) * (counts > 0).sum(axis=1)
    present = np.maximum(ratio(counts.sum(axis=1), room), 1 / 2)[:, None]
    kept = np.maximum(1 - (1 - shares) / present, shares / 2) / shares
    energies /= (np.maximum(seen, 1 / DETAILS) * of_leaves**2 * kept.astype(kind)[..., None])[
        :, :, None
    ]
    energies *= energies > regression.rounding_of(kind)
    # A regression with hardly more terms than channels leaves nothing to judge by.
    seen *= (counts >= 2 * counts.shape[1])[..., None]
    return _Measured._make(
        a.reshape(channels, *a.shape[2:]) for a in (energies, means, seen, shares)
    )


def _evened(grouping: Grouping, found: _Measured) -> Grouping:
    """From what a first regression left of each term in each leaf."""
    energies = found.energies * found.seen[:, None]
    energies = ratio(energies, energies.mean(axis=(1, 2), keepdims=True))
    terms = energies.sum(axis=(0, 2), dtype=float)
    if not terms.any():
        return grouping
    terms = np.maximum(terms / terms.max(), QUIETEST_TERM)
    loudness = ratio((1 / terms) @ energies.sum(axis=0), found.seen.sum(axis=0))
    loudness = np.where(loudness > 0, loudness / middle(loudness[loudness > 0]), 1)
    of_leaves = np.maximum(loudness, QUIETEST_LEAF) ** -0.5
    return Grouping(grouping.size, of_leaves.astype(np.float32), terms**-0.5)


def grouped(stack: Stack, grid: Leaves) -> tuple[Grouping, float]:
    """From the middle channels. Also how many components those share."""
    count = len(grid) * len(stack.parts)
    most = min(count * DETAILS // DETAILS_FOR_EACH, LARGEST_GROUP, stack.count)

    def tried(grouping: Grouping) -> _Measured:
        return _measure(stack, stack.middle(grouping.size), 1, grid, grouping, np.eye(DETAILS))

    grouping = Grouping(min(GROUP, most), np.ones(count, np.float32), np.ones(DETAILS))
    size, of_leaves, of_terms = grouping = _evened(grouping, found := tried(grouping))
    if max(of_terms.max(), of_leaves.max() / of_leaves.min() / 2) > UNEVEN:
        found = tried(grouping)
    while size < most and found.shares.mean() < 1 - HIGH_RANK:
        more = tried(wider := grouping._replace(size=min(2 * size, most)))
        first = stack.middle(size).start - stack.middle(wider.size).start
        before = dot(found.energies[:, -1], found.seen)
        after = dot(more.energies[first : first + size, -1], found.seen)
        fall = 1 - middle(ratio(after, before)[before > 0])
        if max(fall, (more.shares.mean() - found.shares.mean()) / 2) < WORTHWHILE:
            break
        grouping, size, found = wider, wider.size, more
    return grouping, size * (1 - float(found.shares.mean()))


def _runs(channels: int, size: int, at_once: int) -> Iterator[tuple[slice, int]]:
    """Runs of channels, each with the number of equal groups that it has."""
    groups, first = max(round(channels / size), 1), 0
    small, larger = divmod(channels, groups)
    for members, count in (small + 1, larger), (small, groups - larger):
        step = max(at_once // members, 1)
        for done in range(0, count, step):
            now = min(step, count - done)
            yield slice(first, first := first + now * members), now


def energies_of(stack: Stack, grid: Leaves, grouping: Grouping) -> tuple[Energies, Array]:
    """Of all channels, with their own shares."""
    count, is_coarse = len(grouping.of_leaves), np.arange(DETAILS) < COARSE
    bands, shares = np.stack([is_coarse / COARSE, ~is_coarse / FINE]), np.empty(stack.count)
    coarse, fine, means, seen = np.empty((4, stack.count, count), np.float32)
    for run, groups in _runs(stack.count, grouping.size, stack.at_once // (SIZE * count)):
        energies, means[run], seen[run], shares[run] = _measure(
            stack, run, groups, grid, grouping, bands
        )
        coarse[run], fine[run] = energies[:, 0], energies[:, 1]
    return Energies(coarse, fine, means, seen), shares


class Window(NamedTuple):
    residuals: Array  # the samples of the leaves, or NaN
    means: Array  # of the leaves themselves
    left: Array  # the share of each channel's variance that its residual has


def in_window(stack: Stack, window: Leaves, grouping: Grouping, wanted: Array) -> Window:
    """For the wanted ones of the middle group's channels."""
    samples = stack.samples(window, stack.middle(grouping.size))
    # The slow terms count too, since a smooth signal that the channels share may have no others.
    slow = np.full(SIZE - DETAILS, grouping.of_terms.min() / 2)
    basis = (window.terms * np.append(slow, grouping.of_terms)[:, None]).astype(samples.dtype)
    seen, unseen = regression.fill_gaps(samples[None], basis[-DETAILS:])
    means, is_seen = samples.mean(axis=1), seen[0] > 0
    samples -= ratio(dot(means, is_seen), is_seen.sum(axis=1))[:, None, None]
    samples *= is_seen.any(axis=0)
    counts = SIZE * seen.sum(axis=-1, dtype=float)
    (matrix,), _ = regression.fitted(basis @ samples[None], counts, unseen)
    residuals = np.tensordot(matrix[wanted].astype(samples.dtype), samples, 1)
    left = ratio(*(np.square(each).sum(axis=(1, 2)) for each in (residuals, samples[wanted])))
    return Window(np.where(is_seen[wanted, None], residuals, math.nan), means[wanted], left)
