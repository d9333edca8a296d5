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


def with_origins(function: Callable[[Array, Shape], Array], array: Array) -> Array:
    """Applies a function to an array or to each chunk, and the index at which that begins."""
    if not is_lazy(array):
        return function(array, (0,) * array.ndim)

    def on_chunk(chunk: Array, block_info: list[dict[str, list[Shape]]]) -> Array:
        return function(chunk, tuple(start for start, _ in block_info[0]["array-location"]))

    meta = np.empty((0,) * array.ndim, array.dtype)
    result: Array = sys.modules["dask.array"].map_blocks(on_chunk, array, meta=meta)
    return result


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
