"""What the components of channels inherit from a noise that was stated without them."""

import dataclasses

import numpy as np

from besovfit._data.arrays import Array
from besovfit._noise import channels
from besovfit._noise.excerpt import Excerpt
from besovfit._noise.model import Noise


def whitening_of(noise: Noise, excerpt: Excerpt, magnitudes: Array) -> channels.Whitening | None:
    """For the channels of one item. None if they are to be denoised one by one."""
    if noise.components is None and noise.speckle.any():  # which the square root does not even out
        return None
    found = channels.whitening(noise, excerpt, magnitudes)
    if found is None or (noise.components is not None and found.noise is noise.components.noise):
        return found
    if noise.field is None and not noise.tails.any() and not noise.rounding.any():
        return found
    units = np.where(noise.gain, 1, magnitudes["noise"])
    return found._replace(noise=_inherited(found.noise, noise, found.matrix * units, magnitudes))


def _inherited(components: Noise, noise: Noise, rotation: Array, magnitudes: Array) -> Noise:
    """Variances add up by the squares of the rotation, and so do the fourth cumulants by theirs."""
    shares, levels = rotation**2, magnitudes["noise"]
    steps = noise.rounding / np.where(levels > 0, levels, np.inf)
    field = noise.field
    if field is not None:
        scale = field.max() or 1.0
        field = scale * np.sqrt(np.tensordot(shares, (field / scale) ** 2, 1))
    tails, rounding = shares**2 @ noise.tails, np.sqrt(shares @ steps**2)
    return dataclasses.replace(components, tails=tails, rounding=rounding, field=field)
