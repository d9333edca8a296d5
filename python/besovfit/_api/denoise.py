"""`denoise`, `derivative` and `estimate_noise`: their signatures and their documentation."""

import dataclasses
from collections.abc import Hashable, Mapping, Sequence
from datetime import timedelta
from typing import TYPE_CHECKING, TypeAlias, TypedDict, TypeVar, Unpack, overload

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from besovfit._api import labelled
from besovfit._api.backends import excerpt_of, reader
from besovfit._api.blind import blind_noise
from besovfit._api.call import Options
from besovfit._data import checks
from besovfit._data.arrays import Array
from besovfit._data.layout import Axes, Axis
from besovfit._data.output import Clip
from besovfit._data.request import Request
from besovfit._data.samples import Samples
from besovfit._data.workers import Progress, thread_count
from besovfit._denoise.sharing.choice import candidates
from besovfit._noise import Noise
from besovfit._noise.rician import magnitudes_only
from besovfit._noise.rician.estimate import Series, estimate_rician
from besovfit._noise.stated import Sigma

if TYPE_CHECKING:
    import dask.array as da
    import pandas as pd
    import xarray as xr

Plain: TypeAlias = Array | Sequence[complex]
# These come back as what they are.
Container = TypeVar(
    "Container", bound="xr.DataArray | xr.Dataset | pd.Series | pd.DataFrame | da.Array"
)
Sigmas: TypeAlias = Sigma | Mapping[Hashable, Sigma] | Mapping[str, Sigma]
Orders: TypeAlias = int | Sequence[int] | Mapping[str, int] | Mapping[int, int]
_Step: TypeAlias = ArrayLike | timedelta | None
Spacing: TypeAlias = _Step | Sequence[_Step] | Mapping[str, _Step] | Mapping[int, _Step]


class Keywords(TypedDict, total=False):
    """The keyword arguments, for the overloads."""

    effort: str
    strength: float
    outliers: str
    order: int | None
    axes: Axes
    channel_axis: Axis | None
    periodic: bool | Axes
    fill: bool
    clip: Clip
    dtype: DTypeLike | None
    out: Array | None
    threads: int | None
    progress: Progress


class DenoiseKeywords(Keywords, total=False):
    spacing: Spacing


# Our check of types skips those libraries, and so takes a Container for anything.
@overload
def denoise(y: Plain, sigma: Sigmas = None, **options: Unpack[DenoiseKeywords]) -> Array: ...
@overload
def denoise(
    y: Container, sigma: Sigmas = None, **options: Unpack[DenoiseKeywords]
) -> Container: ...
@overload
def denoise(  # type: ignore[overload-cannot-match]
    y: ArrayLike, sigma: Sigmas = None, **options: Unpack[DenoiseKeywords]
) -> Array: ...
def denoise(
    y: object,
    sigma: Sigmas = None,
    *,
    spacing: Spacing = None,
    effort: str = "balanced",
    strength: float = 1.0,
    outliers: str = "keep",
    order: int | None = None,
    axes: Axes = None,
    channel_axis: Axis | None = None,
    periodic: bool | Axes = False,
    fill: bool = False,
    clip: Clip = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    threads: int | None = None,
    progress: Progress = False,
) -> object:
    """Remove the noise from a signal, image, volume or field. No parameter is needed.

    An axis along which ten items or more show one scene, as in a movie, a cube or a table of
    spectra, is found and used, wherever it lies.

    Parameters
    ----------
    y : array_like, or a Dask, xarray or pandas object
        Samples on a grid, real or complex. NaN and masked samples count as unobserved. Of a
        Dataset or DataFrame, what is no measurement passes through, and a warning names it.
    sigma : float, array_like or Noise, optional
        The standard deviation of the noise in the units of `y`, for all samples or for each.
        For a Dataset or DataFrame it may be a dictionary by name. If left out, `estimate_noise`
        finds it. With a Rician `Noise` the result is the amplitude, without the noise floor.
    spacing : float or array of coordinates, or one for each smoothed axis, optional
        By default a labelled object's coordinates, and otherwise 1. Coordinates may be uneven,
        repeated and in any order, and the result keeps that order. Times count in seconds. For a
        DataFrame it may be the name of a column.
    effort : {"balanced", "fast", "best"}
        Fast takes about half the time of balanced. Best takes three to five times as long, and
        gains about half a decibel.
    strength : float
        Multiplies the noise level, whether stated or found. Above 1 more is removed, and 0 returns
        the data.
    outliers : {"keep", "remove"}
        What becomes of spikes, hot pixels and cosmic rays. Peaks whose standard deviation is a
        sample or more, edges and long lines are not outliers.
    order : int, optional
        Polynomials of degree below this, from 1 to 8, come back unchanged. By default cubics do.
        Near edges the data lower the order by themselves.
    axes : int, str or a sequence of them, optional
        The 1 to 6 axes to smooth along; by default all but `channel_axis`, and for a DataFrame
        the rows. The others are a batch, whose items each get the result they would get alone.
    channel_axis : int or str, optional
        The axis of colours or other channels, which are denoised jointly if they vary together.
        It may also state the axis of frames or bands, whose order then does not matter.
    periodic : bool, int, str or a sequence of them
        The axes that wrap round, or True for all that are smoothed along. The period is the span
        of the coordinates and one mean step. A full circle of longitude is found by itself.
    fill : bool
        Whether gaps get the estimate's values. By default they stay gaps.
    clip : (low, high), optional
        Limits for the result; either may be None.
    dtype : data-type, optional
        Of the result. By default float32 for float32 and float16, complex for complex, and
        float64 otherwise. Integers are rounded and saturated. Units are never rescaled.
    out : ndarray, optional
        Where to put the result. It may be `y`, and an error leaves it untouched.
    threads : int, optional
        By default, as many as there are processors. The result does not depend on it.
    progress : bool or callable
        True draws a bar on standard error; a function is called with the fraction done.

    Returns
    -------
    array, or an object like y
        The estimate, of the same shape and with the same labels. It is lazy for a Dask array.

    Examples
    --------
    >>> import numpy as np, besovfit as bf
    >>> clean = np.sin(np.linspace(0, 6, 1000))
    >>> y = clean + 0.1 * np.random.default_rng(0).standard_normal(1000)
    >>> bool(np.std(bf.denoise(y) - clean) < 0.02)
    True
    """
    options = Options(effort, strength, outliers, order, fill, clip, dtype, out, threads, progress)
    return labelled.run(Request(y, sigma, axes, channel_axis, None, spacing, periodic), options)


