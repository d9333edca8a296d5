"""NIfTI-1 and NIfTI-2, through NiBabel."""

import functools
import itertools
import math
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
from nibabel import imageglobals

from besovfit.cli.errors import Refusal
from besovfit.cli.packing import Packing
from besovfit.cli.source import Deferred, Field, Reading, Result, Role, Source

DIMS = "x", "y", "z", "t", "u", "v", "w"
ROLES = (Role.SPACE,) * 3 + (Role.TIME,) + (Role.OTHER,) * 3


def read(path: Path, reading: Reading) -> Source:
    # NiBabel logs the faults of a header before it raises for them.
    with imageglobals.LoggingOutputSuppressor():
        image = nibabel.load(path)
    if not isinstance(image, nibabel.Nifti1Image):
        raise Refusal("it holds CIFTI data, which are not on a grid")
    proxy, ndim = image.dataobj, len(image.shape)
    end = proxy.offset + math.prod(image.shape) * proxy.dtype.itemsize
    if path.suffix.lower() == ".nii" and end > path.stat().st_size:
        raise ValueError(f"its header declares {end:,} bytes, and it has {path.stat().st_size:,}")
    field = Field(
        "",
        Deferred(image.shape, proxy.dtype, functools.cache(proxy.get_unscaled)),
        DIMS[:ndim],
        ROLES[:ndim],
        Packing(float(proxy.slope), float(proxy.inter)),
        steps={a: float(step) for a, step in enumerate(image.header.get_zooms()) if step},
    )
    return Source([field], image)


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


def write(path: Path, results: list[Result], native: Any) -> None:
    values, field = results[0].values, results[0].field
    if native is None:
        places = _places(field)
        padded = values.reshape(values.shape + (1,) * (max(places) + 1 - values.ndim))
        values = np.moveaxis(padded, range(field.ndim), places)
        steps = {places[axis]: step for axis, step in field.steps.items()}
        affine = np.diag([*(steps.get(a, 1.0) for a in range(3)), 1.0])
        image = nibabel.Nifti1Image(values, affine, dtype=values.dtype)
    else:
        # Without an affine, both of the header's transforms and their codes stay as they are.
        image = type(native)(values, None, native.header, dtype=values.dtype)
        if results[0].nu:
            image.header["cal_min"] = image.header["cal_max"] = 0
    image.to_file_map(image.make_file_map({"image": str(path)}))
