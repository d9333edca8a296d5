"""Dask graphs over a regular grid of blocks, in which a task can read any window.

A block's value is a list of arrays, whose last axes are the grid's. No other file of
the library uses a private name of Dask.
"""

import bisect
import itertools
import math
import operator
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from types import EllipsisType
from typing import Any

import dask.array as da
import numpy as np
from dask._task_spec import GraphNode, convert_legacy_graph
from dask.base import tokenize
from dask.core import flatten
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import Alias, List, Task, TaskRef
from dask.utils import key_split

from besovfit._data.arrays import Array, DType, Shape

Spans = Sequence[tuple[int, int]]
Edges = tuple[tuple[int, ...], ...]  # along each axis, from 0 to its length
Box = tuple[EllipsisType | slice, ...]  # an index for the last axes of an array
Pad = Callable[[list[Array]], list[Array]]


def edges_of(chunks: Sequence[Sequence[int]]) -> Edges:
    return tuple((0, *itertools.accumulate(sizes)) for sizes in chunks)


def boxes(edges: Edges) -> Iterator[tuple[Shape, Spans]]:
    for index in np.ndindex(*(len(along) - 1 for along in edges)):
        yield index, [(along[i], along[i + 1]) for along, i in zip(edges, index, strict=True)]


def blocks_met(edges: Edges, spans: Spans) -> list[range]:
    return [
        range(bisect.bisect_right(along, a) - 1, bisect.bisect_left(along, b))
        for along, (a, b) in zip(edges, spans, strict=True)
    ]


def batches(array: da.Array, d: int) -> list[tuple[Shape, tuple[slice, ...]]]:
    """The index and the items of each block of a Dask array's axes before its last `d`."""
    edges = edges_of(array.chunks[:-d])
    return [(index, tuple(slice(*span) for span in spans)) for index, spans in boxes(edges)]


def within(read: Callable[[Shape], TaskRef], batch: Shape) -> Callable[[Shape], TaskRef]:
    return lambda index: read((*batch, *index))


def slices(spans: Spans, whole: Spans) -> Box:
    return (
        ...,
        *(slice(a - start, b - start) for (a, b), (start, _) in zip(spans, whole, strict=True)),
    )


def _as_list(block: Array | list[Array]) -> list[Array]:
    return block if isinstance(block, list) else [block]


def _part(block: Array | list[Array], where: Box) -> list[Array]:
    return [array[where] for array in _as_list(block)]


def _margins(block: Array | list[Array], places: list[Box]) -> list[list[Array]]:
    # Copies, all made at once, so that the block itself can be freed.
    return [[array.copy() for array in _part(block, where)] for where in places]


def _assemble(
    spans: Spans,
    places: list[Box],
    pieces: list[Array | list[Array]],
    pad: Pad | None,
) -> list[Array]:
    arrays = []
    for parts in map(list, zip(*map(_as_list, pieces), strict=True)):
        parts = pad(parts) if pad else parts
        whole = parts[0]
        if len(parts) > 1:
            whole = np.empty(
                whole.shape[: -len(spans)] + tuple(b - a for a, b in spans), whole.dtype
            )
            for place, part in zip(places, parts, strict=True):
                whole[place] = part
        arrays.append(whole)
    return arrays


