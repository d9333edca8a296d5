"""`fit_scattered`: from values at any points to a function."""

from numpy.typing import ArrayLike

from besovfit._api.denoise import denoise
from besovfit._data.arrays import Array
from besovfit._data.workers import thread_count
from besovfit._estimate import Estimate
from besovfit._fit.scattered import pipeline
from besovfit._fit.scattered.cloud import Cloud


def fit_scattered(
    points: ArrayLike,
    values: ArrayLike,
    sigma: ArrayLike | None = None,
    *,
    bounds: ArrayLike | None = None,
    threads: int | None = None,
) -> Estimate:
    """Fit a smooth function to noisy values at any points in one to three dimensions.

    The fit has detail where the function has it and the points show it. Far from every point it
    stays near the range of the values.

    Parameters
    ----------
    points : array_like, shape (m,) or (m, d)
        In any order, and they may repeat. Each axis has its own units, which may be times.
    values : array_like, shape (m,)
        Real or complex. NaN and masked values count as unobserved.
    sigma : float or array_like, optional
        The standard deviation of the noise, for all values or for each. If left out, it is
        estimated. With 0 the fit passes through the values.
    bounds : array_like, optional
        (low, high) for each axis: the box on which the result is defined. It must hold the points,
        and by default is the smallest that does.
    threads : int, optional
        By default, as many as there are processors. The result does not depend on it.

    Returns
    -------
    Estimate
        Call it at any points of its box.

    Examples
    --------
    >>> import numpy as np, besovfit as bf
    >>> rng = np.random.default_rng(0)
    >>> points = rng.random((1000, 2))
    >>> values = np.sin(4 * points[:, 0]) * points[:, 1] + 0.1 * rng.standard_normal(1000)
    >>> f = bf.fit_scattered(points, values)
    >>> print(round(f.sigma, 1), f([0.4, 0.5]).round(1))
    0.1 0.5
    """
    return fit_cloud(Cloud.of(points, values, sigma, bounds, thread_count(threads)), threads)


def fit_cloud(cloud: Cloud, threads: int | None) -> Estimate:
    def engine(values: Array, levels: Array | float, x: Array | None) -> None:
        axes = range(values.ndim)
        denoise(values, levels, spacing=x, axes=axes, fill=True, out=values, threads=threads)

    return Estimate(pipeline.run(cloud, engine, thread_count(threads)), threads)
