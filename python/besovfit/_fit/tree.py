"""One tree of the C++ core, in the user's order of axes and for real or complex data."""

import functools
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from besovfit import _core
from besovfit._data.arrays import Array, Shape, is_lazy, real_parts
from besovfit._fit.levels import levels

if TYPE_CHECKING:
    from besovfit._dask.fit import BlockAnalysis

Item = TypeVar("Item")


@functools.lru_cache(maxsize=64)
def pyramid_of(shape: Shape, order: int) -> _core.Pyramid:
    return _core.Pyramid(shape, order)


@dataclass(frozen=True)
class Tree:
    """A shape and an order. The core sees the axes in the order `axes`."""

    shape: Shape
    order: int
    axes: Shape

    @classmethod
    def over(cls, shape: Shape, order: int) -> "Tree":
        # Vectors run along the core's last axis, so a short one changes places with the longest.
        last = len(shape) - 1
        if shape[last] < 32 and max(shape) >= 4 * shape[last]:
            last = shape.index(max(shape))
        return cls(shape, order, (*(a for a in range(len(shape)) if a != last), last))

    def inward(self, per_axis: Sequence[Item]) -> tuple[Item, ...]:
        return tuple(per_axis[a] for a in self.axes)

    def outward(self, per_axis: Array) -> Array:
        """Reorders an array's last index, which runs over the core's axes."""
        return per_axis[..., np.argsort(self.axes)]

    @property
    def pyramid(self) -> _core.Pyramid:
        return pyramid_of(self.inward(self.shape), self.order)

    def views(self, array: Array) -> tuple[Array, ...]:
        """The real arrays that the core reads or writes."""
        return real_parts(array.transpose(self.axes))


@dataclass(frozen=True)
class Kept:
    """Kept coefficients by increasing key; `cpp/fit/pyramid.hpp` defines both."""

    keys: Array
    values: Array

    def parts(self) -> list[Array]:
        return [np.ascontiguousarray(part) for part in real_parts(self.values)]


@dataclass(frozen=True)
class LevelSurvey:
    """The differences of one level, as z: in units of their noise."""

    bulk: float  # the sum of min(z^2, floor^2)
    bins: list[tuple[float, float]]  # of those above the floor: (z^2, weight), ascending


Survey = tuple[list[float], list[list[tuple[float, float]]]]  # bulks and bins, by level


def merged_surveys(parts: list[Survey]) -> Survey:
    if len(parts) == 1:
        return parts[0]
    bins = []
    for level in zip(*(part[1] for part in parts), strict=True):
        totals: dict[tuple[int, int], complex] = {}  # weight, and i times its first moment
        for square, weight in itertools.chain(*level):
            mantissa, exponent = math.frexp(square)
            key = exponent, int(8 * mantissa)
            totals[key] = totals.get(key, 0) + complex(weight, weight * square)
        bins.append(sorted((total.imag / total.real, total.real) for total in totals.values()))
    return [math.fsum(level) for level in zip(*(part[0] for part in parts), strict=True)], bins


class Differences:
    """Step 1 of the paper on one array. Nothing is computed until it is asked for."""

    def __init__(self, y: Array, order: int, threads: int) -> None:
        self.tree = Tree.over(y.shape, order)
        self._analyses = [self._analysis(view) for view in self.tree.views(y)]
        self._threads = threads
        self.components = len(self._analyses)

    def _analysis(self, view: Array) -> "_core.Analysis | BlockAnalysis":
        if not is_lazy(view):
            return _core.Analysis(
                self.tree.pyramid, (view[None], (0,) * view.ndim), len(levels(view.shape)) - 1, 0
            )
        from besovfit._dask.fit import BlockAnalysis

        return BlockAnalysis(view, self.tree.order)

    def survey(self, unit: float, floors: list[float], *, exact_noise: bool) -> list[LevelSurvey]:
        found = [
            analysis.survey(unit, floors, exact_noise, self._threads) for analysis in self._analyses
        ]
        return list(map(LevelSurvey, *merged_surveys(found)))

    def keep(self, thresholds: Sequence[float], *, garrote: bool) -> Kept:
        """Step 2, with thresholds on a full cell's coefficients under (39)."""
        scaled = [
            threshold * math.sqrt(level.samples)
            for threshold, level in zip(thresholds, levels(self.tree.shape), strict=False)
        ]
        parts = [analysis.threshold(scaled, garrote, self._threads) for analysis in self._analyses]
        if len(parts) == 1:
            return Kept(*parts[0])
        keys = np.union1d(parts[0][0], parts[1][0])
        values = np.zeros(keys.size, np.complex128)
        for (own_keys, own_values), target in zip(parts, real_parts(values), strict=True):
            target[keys.searchsorted(own_keys)] = own_values
        return Kept(keys, values)
