"""The back end for arrays in memory, which runs the engine on each item whole."""

import numpy as np

from besovfit import _core
from besovfit._data.arrays import Array, DType, not_finite
from besovfit._data.passes import Finishing
from besovfit._data.result import Result
from besovfit._data.samples import Samples
from besovfit._data.threads import Workers
from besovfit._denoise import engine, transforms
from besovfit._denoise.plan import Plan
from besovfit._noise import Noise
from besovfit._noise.excerpt import Excerpt


def fill(
    samples: Samples, noise: Noise | None, plan: Plan, result: Result, workers: Workers
) -> None:
    """Raises the core's NotFinite for infinite samples. An item that is all gaps gives NaN."""
    values, profile = samples.values, None if noise is None else noise.profile
    excerpt = Excerpt.of(samples, profile, workers.threads)
    precision = engine.precision(values.real.dtype, result.values.real.dtype)
    has_channels = samples.layout.has_channels
    for transform in transforms.choose(
        excerpt, noise, has_channels, plan, precision, workers.threads
    ):
        streams = transform.forward(values, profile, result, workers)
        for stream in streams:
            engine.run(plan, stream, workers)
        transform.inverse(streams, values, profile, result, workers)


def smooth(
    samples: Samples,
    noise: Noise | None,
    plan: Plan,
    finishing: Finishing,
    dtype: DType,
    workers: Workers,
    into: Array | None = None,
) -> Array:
    """As `pipeline.Smoother` says."""
    on_grid = samples.layout.restore(samples.values)
    result = np.empty(on_grid.shape, dtype) if into is None else into
    try:
        fill(samples, noise, plan, Result(samples.layout.arrange(result), finishing), workers)
    except _core.NotFinite:
        raise not_finite(samples.as_given(on_grid)) from None
    return result
