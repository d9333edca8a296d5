"""The fields of a file under the CF conventions, as NetCDF files and Zarr groups hold them.

Variables are read undecoded, so that whatever is not denoised is written back as it was.
"""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

import numpy as np

from besovfit._data.labels.cf import dimensions, features, measurements, packing
from besovfit._data.labels.cf.features import Features
from besovfit._data.labels.cf.metadata import Attributes, Variable, Variables
from besovfit._data.labels.cf.packing import Packing
from besovfit._data.labels.passing import Passed
from besovfit._io import selection
from besovfit._io.errors import Refusal
from besovfit._io.formats.cf.cf_results import FeatureField, VariableField
from besovfit._io.options import Reading
from besovfit._io.source import Field, Role, Source


class Group(NamedTuple):
    variables: Mapping[str, Variable]
    attrs: Attributes


Groups = Mapping[str, Group]  # by path, such as "/"


def role(name: str, attributes: Attributes) -> Role:
    return Role[dimensions.kind(name, attributes).upper()]


def settled(roles: list[Role], measured: set[int]) -> tuple[Role, ...]:
    """Beside space, an axis of unknown meaning is a batch. Beside time alone it is one too,
    unless it is among the `measured`, which have real coordinates, as wavelengths do."""

    def is_batch(axis: int) -> bool:
        is_beside = Role.SPACE in roles or (Role.TIME in roles and axis not in measured)
        return is_beside and roles[axis] is Role.UNKNOWN

    return tuple(Role.OTHER if is_batch(axis) else roles[axis] for axis in range(len(roles)))


def _role_beside(dim: str, coordinate: Variable | None, found: Features) -> Role:
    if dim in found.discrete:
        return Role.OTHER
    stated = role(dim, {} if coordinate is None else coordinate.attrs)
    if dim in found.ragged:  # a path, whatever its name
        return Role.SPACE if stated is Role.SPACE else Role.TIME
    return stated


def _field(name: str, variable: Variable, visible: Variables, found: Features) -> VariableField:
    dims, roles, numeric = tuple(variable.dims), [], {}
    for axis, (dim, size) in enumerate(zip(dims, variable.shape, strict=True)):
        x = found.ragged[dim].coordinate if dim in found.ragged else visible.get(dim)
        x = x if x is not None and x.shape == (size,) else None
        roles.append(_role_beside(dim, x, found))
        if x is not None and x.dtype.kind in "iuf":
            numeric[axis] = x
    coordinates = {axis: dimensions.positions(x) for axis, x in numeric.items()}
    measured = {axis for axis, x in coordinates.items() if x.dtype.kind == "f"}
    field = VariableField(name, variable, dims, settled(roles, measured), attrs=variable.attrs)
    field.packing = packing.of(variable.attrs, variable.dtype, variable.encoding.get("unwritten"))
    field.coordinates = coordinates
    field.blocks = variable.encoding.get("chunksizes") or variable.encoding.get("chunks")
    field.units = {dims[axis]: unit for axis, x in numeric.items() if (unit := dimensions.unit(x))}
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


def _split(field: VariableField, found: Features, is_named: bool) -> Iterator[Field]:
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
        part = name, np.take(values, samples, axis), field.dims, field.roles, limits
        along = {at: x[samples] if at == axis else x for at, x in field.coordinates.items()}
        yield FeatureField(*part, coordinates=along, whole=field, axis=axis, samples=samples)


def _idle(field: Field, stated: Sequence[str]) -> str | None:
    """Why there is nothing to smooth it along, if so."""
    if 0 in field.shape:
        return "empty"
    along = {role for role, size in zip(field.roles, field.shape, strict=True) if size > 1}
    has_axes = (stated and field.has_axes(stated)) or along - {Role.OTHER, Role.CHANNEL}
    return None if has_axes else "not along space or time"


def _numeric(groups: Groups) -> Iterator[tuple[VariableField, Features]]:
    """Every numeric variable but the axes."""
    for group, dataset in groups.items():
        visible, found = _scope(groups, group)
        for name, variable in dataset.variables.items():
            if variable.dtype.kind in "biufc" and tuple(variable.dims) != (name,):
                yield _field(f"{group}/{name}".lstrip("/"), variable, visible, found), found


def _not_measured(groups: Groups, fields: list[VariableField], axes: Sequence[str]) -> Passed:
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
        result.passed = _not_measured(groups, fields, reading.selection.axes)
    for field, found in numeric:
        if field.name in result.passed:
            continue
        if reading.destination.spacing:  # which has no unit
            field.units = {}
        parts = list(_split(field, found, bool(named)))
        result.fields += parts
        result.passed |= {} if parts else {field.name: "all gaps"}
    return result
