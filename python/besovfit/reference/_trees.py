"""Shifted trees: cutting a level into leaves, and averaging what is done to them."""

import functools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from besovfit._data.arrays import Array, Shape
from besovfit.reference._arrays import like, mirrored, moved, part, take
from besovfit.reference._levels import basis


def leaf_basis(leaf: Shape) -> Array:
    """As (sample, term), both in row-major order."""
    return functools.reduce(np.kron, [basis(side, side) for side in leaf])


@dataclass(frozen=True)
class Frame:
    """A level, continued by mirroring for all but one sample of a leaf, which is as far as any leaf
    reaches that touches it."""

    shape: Shape
    leaf: Shape

    def positions(self) -> list[Array]:
        return [np.arange(1 - m, n + m - 1) for n, m in zip(self.shape, self.leaf, strict=True)]

    def continued(self, x: Array) -> Array:
        return take(x, list(map(mirrored, self.positions(), self.shape)))


class ShiftedTree:
    """The whole leaves in a frame that begin where the index is `shift`, modulo the leaf."""

    def __init__(self, frame: Frame, shift: Array) -> None:
        self.leaf = frame.leaf
        self.starts: list[Array] = []  # of the leaves along each axis, as indices of the level
        self._covered: list[slice] = []  # the part of the frame that they cover
        self._inner: list[slice] = []  # the part of that which is the level
        for positions, side, offset in zip(frame.positions(), frame.leaf, shift, strict=True):
            first = int(offset - positions[0]) % side
            count = (len(positions) - first) // side
            self.starts.append(positions[first] + side * np.arange(count))
            self._covered.append(slice(first, first + side * count))
            self._inner.append(slice(side - 1 - first, len(positions) - (side - 1) - first))
        self._counts = [len(starts) for starts in self.starts]

    def cut(self, x: Array) -> Array:
        """From the frame to (leaves..., sample)."""
        d, batch = len(self.leaf), x.shape[: -len(self.leaf)]
        pairs = [size for pair in zip(self._counts, self.leaf, strict=True) for size in pair]
        split = part(x, self._covered).reshape(*batch, *pairs)
        return moved(split, range(1 - 2 * d, 0, 2), range(-d, 0)).reshape(*batch, *self._counts, -1)

    def joined(self, leaves: Array) -> Array:
        """From (leaves..., sample) to the level."""
        d, split = len(self.leaf), leaves.reshape(*leaves.shape[:-1], *self.leaf)
        sizes = [count * side for count, side in zip(self._counts, self.leaf, strict=True)]
        whole = moved(split, range(-d, 0), range(1 - 2 * d, 0, 2))
        return part(whole.reshape(*leaves.shape[: -d - 1], *sizes), self._inner)


def averaged(
    frame: Frame,
    shifts: Array,
    window_power: Array | float,
    treat: Callable[[ShiftedTree], tuple[Array, Array]],
) -> Array:
    """The weighted mean over trees, on the level, of what `treat` gives for their leaves.

    It gives their samples and a weight for each leaf, which a window tapers towards its edges.
    """
    sines = [np.sin(np.pi * (np.arange(side) + 0.5) / side) for side in frame.leaf]
    sums, totals = [], []
    for shift in shifts:
        tree = ShiftedTree(frame, shift)
        samples, weight = treat(tree)
        weights = weight * like(samples, functools.reduce(np.kron, sines)) ** window_power
        sums.append(tree.joined(samples * weights))
        totals.append(tree.joined(weights))
    mean: Array = sum(sums[1:], sums[0]) / sum(totals[1:], totals[0])
    return mean
