"""The law of white noise where few leaves are complete.

Leaves are then runs of observed samples along a line, with the polynomials that are orthogonal on
their true positions.
"""

import math

import numpy as np

from besovfit import _core
from besovfit._data.arrays import Array
from besovfit._noise.fields import Law
from besovfit._noise.floor import power_of_two_near
from besovfit._noise.search import Found

# The samples in a run, the fewest that leave terms for the noise, and the most runs that are used.
RUN, SHORTEST_RUN, MOST_RUNS = 8, 4, 8192
# As in cpp/noise/blind.cpp: with a probe this many times the measure, that is texture.
TEXTURED_RATIO = 2.5
# With fewer quiet runs than this, a fall of their spectrum may be chance.
FEWEST_QUIET = 100


def _runs(found: Found, axis: int) -> Array:
    """Successive observed samples on lines along an axis, as (run, index into `found`)."""
    step = math.prod(found.shape[axis + 1 :])
    line = found.places - found.places // step % found.shape[axis] * step
    order = line.argsort(kind="stable")
    line = line[order]
    starts = np.flatnonzero(np.diff(line, prepend=-1))
    lengths = np.diff(starts, append=len(line))
    side = min(RUN, int(lengths.max()))
    if side < SHORTEST_RUN:
        return np.empty((0, 1), np.intp)
    whole = np.arange(len(line)) < np.repeat(starts + lengths // side * side, lengths)
    return np.reshape(order[whole], (-1, side))


def _best_runs(found: Found, in_strips: bool) -> tuple[Array, int]:
    """Those along rows, unless most samples lie too few to a row, and their axis."""
    best, along = np.empty((0, 1), np.intp), 0
    for axis in reversed(range(in_strips, len(found.shape))):
        if 2 * best.size < found.places.size and (runs := _runs(found, axis)).size > best.size:
            best, along = runs, axis
    return best[:: max(math.ceil(len(best) / MOST_RUNS), 1)], along


def _law_of_squares(means: Array, squares: Array) -> Law:
    """From each run's mean, and the squares of its coefficients by degree."""
    side = squares.shape[1]
    half = side // 2
    bands = means, squares[:, half // 2 : half].mean(1), squares[:, half:].mean(1)
    mean, probe, measure = (band.astype(np.float32) for band in bands)
    law = _core.variance_law(mean=mean, probe=probe, measure=measure, freedom=side - half)
    base, gain, offset = law.base, law.gain, law.offset
    textured = np.median(probe) > TEXTURED_RATIO * np.median(measure)
    if side == RUN and (textured or not gain):
        # Signal that reaches the measure shows less in its top, as in the core's estimate.
        quiet = squares[probe <= np.median(probe)]
        top, upper = quiet[:, 3 * RUN // 4 :].mean(), quiet[:, half:].mean()
        fall = float(top / upper) if top < upper else 1.0
        base *= fall**3 if textured else fall if len(quiet) > FEWEST_QUIET else 1
        gain = 0.0
    typical = math.sqrt(base + max(gain * (float(np.median(mean)) - offset), 0))
    return Law(math.sqrt(base), gain, offset, typical)


def estimate(found: Found, in_strips: bool) -> Law:
    """With `in_strips`, the first axis counts the strips and has no lines."""
    runs, along = _best_runs(found, in_strips)
    if not runs.size:
        return Law()
    values = found.values[runs].astype(np.float64)
    size = power_of_two_near(values)
    values /= size
    x = found.places[runs] // math.prod(found.shape[along + 1 :])
    varying = np.ptp(values, axis=1) > 0
    if not varying.any():
        return Law()
    values, x = values[varying], x[varying]
    x = (x - x[:, :1]) / (x[:, -1:] - x[:, :1]) * 2 - 1
    basis = np.linalg.qr(np.polynomial.legendre.legvander(x, runs.shape[1] - 1))[0]
    means = values.mean(axis=1)
    centre, scale = means.mean(), np.ptp(values, axis=1).mean()
    squares = np.einsum("li,lij->lj", (values - means[:, None]) / scale, basis) ** 2
    sigma, gain, offset, typical = _law_of_squares((means - centre) / scale, squares)
    law = sigma * scale, gain * scale, centre + offset * scale if gain else 0.0, typical * scale
    return Law(*(float(value) * size for value in law))
