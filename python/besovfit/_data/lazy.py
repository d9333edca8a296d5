"""The little that this layer does with Dask arrays. Dask is imported by whoever made one."""

import sys
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from besovfit._data.arrays import Array, DType, Shape

Value = TypeVar("Value")


def holds_masks(array: Array) -> bool:
    """Whether its chunks are masked arrays."""
    meta = sys.modules["dask.array"].utils.meta_from_array(array)
    return isinstance(meta, np.ma.MaskedArray)


def blockwise(
    function: Callable[..., Array], dtype: DType, *arrays: Array, masked: bool = False
) -> Array:
    """Applies a function to each chunk of the first array, and the same box of the others.

    Those may be in memory, and may have axes of length 1.
    """
    dask_array = sys.modules["dask.array"]
    first, *others = map(dask_array.asanyarray, arrays)
    for k, other in enumerate(others):
        other = other[(None,) * (first.ndim - other.ndim)]
        sizes = zip(first.chunks, other.shape, strict=True)
        others[k] = other.rechunk(tuple(chunks if n > 1 else 1 for chunks, n in sizes))
    meta = (np.ma if masked else np).empty((0,) * first.ndim, dtype)
    result: Array = dask_array.map_blocks(function, first, *others, meta=meta, chunks=first.chunks)
    return result


def chunked_as(array: Array, model: Array) -> Array:
    dask_array = sys.modules["dask.array"]
    chunks: tuple[Shape, ...] = dask_array.asanyarray(model).chunks
    result: Array = dask_array.rechunk(array, chunks)
    return result


def of_each_chunk(function: Callable[[Array], Value], array: Array) -> tuple[Value, ...]:
    """Computes the array, and returns what the function makes of each chunk."""
    dask = sys.modules["dask"]
    chunks = sys.modules["dask.array"].asanyarray(array).to_delayed().ravel()
    results: tuple[Value, ...] = dask.compute(*map(dask.delayed(function), chunks))
    return results
