"""A noise in plain words."""

import itertools
from collections.abc import Callable

import numpy as np

from besovfit._data.arrays import Array, Shape

MOST_ITEMS = 6  # that are described one by one
LINE_LENGTH = 90


def wrapped(text: str, indent: str = "") -> str:
    import textwrap  # which a call that prints nothing need not wait for

    return textwrap.fill(text, LINE_LENGTH, subsequent_indent=indent)


def _of_neighbours(lags: Array) -> str:
    steps = np.eye(lags.ndim, dtype=int)
    nearest = [lags[tuple(step)] if n > 1 else 0 for step, n in zip(steps, lags.shape, strict=True)]
    text = f". Neighbours have a correlation of {', '.join(f'{c:.2f}' for c in nearest)}"
    return text + (" along the axes" if lags.ndim > 1 else "")


def of_one(
    sigma: float, gain: float, offset: float, lags: Array | None, flat: Array | None, varies: bool
) -> str:
    if sigma == 0 and gain == 0:
        return "No noise."
    text = f"{'White' if lags is None else 'Correlated'} noise of standard deviation {sigma:.3g}"
    if varies:
        text += " times a profile over the samples"
    if gain:
        text += (
            f" at a signal of {offset:.4g}, whose variance grows by {abs(gain):.3g} "
            f"for each unit of signal {'above' if gain > 0 else 'below'} that"
        )
    if lags is not None:
        text += _of_neighbours(lags)
    values = [] if flat is None else [f"{value:.6g}" for value in flat if not np.isnan(value)]
    return text + (f". Areas at exactly {' or '.join(values)} have none." if values else ".")


def of_items(sigma: Array, describe: Callable[[Shape], str], is_joint: bool) -> str:
    lines = [f"Noise in each of {' x '.join(map(str, sigma.shape))} channels or items:"]
    for index in itertools.islice(np.ndindex(sigma.shape), MOST_ITEMS):
        lines.append(wrapped(f"  {list(index)} {describe(index)}", "      "))
    if sigma.size > MOST_ITEMS:
        lines.append(f"  ... sigma runs from {sigma.min():.3g} to {sigma.max():.3g}.")
    if is_joint:
        lines.append("The channels vary together, and are denoised jointly.")
    return "\n".join(lines)
