"""A spline from values that come in blocks, in two passes.

The first adds up the blocks' moments on a coarse level, from which that and all coarser levels are
found. In the second each block, with margins, finds its share of the finer levels. The blocks
follow from the grid alone, so the result does not depend on chunks or threads.
"""

import functools
import itertools
import math
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from besovfit._data.arrays import Array, Shape, real_parts
from besovfit._fit.compression import Box, Grid, Tolerance, as_weights, doubles, kept_of_box
from besovfit._fit.kept import Kept, from_parts, summed

# The coarse level has about 2^-this as many B-splines as there are samples.
LOG2_REDUCTION = 6
# A shorter axis has too few cells to add to that.
LONG_AXIS = 16
# In cells for each unit of the order, on each level. An edge is then felt by 1e-6 or less.
MARGIN = 4
# Samples in a block, unless margins would be much of it; and with its margins, if it can be cut.
USUAL_BLOCK, LARGEST_WINDOW = 2**22, 2**25
# Each site of an uneven axis takes some hundred numbers in matrices.
MOST_UNEVEN_SITES = 2**14


class Blocks(NamedTuple):
    grid: Grid
    level: int  # the coarse one
    edges: list[list[int]]  # between the blocks along each axis, and at its ends
    margins: Shape

    @classmethod
    def over(cls, grid: Grid) -> "Blocks":
        shape, basis = np.array(grid.shape), grid.basis
        shift = LOG2_REDUCTION // max(sum(n >= LONG_AXIS for n in grid.shape), 1)
        margin = MARGIN * max(axis.order for axis in basis.axes) * (2**shift - 1)
        counts = np.where(
            [sites is None for sites in grid.sites], 1, -(-shape // MOST_UNEVEN_SITES)
        )
        while True:
            sides = shape // counts
            window = math.prod((sides + 2 * margin * (counts > 1)).tolist())
            least = margin * (2 if window > LARGEST_WINDOW else 8)
            if math.prod(sides.tolist()) <= USUAL_BLOCK or sides.max() < least:
                break
            counts[sides.argmax()] *= 2
        edges = [(np.arange(k + 1) * n // k).tolist() for n, k in zip(shape, counts, strict=True)]
        return cls(grid, basis.depth - shift, edges, tuple((margin * (counts > 1)).tolist()))

    def boxes(self) -> list[Box]:
        """In row-major order."""
        return list(map(list, itertools.product(*map(itertools.pairwise, self.edges))))

    def window(self, box: Box) -> Box:
        """With its margins, which pass the ends of a periodic axis."""
        axes = zip(box, self.margins, self.grid.shape, self.grid.basis.axes, strict=True)
        return [
            (low - m, high + m) if axis.is_periodic else (max(low - m, 0), min(high + m, n))
            for (low, high), m, n, axis in axes
        ]


# Gives work(box, values, levels) for each box in turn, on the box or, if told, on its window.
Mapper = Callable[[Callable[..., Any], bool], Iterable[Any]]


def _indices(box: Box, shape: Shape) -> tuple[Array, ...]:
    return np.ix_(*(np.arange(*span) % n for span, n in zip(box, shape, strict=True)))


def _moments(
    blocks: Blocks, tolerance: Tolerance, box: Box, values: Array, levels: Array | None
) -> list[Array]:
    """Of each real part, and then of any weights."""
    weights = as_weights(levels, tolerance)
    arrays = [*real_parts(values), *([] if weights is None else [weights])]
    return [blocks.grid.core.moments(doubles(each), box, blocks.level, 1) for each in arrays]


def _finer(
    blocks: Blocks,
    tolerance: Tolerance,
    coarse: list[tuple[Array, Array | None]],
    box: Box,
    values: Array,
    levels: Array | None,
) -> list[Kept]:
    core, level, window = blocks.grid.core, blocks.level, blocks.window(box)
    weights, limits, parts = as_weights(levels, tolerance), tolerance.in_core(len(box)), []
    for part, (total, bars) in zip(real_parts(values), coarse, strict=True):
        rest = np.array(part, float, order="C")
        core.subtract(
            total[_indices(core.touching(window, level), total.shape)], level, rest, window, 1
        )
        found = core.from_values(rest, weights, window, box, level + 1, bars, limits, 1)
        parts.append(Kept(found.keys, found.values))
    return parts


def kept_in_passes(
    blocks: Blocks, mapped: Mapper, tolerance: Tolerance, parts: int, threads: int
) -> Kept:
    """Of values with one or two real `parts`."""
    grid, level = blocks.grid, blocks.level
    shape = tuple(grid.basis.core.splines(level))
    sums: list[Array] = []
    found = mapped(functools.partial(_moments, blocks, tolerance), False)
    for box, moments in zip(blocks.boxes(), found, strict=True):
        sums = sums or [np.zeros(shape) for _ in moments]
        for total, own in zip(sums, moments, strict=True):
            np.add.at(total, _indices(grid.core.touching(box, level), shape), own)
    del found
    weights, limits = sums.pop() if len(sums) > parts else None, tolerance.in_core(len(shape))
    coarse = [
        grid.core.from_moments(each, weights, grid.box, level, limits, threads) for each in sums
    ]
    del sums
    fine = mapped(functools.partial(_finer, blocks, tolerance, [each[1:] for each in coarse]), True)
    return from_parts(
        [
            summed([Kept(top.keys, top.values), *finer])
            for (top, *_), finer in zip(coarse, zip(*fine, strict=True), strict=True)
        ]
    )


def kept_in_memory(
    grid: Grid, values: Array, levels: Array | None, tolerance: Tolerance, threads: int
) -> Kept:
    """A `Compressor`. Only a long uneven axis calls for blocks."""
    if all(sites is None or len(sites) <= MOST_UNEVEN_SITES for sites in grid.sites):
        return kept_of_box(grid, grid.box, values, levels, tolerance, threads)
    blocks = Blocks.over(grid)

    def mapped(work: Callable[..., Any], with_margins: bool) -> list[Any]:
        def on(box: Box) -> object:
            indices = _indices(blocks.window(box) if with_margins else box, grid.shape)
            return work(box, values[indices], None if levels is None else levels[indices])

        with ThreadPoolExecutor(threads) as pool:
            return list(pool.map(on, blocks.boxes()))

    return kept_in_passes(blocks, mapped, tolerance, len(real_parts(values)), threads)
