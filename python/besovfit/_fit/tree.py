"""The core's dyadic tree in the user's order of axes."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from besovfit import _core
from besovfit._data.arrays import Array, Shape, real_parts

Item = TypeVar("Item")

# Vectors run along the core's last axis. One with fewer samples than SHORT_AXIS gives that place
# to an axis at least MUCH_LONGER times as long. Stored keys depend on both numbers.
SHORT_AXIS, MUCH_LONGER = 32, 4


@functools.lru_cache(maxsize=64)
def _core_tree(shape: Shape, axes: Shape, order: int) -> _core.DyadicTree:
    return _core.DyadicTree(shape=[shape[a] for a in axes], order=order)


@dataclass(frozen=True)
class Tree:
    """A shape and an order. The core sees the axes in the order `axes`."""

    shape: Shape
    order: int
    axes: Shape

    @staticmethod
    @functools.lru_cache(maxsize=256)
    def over(shape: Shape, order: int) -> "Tree":
        last = len(shape) - 1
        if shape[last] < SHORT_AXIS and max(shape) >= MUCH_LONGER * shape[last]:
            last = shape.index(max(shape))
        return Tree(shape, order, (*(a for a in range(len(shape)) if a != last), last))

    def inward(self, per_axis: Sequence[Item]) -> tuple[Item, ...]:
        """From the user's order of axes to the core's."""
        return tuple(per_axis[a] for a in self.axes)

    def outward(self, per_axis: Array) -> Array:
        """Reorders an array's last index, which runs over the core's axes."""
        return per_axis[..., np.argsort(self.axes)]

    @property
    def core(self) -> _core.DyadicTree:
        return _core_tree(self.shape, self.axes, self.order)

    @property
    def depth(self) -> int:
        """The level of the single samples: the paper's n."""
        return (max(self.shape) - 1).bit_length()

    def views(self, array: Array) -> tuple[Array, ...]:
        """The real arrays that the core reads or writes."""
        return real_parts(array.transpose(self.axes))
