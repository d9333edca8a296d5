"""The blind estimate of a stack, revised by what its items tell of each other.

By itself an array cannot tell a fine texture from noise, nor see that each band has its own level.
Along an axis whose items show one scene, they are evidence for each other as channels are.
"""

import dataclasses
from collections.abc import Callable

import numpy as np

from besovfit._data.arrays import Array
from besovfit._noise import estimate
from besovfit._noise.channels import FEWEST_SHARING
from besovfit._noise.excerpt import SCATTERED, Excerpt, selections
from besovfit._noise.magnitudes import usual_only
from besovfit._noise.model import Noise, unchecked

# So many items, evenly spread, give a second opinion. All are looked at only where that matters.
FEW_ITEMS = 24
# Two levels agree if the logarithm of their ratio is below this, as a root mean square.
AGREEMENT = 0.08
# Items predict each other's noise if neighbours are correlated by this much. Then only those so far
# apart are compared, and they overrule only a level that is so many times too high.
CORRELATED, APART, FAR_TOO_HIGH = 0.2, 3, 2
EVEN = 0.03  # the items' levels are one if none differs by more than this share


def _without(noise: Noise, *names: str) -> Noise:
    return unchecked(**vars(noise) | dict.fromkeys(names))


class _Opinion:
    """That of some items as channels, as the noise of an array that has them along its first axis."""

    def __init__(self, items: Excerpt, threads: int, correlated: bool | None) -> None:
        items = dataclasses.replace(items, has_channels=True)
        found, magnitudes = estimate.estimate(items, threads, correlated)
        few = usual_only(items.real_parts()[0].scattered(), magnitudes[0]["range"])
        # A signal at a few places of each item, with less noise than the samples there.
        is_seen = np.isfinite(few)
        means = [
            np.where(is_seen, few, 0).sum(a, keepdims=True)
            / np.maximum(is_seen.sum(a, keepdims=True), 1)
            for a in (0, 1)
        ]
        self.signal = ((means[0] + means[1]) / 2).reshape(
            -1, *map(len, selections(items.shape)[SCATTERED])
        )
        self.noise, self.is_even = self._as_one(found)

    def levels(self, noise: Noise, axis: int = 0) -> Array:
        """Of a noise that has the items along `axis`, as (item, place)."""
        bare = _without(noise, "flat", "correlation")
        levels = bare.map(np.moveaxis(self.signal, 0, axis), threads=1)
        return np.moveaxis(levels, axis, 0).reshape(len(self.signal), -1)

    def _as_one(self, channels: Noise) -> tuple[Noise, bool]:
        """The noise of the item with the middle level, times a field for the others."""
        levels = self.levels(dataclasses.replace(channels, item_axes=(0,))).mean(axis=1)
        if not (live := np.flatnonzero(levels > 0)).size:
            return unchecked(sigma=0.0), True
        middle = channels[int(live[np.argsort(levels[live])[len(live) // 2]])]
        tables = {name: getattr(middle, name) for name in ("field", "correlation")}
        noise = unchecked(
            **vars(middle) | {name: a[None].copy() for name, a in tables.items() if a is not None}
        )
        by_its_law = self.levels(noise).mean(axis=1)
        factors = np.divide(levels, by_its_law, out=np.ones_like(levels), where=by_its_law > 0)
        if np.abs(factors - 1).max() < EVEN:
            return noise, True
        field = factors.reshape(-1, *[1] * (self.signal.ndim - 1))
        field = field if noise.field is None else field * noise.field
        return unchecked(**vars(noise) | {"field": field}), False

    def against(self, own: Noise, axis: int) -> Array:
        """The logarithms of its levels over those of the array by itself."""
        tiny = np.finfo(float).tiny
        return np.asarray(
            np.log(self.levels(self.noise) + tiny) - np.log(self.levels(own, axis) + tiny)
        )

    def along(self, axis: int) -> Noise:
        tables = {name: getattr(self.noise, name) for name in ("field", "correlation")}
        moved = {name: np.moveaxis(a, 0, axis) for name, a in tables.items() if a is not None}
        return unchecked(**vars(self.noise) | moved)


def revised(
    own: Noise,
    values: Array,
    axis: int,
    excerpt_of: Callable[[Array], Excerpt],
    threads: int,
    correlated: bool | None = None,
) -> Noise | None:
    """For one array, which may be lazy. None if its `own` noise stands. `excerpt_of` takes items
    along the first axis."""
    items, is_along = np.moveaxis(values, axis, 0), False
    if own.correlation is not None:
        lags = np.moveaxis(own.correlation, axis, 0).reshape(own.correlation.shape[axis], -1)
        is_along = len(lags) > 1 and abs(lags[1, 0]) > CORRELATED
        # What the items do not share is then noise, however much it looks like a scene.
        correlated = True if np.abs(lags[0, 1:]).max(initial=0) > CORRELATED else correlated
    step = max(len(items) // FEW_ITEMS, min(APART, len(items) // FEWEST_SHARING) if is_along else 1)
    opinion = _Opinion(excerpt_of(items[::step]), threads, correlated)
    ratios = opinion.against(own, axis)
    if np.square(ratios).mean() < AGREEMENT**2:
        return None
    if is_along and np.median(ratios) > -np.log(FAR_TOO_HIGH):
        return None
    # A few items predict each other less well than all do.
    if step > 1 and (not opinion.is_even or np.median(ratios) > AGREEMENT):
        opinion = _Opinion(excerpt_of(items), threads, correlated)
    return opinion.along(axis)
