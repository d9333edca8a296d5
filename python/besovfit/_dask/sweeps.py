"""The work of the tasks in `_lazy.py`: one sweep of the engine on one block."""

import contextlib
import functools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from besovfit import _core
from besovfit._dask import graph as _blocks
from besovfit._dask.graph import Spans
from besovfit._data.arrays import Array, Shape, all_missing, not_finite
from besovfit._data.core_axes import core_axes
from besovfit._denoise import engine as _engine
from besovfit._denoise import transforms as _smoothing
from besovfit._denoise.engine import ItemNoise, Method, Output
from besovfit._denoise.transforms import Group
from besovfit._noise import stated as _sigma

COARSEN, FINISH, SOLVE = range(3)  # BlockStep::Kind


def with_all_layers(pieces: list[Array]) -> list[Array]:
    """A piece without gaps has only values. Beside one with gaps it needs the other layers."""
    layers = max(map(len, pieces))
    rest = np.eye(layers - 1, 1, dtype=pieces[0].dtype).reshape((-1,) + (1,) * (pieces[0].ndim - 1))
    return [
        piece
        if len(piece) == layers
        else np.concatenate([piece, np.broadcast_to(rest, (layers - 1, *piece.shape[1:]))])
        for piece in pieces
    ]


@dataclass(frozen=True)
class Sweeps:
    """What the tasks do. Above level 0, a block has an array for each input of each item."""

    shape: Shape
    method: Method
    output: Output
    dtype: np.dtype[Any]  # of the result
    working: type

    @property
    def plan(self) -> _core.Plan:
        return _engine.plan(self.shape, self.method)

    def outward(self, spans: Spans) -> Spans:
        return core_axes(self.shape).outward(spans, (0, 1))

    def inward(self, spans: Spans) -> Spans:
        return core_axes(self.shape).inward(spans, (0, 1))

    def _step(
        self,
        kind: int,
        level: int,
        windows: list[tuple[Array, Spans]],
        noise: ItemNoise,
        weighted: bool,
        reference: float = 0,
        output: Output | None = None,
    ) -> float:
        """The last window is written to."""
        grid = core_axes(self.shape)
        *sources, target = (
            _core.Window(layers=grid.view(array), origin=[a for a, _ in self.inward(spans)])
            for array, spans in windows
        )
        common = _engine.settings(grid, noise, (None,), self.working, output or Output(1))
        return _core.step(self.plan, kind, level, sources, target, weighted, reference, common)

    def _empty(self, layers: int, spans: Spans) -> Array:
        return np.empty((layers, *(b - a for a, b in spans)), self.working)

    def _streams(
        self, level: int, groups: list[Group], window: list[Array], sigma: list[Array] | None
    ) -> list[tuple[Array, ItemNoise]]:
        if level > 0:
            noises = [noise for group in groups for own in group.noises() for noise in own.each()]
            return list(zip(window, noises, strict=True))
        return [
            (samples[index][None], own)
            for group in groups
            for samples, noise in group.inputs(
                window[0], sigma[0] if sigma else None, self.working
            )[0]
            for index, own in zip(np.ndindex(noise.laws.shape[:-1]), noise.each(), strict=True)
        ]

    def coarsen(
        self,
        level: int,
        groups: list[Group],
        spans: Spans,
        window: list[Array],
        sigma: list[Array] | None,
        box: Spans,
    ) -> list[Array]:
        if sigma:
            _sigma.check_map(sigma[0], window[0])
        try:
            streams = self._streams(level, groups, window, sigma)
            return [self._coarsened(level, *each, spans, box) for each in streams]
        except _core.NotFinite:
            raise not_finite(window[0], is_whole=False) from None

    def _coarsened(
        self, level: int, samples: Array, noise: ItemNoise, spans: Spans, box: Spans
    ) -> Array:
        def step(weighted: bool) -> Array:
            target = self._empty(2 + len(self.inward(box)) if weighted else 1, box)
            self._step(COARSEN, level, [(samples, spans), (target, box)], noise, weighted)
            return target

        if len(samples) == 1 and noise.sigma_map is None:
            with contextlib.suppress(_core.NotFinite):  # which gaps and wild samples raise too
                return step(weighted=False)
        return step(weighted=True)

    def solve(
        self, level: int, groups: list[Group], spans: Spans, window: list[Array]
    ) -> tuple[list[Array], list[tuple[bool, float]]]:
        """The results, and for each whether it is weighted, and its reference."""
        results, states = [], []
        for samples, noise in self._streams(level, groups, window, None):
            results.append(self._empty(2 if self.method.nu else 1, spans))
            reference = self._step(
                SOLVE, level, [(samples, spans), (results[-1], spans)], noise, len(samples) > 1
            )
            states.append((len(samples) > 1, reference))
        return results, states

    def finish(
        self,
        level: int,
        groups: list[Group],
        states: list[tuple[bool, float]],
        spans: Spans,
        window: list[Array],
        sigma: list[Array] | None,
        above: Spans,
        coarse: list[Array],
        parents: list[Array],
        box: Spans,
    ) -> Any:
        all_layers = self._empty(2 + len(self.inward(box)), [(0, 1)] * len(box))

        def stream(
            k: int, samples: Array, target: Array, noise: ItemNoise, output: Output | None
        ) -> None:
            (weighted, reference), cells = states[k], coarse[k]
            if math.isnan(reference):
                _core.convert(np.broadcast_to(reference, target.shape), target)
                return
            if weighted:
                cells = with_all_layers([cells, all_layers])[0]
                samples = with_all_layers([samples, all_layers])[0] if level else samples
            windows = [(samples, spans), (cells, above), (parents[k], above), (target, box)]
            self._step(FINISH, level, windows, noise, weighted, reference, output)

        if level > 0:
            results = [self._empty(len(parent), box) for parent in parents]
            for k, (samples, noise) in enumerate(self._streams(level, groups, window, None)):
                stream(k, samples, results[k], noise, None)
            return results

        def run(
            first: int, k: int, samples: Array, target: Array, noise: ItemNoise, output: Output
        ) -> None:
            items = noise.each()
            for i, index in enumerate(np.ndindex(noise.laws.shape[:-1])):
                stream(
                    first + k * len(items) + i,
                    samples[index][None],
                    target[index][None],
                    items[i],
                    output,
                )

        data, first = window[0], 0
        result = np.empty(data.shape[: -len(box)] + tuple(b - a for a, b in box), self.dtype)
        for group in groups:
            group.finish(
                data,
                sigma[0] if sigma else None,
                result,
                self.output,
                functools.partial(run, first),
                _blocks.slices(box, spans),
            )
            first += sum(len(noise.each()) for noise in group.noises())
        return result


def whole_items(data: Array, noise: Any, d: int, has_channels: bool, sweeps: Sweeps) -> Array:
    result = np.empty(data.shape, sweeps.dtype)
    try:
        _smoothing.run(data, d, has_channels, result, noise, sweeps.method, sweeps.output)
    except _core.NotFinite:
        raise not_finite(data, is_whole=False) from None
    return result


def any_observed(states: list[tuple[bool, float]]) -> bool:
    return not all(math.isnan(reference) for _, reference in states)


def unless_empty(block: Array, observed: list[bool]) -> Array:
    if not any(observed):
        raise all_missing()
    return block
