"""One law and one field for many channels, and a level for each, from their leaves' energies.

The variance in a leaf is level[channel] * law(mean) * field[cell]. Arrays are (channel, leaf).
"""

import math
from typing import NamedTuple

import numpy as np

from besovfit._data.arrays import Array, Shape
from besovfit._noise.leaves import COARSE, DETAILS, FINE

# In variances of the noise. Gaussian noise has a mean square below the first in the coarse details
# of 87% of the leaves, and above the second in all the details of one in 10^5.
QUIET, OUTLYING = 1.6, 3.7
# Coarse details over fine ones, beyond which a leaf shows signal: noise does in one leaf of 30.
TEXTURED = 5
# A leaf's mean is noisy, so none is trusted to have less than this share of its channel's variance.
LEAST_SHARE = 0.1
# The leaves of a channel are binned by the rank of their means, more finely at the ends.
BIN_EDGES = np.array([0, 0.06, 0.2, 0.4, 0.6, 0.8, 0.92, 0.98])
# What the logarithm of a variance may be off by, in a bin or a cell, however many leaves it has.
TOLERANCE = 0.06
# A bin counts half at this squared error, as in cpp/noise/law.cpp. A law, and then its speckle,
# must each lower the sum by as much.
DOUBTFUL = 16
# A law is sought if the trend is so many standard errors. Beyond the data that it was fitted to, it
# falls to this share of its base at most. Both are as in the core.
CLEAR_TREND, LEAST_BASE = 3.5, 0.03
# Of a field: they give a cell's deviation to 4%, and the most cells along one axis.
LEAVES_IN_A_CELL, MOST_CELLS = 48, 32


class Energies(NamedTuple):
    """Mean squares of what other channels leave of the details, and the leaves' own means."""

    coarse: Array
    fine: Array
    means: Array
    seen: Array  # the share of the details that were observed

    def of(self, channels: Array | slice) -> "Energies":
        return Energies._make(each[channels] for each in self)


class Law(NamedTuple):
    """variance = base + u + square * u^2, where u = max(slope * (signal - offset), 0)."""

    base: float = 1.0
    square: float = 0.0
    slope: float = 0.0
    offset: float = 0.0

    def at(self, signal: Array) -> Array:
        u = np.maximum(self.slope * (signal - self.offset), 0)
        return np.asarray(self.base + u * (1 + self.square * u))

    def extended(self, signals: Array) -> "Law":
        """Towards the quietest of these for as long as the variance falls, but not to nothing."""
        base, square, slope, offset = self
        shift = min(float(np.max(slope * (offset - signals), initial=0)), (1 - LEAST_BASE) * base)
        if not shift:
            return self
        shift = min(shift, (1 - LEAST_BASE) / (2 * square) if square else math.inf)
        linear = 1 - 2 * square * shift
        base -= shift * (1 - square * shift)
        return Law(base, square / linear**2, slope * linear, offset - shift / slope)


def ratio(above: Array, below: Array) -> Array:
    """Zero where there is nothing below."""
    return np.asarray(above / np.where(below > 0, below, math.inf))


def dot(a: Array, b: Array) -> Array:
    return np.asarray(np.einsum("...l,...l->...", a, b))