@overload
def derivative(
    y: Plain,
    nu: Orders = 1,
    spacing: Spacing = None,
    sigma: Sigmas = None,
    **options: Unpack[Keywords],
) -> Array: ...
@overload
def derivative(
    y: Container,
    nu: Orders = 1,
    spacing: Spacing = None,
    sigma: Sigmas = None,
    **options: Unpack[Keywords],
) -> Container: ...
@overload
def derivative(  # type: ignore[overload-cannot-match]
    y: ArrayLike,
    nu: Orders = 1,
    spacing: Spacing = None,
    sigma: Sigmas = None,
    **options: Unpack[Keywords],
) -> Array: ...
def derivative(
    y: object,
    nu: Orders = 1,
    spacing: Spacing = None,
    sigma: Sigmas = None,
    *,
    effort: str = "balanced",
    strength: float = 1.0,
    outliers: str = "keep",
    order: int | None = None,
    axes: Axes = None,
    channel_axis: Axis | None = None,
    periodic: bool | Axes = False,
    fill: bool = False,
    clip: Clip = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    threads: int | None = None,
    progress: Progress = False,
) -> object:
    """Estimate a derivative from noisy samples, borders included.

    The parameters that are not listed here are those of `denoise`.

    Parameters
    ----------
    nu : int, or one for each smoothed axis
        How often to differentiate along each, such as ``(1, 0)`` or ``{"x": 1}``.
    order : int, optional
        Must be above ``sum(nu)``, as the default is.
    outliers : {"keep", "remove"}
        A derivative never rests on a lone sample. "remove" also leaves out pairs and short tracks.

    Returns
    -------
    array, or an object like y
        The derivative at each sample, per unit of the coordinates.

    Examples
    --------
    >>> import numpy as np, besovfit as bf
    >>> x = np.linspace(0, 6, 2000)
    >>> y = np.sin(x) + 0.01 * np.random.default_rng(0).standard_normal(x.size)
    >>> bool(np.std(bf.derivative(y, 1, x) - np.cos(x)) < 0.02)
    True
    """
    if nu is None:
        raise TypeError("nu must be an integer, or one for each axis, not None")
    checks.refuse_spacing_as_nu(nu)
    options = Options(effort, strength, outliers, order, fill, clip, dtype, out, threads, progress)
    return labelled.run(Request(y, sigma, axes, channel_axis, nu, spacing, periodic), options)


def estimate_noise(
    y: ArrayLike,
    *,
    axes: Axes = None,
    channel_axis: Axis | None = None,
    spacing: Spacing = None,
    correlated: bool | None = None,
    rician: bool = False,
    threads: int | None = None,
) -> Noise:
    """Find the noise in `y`, blind: its level, growth with the signal and spatial correlation.

    Each channel and each item of a batch gets its own. Zeroed, saturated and missing areas are
    ignored. A richer model than one white level is adopted only where the data clearly show it.
    The parameters that are not listed here are those of `denoise`.

    Parameters
    ----------
    correlated : bool, optional
        None decides from the data. False takes the noise for white. True says that it is
        correlated, so the floor of variation that all parts share is taken for noise.
    rician : bool
        Says that `y` holds the magnitudes of a complex signal, as an MRI scan does. Given the
        result, `denoise` removes the bias of the noise floor.

    Returns
    -------
    Noise
        It prints in plain words, and can be passed as `sigma`.

    Examples
    --------
    >>> import numpy as np, besovfit as bf
    >>> y = 5 * np.random.default_rng(0).standard_normal((300, 300))
    >>> round(bf.estimate_noise(y).sigma)
    5
    """
    if correlated is not None and not isinstance(correlated, bool | np.bool_):
        raise TypeError(f"correlated must be None, True or False, not {correlated!r}")
    if not isinstance(rician, bool | np.bool_):
        raise TypeError(f"rician must be True or False, not {rician!r}")
    threads, correlated = thread_count(threads), None if correlated is None else bool(correlated)
    request = labelled.bare(Request(y, None, axes, channel_axis, None, spacing), threads)
    samples = Samples.of(request, threads)
    if rician:
        noise = _rician_noise(samples, threads, correlated)
    else:
        noise = blind_noise(samples, threads, correlated)
    return dataclasses.replace(noise, item_axes=samples.layout.item_axes)


def _rician_noise(samples: Samples, threads: int, correlated: bool | None) -> Noise:
    samples = samples._replace(values=magnitudes_only(samples.values, threads))
    excerpt, reading = excerpt_of(samples, threads), reader(samples.values, threads)
    found = {} if samples.layout.has_channels else candidates(samples, reading)
    series = {
        index: Series.of(samples.values[index], axis, reading.excerpt)
        for index, axis in found.items()
        if axis is not None
    }
    return estimate_rician(excerpt, series, threads, correlated)
