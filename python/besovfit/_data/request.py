"""The arguments of a call that labels have a say in."""

import sys
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, NamedTuple

from besovfit._data.layout import Axes, Axis


class NoiseModel:
    """What this layer knows of `Noise`: it describes items, where an array describes samples."""

    @property
    def shape(self) -> tuple[int, ...]:
        raise NotImplementedError


class Circle(NamedTuple):
    """What is known of samples that are angles, in their own units."""

    turn: float
    starts: tuple[float, ...]  # of the ranges that they may be kept in, with the likelier first
    is_phase: bool  # which, unlike a direction, may count many turns


@dataclass(frozen=True)
class Request:
    y: Any
    sigma: Any
    axes: Axes
    channel_axis: Axis | None
    nu: Any = None  # None for all but `derivative`
    spacing: Any = None
    periodic: bool | Axes = False
    dims: tuple[Hashable, ...] = ()
    coordinates: tuple[Any, ...] = ()  # for each axis, or None
    circle: Circle | None = None


Compute = Callable[[Request], Any]


def is_a(y: Any, module: str, name: str) -> bool:
    """Imports nothing: an object of a library means that the user already has."""
    return module in sys.modules and isinstance(y, getattr(sys.modules[module], name))


def is_numeric(dtype: Any) -> bool:
    return getattr(dtype, "kind", "O") in "iufc"
