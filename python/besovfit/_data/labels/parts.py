"""Some of the samples along an axis, such as one station's or those that have an x, and back."""

import math
from dataclasses import replace

import numpy as np

from besovfit._data.arrays import Array
from besovfit._data.request import NoiseModel, Request


def taken(bare: Request, axis: int, index: Array) -> Request:
    sigma, coordinates = bare.sigma, list(bare.coordinates)
    # A sigma is broadcast, so its axes are counted from the last.
    sigma_axis = axis - bare.y.ndim + (0 if isinstance(sigma, NoiseModel) else np.ndim(sigma))
    if sigma_axis >= 0 and np.shape(sigma)[sigma_axis] == bare.y.shape[axis]:
        sigma = np.take(sigma, index, sigma_axis)
    if coordinates[axis] is not None:
        coordinates[axis] = coordinates[axis][index]
    y = np.take(bare.y, index, axis)
    return replace(bare, y=y, sigma=sigma, coordinates=tuple(coordinates))


def joined(
    parts: list[Array], samples: list[Array], axis: int, whole: Array, is_derivative: bool
) -> Array:
    """One array from the results for these samples of the `whole`. Its other samples stay as they
    are, and have no derivative."""
    rest = np.setdiff1d(np.arange(whole.shape[axis]), np.concatenate(samples), assume_unique=True)
    if rest.size:
        kept, dtype = np.take(whole, rest, axis), parts[0].dtype
        kept = kept * math.nan if is_derivative else kept
        if dtype.kind in "iu" and np.isnan(kept).any():
            raise ValueError(f"y has samples without a result, which {dtype} cannot hold")
        parts = [*parts, (np.rint(kept) if dtype.kind in "iu" else kept).astype(dtype)]
    order = np.argsort(np.concatenate([*samples, rest]), kind="stable")
    return np.take(np.concatenate(parts, axis), order, axis)
