"""The sizes of the differences on each level, as z: in units of their noise."""

import math
from collections.abc import Sequence
from typing import NamedTuple

BINS_PER_OCTAVE = 4  # of z^2, and of equal width within it, as in cpp/fit/survey.cpp


class LevelSurvey(NamedTuple):
    """Each difference counts with its variance as weight."""

    bulk: float  # the weighted sum of min(z^2, floor^2)
    squares: list[float]  # of those above the floor, in rising bins: the mean z^2
    weights: list[float]  # and the total weight


def merged_surveys(parts: Sequence[list[LevelSurvey]]) -> list[LevelSurvey]:
    """The survey of several blocks, or of a real and an imaginary part, taken together."""
    if len(parts) == 1:
        return parts[0]
    return [_merged_level(level) for level in zip(*parts, strict=True)]


def _merged_level(parts: Sequence[LevelSurvey]) -> LevelSurvey:
    totals: dict[tuple[int, int], tuple[float, float]] = {}  # each bin's weight and first moment
    for part in parts:
        for square, weight in zip(part.squares, part.weights, strict=True):
            mantissa, exponent = math.frexp(square)  # the mantissa is from 1/2 to 1
            key = exponent, int(2 * BINS_PER_OCTAVE * mantissa)
            total, moment = totals.get(key, (0.0, 0.0))
            totals[key] = total + weight, moment + weight * square
    bins = [totals[key] for key in sorted(totals)]
    return LevelSurvey(
        math.fsum(part.bulk for part in parts),
        [moment / weight for weight, moment in bins],
        [weight for weight, _ in bins],
    )
