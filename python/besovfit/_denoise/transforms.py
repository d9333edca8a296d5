"""From the noise of an arranged array, (batch..., channel, smoothed...), to calls of the engine."""

import dataclasses
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from besovfit._data.arrays import Array, Shape, real_parts
from besovfit._denoise import engine as _engine
from besovfit._denoise import joint as _joint
from besovfit._denoise.engine import ItemNoise, Method, Output
from besovfit._denoise.joint import Joint
from besovfit._noise import blind as _blind
from besovfit._noise import channels as _channels
from besovfit._noise import stated as _sigma
from besovfit._noise.channels import Stabiliser
from besovfit._noise.excerpt import FLAT, RANGE, SIGMA, Sample
from besovfit._noise.model import Components, Noise
from besovfit._noise.ranges import usual_only

# None is to be estimated, and an array is a sigma map.
Stated = Noise | float | Array | None
# Runs the engine on input k of a Group: (k, samples, result, noise, output).
Runner = Callable[[int, Array, Array, ItemNoise, Output], None]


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
        return real_parts(array[self.index])[self.part]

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
                _joint.hold(values, given[piece], noise.laws[..., _engine.FLAT], sigma)
            if alone is not None:
                np.copyto(values, alone[piece], where=apart[piece[1:]])
            if gaps is not None and not output.fill:
                values[gaps[piece]] = math.nan
            _engine.store(values, target[piece], output)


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
        joint = _joint.of(parts[0][index], by_part[0][index], own, method)
        result += [
            Group(index, k, _sigma.for_core(own, part[index], by_part[k][index]), joint)
            for k, part in enumerate(parts)
        ]
    return result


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
