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

LEAF_SAMPLES = 2**18  # small images need every quiet leaf; elsewhere a third of this will do
SMALL_IMAGE = 2**20
LEAF_SIDES = (32, 16, 8, 4, 4, 4)  # by number of axes
SCATTERED_SAMPLES = 256
# A part shows too little of an item if less than this share of it is observed. Strips with this
# many observed samples give a noise level to two percent, whatever their share.
LEAST_SHARE, ENOUGH = 1 / 8, 4096

Selection = tuple[Array, ...]  # ascending runs of indices along each axis


def _leaf_indices(shape: Shape) -> list[Array]:
    """For each axis, as (leaf, position)."""
    d = max(1, sum(n > 1 for n in shape))
    sides = [min(LEAF_SIDES[d - 1], n) for n in shape]
    # Leaves overlap by half where there are few, and leave gaps where there are many.
    samples = LEAF_SAMPLES if d > 1 and math.prod(shape) <= SMALL_IMAGE else LEAF_SAMPLES // 3
    share = min(2.0, (samples / math.prod(shape)) ** (1 / d))
    counts = [int(share * (n / side - 1)) + 1 for n, side in zip(shape, sides, strict=True)]
    return [
        np.linspace(0, n - side, count).astype(int)[:, None] + np.arange(side)
        for n, side, count in zip(shape, sides, counts, strict=True)
    ]


