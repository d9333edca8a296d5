"""xarray datasets under the CF conventions, as NetCDF files and Zarr groups hold them.

Datasets are opened undecoded, so that whatever is not denoised is written back as it was.
"""

import math
import re
from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import Any

import numpy as np
import xarray

from besovfit.cli.packing import Packing
from besovfit.cli.source import Field, Result, Role, Source

UNDECODED = dict.fromkeys(
    ("mask_and_scale", "decode_times", "decode_timedelta", "decode_coords", "cache"), False
)
# Attributes that name variables which describe others.
REFERENCES = (
    "bounds",
    "climatology",
    "coordinates",
    "grid_mapping",
    "cell_measures",
    "formula_terms",
)
PACKING = "scale_factor", "add_offset", "_Unsigned", "valid_range", "valid_min", "valid_max"
FLAGS = {"flag_meanings", "flag_values", "flag_masks"}
# What the NetCDF library fills unwritten floats with, when no _FillValue is stated.
DEFAULT_FILL = 9.969209968386869e36

_NAMES = (
    (Role.TIME, r"t|.*time.*|date|day|month|year|step|frame"),
    (Role.CHANNEL, r"c|channels?|bands?|rgb|colou?r"),
    (Role.OTHER, r".*(station|site|member|ens|realization|location|position|bnds|bounds).*|number"),
    (
        Role.SPACE,
        r"n?[xyzijk]|[xyz][tuvch]?(_.*)?|[nrg]?(lat|lon).*|.*(lev|depth|height|altitude).*"
        r"|.*(north|east).*|bottom_top.*|(eta|xi)_.*|rows?|col(umn)?s?",
    ),
)


def role(name: str, attributes: Mapping[str, Any]) -> Role:
    axis, units = str(attributes.get("axis", "")).upper(), str(attributes.get("units", ""))
    if axis == "T" or " since " in units:
        return Role.TIME
    if axis in ("X", "Y", "Z") or units.startswith("degree") or "positive" in attributes:
        return Role.SPACE
    return next((r for r, pattern in _NAMES if re.fullmatch(pattern, name, re.I)), Role.UNKNOWN)


def settled(roles: list[Role], measured: set[int]) -> tuple[Role, ...]:
    """Beside space, an axis of unknown meaning is a batch. Beside time alone it is one too,
    unless it is among the `measured`, which have real coordinates, as wavelengths do."""
    return tuple(
        Role.OTHER
        if r is Role.UNKNOWN and (Role.SPACE in roles or (Role.TIME in roles and a not in measured))
        else r
        for a, r in enumerate(roles)
    )


def packing(attributes: Mapping[str, Any], dtype: np.dtype[Any]) -> Packing:
    def numbers(*keys: str) -> list[Any]:
        found = [np.ravel(attributes[key]) for key in keys if key in attributes]
        return [v for values in found if values.dtype.kind in "iuf" for v in values]

    scale, offset = (
        float(next(iter(numbers(key)), default))
        for key, default in (("scale_factor", 1), ("add_offset", 0))
    )
    unsigned = str(attributes.get("_Unsigned")).lower() == "true" and dtype.kind == "i"

    def stored(limit: Any) -> float:
        if dtype.kind != "f" and limit.dtype.kind == "f":  # such a range is in unpacked units
            return (float(limit) - offset) / scale
        return float(limit) % 256**dtype.itemsize if unsigned else float(limit)

    lows, highs = numbers("valid_range", "valid_min"), numbers("valid_max", "valid_range")
    valid = stored(lows[0]) if lows else -math.inf, stored(highs[-1]) if highs else math.inf
    missing = [v.item() for v in numbers("_FillValue", "missing_value") if not np.isnan(v)]
    if dtype.kind == "f" and "_FillValue" not in attributes:
        missing.append(DEFAULT_FILL)
    return Packing(scale, offset, tuple(missing), (min(valid), max(valid)), unsigned)


def _axes(groups: dict[str, Any], group: str) -> dict[str, Any]:
    """The coordinate variable of each of a group's dimensions, from the nearest group above."""
    path = PurePosixPath(group)
    return {
        dim: x
        for above in (*reversed(path.parents), path)
        for dim, size in groups[group].sizes.items()
        if (x := groups[str(above)].variables.get(dim)) is not None and x.shape == (size,)
    }


def _positions(x: Any) -> Any:
    values = packing(x.attrs, x.dtype).unpack(x.values)
    if re.fullmatch(r"degrees?_?E(ast)?", str(x.attrs.get("units")), re.I):
        return np.unwrap(values.astype(float), period=360)  # longitudes restart at a meridian
    return values


