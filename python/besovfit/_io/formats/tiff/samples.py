"""The samples of a series of TIFF pages, and how its colours are to be taken."""

import math
import tempfile
from pathlib import Path

import imagecodecs
import numpy as np
from tifffile import COMPRESSION, PHOTOMETRIC, TiffPage, TiffPageSeries

from besovfit._data.arrays import Array
from besovfit._data.labels.cf.packing import floating
from besovfit._io import sizes
from besovfit._io.errors import Refusal
from besovfit._io.formats.raster.appearance import Appearance
from besovfit._io.mapped import Mapped
from besovfit._io.options import Reading
from besovfit._io.source import Deferred, Index, Stored

ASSOCIATED_ALPHA = 1  # among the extra samples
JPEG = 6, 7  # the old and the new compression
# Their samples are subsampled, signed, logarithmic or a mosaic, and cannot be averaged as they are.
UNSMOOTHABLE = [PHOTOMETRIC[name] for name in ("YCBCR", "CIELAB", "CFA", "LOGL", "LOGLUV")]
PLAIN = PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.RGB, PHOTOMETRIC.PALETTE


def looked_up(indices: Stored, table: Array) -> Deferred:
    """What a table holds for each sample: a value, or a row of colours."""
    ndim = len(indices.shape)

    def piece(index: Index) -> Array:
        pixels, colours = (index[:ndim], index[ndim:]) if isinstance(index, tuple) else (..., ())
        return table[np.asarray(indices[pixels], np.intp)][(..., *colours)]

    return Deferred((*indices.shape, *table.shape[1:]), table.dtype, piece)


def unfinished(stored: Stored, exists: Array) -> Deferred:
    """An acquisition with NaN in the planes that were never acquired, along its leading axes."""

    def piece(index: Index) -> Array:
        values = np.array(stored[index], floating(stored.dtype))
        planes = index[: exists.ndim] if isinstance(index, tuple) else ...
        values[~exists[planes]] = math.nan
        return values

    return Deferred(tuple(stored.shape), floating(stored.dtype), piece)


def _check_lerc(series: TiffPageSeries) -> None:
    """LERC keeps NaN as a mask within each strip or tile, and tifffile gives zeros for it."""
    for page in filter(None, series):
        for data, _ in page.parent.filehandle.read_segments(page.dataoffsets, page.databytecounts):
            valid = imagecodecs.lerc_decode(data, masks=True)[1] if data else None
            if valid is not None and not valid.all():
                raise Refusal("its gaps cannot be read from LERC: save it with another compression")


def stored(series: TiffPageSeries, reading: Reading, large: bool) -> Stored:
    page = series.keyframe
    if page.compression == COMPRESSION.LERC:
        _check_lerc(series)
    if series.dataoffset is not None and page.is_final and series.transform is None:
        dtype = series.dtype.newbyteorder(page.parent.byteorder)
        return Mapped(Path(page.parent.filehandle.path), series.dataoffset, dtype, series.shape)
    if not large or series.transform:
        return np.asarray(series.asarray())
    # A strip spans many chunks, so it is decoded once, into a temporary file.
    scratch = tempfile.TemporaryDirectory(prefix=".unfinished-", dir=reading.target.scratch)
    path = Path(reading.stack.enter_context(scratch), "samples").absolute()
    sizes.check_room(series.nbytes, path.parent)
    path.touch()
    decoded = Mapped(path, 0, series.dtype, series.shape)
    decoded.reserve()
    series.asarray(out=decoded.opened("r+"))
    return decoded


def photometric(page: TiffPage) -> PHOTOMETRIC:
    """Of the samples as tifffile decodes them."""
    if "PhotometricInterpretation" not in page.tags and not page.photometric:
        return PHOTOMETRIC.MINISBLACK
    is_jpeg = page.compression in JPEG and page.axes.endswith("S") and not page.extrasamples
    is_converted = is_jpeg and page.photometric == PHOTOMETRIC.YCBCR
    found = PHOTOMETRIC.RGB if is_converted else page.photometric
    if found in UNSMOOTHABLE:
        raise Refusal(f"its colours are {found.name}; convert it to RGB first")
    return found


def palette(page: TiffPage) -> Array:
    # TIFF scales 8-bit colours to 16 bits; some writers leave them as they are.
    return np.asarray(page.colormap.T >> 8 * (page.colormap.max() > 255), np.uint8)


def alphas(page: TiffPage) -> list[int]:
    first = page.samplesperpixel - len(page.extrasamples)
    return [first + index for index, kind in enumerate(page.extrasamples) if kind and first]


def appearance(page: TiffPage, is_calibrated: bool) -> Appearance:
    kind = PHOTOMETRIC(photometric(page))
    colours = "CMYK or other inks" if kind == PHOTOMETRIC.SEPARATED else kind.name
    has_range = page.dtype.kind in "bu" and not is_calibrated
    return Appearance(
        int(page.tags.valueof("Orientation", 1)),
        "" if kind in PLAIN else colours,
        white_is_zero=kind == PHOTOMETRIC.MINISWHITE,
        premultiplied=bool(alphas(page)) and ASSOCIATED_ALPHA in page.extrasamples,
        full=2 ** int(np.max(page.bitspersample)) - 1 if has_range else None,
    )
