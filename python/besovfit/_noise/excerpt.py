"""`Excerpt`: the bounded part of an array on which its noise is judged.

It depends on the shape alone, so an array in memory and the same one in chunks get one verdict.
An item of which it shows next to nothing is searched for its observed samples instead.
"""

import dataclasses
import functools
import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
from types import EllipsisType

import numpy as np

from besovfit import _core
from besovfit._data import passes
from besovfit._data.arrays import Array, Shape, item_of
from besovfit._data.core_axes import core_axes
from besovfit._data.samples import Samples
from besovfit._noise import search
from besovfit._noise.search import Found

SCATTERED_SAMPLES = 256

Selection = tuple[Array, ...]  # ascending runs of indices along each axis


Index = tuple[int | slice | Array, ...]  # into the items
Runs = tuple[int, list[int]]  # along one axis: their length, and their starts


@functools.lru_cache(maxsize=32)
def _runs(shape: Shape) -> list[tuple[Runs, ...]]:
    axes = core_axes(shape)
    return [axes.outward(each, (1, [0])) for each in _core.noise_selections(axes.shape)]


@functools.lru_cache(maxsize=32)
def selections(shape: Shape) -> list[Selection]:
    """One for each part: the blocks and the lines of cpp/noise/selection.hpp, and then a few
    scattered samples, which give typical values."""
    count = max(2, round(SCATTERED_SAMPLES ** (1 / len(shape))))
    scattered = tuple(np.arange(0, n, -(-n // count)) for n in shape)
    of_core = [
        tuple((np.array(starts, int)[:, None] + np.arange(n)).ravel() for n, starts in each)
        for each in _runs(shape)
    ]
    return [*of_core, scattered]


BLOCKS, SCATTERED = 0, -1


def selector(selection: Selection) -> Callable[[Array], Array]:
    """Takes a selection along an array's last axes. Even steps are sliced, which copies nothing."""
    slices, rest = [], []
    for indices in selection:
        step = max(indices[1] - indices[0], 1) if len(indices) > 1 else 1
        is_even = len(indices) and (np.diff(indices) == step).all()
        slices.append(slice(indices[0], indices[-1] + 1, step) if is_even else slice(None))
        rest.append(None if is_even else indices)
    box: tuple[EllipsisType | slice, ...] = (..., *slices)
    if all(indices is None for indices in rest):
        return operator.itemgetter(box)
    every = (np.arange(len(a)) if b is None else b for a, b in zip(selection, rest, strict=True))
    places: tuple[EllipsisType | Array, ...] = (..., *np.ix_(*every))
    return lambda array: array[box][places]


@functools.lru_cache(maxsize=32)
def _selectors(shape: Shape) -> list[Callable[[Array], Array]]:
    return list(map(selector, selections(shape)))


def usable_profile(profile: Array, values: Array, threads: int = 1) -> Array:
    """With NaN where a profile says nothing of the usual noise: at its zeros, and in the gaps."""
    marks = values if values.dtype.kind in "fc" else np.zeros((), bool)
    return passes.mark_gaps(profile, marks, zeros_too=True, threads=threads)


@dataclass
class Excerpt:
    """Of an array with the axes (items..., smoothed...): the whole, or parts gathered from it."""

    shape: Shape  # smoothed
    whole: Array | None = None
    parts: list[Array] | None = None  # for the last of the `selections`, or for all
    found: Array | None = None  # beside parts: a Found for each item that may need one
    profile: "Excerpt | None" = None  # of the `usable_profile`, if the noise has one
    has_channels: bool = False  # along the last axis of the items

    @classmethod
    def of(cls, samples: Samples, profile: Array | None = None, threads: int = 1) -> "Excerpt":
        """Of samples in memory. The usable profile is made whole only if it has to be searched."""
        shape, values, has_channels = samples.shape, samples.values, samples.layout.has_channels
        if profile is None:
            return cls(shape, values, has_channels=has_channels)
        levels, few = (cls(shape, array)._part(SCATTERED) for array in (profile, values))
        of_profile = cls(shape, parts=[usable_profile(levels, few)])
        if of_profile.missed().any():
            of_profile = cls(shape, usable_profile(profile, values, threads))
        return cls(shape, values, profile=of_profile, has_channels=has_channels)

    @property
    def items(self) -> Shape:
        return self._some().shape[: -len(self.shape)]

    def _some(self) -> Array:
        return self._part(SCATTERED) if self.whole is None else self.whole

    def _part(self, number: int) -> Array:
        if self.whole is None:
            return (self.parts or [])[number]
        return _selectors(self.shape)[number](self.whole)

    def _is_in_blocks(self) -> bool:
        """Whether they hold all of each item."""
        return tuple(map(len, selections(self.shape)[BLOCKS])) == self.shape

    def _mapped(self, function: Callable[[Array], Array], found: Array | None) -> "Excerpt":
        whole = None if self.whole is None else function(self.whole)
        parts = self.parts and list(map(function, self.parts))
        return dataclasses.replace(self, whole=whole, parts=parts, found=found)

    def mapped(self, function: Callable[[Array], Array]) -> "Excerpt":
        """The excerpt of what a function makes of each position's items."""
        if self._is_in_blocks():
            return Excerpt(self.shape, function(self._part(BLOCKS)))
        return Excerpt(self.shape, parts=list(map(function, self.all_parts())))

    def all_parts(self) -> list[Array]:
        return [self._part(k) for k in range(len(selections(self.shape)))]

    def __getitem__(self, index: Index) -> "Excerpt":
        found = None if self.found is None else item_of(self.found, index)
        profile = self.profile and self.profile[index]
        return dataclasses.replace(self._mapped(lambda array: array[index], found), profile=profile)

    def _real_part(self, part: Callable[[Array], Array]) -> "Excerpt":
        def of(found: Found | None) -> Found | None:
            return found and dataclasses.replace(found, values=part(found.values))

        found = None if self.found is None else np.asarray(np.frompyfunc(of, 1, 1)(self.found))
        return self._mapped(part, found)

    def real_parts(self) -> list["Excerpt"]:
        is_complex = self._some().dtype.kind == "c"
        return [self._real_part(np.real), self._real_part(np.imag)] if is_complex else [self]

    def searches(self, wanted: Array) -> dict[Shape, Found]:
        """For those of the wanted items that have an observed sample."""
        if self.whole is None and self.found is None:
            return {}
        found = {index: self[index]._search() for index in map(tuple, np.argwhere(wanted).tolist())}
        return {index: each for index, each in found.items() if each.values.size}

    def _search(self) -> Found:
        """Of one item."""
        if self.whole is None:
            found: Found = np.asarray(self.found).item()
            return found
        return search.search(self.whole, (0,) * len(self.shape), self.shape)

    def missed(self) -> Array:
        """For each item, whether its scattered places show too little of it."""
        return np.asarray(np.isfinite(self._scattered()).mean(axis=-1) < _core.least_observed_share)

    def _scattered(self) -> Array:
        return self._part(SCATTERED).reshape(*self.items, -1)

    def scattered(self) -> Array:
        """A few samples of each real item, as (items..., sample). Some are observed if any is."""
        values = self._scattered().astype(np.float64)
        if not np.isnan(values).any():
            return values
        missed, picks = self.missed(), np.arange(values.shape[-1])
        if self._is_in_blocks():  # so no search is needed
            items = self._part(BLOCKS)[missed].reshape(-1, math.prod(self.shape))
            counts = np.count_nonzero(observed := ~np.isnan(items), axis=1, keepdims=True)
            places = counts.cumsum()[:, None] - counts + picks * counts // picks.size
            seen_then_gap = np.concatenate([items[observed], np.full(1, np.nan, np.float32)])
            values[missed] = seen_then_gap[np.where(counts, places, -1)]
            return values
        for index, found in self.searches(missed).items():
            values[index] = found.values[picks * found.values.size // picks.size]
        return values

    def blocks(self) -> Array:
        """As (items..., block, position along each axis). An axis that is taken whole is one."""
        lead, d = len(self.items), len(self.shape)
        sizes = [n for length, starts in _runs(self.shape)[BLOCKS] for n in (len(starts), length)]
        split = self._part(BLOCKS).reshape(*self.items, *sizes)
        grouped = np.moveaxis(split, range(lead + 1, lead + 2 * d, 2), range(-d, 0))
        return grouped.reshape(*self.items, -1, *sizes[1::2])

    def in_core(self) -> list[Array]:
        """The whole, or else the blocks and the lines, on the core's axes."""
        view = core_axes(self.shape).view
        if self.whole is not None:
            return [view(self.whole)]
        return [view(self._part(k)) for k in range(len(_runs(self.shape)))]

    def ranges_in_blocks(self, threads: int) -> Array:
        """For each real item, a record with the fields of BlindNoise in cpp/noise/blind.hpp, of
        which only `observed`, `is_sparse` and the magnitudes' range are filled in."""
        findings, shape = np.empty(self.items, _core.finding_type), core_axes(self.shape).shape
        _core.blind_noise(self.in_core(), shape=shape, findings=findings, threads=threads)
        return findings

    def search_sparse(self, findings: Array) -> dict[Shape, Found]:
        """Searches the sparse items of those, and gives each the range that is found, in place."""
        if not np.count_nonzero(findings["is_sparse"]):
            return {}
        searches = self.searches(findings["is_sparse"])
        for index, found in searches.items():
            searched = Excerpt(found.values.shape, found.values).ranges_in_blocks(1)
            findings["magnitudes"]["range"][index] = searched["magnitudes"]["range"]
        return searches

    def magnitudes(self, threads: int = 1) -> Array:
        """For each real item, with only the range filled in: see `magnitudes.py`."""
        self.search_sparse(findings := self.ranges_in_blocks(threads))
        return findings["magnitudes"]
