"""`fit`: from samples to a function."""

import dataclasses
import math
from typing import TYPE_CHECKING, cast

import numpy as np
from numpy.typing import ArrayLike

from besovfit._data import checks
from besovfit._data import coordinates as _coordinates
from besovfit._data.arrays import Array, as_samples, is_lazy, real_parts
from besovfit._data.labels import bare
from besovfit._data.request import Request, is_a
from besovfit._data.threads import thread_count
from besovfit._denoise import pipeline as _call
from besovfit._estimate import Estimate
from besovfit._fit import pipeline, schedule
from besovfit._fit.backend import Backend, InMemory
from besovfit._fit.model import Besov, check_parameters, norm_index
from besovfit._fit.tree import Kept
from besovfit._noise import blind as _blind
from besovfit._noise import ranges as _ranges
from besovfit._noise import stated as _sigma
from besovfit._noise.excerpt import RANGE, SIGMA
from besovfit._noise.model import Noise
from besovfit._noise.stated import Sigma

if TYPE_CHECKING:
    import pandas as pd

# At this many times the noise, a few roundings in double precision come to a tenth of it.
SWAMPING = 1e14


def fit(
    y: ArrayLike,
    sigma: Sigma = None,
    *,
    model: Besov | None = None,
    q: float = 2,
    beta: float | None = None,
    order: int | None = None,
    spacing: ArrayLike | None = None,
    origin: ArrayLike | None = None,
    threads: int | None = None,
) -> Estimate:
    """Fit a piecewise polynomial on an adaptive dyadic partition to noisy samples.

    With a `model` this is the estimator of the paper's sections 3 and 5.1. Without one, the
    order and the thresholds are chosen from the data, down to single samples.

    Parameters
    ----------
    y : array_like
        Samples on a regular grid with 1 to 6 axes; Dask, xarray and pandas objects too. NaN and
        masked samples count as unobserved.
    sigma : float or Noise, optional
        The standard deviation of the noise, in the units of `y`. Estimated if left out.
    model : Besov, optional
        The smoothness that the function is known to have.
    q : float
        The L_q norm in which the error matters. It affects only a fit with a model.
    beta : float, optional
        How fast the thresholds (105) grow from level to level, between d/2 and sp/(q - p).
    order : int, optional
        Polynomials have a total degree below this, which is from 1 to 8.
    spacing, origin : float or one for each axis
        Sample i lies at ``origin + i * spacing``. By default the grid fills the unit cube, or
        follows a labelled object's coordinates.
    threads : int, optional
        By default, as many as there are processors. The result does not depend on it.

    Examples
    --------
    >>> import numpy as np, besovfit as bf
    >>> x = np.arange(4096) / 4096
    >>> y = np.sin(6 * x) + 0.1 * np.random.default_rng(0).standard_normal(x.size)
    >>> f = bf.fit(y, model=bf.Besov(s=3, p=2))
    >>> bool(abs(f(0.3) - np.sin(1.8)) < 0.02)
    True
    """
    data, origin, spacing = _samples_on_grid(y, origin, spacing)
    workers, d = thread_count(threads), data.ndim
    if model is None:
        q = norm_index(q)
        order = None if order is None else checks.integer(order, "order", 1, checks.MAX_ORDER)
        if beta is not None:
            raise ValueError("beta belongs to the paper's thresholds, so it needs a model")
    else:
        q = check_parameters(model, d, q)
        order = schedule.choose_order(model, order)
        beta = schedule.choose_beta(model, d, q, beta)
    settings = pipeline.Settings(model, q, beta, order, origin, spacing)

    sigma = _white_level(data, sigma, workers)
    record = pipeline.run(data, sigma, settings, backend_for(data, workers))
    _refuse_swamping(data, record.kept, sigma)
    return Estimate(record, threads)


def backend_for(y: Array, threads: int) -> Backend:
    if not is_lazy(y):
        return InMemory(threads)
    from besovfit._dask.fit import InBlocks  # Dask is optional

    return InBlocks(threads)


