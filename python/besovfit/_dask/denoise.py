"""`denoise` on Dask arrays: the engine's sweeps, with a block for a tile.

Going up, each block gives its part of the next stored level, until one task can solve what is
left. Going down, each block is finished from its margins and its part of the coarse result.
"""

import dataclasses
import itertools
import math
import operator
from collections.abc import Callable
from typing import Any

import dask.array as da
import numpy as np
from dask.task_spec import Alias, List, TaskRef

from besovfit import _core
from besovfit._dask import excerpt as _lazy_sample
from besovfit._dask import graph as _blocks
from besovfit._dask.graph import Blocked, Edges, Graph, Spans
from besovfit._dask.sweeps import Sweeps, any_observed, unless_empty, whole_items, with_all_layers
from besovfit._data.arrays import Shape, is_observed
from besovfit._denoise import engine as _engine
from besovfit._denoise import transforms as _smoothing
from besovfit._denoise.engine import Method, Output
from besovfit._noise import excerpt as _sample
from besovfit._noise.model import Noise

# A block is at least this thick, which keeps its margins thinner than itself, and has at least
# this many samples, which keeps Dask's cost for each task small next to the work.
THINNEST, SMALLEST = 32, 2**16
# A block has at most this many samples, unless the chunks are fit for use as they are.
LARGEST = 2**24
# The most samples in a block of a coarse level, and so in the level that one task solves.
COARSE_BLOCK = _core.largest_whole_level


def _working_chunks(array: Any, d: int, has_channels: bool) -> tuple[Any, ...]:
    """The array's own chunks where they will do, since rechunking moves data."""
    shape, lead = array.shape[-d:], array.ndim - d
    items = (*array.chunks[: lead - 1], -1) if has_channels else array.chunks[:lead]
    sizes = [max(chunks) for chunks in array.chunks[-d:]]
    typical = [n / len(chunks) for n, chunks in zip(shape, array.chunks[-d:], strict=True)]
    thick = all(size >= min(THINNEST, n) for size, n in zip(typical, shape, strict=True))
    if thick and math.prod(typical) >= min(SMALLEST, math.prod(shape)):
        return (*items, *array.chunks[-d:])
    sizes = [min(max(size, THINNEST), n) for size, n in zip(sizes, shape, strict=True)]
    while math.prod(sizes) < min(SMALLEST, math.prod(shape)):
        axis = min((a for a in range(d) if sizes[a] < shape[a]), key=sizes.__getitem__)
        sizes[axis] = min(2 * sizes[axis], shape[axis])
    return (*items, *_even_chunks(shape, sizes, LARGEST))


