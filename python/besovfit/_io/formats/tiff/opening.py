"""Opening a TIFF file: its series of pages, which must be whole, and the OME-XML that fits them."""

import logging
import math
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element

import numpy as np
from tifffile import TiffFile, TiffPageSeries

from besovfit._data.arrays import Array
from besovfit._io.formats.tiff import micromanager, ome

# Where pages are lost, or tags that give them their meaning, tifffile logs it in these words and
# goes on with zeros or without them.
_LOST = re.compile(
    r"invalid page offset|invalid offset to|corrupted (?!GeoKey)|missing|failed to read"
    r"|index out of range|invalid TiffData"
    r"|TiffTag (270|320|33550|33922|34264|42112|42113) .*invalid value offset"
)
# It uses the same words for settings that we do not need, and for planes that were never acquired.
_HARMLESS = re.compile(r"failed to read (display settings|comments)|OME series is missing")


class Contents(NamedTuple):
    file: TiffFile
    series: list[TiffPageSeries]
    ome: Element | None  # has an image for each series, or for each of Micro-Manager's positions
    has_positions: bool
    notes: list[str]


@contextmanager
def refusing_lost_pages() -> Iterator[list[str]]:
    """Yields what tifffile has logged."""
    messages: list[str] = []

    def note(record: logging.LogRecord) -> bool:
        messages.append(record.getMessage())
        return False

    logger = logging.getLogger("tifffile")
    logger.addFilter(note)
    try:
        yield messages
    finally:
        logger.removeFilter(note)
    for message in messages:
        if _LOST.search(message) and not _HARMLESS.search(message):
            raise ValueError(re.sub(r"<tifffile[^>]*> ", "", message))


def _check_complete(series: TiffPageSeries) -> None:
    page = series.keyframe
    if series.dataoffset is not None:
        if series.dataoffset + series.size * page.dtype.itemsize > page.parent.filehandle.size:
            raise ValueError(f"it is too short for images of shape {series.shape}")
        return
    for each in series:
        if each is None and series.kind in ("ome", "mmstack", "ndtiff"):
            continue  # never acquired
        ends = map(sum, zip(each.dataoffsets, each.databytecounts, strict=True)) if each else None
        # tifffile gives no bytes to a page that Micro-Manager's index places past the end.
        is_cut = series.kind == "mmstack" and not any(each.databytecounts)
        if ends is None or max(ends) > each.parent.filehandle.size or is_cut:
            raise ValueError("some of its images lie past its end")
        if len(each.dataoffsets) < math.prod(page.chunked):
            raise ValueError(f"it has too few strips or tiles for the shape {page.shape}")


def acquired(series: TiffPageSeries) -> Array:
    """Whether each plane exists, along the axes that come before those of a page."""
    leading = series.shape[: series.ndim - series.keyframe.ndim]
    if series.dataoffset is not None or len(series) != math.prod(leading):
        return np.broadcast_to(True, leading)
    return np.reshape([page is not None for page in series], leading)


def _trimmed(series: TiffPageSeries) -> TiffPageSeries:
    """Without the times and positions that an acquisition did not reach."""
    exists = acquired(series)
    if exists.all() or not set(series.axes) <= set("TZCYXS" + "R" * (series.kind == "mmstack")):
        return series
    ends = [int(found.max()) + 1 for found in np.nonzero(exists)]
    box = tuple(slice(n if at in "TR" else None) for at, n in zip(series.axes, ends, strict=False))
    numbers = np.arange(exists.size).reshape(exists.shape)[box]
    pages = [series[int(number)] for number in numbers.flat]
    sizes = {axis: n for axis, n in zip(series.axes, numbers.shape, strict=False) if n > 1}
    shape, axes = (*sizes.values(), *series.keyframe.shape), "".join(sizes) + series.keyframe.axes
    return TiffPageSeries(pages, shape, series.dtype, axes, kind=series.kind)


def _with_xml(path: Path, stack: ExitStack) -> tuple[TiffFile, Element | None, Path | None]:
    """The file, opened so that tifffile follows its OME-XML; that XML; and its companion."""
    file = stack.enter_context(TiffFile(path))
    if not len(file.pages):
        raise ValueError("it has no image")
    embedded = ome.parsed(file.ome_metadata)
    if embedded is None:
        return file, None, None
    companion = ome.companion(embedded, path)
    root = ome.read_companion(companion) if companion else embedded
    if root is None or file.is_mmstack:
        return file, root, companion
    if companion:
        ome.adopt(root, path, embedded.get("UUID"))
    # tifffile prefers its own description of the shape, which says nothing of the axes.
    if companion or (file.is_shaped and ome.plane_count(root) == len(file.pages)):
        xml = ome.serialized(root).decode()
        file = stack.enter_context(TiffFile(path, omexml=xml, is_shaped=False))
    return file, root, companion


def _fitting_xml(file: TiffFile, every: list[TiffPageSeries], root: Element) -> Element | None:
    """With an image for each series or for each of Micro-Manager's positions, if it has those."""
    first, images = every[0], ome.images(root)
    if first.kind == "mmstack":
        positions = dict(zip(first.axes, first.shape, strict=True)).get("R", 1)
        ome.keep_images(root, images[:positions])
        return root if len(images) >= positions else None
    if first.kind == "ome" and len(images) > len(file.series):
        raise ValueError("its OME-XML has images that its pages do not hold")
    return root if [series.kind for series in every] == ["ome"] * len(images) else None


def opened(path: Path, stack: ExitStack) -> Contents:
    notes: list[str] = []
    with refusing_lost_pages() as messages:
        file, root, companion = _with_xml(path, stack)
        every = [s for s in file.series if not s.keyframe.is_reduced] or list(file.series)
        if has_positions := every[0].kind == "mmstack":
            messages.clear()  # its index finds the pages, whether or not their chain was finished
    for series in every:
        _check_complete(series)
    if len(every) < len(file.series) or any(series.is_pyramidal for series in every):
        notes.append("lower resolutions are left out")
    files = {page.parent.filehandle.path for s in every if s.is_multifile for page in s if page}
    notes += [f"read from {len(files)} files"] if len(files) > 1 else []

    planes = list(map(acquired, every))
    found = sum(int(exists.sum()) for exists in planes)
    planned = micromanager.planned(file) if has_positions else sum(each.size for each in planes)
    if found < planned:
        if has_positions:
            micromanager.check_files(path, root, companion)
        every = list(map(_trimmed, every))
        notes.append(f"it holds {found:,} of the {planned:,} planned planes")

    root = _fitting_xml(file, every, root) if root is not None else None
    if root is None and file.is_ome:
        where = f"in {companion.name}" if companion else "in the file"
        notes.append(f"its OME metadata is left out, as none {where} describes its pages")
    if root is None and has_positions:
        sizes = dict(zip(every[0].axes, every[0].shape, strict=True))
        root = micromanager.from_summary(file, sizes.get("R", 1), sizes.get("C", 1))
    if file.is_micromanager:
        notes.append("Micro-Manager's own settings are left out")
    return Contents(file, every, root, has_positions, notes)
