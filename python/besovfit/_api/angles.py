"""Directions and phases, which are smoothed as plain numbers that do not jump where it matters.

A *guide* is a rough estimate of the direction at each sample. Each sample is moved by whole turns,
or *lifted*, to lie near its guide, so that noise never carries it across a cut. Along a line the
guide can be unwrapped. Round a vortex or a periodic axis it cannot, so there are two *charts* with
their cuts on opposite sides, and each sample takes the result of the one whose cut is farther.
"""

import functools
import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from besovfit._api import call
from besovfit._api.call import Options
from besovfit._data import circle, passes
from besovfit._data.arrays import Array, floating_type, is_lazy, subsample
from besovfit._data.gaps import as_samples
from besovfit._data.layout import Layout, resolve
from besovfit._data.request import Circle, Request
from besovfit._data.samples import Samples
from besovfit._data.workers import thread_count

# The noise in each part of a unit vector is at most 0.71. Told this much, the guide follows a
# steady direction through noise of 70 degrees without losing a turn.
GUIDE_SIGMA = 0.5
# Where a phase turns too fast for the guide, whose mean vector is then short, the sample decides.
OWN_SHARE = 0.25
# Wrapped phases span one turn, and a little more if noise was added to them afterwards.
MOST_WRAPPED_TURNS = 2
# A guide that crosses a cut spans a turn, less one of its steps.
MOST_UNCUT_TURNS = 0.75


def _centres(angles: Array, layout: Layout, turn: float) -> Array:
    """The mean direction of each item. Counting from it, nothing depends on an offset."""
    d = len(layout.smoothed)
    some = np.asarray(subsample(layout.arrange(angles), d))
    vectors = circle.unit_vectors(some, np.array(0.0), turn, 1)
    total = np.nansum(vectors, tuple(range(-d, 0)), complex, keepdims=True)
    return layout.restore(np.angle(total) * (turn / math.tau))


def _start(known: Circle, low: float, high: float) -> float:
    """Of the turn that angles with these extremes are kept in, or NaN."""
    slack = known.turn * 1e-6  # single precision rounds pi up
    holding = (at for at in known.starts if at - slack <= low and high <= at + known.turn + slack)
    return next(holding, math.nan)


def _first(angles: Array) -> float:
    """About the first sample. Angles that are in no usual range are lifted from its turn on."""
    some = np.asarray(subsample(angles, angles.ndim), float)
    return float(next(iter(some[~np.isnan(some)]), 0))


def _rough_directions(plain: Request, zero: Array, turn: float, threads: int) -> Array:
    """A byte for each sample. Dask keeps them, as the engine reads its source many times."""
    vectors = circle.unit_vectors(plain.y, zero, turn, threads)
    rough = Options("fast", 1.0, "keep", None, True, None, None, None, threads, False)
    means = call.run(replace(plain, y=vectors, sigma=GUIDE_SIGMA, nu=None), rough)
    directions = circle.local_directions(vectors, means, OWN_SHARE, threads)
    return directions.persist() if is_lazy(directions) else directions


