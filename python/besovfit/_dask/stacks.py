"""Local low rank for Dask arrays: what its choice reads, and a task for each few patches."""

import dataclasses
import functools
import math

import dask.array as da
import numpy as np
from dask.task_spec import Task

from besovfit._dask import excerpt
from besovfit._dask.graph import Blocked, Edges, Graph, Spans, boxes, edges_of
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
    lead, found = values.ndim - len(shape), []
    for probe in probes.probes_of(shape, turn):
        # Dask puts the axes of the places first.
        read = da.moveaxis(da.asarray(values).vindex[..., *probe.places()], range(3), range(-3, 0))
        read = read.rechunk(dict.fromkeys(range(lead, lead + 3), -1))
        measured = functools.partial(_measured, probe.of_gathered())
        chunks = (*read.chunks[:lead], 1, probes.NUMBERS)
        found.append(read.map_blocks(measured, drop_axis=-1, chunks=chunks, dtype=float))
    return np.asarray(da.concatenate(found, axis=-2).compute())


def _measured(probe: probes.Probe, read: Array) -> Array:
    return probes.measured(read, 3, [probe.in_core()])


def _excerpt(values: Array, shape: Shape) -> Excerpt:
    """Whatever runs next refuses infinity."""
    return excerpt.gathered(da.asarray(values), len(shape), checked=False)


READER = choice.Reader(_likeness, _excerpt)


def _edges(stack: Stack) -> Edges:
    """Blocks begin where patches do, and each has one group of members. A block computes the
    patches on its borders again, so it is as wide as its memory allows."""
    shape, patch, starts = stack.patches
    counts = [1] * len(shape)
    while math.prod(patch) * math.prod(counts) < LARGEST:
        if not (free := [a for a in range(2, len(shape)) if counts[a] < len(starts[a])]):
            break
        counts[min(free, key=counts.__getitem__)] += 1
    cuts = zip(starts, counts, shape, strict=True)
    return stack.outward([(*along[::count], n) for along, count, n in cuts])


def _reach(stack: Stack, box: Spans) -> Spans:
    """That of the patches which a box takes from."""
    _, patch, starts = stack.patches
    spans = []
    for axis, (low, high) in enumerate(stack.inward(box, (0, 1))):
        reach = patch[axis] if axis > 1 else 1
        met = [start for start in starts[axis] if low - reach < start < high]
        spans.append((met[0], met[-1] + patch[axis]))
    return stack.outward(spans)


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
    graph, blocked = Graph(sources, work), {}
    for name, source in sources.items():
        read = graph.reading(source)
        blocked[name] = Blocked(edges_of(source.chunks), read, [read] * 3)
    edges, blocks = _edges(stack), {}
    for index, box in boxes(edges):
        spans = _reach(stack, box)
        windows = Task(
            None, dict, **{name: each.window(graph, spans) for name, each in blocked.items()}
        )
        blocks[index] = graph.add("patches", work, (spans, box), windows)
    result = graph.array(
        "stack", blocks, tuple(tuple(np.diff(along).tolist()) for along in edges), dtype
    )
    return result.reshape(member.values.shape).rechunk(da.asarray(member.values).chunks)
