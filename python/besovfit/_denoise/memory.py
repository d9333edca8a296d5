"""The back end for arrays in memory, which takes each item whole."""

import functools
from collections.abc import Callable

import numpy as np

from besovfit import _core
from besovfit._data import passes
from besovfit._data.arrays import Array, Shape, item_of, not_finite
from besovfit._data.output import Output, Result
from besovfit._data.passes import Finishing
from besovfit._data.samples import Samples
from besovfit._data.workers import Workers
from besovfit._denoise import plain, sharing
from besovfit._denoise.plan import Plan
from besovfit._denoise.sharing import choice
from besovfit._denoise.sharing.stack import Stack
from besovfit._denoise.transforms import Block
from besovfit._noise import Noise, estimate
from besovfit._noise.blind import Estimated
from besovfit._noise.excerpt import Excerpt
from besovfit._noise.model import for_items

# A batch goes in slabs of about so many samples for each thread, because what is known of a short
# item may outweigh its samples, and channels need copies. A slab has enough members to fill lanes.
SLAB, FEWEST_IN_A_SLAB = 2**18, 32


def fill(
    samples: Samples, noise: Noise | None, plan: Plan, result: Result, workers: Workers
) -> None:
    """Raises the core's NotFinite for infinite samples. An item that is all gaps gives NaN."""
    shared: list[int] = []
    for index in _slabs(samples, workers.threads):
        own = for_items(noise, index) if noise is not None and index else noise
        part = result._replace(values=result.values[index])
        shared += _fill_slab(
            samples._replace(values=samples.values[index]), own, plan, part, workers
        )
    if shared:
        sharing.announce(shared)


def _slabs(samples: Samples, threads: int) -> list[tuple[slice, ...]]:
    """Cuts across the batch's axis whose members lie farthest apart in memory, of the long ones."""
    batch, values = choice.batch_of(samples), samples.values
    count = values.size // (SLAB * threads)
    if count < 2 or max(batch, default=0) < 2 * FEWEST_IN_A_SLAB:
        return [()]
    most = [min(count, n // FEWEST_IN_A_SLAB) for n in batch]
    axis = max(range(len(batch)), key=lambda a: (most[a], abs(values.strides[a])))
    step = -(-batch[axis] // most[axis])
    return [
        (*[slice(None)] * axis, slice(first, first + step)) for first in range(0, batch[axis], step)
    ]


def _fill_slab(
    samples: Samples, noise: Noise | None, plan: Plan, result: Result, workers: Workers
) -> list[int]:
    """Returns the shared axes."""
    block = Block(samples.values, None if noise is None else noise.profile)
    excerpt = Excerpt.of(samples, block.profile, workers.threads)
    known = estimate.known(noise, excerpt, workers.threads)
    reader = choice.Reader.in_memory(workers.threads)

    def known_of(index: Shape) -> Estimated:
        magnitudes = [item_of(each, index) for each in known.magnitudes]
        return Estimated(for_items(known.noise, index), magnitudes)

    if not (chosen := choice.choices(samples, noise, plan, reader, known_of)):
        plain.fill(block, excerpt, known, plan, result, workers)
        return []
    for index in np.ndindex(choice.batch_of(samples)):
        own, stack, _ = chosen.get(index) or choice.Choice(known_of(index), None, False)
        member, target = block.member(index), result._replace(values=result.values[index])
        alone = functools.partial(plain.fill, member, excerpt[index], own, plan)
        if stack:
            _fill_stack(stack, member, alone, target, workers)
        else:
            alone(target, workers)
    return choice.axes_of(chosen, samples.layout)


def _fill_stack(
    stack: Stack,
    block: Block,
    alone: Callable[[Result, Workers], None],
    result: Result,
    workers: Workers,
) -> None:
    """`alone` is the engine by itself, which fills the gaps that low rank cannot."""
    values, fills = block.values, None
    if values.dtype.kind in "fc":
        found = passes.scan(values, workers.threads)
        if found.has_infinity:
            raise _core.NotFinite
        if found.gaps and result.finishing.fill:
            fills = np.empty_like(values)
            alone(Result(fills, Finishing(fill=True)), Workers(workers.threads))
    stack.fill(block, fills, result, workers)


def smooth(
    samples: Samples, noise: Noise | None, plan: Plan, output: Output, workers: Workers
) -> Array:
    """A `pipeline.Smoother`."""
    layout = samples.layout
    target = output.target(samples, None if noise is None else noise.profile, workers.threads)
    try:
        fill(samples, noise, plan, Result(layout.arrange(target), output.finishing), workers)
    except _core.NotFinite:
        raise not_finite(samples.as_given(layout.restore(samples.values))) from None
    return target
