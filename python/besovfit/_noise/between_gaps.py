"""Leaves for the noise estimate where few are complete: runs of observed samples along a line.

A run is expanded in the polynomials that are orthogonal on its true positions, and put together
again on even ones. Polynomials stay polynomials, and white noise stays white.
"""

import math
from typing import NamedTuple

import numpy as np

from besovfit._data.arrays import Array
from besovfit._noise.gram import gram
from besovfit._noise.search import Found

RUN = 8  # the side of a leaf
# Runs overlap until there are this many. The most give a level to a percent.
ENOUGH_RUNS, MOST_RUNS = 32, 2048
LEAST_OBSERVED = 0.05  # of the samples of lines that say anything


class Runs(NamedTuple):
    """Rows of successive observed samples on lines along an axis, as indices into a `Found`."""

    indices: Array  # as (run, sample)
    along: int
    by_line: Array  # the order that takes all the samples line by line


def _runs(found: Found, axis: int) -> Runs:
    step = math.prod(found.shape[axis + 1 :])
    line = found.places - found.places // step % found.shape[axis] * step
    order = line.argsort(kind="stable")
    line = line[order]
    starts = np.flatnonzero(line[RUN - 1 :] == line[: max(len(line) - RUN + 1, 0)])
    return Runs(order[starts[:, None] + np.arange(RUN)], axis, order)


def chosen_runs(found: Found) -> Runs:
    """Along the last axis, unless it has room for few."""
    *others, last = range(len(found.shape))
    best = _runs(found, last)
    for axis in reversed(others):
        if 4 * len(best.indices) < found.places.size:
            best = max(best, _runs(found, axis), key=lambda each: len(each.indices))
    # The signal changes least over the shortest, and even steps keep a tone predictable.
    runs = best.indices
    wanted = min(max(len(runs) // RUN, ENOUGH_RUNS), MOST_RUNS)
    if len(runs) > wanted:
        spans = found.places[runs[:, -1]] - found.places[runs[:, 0]]
        runs = runs[spans <= np.partition(spans, wanted)[wanted]]
        runs = runs[np.arange(wanted) * len(runs) // wanted]
    return best._replace(indices=runs)


def stand_ins(lines: Array, found: Found, runs: Runs) -> Array:
    """For an excerpt's lines, as (line, position). If they miss the observed samples: as many
    stretches of those instead, taken line by line as the runs are."""
    if not lines.size or np.isfinite(lines).mean() > LEAST_OBSERVED:
        return lines
    length, values = lines.shape[1], found.values[runs.by_line]
    values = np.pad(values, max(length - values.size + 1, 0) // 2, constant_values=np.nan)
    starts = np.linspace(0, values.size - length, len(lines)).astype(int)
    return np.asarray(values[starts[:, None] + np.arange(length)])


def straightened(found: Found, runs: Runs) -> Array:
    """The runs' values on even positions."""
    x = found.places[runs.indices] // math.prod(found.shape[runs.along + 1 :])
    values = found.values[runs.indices].astype(np.float64)
    uneven = np.flatnonzero(np.ptp(np.diff(x), axis=1))
    x = (x[uneven] - x[uneven, :1]) / (x[uneven, -1:] - x[uneven, :1]) * 2 - 1
    basis, triangle = np.linalg.qr(np.polynomial.legendre.legvander(x, RUN - 1))
    basis *= np.sign(np.diagonal(triangle, axis1=1, axis2=2))[:, None]
    # Halves, so that the differences fit.
    first = values[uneven, :1] / 2
    terms = np.einsum("li,lij->lj", values[uneven] / 2 - first, basis / math.sqrt(RUN))
    values[uneven] = 2 * (first + terms @ gram(RUN, RUN, np.arange(RUN)).T)
    return values
