"""The blocks of an excerpt of magnitudes, cut into patches, and what the darkest of them tell."""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from besovfit._data import passes
from besovfit._data.arrays import Array, Shape

FLOOR = math.sqrt(math.pi / 2)  # the mean of magnitudes without a signal, over sigma
AIR_SCATTER = 4 / math.pi - 1  # their variance over their squared mean
SCATTER_VARIANCE = 2  # of that ratio in n samples, relative to its square and times n

# The mean of a full patch of air is good to 3%, which parts it from a signal of sigma, 24% above.
# A small excerpt gets smaller patches, so that there are still this many.
FULL_PATCH, SMALL_PATCH, ENOUGH_PATCHES = 256, 32, 64
FEWEST_OBSERVED = 8  # in a patch that counts
# The search for the darkest kind of patch starts with this share of the patches below it.
START = 0.02
# Air is accepted within this many standard errors of its scatter, and this share besides.
ERRORS, SLACK = 2.5, 0.01
# A signal of sigma has 8% less scatter, so a test that allows half of that tells it from air.
# Then the usual estimate is not asked, unless neighbours are too alike, as they are in a scene.
TELLING, LEAST_ROUGHNESS = 0.04, 0.6
# Otherwise air may put sigma this much above the usual estimate: half way to such a signal. Fewer
# samples than these are too easily dark by chance.
ABOVE_USUAL, CONVINCING = 0.12, 500


class Patches(NamedTuple):
    """They lie on a grid. Those with too few observed samples have a count of 0."""

    centres: list[Array]  # along each axis of the item
    sides: Shape
    counts: Array
    means: Array
    scatters: Array  # the variance within each, over its squared mean
    roughness: Array  # half the mean squared difference of neighbours, over that variance

    @classmethod
    def of(cls, blocks: Array, places: Sequence[Array]) -> "Patches":
        """`places` are where the blocks' rows lie along each axis."""
        sides = _sides(places)
        grid = [len(along) // side for along, side in zip(places, sides, strict=True)]
        whole = [slice(n * side) for n, side in zip(grid, sides, strict=True)]
        split = blocks[tuple(whole)].reshape(np.column_stack([grid, sides]).ravel())
        within = tuple(range(1, split.ndim, 2))
        counts = np.isfinite(split).sum(within)
        sums = np.nansum(split, within)
        counts = np.where((counts >= FEWEST_OBSERVED) & (sums > 0), counts, 0)
        means = np.where(counts, sums / np.maximum(counts, 1), math.nan)
        relative = split / np.expand_dims(means, within) - 1
        scatters = _mean_square(relative, within)
        steps = _mean_square(np.diff(relative, axis=within[np.argmax(sides)]), within)
        rows = zip(places, whole, sides, strict=True)
        centres = [along[run].reshape(-1, side).mean(axis=1) for along, run, side in rows]
        return cls(
            centres, sides, counts, means, scatters, steps / 2 / np.where(scatters, scatters, 1)
        )

    def independent(self, correlation: Array | None) -> Array:
        """For each patch, the number of independent samples whose mean varies as much as its."""
        if correlation is None:
            return self.counts
        # A lag occurs with both signs, in a share of the patch that falls with its length.
        shares = (
            np.minimum(np.arange(n) + 1, 2) * np.maximum(1 - np.arange(n) / side, 0)
            for n, side in zip(correlation.shape, self.sides, strict=True)
        )
        together = np.sum(correlation * math.prod(np.ix_(*shares)))
        return np.minimum(self.counts, np.maximum(self.counts / max(together, 1), 2))


def _mean_square(values: Array, axes: Shape) -> Array:
    """Of those that are not NaN, or zero."""
    return np.asarray(np.nansum(values**2, axes) / np.maximum(np.isfinite(values).sum(axes), 1))


def _sides(places: Sequence[Array]) -> Shape:
    """Powers of two, as equal as they can be within one run of each axis."""
    runs = [np.append(np.diff(along) != 1, True).argmax() + 1 for along in places]
    size = np.clip(math.prod(map(len, places)) / ENOUGH_PATCHES, SMALL_PATCH, FULL_PATCH)
    sides = [1] * len(places)
    while 2 * math.prod(sides) <= size:
        free = [a for a, run in enumerate(runs) if 2 * sides[a] <= run]
        if not free:
            break
        sides[min(reversed(free), key=sides.__getitem__)] *= 2
    return tuple(sides)


@functools.cache
def _scatters() -> tuple[Array, Array]:
    """Means over sigma, and the scatter of the magnitudes that have them, which ascends."""
    means = np.geomspace(100, FLOOR, 1000)
    return means, (passes.rician_deviations(means, np.ones(())) / means) ** 2


class Darkest(NamedTuple):
    """The patches at the lowest peak of the density of their means, each over its own level."""

    shares: Array  # by which each patch belongs to them, from 0 to 1
    mean: float
    scatter: float
    roughness: float
    samples: float  # independent ones

    @classmethod
    def of(cls, patches: Patches, levels: Array, counts: Array, leeway: float) -> "Darkest":
        """`counts` are of independent samples, and `leeway` is the levels' relative error."""
        used = counts > 0
        means, n = patches.means[used] / levels[used], counts[used]
        logs, variances = np.log(means), AIR_SCATTER / n + leeway**2
        peak = np.quantile(logs, START, method="nearest")
        for _ in range(30):  # the mean shift, which halves the distance to a Gaussian peak
            near = np.exp(-((logs - peak) ** 2) / (2 * variances))
            peak = np.average(logs, weights=near / variances)
        # Flat over two deviations, so that those who belong count alike.
        near = np.exp(-(((logs - peak) ** 2 / (6 * variances)) ** 4))
        shares = np.zeros(used.shape)
        shares[used] = near
        numbers = means, patches.scatters[used] * n / (n - 1), patches.roughness[used]
        mean, scatter, roughness = np.average(numbers, axis=1, weights=near * n)
        return cls(shares, mean, scatter, roughness, np.sum(near * n))

    @property
    def error(self) -> float:
        """The relative standard error of the scatter, under Rayleigh's law."""
        return math.sqrt(SCATTER_VARIANCE / self.samples)

    def are_air(self, sigma: float) -> bool:
        """Given what the usual estimate makes of sigma there."""
        excess, allowed = self.scatter / AIR_SCATTER - 1, SLACK + ERRORS * self.error
        if abs(excess) <= allowed < TELLING and self.roughness > LEAST_ROUGHNESS:
            return True
        above = ABOVE_USUAL * self.samples / (self.samples + CONVINCING)
        return excess >= -allowed and self.sigma_if_air <= (1 + above) * sigma

    @property
    def sigma_if_air(self) -> float:
        return self.mean / FLOOR

    @property
    def largest_sigma(self) -> float:
        """That at which all of their scatter is noise, by Koay and Basser's inversion."""
        means, scatters = _scatters()
        return float(self.mean / np.interp(self.scatter * (1 + self.error), scatters, means))
