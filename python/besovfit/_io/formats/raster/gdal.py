"""What GDAL says of a raster's bands, in TIFF tags and in the files beside an image."""

from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from besovfit._data.labels.cf.packing import Packing
from besovfit._io.errors import Refusal, blaming

# The children of a band in .aux.xml that the TIFF tag holds as items with a role.
ROLES = "Scale", "Offset", "UnitType", "Description"
# What GDAL keeps of a NetCDF or HDF variable's attributes, and other readers would apply again.
OF_PACKED = {"scale_factor", "add_offset", "valid_range", "valid_min", "valid_max", "actual_range"}


@dataclass
class Metadata:
    """The items of the tag GDAL_METADATA, of which later ones override earlier ones."""

    items: list[Element] = field(default_factory=list)
    nodata: dict[int | None, float] = field(default_factory=dict)  # by band; None for all

    def _text(self, band: int | None, key: str, value: str) -> str | None:
        sample = None if band is None else str(band)
        found = [i for i in self.items if i.get("sample") == sample and i.get(key) == value]
        return found[-1].text if found else None

    @property
    def is_scaled(self) -> bool:
        neutral = {"scale": 1, "offset": 0}
        stated = ((item.text, item.get("role", "")) for item in self.items)
        return any(float(text) != neutral[key] for text, key in stated if text and key in neutral)

    def description(self, band: int) -> str:
        return self._text(band, "role", "description") or ""

    def is_thematic(self, band: int) -> bool:
        """As ERDAS says it of a band, or ArcGIS of a file."""
        said = self._text(band, "name", "LAYER_TYPE") or self._text(None, "name", "DataType")
        return (said or "").lower() == "thematic"

    def packing(self, band: int) -> Packing:
        if self._text(None, "name", "NODATA_VALUES"):
            raise Refusal("it marks gaps by a colour, in NODATA_VALUES: give it a mask instead")
        nodata = self.nodata.get(band, self.nodata.get(None))
        scale, offset = self._text(band, "role", "scale"), self._text(band, "role", "offset")
        return Packing(float(scale or 1), float(offset or 0), () if nodata is None else (nodata,))

    def rewritten(self, bands: list[int], unit_ending: str) -> bytes | None:
        """For these bands unpacked. Only a derivative has a `unit_ending`."""
        changed = {str(band) for band in bands}
        stale = {*OF_PACKED, "units"} if unit_ending else OF_PACKED if self.is_scaled else set()
        root = Element("GDALMetadata")
        for item in self.items:
            name, role = item.get("name", "").rpartition("#")[2], item.get("role")
            # Viewers would stretch the result by the input's statistics.
            is_stale = name.startswith("STATISTICS_") or name in stale
            is_stale |= role in ("scale", "offset") or item.get("domain") == "IMAGE_STRUCTURE"
            if is_stale and item.get("sample") in {*changed, None}:
                continue
            ending = unit_ending if role == "unittype" and item.get("sample") in changed else ""
            ElementTree.SubElement(root, "Item", item.attrib).text = (item.text or "") + ending
        return ElementTree.tostring(root, "unicode").encode() if len(root) else None

    def add_item(self, text: str | None, **attributes: str | None) -> None:
        self.items.append(Element("Item", {key: v for key, v in attributes.items() if v}))
        self.items[-1].text = text

    def add_auxiliary(self, root: Element) -> None:
        """GDAL lets .aux.xml override the image's own tags."""
        holders = {str(int(b.get("band", 1)) - 1): b for b in root.iterfind("PAMRasterBand")}
        for sample, holder in [(None, root), *holders.items()]:
            for group in holder.iterfind("Metadata"):
                for item in group.iterfind("MDI"):
                    domain = group.get("domain")
                    self.add_item(item.text, name=item.get("key"), sample=sample, domain=domain)
        for sample, band in holders.items():
            for role in ROLES:
                if text := band.findtext(role):
                    self.add_item(text, name=role.upper(), sample=sample, role=role.lower())
            if text := band.findtext("NoDataValue"):
                self.nodata[int(sample)] = float(text)
            classes = "CategoryNames", "GDALRasterAttributeTable[@tableType='thematic']"
            if any(band.find(each) is not None for each in classes):
                self.add_item("thematic", name="LAYER_TYPE", sample=sample)


def from_tags(xml: str | bytes | None, nodata: str | None) -> Metadata:
    metadata = Metadata(ElementTree.fromstring(xml).findall("Item") if xml else [])
    if nodata:
        metadata.nodata[None] = float(nodata.replace(",", "."))  # some locales wrote a comma
    return metadata


def _first(*paths: Path) -> Path | None:
    spellings = (each for path in paths for each in (path, path.with_suffix(path.suffix.upper())))
    return next((each for each in spellings if each.is_file()), None)


class Sidecars:
    """The files beside an image that GDAL reads with it."""

    def __init__(self, image: Path) -> None:
        ending = image.suffix.lower()
        worlds = f"{ending[:2]}{ending[-1]}w", f"{ending}w", ".wld"
        self.auxiliary = _first(Path(f"{image}.aux.xml"))
        self.world = _first(*map(image.with_suffix, worlds))
        self.mask = _first(Path(f"{image}.msk"))
        self.others = [_first(image.with_suffix(each)) for each in (".prj", ".tab", ".rpb", ".aux")]

    def auxiliary_root(self) -> Element:
        if self.auxiliary is None:
            return Element("PAMDataset")
        with blaming(f"described by {self.auxiliary.name}, which is damaged"):
            return ElementTree.parse(self.auxiliary).getroot()


def check_target(target: Path) -> None:
    """The output holds values, which a scale that lies in wait beside it would change again."""
    beside, metadata = Sidecars(target), Metadata()
    metadata.add_auxiliary(beside.auxiliary_root())
    if metadata.is_scaled:
        raise Refusal(f"GDAL would scale the output by {beside.auxiliary}: write to another name")
