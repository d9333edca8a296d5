"""Writes the fitted files that `besovfit._denoise.rules` reads."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from besovfit._denoise.rules import VERSION, Stage


def record(fields: Mapping[str, np.ndarray]) -> np.ndarray:
    record = np.empty((), [(name, array.dtype, array.shape) for name, array in fields.items()])
    for name, array in fields.items():
        record[name] = array
    return record


def write(path: Path, stages: Sequence[Stage], version: int = VERSION) -> None:
    parts = {"version": np.array(version, "<i8")}
    for number, stage in enumerate(stages):
        fields = {"kind": np.array(stage.kind.name), "shifts": np.array(stage.shifts, "<i8")}
        fields |= {name: np.array(array, "<f4") for name, array in stage.numbers.items()}
        parts[f"stage{number}"] = record(fields)
    np.save(path, record(parts))
