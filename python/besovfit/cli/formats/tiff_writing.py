"""Writing TIFF, uncompressed, with the input's ImageJ, OME and GeoTIFF metadata."""

import json
import math
import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tifffile

from besovfit.cli import streaming
from besovfit.cli.errors import Refusal
from besovfit.cli.formats import ome
from besovfit.cli.mapped import Mapped
from besovfit.cli.source import Field, Result, Role

GDAL_METADATA, GDAL_NODATA = 42112, 42113
# Tags that stay true when the samples change. Others describe storage, or point into the input.
KEPT_TAGS = (
    *(269, 271, 272, 274, 285, 286, 287, 306, 315, 316, 33432),  # names, date, orientation
    *(318, 319, 700, 33723, 34675),  # colour, XMP, IPTC
    *(33550, 33922, 34264, 34735, 34736, 34737, GDAL_METADATA, GDAL_NODATA, 50844),  # GeoTIFF
)
# A classic TIFF has 32-bit offsets; this leaves room for the tags.
CLASSIC_BYTES = 2**32 - 2**25
IMAGEJ_TYPES = np.uint8, np.uint16, np.float32


class Original(NamedTuple):
    file: Any
    series: list[Any]
    fields: list[Field]


def _layout(field: Field) -> dict[str, Any]:
    """How the axes lie in pages and samples."""
    letters = "".join(dim[0].upper() for dim in field.dims)
    if field.roles[-1] is Role.CHANNEL and letters.endswith("YXC"):
        letters = letters[:-1] + "S"
    known = letters.endswith(("YX", "YXS")) and set(letters) <= set(tifffile.TIFF.AXES_NAMES)
    layout: dict[str, Any] = {
        "photometric": "minisblack",
        "metadata": {"axes": letters} if known else {},
    }
    if known and "S" in letters:
        count = field.shape[letters.index("S")]
        colours = 3 if count >= 3 else 1
        layout |= {
            "photometric": "rgb" if colours == 3 else "minisblack",
            "planarconfig": "contig" if letters[-1] == "S" else "separate",
            "extrasamples": [2 * (c == field.alpha) for c in range(colours, count)],
        }
    return layout


def _copied(tag: Any) -> tuple[Any, ...]:
    """As bytes, apart from fractions, whose count tifffile takes wrongly from their bytes."""
    if tag.dtype == tifffile.DATATYPE.RATIONAL:
        return tag.code, tag.dtype, tag.count, tag.value, True
    if tag.code == GDAL_METADATA:  # viewers would stretch the result by the input's statistics
        text = re.sub(r'<Item name="STATISTICS_[^<]*</Item>\s*', "", tag.value)
        return tag.code, tag.dtype, 0, text.encode(), True
    return tuple(tag.astuple())


def _inherited(series: Any, field: Field) -> dict[str, Any]:
    page, tags = series.keyframe, series.keyframe.tags
    keywords = _layout(field)
    keywords["extratags"] = [_copied(tags[code]) for code in KEPT_TAGS if code in tags]
    photometric = tifffile.PHOTOMETRIC
    decoded = page.photometric == photometric.YCBCR and page.compression in (6, 7)  # from JPEG
    if page.photometric in (photometric.YCBCR, photometric.CIELAB) and not decoded:
        raise Refusal(f"its colours are {page.photometric.name}; convert it to RGB first")
    if page.photometric != photometric.PALETTE and not decoded:
        keywords |= {"photometric": page.photometric, "extrasamples": page.extrasamples or None}
    if page.is_mask:
        keywords["subfiletype"] = page.subfiletype
    resolution = tags.valueof("XResolution"), tags.valueof("YResolution")
    if all(r and r[1] for r in resolution):
        keywords |= {"resolution": resolution, "resolutionunit": page.resolutionunit}
    if page.is_shaped:
        own = json.loads(page.shaped_description) if page.shaped_description[0] == "{" else {}
        stale = "shape", "axes", "truncated"
        keywords["metadata"] |= {k: v for k, v in own.items() if k not in stale}
    elif page.description and not (page.parent.is_ome or page.parent.is_imagej):
        keywords["description"] = page.description.encode()
        if len(field.shape) == len(page.shape) or series.kind in ("uniform", "generic"):
            keywords["metadata"] = None
    return keywords


