"""Steps 1 and 2 of the paper's section 3, for real or complex samples."""

import math
from collections.abc import Sequence

from besovfit._data.arrays import Array
from besovfit._fit.backend import Backend
from besovfit._fit.kept import Kept, from_parts
from besovfit._fit.levels import levels
from besovfit._fit.survey import Survey, merged_surveys
from besovfit._fit.tree import Tree


class Differences:
    """Step 1: the differences (65) of one array. Nothing is computed until it is asked for."""

    def __init__(self, y: Array, order: int, backend: Backend) -> None:
        self.tree = Tree.over(y.shape, order)
        self._analyses = [backend.analysis(view, self.tree) for view in self.tree.views(y)]
        self.components = len(self._analyses)

    def survey(self, unit: float, floors: Sequence[float]) -> Survey:
        return merged_surveys([each.survey(unit, floors) for each in self._analyses])

    def keep(self, thresholds: Sequence[float]) -> Kept:
        """Step 2, with thresholds on a full cell's coefficients under (39)."""
        scaled = [
            threshold * math.sqrt(level.samples)
            for threshold, level in zip(thresholds, levels(self.tree.shape), strict=False)
        ]
        return from_parts([each.threshold(scaled) for each in self._analyses])
