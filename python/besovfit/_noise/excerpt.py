"""The bounded part of an array on which its noise is judged.

It depends on the shape alone, so an array in memory and the same one in chunks get one verdict.
An item of which it shows next to nothing is searched for its observed samples instead.
"""

import dataclasses
import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from besovfit import _core
from besovfit._data.arrays import Array, Shape
from besovfit._data.core_axes import core_axes
from besovfit._denoise import engine as _engine
from besovfit._noise import search as _search
from besovfit._noise.search import Found

LEAF_SAMPLES = 2**18  # small images need every quiet leaf; elsewhere a third of this will do
LEAF_SIDES = (32, 16, 8, 4, 4, 4)  # by number of axes
SCATTERED_SAMPLES = 256
# A part shows too little of an item if less than this share of it is observed. Strips with this
# many observed samples give a noise level to two percent, whatever their share.
LEAST_SHARE, ENOUGH = 1 / 8, 4096

# The columns of `Sample.findings`: see cpp/noise/blind.hpp.
SIGMA, GAIN, OFFSET, TYPICAL, DOUBT = range(5)
FLAT, RANGE, OBSERVED = slice(5, 7), slice(7, 12), 12

Selection = tuple[Array, ...]  # ascending runs of indices along each axis


def _leaf_indices(shape: Shape) -> list[Array]:
    """For each axis, as (leaf, position)."""
    d = max(1, sum(n > 1 for n in shape))
    sides = [min(LEAF_SIDES[d - 1], n) for n in shape]
    # Leaves overlap by half where there are few, and leave gaps where there are many.
    samples = LEAF_SAMPLES if d > 1 and math.prod(shape) <= 2**20 else LEAF_SAMPLES // 3
    share = min(2.0, (samples / math.prod(shape)) ** (1 / d))
    counts = [int(share * (n / side - 1)) + 1 for n, side in zip(shape, sides, strict=True)]
    return [
        np.linspace(0, n - side, count).astype(int)[:, None] + np.arange(side)
        for n, side, count in zip(shape, sides, counts, strict=True)
    ]


