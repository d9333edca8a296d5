"""Fields and their results under the CF conventions, which NetCDF files and Zarr groups share.

Variables are read undecoded, so that whatever is not denoised is written back as it was.
"""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

import numpy as np

from besovfit._data.labels.cf import angles, attributes, dimensions, features, measurements, packing
from besovfit._data.labels.cf.attributes import ACTUAL, MARKS, VALID, Step
from besovfit._data.labels.cf.features import Features
from besovfit._data.labels.cf.metadata import Attributes, Variable, Variables
from besovfit._data.labels.cf.packing import Packing
from besovfit._data.labels.parts import joined
from besovfit._data.labels.passing import Passed
from besovfit._io import selection
from besovfit._io.errors import Refusal
from besovfit._io.options import Reading
from besovfit._io.source import Field, FieldResult, Part, Role, Source, Values


class Group(NamedTuple):
    variables: Mapping[str, Variable]
    attrs: Attributes


Groups = Mapping[str, Group]  # by path, such as "/"
SPECTRAL = re.compile("wave_?(length|number)|lambda|energy|freq", re.IGNORECASE)


def role(name: str, attrs: Attributes) -> Role:
    return Role[dimensions.kind(name, attrs).upper()]


def settled(roles: list[Role], field: Field) -> tuple[Role, ...]:
    """Beside space, an axis of unknown meaning is a series. Beside time alone it is a batch, unless
    it has real coordinates, as wavelengths do, or a spectrum's name."""

    def of(axis: int) -> Role:
        if roles[axis] is not Role.UNKNOWN or {Role.SPACE, Role.TIME}.isdisjoint(roles):
            return roles[axis]
        if Role.SPACE in roles:
            return Role.SERIES
        if axis in field.coordinates and field.coordinates[axis].dtype.kind == "f":
            return Role.UNKNOWN
        return Role.SERIES if SPECTRAL.search(field.dims[axis]) else Role.OTHER

    return tuple(map(of, range(len(roles))))


def _role_beside(dim: str, coordinate: Variable | None, found: Features) -> Role:
    if dim in found.discrete:
        return Role.OTHER
    stated = role(dim, {} if coordinate is None else coordinate.attrs)
    if dim in found.ragged:  # a path, whatever its name
        return Role.SPACE if stated is Role.SPACE else Role.TIME
    return stated


def _field(name: str, variable: Variable, visible: Variables, found: Features) -> Field:
    dims, roles, numeric = tuple(variable.dims), [], {}
    for axis, (dim, size) in enumerate(zip(dims, variable.shape, strict=True)):
        x = found.ragged[dim].coordinate if dim in found.ragged else visible.get(dim)
        x = x if x is not None and x.shape == (size,) else None
        roles.append(_role_beside(dim, x, found))
        if x is not None and x.dtype.kind in "iuf":
            numeric[axis] = x
    field = Field(name, variable, dims, (), attrs=variable.attrs)
    field.packing = packing.of(variable.attrs, variable.dtype, variable.encoding.get("unwritten"))
    for axis, x in numeric.items():
        field.locate(axis, dimensions.positions(x), dims[axis], x.attrs)
    if variable.dtype.kind != "c":
        own_name, lowest = PurePosixPath(name).name, field.packing.limits[0]
        field.circle = angles.circle(own_name, variable.attrs, lowest, Packing())
    field.roles = settled(roles, field)
    field.blocks = variable.encoding.get("chunksizes") or variable.encoding.get("chunks")
    field.units = {axis: unit for axis, x in numeric.items() if (unit := dimensions.unit(x))}
    return field


def _scope(groups: Groups, group: str) -> tuple[Variables, Features]:
    """The variables that a group sees: its own, and those of the groups above it (2.7)."""
    path = PurePosixPath(group)
    chain = [groups[str(above)] for above in (*reversed(path.parents), path)]
    visible: Variables = {name: v for each in chain for name, v in each.variables.items()}
    try:
        return visible, features.of(visible, {k: v for c in chain for k, v in c.attrs.items()})
    except ValueError as error:
        raise Refusal(str(error)) from None


def _split(field: Field, found: Features, is_named: bool) -> Iterator[Field]:
    """A ragged array is read at once, and each of its stations becomes a field."""
    axis = next((axis for axis, dim in enumerate(field.dims) if dim in found.ragged), None)
    if axis is None:
        yield field
        return
    ragged, values = found.ragged[field.dims[axis]], field[...]
    low, high = field.packing.limits
    limits = Packing(valid=(low, high))  # which results are clipped to
    for instance, samples in ragged.observed(values, axis).items():
        # --variables chooses fields by the name of their variable.
        name = field.name if is_named else f"{field.name} ({ragged.instances} {instance})"
        along = {at: x[samples] if at == axis else x for at, x in field.coordinates.items()}
        own, part = np.take(values, samples, axis), Part(field, axis, samples)
        station = Field(name, own, field.dims, field.roles, limits, coordinates=along, part=part)
        station.circle = field.circle
        yield station


