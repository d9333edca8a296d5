"""`fit` on Dask arrays. Blocks are cells of the tree, so they need no margins."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import dask
import dask.array
import numpy as np

from besovfit import _core
from besovfit._data.arrays import Array, Shape
from besovfit._fit.levels import levels
from besovfit._fit.tree import Survey, merged_surveys, pyramid_of

SMALLEST, LARGEST = 2**14, 2**24  # samples in a block


class Cells:
    """A real Dask array, with the core's order of axes, in chunks that are cells of one level."""

    def __init__(self, view: Any, order: int, deepest: int | None = None) -> None:
        wanted = min(max(math.prod(view.chunksize), SMALLEST), LARGEST)
        every = levels(view.shape)
        self.shape, self.order, self.depth = view.shape, order, len(every) - 1
        self.level = next(
            k for k, level in enumerate(every) if level.samples <= wanted or k == deepest
        )
        self.side = every[self.level].side
        self.array = view.rechunk(self.side)

    def each(self, work: Callable[..., Any], *arguments: Any) -> list[Any]:
        """Computes work(pyramid, window, depth, level, *arguments) for each block."""
        blocks = self.array.to_delayed()
        call = dask.delayed(_on_block)
        tasks = [
            call(
                work,
                self.shape,
                self.order,
                blocks[index],
                [i * self.side for i in index],
                self.depth,
                self.level,
                *arguments,
            )
            for index in np.ndindex(blocks.shape)
        ]
        return list(dask.compute(*tasks))

    def top(self, columns: Sequence[Array]) -> tuple[Array, Shape]:
        """The window on the blocks' level, from each block's layers."""
        layers = np.stack([column.ravel() for column in columns], axis=-1)
        return layers.reshape(-1, *self.array.numblocks), (0,) * len(self.shape)


def _on_block(
    work: Callable[..., Any], shape: Shape, order: int, block: Array, origin: Shape, *arguments: Any
) -> Any:
    return work(pyramid_of(shape, order), (block[None], origin), *arguments)


def _analyse(
    pyramid: _core.Pyramid, window: Any, fine: int, coarse: int, step: str, *arguments: Any
) -> Any:
    analysis = _core.Analysis(pyramid, window, fine, coarse)
    return getattr(analysis, step)(*arguments, 1), analysis.top()


class BlockAnalysis:
    """As `_core.Analysis`. Each step is one pass over the blocks, and then the tree above them."""

    def __init__(self, view: Any, order: int) -> None:
        self._cells = Cells(view, order)

    def _parts(self, *arguments: Any) -> list[Any]:
        cells = self._cells
        parts, tops = zip(*cells.each(_analyse, *arguments), strict=True)
        if cells.level == 0:
            return list(parts)
        return [
            *parts,
            _analyse(
                pyramid_of(cells.shape, cells.order), cells.top(tops), cells.level, 0, *arguments
            )[0],
        ]

    def survey(self, unit: float, floors: Sequence[float], exact_noise: bool, _: int) -> Survey:
        return merged_surveys(self._parts("survey", unit, floors, exact_noise))

    def threshold(self, thresholds: Sequence[float], garrote: bool, _: int) -> tuple[Array, Array]:
        keys, values = map(
            np.concatenate, zip(*self._parts("threshold", thresholds, garrote), strict=True)
        )
        ascending = keys.argsort(kind="stable")
        return keys[ascending], values[ascending]


def _sums(pyramid: _core.Pyramid, window: Any, fine: int, coarse: int, leaf: int) -> Array:
    return pyramid.observed_sums(window, fine, leaf, coarse, 1)


def _fill(
    pyramid: _core.Pyramid,
    window: Any,
    fine: int,
    coarse: int,
    leaf: int,
    above: Array,
    sigma: float,
    exact_leaves: bool,
) -> Array:
    result = np.empty_like(window[0])
    pyramid.fill_gaps(window, fine, leaf, coarse, above, sigma, exact_leaves, result, 1)
    return np.asarray(result[0])


def filled(view: Any, order: int, leaf: int, sigma: float, exact_leaves: bool) -> Any:
    """As `_core.Pyramid.fill_gaps`, lazily after one pass."""
    cells = Cells(view, order, deepest=leaf)
    sums, pyramid = cells.top(cells.each(_sums, leaf)), pyramid_of(view.shape, order)
    above = np.empty((len(pyramid.terms()), *cells.array.numblocks))
    pyramid.fill_gaps(sums, cells.level, cells.level, 0, None, sigma, False, above, 1)
    shape, side, span = cells.shape, cells.side, (cells.depth, cells.level)

    def fill_block(block: Array, polynomial: Array, block_id: Shape) -> Any:
        origin = tuple(i * side for i in block_id)
        return _on_block(
            _fill,
            shape,
            order,
            block,
            origin,
            *span,
            leaf,
            polynomial.reshape(-1, *block.ndim * [1]),
            sigma,
            exact_leaves,
        )

    # Each block's polynomial lies along the last axis of a chunk of its own.
    flat = np.moveaxis(above, 0, -1).reshape(*above.shape[1:-1], -1)
    polynomials = dask.array.from_array(flat, (1,) * (view.ndim - 1) + (len(above),))
    return cells.array.map_blocks(
        fill_block, polynomials, meta=view._meta, chunks=cells.array.chunks
    )
