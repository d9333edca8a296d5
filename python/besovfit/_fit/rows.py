"""From the rows of samples along each axis to distinct sites, and the knots that suit them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from besovfit._data import repeats
from besovfit._data.arrays import Array
from besovfit._data.samples import Samples
from besovfit._fit.basis import Axis, Basis
from besovfit._fit.compression import Grid
from besovfit._fit.frame import Ruler

# Sites that are closer than this share of the box differ by the rounding of their coordinates.
SAME_SITE = 2.0**-46


class Rows(NamedTuple):
    """Those of one axis."""

    total: int
    sites: Array | None  # distinct, in the ruler's steps; None for 0, 1, 2 and so on
    firsts: Array | None = None  # if sites repeat, the first row at each

    @classmethod
    def of(cls, count: int, sites: Array | None, ruler: Ruler) -> "Rows":
        firsts = None
        if sites is not None:
            firsts = np.flatnonzero(np.diff(sites, prepend=-np.inf) > SAME_SITE * sites[-1])
            sites, firsts = (sites, None) if len(firsts) == count else (sites[firsts], firsts)
        distinct = count if firsts is None else len(firsts)
        if ruler.extent > distinct or ruler.extent % 1:
            return cls(count, np.arange(float(distinct)) if sites is None else sites, firsts)
        is_even = sites is None or np.array_equal(sites, np.arange(distinct))
        return cls(count, None if is_even else sites, firsts)

    @property
    def distinct(self) -> int:
        return self.total if self.firsts is None else len(self.firsts)

    def axis(self, order: int, ruler: Ruler) -> Axis:
        if self.sites is None:
            return Axis.over_nodes(
                self.distinct, order, ruler.extent, is_periodic=ruler.is_periodic
            )
        return Axis.over_sites(self.sites, order, ruler.extent, is_periodic=ruler.is_periodic)


def rows_of(samples: Samples, rulers: Sequence[Ruler]) -> list[Rows]:
    sites = [along.sites for along in samples.samplings] or [None] * len(rulers)
    return list(map(Rows.of, samples.shape, sites, rulers))


def grid_of(rows: Sequence[Rows], rulers: Sequence[Ruler], order: int) -> Grid:
    basis = Basis([along.axis(order, ruler) for along, ruler in zip(rows, rulers, strict=True)])
    return Grid(basis, tuple(along.distinct for along in rows), [along.sites for along in rows])


def at_distinct_sites(
    values: Array, levels: Array, rows: Sequence[Rows], reach: float, threads: int
) -> tuple[Array, Array]:
    """The mean at each, without values further than `reach` from the rest, and its noise level."""
    for a, along in enumerate(rows):
        if along.firsts is not None:
            values, levels = repeats.merged(values, levels, along.firsts, a, reach, False, threads)
    return values, levels
