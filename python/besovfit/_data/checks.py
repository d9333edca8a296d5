"""Checks of users' arguments, with errors that name the argument and the cause."""

import inspect
import math
import numbers
import warnings
from typing import Any

import numpy as np

MAX_AXES = 6
MAX_ORDER = 8
# More integers than this are coordinates, and no entry for each axis.
MOST_ENTRIES = 16


def warn(text: str) -> None:
    """Warns at the user's own line."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith("besovfit."):
        frame, level = frame.f_back, level + 1
    warnings.warn(text, UserWarning, level)


def number(value: object, name: str) -> float:
    """A real number that is not NaN."""
    if getattr(value, "ndim", None) == 0:
        value = np.asarray(value)[()]
    if isinstance(value, bool | np.timedelta64) or not isinstance(
        value, float | int | numbers.Real
    ):
        raise TypeError(f"{name} must be a real number, not {value!r}")
    if math.isnan(value):
        raise ValueError(f"{name} must be a number, not NaN")
    return float(value)


def integer(value: object, name: str, low: int, high: int | None = None) -> int:
    """An integer from `low` to `high`."""
    if isinstance(value, bool) or not isinstance(value, int | np.integer):
        raise TypeError(f"{name} must be an integer, not {value!r}")
    if value < low or (high is not None and value > high):
        allowed = f"at least {low}" if high is None else f"from {low} to {high}"
        raise ValueError(f"{name} must be {allowed}, not {value}")
    return int(value)


def noise_level(sigma: object) -> float:
    """One standard deviation."""
    value = number(sigma, "sigma")
    if not 0 <= value < math.inf:
        raise ValueError(
            f"sigma is a standard deviation and must be finite and not negative, not {value}"
        )
    return value


def strength(value: object) -> float:
    factor = number(value, "strength")
    if not 0 <= factor < math.inf:
        raise ValueError(f"strength must be finite and not negative, not {factor}")
    return factor


def choice(value: object, name: str, choices: tuple[str, ...]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {choices}, not {value!r}")
    return value


def per_axis(value: object, axes: int, name: str) -> list[Any]:
    """One entry for each axis, from that or from one entry for all."""
    is_sequence = isinstance(value, list | tuple) or np.ndim(value) > 0  # type: ignore[arg-type]
    entries: list[Any] = list(value) if is_sequence else [value] * axes  # type: ignore[call-overload]
    if len(entries) != axes:
        raise ValueError(f"{name} needs one entry for each of {axes} axes, not {len(entries)}")
    return entries


def finite_per_axis(value: object, axes: int, name: str) -> tuple[float, ...]:
    entries = tuple(number(entry, name) for entry in per_axis(value, axes, name))
    if not all(map(math.isfinite, entries)):
        raise ValueError(f"{name} must be finite, not {value!r}")
    return entries


def spacings(value: object, axes: int) -> tuple[float, ...]:
    steps = finite_per_axis(value, axes, "spacing")
    if 0 in steps:
        raise ValueError("spacing must not be zero")
    return steps


def refuse_spacing_as_nu(nu: Any) -> None:
    """NumPy's gradient takes the spacing second, where `derivative` takes the order."""
    for entry in nu if isinstance(nu, list | tuple) and len(nu) <= MOST_ENTRIES else [nu]:
        given = np.asarray(entry)
        if given.dtype.kind in "fmM" or given.size > MOST_ENTRIES:
            raise TypeError(
                "nu, the second argument, is the derivative's order and must be an integer. A step "
                "or coordinates come third: derivative(y, 1, t), or derivative(y, spacing=t)"
            )


def derivative_orders(nu: object, axes: int) -> tuple[int, ...]:
    if axes > 1 and isinstance(nu, int | np.integer) and nu != 0:
        raise ValueError(
            f"nu needs one entry for each of {axes} axes, such as {(int(nu),) + (0,) * (axes - 1)}"
        )
    return tuple(integer(entry, "nu", 0) for entry in per_axis(nu, axes, "nu"))


def looks_like_channels(shape: tuple[int, ...]) -> bool:
    """Whether the last axis may well be colours or a table's columns."""
    return len(shape) > 1 and 2 <= shape[-1] <= 4 and max(shape[:-1]) >= 8 * shape[-1]