@functools.lru_cache(maxsize=32)
def selections(shape: Shape, name: str) -> list[Selection]:
    """Selections of one size, which `Sample.parts` holds stacked."""
    if name == "leaves":
        return [tuple(index.ravel() for index in _leaf_indices(shape))]
    if name == "scattered":
        count = max(2, round(SCATTERED_SAMPLES ** (1 / len(shape))))
        return [tuple(np.arange(0, n, -(-n // count)) for n in shape)]
    grid = core_axes(shape)
    return [
        tuple(np.arange(*span) for span in grid.outward(strip, (0, 1)))
        for strip in _core.noise_strips(grid.shape)
    ]


NAMES = ("strips", "leaves", "scattered")


def select(array: Array, selection: Selection) -> Array:
    """Along the last axes. Whole runs go first, since slicing them copies nothing."""
    lead = array.ndim - len(selection)
    runs = [i[-1] - i[0] + 1 == len(i) and (np.diff(i) == 1).all() for i in selection]
    slices = (
        slice(i[0], i[-1] + 1) if run else slice(None)
        for i, run in zip(selection, runs, strict=True)
    )
    array = array[(slice(None),) * lead + tuple(slices)]
    if all(runs):
        return array
    indices: Any = np.ix_(*(i - i[0] if run else i for i, run in zip(selection, runs, strict=True)))
    return np.asarray(array[(..., *indices)])


def usable_sigma(sigma_map: Array, data: Array) -> Array:
    """With NaN where a sigma map says nothing of the usual noise. For Dask arrays too."""
    return np.where((sigma_map > 0) & ~np.isnan(data), sigma_map, math.nan)


@dataclass(frozen=True)
class Sample:
    """Of an array with the axes (items..., smoothed...): the whole, or parts gathered from it."""

    shape: Shape  # smoothed
    whole: Array | None = None
    parts: dict[str, Array] | None = None  # (items..., selection, smoothed...)
    found: Array | None = None  # beside parts: a Found for each item that may need one

    @classmethod
    def of(cls, array: Array, d: int) -> "Sample":
        return cls(array.shape[-d:], array)

    @classmethod
    def of_map(cls, sigma_map: Array, data: Array, d: int) -> "Sample":
        """Of `usable_sigma`, which is made whole only if it has to be searched."""
        few = usable_sigma(*(cls.of(array, d)._part("scattered") for array in (sigma_map, data)))
        sample = cls(data.shape[-d:], None, {"scattered": few})
        return cls.of(usable_sigma(sigma_map, data), d) if sample.missed().any() else sample

    @property
    def items(self) -> Shape:
        if self.whole is not None:
            return self.whole.shape[: -len(self.shape)]
        return self._part("scattered").shape[: -len(self.shape) - 1]

    def _part(self, name: str) -> Array:
        if self.whole is None:
            return (self.parts or {})[name]
        pieces = [select(self.whole, selection) for selection in selections(self.shape, name)]
        return np.stack(pieces, -len(self.shape) - 1)

    def _mapped(self, function: Callable[[Array], Array], found: Array | None) -> "Sample":
        if self.whole is not None:
            return Sample(self.shape, function(self.whole))
        parts = {name: function(part) for name, part in (self.parts or {}).items()}
        return Sample(self.shape, None, parts, found)

    def __getitem__(self, index: Shape) -> "Sample":
        at: Any = (*index, ...)  # leaves an array, even of one item
        found = None if self.found is None else self.found[at]
        return self._mapped(lambda array: array[index], found)

    def _component(self, part: Callable[[Array], Array]) -> "Sample":
        def of(own: Found | None) -> Found | None:
            return own and dataclasses.replace(own, values=part(own.values))

        found = None if self.found is None else np.asarray(np.frompyfunc(of, 1, 1)(self.found))
        return self._mapped(part, found)

    def components(self) -> list["Sample"]:
        some = self._part("scattered") if self.whole is None else self.whole
        is_complex = some.dtype.kind == "c"
        return [self._component(np.real), self._component(np.imag)] if is_complex else [self]

    def searches(self, wanted: Array) -> dict[Shape, Found]:
        """For those of the wanted items that have an observed sample."""
        if self.whole is not None and math.prod(self.shape) <= _search.MOST:
            # A land mask leaves many small items empty, and they are ruled out together.
            wanted = np.array(wanted)
            wanted[wanted] = ~np.isnan(self.whole[wanted]).all(tuple(range(-len(self.shape), 0)))
        found = {index: self[index].search() for index in map(tuple, np.argwhere(wanted).tolist())}
        return {index: own for index, own in found.items() if own.values.size}

    def search(self) -> Found:
        """Of one item."""
        if self.whole is None:
            found: Found = np.asarray(self.found).item()
            return found
        return _search.search(self.whole, (0,) * len(self.shape), self.shape)

    def missed(self) -> Array:
        """For each item, whether its scattered places show too little of it."""
        return np.asarray(np.isfinite(self._scattered()).mean(axis=-1) < LEAST_SHARE)

    def sparse(self, table: Array) -> Array:
        """For each item, whether its strips show too little of it, given the `findings`."""
        strips = selections(self.shape, "strips")
        size = len(strips) * math.prod(map(len, strips[0]))
        return np.asarray(table[..., OBSERVED] < min(LEAST_SHARE, ENOUGH / size))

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

    def core_findings(self, threads: int, range_only: bool) -> Array:
        """What the core finds in the strips of each real item, as (items..., column)."""
        grid, stacked = core_axes(self.shape), self.whole is None
        source = self.strips() if self.whole is None else grid.view(self.whole)
        if stacked:  # one after another along the core's first axis
            source = source.reshape(*self.items, -1, *source.shape[len(self.items) + 2 :])
        table = np.empty((*self.items, OBSERVED + 1))
        for row in _engine.rows_of_items(self.items):
            table[row] = _core.blind_noise(source[row], grid.shape, stacked, range_only, threads)
        return table

    def findings(self, threads: int, range_only: bool = False) -> Array:
        """The same, with the range of a sparse item from a search."""
        table = self.core_findings(threads, range_only)
        if (table[OBSERVED] if table.ndim == 1 else table[..., OBSERVED].min()) < LEAST_SHARE:
            for index, found in self.searches(self.sparse(table)).items():
                table[index][RANGE] = Sample.of(found.values, 1).core_findings(1, True)[RANGE]
        return table

    def ranges(self, threads: int = 1) -> Array:
        """For each real item, where its samples lie: see `_ranges`."""
        return self.findings(threads, range_only=True)[..., RANGE]
