"""`Transform`: a step before the engine, and its inverse after it.

A transform is chosen once, from an excerpt. It is then applied to the whole array, or to each block
of a Dask array with its margins, which is why the samples and the profile are not part of it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from besovfit import _core
from besovfit._data.arrays import Array, DType, Shape, item_of, real_parts
from besovfit._data.output import Result
from besovfit._data.passes import Finishing
from besovfit._data.workers import Workers
from besovfit._denoise import rules
from besovfit._denoise.engine import Stream, noise_in_core
from besovfit._denoise.plan import Plan
from besovfit._noise import Noise, channels
from besovfit._noise.blind import Estimated
from besovfit._noise.excerpt import Excerpt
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

    index: Shape  # into the batch; empty for all of it
    part: int
    noise: Noise  # of those items, without its profile
    magnitudes: Array

    def noises(self) -> list[tuple[Noise, Array]]:
        """The noise and the magnitudes of each stream, for the levels that hold no samples."""
        return [(self.noise, self.magnitudes)]

    def forward(self, block: Block, result: Result | None, workers: Workers) -> list[Stream]:
        """What the engine is to run on. The result may lie over only a box of the block."""
        target = result and Result(self._select(result.values), result.finishing)
        return [
            Stream(self._select(block.values), self._noise_over(block), self.magnitudes, target)
        ]

    def inverse(
        self, streams: list[Stream], block: Block, result: Result, workers: Workers
    ) -> None:
        """Completes the result from those of the streams. The block lies over the same box."""

    def _select(self, array: Array) -> Array:
        return real_parts(array[self.index])[self.part]

    def _noise_over(self, block: Block) -> Noise:
        profile = block.profile
        return self.noise if profile is None else with_profile(self.noise, profile[self.index])


@dataclass
class Rotation(Transform):
    """Takes the channels of one item to their principal components: see cpp/passes/channels.hpp.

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
                noise=noise_in_core(alone.noise, components.ndim - 1),
                magnitudes=self.magnitudes,
                deviations=deviations,
                threads=workers.threads,
            )
            noise = with_profile(noise, deviations)
        share = (1 - 2 * ROTATION_SHARE) / (1 + any_apart)
        joint = Stream(components, noise, magnitudes, None, share)
        if result is not None:
            shape, filled = self._select(result.values).shape, Finishing(fill=True)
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
        denoised = _core.Denoised(
            components=components,
            alone=alone,
            samples=self._select(block.values),
            is_derivative=bool(self.plan.nu),
            removes_outliers=self.plan.outliers == "remove",
            farthest_move=rules.constants(components.ndim - 1)["farthest_move"]
            * self.plan.strength,
        )
        self.whitening.stabiliser.then(np.linalg.inv(self.whitening.matrix)).from_components(
            denoised=denoised,
            noise=noise_in_core(self._noise_over(block), components.ndim - 1),
            magnitudes=self.magnitudes,
            result=self._select(result.values),
            finishing=result.finishing.in_core(),
            **workers.share(ROTATION_SHARE)._asdict(),
        )


def choose(excerpt: Excerpt, known: Estimated, plan: Plan, precision: DType) -> list[Transform]:
    """Transforms that together cover every item."""
    noise, magnitudes = known
    if not excerpt.has_channels:
        return [Transform((), part, noise, each) for part, each in enumerate(magnitudes)]

    transforms, real = [], excerpt.real_parts()[0]
    noise = noise.broadcast(excerpt.items, len(plan.shape))
    for index in np.ndindex(excerpt.items[:-1]):
        stated, of_item = noise[index], [item_of(each, index) for each in magnitudes]
        # The square root that evens out a gain does not commute with a derivative.
        # So many channels come here without one only if they are better off alone.
        is_few = excerpt.items[-1] < channels.FEWEST_SHARING
        may_join = not stated.follows_signal if plan.nu else is_few
        whitening = channels.whitening(stated, real[index], of_item[0]) if may_join else None
        for part, each in enumerate(of_item):
            transforms.append(
                Transform(index, part, stated, each)
                if whitening is None
                else Rotation(index, part, stated, each, whitening, precision, plan)
            )
    return transforms
