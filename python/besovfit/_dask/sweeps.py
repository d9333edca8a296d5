"""The work of the tasks in `denoise.py`: the engine on whole items, or one sweep on one block.

Level 0 is the array's own chunks. A block of a coarser level is a list with an array of layers
(cpp/denoise/run/layers.hpp) for each item of each stream of each transform, in that order.
"""

import contextlib
import dataclasses
import functools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from besovfit import _core
from besovfit._dask.graph import Spans, slices
from besovfit._data.arrays import Array, DType, item_of, not_finite
from besovfit._data.core_axes import core_axes
from besovfit._data.layout import Layout
from besovfit._data.output import Result
from besovfit._data.passes import Finishing
from besovfit._data.samples import Samples
from besovfit._data.workers import Workers
from besovfit._denoise import engine, memory
from besovfit._denoise.engine import Stream
from besovfit._denoise.plan import Plan
from besovfit._denoise.transforms import Block, Transform, choose
from besovfit._noise import estimate
from besovfit._noise.excerpt import Excerpt
from besovfit._noise.model import Noise, for_items, with_profile
from besovfit._noise.stated import check_profile


class Cutout(NamedTuple):
    """What a task is given of one level."""

    spans: Spans
    arrays: list[Array]  # on level 0, those of a `Block`


class Solved(NamedTuple):
    """What the top level tells the way down about one item."""

    is_weighted: bool  # it has gaps or a profile
    datum: float  # a typical value; NaN if nothing was observed


def with_layers(layers: Array, count: int) -> Array:
    """A piece without gaps has only values. Its precision is then 1, and its offsets are 0."""
    if len(layers) == count:
        return layers
    others = np.zeros((count - 1, *layers.shape[1:]), layers.dtype)
    others[0] = 1
    return np.concatenate([layers, others])


def with_equal_layers(pieces: list[Array]) -> list[Array]:
    return [with_layers(piece, max(map(len, pieces))) for piece in pieces]


def only_weighted(block: list[Array], solved: list[Solved]) -> list[Array]:
    """Only weighted items read their parent's samples, so the others' take no memory."""
    return [
        layers if item.is_weighted else np.broadcast_to(np.zeros((), layers.dtype), layers.shape)
        for layers, item in zip(block, solved, strict=True)
    ]


