"""One level's estimate: its difference from the parent's prediction, shrunk stage by stage."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from besovfit._data.arrays import Array
from besovfit._denoise.rules import Stage
from besovfit.reference import _imputation as imputation
from besovfit.reference._arrays import like, mirrored, take
from besovfit.reference._levels import Level, Method
from besovfit.reference._noise import ArrayNoise, mirroring_variances, term_variances
from besovfit.reference._shrinkage import RULES, Leaves
from besovfit.reference._trees import Frame, ShiftedTree, averaged, leaf_basis


class Fields(NamedTuple):
    """Values at each sample of a level, in units of its noise."""

    residual: Array  # the samples less the prediction, times the trust
    prediction: Array
    trust: Array  # the share of a sample's difference from the prediction that is used
    variance: Array  # of the residual

    def mapped(self, function: Callable[[Array], Array]) -> "Fields":
        return Fields(*map(function, self))


@dataclass(frozen=True)
class Refinement:
    level: Level
    method: Method
    noise: ArrayNoise
    roughness: Array  # of the parent, at each of its samples
    slope: Array
    local: tuple[Array, Array] | None = None  # likewise: a factor on the variance, and an addition

    def stages(self) -> list[Stage]:
        level, method = self.level, self.method
        is_small = level.number > 0 and math.prod(level.shape) < method.constants["small_level"]
        return list(method.small_stages if is_small or level.is_top else method.stages)

    def detail(self, fields: Fields, *, imputes: bool) -> Array:
        """What is to be added to the prediction."""
        frame = Frame(self.level.shape, self.method.geometry.leaf)
        continued = fields.mapped(frame.continued)
        pilot: Array = fields.residual
        if imputes:
            shifts = imputation.shifts(self.level, self.method)
            pilot = pilot - averaged(frame, shifts, 1, functools.partial(self._imputed, continued))
        for number, stage in enumerate(self.stages()):
            # The result of the stage before stands in for what was not observed.
            data = fields.residual + (1 - fields.trust) * pilot
            # The first rule has no pilot but the data.
            seen = frame.continued(data), frame.continued(pilot if number else data)
            shrunk = functools.partial(self._shrunk, stage, continued, *seen)
            pilot = data - averaged(frame, stage.shifts, stage.numbers["window_power"], shrunk)
        return pilot

    def _signal_variance(self, prediction: Array, detail: Array) -> Array | float:
        """The variance at each leaf's level of signal."""
        noise, unit = self.noise, self.noise.unit * self.level.noise_share
        if noise.speckle:  # which changes by decades within a leaf, where the prediction may ring
            return np.asarray(np.mean(noise.variance_at((prediction + detail) * unit), -1))[
                ..., None
            ]
        # A spot that is too small for the parent to see is noisier than the parent says.
        spot = noise.direction * (noise.direction * detail.mean(-1)).clip(min=0)
        return noise.variance_at((prediction.mean(-1) + spot)[..., None] * unit)

    def _leaf_variance(self, prediction: Array, detail: Array, tree: ShiftedTree) -> Array | float:
        variance = self._signal_variance(prediction, detail)
        if self.local is None:
            return variance
        factor, added = (take(each, self._parent_cells(tree))[..., None] for each in self.local)
        return np.asarray(variance * factor + added)

    def _imputed(self, fields: Fields, tree: ShiftedTree) -> tuple[Array, Array]:
        residual, prediction, trust, variance = fields.mapped(tree.cut)
        variance = variance * self._leaf_variance(prediction, residual, tree)
        variance = variance * term_variances(self.noise, self.level, self.method).mean()
        return imputation.misfit(residual, trust, variance, self.level, self.method)

    def _parent_cells(self, tree: ShiftedTree) -> list[Array]:
        """Those at the centres of the leaves."""
        return [
            mirrored((starts + side // 2 - axis.skip) // axis.factor, axis.cells)
            for starts, side, axis in zip(tree.starts, tree.leaf, self.level.axes, strict=True)
        ]

    def _is_detail(self) -> Array:
        degrees = np.indices(self.method.geometry.leaf).reshape(len(self.level.axes), -1)
        is_coarsened = [axis.factor > 1 or self.level.is_top for axis in self.level.axes]
        return np.asarray(degrees[is_coarsened].any(axis=0))

    def _shrunk(
        self, stage: Stage, fields: Fields, data: Array, pilot: Array, tree: ShiftedTree
    ) -> tuple[Array, Array]:
        """What the stage's rule removes from the samples of each leaf, and the leaf's weight."""
        level, method = self.level, self.method
        data, pilot, prediction = tree.cut(data), tree.cut(pilot), tree.cut(fields.prediction)
        variance = tree.cut(fields.variance).mean(-1)[..., None]
        variance = variance * self._leaf_variance(prediction, pilot, tree)
        variance = variance.clip(min=method.constants["least_leaf_variance"])
        of_terms = term_variances(self.noise, level, method)
        of_mirroring = mirroring_variances(tree.starts, level, method)[..., None]
        deviation = (variance * like(data, of_mirroring * of_terms)) ** 0.5

        basis, cells = like(data, leaf_basis(tree.leaf)), self._parent_cells(tree)
        leaves = Leaves(
            residual=data @ basis / deviation,
            pilot=pilot @ basis / deviation,
            prediction=prediction @ basis / deviation,
            roughness=take(self.roughness, cells)[..., None] / variance,
            slope=take(self.slope, cells)[..., None] / variance,
            term_variances=of_terms,
            is_detail=self._is_detail(),
            log_size=float(np.log(math.prod(level.shape))) + method.extra_log_size,
        )
        removed, weight = RULES[stage.kind](leaves, stage.numbers, method.constants)
        return (removed * deviation) @ basis.T, weight
