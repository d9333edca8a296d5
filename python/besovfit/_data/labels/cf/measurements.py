"""Which variables are no measurements. Metadata decides, or else the name, and never the values."""

import posixpath
import re
from collections.abc import Collection, Hashable, Iterator

from besovfit._data.labels import names
from besovfit._data.labels.cf import features, metadata, packing
from besovfit._data.labels.cf.metadata import Variable, Variables, described, stored_type, text

FLAGS = frozenset({"flag_meanings", "flag_values", "flag_masks"})

# The attributes that name other variables (appendix A), and what they say that those are.
_REFERENCES = {
    **dict.fromkeys(("bounds", "climatology"), "bounds"),
    **dict.fromkeys(("coordinates", "coordinate_interpolation", "formula_terms"), "coordinates"),
    **dict.fromkeys(("grid_mapping", "nodes", "tie_point_mapping"), "coordinates"),
    **dict.fromkeys(("geometry", "location_index_set", "mesh"), "geometry"),
    "interpolation_parameters": "coordinates",
    "cell_measures": "cell measures",
    "ancillary_variables": "ancillary data",
}
# In these, a word before a colon is a variable too. Elsewhere it is a term, as in "area: cells".
_VARIABLES_AS_TERMS = "grid_mapping", "coordinate_interpolation"
# A modifier (appendix C) follows a standard name after a blank.
_STANDARD_NAMES = {
    "flags": r"(.+[ _])?(status|quality)_flag|.+_binary_mask",
    "labels": r"area_type|region|soil_type|land_cover(_lccs)?|realization",
    "error bars": r".+ (standard_error|detection_minimum)",
    "ancillary data": r"(.+ )?number_of_observations",
    "cell measures": r"cell_area|ocean_volume",
    "coordinates": r"time|(grid_)?(latitude|longitude)|projection_[xy]_coordinate",
}
_POSITION = re.compile(r"(nav_|x)?(lat|lon|long)(itude)?|time", re.I)
_ERROR_BARS = re.compile(
    r"\b(uncertaint(y|ies)|standard error|error (standard deviation|variance|estimate|bars?))\b",
    re.I,
)
# Models keep these in floats, as WRF's "LAND USE CATEGORY" and ROMS's "mask on RHO-points".
_CLASSES = re.compile(r"(\S+ ){0,2}(\S*mask|category)( (\(|on ).*)?", re.I)
# Looser than _ERROR_BARS, as it only confirms what a variable's name suggests.
_SPREAD = re.compile(r"err|unc|std|dev|varian|spread|confidence|precision|\brms|\d.?sigma", re.I)
_NO_UNITS = "", "-", "none", "n/a", "na"


def _units(variable: Variable) -> str:
    units = text(described(variable), "units")
    return "" if units.lower() in _NO_UNITS else units


def _resolved(word: str, holder: Hashable, variables: Variables) -> Hashable | None:
    """A reference is a path, or a name in the holder's group or the nearest above it (2.7)."""
    group = f"/{holder}"
    while group.strip("/"):
        group = posixpath.dirname(group)
        if (path := posixpath.normpath(posixpath.join(group, word)).lstrip("/")) in variables:
            return path
    return None


def _references(variables: Variables) -> Iterator[tuple[Hashable, Hashable, str]]:
    """Each variable that names another, that other, and what it is said to be."""
    for holder, variable in variables.items():
        attributes = described(variable)
        for key in map(str, attributes):
            reason = "geometry" if features.PARTS.fullmatch(key) else _REFERENCES.get(key)
            if reason is None:
                continue
            for word in text(attributes, key).split():
                name = word.rstrip(":") if key in _VARIABLES_AS_TERMS else word
                if (target := _resolved(name, holder, variables)) is not None:
                    yield holder, target, reason


def _referred_to(variables: Variables) -> dict[Hashable, str]:
    """Variables that call each other ancillary leave open which is the measurement."""
    references = list(_references(variables))
    stated = set(references)
    return {
        target: reason
        for holder, target, reason in references
        if reason != "ancillary data" or (target, holder, reason) not in stated
    }


