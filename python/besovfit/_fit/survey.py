"""The sizes of the differences on each level, as z: in units of their noise."""

import math
from collections.abc import Sequence
from typing import NamedTuple

BINS_PER_OCTAVE = 4  # of z^2, and of equal width within it, as in cpp/fit/survey.cpp


class Survey(NamedTuple):
    """Each field has an entry for each level."""

    bulks: list[float]  # the sum of min(z^2, floor^2)
    squares: list[list[float]]  # of those above the floor, in rising bins: the mean z^2
    counts: list[list[float]]  # and how many they are


def merged_surveys(parts: Sequence[Survey]) -> Survey:
    """The survey of several blocks, or of a real and an imaginary part, taken together."""
    if len(parts) == 1:
        return parts[0]
    merged = Survey([], [], [])
    for k in range(len(parts[0].bulks)):
        totals: dict[tuple[int, int], tuple[float, float]] = {}  # each bin's count and moment
        for part in parts:
            for square, count in zip(part.squares[k], part.counts[k], strict=True):
                mantissa, exponent = math.frexp(square)  # the mantissa is from 1/2 to 1
                key = exponent, int(2 * BINS_PER_OCTAVE * mantissa)
                total, moment = totals.get(key, (0.0, 0.0))
                totals[key] = total + count, moment + count * square
        bins = [totals[key] for key in sorted(totals)]
        merged.bulks.append(math.fsum(part.bulks[k] for part in parts))
        merged.squares.append([moment / count for count, moment in bins])
        merged.counts.append([count for count, _ in bins])
    return merged
