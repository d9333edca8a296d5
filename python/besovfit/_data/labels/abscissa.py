"""Which of a table's columns are coordinates, and which of those is its x."""

import re
from collections.abc import Mapping, Sequence
from enum import IntEnum

import numpy as np

from besovfit._data.arrays import Array
from besovfit._data.coordinates import is_gapless
from besovfit._data.labels import codes, names, runs


class Kind(IntEnum):
    """Of coordinate, in the order in which they are preferred as x."""

    TIME_OR_SPECTRAL = 0
    FRAME = 1
    # These are as often measured: the x of a track, the energy in a simulation, T for temperature.
    GENERAL = 2


_UNITS = r"[nuµμm]?s|m?secs?|(milli|micro|nano)?seconds|mins?|minutes|h|hrs?|hours|days|years"
_PATTERNS = {
    Kind.TIME_OR_SPECTRAL: re.compile(
        r"((elapsed|rel|relative|abs|unix|utc|local|gps|sample|frame|retention) )?"
        rf"(time|date|datetime|timestamp)( .+)?|(t|elapsed)( ({_UNITS}))?|position t"
        r"|m?jd|[bh]jd|m?secs?|ms|(milli|micro|nano)?seconds"
        r"|(wave ?(length|number)|raman shift|(2|two) ?(theta|θ)|m z)( \w{1,4}){0,2}"
    ),
    Kind.FRAME: re.compile(r"(frame|slice)( (no|nr|num|number|id|idx|index))?"),
    Kind.GENERAL: re.compile(
        r"(x|q|wave|energy|freq|frequency|angle|depth|distance)( \w{1,4}){0,2}"
    ),
}
_MENTIONS_TIME = re.compile(rf"(?i:time|[(\[]({_UNITS})[)\]])|^t_|_t$")
_TEMPERATURE = re.compile(r"T\b")
# Names that hardly anything but an x has, whatever its values.
_ONLY_X = re.compile(r"x|(t|time|date|datetime|timestamp|wavelength|wavenumber)( \w{1,4})?")
# A column may be x if this share of its steps go one way. Noise would send more back.
STEADY_SHARE = 0.95
# A clock may also stand still or start again, but this share of its moves go one way. For noise
# it is a half.
CLOCK_SHARE = 0.75
# A column that never turns, and moves more often than this, is a coarse clock and not a setting.
MOST_SETTINGS = 4
# On an even grid, this share of the steps are within this fraction of the usual one.
EVEN_SHARE = 0.75
EVEN_TOLERANCE = 0.01
# The steps of a shuffled column have twice its variance, and at least this share of it if its
# replicates stay together. As x, it makes a measurement this many times smoother.
SHUFFLED_SHARE = 0.25
SORTED_RATIO = 4
# A wider table may have a spectrum in each row, which any of its columns would sort.
MOST_COLUMNS_SHUFFLED = 4


def kind(name: str) -> Kind | None:
    if not names.has_letters(name):
        return None
    if _TEMPERATURE.match(name):
        return Kind.GENERAL
    text = names.phrase(name)
    return next((each for each, pattern in _PATTERNS.items() if pattern.fullmatch(text)), None)


def _is_only_x(name: str) -> bool:
    return bool(_ONLY_X.fullmatch(names.phrase(name))) and not _TEMPERATURE.match(name)


def steps(values: Array) -> Array:
    return np.diff(values[~np.isnan(values)].astype(float))


def _one_way(moves: Array) -> float:
    return max((moves > 0).mean(), (moves < 0).mean()) if moves.size else 0.0


def is_steady(values: Array, share: float = 1.0) -> bool:
    return _one_way(steps(values)) >= share


def _is_even(values: Array) -> bool:
    """Whether the steps are equal, apart from a few missing rows."""
    if not is_steady(values):
        return False
    moves = steps(values)
    return bool(np.isclose(moves, np.median(moves), EVEN_TOLERANCE, 0).mean() > EVEN_SHARE)


def _is_smooth(values: Array) -> bool:
    return is_steady(values) and is_gapless(values[~np.isnan(values)].astype(float))


