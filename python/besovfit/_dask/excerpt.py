"""The `Excerpt` of a Dask array, gathered from its chunks."""

import dataclasses
import itertools
from collections.abc import Callable
from types import EllipsisType
from typing import NamedTuple

import dask.array as da
import numpy as np
from dask.task_spec import List, TaskRef

from besovfit._dask.graph import Edges, Graph, batches, boxes, edges_of, within
from besovfit._data.arrays import Array, Shape, item_of
from besovfit._data.gaps import require_finite
from besovfit._noise import search
from besovfit._noise.excerpt import Excerpt, Selection, selections, selector
from besovfit._noise.search import Found

# Chunks' searches are merged so many at a time, which bounds what waits in memory.
MERGED_AT_ONCE = 16


class Place(NamedTuple):
    """Where a piece of a chunk goes in an `Excerpt`."""

    part: int
    where: Selection


class Gathered(NamedTuple):
    pieces: list[tuple[Place, Array]]
    found: dict[Shape, Found]  # by item


def _wanted_pieces(edges: Edges) -> dict[Shape, list[tuple[Place, Selection]]]:
    """For each chunk that holds some of the excerpt: where that goes, and where it is."""
    wanted: dict[Shape, list[tuple[Place, Selection]]] = {}
    for part, selection in enumerate(selections(_shape(edges))):
        per_axis = []
        for along, indices in zip(edges, selection, strict=True):
            block = np.searchsorted(along, indices, "right") - 1
            found = ((int(b), np.flatnonzero(block == b)) for b in np.unique(block))
            per_axis.append([(b, where, indices[where] - along[b]) for b, where in found])
        for choice in itertools.product(*per_axis):
            index, where, local = zip(*choice, strict=True)
            wanted.setdefault(index, []).append((Place(part, where), local))
    return wanted


def _shape(edges: Edges) -> Shape:
    return tuple(along[-1] for along in edges)


@dataclasses.dataclass(frozen=True)
class _Gathering:
    """The task for one chunk."""

    shape: Shape
    origin: Shape
    pieces: list[tuple[Place, Selection]]
    searched: Array  # whether each item is
    refuses_infinity: bool

    def __call__(self, chunk: Array) -> Gathered:
        if self.refuses_infinity:
            require_finite(chunk, is_whole=False)
        items = map(tuple, np.argwhere(self.searched).tolist())
        return Gathered(
            [(place, selector(local)(chunk).copy()) for place, local in self.pieces],
            {item: search.search(chunk[item], self.origin, self.shape) for item in items},
        )


def _merged(parts: list[Gathered]) -> Gathered:
    return Gathered(
        [piece for part in parts for piece in part.pieces],
        {item: search.merged([part.found[item] for part in parts]) for item in parts[0].found},
    )


def _collected(shape: Shape, everything: Gathered) -> Excerpt:
    first, d = everything.pieces[0][1], len(shape)
    items = first.shape[:-d]
    parts = [np.empty((*items, *map(len, each)), first.dtype) for each in selections(shape)]
    for (part, where), piece in everything.pieces:
        places: tuple[EllipsisType | Array, ...] = (..., *np.ix_(*where))
        parts[part][places] = piece
    found = np.empty(items, object)
    for item, of_item in everything.found.items():
        found[item] = of_item
    return Excerpt(shape, None, parts, found)


def _task(
    graph: Graph, edges: Edges, chunk: Callable[[Shape], TaskRef], searched: Array, checked: bool
) -> TaskRef:
    """Without a search or a check, it reads only the chunks that hold some of the excerpt."""
    shape, wanted = _shape(edges), _wanted_pieces(edges)
    tasks = []
    for index, box in boxes(edges):
        if index in wanted or checked or searched.any():
            origin = tuple(a for a, _ in box)
            gathering = _Gathering(shape, origin, wanted.get(index, []), searched, checked)
            tasks.append(graph.add("excerpt", gathering, chunk(index)))
    while len(tasks) > 1:
        tasks = [
            graph.add("excerpt", _merged, List(*tasks[start : start + MERGED_AT_ONCE]))
            for start in range(0, len(tasks), MERGED_AT_ONCE)
        ]
    return graph.add("excerpt", _collected, shape, tasks[0])


def tasks(
    graph: Graph, array: da.Array, d: int, searched: Array | bool = True, checked: bool = False
) -> list[TaskRef]:
    """For each block of the batch. A graph cannot tell beforehand which items need a search, so
    by default all that can have gaps get one."""
    read, edges = graph.reading(array), edges_of(array.chunks[-d:])
    searched = np.broadcast_to(searched & (array.dtype.kind in "fc"), array.shape[:-d])
    return [
        _task(graph, edges, within(read, batch), item_of(searched, items), checked)
        for batch, items in batches(array, d)
    ]


def _computed(array: da.Array, d: int, searched: Array | bool, checked: bool = False) -> Excerpt:
    graph, lead = Graph(array, d, searched, checked, "excerpt"), array.ndim - d
    blocks = graph.compute(tasks(graph, array, d, searched, checked))
    parts = [
        np.empty(array.shape[:lead] + part.shape[lead:], part.dtype) for part in blocks[0].parts
    ]
    found = np.empty(array.shape[:lead], object)
    for (_, items), block in zip(batches(array, d), blocks, strict=True):
        found[items] = np.asarray(block.found)[()]
        for whole, part in zip(parts, block.parts, strict=True):
            whole[items] = part
    return Excerpt(array.shape[-d:], None, parts, found)


def gathered(array: da.Array, d: int, *, checked: bool = True) -> Excerpt:
    """Computes it, and may refuse infinity. A second pass searches the items that need it."""
    excerpt = _computed(array, d, False, checked and array.dtype.kind in "fc")
    real = excerpt.real_parts()[0]
    lacking = real.missed() | real.ranges_in_blocks(1)["is_sparse"]
    return _computed(array, d, lacking) if lacking.any() else excerpt
