"""The sizes of the dyadic levels over a grid."""

import functools
import itertools
import math
from typing import NamedTuple

from besovfit._data.arrays import Shape


class Level(NamedTuple):
    side: int  # samples along a full cell
    cells: Shape
    samples: int  # in a full cell, which an axis shorter than `side` cuts
    width: float  # `side` when the grid has unit volume: the paper's 2^-k


@functools.lru_cache(maxsize=256)
def levels(shape: Shape) -> tuple[Level, ...]:
    """From the root, level 0, to the single samples, level n = ceil(log2(longest axis))."""
    depth = (max(shape) - 1).bit_length()
    extent = shape[0] if len(set(shape)) == 1 else math.prod(shape) ** (1 / len(shape))
    return tuple(
        Level(
            side,
            tuple(-(-n // side) for n in shape),
            math.prod(min(n, side) for n in shape),
            side / extent,
        )
        for side in (2 ** (depth - k) for k in range(depth + 1))
    )


def paper_levels(shape: Shape, order: int) -> tuple[Level, ...]:
    """Levels 0 to n - r, and level 0 at any rate."""
    every = levels(shape)
    return every[: max(len(every) - order, 1)]


@functools.lru_cache(maxsize=256)
def dimensions(shape: Shape, order: int) -> tuple[int, ...]:
    """How many dimensions each level adds to the piecewise polynomials on the samples."""
    totals = [0]
    for level in levels(shape):
        # Terms are counted by total degree: a product of polynomials, one for each axis, whose
        # coefficient j is the number of cells that are long enough for degree j.
        by_total_degree = [1] + [0] * (order - 1)
        for n in shape:
            full, rest = divmod(n, level.side)
            able = [full * (level.side > j) + (rest > j) for j in range(order)]
            by_total_degree = [
                sum(by_total_degree[i - j] * able[j] for j in range(i + 1)) for i in range(order)
            ]
        totals.append(sum(by_total_degree))
    return tuple(after - before for before, after in itertools.pairwise(totals))
