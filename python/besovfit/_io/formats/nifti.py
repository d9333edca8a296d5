"""NIfTI-1 and NIfTI-2, through NiBabel."""

import dataclasses
import gzip
import itertools
import math
from pathlib import Path
from typing import NamedTuple

import nibabel
import numpy as np
from nibabel import imageglobals
from nibabel.arrayproxy import ArrayProxy
from numpy.lib import recfunctions

from besovfit._data.arrays import Array
from besovfit._data.labels.cf.packing import Packing
from besovfit._io.errors import Refusal
from besovfit._io.formats.raster.bands import Bands, Gaps
from besovfit._io.options import Reading
from besovfit._io.source import (
    FEWEST_BANDS,
    Deferred,
    Field,
    FieldResult,
    Role,
    Source,
    read_once,
    saturated,
)

DIMS = "x", "y", "z", "t", "u", "v", "w"
ROLES = (Role.SPACE,) * 3 + (Role.TIME,) + (Role.OTHER,) * 3
# The intent codes of nifti1.h, and FSL's, under which the voxels are no measurements.
UNMEASURED = {1002: "labels", 1003: "NeuroNames labels", 1008: "the coordinates of points"}
UNMEASURED |= {1009: "the corners of triangles", 2002: "node indices"}
UNMEASURED |= dict.fromkeys((2007, 2008, 2009, 2016, 2017), "the coefficients of a warp")
STATISTICS = range(2, 25)
VECTOR = 1007
COLOURS = {3: 2003, 4: 2004}  # the intents of this many colours along the fifth axis


class Original(NamedTuple):
    image: nibabel.Nifti1Image
    wants_bytes: bool  # colours are written as they came, unless --dtype says otherwise
    notes: list[str]


def _unscaled(path: Path, proxy: ArrayProxy) -> Array:
    if path.suffix.lower() != ".gz":
        return np.asarray(proxy.get_unscaled())
    with gzip.open(path) as file:
        values = ArrayProxy(file, (proxy.shape, proxy.dtype, proxy.offset)).get_unscaled()
        while file.read(2**20):  # gzip checks its CRC at the end, which NiBabel does not reach
            pass
    return np.asarray(values)


def _stored(path: Path, proxy: ArrayProxy) -> tuple[Deferred, Packing]:
    """nifti1.h: the scaling is ignored for RGB, and applies to both parts of a complex number."""
    slope, offset, dtype = float(proxy.slope), float(proxy.inter), proxy.dtype

    def read() -> Array:
        values = _unscaled(path, proxy)
        if dtype.names:
            return recfunctions.structured_to_unstructured(values)
        if dtype.kind == "c" and (slope, offset) != (1, 0):
            return values * slope + complex(offset, offset)
        return values

    shape = (*proxy.shape, len(dtype.names)) if dtype.names else proxy.shape
    stored = read_once(shape, np.dtype(np.uint8) if dtype.names else dtype, read)
    return stored, Packing(slope, offset) if dtype.kind in "iuf" else Packing()


def _check_measured(intent: int, shape: tuple[int, ...]) -> None:
    if intent in UNMEASURED:
        meaning = UNMEASURED[intent]
        raise Refusal(f"its intent code {intent} means {meaning}, which are not denoised")
    if intent in STATISTICS and math.prod(shape[4:5]) > 1:
        raise Refusal("its fifth axis holds a statistic's parameters, which are not denoised")


def _coloured(field: Field, axis: int) -> Field:
    dims = (*field.dims[:axis], "c", *field.dims[axis + 1 :])
    roles = (*field.roles[:axis], Role.CHANNEL, *field.roles[axis + 1 :])
    field = dataclasses.replace(field, dims=dims, roles=roles)
    if field.shape[axis] == 3:
        return field
    # Fully transparent pixels keep their colours.
    stored = Bands(field, axis, dict.fromkeys(range(4), Packing()), alpha=3, masked=Gaps.ALPHA)
    return dataclasses.replace(field, stored=stored, packing=Packing(), alpha=3, masked=True)


