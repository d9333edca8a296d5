"""Where a raster lies on the map: the steps of its grid, and the GeoTIFF tags that say so."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from besovfit._io.errors import Refusal, blaming
from besovfit._io.formats.raster.gdal import Sidecars

TagValues = Mapping[int, Any]  # by code, each of the type that GeoTIFF gives it

PIXEL_SCALE, TIEPOINTS, TRANSFORMATION, KEYS = 33550, 33922, 34264, 34735
RATIONAL_POLYNOMIALS = 50844
PLACING_TAGS = PIXEL_SCALE, TIEPOINTS, TRANSFORMATION
TAGS = *PLACING_TAGS, KEYS, RATIONAL_POLYNOMIALS
# GeoTIFF 1.1's keys and their values, and EPSG's codes for units.
MODEL_TYPE, RASTER_TYPE, ANGULAR_UNITS, LINEAR_UNITS = 1024, 1025, 2054, 3076
GEOGRAPHIC = PIXEL_IS_POINT = 2
UNITS = {9001: "m", 9002: "ft", 9003: "US survey foot", 9036: "km", 9101: "rad", 9102: "degree"}


class Transform(NamedTuple):
    """From a pixel's outer corner to the map, in GDAL's order."""

    x: float
    x_by_column: float
    x_by_row: float
    y: float
    y_by_column: float
    y_by_row: float

    def moved(self, pixels: float) -> "Transform":
        """With its origin this far along the diagonal."""
        x = self.x + pixels * (self.x_by_column + self.x_by_row)
        return self._replace(x=x, y=self.y + pixels * (self.y_by_column + self.y_by_row))


def _keys(tags: TagValues) -> dict[int, int]:
    """Those whose values stand in the directory itself, which has a header and entries of four."""
    entries = tags.get(KEYS, ())[4:]
    triples = zip(entries[::4], entries[1::4], entries[3::4], strict=False)
    return {key: value for key, elsewhere, value in triples if not elsewhere}


def from_sidecars(beside: Sidecars, tags: TagValues) -> Transform | None:
    """GDAL prefers .aux.xml to the tags, and the tags to a world file."""
    if text := beside.auxiliary_root().findtext("GeoTransform"):
        return Transform(*map(float, text.split(",")))
    if beside.world is None or set(PLACING_TAGS) & set(tags):
        return None
    with blaming(f"placed by {beside.world.name}, which is damaged"):
        a, d, b, e, x, y = map(float, beside.world.read_bytes().replace(b",", b".").split()[:6])
    return Transform(x, a, b, y, d, e).moved(-0.5)  # a world file places the pixel's centre


def _grid(tags: TagValues) -> Transform | None:
    """The tags' transform, without its origin."""
    if (scale := tags.get(PIXEL_SCALE)) and scale[0] and scale[1]:
        # Rows run from north to south. Like GDAL, we take a negative scale for a writer's slip.
        return Transform(0, scale[0], 0, 0, 0, -abs(scale[1]))
    if matrix := tags.get(TRANSFORMATION):
        return Transform(0, matrix[0], matrix[1], 0, matrix[4], matrix[5])
    return None


def steps(transform: Transform | None, tags: TagValues, needed: bool) -> dict[str, float]:
    """Along x and y, if the columns and rows follow the map's axes."""
    grid = transform or _grid(tags)
    if grid and not (grid.x_by_row or grid.y_by_column):
        return {"X": grid.x_by_column, "Y": grid.y_by_row}
    by_points = len(tags.get(TIEPOINTS, ())) > 6 or RATIONAL_POLYNOMIALS in tags  # 6 to a point
    if needed and (grid or by_points):
        cause = "rotated or sheared" if grid else "placed only by control points"
        raise Refusal(
            f"its grid is {cause}, so a derivative would not be along the map's x or y: warp it to "
            "north up, or pass --spacing for one along its rows and columns"
        )
    return {}


def unit(tags: TagValues) -> str:
    keys = _keys(tags)
    key = ANGULAR_UNITS if keys.get(MODEL_TYPE) == GEOGRAPHIC else LINEAR_UNITS
    return UNITS.get(keys.get(key, 0), "map unit")


def as_tags(transform: Transform, tags: TagValues) -> dict[int, tuple[float, ...]]:
    """In place of those of PLACING_TAGS."""
    if _keys(tags).get(RASTER_TYPE) == PIXEL_IS_POINT:
        transform = transform.moved(0.5)
    x, a, b, y, d, e = transform
    if b or d or a < 0 or e > 0:
        return {TRANSFORMATION: (a, b, 0, x, d, e, 0, y, 0, 0, 0, 0, 0, 0, 0, 1)}
    return {PIXEL_SCALE: (a, -e, 0), TIEPOINTS: (0, 0, 0, x, y, 0)}
