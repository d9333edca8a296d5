"""A lower resolution of an image, as local means of the one above it."""

import math
from typing import NamedTuple, cast

import numpy as np

from besovfit._data.arrays import Array, Shape
from besovfit._io.source import Deferred, Field, Index


class Cells(NamedTuple):
    """The coarse samples along one axis, measured in fine ones."""

    width: float
    first: float  # the first one's centre


def cells(fine: int, coarse: int, stated: Cells) -> Cells:
    """The stated cells if they cover the axis, give or take one, or else an even division of it."""
    width, first = stated
    if coarse != fine and abs(coarse * width - fine) <= width and -0.5 <= first <= width:
        return stated
    return Cells(fine / coarse, (fine / coarse - 1) / 2)


def _taps(along: Cells, piece: range, length: int) -> tuple[Array, Array]:
    """The fine samples in each cell and their shares of it, as (tap, cell)."""
    # Sample i reaches from i - 1/2 to i + 1/2. Past the ends, the last sample goes on.
    low = along.first + along.width * np.array(piece) - along.width / 2 + 0.5
    index = np.floor(low) + np.arange(math.ceil(along.width) + 1)[:, None]
    shares = (np.minimum(index + 1, low + along.width) - np.maximum(index, low)) / along.width
    shares[shares < 1e-6] = 0  # what rounding in the stated positions leaves of a neighbour
    used = shares.any(1)
    return index[used].astype(np.intp).clip(0, length - 1), shares[used] / shares.sum(0)


def _means(values: Array, taps: list[tuple[Array, Array]]) -> Array:
    for axis, (index, shares) in enumerate(taps):
        if index.shape == (1, values.shape[axis]):  # an axis that keeps its resolution
            continue
        later = (1,) * (values.ndim - axis - 1)
        weights = shares.astype(values.dtype).reshape(shares.shape + later)
        pairs = zip(index - index.min(), weights, strict=True)
        values = np.sum([values.take(taken, axis) * weight for taken, weight in pairs], 0)
    return values


def coarser(finer: Field, along: tuple[Cells, ...], shape: Shape, dtype: np.dtype) -> Deferred:
    """A cell is a gap if all of its samples are."""

    def piece(index: Index) -> Array:
        pieces = cast(tuple[slice, ...], index)  # it is read only by Dask, in chunks
        axes = zip(along, pieces, shape, finer.shape, strict=True)
        taps = [_taps(each, range(size)[part], length) for each, part, size, length in axes]
        values = finer[tuple(slice(taken.min(), taken.max() + 1) for taken, _ in taps)]
        values = values.astype(np.promote_types(values.dtype, np.float32), copy=False)
        gaps = np.isnan(values)
        if gaps.any():
            seen = _means((~gaps).astype(values.dtype), taps)
            with np.errstate(invalid="ignore"):
                means = _means(np.where(gaps, 0, values), taps) / seen
        else:
            means = _means(values, taps)
        return (np.rint(means) if dtype.kind in "iu" else means).astype(dtype, copy=False)

    return Deferred(shape, dtype, piece)
