"""Faint spots, whose flux is spread over many terms of a leaf, none of which stands out.

The samples' misses of a smooth background are smoothed and thinned out, in a few ways. Where that
shows a lone peak, a Gaussian is fitted, and if this stands out it replaces the estimate round it.
Every condition is a ramp, so the result changes smoothly with the data.
"""

import functools
import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from besovfit._data.arrays import Array, Shape
from besovfit._denoise.rules import Constants
from besovfit.reference._local import field_at_samples
from besovfit.reference._noise import ArrayNoise
from besovfit.reference._weights import weighed

BINOMIAL = np.array([1, 4, 6, 4, 1]) / 16


def _ramp(x: Array | float, zero: float, one: float) -> Array:
    return np.asarray(np.clip((x - zero) / (one - zero), 0, 1))


def _fading(x: float, zero: float) -> float:
    return float(_ramp(x, zero, zero / 2))


def _halved(x: Array, axis: int) -> Array:
    """Smoothed, at the even indices. Beyond the borders there are zeros."""
    padded = np.pad(np.moveaxis(x, axis, -1), [(0, 0)] * (x.ndim - 1) + [(2, 2)])
    terms = [tap * padded[..., k : k + x.shape[axis] : 2] for k, tap in enumerate(BINOMIAL)]
    return np.asarray(np.moveaxis(np.sum(terms, axis=0), -1, axis))


def _over_lags(values: Array | None, along: Sequence[Array]) -> float:
    """The sum of values at each lag, either way, times a factor for the lag along each axis."""
    if values is None:
        return 1
    for factors in along:
        values = np.tensordot(values, np.where(np.arange(len(factors)), 2, 1) * factors, (0, 0))
    return float(values)


class Search(NamedTuple):
    """One shape and size of spot."""

    scale: int  # the number of halvings along each axis that it spreads along
    spreads: Array  # for each axis: False for that along which a flash lasts one sample

    @property
    def width(self) -> float:
        """The standard deviation of all the halvings' kernels together."""
        return math.sqrt((4**self.scale - 1) / 3)

    @property
    def white_variance(self) -> float:
        kernel = np.ones(1)
        for _ in range(self.scale):
            kernel = np.convolve(np.kron(kernel, [1, 0]), BINOMIAL)
        return float((kernel @ kernel) ** self.spreads.sum())


class Gaussian(NamedTuple):
    places: list[Array]  # the indices of its window along each axis
    centre: Array
    variances: Array

    def distances(self) -> Sequence[Array]:
        return np.ix_(*(x - c for x, c in zip(self.places, self.centre, strict=True)))

    def exponent(self) -> Array:
        terms = (x**2 / (2 * v) for x, v in zip(self.distances(), self.variances, strict=True))
        return np.asarray(functools.reduce(np.add, terms))

    def shape(self) -> Array:
        """Nearly exp(-exponent), and quicker for the core."""
        return np.asarray((1 - self.exponent() / 32).clip(min=0) ** 32)

    def moments(self, mass: Array, total: float) -> tuple[Array, Array]:
        """The mean from the centre and the variance, along each axis."""
        means, squares = (
            np.array([(mass * x**k).sum() for x in self.distances()]) / total for k in (1, 2)
        )
        return means, squares - means**2


class Misses(NamedTuple):
    """Of the background by each sample, in units of the typical noise."""

    miss: Array
    root: Array  # of the sample's precision; zero in a gap
    skew: Array  # the variance's slope with the signal

    @classmethod
    def of(cls, y: Array, background: Array, noise: ArrayNoise, constants: Constants) -> Self:
        samples, field = weighed(y, noise, constants), field_at_samples(noise, y.shape)
        gain = noise.gain / noise.unit
        least = constants["least_spot_counts"] * gain**2
        variance = field * np.maximum(noise.variance_at(background), least)
        variance += constants["rounding_variance"] * (noise.rounding / noise.unit) ** 2
        root = np.sqrt(samples.precision / variance.clip(min=constants["least_leaf_variance"]))
        beyond = (noise.direction * (background - noise.offset) / noise.unit).clip(min=0)
        skew = field * (gain + 2 * noise.direction * noise.speckle**2 * beyond)
        return cls((samples.values - background) / noise.unit, root, skew)

    def upright(self, spot: Gaussian, sign: float) -> "Misses":
        """On a spot's window, and negated for a dark one."""
        miss, root, skew = (each[np.ix_(*spot.places)] for each in self)
        return Misses(sign * miss, root, sign * skew)


