"""The blind estimate of sigma from magnitudes.

Two things tell it. The usual estimate does, once the noise of the dark parts has been evened out,
which needs sigma in turn. And air does, far more exactly, since its mean is the noise floor.
"""

import dataclasses
import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from besovfit._data.arrays import Array, Shape, item_of
from besovfit._noise import blind, tables
from besovfit._noise.along_axis import CORRELATED, FEW_ITEMS
from besovfit._noise.estimate import estimate
from besovfit._noise.excerpt import BLOCKS, Excerpt, selections
from besovfit._noise.magnitudes import root_mean_square, typical_noise, usual_only
from besovfit._noise.model import Noise, for_items, unchecked
from besovfit._noise.rician import evening
from besovfit._noise.rician.patches import AIR_SCATTER, FLOOR, Darkest, Patches

AIR_DEVIATION = FLOOR * math.sqrt(AIR_SCATTER)  # over sigma
# A level that varies less than this, in its logarithm's standard deviation, counts as one.
EVEN = 0.05
FIELD_ERROR = 0.05  # relative, of the usual estimate's field
AIR_WEIGHT = 10  # of a patch of air in a field, against one whose level is the usual estimate's
CELLS = 128  # of a field, if there are twice as many patches
LEVEL_ROUNDS, FIELD_ROUNDS = 2, 3


