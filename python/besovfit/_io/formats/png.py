"""PNG, through libpng, which keeps 16-bit colour and expands palettes."""

import contextlib
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import imagecodecs
import numpy as np

from besovfit._data.arrays import Array
from besovfit._io.errors import Refusal
from besovfit._io.formats.raster import appearance, rasters
from besovfit._io.formats.raster.bands import Gaps
from besovfit._io.options import Reading
from besovfit._io.source import Deferred, Field, FieldResult, Role, Source, read_once

SIGNATURE = b"\x89PNG\r\n\x1a\n"
HEADER_END = 33  # the signature and the IHDR chunk
# The chunks that stay true when the pixels change and a palette is expanded.
KEPT = {b"cHRM", b"cICP", b"eXIf", b"gAMA", b"iCCP", b"iTXt", b"oFFs", b"pHYs", b"sCAL", b"sRGB"}
KEPT |= {b"pCAL", b"tEXt", b"zTXt"}
FRAMING = 12  # of a chunk: its length, its kind and, after the contents, a CRC
CHANNELS = {0: 1, 2: 3, 3: 3, 4: 2, 6: 4}  # by colour type
# Deflate cannot compress by more than this.
MOST_COMPRESSION = 1032
ORIENTATION = 274  # the tag in EXIF


class Original(NamedTuple):
    chunks: list[bytes]
    dtype: np.dtype


def _chunks(data: bytes) -> Iterator[tuple[bytes, memoryview]]:
    """libpng only warns of a wrong CRC in the chunks that hold no pixels."""
    start, kind = len(SIGNATURE), b""
    while kind != b"IEND":
        length, kind = struct.unpack_from(">I4s", data.ljust(start + 8), start)
        chunk = memoryview(data)[start : start + length + FRAMING]
        if len(chunk) < length + FRAMING:
            raise ValueError("it ends before its last chunk")
        if zlib.crc32(chunk[4:-4]) != int.from_bytes(chunk[-4:]):
            raise ValueError(f"its chunk at byte {start:,} fails its CRC")
        yield kind, chunk
        start += length + FRAMING


def _orientation(exif: memoryview) -> int:
    """EXIF begins as a TIFF file does. Viewers pass over what they cannot read of it."""
    order = "<" if bytes(exif[:2]) == b"II" else ">"
    with contextlib.suppress(struct.error):
        (start,) = struct.unpack_from(f"{order}I", exif, 4)
        (count,) = struct.unpack_from(f"{order}H", exif, start)
        # An entry has 12 bytes, of which we take the tag and a short value.
        entries = struct.iter_unpack(f"{order}H6xH2x", exif[start + 2 :][: 12 * count])
        return int(dict(entries).get(ORIENTATION, 1))
    return 1


def _header(data: bytes) -> tuple[int, int, int, int]:
    if not data.startswith(SIGNATURE):
        raise ValueError("it lacks the PNG signature")
    width, height, bits, colour = struct.unpack_from(">IIBB", data, 16)
    if width * height * bits > 8 * MOST_COMPRESSION * len(data):
        raise ValueError(f"{len(data):,} bytes cannot hold {width:,} x {height:,} pixels")
    return width, height, bits, colour


def _samples(data: bytes, header: tuple[int, ...], has_transparency: bool) -> Deferred:
    width, height, bits, colour = header
    channels = CHANNELS[colour] + (has_transparency and colour < 4)
    shape = (height, width, channels)[: 2 + (channels > 1)]
    dtype = np.dtype(np.uint16 if bits == 16 else np.uint8)
    return read_once(shape, dtype, lambda: imagecodecs.png_decode(data))


def _field(stored: Deferred, raster: rasters.Raster, needs_steps: bool) -> Field:
    ndim = len(stored.shape)
    axis, count = (2, stored.shape[2]) if ndim == 3 else (None, 1)
    alpha = count - 1 if count in (2, 4) else None
    values = raster.values(stored, axis, list(range(count)), alpha, Gaps.ALPHA)
    steps = raster.steps(needs_steps)
    dims, roles = ("y", "x", "c")[:ndim], (Role.SPACE, Role.SPACE, Role.CHANNEL)[:ndim]
    by_axis = {at: steps[letter] for at, letter in enumerate("YX") if letter in steps}
    return Field("", values, dims, roles, steps=by_axis, alpha=alpha, masked=values is not stored)


def read(path: Path, reading: Reading) -> Source:
    data = path.read_bytes()
    header, chunks = _header(data), list(_chunks(data))
    by_kind = dict(chunks)
    if b"acTL" in by_kind:
        raise Refusal("it is an animated PNG; save its frames as a TIFF stack")
    stored = _samples(data, header, b"tRNS" in by_kind)
    raster = rasters.Raster()
    notes = raster.add_sidecars(path, reading.target.path, embeds=False)
    raster.check_measured([0])
    field = _field(stored, raster, reading.recipe.needs_steps)
    if reading.target.path and reading.target.format != "png" and b"eXIf" in by_kind:
        looks = appearance.Appearance(_orientation(by_kind[b"eXIf"][8:-4]))
        field = appearance.carried(field, looks, reading.target.format, notes)
    kept = [bytes(chunk) for kind, chunk in chunks if kind in KEPT]
    return Source([field], Original(kept, stored.dtype), notes)


def _picture(result: FieldResult) -> Array:
    values, field = result.values, result.field
    roles = field.roles
    is_stack = roles[-1] is Role.SPACE and roles[0] is not Role.CHANNEL
    if values.ndim == 3 and roles[0] is Role.CHANNEL:
        values = np.moveaxis(values, 0, -1)
    if values.ndim != 2 and (values.ndim != 3 or values.shape[-1] > 4 or is_stack):
        raise Refusal(f"PNG holds one image of up to 4 channels, not the shape {values.shape}")
    count = values.shape[-1] if values.ndim == 3 else 1
    if Role.CHANNEL in roles and field.alpha != (count - 1 if count in (2, 4) else None):
        raise Refusal(
            f"PNG has alpha as the last of 2 or 4 channels, unlike these {count}: write .tif"
        )
    return np.ascontiguousarray(values)


def write(path: Path, results: list[FieldResult], original: Original | None) -> None:
    values = _picture(results[0])
    chunks = original.chunks if original else []
    # pCAL maps the whole range of the samples to a physical quantity.
    if original and (results[0].orders or values.dtype != original.dtype):
        chunks = [chunk for chunk in chunks if chunk[4:8] != b"pCAL"]
    data = imagecodecs.png_encode(values)
    path.write_bytes(b"".join([data[:HEADER_END], *chunks, data[HEADER_END:]]))
