"""The axes along which distant items show the same fine detail: see cpp/sharing/likeness.hpp.

This reads a bounded part of an array, at places that depend on its shape alone.
"""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from besovfit import _core
from besovfit._data.arrays import Array, Shape
from besovfit._data.core_axes import core_axes
from besovfit._noise.channels import FEWEST_SHARING
from besovfit._noise.gram import gram

# With fewer positions, or samples, there is too little to learn a scene from.
FEWEST_POSITIONS, FEWEST_SAMPLES = 32, 2000
RUN, SHORTEST_RUN = 16, 6
LEAST_DEGREE = 2  # a slope costs the engine nothing in any item
# A probe reads this share of the samples, within these numbers of samples, runs and pairs.
SHARE, SAMPLES = 1 / 10, (2**14, 2**18)
RUNS, PAIRS = (24, 256), (5, 12)
DISTANT = (
    8  # items so far apart, or a quarter of the axis, are beyond what the engine's leaves join
)
# Distant items must agree by so many standard errors, and by this share of what neighbours do.
LEAST_SCORE, LEAST_RATIO = 4.5, 0.15
LEAST_PREDICTED = 1 / 3  # or else they must together predict this share
TIED = 0.95  # the first axis with this share of the best score is taken, lest chance decide
NUMBERS = 4  # of a Likeness


def spread(count: int, d: int) -> Array:
    """Points in the unit cube, from its centre, of which any first few are evenly spread. The steps
    are the powers of the root of x^(d + 1) = x + 1, which is the golden ratio for d = 1."""
    root = 2.0
    for _ in range(30):
        root = (1 + root) ** (1 / (d + 1))
    return np.asarray((0.5 + np.arange(count)[:, None] / root ** np.arange(1, d + 1)) % 1)


class Probe(NamedTuple):
    axis: int
    along: int
    pairs: int
    step: int
    depth: int
    apart: int
    starts: list[list[int]]
    length: int

    def in_core(self) -> _core.Probe:
        polynomials = gram(self.length, self.length, np.arange(self.length)).T[LEAST_DEGREE:]
        details = polynomials.ravel() / math.sqrt(self.length)
        return _core.Probe(**self._asdict(), details=details.tolist())

    @property
    def shape(self) -> Shape:
        """Of what it reads: (run, item, position)."""
        return len(self.starts), 2 * self.depth * self.pairs, self.length

    def places(self, run: Array, item: Array, position: Array) -> list[Array]:
        """For each axis of the array, the indices of these parts of what it reads."""
        places = [starts[run] for starts in np.transpose(self.starts)]
        group, within = np.divmod(item, 2 * self.depth)
        places[self.axis] = places[self.axis] + (group * self.step + within)
        places[self.along] = places[self.along] + position
        return places

    def of_gathered(self) -> "Probe":
        """The same for an array of what it reads."""
        starts = [[k, 0, 0] for k in range(len(self.starts))]
        return self._replace(axis=1, along=2, step=2 * self.depth, starts=starts)


def _probe(shape: Shape, axis: int, turn: int) -> Probe | None:
    """On the second turn its runs lie along another axis, if any is long enough."""
    size, others = math.prod(shape), [a for a, n in enumerate(shape) if a != axis and n > 1]
    if shape[axis] < FEWEST_SHARING or size < max(FEWEST_SAMPLES, FEWEST_POSITIONS * shape[axis]):
        return None
    if not (long := [a for a in others if shape[a] >= SHORTEST_RUN]):
        return None
    along = sorted(long, key=lambda a: min(shape[a], RUN))[-1 - turn % len(long)]
    length = min(shape[along], RUN)
    slots = np.array([shape[a] // length if a == along else shape[a] for a in others])
    # Runs come before items, since a spectrum's few peaks must be met.
    lines = np.clip(SHARE * size, *SAMPLES) / length
    count = int(np.clip(lines / (2 * PAIRS[1]) / 2, *RUNS))
    if slots.prod() <= 2 * count and len(others) == 1:
        chosen = np.arange(slots[0])[:, None]
    else:
        chosen = np.unique((spread(count, len(others)) * slots).astype(int), axis=0)
    items = min(lines / len(chosen), shape[axis])
    pairs = int(np.clip(math.sqrt(items), *PAIRS))
    step, depth = shape[axis] // pairs, max(int(items / pairs / 2), 1)
    starts = np.zeros((len(chosen), len(shape)), int)
    starts[:, others], starts[:, axis] = chosen, (shape[axis] - 2 * depth - (pairs - 1) * step) // 2
    starts[:, along] = starts[:, along] * length + shape[along] % length // 2
    apart = math.ceil(min((DISTANT + 2 * depth) / step, pairs / 4))
    return Probe(axis, along, pairs, step, depth, apart, starts.tolist(), length)


@functools.lru_cache(maxsize=32)
def probes_of(shape: Shape, turn: int = 0) -> list[Probe]:
    return [probe for axis in range(len(shape)) if (probe := _probe(shape, axis, turn))]


@functools.lru_cache(maxsize=32)
def _in_core(shape: Shape, turn: int) -> list[_core.Probe]:
    return [probe.in_core() for probe in probes_of(shape, turn)]


def measured(values: Array, d: int, probes: list[_core.Probe], threads: int = 1) -> Array:
    """As (items..., probe, the numbers of a Likeness)."""
    found = np.empty((*values.shape[:-d], len(probes), NUMBERS))
    _core.find_likeness(values.real, probes, found=found, threads=threads)
    return found


def likeness(values: Array, shape: Shape, turn: int, threads: int) -> Array:
    """That of samples in memory."""
    return measured(values, len(shape), _in_core(shape, turn), threads)


def _scores(found: Array) -> Array:
    """Up to 2 for each probe, and zero unless the items are alike."""
    near, far, chance, predicted = (found[..., k] for k in range(NUMBERS))
    error = np.sqrt(chance)
    is_alike = (far > LEAST_RATIO * near) | (predicted > LEAST_PREDICTED * near)
    is_alike &= far > LEAST_SCORE * error
    sure = far - LEAST_SCORE / 2 * error + predicted
    return np.asarray(
        np.divide(sure, np.maximum(near, far), out=np.zeros(far.shape), where=is_alike)
    )


def likeliest(
    look: Callable[[int], Array], shape: Shape, has_channels: bool, barred: Shape = ()
) -> dict[Shape, int]:
    """An axis for each member of the batch that may have a shared one."""
    is_allowed = [probe.axis not in barred for probe in probes_of(shape)]

    def scores_on(turn: int) -> Array:
        return _scores(look(turn).sum(axis=-3) if has_channels else look(turn)) * is_allowed

    scores = scores_on(0)
    if not np.count_nonzero(scores):
        return {}
    # The rows of a cube all have its spectrum, but only its bands are alike in every direction.
    counts = np.count_nonzero(scores, axis=-1)
    if np.max(counts) > 1 and core_axes(shape).d > 2:
        scores = np.where(scores > 0, scores + scores_on(1), 0)
    best = (scores > TIED * scores.max(axis=-1, keepdims=True)).argmax(axis=-1)
    members = map(tuple, np.argwhere(counts).tolist())
    return {index: probes_of(shape)[best[index]].axis for index in members}