def read(path: Path, reading: Reading) -> Source:
    # NiBabel logs the faults of a header before it raises for them.
    with imageglobals.LoggingOutputSuppressor():
        image = nibabel.load(path)
    if not isinstance(image, nibabel.Nifti1Image):
        raise Refusal("it holds CIFTI data, which are not on a grid")
    proxy, ndim, intent = image.dataobj, len(image.shape), int(image.header["intent_code"])
    end = proxy.offset + math.prod(image.shape) * proxy.dtype.itemsize
    if path.suffix.lower() == ".nii" and end > path.stat().st_size:
        raise ValueError(f"its header declares {end:,} bytes, and it has {path.stat().st_size:,}")
    _check_measured(intent, image.shape)
    stored, packing = _stored(path, proxy)
    steps = {axis: float(step) for axis, step in enumerate(image.header.get_zooms()) if step}
    field = Field("", stored, DIMS[:ndim], ROLES[:ndim], packing, steps)
    if proxy.dtype.names:
        field = _coloured(field, ndim)
    elif ndim > 4 and COLOURS.get(image.shape[4]) == intent:
        field = _coloured(field, 4)
    elif ndim > 4 and image.shape[3] == 1 and image.shape[4] >= FEWEST_BANDS:  # as ITK writes one
        field.roles = (*ROLES[:4], Role.SERIES, *ROLES[5:ndim])
    notes: list[str] = []
    wants_bytes = reading.recipe.dtype in (None, "uint8")
    return Source([field], Original(image, wants_bytes, notes), notes)


def _places(field: Field) -> list[int]:
    """Where each axis goes: NIfTI knows x, y, z and time only by their order."""
    dims = [dim.lower() for dim in field.dims]
    if not {"x", "y"} <= set(dims):
        return list(range(field.ndim))
    named = {axis: DIMS.index(dim) for axis, dim in enumerate(dims) if dim in DIMS[:4]}
    for axis, role in enumerate(field.roles):
        if axis not in named:
            first = ROLES.index(role if role in ROLES else Role.OTHER)
            named[axis] = next(p for p in itertools.count(first) if p not in named.values())
    return [named[axis] for axis in range(field.ndim)]


def _placed(result: FieldResult) -> tuple[Array, list[int]]:
    values, places = result.values, _places(result.field)
    padded = values.reshape(values.shape + (1,) * (max(places) + 1 - values.ndim))
    return np.moveaxis(padded, range(values.ndim), places), places


def _like(original: Original, result: FieldResult) -> nibabel.Nifti1Image:
    values, old = result.values, original.image
    colours, intent = old.get_data_dtype(), None
    if colours.names and original.wants_bytes and not result.orders:
        original.notes.append(f"rounded to the bytes of {''.join(colours.names)}")
        rounded = saturated(values, np.dtype(np.uint8)).astype(np.uint8, order="C")
        values = recfunctions.unstructured_to_structured(rounded, colours)
    elif colours.names:
        values, intent = _placed(result)[0], VECTOR
    elif result.orders and old.header["intent_code"] in (*STATISTICS, *COLOURS.values()):
        intent = VECTOR if Role.CHANNEL in result.field.roles else 0
    # Without an affine, both of the header's transforms and their codes stay as they are.
    image = type(old)(values, None, old.header, dtype=values.dtype)
    if intent is not None:
        image.header.set_intent(intent)
    if result.orders:
        image.header["cal_min"] = image.header["cal_max"] = 0
    return image


def write(path: Path, results: list[FieldResult], original: Original | None) -> None:
    if original is None:
        values, places = _placed(results[0])
        steps = {places[axis]: step for axis, step in results[0].field.steps.items()}
        affine = np.diag([*(steps.get(a, 1.0) for a in range(3)), 1.0])
        image = nibabel.Nifti1Image(values, affine, dtype=values.dtype)
    else:
        image = _like(original, results[0])
    image.to_file_map(image.make_file_map({"image": str(path)}))
