"""Writing TIFF, uncompressed, with the input's ImageJ, OME and GeoTIFF metadata."""

import json
import math
from pathlib import Path
from typing import NamedTuple

import numpy as np
import tifffile
from tifffile import TiffPageSeries, TiffTag

from besovfit._io import streaming
from besovfit._io.errors import Refusal
from besovfit._io.formats.tiff import geotiff, imagej, ome, samples
from besovfit._io.formats.tiff.geotiff import TiffImage
from besovfit._io.formats.tiff.opening import Contents
from besovfit._io.mapped import Mapped
from besovfit._io.options import Recipe
from besovfit._io.source import Field, FieldResult, Keywords, Role, Values

# Tags that stay true when the samples change. Others describe storage, or point into the input.
KEPT_TAGS = (
    *(269, 271, 272, 274, 285, 286, 287, 306, 315, 316, 33432),  # names, date, orientation
    *(318, 319, 332, 333, 334, 700, 33723, 34675),  # colour, inks, XMP, IPTC
    *(33550, 33922, 34264, 34735, 34736, 34737, 50844),  # GeoTIFF
)
# A classic TIFF has 32-bit offsets; this leaves room for the tags.
CLASSIC_BYTES = 2**32 - 2**25
ALPHA = 2  # the kind of extra sample that is unassociated alpha; 0 is any other

Pages = tuple[Values, Keywords]  # an array, and tifffile's keywords for it


class Original(NamedTuple):
    contents: Contents
    images: list[TiffImage]
    fields: list[Field]  # one for each image
    recipe: Recipe


def _layout(field: Field) -> Keywords:
    """How the axes lie in pages and samples."""
    letters = "".join(dim[0].upper() for dim in field.dims)
    if field.roles[-1] is Role.CHANNEL and letters.endswith("YXC"):
        letters = letters[:-1] + "S"
    known = letters.endswith(("YX", "YXS")) and set(letters) <= set(tifffile.TIFF.AXES_NAMES)
    layout: Keywords = {"photometric": "minisblack", "metadata": {"axes": letters} if known else {}}
    if known and "S" in letters:
        count = field.shape[letters.index("S")]
        colours = 3 if count >= 3 else 1
        layout["photometric"] = "rgb" if colours == 3 else "minisblack"
        layout["planarconfig"] = "contig" if letters[-1] == "S" else "separate"
        layout["extrasamples"] = [ALPHA * (band == field.alpha) for band in range(colours, count)]
    return layout


def _copied(tag: TiffTag) -> tuple[object, ...]:
    """As bytes, apart from fractions, whose count tifffile takes wrongly from their bytes."""
    if tag.dtype == tifffile.DATATYPE.RATIONAL:
        return tag.code, tag.dtype, tag.count, tag.value, True
    return tuple(tag.astuple())


def _inherited(series: TiffPageSeries, field: Field, changed: geotiff.Tags) -> Keywords:
    page, tags = series.keyframe, series.keyframe.tags
    keywords = _layout(field)
    extratags = {code: _copied(tags[code]) for code in KEPT_TAGS if code in tags} | changed
    keywords["extratags"] = list(filter(None, extratags.values()))
    if (photometric := samples.photometric(page)) != tifffile.PHOTOMETRIC.PALETTE:
        keywords |= {"photometric": photometric, "extrasamples": page.extrasamples or None}
    resolution = tags.valueof("XResolution"), tags.valueof("YResolution")
    if all(each and each[1] for each in resolution):
        keywords |= {"resolution": resolution, "resolutionunit": page.resolutionunit}
    if page.is_shaped:
        described = json.loads(page.shaped_description) if page.shaped_description[0] == "{" else {}
        stale = "shape", "axes", "truncated"
        keywords["metadata"] |= {key: value for key, value in described.items() if key not in stale}
    elif page.description and not (page.parent.is_ome or page.parent.is_imagej):
        keywords["description"] = page.description.encode()
        if len(field.shape) == len(page.shape) or series.kind in ("uniform", "generic", "geotiff"):
            keywords["metadata"] = None
    return keywords


