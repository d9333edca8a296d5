"""The leaves, and the fitted numbers of each effort. `training/fit.py` makes the files."""

import functools
from importlib import resources
from typing import NamedTuple

import numpy as np

from besovfit._data.arrays import Array

EFFORTS = ("fast", "balanced", "best")


class Geometry(NamedTuple):
    leaf: tuple[int, ...]
    factors: tuple[int, ...]  # samples along each axis that make one of the next level
    order: int  # of the prediction from the next level, unless one is stated
    smoothing: int  # cells in the prediction's window beyond the order
    blur: int  # cells over which the parent's roughness is averaged, on each side
    # An axis is coarsened while it keeps this many cells. With fewer, the samples left over at its
    # ends are a large share of it, and the prediction there is a far extrapolation.
    fewest_cells: int = 4


# A leaf of 64 samples fits the first-level cache in every lane. In one dimension there is less
# to gain within a leaf and more between levels, so the levels are closer.
GEOMETRY = {
    1: Geometry((8,), (2,), 5, 0, 2, 8),
    2: Geometry((8, 8), (4, 4), 4, 2, 1, 7),
    3: Geometry((4, 4, 4), (4, 4, 4), 4, 2, 1, 5),
    4: Geometry((4, 2, 2, 4), (4, 2, 2, 4), 4, 2, 1),
    5: Geometry((2, 2, 2, 2, 4), (2, 2, 2, 2, 4), 4, 2, 1),
    6: Geometry((2, 2, 2, 2, 2, 2), (2, 2, 2, 2, 2, 2), 4, 2, 1),
}


def geometry(effort: str, d: int) -> Geometry:
    if (effort, d) == ("fast", 1):  # a third less work, for a decibel
        return Geometry((8,), (4,), 4, 2, 1, 6)
    return GEOMETRY[d]


def orders(
    geometry: Geometry,
    shape: tuple[int, ...],
    stated: int | None,
    nu: tuple[int, ...] | None = None,
) -> tuple[int, int, list[int]]:
    """Of the prediction, of the parent's roughness, and of the coarsest level along each axis."""
    if stated:
        return stated, max(stated, 2), [stated] * len(shape)
    nu = nu or (0,) * len(shape)
    # The coarsest level's polynomial is not shrunk, so a small array gets fewer terms.
    tops = [max(min(4, n // 4), 2, k + 1) for n, k in zip(shape, nu, strict=True)]
    return max(geometry.order, min(max(nu) + 2, 8)), max(4, *tops), tops


def small_level(d: int) -> int:
    """Coarse levels with fewer samples than this use the balanced rule at the best effort too.

    So few numbers decide the result on smooth data that another rule is often worse by luck.
    """
    return 256 if d == 1 else 8192


class Stage(NamedTuple):
    kind: int  # a RuleKind of cpp/denoise/rules/shrinkage.hpp
    shifts: Array  # one row for each tree
    numbers: Array


@functools.cache
def stages(name: str, d: int) -> list[Stage]:
    with (resources.files(__name__) / f"{name}-{d}.npz").open("rb") as file:
        arrays = np.load(file)
        return [
            Stage(int(kind), arrays[f"shifts{i}"], arrays[f"numbers{i}"])
            for i, kind in enumerate(arrays["kinds"])
        ]
