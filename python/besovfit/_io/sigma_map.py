"""A file of standard deviations: which of its arrays belongs to a field, and how it lies on it."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from besovfit._data.arrays import Array
from besovfit._data.labels.passing import listed
from besovfit._io import faults, formats, sizes
from besovfit._io.errors import Refusal, naming
from besovfit._io.options import InputOptions, Reading, Recipe, Target
from besovfit._io.selection import nothing_left
from besovfit._io.source import AxisChoice, Deferred, Field, Index, Role, Source, rearranged
from besovfit._noise.fields import broadcasts

# Coordinates that were stored in single precision, or printed, differ by this share of a step.
COORDINATE_TOLERANCE = 0.1


def check(path: Path) -> None:
    with naming(f"--sigma {path}"):
        if not path.exists():
            raise Refusal(
                "that is no number, and there is no such file. The name of a column or variable "
                "is not taken yet: save it as a file of its own"
            )
        formats.of_input(path)


def _whole(field: Field) -> Field:
    return field.part.whole if field.part else field


def _names(field: Field) -> Sequence[str]:
    return field.labels or [field.name]


def _options(kind: formats.Format, data: Field, options: InputOptions) -> InputOptions:
    """Those of the input, without the names that only it need have."""
    if kind is formats.TABLE and not data.labels and data.ndim > 1:
        return options._replace(axes=("row", "column"), x="none")  # a matrix
    x = options.x if (options.x or "").lower() == "none" else None
    return options._replace(axes=options.axes if data.labels else (), x=x)


def _read(path: Path, data: Field, wanted: set[str], reading: Reading) -> list[Field]:
    """Also what the readers pass over as no measurement, if it is error bars or is asked for."""
    kind, target = formats.of_input(path), Target(scratch=reading.target.scratch)
    if kind is formats.ZARR:
        reading.stack.enter_context(kind.module("tasks").leaving_no_task())
    reading.stack.enter_context(faults.watching(path, f"--sigma {path}"))

    def with_variables(names: Sequence[str]) -> Source:
        options = _options(kind, data, reading.options)._replace(variables=names)
        return kind.read(path, Reading(options, Recipe(sigma=path), target, reading.stack))

    source = with_variables(())
    passed = [(str(name), reason) for name, reason in source.passed.items()]
    if more := [name for name, why in passed if name.lower() in wanted or why == "error bars"]:
        known = [name for field in source.fields for name in _names(_whole(field))]
        source = with_variables([*known, *more])
    if not source.fields:
        raise nothing_left(source)
    if not kind.streams and not sizes.fits(source.fields):
        raise Refusal(f"it is too large for memory, and {kind.title} cannot be streamed")
    return list({field.name: field for field in map(_whole, source.fields)}.values())


def _places(wanted: Sequence[str], known: Sequence[str], others: set[str], what: str) -> list[int]:
    """By name, in any letter case. A single one serves all, unless it is named as one of the
    `others`, which are the data's names in lower case."""
    lower = [name.lower() for name in known]
    if len(known) == 1 and lower[0] not in others:
        return [0]
    if list(wanted) == list(known):
        return list(range(len(known)))
    for name in wanted:
        if name not in known and lower.count(name.lower()) != 1:
            lacking = f"none is named {name!r}" if name else "the data have no name to choose by"
            raise Refusal(f"it has the {what} {listed(known)}, and {lacking}")
    return [known.index(name) if name in known else lower.index(name.lower()) for name in wanted]


def _chosen(maps: list[Field], field: Field, names: set[str]) -> Field:
    table = maps[0]
    if not table.labels:
        (at,) = _places([field.name], [each.name for each in maps], names, "arrays")
        return maps[at]
    if not field.labels and field.ndim > 1 and len(table.labels) > 1:
        return table  # a matrix
    places = _places(_names(field), table.labels, names, "columns")
    labels = [table.labels[at] for at in places]
    return dataclasses.replace(
        table, name=listed(labels), stored=table[...][:, places], labels=labels
    )


def _axes(levels: Field, field: Field, choice: AxisChoice) -> list[int | None]:
    """For each of the field's axes, that of the levels which lies along it, if any."""
    every = range(levels.ndim)
    long = [axis for axis in every if levels.shape[axis] > 1]
    ways = [dict(zip(reversed(range(field.ndim)), reversed(every), strict=False))]
    for along in choice.smoothed, field.scene(choice):
        if len(long) == len(along):
            ways.append(dict(zip(sorted(along), long, strict=True)))
    is_named = Role.UNKNOWN not in (*levels.roles, *field.roles)
    if is_named and all(levels.dims[axis] in field.dims for axis in long):
        ways = [{field.dims.index(levels.dims[axis]): axis for axis in long}]
    for way in ways:
        axes = list(map(way.get, range(field.ndim)))
        shape = tuple(1 if axis is None else levels.shape[axis] for axis in axes)
        if set(long) <= set(axes) and broadcasts(shape, field.shape):
            return axes
    found, wanted = (
        f"{each.shape}" + f" along {', '.join(each.dims)}" * is_named for each in (levels, field)
    )
    raise Refusal(f"its shape {found} does not broadcast to that of the data, {wanted}")


def _check_coordinates(levels: Field, field: Field, axes: list[int | None]) -> None:
    """A map that runs the other way, or lies elsewhere, has the right shape too."""
    for axis, own in enumerate(axes):
        if own is None or levels.shape[own] == 1:
            continue
        x, theirs = levels.coordinates.get(own), field.coordinates.get(axis)
        if x is None or theirs is None or levels.units.get(own) != field.units.get(axis):
            continue
        slack = COORDINATE_TOLERANCE * np.ptp(theirs.astype(float)) / (theirs.size - 1)
        if (np.abs(x - theirs) > slack).any():
            raise Refusal(f"its coordinates along {field.dims[axis]!r} are not those of the data")


def _laid_on(levels: Field, field: Field, choice: AxisChoice, title: str) -> Field:
    axes = _axes(levels, field, choice)
    _check_coordinates(levels, field, axes)
    laid = rearranged(levels, axes)

    def piece(index: Index) -> Array:
        with naming(title):
            return np.ma.filled(laid[index].astype(dtype), np.nan)

    dtype = np.result_type(laid.dtype, np.float32)
    return Field(levels.name, Deferred(laid.shape, dtype, piece), field.dims, field.roles)


def read(
    path: Path, fields: Sequence[Field], choices: Sequence[AxisChoice], reading: Reading
) -> list[Field]:
    """For each field its levels, which have its axes, and along each its length or 1."""
    title = f"--sigma {path}"
    names = {name.lower() for each in fields for name in _names(_whole(each)) if name}
    with naming(title):
        maps = _read(path, fields[0], names, reading)
        laid = [
            _laid_on(_chosen(maps, whole, names), whole, choice, title)
            for whole, choice in zip(map(_whole, fields), choices, strict=True)
        ]
    held: dict[str, Array] = {}  # the stations of a ragged array share theirs
    for field, levels in zip(fields, laid, strict=True):
        if field.part or not formats.of_input(path).streams:
            if (name := _whole(field).name) not in held:
                held[name] = levels[...]
            levels.stored = held[name]
        if field.part and levels.shape[field.part.axis] > 1:
            levels.stored = np.take(levels[...], field.part.samples, field.part.axis)
    return laid
