"""Zarr v2 and v3: an array, OME-Zarr images, xarray's datasets, or any group of arrays."""

import copy
import dataclasses
import math
import shutil
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import zarr

from besovfit.cli import streaming
from besovfit.cli.formats import cf
from besovfit.cli.packing import Packing
from besovfit.cli.source import Field, Reading, Result, Role, Source, unnamed

OME_ROLES = {"space": Role.SPACE, "time": Role.TIME, "channel": Role.CHANNEL}


class Original(NamedTuple):
    path: Path
    root: Any
    datasets: dict[str, Any] | None = None  # if xarray wrote it


def _multiscales(attributes: Any) -> list[Any]:
    """OME-Zarr has them at the top up to version 0.4, and under "ome" from 0.5."""
    return list(attributes.get("ome", attributes).get("multiscales", []))


def _dims(array: Any) -> Any:
    names = getattr(array.metadata, "dimension_names", None)
    names = names or array.attrs.get("_ARRAY_DIMENSIONS")
    return tuple(names) if names and all(names) else None


def _plain(array: Any) -> Field:
    field = unnamed(array, array.path)
    field.blocks = array.chunks
    if dims := _dims(array):
        field.dims, field.roles = dims, cf.settled([cf.role(dim, {}) for dim in dims], set())
    if {"scale_factor", "add_offset", "_FillValue", "missing_value"} & set(array.attrs):
        field.packing = cf.packing(array.attrs, array.dtype)
    return field


def _image(group: Any, multiscale: Any) -> Field:
    """The first of an image's datasets has the full resolution."""
    level = multiscale["datasets"][0]
    field = _plain(group[level["path"]])
    # Version 0.3 lists only names, and those before it always have these five axes.
    axes = [a if isinstance(a, dict) else {"name": a} for a in multiscale.get("axes", "tczyx")]
    field.dims = tuple(axis["name"] for axis in axes)
    roles = [OME_ROLES.get(axis.get("type", "")) or cf.role(axis["name"], {}) for axis in axes]
    field.roles = cf.settled(roles, set())
    for holder in level, multiscale:
        for transform in holder.get("coordinateTransformations", ()):
            for axis, step in enumerate(transform.get("scale", ())):
                field.steps[axis] = field.steps.get(axis, 1.0) * step
    return field


def _walk(group: Any) -> Iterator[Any]:
    """Every group and array, apart from the lower resolutions of images and labels' contents."""
    yield group
    levels = [m["datasets"] for m in _multiscales(group.attrs)]
    tops = [[level["path"].partition("/")[0] for level in each] for each in levels]
    lower = {name for each in tops for name in each[1:]} - {each[0] for each in tops}
    # Stores hold other files too, such as OME-XML, and Zarr warns of each.
    with warnings.catch_warnings(action="ignore"):
        members = sorted(group.members(), key=lambda member: member[0])
    for name, member in members:
        if name in lower:
            continue
        if isinstance(member, zarr.Group) and not (levels and name == "labels"):
            yield from _walk(member)
        else:
            yield member


def read(path: Path, reading: Reading) -> Source:
    root = zarr.open(path, mode="r")
    if isinstance(root, zarr.Array):
        return Source([_plain(root)], Original(path, root))
    nodes = list(_walk(root))
    arrays = [node for node in nodes if isinstance(node, zarr.Array)]
    images = [(node, m) for node in nodes for m in _multiscales(node.attrs)[:1]]
    if images:
        pyramid = any(len(m["datasets"]) > 1 for _, m in images)
        notes = ["lower resolutions are left out"] if pyramid else []
        return Source([_image(*image) for image in images], Original(path, root), notes)
    if arrays and all(_dims(array) or not array.ndim for array in arrays):
        import xarray

        groups = xarray.open_groups(path, engine="zarr", consolidated=False, **cf.UNDECODED)
        return cf.source(groups, reading.options.variables, Original(path, root, groups))
    numeric = [array for array in arrays if array.ndim and array.dtype.kind in "iufc"]
    return Source([_plain(array) for array in numeric], Original(path, root))


def _aligned(values: Any, blocks: Any) -> Any:
    """In chunks of whole blocks, so that no two tasks write to one file."""
    if isinstance(values, np.ndarray):
        return values
    sizes = zip(values.chunksize, blocks, values.shape, strict=True)
    return values.rechunk(tuple(n if size >= n else max(size // b, 1) * b for size, b, n in sizes))


def _write_array(path: Path, result: Result, old: Any) -> None:
    values, field = result.values, result.field
    if old is None:
        named = not field.dims[0].isdecimal()
        chunks = getattr(values, "chunksize", "auto")
        keywords = {"chunks": chunks, "dimension_names": field.dims if named else None}
    else:
        attributes = dict(old.attrs)
        if field.packing != Packing():
            values = result.marked()
            changed = cf.attributes_of(result, attributes, {})
            attributes = {k: v.tolist() if hasattr(v, "dtype") else v for k, v in changed.items()}
        keywords = {
            "chunks": old.chunks,
            "compressors": old.compressors or None,
            "attributes": attributes,
            "zarr_format": old.metadata.zarr_format,
        }
        if old.metadata.zarr_format == 3:
            keywords |= {"shards": old.shards, "dimension_names": old.metadata.dimension_names}
        else:
            separator = old.metadata.dimension_separator
            keywords["chunk_key_encoding"] = {"name": "v2", "separator": separator}
        if values.dtype.kind == "f":
            keywords["fill_value"] = math.nan if old.fill_value is None else float(old.fill_value)
    array = zarr.create_array(path, shape=values.shape, dtype=values.dtype, **keywords)
    streaming.store(_aligned(values, array.shards or array.chunks), array)


def _write_datasets(path: Path, results: list[Result], groups: Any, version: int) -> None:
    def aligned(result: Result) -> Result:
        blocks = result.field.stored.encoding.get("shards") or result.field.blocks
        return dataclasses.replace(result, values=_aligned(result.values, blocks))

    for group, dataset in cf.updated(groups, list(map(aligned, results))).items():
        dataset.to_zarr(path, group=group, mode="a", zarr_format=version, consolidated=version == 2)


def write(path: Path, results: list[Result], native: Original | None) -> None:
    if native is None or isinstance(native.root, zarr.Array):
        _write_array(path, results[0], native.root if native else None)
        return
    version = native.root.metadata.zarr_format
    if native.datasets is not None:
        _write_datasets(path, results, native.datasets, version)
        return
    done = {result.field.name: result for result in results}
    for node in _walk(native.root):
        old, new = native.path / node.path, path / node.path
        if node.path in done:
            _write_array(new, done[node.path], node)
        elif isinstance(node, zarr.Array) or node.basename == "labels":
            shutil.copytree(old, new, dirs_exist_ok=True)
        else:
            attributes = copy.deepcopy(dict(node.attrs))
            for multiscale in _multiscales(attributes):
                del multiscale["datasets"][1:]
            zarr.create_group(new, zarr_format=version, attributes=attributes)
            for xml in old.glob("*.xml"):
                shutil.copyfile(xml, new / xml.name)
