"""NetCDF, classic or HDF5 with groups, through xarray."""

import dataclasses
import math
from pathlib import Path
from typing import Any, NamedTuple

import netCDF4
import xarray

from besovfit.cli.formats import cf
from besovfit.cli.source import Field, Reading, Result, Source

# The classic formats limit offsets and variables to 2 and 4 GiB.
CLASSIC_BYTES = 2**31 - 2**24


class Original(NamedTuple):
    path: Path
    groups: dict[str, Any]
    model: str


def _check_complete(path: Path, file: Any) -> None:
    """The library reads past the end of a cut classic file as zeros, without a word."""

    def padded(size: int) -> int:
        return -(-size // 4) * 4

    # The classic format's header has words of 4 bytes; its 64-bit variants only add to this.
    def entry(name: str) -> int:
        return 4 + padded(len(name.encode()))

    def attributes(holder: Any) -> int:
        values = {key: holder.getncattr(key, "latin-1") for key in holder.ncattrs()}
        sizes = (len(v) if isinstance(v, str | bytes) else v.nbytes for v in values.values())
        return 8 + sum(map(entry, values)) + sum(8 + padded(size) for size in sizes)

    least = 24 + sum(entry(name) + 4 for name in file.dimensions) + attributes(file)
    for name, variable in file.variables.items():
        least += entry(name) + 16 + 4 * variable.ndim + attributes(variable)
        least += math.prod(variable.shape) * variable.dtype.itemsize
    if least > path.stat().st_size:
        raise ValueError(f"it declares {least:,} bytes, and has {path.stat().st_size:,}")


def _mark_unwritten(field: Field) -> None:
    """Integers wider than a byte have a default fill value too, for what was not written."""
    dtype = field.stored.dtype
    stated = "_FillValue" in field.stored.attrs
    # As an unsigned number, the signed default lies amid the range.
    if dtype.kind in "iu" and dtype.itemsize > 1 and not (stated or field.packing.unsigned):
        missing = *field.packing.missing, int(netCDF4.default_fillvals[dtype.str[1:]])
        field.packing = dataclasses.replace(field.packing, missing=missing)


def read(path: Path, reading: Reading) -> Source:
    with netCDF4.Dataset(path) as file:
        model = file.data_model
        if model.startswith("NETCDF3"):
            _check_complete(path, file)
    groups = xarray.open_groups(path, engine="netcdf4", **cf.UNDECODED)
    for dataset in groups.values():
        reading.stack.callback(dataset.close)
    source = cf.source(groups, reading.options.variables, Original(path, groups, model))
    for field in source.fields:
        _mark_unwritten(field)
    return source


def _is_raw(variable: Any) -> bool:
    """xarray gives characters another dimension, and cannot write compound types."""
    return variable.dtype == "S1" or isinstance(variable.datatype, netCDF4.CompoundType)


def _copy_rest(old: Any, new: Any) -> None:
    """Adds to a group the dimensions and variables that xarray does not carry over."""
    for name, dim in old.dimensions.items():
        if name not in new.dimensions:
            new.createDimension(name, None if dim.isunlimited() else len(dim))
    for variable in filter(_is_raw, old.variables.values()):
        kind, attributes = variable.datatype, variable.__dict__
        if isinstance(kind, netCDF4.CompoundType):
            kind = new.cmptypes.get(kind.name) or new.createCompoundType(kind.dtype, kind.name)
        fill = attributes.pop("_FillValue", None)
        copy = new.createVariable(variable.name, kind, variable.dimensions, fill_value=fill)
        copy.setncatts(attributes)
        for each in variable, copy:
            each.set_auto_maskandscale(False)
            each.set_auto_chartostring(False)
        copy[...] = variable[...]


def write(path: Path, results: list[Result], native: Original | None) -> None:
    if native is None:
        field = results[0].field
        dims = [f"dim_{dim}" if dim.isdecimal() else dim for dim in field.dims]
        coordinates = {dims[axis]: x for axis, x in field.coordinates.items()}
        name = "data" if field.labels else field.name.rpartition("/")[2] or "data"
        array = xarray.DataArray(results[0].values, coordinates, dims, name)
        array.to_netcdf(path, engine="netcdf4")
        return
    groups, model = cf.updated(native.groups, results), native.model
    large = sum(dataset.nbytes for dataset in groups.values()) > CLASSIC_BYTES
    unsigned = any(result.values.dtype.kind == "u" for result in results)
    if unsigned or model == "NETCDF3_64BIT_DATA" or (large and model.startswith("NETCDF3")):
        model = "NETCDF4"
    for index, (group, dataset) in enumerate(groups.items()):
        with netCDF4.Dataset(native.path) as file:
            old = file[group] if index else file
            plain = dataset.drop_vars([k for k, v in old.variables.items() if _is_raw(v)])
        plain.to_netcdf(
            path,
            mode="a" if index else "w",
            format=model.removesuffix("_OFFSET"),
            group=group if index else None,
            engine="netcdf4",
            unlimited_dims={*dataset.encoding.get("unlimited_dims", ())} & {*plain.dims},
        )
        with netCDF4.Dataset(native.path) as file, netCDF4.Dataset(path, "a") as new:
            _copy_rest(*((file[group], new[group]) if index else (file, new)))
