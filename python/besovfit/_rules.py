"""The leaves, and the fitted numbers of each effort. `training/fit.py` makes the files."""

import functools
from importlib import resources
from typing import NamedTuple

import numpy as np

from besovfit._checks import Array

EFFORTS = ("fast", "balanced", "best")


class Geometry(NamedTuple):
    leaf: tuple[int, ...]
    factors: tuple[int, ...]  # samples along each axis that make one of the next level
    order: int  # of the prediction from the next level, unless one is stated
    smoothing: int  # cells in the prediction's window beyond the order
    blur: int  # cells over which the parent's roughness is averaged, on each side


# A leaf of 64 samples fits the first-level cache in every lane. In one dimension there is less
# to gain within a leaf and more between levels, so the levels are closer.
GEOMETRY = {
    1: Geometry((8,), (2,), 5, 0, 2),
    2: Geometry((8, 8), (4, 4), 4, 2, 1),
    3: Geometry((4, 4, 4), (4, 4, 4), 4, 2, 1),
    4: Geometry((4, 2, 2, 4), (4, 2, 2, 4), 4, 2, 1),
    5: Geometry((2, 2, 2, 2, 4), (2, 2, 2, 2, 4), 4, 2, 1),
    6: Geometry((2, 2, 2, 2, 2, 2), (2, 2, 2, 2, 2, 2), 4, 2, 1),
}


def geometry(effort: str, d: int) -> Geometry:
    if (effort, d) == ("fast", 1):  # a third less work, for a decibel
        return Geometry((8,), (4,), 4, 2, 1)
    return GEOMETRY[d]


def small_level(d: int) -> int:
    """Coarse levels with fewer samples than this use the balanced rule at the best effort too.

    So few numbers decide the result on smooth data that any other rule would often be worse by luck.
    """
    return 256 if d == 1 else 8192


class Stage(NamedTuple):
    kind: int  # a RuleKind of cpp/denoise/shrinkage.hpp
    shifts: Array  # one row for each tree
    numbers: Array


@functools.cache
def stages(name: str, d: int) -> list[Stage]:
    with (resources.files("besovfit") / "rules" / f"{name}-{d}.npz").open("rb") as file:
        arrays = np.load(file)
        return [
            Stage(int(kind), arrays[f"shifts{i}"], arrays[f"numbers{i}"])
            for i, kind in enumerate(arrays["kinds"])
        ]
