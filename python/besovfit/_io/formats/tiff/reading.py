"""Reading TIFF through tifffile: a field for each series of images."""

from pathlib import Path

import numpy as np
from tifffile import PHOTOMETRIC, TiffFile, TiffPageSeries, TiffTags

from besovfit._io import sizes
from besovfit._io.errors import Refusal
from besovfit._io.formats.raster import appearance, gdal, georeference, rasters
from besovfit._io.formats.raster.bands import Gaps
from besovfit._io.formats.tiff import imagej, ome, opening, samples
from besovfit._io.formats.tiff.geotiff import GDAL_METADATA, GDAL_NODATA, TiffImage
from besovfit._io.formats.tiff.writing import Original
from besovfit._io.options import Reading, Target
from besovfit._io.source import MOST_COLOURS, Field, Role, Source

ROLES = dict.fromkeys("XYZ", Role.SPACE) | dict.fromkeys("CSE", Role.CHANNEL)
ROLES |= {"T": Role.TIME, "H": Role.SERIES}  # the latter is a histogram of lifetimes
Steps = dict[str, float]  # by the letter of the axis


def _roles(axes: str, shape: tuple[int, ...]) -> tuple[Role, ...]:
    """Pages about which the file says nothing are a volume's slices, unless there are very few.
    Beside those they are a series."""
    roles = [ROLES.get(letter, Role.OTHER) for letter in axes]
    nameless = [a for a, letter in enumerate(axes) if letter in "IQ" and shape[a] > MOST_COLOURS]
    for axis in nameless:
        roles[axis] = Role.SPACE if axis == nameless[-1] and "Z" not in axes else Role.SERIES
    if axes[-1] == "X" and "Q" in axes:
        roles[-1] = Role.UNKNOWN
    return tuple(roles)


def _is_mask(series: TiffPageSeries) -> bool:
    return bool(series.keyframe.is_mask or series.keyframe.photometric == PHOTOMETRIC.MASK)


def _raster(series: TiffPageSeries) -> rasters.Raster:
    def metadata(tags: TiffTags) -> gdal.Metadata:
        return gdal.from_tags(tags.valueof(GDAL_METADATA), tags.valueof(GDAL_NODATA))

    def is_stated(tags: TiffTags) -> bool:
        return GDAL_METADATA in tags or GDAL_NODATA in tags

    def packings(tags: TiffTags) -> str:  # as text, in which NaN equals itself
        return repr([*map(metadata(tags).packing, range(series.keyframe.samplesperpixel))])

    tags = series.keyframe.tags
    if is_stated(tags) and series.kind in ("generic", "geotiff", "uniform"):
        every = (page.aspage().tags for page in series)
        if len({packings(each) for each in every if is_stated(each)}) > 1:
            raise Refusal("its pages differ in scale or no-data value: save each as a file")
    placing = {code: tags[code].value for code in georeference.TAGS if code in tags}
    return rasters.Raster(metadata(tags), placing)


def _look_up(file: TiffFile, image: TiffImage) -> None:
    """Puts the samples through ImageJ's calibration, or makes them their palette's colours."""
    page = image.series.keyframe
    calibration = imagej.calibration(file.imagej_metadata or {}, page)
    if calibration is not None:
        image.stored, image.is_looked_up = samples.looked_up(image.stored, calibration), True
    # In ImageJ and OME files a palette is a way to display intensities.
    if page.photometric != PHOTOMETRIC.PALETTE or file.is_imagej or file.is_ome:
        return
    if image.raster.is_map or image.raster.metadata.nodata:
        raise Refusal("it is a map with a palette: it holds labels, which are not denoised")
    if "S" in image.axes:
        raise Refusal("it has a palette and further samples; convert it to RGB first")
    image.axes += "S"
    image.stored, image.is_looked_up = samples.looked_up(image.stored, samples.palette(page)), True


