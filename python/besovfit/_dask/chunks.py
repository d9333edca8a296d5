"""The blocks that a Dask array is denoised in."""

import math

import dask.array as da
import numpy as np

from besovfit._data.arrays import Shape

# A block is at least this thick, which keeps its margins thinner than itself, and has at least
# this many samples, which keeps Dask's cost for each task small next to the work.
THINNEST, SMALLEST = 32, 2**16
# A block has at most this many samples, unless the chunks are fit for use as they are.
LARGEST = 2**24


def working_chunks(array: da.Array, d: int, has_channels: bool) -> tuple[Shape | int, ...]:
    """The array's own chunks where they will do, since rechunking moves data."""
    shape, lead = array.shape[-d:], array.ndim - d
    items = (*array.chunks[: lead - 1], -1) if has_channels else array.chunks[:lead]
    sizes = [max(chunks) for chunks in array.chunks[-d:]]
    typical = [n / len(chunks) for n, chunks in zip(shape, array.chunks[-d:], strict=True)]
    thick = all(size >= min(THINNEST, n) for size, n in zip(typical, shape, strict=True))
    if thick and math.prod(typical) >= min(SMALLEST, math.prod(shape)):
        return (*items, *array.chunks[-d:])
    sizes = [min(max(size, THINNEST), n) for size, n in zip(sizes, shape, strict=True)]
    while math.prod(sizes) < min(SMALLEST, math.prod(shape)):
        axis = min((a for a in range(d) if sizes[a] < shape[a]), key=sizes.__getitem__)
        sizes[axis] = min(2 * sizes[axis], shape[axis])
    return (*items, *even_chunks(shape, sizes, LARGEST))


def even_chunks(shape: Shape, sizes: list[int], most: int) -> list[Shape]:
    """Of about these sizes, halved until a block has at most so many samples."""
    while math.prod(sizes) > most:
        axis = sizes.index(max(sizes))
        sizes[axis] = -(-sizes[axis] // 2)
    counts = [-(-n // size) for n, size in zip(shape, sizes, strict=True)]
    return [
        tuple(np.diff(np.arange(count + 1) * n // count).tolist())
        for n, count in zip(shape, counts, strict=True)
    ]
