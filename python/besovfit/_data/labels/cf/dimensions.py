"""What a dimension is, by its coordinate or its name, and where its samples lie."""

import re
from collections.abc import Hashable
from typing import Literal

import numpy as np

from besovfit._data.arrays import Array
from besovfit._data.labels.cf import packing
from besovfit._data.labels.cf.metadata import Attributes, Variable, text

# "other" is a list of independent items, such as stations.
Kind = Literal["time", "space", "channel", "other", "unknown"]

_HORIZONTAL = "(grid_)?(latitude|longitude)|projection_[xy]_coordinate"
_VERTICAL = "depth|height|altitude|air_pressure|sea_water_pressure"
_ANGLE = "degrees?([ _]?(north|east|[NE]))?"
# Each must match a whole name, in lower case, with its words joined by _ and no number at its end.
_NAMES: dict[Kind, str] = {
    "time": r"t|date|day|month|year|step|frame"
    r"|(\w+_)?(n|x|ref|lead|valid|date)?times?(_?(counter|steps?|stamps?|index|centered))?",
    "channel": r"c|channels?|bands?|rgb|colou?r",
    "other": r"(\w+_)?(n|num)?(station|site|member|ens|ensemble|reali[sz]ation|location|bnd|bound)"
    r"s?(_\w+)?|(n_?|stage_|xy_)positions?|number"
    r"|(?!n?[xyz]_)(\w+_)?n?(cell|node|face|edge|vertex|vertice)s?",  # x_face is a grid's
    "space": r"n?[xyzijk]|[xyz][tuvch]?(_\w+)?|(eta|xi)_\w+|rows?|col(umn)?s?"
    r"|(\w+_)?[nrgx]?(lat|latitude|lon|longitude)s?(_?[tuvwcf]|_rho|_psi)?|long"
    r"|(\w+_)?[nz]?(depth|height|altitude)s?(_?[tuvw]|_(above|below)_\w+)?"
    r"|((model|pressure|sigma|hybrid|half|full|vertical|vert|soil|n|n_vert)_)?"
    r"[nipzkm]?lev(el)?s?(_number)?"
    r"|(north|east)(ing)?|(south_north|north_south|west_east|east_west|bottom_top)(_stag)?",
}


def _by_name(name: str) -> Kind:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\s.-]+", "_", name).lower()
    stem = re.sub(r"_?\d+$", "", words)
    return next((k for k, pattern in _NAMES.items() if re.fullmatch(pattern, stem)), "unknown")


def is_vertical(attributes: Attributes) -> bool:
    by_axis = text(attributes, "axis").upper() == "Z" or "positive" in attributes
    return by_axis or bool(re.fullmatch(_VERTICAL, text(attributes, "standard_name")))


def kind(name: Hashable, attributes: Attributes) -> Kind:
    """Of the dimension with this name, whose coordinate has these attributes (4.1 to 4.4)."""
    axis, units, standard = (text(attributes, key) for key in ("axis", "units", "standard_name"))
    if "compress" in attributes or standard == "realization":  # 8.2: points gathered in a list
        return "other"
    if axis.upper() == "T" or " since " in units or standard == "time":
        return "time"
    horizontal = re.fullmatch(_ANGLE, units, re.I) or re.fullmatch(_HORIZONTAL, standard)
    if axis.upper() in ("X", "Y") or horizontal or is_vertical(attributes):
        return "space"
    return _by_name(str(name))


def positions(coordinate: Variable) -> Array:
    """A numeric coordinate's values, unpacked."""
    values: Array = np.asarray(coordinate.values)
    stated = packing.of(coordinate.attrs, values.dtype)
    if stated.signedness:
        values = values.astype(f"{stated.signedness}{values.dtype.itemsize}")
    if stated.rescales:
        values = values.astype(np.float64) * stated.scale + stated.offset
    return values


def unit(coordinate: Variable) -> str | None:
    """What the steps of a numeric coordinate count in, if that is known."""
    return text(coordinate.attrs, "units").partition(" since ")[0] or None
