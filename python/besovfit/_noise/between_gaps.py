"""Leaves for the noise estimate where few are complete: runs of observed samples along a line.

A run is expanded in the polynomials that are orthogonal on its true positions, and put together
again on even ones. Polynomials stay polynomials, and white noise stays white.
"""

import math

import numpy as np

from besovfit._data.arrays import Array
from besovfit._noise.gram import gram
from besovfit._noise.search import Found

RUN = 8  # the side of a leaf
# Runs overlap until there are this many. The most give a level to a percent.
ENOUGH_RUNS, MOST_RUNS = 32, 2048
LEAST_OBSERVED = 0.05  # of the samples of lines that say anything


def _by_line(found: Found, axis: int) -> tuple[Array, Array]:
    """The order that takes the samples line by line along an axis, and in it each one's line."""
    step = math.prod(found.shape[axis + 1 :])
    line = found.places - found.places // step % found.shape[axis] * step
    order = line.argsort(kind="stable")
    return order, line[order]


def _runs(found: Found, axis: int) -> Array:
    """All rows of successive observed samples on lines along an axis, as indices into `found`."""
    order, line = _by_line(found, axis)
    starts = np.flatnonzero(line[RUN - 1 :] == line[: max(len(line) - RUN + 1, 0)])
    return np.asarray(order[starts[:, None] + np.arange(RUN)])


def chosen_runs(found: Found) -> tuple[Array, int]:
    """As (run, index into `found`), and their axis: the last, unless it has room for few."""
    runs, along = np.empty((0, RUN), np.intp), 0
    for axis in reversed(range(len(found.shape))):
        if 4 * len(runs) < found.places.size and len(more := _runs(found, axis)) > len(runs):
            runs, along = more, axis
    # The signal changes least over the shortest, and even steps keep a tone predictable.
    wanted = min(max(len(runs) // RUN, ENOUGH_RUNS), MOST_RUNS)
    if len(runs) > wanted:
        spans = found.places[runs[:, -1]] - found.places[runs[:, 0]]
        runs = runs[spans <= np.partition(spans, wanted)[wanted]]
        runs = runs[np.arange(wanted) * len(runs) // wanted]
    return runs, along


def stand_ins(lines: Array, found: Found, along: int) -> Array:
    """For an excerpt's lines, as (line, position). If they miss the observed samples: as many
    stretches of those instead, taken line by line `along` an axis of the item."""
    if not lines.size or np.isfinite(lines).mean() > LEAST_OBSERVED:
        return lines
    length, values = lines.shape[1], found.values[_by_line(found, along)[0]]
    values = np.pad(values, max(length - values.size + 1, 0) // 2, constant_values=np.nan)
    starts = np.linspace(0, values.size - length, len(lines)).astype(int)
    return np.asarray(values[starts[:, None] + np.arange(length)])


def straightened(found: Found, runs: Array, axis: int) -> Array:
    """The runs' values on even positions."""
    x = found.places[runs] // math.prod(found.shape[axis + 1 :])
    values = found.values[runs].astype(np.float64)
    uneven = np.flatnonzero(np.ptp(np.diff(x), axis=1))
    x = (x[uneven] - x[uneven, :1]) / (x[uneven, -1:] - x[uneven, :1]) * 2 - 1
    basis, triangle = np.linalg.qr(np.polynomial.legendre.legvander(x, RUN - 1))
    basis *= np.sign(np.diagonal(triangle, axis1=1, axis2=2))[:, None]
    # Halves, so that the differences fit.
    first = values[uneven, :1] / 2
    terms = np.einsum("li,lij->lj", values[uneven] / 2 - first, basis / math.sqrt(RUN))
    values[uneven] = 2 * (first + terms @ gram(RUN, RUN, np.arange(RUN)).T)
    return values
