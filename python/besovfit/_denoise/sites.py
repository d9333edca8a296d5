"""Back ends for axes that are uneven, periodic or have repeats, from one for even axes.

The engine takes true positions, but its rows must be distinct and its ends are borders. So repeats
are merged, and then periodic axes are continued. Either makes a result in floating point that is
not finished, and must be told the noise.
"""

import dataclasses
import functools
import math
from collections.abc import Callable
from types import EllipsisType

import numpy as np

from besovfit._data import passes, repeats
from besovfit._data.arrays import Array, is_lazy, not_finite
from besovfit._data.coordinates import Sampling
from besovfit._data.output import Output
from besovfit._data.passes import Finishing
from besovfit._data.samples import Samples
from besovfit._data.workers import Workers
from besovfit._denoise import rules
from besovfit._denoise.plan import Plan, Sites
from besovfit._noise import Noise
from besovfit._noise.model import unchecked

# A back end: `memory.smooth`, or that of `_dask`. Its result is in the samples' rows, with the
# caller's order of axes.
Smoother = Callable[[Samples, Noise | None, Plan, Output, Workers], Array]

# A periodic axis is continued by one and a half times the rows over which its seam fades, and those
# are at least this many. That is about the reach of level 0.
LEAST_FADE = 8
# The engine is three times slower on weighted samples. So sites count alike while that leaves at
# most this many times the variance, and only their noise follows their counts.
MOST_UNWEIGHTED_LOSS = 1.1


def adapted(smooth: Smoother, samplings: tuple[Sampling, ...]) -> Smoother:
    if any(along.sites is not None for along in samplings):
        smooth = functools.partial(_at_sites, smooth)
    for k, along in enumerate(samplings):
        if along.is_periodic:
            smooth = functools.partial(_round_the_circle, smooth, k)
    for k, along in enumerate(samplings):
        if along.has_repeats:
            smooth = functools.partial(_on_means, smooth, k)
    return smooth


def _at_sites(
    smooth: Smoother,
    samples: Samples,
    noise: Noise | None,
    plan: Plan,
    output: Output,
    workers: Workers,
) -> Array:
    sites = Sites.of([along.sites for along in samples.samplings])
    return smooth(samples, noise, plan._replace(sites=sites), output, workers)


def _in_place_of(
    samples: Samples,
    other: Samples,
    smooth: Smoother,
    noise: Noise,
    plan: Plan,
    output: Output,
    workers: Workers,
) -> Array:
    """The result for other rows than the samples', arranged."""
    # The back end would name the place among the other rows.
    if not is_lazy(samples.values) and passes.scan(samples.values, workers.threads).has_infinity:
        raise not_finite(samples.as_given(samples.layout.restore(samples.values)))
    share = workers.share(samples.values.size / other.values.size)
    plain = Output(output.dtype, output.finishing)
    return other.layout.arrange(
        smooth(other, noise, plan._replace(shape=other.shape), plain, share)
    )


def _field_at(field: Array, rows: Array, n: int, axis: int) -> Array:
    """The field over an axis of `n` rows, at some of those."""
    knots = field.shape[axis]
    place = np.clip((rows + 0.5) * knots / n - 0.5, 0, knots - 1)
    below, above = (field.take(side(place).astype(int), axis) for side in (np.floor, np.ceil))
    return np.asarray(np.sqrt(below**2 + _along(place % 1, axis) * (above**2 - below**2)))


def _along(vector: Array, axis: int) -> Array:
    """To be broadcast along an axis that is counted from the last."""
    return vector.reshape(-1, *[1] * (-1 - axis))


