"""`Plan`: what a call does whatever the data are, which is its levels and their rules."""

import functools
from typing import NamedTuple

from besovfit import _core
from besovfit._data.arrays import Shape
from besovfit._data.core_axes import core_axes
from besovfit._denoise import rules

OUTLIERS = ("keep", "remove")


class Plan(NamedTuple):
    """A small value that can be hashed and pickled. The core's form of it is made once and kept."""

    shape: Shape  # of the smoothed axes
    effort: str
    order: int | None = None
    nu: Shape | None = None  # the derivative's order along each axis, if one is wanted
    outliers: str = "keep"
    strength: float = 1.0  # the factor on the noise of every stream
    seeks_spots: bool = False  # whatever the effort

    @property
    def in_core(self) -> _core.Plan:
        return _in_core(self if self.strength == 1 else self._replace(strength=1.0))


@functools.cache
def _constants(d: int, *, seeks_spots: bool) -> _core.Constants:
    return _core.Constants(rules.constants(d) if seeks_spots else rules.without_spots(d))


@functools.cache
def _stages(effort: str, d: int, leaf: Shape, *, small: bool) -> list[_core.ShrinkStage]:
    """`leaf` has the core's axes, which for a signal begin with one of length 1."""
    return [
        _core.ShrinkStage(
            kind=stage.kind,
            leaf=leaf,
            shifts=[[0] * (len(leaf) - d) + shift for shift in stage.shifts.tolist()],
            numbers=stage.numbers,
        )
        for stage in rules.stages(effort, d, small=small)
    ]


@functools.lru_cache(maxsize=32)
def _in_core(plan: Plan) -> _core.Plan:
    axes = core_axes(plan.shape)
    geometry = rules.geometry(plan.effort, axes.d)
    orders = rules.orders(geometry, plan.shape, plan.order, plan.nu)
    leaf = axes.padded(geometry.leaf, 1)
    return _core.Plan(
        shape=axes.shape,
        geometry=_core.Geometry(
            leaf=leaf,
            factors=axes.padded(geometry.factors, 1),
            order=orders.prediction,
            roughness_order=orders.roughness,
            top_orders=axes.inward(orders.top, 1),
            tried_top_order=orders.tried_top,
            smoothing=geometry.smoothing,
            blur=geometry.blur,
            fewest_cells=geometry.fewest_cells,
        ),
        constants=_constants(axes.d, seeks_spots=plan.seeks_spots or plan.effort in rules.SEEKING),
        stages=_stages(plan.effort, axes.d, leaf, small=False),
        small_stages=_stages(plan.effort, axes.d, leaf, small=True),
        derivative=axes.inward(plan.nu, 0) if plan.nu else (),
        removes_outliers=plan.outliers == "remove",
    )