def holds_codes(variable: Variable) -> str | None:
    """What the variable says that it is, if that is numbers whose mean would mean nothing."""
    attributes = described(variable)
    if FLAGS & {*attributes} or "enum" in (getattr(stored_type(variable), "metadata", None) or {}):
        return "flags"
    if {"cf_role", "sample_dimension", "instance_dimension", "compress"} & {*attributes}:
        return "labels"
    reason = _by_standard_name(variable)
    return reason if reason in ("flags", "labels") else None


def _by_standard_name(variable: Variable) -> str | None:
    standard = text(variable.attrs, "standard_name")
    return next((r for r, form in _STANDARD_NAMES.items() if re.fullmatch(form, standard)), None)


def _by_attributes(variable: Variable) -> str | None:
    if reason := holds_codes(variable) or _by_standard_name(variable):
        return reason
    if variable.dtype.kind == "b" or text(variable.attrs, "dtype") == "bool":  # as xarray stores it
        return "flags"
    attributes = described(variable)
    on_earth = metadata.is_latitude(attributes) or metadata.is_longitude(attributes)
    is_axis = text(attributes, "axis").upper() in ("X", "Y", "Z", "T")
    return "coordinates" if on_earth or is_axis or " since " in _units(variable) else None


def _by_names(name: Hashable, data: Variables, last_names: dict[Hashable, str]) -> str | None:
    """What the name or long name says, unless the units or a standard name say otherwise."""
    variable, last_name = data[name], last_names[name]
    units, standard = _units(variable), text(variable.attrs, "standard_name")
    if not standard and _POSITION.fullmatch(last_name):
        return "coordinates"
    if _ERROR_BARS.search(text(variable.attrs, "long_name")) and len(data) > 1 and not standard:
        return "error bars"
    titles = last_name, *(text(variable.attrs, key) for key in ("long_name", "description"))
    if not standard and units in ("", "1") and any(map(_CLASSES.fullmatch, titles)):
        return "flags"
    others = [key for key in data if key != name]
    reason = names.reason(last_name, [last_names[key] for key in others])
    if reason == "error bars":
        is_error = any(_may_be_error(last_name, variable, data[key]) for key in others)
        return reason if is_error else None
    return reason if not standard and (units in ("", "1") or reason == "dates") else None


def _may_be_error(name: str, variable: Variable, measurement: Variable) -> bool:
    """Error bars are in the units of their measurement, and often borrow its other names. A long
    name of its own can explain a short one away: ERA5's sd is "Snow depth"."""
    standard, long = (text(variable.attrs, key) for key in ("standard_name", "long_name"))
    is_borrowed = long in ("", name, text(measurement.attrs, "long_name"))
    return (
        _units(variable) in ("", "%", "percent", _units(measurement))
        and standard in ("", text(measurement.attrs, "standard_name"))
        and (is_borrowed or bool(_SPREAD.search(f"{name} {long}")))
    )


def _is_plain_integer(variable: Variable) -> bool:
    packed = packing.SCALING & {*described(variable)}
    is_quantity = packed or _units(variable) or text(variable.attrs, "standard_name")
    return stored_type(variable).kind in "iu" and not is_quantity


def reasons(
    variables: Variables, candidates: Collection[Hashable], idle: Collection[Hashable]
) -> dict[Hashable, str]:
    """What each of the candidates that is no measurement is taken for, in a word or two.

    `variables` are all those of a dataset or file, by name or by a path such as "group/name".
    The `idle` candidates will not be smoothed, whatever they are.
    """
    referred = _referred_to(variables)
    found = {name: _by_attributes(variables[name]) or referred.get(name) for name in candidates}
    data = {name: variables[name] for name in candidates if not found[name]}
    last_names = {name: posixpath.basename(str(name)) for name in data}
    found |= {name: _by_names(name, data, last_names) for name in data}
    # Integers without units are masks or classes beside real measurements, and counts otherwise.
    rest = [name for name in data if not found[name] and name not in idle]
    plain = [name for name in rest if _is_plain_integer(data[name])]
    if len(plain) < len(rest):
        found |= dict.fromkeys(plain, "integers without units")
    return {name: reason for name, reason in found.items() if reason}
