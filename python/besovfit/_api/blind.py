"""The blind estimate of checked samples, and the back end for axes that need it beforehand."""

import functools

from besovfit._api import backends
from besovfit._data.arrays import Array, is_lazy
from besovfit._data.output import Output
from besovfit._data.samples import Samples
from besovfit._data.workers import Workers
from besovfit._denoise import sites
from besovfit._denoise.plan import Plan
from besovfit._denoise.sharing.choice import revised_noise
from besovfit._denoise.sites import Smoother
from besovfit._noise import Noise, uneven
from besovfit._noise.estimate import estimate


def blind_noise(samples: Samples, threads: int, correlated: bool | None = None) -> Noise:
    """It computes what it reads of a Dask array."""
    noise = estimate(backends.excerpt_of(samples, threads), threads, correlated).noise
    noise = revised_noise(noise, samples, backends.reader(samples.values, threads), correlated)
    return noise if correlated else uneven.revised(noise, samples)


def smoother(samples: Samples) -> Smoother:
    """The back end for these samples, whatever their axes."""
    smooth = backends.smoother(samples.values)
    if all(along.is_plain for along in samples.samplings):
        return smooth
    return functools.partial(_told_the_noise, sites.adapted(smooth, samples.samplings))


def _told_the_noise(
    smooth: Smoother,
    samples: Samples,
    noise: Noise | None,
    plan: Plan,
    output: Output,
    workers: Workers,
) -> Array:
    """Given a `Smoother` that must be told the noise, one that finds it. Dask's stays lazy."""
    if noise is not None:
        return smooth(samples, noise, plan, output, workers)

    def result() -> Array:
        return smooth(samples, blind_noise(samples, workers.threads), plan, output, workers)

    if not is_lazy(samples.values):
        return result()
    from besovfit._dask.deferred import like

    lazy: Array = like(
        samples.layout.restore(samples.values),
        result,
        output.writable_type,
        samples,
        plan,
        output.finishing,
    )
    return lazy
