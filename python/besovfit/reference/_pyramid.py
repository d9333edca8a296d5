"""One array: up through the levels by cell means, and down again, refining each from its parent."""

import math
from dataclasses import dataclass, field

import numpy as np

from besovfit._data.arrays import Array
from besovfit.reference import _levels as maps
from besovfit.reference import _local as local
from besovfit.reference import _smoother as smoother
from besovfit.reference import _spikes as spikes
from besovfit.reference import _weights as weights
from besovfit.reference._arrays import library, separable, take
from besovfit.reference._leaves import Fields, Refinement
from besovfit.reference._levels import Level, Method
from besovfit.reference._noise import ArrayNoise, term_variances
from besovfit.reference._plane import plane
from besovfit.reference._spots import with_spots


def _typical_deviation(noise: ArrayNoise, level: Level, method: Method) -> float:
    """Of a leaf's coefficients, in the data's units."""
    return noise.unit * level.noise_share * math.sqrt(term_variances(noise, level, method).mean())


def _parent_squares(
    parent: Array, levels: list[Level], level: Level, method: Method, noise: ArrayNoise
) -> tuple[Array, Array]:
    """What the parent says of each place, over its noise: the sums over the coarsened axes of its
    squared differences of high and of first order, averaged over a few cells."""
    if level.is_top:
        ones, constants = library(parent).ones_like(parent), method.constants
        return ones * constants["top_roughness"], ones * constants["top_slope"]
    scaled = parent / _typical_deviation(noise, levels[level.number + 1], method)

    def mean_square(order: int) -> Array:
        squares = [
            maps.difference(axis.cells, order).along(scaled, a) ** 2
            for a, axis in enumerate(level.axes, -len(level.axes))
            if axis.factor > 1
        ]
        blurs = [maps.blur(axis.cells, method.geometry.blur) for axis in level.axes]
        return separable(sum(squares[1:], squares[0]), blurs)

    return mean_square(method.orders.roughness), mean_square(1)


def _refinement(
    parent: Array, levels: list[Level], level: Level, method: Method, noise: ArrayNoise
) -> Refinement:
    roughness, slope = _parent_squares(parent, levels, level, method, noise)
    if noise.field is None and not noise.tails and not noise.rounding:
        return Refinement(level, method, noise, roughness, slope)
    above = level if level.is_top else levels[level.number + 1]
    added = local.added(noise, slope * _typical_deviation(noise, above, method) ** 2, level, method)
    factor = local.factor(noise, levels, level, method)
    return Refinement(level, method, noise, roughness, slope, (factor, added))


@dataclass
class Estimates:
    """Of the levels, as they are found from the top down."""

    levels: list[Level]
    method: Method
    noise: ArrayNoise
    by_level: list[Array]  # and last, the top's parent
    # For the level on which a signal is tried as one smooth curve: the leaves' estimate, and that.
    curves: dict[int, tuple[Array, smoother.Curve]] = field(default_factory=dict)

    def variances(self, level: Level, estimate: Array, parent: Array) -> Array:
        """At each sample, over the typical one."""
        variance = self.noise.variance_at(estimate) * np.ones(level.shape)
        if of_cells := _refinement(parent, self.levels, level, self.method, self.noise).local:
            cells = [axis.nearest_cells() for axis in level.axes]
            variance = variance * take(of_cells[0], cells) + take(of_cells[1], cells)
        return np.asarray(variance)

    def add(self, level: Level, estimate: Array, samples: Array, precisions: Array) -> None:
        """The next finer level's, given what its leaves make of it."""
        method, noise = self.method, self.noise
        is_bound = noise.is_silent or (noise.speckle and level.number == 0)  # to single samples
        limit = smoother.LEAST_SAMPLES * method.geometry.factors[0]
        is_due = level.number == next(each.number for each in self.levels if each.shape[0] < limit)
        if method.orders.smooths_whole and is_due and not is_bound:
            # The curve's terms are slow, so their noise is that of a leaf's mean.
            of_mean = term_variances(noise, level, method).flat[0]
            variances = self.variances(level, estimate, self.by_level[0])
            variances *= of_mean * (noise.unit * level.noise_share) ** 2
            width, (nu,) = level.axes[0].width, method.nu or (0,)
            curve = smoother.curve(
                samples, precisions, variances, estimate, width, nu, method.constants
            )
            self.curves[level.number] = estimate, curve
            estimate = estimate + curve.share * (curve.values - estimate)
        self.by_level.insert(0, estimate)


def even_estimates(y: Array, levels: list[Level], method: Method, noise: ArrayNoise) -> Estimates:
    """Where all samples count alike."""
    samples = [y]
    for level in levels[:-1]:
        samples.append(separable(samples[-1], [maps.cell_means(axis) for axis in level.axes]))

    estimates = Estimates(levels, method, noise, [samples[-1]])  # the top is its own parent
    for level in reversed(levels):
        parent, unit = estimates.by_level[0], noise.unit * level.noise_share
        prediction = separable(parent, maps.prediction(level, method))
        ones = library(y).ones_like(prediction)
        fields = Fields((samples[level.number] - prediction) / unit, prediction / unit, ones, ones)
        detail = _refinement(parent, levels, level, method, noise).detail(fields, imputes=False)
        estimates.add(level, prediction + unit * detail, samples[level.number], ones)
    return estimates