def _samples_on_grid(
    y: ArrayLike, origin: ArrayLike | None, spacing: ArrayLike | None
) -> tuple[Array, tuple[float, ...], tuple[float, ...]]:
    """The samples, and the origin and spacing of each axis."""
    request = bare(Request(_one_column(y), None, None, None))
    if request.axes is not None:  # the labels have left out a dimension
        raise ValueError(
            "y has a dimension that lists stations, members or the nodes of a mesh, and fit gives "
            "one function: select one of them, or pass y.values to fit across them"
        )
    data = as_samples(request.y)
    d = data.ndim
    if d > checks.MAX_AXES:
        raise ValueError(f"y has {d} axes, and at most {checks.MAX_AXES} can be fitted")
    if spacing is None and checks.looks_like_channels(data.shape):
        raise ValueError(
            f"the last axis of y, shape {data.shape}, looks like colours or columns. Fit each on "
            "its own, use denoise with channel_axis or axes, or state spacing to fit across it"
        )
    if spacing is None and request.dims:
        data, spacing, first = _on_coordinates(request)
        origin = first if origin is None else origin
    steps = tuple(1 / n for n in data.shape) if spacing is None else checks.spacings(spacing, d)
    return data, checks.finite_per_axis(0 if origin is None else origin, d, "origin"), steps


def _one_column(y: ArrayLike) -> ArrayLike:
    """A table's columns are separate measurements, and one function cannot stand for several."""
    if not is_a(y, "pandas", "DataFrame"):
        return y
    table = cast("pd.DataFrame", y)
    if table.shape[1] != 1:
        raise ValueError(
            f"y is a DataFrame of {table.shape[1]} columns, and fit gives one function: pass one "
            "column, or y.to_numpy() if the table is a field to be fitted across its columns"
        )
    return cast(ArrayLike, table.iloc[:, 0])


def _on_coordinates(request: Request) -> tuple[Array, list[float], list[float]]:
    """A labelled object's values on their regular grid, its spacing and its origin."""
    every = range(len(request.dims))
    data, _, along, on_grid = _call.arrange(dataclasses.replace(request, axes=every))
    spacing, origin = [], []
    for name, own, labels, n in zip(
        request.dims, along, request.coordinates, data.shape, strict=True
    ):
        if own.curve is not None:
            raise ValueError(
                f"fit needs even coordinates, and those of {name!r} are not: "
                "state spacing to treat them as even"
            )
        numbers = None if labels is None else _coordinates.as_numbers(labels)
        spacing.append(1 / n if numbers is None else own.step)
        origin.append(0.0 if numbers is None else float(numbers[0]))
    return on_grid, spacing, origin


def _white_level(y: Array, sigma: Sigma, threads: int) -> float:
    if sigma is None:
        sample = _call.sample_of(y, y.ndim)
        found = _blind.estimate(sample, threads, white=True)
        if found.is_white():
            return float(found.table[SIGMA])
        levels = _sigma.levels_at_samples(found.noise(), sample, found.table[RANGE])
        return float(_sigma.root_mean_square(levels))
    if isinstance(sigma, Noise):
        return _equivalent_level(sigma, y)
    if not np.isscalar(sigma) and np.ndim(sigma) > 0:
        raise ValueError(
            "sigma is a noise level in the units of y, not a width for each axis, and fit takes "
            f"one for all samples, not an array of shape {np.shape(sigma)}"
        )
    return checks.noise_level(sigma)


def _equivalent_level(noise: Noise, y: Array) -> float:
    """The white level whose thresholds hold back a richer noise everywhere and on every level."""
    if noise.shape:
        raise ValueError(f"sigma describes {noise.shape} items, and fit takes one array: index it")
    level = float(noise.sigma)
    if noise.gain:
        sample = _call.sample_of(y.real, y.ndim)
        levels = _sigma.levels_at_samples(noise, sample, sample.ranges())
        level = float(np.fmax.reduce(levels, initial=level))
    lags = noise.lags((), y.ndim)
    if lags is None:
        return level
    # No frequency has more than the sum of the correlation's size over all lags, of both signs.
    both_signs = math.prod(np.ix_(*(np.minimum(np.arange(n), 1) + 1 for n in lags.shape)))
    return level * math.sqrt(np.sum(np.abs(lags) * both_signs))


def _refuse_swamping(y: Array, kept: Kept, sigma: float) -> None:
    """An estimate is a sum over all levels, so a huge sample's rounding reaches every other."""
    # A sample leaves a coefficient of about its own size, so these rule most data out unread.
    largest = float(np.abs(kept.values).max(initial=0))
    if largest <= SWAMPING * sigma:
        return
    for part, sample in zip(real_parts(y), _call.sample_of(y, y.ndim).components(), strict=True):
        ranges = sample.ranges()
        ranges[_ranges.IS_SPIKED] = 0  # a train of spikes may be clean data
        limit = max(np.abs(_ranges.limits(ranges, sigma)[1]).max(), SWAMPING * sigma)
        if largest > limit and (size := float(np.nanmax(np.abs(part)))) > limit:
            raise ValueError(
                f"y has a sample of size {size:.3g}, whose rounding would swamp the others in a "
                "fit: if it is a fill value, mask it or replace it by NaN"
            )
