"""Reading NetCDF: a field for each variable that holds measurements."""

import math
import warnings
from pathlib import Path

import netCDF4
import numpy as np
from netCDF4 import Dataset

from besovfit._data.arrays import Array
from besovfit._data.labels.cf.metadata import Attributes
from besovfit._io.errors import Refusal
from besovfit._io.formats import cf
from besovfit._io.formats.cf import Group
from besovfit._io.formats.netcdf.access import File, Variable, path_of, raw, walk
from besovfit._io.formats.netcdf.writing import Original
from besovfit._io.options import Reading
from besovfit._io.source import Index, Source


class LazyVariable:
    """What the CF rules ask of a variable. It is read only when it is sliced."""

    def __init__(self, file: File, variable: Variable) -> None:
        self._file, self._path = file, path_of(variable)
        self.dims, self.shape = variable.dimensions, variable.shape
        self.attrs = _attributes(variable)
        kind, chunks = variable.datatype, variable.chunking()
        self.dtype = np.dtype(object if isinstance(kind, netCDF4.VLType) else variable.dtype)
        self.encoding: Attributes = {}
        if isinstance(kind, netCDF4.EnumType):  # as xarray records it
            self.encoding["dtype"] = np.dtype(self.dtype, metadata={"enum": kind.enum_dict})
        if isinstance(chunks, list):
            self.encoding["chunksizes"] = tuple(chunks)
        # Integers wider than a byte have a default fill value too, for what was not written.
        if self.dtype.kind in "iu" and self.dtype.itemsize > 1:
            self.encoding["unwritten"] = netCDF4.default_fillvals[self.dtype.str[1:]]

    def __getitem__(self, index: Index) -> Array:
        return np.asarray(self._file.use(lambda dataset: raw(dataset[self._path])[index]))

    @property
    def values(self) -> Array:
        return self[...]


def _attributes(holder: "Dataset | Variable") -> Attributes:
    def decoded(key: str) -> object:
        """Text that is not UTF-8, as °C in older files, is taken for Latin-1."""
        value = holder.getncattr(key)
        is_garbled = isinstance(value, str) and "\N{REPLACEMENT CHARACTER}" in value
        return holder.getncattr(key, "latin-1") if is_garbled else value

    try:
        return {key: decoded(key) for key in holder.ncattrs()}
    except KeyError as error:
        raise Refusal(f"netCDF4 cannot carry it over: {error.args[0]}") from None


def _check_complete(path: Path, file: Dataset) -> None:
    """The library reads past the end of a cut classic file as zeros, without a word."""

    def padded(size: int) -> int:
        return -(-size // 4) * 4

    # The classic format's header has words of 4 bytes; its 64-bit variants only add to this.
    def entry(name: str) -> int:
        return 4 + padded(len(name.encode()))

    def attributes(holder: "Dataset | Variable") -> int:
        values = {key: holder.getncattr(key, "latin-1") for key in holder.ncattrs()}
        sizes = (len(v) if isinstance(v, str | bytes) else v.nbytes for v in values.values())
        return 8 + sum(map(entry, values)) + sum(8 + padded(size) for size in sizes)

    least = 24 + sum(entry(name) + 4 for name in file.dimensions) + attributes(file)
    for name, variable in file.variables.items():
        least += entry(name) + 16 + 4 * variable.ndim + attributes(variable)
        least += math.prod(variable.shape) * variable.dtype.itemsize
    if least > path.stat().st_size:
        raise ValueError(f"it declares {least:,} bytes, and has {path.stat().st_size:,}")


def _groups(file: File, dataset: Dataset) -> dict[str, Group]:
    if dataset.data_model.startswith("NETCDF3"):
        _check_complete(file.path, dataset)
    groups = {}
    for group in walk(dataset):
        variables = {name: LazyVariable(file, each) for name, each in group.variables.items()}
        groups[group.path] = Group(variables, _attributes(group))
    return groups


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
    source = cf.source(groups, reading.options.variables, original, reading)
    source.notes = original.notes
    return source
