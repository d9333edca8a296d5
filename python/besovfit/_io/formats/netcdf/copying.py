"""Copying a NetCDF file's groups, types, dimensions, attributes and variables as they are."""

import itertools
import math
from collections.abc import Iterator, Mapping
from typing import Any, cast

import netCDF4
import numpy as np

from besovfit._io.errors import blaming
from besovfit._io.formats.netcdf.access import raw

# Values are written in pieces of about this many: any size fits in memory, and Ctrl-C is prompt.
PIECE = 2**22

# The types that a file defines, by `_identity`.
Types = dict[str, Any]


def exact_attributes(holder: Any) -> dict[str, Any]:
    """Text stays bytes, as its encoding is not recorded. Latin-1 takes any byte there and back."""

    def exact(value: Any) -> Any:
        if isinstance(value, list):
            return [exact(each) for each in value]
        return value.encode("latin-1") if isinstance(value, str) else value

    return {key: exact(holder.getncattr(key, "latin-1")) for key in holder.ncattrs()}


def _identity(kind: Any) -> str:
    """Groups may give one name to different types."""
    return f"{type(kind).__name__} {kind.name} {kind.dtype} {getattr(kind, 'enum_dict', '')}"


def copy_group(old: Any, root: Any, types: Types) -> None:
    """All but its variables."""
    new = root if old.parent is None else root.createGroup(old.path)
    for name, dim in old.dimensions.items():
        new.createDimension(name, None if dim.isunlimited() else len(dim))
    for name, kind in old.cmptypes.items():
        types[_identity(kind)] = new.createCompoundType(kind.dtype, name)
    for name, kind in old.vltypes.items():
        types[_identity(kind)] = new.createVLType(kind.dtype, name)
    for name, kind in old.enumtypes.items():
        types[_identity(kind)] = new.createEnumType(kind.dtype, name, dict(kind.enum_dict))
    new.setncatts(exact_attributes(old))


def type_of(old: Any, types: Types) -> Any:
    if old.dtype is str:
        return str
    if isinstance(old.datatype, np.dtype):
        return old.dtype.newbyteorder("=")  # netCDF4 1.7.2 garbles the other in a reopened file
    return types[_identity(old.datatype)]


def recompressed(old: Any) -> bool:
    """szip and Blosc fail on data that they cannot shrink, so zlib takes their place."""
    filters = old.filters() or {}
    return bool(filters.get("szip") or filters.get("blosc"))


def _storage(old: Any) -> dict[str, Any]:
    filters, chunks = old.filters(), old.chunking()
    if not filters or not isinstance(chunks, list):
        return {}
    if isinstance(old.datatype, netCDF4.VLType):  # filters would apply only to their pointers
        return {"chunksizes": chunks}
    method = next((name for name in ("zlib", "zstd", "bzip2") if filters[name]), None)
    compression = {"compression": method, "complevel": filters["complevel"]}
    return {
        **({"compression": "zlib"} if recompressed(old) else compression),
        **{key: filters[key] for key in ("shuffle", "fletcher32")},
        "chunksizes": chunks,
    }


def rounding(attributes: Mapping[str, Any]) -> dict[str, Any]:
    """The attributes that make the libraries round what is written, and so are set after it."""
    starts = "least_significant_digit", "_Quantize"
    return {key: value for key, value in attributes.items() if key.startswith(starts)}


def define(old: Any, root: Any, kind: Any, attributes: Mapping[str, Any]) -> None:
    """A variable in the place of `old`, and stored as it is."""
    group = root if old.group().parent is None else root[old.group().path]
    # That of strings must be one, and not bytes.
    fill = getattr(old, "_FillValue", None) if kind is str else attributes.get("_FillValue")
    new = group.createVariable(old.name, kind, old.dimensions, fill_value=fill, **_storage(old))
    elsewhere = {"_FillValue", *rounding(attributes)}
    new.setncatts({key: value for key, value in attributes.items() if key not in elsewhere})


def pieces(shape: tuple[int, ...], chunks: Any) -> Iterator[tuple[slice, ...]]:
    """Each is made of whole chunks, so that none is compressed twice."""
    sizes = list(chunks) if isinstance(chunks, list | tuple) else [1] * len(shape)
    for axis in reversed(range(len(shape))):
        sizes[axis] = min(sizes[axis] * max(PIECE // math.prod(sizes), 1), shape[axis])
    return itertools.product(
        *(
            [slice(start, min(start + size, n)) for start in range(0, n, size)]
            for n, size in zip(shape, sizes, strict=True)
        )
    )


def copy_values(old: Any, new: Any) -> None:
    if 0 in old.shape:
        return
    for piece in pieces(old.shape, old.chunking()):
        with blaming("cut short or damaged"):
            values = raw(old)[piece or ...]
        if isinstance(new.datatype, netCDF4.EnumType):
            # netCDF4 checks values against this, which lacks the fill value. The file's is apart.
            cast(Any, new.datatype.enum_dict).update({f" {v}": v for v in np.unique(values)})
        raw(new)[piece or ...] = values
