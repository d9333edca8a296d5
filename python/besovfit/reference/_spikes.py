"""Spikes, which are taken out before the levels and may be put back afterwards."""

import functools
import itertools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from besovfit._data.arrays import Array, Shape
from besovfit.reference._levels import Method
from besovfit.reference._local import field_at_samples
from besovfit.reference._noise import ArrayNoise

SIDE = 3  # a sample is compared with this many on either side, and an end with one more


class Verdict(NamedTuple):
    base: Array  # the value that each sample stands out from
    excess: Array  # by how much its height passes the bar; zero if it does not


class Cleaned(NamedTuple):
    values: Array
    share: Array  # of each sample's height that was taken out

    def put_back(self, y: Array, estimate: Array) -> Array:
        """A spike moves as its cleaned sample did, but less so the more surely it is one, and only
        towards the estimate."""
        moved = y + (1 - self.share) * (estimate - self.values)
        between = moved.clip(np.minimum(y, estimate), np.maximum(y, estimate))
        return np.where(self.share > 0, between, estimate)


@dataclass(frozen=True)
class _Search:
    y: Array
    noise: ArrayNoise
    method: Method
    defers: bool = False  # whether there is another round for a sample to wait for

    @property
    def axes(self) -> list[int]:
        return [a for a, n in enumerate(self.y.shape) if n > SIDE + 1]

    def steps(self) -> list[Shape]:
        """To each neighbour, diagonal ones too."""
        choices = [(-1, 0, 1) if a in self.axes else (0,) for a in range(self.y.ndim)]
        return [step for step in itertools.product(*choices) if any(step)]

    def sigma(self, base: Array) -> Array:
        """Halfway down to the base, where a single photon is no spike."""
        noise = self.noise
        level = noise.unit if noise.sigma_map is None else noise.sigma_map
        variance = noise.variance_at((self.y + base) / 2) * field_at_samples(noise, self.y.shape)
        return np.asarray(level * np.sqrt(variance))

    def usual_step(self, axis: int) -> Array:
        """The lower median of the steps between the other samples within the reach of a tone."""
        reach = int(self.method.constants["tone_reach"])
        widths = [(reach, reach) if a == axis else (0, 0) for a in range(self.y.ndim)]
        steps = np.abs(np.diff(np.pad(self.y, widths, constant_values=np.nan), axis=axis))
        near = np.delete(sliding_window_view(steps, 2 * reach, axis), [reach - 1, reach], -1)
        middle = (np.isfinite(near).sum(-1, keepdims=True) - 1) // 2
        median: Array = np.nan_to_num(np.take_along_axis(np.sort(near), middle, -1)[..., 0])
        return median

    def along(
        self, axis: int, threshold: float, roughness_factor: float, allowance: float
    ) -> Verdict:
        y, constants, n = self.y, self.method.constants, self.y.shape[axis]
        reflected = np.pad(np.arange(n), SIDE + 1, mode="reflect")

        def at(steps: int) -> Array:
            """A gap takes the value that lies opposite."""
            near, opposite = (y.take(reflected[SIDE + 1 + k :][:n], axis) for k in (steps, -steps))
            return np.where(np.isnan(near), opposite, near)

        base = np.median([at(-2), at(-1), y, at(1), at(2)], axis=0)
        height, sigma = np.abs(y - base), self.sigma(base)
        # The larger step between neighbours, on the calmer side: a spike may lie beside an edge,
        # but peaks and tones are rough on both sides.
        sides = np.array([[at(sign * k) for k in range(1, SIDE + 1)] for sign in (-1, 1)])
        roughness = np.abs(np.diff(sides, axis=1)).max(axis=1).min(axis=0)
        # An end has one side only, and may be the steep part of a curve. It must also leave the
        # cubic through the next four samples.
        is_end = np.isin(np.indices(y.shape)[axis], (0, n - 1))
        roughness = np.where(is_end, np.maximum(roughness, np.abs(at(4) - at(3))), roughness)
        miss = np.abs(y - 4 * at(1) + 6 * at(2) - 4 * at(3) + at(4))
        limit = np.where(is_end, constants["end_spike_factor"] * miss - height, np.inf)
        if not self.method.keeps_spikes:  # a tone can be calm for a few samples
            factor = constants["derivative_tone_factor" if self.method.nu else "tone_factor"]
            roughness = np.maximum(roughness, factor * self.usual_step(axis))

        rough = (roughness - allowance * sigma).clip(min=0)
        excess = np.minimum(height - threshold * sigma - roughness_factor * rough, limit)
        if self.defers:  # a neighbour that stands out further the other way moves the median
            for k in -1, 1:
                other = (y - base).take(reflected[SIDE + 1 + k :][:n], axis)
                excess = np.where(-np.sign(y - base) * other > height, 0, excess)
        return Verdict(base, np.where((sigma > 0) & (excess > 0), excess, 0))

    def both(self, a: Verdict, b: Verdict) -> Verdict:
        """The lesser height and the lesser excess, if both are on the same side."""
        is_above = self.y > a.base
        base = np.where(is_above, np.maximum(a.base, b.base), np.minimum(a.base, b.base))
        return Verdict(base, np.minimum(a.excess, b.excess) * (is_above == (self.y > b.base)))

    def alone(self) -> Verdict:
        """Sharp along every axis, with no neighbour above half its height, as one on a line has."""
        y, method, constants = self.y, self.method, self.method.constants
        threshold = constants[f"{'kept' if method.keeps_spikes else 'removed'}_spike_threshold"]
        calm = constants[f"{'derivative' if method.nu else 'spike'}_roughness_allowance"]
        bar = threshold, constants["spike_roughness_factor"], calm
        each = (self.along(a, *bar) for a in self.axes)
        base, excess = functools.reduce(self.both, each)
        allowance = constants["derivative_neighbour_allowance"] if method.nu else 0
        level = (y + base) / 2 + np.sign(y - base) * allowance * self.sigma(base)
        padded = np.pad(y, 1, constant_values=np.nan)
        for step in self.steps():
            box = tuple(slice(1 + k, 1 + k + n) for k, n in zip(step, y.shape, strict=True))
            excess = np.fmin(excess, 2 * np.sign(y - base) * (level - padded[box]))
        return Verdict(base, excess.clip(min=0))

    def in_cluster(self) -> Verdict:
        """Sharp along all axes but one, and one of few connected samples that leave the base."""
        y, constants = self.y, self.method.constants
        names = "cluster_threshold", "cluster_roughness_factor", "spike_roughness_allowance"
        bar = [constants[name] for name in names]
        bases, excesses = np.array([self.along(a, *bar) for a in self.axes]).swapaxes(0, 1)
        order = np.argsort(excesses, axis=0, kind="stable")[len(self.axes) > 1 :]
        sharpest = (np.take_along_axis(each, order, 0) for each in (bases, excesses))
        base, excess = functools.reduce(self.both, map(Verdict, *sharpest))
        least = np.maximum(
            constants["cluster_member_threshold"] * self.sigma(base),
            constants["cluster_member_share"] * np.abs(y - base),
        )
        for seed in map(tuple, np.argwhere(excess > 0)):
            excess[seed] *= self.is_small(seed, np.abs(y - base[seed]) > least[seed])
        return Verdict(base, excess)

    def is_small(self, seed: Shape, is_member: Array) -> bool:
        members = [seed]
        for member in members:
            for other in map(tuple, np.add(member, self.steps())):
                is_inside = all(0 <= i < n for i, n in zip(other, self.y.shape, strict=True))
                if is_inside and is_member[other] and other not in members:
                    members.append(other)
            if len(members) > self.method.constants["largest_cluster"]:
                return False
        return True

    def cleaned(self, verdict: Verdict) -> Cleaned:
        height = np.where(verdict.excess > 0, self.y - verdict.base, 1)
        share = (self.method.constants["spike_ramp"] * verdict.excess / np.abs(height)).clip(max=1)
        return Cleaned(self.y - share * height, share)

    def without_outliers(self) -> Cleaned:
        alone, in_cluster = self.cleaned(self.alone()), self.cleaned(self.in_cluster())
        takes_more = np.abs(in_cluster.values - self.y) > np.abs(alone.values - self.y)
        return Cleaned(*np.where(takes_more, in_cluster, alone))


def taken_out(y: Array, noise: ArrayNoise, method: Method) -> Cleaned:
    search = _Search(y, noise, method)
    if noise.is_silent or not search.axes:
        return Cleaned(y, np.zeros(y.shape))
    if not method.removes_outliers:
        return search.cleaned(search.alone())
    # One spike can hide another, which shows once the first is gone.
    first = _Search(y, noise, method, defers=True).without_outliers()
    return _Search(first.values, noise, method).without_outliers()
