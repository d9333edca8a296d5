"""NumPy's .npy, memory-mapped."""

from pathlib import Path

import numpy as np
from numpy.lib.format import open_memmap

from besovfit._io import streaming
from besovfit._io.mapped import Mapped
from besovfit._io.options import Reading
from besovfit._io.source import FieldResult, Source, unnamed


def read(path: Path, reading: Reading) -> Source:
    array = open_memmap(path, "r")
    stored = Mapped(path, array.offset, array.dtype, array.shape, "F" if array.flags.fnc else "C")
    return Source([unnamed(stored)])


def write(path: Path, results: list[FieldResult], original: None) -> None:
    values = results[0].values
    if isinstance(values, np.ndarray):
        with path.open("wb") as file:  # given a path, np.save adds .npy to .NPY
            np.save(file, values)
    else:
        offset = open_memmap(path, "w+", values.dtype, values.shape).offset
        target = Mapped(path, offset, values.dtype, values.shape)
        target.reserve()
        streaming.store(values, target)
