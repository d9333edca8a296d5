"""`denoise` and `derivative`: their arguments, and what is done to the result last."""

import dataclasses
import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from besovfit._data import checks
from besovfit._data.arrays import Array, Shape
from besovfit._data.core_axes import core_axes
from besovfit._data.gaps import as_samples, require_finite
from besovfit._denoise.plan import OUTLIERS
from besovfit._denoise.rules import EFFORTS
from besovfit._noise import Noise
from besovfit._noise.fields import NUMBERS
from besovfit.reference._arrays import part
from besovfit.reference._channels import jointly, separately
from besovfit.reference._levels import Method
from besovfit.reference._noise import ArrayNoise
from besovfit.reference._statistics import Statistics, statistics


def denoise(
    y: ArrayLike,
    sigma: ArrayLike | Noise,
    *,
    effort: str = "balanced",
    strength: float = 1.0,
    outliers: str = "keep",
    order: int | None = None,
    channel_axis: int | None = None,
    fill: bool = False,
) -> Array:
    """What `besovfit.denoise` gives, in plain NumPy and double precision, and far more slowly.

    The parameters are the same, but the noise must be told: as a number, one for each channel, a
    map or a `Noise`. Every axis but the channels' is smoothed along. NaN and masked samples are
    gaps, and come back as NaN unless they are filled.

    It shares the rule files with the library, and statistics of a bounded part of the data: the
    typical level of the noise, the usual range of the samples, and the rotation of the channels
    with the noise after it. It leaves out:

    - the search for a shared axis, and low rank along one;
    - coordinates and periodic axes;
    - batches, complex data, labels, Dask, and all options for the output;
    - fill values and other samples far from the rest, and areas that `estimate_noise` found zeroed
      or saturated, all of which the library keeps as they are;
    - the guards for data that are a million times their noise, or near the limits of a float;
    - the library's limit on memory for the plane under a few observed samples, which in an array of
      over 32,768 it does not fit on the finest levels.

    Examples
    --------
    >>> import numpy as np, besovfit as bf
    >>> y = np.random.default_rng(0).standard_normal((40, 50)).cumsum(axis=1)
    >>> np.allclose(bf.reference.denoise(y, 1), bf.denoise(y, 1), atol=1e-4)
    True
    """
    return derivative(
        y,
        0,
        1,
        sigma,
        effort=effort,
        strength=strength,
        outliers=outliers,
        order=order,
        channel_axis=channel_axis,
        fill=fill,
    )


def derivative(
    y: ArrayLike,
    nu: int | Sequence[int],
    spacing: float | Sequence[float] | None,
    sigma: ArrayLike | Noise,
    *,
    effort: str = "balanced",
    strength: float = 1.0,
    outliers: str = "keep",
    order: int | None = None,
    channel_axis: int | None = None,
    fill: bool = False,
) -> Array:
    """What `besovfit.derivative` gives, as `denoise` here. `spacing` has steps, not coordinates.

    Examples
    --------
    >>> import numpy as np, besovfit as bf
    >>> y = np.random.default_rng(0).standard_normal(300).cumsum()
    >>> np.allclose(bf.reference.derivative(y, 1, 2, 1), bf.derivative(y, 1, 2, 1), atol=1e-4)
    True
    """
    samples = _real_samples(y)
    data = _channels_first(samples, channel_axis)
    d = checks.integer(data.ndim - 1, "the number of smoothed axes", 1, checks.MAX_AXES)
    orders = checks.derivative_orders(nu, d)
    steps = checks.finite_per_axis(1 if spacing is None else spacing, d, "spacing")
    _check_method(effort, order, data.shape[1:], orders)
    strength, outliers = checks.strength(strength), checks.choice(outliers, "outliers", OUTLIERS)
    noise, profile = _told(sigma, samples.shape, channel_axis)
    if strength == 0:
        noise, profile = _told(0, samples.shape, channel_axis)

    # Leaves and shifts are not the same along every axis, so the axes go in the library's order.
    # That drops those of length 1, and may put the longest last.
    axes = core_axes(data.shape[1:]).axes
    shape, inward = (tuple(each[a] for a in axes) for each in (data.shape[1:], orders))
    method = Method.shipped(effort, shape, order, inward if any(inward) else None)
    method = dataclasses.replace(method, strength=strength, removes_outliers=outliers == "remove")
    result = _solved(data, noise, profile, method, axes)
    result /= math.prod(step**k for step, k in zip(steps, orders, strict=True))
    if not fill:
        result[np.isnan(data)] = np.nan
    return result[0] if channel_axis is None else np.moveaxis(result, 0, channel_axis)


