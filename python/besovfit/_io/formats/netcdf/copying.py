"""Copying a NetCDF file's groups, types, dimensions, attributes and variables as they are."""

import itertools
import math
from collections.abc import Iterator
from typing import TypeAlias, cast

import netCDF4
import numpy as np
from netCDF4 import Dataset

from besovfit._data.labels.cf.metadata import Attributes
from besovfit._io.errors import blaming
from besovfit._io.formats.netcdf.access import Variable, raw
from besovfit._io.source import Keywords

# Values are written in pieces of about this many: any size fits in memory, and Ctrl-C is prompt.
PIECE = 2**22

UserType: TypeAlias = "netCDF4.CompoundType | netCDF4.VLType | netCDF4.EnumType"
DataType: TypeAlias = "np.dtype | type[str] | UserType"
Types = dict[str, UserType]  # those that a file defines, by `_identity`


def exact_attributes(holder: "Dataset | Variable") -> Attributes:
    """Text stays bytes, as its encoding is not recorded. Latin-1 takes any byte there and back."""

    def exact(value: object) -> object:
        if isinstance(value, list):
            return [exact(each) for each in value]
        return value.encode("latin-1") if isinstance(value, str) else value

    return {key: exact(holder.getncattr(key, "latin-1")) for key in holder.ncattrs()}


def _identity(kind: UserType) -> str:
    """Groups may give one name to different types."""
    return f"{type(kind).__name__} {kind.name} {kind.dtype} {getattr(kind, 'enum_dict', '')}"


def copy_group(old: Dataset, root: Dataset, types: Types) -> None:
    """All but its variables."""
    new = root if old.parent is None else root.createGroup(old.path)
    for name, dim in old.dimensions.items():
        new.createDimension(name, None if dim.isunlimited() else len(dim))
    for name, kind in old.cmptypes.items():
        types[_identity(kind)] = new.createCompoundType(kind.dtype, name)
    for name, ragged in old.vltypes.items():
        types[_identity(ragged)] = new.createVLType(ragged.dtype, name)
    for name, enum in old.enumtypes.items():
        types[_identity(enum)] = new.createEnumType(enum.dtype, name, dict(enum.enum_dict))
    new.setncatts(exact_attributes(old))


def type_of(old: Variable, types: Types) -> DataType:
    if isinstance(old.dtype, type):  # netCDF4 gives str itself for strings
        return str
    if isinstance(old.datatype, np.dtype):
        return old.datatype.newbyteorder("=")  # netCDF4 1.7.2 garbles the other in a reopened file
    return types[_identity(old.datatype)]


def recompressed(old: Variable) -> bool:
    """szip and Blosc fail on data that they cannot shrink, so zlib takes their place."""
    filters = old.filters() or {}
    return bool(filters.get("szip") or filters.get("blosc"))


def _storage(old: Variable) -> Keywords:
    filters, chunks = old.filters(), old.chunking()
    if not filters or not isinstance(chunks, list):
        return {}
    if isinstance(old.datatype, netCDF4.VLType):  # filters would apply only to their pointers
        return {"chunksizes": chunks}
    method = next((name for name in ("zlib", "zstd", "bzip2") if filters[name]), None)
    compression: Keywords = {"compression": method, "complevel": filters["complevel"]}
    kept = {key: filters[key] for key in ("shuffle", "fletcher32")} | {"chunksizes": chunks}
    return ({"compression": "zlib"} if recompressed(old) else compression) | kept


def rounding(attributes: Attributes) -> Attributes:
    """The attributes that make the libraries round what is written, and so are set after it."""
    starts = "least_significant_digit", "_Quantize"
    return {key: value for key, value in attributes.items() if key.startswith(starts)}


def define(old: Variable, root: Dataset, kind: DataType, attributes: Attributes) -> None:
    """A variable in the place of `old`, and stored as it is."""
    group = root if old.group().parent is None else root[old.group().path]
    # The fill value of strings must be a string, and not bytes.
    fill = getattr(old, "_FillValue", None) if kind is str else attributes.get("_FillValue")
    new = group.createVariable(old.name, kind, old.dimensions, fill_value=fill, **_storage(old))
    elsewhere = {"_FillValue", *rounding(attributes)}
    new.setncatts({key: value for key, value in attributes.items() if key not in elsewhere})


def pieces(shape: tuple[int, ...], chunks: object) -> Iterator[tuple[slice, ...]]:
    """Each is made of whole chunks, so that none is compressed twice."""
    sizes = list(chunks) if isinstance(chunks, list | tuple) else [1] * len(shape)
    for axis in reversed(range(len(shape))):
        sizes[axis] = min(sizes[axis] * max(PIECE // math.prod(sizes), 1), shape[axis])
    cuts = (
        [slice(start, min(start + size, length)) for start in range(0, length, size)]
        for length, size in zip(shape, sizes, strict=True)
    )
    return itertools.product(*cuts)


def copy_values(old: Variable, new: Variable) -> None:
    if 0 in old.shape:
        return
    for piece in pieces(old.shape, old.chunking()):
        with blaming("cut short or damaged"):
            values = raw(old)[piece or ...]
        if isinstance(new.datatype, netCDF4.EnumType):
            # netCDF4 checks values against this, which lacks the fill value. The file's is apart.
            cast(Attributes, new.datatype.enum_dict).update({f" {v}": v for v in np.unique(values)})
        raw(new)[piece or ...] = values
