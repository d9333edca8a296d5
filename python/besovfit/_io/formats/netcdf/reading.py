"""Reading NetCDF, classic or HDF5 with groups."""

import math
import warnings
from pathlib import Path
from typing import Any, NamedTuple

import netCDF4
import numpy as np

from besovfit._data.arrays import Array
from besovfit._io.errors import Refusal
from besovfit._io.formats.cf import cf_fields
from besovfit._io.formats.netcdf.access import File, path_of, raw, walk
from besovfit._io.formats.netcdf.writing import Original
from besovfit._io.options import Reading
from besovfit._io.source import Source


class Variable:
    """What the CF rules ask of a variable. It is read only when it is sliced."""

    def __init__(self, file: File, variable: Any) -> None:
        self._file, self._path = file, path_of(variable)
        self.dims, self.shape = variable.dimensions, variable.shape
        self.attrs = _attributes(variable)
        kind, chunks = variable.datatype, variable.chunking()
        self.dtype = np.dtype(object if isinstance(kind, netCDF4.VLType) else variable.dtype)
        self.encoding: dict[str, Any] = {}
        if isinstance(kind, netCDF4.EnumType):  # as xarray records it
            self.encoding["dtype"] = np.dtype(self.dtype, metadata={"enum": kind.enum_dict})
        if isinstance(chunks, list):
            self.encoding["chunksizes"] = tuple(chunks)
        # Integers wider than a byte have a default fill value too, for what was not written.
        if self.dtype.kind in "iu" and self.dtype.itemsize > 1:
            self.encoding["unwritten"] = netCDF4.default_fillvals[self.dtype.str[1:]]

    def __getitem__(self, index: Any) -> Array:
        return np.asarray(self._file.use(lambda dataset: raw(dataset[self._path])[index]))

    @property
    def values(self) -> Array:
        return self[...]


class Group(NamedTuple):
    variables: dict[str, Variable]
    attrs: dict[str, Any]


def _attributes(holder: Any) -> dict[str, Any]:
    def decoded(key: str) -> Any:
        """Text that is not UTF-8, as °C in older files, is taken for Latin-1."""
        value = holder.getncattr(key)
        is_garbled = isinstance(value, str) and "\N{REPLACEMENT CHARACTER}" in value
        return holder.getncattr(key, "latin-1") if is_garbled else value

    try:
        return {key: decoded(key) for key in holder.ncattrs()}
    except KeyError as error:
        raise Refusal(f"netCDF4 cannot carry it over: {error.args[0]}") from None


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


def _groups(file: File, dataset: Any) -> dict[str, Group]:
    if dataset.data_model.startswith("NETCDF3"):
        _check_complete(file.path, dataset)
    return {
        group.path: Group(
            {name: Variable(file, variable) for name, variable in group.variables.items()},
            _attributes(group),
        )
        for group in walk(dataset)
    }


def read(path: Path, reading: Reading) -> Source:
    file = File(path, "r")
    reading.stack.callback(file.close)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        groups = file.use(lambda dataset: _groups(file, dataset))
    # netCDF4 leaves out variables of opaque or deeply nested types, with only a warning.
    for said in (str(warning.message) for warning in caught):
        if "skipping" in said and "variable" in said:
            cause = said.removeprefix("WARNING: ").partition(", skipping")[0]
            raise Refusal(f"netCDF4 cannot carry it over: {cause}")
    original = Original(file, notes=[])
    source = cf_fields.source(groups, reading.selection.variables, original, reading)
    source.notes = original.notes
    return source
