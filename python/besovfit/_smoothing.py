"""From the noise of an arranged array, (batch..., channel, smoothed...), to calls of the engine."""

import dataclasses
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from besovfit import _blind, _channels, _checks, _engine, _sigma
from besovfit._channels import Stabiliser
from besovfit._checks import Array
from besovfit._engine import ItemNoise, Method, Output
from besovfit._levels import Shape
from besovfit._noise import Noise
from besovfit._sample import Sample

# None is to be estimated, and an array is a sigma map.
Stated = Noise | float | Array | None
# Runs the engine on input k of a Group: (k, samples, result, noise, output) -> items left empty.
Runner = Callable[[int, Array, Array, ItemNoise, Output], int]


@dataclass(frozen=True)
class Joint:
    stabiliser: Stabiliser
    matrix: Array
    noise: ItemNoise  # of the components
    flat: list[Array]  # values, one for each channel, that samples keep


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
    ) -> list[tuple[Array, ItemNoise]]:
        """The items as they are, and then their principal components if they are joint."""
        samples, noise = self.of(data), self.noise
        if sigma_map is not None:
            noise = dataclasses.replace(
                noise, sigma_map=_sigma.checked_map(sigma_map[self.index], samples)
            )
        if self.joint is None:
            return [(samples, noise)]
        rotated: Array = np.empty(samples.shape, dtype)
        own = self.joint.noise
        for piece in _channels.pieces(samples):
            stable = self.joint.stabiliser.forward(samples[piece], dtype)
            if samples.dtype.kind == "f" and np.isinf(stable).any():
                raise _checks.not_finite(samples, is_whole=False)
            rotated[piece] = _channels.multiply(self.joint.matrix, stable)
        if noise.sigma_map is not None:
            variances = np.nan_to_num(noise.sigma_map.astype(np.float64)) ** 2
            own = dataclasses.replace(
                own, sigma_map=np.sqrt(_channels.multiply(self.joint.matrix**2, variances))
            )
        return [(samples, noise), (rotated, own)]

    def finish(
        self,
        data: Array,
        sigma_map: Array | None,
        result: Array,
        output: Output,
        run: Runner,
        inner: Any = ...,
    ) -> int:
        """Fills its part of `result`, which lies over ``data[inner]``."""
        target = self.of(result)
        dtype = _engine.working_type(self.of(data), target)
        (samples, noise), *rest = self.inputs(data, sigma_map, dtype)
        if self.joint is None:
            return run(0, samples, target, noise, output)

        (rotated, own), given = rest[0], samples[inner]
        gaps = np.isnan(given) if given.dtype.kind == "f" and np.isnan(given.min()) else None
        filling, alone = Output(output.threads, fill=True), None
        if gaps is not None and (gaps != gaps[0]).any():
            # Where only some channels are missing, each is taken on its own.
            alone = np.empty(target.shape, dtype)
            run(0, samples, alone, noise, filling)
        smooth = rotated if inner is ... else np.empty(target.shape, dtype)
        empty = run(1, rotated, smooth, own, dataclasses.replace(filling, progress=output.progress))
        inverse = np.linalg.inv(self.joint.matrix)
        for piece in _channels.pieces(smooth):
            values = self.joint.stabiliser.backward(_channels.multiply(inverse, smooth[piece]))
            if gaps is not None and alone is not None:
                np.copyto(values, alone[piece], where=(gaps[piece] != gaps[piece][0]).any(axis=0))
            for flat in self.joint.flat:
                np.copyto(
                    values,
                    given[piece],
                    where=given[piece] == flat.reshape(-1, *[1] * (given.ndim - 1)),
                )
            if gaps is not None and not output.fill:
                values[gaps[piece]] = math.nan
            _engine.store(values, target[piece], output)
        return empty


