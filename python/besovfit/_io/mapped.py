"""An uncompressed array in a file, read and written in pieces."""

import math
import os
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from besovfit._data.arrays import Array
from besovfit._io.source import Index


@dataclass(frozen=True)
class Mapped:
    """Each piece gets a mapping of its own, so finished pieces do not stay resident, and workers
    are sent the path in place of the data."""

    path: Path
    offset: int
    dtype: np.dtype
    shape: tuple[int, ...]
    order: Literal["C", "F"] = "C"

    def opened(self, mode: Literal["r", "r+"]) -> Array:
        return np.memmap(self.path, self.dtype, mode, self.offset, self.shape, self.order)

    def reserve(self) -> None:
        """Takes the disk's space for writing. Under a map, a full disk would kill the process."""
        if sys.platform == "linux":
            with self.path.open("r+b") as file:
                size = math.prod(self.shape) * self.dtype.itemsize
                os.posix_fallocate(file.fileno(), self.offset, size)

    def __getitem__(self, index: Index) -> Array:
        return self.opened("r")[index]

    def __setitem__(self, index: Index, values: Array) -> None:
        self.opened("r+")[index] = values