def middle(values: Array) -> float:
    """The median, or zero of nothing."""
    ordered, n = np.sort(values, axis=None), values.size
    return float(ordered[(n - 1) // 2] + ordered[n // 2]) / 2 if n else 0.0


def without_colour(energies: Energies) -> Energies:
    """With the coarse details scaled, so that in the usual leaf they have no more than the fine."""
    usual = middle(ratio(energies.coarse, energies.fine)[energies.seen > 0])
    return energies._replace(coarse=energies.coarse / max(usual, 1))


def _pooled(
    energies: Energies, expected: Array, places: Array, size: int
) -> tuple[Array, Array, Array]:
    """For each place, a factor on what is expected of its leaves' fine details, and the variance
    of that one's logarithm. Also the leaves' weights, which leave out signal and spikes."""
    coarse, fine, _, seen = energies

    def sums(values: Array) -> Array:
        return np.bincount(places.ravel(), values.ravel(), size)

    weights = seen * (coarse <= TEXTURED * fine)
    rough = ratio(sums(weights * fine), sums(weights * expected))
    weights *= fine <= 2 * OUTLYING * rough[places] * np.maximum(expected, 1)
    # The logarithm of a mean of k squares has the variance 2 / k, and is 1 / k too low.
    terms = np.maximum(FINE * sums(weights), 1)
    factors = ratio(sums(weights * fine), sums(weights * expected)) * np.exp(1 / terms)
    # Where the coarse details exceed the fine ones by more than chance, those have signal too.
    excess = np.log(np.maximum(ratio(sums(seen * coarse), sums(seen * fine)), 1))
    return factors, 2 / terms + np.maximum(excess - np.sqrt(8 / terms), 0) ** 2, weights


def _binned(energies: Energies) -> tuple[Array, Array, Array]:
    """As (channel, bin): the mean energy and signal, and the precision of the first's logarithm."""
    signal, is_seen = energies.means, energies.seen > 0
    # Counts have equal means, whose order must not be left to rounding.
    nudges = np.ptp(signal, axis=1, keepdims=True) * np.linspace(0, 1e-3, signal.shape[1])
    order = np.argsort(np.where(is_seen, signal + nudges, math.inf), axis=1)
    ranks = (np.arange(signal.shape[1]) + 0.5) / np.maximum(is_seen.sum(axis=1), 1)[:, None]
    places, size = np.empty_like(order), len(signal) * len(BIN_EDGES)
    np.put_along_axis(places, order, np.searchsorted(BIN_EDGES[1:], ranks), 1)
    places += len(BIN_EDGES) * np.arange(len(signal))[:, None]
    level, errors, weights = _pooled(energies, np.ones(()), places, size)
    count, total = (
        np.bincount(places.ravel(), a.ravel(), size) for a in (weights, weights * signal)
    )
    precision = (count > 0) / (errors + TOLERANCE**2)
    level, means, precision = np.reshape(
        [level, ratio(total, count), precision], (3, len(signal), -1)
    )
    return level, means, precision


def _misfits(level: Array, laws: Array, precision: Array) -> Array:
    """Of each law, given as (..., channel, bin), with the best factor for each channel."""
    shares = ratio(precision, precision.sum(axis=-1, keepdims=True))

    def logarithm(variances: Array) -> Array:
        """Bins of sparse counts may be empty, so both sides are lifted a little."""
        floor = LEAST_SHARE**3 * dot(variances, shares)[..., None] + np.finfo(np.float32).tiny
        return np.asarray(np.log(variances + floor))

    errors = logarithm(level) - logarithm(laws)
    errors -= dot(errors, shares)[..., None]
    trust = precision / (1 + errors**2 * (precision / DOUBTFUL))
    errors -= ratio(dot(errors, trust), trust.sum(axis=-1))[..., None]
    return np.asarray(DOUBTFUL * np.log1p(errors**2 * (precision / DOUBTFUL)).sum(axis=(-2, -1)))


def _trend(energies: Energies) -> float:
    """How many standard errors the energy's correlation with the signal is from zero."""
    _, fine, means, seen = energies
    counts = seen.sum(axis=1)
    x, y = (
        seen * (each - ratio(dot(each, seen), counts)[:, None]) for each in (means, np.sqrt(fine))
    )
    x = ratio(x, np.abs(x).max(axis=1, keepdims=True))  # so that the squares fit
    correlations = ratio(dot(x, y), np.sqrt(dot(x, x) * dot(y, y)))
    return float(correlations @ counts / math.sqrt(counts.sum()))


def fit_law(energies: Energies) -> Law:
    """From how the energy follows the signal within each channel. The means have one unit."""
    trend = _trend(energies)
    if abs(trend) < CLEAR_TREND:
        return Law()
    sign = math.copysign(1, trend)
    level, signal, precision = _binned(energies._replace(means=sign * energies.means))
    precision = precision * level.any(axis=1, keepdims=True)
    known = signal[precision > 0]
    if not known.size or not (span := np.ptp(known)):
        return Law()
    offset, slope = sign * known.min(), sign / span
    u = np.maximum((signal - known.min()) / span, 0).astype(np.float32)
    level = ratio(level, level.max(axis=1, keepdims=True)).astype(np.float32)
    precision = precision.astype(np.float32)

    def best(bases: Array, squares: Array) -> tuple[float, float, float]:
        base, square = (a.reshape(-1, 1, 1).astype(np.float32) for a in np.meshgrid(bases, squares))
        misfits = _misfits(level, base + u * (1 + square * u), precision)
        k = misfits.argmin()
        return misfits[k], base[k].item(), square[k].item()

    # The base is sought over eight decades, as a share of the range, and the square over five.
    closer, none = 10.0 ** np.linspace(-0.4, 0.4, 9), np.zeros(1)
    line = best(best(10.0 ** np.arange(-6, 2, 0.7), none)[1] * closer, none)
    bent = best(line[1] * 10.0 ** np.arange(-1, 3), 10.0 ** np.arange(-0.5, 4.5))
    if bent[0] < line[0]:
        bent = best(bent[1] * closer[::2], bent[2] * closer[::2])
    misfit, base, square = bent if bent[0] < line[0] - DOUBTFUL else line
    is_clear = misfit < _misfits(level, np.ones_like(u), precision) - DOUBTFUL
    return Law(base, square, float(slope), float(offset)) if is_clear else Law()


def cells_of(centres: list[Array], counts: Shape) -> Array:
    """The row-major cell of each leaf."""
    along = [(each * count).astype(int) for each, count in zip(centres, counts, strict=True)]
    return np.asarray(np.ravel_multi_index(along, counts))


def cell_counts(centres: list[Array], leaves: int) -> Shape:
    """The most cells along each axis that all have some of so many leaves."""
    distinct = [np.unique(each) for each in centres]
    d = max(sum(len(each) > 1 for each in distinct), 1)
    counts = []
    for each in distinct:
        count = min(int(max(leaves / LEAVES_IN_A_CELL, 1) ** (1 / d)), MOST_CELLS, len(each))
        while not np.bincount((each * count).astype(int), minlength=count).all():
            count -= 1
        counts.append(count)
    return tuple(counts)


def fit_field(energies: Energies, law: Array, cells: Array, share: float) -> Array | None:
    """A factor on the variance in each cell, if they differ by more than chance. The channels'
    residuals are independent but for what is not their own `share`."""
    coarse, fine, means, seen = energies
    trust = _trust(law, seen)
    law = law * trust
    plain = seen * (coarse <= TEXTURED * fine)
    plain *= 2 * plain.sum(axis=1, keepdims=True) > seen.sum(axis=1, keepdims=True)  # or a scene
    trust *= ratio(dot(plain, law), dot(plain, fine * trust))[:, None]
    relative = Energies(
        coarse * trust, fine * trust, means, seen * trust.any(axis=1, keepdims=True)
    )
    size = int(cells.max()) + 1
    factors, errors, _ = _pooled(relative, law, np.broadcast_to(cells, seen.shape), size)
    is_known = factors > 0
    if np.count_nonzero(is_known) < 2:
        return None
    errors = errors[is_known] / share
    logs = np.log(factors[is_known])
    logs -= np.average(logs, weights=1 / errors)
    if (logs**2 / (errors + TOLERANCE**2)).sum() < len(logs) + math.sqrt(2 * DOUBTFUL * len(logs)):
        return None
    spread = max(float(np.mean(logs**2 - errors)), TOLERANCE**2)
    # A cell that stands out is believed, however alike the others are.
    spreads = np.maximum(spread, logs**2 - 4 * errors)
    field = np.ones(size)
    field[is_known] = np.exp(logs * spreads / (spreads + errors))
    return field


def _trust(expected: Array, seen: Array) -> Array:
    """One over the variance that a leaf may have."""
    mean = ratio(dot(expected, seen), seen.sum(axis=1))[:, None]
    return ratio(np.ones((), expected.dtype), expected + LEAST_SHARE * mean)


class Levels(NamedTuple):
    """For each channel."""

    overall: Array  # from all the details of the leaves that are not outlying
    fine: Array  # from their fine details
    error: Array  # the variance of the first one's logarithm
    quiet: Array  # from the fine details of the leaves whose coarse ones show no signal
    quiet_share: Array  # of those leaves


def measure_levels(energies: Energies, expected: Array, colour: float) -> Levels:
    """Factors on the expected variances. Noise has `colour` times as much in its coarse details."""
    seen = energies.seen
    trust = _trust(expected, seen)
    coarse, fine, expected = (
        energies.coarse * (trust / colour),
        energies.fine * trust,
        expected * trust,
    )
    both = (COARSE * coarse + FINE * fine) / DETAILS

    def level(energy: Array, weights: Array) -> Array:
        return ratio(dot(energy, weights), dot(expected, weights))

    overall = level(both, seen)
    # A leaf with gaps has fewer terms, which scatter more.
    limit = 1 + (OUTLYING - 1) / np.maximum(seen, 1 / DETAILS)
    for _ in range(3):
        kept = seen * (both <= limit * overall[:, None])
        overall = level(both, kept)
    of_fine = quiet = level(fine, kept)
    for _ in range(2):
        calm = kept * (coarse <= QUIET * quiet[:, None])
        quiet_share = ratio(calm.sum(axis=1), seen.sum(axis=1))
        quiet = np.where(quiet_share > LEAST_SHARE, level(fine, calm), quiet)
    misses = (both - overall[:, None] * expected) * kept
    error = ratio(dot(misses, misses), dot(both, kept) ** 2)
    return Levels(overall, of_fine, error, quiet, quiet_share)


def towards_each_other(values: Array, errors: Array) -> Array:
    """Each one's expectation, if the true values scatter about one centre, and these about them
    with the given variances. One that is too far for that stays as it is."""
    centre = middle(values)
    squares = (values - centre) ** 2
    # The median of a squared Gaussian is 0.455 of its variance.
    spread = max(middle(squares) / 0.455 - middle(errors), 0)
    total = spread + errors
    belongs = np.interp(ratio(squares, total), [3**2, 4.5**2], [1, 0])
    return np.asarray(values - belongs * ratio(errors, total) * (values - centre))
