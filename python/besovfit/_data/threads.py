"""How many threads a call uses."""

import functools
import math

from besovfit import _core
from besovfit._data import cgroups as _cgroups
from besovfit._data import checks

# More than this is a slip, and OpenMP aborts the process when it cannot start its threads.
MAX_THREADS = 1024


@functools.cache
def _container_quota() -> int:
    """The processors that a container or batch job may keep busy, which OpenMP does not look at."""
    return math.ceil(min(_cgroups.processors(), MAX_THREADS))


def thread_count(threads: int | None) -> int:
    if threads is None:
        return min(_core.available_threads(), _container_quota())
    return checks.integer(threads, "threads", 1, MAX_THREADS)
