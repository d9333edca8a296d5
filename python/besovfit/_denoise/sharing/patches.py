"""How a stack is cut into patches, which depends on its shape alone: see cpp/sharing/stack.hpp."""

import functools
import math
from typing import NamedTuple

from besovfit import _core
from besovfit._data.arrays import Shape
from besovfit._data.core_axes import SHORT_ROW, core_axes
from besovfit._denoise import rules
from besovfit._denoise.plan import Plan

# A patch has about this many positions, for 1, 2, and more axes of them. Smaller ones hold fewer
# components, and larger ones show each better: these did best on cubes, movies and scans.
POSITIONS = 1024, 1024, 1728
# With few members it has more, up to this many samples, which spreads the cost of a patch.
FEWEST_SAMPLES = 80_000
# Members go in groups, so that a patch has at most this many samples.
MOST_SAMPLES = 2**21
# Neighbours overlap by this share of a side, and at most by so many samples: in 1-D, and beyond.
OVERLAP, MOST_OVERLAP = 1 / 7, (32, 4)
LONGEST_STRETCH = 200  # of the items, whose remainder then stays in the second-level cache
VECTOR = 16  # a row is at least this long, if the array's is
LEAF = 8  # sides of several leaves are rounded up to whole ones, which cost the engine no more


class Patches(NamedTuple):
    """On the axes (channel, item, positions...)."""

    shape: Shape
    patch: Shape
    starts: tuple[Shape, ...]


def _sides(lengths: Shape, positions: float) -> list[float]:
    """Equal, but that a short axis is taken whole and leaves more to the others."""
    sides = [0.0] * len(lengths)
    for rank, axis in enumerate(sorted(range(len(lengths)), key=lengths.__getitem__)):
        sides[axis] = min(positions ** (1 / (len(lengths) - rank)), lengths[axis])
        positions /= sides[axis]
    return sides


def _cut(length: int, side: float, overlap: int) -> tuple[int, int]:
    """The size and the number of the patches along an axis. They may be a quarter over the side."""
    count = max(1, math.ceil((length - overlap) / max(side - overlap, 1) - 1 / 4))
    size = math.ceil((length + (count - 1) * overlap) / count)
    if count > 1 and size > 3 * LEAF:
        size = math.ceil(size / LEAF) * LEAF
        count = math.ceil((length - overlap) / (size - overlap))
    return size, count


@functools.lru_cache(maxsize=32)
def patches_of(shape: Shape, parts: int) -> Patches:
    channels, items, *lengths = shape
    d, members = max(1, sum(n > 1 for n in lengths)), parts * channels * items
    wanted = max(POSITIONS[min(d, len(POSITIONS)) - 1], FEWEST_SAMPLES / members)
    cuts = [
        _cut(length, side, min(round(OVERLAP * side), MOST_OVERLAP[d > 1]))
        for length, side in zip(lengths, _sides(shape[2:], wanted), strict=True)
    ]
    last = max(a for a, n in enumerate(lengths) if n > 1)
    if cuts[last][0] < VECTOR:
        overlap = round(OVERLAP * cuts[last][0])
        count = max((lengths[last] - overlap) // (VECTOR - overlap), 1)
        cuts[last] = math.ceil((lengths[last] + (count - 1) * overlap) / count), count
    groups = math.ceil(members * math.prod(size for size, _ in cuts) / MOST_SAMPLES)
    grouped = (math.ceil((items if items > 1 else channels) / groups), groups)
    cuts = [*([(channels, 1), grouped] if items > 1 else [grouped, (1, 1)]), *cuts]
    starts = tuple(
        tuple(k * (length - size) // max(count - 1, 1) for k in range(count))
        for length, (size, count) in zip(shape, cuts, strict=True)
    )
    return Patches(shape, tuple(size for size, _ in cuts), starts)


def _on_axes(plan: Plan, shape: Shape, order: list[int]) -> _core.PlanOnAxes:
    plan = plan._replace(shape=tuple(shape[a] for a in order))
    return _core.PlanOnAxes(plan.in_core, core_axes(plan.shape).inward(order, -1))


@functools.lru_cache(maxsize=32)
def in_core(patches: Patches, plan: Plan) -> _core.StackPlan:
    _, items, *sides = patches.patch
    stretch = math.ceil(items / math.ceil(items / LONGEST_STRETCH))
    order = list(range(1 + len(sides)))
    row = next(side for side in reversed(sides) if side > 1)
    if row < SHORT_ROW <= 4 / 3 * items:  # then the items fill the engine's vectors better
        order = [*order[1:], 0]
    # The remainder is nearly all noise, and needs no polynomial to come back unshrunk.
    for_remainder = plan._replace(
        effort="balanced" if plan.effort == "best" else "fast",
        order=1,
        seeks_spots=plan.effort in rules.SEEKING,
    )
    # A spike in a factor is a point of the scene, or a flash of a whole item.
    for_factors = plan._replace(outliers="keep")
    return _core.StackPlan(
        **patches._asdict(),
        maps=_on_axes(for_factors, patches.patch[2:], list(range(len(sides)))),
        courses=_on_axes(for_factors, (items,), [0]),
        remainder=_on_axes(for_remainder, (stretch, *sides), order),
        stretch=stretch,
        removes_outliers=plan.outliers == "remove",
    )