def estimate(sample: Sample, has_channels: bool, threads: int) -> Noise:
    noise = _blind.estimate(sample, threads, has_channels=has_channels).noise()
    if not has_channels:
        return noise
    # Channels may share their noise too, so that of their components is measured afresh.
    matrices, sigma = np.full(noise.shape + noise.shape[-1:], math.nan), np.zeros(noise.shape)
    lags = None if noise.correlation is None else np.array(noise.correlation)
    for index in np.ndindex(noise.shape[:-1]):
        own, item = noise[index], sample[index].components()[0]
        leaves, stabiliser = item.leaves(), Stabiliser.of(own, noise.shape[-1])
        levels = _sigma.typical_level(own, item)
        matrix = _channels.mixing(leaves, stabiliser, levels)
        if matrix is not None:
            implied = _channels.implied_noise(matrix, levels, own.correlation)
            found = _channels.component_noise(leaves, stabiliser, matrix, implied)
            matrices[index], sigma[index] = matrix, found.sigma
            if lags is not None and found.correlation is not None:
                lags[index] = found.correlation
    return dataclasses.replace(noise, _joint=(matrices, Noise(sigma, correlation=lags)))


def groups(
    sample: Sample,
    noise: Noise | float | Sample | None,
    has_channels: bool,
    method: Method,
    threads: int,
) -> list[Group]:
    """`noise` is None if it is to be estimated, and a Sample if it is a sigma map."""
    real, *imaginary = sample.components()
    parts = range(1 + len(imaginary))
    if not has_channels:
        if noise is None:
            # Plain white noise skips the making of a Noise, which is much of a small call.
            found = _blind.estimate(sample, threads)
            own = _sigma.for_core(
                found.table[..., _blind.SIGMA] if found.is_white() else found.noise(),
                real,
                found.table[..., _blind.FLAT],
            )
        else:
            own = _sigma.for_core(noise, real)
        return [Group((), part, own) for part in parts]

    noise = estimate(sample, True, threads) if noise is None else noise
    if not isinstance(noise, Sample):
        noise = (noise if isinstance(noise, Noise) else Noise(noise)).broadcast(
            sample.items, len(sample.shape)
        )
    result = []
    for index in np.ndindex(sample.items[:-1]):
        joint = _joint(real[index], noise[index], method)
        result += [
            Group(index, part, _sigma.for_core(noise[index], real[index]), joint) for part in parts
        ]
    return result


def _joint(sample: Sample, noise: Noise | Sample, method: Method) -> Joint | None:
    law = noise if isinstance(noise, Noise) else None
    stabiliser = Stabiliser.of(law, sample.items[0])
    if method.nu and stabiliser.gains.any():
        return None  # the square root does not commute with a derivative
    if law is not None and law._joint is not None:
        matrix, own = law._joint
        if np.isnan(matrix).any():
            return None
    else:
        levels = _sigma.typical_level(noise, sample)
        found = _channels.mixing(sample.leaves(), stabiliser, levels)
        if found is None:
            return None
        matrix, own = (
            found,
            _channels.implied_noise(found, levels, None if law is None else law.correlation),
        )
    flat: Any = [] if law is None or law._flat is None or method.nu else law._flat.T
    return Joint(
        stabiliser, matrix, _sigma.for_core(own, sample), [v for v in flat if not np.isnan(v).all()]
    )


def run(
    data: Array,
    d: int,
    has_channels: bool,
    result: Array,
    noise: Stated,
    method: Method,
    output: Output,
) -> bool:
    """Fills `result`, which is arranged as the data are. False if nothing at all was observed."""
    sigma_map = noise if isinstance(noise, np.ndarray) else None
    stated = Sample.of(noise, d) if isinstance(noise, np.ndarray) else noise

    def engine(_: int, samples: Array, target: Array, own: ItemNoise, settings: Output) -> int:
        return _engine.run(samples, target, own, method, settings)

    observed = False
    for group in groups(Sample.of(data, d), stated, has_channels, method, output.threads):
        observed |= (
            group.finish(data, sigma_map, result, output, engine) < group.noise.laws[..., 0].size
        )
    return observed
