"""From whatever `sigma=` was given to a `Noise` that suits the samples."""

import math

import numpy as np
from numpy.typing import ArrayLike

from besovfit._data import checks, passes
from besovfit._data.arrays import Array, is_lazy
from besovfit._data.coordinates import spread
from besovfit._data.layout import Layout
from besovfit._data.samples import Samples
from besovfit._noise.fields import broadcasts, check_levels, real_levels
from besovfit._noise.model import Noise, unchecked, with_profile

Sigma = ArrayLike | Noise | None

# A signal's scatter is good to a fifth from the fewest places, and to 3% from the most.
FEWEST_PLACES, MOST_PLACES = 20, 1000
MOST_OVER_SCATTER = 3  # of a true sigma, even a cautious one


def as_noise(sigma: Sigma, samples: Samples, threads: int) -> Noise | None:
    """None is to be estimated. A noise has all the axes of the items, or none and no profile."""
    if sigma is None:
        return None
    if isinstance(sigma, float | int):
        return unchecked(sigma=checks.noise_level(sigma))
    layout, is_in_memory = samples.layout, not is_lazy(samples.values)
    if not isinstance(sigma, Noise) and is_in_memory:
        _warn_of_coordinates(sigma, samples)
    noise = sigma if isinstance(sigma, Noise) else from_levels(sigma, layout)
    if not noise.shape and noise.profile is None and noise.field is None:
        return noise
    noise = noise.over(samples.items, tuple(layout.shape[a] for a in layout.smoothed))
    if noise.profile is None:
        return noise
    profile = np.asarray(noise.profile) if is_in_memory else noise.profile
    profile = spread(profile, samples.samplings, threads)
    if is_in_memory:
        check_profile(profile, samples.values, threads)
    elif not is_lazy(profile):
        check_levels(profile, threads)
    return with_profile(noise, profile)


def _is_sorted(values: Array) -> bool:
    steps = np.diff(values)
    return bool((steps > 0).all() or (steps < 0).all())


def _warn_of_coordinates(sigma: ArrayLike, samples: Samples) -> None:
    """For `denoise(y, x)` and `fit(x, y)`. It is no error, as a running sum can be like that."""
    if len(samples.layout.shape) > 1 or is_lazy(sigma) or samples.values.dtype.kind == "c":
        return
    y, levels = samples.values, real_levels(sigma, "sigma")
    has_x = any(along.step != 1 or not along.is_plain for along in samples.samplings)
    if has_x or levels.shape != y.shape or y.size < FEWEST_PLACES:
        return
    at = np.arange(1, y.size - 1, max(y.size // MOST_PLACES, 1))
    before, here, after = (y[at + k].astype(float) for k in (-1, 0, 1))
    stated = levels[at].astype(float)
    if (stated == stated[0]).all() or not (_is_sorted(here) or _is_sorted(stated)):
        return
    # A second difference has 6 times the variance of white noise, and the signal only adds to that.
    with np.errstate(all="ignore"):
        scatter = np.sqrt(np.mean((before - 2 * here + after) ** 2) / 6)
    if np.median(np.abs(stated)) > MOST_OVER_SCATTER * scatter:
        checks.warn(
            "sigma, the second argument, is the noise level, and is far above the scatter of y. "
            "If you meant to pass an x and a y, pass y first and x as spacing=x"
        )


def from_levels(sigma: ArrayLike, layout: Layout) -> Noise:
    """From a level for each item, or from a map of levels that vary within the items."""
    levels, shape = real_levels(sigma, "sigma"), layout.shape
    if layout.has_channels and levels.shape == (shape[layout.item_axes[-1]],):
        levels = levels.reshape([-1 if a == layout.item_axes[-1] else 1 for a in range(len(shape))])
    if not broadcasts(levels.shape, shape):
        raise ValueError(
            f"sigma is a noise level in the units of y, not a width for each axis: its shape "
            f"{levels.shape} must broadcast to that of y, {shape}"
        )
    arranged = layout.arrange(levels.reshape((1,) * (len(shape) - levels.ndim) + levels.shape))
    lead = len(layout.item_axes)
    if math.prod(arranged.shape[lead:]) == 1:
        each = np.asarray(arranged).reshape(arranged.shape[:lead])
        if not check_levels(each):  # only a profile can tell NaN from a mistake, by y's gaps
            return Noise(each)
    return unchecked(sigma=np.ones(arranged.shape[:lead]), profile=arranged)


def check_profile(profile: Array, values: Array, threads: int = 1) -> None:
    """Of both in memory."""
    if not check_levels(profile, threads):
        return
    if values.dtype.kind not in "fc" or passes.scan(profile, threads, marks=values).gaps:
        raise ValueError("sigma is NaN or masked at samples where y is not")
