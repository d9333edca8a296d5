"""How many threads a call uses."""

import functools
import math
from pathlib import Path

from besovfit import _checks, _core

# More than this is a slip, and OpenMP aborts the process when it cannot start its threads.
MAX_THREADS = 1024


@functools.cache
def _container_quota() -> int:
    """The processors that a container may keep busy, which OpenMP does not look at."""
    try:
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        return math.ceil(int(quota) / int(period))
    except (OSError, ValueError):  # no control group, or a quota of "max"
        return MAX_THREADS


def thread_count(threads: int | None) -> int:
    if threads is None:
        return min(_core.available_threads(), _container_quota())
    return _checks.integer(threads, "threads", 1, MAX_THREADS)
