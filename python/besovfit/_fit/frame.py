"""`Ruler`: between a user's coordinates along one axis, and the steps that the core counts in."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from besovfit import _core
from besovfit._data import checks
from besovfit._data.arrays import Array, Shape
from besovfit._data.coordinates import Sampling, as_numbers
from besovfit._data.request import Request
from besovfit._data.samples import Samples, spacings
from besovfit._fit import times

EVEN = np.empty(0)  # for the core, in place of positions that are 0, 1, 2 and so on


class Ruler(NamedTuple):
    """A coordinate is ``origin + steps * step``. The box runs from `start` to `extent` steps."""

    origin: float
    step: float
    extent: float
    samples: int  # how many
    is_closed: bool = True  # an even grid has a point at the far end, and not a step before it
    is_periodic: bool = False
    sites: Array | None = None  # where the samples lie, in the caller's order, if not evenly
    epoch: str | None = None  # the date that coordinates are seconds from: see `times`
    start: float = 0.0  # below 0 if a few scattered points lie far before the rest

    def evenly(self, count: int) -> Array | None:
        """An even grid over the box, in steps. None is 0, 1, 2 and so on."""
        if (self.start, self.extent) == (0, count - self.is_closed):
            return None
        steps = max(count - self.is_closed, 1)
        return self.start + np.arange(count) * (self.extent - self.start) / steps

    def of_samples(self) -> Array | None:
        return self.evenly(self.samples) if self.sites is None else self.sites

    def coordinates(self, steps: Array | None = None) -> Array:
        """By default those of the samples."""
        steps = self.of_samples() if steps is None else steps
        return self.origin + self.step * (np.arange(self.samples) if steps is None else steps)


def _along(sampling: Sampling, given: object, count: int, rows: int) -> Ruler:
    """From what was `given` for one axis: a step, coordinates, or nothing."""
    step, is_periodic = 1 / count if given is None else sampling.step, sampling.is_periodic
    if np.ndim(given) == 0:  # type: ignore[arg-type]
        return Ruler(0.0, step, count, count, False, is_periodic)
    sites = sampling.sites
    last = rows - 1 if sites is None else float(sites[-1])
    if sampling.places is not None:
        sites = sampling.places.astype(float) if sites is None else sites[sampling.places]
    extent, epoch = sampling.period(rows) if is_periodic else last, times.epoch_of(given)
    return Ruler(sampling.first, step, extent, count, not is_periodic, is_periodic, sites, epoch)


def rulers_of(request: Request, samples: Samples, origin: ArrayLike | None) -> tuple[Ruler, ...]:
    """For samples whose axes are all smoothed."""
    d, rulers = len(samples.shape), []
    origins = None if origin is None else checks.finite_per_axis(origin, d, "origin")
    for axis, given in enumerate(spacings(request, samples.layout)):
        labels = request.coordinates[axis] if request.coordinates else None
        if given is None and labels is not None and as_numbers(labels) is not None:
            given = labels
        sampling = samples.samplings[axis] if samples.samplings else Sampling()
        ruler = _along(sampling, given, samples.layout.shape[axis], samples.shape[axis])
        if origins:
            first = 0 if ruler.sites is None else float(ruler.sites[0])
            ruler = ruler._replace(origin=origins[axis] - first * ruler.step, epoch=None)
        rulers.append(ruler)
    return tuple(rulers)


def frame_in_core(rulers: Sequence[Ruler], axes: Shape) -> _core.Frame:
    """For a core that sees the axes in this order."""
    origin, step, extent, _, _, is_periodic, *_, start = zip(
        *(rulers[a] for a in axes), strict=True
    )
    return _core.Frame(
        origin=origin,
        spacing=step,
        start=start,
        extent=extent,
        is_periodic=is_periodic,
        columns=axes,
    )


def sites_in_core(positions: Sequence[Array | None], shape: Shape) -> list[_core.Positions]:
    return [
        _core.Positions(count, EVEN if along is None else np.ascontiguousarray(along, float))
        for along, count in zip(positions, shape, strict=True)
    ]
