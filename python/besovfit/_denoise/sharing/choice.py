"""Which members of a batch have a shared axis, and what follows from that for each."""

import dataclasses
import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from besovfit._data.arrays import Array, Shape
from besovfit._data.core_axes import core_axes
from besovfit._data.layout import Layout
from besovfit._data.samples import Samples
from besovfit._denoise.plan import Plan
from besovfit._denoise.sharing import probes, trial
from besovfit._denoise.sharing.stack import Stack
from besovfit._denoise.transforms import Block
from besovfit._noise import along_axis, estimate, tables
from besovfit._noise.blind import Estimated
from besovfit._noise.channels import FEWEST_SHARING
from besovfit._noise.excerpt import Excerpt, usable_profile
from besovfit._noise.model import Noise, for_items, with_profile


class Reader(NamedTuple):
    """How a back end reads what a choice rests on, from an array with these last axes."""

    likeness: Callable[[Array, Shape, int], Array]  # as `probes.likeness`
    excerpt: Callable[[Array, Shape], Excerpt]
    threads: int = 1

    @classmethod
    def in_memory(cls, threads: int) -> "Reader":
        return cls(
            functools.partial(probes.likeness, threads=threads),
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
    is_picture = (
        samples.layout.has_channels and samples.items[-1] > 1 and core_axes(samples.shape).d < 3
    )
    return not is_picture and bool(probes.probes_of(samples.shape))


def candidates(samples: Samples, reader: Reader, barred: Shape = ()) -> dict[Shape, int | None]:
    """For the members of the batch that have one, an axis as a Stack names it."""
    if not may_share(samples):
        return {}
    if _has_many_channels(samples):
        return dict.fromkeys(np.ndindex(batch_of(samples)))
    look = functools.partial(reader.likeness, samples.values, samples.shape)
    return {**probes.likeliest(look, samples.shape, samples.layout.has_channels, barred)}


def _is_rounding(noise: Noise) -> bool:
    """Whether most of it is that of a slow signal, which the items share as they do the signal."""
    return bool(np.any(noise.rounding > math.sqrt(6) * noise.sigma))


def _stack(block: Block, known: Estimated, axis: int | None, plan: Plan) -> Stack | None:
    if plan.nu or _is_rounding(known.noise):  # a derivative is taken from the samples themselves
        return None
    magnitudes = [each.reshape(-1) for each in known.magnitudes]
    noise = known.noise.broadcast(magnitudes[0].shape, len(plan.shape))
    stack = Stack(axis, noise, magnitudes, plan)
    return stack if trial.wins(stack, block.mapped(stack.with_channels)) else None


def _revised(
    own: Noise, values: Array, axis: int | None, reader: Reader, correlated: bool | None = None
) -> Estimated | None:
    """The blind estimate of one member, if its items tell another. Channels have told theirs."""
    if own.shape or axis is None or _is_rounding(own):
        return None

    def excerpt_of(items: Array) -> Excerpt:
        return reader.excerpt(items, items.shape[1:])

    noise = along_axis.revised(own, values, axis, excerpt_of, reader.threads, correlated)
    if noise is None:
        return None
    known = estimate.known(noise, reader.excerpt(values, values.shape), reader.threads)
    # What the rows of a picture or the slices of a volume leave of each other is more than noise,
    # and differs from one to the next. So such an opinion holds only where low rank bears it out.
    is_even = core_axes(values.shape).d > 2 and along_axis.is_even(noise, axis)
    holds = is_even or _stack(Block(values), known, axis, Plan(values.shape, "balanced"))
    return known if holds else None


def revised_noise(own: Noise, samples: Samples, reader: Reader, correlated: bool | None) -> Noise:
    """The blind estimate of a whole batch, with what `choices` finds for its members."""
    found = {}
    for index, axis in ({} if samples.layout.has_channels else candidates(samples, reader)).items():
        if known := _revised(
            for_items(own, index), samples.values[index], axis, reader, correlated
        ):
            found[index] = known.noise
    if not found or not own.shape:
        return found.get((), own)
    runs: list[tuple[tables.Places, Noise]] = []
    for index in np.ndindex(own.shape):
        noise = (found.get(index) or own[index]).broadcast((1,), len(samples.shape))
        runs.append(((*index[:-1], slice(index[-1], index[-1] + 1)), noise))
    return tables.stacked(runs, own.shape)


def _known_of(samples: Samples, noise: Noise | None, reader: Reader, index: Shape) -> Estimated:
    values, shape, of_profile = samples.values[index], samples.shape, None
    if noise is not None and noise.profile is not None:
        of_profile = reader.excerpt(usable_profile(noise.profile[index], values), shape)
    excerpt = dataclasses.replace(
        reader.excerpt(values, shape), profile=of_profile, has_channels=samples.layout.has_channels
    )
    stated = None if noise is None else for_items(with_profile(noise, None), index)
    return estimate.known(stated, excerpt, reader.threads)


def choices(
    samples: Samples,
    noise: Noise | None,
    plan: Plan,
    reader: Reader,
    known_of: Callable[[Shape], Estimated] | None = None,
) -> dict[Shape, Choice]:
    """For the members of the batch to which a shared axis makes a difference. `known_of` saves
    finding a member's own noise again."""
    block, chosen = Block(samples.values, None if noise is None else noise.profile), {}
    for index, axis in candidates(samples, reader, plan.continued).items():
        member = block.member(index)
        own = known_of(index) if known_of else _known_of(samples, noise, reader, index)
        revised = _revised(own.noise, member.values, axis, reader) if noise is None else None
        stack = _stack(member, revised or own, axis, plan)
        if stack or revised:
            chosen[index] = Choice(revised or own, stack, revised is not None)
    return chosen


def axes_of(chosen: dict[Shape, Choice], layout: Layout) -> list[int]:
    """Those of the caller's array that are shared, with one entry for each member."""
    stacks = [each.stack for each in chosen.values() if each.stack]
    return [layout.item_axes[-1] if s.axis is None else layout.smoothed[s.axis] for s in stacks]
