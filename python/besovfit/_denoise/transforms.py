"""`Transform`: a step before the engine, and its inverse after it.

A transform is chosen once, from an excerpt. It is then applied to the whole array, or to each block
of a Dask array with its margins, which is why the samples and the profile are not part of it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from besovfit import _core
from besovfit._data.arrays import Array, DType, Shape, real_parts
from besovfit._data.output import Result
from besovfit._data.passes import Finishing
from besovfit._data.workers import Workers
from besovfit._denoise import rules
from besovfit._denoise.engine import Stream, noise_in_core
from besovfit._denoise.plan import Plan
from besovfit._noise import Noise, channels
from besovfit._noise.blind import Estimated
from besovfit._noise.excerpt import Excerpt, Index
from besovfit._noise.magnitudes import NEGLIGIBLE
from besovfit._noise.model import with_profile

# Of the progress over joint channels: that of the rotation, and as much for the way back.
ROTATION_SHARE = 1 / 8


class Block(NamedTuple):
    """Samples in memory, and their noise's profile: all of them, or a box of a Dask array."""

    values: Array
    profile: Array | None = None

    def mapped(self, function: Callable[[Array], Array]) -> "Block":
        return Block(
            function(self.values), None if self.profile is None else function(self.profile)
        )

    def member(self, index: Shape) -> "Block":
        """Of the batch."""
        return self.mapped(lambda array: array[index])


@dataclass
class Transform:
    """The plainest one, which takes the real or the imaginary part of some items as it is."""

    index: Index  # into the batch: empty for all of it, or a mask, which copies the samples
    part: int
    noise: Noise  # of those items, without its profile
    magnitudes: Array

    def noises(self) -> list[tuple[Noise, Array]]:
        """The noise and the magnitudes of each stream, for the levels that hold no samples."""
        return [(self.noise, self.magnitudes)]

    def forward(self, block: Block, result: Result | None, workers: Workers) -> list[Stream]:
        """What the engine is to run on. The result may lie over only a box of the block."""
        target = result and Result(self._target(result), result.finishing)
        return [
            Stream(self._select(block.values), self._noise_over(block), self.magnitudes, target)
        ]

    def inverse(
        self, streams: list[Stream], block: Block, result: Result, workers: Workers
    ) -> None:
        """Completes the result from those of the streams. The block lies over the same box."""
        if written := streams[0].result:
            self._deliver(written.values, result)

    def _select(self, array: Array) -> Array:
        return np.asarray(real_parts(array)[self.part][self.index])

    def _target(self, result: Result) -> Array:
        """Where the items' result is written, before `_deliver`."""
        whole = real_parts(result.values)[self.part]
        return np.empty(self._shape_in(result), whole.dtype) if self.index else whole

    def _shape_in(self, result: Result) -> Shape:
        masked_axes = sum(entry.ndim for entry in self.index if isinstance(entry, np.ndarray))
        return (*self.magnitudes.shape[: len(self.index)], *result.values.shape[masked_axes:])

    def _deliver(self, values: Array, result: Result) -> None:
        if self.index:
            real_parts(result.values)[self.part][self.index] = values

    def _noise_over(self, block: Block) -> Noise:
        profile = block.profile
        return self.noise if profile is None else with_profile(self.noise, profile[self.index])


@dataclass
class Rotation(Transform):
    """Takes the channels of some items to their principal components: see cpp/passes/channels.hpp.

    Its first stream is the channels as they are, for the positions that must be taken apart.
    """

    whitening: channels.Whitening
    precision: DType
    plan: Plan

    def noises(self) -> list[tuple[Noise, Array]]:
        # Components have no wild samples left. Their noise is about 1, unless they have none.
        noise, is_noisy = self.whitening.noise, self.magnitudes["noise"] > 0
        magnitudes = np.full(noise.shape, _core.unknown_magnitudes)
        magnitudes["noise"] = noise.sigma
        magnitudes["negligible"] = np.where(is_noisy, NEGLIGIBLE, self.magnitudes["negligible"])
        return [*super().noises(), (noise, magnitudes)]

    def forward(self, block: Block, result: Result | None, workers: Workers) -> list[Stream]:
        (alone,) = super().forward(block, None, workers)
        noise, magnitudes = self.noises()[1]
        rotation = self.whitening.stabiliser.then(self.whitening.matrix)
        components = np.empty(alone.values.shape, self.precision)
        any_apart = rotation.to_components(
            samples=alone.values,
            components=components,
            magnitudes=self.magnitudes,
            **workers.share(ROTATION_SHARE)._asdict(),
        )
        if block.profile is not None:
            deviations = np.empty(components.shape)
            rotation.component_deviations(
                noise=noise_in_core(alone.noise, len(self.plan.shape)),
                magnitudes=self.magnitudes,
                deviations=deviations,
                threads=workers.threads,
            )
            noise = with_profile(noise, deviations)
        share = (1 - 2 * ROTATION_SHARE) / (1 + any_apart)
        joint = Stream(components, noise, magnitudes, None, share)
        if result is not None:
            shape, filled = self._shape_in(result), Finishing(fill=True)
            memory = components if shape == components.shape else np.empty(shape, self.precision)
            joint = joint._replace(result=Result(memory, filled))
            if any_apart:
                alone = alone._replace(result=Result(np.empty_like(memory), filled), share=share)
        return [alone, joint]

    def inverse(
        self, streams: list[Stream], block: Block, result: Result, workers: Workers
    ) -> None:
        alone, components = (stream.result and stream.result.values for stream in streams)
        assert components is not None
        d, target = len(self.plan.shape), self._target(result)
        self.whitening.stabiliser.then(np.linalg.inv(self.whitening.matrix)).from_components(
            components=components,
            alone=alone,
            samples=self._select(block.values),
            is_derivative=bool(self.plan.nu),
            removes_outliers=self.plan.outliers == "remove",
            farthest_move=rules.constants(d)["farthest_move"] * self.plan.strength,
            noise=noise_in_core(self._noise_over(block), d),
            magnitudes=self.magnitudes,
            result=target,
            finishing=result.finishing.in_core(),
            **workers.share(ROTATION_SHARE)._asdict(),
        )
        self._deliver(target, result)


def choose(excerpt: Excerpt, known: Estimated, plan: Plan, precision: DType) -> list[Transform]:
    """Transforms that together cover every item."""
    noise, magnitudes = known
    if not excerpt.has_channels:
        return [Transform((), part, noise, each) for part, each in enumerate(magnitudes)]

    noise = noise.broadcast(excerpt.items, len(plan.shape))
    # The square root that evens out a gain does not commute with a derivative.
    # So many channels come here without one only if they are better off alone.
    if plan.nu:
        may_join = ~np.logical_or(noise.gain, noise.speckle).any(axis=-1)
    else:
        may_join = np.full(excerpt.items[:-1], excerpt.items[-1] < channels.FEWEST_SHARING)
    transforms: list[Transform] = []
    apart = np.ones(excerpt.items[:-1], bool)
    for members, whitening in channels.whitenings(
        noise, excerpt.real_parts()[0], magnitudes[0], np.asarray(may_join)
    ):
        index, apart = channels.index_of(members), apart & ~members
        transforms += [
            Rotation(index, part, noise[index], each[index], whitening, precision, plan)
            for part, each in enumerate(magnitudes)
        ]
    if apart.any():
        index = channels.index_of(apart)
        transforms += [
            Transform(index, part, noise[index], each[index])
            for part, each in enumerate(magnitudes)
        ]
    return transforms
