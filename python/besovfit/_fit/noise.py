"""The one noise level of a fit, and the samples that are too large for it."""

import math

import numpy as np

from besovfit._data import passes
from besovfit._data.arrays import Array, real_parts
from besovfit._data.samples import Samples
from besovfit._fit.backend import Backend
from besovfit._fit.kept import Kept
from besovfit._noise import Noise, blind
from besovfit._noise.excerpt import Excerpt
from besovfit._noise.magnitudes import largest_tame, levels_at_samples, root_mean_square
from besovfit._noise.stated import Sigma, as_noise

# At this many times the noise, a few roundings in double precision come to a tenth of it.
SWAMPING = 1e14


def noise_of_one(sigma: Sigma, samples: Samples, threads: int) -> Noise | None:
    """What `sigma` states of samples whose axes are all smoothed."""
    if isinstance(sigma, Noise):
        if sigma.shape:
            raise ValueError(
                f"sigma describes {sigma.shape} items, and fit takes one array: index it"
            )
        sigma.check_field(len(samples.shape))
    return as_noise(sigma, samples, threads)


def typical_sigma(found: Noise, excerpt: Excerpt) -> float:
    """Of a noise that was found blind."""
    if not found.follows_signal:
        return float(found.sigma)
    real = excerpt.real_parts()[0]
    return float(root_mean_square(levels_at_samples(found, real, real.magnitudes()["range"])))


def white_sigma(y: Array, noise: Noise | None, backend: Backend) -> float:
    if noise is not None:
        return equivalent_sigma(noise, y, backend)
    excerpt = backend.excerpt(y)
    return typical_sigma(blind.of_each_item(excerpt, backend.threads, blind.WHITE).noise, excerpt)


def equivalent_sigma(noise: Noise, y: Array, backend: Backend) -> float:
    """The white level whose thresholds hold back a richer noise everywhere and on every level."""
    sigma = float(noise.sigma)
    if noise.profile is not None:
        sigma *= max(passes.scan(noise.profile, backend.threads).high, 0)
    if noise.follows_signal:
        excerpt = backend.excerpt(y.real)
        sigmas = levels_at_samples(noise, excerpt, excerpt.magnitudes()["range"])
        sigma = float(np.fmax.reduce(sigmas, initial=sigma))
    if noise.field is not None:
        sigma *= float(noise.field.max())
    lags = noise.lags((), y.ndim)
    if lags is None:
        return sigma
    # No frequency has more than the sum of the correlation's size over all lags, of both signs.
    both_signs = math.prod(np.ix_(*(np.minimum(np.arange(n), 1) + 1 for n in lags.shape)))
    return sigma * math.sqrt(np.sum(np.abs(lags) * both_signs))


def _largest_size(values: Array, threads: int) -> float:
    found = passes.scan(values, threads)
    return max(-found.low, found.high)


def refuse_swamping(y: Array, kept: Kept, sigma: float, backend: Backend) -> None:
    """An estimate is a sum over all levels, so a huge sample's rounding reaches every other."""
    # A sample leaves a coefficient of about its size, so these rule most data out unread.
    largest = _largest_size(kept.values, backend.threads)
    if largest <= SWAMPING * sigma:
        return
    for part, excerpt in zip(real_parts(y), backend.excerpt(y).real_parts(), strict=True):
        limit = max(largest_tame(excerpt.magnitudes()["range"], sigma), SWAMPING * sigma)
        if largest > limit and (size := _largest_size(part, backend.threads)) > limit:
            raise ValueError(
                f"y has a sample of size {size:.3g}, whose rounding would swamp the others in a "
                "fit: if it is a fill value, mask it or replace it by NaN"
            )
