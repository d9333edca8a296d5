"""Reading TIFF through tifffile: a field for each series of images."""

import contextlib
import logging
import math
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from besovfit.cli import streaming
from besovfit.cli.formats import ome
from besovfit.cli.formats.tiff_writing import GDAL_NODATA, Original, write
from besovfit.cli.mapped import Mapped
from besovfit.cli.packing import Packing
from besovfit.cli.source import Field, Reading, Role, Source

__all__ = ["read", "write"]

ROLES = dict.fromkeys("XYZ", Role.SPACE) | dict.fromkeys("CSE", Role.CHANNEL) | {"T": Role.TIME}
MODEL_PIXEL_SCALE = 33550
# Where pages are lost, tifffile logs it in these words, and goes on with zeros or without them.
_LOST = re.compile(r"invalid page offset|invalid offset to|corrupted|missing|failed to read")


@contextlib.contextmanager
def _refusing_lost_pages() -> Iterator[None]:
    messages: list[str] = []

    def note(record: logging.LogRecord) -> bool:
        messages.append(record.getMessage())
        return False

    logger = logging.getLogger("tifffile")
    logger.addFilter(note)
    try:
        yield
    finally:
        logger.removeFilter(note)
    for message in filter(_LOST.search, messages):
        raise ValueError(re.sub(r"<tifffile[^>]*> ", "", message))


def _check_complete(series: Any) -> None:
    page = series.keyframe
    if series.dataoffset is not None:
        if series.dataoffset + series.nbytes > page.parent.filehandle.size:
            raise ValueError(f"it is too short for images of shape {series.shape}")
        return
    for each in series:
        ends = map(sum, zip(each.dataoffsets, each.databytecounts, strict=True)) if each else None
        if ends is None or max(ends) > each.parent.filehandle.size:
            raise ValueError("some of its images lie past its end")
        if len(each.dataoffsets) < math.prod(page.chunked):
            raise ValueError(f"it has too few strips or tiles for the shape {page.shape}")


class _Coloured:
    """The colours of an image with a palette."""

    def __init__(self, indices: Any, colormap: Any) -> None:
        # TIFF scales 8-bit colours to 16 bits; some writers leave them as they are.
        self._indices = indices
        self._colours = (colormap.T >> 8 * (colormap.max() > 255)).astype(np.uint8)
        self.shape, self.dtype = (*indices.shape, 3), self._colours.dtype

    def __getitem__(self, index: Any) -> Any:
        index = (..., slice(None)) if index is ... else index
        return self._colours[np.asarray(self._indices[index[:-1]], np.intp)][..., index[-1]]


def _stored(series: Any, reading: Reading, large: bool) -> Any:
    page = series.keyframe
    if series.dataoffset is not None and page.is_final:
        dtype = series.dtype.newbyteorder(page.parent.byteorder)
        return Mapped(Path(page.parent.filehandle.path), series.dataoffset, dtype, series.shape)
    if not large:
        return series.asarray()
    # A strip spans many chunks, so it is decoded once, into a temporary file.
    scratch = tempfile.TemporaryDirectory(prefix=".unfinished-", dir=reading.scratch)
    path = Path(reading.stack.enter_context(scratch), "samples").absolute()
    streaming.check_room(series.nbytes, path.parent)
    series.asarray(out=np.memmap(path, series.dtype, "w+", shape=series.shape))
    return Mapped(path, 0, series.dtype, series.shape)


def _roles(axes: str, shape: tuple[int, ...]) -> tuple[Role, ...]:
    """Pages about which the file says nothing are a volume's slices, unless there are very few."""
    roles = [ROLES.get(letter, Role.OTHER) for letter in axes]
    nameless = [a for a, letter in enumerate(axes) if letter in "IQ" and shape[a] > 4]
    if nameless and "Z" not in axes:
        roles[nameless[-1]] = Role.SPACE
    if axes[-1] == "X" and "Q" in axes:
        roles[-1] = Role.UNKNOWN
    return tuple(roles)


def _steps(file: Any, page: Any, index: int) -> dict[str, float]:
    if file.is_ome:
        return ome.steps(file.ome_metadata, index)
    if scale := page.tags.valueof(MODEL_PIXEL_SCALE):
        return {"X": scale[0], "Y": -scale[1]}  # rows run from north to south
    if not (imagej := file.imagej_metadata):
        return {}
    steps = {a: 1 / r for a, r in zip("XY", page.resolution, strict=True) if r}
    return steps | {"Z": imagej.get("spacing", 1), "T": imagej.get("finterval", 1)}


def _packing(file: Any, page: Any) -> Packing:
    imagej = file.imagej_metadata or {}
    if imagej.get("cf") == 0:  # a straight line, which is also how ImageJ stores signed samples
        return Packing(imagej.get("c1", 1), imagej.get("c0", 0))
    nodata = page.tags.valueof(GDAL_NODATA)
    return Packing(missing=() if nodata is None else (float(nodata.replace(",", ".")),))


def _field(file: Any, series: Any, index: int, stored: Any) -> Field:
    page, axes = series.keyframe, series.axes
    # In ImageJ and OME files a palette is a way to display intensities.
    if page.photometric == tifffile.PHOTOMETRIC.PALETTE and not (file.is_imagej or file.is_ome):
        stored, axes = _Coloured(stored, page.colormap), axes + "S"
    first_extra = page.samplesperpixel - len(page.extrasamples)
    alphas = [first_extra + i for i, kind in enumerate(page.extrasamples) if kind and "S" in axes]
    steps = _steps(file, page, index)
    return Field(
        "",
        stored,
        tuple(a.lower() + (str(i) if axes.count(a) > 1 else "") for i, a in enumerate(axes)),
        _roles(axes, stored.shape),
        _packing(file, page),
        steps={a: float(steps[letter]) for a, letter in enumerate(axes) if steps.get(letter)},
        alpha=alphas[0] if alphas else None,
    )


def read(path: Path, reading: Reading) -> Source:
    with _refusing_lost_pages():
        file = reading.stack.enter_context(tifffile.TiffFile(path))
        if not len(file.pages):
            raise ValueError("it has no image")
        every = [s for s in file.series if not s.keyframe.is_reduced] or file.series
    for series in every:
        _check_complete(series)
    large = streaming.asked(reading.options) or not streaming.fits(list(every))
    with _refusing_lost_pages():
        fields = [_field(file, s, i, _stored(s, reading, large)) for i, s in enumerate(every)]
    for index, field in enumerate(fields if len(fields) > 1 else ()):
        field.name = f"series{index}"
    notes = ["lower resolutions are left out"] if any(s.is_pyramidal for s in every) else []
    images = [field for field, s in zip(fields, every, strict=True) if not s.keyframe.is_mask]
    return Source(images, Original(file, every, fields), notes)
