"""A result as GDAL should read it: every band, its no-data value, its units and its place."""

import dataclasses
import math

import numpy as np
from tifffile import TiffPageSeries

from besovfit._data.labels.cf.packing import Packing
from besovfit._io import streaming
from besovfit._io.errors import Refusal
from besovfit._io.formats.raster import georeference
from besovfit._io.formats.raster.bands import Bands, Gaps
from besovfit._io.formats.raster.rasters import Raster
from besovfit._io.options import Recipe
from besovfit._io.source import (
    Deferred,
    Field,
    FieldResult,
    Keywords,
    Stored,
    Values,
    inserted,
    unnamed,
)

GDAL_METADATA, GDAL_NODATA = 42112, 42113
# GDAL takes a float within 2^-21 of the no-data value for it; this is twice as far.
CLEARANCE = 2**-20

Tags = dict[int, tuple[object, ...] | None]  # as tifffile's extratags; None removes one


@dataclasses.dataclass
class TiffImage:
    """A series of pages."""

    series: TiffPageSeries
    axes: str
    stored: Stored
    raster: Raster
    is_looked_up: bool = False  # in a palette or a calibration
    unmeasured: dict[int, str] = dataclasses.field(default_factory=dict)  # by band


def _aside(values: Values, mark: float) -> tuple[Values, float]:
    """Where a reader would take a result for the mark, and the nearest value that it would not."""
    if values.dtype.kind in "iu":
        return values == mark, mark - 1 if mark == np.iinfo(values.dtype).max else mark + 1
    if mark == 0 or math.isinf(mark):
        return values == mark, float(np.finfo(values.dtype).tiny)
    # Halving keeps the difference finite for a mark at the end of the type's range.
    return abs(values / 2 - mark / 2) < abs(mark) * CLEARANCE / 2, mark * (1 - CLEARANCE)


def _like(values: Values, stored: Stored) -> Values:
    """Other samples, in memory or in chunks as the values are."""
    field = unnamed(stored)
    return field[...] if isinstance(values, np.ndarray) else streaming.lazy(field, values.chunksize)


def _with_hidden(values: Values, field: Field) -> Values:
    """Pixels under a mask or alpha keep their values, as they do in a masked array."""
    bands = field.stored
    if not isinstance(bands, Bands) or (bands.alpha is None and bands.mask is None):
        return values
    bare = dataclasses.replace(bands, alpha=None, mask=None, masked=Gaps.NONE)
    gaps = np.isnan(values)
    if isinstance(gaps, np.ndarray) and not gaps.any():
        return values
    return np.where(gaps, _like(values, bare).astype(values.dtype), values)


def _marked(values: Values, field: Field, mark: float, axis: int, is_filled: bool) -> Values:
    number = values.dtype.type
    if values.dtype.kind in "iu":
        mask = Deferred(field.shape, np.dtype(bool), lambda index: np.ma.getmaskarray(field[index]))
        gaps = _like(values, mask) if field.masked and not is_filled else False
    else:
        gaps = np.isnan(values)
    clashes, aside = _aside(values, mark)
    if field.alpha is not None:
        shape = [size if at == axis else 1 for at, size in enumerate(values.shape)]
        clashes &= np.arange(math.prod(shape)).reshape(shape) != field.alpha
    return np.where(gaps, number(mark), np.where(clashes, number(aside), values))


def _with_unmeasured(values: Values, image: TiffImage) -> Values:
    axis, dtype = image.axes.index("S"), values.dtype
    if not np.can_cast(image.stored.dtype, dtype):
        raise Refusal(f"{dtype} cannot hold the bands that pass through: pass another --dtype")
    for band in sorted(image.unmeasured):
        kept = _like(values, Bands(image.stored, axis, {band: Packing()}))
        values = inserted(values, kept, band, axis)
    return values


def _unit_ending(result: FieldResult, image: TiffImage, recipe: Recipe) -> str:
    """What a derivative adds to the unit of the values."""
    ending = ""
    for axis, order in result.orders.items():
        unit = georeference.unit(image.raster.tags) if axis in result.field.steps else "pixel"
        unit = "unit of --spacing" if recipe.spacing else unit
        ending += f"/{unit}" + f"^{order}" * (order > 1)
    return ending


def _tags(raster: Raster, mark: float | None, changed: list[int], unit_ending: str) -> Tags:
    xml = raster.metadata.rewritten(changed, unit_ending)
    tags: Tags = {GDAL_METADATA: (GDAL_METADATA, "s", 0, xml, True) if xml else None}
    tags[GDAL_NODATA] = None if mark is None else (GDAL_NODATA, "s", 0, f"{mark:.17g}", True)
    if raster.transform:
        tags |= dict.fromkeys(georeference.PLACING_TAGS)
        for code, numbers in georeference.as_tags(raster.transform, raster.tags).items():
            tags[code] = code, "d", len(numbers), numbers, True
    return tags


def untouched(image: TiffImage, field: Field) -> tuple[Values, Tags]:
    """The samples and tags of an image that is not denoised."""
    values = np.asarray((image.stored if isinstance(field.stored, Bands) else field.stored)[...])
    return values, _tags(image.raster, image.raster.mark(values.dtype), [], "")


def finished(image: TiffImage, result: FieldResult, recipe: Recipe) -> tuple[Values, Tags]:
    """The samples to write, and the tags that change."""
    values, field, mark = result.values, result.field, image.raster.mark(result.values.dtype)
    if values.dtype.kind in "fc" and not result.orders:
        values = _with_hidden(values, field)
    if mark is not None and not math.isnan(mark):
        values = _marked(values, field, mark, image.axes.find("S"), recipe.fill)
    if image.unmeasured:
        values = _with_unmeasured(values, image)
    bands = [b for b in range(image.series.keyframe.samplesperpixel) if b not in image.unmeasured]
    return values, _tags(image.raster, mark, bands, _unit_ending(result, image, recipe))


def masks(image: TiffImage, field: Field, dtype: np.dtype) -> list[tuple[Values, Keywords]]:
    """The pages of the mask, if there is one. GDAL takes no notice of an alpha band of floats."""
    raster, mask = image.raster, image.raster.mask
    needs_one = raster.is_map and dtype.kind == "f" and not raster.metadata.nodata
    if mask is None and field.alpha is not None and needs_one:
        mask = field[tuple(field.alpha if axis == "S" else slice(None) for axis in image.axes)]
    keywords = {"photometric": "mask", "subfiletype": 4}  # 4: the mask of another image
    return [] if mask is None else [(np.asarray(mask[...], bool), keywords)]