def _even_chunks(shape: Shape, sizes: list[int], most: int) -> list[Shape]:
    while math.prod(sizes) > most:
        axis = sizes.index(max(sizes))
        sizes[axis] = -(-sizes[axis] // 2)
    counts = [-(-n // size) for n, size in zip(shape, sizes, strict=True)]
    return [
        tuple(np.diff(np.arange(count + 1) * n // count).tolist())
        for n, count in zip(shape, counts, strict=True)
    ]


def _finest_level(
    graph: Graph, sources: list[Any], d: int, after: list[TaskRef]
) -> Callable[[Shape], list[Blocked]]:
    """For each block of the batch: the data and any sigma map, read once more."""
    gate, edges = graph.add("gate", len, List(*after)), _blocks.edges_of(sources[0].chunks[-d:])
    # Margins that waited for the gate would all be cut as it opens, and not as they are needed.
    readings = [
        [graph.reading(source, on) for on in (gate, None, None, None)] for source in sources
    ]
    return lambda batch: [
        Blocked(
            edges, _blocks.within(own, batch), [_blocks.within(read, batch) for read in margins]
        )
        for own, *margins in readings
    ]


def _windows(graph: Graph, level: list[Blocked], spans: Spans) -> list[Any]:
    return [level[0].window(graph, spans), level[1].window(graph, spans) if level[1:] else None]


def _stored(edges: Edges, blocks: dict[Shape, TaskRef], pad: Any = None) -> Blocked:
    return Blocked(edges, blocks.__getitem__, [blocks.__getitem__] * 3, pad)


def _ascend(
    graph: Graph, sweeps: Sweeps, groups: TaskRef, finest: list[Blocked]
) -> dict[int, Blocked]:
    """The samples of each stored level after 0, up to one that is small enough to solve."""
    levels: dict[int, Blocked] = {}
    shapes, source = sweeps.plan.stored_levels(), finest
    for fine, coarse in itertools.pairwise(shapes):
        shape = [n for _, n in sweeps.outward([(0, n) for n in shapes[coarse]])]
        # A block's cells are those that begin in a block of the level before, near enough.
        edges = tuple(
            tuple(sorted({min(edge // (along[-1] // n), n) for edge in along}))
            for along, n in zip(source[0].edges, shape, strict=True)
        )
        blocks = {}
        for index, box in _blocks.boxes(edges):
            spans = sweeps.outward(sweeps.plan.covered_by(fine, sweeps.inward(box)))
            blocks[index] = graph.add(
                "coarsen", sweeps.coarsen, fine, groups, spans, *_windows(graph, source, spans), box
            )
        levels[coarse] = _stored(edges, blocks, with_all_layers)
        if math.prod(shape) <= COARSE_BLOCK:
            break
        merged = _blocks.edges_of(_even_chunks(tuple(shape), shape[:], COARSE_BLOCK))
        blocks = {
            index: graph.add("merge", list, levels[coarse].window(graph, box))
            for index, box in _blocks.boxes(merged)
        }
        levels[coarse] = _stored(merged, blocks, with_all_layers)
        source = [levels[coarse]]
    return levels


def _solve(
    graph: Graph, sweeps: Sweeps, groups: TaskRef, levels: dict[int, Blocked]
) -> tuple[Blocked, TaskRef]:
    top = max(levels)
    whole = [(0, along[-1]) for along in levels[top].edges]
    solved = graph.add("solve", sweeps.solve, top, groups, whole, levels[top].window(graph, whole))
    result, states = (graph.add("solved", operator.getitem, solved, i) for i in range(2))
    return _stored(tuple(whole), {(0,) * len(whole): result}), states


def _descend(
    graph: Graph,
    sweeps: Sweeps,
    groups: TaskRef,
    levels: dict[int, Blocked],
    solved: tuple[Blocked, TaskRef],
    finest: list[Blocked],
) -> dict[Shape, TaskRef]:
    """The blocks of the result."""
    parents, states = solved
    for coarse, fine in itertools.pairwise([*reversed(levels), 0]):
        source, blocks = [levels[fine]] if fine else finest, {}
        for index, box in _blocks.boxes(source[0].edges):
            # Whether there are gaps is not known yet, so the margins allow for them.
            spans, above = map(sweeps.outward, sweeps.plan.reach(fine, sweeps.inward(box), True))
            own = spans, *_windows(graph, source, spans)
            from_above = above, levels[coarse].window(graph, above), parents.window(graph, above)
            blocks[index] = graph.add(
                "finish", sweeps.finish, fine, groups, states, *own, *from_above, box
            )
        parents = _stored(source[0].edges, blocks)
    return blocks


def smooth(
    array: Any,
    d: int,
    has_channels: bool,
    noise: Any,
    method: Method,
    output: Output,
    dtype: np.dtype[Any],
) -> Any:
    """As `_smoothing.run`, for a Dask array and lazily. Each task uses one thread."""
    real = (np.empty(0, own).real for own in (array.dtype, dtype))
    sweeps = Sweeps(
        array.shape[-d:],
        method,
        dataclasses.replace(output, threads=1),
        dtype,
        _engine.working_type(*real),
    )
    chunks = _working_chunks(array, d, has_channels)
    data = array.rechunk(
        chunks if len(sweeps.plan.stored_levels()) > 1 else (*chunks[:-d], *sweeps.shape)
    )
    is_map = not isinstance(noise, Noise | float | None)
    sources = [data, da.asarray(noise).rechunk(data.chunks)] if is_map else [data]
    graph = Graph(*sources, None if is_map else noise, has_channels, sweeps)
    name, batches = graph.name("denoise"), _blocks.batches(data, d)
    stated = [noise] * len(batches)
    if isinstance(noise, Noise) and data.ndim - d > has_channels:
        full = noise.broadcast(data.shape[:-d], d)
        stated = [full[items[: len(items) - has_channels]] for _, items in batches]

    blocks: dict[Shape, TaskRef] = {}
    if math.prod(data.numblocks[-d:]) == 1:
        graph.collections += sources
        observed = []
        for (batch, _), own in zip(batches, stated, strict=True):
            index = (*batch, *[0] * d)
            chunk, *sigma = (TaskRef((source.name, *index)) for source in sources)
            blocks[index] = graph.add(
                "items", whole_items, chunk, sigma[0] if is_map else own, d, has_channels, sweeps
            )
            if data.dtype.kind in "fc":
                observed.append(graph.add("observed", is_observed, chunk))
    else:
        if is_map:
            stated = _lazy_sample.tasks(graph, _sample.usable_sigma(sources[1], data), d)
        groups = [
            graph.add("noise", _smoothing.groups, *pair, has_channels, method, 1)
            for pair in zip(_lazy_sample.tasks(graph, data, d), stated, strict=True)
        ]
        finest = _finest_level(graph, sources, d, groups)
        levels = [
            _ascend(graph, sweeps, own, finest(batch))
            for own, (batch, _) in zip(groups, batches, strict=True)
        ]
        solved = [_solve(graph, sweeps, *pair) for pair in zip(groups, levels, strict=True)]
        observed = [graph.add("observed", any_observed, states) for _, states in solved]
        finest = _finest_level(graph, sources, d, [states for _, states in solved])
        for i, (batch, _) in enumerate(batches):
            finished = _descend(graph, sweeps, groups[i], levels[i], solved[i], finest(batch))
            blocks |= {(*batch, *index): block for index, block in finished.items()}
    # Only the last block waits to hear if anything was observed, so that a look at any other block
    # of whole items reads nothing else.
    if observed:
        last = max(blocks)
        blocks[last] = graph.add("last", unless_empty, blocks[last], List(*observed))
    for index, block in blocks.items():
        graph.tasks[name, *index] = Alias((name, *index), block.key)
    result = da.Array(graph.layers(name), name, data.chunks, meta=np.empty((0,) * data.ndim, dtype))
    return result.rechunk(array.chunks)
