"""ImageJ's description of a TIFF file: its calibration, and the same description for new pixels."""

import math
import re
from collections.abc import Callable, Mapping

import numpy as np
import tifffile
from tifffile import TiffFile, TiffPage

from besovfit._data.arrays import Array
from besovfit._data.labels.cf.metadata import Attributes
from besovfit._io.errors import Refusal
from besovfit._io.options import Recipe
from besovfit._io.source import Keywords, Values, saturated

COLORMAP = 320
TYPES = np.uint8, np.uint16, np.int16, np.float32
# Keys of the description.
COUNTS = {"C": "channels", "Z": "slices", "T": "frames"}
CALIBRATION = {"cf", "c0", "c1", "c2", "c3", "c4", "zeroclip"}
RANGE = {"min", "max", "Ranges"}

# The values of `cf`, from ij.measure.Calibration, with the formulas of ij.measure.CurveFitter.
STRAIGHT_LINE, NO_FUNCTION, OPTICAL_DENSITY, UNSAVED_TABLE = 0, 20, 21, 22
FUNCTIONS: dict[int, Callable[..., Array]] = {
    0: lambda x, a, b, *_: a + b * x,
    1: lambda x, a, b, c, *_: np.polyval([c, b, a], x),
    2: lambda x, a, b, c, d, *_: np.polyval([d, c, b, a], x),
    3: lambda x, a, b, c, d, e, *_: np.polyval([e, d, c, b, a], x),
    4: lambda x, a, b, *_: a * np.exp(b * x),
    5: lambda x, a, b, *_: a * x**b,
    6: lambda x, a, b, *_: a * np.where(x, np.log(b * x), -1000),
    7: lambda x, a, b, c, d, *_: d + (a - d) / (1 + (x / c) ** b),
    8: lambda x, a, b, c, d, *_: np.where(x > a, b * (x - a) ** c * np.exp((a - x) / d), 0),
    9: lambda x, a, b, c, *_: np.where(x > c, a + b * np.log(x - c), np.nan),
    10: lambda x, a, b, c, d, *_: np.where(
        (a <= x) & (x < d), c * ((x - a) / (d - x)) ** (1 / b), 0
    ),
    11: lambda x, a, b, c, *_: a * np.exp(-b * x) + c,
    12: lambda x, a, b, c, d, *_: a + (b - a) * np.exp(-(((x - c) / d) ** 2) / 2),
    13: lambda x, a, b, c, *_: a * (1 - np.exp(-b * x)) + c,
}


def _is_inverted(page: TiffPage) -> bool:
    """Whether higher samples are shown darker."""
    if page.colormap is None:
        return bool(page.photometric == tifffile.PHOTOMETRIC.MINISWHITE)
    red = page.colormap[0].astype(int)
    return bool(red[0] > red[-1] and (np.diff(red) <= 0).all())


def calibration(metadata: Attributes, page: TiffPage) -> Array | None:
    """The value of each sample, which negative ones index from the end.

    It is float32 as in ImageJ, unless that would merge the steps of a straight line.
    """
    function, dtype = metadata.get("cf", NO_FUNCTION), page.dtype
    # ImageJ calibrates only grey samples of 8 and 16 bits, and optical density only the former.
    is_grey = dtype.kind in "iu" and dtype.itemsize <= 2 and page.samplesperpixel == 1
    if function in (NO_FUNCTION, UNSAVED_TABLE) or not is_grey:
        return None
    # It holds signed samples with 32768 added, and that is what its functions take.
    shift = 2**15 if dtype == np.int16 else 0
    x = np.roll(np.arange(256.0**dtype.itemsize), shift)
    if function == OPTICAL_DENSITY:
        light = np.maximum(255 - x if _is_inverted(page) else x, 0.5)
        return np.log10(255 / light).astype(np.float32) if dtype.itemsize == 1 else None
    if function not in FUNCTIONS:
        raise Refusal(f"its ImageJ calibration has the function {function}, which is unknown")
    coefficients = [float(metadata[key]) for i in range(5) if (key := f"c{i}") in metadata]
    is_clipped = metadata.get("zeroclip") and dtype.itemsize == 1
    with np.errstate(all="ignore"):
        table = FUNCTIONS[function](x, *coefficients)
        table = np.maximum(table, 0) if is_clipped else table
        rounded = np.asarray(table, np.float32)
    is_merged = function == STRAIGHT_LINE and np.unique(rounded).size < np.unique(table).size
    return np.asarray(table) if is_merged else rounded


def steps(metadata: Attributes, page: TiffPage) -> dict[str, float]:
    found = {axis: 1 / r for axis, r in zip("XY", page.resolution, strict=True) if r}
    return found | {"Z": metadata.get("spacing", 1), "T": metadata.get("finterval", 1)}


