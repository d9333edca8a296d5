"""Samples that were taken at one site: thin calls of cpp/passes/repeats.hpp, lazy on Dask."""

import functools
import sys

import numpy as np

from besovfit import _core
from besovfit._data import passes
from besovfit._data.arrays import Array, floating_type, is_lazy, real_parts


def _means_and_spreads(
    starts: Array, reach: float, weighs: bool, threads: int, values: Array, deviations: Array
) -> Array:
    """Along the last axis, and stacked along a new first one."""
    both = np.empty((2, *values.shape[:-1], len(starts) - 1), floating_type(values))
    both[1] = 0
    for index in np.ndindex(values.shape[: -_core.most_axes_of_a_pass]):
        for part, means in zip(real_parts(values[index]), real_parts(both[0][index]), strict=True):
            spreads = both[1][index].real
            _core.merge_repeats(
                part, deviations[index], starts, reach, weighs, means, spreads, threads
            )
    return both


def merged(
    values: Array,
    deviations: Array,
    starts: Array,
    axis: int,
    reach: float,
    weighs: bool,
    threads: int,
) -> tuple[Array, Array]:
    """The mean of the rows from each start to the next, and its standard deviation."""
    values, deviations = (np.moveaxis(each, axis, -1) for each in (values, deviations))
    merge = functools.partial(
        _means_and_spreads, np.append(starts, values.shape[-1]), reach, weighs
    )
    if is_lazy(values):
        da = sys.modules["dask.array"]
        chunks = da.rechunk(values, (*["auto"] * (values.ndim - 1), -1)).chunks
        both = da.map_blocks(
            functools.partial(merge, 1),
            *(da.rechunk(each, chunks) for each in (values, deviations)),
            new_axis=0,
            chunks=((2,), *chunks[:-1], (len(starts),)),
            meta=np.empty((0,) * (values.ndim + 1), floating_type(values)),
        )
    else:
        both = merge(threads, values, deviations)
    return np.moveaxis(both[0], -1, axis), np.moveaxis(both[1].real, -1, axis)


def with_far_samples(
    estimate: Array, values: Array, deviations: Array, reach: float, threads: int
) -> Array:
    """A copy, in which samples that are far from the estimate, or have no noise, are themselves."""

    def fill(threads: int, result: Array, estimate: Array, values: Array, levels: Array) -> None:
        for near, far, target in zip(*map(real_parts, (estimate, values, result)), strict=True):
            _core.keep_far_samples(near, far, levels, reach, target, threads)

    return passes.made_by(fill, estimate.dtype, estimate, values, deviations, threads=threads)
