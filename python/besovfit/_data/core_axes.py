"""The order of axes in which the engine and the noise estimate see an array."""

import functools
import math
from collections.abc import Sequence
from typing import TypeVar

from besovfit._data.arrays import Array, Shape

Entry = TypeVar("Entry")

# The core streams along its first axis and fills its vectors from the others. If a row or a plane
# is shorter than this, an axis that is this many times longer than a row goes last instead.
SHORT_ROW, SMALL_PLANE, MUCH_LONGER = 32, 128, 4


class CoreAxes:
    """The core's view of a shape: no axes of length 1, long rows, and at least two axes."""

    def __init__(self, shape: Shape) -> None:
        long = [a for a, n in enumerate(shape) if n > 1] or [0]
        longest, row = max(long, key=shape.__getitem__), shape[long[-1]]
        is_narrow = row < SHORT_ROW or math.prod(shape[a] for a in long[1:]) < SMALL_PLANE
        if is_narrow and shape[longest] >= MUCH_LONGER * row:
            long = [a for a in long if a != longest] + [longest]
        self.d = len(long)
        self.axes = long
        self._order = [a for a in range(len(shape)) if a not in long] + long
        self._drop = (0,) * (len(shape) - len(long)) + (None,) * (self.d == 1)
        self._is_in_order = self._order == sorted(self._order)
        self.shape = self.inward(shape, 1)

    def padded(self, per_axis: Sequence[Entry], value: Entry) -> tuple[Entry, ...]:
        """With `value` for the axis of length 1 that a signal gets in front."""
        return (value, *per_axis) if self.d == 1 else tuple(per_axis)

    def inward(self, per_axis: Sequence[Entry], value: Entry) -> tuple[Entry, ...]:
        """From an entry for each of the user's axes to the core's, with `value` for a new one."""
        return self.padded([per_axis[a] for a in self.axes], value)

    def outward(self, per_axis: Sequence[Entry], value: Entry) -> tuple[Entry, ...]:
        """Undoes `inward`, with `value` for the axes of length 1."""
        known = dict(zip(self.axes, per_axis[-self.d :], strict=True))
        return tuple(known.get(a, value) for a in range(len(self._order)))

    def view(self, array: Array) -> Array:
        """Arranges the last axes of an array, leaving the ones before."""
        lead = array.ndim - len(self._order)
        if not self._is_in_order:
            array = array.transpose(*range(lead), *(lead + a for a in self._order))
        return array[(slice(None),) * lead + self._drop]


core_axes = functools.lru_cache(maxsize=256)(CoreAxes)
