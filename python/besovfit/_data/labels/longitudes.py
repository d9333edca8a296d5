"""Longitudes, which start again at some meridian, and may go all the way round."""

import re
from collections.abc import Collection, Hashable
from dataclasses import replace

import numpy as np

from besovfit._data.arrays import Array
from besovfit._data.labels import names, runs
from besovfit._data.labels.cf import metadata
from besovfit._data.labels.cf.metadata import Attributes, text
from besovfit._data.layout import Layout
from besovfit._data.request import Request
from besovfit._data.samples import spacings

TURN = 360
_NAME = re.compile(r"(\w+ )?[grx]?(lon|long|longitude)s?( (\w|\d+|rho|psi|deg(ree)?s?))?")
# A seam of less than this share of a step is one meridian that is given twice.
COINCIDENCE = 0.05
# A seam of two steps lacks a meridian.
WIDEST_SEAM = 1.5
FEWEST_MERIDIANS = 4


def is_longitude(name: Hashable | None, attributes: Attributes, values: Array) -> bool:
    if values.dtype.kind not in "iuf":
        return False
    if metadata.is_longitude(attributes):
        return True
    is_named = text(attributes, "standard_name") in ("longitude", "grid_longitude")
    is_named |= isinstance(name, str) and bool(_NAME.fullmatch(names.phrase(name)))
    in_degrees = text(attributes, "units").lower()[:3] in ("", "deg", "°", "°e")
    return is_named and in_degrees and not (np.abs(values) > 2 * TURN).any()


def unwrapped(values: Array) -> Array:
    """So that neighbours on the globe are neighbours in number. The first stays as it is."""
    wide = values.astype(np.float64)
    if wide.size < 2 or not np.isfinite(wide).all():
        return values
    joined = np.unwrap(wide, period=TURN)
    if runs.order(joined) is not None:  # out of order, so they start after their widest gap
        meridians = np.sort(wide % TURN)
        start = meridians[np.diff(meridians, prepend=meridians[-1] - TURN).argmax()]
        turns = np.rint((wide - wide % TURN) / TURN) - (wide % TURN < start)
        joined = wide - TURN * (turns - turns[0])
    # Floats keep their type, which tells how coarsely they were rounded.
    return joined.astype(values.dtype) if values.dtype.kind == "f" else joined


def _closed(values: Array) -> Array | None:
    """Unwrapped longitudes as those of a periodic axis, if they are a full circle."""
    meridians = np.unique(values).astype(np.float64)
    if meridians.size < FEWEST_MERIDIANS:
        return None
    seam = (TURN - (meridians[-1] - meridians[0])) / np.median(np.diff(meridians))
    if abs(seam) < COINCIDENCE:
        return np.where(values == values.max(), values.min(), values)
    return values if 0 < seam < WIDEST_SEAM else None


def closing(request: Request, layout: Layout, axes: Collection[int]) -> Request:
    """A bare request in which those of these longitudes that are a full circle are periodic."""
    stated = request.periodic
    if not axes or (isinstance(stated, list | tuple) and not stated):
        return request
    periodic, coordinates = set(layout.periodic_axes(stated)), list(request.coordinates)
    for axis, spacing in zip(layout.smoothed, spacings(request, layout), strict=True):
        closed = _closed(coordinates[axis]) if axis in axes else None
        # A stated step cannot say that the last meridian is the first.
        if closed is not None and (spacing is None or closed is coordinates[axis]):
            periodic.add(axis)
            coordinates[axis] = closed
    return replace(request, periodic=sorted(periodic) or False, coordinates=tuple(coordinates))
