"""Micro-Manager's stacks: one series whose axis R runs over the positions, each an OME image."""

import math
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement

from tifffile import TiffFile

from besovfit._io.formats.tiff import ome

SCHEMA = "{http://www.openmicroscopy.org/Schemas/OME/2016-06}"
# The keys of the summary, with what turns each into OME's micrometres or seconds.
STEPS = {"X": ("PixelSize_um", 1), "Y": ("PixelSize_um", 1), "Z": ("z-step_um", 1)}
STEPS |= {"T": ("Interval_ms", 1000)}


def planned(file: TiffFile) -> int:
    """The number of planes that the acquisition was set up for."""
    summary = file.micromanager_metadata["Summary"]
    keys = "Channels", "Slices", "Frames", "Positions"
    return math.prod(max(int(summary.get(key, 1)), 1) for key in keys)


def check_files(path: Path, root: Element | None, companion: Path | None) -> None:
    """Tells planes that are lost from planes that were never acquired: the XML names their file."""
    files = [] if root is None else root.iterfind(".//{*}TiffData/{*}UUID[@FileName]")
    names = {file.attrib["FileName"] for file in files}
    if companion and companion.suffix.lower() != ".ome":
        names |= {companion.name, path.name}
    absent = sorted(name for name in names if not (path.parent / name).is_file())
    if absent and len(names) > 1:  # a single file may have been renamed
        raise ValueError(f"some of its planes are in {absent[0]}, which is not beside it")


def from_summary(file: TiffFile, positions: int, channels: int) -> Element:
    """OME-XML for a stack that lacks it, as Micro-Manager writes it only when it closes a file."""
    summary = file.micromanager_metadata["Summary"]
    sizes = {at: abs(float(summary.get(key) or 0)) / per for at, (key, per) in STEPS.items()}
    steps = {ome.STEPS[axis]: repr(size) for axis, size in sizes.items() if size}
    names = summary.get("ChNames") or []
    root = Element(f"{SCHEMA}OME")
    for position in range(positions):
        image = SubElement(root, f"{SCHEMA}Image", ID=f"Image:{position}")
        pixels = SubElement(image, f"{SCHEMA}Pixels", steps, ID=f"Pixels:{position}")
        samples = str(file.pages.first.samplesperpixel)
        for index in range(channels):
            named = {"Name": str(names[index])} if len(names) == channels else {}
            key = f"Channel:{position}:{index}"
            SubElement(pixels, f"{SCHEMA}Channel", named, ID=key, SamplesPerPixel=samples)
        SubElement(pixels, f"{SCHEMA}TiffData")
    return root
