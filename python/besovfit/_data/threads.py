"""How many threads a call uses, and who hears of their progress."""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

from besovfit import _core
from besovfit._data import cgroups, checks

# More than this is a slip, and OpenMP aborts the process when it cannot start its threads.
MAX_THREADS = 1024


class Workers(NamedTuple):
    threads: int = 1
    progress: Callable[[float], None] | None = None  # told how many more samples are finished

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