def _maskable(image: TiffImage, reading: Reading) -> Gaps:
    """The kinds of gap that the output can mark, if it holds integers."""
    dtype = reading.recipe.dtype
    is_rounded = reading.target.format == "png" or "int" in (dtype or "")
    if not is_rounded or not opening.acquired(image.series).all():
        return Gaps.NONE
    if reading.target.format != "tiff":
        return Gaps.ALPHA
    has_mark = image.raster.mark(np.dtype(dtype)) is not None
    return Gaps.ALPHA | Gaps.MASK | (Gaps.NODATA if has_mark else Gaps.NONE)


def _field(name: str, image: TiffImage, steps: Steps, masked: Gaps) -> Field:
    axes, stored = image.axes, image.stored
    axis = axes.index("S") if "S" in axes else None
    count = 1 if axis is None else stored.shape[axis]
    alphas = [] if axis is None else samples.alphas(image.series.keyframe)
    image.unmeasured = image.raster.unmeasured(count, alphas)
    bands = [band for band in range(count) if band not in image.unmeasured]
    values = image.raster.values(stored, axis, bands, alphas[0] if alphas else None, masked)
    if not (exists := opening.acquired(image.series)).all():
        values = samples.unfinished(values, exists)
    dims = tuple(each.lower() + str(at) * (axes.count(each) > 1) for at, each in enumerate(axes))
    field = Field(name, values, dims, _roles(axes, values.shape))
    field.steps = {at: float(steps[letter]) for at, letter in enumerate(axes) if steps.get(letter)}
    if "X" in axes and georeference.unit(image.raster.tags) == "degree":
        field.longitudes = (axes.index("X"),)
    field.alpha = bands.index(alphas[0]) if alphas else None
    field.masked = bool(masked) and values is not stored
    return field


def _steps(contents: opening.Contents, images: list[TiffImage], needed: bool) -> list[Steps]:
    if contents.ome is not None:
        return list(map(ome.steps, ome.pixels(contents.ome)))
    metadata = contents.file.imagej_metadata
    return [
        imagej.steps(metadata, image.series.keyframe)
        if metadata and not image.raster.is_map
        else image.raster.steps(needed)
        for image in images
    ]


def _images(every: list[TiffPageSeries], reading: Reading) -> list[TiffImage]:
    """A mask belongs to the image before it."""
    large = reading.options.asks_to_stream or not sizes.fits(every)
    images: list[TiffImage] = []
    for series in every:
        with opening.refusing_lost_pages():
            stored = samples.stored(series, reading, large)
        if not _is_mask(series):
            images.append(TiffImage(series, series.axes, stored, _raster(series)))
        elif images and images[-1].raster.mask is None:
            images[-1].raster.mask = stored
        else:
            raise Refusal("it holds a mask without an image, and masks are not denoised")
    return images


def _add(source: Source, field: Field, image: TiffImage, target: Target) -> None:
    """Another format gets neither the tags that give colours their meaning nor the other bands."""
    is_scaled = image.raster.metadata.is_scaled or image.is_looked_up
    looks = samples.appearance(image.series.keyframe, is_scaled)
    unmeasured = image.raster.in_words(image.unmeasured)
    if target.path and target.format != "tiff":
        field = appearance.carried(field, looks, target.format, source.notes)
        source.notes += [f"{band} ({kind}) is left out" for band, kind in unmeasured.items()]
    else:
        source.passed |= unmeasured
    source.fields.append(field)


def read(path: Path, reading: Reading) -> Source:
    contents = opening.opened(path, reading.stack)
    images = _images(contents.series, reading)
    embeds, notes = reading.target.format == "tiff", contents.notes
    notes += images[0].raster.add_sidecars(path, reading.target.path, embeds)
    steps = _steps(contents, images, reading.recipe.needs_steps)
    for image in images:
        _look_up(contents.file, image)

    names = [f"series{index}" if len(images) > 1 else "" for index in range(len(images))]
    fields = list(map(_field, names, images, steps, [_maskable(i, reading) for i in images]))
    source = Source([], Original(contents, images, fields, reading.recipe), notes)
    for field, image in zip(fields, images, strict=True):
        _add(source, field, image, reading.target)
    return source
