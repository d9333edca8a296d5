"""An image's values as GDAL would give them: its bands unpacked, its gaps, and its place."""

import math
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from besovfit._data.labels import names
from besovfit._data.labels.cf.packing import Packing
from besovfit._data.labels.passing import Passed
from besovfit._io.errors import Refusal, require
from besovfit._io.formats.raster import gdal, georeference
from besovfit._io.formats.raster.bands import Bands, Gaps
from besovfit._io.source import Stored


@dataclass
class Raster:
    metadata: gdal.Metadata = field(default_factory=gdal.Metadata)
    tags: georeference.TagValues = field(default_factory=dict)
    transform: georeference.Transform | None = None  # from a file beside the image
    mask: Stored | None = None

    def add_sidecars(self, path: Path, target: Path | None, embeds: bool) -> list[str]:
        """Adds what the files beside an image say of it. Returns the notes on them."""
        beside = gdal.Sidecars(path)
        self.metadata.add_auxiliary(beside.auxiliary_root())
        self.transform = georeference.from_sidecars(beside, self.tags)
        if beside.mask and self.mask is None:
            require("tiff", beside.mask.name)
            import tifffile

            self.mask = tifffile.imread(beside.mask)
        if target:
            gdal.check_target(target)
        applied = [] if embeds else [beside.auxiliary, beside.world, beside.mask]
        notes = [f"{each.name} is not carried over" for each in (*beside.others, *applied) if each]
        if embeds and {"SRS", "GCPList"} & {child.tag for child in beside.auxiliary_root()}:
            notes.append(f"the coordinate system in {path.name}.aux.xml is not carried over")
        return notes

    @property
    def is_map(self) -> bool:
        return bool(self.tags or self.transform)

    def steps(self, needed: bool) -> dict[str, float]:
        return georeference.steps(self.transform, self.tags, needed)

    def check_measured(self, bands: list[int]) -> None:
        if all(map(self.metadata.is_thematic, bands)):
            raise Refusal("its metadata calls it thematic: it holds labels, which are not denoised")

    def unmeasured(self, count: int, alphas: list[int]) -> dict[int, str]:
        """The bands that are no measurements, with what each is taken for."""
        bands = [band for band in range(count) if band not in alphas]
        self.check_measured(bands)
        found = {band: "labels" for band in bands if self.metadata.is_thematic(band)}
        titles = {band: self.metadata.description(band) for band in bands if band not in found}
        others = set(titles.values()) - {""}
        reasons = {band: names.reason(title, others - {title}) for band, title in titles.items()}
        if not all(reasons.values()):  # names alone do not refuse a file
            found |= {band: reason for band, reason in reasons.items() if reason}
        return found | dict.fromkeys(alphas[1:], "alpha")

    def in_words(self, unmeasured: dict[int, str]) -> Passed:
        title = self.metadata.description
        return {title(band) or f"band {band + 1}": kind for band, kind in unmeasured.items()}

    def values(
        self, stored: Stored, axis: int | None, bands: list[int], alpha: int | None, masked: Gaps
    ) -> Stored:
        """Of these bands. The gaps of the kinds in `masked` are masked, and others are NaN."""
        shape = tuple(size for at, size in enumerate(stored.shape) if at != axis)
        if self.mask is not None and tuple(self.mask.shape) != shape:
            raise Refusal(f"its mask has the shape {self.mask.shape}, and its pixels {shape}")
        packings = {b: Packing() if b == alpha else self.metadata.packing(b) for b in bands}
        is_whole = axis is None or len(bands) == stored.shape[axis]
        if is_whole and alpha is None and self.mask is None and {*packings.values()} == {Packing()}:
            return stored
        return Bands(stored, axis, packings, alpha, self.mask, masked)

    def mark(self, dtype: np.dtype) -> float | None:
        """The output's no-data value: the input's, if this type can hold it."""
        if not self.metadata.nodata:
            return None
        nodata = list(self.metadata.nodata.values())[-1]
        if dtype.kind in "fc":
            with np.errstate(over="ignore"):
                rounded = float(dtype.type(nodata).real)
            return rounded if math.isinf(rounded) == math.isinf(nodata) else math.nan
        limits = np.iinfo(dtype)
        return int(nodata) if nodata.is_integer() and limits.min <= nodata <= limits.max else None
