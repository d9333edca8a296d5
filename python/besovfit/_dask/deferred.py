"""A lazy array whose graph depends on the values of others, and is made when Dask first needs it."""

import functools
from collections.abc import Callable, Hashable, Iterator, Mapping

import dask.array as da
import numpy as np
from dask.highlevelgraph import HighLevelGraph, MaterializedLayer
from dask.task_spec import Alias

from besovfit._data.arrays import DType, Shape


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
        """A client makes the tasks as it sends them, since its scheduler cannot compute."""
        return dict, (self._made,)


def deferred(
    name: str, build: Callable[[], da.Array], chunks: tuple[Shape, ...], dtype: DType
) -> da.Array:
    """`build` may compute, and must give an array of these chunks and this type."""
    graph = HighLevelGraph({name: MaterializedLayer(_Tasks(name, build))}, {name: set()})
    return da.Array(graph, name, chunks, meta=np.empty((0,) * len(chunks), dtype))
