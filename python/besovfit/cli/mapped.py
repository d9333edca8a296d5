"""An uncompressed array in a file, read and written in pieces."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np


@dataclass(frozen=True)
class Mapped:
    """Each piece gets a mapping of its own, so finished pieces do not stay resident, and workers
    are sent the path in place of the data."""

    path: Path
    offset: int
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    order: Literal["C", "F"] = "C"

    def _open(self, mode: Literal["r", "r+"]) -> Any:
        return np.memmap(self.path, self.dtype, mode, self.offset, self.shape, self.order)

    def __getitem__(self, index: Any) -> Any:
        return self._open("r")[index]

    def __setitem__(self, index: Any, values: Any) -> None:
        self._open("r+")[index] = values
