"""The back end of `denoise` for Dask arrays: the engine's sweeps, with a block for a tile.

Going up, each block gives its part of the next stored level, until one task can solve what is
left. Going down, each block is finished from its margins and its part of the coarse result.
"""

import dataclasses
import math

import dask.array as da
import numpy as np
from dask.task_spec import Alias, List, TaskRef

from besovfit import _core
from besovfit._dask import excerpt
from besovfit._dask.chunks import working_chunks
from besovfit._dask.graph import Graph, batches
from besovfit._dask.ladder import Blocks, Ladder, finest_level
from besovfit._dask.sweeps import Solved, Sweeps
from besovfit._data.arrays import Array, DType, all_missing, not_finite
from besovfit._data.gaps import is_observed
from besovfit._data.layout import Layout
from besovfit._data.passes import Finishing
from besovfit._data.result import Result
from besovfit._data.samples import Samples
from besovfit._data.threads import Workers
from besovfit._denoise import engine, memory, transforms
from besovfit._denoise.plan import Plan
from besovfit._noise import Noise
from besovfit._noise.excerpt import Excerpt, usable_profile
from besovfit._noise.model import with_profile
from besovfit._noise.stated import check_profile


def smooth(
    samples: Samples,
    noise: Noise | None,
    plan: Plan,
    finishing: Finishing,
    dtype: DType,
    workers: Workers,
    into: Array | None = None,
) -> Array:
    """As `pipeline.Smoother` says, lazily. Each task uses one thread."""
    array, layout, d = da.asarray(samples.values), samples.layout, len(plan.shape)
    real_types = (np.empty(0, each).real.dtype for each in (array.dtype, dtype))
    sweeps = Sweeps(plan, finishing, dtype, engine.precision(*real_types))
    chunks = working_chunks(array, d, layout.has_channels)
    has_coarse_level = len(plan.in_core.stored_levels()) > 1
    data = array.rechunk(chunks if has_coarse_level else (*chunks[:-d], *plan.shape))
    sources = [data]
    if noise is not None and noise.profile is not None:
        sources.append(da.asarray(noise.profile).rechunk(data.chunks))
        noise = with_profile(noise, None)

    graph = Graph(*sources, noise, layout, sweeps)
    noises = [
        noise[items[: len(items) - layout.has_channels]]
        if noise is not None and noise.shape
        else noise
        for _, items in batches(data, d)
    ]
    build = _whole_items if math.prod(data.numblocks[-d:]) == 1 else _swept
    blocks, observed = build(graph, sweeps, layout, sources, noises)
    # Only the last block waits to hear if anything was observed, so that a look at any other block
    # of whole items reads nothing else.
    if observed:
        last = max(blocks)
        blocks[last] = graph.add("last", _unless_empty, blocks[last], List(*observed))
    name = graph.name("denoise")
    for index, block in blocks.items():
        graph.tasks[name, *index] = Alias((name, *index), block.key)
    result = da.Array(graph.layers(name), name, data.chunks, meta=np.empty((0,) * data.ndim, dtype))
    return layout.restore(result.rechunk(array.chunks))


def _unless_empty(block: Array, observed: list[bool]) -> Array:
    if not any(observed):
        raise all_missing()
    return block


def _in_memory(
    sweeps: Sweeps, layout: Layout, noise: Noise | None, values: Array, profile: Array | None = None
) -> Array:
    if noise is not None and profile is not None:
        check_profile(profile, values)
        noise = with_profile(noise, profile)
    result = Result(np.empty(values.shape, sweeps.dtype), sweeps.finishing)
    try:
        memory.fill(Samples(values, layout), noise, sweeps.plan, result, Workers())
    except _core.NotFinite:
        raise not_finite(values, is_whole=False) from None
    return result.values


def _whole_items(
    graph: Graph,
    sweeps: Sweeps,
    layout: Layout,
    sources: list[da.Array],
    noises: list[Noise | None],
) -> tuple[Blocks, list[TaskRef]]:
    """Where no item is cut: the blocks of the result, and tasks that say if any is observed."""
    graph.collections += sources
    blocks, observed, d = {}, [], len(sweeps.plan.shape)
    for (batch, _), noise in zip(batches(sources[0], d), noises, strict=True):
        index = (*batch, *[0] * d)
        chunks = [TaskRef((source.name, *index)) for source in sources]
        blocks[index] = graph.add("items", _in_memory, sweeps, layout, noise, *chunks)
        if sources[0].dtype.kind in "fc":
            observed.append(graph.add("observed", is_observed, chunks[0]))
    return blocks, observed


def _choose(
    sweeps: Sweeps,
    layout: Layout,
    noise: Noise | None,
    of_data: Excerpt,
    of_profile: Excerpt | None = None,
) -> list[transforms.Transform]:
    both = dataclasses.replace(of_data, profile=of_profile)
    return transforms.choose(both, noise, layout.has_channels, sweeps.plan, sweeps.precision, 1)


def _any_observed(items: list[Solved]) -> bool:
    return not all(math.isnan(item.reference) for item in items)


def _swept(
    graph: Graph,
    sweeps: Sweeps,
    layout: Layout,
    sources: list[da.Array],
    noises: list[Noise | None],
) -> tuple[Blocks, list[TaskRef]]:
    """The same where the items are in several blocks. Each block of the batch goes by itself."""
    data, d = sources[0], len(sweeps.plan.shape)
    arrays = [data, *(usable_profile(profile, data) for profile in sources[1:])]
    excerpts = [excerpt.tasks(graph, array, d) for array in arrays]
    chosen = [
        graph.add("noise", _choose, sweeps, layout, *each)
        for each in zip(noises, *excerpts, strict=True)
    ]
    indices = [batch for batch, _ in batches(data, d)]
    ladders = [Ladder(graph, sweeps, each) for each in chosen]
    finest = finest_level(graph, sources, d, after=chosen)
    solved = [ladder.ascend(finest(batch)) for ladder, batch in zip(ladders, indices, strict=True)]
    observed = [graph.add("observed", _any_observed, each) for each in solved]
    finest = finest_level(graph, sources, d, after=solved)
    blocks = {
        (*batch, *index): block
        for ladder, batch in zip(ladders, indices, strict=True)
        for index, block in ladder.descend(finest(batch)).items()
    }
    return blocks, observed