def _real_samples(y: ArrayLike) -> Array:
    samples = np.asarray(as_samples(y))
    if samples.dtype.kind == "c":
        raise TypeError("the reference takes real data: pass the real and imaginary parts in turn")
    require_finite(samples)
    return samples


def _check_method(effort: str, order: int | None, shape: Shape, nu: Shape) -> None:
    checks.choice(effort, "effort", EFFORTS)
    checks.integer(
        checks.MAX_ORDER if order is None else order, "order", sum(nu) + 1, checks.MAX_ORDER
    )
    if any(k >= n for k, n in zip(nu, shape, strict=True)):
        raise ValueError(f"nu is {nu}, which needs more samples than {shape}")


def _channels_first(x: Array, channel_axis: int | None) -> Array:
    return x[None] if channel_axis is None else np.moveaxis(x, channel_axis, 0)


def _told(
    sigma: ArrayLike | Noise, shape: Shape, channel_axis: int | None
) -> tuple[Noise, Array | None]:
    """The noise spelt out for each channel, and any factor on its sigma at each sample."""
    channels, *smoothed = _channels_first(np.broadcast_to(0, shape), channel_axis).shape
    if sigma is None:
        raise TypeError("the reference must be told sigma: pass besovfit.estimate_noise(y)")
    if isinstance(sigma, Noise):
        noise, profile = dataclasses.replace(sigma, profile=None), sigma.profile
    else:
        levels: Array = np.ma.filled(np.ma.asarray(sigma, float), np.nan)
        checks.noise_level(np.nanmin(levels))
        if channel_axis is None or levels.shape != (channels,):
            levels = levels.reshape((1,) * (len(shape) - levels.ndim) + levels.shape)
            levels = _channels_first(levels, channel_axis)
        noise, profile = (Noise(1), levels) if levels[0].size > 1 else (Noise(levels.ravel()), None)
    profile = None if profile is None else np.broadcast_to(profile, (channels, *smoothed))
    return noise.broadcast((channels,), len(smoothed)), profile


def _arranged(x: Array, axes: Sequence[int]) -> Array:
    """With these smoothed axes in this order, after the channels. The others give their first."""
    first = np.moveaxis(x, [1 + a for a in axes], range(1, 1 + len(axes)))
    return part(first, [0] * (x.ndim - 1 - len(axes)))


def _array_noise(noise: Noise, k: int, unit: float, axes: Sequence[int]) -> ArrayNoise:
    """Of one channel or component, for a noise that is spelt out."""
    numbers = {name: getattr(noise, name)[k] for name in NUMBERS}
    lags, field = (
        None if each is None else _arranged(each, axes)[k]
        for each in (noise.correlation, noise.field)
    )
    return ArrayNoise(unit, correlation=lags, field=field, **numbers)


def _channel_noises(
    noise: Noise, profile: Array | None, found: Statistics, axes: Sequence[int]
) -> list[ArrayNoise]:
    def of(k: int) -> ArrayNoise:
        if found.typical[k] == 0:
            return ArrayNoise(found.negligible[k], is_silent=True)
        sigma_map = None if profile is None else noise.sigma[k] * _arranged(profile, axes)[k]
        stated = _array_noise(noise, k, found.typical[k], axes)
        return dataclasses.replace(stated, sigma_map=sigma_map, usual=tuple(found.usual[k]))

    return [of(k) for k in range(len(found.typical))]


def _solved(
    data: Array, noise: Noise, profile: Array | None, method: Method, axes: Sequence[int]
) -> Array:
    """For data with the channels first: the estimate or its derivative per sample, without gaps."""
    y, found = _arranged(data, axes).astype(np.float64), statistics(data, noise, profile)
    noises, rotated = _channel_noises(noise, profile, found, axes), found.component_noise

    result = np.empty(data.shape)
    # The square root that stabilises a gain does not commute with a derivative.
    if found.rotation is None or rotated is None or (method.nu and noise.follows_signal):
        _arranged(result, axes)[...] = separately(y, noises, method)
    else:
        rotated = rotated.broadcast(noise.shape, data.ndim - 1)
        of_components = [
            _array_noise(rotated, k, sigma, axes) if sigma else ArrayNoise(1, is_silent=True)
            for k, sigma in enumerate(rotated.sigma)
        ]
        _arranged(result, axes)[...] = jointly(y, noises, method, found.rotation, of_components)
    return result
