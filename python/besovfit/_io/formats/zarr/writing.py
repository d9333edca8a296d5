"""Writing Zarr: a copy of the store's files, in which the denoised arrays are written anew."""

import os
import shutil
import warnings
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

import zarr

from besovfit._io.formats import cf
from besovfit._io.formats.zarr import ome_zarr, zarr_arrays
from besovfit._io.source import FieldResult


class Store(NamedTuple):
    path: Path
    groups: dict[Path, zarr.Group]
    arrays: dict[Path, zarr.Array]
    images: list[ome_zarr.ZarrImage]  # those that hold measurements

    def name(self, path: Path) -> str:
        return "/".join(path.relative_to(self.path).parts)


def _copy(old: Path, new: Path, without: Collection[Path]) -> None:
    """Contents only: copytree would give the draft a read-only store's modes."""
    if old in without:
        return
    new.mkdir()
    with os.scandir(old) as entries:
        for entry in entries:
            if entry.is_dir():
                _copy(old / entry.name, new / entry.name, without)
            else:
                shutil.copyfile(entry, new / entry.name)


def _rewrite(draft: Path, results: dict[Path, FieldResult], store: Store) -> None:
    images = [image for image in store.images if image.levels[0].path in results]
    levels = {level.path: level.array for image in images for level in image.levels}
    arrays = store.arrays | levels
    _copy(store.path, draft, {*results, *levels})
    for path, result in results.items():
        zarr_arrays.write_result(arrays[path], draft / store.name(path), result, bool(images))
    types = {}
    for image in images:
        result = results[image.levels[0].path]
        ome_zarr.write_lower_levels(image, result, store.path, draft)
        types[draft / store.name(image.folder)] = result.values.dtype
    if images:
        ome_zarr.restate_types(draft, types)


def _consolidate(draft: Path, store: Store) -> None:
    """A group may hold a copy of all the metadata below it, which readers trust."""
    # Zarr warns of other files, and that version 3 does not yet specify such a copy.
    with warnings.catch_warnings(action="ignore"):
        for path in reversed(store.groups):
            if zarr.open_group(path, mode="r").metadata.consolidated_metadata is not None:
                zarr.consolidate_metadata(draft / store.name(path))


def write(path: Path, results: list[FieldResult], original: Store | None) -> None:
    if original is None:
        zarr_arrays.write_new(path, results[0])
        return
    by_path = {original.path / result.field.name: result for result in cf.whole(results)}
    _rewrite(path, by_path, original)
    _consolidate(path, original)
