"""The leaves on which many channels are compared: boxes of 16 samples, in an excerpt's blocks.

Arrays of samples are (channel, place in the leaf, leaf), so that sums over a leaf fill vectors.
"""

import functools
import math
from collections.abc import Callable

import numpy as np

from besovfit._data.arrays import Array, DType, Shape
from besovfit._noise.excerpt import BLOCKS, Excerpt, selections

# A leaf's details are its terms beyond a plane, or the three slowest of a run. The coarser ones
# come first: in a square, those of degrees 2 and 3.
SIZE, COARSE, FINE = 16, 7, 6
DETAILS = COARSE + FINE
# A value is that of a mask, or of saturation, if leaves are stuck at it and fewer than this many
# for each are so but for one or two samples. Counts of 0.02 a sample give 0.37, and more give more.
NEARLY_STUCK = 0.25
# Adjoining leaves begin at a multiple of so many, as the blocks of an excerpt do.
ALIGNED = 8


def sides_of(shape: Shape) -> Shape | None:
    """A square along the two longest axes, or else a run. None if neither fits."""
    by_length = sorted(range(len(shape)), key=shape.__getitem__)
    for count, side in (2, math.isqrt(SIZE)), (1, SIZE):
        if len(shape) >= count and shape[by_length[-count]] >= side:
            return tuple(side if a in by_length[-count:] else 1 for a in range(len(shape)))
    return None


def _terms(sides: Shape) -> Array:
    """Orthonormal rows by degree: products of a constant, a slope, and what is left of cosines."""
    terms, degrees = np.ones((1, 1)), np.zeros(1)
    for n in sides:
        x = (np.arange(n) + 0.5) / n
        waves = np.cos(np.pi * np.outer(x, np.arange(n)))
        waves[:, 1:2] = x[:, None]
        terms = np.kron(terms, np.linalg.qr(waves)[0].T)
        degrees = np.add.outer(degrees, np.arange(n)).ravel()
    return terms[np.argsort(degrees, kind="stable")]


class Leaves:
    """A grid of them, which depends on the shape alone."""

    def __init__(self, shape: Shape, sides: Shape, most: int, *, adjoining: bool) -> None:
        blocks = selections(shape)[BLOCKS]
        room = [len(along) // side for along, side in zip(blocks, sides, strict=True)]
        counts = list(room)
        while math.prod(counts) > most:
            axis = max(range(len(shape)), key=lambda a: (counts[a] > 1, counts[a] * sides[a]))
            counts[axis] = counts[axis] * 15 // 16
        starts = []
        for count, n, side in zip(counts, room, sides, strict=True):
            k = np.arange(count)
            starts.append(
                side
                * (
                    k + (n - count) // 2 // ALIGNED * ALIGNED
                    if adjoining
                    else (2 * k + 1) * n // (2 * count)
                )
            )
        corners, inner = np.meshgrid(*starts, indexing="ij"), np.indices(sides)
        self.shape, self.sides, self.counts = shape, sides, tuple(counts)
        self.terms = _terms(sides)
        self.details = self.terms[-DETAILS:]
        self._in_blocks = [
            np.add.outer(a.ravel(), b.ravel()) for a, b in zip(inner, corners, strict=True)
        ]
        self._in_item = [along[i] for along, i in zip(blocks, self._in_blocks, strict=True)]
        self._flat = np.ravel_multi_index(self._in_item, shape)
        # Along each axis, as shares of its length.
        self.centres = [
            (i.mean(axis=0) + 0.5) / n for i, n in zip(self._in_item, shape, strict=True)
        ]

    def __len__(self) -> int:
        return math.prod(self.counts)

    def taken(self, channels: Excerpt, run: slice) -> Array:
        """A copy of the samples of a run of real channels, in their `precision_of`."""
        whole = channels.whole
        if whole is None:
            taken = (channels.parts or [])[BLOCKS][(run, *self._in_blocks)]
        elif whole.flags.c_contiguous:  # several times faster
            taken = whole.reshape(len(whole), -1)[run].take(self._flat, axis=1, mode="wrap")
        else:
            taken = whole[(run, *self._in_item)]
        return np.ascontiguousarray(taken, precision_of(taken))

    def coarse_variance(self, lags: Array) -> float:
        """The mean square of the coarse details of noise with this correlation."""
        lags = np.pad(lags, [(0, side) for side in self.sides])
        places = np.indices(self.sides).reshape(len(self.sides), SIZE, 1)
        covariance = lags[tuple(np.abs(places - places.swapaxes(1, 2)))]
        return float(
            np.trace(self.details[:COARSE] @ covariance @ self.details[:COARSE].T) / COARSE
        )

    def side_by_side(self, samples: Array) -> Array:
        """As (channel, position along each axis)."""
        d = len(self.shape)
        order = [axis for a in range(1, d + 1) for axis in (d + a, a)]
        split = samples.reshape(-1, *self.sides, *self.counts).transpose(0, *order)
        return split.reshape(-1, *np.multiply(self.sides, self.counts))


grid: Callable[..., Leaves] = functools.lru_cache(maxsize=8)(Leaves)


def precision_of(values: Array) -> DType:
    """The narrowest that holds them exactly."""
    return np.promote_types(values.dtype, np.float32)


def units(ranges: Array, precision: DType) -> tuple[Array, Array]:
    """For each channel a power of two, and a centre after that factor, which bring its usual
    samples to within 1 of zero. Both steps are exact for samples near the centre."""
    low, high = (np.where(np.isfinite(ranges[end]), ranges[end], 0) / 2 for end in ("low", "high"))
    widest = np.finfo(precision).maxexp - 2
    factors = np.ldexp(1.0, np.clip(-np.frexp(high - low)[1], -widest, widest))
    return factors.astype(precision), ((low + high) * factors).astype(precision)


def mark_stuck(samples: Array) -> Array | None:
    """Puts NaN for the least and the largest value at which whole areas of a channel are stuck,
    and returns those, or NaN. None if no leaf is constant."""
    first = samples[:, 0]
    if not (samples[:, 3::3] == first[:, None]).all(axis=1).any():
        return None
    values, marked = np.empty((len(samples), 2)), np.zeros(samples.shape, bool)
    constants = np.where((samples == first[:, None]).all(axis=1), first, math.nan)
    for end, extreme in enumerate((np.fmin, np.fmax)):
        value = extreme.reduce(constants, axis=1)
        is_hit = samples == value[:, None, None]
        hits = is_hit.sum(axis=1, dtype=np.uint8)
        stuck, nearly = (hits == SIZE).sum(axis=1), ((hits >= SIZE - 2) & (hits < SIZE)).sum(axis=1)
        # Where the other leaves mostly have that value too, as with sparse counts, it is no sign.
        repeats = hits.sum(axis=1) - SIZE * stuck > (hits.shape[1] - stuck) * SIZE / 2
        is_stuck = (nearly < NEARLY_STUCK * stuck) & ~repeats
        values[:, end] = np.where(is_stuck, value, math.nan)
        marked |= is_hit & is_stuck[:, None, None]
    samples[marked] = math.nan
    return values