def _idle(field: Field, stated: Sequence[str]) -> str | None:
    """Why there is nothing to smooth it along, if so."""
    if 0 in field.shape:
        return "empty"
    along = {role for role, size in zip(field.roles, field.shape, strict=True) if size > 1}
    has_axes = (stated and field.has_axes(stated)) or along - {Role.OTHER, Role.CHANNEL}
    return None if has_axes else "not along space or time"


def _numeric(groups: Groups) -> Iterator[tuple[Field, Features]]:
    """Every numeric variable but the axes."""
    for group, dataset in groups.items():
        visible, found = _scope(groups, group)
        for name, variable in dataset.variables.items():
            if variable.dtype.kind in "biufc" and tuple(variable.dims) != (name,):
                yield _field(f"{group}/{name}".lstrip("/"), variable, visible, found), found


def _not_measured(groups: Groups, fields: list[Field], axes: Sequence[str]) -> Passed:
    every: Variables = {
        f"{group}/{name}".lstrip("/"): variable
        for group, dataset in groups.items()
        for name, variable in dataset.variables.items()
    }
    idle: Passed = {field.name: reason for field in fields if (reason := _idle(field, axes))}
    return idle | measurements.reasons(every, [field.name for field in fields], idle)


def source(groups: Groups, named: Sequence[str], original: object, reading: Reading) -> Source:
    """The measurements, or the variables that are `named`. Names are paths."""
    numeric = list(_numeric(groups))
    fields = [field for field, _ in numeric]
    result = Source([], original)
    if named:
        known = [field.name for field in fields]
        result.passed = selection.not_named(known, named, f"it has {', '.join(known)}")
    else:
        result.passed = _not_measured(groups, fields, reading.options.axes)
    for field, found in numeric:
        if field.name in result.passed:
            continue
        if reading.recipe.spacing:  # which has no unit
            field.units = {}
        parts = list(_split(field, found, bool(named)))
        result.fields += parts
        result.passed |= {} if parts else {field.name: "all gaps"}
    return result


def whole(results: list[FieldResult]) -> list[FieldResult]:
    """One result for each variable: the stations of a ragged array are put together again."""
    done = [result for result in results if not result.field.part]
    by_name: dict[str, list[tuple[Part, FieldResult]]] = {}
    for result in results:
        if part := result.field.part:
            by_name.setdefault(part.whole.name, []).append((part, result))
    for pairs in by_name.values():
        (first, result), parts = pairs[0], [np.asarray(result.values) for _, result in pairs]
        samples = [part.samples for part, _ in pairs]
        values = joined(parts, samples, first.axis, first.whole[...], bool(result.orders))
        if not isinstance(result.values, np.ndarray):  # a streamed run's results are all lazy
            import dask.array

            values = dask.array.from_array(values, name=False)
        done.append(FieldResult(first.whole, values, result.orders))
    return done


def stored_attributes(result: FieldResult) -> Attributes:
    """The attributes of a variable that now holds this result, unpacked. A result that is yet to
    be computed has no actual range."""
    field, values, old = result.field, result.values, result.field.attrs
    if result.orders:
        steps = [Step(field.dims[at], k, field.units.get(at)) for at, k in result.orders.items()]
        new = attributes.of_derivative(old, field.name, steps)
    else:
        new = attributes.unpacked(old)
        if values.dtype.kind == "f":
            new |= attributes.ranges(old, VALID, field.packing.limits, values.dtype)
        if ACTUAL & {*old} and isinstance(values, np.ndarray):
            new |= attributes.ranges(old, ACTUAL, attributes.extremes(values), values.dtype)
    if values.dtype.kind == "f":
        mark = values.dtype.type(next(iter(field.packing.missing), math.nan))
        new |= {key: mark for key in old if key in MARKS}
    return new


def stored_values(result: FieldResult) -> Values:
    """The values, with the input's own mark in the gaps if it states one."""
    field, values = result.field, result.values
    if not (MARKS & {*field.attrs} and field.packing.missing) or values.dtype.kind != "f":
        return values
    mark = values.dtype.type(field.packing.missing[0])
    # A result that equals the mark would be read as a gap, so it moves by one rounding step.
    beside = np.nextafter(mark, type(mark)(mark == 0))
    return np.where(np.isnan(values), mark, np.where(values == mark, beside, values))
