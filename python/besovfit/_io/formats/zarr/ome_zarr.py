"""OME-Zarr 0.1 to 0.6: the images and labels in a store, and an image's levels of resolution."""

import itertools
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import zarr

from besovfit._data.arrays import Array
from besovfit._io import streaming
from besovfit._io.errors import Refusal
from besovfit._io.formats import cf
from besovfit._io.formats.ome_types import PIXEL_TYPES
from besovfit._io.formats.zarr import pyramid, zarr_arrays
from besovfit._io.source import Field, FieldResult, Role, unnamed

NEWEST = 0, 6
ROLES = {"space": Role.SPACE, "time": Role.TIME, "channel": Role.CHANNEL}
# From 0.6, an image with an axis of one of these types holds a transformation.
TRANSFORMING = {"coordinate", "displacement"}

Json: TypeAlias = Any  # a part of the metadata, whose form differs between the versions


class Resolution(NamedTuple):
    name: str  # within its image's folder
    path: Path
    array: zarr.Array
    scale: Array
    origin: Array


class ZarrImage(NamedTuple):
    folder: Path
    axes: list[Json]
    levels: list[Resolution]  # from the full resolution down
    scale: Array  # of all its levels together


def _declared(attributes: Json) -> Json:
    """The metadata is at the top up to version 0.4, and under "ome" from 0.5."""
    inner = attributes.get("ome")
    return inner if isinstance(inner, dict) else attributes


def _multiscales(group: zarr.Group) -> list[Json]:
    """Pyramids of xarray's datasets use the same word, for groups or in another form."""
    found = _declared(group.attrs).get("multiscales")
    named = [each for each in found if "datasets" in each] if isinstance(found, list) else []
    return [each for each in named if isinstance(group[each["datasets"][0]["path"]], zarr.Array)]


def _version(group: zarr.Group, multiscale: Json) -> tuple[int, ...]:
    text = str(_declared(group.attrs).get("version") or multiscale.get("version") or "")
    version = tuple(map(int, re.findall(r"\d+", text)[:2]))
    if version > NEWEST:
        newest = ".".join(map(str, NEWEST))
        raise Refusal(f"it is OME-Zarr {text}, and the newest version that can be read is {newest}")
    return version


def _axes(multiscale: Json, version: tuple[int, ...]) -> list[Json]:
    if "coordinateSystems" in multiscale:
        # The image's system is the one that its levels are mapped to. Drafts give a bare name.
        output = multiscale["datasets"][0]["coordinateTransformations"][0]["output"]
        name = output["name"] if isinstance(output, dict) else output
        systems = {system["name"]: system for system in multiscale["coordinateSystems"]}
        return list(systems[name]["axes"])
    if "axes" not in multiscale and version >= (0, 3):
        raise ValueError("an image lacks its axes")
    # Version 0.3 lists only names, and those before it always have these five axes.
    return [at if isinstance(at, dict) else {"name": at} for at in multiscale.get("axes", "tczyx")]


def _placement(holder: Json, ndim: int) -> tuple[Array, Array]:
    """The scale and the origin that a level's transformations come to."""
    scale, origin = np.ones(ndim), np.zeros(ndim)
    for outer in holder.get("coordinateTransformations") or ():
        for step in outer.get("transformations", [outer]):  # 0.6 nests them in a sequence
            kind = step["type"]
            if kind == "scale" and kind in step:
                scale, origin = scale * step[kind], origin * step[kind]
            elif kind == "translation" and kind in step:
                origin = origin + step[kind]
            elif kind != "identity":
                raise Refusal(f"an image has a {kind} transformation that is not a list of numbers")
    return scale, origin


def images(folder: Path, group: zarr.Group) -> Iterator[ZarrImage]:
    for multiscale in _multiscales(group):
        axes = _axes(multiscale, _version(group, multiscale))
        levels = []
        for level in multiscale["datasets"]:
            name, placement = level["path"], _placement(level, len(axes))
            levels.append(Resolution(name, folder / name, group[name], *placement))
        if any(level.array.ndim != len(axes) for level in levels):
            raise ValueError(f"an image names {len(axes)} axes, and its arrays have another number")
        # From 0.6, these transformations lead to further systems, beside the image's own.
        shared = {} if "coordinateSystems" in multiscale else multiscale
        yield ZarrImage(folder, axes, levels, _placement(shared, len(axes))[0])


