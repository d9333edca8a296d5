"""A noise in plain words."""

import itertools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from besovfit import _core
from besovfit._data.arrays import Array, Shape

MOST_ITEMS = 6  # that are described one by one
LINE_LENGTH = 90
LEAST_NAMED_TAILS = 0.05  # the standard error of the excess kurtosis of 10,000 Gaussian samples
NONE_FOUND = (
    "The noise level is zero, or none could be found, so nothing is removed. A blind estimate "
    f"needs {_core.fewest_for_a_level} samples, and noise that can be told from the signal."
)


class OneItem(NamedTuple):
    """The fields of a `Noise` that are put into words."""

    sigma: float
    gain: float
    offset: float
    speckle: float
    tails: float
    rounding: float
    rician: bool
    correlation: Array | None
    field: Array | None
    profile: Array | None
    flat: Array | None


def wrapped(text: str, indent: str = "") -> str:
    import textwrap  # which a call that prints nothing need not wait for

    return textwrap.fill(text, LINE_LENGTH, subsequent_indent=indent)


def _of_neighbours(lags: Array) -> str:
    steps = np.eye(lags.ndim, dtype=int)
    nearest = [lags[tuple(step)] if n > 1 else 0 for step, n in zip(steps, lags.shape, strict=True)]
    text = f"Neighbours have a correlation of {', '.join(f'{c:.2f}' for c in nearest)}"
    return text + (" along the axes" if lags.ndim > 1 else "")


def _of_level(noise: OneItem) -> str:
    colour, side = "White" if noise.correlation is None else "Correlated", "above"
    text = f"{colour} {'Rician ' * noise.rician}noise of standard deviation {noise.sigma:.3g}"
    if noise.profile is not None:
        text += " times a profile over the samples"
    if noise.rician:
        text += " in each part of the complex signal"
    if noise.gain or noise.speckle:
        text += f" at a signal of {noise.offset:.4g}"
    if noise.gain:
        side = "above" if noise.gain > 0 else "below"
        text += (
            f", whose variance grows by {abs(noise.gain):.3g} for each unit of signal {side} that"
        )
    if noise.speckle:
        text += f", with speckle of {100 * noise.speckle:.3g}% of the signal {side} that"
    return text


def of_one(noise: OneItem) -> str:
    if not (noise.sigma or noise.gain or noise.speckle):
        return NONE_FOUND
    sentences = [_of_level(noise)]
    if noise.field is not None and (noise.field != 1).any():
        low, high = noise.field.min(), noise.field.max()
        sentences.append(f"From place to place it is {low:.3g} to {high:.3g} times that")
    if noise.correlation is not None:
        sentences.append(_of_neighbours(noise.correlation))
    if noise.rician:
        sentences.append("The samples are magnitudes, and the bias of their noise floor is removed")
    if noise.tails >= LEAST_NAMED_TAILS:
        sentences.append(f"It has heavy tails, with an excess kurtosis of {noise.tails:.2g}")
    if noise.rounding:
        sentences.append(f"The signal is slow, and was rounded to steps of {noise.rounding:.3g}")
    flat = [] if noise.flat is None else [f"{x:.6g}" for x in noise.flat if not np.isnan(x)]
    if flat:
        sentences.append(f"Areas at exactly {' or '.join(flat)} have none")
    return ". ".join(sentences) + "."


def of_items(sigma: Array, describe: Callable[[Shape], str], is_joint: bool) -> str:
    sizes = " x ".join(str(size) for size in sigma.shape if size > 1)
    lines = [f"Noise in each of {sizes} channels or items:" if sizes else "Noise in the one item:"]
    for index in itertools.islice(np.ndindex(sigma.shape), MOST_ITEMS):
        lines.append(wrapped(f"  {list(index)} {describe(index)}", "      "))
    if sigma.size > MOST_ITEMS:
        lines.append(f"  ... sigma runs from {sigma.min():.3g} to {sigma.max():.3g}.")
    if is_joint:
        lines.append("The channels vary together, and are denoised jointly.")
    return "\n".join(lines)
