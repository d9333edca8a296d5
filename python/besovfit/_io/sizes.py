"""Whether samples fit in memory and on the disk."""

import errno
import math
import os
import shutil
from pathlib import Path

import numpy as np
import psutil

from besovfit._data import cgroups
from besovfit._data.labels.cf.packing import floating
from besovfit._io.source import Field


def memory() -> int:
    """The machine's bytes, or those of the container or batch job."""
    return int(min(psutil.virtual_memory().total, cgroups.memory()))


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