class Series(NamedTuple):
    """An array whose items along an axis show one scene."""

    axis: int
    items: Excerpt  # of a few of them, as channels

    @classmethod
    def of(
        cls, values: Array, axis: int, excerpt_of: Callable[[Array, Shape], Excerpt]
    ) -> "Series":
        items = np.moveaxis(values, axis, 0)[:: max(values.shape[axis] // FEW_ITEMS, 1)]
        return cls(axis, dataclasses.replace(excerpt_of(items, items.shape[1:]), has_channels=True))

    def opinion(self, own: Noise, threads: int, correlated: bool | None) -> Noise | None:
        """Items tell each other's texture from noise, unless their noises are correlated. None
        unless they agree on one level."""
        if own.correlation is not None:
            lags = np.moveaxis(own.correlation, self.axis, 0)
            if len(lags) > 1 and abs(lags[1].flat[0]) > CORRELATED:
                return None
        found = sorted(_of_member(self.items, threads, correlated), key=lambda each: each.sigma)
        low, middle, high = (found[k * len(found) // 4] for k in (1, 2, 3))
        is_even = 2 * sum(each.field is None for each in found) > len(found)
        if not (is_even and high.sigma - low.sigma < 2 * EVEN * low.sigma):
            return None
        lags = None if middle.correlation is None else np.expand_dims(middle.correlation, self.axis)
        return unchecked(sigma=middle.sigma, correlation=lags)


def estimate_rician(
    excerpt: Excerpt,
    series: Mapping[Shape, Series],
    threads: int,
    correlated: bool | None = None,
) -> Noise:
    """Each member of the batch is judged by itself, and its channels together. Those without
    channels may be `series`."""
    batch = excerpt.items[: len(excerpt.items) - excerpt.has_channels]
    found = [
        noise
        for index in np.ndindex(batch)
        for noise in _of_member(excerpt[index], threads, correlated, series.get(index))
    ]
    items = excerpt.items
    values = {"sigma": np.empty(items), "flat": np.full((*items, 2), math.nan)}
    for name in blind.NEUTRAL:
        if shapes := [table.shape for each in found if (table := getattr(each, name)) is not None]:
            values[name] = tables.neutral(name, items, np.max(shapes, axis=0))
    for index, noise in zip(np.ndindex(items), found, strict=True):
        for name, array in values.items():
            if (value := getattr(noise, name)) is not None:
                array[(*index, *map(slice, np.shape(value)))] = value
    return unchecked(**values, rician=True)


def _of_member(
    excerpt: Excerpt, threads: int, correlated: bool | None, series: Series | None = None
) -> list[Noise]:
    """That of each channel, or of the one item."""
    plain, (magnitudes,) = estimate(excerpt, threads, correlated)
    items = {
        index: _Item(excerpt[index], for_items(plain, index), item_of(magnitudes["range"], index))
        for index in np.ndindex(excerpt.items)
    }

    def usual_estimate() -> Noise:
        parts = [
            np.reshape(
                [item.evened_part(k) for item in items.values()],
                (*excerpt.items, *map(len, places)),
            )
            for k, places in enumerate(selections(excerpt.shape))
        ]
        evened = Excerpt(excerpt.shape, parts=parts, has_channels=excerpt.has_channels)
        return estimate(evened, threads, correlated).noise

    for _ in range(LEVEL_ROUNDS):
        found = usual_estimate()
        for index, item in items.items():
            item.take_one_level(for_items(found, index))
    if series and (opinion := series.opinion(found, threads, correlated)):
        items[()].take_one_level(opinion)
    varying = {index: item for index, item in items.items() if item.varies}
    for item in varying.values():
        item.start_field()
    for _ in range(FIELD_ROUNDS if varying else 0):
        found = usual_estimate()
        for index, item in varying.items():
            item.take_field(for_items(found, index))
    return [item.noise() for item in items.values()]


def _along_each_axis(array: Array, matrices: Sequence[Array]) -> Array:
    for matrix in matrices:
        array = np.tensordot(array, matrix, (0, 1))
    return array


def _field_at(field: Array, shape: Shape, places: Sequence[Array]) -> Array:
    """On a grid of places, as `Noise` defines it."""
    if field.size == 1:
        return field
    hats = [
        np.transpose(
            [np.interp((x + 0.5) * cells / n - 0.5, range(cells), k) for k in np.eye(cells)]
        )
        for x, n, cells in zip(places, shape, field.shape, strict=True)
    ]
    largest = field.max() or 1  # so that the squares fit
    return np.asarray(largest * np.sqrt(_along_each_axis((field / largest) ** 2, hats)))


def _noisy_only(part: Array, plain: Noise, ranges: Array) -> Array:
    """With NaN for what is unusual, saturated or zeroed. A lone zero is noise that was rounded."""
    part = usual_only(part.astype(np.float64), ranges)
    is_zero, is_flat = part == 0, np.zeros(part.shape, bool)
    for axis in range(part.ndim):
        zeros, flats = np.moveaxis(is_zero, axis, 0), np.moveaxis(is_flat, axis, 0)
        pairs = zeros[1:] & zeros[:-1]
        flats[1:] |= pairs
        flats[:-1] |= pairs
    if plain.flat is not None:
        is_flat |= np.isin(part, plain.flat) & ~is_zero
    return np.where(is_flat, math.nan, part)


class _Item:
    """The excerpt of one item, and its sigma so far: that at the knots of a field, or at one."""

    def __init__(self, excerpt: Excerpt, plain: Noise, ranges: Array) -> None:
        """`plain` is the usual estimate of the magnitudes as they are."""
        self.shape, self.plain, self.places = excerpt.shape, plain, selections(excerpt.shape)
        self.parts = [_noisy_only(part, plain, ranges) for part in excerpt.all_parts()]
        self.patches = Patches.of(self.parts[BLOCKS], self.places[BLOCKS])
        self.correlation, self.varies = plain.correlation, False
        # The rounds approach sigma from above, where air shows its own level.
        has_patches = self.patches.counts.any()
        sigma = (
            self._darkest().largest_sigma if has_patches else typical_noise(plain, excerpt, ranges)
        )
        self.knots = np.full((1,) * len(self.shape), sigma)

    def evened_part(self, number: int) -> Array:
        part, places = self.parts[number], self.places[number]
        means = evening.local_means(part, [a for a, x in enumerate(places) if 1 in np.diff(x)])
        return self._evened(part, means, places)

    def take_one_level(self, evened: Noise) -> None:
        """From the usual estimate of the evened parts."""
        if not (used := self.patches.counts > 0).any():
            return
        levels, self.correlation = self._evened_levels(evened), evened.correlation
        dark = self._darkest()
        is_air = dark.are_air(float(np.average(levels, weights=dark.shares)))
        usual = min(float(np.median(levels[used])), dark.largest_sigma)
        self.knots[...] = dark.sigma_if_air if is_air else usual
        self.varies = bool(levels[used].all() and np.std(np.log(levels[used])) > EVEN)

    def start_field(self) -> None:
        """From above again."""
        levels = self._levels(self.plain, self.patches.means) / AIR_DEVIATION
        self.knots = self._smoothed(np.maximum(levels, self.knots), self.patches.counts)

    def take_field(self, evened: Noise) -> None:
        levels, self.correlation = self._evened_levels(evened), evened.correlation
        counts = np.where(levels > 0, self.patches.independent(self.correlation), 0)
        if counts.any():
            dark = Darkest.of(self.patches, levels, counts, FIELD_ERROR)
            air = AIR_WEIGHT * dark.shares * dark.are_air(1)
            levels = (levels + air * np.nan_to_num(self.patches.means) / FLOOR) / (1 + air)
            self.knots = self._smoothed(levels, counts * (1 + air))

    def noise(self) -> Noise:
        sigma = float(root_mean_square(self.knots.ravel()))
        field = self.knots / sigma if self.knots.size > 1 else None
        return unchecked(
            sigma=sigma, field=field, correlation=self.correlation, flat=self.plain.flat
        )

    def _darkest(self) -> Darkest:
        counts = self.patches.independent(self.correlation)
        return Darkest.of(self.patches, np.ones(counts.shape), counts, 0)

    def _evened(self, values: Array, means: Array, places: Sequence[Array]) -> Array:
        if not self.knots.all():
            return values
        return evening.evened(values, means, _field_at(self.knots, self.shape, places))

    def _levels(self, noise: Noise, means: Array) -> Array:
        """At each patch, with 0 for those that do not count."""
        levels = noise.std(np.nan_to_num(means))
        if noise.field is not None:
            levels = levels * _field_at(noise.field, self.shape, self.patches.centres)
        return np.where(self.patches.counts, levels, 0)

    def _evened_levels(self, noise: Noise) -> Array:
        means = self.patches.means
        return self._levels(noise, self._evened(means, means, self.patches.centres))

    def _smoothed(self, levels: Array, weights: Array) -> Array:
        """From the patches to the knots, by a mean over about a cell's width."""
        grid, cells = levels.shape, [1] * levels.ndim
        while math.prod(cells) < min(CELLS, levels.size / 2):
            widths = [n / c * (c < g) for n, c, g in zip(self.shape, cells, grid, strict=True)]
            if not max(widths):
                break
            cells[int(np.argmax(widths))] += 1
        kernels = [
            # The constant carries the level into holes, such as a zeroed background.
            np.exp(-2 * np.subtract.outer(np.arange(c) + 0.5, (x + 0.5) * c / n) ** 2) + 1e-6
            for x, n, c in zip(self.patches.centres, self.shape, cells, strict=True)
        ]
        total = _along_each_axis(weights, kernels)
        return np.asarray(_along_each_axis(weights * levels, kernels) / total)
