"""Channels that are denoised together: whether they are, and what their rotation must spare."""

import math
from dataclasses import dataclass

import numpy as np

from besovfit import _core
from besovfit._data.arrays import Array
from besovfit._denoise import engine as _engine
from besovfit._denoise.engine import ItemNoise, Method
from besovfit._noise import channels as _channels
from besovfit._noise import ranges as _ranges
from besovfit._noise import stated as _sigma
from besovfit._noise.channels import Stabiliser
from besovfit._noise.excerpt import Sample
from besovfit._noise.model import Noise
from besovfit._noise.ranges import usual_only


def _rotatable(laws: Array) -> list[Array]:
    """The limits of each channel's usual and tame samples, narrowed so that none overflows in units
    of the noise, however small the data's own units are."""
    unit = laws[..., _engine.UNIT]
    with np.errstate(over="ignore"):
        reach = np.where(unit > 0, _channels.FARTHEST * unit, math.inf)[..., None]
    return [each.clip(-reach, reach) for each in _ranges.limits(laws[..., _engine.RANGE], unit)]


@dataclass(frozen=True)
class Joint:
    stabiliser: Stabiliser
    matrix: Array
    noise: ItemNoise  # of the components
    is_estimate: bool  # and no derivative

    def rotated(self, samples: Array, laws: Array, dtype: type) -> tuple[Array, Array | None]:
        """The components, and where some channel is unusual. There a rotation and its inverse would
        leave a huge sample's rounding in the other channels. Wild samples become gaps."""
        result: Array = np.empty(samples.shape, dtype)
        usual, tame = _rotatable(laws)
        unusual, each = None, tuple(range(1, samples.ndim))
        for piece in _channels.pieces(samples):
            values: Array = samples[piece].astype(dtype, order="C")
            extremes = np.stack([np.fmin.reduce(values, each), np.fmax.reduce(values, each)], -1)
            if np.isinf(extremes).any():
                raise _core.NotFinite
            if _ranges.beyond(extremes, usual).any():
                unusual = np.zeros(samples.shape[1:], bool) if unusual is None else unusual
                unusual[piece[1:]] = _ranges.beyond(values, usual).any(axis=0)
                values[_ranges.beyond(values, tame)] = math.nan
            result[piece] = _channels.multiply(self.matrix, self.stabiliser.forward(values))
        return result, unusual


def of(sample: Sample, ranges: Array, noise: Noise | Sample, method: Method) -> Joint | None:
    law = noise if isinstance(noise, Noise) else None
    stabiliser = Stabiliser.of(law, sample.items[0])
    if method.nu and stabiliser.gains.any():
        return None  # the square root does not commute with a derivative
    levels = _sigma.typical_level(noise, sample, ranges)
    known = None if law is None else law._components
    if known and np.isnan(known.rotation).any():
        return None
    if known and np.array_equal(known.rotation.any(axis=0), levels > 0):
        matrix, own = _channels.whitening(known.rotation, stabiliser, levels), known.noise
    else:
        rotation = _channels.rotation(usual_only(sample.leaves(), ranges), stabiliser, levels)
        if rotation is None:
            return None
        matrix = _channels.whitening(rotation, stabiliser, levels)
        own = _channels.implied_noise(matrix, levels, None if law is None else law.correlation)
    # Components have no wild samples left, and their noise is 1 or none.
    noises = _sigma.for_core(own, sample, np.broadcast_to(_ranges.UNKNOWN, ranges.shape))
    noises.laws[..., _engine.LEAST] = np.where(levels > 0, 1e-6, _sigma.negligible(sample, ranges))
    return Joint(stabiliser, matrix, noises, not method.nu)


def hold(values: Array, given: Array, flat: Array, sigma_map: Array | None) -> None:
    """What the core does for a lone item: samples at a flat value stay, and under a sigma map each
    stays within reach of its own noise."""
    for each in flat.T:
        if not np.isnan(each).all():
            np.copyto(values, given, where=given == each.reshape(-1, *[1] * (given.ndim - 1)))
    if sigma_map is not None:
        move = _core.farthest_move * sigma_map.astype(np.float64)
        np.fmin(np.fmax(values, given - move), given + move, out=values)
