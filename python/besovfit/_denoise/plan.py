"""`Plan`: what a call does whatever the data are, which is its levels and their rules."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from besovfit import _core
from besovfit._data.arrays import Array, Shape
from besovfit._data.core_axes import core_axes
from besovfit._denoise import rules

OUTLIERS = ("keep", "remove")


class Sites:
    """For each smoothed axis, its ascending sites from 0 in mean steps of 1; None if they are even.

    The core's plans for them may be as large as the data, so they are kept here and go with these.
    """

    def __init__(self, along: Sequence[Array | None]) -> None:
        self.along = tuple(along)
        self.plans: dict[Plan, _core.Plan] = {}

    def __reduce__(self) -> tuple[type, tuple[object]]:
        return Sites, (self.along,)

    @classmethod
    def of(cls, along: Sequence[Array | None]) -> "Sites | None":
        return None if all(sites is None for sites in along) else cls(along)

    def within(self, box: Sequence[slice]) -> "Sites | None":
        parts = (s if s is None else s[at] for s, at in zip(self.along, box, strict=True))
        return Sites.of(
            [
                None if s is None or len(s) < 2 else (s - s[0]) * ((len(s) - 1) / (s[-1] - s[0]))
                for s in parts
            ]
        )


class Plan(NamedTuple):
    """A small value that can be hashed and pickled. The core's form of it is made once and kept."""

    shape: Shape  # of the smoothed axes
    effort: str
    order: int | None = None
    nu: Shape | None = None  # the derivative's order along each axis, if one is wanted
    outliers: str = "keep"
    strength: float = 1.0  # the factor on the noise of every stream
    seeks_spots: bool = False  # whatever the effort
    sites: Sites | None = None  # unless all axes are even
    continued: Shape = ()  # periodic axes, whose repeated rows would pass for a shared scene
    period: int = 0  # in steps, if such an axis is the only one

    @property
    def in_core(self) -> _core.Plan:
        if self.sites is None:
            return _on_even_axes(self if self.strength == 1 else self._replace(strength=1.0))
        key, plans = self._replace(strength=1.0, sites=None), self.sites.plans
        if key not in plans:
            plans[key] = _in_core(self)
        return plans[key]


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


def _in_core(plan: Plan) -> _core.Plan:
    axes = core_axes(plan.shape)
    geometry = rules.geometry(plan.effort, axes.d, differentiates=bool(plan.nu))
    orders = rules.orders(geometry, plan.shape, plan.order, plan.nu)
    leaf = axes.padded(geometry.leaf, 1)
    sites = () if plan.sites is None else axes.inward(plan.sites.along, None)
    return _core.Plan(
        shape=axes.shape,
        sites=[np.empty(0) if along is None else along for along in sites],
        geometry=_core.Geometry(
            leaf=leaf,
            factors=axes.padded(geometry.factors, 1),
            order=orders.prediction,
            roughness_order=orders.roughness,
            top_orders=axes.inward(orders.top, 1),
            smooths_whole=orders.smooths_whole,
            period=plan.period,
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


_on_even_axes = functools.lru_cache(maxsize=32)(_in_core)