@functools.lru_cache(maxsize=32)
def selections(shape: Shape, name: str) -> list[Selection]:
    """Selections of one size, which `Excerpt.parts` holds stacked."""
    if name == "leaves":
        return [tuple(index.ravel() for index in _leaf_indices(shape))]
    if name == "scattered":
        count = max(2, round(SCATTERED_SAMPLES ** (1 / len(shape))))
        return [tuple(np.arange(0, n, -(-n // count)) for n in shape)]
    axes = core_axes(shape)
    return [
        tuple(np.arange(*span) for span in axes.outward(strip, (0, 1)))
        for strip in _core.noise_strips(axes.shape)
    ]


# Strips give white noise and the range, leaves correlation, and scattered samples typical values.
NAMES = ("strips", "leaves", "scattered")


def selector(selection: Selection) -> Callable[[Array], Array]:
    """Takes a selection along an array's last axes. Even steps are sliced, which copies nothing."""
    slices, rest = [], []
    for indices in selection:
        step = max(indices[1] - indices[0], 1) if len(indices) > 1 else 1
        is_even = (np.diff(indices) == step).all()
        slices.append(slice(indices[0], indices[-1] + 1, step) if is_even else slice(None))
        rest.append(None if is_even else indices)
    box: tuple[EllipsisType | slice, ...] = (..., *slices)
    if all(indices is None for indices in rest):
        return operator.itemgetter(box)
    every = (np.arange(len(a)) if b is None else b for a, b in zip(selection, rest, strict=True))
    places: tuple[EllipsisType | Array, ...] = (..., *np.ix_(*every))
    return lambda array: array[box][places]


@functools.lru_cache(maxsize=32)
def _selectors(shape: Shape, name: str) -> list[Callable[[Array], Array]]:
    return list(map(selector, selections(shape, name)))


def usable_profile(profile: Array, values: Array, threads: int = 1) -> Array:
    """With NaN where a profile says nothing of the usual noise: at its zeros, and in the gaps."""
    marks = values if values.dtype.kind in "fc" else np.zeros((), bool)
    return passes.mark_gaps(profile, marks, zeros_too=True, threads=threads)


@dataclass
class Excerpt:
    """Of an array with the axes (items..., smoothed...): the whole, or parts gathered from it."""

    shape: Shape  # smoothed
    whole: Array | None = None
    parts: dict[str, Array] | None = None  # (items..., selection, smoothed...)
    found: Array | None = None  # beside parts: a Found for each item that may need one
    profile: "Excerpt | None" = None  # of the `usable_profile`, if the noise has one
    has_channels: bool = False  # along the last axis of the items

    @classmethod
    def of(cls, samples: Samples, profile: Array | None = None, threads: int = 1) -> "Excerpt":
        """Of samples in memory. The usable profile is made whole only if it has to be searched."""
        shape, values, has_channels = samples.shape, samples.values, samples.layout.has_channels
        if profile is None:
            return cls(shape, values, has_channels=has_channels)
        levels, few = (cls(shape, array)._part("scattered") for array in (profile, values))
        of_profile = cls(shape, parts={"scattered": usable_profile(levels, few)})
        if of_profile.missed().any():
            of_profile = cls(shape, usable_profile(profile, values, threads))
        return cls(shape, values, profile=of_profile, has_channels=has_channels)

    @property
    def items(self) -> Shape:
        if self.whole is not None:
            return self.whole.shape[: -len(self.shape)]
        return self._part("scattered").shape[: -len(self.shape) - 1]

    def _part(self, name: str) -> Array:
        if self.whole is None:
            return (self.parts or {})[name]
        pieces = [select(self.whole) for select in _selectors(self.shape, name)]
        axis = -len(self.shape) - 1
        return np.stack(pieces, axis) if pieces[1:] else np.expand_dims(pieces[0], axis)

    def _mapped(self, function: Callable[[Array], Array], found: Array | None) -> "Excerpt":
        whole = None if self.whole is None else function(self.whole)
        parts = self.parts and {name: function(part) for name, part in self.parts.items()}
        return dataclasses.replace(self, whole=whole, parts=parts, found=found)

    def __getitem__(self, index: Shape) -> "Excerpt":
        found = None if self.found is None else item_of(self.found, index)
        profile = self.profile and self.profile[index]
        return dataclasses.replace(self._mapped(lambda array: array[index], found), profile=profile)

    def _real_part(self, part: Callable[[Array], Array]) -> "Excerpt":
        def of(found: Found | None) -> Found | None:
            return found and dataclasses.replace(found, values=part(found.values))

        found = None if self.found is None else np.asarray(np.frompyfunc(of, 1, 1)(self.found))
        return self._mapped(part, found)

    def real_parts(self) -> list["Excerpt"]:
        some = self._part("scattered") if self.whole is None else self.whole
        is_complex = some.dtype.kind == "c"
        return [self._real_part(np.real), self._real_part(np.imag)] if is_complex else [self]

    def searches(self, wanted: Array) -> dict[Shape, Found]:
        """For those of the wanted items that have an observed sample."""
        if self.whole is not None and math.prod(self.shape) <= search.MOST:
            # A land mask leaves many small items empty, and they are ruled out together.
            wanted = np.array(wanted)
            wanted[wanted] = ~np.isnan(self.whole[wanted]).all(tuple(range(-len(self.shape), 0)))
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
        return np.asarray(np.isfinite(self._scattered()).mean(axis=-1) < LEAST_SHARE)

    def sparse(self, findings: Array) -> Array:
        """For each item, whether its strips show too little of it, given the `findings`."""
        strips = selections(self.shape, "strips")
        size = len(strips) * math.prod(map(len, strips[0]))
        return np.asarray(findings["observed"] < min(LEAST_SHARE, ENOUGH / size))

    def _scattered(self) -> Array:
        return self._part("scattered").reshape(*self.items, -1)

    def scattered(self) -> Array:
        """A few samples of each real item, as (items..., sample). Some are observed if any is."""
        values = self._scattered().astype(np.float64)
        if np.isnan(values).any():
            for index, found in self.searches(self.missed()).items():
                values[index] = found.values[
                    np.arange(values.shape[-1]) * found.values.size // values.shape[-1]
                ]
        return values

    def leaves(self) -> Array:
        """As (items..., leaf, position along each axis)."""
        lead, d = len(self.items), len(self.shape)
        sizes = [n for index in _leaf_indices(self.shape) for n in index.shape]
        split = self._part("leaves").reshape(*self.items, *sizes)
        grouped = np.moveaxis(split, range(lead + 1, lead + 2 * d, 2), range(-d, 0))
        return grouped.reshape(*self.items, -1, *sizes[1::2])

    def strips(self) -> Array:
        """As (items..., strip, the core's axes...)."""
        return core_axes(self.shape).view(self._part("strips"))

    def findings_in_strips(self, threads: int, range_only: bool) -> Array:
        """For each real item, a record with the fields of BlindNoise in cpp/noise/blind.hpp."""
        axes, stacked = core_axes(self.shape), self.whole is None
        source = self.strips() if self.whole is None else axes.view(self.whole)
        if stacked:  # one after another along the core's first axis
            source = source.reshape(*self.items, -1, *source.shape[len(self.items) + 2 :])
        findings = np.empty(self.items, _core.finding_type)
        options = {"stacked": stacked, "range_only": range_only}
        _core.blind_noise(source, shape=axes.shape, **options, findings=findings, threads=threads)
        return findings

    def findings(self, threads: int, range_only: bool = False) -> Array:
        """The same, with the range of a sparse item from a search."""
        findings = self.findings_in_strips(threads, range_only)
        observed = findings["observed"]
        if (observed.min() if observed.ndim else observed[()]) < LEAST_SHARE:
            for index, found in self.searches(self.sparse(findings)).items():
                searched = Excerpt(found.values.shape, found.values).findings_in_strips(1, True)
                findings["magnitudes"]["range"][index] = searched["magnitudes"]["range"]
        return findings

    def magnitudes(self, threads: int = 1) -> Array:
        """For each real item, with only the range filled in: see `magnitudes.py`."""
        return self.findings(threads, range_only=True)["magnitudes"]
