"""`denoise`, `derivative` and `estimate_noise`: arrays in, arrays out."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from besovfit._data import checks
from besovfit._data import labels as _labels
from besovfit._data import output as _output
from besovfit._data.arrays import Array, all_missing, is_lazy, require_finite
from besovfit._data.labels import frames
from besovfit._data.layout import Axes, Axis
from besovfit._data.progress import Progress
from besovfit._data.request import Request, is_a
from besovfit._data.threads import thread_count
from besovfit._denoise import pipeline as _call
from besovfit._denoise import transforms as _smoothing
from besovfit._denoise.pipeline import Options
from besovfit._noise.model import Noise
from besovfit._noise.stated import Sigma

Clip = tuple[float | None, float | None] | None


def denoise(
    y: Any,
    sigma: Sigma | Mapping[Any, Any] = None,
    *,
    effort: str = "balanced",
    order: int | None = None,
    axes: Axes = None,
    channel_axis: Axis | None = None,
    fill: bool = False,
    clip: Clip = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    threads: int | None = None,
    progress: Progress = False,
) -> Any:
    """Remove the noise from a signal, image, volume or field. No parameter is needed.

    Parameters
    ----------
    y : array_like, or a Dask, xarray or pandas object
        Samples on a grid, real or complex. NaN and masked samples count as unobserved. Of a
        Dataset or DataFrame, what is no measurement passes through, and a warning names it.
    sigma : float, array_like or Noise, optional
        The standard deviation of the noise in the units of `y`, for all samples or for each.
        For a Dataset or DataFrame it may be a dictionary by name. If left out, `estimate_noise`
        finds it.
    effort : {"balanced", "fast", "best"}
        Fast takes half the time of balanced; best takes five times as long, for a little more.
    order : int, optional
        Polynomials of degree below this, from 1 to 8, come back unchanged. By default cubics do.
        Near edges the data lower the order by themselves.
    axes : int, str or a sequence of them, optional
        The 1 to 6 axes to smooth along; by default all but `channel_axis`, and for a DataFrame
        the rows. The others are a batch, whose items each get the result they would get alone.
    channel_axis : int or str, optional
        The axis of colours or other channels, which are denoised jointly if they vary together.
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
    The estimate, of the same shape and kind as `y`; lazy for a Dask array.

    Examples
    --------
    >>> import numpy as np, besovfit as bf
    >>> clean = np.sin(np.linspace(0, 6, 1000))
    >>> y = clean + 0.1 * np.random.default_rng(0).standard_normal(1000)
    >>> bool(np.std(bf.denoise(y) - clean) < 0.02)
    True
    """
    options = Options(effort, order, fill, clip, dtype, out, threads, progress)
    return _run(Request(y, sigma, axes, channel_axis), options)


def derivative(
    y: Any,
    nu: Any = 1,
    spacing: Any = None,
    sigma: Sigma | Mapping[Any, Any] = None,
    *,
    effort: str = "balanced",
    order: int | None = None,
    axes: Axes = None,
    channel_axis: Axis | None = None,
    fill: bool = False,
    clip: Clip = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    threads: int | None = None,
    progress: Progress = False,
) -> Any:
    """Estimate a derivative from noisy samples, borders included.

    Parameters
    ----------
    nu : int, or one for each smoothed axis
        How often to differentiate along each, such as ``(1, 0)`` or ``{"x": 1}``.
    spacing : float or array of coordinates, or one for each smoothed axis, optional
        By default a labelled object's coordinates, and otherwise 1. Coordinates may descend,
        change their step smoothly, or lack rows, which count as gaps. Times count in seconds.
    order : int, optional
        Must be above ``sum(nu)``, as the default is.

    The other parameters are those of `denoise`.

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
    options = Options(effort, order, fill, clip, dtype, out, threads, progress)
    return _run(Request(y, sigma, axes, channel_axis, nu, spacing), options)


def _run(request: Request, options: Options) -> Any:
    if options.out is not None and hasattr(request.y, "data_vars"):
        raise ValueError("out holds one array, and y is a Dataset: pass one of its variables")
    if options.out is not None and is_a(request.y, "pandas", "DataFrame"):
        return _run_frame_into(options.out, request, options)
    return _labels.apply(request, lambda bare: _call.run(bare, options))


def _run_frame_into(out: Array, request: Request, options: Options) -> Any:
    """`out` gets every numeric column, those that pass through too, once all are done."""
    numeric = frames.numeric_columns(request.y)
    dtype = _output.type_of_out(out, (len(request.y), len(numeric)), options.dtype)
    result = _run(request, dataclasses.replace(options, out=None, dtype=dtype))
    values = frames.values(result.iloc[:, numeric])
    out[...] = _output.require_no_gaps(values, dtype) if dtype.kind in "iu" else values
    return result


def estimate_noise(
    y: Any, *, axes: Axes = None, channel_axis: Axis | None = None, threads: int | None = None
) -> Noise:
    """Find the noise in `y`, blind: its level, growth with the signal and spatial correlation.

    Each channel and each item of a batch gets its own. Zeroed, saturated and missing areas are
    ignored. A richer model than one white level is adopted only where the data clearly show it.
    The parameters are those of `denoise`.

    Examples
    --------
    >>> import numpy as np, besovfit as bf
    >>> y = 5 * np.random.default_rng(0).standard_normal((300, 300))
    >>> round(bf.estimate_noise(y).sigma)
    5
    """
    request = _labels.bare(Request(y, None, axes, channel_axis))
    data, layout, _, on_grid = _call.arrange(request)
    if not is_lazy(data):
        require_finite(data)
    sample = _call.sample_of(on_grid, len(layout.smoothed))
    if is_lazy(data) and np.isnan(sample.components()[0].scattered()).all():
        raise all_missing()
    return _smoothing.estimate(sample, layout.has_channels, thread_count(threads))
