"""Where a field's samples lie, as the library takes it."""

from dataclasses import replace

import numpy as np

from besovfit._data.arrays import Array
from besovfit._data.coordinates import is_gapless
from besovfit._data.labels import longitudes, runs
from besovfit._data.layout import resolve
from besovfit._data.request import Request
from besovfit._data.samples import spacings
from besovfit._io.errors import Refusal
from besovfit._io.options import Reading
from besovfit._io.source import AxisChoice, Field, Role, Values
from besovfit.cli import axes


def _coordinates(field: Field, axis: int) -> Array | None:
    x = field.coordinates.get(axis)
    if x is None and axis in field.longitudes and axis in field.steps:
        return field.steps[axis] * np.arange(field.shape[axis])
    return x


def _is_blank(field: Field, axis: int, x: Array) -> bool:
    """Frames often have no true times: all are zero, or some were never written."""
    is_frames = Role.SPACE in field.roles and field.roles[axis] is not Role.SPACE
    return is_frames and x.size > 1 and not (np.isfinite(x).all() and np.ptp(x))


def _step(field: Field, axis: int, order: int, is_even: bool) -> float | None:
    """None where the coordinates count."""
    x = field.coordinates.get(axis)
    if x is None:
        return field.steps.get(axis, 1.0)
    if not order:
        return 1.0 if is_even or _is_blank(field, axis, x) else None
    if is_even and not is_gapless(x):
        raise Refusal(
            f"the coordinates of {field.dims[axis]!r} are not even, so with --even the derivative "
            "would have the wrong size: leave that out, or state a step with --spacing"
        )
    return None


def _check_runs(field: Field, samples: Values, axis: int, x: Array) -> None:
    """A table's reader has done so, as it knows of lines."""
    if not field.labels and (found := runs.find(x, runs.lines(samples, axis))):
        raise Refusal(
            f"{found.in_words(repr(field.dims[axis]), f'at index {found.row}')}: pass --even to "
            "take the samples as they come"
        )


def request(field: Field, samples: Values, choice: AxisChoice, reading: Reading) -> Request:
    """Without a sigma. Its `spacing` has an entry for each smoothed axis."""
    recipe, smoothed = reading.recipe, choice.smoothed
    orders = recipe.derivative or [0] * len(smoothed)
    if len(orders) != len(smoothed):
        along = ", ".join(field.dims[at] for at in smoothed)
        example = ",".join("0" * (len(smoothed) - 1) + "1")
        raise Refusal(
            f"--derivative needs one order for each of the smoothed axes ({along}), as in "
            f"--derivative {example} for the slope along the last"
        )
    steps: list[float | None] = [*(recipe.spacing or ())]
    steps *= len(smoothed) if len(steps) == 1 else 1
    pairs = zip(smoothed, orders, strict=True)
    steps = steps or [_step(field, axis, order, reading.options.even) for axis, order in pairs]
    bare = Request(
        samples,
        None,
        *choice,
        orders if recipe.derivative else None,
        steps,
        axes.periodic(field, choice, recipe.periodic),
        field.dims if len({*field.dims}) == field.ndim else (),
        tuple(_coordinates(field, axis) for axis in range(field.ndim)),
        field.circle,
    )
    layout = resolve(samples.shape, *choice)
    known = [axis for axis in field.longitudes if bare.coordinates[axis] is not None]
    bare = longitudes.closing(bare, layout, known)
    spacing = dict(zip(layout.smoothed, spacings(bare, layout), strict=True))
    for axis in (axis for axis in smoothed if spacing[axis] is None):
        spacing[axis] = bare.coordinates[axis]
        _check_runs(field, samples, axis, field.coordinates[axis])
    return replace(bare, spacing=spacing)
