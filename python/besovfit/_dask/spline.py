"""`fit` without a model on Dask arrays: the blocks of `_fit/blocks.py` as tasks."""

from collections.abc import Callable
from typing import Any

import dask
import dask.array as da
import numpy as np

from besovfit._data.arrays import Array, real_parts
from besovfit._fit.blocks import Blocks, kept_in_passes
from besovfit._fit.compression import Box, Grid, Tolerance, kept_of_box
from besovfit._fit.kept import Kept


def _call(work: Callable[..., Any], box: Box, values: Array, levels: Array | None = None) -> object:
    """Dask's chunks may be shared, and the levels are overwritten."""
    return work(box, values, None if levels is None else levels.copy())


def kept_in_blocks(
    grid: Grid, values: Array, levels: Array | None, tolerance: Tolerance, threads: int
) -> Kept:
    """A `Compressor`. Each task uses one thread."""
    blocks = Blocks.over(grid)
    if len(blocks.boxes()) == 1:
        values, levels = dask.compute(values, levels)
        return kept_of_box(grid, grid.box, values, levels, tolerance, threads)
    chunks = tuple(tuple(np.diff(edges).tolist()) for edges in blocks.edges)
    arrays = [da.asarray(each).rechunk(chunks) for each in (values, levels) if each is not None]
    ends = {a: "periodic" if axis.is_periodic else "none" for a, axis in enumerate(grid.basis.axes)}

    def mapped(work: Callable[..., Any], with_margins: bool) -> tuple[Any, ...]:
        sources = arrays
        if with_margins:
            sources = [da.overlap.overlap(each, blocks.margins, ends) for each in arrays]
        shared, task = dask.delayed(work, traverse=False), dask.delayed(_call)
        pieces = zip(*(each.to_delayed(optimize_graph=False).flat for each in sources), strict=True)
        tasks = [task(shared, box, *each) for box, each in zip(blocks.boxes(), pieces, strict=True)]
        return tuple(dask.compute(*tasks))

    return kept_in_passes(blocks, mapped, tolerance, len(real_parts(values)), threads)
