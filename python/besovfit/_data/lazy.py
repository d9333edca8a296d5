"""The little that this layer does with Dask arrays. Dask is imported by whoever made one."""

import sys
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from besovfit._data.arrays import Array, DType, Shape, is_lazy


def is_masked(y: object) -> bool:
    """Whether this is a masked array, or a Dask array of them."""
    array = sys.modules["dask.array"].utils.meta_from_array(y) if is_lazy(y) else y
    return isinstance(array, np.ma.MaskedArray)


def with_origins(function: Callable[..., Array], dtype: DType, *arrays: Array) -> Array:
    """As `blockwise`, but the function first gets the index at which the chunk begins."""
    if not any(map(is_lazy, arrays)):
        return function((0,) * arrays[0].ndim, *arrays)

    def on_chunk(*chunks: Array, block_info: list[dict[str, list[Shape]]]) -> Array:
        return function(tuple(start for start, _ in block_info[0]["array-location"]), *chunks)

    return blockwise(on_chunk, dtype, *arrays)


def blockwise(
    function: Callable[..., Array], dtype: DType, *arrays: ArrayLike, masked: bool = False
) -> Array:
    """Applies a function to the arrays; if any is lazy, to each chunk of the first.

    The function then gets the same box of the others, which may have axes of length 1.
    """
    if not any(map(is_lazy, arrays)):
        return function(*arrays)
    dask_array = sys.modules["dask.array"]
    first, *others = map(dask_array.asanyarray, arrays)
    for k, other in enumerate(others):
        other = other[(None,) * (first.ndim - other.ndim)]
        sizes = zip(first.chunks, other.shape, strict=True)
        others[k] = other.rechunk(tuple(chunks if n > 1 else 1 for chunks, n in sizes))
    meta = (np.ma if masked else np).empty((0,) * first.ndim, dtype)
    result: Array = dask_array.map_blocks(function, first, *others, meta=meta, chunks=first.chunks)
    return result
