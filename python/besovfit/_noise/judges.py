"""Reads the networks that `training/fit_noise.py` fitted: one for each number of a leaf's axes."""

import functools
from pathlib import Path

import numpy as np

from besovfit import _core

FOLDER = Path(__file__).parent / "fitted"


@functools.cache
def judge(axes: int) -> _core.Judge:
    """A file is one NumPy record, with the fields of Judge in cpp/noise/judge.hpp."""
    record = np.load(FOLDER / f"judge-{axes}.npy")
    layers = [record[name] for name in record.dtype.names if name.startswith("layer")]
    return _core.Judge(layers=layers, atoms=record["atoms"], spectra=record["spectra"])
