"""The blind estimate of a stack, revised by what its items tell of each other.

By itself an array cannot tell a fine texture from noise, nor see that each band has its own level.
Along an axis whose items show one scene, they are evidence for each other as channels are. Arrays
and noises here have those items along their first axis.
"""

import dataclasses
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from besovfit._data.arrays import Array
from besovfit._noise import estimate, many_channels
from besovfit._noise.channels import FEWEST_SHARING
from besovfit._noise.excerpt import Excerpt
from besovfit._noise.magnitudes import usual_only
from besovfit._noise.model import Noise, unchecked

# Items with fewer samples, in 1-D and beyond, overrule only a level that is far too high.
FEWEST_POSITIONS = 128, 1000
# So many items, evenly spread, give a second opinion. All are looked at only where that matters.
FEW_ITEMS = 24
PLACES = 2**13  # at which noises are compared, over all items
# Two levels agree if the logarithm of their ratio is below the first, as a root mean square. What
# the items do not quite share passes for noise, so up to the second times as much is no news.
AGREEMENT, SLIGHTLY_HIGHER = 0.08, 1.3
# Items predict each other's noise if neighbours are correlated by this much. Then only those so far
# apart are compared, and they overrule only a level that is so many times too high.
CORRELATED, APART, FAR_TOO_HIGH = 0.2, 3, 2
EVEN = 0.03  # the items' levels are one if none differs by more than this share
# Noise alone leaves 24% of the steps between neighbours below this share of their deviation, and
# signal leaves fewer. If the second share are, there is less noise than was said.
SMALL_STEP, MOST_SMALL = 0.3, 1 / 3


def _with_tables(noise: Noise, change: Callable[[Array], Array]) -> Noise:
    tables = {name: getattr(noise, name) for name in ("field", "correlation")}
    changed = {name: change(table) for name, table in tables.items() if table is not None}
    return unchecked(**vars(noise) | changed)


def _is_coloured(lags: Array | None) -> bool:
    """Whether the noise within any item is clearly correlated."""
    return lags is not None and bool(
        (np.abs(lags.reshape(len(lags), -1)[:, 1:]) > CORRELATED).any()
    )


