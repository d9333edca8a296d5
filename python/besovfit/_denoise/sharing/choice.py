"""Which members of a batch have a shared axis, and what follows from that for each."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from besovfit._data.arrays import Array, Shape
from besovfit._data.samples import Samples
from besovfit._denoise.plan import Plan
from besovfit._denoise.sharing import probes, trial
from besovfit._denoise.sharing.stack import Stack
from besovfit._denoise.transforms import Block
from besovfit._noise import along_axis, estimate, tables
from besovfit._noise.blind import Estimated
from besovfit._noise.channels import FEWEST_SHARING
from besovfit._noise.excerpt import Excerpt
from besovfit._noise.model import Noise

Axes = list[int] | list[None]  # as a Stack names them, from the likeliest


class Reader(NamedTuple):
    """How a back end reads the little that a choice rests on, from an array with these last axes."""

    likeness: Callable[[Array, Shape], Array]  # as `probes.likeness`
    excerpt: Callable[[Array, Shape], Excerpt]
    threads: int = 1

    @classmethod
    def in_memory(cls, threads: int) -> "Reader":
        return cls(
            lambda values, shape: probes.likeness(values, shape, threads),
            lambda values, shape: Excerpt(shape, values),
            threads,
        )


class Choice(NamedTuple):
    """For one member of a batch."""

    known: Estimated
    stack: Stack | None
    is_revised: bool  # its noise is not what it would have without a shared axis


def batch_of(samples: Samples) -> Shape:
    return samples.items[: len(samples.items) - samples.layout.has_channels]


def _has_many_channels(samples: Samples) -> bool:
    is_wide = math.prod(samples.shape) >= probes.FEWEST_POSITIONS
    return samples.layout.has_channels and samples.items[-1] >= FEWEST_SHARING and is_wide


def may_share(samples: Samples) -> bool:
    """By the shape. Two axes with a few channels are a picture."""
    if _has_many_channels(samples):
        return True
    is_picture = samples.layout.has_channels and samples.items[-1] > 1 and len(samples.shape) < 3
    return not is_picture and bool(probes.probes_of(samples.shape))


def candidates(samples: Samples, reader: Reader) -> dict[Shape, Axes]:
    """For the members of the batch that have any."""
    if not may_share(samples):
        return {}
    if _has_many_channels(samples):
        return dict.fromkeys(np.ndindex(batch_of(samples)), [None])
    found = reader.likeness(samples.values, samples.shape)
    return {**probes.candidates(found, samples.shape, samples.layout.has_channels)}


def _revised(
    own: Noise, values: Array, axes: Axes, reader: Reader, correlated: bool | None = None
) -> Noise | None:
    """Channels have been evidence for each other already."""
    if own.shape or axes[0] is None:
        return None

    def excerpt_of(items: Array) -> Excerpt:
        return reader.excerpt(items, items.shape[1:])

    return along_axis.revised(own, values, axes[0], excerpt_of, reader.threads, correlated)


def revised_noise(own: Noise, samples: Samples, reader: Reader, correlated: bool | None) -> Noise:
    """The blind estimate of a whole batch, with what `choose` finds for its members."""
    if samples.layout.has_channels:
        return own
    found = {
        index: noise
        for index, axes in candidates(samples, reader).items()
        if (
            noise := _revised(
                own[index] if index else own, samples.values[index], axes, reader, correlated
            )
        )
    }
    if not found or not own.shape:
        return found.get((), own)
    d = len(samples.shape)
    members = [(index, found.get(index) or own[index]) for index in np.ndindex(own.shape)]
    return tables.stacked(
        [((*i[:-1], slice(i[-1], i[-1] + 1)), n.broadcast((1,), d)) for i, n in members], own.shape
    )


def choose(
    block: Block,
    excerpt: Excerpt,
    known: Estimated,
    is_blind: bool,
    axes: Axes,
    plan: Plan,
    reader: Reader,
) -> Choice:
    """For one member of a batch. A derivative is taken from the samples themselves."""
    revised = _revised(known.noise, block.values, axes, reader) if is_blind else None
    if revised is not None:
        known = estimate.known(revised, excerpt, reader.threads)
    if plan.nu:
        return Choice(known, None, revised is not None)
    magnitudes = [each.reshape(-1) for each in known.magnitudes]
    noise = known.noise.broadcast(magnitudes[0].shape, len(plan.shape))
    stacks = [Stack(axis, noise, magnitudes, plan) for axis in axes]
    return Choice(
        known, trial.winner(stacks, block.mapped(stacks[0].with_channels)), revised is not None
    )
