"""`fit` without a model: the result of `denoise`, as a spline with few coefficients."""

import dataclasses
import math

import numpy as np

from besovfit import _core
from besovfit._api import backends, blind
from besovfit._data import passes
from besovfit._data.arrays import Array, floating_type, not_finite
from besovfit._data.output import Output
from besovfit._data.passes import Finishing
from besovfit._data.samples import Samples
from besovfit._denoise import pipeline, rules
from besovfit._denoise.plan import Plan
from besovfit._denoise.sharing import choice
from besovfit._fit.compression import Grid, Tolerance, thresholds
from besovfit._fit.frame import Ruler
from besovfit._fit.kept import Kept, summed
from besovfit._fit.noise import equivalent_sigma, refuse_swamping, typical_sigma
from besovfit._fit.record import Record
from besovfit._fit.rows import at_distinct_sites, grid_of, rows_of
from besovfit._fit.spline import Spline
from besovfit._noise import Noise
from besovfit._noise.excerpt import Excerpt
from besovfit._noise.model import unchecked
from besovfit._noise.rician import as_additive

# A quintic needs fewer knots than a cubic and has better derivatives, but its cost grows as the
# power of the axes. And without noise, a cubic is what interpolation usually means.
SIGNAL_ORDER, USUAL_ORDER = 6, 4
# Samples that vary by less than their size over this have their offset taken out first.
LARGE_OFFSET = 100


def _levels(noise: Noise, values: Array, sigma: float, threads: int) -> Array:
    """The standard deviation at each sample, whose mean is the estimate; in a gap, `sigma`."""
    law = unchecked(**vars(noise) | {"flat": None, "rician": False, "item_axes": None})
    levels = law.map(values, threads=threads)
    return levels if noise.profile is None else np.where(np.isnan(levels), sigma, levels)


def _kept(
    grid: Grid, values: Array, levels: Array | None, tolerance: Tolerance, few: Array, threads: int
) -> Kept:
    """`few` are some of the samples. Least squares would magnify the rounding of a large offset."""
    compressed, offset = backends.compressor(values), few[:1]
    if np.abs(few - offset).max() >= np.abs(offset) / LARGE_OFFSET:
        return compressed(grid, values, levels, tolerance, threads)
    rest = passes.sum_of_products([[values], [-offset]], Finishing(), offset.dtype, threads)
    root = np.arange(grid.basis.core.first_key(1))
    constant = Kept(root, offset.repeat(len(root)))
    return summed([constant, compressed(grid, rest, levels, tolerance, threads)])


def _denoised(samples: Samples, noise: Noise, plan: Plan, threads: int) -> Array:
    """With the gaps filled, and the rows still in the order of their coordinates."""
    in_order = tuple(dataclasses.replace(along, places=None) for along in samples.samplings)
    output = Output(floating_type(samples.values), Finishing(fill=True))
    rows, smoother = samples._replace(samplings=in_order), blind.smoother(samples)
    return pipeline.run(rows, noise, plan, output, smoother, threads, False)


def _share_left(samples: Samples, noise: Noise, plan: Plan, threads: int) -> float:
    """A shared axis leaves less of the noise, so the spline must follow its result more closely."""
    reader = backends.reader(samples.values, threads)
    for _, stack, _ in choice.choices(samples, as_additive(noise), plan, reader).values():
        if stack and stack.axis is not None:
            return min(2 / math.sqrt(samples.shape[stack.axis]), 1)
    return 1.0


def _some_observed(excerpt: Excerpt, dtype: np.dtype[np.inexact]) -> Array:
    parts = np.stack([part.scattered() for part in excerpt.real_parts()], -1)
    few = parts.view(np.result_type(dtype, float))
    return np.zeros(1, few.dtype) if np.isnan(few).all() else few[~np.isnan(few)]


def run(
    samples: Samples,
    noise: Noise | None,
    rulers: tuple[Ruler, ...],
    order: int | None,
    threads: int,
) -> Record:
    """A noise of None is estimated."""
    y, backend = samples.values, backends.fit_backend(samples.values, threads)
    excerpt, dtype = backend.excerpt(y), floating_type(y)
    if noise is None:
        noise = blind.blind_noise(samples, threads)
        sigma = typical_sigma(noise, excerpt)
    else:
        sigma = equivalent_sigma(noise, y, backend)
    plan = Plan(samples.shape, "balanced", order)
    values = _denoised(samples, noise, plan, threads)

    is_signal = sum(n > 1 for n in y.shape) == 1
    order = order or (SIGNAL_ORDER if sigma and is_signal else USUAL_ORDER)
    rows = rows_of(samples, rulers)
    grid = grid_of(rows, rulers, order)
    varies = noise.follows_signal or noise.field is not None or noise.profile is not None
    if varies or grid.shape != y.shape:
        reach = rules.constants(1)["kept_spike_threshold"]
        unit, of_samples = sigma, _levels(noise, values, sigma, threads)
        values, levels = at_distinct_sites(values, of_samples, rows, reach, threads)
    else:
        unit, levels = float(noise.sigma), None
    unit *= _share_left(samples, noise, plan, threads)

    few = _some_observed(excerpt, dtype)
    try:
        kept = _kept(grid, values, levels, Tolerance.of(y, unit, threads, few), few, threads)
    except _core.NotFinite:
        raise not_finite(y) from None
    refuse_swamping(y, kept, sigma, backend)
    limits = thresholds(grid.basis, sigma, math.prod(y.shape))
    return Record(Spline(grid.basis, kept, order), rulers, dtype, sigma, limits)
