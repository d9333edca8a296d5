"""`fit` on Dask arrays. Blocks are cells of the tree, so they need no margins."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar, cast

import dask
import dask.array
import numpy as np

from besovfit import _core
from besovfit._dask.excerpt import gathered
from besovfit._data.arrays import Array, Shape
from besovfit._fit.backend import Analysis, CoreAnalysis, Filling, window_on
from besovfit._fit.kept import Kept, summed
from besovfit._fit.levels import levels
from besovfit._fit.survey import Survey, merged_surveys
from besovfit._fit.tree import Tree
from besovfit._noise.excerpt import Excerpt

SMALLEST, LARGEST = 2**14, 2**24  # samples in a block

Result = TypeVar("Result")


class InBlocks:
    """The `Backend` for Dask arrays. Each task runs on one thread."""

    def __init__(self, threads: int) -> None:
        self.threads = threads

    def excerpt(self, y: Array) -> Excerpt:
        return gathered(y, y.ndim)

    def analysis(self, view: Array, tree: Tree) -> Analysis:
        return _BlockAnalysis(_Blocks(view, tree, tree.depth))

    def filled(self, y: Array, tree: Tree, filling: Filling) -> Array:
        """Lazily, after one pass."""
        parts = [_filled(_Blocks(view, tree, filling.leaf), filling) for view in tree.views(y)]
        whole = parts[0] + 1j * parts[1] if parts[1:] else parts[0]
        return whole.transpose(np.argsort(tree.axes).tolist())


class _Blocks:
    """A real Dask array, with the core's order of axes, in chunks that are cells of one level."""

    def __init__(self, view: Array, tree: Tree, finest: int) -> None:
        array = cast(dask.array.Array, view)
        wanted = min(max(math.prod(array.chunksize), SMALLEST), LARGEST)
        every = levels(view.shape)
        self.tree = tree
        self.level = min(finest, next(k for k, each in enumerate(every) if each.samples <= wanted))
        self.side = every[self.level].side
        self.array = array.rechunk(self.side)

    def compute(self, work: Callable[[Array, Shape], Result]) -> list[Result]:
        """work(samples, position of their corner) for each block, in row-major order."""
        blocks, task = self.array.to_delayed(), dask.delayed(work)
        tasks = [
            task(blocks[index], tuple(i * self.side for i in index))
            for index in np.ndindex(blocks.shape)
        ]
        return list(dask.compute(*tasks))

    def window(self, columns: Sequence[Array]) -> _core.Window:
        """The blocks' level, from the layers that each block gave for its cell."""
        layers = np.stack([column.ravel() for column in columns], axis=-1)
        grid = self.array.numblocks
        return _core.Window(layers=layers.reshape(-1, *grid), origin=(0,) * len(grid))


class _BlockAnalysis:
    """Each step is one pass over the blocks, and then the tree above them."""

    def __init__(self, blocks: _Blocks) -> None:
        self._blocks = blocks

    def survey(self, unit: float, floors: Sequence[float]) -> Survey:
        return merged_surveys(self._on_every_part(lambda part: part.survey(unit, floors)))

    def threshold(self, thresholds: Sequence[float]) -> Kept:
        return summed(self._on_every_part(lambda part: part.threshold(thresholds)))

    def _on_every_part(self, step: Callable[[Analysis], Result]) -> list[Result]:
        blocks = self._blocks
        found = blocks.compute(partial(_analyse_block, step, blocks.tree, blocks.level))
        parts = [part for part, _ in found]
        if blocks.level > 0:
            cells = blocks.window([top for _, top in found])
            above = CoreAnalysis(blocks.tree, cells, fine=blocks.level, coarse=0, threads=1)
            parts.append(step(above))
        return parts


def _analyse_block(
    step: Callable[[Analysis], Result], tree: Tree, level: int, block: Array, origin: Shape
) -> tuple[Result, Array]:
    cells = window_on(block, origin)
    analysis = CoreAnalysis(tree, cells, fine=tree.depth, coarse=level, threads=1)
    return step(analysis), analysis.top()


def _filled(blocks: _Blocks, filling: Filling) -> Array:
    tree, level, grid = blocks.tree, blocks.level, blocks.array.numblocks
    sums = blocks.window(blocks.compute(partial(_sum_block, tree, level, filling.leaf)))
    above = np.empty((len(tree.core.terms()), *grid))
    cells = _core.GappedCells(sums, fine=level, leaf=level, coarse=0)
    tree.core.fill_gaps(cells, filling._replace(exact_leaves=False).below(None), above, threads=1)
    # Each block's polynomial lies along the last axis of a chunk to itself.
    flat = np.moveaxis(above, 0, -1).reshape(*grid[:-1], -1)
    polynomials = dask.array.from_array(flat, (1,) * (len(grid) - 1) + (len(above),))
    fill = partial(_fill_block, tree, level, filling)
    samples = blocks.array
    meta = np.empty((0,) * samples.ndim, samples.dtype)
    return cast(Array, samples.map_blocks(fill, polynomials, meta=meta, chunks=samples.chunks))


def _sum_block(tree: Tree, level: int, leaf: int, block: Array, origin: Shape) -> Array:
    cells = _core.GappedCells(window_on(block, origin), fine=tree.depth, leaf=leaf, coarse=level)
    sums = np.empty(tree.core.shape_of_sums(cells))
    tree.core.sum_observed(cells, out=sums, threads=1)
    return sums


def _fill_block(
    tree: Tree, level: int, filling: Filling, block: Array, polynomial: Array, block_id: Shape
) -> Array:
    side, result = levels(tree.shape)[level].side, np.empty_like(block)
    window = window_on(block, tuple(i * side for i in block_id))
    cells = _core.GappedCells(window, fine=tree.depth, leaf=filling.leaf, coarse=level)
    above = polynomial.reshape(-1, *block.ndim * [1])
    tree.core.fill_gaps(cells, filling.below(above), out=result[None], threads=1)
    return result
