"""The blocks of each stored level, and the tasks that go up through those levels and down again."""

import itertools
import math
import operator
from collections.abc import Callable

import dask.array as da
import numpy as np
from dask.task_spec import List, Task, TaskRef

from besovfit import _core
from besovfit._dask.graph import Blocked, Edges, Graph, Pad, Spans, boxes, edges_of, within
from besovfit._dask.sweeps import Cutout, Sweeps, only_weighted, with_equal_layers
from besovfit._data.arrays import Array, Shape

# A block is at least this thick, which keeps its margins thinner than itself, and has at least
# this many samples, which keeps Dask's cost for each task small next to the work.
THINNEST, SMALLEST = 32, 2**16
# A block has at most this many samples, unless the chunks are fit for use as they are.
LARGEST = 2**24
# The most samples in a block of a coarse level, and so in the level that one task solves.
COARSE_BLOCK = _core.largest_whole_level

Blocks = dict[Shape, TaskRef]


def working_chunks(array: da.Array, d: int, has_channels: bool) -> tuple[Shape | int, ...]:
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
    return (*items, *even_chunks(shape, sizes, LARGEST))


def even_chunks(shape: Shape, sizes: list[int], most: int) -> list[Shape]:
    """Of about these sizes, halved until a block has at most so many samples."""
    while math.prod(sizes) > most:
        axis = sizes.index(max(sizes))
        sizes[axis] = -(-sizes[axis] // 2)
    counts = [-(-n // size) for n, size in zip(shape, sizes, strict=True)]
    return [
        tuple(np.diff(np.arange(count + 1) * n // count).tolist())
        for n, count in zip(shape, counts, strict=True)
    ]


def finest_level(
    graph: Graph, sources: list[da.Array], d: int, after: list[TaskRef]
) -> Callable[[Shape], list[Blocked]]:
    """For each block of the batch: the data and any profile, read once more after these tasks."""
    gate, edges = graph.add("gate", len, List(*after)), edges_of(sources[0].chunks[-d:])
    # Margins that waited for the gate would all be cut as it opens, and not as they are needed.
    readings = [
        [graph.reading(source, on) for on in (gate, None, None, None)] for source in sources
    ]
    return lambda batch: [
        Blocked(edges, within(whole, batch), [within(read, batch) for read in margins])
        for whole, *margins in readings
    ]


def _stored(edges: Edges, blocks: Blocks, pad: Pad | None = None) -> Blocked:
    return Blocked(edges, blocks.__getitem__, pad=pad)


def _joined(spans: Spans, *parts: list[Array]) -> Cutout:
    return Cutout(spans, [array for part in parts for array in part])


class Climb:
    """For one block of the batch."""

    def __init__(self, graph: Graph, sweeps: Sweeps, transforms: TaskRef) -> None:
        self._graph, self._sweeps, self._transforms = graph, sweeps, transforms
        self._levels: dict[int, Blocked] = {}  # the samples of each stored level after 0

    def ascend(self, finest: list[Blocked]) -> TaskRef:
        """Up to a level that is small enough to solve. Returns the task for the `Solved`."""
        shapes, source = self._sweeps.plan.in_core.stored_levels(), finest
        for fine, coarse in itertools.pairwise(shapes):
            shape = tuple(n for _, n in self._sweeps.outward([(0, n) for n in shapes[coarse]]))
            self._levels[coarse] = self._coarsened(fine, source, shape)
            if math.prod(shape) <= COARSE_BLOCK:
                break
            self._levels[coarse] = self._merged(self._levels[coarse], shape)
            source = [self._levels[coarse]]
        return self._solve(max(self._levels))

    def descend(self, finest: list[Blocked]) -> Blocks:
        """The blocks of the result."""
        sweeps, parents = self._sweeps, self._top_result
        for coarse, fine in itertools.pairwise([*reversed(self._levels), 0]):
            source, blocks = [self._levels[fine]] if fine else finest, {}
            from_above = [self._for_the_way_down(self._levels[coarse]), parents]
            for index, box in boxes(source[0].edges):
                # Whether there are gaps is not known yet, so the margins allow for them.
                reach = sweeps.plan.in_core.reach(fine, sweeps.inward(box))
                spans, above = map(sweeps.outward, reach)
                windows = self._window(source, spans), self._window(from_above, above)
                blocks[index] = self._graph.add(
                    "finish", sweeps.finish, fine, self._transforms, self._solved, *windows, box
                )
            parents = _stored(source[0].edges, blocks)
        return blocks

    def _for_the_way_down(self, samples: Blocked) -> Blocked:
        blocks = {
            index: self._graph.add("weighted", only_weighted, samples.block(index), self._solved)
            for index, _ in boxes(samples.edges)
        }
        return _stored(samples.edges, blocks, samples.pad)

    def _window(self, sources: list[Blocked], spans: Spans) -> Task:
        return Task(None, _joined, spans, *(each.window(self._graph, spans) for each in sources))

    def _coarsened(self, fine: int, source: list[Blocked], shape: Shape) -> Blocked:
        # A block's cells are those that begin in a block of the level before, near enough.
        edges = tuple(
            tuple(sorted({min(edge // (along[-1] // n), n) for edge in along}))
            for along, n in zip(source[0].edges, shape, strict=True)
        )
        sweeps, blocks = self._sweeps, {}
        for index, box in boxes(edges):
            spans = sweeps.outward(sweeps.plan.in_core.covered_by(fine, sweeps.inward(box)))
            window = self._window(source, spans)
            blocks[index] = self._graph.add(
                "coarsen", sweeps.coarsen, fine, self._transforms, window, box
            )
        return _stored(edges, blocks, with_equal_layers)

    def _merged(self, level: Blocked, shape: Shape) -> Blocked:
        """The same level in few, large blocks."""
        edges = edges_of(even_chunks(shape, list(shape), COARSE_BLOCK))
        blocks = {
            index: self._graph.add("merge", list, level.window(self._graph, box))
            for index, box in boxes(edges)
        }
        return _stored(edges, blocks, with_equal_layers)

    def _solve(self, top: int) -> TaskRef:
        graph, level = self._graph, self._levels[top]
        whole = [(0, along[-1]) for along in level.edges]
        window = self._window([level], whole)
        both = graph.add("solve", self._sweeps.solve, top, self._transforms, window)
        result, self._solved = (graph.add("solved", operator.getitem, both, i) for i in range(2))
        self._top_result = _stored(tuple(whole), {(0,) * len(whole): result})
        return self._solved
