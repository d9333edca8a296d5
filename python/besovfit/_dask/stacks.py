"""Local low rank for Dask arrays: what its choice reads, and a task for each few patches."""

import dataclasses
import functools
import itertools
import math

import dask.array as da
import numpy as np
from dask.task_spec import List, Task, TaskRef

from besovfit._dask import excerpt
from besovfit._dask.graph import Blocked, Edges, Graph, Spans, batches, blocks_met, boxes, edges_of
from besovfit._dask.levels import LARGEST
from besovfit._data.arrays import Array, DType, Shape
from besovfit._data.gaps import require_finite
from besovfit._data.output import Result
from besovfit._data.passes import Finishing
from besovfit._data.workers import Workers
from besovfit._denoise.sharing import choice, probes
from besovfit._denoise.sharing.stack import Stack
from besovfit._denoise.transforms import Block
from besovfit._noise.excerpt import Excerpt
from besovfit._noise.stated import check_profile


def _likeness(values: Array, shape: Shape, turn: int) -> Array:
    """Computes that of `probes.likeness`, from only the chunks that the probes meet."""
    array, d, wanted = da.asarray(values), len(shape), probes.probes_of(shape, turn)
    graph, edges = Graph(array, shape, turn, "likeness"), edges_of(array.chunks[-d:])
    read, shares = graph.reading(array), [_shares(probe, edges) for probe in wanted]
    tasks = []
    for batch, _ in batches(array, d):
        pieces = []
        for index, box in boxes(edges):
            if own := {k: each[index] for k, each in enumerate(shares) if index in each}:
                gather = functools.partial(_probed, wanted, own, [a for a, _ in box])
                pieces.append(graph.add("probed", gather, read((*batch, *index))))
        tasks.append(graph.add("likeness", functools.partial(_measured, wanted), List(*pieces)))
    found = np.empty((*array.shape[:-d], len(wanted), probes.NUMBERS))
    for (_, items), numbers in zip(batches(array, d), graph.compute(tasks), strict=True):
        found[items] = numbers
    return found


def _shares(probe: probes.Probe, edges: Edges) -> dict[Shape, Array]:
    """For each chunk that a probe meets: which of its readings lie there, in row-major order."""
    counts, places = (
        [len(along) - 1 for along in edges],
        probe.places(*np.indices(probe.shape, sparse=True)),
    )
    blocks = [
        np.searchsorted(along, at, "right") - 1 for along, at in zip(edges, places, strict=True)
    ]
    chunks = np.ravel_multi_index(blocks, counts).ravel()
    order = chunks.argsort(kind="stable").astype(np.int32)
    runs = np.split(order, np.flatnonzero(np.diff(chunks[order])) + 1)
    return {tuple(map(int, np.unravel_index(chunks[run[0]], counts))): run for run in runs}


Probed = list[tuple[int, Array, Array]]  # a probe's number, some of its readings, and their values


def _probed(
    wanted: list[probes.Probe], shares: dict[int, Array], corner: list[int], chunk: Array
) -> Probed:
    found = []
    for k, readings in shares.items():
        places = wanted[k].places(*np.unravel_index(readings, wanted[k].shape))
        within = tuple(at - a for at, a in zip(places, corner, strict=True))
        whole_axes = (slice(None),) * (chunk.ndim - len(within))
        found.append((k, readings, chunk[whole_axes + within]))
    return found


def _measured(wanted: list[probes.Probe], pieces: list[Probed]) -> Array:
    *items, _ = (some := pieces[0][0][2]).shape
    read = [np.empty((*items, *probe.shape), some.dtype) for probe in wanted]
    for k, readings, values in itertools.chain(*pieces):
        read[k].reshape(*items, -1)[..., readings] = values
    found = (
        probes.measured(each, 3, [probe.of_gathered().in_core()])
        for probe, each in zip(wanted, read, strict=True)
    )
    return np.concatenate(list(found), axis=-2)


def _excerpt(values: Array, shape: Shape) -> Excerpt:
    """Whatever runs next refuses infinity."""
    return excerpt.gathered(da.asarray(values), len(shape), checked=False)


READER = choice.Reader(_likeness, _excerpt)


