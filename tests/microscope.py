"""Files as Micro-Manager writes them, from its description of its multipage TIFF format."""

import itertools
import json
import struct
from pathlib import Path

SCHEMA = "http://www.openmicroscopy.org/Schemas/OME/2015-01"
CHANNELS = "DAPI", "FITC"


def name_of(position):
    return f"run_MMStack_Pos{position}.ome.tif"


def _xml(y, planes, order):
    """`planes` has the (position, frame, slice, channel) of each page of each file."""
    _, frames, slices, channels, height, width = y.shape
    images = {}
    for name, pages in planes.items():
        for page, (r, t, z, c) in enumerate(pages):
            data, times = images.setdefault(r, ([], []))
            data.append(
                f'<TiffData FirstC="{c}" FirstT="{t}" FirstZ="{z}" IFD="{page}" PlaneCount="1">'
                f'<UUID FileName="{name}">urn:uuid:{name}</UUID></TiffData>'
            )
            times.append(f'<Plane DeltaT="{t}" TheC="{c}" TheT="{t}" TheZ="{z}"/>')
    named = "".join(
        f'<Channel ID="Channel:{c}" Name="{CHANNELS[c]}" SamplesPerPixel="1"/>'
        for c in range(channels)
    )
    return "".join(
        f'<Image ID="Image:{r}" Name="Pos{r}"><Pixels ID="Pixels:{r}" DimensionOrder="{order}" '
        f'PhysicalSizeX="0.25" PhysicalSizeY="0.25" SizeC="{channels}" SizeT="{frames}" '
        f'SizeX="{width}" SizeY="{height}" SizeZ="{slices}" Type="uint16">'
        f"{named}{''.join(data)}{''.join(times)}</Pixels></Image>"
        for r, (data, times) in images.items()
    )


def _page(start, pixels, description, is_last):
    """13 tags, the pixels and the values of the tags. The first page also has a description."""
    height, width = pixels.shape
    data_at = start + 6 + 12 * (13 + bool(description))
    rest_at = data_at + pixels.nbytes
    rest = struct.pack("<2I", 1, 1) + b'{"Camera": 1}\0' + description
    tags = [(256, 4, 1, width), (257, 4, 1, height), (258, 3, 1, 16), (259, 3, 1, 1)]
    tags += [(262, 3, 1, 1)] + [(270, 2, len(description), rest_at + 22)] * bool(description)
    tags += [(273, 4, 1, data_at), (277, 3, 1, 1), (278, 3, 1, height), (279, 4, 1, pixels.nbytes)]
    tags += [
        (282, 5, 1, rest_at),
        (283, 5, 1, rest_at),
        (296, 3, 1, 3),
        (51123, 2, 14, rest_at + 8),
    ]
    entries = b"".join(struct.pack("<2H2I", *tag) for tag in tags)
    following = struct.pack("<I", 0 if is_last else rest_at + len(rest))
    return struct.pack("<H", len(tags)) + entries + following + pixels.tobytes() + rest


def _file(y, pages, summary, xml):
    """Its display settings and comments are where the header says only in a tidy file; not here."""
    index_at = 40 + len(summary)
    start = first = index_at + 8 + 20 * len(pages)
    index, body = struct.pack("<2I", 3453623, len(pages)), b""
    for number, (r, t, z, c) in enumerate(pages):
        description = b"" if number or not xml else xml.encode() + b"\0"
        index += struct.pack("<5I", c, z, t, r, start)
        body += _page(start, y[r, t, z, c], description, bool(xml) and number == len(pages) - 1)
        start = first + len(body)
    offsets = first, 54773648, index_at, 483765892, 0, 99384722, 0, 2355492, len(summary)
    return b"II*\0" + struct.pack("<9I", *offsets) + summary + index + body


def acquire(y, slices_first=True, stop=None, one_file=False, binary_only=False, closed=True):
    """Writes `y`, whose axes are position, frame, slice, channel, y and x, up to plane `stop`."""
    positions, frames, slices, channels = y.shape[:4]
    taken = list(itertools.product(*map(range, y.shape[:4])))
    taken.sort(key=lambda p: (p[1], p[0], *((p[3], p[2]) if slices_first else p[2:])))
    planes = {}
    for plane in taken[:stop]:
        planes.setdefault(name_of(0 if one_file else plane[0]), []).append(plane)
    summary = {"MicroManagerVersion": "1.4.22", "Prefix": "run", "SlicesFirst": slices_first}
    summary |= {"Positions": positions, "Frames": frames, "Slices": slices, "Channels": channels}
    summary |= {"TimeFirst": False, "PixelSize_um": 0.25, "ChNames": CHANNELS[:channels]}
    for name, pages in planes.items():
        inner = _xml(y, planes, "XYZCT" if slices_first else "XYCZT")
        if binary_only and name != name_of(0):
            inner = f'<BinaryOnly MetadataFile="{name_of(0)}" UUID="urn:uuid:{name_of(0)}"/>'
        xml = f'<?xml version="1.0" encoding="UTF-8"?><OME xmlns="{SCHEMA}">{inner}</OME>'
        Path(name).write_bytes(_file(y, pages, json.dumps(summary).encode(), xml * closed))
