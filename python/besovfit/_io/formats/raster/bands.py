"""The values of an image whose bands are packed each in its own way, or whose pixels can hide."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Flag, auto

import numpy as np

from besovfit._data.arrays import Array
from besovfit._data.labels.cf.packing import Packing, floating
from besovfit._io.source import Index, Stored


class Gaps(Flag):
    """The ways in which an image says that a pixel holds nothing."""

    NONE = 0
    ALPHA = auto()
    MASK = auto()
    NODATA = auto()


@dataclass(frozen=True)
class Bands:
    stored: Stored
    axis: int | None  # of the bands; None if there is only one
    packings: Mapping[int, Packing]  # by band; the others are left out
    alpha: int | None = None  # the band that is 0 where the others hide
    mask: Stored | None = None  # 0 where pixels hide; it has every axis but that of the bands
    # Integers have no NaN. Gaps that the output can mark in the input's way are masked instead.
    masked: Gaps = Gaps.NONE

    @property
    def shape(self) -> tuple[int, ...]:
        sizes = enumerate(self.stored.shape)
        return tuple(len(self.packings) if axis == self.axis else size for axis, size in sizes)

    @property
    def dtype(self) -> np.dtype:
        nothing = np.empty(0, self.stored.dtype)
        dtype = np.result_type(*{each.unpack(nothing).dtype for each in self.packings.values()})
        by_alpha = self.alpha is not None and Gaps.ALPHA not in self.masked
        by_mask = self.mask is not None and Gaps.MASK not in self.masked
        return floating(dtype) if by_alpha or by_mask else dtype

    def __getitem__(self, index: Index) -> Array:
        index = index if isinstance(index, tuple) else (slice(None),) * len(self.shape)
        if self.axis is None:
            return self._values(np.asarray(self.stored[index])[np.newaxis], index)[0, ...]
        before, after = index[: self.axis], index[self.axis + 1 :]
        place = sum(isinstance(each, slice) for each in before)
        stored = np.moveaxis(self.stored[(*before, slice(None), *after)], place, 0)
        values = np.moveaxis(self._values(stored, (*before, *after)), 0, place)
        return values[(slice(None),) * place + (index[self.axis],)]

    def _values(self, stored: Array, pixels: tuple[int | slice, ...]) -> Array:
        """For these pixels, with the bands first."""
        values = np.empty((len(self.packings), *stored.shape[1:]), self.dtype)
        for row, (band, packing) in enumerate(self.packings.items()):
            values[row] = packing.unpack(stored[band])
        hidden = {} if self.alpha is None else {Gaps.ALPHA: stored[self.alpha] == 0}
        hidden |= {} if self.mask is None else {Gaps.MASK: self.mask[pixels] == 0}
        colours = [row for row, band in enumerate(self.packings) if band != self.alpha]

        mask = np.isnan(values) if Gaps.NODATA in self.masked else np.zeros(values.shape, bool)
        for kind, where in hidden.items():
            for row in colours:
                if kind in self.masked:
                    mask[row] |= where
                else:
                    np.copyto(values[row, ...], math.nan, where=where)
        return np.ma.MaskedArray(values, mask).shrink_mask() if self.masked else values
