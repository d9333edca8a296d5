"""One call of `denoise` or `derivative`, from checked samples to what the caller gets back."""

import functools
import itertools
import math

import numpy as np

from besovfit._data import lazy, passes
from besovfit._data.arrays import Array, DType, Shape, floating_type, is_lazy
from besovfit._data.coordinates import Sampling, spread
from besovfit._data.gaps import as_samples
from besovfit._data.output import Output, Result, empty_item
from besovfit._data.passes import Finishing
from besovfit._data.samples import Samples
from besovfit._data.workers import Progress, Workers, counting
from besovfit._denoise.noise_floor import Floor
from besovfit._denoise.plan import Plan
from besovfit._denoise.sites import Smoother
from besovfit._noise import Noise
from besovfit._noise.excerpt import Excerpt
from besovfit._noise.model import unchecked, with_profile
from besovfit._noise.rician import as_additive, magnitudes_only

# A factor may have this many decimal digits before or after its point, and still fit a float.
MOST_DIGITS = 300


def run(
    samples: Samples,
    noise: Noise | None,
    plan: Plan,
    output: Output,
    smooth: Smoother,
    threads: int,
    progress: Progress,
) -> Array:
    """A noise of None is estimated."""
    if output.may_lose_gaps(samples):
        samples = _for_integers(samples, output, threads)
    if plan.nu and samples.samplings:
        scaled = output.finishing._replace(scale=_per_unit(samples.samplings, plan.nu))
        output = output._replace(finishing=scaled)
    real_samples = samples.values.size * (2 if samples.values.dtype.kind == "c" else 1)
    is_rician = noise is not None and noise.rician
    rounds = 1 + bool(is_rician and plan.nu)
    with counting(progress, rounds * real_samples) as advance:
        workers = Workers(threads, advance)
        if noise is not None and is_rician:
            samples = samples._replace(values=magnitudes_only(samples.values, threads))
            if plan.nu:
                samples = _unbiased(smooth, samples, noise, plan, workers)
                noise = as_additive(noise)
            else:
                smooth = functools.partial(_amplitudes, smooth)
        if _can_finish_in_engine(samples, output):
            return output.deliver(smooth(samples, noise, plan, output, workers))
        plain = Output(floating_type(samples.values), Finishing(output.finishing.fill))
        in_rows = smooth(samples, noise, plan, plain, workers)
        return output.deliver(_finished(in_rows, samples, output, threads))


def _per_unit(samplings: tuple[Sampling, ...], nu: Shape) -> float:
    """From a derivative per step to one per unit of the coordinates."""
    steps = [along.step for along in samplings]
    digits = [k * math.log10(abs(step)) for step, k in zip(steps, nu, strict=True)]
    if max(map(abs, [*digits, *itertools.accumulate(digits)])) > MOST_DIGITS:
        listed, powers = (", ".join(f"{x:g}" for x in row) for row in (steps, nu))
        raise ValueError(f"spacing {listed} to the power {powers} overflows: change its unit")
    return float(math.prod(step**-k for step, k in zip(steps, nu, strict=True)))


def _amplitudes(
    smooth: Smoother,
    samples: Samples,
    noise: Noise | None,
    plan: Plan,
    output: Output,
    workers: Workers,
) -> Array:
    """Given a back end, a `Smoother` for magnitudes. It takes the floor out of their mean."""
    assert noise is not None
    layout, dtype, fill = samples.layout, output.writable_type, Finishing(output.finishing.fill)
    floor = Floor(_between_gaps(smooth, samples, noise, plan) if fill.fill else noise, plan.shape)
    is_float = dtype.kind == "f"  # so that the result can hold the means first
    wide = np.result_type(samples.values.dtype, dtype, np.float32)
    inner = output._replace(finishing=fill) if is_float else Output(wide, fill)
    means = smooth(samples, as_additive(noise), plan, inner, workers)
    if is_lazy(means):
        return layout.restore(floor.lazily_removed(layout.arrange(means), output.finishing, dtype))
    target = means if is_float else output.target(samples, noise.profile, workers.threads)
    result = Result(layout.arrange(target), output.finishing)
    floor.remove(layout.arrange(means), result, workers.threads)
    return target


def _between_gaps(smooth: Smoother, samples: Samples, noise: Noise, plan: Plan) -> Noise:
    """A profile may be NaN where the samples are, and what fills those has a floor too."""
    profile = noise.profile
    if profile is None or not (is_lazy(profile) or passes.scan(profile).gaps):
        return noise
    output = Output(floating_type(profile), Finishing(fill=True, low=0.0))
    filled = smooth(samples._replace(values=profile), unchecked(sigma=0.0), plan, output, Workers())
    return with_profile(noise, samples.layout.arrange(filled))


def _unbiased(
    smooth: Smoother, samples: Samples, noise: Noise, plan: Plan, workers: Workers
) -> Samples:
    """Magnitudes less their estimated bias, to be differentiated. The chain rule would not do: the
    amplitude has no bounded slope against the mean."""
    values, floor = samples.values, Floor(noise, plan.shape)
    plain = Output(floating_type(values))
    means = smooth(samples, as_additive(noise), plan._replace(nu=None), plain, workers)
    means = samples.layout.arrange(means)
    if is_lazy(means):
        return samples._replace(
            values=floor.lazily_removed(means, Finishing(), plain.dtype, values)
        )
    floor.remove(means, Result(means), workers.threads, values)
    return samples._replace(values=means)


def _for_integers(samples: Samples, output: Output, threads: int) -> Samples:
    """Refuses gaps that would be left in the result. Dask's chunks do so as they are read."""
    if not output.finishing.fill:
        checked = output.checked_for_gaps(threads)
        if is_lazy(checked):
            arranged = samples.layout.arrange(as_samples(checked))
            return samples._replace(values=spread(arranged, samples.samplings))
    elif not is_lazy(samples.values) and np.isnan(Excerpt.of(samples).scattered()).all(-1).any():
        raise empty_item(output.dtype)
    return samples


def _may_have_empty_item(samples: Samples, output: Output) -> bool:
    """Whether an item of a Dask array is empty shows only in its result, while that is a float."""
    return output.finishing.fill and output.may_lose_gaps(samples) and is_lazy(samples.values)


def _can_finish_in_engine(samples: Samples, output: Output) -> bool:
    """Whether the engine's rows are the caller's."""
    for along in samples.samplings:
        if along.places is not None or along.has_repeats or along.is_periodic:
            return False
    return not _may_have_empty_item(samples, output)


def _refuse_empty(dtype: DType, chunk: Array) -> Array:
    if passes.scan(chunk).gaps:
        raise empty_item(dtype)
    return chunk


def _finished(in_rows: Array, samples: Samples, output: Output, threads: int) -> Array:
    given = samples.as_given(in_rows, threads)
    if is_lazy(given) and is_lazy(output.given):
        given = given.rechunk(output.given.chunks)
    if _may_have_empty_item(samples, output):
        given = lazy.blockwise(functools.partial(_refuse_empty, output.dtype), given.dtype, given)
    return passes.sum_of_products([[given]], output.finishing, output.writable_type, threads)
