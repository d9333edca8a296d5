"""The noise of magnitudes, as in MRI. cpp/passes/rician.hpp has its law."""

import numpy as np

from besovfit._data import lazy, passes
from besovfit._data.arrays import Array, is_lazy
from besovfit._noise.model import Noise, unchecked


def magnitudes_only(values: Array, threads: int = 1) -> Array:
    """Returns them, unless they cannot be magnitudes. Dask's check is lazy."""
    if values.dtype.kind == "c":
        raise TypeError(
            "Rician noise is that of magnitudes, and y is complex: denoise it without rician, "
            "and the magnitude of the result has no noise floor"
        )
    if values.dtype.kind == "u":
        return values
    if is_lazy(values):
        return lazy.blockwise(magnitudes_only, values.dtype, values)
    if -np.inf < (least := passes.scan(values, threads).low) < 0:  # infinity has its own error
        raise ValueError(
            f"Rician noise is that of magnitudes, and y has negative samples, such as {least:.6g}: "
            "mask a fill value, and clip at 0 what interpolation has left"
        )
    return values


def as_additive(noise: Noise) -> Noise:
    """What the engine is told. It is right under a strong signal, and a bound near the floor."""
    return unchecked(**vars(noise) | {"rician": False})
