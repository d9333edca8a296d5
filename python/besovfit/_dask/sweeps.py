"""The work of the tasks in `denoise.py`: one sweep of the engine on one block.

Level 0 is the array's own chunks. A block of a coarser level is a list with an array of layers
(cpp/denoise/run/layers.hpp) for each item of each stream of each transform, in that order.
"""

import contextlib
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from besovfit import _core
from besovfit._dask.graph import Spans, slices
from besovfit._data import passes
from besovfit._data.arrays import Array, DType, item_of, not_finite
from besovfit._data.core_axes import core_axes
from besovfit._data.passes import Finishing
from besovfit._data.result import Result
from besovfit._data.threads import Workers
from besovfit._denoise import engine
from besovfit._denoise.engine import Stream
from besovfit._denoise.plan import Plan
from besovfit._denoise.transforms import Transform
from besovfit._noise.stated import check_profile


class Window(NamedTuple):
    """What a task is given of one level."""

    spans: Spans
    arrays: list[Array]  # on level 0: the samples, and then any profile

    @property
    def profile(self) -> Array | None:
        return self.arrays[1] if self.arrays[1:] else None


class Solved(NamedTuple):
    """What the top level tells the way down about one item."""

    is_weighted: bool  # it has gaps or a profile
    reference: float  # a typical value; NaN if nothing was observed


def with_layers(layers: Array, count: int) -> Array:
    """A piece without gaps has only values. Its precision is then 1, and its offsets are 0."""
    if len(layers) == count:
        return layers
    others = np.zeros((count - 1, *layers.shape[1:]), layers.dtype)
    others[0] = 1
    return np.concatenate([layers, others])


def with_equal_layers(pieces: list[Array]) -> list[Array]:
    return [with_layers(piece, max(map(len, pieces))) for piece in pieces]


