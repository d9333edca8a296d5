"""Writing NetCDF: a copy of the input with the results in place, the same whether they stream."""

import contextlib
import math
from pathlib import Path
from typing import NamedTuple

import numpy as np
from netCDF4 import Dataset

from besovfit._data.arrays import Array
from besovfit._data.labels.cf import attributes
from besovfit._data.labels.cf.attributes import ACTUAL, MARKS
from besovfit._data.labels.cf.metadata import Attributes
from besovfit._io.errors import Refusal
from besovfit._io.formats import cf
from besovfit._io.formats.netcdf import copying
from besovfit._io.formats.netcdf.access import File, Handle, Header, Variable, path_of, raw, walk
from besovfit._io.source import FieldResult, Index, Keywords

# The classic formats limit offsets and variables to 2 and 4 GiB. This leaves room for the header.
CLASSIC_BYTES = 2**31 - 2**24
CLASSIC_TYPES = "i1", "i2", "i4", "f4", "f8"


class Original(NamedTuple):
    file: File
    notes: list[str]  # for the summary


def _model(old: Dataset, results: dict[str, FieldResult]) -> str:
    """The input's, if that can hold the results."""
    model: str = old.data_model
    if model in ("NETCDF4", "NETCDF3_64BIT_DATA"):
        return model
    stored = {**old.variables, **{name: result.values for name, result in results.items()}}
    size = sum(math.prod(each.shape) * each.dtype.itemsize for each in stored.values())
    fits = size <= CLASSIC_BYTES or model == "NETCDF4_CLASSIC"
    has_types = all(result.values.dtype.str[1:] in CLASSIC_TYPES for result in results.values())
    return model if fits and has_types else "NETCDF4"


def _attributes(result: FieldResult, old: Variable) -> Attributes:
    """Text that is carried over keeps its bytes. An actual range keeps its place in the header."""
    before, exact = result.field.attrs, copying.exact_attributes(old)
    new = cf.stored_attributes(result)
    if not result.orders:
        new |= attributes.ranges(before, ACTUAL, (0, 0), result.values.dtype)
    return {key: exact[key] if value is before.get(key) else value for key, value in new.items()}


def _copy(
    old: Dataset, path: Path, results: dict[str, FieldResult], notes: list[str]
) -> dict[str, Attributes]:
    """A copy without the results' values. Returns each other variable's attributes for rounding."""
    model = _model(old, results)
    if model != old.data_model:
        notes.append(f"written as {model}, as {old.data_model} cannot hold the result")
    variables = {path_of(each): each for group in walk(old) for each in group.variables.values()}
    if any(map(copying.recompressed, variables.values())):
        notes.append("compressed with zlib in place of szip or Blosc")
    with Header(path, "w", format=model) as new:  # type: ignore[arg-type, unused-ignore]
        if model.startswith("NETCDF3"):
            new.set_fill_off()
        types: copying.Types = {}
        for group in walk(old):
            copying.copy_group(group, new, types)
        for name, variable in variables.items():
            if name in results:
                kind, kept = results[name].values.dtype, _attributes(results[name], variable)
            else:
                kind, kept = copying.type_of(variable, types), copying.exact_attributes(variable)
            copying.define(variable, new, kind, kept)
    others = {name: variable for name, variable in variables.items() if name not in results}
    with Handle(path, "a") as new:
        for name, variable in others.items():
            copying.copy_values(variable, new[name])
    return {name: copying.rounding(copying.exact_attributes(each)) for name, each in others.items()}


def _create(path: Path, result: FieldResult) -> str:
    """A file for one array from another format. Returns the name of its variable."""
    field, dtype = result.field, result.values.dtype
    if dtype.kind == "c":
        raise Refusal("NetCDF has no type for complex numbers: write .npy, TIFF or Zarr")
    dims = [f"dim_{dim}" if dim.isdecimal() else dim for dim in field.dims]
    name = "data" if field.labels else field.name.rpartition("/")[2] or "data"
    with Header(path, "w") as new:
        for axis, (dim, size) in enumerate(zip(dims, field.shape, strict=True)):
            new.createDimension(dim, size)
            if (x := field.coordinates.get(axis)) is not None:
                new.createVariable(dim, x.dtype, (dim,))[:] = x
        new.createVariable(name, dtype, dims, fill_value=math.nan if dtype.kind == "f" else None)
    return name


def _put(file: File, name: str, values: Array, stored: Array, place: Index) -> Array:
    """Returns the least and the greatest of the values, and whether they have gaps."""
    file.use(lambda dataset: raw(dataset[name]).__setitem__(place, stored))
    return np.array([*attributes.extremes(values), np.isnan(values.min())], np.float64)


def _store(file: File, name: str, result: FieldResult, is_copy: bool) -> Array:
    """Returns what `_put` does, with a row for each piece. A copy has the input's marks in gaps."""
    values, stored = result.values, cf.stored_values(result) if is_copy else result.values
    if isinstance(values, np.ndarray):
        places = copying.pieces(values.shape, result.field.blocks)
        return np.array([_put(file, name, values[at], stored[at], at) for at in places])
    import dask.array
    from dask.utils import get_scheduler_lock

    shape = (1,) * (values.ndim - 1) + (3,)
    lock = get_scheduler_lock(values)  # on a cluster, one worker at a time has the file open

    def put(block: Array, stored: Array, block_info: dict[int, Keywords]) -> Array:
        place = tuple(slice(*ends) for ends in block_info[0]["array-location"])
        with lock:
            return _put(file, name, block, stored, place).reshape(shape)

    meta = np.empty((0,) * len(shape))
    found = dask.array.map_blocks(put, values, stored, chunks=shape, meta=meta)
    return np.reshape(found.compute(), (-1, 3))


def _complete(found: dict[str, Array], dataset: Dataset) -> None:
    """Sets the attributes that only the values tell."""
    for name, rows in found.items():
        variable, span = dataset[name], attributes.extremes(rows[:, :2])
        present, dtype = dict.fromkeys(variable.ncattrs()), variable.dtype
        for key, value in attributes.ranges(present, ACTUAL, span, dtype).items():
            variable.setncattr(key, value)
        # Readers masked the input's gaps by a default fill value or a range, and NaN is neither.
        if rows[:, 2].any() and not MARKS & {*present}:
            variable.setncattr("missing_value", dtype.type(math.nan))


def write(path: Path, results: list[FieldResult], original: Original | None) -> None:
    if original is None:
        done, rounding = {_create(path, results[0]): results[0]}, {}
    else:
        done = {result.field.name: result for result in cf.whole(results)}
        rounding = original.file.use(lambda old: _copy(old, path, done, original.notes))
    # On a cluster, this process must not have the file open while the workers write to it.
    with contextlib.closing(File(path, "a")) as file:
        found = {name: _store(file, name, done[name], bool(original)) for name in done}
    with Header(path, "a") as dataset:
        _complete(found, dataset)
        for name, kept in rounding.items():
            dataset[name].setncatts(kept)