def _edges(stack: Stack, chunks: Edges) -> Edges:
    """Each block has one group of members. It computes the patches on its borders again, so it is
    as wide as its memory allows."""
    shape, patch, starts = stack.patches
    counts = [1] * len(shape)
    while math.prod(patch) * math.prod(counts) < LARGEST:
        if not (free := [a for a in range(2, len(shape)) if counts[a] < len(starts[a])]):
            break
        counts[min(free, key=counts.__getitem__)] += 1
    cuts = zip(starts, counts, shape, strict=True)
    edges = [(*along[::count], n) for along, count, n in cuts]
    for axis, along in enumerate(stack.inward(chunks, (0, 1))[2:], 2):
        edges[axis] = _fitted(along, edges[axis][1])
    return stack.outward(edges)


def _fitted(chunks: tuple[int, ...], width: int) -> tuple[int, ...]:
    """Edges about `width` apart, which part chunks or join them. A block that lay across the edge
    of a large chunk would keep the results on both sides waiting for each other."""
    edges = [0]
    for end in chunks[1:]:
        if (length := end - edges[-1]) >= 0.75 * width or end == chunks[-1]:
            start, parts = edges[-1], max(round(length / width), 1)
            edges += [start + length * (k + 1) // parts for k in range(parts)]
    return tuple(edges)


def _reach(stack: Stack, box: Spans) -> Spans:
    """That of the patches which a box takes from."""
    _, patch, starts = stack.patches
    spans = []
    for axis, (low, high) in enumerate(stack.inward(box, (0, 1))):
        reach = patch[axis] if axis > 1 else 1
        met = [start for start in starts[axis] if low - reach < start < high]
        spans.append((met[0], met[-1] + patch[axis]))
    return stack.outward(spans)


class _Source:
    """The windows of one array. Blocks that lie in the same chunks are a *team*.

    A team takes its margins from other readings than its own samples. Otherwise, to finish it would
    leave all the samples of the teams round it waiting in memory.
    """

    def __init__(self, graph: Graph, stack: Stack, array: da.Array) -> None:
        self.graph, self.stack, self.edges = graph, stack, edges_of(array.chunks)
        self.reading = functools.cache(lambda _side: graph.reading(array))
        self.teams: dict[tuple[range, ...], Blocked] = {}

    def window(self, box: Spans, reach: Spans) -> Task:
        team = tuple(self.stack.inward(blocks_met(self.edges, box), range(1))[2:])
        if team not in self.teams:
            read = functools.partial(self._chunk, team)
            self.teams[team] = Blocked(self.edges, read, [read] * 3)
        return self.teams[team].window(self.graph, reach)

    def _chunk(self, team: tuple[range, ...], index: Shape) -> TaskRef:
        """As in `Blocked`, the margins before, beside and after have a reading each."""
        place = self.stack.inward(index, 0)[2:]
        is_own = all(i in own for i, own in zip(place, team, strict=True))
        side = None if is_own else (place[0] >= team[0].start) + (place[0] >= team[0].stop)
        return self.reading(side)(index)


@dataclasses.dataclass(frozen=True)
class _Work:
    stack: Stack
    finishing: Finishing
    dtype: DType

    def __call__(self, spans: tuple[Spans, Spans], windows: dict[str, list[Array]]) -> Array:
        (values,) = windows["values"]
        profile, fills = (windows.get(name, [None])[0] for name in ("profile", "fills"))
        require_finite(values, is_whole=False)
        if profile is not None:
            check_profile(profile, values)
        result = Result(np.empty([b - a for a, b in spans[1]], self.dtype), self.finishing)
        self.stack.fill(Block(values, profile), fills, result, Workers(), spans)
        return result.values


def denoised(
    stack: Stack, member: Block, fills: da.Array | None, finishing: Finishing, dtype: DType
) -> da.Array:
    """Lazily, in the chunks of the samples."""
    named = {"values": member.values, "profile": member.profile, "fills": fills}
    sources: dict[str, da.Array] = {
        name: stack.with_channels(da.asarray(a)) for name, a in named.items() if a is not None
    }
    work = _Work(stack, finishing, dtype)
    graph, blocks = Graph(sources, work), {}
    readers = {name: _Source(graph, stack, source) for name, source in sources.items()}
    edges = _edges(stack, readers["values"].edges)
    for index, box in boxes(edges):
        spans = _reach(stack, box)
        windows = Task(
            None, dict, **{name: each.window(box, spans) for name, each in readers.items()}
        )
        blocks[index] = graph.add("patches", work, (spans, box), windows)
    result = graph.array(
        "stack", blocks, tuple(tuple(np.diff(along).tolist()) for along in edges), dtype
    )
    return result.reshape(member.values.shape).rechunk(da.asarray(member.values).chunks)
