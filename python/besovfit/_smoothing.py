"""From the noise of an arranged array, (batch..., channel, smoothed...), to calls of the engine."""

import dataclasses
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from besovfit import _blind, _channels, _checks, _core, _engine, _ranges, _sigma
from besovfit._channels import Stabiliser
from besovfit._checks import Array
from besovfit._engine import ItemNoise, Method, Output
from besovfit._levels import Shape
from besovfit._noise import Components, Noise
from besovfit._ranges import usual_only
from besovfit._sample import FLAT, RANGE, SIGMA, Sample

# None is to be estimated, and an array is a sigma map.
Stated = Noise | float | Array | None
# Runs the engine on input k of a Group: (k, samples, result, noise, output).
Runner = Callable[[int, Array, Array, ItemNoise, Output], None]


def _rotatable(laws: Array) -> list[Array]:
    """The limits of each channel's usual and tame samples, narrowed so that none overflows in units
    of the noise, however small the data's own units are."""
    unit = laws[..., _engine.UNIT]
    with np.errstate(over="ignore"):
        reach = np.where(unit > 0, _channels.FARTHEST * unit, math.inf)[..., None]
    return [each.clip(-reach, reach) for each in _ranges.limits(laws[..., _engine.RANGE], unit)]


@dataclass(frozen=True)
class Joint:
    stabiliser: Stabiliser
    matrix: Array
    noise: ItemNoise  # of the components
    is_estimate: bool  # and no derivative

    def rotated(self, samples: Array, laws: Array, dtype: type) -> tuple[Array, Array | None]:
        """The components, and where some channel is unusual. There a rotation and its inverse would
        leave a huge sample's rounding in the other channels. Wild samples become gaps."""
        result: Array = np.empty(samples.shape, dtype)
        usual, tame = _rotatable(laws)
        unusual, each = None, tuple(range(1, samples.ndim))
        for piece in _channels.pieces(samples):
            values: Array = samples[piece].astype(dtype, order="C")
            extremes = np.stack([np.fmin.reduce(values, each), np.fmax.reduce(values, each)], -1)
            if np.isinf(extremes).any():
                raise _core.NotFinite
            if _ranges.beyond(extremes, usual).any():
                unusual = np.zeros(samples.shape[1:], bool) if unusual is None else unusual
                unusual[piece[1:]] = _ranges.beyond(values, usual).any(axis=0)
                values[_ranges.beyond(values, tame)] = math.nan
            result[piece] = _channels.multiply(self.matrix, self.stabiliser.forward(values))
        return result, unusual


@dataclass(frozen=True)
class Group:
    """The real or the imaginary part of some items, and how they are denoised."""

    index: Shape
    part: int
    noise: ItemNoise
    joint: Joint | None = None

    def noises(self) -> list[ItemNoise]:
        """Of each of the `inputs`."""
        return [self.noise] if self.joint is None else [self.noise, self.joint.noise]

    def of(self, array: Array) -> Array:
        return _checks.components(array[self.index])[self.part]

    def inputs(
        self, data: Array, sigma_map: Array | None, dtype: type
    ) -> tuple[list[tuple[Array, ItemNoise]], Array | None]:
        """The items as they are, and then their principal components if they are joint, with where
        some channel is unusual."""
        samples, noise = self.of(data), self.noise
        if sigma_map is not None:
            noise = dataclasses.replace(noise, sigma_map=sigma_map[self.index])
        if self.joint is None:
            return [(samples, noise)], None
        rotated, unusual = self.joint.rotated(samples, noise.laws, dtype)
        own = self.joint.noise
        if noise.sigma_map is not None:
            # In units of each channel's noise, whose square fits whatever the data's units are.
            units = noise.laws[..., _engine.UNIT]
            relative = np.nan_to_num(noise.sigma_map) / units.reshape(-1, *[1] * (samples.ndim - 1))
            variances = _channels.multiply(
                (self.joint.matrix * units) ** 2, relative.clip(0, 1e100) ** 2
            )
            own = dataclasses.replace(own, sigma_map=np.sqrt(variances))
        return [(samples, noise), (rotated, own)], unusual

    def finish(
        self,
        data: Array,
        sigma_map: Array | None,
        result: Array,
        output: Output,
        run: Runner,
        inner: Any = ...,
    ) -> None:
        """Fills its part of `result`, which lies over ``data[inner]``."""
        target = self.of(result)
        dtype = _engine.working_type(self.of(data), target)
        ((samples, noise), *rest), unusual = self.inputs(data, sigma_map, dtype)
        if self.joint is None:
            run(0, samples, target, noise, output)
            return

        (rotated, own), given = rest[0], samples[inner]
        gaps = np.isnan(given) if given.dtype.kind == "f" and np.isnan(given.min()) else None
        # Where only some channels are missing, or one is unusual, each is taken on its own.
        apart = np.zeros((), bool) if unusual is None else unusual[inner]
        apart = apart if gaps is None else apart | (gaps != gaps[0]).any(axis=0)
        filling, alone = Output(output.threads, fill=True), None
        if apart.any():
            alone = np.empty(target.shape, dtype)
            run(0, samples, alone, noise, filling)
        smooth = rotated if inner is ... else np.empty(target.shape, dtype)
        run(1, rotated, smooth, own, dataclasses.replace(filling, progress=output.progress))
        inverse = np.linalg.inv(self.joint.matrix)
        for piece in _channels.pieces(smooth):
            values = self.joint.stabiliser.backward(_channels.multiply(inverse, smooth[piece]))
            if self.joint.is_estimate:
                sigma = None if noise.sigma_map is None else noise.sigma_map[inner][piece]
                _hold(values, given[piece], noise.laws[..., _engine.FLAT], sigma)
            if alone is not None:
                np.copyto(values, alone[piece], where=apart[piece[1:]])
            if gaps is not None and not output.fill:
                values[gaps[piece]] = math.nan
            _engine.store(values, target[piece], output)


