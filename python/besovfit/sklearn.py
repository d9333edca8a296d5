"""`fit_scattered` as a regressor for scikit-learn, which this module alone needs."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from besovfit._api.scattered import fit_cloud
from besovfit._data import checks
from besovfit._data.arrays import Array, as_numeric
from besovfit._data.workers import thread_count
from besovfit._fit.scattered.cloud import MAX_AXES, Cloud

try:
    from sklearn.base import BaseEstimator, RegressorMixin
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as error:
    raise ImportError(
        "besovfit.sklearn needs scikit-learn 1.6 or later: pip install --upgrade scikit-learn"
    ) from error

__all__ = ["BesovRegressor"]


class BesovRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Regression on one to three features by `besovfit.fit_scattered`. It needs no tuning, and the
    features need no scaling.

    Parameters
    ----------
    sigma : float, optional
        The standard deviation of the noise in a target of weight 1. Estimated if left out.
    threads : int, optional
        By default, as many as there are processors. The result does not depend on it.

    Attributes
    ----------
    estimate_ : besovfit.Estimate
        The fitted function, with its derivatives and integrals.
    sigma_ : float
        The noise level of a typical target.

    Examples
    --------
    >>> import numpy as np
    >>> from besovfit.sklearn import BesovRegressor
    >>> X = np.random.default_rng(0).random((200, 2))
    >>> model = BesovRegressor().fit(X, X[:, 0] * X[:, 1])
    >>> model.predict([[0.5, 0.4]]).round(6)
    array([0.2])
    """

    def __init__(self, sigma: float | None = None, *, threads: int | None = None) -> None:
        self.sigma = sigma
        self.threads = threads

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """A target's noise has the variance ``sigma**2 / sample_weight``."""
        points, values = validate_data(self, X, y, y_numeric=True)
        if points.shape[1] > MAX_AXES:
            raise ValueError(
                f"BesovRegressor takes at most {MAX_AXES} features, and X has {points.shape[1]}: "
                "select or project them first"
            )
        sigma = None if self.sigma is None else checks.noise_level(self.sigma)
        levels = None
        if sample_weight is not None:
            weights = _checked_weights(sample_weight, len(values))
            points, values, weights = (each[weights > 0] for each in (points, values, weights))
            levels = weights**-0.5
        cloud = Cloud.of(points, values, levels, None, thread_count(self.threads))
        self.estimate_ = fit_cloud(cloud._replace(sigma=sigma), self.threads)
        self.sigma_ = self.estimate_.sigma
        return self

    def predict(self, X: ArrayLike) -> Array:
        """Outside the box of the training points, the value at the nearest point inside."""
        check_is_fitted(self)
        points = validate_data(self, X, reset=False, dtype=np.float64)
        return self.estimate_(np.clip(points, *self.estimate_.bounds.T)).reshape(-1)


def _checked_weights(sample_weight: ArrayLike, count: int) -> Array:
    weights = as_numeric(sample_weight, "sample_weight")
    if weights.shape not in ((), (count,)):
        raise ValueError(f"sample_weight must have the shape ({count},), not {weights.shape}")
    if weights.dtype.kind == "c" or not np.all((weights >= 0) & (weights < np.inf)):
        raise ValueError("sample_weight must be real, finite and not negative")
    if not weights.any():
        raise ValueError("sample_weight must hold at least one weight that is not zero")
    return np.broadcast_to(weights, count).astype(float)