def _as_ome(pages: list[Pages], original: Original) -> list[Pages]:
    contents, axes = original.contents, [image.axes for image in original.images]
    if contents.has_positions and "R" in axes[0]:
        values, keywords = pages[0]
        positions = np.moveaxis(values, axes[0].index("R"), 0)
        pages = [(positions[each], dict(keywords)) for each in range(positions.shape[0])]
        axes = [axes[0].replace("R", "")] * len(pages)
    written = [(values, letters) for (values, _), letters in zip(pages, axes, strict=True)]
    for _, keywords in pages:
        keywords["metadata"] = None
    assert contents.ome is not None
    is_big_endian = contents.file.byteorder == ">"
    pages[0][1]["description"] = ome.rewritten(contents.ome, written, is_big_endian)
    return pages


def _as_imagej(pages: Pages, result: FieldResult, original: Original) -> Pages:
    (values, keywords), axes = pages, original.images[0].axes
    orders = {axes[axis]: order for axis, order in result.orders.items()}
    values, added = imagej.image(values, axes, orders, original.contents.file, original.recipe)
    if values.dtype != result.values.dtype:
        original.contents.notes.append(f"stored as {values.dtype}, since ImageJ has no float64")
    return values, keywords | added | {"extratags": [*keywords["extratags"], *added["extratags"]]}


def _is_large(pages: list[Pages]) -> bool:
    """The tags of a page are reckoned at 512 bytes."""
    return sum(v.nbytes + 512 * math.prod(v.shape[:-2]) for v, _ in pages) > CLASSIC_BYTES


def _store(path: Path, pages: list[Pages], byteorder: str, bigtiff: bool, is_ome: bool) -> None:
    pending = []
    with tifffile.TiffWriter(path, bigtiff=bigtiff, byteorder=byteorder, ome=is_ome) as writer:
        for values, keywords in pages:
            if isinstance(values, np.ndarray):
                writer.write(values, **keywords)
                continue
            dtype = values.dtype.newbyteorder(byteorder)
            offset, _ = writer.write(shape=values.shape, dtype=dtype, returnoffset=True, **keywords)
            pending.append((values, Mapped(path, offset, dtype, values.shape)))
    for values, target in pending:
        target.reserve()
        streaming.store(values, target)


def _rewrite(path: Path, results: list[FieldResult], original: Original) -> None:
    file, done = original.contents.file, {result.field.name: result for result in results}
    pages, masks = [], []
    for image, field in zip(original.images, original.fields, strict=True):
        if result := done.get(field.name):
            values, tags = geotiff.finished(image, result, original.recipe)
        else:
            values, tags = geotiff.untouched(image, field)
        pages.append((values, _inherited(image.series, field, tags)))
        is_filled = result is not None and original.recipe.fill
        masks.append([] if is_filled else geotiff.masks(image, field, values.dtype))

    is_ome, axes = original.contents.ome is not None, original.images[0].axes
    is_imagej = not is_ome and file.is_imagej and len(pages) == 1 and imagej.holds(axes)
    if is_ome:
        pages = _as_ome(pages, original) + [mask for some in masks for mask in some]
    elif is_imagej:
        pages = [_as_imagej(pages[0], results[0], original)]
        # Past 4 GB, ImageJ's own files have one page of tags and then all the samples.
        pages[0][1]["truncate"] = _is_large(pages)
    else:
        pages = [each for main, mask in zip(pages, masks, strict=True) for each in (main, *mask)]
        if file.is_imagej:
            original.contents.notes.append("its ImageJ metadata is left out")
    bigtiff = not is_imagej and (file.is_bigtiff or _is_large(pages))
    # The copied tags are bytes in the input's order.
    _store(path, pages, file.byteorder, bigtiff, is_ome=False)


def write(path: Path, results: list[FieldResult], original: Original | None) -> None:
    if any(result.values.ndim < 2 for result in results):
        raise Refusal("TIFF holds images, and this is a signal: write .npy")
    if original:
        _rewrite(path, results, original)
        return
    pages = [(results[0].values, _layout(results[0].field))]
    _store(path, pages, "<", _is_large(pages), is_ome=".ome." in path.name.lower())
