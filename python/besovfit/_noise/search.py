"""Finding the observed samples of an array that is nearly all gaps, where fixed places miss them.

The array is cut into bands, and each gives its first observed samples in row-major order. Those
are neighbours however thinly the samples lie, and are the same from the whole as from its chunks.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from besovfit._data import passes
from besovfit._data.arrays import Array, Shape

MOST = 2**16  # samples in all, which give a noise level to half a percent
BANDS = 16  # an island in one of them still gives it to two percent


@dataclass(frozen=True)
class Found:
    shape: Shape
    places: Array  # row-major, ascending
    values: Array

    def only(self, which: Array) -> "Found":
        return Found(self.shape, self.places[which], self.values[which])


def _bands(shape: Shape) -> tuple[int, list[int], int]:
    """The axis that is cut, the edges along it, and how many samples each band gives."""
    axis = shape.index(max(shape))
    count = 1 if math.prod(shape) <= MOST else BANDS
    return axis, [shape[axis] * band // count for band in range(count + 1)], MOST // count


def everything(array: Array) -> Found:
    return _first(array, (0,) * array.ndim, array.shape, array.size)


def _first(slab: Array, corner: Sequence[int], shape: Shape, wanted: int) -> Found:
    """The first observed samples of a box of the array, as many as are wanted if it has so many."""
    places = passes.first_observed(slab, wanted)
    if slab.shape == shape:
        return Found(shape, places, slab.flat[places])
    local = np.unravel_index(places, slab.shape)
    position = [index + start for index, start in zip(local, corner, strict=True)]
    return Found(shape, np.ravel_multi_index(position, shape), slab[local])


def search(chunk: Array, origin: Shape, shape: Shape) -> Found:
    """In the chunk that begins at `origin` in an array of this shape."""
    if chunk.shape == shape and chunk.size <= MOST:
        return everything(chunk)
    axis, edges, each = _bands(shape)
    parts = []
    for low, high in itertools.pairwise(max(edge - origin[axis], 0) for edge in edges):
        slab = chunk[(slice(None),) * axis + (slice(low, high),)]
        corner = [start + low * (a == axis) for a, start in enumerate(origin)]
        parts += [_first(slab, corner, shape, each)] if slab.size else []
    return merged(parts)


def merged(parts: Sequence[Found]) -> Found:
    """What a search of several chunks together would find."""
    shape = parts[0].shape
    places = np.concatenate([part.places for part in parts])
    values = np.concatenate([part.values for part in parts])
    found = Found(shape, places, values).only(places.argsort())
    axis, edges, each = _bands(shape)
    band = np.searchsorted(edges, np.unravel_index(found.places, shape)[axis], "right")
    first = [np.flatnonzero(band == b)[:each] for b in range(1, len(edges))]
    return found.only(np.sort(np.concatenate(first)))
