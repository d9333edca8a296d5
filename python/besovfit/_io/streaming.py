"""Fields larger than memory, as Dask arrays: in which chunks, and on which scheduler."""

import contextlib
import logging
import math
import sys
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

import numpy as np

from besovfit._data.workers import thread_count
from besovfit._io.errors import Refusal, require
from besovfit._io.mapped import Mapped
from besovfit._io.options import InputOptions
from besovfit._io.source import AxisChoice, Field, Values

if TYPE_CHECKING:
    import dask.array
    import distributed
    import zarr

# 256^3 samples: halos are a small share of that, and a thread's arrays a few hundred megabytes.
CHUNK_SAMPLES = 2**24
# A scheduler that has not answered in this many seconds is not there.
CONNECT_SECONDS = 10
# Long enough for workers to hear that their tasks are no longer wanted.
POLL_SECONDS = 0.5


def _one_sample(field: Field, choice: AxisChoice) -> list[int]:
    return [size if axis == choice.channel else 1 for axis, size in enumerate(field.shape)]


def _automatic(field: Field, choice: AxisChoice) -> list[int]:
    """Near-cubes along the smoothed axes, made of whole stored blocks where those are smaller."""
    sizes = _one_sample(field, choice)
    batch = [at for at in range(field.ndim) if at not in (*choice.smoothed, choice.channel)]
    for group in sorted(choice.smoothed, reverse=True), batch[::-1]:
        while growing := [at for at in group if sizes[at] < field.shape[at]]:
            if 2 * math.prod(sizes) > CHUNK_SAMPLES:
                break
            axis = min(growing, key=lambda at: sizes[at])
            sizes[axis] = min(2 * sizes[axis], field.shape[axis])
    return [
        size if size == length or block > size else size // block * block
        for size, length, block in zip(sizes, field.shape, field.blocks or sizes, strict=True)
    ]


def chunk_shape(field: Field, choice: AxisChoice, stated: Sequence[int] | None) -> tuple[int, ...]:
    if stated is None:
        return tuple(_automatic(field, choice))
    if min(stated) < 1 or len(stated) not in (1, field.ndim):
        raise Refusal(f"--chunks needs one size above zero, or one for each of {field.ndim} axes")
    if len(stated) == 1:
        least = _one_sample(field, choice)
        stated = [stated[0] if at in choice.smoothed else size for at, size in enumerate(least)]
    return tuple(map(min, stated, field.shape))


def lazy(field: Field, chunks: tuple[int, ...]) -> "dask.array.Array":
    import dask.array

    meta = (np.ma.empty if field.masked else np.empty)((0,) * field.ndim, field.dtype)
    return dask.array.from_array(field, chunks, name=False, asarray=False, fancy=False, meta=meta)


def store(values: Values, target: "Mapped | zarr.Array") -> None:
    """Chunks must not share one of the target's own blocks: they are written without a lock."""
    if isinstance(values, np.ndarray):
        target[...] = values
    else:
        values.store(target, lock=False)


def _abandoned_tasks(dask_worker: "distributed.Worker") -> int:
    return sum(task.state == "cancelled" for task in dask_worker.state.executing)


@contextlib.contextmanager
def _cluster(address: str) -> Iterator[None]:
    import distributed

    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS)
    except OSError as error:
        raise Refusal(f"no Dask scheduler answers at {address}") from error
    with client:
        try:
            yield
        except BaseException:
            logging.getLogger("asyncio").disabled = True  # it would log the client's broken waits
            # A worker cannot stop a task that has begun, which would bring a removed draft back.
            with contextlib.suppress(OSError):
                time.sleep(POLL_SECONDS)
                while any(client.run(_abandoned_tasks).values()):
                    time.sleep(POLL_SECONDS)
            raise


@contextlib.contextmanager
def scheduler(options: InputOptions, progress: bool) -> Iterator[None]:
    require("dask", "streaming a large file")
    if options.scheduler:
        with _cluster(options.scheduler):
            yield
        return
    import dask
    from dask.diagnostics import ProgressBar

    bar = ProgressBar(minimum=1, width=30, out=sys.stderr) if progress else contextlib.nullcontext()
    # Leaving the pool waits for running tasks, so none writes while the draft is being removed.
    pool = ThreadPoolExecutor(thread_count(options.threads))
    with pool, dask.config.set(scheduler="threads", pool=pool), bar:
        yield
