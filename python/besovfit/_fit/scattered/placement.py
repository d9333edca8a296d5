"""`Placement`: which cells the sites are counted in, and so how the axes compare.

The cells are halved along all axes at once, and a few halvings take the place of a ratio of units.
"""

import math
import warnings
from typing import NamedTuple

import numpy as np

from besovfit import _core
from besovfit._data.arrays import Array
from besovfit._fit.basis import Axis, Basis
from besovfit._fit.frame import Ruler
from besovfit._fit.scattered.cloud import Cloud

ORDER = 4
# Of the core's levels, these are kept for the usual sites, however far others are. The cells then
# end short of the outliers, which count as lying there, and the last cell is stretched to them.
KEPT_LEVELS = 13
# In widths of the usual sites. Further out, a stored estimate could not count its steps.
FARTHEST = 2.0**48
# A gap counts as empty space beyond this many times the length that nine gaps in ten stay within.
WIDE_GAP = 8
# The finest tiles have this many levels of cells below them. More places than this in one are lost.
TILE_LEVELS, MOST_PLACES = 4, 64


class Placement(NamedTuple):
    """Of the axes along which the sites differ. The fit is constant along the others."""

    axes: list[int]
    low: Array
    length: Array
    halvings: list[int]  # an axis has 2^-halvings as many cells as the one with the most

    @classmethod
    def of(cls, cloud: Cloud) -> "Placement":
        """With about as many cells across the usual sites along each axis."""
        axes = [a for a, span in enumerate(cloud.spans) if span.high > span.low] or [0]
        usual, box = np.array([cloud.spans[a][2:4] for a in axes]), cloud.box[axes]
        widths = np.diff(usual)[:, 0]
        if not widths.any():
            return cls.over(axes, box)
        if np.any(np.diff(box)[:, 0] / FARTHEST > widths):
            raise ValueError(
                f"most points lie in {usual.tolist()}, and their box {box.tolist()} is over "
                f"{FARTHEST:.0e} times as wide: leave out points whose coordinates are fill values"
            )
        reach = widths * 2.0 ** (_core.scattered_depth(len(axes)) - KEPT_LEVELS - 1)
        low = np.maximum(box[:, 0], usual[:, 0] - reach)
        length = np.minimum(box[:, 1], usual[:, 1] + reach) - low
        return cls(axes, low, length, []).evened(widths / length)

    @classmethod
    def over(cls, axes: list[int], box: Array) -> "Placement":
        """With as many cells along each side of a box."""
        sides = np.diff(box)[:, 0]
        return cls(axes, box[:, 0], np.where(sides > 0, sides, 1.0), [0] * len(axes))

    def evened(self, shares: Array) -> "Placement":
        """With about as many cells in these shares of the axes."""
        most = _core.scattered_depth(len(self.axes)) - KEPT_LEVELS // 2
        halvings = np.rint(np.log2(shares / shares.min()))
        return self._replace(halvings=[min(int(k), most) for k in halvings])

    def rivals(self, places: Array) -> list["Placement"]:
        """Others that may suit some of the sites, given as shares of each axis, much better.

        Wide gaps may part clusters, whose own shape then counts, or only the lines of a survey.
        """
        found = [
            self.evened(np.ones(len(self.axes))),
            self.evened(np.array([*map(_occupied, places.T)])),
        ]
        kept = [self]
        for rival in found:
            if all(np.ptp(np.subtract(rival.halvings, other.halvings)) > 1 for other in kept):
                kept.append(rival)
        return kept[1:]

    def warn_if_blurred(self, places: Array) -> None:
        """Of sites in the core's order."""
        levels = _core.scattered_depth(len(self.axes)) - TILE_LEVELS
        tiles = np.floor(places * 2.0 ** (levels - np.array(self.halvings)))
        is_new_tile, is_new_place = (np.diff(x, axis=0).any(axis=1) for x in (tiles, places))
        if np.bincount(is_new_tile.cumsum(), is_new_place, 1).max() > MOST_PLACES:
            warnings.warn(
                f"a cluster of points is over {2**levels:,} times smaller than their box, so what "
                "varies within it is lost: fit that cluster on its own",
                stacklevel=4,
            )

    def basis(self, depth: int) -> Basis:
        """Without the other axes, and with all cells alike. Its keys are those of `framed`."""
        cells = (1 << max(depth, *self.halvings) - k for k in self.halvings)
        return Basis([Axis(ORDER, n, 0.0, float(n)) for n in cells])

    def framed(self, depth: int, cloud: Cloud, count: int) -> tuple[Basis, tuple[Ruler, ...]]:
        """Over the cloud's box, with `count` points along each axis for `Estimate.grid`."""
        axes, rulers = [], []
        own = dict(
            zip(
                self.axes,
                zip(self.basis(depth).axes, self.low, self.length, strict=True),
                strict=True,
            )
        )
        for a, ((low, high), epoch) in enumerate(
            zip(cloud.box.tolist(), cloud.epochs, strict=True)
        ):
            if a in own:
                axis, origin, length = own[a]
                step = float(length) / axis.cells
                start, extent = float(low - origin) / step, float(high - origin) / step
                axes.append(axis._replace(low=start, high=extent or 1.0))
                rulers.append(
                    Ruler(
                        float(origin),
                        step,
                        extent,
                        count if extent else 1,
                        epoch=epoch,
                        start=start,
                    )
                )
            else:
                axes.append(Axis(1, 1, 0.0, 1.0))
                is_wide = high > low
                rulers.append(
                    Ruler(
                        low, high - low or 1.0, float(is_wide), count if is_wide else 1, epoch=epoch
                    )
                )
        return Basis(axes), tuple(rulers)


def _occupied(coordinates: Array) -> float:
    gaps = np.diff(np.unique(coordinates))
    if not len(gaps):
        return 1.0
    return float(np.minimum(gaps, WIDE_GAP * np.sort(gaps)[math.floor(0.9 * len(gaps))]).sum())
