"""`Stack`: one member of a batch, with all its channels, that is denoised along a shared axis."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from besovfit._data import passes
from besovfit._data.arrays import Array, Shape, real_parts
from besovfit._data.output import Result
from besovfit._data.passes import Finishing
from besovfit._data.workers import Workers
from besovfit._denoise import engine
from besovfit._denoise.plan import Plan
from besovfit._denoise.sharing import patches
from besovfit._denoise.transforms import Block
from besovfit._noise.model import Noise, unchecked

Entry = TypeVar("Entry")
Spans = Sequence[tuple[int, int]]


@dataclass(frozen=True)
class Stack:
    """Its arrays have the axes (channel, smoothed...). One without channels is taken for one."""

    axis: int | None  # among the smoothed ones; None if it is the channels that share
    noise: Noise  # of each channel, without a profile
    magnitudes: list[Array]  # likewise, for each real part
    plan: Plan

    def inward(self, per_axis: Sequence[Entry], for_items: Entry) -> tuple[Entry, ...]:
        """To the core's axes, (channel, item, positions...)."""
        first, *others = per_axis
        item = for_items if self.axis is None else others.pop(self.axis)
        return first, item, *others

    def outward(self, per_axis: Sequence[Entry]) -> tuple[Entry, ...]:
        first, item, *others = per_axis
        if self.axis is not None:
            others.insert(self.axis, item)
        return first, *others

    def with_channels(self, array: Array) -> Array:
        return array if array.ndim == len(self.shape) else array[None]

    def arranged(self, array: Array) -> Array:
        array = self.with_channels(array)
        return array[:, None] if self.axis is None else np.moveaxis(array, 1 + self.axis, 1)

    @property
    def shape(self) -> Shape:
        return (*self.noise.shape, *self.plan.shape)

    @property
    def levels(self) -> Array:
        """The typical standard deviation that is taken out of each channel."""
        levels, field = self.plan.strength * self.magnitudes[0]["noise"], self.noise.field
        return np.asarray(
            levels if field is None else levels * field.reshape(len(field), -1).mean(1)
        )

    @property
    def patches(self) -> patches.Patches:
        return patches.patches_of(self.inward(self.shape, 1), len(self.magnitudes))

    def fill(
        self,
        block: Block,
        fills: Array | None,
        result: Result,
        workers: Workers,
        spans: tuple[Spans, Spans] | None = None,
    ) -> None:
        """Gaps stay, unless there are `fills` for those of which low rank knows nothing. `spans`
        are where the block and the result lie, if they are not the whole."""
        target, finishing = result
        precision = engine.precision(block.values.dtype, target.dtype)
        dtype = np.result_type(precision, np.complex64 if target.dtype.kind == "c" else precision)
        is_direct = target.dtype == dtype and not np.may_share_memory(target, block.values)
        estimate = target if is_direct else np.empty_like(target, dtype)
        self._estimate(block, fills, estimate, workers, spans)
        if not is_direct or finishing._replace(fill=False) != Finishing():
            passes.finish(estimate, finishing, target, workers.threads)

    def _estimate(
        self,
        block: Block,
        fills: Array | None,
        result: Array,
        workers: Workers,
        spans: tuple[Spans, Spans] | None,
    ) -> None:
        read, written = spans or ([(0, n) for n in self.shape],) * 2
        channels = slice(*read[0])

        def parts(array: Array | None) -> list[Array]:
            return [] if array is None else [self.arranged(part) for part in real_parts(array)]

        own = self.noise[channels]
        tables = {"field": own.field, "profile": block.profile, "correlation": None}
        tables = {name: None if a is None else self.arranged(a) for name, a in tables.items()}
        lags = self.noise.correlation
        patches.in_core(self.patches, self.plan._replace(strength=1.0, sites=None)).denoise(
            origin=self.inward([start for start, _ in read], 0),
            samples=parts(block.values),
            fills=parts(fills),
            magnitudes=[each[channels] for each in self.magnitudes],
            noise=engine.noise_in_core(unchecked(**vars(own) | tables), len(self.plan.shape)),
            lags=None if lags is None else self.arranged(lags).mean(axis=0),
            tails=float(self.noise.tails.mean()),
            strength=self.plan.strength,
            results=parts(result),
            box=self.inward(written, (0, 1)),
            **workers._asdict(),
        )
