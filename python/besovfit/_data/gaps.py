"""Gaps: from masks to NaN, and the checks that samples are there and finite."""

import math

import numpy as np
from numpy.typing import ArrayLike

from besovfit._data import lazy, passes
from besovfit._data.arrays import (
    Array,
    as_numeric,
    floating_type,
    is_lazy,
    not_finite,
    real_parts,
)


def _holds_masks(y: object) -> bool:
    """Whether these are nested lists of arrays, some of them masked."""
    if isinstance(y, list | tuple) and y and isinstance(y[0], list | tuple | np.ndarray):
        return any(map(_holds_masks, y))
    return isinstance(y, np.ma.MaskedArray)


def masked_as_nan(y: ArrayLike, name: str, threads: int = 1) -> Array:
    """As `as_numeric`, with NaN for what a mask hides, and in both parts of a complex gap."""
    if type(y) is np.ndarray and y.dtype.kind != "c":
        return as_numeric(y, name)
    if isinstance(y, list | tuple) and _holds_masks(y):
        y = [masked_as_nan(each, name) for each in y]
    array = as_numeric(y, name)
    is_complex = array.dtype.kind == "c"
    if is_lazy(y):
        if not is_complex and not lazy.is_masked(y):
            return array
        dtype = floating_type(array)
        return lazy.blockwise(
            lambda chunk: masked_as_nan(chunk, name).astype(dtype, copy=False), dtype, y
        )
    marks: list[Array] = []
    if isinstance(y, np.ma.MaskedArray) and y.mask.any():
        marks.append(np.asarray(y.mask))
    if is_complex and passes.scan(array, threads).gaps:
        marks += real_parts(array)
    return passes.mark_gaps(array, *marks, threads=threads) if marks else array


def as_samples(y: ArrayLike, threads: int = 1) -> Array:
    """The data `y`, with NaN in its gaps: an array with at least one axis and one sample."""
    array = masked_as_nan(y, "y", threads)
    if array.ndim == 0:
        raise ValueError("y must be an array of samples, not a scalar")
    if math.isnan(array.size):
        raise ValueError("y has chunks of unknown size: call its compute_chunk_sizes() first")
    if array.size == 0:
        raise ValueError(f"y is empty: its shape is {array.shape}")
    if is_lazy(array):  # a selection leaves chunks without samples, which no task can work on
        array = array.rechunk(tuple(tuple(filter(None, sizes)) for sizes in array.chunks))
    return array


def is_observed(array: Array) -> bool:
    """Whether any sample of an array in memory is no gap."""
    if array.dtype.kind not in "fc" or (first := array.item(0)) == first:
        return True
    return passes.first_observed(array, 1).size > 0


def require_finite(array: Array, threads: int = 1, *, is_whole: bool = True) -> None:
    """Of an array in memory, whose gaps pass."""
    if array.dtype.kind in "fc" and passes.scan(array, threads).has_infinity:
        raise not_finite(array, is_whole=is_whole)
