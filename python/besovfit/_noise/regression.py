"""What the other channels of a group leave of each one, scaled to that channel's own noise.

With K the inverse of the channels' moments, row c of K over K_cc leaves a variance of 1 / K_cc.
Part of that is the noise of the others, which came in with their signal. If the signal has a low
rank and the noises are independent, with the variances V, then K V K = K. The diagonal of that
equation gives V without a choice of rank: the shares t_c = V_c K_cc solve sum_j r_cj^2 t_j = 1,
where r are the partial correlations. A component near the noise's level raises V by a share of
about 1 / (4 channels) at most.

Arrays begin with (group, channel).
"""

import math
from typing import NamedTuple

import numpy as np

from besovfit._data.arrays import Array, DType
from besovfit._noise.leaves import DETAILS, SIZE

# As shares of a channel's variance: what keeps the moments invertible in double precision, and what
# is left of a channel that others predict exactly.
RIDGE, EXACT = 1e-13, 1e-9
SHARE_STEPS = 12
# A leaf with this many times the energy of its channel's upper quartile has a spike. It is cut down
# to that quartile before it helps to predict the others, for at most so many rounds.
SPIKED, SPIKE_ROUNDS = 12, 4
# A leaf with more gaps has no say. Gaps are filled until the levels move by less than this share.
MOST_GAPS, SETTLED, MOST_STEPS = SIZE // 2, 0.01, 40


class Regression(NamedTuple):
    matrix: Array  # from the channels to their residuals
    shares: Array  # of the unscaled residuals' variance, that are the channels' own noise


# The multiplications up to which OpenBLAS stays on one thread, and a length that is worth a call.
UNTHREADED_PRODUCT, SHORTEST_PIECE = 2**18, 128


def rounding_of(precision: DType) -> float:
    """The variance that arithmetic may give the details of samples within 1 of zero."""
    return max(float(np.finfo(precision).eps), RIDGE) ** 2