@dataclass(frozen=True)
class Sweeps:
    plan: Plan
    layout: Layout
    finishing: Finishing
    dtype: DType  # of the result
    precision: DType

    def outward(self, spans: Spans) -> Spans:
        return core_axes(self.plan.shape).outward(spans, (0, 1))

    def inward(self, spans: Spans) -> Spans:
        return core_axes(self.plan.shape).inward(spans, (0, 1))

    def whole_items(
        self, noise: Noise | None, values: Array, profile: Array | None = None
    ) -> Array:
        if noise is not None and profile is not None:
            check_profile(profile, values)
            noise = with_profile(noise, profile)
        result = Result(np.empty(values.shape, self.dtype), self.finishing)
        with _naming_infinity(values):
            memory.fill(Samples(values, self.layout), noise, self.plan, result, Workers())
        return result.values

    def choose(
        self, noise: Noise | None, excerpt: Excerpt, of_profile: Excerpt | None = None
    ) -> list[Transform]:
        whole = dataclasses.replace(
            excerpt, profile=of_profile, has_channels=self.layout.has_channels
        )
        return choose(whole, estimate.known(noise, whole, threads=1), self.plan, self.precision)

    def coarsen(
        self, level: int, transforms: list[Transform], cutout: Cutout, box: Spans
    ) -> list[Array]:
        """The samples of `box` on the next stored level."""

        def coarsened(item: Stream) -> Array:
            step = self._step(_core.Step.coarsen, level, item, cutout.spans)
            if len(item.values) == 1 and item.noise.profile is None:
                with contextlib.suppress(_core.NotFinite):  # which gaps and wild samples raise too
                    step(target=self._window(layers := self._empty(1, box), box), weighted=False)
                    return layers
            layers = self._empty(self._weighted_layers, box)
            step(target=self._window(layers, box), weighted=True)
            return layers

        if level == 0 and len(cutout.arrays) > 1:
            check_profile(cutout.arrays[1], cutout.arrays[0])
        with _naming_infinity(cutout.arrays[0]):
            return list(map(coarsened, _items(level, transforms, cutout)))

    def solve(
        self, level: int, transforms: list[Transform], cutout: Cutout
    ) -> tuple[list[Array], list[Solved]]:
        """The result of a whole level."""
        results, solved = [], []
        for item in _items(level, transforms, cutout):
            results.append(self._empty(self._result_layers, cutout.spans))
            step, weighted = (
                self._step(_core.Step.solve, level, item, cutout.spans),
                len(item.values) > 1,
            )
            datum = step(target=self._window(results[-1], cutout.spans), weighted=weighted)
            solved.append(Solved(weighted, datum))
        return results, solved

    def finish(
        self,
        level: int,
        transforms: list[Transform],
        solved: list[Solved],
        cutout: Cutout,
        above: Cutout,
        box: Spans,
    ) -> Array | list[Array]:
        """The result of `box`. `above` has the next stored level's samples, then its results."""
        coarse = zip(solved, above.arrays, above.arrays[len(solved) :], strict=False)

        def finish_item(item: Stream) -> None:
            (weighted, datum), samples, parent = next(coarse)
            if item.result is None:
                return
            target = item.result.values
            if math.isnan(datum):
                target[...] = math.nan if target.dtype.kind == "f" else np.iinfo(target.dtype).min
                return
            if weighted:
                samples = with_layers(samples, self._weighted_layers)
            if weighted and level > 0:
                item = item._replace(values=with_layers(item.values, self._weighted_layers))
            self._step(_core.Step.finish, level, item, cutout.spans)(
                target=self._window(target, box),
                weighted=weighted,
                datum=datum,
                coarse_samples=self._window(samples, above.spans),
                coarse_result=self._window(parent, above.spans),
            )

        if level > 0:
            results = [self._empty(self._result_layers, box) for _ in solved]
            for item, layers in zip(_items(level, transforms, cutout), results, strict=True):
                finish_item(item._replace(result=Result(layers)))
            return results
        inner = Block(*(array[slices(box, cutout.spans)] for array in cutout.arrays))
        result = Result(np.empty(inner.values.shape, self.dtype), self.finishing)
        for transform in transforms:
            streams = transform.forward(Block(*cutout.arrays), result, Workers())
            for item in (item for stream in streams for item in stream.items()):
                finish_item(item)
            transform.inverse(streams, inner, result, Workers())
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

    def _step(
        self, step: _core.Step, level: int, item: Stream, spans: Spans
    ) -> Callable[..., float]:
        """The core's function for a block, with the arguments that every step has."""
        return functools.partial(
            _core.denoise_block,
            self.plan.in_core,
            step=step,
            level=level,
            samples=self._window(item.values, spans),
            noise=engine.noise_for_plan(item.noise, self.plan),
            magnitudes=item.magnitudes,
            strength=self.plan.strength,
            finishing=(item.result.finishing if item.result else Finishing()).in_core(),
            single_precision=self.precision == engine.SINGLE,
        )


@contextlib.contextmanager
def _naming_infinity(chunk: Array) -> Iterator[None]:
    try:
        yield
    except _core.NotFinite:
        raise not_finite(chunk, is_whole=False) from None


def _items(level: int, transforms: list[Transform], cutout: Cutout) -> Iterator[Stream]:
    """Each item of each stream, with its layers for values and no result."""
    layers = iter(cutout.arrays)
    for transform in transforms:
        if level == 0:
            for stream in transform.forward(Block(*cutout.arrays), None, Workers()):
                yield from stream.items()
            continue
        for noise, magnitudes in transform.noises():
            for index in np.ndindex(magnitudes.shape):
                of_item = for_items(noise, index)
                yield Stream(next(layers), of_item, item_of(magnitudes, index), None)