@dataclass(frozen=True)
class Finder:
    noise: ArrayNoise
    constants: Constants
    shape: Shape  # of the array

    def _spreads(self) -> list[Array]:
        d = len(self.shape)
        return [*(np.arange(d) != a for a in range(d) if d >= 3), np.ones(d, bool)]

    def searches(self) -> list[Search]:
        """In the order in which their spots are laid over each other."""
        scales = range(int(self.constants["spot_scales"]), 0, -1)
        return [Search(scale, each) for scale in scales for each in self._spreads()]

    def _universal(self) -> float:
        """About the square of the largest of as many normal numbers as there are samples."""
        return 2 * math.log(math.prod(self.shape))

    def _threshold(self) -> float:
        least = self.constants["spot_threshold"] ** 2 + 2 * math.log(len(self._spreads()))
        return math.sqrt(max(least, self._universal() + self.constants["spot_universal_offset"]))

    def _limited(self, scores: Array) -> Array:
        """The heavier the tails, the less one sample may count, so that no few make a spot."""
        least, most = self.constants["least_spot_score"], self.constants["most_spot_score"]
        heaviness = self.noise.tails / self.constants["spot_score_kurtosis"]
        limit = least + (most - least) / (1 + heaviness)
        return np.asarray(scores.clip(-limit, limit))

    def _energy_deviation(self, count: int, variance: float) -> float:
        """Of a sum of squares of noise, each with this variance. Its level is itself in doubt."""
        doubt = self.constants["spot_noise_doubt"] * count
        return math.sqrt(max(count, 1) * variance + doubt**2)

    def _lags(self) -> list[Array]:
        correlation = self.noise.correlation
        return [] if correlation is None else [np.arange(n) for n in correlation.shape]

    def _colour(self, variances: Array) -> float:
        """The variance of the noise under a Gaussian, over that of white noise."""
        overlaps = [
            np.exp(-(k**2) / (4 * v)) for k, v in zip(self._lags(), variances, strict=False)
        ]
        return max(
            _over_lags(self.noise.correlation, overlaps), self.constants["least_spot_colour"]
        )

    def suspects(self, misses: Misses, search: Search) -> Iterator[tuple[Gaussian, float, float]]:
        """The peaks that have a quiet ring round them, each with its sign and its weight."""
        constants, step = self.constants, 2**search.scale
        variances = np.where(search.spreads, search.width, constants["least_spot_width"]) ** 2
        z = self._limited(misses.miss * misses.root)
        for _, axis in itertools.product(range(search.scale), np.flatnonzero(search.spreads)):
            z = _halved(z, int(axis))
        z /= math.sqrt(search.white_variance * self._colour(variances))

        reach = int(constants["quiet_ring_steps"]) + int(constants["spot_scales"]) - search.scale
        moves = np.abs(np.indices((2 * reach + 1,) * z.ndim) - reach)
        is_beside, is_ring = moves.sum(axis=0) == 1, moves.max(axis=0) > 1
        is_before_or_after = is_beside & moves[~search.spreads].any(axis=0)
        padded, is_inside = np.pad(z, reach), np.pad(np.ones(z.shape, bool), reach)
        allowance = constants["suspect_allowance"] * math.sqrt(search.spreads.sum())
        bar, ramp = self._threshold() - allowance, constants["suspect_ramp"]
        for at in np.argwhere(np.abs(z) > bar):
            sign, height = np.sign(z[tuple(at)]), abs(z[tuple(at)])
            near = tuple(slice(i, i + 2 * reach + 1) for i in at)
            around = sign * padded[near]
            tops = np.where(is_before_or_after, constants["flash_share"] * height, height + ramp)
            margin = min(height - bar, (tops - around)[is_beside].min())
            ring, within = (around[each & is_inside[near]] for each in (is_ring, ~is_ring))
            excess = (ring**2 - 1).sum() - constants["spot_tails"] * (within**2 - 1).sum()
            quiet = _fading(excess / self._energy_deviation(ring.size, 1), constants["quiet_ring"])
            if weight := float(_ramp(margin, 0, ramp)) * quiet:
                centre = at * np.where(search.spreads, step, 1)
                radii = search.spreads * (int(constants["spot_radius"]) * step + 1)
                ends = zip(centre - radii, centre + radii + 1, self.shape, strict=True)
                places = [np.arange(max(low, 0), min(high, n)) for low, high, n in ends]
                yield Gaussian(places, centre, variances), sign, weight

    def _weighted(self, misses: Misses, spot: Gaussian) -> tuple[Array, Array, float]:
        """The Gaussian over the noise, that times the scores, and its sum of squares."""
        shape = misses.root * spot.shape()
        square = max((shape**2).sum(), self.constants["least_observed"])
        return shape, shape * self._limited(misses.miss * misses.root), square

    def fitted(self, misses: Misses, start: Gaussian, search: Search) -> Gaussian:
        """Steps towards least squares, at which the scores and the Gaussian, each times the
        Gaussian, have the same mean and variance along every axis."""
        constants, spot, step = self.constants, start, 2**search.scale
        widths = constants["least_spot_width"], constants["most_spot_width"] * search.width
        for _ in range(int(constants["spot_steps"])):
            shape, product, square = self._weighted(misses, spot)
            mean, variance = spot.moments(product, max(product.sum(), math.sqrt(square)))
            own_mean, own_variance = spot.moments(shape**2, square)
            # Newton's factor is 2, and less for a narrow Gaussian between two samples.
            pace = spot.variances / np.maximum(own_variance, spot.variances / 2)
            centre = spot.centre + pace * (mean - own_mean)
            variances = spot.variances + constants["spot_pace"] * (variance - own_variance)
            spot = spot._replace(
                centre=centre.clip(start.centre - step, start.centre + step),
                variances=variances.clip(*np.square(widths)),
            )
        return spot

    def _skewness(self, misses: Misses, room: float) -> Array:
        """Of each sample. Whatever the law says, noise is skewed if the usual samples end closer
        behind the background than normal noise would."""
        constants = self.constants
        extreme = math.sqrt(self._universal()) - constants["noise_extreme_lag"]
        extremes = np.clip(room, 0, 1e12) / np.clip(extreme, 1, constants["most_noise_extreme"])
        bounded = constants["bounded_skewness"] * (1 - extremes * misses.root).clip(min=0)
        return np.asarray(np.maximum(misses.root * misses.skew, bounded))

    def significance(self, misses: Misses, spot: Gaussian, room: float) -> float:
        """As a normal deviate. A skewed sum is taken for a gamma variable, whose cube root is
        nearly normal (Wilson and Hilferty)."""
        shape, product, square = self._weighted(misses, spot)
        white = max(float(product.sum()), 0) / math.sqrt(square)
        skewness = (shape**3 * self._skewness(misses, room)).sum() / square**1.5
        root = math.cbrt(1 + skewness * white / 2)
        return 3 * white / (math.sqrt(self._colour(spot.variances)) * (1 + root + root**2))

    def prominence(self, z: float, spot: Gaussian, search: Search) -> float:
        """The weight for standing out. One that is too wide for its scale is left to the next."""
        constants = self.constants
        excess = z - self._threshold()
        weight = _ramp(excess, 0, constants["spot_ramp"]) * _fading(
            excess, constants["bright_spot"]
        )
        if search.scale < int(constants["spot_scales"]):
            widest = math.sqrt(spot.variances.max()) / search.width
            weight *= _ramp(widest, constants["most_spot_width"], constants["sure_spot_width"])
        return float(weight)

    def model(self, misses: Misses, spot: Gaussian) -> Array:
        """The multiple of the Gaussian and the constant that fit best. The constant takes back the
        flux that the background has already."""
        precision = misses.root**2
        shape = spot.shape() - np.average(spot.shape(), weights=precision)
        square = (precision * shape**2).sum() + self.constants["least_observed"]
        height = (precision * shape * misses.miss).sum() / square
        return np.asarray(np.average(misses.miss, weights=precision) + height * shape)

    def misfit(self, misses: Misses, model: Array) -> float:
        """The errors' excess of energy over noise, in its standard deviations."""
        added = (misses.skew * model).clip(min=0)  # the noise of the spot's own photons
        errors = (misses.miss - model) * misses.root / np.sqrt(1 + misses.root**2 * added)
        squares = None if self.noise.correlation is None else self.noise.correlation**2
        spread = _over_lags(squares, [np.ones(len(k)) for k in self._lags()])
        count = int(np.count_nonzero(misses.root))
        return float((self._limited(errors) ** 2).sum() - count) / self._energy_deviation(
            count, 2 * spread
        )

    def sharpened(self, misses: Misses, spot: Gaussian, model: Array, axis: int) -> Array:
        """A Gaussian would blur an onset. So where the errors jump from one slice to the next along
        an axis, each slice gets the height that fits it."""
        constants, is_axis = self.constants, np.arange(model.ndim) == axis
        shape = spot._replace(variances=np.where(is_axis, np.inf, spot.variances)).shape()
        others, weighted = tuple(np.flatnonzero(~is_axis)), misses.root**2 * shape
        precisions = (weighted * shape).sum(others) + constants["least_observed"]
        heights = (weighted * (misses.miss - model)).sum(others) / precisions
        jumps = np.diff(heights) ** 2 / (1 / precisions[1:] + 1 / precisions[:-1])
        colour = self._colour(np.where(is_axis, constants["least_spot_width"] ** 2, spot.variances))
        jump = math.sqrt(jumps.max(initial=0) / colour)
        share = _ramp(jump, constants["least_onset"], constants["sure_onset"])
        return np.asarray(model + share * np.expand_dims(heights, others) * shape)


