"""Joint denoising of channels: rotate to principal components, denoise those, rotate back.

Arrays here are real, with the axes (channel, smoothed...).
"""

import dataclasses
import math
from collections.abc import Iterator

import numpy as np

from besovfit import _checks, _correlation, _engine, _sigma
from besovfit._checks import Array
from besovfit._engine import Method, Output
from besovfit._noise import Noise

# Channels are rotated if some pair's local differences are correlated by this much. Below it the
# rotation gains nothing, and would carry one channel's features into the others.
LEAST_CORRELATION = 0.05
STEP = 8  # samples between those that are differenced, which is past most correlated noise


def mixing(samples: Array, levels: Array) -> Array | None:
    """The matrix that takes channels to components, whose noise is 1 if theirs is independent.

    A channel without noise is left out. None if the channels do not vary together.
    """
    noisy, d = np.flatnonzero(levels > 0), samples.ndim - 1
    if len(noisy) < 2:
        return None
    parts = []
    for axis in range(1, d + 1):
        step = min(STEP, samples.shape[axis] - 1)
        if step > 0:
            before = (slice(None),) * axis
            ends = (samples[(*before, part)] for part in (slice(step, None), slice(-step)))
            a, b = (
                np.asarray(_checks.subsample(end, d, 8192))[noisy].astype(float) for end in ends
            )
            parts.append((a - b).reshape(len(noisy), -1))
    differences = np.concatenate([np.empty((len(noisy), 0)), *parts], axis=1) / levels[noisy, None]
    differences = differences[:, np.isfinite(differences).all(axis=0)]
    count = differences.shape[1]
    if count < 4 * len(noisy):
        return None
    # Strong edges would otherwise decide alone, and they are not where noise does harm.
    differences /= np.sqrt(4 + (differences**2).mean(axis=0))
    moments = differences @ differences.T
    spread = np.sqrt(np.diag(moments)) + 1e-300
    correlation = np.triu(moments / spread / spread[:, None], 1)
    if np.abs(correlation).max() < LEAST_CORRELATION + 3 / math.sqrt(count):
        return None
    matrix = np.eye(len(levels))
    matrix[np.ix_(noisy, noisy)] = np.linalg.eigh(moments)[1][:, ::-1].T / levels[noisy]
    return matrix


def _pieces(samples: Array) -> Iterator[tuple[slice, ...]]:
    """Parts of an array of channels that fit in a cache."""
    axis = 1 + int(np.argmax(np.array(samples.shape[1:]) >= min(16, max(samples.shape[1:]))))
    step = max(1, 2**17 * samples.shape[axis] // samples.size)
    for start in range(0, samples.shape[axis], step):
        yield (slice(None),) * axis + (slice(start, start + step),)


def _rotate(matrix: Array, samples: Array, dtype: type) -> Array:
    flat: Array = samples.astype(dtype, order="C", copy=False).reshape(len(matrix), -1)
    with np.errstate(invalid="ignore", over="ignore"):  # the core reports what is not finite
        return np.asarray(matrix.astype(dtype) @ flat).reshape(samples.shape)


def components(matrix: Array, samples: Array, dtype: type) -> Array:
    result: Array = np.empty(samples.shape, dtype)
    for piece in _pieces(samples):
        result[piece] = _rotate(matrix, samples[piece], dtype)
    return result


def component_noise(samples: Array, matrix: Array, noise: Noise) -> Noise:
    """Blind: a camera's noise is shared between channels, and coarser in their differences."""
    leaves = np.stack([_correlation.gather_leaves(channel) for channel in samples])
    sigma, lags = np.sign(noise.sigma), np.array(noise.correlation)
    for k, own in enumerate(_rotate(matrix, leaves, np.float64)):
        found = _correlation.estimate(own, expected=True) if sigma[k] else None
        if found:
            sigma[k], lags[k] = found.typical, found.correlation
    return Noise(sigma, correlation=lags)


def _stated_component_noise(
    matrix: Array, samples: Array, noise: Noise | Array, threads: int
) -> _engine.ItemNoise:
    d, lags = samples.ndim - 1, None
    if isinstance(noise, Noise):
        lags = noise.lags(samples.shape[:1], d)
        if lags is not None:
            lags = np.tensordot((matrix != 0) / (matrix != 0).sum(axis=1, keepdims=True), lags, 1)
        if not np.any(noise.gain):
            sigma = np.broadcast_to(np.sign(noise.sigma), samples.shape[:1])
            return _engine.ItemNoise(_sigma.white_laws(sigma, samples, d), lags)
        # Each channel's variance follows its own signal, of which a quick estimate is enough.
        rough = np.empty(samples.shape, np.float32 if samples.dtype == np.float32 else float)
        _engine.run(
            samples,
            rough,
            _sigma.for_core(noise, samples, d),
            Method("fast", None),
            Output(threads, fill=True),
        )
        noise = np.moveaxis(noise.std(np.moveaxis(rough, 0, -1)), -1, 0)
    sigma_map = np.sqrt(components(matrix**2, np.nan_to_num(noise.astype(float)) ** 2, np.float32))
    return dataclasses.replace(_sigma.for_core(sigma_map, samples, d), correlations=lags)


def run(
    samples: Array,
    result: Array,
    noise: Noise | Array,
    joint: tuple[Array, Noise | None],
    method: Method,
    output: Output,
) -> int:
    """As `_engine.run`, with the mixing matrix and, if it is known, the components' noise."""
    (matrix, known), d = joint, samples.ndim - 1
    dtype, quiet = _engine.working_type(samples, result), Output(output.threads, fill=True)
    gaps = np.isnan(samples) if samples.dtype.kind == "f" and np.isnan(samples.min()) else None
    complete = samples
    if gaps is not None and (gaps != gaps[0]).any():
        # A gap in one channel must not spread to the others, so it is first filled from its own.
        complete = np.empty(samples.shape, dtype)
        _engine.run(
            samples,
            complete,
            _sigma.for_core(noise, samples, d),
            Method(method.effort, None),
            quiet,
        )
        np.copyto(complete, samples, where=~gaps | gaps.all(axis=0))
    rotated = components(matrix, complete, dtype)
    if known is None:
        core_noise = _stated_component_noise(matrix, samples, noise, output.threads)
    else:
        core_noise = _sigma.for_core(known, rotated, d)
    empty = _engine.run(
        rotated, rotated, core_noise, method, dataclasses.replace(quiet, progress=output.progress)
    )
    inverse = np.linalg.inv(matrix)
    for piece in _pieces(samples):
        values = _rotate(inverse, rotated[piece], dtype)
        if gaps is not None and not output.fill:
            values[gaps[piece]] = math.nan
        _engine.store(values, result[piece], output)
    return empty
