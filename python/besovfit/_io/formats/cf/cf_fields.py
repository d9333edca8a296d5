"""The fields of a file under the CF conventions, as NetCDF files and Zarr groups hold them.

Variables are read undecoded, so that whatever is not denoised is written back as it was. `groups`
maps paths such as "/" to objects with `variables` and `attrs`, as xarray's datasets have.
"""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any

import numpy as np

from besovfit._data.labels.cf import dimensions, features, measurements, packing
from besovfit._data.labels.cf.features import Features, Ragged
from besovfit._data.labels.cf.metadata import Attributes
from besovfit._data.labels.cf.packing import Packing
from besovfit._io import selection
from besovfit._io.errors import Refusal
from besovfit._io.formats.cf.cf_results import Feature, Variable
from besovfit._io.options import Reading
from besovfit._io.source import Field, Role, Source

UNDECODED = dict.fromkeys(
    ("mask_and_scale", "decode_times", "decode_timedelta", "decode_coords", "cache"), False
)


def role(name: str, attributes: Attributes) -> Role:
    return Role[dimensions.kind(name, attributes).upper()]


def settled(roles: list[Role], measured: set[int]) -> tuple[Role, ...]:
    """Beside space, an axis of unknown meaning is a batch. Beside time alone it is one too,
    unless it is among the `measured`, which have real coordinates, as wavelengths do."""
    return tuple(
        Role.OTHER
        if r is Role.UNKNOWN and (Role.SPACE in roles or (Role.TIME in roles and a not in measured))
        else r
        for a, r in enumerate(roles)
    )


def _role_beside(dim: str, coordinate: Any, found: Features) -> Role:
    if dim in found.discrete:
        return Role.OTHER
    own = role(dim, {} if coordinate is None else coordinate.attrs)
    if dim in found.ragged:  # a path, whatever its name
        return Role.SPACE if own is Role.SPACE else Role.TIME
    return own


def _field(name: str, variable: Any, visible: Mapping[Any, Any], found: Features) -> Variable:
    dims, roles, numeric = tuple(variable.dims), [], {}
    for axis, (dim, size) in enumerate(zip(dims, variable.shape, strict=True)):
        x = found.ragged[dim].coordinate if dim in found.ragged else visible.get(dim)
        x = x if x is not None and x.shape == (size,) else None
        roles.append(_role_beside(dim, x, found))
        if x is not None and x.dtype.kind in "iuf":
            numeric[axis] = x
    coordinates = {axis: dimensions.positions(x) for axis, x in numeric.items()}
    return Variable(
        name,
        variable,
        dims,
        settled(roles, {axis for axis, x in coordinates.items() if x.dtype.kind == "f"}),
        packing.of(variable.attrs, variable.dtype, variable.encoding.get("unwritten")),
        coordinates=coordinates,
        blocks=variable.encoding.get("chunksizes") or variable.encoding.get("chunks"),
        units={dims[axis]: unit for axis, x in numeric.items() if (unit := dimensions.unit(x))},
    )


def _scope(groups: Mapping[str, Any], group: str) -> tuple[dict[Any, Any], Features]:
    """The variables that a group sees: its own, and those of the groups above it (2.7)."""
    path = PurePosixPath(group)
    chain = [groups[str(above)] for above in (*reversed(path.parents), path)]
    visible = {name: v for each in chain for name, v in each.variables.items()}
    try:
        return visible, features.of(visible, {k: v for c in chain for k, v in c.attrs.items()})
    except ValueError as error:
        raise Refusal(str(error)) from None


def _features(field: Variable, ragged: Mapping[Hashable, Ragged], is_named: bool) -> list[Field]:
    """A ragged array is read at once, and each of its stations becomes a field."""
    axis = next((a for a, dim in enumerate(field.dims) if dim in ragged), None)
    if axis is None:
        return [field]
    own, values = ragged[field.dims[axis]], field[...]
    low, high = field.packing.limits  # which results are clipped to
    found: list[Field] = []
    for instance, samples in own.observed(values, axis).items():
        found.append(
            Feature(
                # --variables chooses fields by the name of their variable.
                field.name if is_named else f"{field.name} ({own.instances} {instance})",
                np.take(values, samples, axis),
                field.dims,
                field.roles,
                Packing(valid=(low, high)),
                coordinates={
                    a: x[samples] if a == axis else x for a, x in field.coordinates.items()
                },
                whole=field,
                axis=axis,
                samples=samples,
            )
        )
    return found


def _is_idle(field: Field, stated: Sequence[str]) -> bool:
    """Whether there is nothing to smooth it along."""
    if 0 in field.shape:
        return True
    if stated and field.has_axes(stated):
        return False
    along = {r for r, n in zip(field.roles, field.shape, strict=True) if n > 1}
    return along <= {Role.OTHER, Role.CHANNEL}


def _numeric(groups: Mapping[str, Any]) -> Iterator[tuple[Variable, Features]]:
    """Every numeric variable but the axes."""
    for group, dataset in groups.items():
        visible, found = _scope(groups, group)
        for name, variable in dataset.variables.items():
            if variable.dtype.kind in "biufc" and tuple(variable.dims) != (name,):
                yield _field(f"{group}/{name}".lstrip("/"), variable, visible, found), found


def _not_measured(
    groups: Mapping[str, Any], fields: list[Variable], stated: Sequence[str]
) -> dict[Hashable, str]:
    every: dict[Hashable, Any] = {
        f"{group}/{name}".lstrip("/"): variable
        for group, dataset in groups.items()
        for name, variable in dataset.variables.items()
    }
    idle: dict[Hashable, str] = {
        field.name: "empty" if 0 in field.shape else "not along space or time"
        for field in fields
        if _is_idle(field, stated)
    }
    return idle | measurements.reasons(every, [field.name for field in fields], idle)


def source(
    groups: Mapping[str, Any], named: Sequence[str], original: object, reading: Reading
) -> Source:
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
        parts = _features(field, found.ragged, bool(named))
        result.fields += parts
        result.passed |= {} if parts else {field.name: "all gaps"}
    return result