def _pieces(terms: Array) -> list[slice]:
    """Of the last axis. For a larger product NumPy's BLAS wakes threads of its own, which then spin
    for a tenth of a second, on the processors that the core needs."""
    step = max(UNTHREADED_PRODUCT // terms.shape[-2] ** 2, SHORTEST_PIECE)
    return [slice(first, first + step) for first in range(0, terms.shape[-1], step)]


def _moments(terms: Array) -> Array:
    moments = np.zeros((*terms.shape[:-1], terms.shape[-2]))
    for piece in _pieces(terms):
        wide = terms[..., piece].astype(float, copy=False)
        moments += wide @ wide.swapaxes(-1, -2)
    return moments


def _diagonal(matrices: Array) -> Array:
    """Of contiguous ones, a view that can be written to."""
    return matrices.reshape(*matrices.shape[:-2], -1)[..., :: matrices.shape[-1] + 1]


def _normalised(moments: Array) -> tuple[Array, Array]:
    """The correlations, in which a channel of zeros is independent, and the channels' sizes."""
    sizes = np.sqrt(_diagonal(moments))
    sizes[sizes == 0] = 1
    correlations = moments / (sizes[..., None] * sizes[..., None, :])
    _diagonal(correlations)[...] = 1 + RIDGE
    return correlations, sizes


def _solved(correlations: Array, freedom: Array) -> Regression:
    inverse = np.linalg.inv(correlations)
    diagonal = _diagonal(inverse)
    matrix = inverse / diagonal[..., None]
    squares = matrix * matrix.swapaxes(-1, -2)
    # Less what chance gives them. A channel of zeros has none even by chance.
    squares -= (np.sign(squares) - squares) / freedom[..., None]
    shares = np.ones((*diagonal.shape, 1))
    for _ in range(SHARE_STEPS):  # multiplicative, which keeps them positive
        shares /= np.maximum(squares @ shares, shares)
    return Regression(matrix, shares[..., 0])


def _with_repeats(correlations: Array, sizes: Array, freedom: Array) -> Regression:
    """Of one group, in which some channels are predicted exactly, noise and all. A copy gets what
    its original does. Channels that are tied, as by interpolation, are regressed on the rest. If
    most are tied, that is a signal without noise."""
    is_same = (correlations > 1 - EXACT) & (np.abs(sizes / sizes[:, None] - 1) < math.sqrt(EXACT))
    originals, of_each = np.unique(is_same.argmax(axis=1), return_inverse=True)
    distinct = correlations[np.ix_(originals, originals)]
    tied = _diagonal(np.linalg.inv(distinct)) > 1 / EXACT
    tied &= 2 * tied.sum() < len(tied)
    free = distinct[np.ix_(~tied, ~tied)]
    rows, shares = np.eye(len(distinct)), np.ones(len(distinct))
    freedom = freedom[originals] + len(correlations) - len(free)
    rows[np.ix_(~tied, ~tied)], shares[~tied] = _solved(free, freedom[~tied])
    rows[np.ix_(tied, ~tied)] = -np.linalg.solve(free, distinct[np.ix_(~tied, tied)]).T
    left = np.maximum(((rows @ distinct) * rows).sum(axis=1), RIDGE)
    carried = rows[np.ix_(tied, ~tied)] ** 2 @ (shares * left)[~tied]
    shares[tied] = np.maximum(1 - carried / left[tied], RIDGE)
    matrix = np.zeros(correlations.shape)
    matrix[:, originals] = rows[of_each]
    return Regression(matrix, shares[of_each])


def regression(moments: Array, counts: Array) -> Regression:
    """From moments over so many observed terms of each channel."""
    is_live = _diagonal(moments) > 0
    correlations, sizes = _normalised(moments)
    freedom = np.maximum(counts - is_live.sum(axis=-1, keepdims=True) + 1, 1)
    matrix, shares = _solved(correlations, freedom)
    left = np.einsum("gij,gij->gi", matrix, correlations)  # 1 / K_cc
    for group in np.flatnonzero((left < EXACT).any(axis=-1)):
        found = _with_repeats(correlations[group], sizes[group], freedom[group])
        matrix[group], shares[group] = found
    scales = sizes * np.sqrt(shares * counts / freedom)
    return Regression(matrix * (scales[..., None] / sizes[..., None, :]), shares)


def fitted(terms: Array, counts: Array, unseen: Array) -> Regression:
    """To terms as (group, channel, ...). Filled gaps lack `unseen` of their squares."""
    moments = _moments(terms.reshape(*terms.shape[:2], -1))
    _diagonal(moments)[...] += unseen
    return regression(moments, counts)


def mixed(matrix: Array, terms: Array) -> Array:
    rows, matrix = terms.reshape(*terms.shape[: matrix.ndim - 1], -1), matrix.astype(terms.dtype)
    result = np.empty(rows.shape, terms.dtype)
    for piece in _pieces(rows):
        np.matmul(matrix, rows[..., piece], out=result[..., piece])
    return result.reshape(terms.shape)


def energies_left(terms: Array, counts: Array, unseen: Array, bands: Array) -> tuple[Array, Array]:
    """From details as (group, channel, term, leaf), which it may change: sums of the squared
    residuals, weighted by each row of `bands`, as (group, channel, band, leaf). Also the shares."""
    of_spikes = np.zeros((*terms.shape[:2], len(bands), terms.shape[-1]), terms.dtype)
    for _ in range(SPIKE_ROUNDS):
        matrix, shares = fitted(terms, counts, unseen)
        squares = mixed(matrix, terms)
        energies = bands @ np.square(squares, out=squares)
        del squares
        total = energies.sum(axis=2)
        usual = np.sort(total)[..., total.shape[-1] * 3 // 4, None]
        heights = total / np.where(usual > 0, usual, math.inf)
        if heights.max() <= SPIKED:
            break
        # A spike is carried into the other channels' residuals too, but less.
        spikes = np.nonzero((heights > SPIKED) & (4 * heights > heights.max(axis=1, keepdims=True)))
        group, channel, leaf = spikes
        own = _diagonal(matrix)[group, channel]
        cut = (1 - heights[spikes] ** -0.5) / np.where(own > 0, own, math.inf)
        at = np.s_[group, channel, :, leaf]
        terms[at] -= mixed(matrix, terms)[at] * cut[:, None]
        of_spikes[at] = np.maximum(of_spikes[at], energies[at])
    return np.maximum(energies, of_spikes), shares


class Filled(NamedTuple):
    seen: Array  # for each leaf, the share of its details that count
    unseen: Array  # for each channel, the sum of squares that noise in the gaps would have added


def fill_gaps(samples: Array, details: Array) -> Filled:
    """In place, in samples as (group, channel, place, leaf). Leaves without a say become zeros."""
    unseen, seen = np.zeros(samples.shape[:2]), np.ones(samples[:, :, 0].shape, samples.dtype)
    if not np.isnan(samples.max()):
        return Filled(seen, unseen)
    gaps = np.isnan(samples)
    samples[gaps] = 0
    missing = gaps.sum(axis=2, dtype=np.uint8)
    is_usable = missing <= MOST_GAPS
    is_live = is_usable.any(axis=-1, keepdims=True)
    for group, (x, holes, lacks) in enumerate(zip(samples, gaps, missing, strict=True)):
        live, usable = is_live[group], is_usable[group]
        is_whole, is_shown = ~(live & (lacks > 0)).any(axis=0), 2 * usable.sum(axis=0) > live.sum()
        # Leaves with gaps are left out, as under a mask, if that costs less than half.
        is_enough = 2 * is_whole.sum() >= is_shown.sum() > 0
        kept = live & (
            is_whole if is_enough else is_shown if is_shown.any() else usable.any(axis=0)
        )
        x *= kept[:, None]
        lacking = np.minimum(lacks, DETAILS)
        seen[group] = (kept & usable) * (1 - lacking / DETAILS)
        if not is_enough and kept.any():
            holes &= kept[:, None]
            x += holes * (x.sum(axis=1) / np.maximum(SIZE - lacks, 1).astype(x.dtype))[:, None]
            lost = (kept * lacking).sum(axis=1)
            unseen[group] = _most_likely(
                x, holes, details, lost / (DETAILS * kept.any(axis=0).sum())
            )
    return Filled(seen, unseen)


def _most_likely(samples: Array, gaps: Array, details: Array, lost: Array) -> Array:
    """Moves the gaps of one group to where the details are most likely, by expectation and
    maximisation. Each channel has `lost` a share of its details. Returns the unseen squares."""
    channels, unseen = len(samples), np.zeros(len(samples))
    terms, before = details @ samples, np.zeros(channels)
    for _ in range(MOST_STEPS):
        moments = _moments(terms.reshape(channels, -1))
        _diagonal(moments)[...] += unseen + rounding_of(samples.dtype) * terms[0].size
        correlations, sizes = _normalised(moments)
        inverse = np.linalg.inv(correlations + EXACT * np.eye(channels)) / np.outer(sizes, sizes)
        left = 1 / _diagonal(inverse)
        unseen = lost * left
        if np.abs(before / left - 1).mean() < SETTLED:
            break
        before = left
        # The leaves are independent, so each has its own step along the scaled gradient.
        gradient = gaps * (details.T @ mixed(inverse, terms))
        direction = gradient * left.astype(samples.dtype)[:, None, None]
        change = details @ direction
        slope = np.einsum("cpl,cpl->l", direction, gradient)
        curvature = np.einsum("ctl,ctl->l", change, mixed(inverse, change))
        step = slope / np.where(curvature > 0, curvature, math.inf)
        samples -= step * direction
        terms -= step * change
    return unseen
