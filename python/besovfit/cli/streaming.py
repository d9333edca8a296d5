"""Files larger than memory: when to stream, in which chunks, and on which Dask scheduler."""

import contextlib
import errno
import logging
import math
import os
import shutil
import sys
import time
from argparse import Namespace
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from besovfit._data import cgroups as _cgroups
from besovfit._data.labels.cf.packing import floating
from besovfit._data.threads import thread_count
from besovfit.cli.axes import Choice
from besovfit.cli.errors import Refusal, require
from besovfit.cli.source import Field

# 256^3 samples: halos are a small share of that, and a thread's arrays a few hundred megabytes.
CHUNK_SAMPLES = 2**24
# A scheduler that has not answered in this many seconds is not there.
CONNECT_SECONDS = 10
# Long enough for workers to hear that their tasks are no longer wanted.
POLL_SECONDS = 0.5


def memory() -> int:
    """The machine's bytes, or its control group's. Windows has no sysconf, and counts as 8 GiB."""
    if sys.platform == "win32":
        return 2**33
    total = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return int(min(total, _cgroups.memory()))


def output_bytes(fields: list[Field], dtype: str | None = None) -> int:
    return sum(math.prod(f.shape) * np.dtype(dtype or floating(f.dtype)).itemsize for f in fields)


def fits(fields: list[Field], dtype: str | None = None) -> bool:
    """Input, output and one working copy must leave a quarter of the memory free."""
    return 4 * max(output_bytes(fields), output_bytes(fields, dtype)) <= memory()


def in_words(size: int) -> str:
    units = "bytes", "KiB", "MiB", "GiB", "TiB"
    power = min(max(size.bit_length() - 1, 0) // 10, len(units) - 1)
    return f"{size / 1024**power:,.{min(power, 1)}f} {units[power]}"


def check_room(size: int, folder: Path) -> None:
    free = shutil.disk_usage(folder).free
    if size > free:
        lack = f"the input declares samples that take {in_words(size)}; {in_words(free)} are free"
        raise OSError(errno.ENOSPC, f"{os.strerror(errno.ENOSPC)}: {lack}")


def asked(options: Namespace) -> bool:
    return bool(options.chunks or options.scheduler)


def _automatic(field: Field, choice: Choice) -> list[int]:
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


def chunk_shape(field: Field, choice: Choice, stated: list[int] | None) -> tuple[int, ...]:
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


def _abandoned_tasks(dask_worker: Any) -> int:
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
def scheduler(options: Namespace, progress: bool = False) -> Iterator[None]:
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