def _hold(values: Array, given: Array, flat: Array, sigma_map: Array | None) -> None:
    """What the core does for a lone item: samples at a flat value stay, and under a sigma map each
    stays within reach of its own noise."""
    for each in flat.T:
        if not np.isnan(each).all():
            np.copyto(values, given, where=given == each.reshape(-1, *[1] * (given.ndim - 1)))
    if sigma_map is not None:
        move = _core.farthest_move * sigma_map.astype(np.float64)
        np.fmin(np.fmax(values, given - move), given + move, out=values)


def estimate(sample: Sample, has_channels: bool, threads: int) -> Noise:
    noise = _blind.estimate(sample, threads, has_channels=has_channels).noise()
    if not has_channels:
        return noise
    # Channels may share their noise too, so that of their components is measured afresh.
    rotations, sigma = np.full(noise.shape + noise.shape[-1:], math.nan), np.zeros(noise.shape)
    lags = None if noise.correlation is None else np.array(noise.correlation)
    for index in np.ndindex(noise.shape[:-1]):
        own, item = noise[index], sample[index].components()[0]
        ranges, stabiliser = item.ranges(), Stabiliser.of(own, noise.shape[-1])
        leaves, levels = usual_only(item.leaves(), ranges), _sigma.typical_level(own, item, ranges)
        rotation = _channels.rotation(leaves, stabiliser, levels)
        if rotation is not None:
            matrix = _channels.whitening(rotation, stabiliser, levels)
            implied = _channels.implied_noise(matrix, levels, own.correlation)
            found = _channels.component_noise(leaves, stabiliser, matrix, implied)
            rotations[index], sigma[index] = rotation, found.sigma
            if lags is not None and found.correlation is not None:
                lags[index] = found.correlation
    components = Components(rotations, Noise(sigma, correlation=lags), noise.correlation)
    return dataclasses.replace(noise, _components=components)


def groups(
    sample: Sample,
    noise: Noise | float | Sample | None,
    has_channels: bool,
    method: Method,
    threads: int,
) -> list[Group]:
    """`noise` is None if it is to be estimated, and a Sample if it is a sigma map."""
    parts = sample.components()
    if not has_channels:
        stated: Noise | Sample | Array | float
        if noise is None:
            # Plain white noise skips the making of a Noise, which is much of a small call.
            found = _blind.estimate(sample, threads)
            stated = found.table[..., SIGMA] if found.is_white() else found.noise()
            if len(parts) == 1:
                ranges, flat = found.table[..., RANGE], found.table[..., FLAT]
                return [Group((), 0, _sigma.for_core(stated, sample, ranges, flat))]
        else:
            stated = noise
        return [
            Group((), k, _sigma.for_core(stated, part, part.ranges(threads)))
            for k, part in enumerate(parts)
        ]

    noise = estimate(sample, True, threads) if noise is None else noise
    if not isinstance(noise, Sample):
        noise = (noise if isinstance(noise, Noise) else Noise(noise)).broadcast(
            sample.items, len(sample.shape)
        )
    by_part, result = [part.ranges(threads) for part in parts], []
    for index in np.ndindex(sample.items[:-1]):
        own = noise[index]
        joint = _joint(parts[0][index], by_part[0][index], own, method)
        result += [
            Group(index, k, _sigma.for_core(own, part[index], by_part[k][index]), joint)
            for k, part in enumerate(parts)
        ]
    return result


def _joint(sample: Sample, ranges: Array, noise: Noise | Sample, method: Method) -> Joint | None:
    law = noise if isinstance(noise, Noise) else None
    stabiliser = Stabiliser.of(law, sample.items[0])
    if method.nu and stabiliser.gains.any():
        return None  # the square root does not commute with a derivative
    levels = _sigma.typical_level(noise, sample, ranges)
    known = None if law is None else law._components
    if known and np.isnan(known.rotation).any():
        return None
    if known and np.array_equal(known.rotation.any(axis=0), levels > 0):
        matrix, own = _channels.whitening(known.rotation, stabiliser, levels), known.noise
    else:
        rotation = _channels.rotation(usual_only(sample.leaves(), ranges), stabiliser, levels)
        if rotation is None:
            return None
        matrix = _channels.whitening(rotation, stabiliser, levels)
        own = _channels.implied_noise(matrix, levels, None if law is None else law.correlation)
    # Components have no wild samples left, and their noise is 1 or none.
    noises = _sigma.for_core(own, sample, np.broadcast_to(_ranges.UNKNOWN, ranges.shape))
    noises.laws[..., _engine.LEAST] = np.where(levels > 0, 1e-6, _sigma.negligible(sample, ranges))
    return Joint(stabiliser, matrix, noises, not method.nu)


def run(
    data: Array,
    d: int,
    has_channels: bool,
    result: Array,
    noise: Stated,
    method: Method,
    output: Output,
) -> None:
    """Fills `result`, which is arranged as the data are. An empty item gives NaN."""
    sigma_map = noise if isinstance(noise, np.ndarray) else None
    if sigma_map is not None:
        _sigma.check_map(sigma_map, data)
    stated = Sample.of_map(noise, data, d) if isinstance(noise, np.ndarray) else noise

    def engine(_: int, samples: Array, target: Array, own: ItemNoise, settings: Output) -> None:
        _engine.run(samples, target, own, method, settings)

    for group in groups(Sample.of(data, d), stated, has_channels, method, output.threads):
        group.finish(data, sigma_map, result, output, engine)
