"""`fit`: from samples to a function."""

import dataclasses
from typing import TYPE_CHECKING, cast

from numpy.typing import ArrayLike

from besovfit._api.backends import fit_backend
from besovfit._data import checks
from besovfit._data.arrays import Array
from besovfit._data.coordinates import as_numbers
from besovfit._data.gaps import as_samples
from besovfit._data.labels import bare
from besovfit._data.request import Request, is_a
from besovfit._data.samples import Samples
from besovfit._data.workers import thread_count
from besovfit._estimate import Estimate
from besovfit._fit import pipeline, schedule
from besovfit._fit.model import Besov, check_parameters, norm_index
from besovfit._fit.noise import refuse_swamping, white_sigma
from besovfit._noise.stated import Sigma

if TYPE_CHECKING:
    import pandas as pd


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
    workers = thread_count(threads)
    data, origin, spacing = _samples_on_grid(y, origin, spacing, workers)
    d = data.ndim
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

    backend = fit_backend(data, workers)
    sigma = white_sigma(data, sigma, backend)
    record = pipeline.run(data, sigma, settings, backend)
    refuse_swamping(data, record.kept, sigma, backend)
    return Estimate(record, threads)


def _samples_on_grid(
    y: ArrayLike, origin: ArrayLike | None, spacing: ArrayLike | None, threads: int
) -> tuple[Array, tuple[float, ...], tuple[float, ...]]:
    """The samples, and the origin and spacing of each axis."""
    request = bare(Request(_one_column(y), None, None, None))
    if request.axes is not None:  # the labels have left out a dimension
        raise ValueError(
            "y has a dimension that lists stations, members or the nodes of a mesh, and fit gives "
            "one function: select one of them, or pass y.values to fit across them"
        )
    data = as_samples(request.y, threads)
    d = data.ndim
    if d > checks.MAX_AXES:
        raise ValueError(f"y has {d} axes, and at most {checks.MAX_AXES} can be fitted")
    if spacing is None and checks.looks_like_channels(data.shape):
        raise ValueError(
            f"the last axis of y, shape {data.shape}, looks like colours or columns. Fit each on "
            "its own, use denoise with channel_axis or axes, or state spacing to fit across it"
        )
    if spacing is None and request.dims:
        data, spacing, first = _on_coordinates(dataclasses.replace(request, y=data), threads)
        origin = first if origin is None else origin
    steps = tuple(1 / n for n in data.shape) if spacing is None else checks.spacings(spacing, d)
    corner = (0.0,) * d if origin is None else checks.finite_per_axis(origin, d, "origin")
    return data, corner, steps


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


def _on_coordinates(request: Request, threads: int) -> tuple[Array, list[float], list[float]]:
    """A labelled object's values on their regular grid, its spacing and its origin."""
    every = range(len(request.dims))
    samples = Samples.of(dataclasses.replace(request, axes=every), threads)
    spacing, origin = [], []
    for name, along, labels, n in zip(
        request.dims, samples.samplings, request.coordinates, samples.layout.shape, strict=True
    ):
        if along.sites is not None:
            raise ValueError(
                f"fit needs even coordinates, and those of {name!r} are not: "
                "state spacing to treat them as even"
            )
        numbers = None if labels is None else as_numbers(labels)
        spacing.append(1 / n if numbers is None else along.step)
        origin.append(0.0 if numbers is None else float(numbers[0]))
    return samples.values, spacing, origin