def _escaped(text: str) -> str:
    """ImageJ reads its description as Java properties, in which µ is \\u00B5."""
    units = np.frombuffer(text.encode("utf-16-le"), "<u2")
    return "".join(chr(unit) if unit < 128 else f"\\u{unit:04X}" for unit in units)


def _derivative_unit(lines: Mapping[str, str], orders: Mapping[str, int]) -> str:
    length = lines.get("unit", "pixel")
    units = {"Y": lines.get("yunit", length), "Z": lines.get("zunit", length)}
    units["T"] = lines.get("tunit", "sec") if "finterval" in lines else "frame"
    per = (f"/{units.get(a, length)}" + f"^{k}" * (k > 1) for a, k in orders.items())
    return lines["vunit"] + "".join(per)


def holds(axes: str) -> bool:
    """Whether these fit a hyperstack, with nameless pages as its slices."""
    axes = re.sub("[IQ]", "Z", axes)
    return len(set(axes) & set("TZCYXS")) == len(axes)


def _in_order(values: Values, axes: str) -> tuple[Values, dict[str, int]]:
    """ImageJ has colour only in bytes; other colours become the channels of a composite."""
    axes = re.sub("[IQ]", "Z", axes)
    if "S" in axes and values.dtype != np.uint8:
        if "C" in axes:
            raise Refusal("ImageJ holds several channels of RGB only in bytes: pass --dtype uint8")
        axes = axes.replace("S", "C")
    order = [axes.index(letter) for letter in "TZCYXS" if letter in axes]
    return values.transpose(order), dict(zip(axes, values.shape, strict=True))


def _lines(page: TiffPage, sizes: Mapping[str, int], stale: set[str]) -> dict[str, str]:
    """The input's, as text: versions of tifffile differ in what they escape."""
    counts = {key: sizes.get(axis, 1) for axis, key in COUNTS.items()}
    found = re.findall(r"^(.+?)=(.*?)\r?$", page.imagej_description, re.MULTILINE)
    lines = {key: value for key, value in found if key not in {"order", *counts, *stale}}
    lines["images"] = str(math.prod(counts.values()))
    return lines | {key: str(count) for key, count in counts.items() if count > 1}


def _colours(page: TiffPage, dtype: np.dtype, is_rgb: bool) -> Keywords:
    if is_rgb:
        return {"planarconfig": "contig"}
    if page.samplesperpixel > 1:
        return {"photometric": "minisblack", "planarconfig": None, "extrasamples": None}
    if page.colormap is None:
        return {}
    if dtype == np.uint8:
        return {"photometric": "palette", "colormap": page.colormap}
    return {"extratags": [(COLORMAP, "H", page.colormap.size, page.colormap.ravel(), True)]}


def _repacked(values: Values, table: Array, dtype: np.dtype) -> Values:
    """The nearest samples on the straight line of this table."""
    largest = np.iinfo(dtype).max
    step = (table[largest] - table[0]) / largest
    return saturated((values - table[0]) / step, dtype).astype(dtype)


def image(
    values: Values, axes: str, orders: Mapping[str, int], file: TiffFile, recipe: Recipe
) -> tuple[Values, Keywords]:
    """The values in ImageJ's order, and the keywords that make tifffile write its format."""
    page, metadata = file.pages.first, dict(file.imagej_metadata)
    table = calibration(metadata, page)
    # Once the calibration is applied, or a derivative taken, the displayed range is wrong too.
    stale = CALIBRATION | RANGE if orders or "cf" in metadata else set()
    if table is not None and table.dtype == np.float64 and not recipe.dtype:
        values = values.astype(np.float32) if orders else _repacked(values, table, page.dtype)
        stale = stale if orders else set()
    if values.dtype not in TYPES:
        raise Refusal(f"ImageJ files cannot hold {values.dtype}: pass --dtype float32")
    values, sizes = _in_order(values, axes)

    # --spacing does not say its unit.
    lines = _lines(page, sizes, stale | ({"vunit"} if recipe.spacing else set()))
    binary = {k: v for k, v in metadata.items() if k[0].isupper() and k not in {*lines, *stale}}
    if orders and "vunit" in lines:
        lines["vunit"] = _derivative_unit(lines, orders)
    if "S" in axes and "S" not in sizes:
        lines |= {"hyperstack": "true", "mode": "composite"}
        if "Labels" in binary:
            binary["Labels"] = np.repeat(binary["Labels"], sizes["C"]).tolist()
    keywords = _colours(page, values.dtype, "S" in sizes)
    tags = [*keywords.get("extratags", ()), *tifffile.imagej_metadata_tag(binary, file.byteorder)]
    description = _escaped("".join(f"{key}={value}\n" for key, value in lines.items()))
    return values, keywords | {"extratags": tags, "description": description, "metadata": None}
