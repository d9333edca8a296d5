"""The fields of a `Noise` that hold a table for each item, and noises put together from parts."""

import math
from collections.abc import Sequence

import numpy as np

from besovfit._data.arrays import Array, Shape
from besovfit._noise.blind import NEUTRAL, plain_tables
from besovfit._noise.fields import NUMBERS
from besovfit._noise.model import Noise, unchecked

Places = tuple[int | slice | Array, ...]  # among the items


def neutral(name: str, items: Shape, shape: Sequence[int]) -> Array:
    return plain_tables(items, shape, NEUTRAL[name])


def _on_cells(fields: Array, counts: Shape) -> Array:
    """Of a run of items, at the centres of other cells. The squares are interpolated."""
    for axis, count in enumerate(counts, 1):
        if (n := fields.shape[axis]) != count:
            places = (np.arange(count) + 0.5) * n / count - 0.5
            weights = np.array([np.interp(places, np.arange(n), unit) for unit in np.eye(n)])
            fields = np.moveaxis(np.sqrt(np.moveaxis(fields, axis, -1) ** 2 @ weights), -1, axis)
    return fields


def stacked(noises: Sequence[tuple[Places, Noise]], items: Shape) -> Noise:
    """From the noises of some runs of the items, where the later ones hold. Others have none."""

    def present(name: str) -> list[Array]:
        return [each for _, noise in noises if (each := getattr(noise, name)) is not None]

    values = {name: np.zeros(items) for name in NUMBERS}
    if present("typical_signal"):
        values["typical_signal"] = np.zeros(items)
    if present("flat"):
        values["flat"] = np.full((*items, 2), math.nan)
    for name in NEUTRAL:
        if tables := present(name):
            values[name] = neutral(name, items, np.max([each.shape[1:] for each in tables], 0))
    for index, noise in noises:
        for name, array in values.items():
            value = getattr(noise, name)
            if name in NEUTRAL:
                array[index] = neutral(name, (), array.shape[len(items) :])
            if value is not None and name == "field":
                array[index] = _on_cells(value, array.shape[len(items) :])
            elif value is not None:
                array[(*index, *map(slice, value.shape[1:]))] = value
    return unchecked(**values)
