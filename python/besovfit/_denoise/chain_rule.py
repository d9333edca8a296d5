"""A derivative against coordinates, as a sum of derivatives along the grid."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from besovfit._data.arrays import Array, Shape
from besovfit._data.coordinates import Sampling
from besovfit._data.layout import resolve
from besovfit._data.output import Output
from besovfit._data.samples import Samples
from besovfit._data.workers import Workers
from besovfit._denoise import memory
from besovfit._denoise.plan import Plan
from besovfit._noise.model import unchecked

# A factor may have this many decimal digits before or after its point, and still fit a float.
MOST_DIGITS = 300
# The variance of a fourth difference of unit noise, and the median size of a unit normal number.
FOURTH_DIFFERENCE_VARIANCE, MEDIAN_SIZE = 70, 0.6745


class Term(NamedTuple):
    nu: Shape | None  # along the grid
    factors: tuple[Array | float, ...]  # for each smoothed axis: one number, or one for each row


def terms(samplings: tuple[Sampling, ...], nu: Shape | None) -> list[Term]:
    """One term, unless the steps vary along an axis that is differentiated more than once."""
    if nu is None or not samplings:
        return [Term(nu, ())]
    digits = [k * math.log10(abs(along.step)) for along, k in zip(samplings, nu, strict=True)]
    if max(map(abs, [*digits, *itertools.accumulate(digits)])) > MOST_DIGITS:
        steps, powers = (
            ", ".join(f"{x:g}" for x in row) for row in ([s.step for s in samplings], nu)
        )
        raise ValueError(f"spacing {steps} to the power {powers} overflows: change its unit")
    along_each = [_factors(along, k).items() for along, k in zip(samplings, nu, strict=True)]
    return [Term(*zip(*choice, strict=True)) for choice in itertools.product(*along_each)]


def _slope(values: Array, sigma: float = 0.0) -> Array:
    plan = Plan(values.shape, "balanced", order=5, nu=(1,))
    samples, output = Samples(values, resolve(values.shape, 0, None)), Output(values.dtype)
    return memory.smooth(samples, unchecked(sigma=sigma), plan, output, Workers())


def _factors(along: Sampling, nu: int) -> dict[int, Array | float]:
    """d^nu/dx^nu along one axis: the factor on the grid's derivative of each order."""
    if along.sites is None or nu == 0:
        return {nu: along.step**-nu}
    # Rounded or jittered coordinates are a smooth curve with a little noise.
    rough = np.diff(along.step * along.sites, 4)
    variance = np.median(rough**2) / FOURTH_DIFFERENCE_VARIANCE if rough.size else 0.0
    pace = _slope(along.step * along.sites, math.sqrt(variance) / MEDIAN_SIZE)
    # d/dx (a D^k) = (a' D^k + a D^(k+1)) / pace, where D and ' are along the grid.
    factors = {1: 1 / pace}
    for n in range(2, nu + 1):
        factors = {
            k: ((_slope(factors[k]) if k < n else 0) + factors.get(k - 1, 0)) / pace
            for k in range(1, n + 1)
        }
    return {k: each if along.places is None else each[along.places] for k, each in factors.items()}
