"""What the name of a column or variable says that it holds, if that is no measurement."""

import functools
import re
from collections.abc import Collection


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


_UNIT = re.compile(r"\s+[(\[].*|\[.*")  # as in "flux (mJy)"; u(flux) has no blank, and no unit
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\d_]|±")

# These name the spread of something else wherever they stand.
_SPREAD = _set("uncertainty uncertainties unc uncert stderr stdev stddev esd errorbar errorbars ±")
_SPREAD_PHRASE = re.compile(r"\b((standard|std) (dev|deviation|err|error)|error bars?)\b")
# These may be a quantity of their own, such as a conductivity or a controller's error signal.
_ERROR = _set("err errs error errors sigma \u03c3 std sd sem ci")
# These are errors only when joined to a sibling's name: e_flux, dR, SigI.
_AFFIX = _set("e d u se sig var variance")
_QUALIFIER = _set(
    "of in on the 1 2 95 stat statistical sys syst systematic random analysis measurement est "
    "estimated abs rel relative total low lo lower high hi upper plus minus pos neg"
)
# Differences of temperature, time and pressure, and the densities of sea water.
_QUANTITIES = {("d", "t"), ("d", "p"), ("sigma", "t"), ("sigma", "theta")}
_CONTROL = _set("setpoint sp target command cmd demand desired")
_CLOCK = _set("time date datetime timestamp")
# As in yerr, sigy, sigmag, dy and emag, but not in psd or ET.
_GLUED = re.compile(r"(.+?)(error|err|std)|(.{3,})(sd)|(err|sigma(?!g)|sig|d|e(?=...))(.+)")

# The last word says what a name is: a "cloud mask" is a mask, and a "state of charge" no state.
_LAST_WORD = {
    "flags": _set("flag flags qc qa qflag status mask bitmask valid"),
    "labels": _set("id ids uid label labels class category code codes"),
}
# These say so only on their own, unlike in "air quality", "refractive index" or "rain per day".
_WHOLE_NAME = {
    "flags": re.compile(r"(data )?quality( level)?|(qc|qa|flag|is) .+"),
    "labels": re.compile(
        r"((row|sample|record|point|frame|time) )?(index|idx)|unnamed 0"
        r"|(row|sample|record|point|serial|station|site|run|trial|scan) (no|nr|num|number)"
    ),
    "dates": re.compile(
        r"year|quarter|month|week|day|hour|minute|doy|dow|day of (year|week)|weekday"
    ),
}


def has_letters(name: str) -> bool:
    """Wide tables are mostly headed by numbers, which say nothing."""
    return name.strip("0123456789.-") != ""


@functools.lru_cache(maxsize=4096)
def words(name: str) -> tuple[str, ...]:
    """In lower case and without the unit: "FluxErr (mJy)" has flux and err."""
    return tuple(word.lower() for word in _WORD.findall(_UNIT.sub("", name.replace("+/-", "±"))))


def phrase(name: str) -> str:
    return " ".join(words(name))


def _refers_to(stem: list[str], sibling: tuple[str, ...]) -> bool:
    """Whether the sibling's name has each of these words, whole or cut short as in ferr."""
    return all(any(other.startswith(word) for other in sibling) for word in stem)


def _is_error_bar(parts: tuple[str, ...], others: Collection[str]) -> bool:
    if _SPREAD.intersection(parts) or _SPREAD_PHRASE.search(" ".join(parts)):
        return any(words(other) != parts for other in others)
    if len(parts) == 1 and parts[0] not in _ERROR and (glued := _GLUED.fullmatch(parts[0])):
        parts = tuple(filter(None, glued.groups()))
    is_error = bool(_ERROR.intersection(parts)) or parts == ("se",)  # wind_se is from the southeast
    has_affix = len(parts) > 1 and (parts[0] in _AFFIX or parts[-1] in _AFFIX - {"d", "e", "u"})
    if not (is_error or has_affix) or parts in _QUANTITIES:
        return False
    if parts[:2] == ("sigma", "0"):  # a radar's backscatter
        return False
    siblings = [sibling for sibling in map(words, others) if not _ERROR.intersection(sibling)]
    if parts[0] == "u" and ("v", *parts[1:]) in siblings:  # the components of a vector
        return False
    if not is_error:
        return parts[1:] in siblings if parts[0] in _AFFIX else parts[:-1] in siblings
    if "error" in parts and any(_CONTROL.intersection(sibling) for sibling in siblings):
        return False
    stem = [word for word in parts if word not in _ERROR | _QUALIFIER | {"se"}]
    if not stem:
        return any(not _CLOCK.intersection(sibling) for sibling in siblings)
    return any(_refers_to(stem, sibling) for sibling in siblings)


def reason(name: str, others: Collection[str]) -> str | None:
    """What `name` is taken for, in a word or two, or None if it may be a measurement.

    `others` are the names of the data beside it, without the coordinates: error bars need
    something to be the error bars of.
    """
    parts = words(name)
    if not parts:
        return None
    for kind, pattern in _WHOLE_NAME.items():
        if pattern.fullmatch(phrase(name)):
            return kind
    last = next((word for word in reversed(parts) if not word.isdecimal()), "")
    for kind, endings in _LAST_WORD.items():
        if last in endings:
            return kind
    return "error bars" if _is_error_bar(parts, others) else None