def _advances(values: Array) -> bool:
    moves = steps(values)
    never_turns = runs.order(values) is None and np.count_nonzero(moves) > MOST_SETTINGS
    return bool(never_turns) or _one_way(moves) >= STEADY_SHARE


def counts_rows(values: Array) -> bool:
    return all((steps(part) == 1).all() for part in (values[: codes.FIRST_LOOK], values))


def is_coordinate(name: str, values: Array) -> bool:
    """Whether name and values agree that it is one, even beside another x."""
    if kind(name) in (None, Kind.GENERAL):
        return False
    moves = steps(values)
    return _one_way(moves[moves != 0]) >= CLOCK_SHARE


def _named(headers: Sequence[str], numbers: Mapping[int, Array]) -> list[int]:
    kinds = {column: found for column in numbers if (found := kind(headers[column])) is not None}
    return sorted(kinds, key=kinds.__getitem__)


def by_name(headers: Sequence[str], numbers: Mapping[int, Array]) -> int | None:
    """The column that is named like a coordinate and advances like one."""
    named = [c for c in _named(headers, numbers) if _advances(numbers[c])]
    best = kind(headers[named[0]]) if named else None
    if best is Kind.TIME_OR_SPECTRAL:
        return named[0]
    first = next((c for c in numbers if not counts_rows(numbers[c])), None)
    has_counter = first != next(iter(numbers), None)
    # Beside a mere count of frames or rows, any mention of time will do.
    if best is Kind.FRAME or has_counter:
        timed = (c for c in numbers if _MENTIONS_TIME.search(headers[c]))
        if (time := next((c for c in timed if _advances(numbers[c])), None)) is not None:
            return time
    if best is Kind.FRAME:
        return named[0]
    # The other names decide only in the first column, or on an even grid. After a row counter,
    # a distance or an energy with noisy steps was measured.
    if first in named and (
        not has_counter or _is_only_x(headers[first]) or _is_smooth(numbers[first])
    ):
        return first
    return next((c for c in named if _is_even(numbers[c])), None)


def _sorts_the_others(column: int, numbers: Mapping[int, Array]) -> bool:
    """Whether it is shuffled, and another column is far smoother in its order than in the rows'."""
    x, by_x = numbers[column], runs.order(numbers[column])
    if by_x is None or steps(x).var() < SHUFFLED_SHARE * np.nanvar(x):
        return False
    others = [y for other, y in numbers.items() if other != column and not codes.reason(y[by_x])]
    return runs.is_smoother(by_x, np.sort(by_x), others, SORTED_RATIO)


def find(headers: Sequence[str], numbers: Mapping[int, Array], free: list[int]) -> int | None:
    """The x of a table that has no dates, among the `free` ones of its numeric columns."""
    candidates = {c: numbers[c] for c in free}
    named = _named(headers, candidates)
    if len(numbers) < 2:  # a column on its own is the signal, unless it is plainly an x
        return next((c for c in named if is_coordinate(headers[c], numbers[c])), None)
    if (found := by_name(headers, candidates)) is not None:
        return found
    # The x of a track or an accelerometer has a z beside it.
    has_z = any(names.words(header)[:1] == ("z",) for header in headers)
    named = [c for c in named if not (has_z and kind(headers[c]) is Kind.GENERAL)]
    only_x = [c for c in named if _is_only_x(headers[c])]
    if not any(_advances(numbers[c]) and not counts_rows(numbers[c]) for c in free):
        is_open = len(numbers) <= MOST_COLUMNS_SHUFFLED and not (only_x or has_z)
        for column in named + [c for c in free if is_open and not codes.reason(numbers[c])]:
            if _sorts_the_others(column, numbers):
                return column
    likely = (
        [c for c in free[:1] if c == min(numbers) and _advances(numbers[c])]
        or [c for c in free if _is_even(numbers[c])]
        or only_x
        or [c for c in free[-1:] if is_steady(numbers[c])]
    )
    return likely[0] if likely else None