def with_spots(
    estimate: Array,
    background: Array,
    y: Array,
    cleaned: Array,
    noise: ArrayNoise,
    constants: Constants,
) -> Array:
    """Suspects are sought in `y`, and tested on the `cleaned` samples, which have no spikes."""
    if noise.is_silent or y.ndim > constants["most_spot_axes"]:
        return estimate
    finder, result = Finder(noise, constants, y.shape), estimate.copy()
    screened, tested = (Misses.of(each, background, noise, constants) for each in (y, cleaned))
    edge, core = constants["spot_edge"] ** 2 / 2, constants["spot_core"] ** 2 / 2
    for search in finder.searches():
        for start, sign, lonely in finder.suspects(screened, search):
            misses, window = tested.upright(start, sign), np.ix_(*start.places)
            spot = finder.fitted(misses, start, search)
            room = (
                sign * (background[tuple(start.centre)] - noise.usual[int(sign < 0)]) / noise.unit
            )
            z = finder.significance(misses, spot, room)
            if weight := lonely * finder.prominence(z, spot, search):
                model = finder.model(misses, spot)
                weight *= _fading(finder.misfit(misses, model), constants["spot_misfit"])
                for axis in np.flatnonzero(search.spreads).tolist():
                    model = finder.sharpened(misses, spot, model, axis)
                # A spot whose core lies in a gap has been fitted to its rim.
                is_sure = misses.root > constants["spot_witness"] * misses.root.max()
                highest = np.abs(misses.miss[is_sure]).max()
                model = model.clip(*np.array([-1, 1]) * constants["spot_overshoot"] * highest)
                change = background[window] + sign * noise.unit * model - result[window]
                result[window] += weight * _ramp(spot.exponent(), edge, core) * change
    return result
