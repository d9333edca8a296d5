"""The OME-XML of a TIFF file: where it is, its voxel size, and the same for new pixels."""

import math
from collections.abc import Mapping
from pathlib import Path, PureWindowsPath
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np
import tifffile

from besovfit._io.errors import Refusal
from besovfit._io.formats.ome_types import PIXEL_TYPES
from besovfit._io.source import Values

STEPS = {"X": "PhysicalSizeX", "Y": "PhysicalSizeY", "Z": "PhysicalSizeZ", "T": "TimeIncrement"}


def parsed(xml: str | bytes | None) -> Element | None:
    try:
        return ElementTree.fromstring(xml or "")
    except ElementTree.ParseError:
        return None


def serialized(root: Element) -> bytes:
    # Readers look for <OME and </OME>, so the schema's namespace must not get a prefix.
    ElementTree.register_namespace("", root.tag[1:].partition("}")[0])
    return bytes(ElementTree.tostring(root, "utf-8", xml_declaration=True))


def images(root: Element) -> list[Element]:
    """Those whose pixels are in TIFF files."""
    return [e for e in root.iterfind("{*}Image") if e.find("{*}Pixels/{*}TiffData") is not None]


def pixels(root: Element) -> list[Element]:
    return [each for image in images(root) for each in image.iterfind("{*}Pixels")]


def plane_count(root: Element) -> int:
    def planes(element: Element) -> int:
        channel = element.find("{*}Channel")
        samples = 1 if channel is None else int(channel.get("SamplesPerPixel", 1))
        return math.prod(int(element.get(f"Size{axis}", 1)) for axis in "ZCT") // samples

    return sum(map(planes, pixels(root)))


def companion(root: Element, path: Path) -> Path | None:
    """The file that a BinaryOnly element leaves the metadata to."""
    pointer = root.find("{*}BinaryOnly")
    if pointer is None:
        return None
    return path.parent / PureWindowsPath(pointer.get("MetadataFile", "")).name


def read_companion(path: Path) -> Element | None:
    if not path.is_file():
        return None
    if path.suffix.lower() in (".ome", ".xml"):
        return parsed(path.read_bytes())
    with tifffile.TiffFile(path) as file:
        return parsed(file.ome_metadata)


def keep_images(root: Element, kept: list[Element]) -> None:
    """Removes the other images, and the references to them from plates and datasets."""
    gone = set(images(root)) - set(kept)
    names = {image.get("ID") for image in gone}
    gone |= {each for each in root.iterfind(".//{*}ImageRef") if each.get("ID") in names}
    for parent in list(root.iter()):
        parent[:] = [child for child in parent if child not in gone]


def adopt(root: Element, path: Path, uuid: str | None) -> None:
    """Makes a companion's XML that of one file, with the images that it has planes of."""

    def is_here(image: Element) -> bool:
        files = image.iterfind("{*}Pixels/{*}TiffData/{*}UUID")
        return any(f.get("FileName") == path.name or (uuid and f.text == uuid) for f in files)

    keep_images(root, list(filter(is_here, images(root))))
    root.attrib.pop("UUID", None)
    root.attrib.update({"UUID": uuid} if uuid else {})


def steps(element: Element) -> dict[str, float]:
    return {axis: float(element.attrib[k]) for axis, k in STEPS.items() if k in element.attrib}


def _set_axes(element: Element, sizes: Mapping[str, int]) -> None:
    """DimensionOrder begins with the fastest axis, and an axis of one plane may be anywhere."""
    order = [axis for axis in reversed(list(sizes)) if axis in "ZCT"]
    stated = element.get("DimensionOrder", "XYZCT")[2:]
    if order != [axis for axis in stated if axis in order]:
        stated = "".join(order + [axis for axis in stated if axis not in order])
    element.set("DimensionOrder", f"XY{stated}")
    for axis in "XYZCT":
        element.set(f"Size{axis}", str(sizes.get(axis, 1) * (sizes.get("S", 1) ** (axis == "C"))))

    def is_written(plane: Element) -> bool:
        return all(int(plane.get(f"The{axis}", 0)) < sizes.get(axis, 1) for axis in "ZCT")

    gone = {plane for plane in element.iterfind("{*}Plane") if not is_written(plane)}
    gone |= set(element.findall("{*}Channel")[sizes.get("C", 1) * sizes.get("S", 1) :])
    element[:] = [child for child in element if child not in gone]


def rewritten(root: Element, written: list[tuple[Values, str]], big_endian: bool) -> bytes:
    """For arrays with these axes, one for each image, stored in turn in one file."""
    root.attrib.pop("UUID", None)  # it identifies the input
    first = 0
    for element, (values, axes) in zip(pixels(root), written, strict=True):
        dtype: np.dtype = values.dtype
        if dtype.name not in PIXEL_TYPES:
            raise Refusal(f"OME-TIFF cannot hold {dtype}: pass another --dtype")
        element.set("Type", PIXEL_TYPES[dtype.name])
        element.set("BigEndian", str(big_endian).lower())
        element.attrib.pop("SignificantBits", None)
        # Other letters come from a Modulo annotation, which splits the XML's axes in their order.
        if set(axes) <= set("TZCYXS") and len(set(axes)) == len(axes):
            _set_axes(element, dict(zip(axes, values.shape, strict=True)))
        planes = math.prod(n for at, n in zip(axes, values.shape, strict=True) if at not in "YXS")
        kept, *others = element.findall("{*}TiffData")
        gone = set(others)
        element[:] = [child for child in element if child not in gone]
        kept.clear()
        kept.attrib.update(IFD=str(first), PlaneCount=str(planes))
        first += planes
    return serialized(root)
