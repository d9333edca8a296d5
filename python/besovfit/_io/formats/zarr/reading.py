"""Reading a store: which of its arrays are images, variables of a dataset, or neither."""

import itertools
import warnings
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np
import xarray
import zarr

from besovfit._data.labels.cf import measurements
from besovfit._data.labels.cf.metadata import Variables
from besovfit._io.formats import cf, is_store
from besovfit._io.formats.cf import Group
from besovfit._io.formats.zarr import ome_zarr, zarr_arrays
from besovfit._io.formats.zarr.ome_zarr import ZarrImage
from besovfit._io.formats.zarr.writing import Store
from besovfit._io.options import Reading
from besovfit._io.source import Source

_DECODING = "mask_and_scale", "decode_times", "decode_timedelta", "decode_coords", "cache"
UNDECODED = dict.fromkeys(_DECODING, False)


def _nodes(path: Path) -> dict[Path, zarr.Array | zarr.Group]:
    root = zarr.open(path, mode="r")
    if isinstance(root, zarr.Array):
        return {path: root}
    root = zarr.open_group(path, mode="r", use_consolidated=False)
    members = dict(root.members(max_depth=None))
    return {path: root} | {path / name: members[name] for name in sorted(members)}


def _within(path: Path, folders: Collection[Path]) -> Path | None:
    return next((above for above in (path, *path.parents) if above in folders), None)


def _images(store: Store, around: dict[Path, zarr.Group]) -> list[ZarrImage]:
    """A level that is given alone is an image with the axes of the whole."""
    if store.path not in store.arrays:
        return [image for each in store.groups.items() for image in ome_zarr.images(*each)]
    images = (image for each in around.items() for image in ome_zarr.images(*each))
    levels = ((image, level) for image in images for level in image.levels)
    here = [(image, level) for image, level in levels if level.path == store.path]
    return [image._replace(folder=store.path, levels=[level]) for image, level in here]


def _of_images(store: Store, others: list[Path]) -> Source:
    lower = {level.path for image in store.images for level in image.levels[1:]}
    tops = {i.levels[0].path: i for i in store.images if i.levels[0].path not in lower}
    fields = [ome_zarr.field(i, i.levels[0], store.name(path)) for path, i in tops.items()]
    rest = [store.name(path) for path in others if path not in tops and path not in lower]
    return Source(fields, store, passed=dict.fromkeys(rest, "not an image"))


def _stand_in(array: zarr.Array) -> xarray.Variable:
    """For the rule for variables, which never looks at values. Without names for its dimensions
    an array of booleans is a bare one, and may hold single photons."""
    dtype = np.uint8 if array.dtype == bool and not zarr_arrays.dims(array) else array.dtype
    return xarray.Variable((), np.zeros((), dtype), zarr_arrays.attributes(array))


def _add_loose(source: Source, store: Store, paths: list[Path], named: Sequence[str]) -> None:
    """Arrays outside any dataset."""
    stand_ins: Variables = {store.name(path): _stand_in(store.arrays[path]) for path in paths}
    reasons = measurements.reasons(stand_ins, list(stand_ins), ())
    for path in paths:
        name, array = store.name(path), store.arrays[path]
        reason = "coordinates" if zarr_arrays.dims(array) == (path.name,) else reasons.get(name)
        if reason and name not in named:
            source.passed[name or path.name] = reason
        else:
            source.fields.append(zarr_arrays.field(array, name))


def _dataset(path: Path) -> Group:
    """Undecoded, with its variables in the order of their names, as a store lists them in any."""
    found = xarray.open_dataset(path, engine="zarr", consolidated=False, **UNDECODED)
    return Group(dict(sorted(found.variables.items())), found.attrs)


def _of_arrays(store: Store, paths: list[Path], reading: Reading) -> Source:
    # xarray reads a group only if all of its arrays name their dimensions.
    nameless = (p for p in paths if store.arrays[p].ndim and not zarr_arrays.dims(store.arrays[p]))
    readable = {p.parent for p in paths if p != store.path} - {p.parent for p in nameless}
    datasets = {f"/{store.name(path)}": Group({}, {}) for path in store.groups}
    datasets |= {
        f"/{store.name(path)}": _dataset(path) for path in store.groups if path in readable
    }
    named = [name for name in reading.options.variables if (store.path / name).parent in readable]
    source = cf.source(datasets, named, store, reading)
    loose = {path: store.arrays[path] for path in paths if path.parent not in readable}
    if store.groups:  # a lone array that holds no numbers is refused by its type
        loose = {p: a for p, a in loose.items() if a.ndim and a.size and a.dtype.kind in "biufc"}
    _add_loose(source, store, list(loose), reading.options.variables)
    return source


def _source(path: Path, reading: Reading) -> Source:
    nodes = _nodes(path)
    arrays = {place: node for place, node in nodes.items() if isinstance(node, zarr.Array)}
    store = Store(path, {p: node for p, node in nodes.items() if p not in arrays}, arrays, [])
    # The input may be a part of a store, whose groups say what that part is.
    around = {p: zarr.open_group(p, mode="r") for p in itertools.takewhile(is_store, path.parents)}
    images = _images(store, around)
    kept = {image.folder: "coordinates" for image in images if ome_zarr.is_transformation(image)}
    kept |= dict.fromkeys(ome_zarr.label_folders(around | nodes), "labels")
    store.images.extend(image for image in images if not _within(image.folder, kept))

    keepers = {place: _within(place, kept) for place in arrays}
    others = [place for place, keeper in keepers.items() if keeper is None]
    source = _of_images(store, others) if store.images else _of_arrays(store, others, reading)
    for keeper in filter(None, keepers.values()):
        source.passed[store.name(keeper) if path in keeper.parents else path.name] = kept[keeper]
    return source


def read(path: Path, reading: Reading) -> Source:
    # Stores hold other files too, such as OME-XML, and Zarr warns of each.
    with warnings.catch_warnings(action="ignore"):
        return _source(path.resolve(), reading)