def _field(name: str, variable: Any, axes: Mapping[str, Any]) -> Field:
    roles, coordinates = [], {}
    for axis, dim in enumerate(variable.dims):
        x = axes.get(dim)
        numeric = x is not None and x.dtype.kind in "iuf"
        if numeric:
            coordinates[axis] = _positions(x)
        found = role(dim, {} if x is None else x.attrs)
        roles.append(
            Role.OTHER if found is Role.UNKNOWN and x is not None and not numeric else found
        )
    measured = {a for a in coordinates if axes[variable.dims[a]].dtype.kind == "f"}
    return Field(
        name,
        variable,
        tuple(variable.dims),
        settled(roles, measured),
        packing(variable.attrs, variable.dtype),
        coordinates=coordinates,
        blocks=variable.encoding.get("chunksizes") or variable.encoding.get("chunks"),
    )


def source(groups: dict[str, Any], named: list[str] | None, native: Any) -> Source:
    """The measurements, or every numeric variable if some are `named`. Names are paths."""
    found: list[Field] = []
    counts: list[Field] = []
    for group, dataset in groups.items():
        axes = _axes(groups, group)
        described = {
            word.rstrip(":")
            for holder in (dataset, *dataset.variables.values())
            for key in REFERENCES
            for word in str(holder.attrs.get(key, "")).split()
        }
        for name, array in dataset.data_vars.items():
            variable, attributes = array.variable, array.attrs
            if variable.dtype.kind not in "iuf" or not variable.ndim or not variable.size:
                continue
            field = _field(f"{group}/{name}".lstrip("/"), variable, axes)
            along = {r for r, n in zip(field.roles, field.shape, strict=True) if n > 1}
            is_position = re.fullmatch(r"(nav_|x)?(lat|lon|long)(itude)?|time", name, re.I) or (
                re.search(r" since |degrees?_?[NE]", str(attributes.get("units")), re.I)
            )
            if named:
                found.append(field)
            elif name in described or is_position or FLAGS & {*attributes}:
                continue
            elif along - {Role.OTHER, Role.CHANNEL}:
                # Integers without units, beside real measurements, are masks or classes.
                plain = variable.dtype.kind != "f" and not {"units", "scale_factor"} & {*attributes}
                (counts if plain else found).append(field)
    return Source(found or counts, native)


def attributes_of(result: Result, old: Mapping[str, Any], units: Mapping[str, str]) -> Any:
    """The attributes of a variable that now holds this result, unpacked."""
    field, number = result.field, result.values.dtype.type
    new = {key: value for key, value in old.items() if key not in PACKING}
    for key in {"_FillValue", "missing_value"} & set(old):
        if result.values.dtype.kind == "f":
            new[key] = number(math.nan if result.mark is None else result.mark)
        else:
            del new[key]
    if not result.nu:
        low, high = field.packing.limits
        limits = {"valid_range": [low, high], "valid_min": low, "valid_max": high}
        if result.values.dtype.kind == "f":
            new |= {key: number(value) for key, value in limits.items() if key in old}
        return new
    for key in "standard_name", "actual_range":
        new.pop(key, None)
    along = [(field.dims[a], k) for a, k in result.nu.items()]
    words = ", ".join(f"order {k} in {dim}" for dim, k in along)
    new["long_name"] = f"derivative ({words}) of {old.get('long_name', field.name)}"
    if "units" in old:
        per = [f"({units[dim].partition(' since ')[0]})^-{k}" for dim, k in along if dim in units]
        new["units"] = " ".join([str(old["units"]), *per])
    return new


def updated(groups: dict[str, Any], results: list[Result]) -> dict[str, Any]:
    """The datasets, with the results in place of their variables."""
    groups = {group: dataset.copy() for group, dataset in groups.items()}
    for result in results:
        group, _, name = result.field.name.rpartition("/")
        dataset = groups[f"/{group}"]
        old = dataset.variables[name]
        axes = _axes(groups, f"/{group}")
        units = {k: str(v.attrs["units"]) for k, v in axes.items() if "units" in v.attrs}
        attributes = attributes_of(result, old.attrs, units)
        stale = "dtype", "least_significant_digit", "filters", "serializer"
        encoding = {key: value for key, value in old.encoding.items() if key not in stale}
        marked = "_FillValue" in attributes or "missing_value" in attributes
        values = result.marked() if marked else result.values
        dataset[name] = xarray.Variable(old.dims, values, attributes, encoding)
    streamed = not isinstance(results[0].values, np.ndarray)
    for dataset in groups.values():
        for name, variable in list(dataset.variables.items()):
            if "_FillValue" not in variable.attrs:  # or xarray would add one
                variable.encoding["_FillValue"] = None
            is_plain = variable.dtype.kind in "iuf" and name not in dataset.coords
            if streamed and is_plain and variable.chunks is None and variable.size > 1:
                dataset[name] = variable.chunk(variable.encoding.get("chunks") or "auto")
    return groups