class _Places(NamedTuple):
    """A few of each item, evenly spread, with the axes of the items."""

    signal: Array  # with less noise than the samples there
    pairs: tuple[Array, Array]  # the samples, and their neighbours along the last axis

    @classmethod
    def of(cls, items: Array, ranges: Array) -> "_Places":
        count = max(PLACES / len(items), 16) ** (1 / (items.ndim - 1))
        steps = [math.ceil(n / count) for n in items.shape[1:]]
        *outer, last = (slice((k - 1) // 2, None, k) for k in steps)
        first, second = (
            usual_only(np.asarray(part[:, *outer, last].real, float), ranges)
            for part in (items[..., :-1], items[..., 1:])
        )
        is_seen = np.isfinite(first)
        means = [
            np.where(is_seen, first, 0).sum(axes, keepdims=True)
            / np.maximum(is_seen.sum(axes, keepdims=True), 1)
            for axes in (0, tuple(range(1, items.ndim)))
        ]
        return cls((means[0] + means[1]) / 2, (first, second))

    def levels(self, noise: Noise) -> Array:
        """As (item, place)."""
        bare = unchecked(**vars(noise) | {"flat": None})
        return bare.map(self.signal, threads=1).reshape(len(self.signal), -1)

    def log_ratios(self, noise: Noise, to: Noise) -> Array:
        above, below = (np.log(self.levels(each) + np.finfo(float).tiny) for each in (noise, to))
        return np.asarray(above - below)

    def bear_out(self, noise: Noise) -> bool:
        """Whether the steps are as large as this noise would make them, where most of it is. Edges
        that the items do not share can pass for a law or a field, between quiet samples."""
        first, second = (np.where(np.isfinite(each), each, math.nan) / 2 for each in self.pairs)
        levels, lags = noise.map(first + second, threads=1), noise.correlation
        alike = 0 if lags is None or lags.shape[-1] == 1 else lags.flat[1]
        is_told = levels > abs(noise.gain)  # below that, counts are often equal
        sizes = levels[is_told] / levels[is_told].max(initial=0)
        is_small = (
            np.abs(first - second)[is_told]
            < SMALL_STEP * math.sqrt((1 - alike) / 2) * levels[is_told]
        )
        return bool(np.square(sizes[is_small]).sum() <= MOST_SMALL * np.square(sizes).sum())


def _as_one(channels: Noise, places: _Places) -> Noise:
    """The noise of the item with the middle level, times a field for the others that have any."""
    levels = places.levels(dataclasses.replace(channels, item_axes=(0,))).mean(axis=1)
    if not (live := np.flatnonzero(levels > 0)).size:
        return unchecked(sigma=0.0)
    middle = channels[int(live[np.argsort(levels[live])[len(live) // 2]])]
    noise = _with_tables(middle, lambda table: table[None].copy())
    by_its_law = places.levels(noise).mean(axis=1)
    factors = np.divide(
        levels, by_its_law, out=np.ones_like(levels), where=levels * np.sign(by_its_law) > 0
    )
    if np.abs(factors - 1).max() < EVEN:
        return noise
    field = factors.reshape(-1, *[1] * (places.signal.ndim - 1))
    return unchecked(
        **vars(noise) | {"field": field if noise.field is None else field * noise.field}
    )


def is_even(noise: Noise, axis: int = 0) -> bool:
    """Whether the items along an axis have one level."""
    return noise.field is None or noise.field.shape[axis] == 1


def revised(
    own: Noise,
    values: Array,
    axis: int,
    excerpt_of: Callable[[Array], Excerpt],
    threads: int,
    correlated: bool | None = None,
) -> Noise | None:
    """For one array, which may be lazy, with its items along `axis`. None if its `own` noise
    stands. `excerpt_of` takes some items."""
    single = tuple(a for a, n in enumerate(values.shape) if n == 1)
    place = axis - sum(a < axis for a in single)
    items, is_along = np.moveaxis(np.squeeze(values, single), place, 0), False
    is_small = items.size < len(items) * FEWEST_POSITIONS[items.ndim > 2]
    own = _with_tables(own, lambda table: np.moveaxis(table.squeeze(single), place, 0))
    if own.correlation is not None:
        lags = own.correlation.reshape(len(own.correlation), -1)
        is_along = len(lags) > 1 and abs(lags[1, 0]) > CORRELATED
        # What the items do not share is then noise, however much it looks like a scene.
        correlated = _is_coloured(own.correlation[:1]) or correlated

    def opinion(some: Array) -> tuple[Noise, _Places] | None:
        excerpt = excerpt_of(some)
        ranges = [part.magnitudes(threads)["range"] for part in excerpt.real_parts()]
        found = many_channels.by_regression(excerpt, ranges, estimate.odds_stated(correlated))
        # A smooth residual may be a scene that they do not share, unless it is known for noise.
        if found is None or (not correlated and _is_coloured(found.correlation)):
            return None
        places = _Places.of(some, ranges[0])
        return (noise, places) if places.bear_out(noise := _as_one(found, places)) else None

    step = max(len(items) // FEW_ITEMS, min(APART, len(items) // FEWEST_SHARING) if is_along else 1)
    if not (found := opinion(items[::step])):
        return None
    ratios = found[1].log_ratios(found[0], own)
    usual = np.median(ratios)
    excess = usual if 0 < usual < math.log(SLIGHTLY_HIGHER) else 0
    agrees = np.square(ratios - excess).mean() < AGREEMENT**2
    if agrees or ((is_along or is_small) and usual > -math.log(FAR_TOO_HIGH)):
        return None
    # A few items predict each other less well than all do.
    if step > 1 and (usual > AGREEMENT or not is_even(found[0])):
        found = opinion(items)
    return found and _with_tables(
        found[0], lambda table: np.expand_dims(np.moveaxis(table, 0, place), single)
    )
