"""Array operations that mean the same for NumPy and PyTorch.

The rules are fitted through the reference, so whatever white noise passes through also takes a
tensor for an `Array`, with leading axes for a batch. Smoothed axes are therefore counted from the
end: they are -d to -1.
"""

import sys
from collections.abc import Iterable, Sequence
from types import EllipsisType, ModuleType
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from besovfit._data.arrays import Array


def library(x: Array) -> ModuleType:
    """numpy or torch."""
    return sys.modules[type(x).__module__.partition(".")[0]]


def like(x: Array, values: ArrayLike) -> Array:
    """NumPy's `values` as an array of the kind and precision of `x`."""
    result: Array = library(x).asarray(np.array(values), dtype=x.dtype)
    return result


def moved(x: Array, source: Sequence[int], destination: Sequence[int]) -> Array:
    result: Array = library(x).moveaxis(x, tuple(source), tuple(destination))
    return result


def side_by_side(parts: Sequence[Array]) -> Array:
    result: Array = library(parts[0]).concatenate(parts, -1)
    return result


def part(x: Array, index: Iterable[slice | int | Array]) -> Array:
    """Indexes the last axes."""
    whole: tuple[EllipsisType | slice | int | Array, ...] = (..., *index)
    return x[whole]


def take(x: Array, indices: Sequence[Array]) -> Array:
    """Picks these indices along each of the last axes."""
    return part(x, np.ix_(*indices))


def mirrored(index: Array, n: int) -> Array:
    """An axis is continued past its borders as ... 1 0 | 0 1 ... n-1 | n-1 n-2 ..."""
    folded: Array = np.minimum(index % (2 * n), (-1 - index) % (2 * n))
    return folded


class Stencil(NamedTuple):
    """A sparse matrix: output i is the sum over k of ``weights[i, k] * input[inputs[i, k]]``."""

    inputs: Array
    weights: Array

    @classmethod
    def of(cls, rows: Iterable[tuple[int, Array]]) -> Self:
        """From each output's first input, and its weights for that and those that follow."""
        starts, taps = zip(*rows, strict=True)
        counts = np.array([len(row) for row in taps])[:, None]
        steps = np.arange(counts.max())
        weights = np.zeros((len(taps), len(steps)))
        weights[steps < counts] = np.concatenate(taps)
        return cls(np.array(starts)[:, None] + np.minimum(steps, counts - 1), weights)

    def along(self, x: Array, axis: int) -> Array:
        gathered = moved(x, [axis], [-1])[..., self.inputs]
        return moved((gathered * like(x, self.weights)).sum(-1), [-1], [axis])


def separable(x: Array, stencils: Sequence[Stencil]) -> Array:
    """Applies a stencil along each of the last axes."""
    for axis, stencil in enumerate(stencils, -len(stencils)):
        x = stencil.along(x, axis)
    return x
