"""How many threads a call uses, and who hears of their progress."""

import contextlib
import functools
import math
import sys
from collections.abc import Callable, Iterator
from typing import NamedTuple

from besovfit import _core
from besovfit._data import cgroups, checks

# More than this is a slip, and OpenMP aborts the process when it cannot start its threads.
MAX_THREADS = 1024

Progress = bool | Callable[[float], object]
Advance = Callable[[float], None]


class Workers(NamedTuple):
    threads: int = 1
    progress: Advance | None = None  # told how many more samples are finished

    def share(self, fraction: float) -> "Workers":
        """For one of several passes over the same samples, which counts for this much of them."""
        progress = self.progress
        if progress is None or fraction == 1:
            return self
        return Workers(self.threads, lambda samples: progress(fraction * samples))


@functools.cache
def _container_quota() -> int:
    """The processors that a container or batch job may keep busy, which OpenMP does not look at."""
    return math.ceil(min(cgroups.processors(), MAX_THREADS))


def thread_count(threads: int | None) -> int:
    if threads is None:
        return min(_core.available_threads(), _container_quota())
    return checks.integer(threads, "threads", 1, MAX_THREADS)


def _draw(fraction: float) -> None:
    print(f"\r[{'#' * int(30 * fraction):30}] {fraction:4.0%}", end="", file=sys.stderr, flush=True)


def counting(progress: Progress, total: int) -> contextlib.AbstractContextManager[Advance | None]:
    """Gives a function to tell of each further amount of work, or None if nobody listens."""
    return _counting(progress, total) if progress else contextlib.nullcontext()


@contextlib.contextmanager
def _counting(progress: Progress, total: int) -> Iterator[Advance]:
    show = progress if callable(progress) else _draw
    done = 0.0

    def advance(amount: float) -> None:
        nonlocal done
        before, done = done, done + amount
        if 1000 * done // total > 1000 * before // total:
            show(min(done / total, 1.0))

    try:
        show(0.0)
        yield advance
    finally:
        if show is _draw:
            print(file=sys.stderr)