class _Lifts(NamedTuple):
    plain: Request  # for the angles as they are
    guide: Array
    centres: Array | None  # of the first chart; None for a line, which needs no second
    start: float
    turn: float
    threads: int

    @classmethod
    def of(cls, request: Request, known: Circle, threads: int) -> "_Lifts | None":
        """None for phases that are unwrapped already. It computes a Dask array."""
        angles, turn = as_samples(request.y, threads), known.turn
        low, high, _ = passes.scan(angles, threads)
        if not math.isfinite(high - low):
            return None  # the plain call says what is wrong
        if known.is_phase and high - low > MOST_WRAPPED_TURNS * turn:
            return None
        plain, start = replace(request, y=angles, circle=None), _start(known, low, high)
        zero = np.array(_first(angles) if math.isnan(start) else start + turn / 2)
        layout = resolve(angles.shape, request.axes, request.channel_axis, request.dims)
        is_line = len(layout.smoothed) == 1 and not layout.periodic_axes(request.periodic)
        if not is_line:
            zero = circle.lifted(_centres(angles, layout, turn), zero, turn, 1)
        steps = _rough_directions(plain, zero, turn, threads)
        if is_line:
            in_order = Samples.of(replace(plain, y=steps), threads)
            line = circle.unwrapped(in_order.values, circle.BYTE_TURN, threads)
            steps = in_order.as_given(layout.restore(line), threads)
        terms = [steps, np.array(turn / circle.BYTE_TURN)], [zero, np.array(1.0)]
        guide = passes.sum_of_products(terms, passes.Finishing(), np.dtype(float), threads)
        return cls(plain, guide, None if is_line else zero, start, turn, threads)

    def chart(self, is_second: bool = False) -> Request:
        """The first has its cut opposite the mean direction, and the second through it."""
        near, turn = self.guide, self.turn
        if is_second and self.centres is not None:
            # The guide moves in whole steps from the centres. A cut between two leaves no ties.
            opposite = self.centres + turn / 2 + turn / circle.BYTE_TURN / 2
            near = circle.lifted(near, opposite, turn, self.threads)
        return replace(self.plain, y=circle.lifted(self.plain.y, near, turn, self.threads))

    def reach(self) -> tuple[float, float]:
        """How many turns the guide goes below and above the centres."""
        if self.centres is None:
            return 0, 0
        terms = [self.guide, np.array(1.0)], [self.centres, np.array(-1.0)]
        finishing = passes.Finishing(scale=1 / self.turn)
        turns = passes.sum_of_products(terms, finishing, np.dtype(np.float32), self.threads)
        low, high, _ = passes.scan(turns, self.threads)
        return -low, high

    def smoothed(self, options: Options) -> Array:
        """In double precision, and not yet clipped."""
        nu, unfinished = self.plain.nu, options._replace(clip=None, dtype=None, out=None)
        is_derivative = np.any(np.asarray(list(nu.values()) if isinstance(nu, dict) else nu))
        results: list[Array] = []
        for is_second in (False, True)[: 1 + (max(self.reach()) > 1 / 4)]:
            chart = self.chart(is_second)
            result = call.run(chart, unfinished._replace(progress=False) if results else unfinished)
            if not is_derivative:
                arrays = self.plain.y, chart.y, result
                result = circle.lowered(*arrays, self.start, self.turn, self.threads)
            results.append(result)
        if self.centres is None or len(results) == 1:
            return results[0]
        first, second = results
        return circle.by_side(self.guide, self.centres, first, second, self.turn, self.threads)


def _finished(request: Request, known: Circle, options: Options) -> Array:
    lifts = _Lifts.of(request, known, thread_count(options.threads))
    if lifts is None:
        return call.run(replace(request, circle=None), options)
    result = lifts.smoothed(options)
    if options.dtype is None and options.out is None:
        options = options._replace(dtype=floating_type(lifts.plain.y))
        if options.clip is None:
            return result.astype(options.dtype, copy=False)
    # Without noise, this only checks and applies `clip`, `dtype` and `out`.
    last = options._replace(outliers="keep", order=None, progress=False)
    return call.run(Request(result, 0.0, -1, None), last)


def run(request: Request, known: Circle, options: Options) -> Array:
    """As `call.run`."""
    if not is_lazy(request.y):
        return _finished(request, known, options)
    from besovfit._dask.deferred import like

    # This graph is never computed. It checks the arguments, and stands for them in the name.
    plain = call.run(replace(request, circle=None), options)
    build = functools.partial(_finished, request, known, options)
    lazy: Array = like(plain, build, plain.dtype, plain, known)
    return lazy


def as_numbers(request: Request, known: Circle, threads: int) -> Request:
    """For the noise estimate, which takes a cut for an edge."""
    lifts = _Lifts.of(request, known, threads)
    return lifts.chart() if lifts else replace(request, circle=None)


def unwrapped(request: Request, known: Circle, threads: int) -> Request:
    """For one function, which must not jump at a cut."""
    lifts = _Lifts.of(request, known, threads)
    if lifts and sum(lifts.reach()) > MOST_UNCUT_TURNS:
        raise ValueError(
            "y holds angles that go all the way round, on several axes or a periodic one, so no "
            "one function follows them without a jump: fit their sine and cosine"
        )
    return lifts.chart() if lifts else replace(request, circle=None)
