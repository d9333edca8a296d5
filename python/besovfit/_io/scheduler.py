"""The threads or the cluster that a streamed file is computed on."""

import contextlib
import logging
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from besovfit._data.threads import thread_count
from besovfit._io.errors import Refusal, require
from besovfit._io.options import Streaming

# A scheduler that has not answered in this many seconds is not there.
CONNECT_SECONDS = 10
# Long enough for workers to hear that their tasks are no longer wanted.
POLL_SECONDS = 0.5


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
def running(options: Streaming, progress: bool) -> Iterator[None]:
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
