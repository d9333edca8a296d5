"""Fields larger than memory, as Dask arrays: their chunks, and the way in and out."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from besovfit._io.errors import Refusal
from besovfit._io.source import AxisChoice, Field

# 256^3 samples: halos are a small share of that, and a thread's arrays a few hundred megabytes.
CHUNK_SAMPLES = 2**24


def _automatic(field: Field, choice: AxisChoice) -> list[int]:
    """Near-cubes along the smoothed axes, made of whole stored blocks where those are smaller."""
    sizes = [n if a == choice.channel else 1 for a, n in enumerate(field.shape)]
    batch = [a for a in range(field.ndim) if a not in (*choice.smoothed, choice.channel)]
    for group in sorted(choice.smoothed, reverse=True), batch[::-1]:
        while growing := [a for a in group if sizes[a] < field.shape[a]]:
            if 2 * math.prod(sizes) > CHUNK_SAMPLES:
                break
            axis = min(growing, key=lambda a: sizes[a])
            sizes[axis] = min(2 * sizes[axis], field.shape[axis])
    return [
        size if size == n or block > size else size // block * block
        for size, n, block in zip(sizes, field.shape, field.blocks or sizes, strict=True)
    ]


def chunk_shape(field: Field, choice: AxisChoice, stated: Sequence[int] | None) -> tuple[int, ...]:
    if stated is None:
        return tuple(_automatic(field, choice))
    if min(stated) < 1 or len(stated) not in (1, field.ndim):
        raise Refusal(f"--chunks needs one size above zero, or one for each of {field.ndim} axes")
    if len(stated) == 1:
        stated = [
            stated[0] if a in choice.smoothed else n if a == choice.channel else 1
            for a, n in enumerate(field.shape)
        ]
    return tuple(map(min, stated, field.shape))


def lazy(field: Field, chunks: tuple[int, ...]) -> Any:
    import dask.array

    meta = (np.ma.empty if field.masked else np.empty)((0,) * field.ndim, field.dtype)
    return dask.array.from_array(field, chunks, name=False, asarray=False, fancy=False, meta=meta)


def store(values: Any, target: Any) -> None:
    """Chunks must not share one of the target's own blocks: they are written without a lock."""
    if isinstance(values, np.ndarray):
        target[...] = values
    else:
        values.store(target, lock=False)
