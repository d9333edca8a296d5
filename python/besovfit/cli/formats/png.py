"""PNG, through libpng, which keeps 16-bit colour and expands palettes."""

import functools
import struct
from collections.abc import Iterator
from pathlib import Path

import imagecodecs
import numpy as np

from besovfit.cli.errors import Refusal
from besovfit.cli.source import Deferred, Field, Reading, Result, Role, Source

SIGNATURE = b"\x89PNG\r\n\x1a\n"
HEADER_END = 33  # the signature and the IHDR chunk
# The chunks that stay true when the pixels change and a palette is expanded.
KEPT = {b"cHRM", b"cICP", b"eXIf", b"gAMA", b"iCCP", b"iTXt", b"oFFs", b"pHYs", b"sCAL", b"sRGB"}
KEPT |= {b"tEXt", b"zTXt"}
CHANNELS = {0: 1, 2: 3, 3: 3, 4: 2, 6: 4}  # by colour type
# Deflate cannot compress by more than this.
MOST_COMPRESSION = 1032


def _chunks(data: bytes) -> Iterator[tuple[bytes, slice]]:
    start, kind = len(SIGNATURE), b""
    while kind != b"IEND":
        if start + 12 > len(data):
            raise ValueError("it ends before its last chunk")
        length, kind = struct.unpack_from(">I4s", data, start)
        yield kind, slice(start, start + length + 12)
        start += length + 12


def read(path: Path, reading: Reading) -> Source:
    data = path.read_bytes()
    if not data.startswith(SIGNATURE):
        raise ValueError("it lacks the PNG signature")
    chunks = list(_chunks(data))
    kinds = {kind for kind, _ in chunks}
    if b"acTL" in kinds:
        raise Refusal("it is an animated PNG; save its frames as a TIFF stack")
    width, height, bits, colour = struct.unpack_from(">IIBB", data, 16)
    if width * height * bits > 8 * MOST_COMPRESSION * len(data):
        raise ValueError(f"{len(data):,} bytes cannot hold {width:,} x {height:,} pixels")
    channels = CHANNELS[colour] + (b"tRNS" in kinds and colour < 4)
    shape = (height, width, channels)[: 2 + (channels > 1)]
    decode = functools.cache(lambda: imagecodecs.png_decode(data))
    field = Field(
        "",
        Deferred(shape, np.dtype(np.uint16 if bits == 16 else np.uint8), decode),
        ("y", "x", "c")[: len(shape)],
        (Role.SPACE, Role.SPACE, Role.CHANNEL)[: len(shape)],
        alpha=channels - 1 if channels in (2, 4) else None,
    )
    return Source([field], b"".join(data[where] for kind, where in chunks if kind in KEPT))


def write(path: Path, results: list[Result], native: bytes | None) -> None:
    values, roles = results[0].values, results[0].field.roles
    is_stack = roles[-1] is Role.SPACE and roles[0] is not Role.CHANNEL
    if values.ndim == 3 and roles[0] is Role.CHANNEL:
        values = np.moveaxis(values, 0, -1)
    if values.ndim != 2 and (values.ndim != 3 or values.shape[-1] > 4 or is_stack):
        raise Refusal(f"PNG holds one image of up to 4 channels, not the shape {values.shape}")
    data = imagecodecs.png_encode(np.ascontiguousarray(values))
    path.write_bytes(data[:HEADER_END] + (native or b"") + data[HEADER_END:])
