"""The OME-XML of a TIFF file: its voxel size, and the same description for new pixels."""

from typing import Any
from xml.etree import ElementTree

import numpy as np

TYPES = {"float32": "float", "float64": "double", "complex64": "complex"}
TYPES |= {"complex128": "double-complex"}
STEPS = {"X": "PhysicalSizeX", "Y": "PhysicalSizeY", "Z": "PhysicalSizeZ", "T": "TimeIncrement"}


def _pixels(root: ElementTree.Element) -> list[ElementTree.Element]:
    return [e for e in root.iterfind("{*}Image/{*}Pixels") if e.find("{*}TiffData") is not None]


def steps(xml: str, index: int) -> dict[str, float]:
    pixels = _pixels(ElementTree.fromstring(xml))
    found = pixels[index].attrib if index < len(pixels) else {}
    return {axis: float(found[key]) for axis, key in STEPS.items() if key in found}


def rewritten(xml: str, images: list[tuple[np.dtype[Any], int]], big_endian: bool) -> bytes | None:
    """For images of these types and numbers of planes, stored in turn in one file.

    None if the XML does not describe them, as when it only points to a companion file.
    """
    root = ElementTree.fromstring(xml)
    if len(_pixels(root)) != len(images):
        return None
    root.attrib.pop("UUID", None)  # it identifies the input
    first = 0
    for pixels, (dtype, planes) in zip(_pixels(root), images, strict=True):
        pixels.set("Type", TYPES.get(dtype.name, dtype.name))
        pixels.set("BigEndian", str(big_endian).lower())
        pixels.attrib.pop("SignificantBits", None)
        kept, *others = pixels.findall("{*}TiffData")
        gone = set(others)
        pixels[:] = [child for child in pixels if child not in gone]
        kept.clear()
        kept.attrib.update(IFD=str(first), PlaneCount=str(planes))
        first += planes
    # Readers look for <OME and </OME>, so the schema's namespace must not get a prefix.
    ElementTree.register_namespace("", root.tag[1:].partition("}")[0])
    return bytes(ElementTree.tostring(root, "utf-8", xml_declaration=True))
