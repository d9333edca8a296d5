"""Directions and phases, which are smoothed as plain numbers that do not jump where it matters.

A *guide* is a rough estimate of the direction at each sample. Each sample is moved by whole turns,
or *lifted*, to lie near its guide, so that noise never carries it across a cut. Along a line the
guide can be unwrapped. Round a vortex or a periodic axis it cannot, so there are two *charts* with
their cuts on opposite sides, and each sample takes the result of the one whose cut is farther.
"""

import math
from dataclasses import replace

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
    vectors = circle.unit_vectors(subsample(layout.arrange(angles), d), np.array(0.0), turn, 1)
    total = np.nansum(vectors.astype(complex), tuple(range(-d, 0)), keepdims=True)
    return layout.restore(np.angle(total) * (turn / math.tau))


def _range(angles: Array, known: Circle, threads: int) -> tuple[Array, Array]:
    """The start of the turn that the angles are kept in, or NaN; and whether they are unwrapped."""
    if is_lazy(angles):
        low, high = np.nanmin(angles).astype(float), np.nanmax(angles).astype(float)
    else:
        low, high, _ = passes.scan(angles, threads)
    found, slack = np.array(math.nan), known.turn * 1e-6  # single precision rounds pi up
    for start in reversed(known.starts):
        found = np.where(
            (start - slack <= low) & (high <= start + known.turn + slack), start, found
        )
    return found, known.is_phase & (high - low > MOST_WRAPPED_TURNS * known.turn)


def _guide(plain: Request, zero: Array, turn: float, threads: int) -> Array:
    vectors = circle.unit_vectors(plain.y, zero, turn, threads)
    rough = Options("fast", 1.0, "keep", None, True, None, None, None, threads, False)
    means = call.run(replace(plain, y=vectors, sigma=GUIDE_SIGMA, nu=None), rough)
    return circle.local_directions(plain.y, zero, means, turn, OWN_SHARE, threads)


class _Lifts:
    """Of a request's samples. Only `has_cut` computes a Dask array."""

    def __init__(self, request: Request, known: Circle, threads: int) -> None:
        self.angles, self.turn, self.threads = as_samples(request.y, threads), known.turn, threads
        self.plain = replace(request, y=self.angles, circle=None)
        self.start, is_unwrapped = _range(self.angles, known, threads)
        self._turn_of_lifts = np.where(is_unwrapped, 0.0, self.turn)
        layout = resolve(self.angles.shape, request.axes, request.channel_axis, request.dims)
        self.centres: Array | None = None  # for a line
        if len(layout.smoothed) > 1 or layout.periodic_axes(request.periodic):
            centres = _centres(self.angles, layout, self.turn)
            self.centres = circle.lifted(centres, self.start + self.turn / 2, self.turn, 1)
            self.guide = _guide(self.plain, self.centres, self.turn, threads)
        else:
            guide = _guide(self.plain, np.array(0.0), self.turn, threads)
            in_order = Samples.of(replace(self.plain, y=guide), threads)
            line = circle.unwrapped(in_order.values, self.turn, threads)
            self.guide = in_order.as_given(layout.restore(line), threads)

    def _near(self, side: int) -> Array:
        if self.centres is None:
            return self.guide
        centres = self.centres + side * self.turn / 2
        return circle.lifted(self.guide, centres, self.turn, self.threads)

    def chart(self, side: int) -> Array:
        """The first has its cut opposite the mean direction, and the second through it."""
        return circle.lifted(self.angles, self._near(side), self._turn_of_lifts, self.threads)

    def chosen(self, first: Array, second: Array) -> Array:
        """From the results of both charts."""
        assert self.centres is not None
        return circle.by_side(self.guide, self.centres, first, second, self.turn, self.threads)

    def needs_both(self) -> bool:
        if self.centres is None or is_lazy(self.guide):
            return self.centres is not None
        return passes.scan(self.chosen(np.array(0.0), np.array(1.0)), self.threads).high > 0

    def has_cut(self) -> bool:
        """Whether the guide comes near the first chart's cut from both sides."""
        if self.centres is None or not self._turn_of_lifts:
            return False
        low, high, _ = passes.scan(self._near(0), self.threads)
        return high - low > MOST_UNCUT_TURNS * self.turn


def run(request: Request, known: Circle, options: Options) -> Array:
    """As `call.run`."""
    threads = thread_count(options.threads)
    lifts = _Lifts(request, known, threads)

    def smoothed(side: int, options: Options) -> Array:
        chart = lifts.chart(side)
        unfinished = options._replace(clip=None, dtype=None, out=None)
        result = call.run(replace(lifts.plain, y=chart), unfinished)
        if _is_derivative(request.nu):
            return result
        return circle.lowered(lifts.angles, chart, result, lifts.start, known.turn, threads)

    result, quiet = smoothed(0, options), options._replace(progress=False)
    if lifts.needs_both():
        result = lifts.chosen(result, smoothed(1, quiet))
    if options.clip is None and options.dtype is None and options.out is None:
        return result.astype(floating_type(lifts.angles), copy=False)
    if options.dtype is None and options.out is None:
        quiet = quiet._replace(dtype=floating_type(lifts.angles))
    # Without noise, this only checks the three, and applies them.
    return call.run(Request(result, 0.0, -1, None), quiet._replace(outliers="keep", order=None))


def _is_derivative(nu: object) -> bool:
    orders = list(nu.values()) if isinstance(nu, dict) else nu
    return bool(np.any(np.asarray(orders)))


def as_numbers(request: Request, known: Circle, threads: int) -> Request:
    """For the noise estimate, which takes a cut for an edge."""
    lifts = _Lifts(request, known, threads)
    return replace(lifts.plain, y=lifts.chart(0))


def unwrapped(request: Request, known: Circle, threads: int) -> Request:
    """For one function, which must not jump at a cut."""
    lifts = _Lifts(request, known, threads)
    if lifts.has_cut():
        raise ValueError(
            "y holds angles that go all the way round, on several axes or a periodic one, so no "
            "one function follows them without a jump: fit their sine and cosine"
        )
    return replace(lifts.plain, y=lifts.chart(0))
