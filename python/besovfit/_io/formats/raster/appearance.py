"""Samples that show the right picture only with their tags, on their way to another format."""

import dataclasses
from dataclasses import dataclass

import numpy as np

from besovfit._data.arrays import Array
from besovfit._io.errors import Refusal
from besovfit._io.source import Field, Role, read_once

# Formats that are looked at as pictures. The others hold bare numbers, and get the stored ones.
PICTURES = "png", "nifti", "tiff"
# TIFF 6.0, Orientation: the stored axes that run backwards. From 5 on, rows are columns too.
REVERSED = {2: "x", 3: "xy", 4: "y", 5: "", 6: "y", 7: "xy", 8: "x"}


@dataclass(frozen=True)
class Appearance:
    orientation: int = 1
    colours: str = ""  # their name, unless they are grey or RGB
    white_is_zero: bool = False
    premultiplied: bool = False
    full: int | None = None  # the largest sample, if the values are unsigned samples

    def in_words(self) -> str:
        facts = {
            f"its orientation is {self.orientation}": self.orientation in REVERSED,
            f"its colours are {self.colours}": self.colours,
            "0 is white": self.white_is_zero,
            "its colours are multiplied by alpha": self.premultiplied,
        }
        return " and ".join(fact for fact, holds in facts.items() if holds)


def _plain_colours(field: Field, appearance: Appearance) -> Array:
    values = field[...]
    if appearance.full is None or not (appearance.white_is_zero or appearance.premultiplied):
        return values
    values = values.copy()
    samples = np.ma.getdata(values)
    axes = [axis for axis, role in enumerate(field.roles) if role is Role.CHANNEL]
    bands = np.moveaxis(samples, axes[-1], 0) if axes else samples[np.newaxis]
    for band in (band for index, band in enumerate(bands) if index != field.alpha):
        shown = band.astype(np.float64)
        if appearance.premultiplied:
            shown *= appearance.full / np.maximum(bands[field.alpha], 1.0)
            shown = np.minimum(shown if band.dtype.kind == "f" else np.rint(shown), appearance.full)
        band[...] = appearance.full - shown if appearance.white_is_zero else shown
    return values


def _converted(field: Field, appearance: Appearance) -> Field:
    backwards = REVERSED.get(appearance.orientation, "")
    index = tuple(slice(None, None, -1 if dim in backwards else 1) for dim in field.dims)
    order = list(range(field.ndim))
    if appearance.orientation in range(5, 9):
        y, x = field.dims.index("y"), field.dims.index("x")
        order[y], order[x] = x, y

    def read() -> Array:
        return _plain_colours(field, appearance)[index].transpose(order)

    stored = read_once(tuple(field.shape[axis] for axis in order), field.dtype, read)
    steps = {order[axis]: step for axis, step in field.steps.items()}
    return dataclasses.replace(field, stored=stored, steps=steps)


def carried(field: Field, appearance: Appearance, target: str, notes: list[str]) -> Field:
    """The field for the format `target`, which is not the one that it was read from."""
    facts = appearance.in_words()
    if not facts:
        return field
    if target not in PICTURES:
        notes.append(f"the samples are as stored: {facts}")
        return field
    needs_range = appearance.white_is_zero or appearance.premultiplied
    if appearance.colours or (needs_range and appearance.full is None):
        raise Refusal(f"{facts}, which only TIFF can say: write .tif, or .npy for the bare samples")
    notes.append(f"converted, as {facts}")
    return _converted(field, appearance)