@dataclass(frozen=True)
class Sweeps:
    plan: Plan
    finishing: Finishing
    dtype: DType  # of the result
    precision: DType

    def outward(self, spans: Spans) -> Spans:
        return core_axes(self.plan.shape).outward(spans, (0, 1))

    def inward(self, spans: Spans) -> Spans:
        return core_axes(self.plan.shape).inward(spans, (0, 1))

    def coarsen(
        self, level: int, transforms: list[Transform], window: Window, box: Spans
    ) -> list[Array]:
        """The samples of `box` on the next stored level."""
        if level == 0 and window.profile is not None:
            check_profile(window.profile, window.arrays[0])
        try:
            items = self._items(level, transforms, window)
            return [self._coarsened(level, item, window.spans, box) for item in items]
        except _core.NotFinite:
            raise not_finite(window.arrays[0], is_whole=False) from None

    def solve(
        self, level: int, transforms: list[Transform], window: Window
    ) -> tuple[list[Array], list[Solved]]:
        """The result of a whole level."""
        results, solved = [], []
        for item in self._items(level, transforms, window):
            is_weighted = len(item.values) > 1
            results.append(self._empty(self._result_layers, window.spans))
            target = self._window(results[-1], window.spans)
            reference = self._step(_core.Step.solve, level, item, window.spans, target, is_weighted)
            solved.append(Solved(is_weighted, reference))
        return results, solved

    def finish(
        self,
        level: int,
        transforms: list[Transform],
        solved: list[Solved],
        window: Window,
        coarse_samples: Window,
        coarse_results: Window,
        box: Spans,
    ) -> Array | list[Array]:
        """The result of `box`, from the samples round it and from the next stored level."""
        from_above = iter(zip(solved, coarse_samples.arrays, coarse_results.arrays, strict=True))

        def finish_item(item: Stream) -> None:
            above = next(from_above)
            if item.result is not None:
                self._finish(
                    level, item, item.result, window.spans, box, coarse_samples.spans, *above
                )

        if level > 0:
            results = [self._empty(self._result_layers, box) for _ in solved]
            for item, layers in zip(self._items(level, transforms, window), results, strict=True):
                finish_item(item._replace(result=Result(layers)))
            return results

        values, profile, inner = window.arrays[0], window.profile, slices(box, window.spans)
        result = Result(np.empty(values[inner].shape, self.dtype), self.finishing)
        for transform in transforms:
            streams = transform.forward(values, profile, result, Workers())
            for item in _as_layers(streams):
                finish_item(item)
            inner_profile = None if profile is None else profile[inner]
            transform.inverse(streams, values[inner], inner_profile, result, Workers())
        return result.values

    @property
    def _weighted_layers(self) -> int:
        """The value, the precision, and an offset along each of the core's axes."""
        return 2 + len(core_axes(self.plan.shape).shape)

    @property
    def _result_layers(self) -> int:
        """The estimate, and any derivative."""
        return 2 if self.plan.nu else 1

    def _empty(self, layers: int, spans: Spans) -> Array:
        return np.empty((layers, *(b - a for a, b in spans)), self.precision)

    def _window(self, layers: Array, spans: Spans) -> _core.Window:
        origin = [start for start, _ in self.inward(spans)]
        return _core.Window(layers=core_axes(self.plan.shape).view(layers), origin=origin)

    def _items(self, level: int, transforms: list[Transform], window: Window) -> Iterator[Stream]:
        """Each item of each stream, with its layers for values and no result."""
        layers = iter(window.arrays)
        for transform in transforms:
            if level == 0:
                streams = transform.forward(window.arrays[0], window.profile, None, Workers())
                yield from _as_layers(streams)
                continue
            for noise, magnitudes in transform.noises():
                for index in np.ndindex(magnitudes.shape):
                    of_item = noise[index] if noise.shape else noise
                    yield Stream(next(layers), of_item, item_of(magnitudes, index), None)

    def _coarsened(self, level: int, item: Stream, spans: Spans, box: Spans) -> Array:
        def coarsen(is_weighted: bool) -> Array:
            layers = self._empty(self._weighted_layers if is_weighted else 1, box)
            self._step(
                _core.Step.coarsen, level, item, spans, self._window(layers, box), is_weighted
            )
            return layers

        if len(item.values) == 1 and item.noise.profile is None:
            with contextlib.suppress(_core.NotFinite):  # which gaps and wild samples raise too
                return coarsen(is_weighted=False)
        return coarsen(is_weighted=True)

    def _finish(
        self,
        level: int,
        item: Stream,
        result: Result,
        spans: Spans,
        box: Spans,
        coarse_spans: Spans,
        solved: Solved,
        coarse_samples: Array,
        coarse_result: Array,
    ) -> None:
        if math.isnan(solved.reference):
            gap = np.full((1,) * result.values.ndim, math.nan)
            result.values[...] = passes.sum_of_products([[gap]], Finishing(), result.values.dtype)
            return
        if solved.is_weighted:
            coarse_samples = with_layers(coarse_samples, self._weighted_layers)
            if level > 0:
                item = item._replace(values=with_layers(item.values, self._weighted_layers))
        above = [self._window(layers, coarse_spans) for layers in (coarse_samples, coarse_result)]
        target = self._window(result.values, box)
        self._step(_core.Step.finish, level, item, spans, target, *solved, *above)

    def _step(
        self,
        step: _core.Step,
        level: int,
        item: Stream,
        spans: Spans,
        target: _core.Window,
        is_weighted: bool,
        reference: float = 0.0,
        coarse_samples: _core.Window | None = None,
        coarse_result: _core.Window | None = None,
    ) -> float:
        shape = self.plan.shape
        return _core.denoise_block(
            self.plan.in_core,
            step=step,
            level=level,
            samples=self._window(item.values, spans),
            noise=engine.noise_in_core(item.noise, len(shape), core_axes(shape)),
            magnitudes=item.magnitudes,
            target=target,
            finishing=(item.result.finishing if item.result else Finishing()).in_core,
            single_precision=self.precision == engine.SINGLE,
            weighted=is_weighted,
            coarse_samples=coarse_samples,
            coarse_result=coarse_result,
            reference=reference,
        )


def _as_layers(streams: list[Stream]) -> Iterator[Stream]:
    """The items of streams on level 0, whose values and results are a single layer."""
    for stream in streams:
        for item in stream.items():
            result = item.result and item.result._replace(values=item.result.values[None])
            yield item._replace(values=item.values[None], result=result)
