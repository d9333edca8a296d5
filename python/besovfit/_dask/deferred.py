"""A lazy array whose graph depends on other arrays' values, and is made when Dask needs it."""

import functools
from collections.abc import Callable, Hashable, Iterator, Mapping

import dask
import dask.array as da
import numpy as np
from dask.base import get_scheduler, tokenize
from dask.highlevelgraph import HighLevelGraph, MaterializedLayer
from dask.task_spec import Alias

from besovfit._data.arrays import DType, Shape
from besovfit._data.request import is_a


class _Tasks(Mapping[Hashable, object]):
    def __init__(self, name: str, build: Callable[[], da.Array]) -> None:
        self._name, self._build = name, build

    @functools.cached_property
    def _made(self) -> dict[Hashable, object]:
        array = self._build()
        keys = {(self._name, *index): (array.name, *index) for index in np.ndindex(array.numblocks)}
        return dict(array.__dask_graph__()) | {new: Alias(new, old) for new, old in keys.items()}

    def __getitem__(self, key: Hashable) -> object:
        return self._made[key]

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self._made)

    def __len__(self) -> int:
        return len(self._made)

    def __reduce__(self) -> tuple[type, tuple[object]]:
        """For a client that was started later. It is busy sending this, so threads compute."""
        with dask.config.set(scheduler="threads"):
            return dict, (self._made,)


def deferred(
    name: str, build: Callable[[], da.Array], chunks: tuple[Shape, ...], dtype: DType
) -> da.Array:
    """`build` may compute, and must give an array of these chunks and this type.

    A cluster's scheduler cannot compute while it reads a graph, nor its client while it sends one.
    So there the array is built at once.
    """
    if is_a(getattr(get_scheduler(), "__self__", None), "distributed", "Client"):
        return build()
    graph = HighLevelGraph({name: MaterializedLayer(_Tasks(name, build))}, {name: set()})
    return da.Array(graph, name, chunks, meta=np.empty((0,) * len(chunks), dtype))


def like(
    array: da.Array, build: Callable[[], da.Array], dtype: DType, *sources: object
) -> da.Array:
    """Deferred, with the chunks of an array. The sources are all that the result depends on."""
    name = f"besovfit-deferred-{tokenize(*sources, dtype)}"
    return deferred(name, lambda: build().rechunk(array.chunks), array.chunks, dtype)
