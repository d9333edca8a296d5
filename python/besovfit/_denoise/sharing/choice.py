"""Which members of a batch have a shared axis, and which it is."""

import math
from collections.abc import Callable

import numpy as np

from besovfit._data.arrays import Array, Shape
from besovfit._data.samples import Samples
from besovfit._denoise.plan import Plan
from besovfit._denoise.sharing import probes, trial
from besovfit._denoise.sharing.stack import Stack
from besovfit._denoise.transforms import Block
from besovfit._noise.blind import Estimated
from besovfit._noise.channels import FEWEST_SHARING

Axes = list[int] | list[None]  # as a Stack names them


def batch_of(samples: Samples) -> Shape:
    return samples.items[: len(samples.items) - samples.layout.has_channels]


def has_many_channels(samples: Samples) -> bool:
    is_wide = math.prod(samples.shape) >= probes.FEWEST_POSITIONS
    return bool(samples.layout.has_channels and samples.items[-1] >= FEWEST_SHARING and is_wide)


def may_share(samples: Samples, plan: Plan) -> bool:
    """By the shape. A derivative is taken from the samples themselves, and two axes with a few
    channels are a picture."""
    if plan.nu:
        return False
    if samples.layout.has_channels and samples.items[-1] > 1 and len(plan.shape) < 3:
        return has_many_channels(samples)
    return has_many_channels(samples) or bool(probes.probes_of(plan.shape))


def candidates(samples: Samples, likeness: Callable[[], Array]) -> dict[Shape, Axes]:
    if has_many_channels(samples):
        return dict.fromkeys(np.ndindex(batch_of(samples)), [None])
    return {**probes.candidates(likeness(), samples.shape, samples.layout.has_channels)}


def stack_of(block: Block, known: Estimated, plan: Plan, axes: Axes) -> Stack | None:
    """For one member of a batch, in memory or lazy."""
    magnitudes = [each.reshape(-1) for each in known.magnitudes]
    noise = known.noise.broadcast(magnitudes[0].shape, len(plan.shape))
    stacks = [Stack(axis, noise, magnitudes, plan) for axis in axes]
    return trial.winner(stacks, block.mapped(stacks[0].with_channels))
