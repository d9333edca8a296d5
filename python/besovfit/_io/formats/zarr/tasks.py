"""Zarr reads and writes many chunks at once, on an event loop and its threads. When one of them
fails or we are interrupted, the others go on, and would bring a removed draft back."""

import asyncio
import contextlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import zarr
from zarr.core.sync import sync


async def _use(pool: ThreadPoolExecutor) -> None:
    asyncio.get_running_loop().set_default_executor(pool)


async def _cancel() -> None:
    while tasks := asyncio.all_tasks() - {asyncio.current_task()}:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


@contextlib.contextmanager
def leaving_no_task() -> Iterator[None]:
    workers = zarr.config.get("threading.max_workers", None)
    # A cancelled task's thread runs to its end, and leaving a pool of our own waits for that.
    with ThreadPoolExecutor(workers) as pool:
        sync(_use(pool))
        try:
            yield
        finally:
            sync(_cancel())
            sync(_use(ThreadPoolExecutor(workers)))
