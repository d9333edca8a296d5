"""Estimating and removing the noise of arranged arrays: (batch..., channel, smoothed...)."""

import dataclasses
import math
from dataclasses import dataclass

import numpy as np

from besovfit import _blind, _channels, _checks, _engine, _sigma
from besovfit._checks import Array
from besovfit._engine import Method, Output
from besovfit._levels import Shape
from besovfit._noise import Noise


@dataclass(frozen=True)
class Arranged:
    samples: Array
    d: int  # smoothed axes
    has_channels: bool

    @property
    def items(self) -> Shape:
        return self.samples.shape[: -self.d]

    def findings(self, threads: int) -> _blind.Findings:
        parts = _checks.components(self.samples)
        return _blind.pooled([_blind.estimate(part, self.d, threads) for part in parts])


def estimate(data: Arranged, threads: int) -> Noise:
    noise = data.findings(threads).noise()
    if not data.has_channels or noise.correlation is None:
        return noise
    # Noise that is correlated in space has been through processing that mixes channels too.
    matrices = np.full(data.items + data.items[-1:], math.nan)
    sigma = np.zeros(data.items)
    lags = np.array(noise.correlation)
    for index in np.ndindex(data.items[:-1]):
        own, samples = noise[index], data.samples[index].real
        if own.correlation is None or own.gain.any():
            continue
        matrix = _channels.mixing(samples, own.sigma)
        if matrix is not None:
            found = _channels.component_noise(samples, matrix, own)
            matrices[index], sigma[index], lags[index] = matrix, found.sigma, found.correlation
    if np.isnan(matrices).all():
        return noise
    return dataclasses.replace(noise, _joint=(matrices, Noise(sigma, correlation=lags)))


def run(
    data: Arranged,
    result: Array,
    noise: Noise | Array | float | None,
    method: Method,
    output: Output,
) -> None:
    """Fills `result`, which is arranged as the samples are. The noise is estimated if None."""
    d, real = data.d, data.samples.real
    if data.has_channels:
        noise = estimate(data, output.threads) if noise is None else noise
        empty = _run_channels(
            data, result, Noise(noise) if isinstance(noise, float) else noise, method, output
        )
    else:
        empty, core_noise = 0, _core_noise(data, noise, output.threads)
        for samples, target in zip(
            _checks.components(data.samples), _checks.components(result), strict=True
        ):
            empty = _engine.run(samples, target, core_noise, method, output)
    if empty == math.prod(real.shape[:-d]):
        raise _checks.all_missing()


def _core_noise(
    data: Arranged, noise: Noise | Array | float | None, threads: int
) -> _engine.ItemNoise:
    """Plain white noise skips the making of a Noise, which is much of a small call."""
    real = data.samples.real
    if noise is None:
        findings = data.findings(threads)
        if findings.correlations or findings.table[..., _blind.GAIN].any():
            return _sigma.for_core(findings.noise(), real, data.d)
        return _engine.ItemNoise(_sigma.white_laws(findings.table[..., _blind.SIGMA], real, data.d))
    if isinstance(noise, float):
        return _engine.ItemNoise(_sigma.white_laws(np.array(noise), real, data.d))
    return _sigma.for_core(noise, real, data.d)


def _run_channels(
    data: Arranged, result: Array, noise: Noise | Array, method: Method, output: Output
) -> int:
    d, empty = data.d, 0
    joint = (
        noise._joint if isinstance(noise, Noise) and noise.shape[-1:] == data.items[-1:] else None
    )
    if isinstance(noise, Noise):
        fields = (np.broadcast_to(v, data.items) for v in (noise.sigma, noise.gain, noise.offset))
        noise = Noise(next(fields), next(fields), next(fields), noise.lags(data.items, d))
    for index in np.ndindex(data.items[:-1]):
        own, item = noise[index], data.samples[index]
        found: tuple[Array, Noise | None] | None = None
        if joint is not None:
            # A Noise with fewer batch axes than the data is shared along the rest.
            batch = joint[1].shape[:-1]
            at = tuple(i % n for i, n in zip(index[len(index) - len(batch) :], batch, strict=True))
            found = None if np.isnan(joint[0][at]).any() else (joint[0][at], joint[1][at])
        if found is None:
            matrix = _channels.mixing(item.real, _sigma.typical_level(own, item.real, d))
            found = None if matrix is None else (matrix, None)
        for samples, target in zip(
            _checks.components(item), _checks.components(result[index]), strict=True
        ):
            if found is None:
                missing = _engine.run(
                    samples, target, _sigma.for_core(own, samples, d), method, output
                )
            else:
                missing = _channels.run(samples, target, own, found, method, output)
        empty += missing
    return empty
