"""One Zarr array, with the names and marks for gaps that xarray gives its own."""

import math
from collections.abc import Sequence
from pathlib import Path

import dask
import numpy as np
import zarr
from xarray.backends.zarr import FillValueCoder

from besovfit._data.arrays import Shape
from besovfit._data.labels.cf import packing
from besovfit._data.labels.cf.attributes import ACTUAL, MARKS, VALID, extremes, ranges
from besovfit._data.labels.cf.metadata import Attributes
from besovfit._io import streaming
from besovfit._io.formats import cf
from besovfit._io.source import Field, FieldResult, Keywords, Values, unnamed

DIMENSIONS = "_ARRAY_DIMENSIONS"
PACKING = MARKS | VALID | packing.SCALING | {"_Unsigned"}


def dims(array: zarr.Array) -> tuple[str, ...] | None:
    names = getattr(array.metadata, "dimension_names", None) or array.attrs.get(DIMENSIONS)
    return tuple(names) if names and all(names) else None


def _fill_is_mark(array: zarr.Array, is_image: bool) -> bool:
    """To Zarr, fill_value is the value of unwritten chunks. xarray keeps _FillValue there in
    version 2. OME-Zarr borrows xarray's names for dimensions, and not that."""
    return array.metadata.zarr_format == 2 and DIMENSIONS in array.attrs and not is_image


def _is_encoded(mark: object) -> bool:
    """In version 3, xarray gives a float as the base64 of 8 bytes, and a complex number as two."""
    return isinstance(mark, list) or (isinstance(mark, str) and mark.endswith("="))


def attributes(array: zarr.Array, is_image: bool = False) -> Attributes:
    """With _FillValue as a number, wherever and however it is stored."""
    found, mark = dict(array.attrs), array.attrs.get("_FillValue")
    if _fill_is_mark(array, is_image) and array.fill_value is not None:
        found["_FillValue"] = array.fill_value
    elif _is_encoded(mark) and array.dtype.kind in "fc":
        found["_FillValue"] = FillValueCoder.decode(mark, array.dtype)
    return found


def field(array: zarr.Array, name: str, is_image: bool = False) -> Field:
    found = unnamed(array, name)
    found.blocks = array.chunks
    if names := dims(array):
        found.dims = names
        found.roles = cf.settled([cf.role(dim, {}) for dim in names], found)
    found.attrs = attributes(array, is_image)
    if PACKING & {*found.attrs}:
        found.packing = packing.of(found.attrs, array.dtype)
    return found


def _layout(old: zarr.Array) -> Keywords:
    """Filters and serializers belong to the old type, and are left behind."""
    metadata = old.metadata
    layout = {"zarr_format": metadata.zarr_format, "chunks": old.chunks}
    layout["compressors"] = old.compressors or None
    if metadata.zarr_format == 2:
        keys = {"name": "v2", "separator": metadata.dimension_separator}
        return layout | {"chunk_key_encoding": keys}
    layout |= {"shards": old.shards, "dimension_names": metadata.dimension_names}
    return layout | {"chunk_key_encoding": metadata.chunk_key_encoding}


def _described(new: Attributes, dtype: np.dtype, old: zarr.Array, is_image: bool) -> Keywords:
    """The attributes and the fill value, with _FillValue where the old array's readers seek it."""
    # xarray hides the names of dimensions, and what NetCDF's library keeps in a store.
    stored = {k: v for k, v in old.attrs.items() if k == DIMENSIONS or k.lower().startswith("_nc")}
    stored |= {k: v.tolist() if hasattr(v, "dtype") else v for k, v in new.items()}
    mark = stored.get("_FillValue")
    if _fill_is_mark(old, is_image):
        stored.pop("_FillValue", None)
        return {"attributes": stored, "fill_value": mark}
    is_encoded = _is_encoded(old.attrs.get("_FillValue"))
    if mark is not None and (is_encoded or (old.metadata.zarr_format == 3 and dims(old))):
        stored["_FillValue"] = FillValueCoder.encode(dtype.type(mark).item(), dtype)
    elif mark is not None and np.isnan(mark):
        stored["_FillValue"] = "NaN"  # JSON has no such number
    if dtype.kind != "f":
        return {"attributes": stored, "fill_value": 0}
    unwritten = math.nan if old.fill_value is None else float(old.fill_value)
    return {"attributes": stored, "fill_value": unwritten if mark is None else mark}


def whole_blocks(chunks: Sequence[int], blocks: Shape, shape: Shape) -> Shape:
    """Chunks near these in which no two tasks write to one file."""
    sizes = zip(chunks, blocks, shape, strict=True)
    return tuple(n if size >= n else max(size // block, 1) * block for size, block, n in sizes)


def _create(path: Path, values: Values, **keywords: object) -> zarr.Array:
    # Without a fill value, what a missing chunk holds is undefined.
    keywords["config"] = {"write_empty_chunks": keywords["fill_value"] is None}
    array = zarr.create_array(path, shape=values.shape, dtype=values.dtype, **keywords)
    if not isinstance(values, np.ndarray):
        blocks = array.shards or array.chunks
        values = values.rechunk(whole_blocks(values.chunksize, blocks, values.shape))
    streaming.store(values, array)
    return array


def write_result(old: zarr.Array, path: Path, result: FieldResult, is_image: bool) -> None:
    """As an array that is stored like the old one."""
    new, values = cf.stored_attributes(result), cf.stored_values(result)
    array = _create(path, values, **_layout(old), **_described(new, values.dtype, old, is_image))
    if ACTUAL & {*old.attrs} and not result.orders and values.dtype.kind != "c":
        # The actual range is known only when every chunk has been written.
        written = streaming.lazy(field(array, "", is_image), result.chunks)
        found = dask.compute(*map(dask.delayed(extremes), written.to_delayed().flat))
        stated = ranges(old.attrs, ACTUAL, extremes(np.array(found)), array.dtype)
        array.attrs.update({key: value.tolist() for key, value in stated.items()})


def write_new(path: Path, result: FieldResult) -> None:
    values, names = result.values, result.field.dims
    chunks, fill = getattr(values, "chunksize", "auto"), math.nan if values.dtype.kind == "f" else 0
    stated = None if names[0].isdecimal() else names
    _create(path, values, chunks=chunks, dimension_names=stated, fill_value=fill)