class Graph:
    """Tasks, and the Dask collections that they read."""

    def __init__(self, *inputs: object) -> None:
        self.token = tokenize(*inputs)
        self.tasks: dict[Hashable, GraphNode] = {}
        self.collections: list[da.Array] = []
        self._copied: set[Hashable] = set()
        self._sources: dict[str, dict[Hashable, GraphNode]] = {}

    def name(self, label: str) -> str:
        return f"besovfit-{label}-{self.token}"

    def add(self, label: str, function: Callable[..., object], *arguments: object) -> TaskRef:
        key = (self.name(label), len(self.tasks))
        self.tasks[key] = Task(key, function, *arguments)
        return TaskRef(key)

    def layers(self, name: str) -> HighLevelGraph:
        return HighLevelGraph.from_collections(name, self._inlined(), self.collections)

    def array(
        self, label: str, blocks: dict[Shape, TaskRef], chunks: tuple[Shape, ...], dtype: DType
    ) -> da.Array:
        name = self.name(label)
        for index, block in blocks.items():
            self.tasks[name, *index] = Alias((name, *index), block.key)
        return da.Array(self.layers(name), name, chunks, meta=np.empty((0,) * len(chunks), dtype))

    def _inlined(self) -> dict[Hashable, GraphNode]:
        """The tasks, where a chunk with one reader is made inside it, and so never waits."""
        readers = Counter(key for task in self.tasks.values() for key in task.dependencies)
        tasks, single = {}, {key for key in self._copied if readers[key] == 1}

        def chain(task: GraphNode) -> list[GraphNode]:
            inner = (chain(self.tasks[key]) for key in task.dependencies if key in single)
            return [*itertools.chain.from_iterable(inner), task]

        for key, task in self.tasks.items():
            if key not in single:
                parts = chain(task)
                tasks[key] = Task.fuse(*parts, key=key) if parts[1:] else task
        return tasks

    def compute(self, tasks: list[TaskRef]) -> list[Any]:
        name = self.name("results")
        self.tasks[name] = Task(name, list, List(*tasks))
        return list(Delayed(name, self.layers(name)).compute())

    def reading(self, array: da.Array, after: TaskRef | None = None) -> Callable[[Shape], TaskRef]:
        """A new reading of an array's chunks, which starts only after another task.

        Tasks that shared one reading would keep its chunks in memory until the last of them ran.
        """
        if array.name not in self._sources:
            self.collections.append(array)
            graph = array.__dask_graph__().cull(set(flatten(array.__dask_keys__())))
            self._sources[array.name] = convert_legacy_graph(dict(graph))
        source, name = self._sources[array.name], tokenize(self.token, len(self.tasks))
        # What is in memory anyway is shared.
        copied = [
            key
            for key, node in source.items()
            if isinstance(node, Task) or node.dependencies & source.keys() - {key}
        ]
        keys = {key: (f"{key_split(key)}-{name}", i) for i, key in enumerate(copied)}
        self._copied.update(keys.values())
        for key in copied:
            node = source[key].substitute(keys, key=keys[key])
            if after is not None and not source[key].dependencies & keys.keys():
                node = Task(keys[key], _first, node, after)
            self.tasks[keys[key]] = node
        return lambda index: TaskRef(keys.get((array.name, *index), (array.name, *index)))


def _first(value: object, _: object) -> object:
    return value


@dataclass
class Blocked:
    """The tasks that make each block, and three more that make the same for its margins.

    A margin waits in memory for the task that needs it. The slabs before, beside and after a block
    each cut theirs from a separate reading, which shortens that wait. Blocks that stay in memory
    anyway have no such tasks, and a window is cut from them by the task that needs it.
    """

    edges: Edges
    block: Callable[[Shape], TaskRef]
    margins: Sequence[Callable[[Shape], TaskRef]] = ()
    pad: Pad | None = None  # gives pieces one leading shape

    _cuts: dict[tuple[int, Shape], tuple[TaskRef, list[Box]]] = field(default_factory=dict)

    def _margin(self, graph: Graph, side: int, index: Shape, where: Box) -> TaskRef:
        if (side, index) not in self._cuts:
            places: list[Box] = []  # grows while the graph is built
            cuts = graph.add("margins", _margins, self.margins[side](index), places)
            self._cuts[side, index] = cuts, places
        cuts, places = self._cuts[side, index]
        places.append(where)
        return graph.add("margin", operator.getitem, cuts, len(places) - 1)

    def window(self, graph: Graph, spans: Spans) -> Task:
        """A task, to be nested in another, for the arrays over `spans`."""
        places, pieces = [], []
        for index in itertools.product(*blocks_met(self.edges, spans)):
            box = [(along[i], along[i + 1]) for along, i in zip(self.edges, index, strict=True)]
            common = [(max(a, c), min(b, d)) for (a, b), (c, d) in zip(box, spans, strict=True)]
            places.append(slices(common, spans))
            if common == box:
                pieces.append(self.block(index))
            elif not self.margins or 2 * _volume(common) > _volume(box):
                pieces.append(Task(None, _part, self.block(index), slices(common, box)))
            else:
                # 0, 1 or 2 for a window before, beside or after the block, along the first axis.
                middle = sum(spans[0]) // 2
                side = (middle >= box[0][0]) + (middle >= box[0][1])
                pieces.append(self._margin(graph, side, index, slices(common, box)))
        return Task(None, _assemble, spans, places, List(*pieces), self.pad)


def _volume(spans: Spans) -> int:
    return math.prod(b - a for a, b in spans)
