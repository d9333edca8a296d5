"""The bounded part of an array on which its noise is judged.

It depends on the shape alone, so an array in memory and the same one in chunks get one verdict.
"""

import functools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from besovfit import _core, _engine
from besovfit._checks import Array
from besovfit._levels import Shape

LEAF_SAMPLES = 2**18  # small images need every quiet leaf; elsewhere a third of this will do
LEAF_SIDES = (32, 16, 8, 4, 4, 4)  # by number of axes
SCATTERED_SAMPLES = 256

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
    grid = _engine.grid(shape)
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


@dataclass(frozen=True)
class Sample:
    """Of an array with the axes (items..., smoothed...): the whole, or parts gathered from it."""

    shape: Shape  # smoothed
    whole: Array | None = None
    parts: dict[str, Array] | None = None  # (items..., selection, smoothed...)

    @classmethod
    def of(cls, array: Array, d: int) -> "Sample":
        return cls(array.shape[-d:], array)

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

    def _mapped(self, function: Any) -> "Sample":
        if self.whole is not None:
            return Sample(self.shape, function(self.whole))
        return Sample(self.shape, None, {name: function(self._part(name)) for name in NAMES})

    def __getitem__(self, index: Shape) -> "Sample":
        return self._mapped(lambda array: array[index])

    def components(self) -> list["Sample"]:
        some = self._part("scattered") if self.whole is None else self.whole
        return [self._mapped(np.real), self._mapped(np.imag)] if some.dtype.kind == "c" else [self]

    def scattered(self) -> Array:
        """A few samples of each item, as (items..., sample)."""
        return self._part("scattered").reshape(*self.items, -1).astype(np.float64)

    def leaves(self) -> Array:
        """As (items..., leaf, position along each axis)."""
        lead, d = len(self.items), len(self.shape)
        sizes = [n for index in _leaf_indices(self.shape) for n in index.shape]
        split = self._part("leaves").reshape(*self.items, *sizes)
        grouped = np.moveaxis(split, range(lead + 1, lead + 2 * d, 2), range(-d, 0))
        return grouped.reshape(*self.items, -1, *sizes[1::2])

    def strips(self) -> Array:
        """As the core arranges them, one after another along its first axis."""
        strips = _engine.grid(self.shape).view(self._part("strips"))
        return strips.reshape(*self.items, -1, *strips.shape[len(self.items) + 2 :])

    def white_noise(self, threads: int) -> Array:
        """The core's findings for each item of a real array."""
        grid, stacked = _engine.grid(self.shape), self.whole is None
        source = self.strips() if self.whole is None else grid.view(self.whole)
        table = np.empty((*self.items, 7))
        for row in _engine.rows_of_items(self.items):
            table[row] = _core.blind_noise(source[row], grid.shape, stacked, threads)
        return table
