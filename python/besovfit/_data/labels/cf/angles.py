"""Which variables are directions or phases."""

import math
import re
from collections.abc import Hashable

from besovfit._data.labels import names
from besovfit._data.labels.cf.metadata import Attributes, text
from besovfit._data.labels.cf.packing import Packing
from besovfit._data.request import Circle

_TURNS = {
    360.0: re.compile(
        r"((arc|angular|decimal|compass)[ _]?)?(deg(ree)?s?|°)"
        r"([ _(,]*(t|true|m|mag(netic)?|(clockwise|cw|from|relative|east of|wrt)\b.*)\)?)?",
        re.I,
    ),
    math.tau: re.compile(r"rad(ian)?s?", re.I),
}
# As in wind_from_direction, direction_of_sea_ice_velocity and platform_course.
_DIRECTION = re.compile(
    r"\b(direction|azimuth|heading|bearing|course|orientation|yaw|angle of rotation"
    r"|(w|wind|wave)?dir|wd|mwd)\b"
)
_PHASE = re.compile(r"\bphase\b")
# These are sizes, which do not wrap round.
_SIZE = re.compile(r"\b(spread(ing)?|width|std|sd|deviation|error|err|uncertainty|accuracy)\b")


def circle(
    name: Hashable | None, attributes: Attributes, lowest: float, held: Packing
) -> Circle | None:
    """A standard name decides, or else the other names.

    `lowest` is the least valid value, and `held` the scaling that the samples still have.
    """
    units = text(attributes, "units")
    turn = next((turn for turn, pattern in _TURNS.items() if pattern.fullmatch(units)), None)
    if turn is None or not held.scale:
        return None
    title = text(attributes, "standard_name") or f"{name or ''} {text(attributes, 'long_name')}"
    words = names.phrase(title)
    is_phase = bool(_PHASE.search(words))
    if _SIZE.search(words) or not (is_phase or _DIRECTION.search(words)):
        return None
    is_signed = lowest < -turn / 4 if math.isfinite(lowest) else is_phase and turn != 360
    ends = [(-turn / 2, turn / 2), (0, turn)][:: 1 if is_signed else -1]
    starts = (min((end - held.offset) / held.scale for end in pair) for pair in ends)
    return Circle(turn / abs(held.scale), tuple(starts), is_phase)
