"""For each effort and dimension: the stages, their shifted trees and how long they are fitted."""

from typing import NamedTuple

from besovfit._core import RuleKind

# A parent's roughness ends the quiet of a leaf at this many times the noise's variance. It is
# not fitted: it guards against events too rare to be seen in scenes of this size.
QUIET_ROUGHNESS = 0.3
FIXED_IN_FIRM = {"weight_power": 2.0, "quiet_roughness": QUIET_ROUGHNESS}


class StageDesign(NamedTuple):
    kind: RuleKind
    shifts: list[list[int]]
    fixed: dict[str, float]


class Design(NamedTuple):
    d: int
    stages: list[StageDesign]
    steps: int


def _shifts(text: str) -> list[list[int]]:
    """A word for each tree, and in it a digit for each axis."""
    return [[int(digit) for digit in word] for word in text.split()]


def _closed_form(first: str, second: str = "", steps: int = 200) -> Design:
    d = len(_shifts(first)[0])
    stages = [
        StageDesign(RuleKind.firm, _shifts(first), FIXED_IN_FIRM),
        StageDesign(RuleKind.wiener, _shifts(second), {"weight_power": 3.0 if d == 1 else 2.0}),
    ]
    return Design(d, stages if second else stages[:1], steps)


def _networks(first: str, *later: str, steps: int = 0) -> Design:
    # Left free, these two fall to zero: a little better on photographs, far worse on smooth data.
    allowances = {
        "slope_allowance": 0.5,
        "noise_allowance": 0.04 if len(first.split()[0]) == 1 else 0.2,
    }
    stages = [StageDesign(RuleKind.firm, _shifts(first), allowances | FIXED_IN_FIRM)]
    stages += [
        StageDesign(RuleKind.network, _shifts(text), allowances | {"weight_power": 1.0})
        for text in later
    ]
    return Design(len(stages[0].shifts[0]), stages, steps)


DESIGNS = {
    "balanced-1": _closed_form("0 3 5 6", "1 2 4 7"),
    "balanced-2": _closed_form("00 35 53", "12 27 61 76"),
    "balanced-3": _closed_form("000 222", "113 331 021 203"),
    "balanced-4": _closed_form("0000 2112", "1013 3101 0111 2003", 60),
    "balanced-5": _closed_form("00000 11112", "01013 10101 00111 11003"),
    "balanced-6": _closed_form("000000 111111", "010101 101010 001110 110001"),
    "fast-1": _closed_form("0 5"),
    "fast-2": _closed_form("00 44", steps=400),
    "fast-3": _closed_form("000 222"),
    "fast-4": _closed_form("0000 2112", steps=60),
    "fast-5": _closed_form("00000 11112"),
    "fast-6": _closed_form("000000 111111"),
    "best-1": _networks("0 1 2 3 4 5 6 7", "0 1 2 3 4 5 6 7", steps=1000),
    "best-2": _networks("00 35 53", "12 27 61 76 44", "50 03 24 66 11 37 72", steps=5500),
    "best-3": _networks("000 222 131", "113 331 020 202", "021 203 130 312 101 323", steps=2800),
    "best-4": _networks("0000 2112", "1013 3101 0111 2003 1100 3012", steps=1000),
    "best-5": _networks("00000 11112", "01013 10101 00111 11003 10010 01102"),
    "best-6": _networks("000000 111111", "010101 101010 001110 110001 100100 011011"),
}
