"""`Cloud`: the checked arguments of `fit_scattered`."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from besovfit._data import checks, passes
from besovfit._data.arrays import Array, real_parts
from besovfit._data.coordinates import as_numbers, positions
from besovfit._data.gaps import masked_as_nan
from besovfit._data.request import is_a
from besovfit._fit import times
from besovfit._fit.scattered.span import Span
from besovfit._noise.fields import check_levels, real_levels

MAX_AXES = 3


class Cloud(NamedTuple):
    points: Array  # (site, axis), with times in seconds from their epoch
    values: Array
    sigma: float | None  # None is to be found
    levels: Array | None  # a factor on sigma for each site
    spans: tuple[Span, ...]  # of each axis's coordinates
    epochs: tuple[str | None, ...]
    box: Array  # (low, high) for each axis

    @classmethod
    def of(
        cls,
        points: ArrayLike,
        values: ArrayLike,
        sigma: ArrayLike | None,
        bounds: ArrayLike | None,
        threads: int,
    ) -> "Cloud":
        places, epochs = _coordinates(points)
        given = np.asarray(masked_as_nan(_bare(values), "values", threads))
        if given.shape == (len(places), 1):
            given = given[:, 0]
        if given.shape != (len(places),):
            raise ValueError(
                f"values must have one number for each of the {len(places)} points, and has the "
                f"shape {given.shape}" + (": fit each column on its own" if given.ndim > 1 else "")
            )
        spans = tuple(Span.of(column, threads) for column in places.T)
        for column, span in zip(places.T, spans, strict=True):
            if span.gaps and _is_missing_where_observed(column, given, threads):
                raise ValueError("points are NaN or masked in rows where values are not")
            if math.isnan(span.low):
                raise no_values()
            if not span.is_finite:
                raise ValueError(f"points must be finite, and run from {span.low} to {span.high}")
        box = np.array([span[:2] for span in spans])
        box = box if bounds is None else _box(bounds, box, epochs)
        return cls(places, given, *_noise(sigma, given, threads), spans, epochs, box)


def no_values() -> ValueError:
    return ValueError("no site is observed: every value is NaN or masked")


def _bare(column: Any) -> Any:
    """pandas' own types of number become NumPy's, with NaN for what is missing."""
    return positions(column) if is_a(column, "pandas", "Series") else column


def _is_missing_where_observed(column: Array, values: Array, threads: int) -> bool:
    if values.dtype.kind not in "fc":
        return True
    return passes.scan(column, threads, marks=real_parts(values)[0]).gaps


def _columns(points: Any) -> Sequence[Array] | None:
    """Of what may hold times, or numbers of several types."""
    if is_a(points, "pandas", "DataFrame"):
        return [positions(column) for _, column in points.items()]
    try:
        array = positions(points)
    except ValueError:  # ragged, which is reported with the other faults of numbers
        return None
    is_plain = array.dtype.kind not in "mMO" or array.ndim not in (1, 2) or not array.size
    return None if is_plain else list(array.reshape(len(array), -1).T)


def _in_seconds(column: Array) -> tuple[Array, str | None]:
    """Times count from the earliest, whatever their order."""
    if as_numbers(column[:1]) is None:
        raise TypeError(f"points must hold numbers or times, not values such as {column[0]!r}")
    if times.epoch_of(column) is None:
        return np.asarray(as_numbers(column), float), None
    known = column[column == column]
    epoch = times.epoch_of(known.min(keepdims=True)) if len(known) else None
    return times.as_coordinates(column, [epoch], "points"), epoch


def _coordinates(points: Any) -> tuple[Array, tuple[str | None, ...]]:
    epochs: tuple[str | None, ...] = ()
    if (columns := _columns(points)) and len(points):
        numbers, epochs = zip(*map(_in_seconds, columns), strict=True)
        points = np.array(numbers).T
    places = np.asarray(masked_as_nan(points, "points"))
    if places.dtype.kind == "c":
        raise TypeError("points must be real, not complex")
    if places.ndim not in (1, 2) or not places.size:
        raise ValueError(f"points must have the shape (m,) or (m, d), not {places.shape}")
    places = places.reshape(len(places), -1)
    m, d = places.shape
    if d > MAX_AXES:
        raise ValueError(
            f"points has {d} columns, and at most {MAX_AXES} coordinates can be fitted"
            + (": it needs a row for each point, so transpose it" if m <= MAX_AXES else "")
        )
    return places, epochs or (None,) * d


def _box(bounds: ArrayLike, own: Array, epochs: Sequence[str | None]) -> Array:
    box = np.atleast_2d(times.as_coordinates(bounds, epochs, "bounds", axis=0))
    if box.shape != own.shape or box.dtype.kind == "c":
        raise ValueError(
            f"bounds must be a real (low, high) for each of {len(own)} axes: {bounds!r}"
        )
    box = box.astype(float)
    if not all(math.isfinite(high - low) for low, high in box.tolist()):
        raise ValueError(f"bounds must be finite, not {box.tolist()}")
    if np.any(box[:, 0] > own[:, 0]) or np.any(box[:, 1] < own[:, 1]):
        raise ValueError(
            f"bounds {box.tolist()} must hold all the points, which span {own.tolist()}"
        )
    return box


def _noise(sigma: Any, values: Array, threads: int) -> tuple[float | None, Array | None]:
    if sigma is None:
        return None, None
    levels = np.asarray(real_levels(_bare(sigma), "sigma"))
    if levels.ndim == 0:
        return checks.noise_level(sigma), None
    if levels.shape != values.shape:
        raise ValueError(
            f"sigma must be one noise level, or one for each of the {len(values)} points, and has "
            f"the shape {levels.shape}"
        )
    if check_levels(levels, threads) and _is_missing_where_observed(levels, values, threads):
        raise ValueError("sigma is NaN or masked at points where values are not")
    return 1.0, levels