def _round_the_circle(
    smooth: Smoother,
    k: int,
    samples: Samples,
    noise: Noise | None,
    plan: Plan,
    output: Output,
    workers: Workers,
) -> Array:
    """The rows go on past both ends. Those after the seam are so estimated twice, and the result
    passes from one estimate to the other."""
    assert noise is not None
    along, n = samples.samplings[k], samples.shape[k]
    d, threads = len(samples.shape), workers.threads
    # The more axes, the smaller the share of each that a smooth function is averaged over.
    fade = min(max(n // 4**d, LEAST_FADE), n)
    first, axis = fade + fade // 2, k - d
    last = n + fade + first

    def span(start: int, length: int) -> tuple[EllipsisType | slice, ...]:
        return (..., slice(start, start + length), *[slice(None)] * (-1 - axis))

    def continuation(array: Array) -> Array:
        turns = range(-first // n * n, last, n)
        ends = ((max(-first - start, 0), min(last - start, n)) for start in turns)
        return np.concatenate([array[span(low, high - low)] for low, high in ends], axis)

    sites = None
    if along.sites is not None:
        turns, rows = np.divmod(np.arange(-first, last), n)
        sites = along.sites[rows] - along.sites[rows[0]] + (turns - turns[0]) * along.period(n)
        sites += 4 * np.spacing(sites[-1]) * np.arange(len(rows))  # lest rounding join any two
    longer = samples.with_rows(continuation(samples.values), k, Sampling(sites=sites))
    changes = {}
    if noise.profile is not None:
        changes["profile"] = continuation(noise.profile)
    if noise.field is not None and (knots := noise.field.shape[axis]) > 1:
        count = min(math.ceil(2 * knots * (first + last) / n), first + last)
        centres = ((np.arange(count) + 0.5) * (first + last) / count).astype(int)
        changes["field"] = _field_at(noise.field, (centres - first) % n, n, axis)
    noise = unchecked(**vars(noise) | changes)
    plan = plan._replace(continued=(*plan.continued, k), period=along.period(n) if d == 1 else 0)
    result = _in_place_of(samples, longer, smooth, noise, plan, output, workers)
    del longer

    own, continued = result[span(first, fade)], result[span(first + n, fade)]
    share = _along(np.cos(np.pi / 2 * (np.arange(fade) + 0.5) / fade) ** 2, axis)
    # In this order, two equal estimates stay as they are to the last bit.
    terms = [[continued, share], [own, -share], [own, np.ones(1)]]
    result[span(first, fade)] = passes.sum_of_products(terms, Finishing(), result.dtype, threads)
    return samples.layout.restore(result[span(first, n)])


def _deviations(noise: Noise, values: Array, threads: int) -> Array:
    """At each sample, without a copy if each item has one level."""
    tables = noise.field, noise.profile, noise.flat
    if is_lazy(values) or noise.follows_signal or any(each is not None for each in tables):
        return noise.map(values, threads=threads)
    return np.broadcast_to(
        np.reshape(noise.sigma, noise.shape + (1,) * (values.ndim - len(noise.shape))), values.shape
    )


def _field_of_means(noise: Noise, starts: Array, counts: Array, axis: int, d: int) -> Array:
    field = np.ones(noise.shape + (1,) * d) if noise.field is None else noise.field
    if np.ptp(counts) == 0:
        return field / math.sqrt(counts[0])
    at_sites = _field_at(field, starts + (counts - 1) / 2, counts.sum(), axis)
    return np.asarray(at_sites / _along(np.sqrt(counts), axis))


def _on_means(
    smooth: Smoother,
    k: int,
    samples: Samples,
    noise: Noise | None,
    plan: Plan,
    output: Output,
    workers: Workers,
) -> Array:
    """Each site gets the mean of its samples, and each sample the result of its site."""
    assert noise is not None
    along, values, threads = samples.samplings[k], samples.values, workers.threads
    assert along.sites is not None
    starts = np.flatnonzero(np.append(True, along.sites[1:] != along.sites[:-1]))
    sites, counts = along.sites[starts], np.diff(starts, append=len(along.sites))
    lead, axis = len(samples.items), k - len(samples.shape)
    noise = noise.over(samples.items, samples.shape)
    noise = unchecked(**vars(noise) | {"item_axes": tuple(range(lead))})
    # A lone sample this far from the rest is a spike, in the engine too.
    reach = rules.constants(1)["kept_spike_threshold"] * plan.strength
    deviations = _deviations(noise, values, threads)
    # Weights that followed the samples would favour the low ones, so a gain stays a gain.
    is_worth_it = np.mean(counts) * np.mean(1 / counts) > MOST_UNWEIGHTED_LOSS
    weighs = noise.profile is not None or bool(is_worth_it and not noise.follows_signal)
    means, spreads = repeats.merged(values, deviations, starts, axis, reach, weighs, threads)
    if weighs:
        changes = {"sigma": np.ones(samples.items), "profile": spreads, "field": None}
    else:
        changes = {"field": _field_of_means(noise, starts, counts, axis, len(samples.shape))}
    is_even = np.array_equal(sites, np.arange(len(sites)))
    merged = samples.with_rows(
        means, k, dataclasses.replace(along, sites=None if is_even else sites)
    )
    of_means = unchecked(
        **vars(noise) | changes | {"components": None, "rounding": 0 * noise.rounding}
    )
    result = _in_place_of(samples, merged, smooth, of_means, plan, output, workers)

    result = passes.take(result, np.repeat(np.arange(len(sites)), counts), axis, threads)
    if not plan.nu:
        if noise.follows_signal:
            deviations = noise.map(result, threads=threads)
        reach = math.inf if plan.outliers == "remove" else reach
        result = repeats.with_far_samples(result, values, deviations, reach, threads)
    if not output.finishing.fill and values.dtype.kind in "fc":
        result = passes.mark_gaps(result, values, threads=threads)
    return samples.layout.restore(result)
