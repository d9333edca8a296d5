"""The back end of `denoise` for Dask arrays: the engine's sweeps, with a block for a tile.

Going up, each block gives its part of the next stored level, until one task can solve what is
left. Going down, each block is finished from its margins and its part of the coarse result.
"""

import functools
import math

import dask.array as da
import numpy as np
from dask.base import tokenize
from dask.task_spec import List, TaskRef

from besovfit._dask import excerpt, stacks
from besovfit._dask.deferred import deferred
from besovfit._dask.graph import Graph, batches
from besovfit._dask.levels import Blocks, Climb, finest_level, working_chunks
from besovfit._dask.sweeps import Solved, Sweeps
from besovfit._data.arrays import Array, DType, Shape, all_missing
from besovfit._data.gaps import is_observed
from besovfit._data.output import Output
from besovfit._data.passes import Finishing
from besovfit._data.samples import Samples
from besovfit._data.workers import Workers
from besovfit._denoise import engine, sharing
from besovfit._denoise.plan import Plan
from besovfit._denoise.sharing import choice
from besovfit._denoise.transforms import Block
from besovfit._noise import Noise
from besovfit._noise.excerpt import usable_profile
from besovfit._noise.model import for_items, with_profile


def smooth(
    samples: Samples, noise: Noise | None, plan: Plan, output: Output, workers: Workers
) -> Array:
    """A `pipeline.Smoother` whose result is lazy. Each task uses one thread."""
    array, layout = da.asarray(samples.values), samples.layout
    samples, dtype = samples._replace(values=array), output.writable_type
    arguments = samples, noise, plan, output.finishing, dtype
    is_cut = math.prod(array.numblocks[len(choice.batch_of(samples)) :]) > 1
    if not (is_cut and choice.may_share(samples) and (noise is None or not plan.nu)):
        return layout.restore(_by_the_engine(*arguments))
    # Low rank reads other chunks than the engine does, so the graph waits for the choice.
    name = f"besovfit-denoise-{tokenize(*arguments)}"
    return layout.restore(
        deferred(name, functools.partial(_either, *arguments), array.chunks, dtype)
    )


def _either(
    samples: Samples, noise: Noise | None, plan: Plan, finishing: Finishing, dtype: DType
) -> da.Array:
    """Each member of the batch by low rank if it has a shared axis, and else by the engine."""
    # As a batch, in which a member may be all gaps.
    together = functools.cache(lambda: _by_the_engine(samples, noise, plan, finishing, dtype))
    choices = choice.choices(samples, noise, plan, stacks.READER)
    if not choices:
        return together()
    sharing.announce(choice.axes_of(choices, samples.layout))
    values, members = da.asarray(samples.values), []
    block = Block(values, None if noise is None else noise.profile)
    for index in np.ndindex(choice.batch_of(samples)):
        if not (chosen := choices.get(index)):
            members.append(together()[index])
            continue
        member, own = block.member(index), None if noise is None else for_items(noise, index)
        if chosen.is_revised:
            own = chosen.known.noise
        alone = functools.partial(_by_the_engine, samples.member(index), own, plan)
        if not chosen.stack:
            members.append(alone(finishing, dtype))
            continue
        needs_fills = finishing.fill and values.dtype.kind in "fc"
        fills = alone(Finishing(fill=True), values.dtype) if needs_fills else None
        members.append(stacks.denoised(chosen.stack, member, fills, finishing, dtype))
    return da.stack(members).reshape(values.shape).rechunk(values.chunks)


def _by_the_engine(
    samples: Samples, noise: Noise | None, plan: Plan, finishing: Finishing, dtype: DType
) -> da.Array:
    """Arranged as the samples are. A task that holds whole items finds their shared axes itself."""
    array, layout, d = da.asarray(samples.values), samples.layout, len(plan.shape)
    sweeps = Sweeps(plan, layout, finishing, dtype, engine.precision(array.dtype, dtype))
    chunks = working_chunks(array, d, layout.has_channels)
    has_coarse_level = len(plan.in_core.stored_levels()) > 1
    data = array.rechunk(chunks if has_coarse_level else (*chunks[:-d], *plan.shape))
    sources = [data]
    if noise is not None and noise.profile is not None:
        sources.append(da.asarray(noise.profile).rechunk(data.chunks))
        noise = with_profile(noise, None)

    graph, noises = Graph(*sources, noise, sweeps), {}
    for batch, items in batches(data, d):
        with_all_channels = items[: len(items) - layout.has_channels]
        noises[batch] = None if noise is None else for_items(noise, with_all_channels)
    build = _whole_items if math.prod(data.numblocks[-d:]) == 1 else _swept
    blocks, observed = build(graph, sweeps, sources, noises)
    # Only the last block waits to hear if anything was observed, so that a look at any other block
    # of whole items reads nothing else.
    if observed:
        last = max(blocks)
        blocks[last] = graph.add("last", _unless_empty, blocks[last], List(*observed))
    return graph.array("denoise", blocks, data.chunks, dtype).rechunk(array.chunks)


def _unless_empty(block: Array, observed: list[bool]) -> Array:
    if not any(observed):
        raise all_missing()
    return block


def _whole_items(
    graph: Graph, sweeps: Sweeps, sources: list[da.Array], noises: dict[Shape, Noise | None]
) -> tuple[Blocks, list[TaskRef]]:
    """Where no item is cut: the blocks of the result, and tasks that say if any is observed."""
    graph.collections += sources
    blocks, observed = {}, []
    for batch, noise in noises.items():
        index = (*batch, *[0] * len(sweeps.plan.shape))
        chunks = [TaskRef((source.name, *index)) for source in sources]
        blocks[index] = graph.add("items", sweeps.whole_items, noise, *chunks)
        if sources[0].dtype.kind in "fc":
            observed.append(graph.add("observed", is_observed, chunks[0]))
    return blocks, observed


def _any_observed(items: list[Solved]) -> bool:
    return not all(math.isnan(item.datum) for item in items)


def _swept(
    graph: Graph, sweeps: Sweeps, sources: list[da.Array], noises: dict[Shape, Noise | None]
) -> tuple[Blocks, list[TaskRef]]:
    """The same where the items are in several blocks. Each block of the batch goes by itself."""
    data, d = sources[0], len(sweeps.plan.shape)
    arrays = [data, *(usable_profile(profile, data) for profile in sources[1:])]
    known = zip(noises.values(), *(excerpt.tasks(graph, array, d) for array in arrays), strict=True)
    chosen = [graph.add("noise", sweeps.choose, *each) for each in known]
    climbs = {batch: Climb(graph, sweeps, each) for batch, each in zip(noises, chosen, strict=True)}
    finest = finest_level(graph, sources, d, after=chosen)
    solved = [climb.ascend(finest(batch)) for batch, climb in climbs.items()]
    observed = [graph.add("observed", _any_observed, each) for each in solved]
    finest = finest_level(graph, sources, d, after=solved)
    blocks: Blocks = {}
    for batch, climb in climbs.items():
        blocks |= {(*batch, *index): block for index, block in climb.descend(finest(batch)).items()}
    return blocks, observed