def label_folders(nodes: Mapping[Path, zarr.Array | zarr.Group]) -> set[Path]:
    """Label images, which say so themselves, are listed as such, or lie in a group of that name."""
    found = set()
    for folder, node in nodes.items():
        declared = _declared(node.attrs)
        if "image-label" in declared or (folder.name == "labels" and isinstance(node, zarr.Group)):
            found.add(folder)
        if isinstance(names := declared.get("labels"), list):
            listed = (folder / str(name) for name in names)
            found |= {path for path in listed if isinstance(nodes.get(path), zarr.Group)}
    return found


def is_transformation(image: ZarrImage) -> bool:
    return any(axis.get("type") in TRANSFORMING for axis in image.axes)


def field(image: ZarrImage, level: Resolution, name: str) -> Field:
    found = zarr_arrays.field(level.array, name, is_image=True)
    found.dims = tuple(axis["name"] for axis in image.axes)
    typed = zip(found.dims, (axis.get("type", "") for axis in image.axes), strict=True)
    roles = [ROLES.get(kind) or cf.role(dim, {}) for dim, kind in typed]
    found.roles = cf.settled(roles, found)
    found.steps = dict(enumerate((level.scale * image.scale).tolist()))
    return found


def _cells(fine: Resolution, coarse: Resolution) -> tuple[pyramid.Cells, ...]:
    with np.errstate(all="ignore"):  # a scale of zero states nothing
        widths, firsts = coarse.scale / fine.scale, (coarse.origin - fine.origin) / fine.scale
    stated = map(pyramid.Cells, widths.tolist(), firsts.tolist())
    return tuple(map(pyramid.cells, fine.array.shape, coarse.array.shape, stated))


def _restate_method(folder: Path, top: str) -> None:
    """An image may say how its lower levels were made."""
    group = zarr.open_group(folder, mode="r+", use_consolidated=False)
    attributes = group.attrs.asdict()
    for multiscale in _declared(attributes)["multiscales"]:
        if multiscale["datasets"][0]["path"] == top and {"type", "metadata"} & {*multiscale}:
            multiscale |= {"type": "local mean", "metadata": {"method": "besovfit"}}
    group.attrs.put(attributes)


def write_lower_levels(image: ZarrImage, result: FieldResult, store: Path, draft: Path) -> None:
    """Makes each from the one above it, which is read back from the draft."""
    chunks = result.chunks
    for fine, coarse in itertools.pairwise(image.levels):
        along, old = _cells(fine, coarse), coarse.array
        sizes = [int(size / cells.width) for size, cells in zip(chunks, along, strict=True)]
        chunks = zarr_arrays.whole_blocks(sizes, old.shards or old.chunks, old.shape)
        path = draft / coarse.path.relative_to(store)
        if path.exists():  # another of the group's images has this level too
            continue
        written = zarr.open_array(draft / fine.path.relative_to(store), mode="r")
        finer = zarr_arrays.field(written, "", is_image=True)
        means = unnamed(pyramid.coarser(finer, along, old.shape, written.dtype))
        lower = FieldResult(field(image, coarse, ""), streaming.lazy(means, chunks), result.orders)
        zarr_arrays.write_result(old, path, lower, is_image=True)
    if image.levels[1:]:
        _restate_method(draft / image.folder.relative_to(store), image.levels[0].name)


def restate_types(draft: Path, types: Mapping[Path, np.dtype]) -> None:
    """bioformats2raw describes a store's images in OME-XML too. `types` is by image's folder."""
    path = draft / "OME" / "METADATA.ome.xml"
    if not path.is_file():
        return
    try:
        series = _declared(zarr.open_group(path.parent, mode="r").attrs).get("series")
    except FileNotFoundError:  # without this group, the images are numbered
        series = None
    names = iter(series) if series else map(str, itertools.count())

    def restated(pixels: re.Match[bytes]) -> bytes:
        dtype = types.get(draft / next(names, "OME"))
        if dtype is None:
            return pixels[0]
        name = PIXEL_TYPES[dtype.name] if dtype in (np.float32, np.float64) else dtype.name
        kind = f' Type="{name}"'.encode()
        tag = re.sub(rb"""\sSignificantBits\s*=\s*["']\w*["']""", b"", pixels[0])
        return re.sub(rb"""\sType\s*=\s*["'][\w-]*["']""", kind, tag)

    path.write_bytes(re.sub(rb"<(\w+:)?Pixels\s[^>]*>", restated, path.read_bytes()))
