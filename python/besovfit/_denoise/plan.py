"""`Plan`: what a call does whatever the data are, which is its levels and their rules."""

import functools
from typing import NamedTuple

from besovfit import _core
from besovfit._data.arrays import Array, Shape
from besovfit._data.core_axes import core_axes
from besovfit._denoise import rules


class Plan(NamedTuple):
    """A small value that can be hashed and pickled. The core's form of it is made once and kept."""

    shape: Shape  # of the smoothed axes
    effort: str
    order: int | None = None
    nu: Shape | None = None  # the derivative's order along each axis, if one is wanted

    @property
    def in_core(self) -> _core.Plan:
        return _in_core(self)


@functools.lru_cache(maxsize=32)
def _in_core(plan: Plan) -> _core.Plan:
    axes = core_axes(plan.shape)
    geometry = rules.geometry(plan.effort, axes.d)
    order, roughness_order, top_orders = rules.orders(geometry, plan.shape, plan.order, plan.nu)

    def stages(effort: str) -> list[tuple[int, list[Shape], Array]]:
        return [
            (stage.kind, [axes.padded(shift, 0) for shift in stage.shifts.tolist()], stage.numbers)
            for stage in rules.stages(effort, axes.d)
        ]

    return _core.Plan(
        axes.shape,
        axes.padded(geometry.leaf, 1),
        axes.padded(geometry.factors, 1),
        order,
        roughness_order,
        axes.inward(top_orders, 1),
        geometry.smoothing,
        geometry.blur,
        geometry.fewest_cells,
        stages(plan.effort),
        stages("balanced" if plan.effort == "best" else plan.effort),
        rules.small_level(axes.d),
        axes.inward(plan.nu, 0) if plan.nu else (),
    )
