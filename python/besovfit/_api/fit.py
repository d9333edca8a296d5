"""`fit`: from samples to a function."""

import dataclasses

from numpy.typing import ArrayLike

from besovfit._api import labelled, smooth_fit
from besovfit._api.backends import fit_backend
from besovfit._api.denoise import Spacing
from besovfit._data import checks
from besovfit._data.gaps import as_samples
from besovfit._data.layout import Axes
from besovfit._data.request import Request
from besovfit._data.samples import Samples
from besovfit._data.workers import thread_count
from besovfit._estimate import Estimate
from besovfit._fit import pipeline, schedule
from besovfit._fit.frame import Ruler, rulers_of
from besovfit._fit.model import Besov, check_parameters, norm_index
from besovfit._fit.noise import noise_of_one, refuse_swamping, white_sigma
from besovfit._fit.record import Record
from besovfit._noise import Noise
from besovfit._noise.stated import Sigma


def fit(
    y: ArrayLike,
    sigma: Sigma = None,
    *,
    model: Besov | None = None,
    q: float = 2,
    beta: float | None = None,
    order: int | None = None,
    spacing: Spacing = None,
    origin: ArrayLike | None = None,
    periodic: bool | Axes = False,
    threads: int | None = None,
) -> Estimate:
    """Fit a function to noisy samples, for values, derivatives and integrals anywhere in its box.

    Without a `model` it is a spline that follows the result of `denoise`, and keeps fine knots only
    where that needs them. With one it is the estimator of the paper's sections 3 and 5.1.

    Parameters
    ----------
    y : array_like
        Samples on a grid with 1 to 6 axes; Dask, xarray and pandas objects too. NaN and masked
        samples count as unobserved.
    sigma : float, array_like or Noise, optional
        The standard deviation of the noise in the units of `y`, for all samples or for each.
        Estimated if left out. A model takes the largest for all.
    model : Besov, optional
        The smoothness that the function is known to have.
    q : float
        The L_q norm in which the error matters. It affects only a fit with a model.
    beta : float, optional
        How fast the thresholds (105) grow from level to level, between d/2 and sp/(q - p).
    order : int, optional
        From 1 to 8. The spline's degree along each axis is below this: by default 6 for a noisy
        signal, and otherwise 4. With a model it bounds the total degree.
    spacing : float or array of coordinates, or one for each axis, optional
        By default a labelled object's coordinates, or else the grid fills the unit cube. With a
        step, the box runs a step past the last sample. With coordinates it ends there; they may be
        times and in any order, and without a model uneven and repeated.
    origin : float or one for each axis, optional
        Where the first sample lies, in place of 0 or of its coordinate.
    periodic : bool, int, str or a sequence of them
        The axes that wrap round, or True for all. The box is then one period: the span of the
        coordinates and one mean step. It cannot stand beside a model.
    threads : int, optional
        By default, as many as there are processors. The result does not depend on it.

    Returns
    -------
    Estimate
        Call it at any points of its box.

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
    if model is not None and periodic is False:
        periodic = ()  # not even a full circle of longitude
    request = Request(y, sigma, None, None, None, spacing, periodic)
    samples, noise, rulers = _prepared(request, origin, workers)
    if model is None:
        if beta is not None:
            raise ValueError("beta belongs to the paper's thresholds, so it needs a model")
        q = norm_index(q)
        order = None if order is None else checks.integer(order, "order", 1, checks.MAX_ORDER)
        record = smooth_fit.run(samples, noise, rulers, order, workers)._replace(q=q)
    else:
        d = len(rulers)
        q = check_parameters(model, d, q)
        order, beta = schedule.choose_order(model, order), schedule.choose_beta(model, d, q, beta)
        record = _as_in_paper(
            samples, noise, pipeline.Settings(model, q, beta, order, rulers), workers
        )
    return Estimate(record, threads)


def _as_in_paper(
    samples: Samples, noise: Noise | None, settings: pipeline.Settings, threads: int
) -> Record:
    for axis, along in enumerate(samples.samplings):
        where = repr(samples.layout.names[axis]) if samples.layout.names else f"axis {axis}"
        if along.is_periodic:
            raise ValueError(
                f"the paper has no periodic estimator: leave out model to wrap {where}"
            )
        if along.sites is not None:
            raise ValueError(
                f"the paper's estimator needs even coordinates, and those of {where} are uneven "
                "or repeated: leave out model, or give a step as spacing to treat them as even"
            )
    data = samples.values
    backend = fit_backend(data, threads)
    record = pipeline.run(data, white_sigma(data, noise, backend), settings, backend)
    refuse_swamping(data, record.function.kept, record.sigma, backend)
    return record


def _check_axes(count: int) -> None:
    if count > checks.MAX_AXES:
        raise ValueError(f"y has {count} axes, and at most {checks.MAX_AXES} can be fitted")


def _prepared(
    request: Request, origin: ArrayLike | None, threads: int
) -> tuple[Samples, Noise | None, tuple[Ruler, ...]]:
    _check_axes(getattr(request.y, "ndim", 0))  # the labels would advise `axes`, which fit lacks
    request = labelled.for_fit(request, threads)
    data = as_samples(request.y, threads)
    _check_axes(d := data.ndim)
    if request.spacing is None and checks.looks_like_channels(data.shape):
        raise ValueError(
            f"the last axis of y, shape {data.shape}, looks like colours or columns. Fit each on "
            "its own, use denoise with channel_axis or axes, or state spacing to fit across it"
        )
    samples = Samples.of(dataclasses.replace(request, y=data, axes=range(d)), threads)
    noise = noise_of_one(request.sigma, samples, threads)
    return samples, noise, rulers_of(request, samples, origin)