def weighted_estimates(
    y: Array, levels: list[Level], method: Method, noise: ArrayNoise
) -> Estimates:
    """The same with gaps or a sigma map. It has values in the gaps too."""
    samples = [weights.weighed(y, noise, method.constants)]
    for level in levels:
        samples.append(weights.coarsened(samples[-1], level))

    estimates = Estimates(levels, method, noise, [plane(samples, levels, method.constants)])
    for level in reversed(levels):
        parent, unit = estimates.by_level[0], noise.unit * level.noise_share
        fine, coarse = samples[level.number : level.number + 2]
        prediction = separable(parent, maps.prediction(level, method))
        centred = weights.centred(fine, parent, prediction, unit, level, method)
        miss = (centred - prediction) / unit
        trust, variance = weights.trust_and_variance(
            fine.precision, coarse.precision, miss, level, noise, method.constants
        )
        fields = Fields(trust * miss, prediction / unit, trust, variance)
        detail = _refinement(parent, levels, level, method, noise).detail(fields, imputes=True)
        estimates.add(level, prediction + unit * detail, centred, fine.precision)
    return estimates


def _differentiated(estimate: Array, level: Level, method: Method) -> tuple[Array, float]:
    """Per sample of level 0; and the size there of one step per sample of this level."""
    scale = 1.0
    for a, (axis, nu) in enumerate(zip(level.axes, method.nu or (), strict=True)):
        if nu:
            stencil = maps.central_difference(level, method, a, nu)
            estimate, scale = stencil.along(estimate, a), scale / axis.width**nu
    return estimate * scale, scale


def _derivative(
    estimates: Estimates, levels: list[Level], method: Method, noise: ArrayNoise
) -> Array:
    """One more difference from the parent to be shrunk. Differencing a level's estimate magnifies
    its every wrinkle, so the parent's derivative stands wherever the two differ by little."""
    for level in reversed(levels):
        estimate, parent = estimates.by_level[level.number : level.number + 2]
        estimate, curve = estimates.curves.get(level.number, (estimate, None))
        direct, scale = _differentiated(estimate, level, method)
        if level.is_top:
            result = direct
        else:
            inherited = separable(result, maps.prediction(level, method))
            variance = estimates.variances(level, estimate, parent)
            deviation = scale * _typical_deviation(noise, level, method) * np.sqrt(variance)
            threshold = method.constants["derivative_threshold"] * deviation
            change = direct - inherited
            kept = np.abs(change) > threshold  # by the non-negative garrote
            result = np.where(kept, direct - threshold**2 / np.where(kept, change, 1), inherited)
        if curve:
            result = result + curve.share * (curve.derivative - result)
    return result


def _background(estimates: list[Array], levels: list[Level], method: Method) -> Array:
    """Level 0 as it is predicted by the first level that the core holds whole."""
    sizes = [math.prod(level.shape) for level in levels]
    coarse = sum(size * method.constants["stored_ratio"] > sizes[0] for size in sizes)
    background = estimates[coarse]
    for level in reversed(levels[:coarse]):
        background = separable(background, maps.prediction(level, method))
    return background


def solve(y: Array, method: Method, noise: ArrayNoise) -> Array:
    """The estimate, or its derivative per sample, in the gaps too. NaN if nothing was observed."""
    if np.isnan(y).all():
        return y.copy()
    levels, noise = maps.ladder(y.shape, method), noise.as_assumed(method)
    cleaned = spikes.taken_out(y, noise, method)
    is_even = noise.sigma_map is None and not np.isnan(y).any()
    estimates_of = even_estimates if is_even else weighted_estimates
    estimates = estimates_of(cleaned.values, levels, method, noise)
    if method.nu:
        return _derivative(estimates, levels, method, noise)
    background = _background(estimates.by_level, levels, method)
    estimate = with_spots(
        estimates.by_level[0], background, y, cleaned.values, noise, method.constants
    )
    estimate = within_reach(estimate, cleaned.values, noise, method)
    return cleaned.put_back(y, estimate) if method.keeps_spikes else estimate


def within_reach(estimate: Array, y: Array, noise: ArrayNoise, method: Method) -> Array:
    """Keeps each sample within reach of its own noise, which may be less than that of its leaf.
    With speckle, no estimate passes both its sample and the quiet end of the usual ones."""
    if noise.speckle and noise.direction > 0:
        return np.asarray(np.maximum(estimate, np.fmin(y, noise.usual[0])))
    if noise.speckle:
        return np.asarray(np.minimum(estimate, np.fmax(y, noise.usual[1])))
    if noise.sigma_map is None and not noise.is_silent:
        return estimate
    reach = 0 if noise.sigma_map is None else method.constants["farthest_move"] * noise.sigma_map
    return np.where(np.isnan(y), estimate, estimate.clip(y - reach, y + reach))