def _as_imagej(values: Any, keywords: dict[str, Any], file: Any, derived: bool) -> Any:
    """ImageJ has colour only in bytes; other colours become the channels of a composite."""
    axes = keywords["metadata"].get("axes", "").replace("I", "Z")
    # The calibration has been applied, and a derivative has another range.
    stale = {"cf", "c0", "c1", "ImageJ"}
    if derived or "cf" in file.imagej_metadata:
        stale |= {"min", "max", "Ranges"}
    metadata = {k: v for k, v in file.imagej_metadata.items() if k not in stale}
    for key, value in metadata.items():
        if key.islower() and isinstance(value, str):  # ImageJ's own escape, as in \u00B5m
            metadata[key] = "".join(c if c.isascii() else f"\\u{ord(c):04X}" for c in value)
    if "S" not in axes and (colormap := file.pages.first.colormap) is not None:
        keywords["colormap"] = colormap
    if "S" in axes and values.dtype != np.uint8:
        if "C" in axes:
            raise Refusal("ImageJ holds several channels of RGB only in bytes: pass --dtype uint8")
        values, axes = np.moveaxis(values, axes.index("S"), -3), axes.replace("S", "")[:-2] + "CYX"
        keywords |= {"photometric": "minisblack", "planarconfig": None, "extrasamples": None}
        metadata["mode"] = "composite"
    keywords["metadata"] = metadata | {"axes": axes}
    return values


def write(path: Path, results: list[Result], native: Original | None) -> None:
    file = native.file if native else None
    if native is None:
        images = [(results[0].values, _layout(results[0].field))]
        if results[0].values.ndim < 2:
            raise Refusal("TIFF holds images, and this is a signal: write .npy")
    else:
        done = {result.field.name: result.marked() for result in results}
        images = [
            (done[f.name] if f.name in done else np.asarray(f.stored[...]), _inherited(series, f))
            for series, f in zip(native.series, native.fields, strict=True)
        ]
    # The copied tags are bytes in the input's order.
    order = file.byteorder if file else "<"
    values, keywords = images[0]
    imagej = bool(file and file.is_imagej and not file.is_ome and len(images) == 1)
    if imagej:
        if values.dtype not in IMAGEJ_TYPES:
            raise Refusal(f"ImageJ files cannot hold {values.dtype}: pass --dtype float32")
        images = [(_as_imagej(values, keywords, file, bool(results[0].nu)), keywords)]
    elif native and native.file.is_ome:
        planes = [
            (v.dtype, v.size // s.keyframe.size)
            for (v, _), s in zip(images, native.series, strict=True)
        ]
        if xml := ome.rewritten(native.file.ome_metadata, planes, order == ">"):
            for _, each in images:
                each["metadata"] = None
            keywords["description"] = xml

    large = sum(v.nbytes + 512 * math.prod(v.shape[:-2]) for v, _ in images) > CLASSIC_BYTES
    # Past 4 GB, ImageJ's own files have one page of tags and then all the samples.
    bigtiff = not imagej and (large or bool(file and file.is_bigtiff))
    named_ome = native is None and ".ome." in path.name.lower()
    pending = []
    with tifffile.TiffWriter(
        path, bigtiff=bigtiff, byteorder=order, imagej=imagej, ome=named_ome
    ) as writer:
        for values, keywords in images:
            keywords["truncate"] = imagej and large
            if isinstance(values, np.ndarray):
                writer.write(values, **keywords)
                continue
            dtype = values.dtype.newbyteorder(order)
            offset, _ = writer.write(shape=values.shape, dtype=dtype, returnoffset=True, **keywords)
            pending.append((values, Mapped(path, offset, dtype, values.shape)))
    for values, target in pending:
        streaming.store(values, target)
