"""The back end for arrays in memory, which runs the engine on each item whole."""

from besovfit import _core
from besovfit._data.arrays import Array, not_finite
from besovfit._data.output import Output, Result
from besovfit._data.samples import Samples
from besovfit._data.workers import Workers
from besovfit._denoise import engine, transforms
from besovfit._denoise.plan import Plan
from besovfit._noise import Noise, estimate
from besovfit._noise.excerpt import Excerpt


def fill(
    samples: Samples, noise: Noise | None, plan: Plan, result: Result, workers: Workers
) -> None:
    """Raises the core's NotFinite for infinite samples. An item that is all gaps gives NaN."""
    block = transforms.Block(samples.values, None if noise is None else noise.profile)
    excerpt = Excerpt.of(samples, block.profile, workers.threads)
    known = estimate.known(noise, excerpt, workers.threads)
    precision = engine.precision(samples.values.dtype, result.values.dtype)
    for transform in transforms.choose(excerpt, known, plan, precision):
        streams = transform.forward(block, result, workers)
        for stream in streams:
            engine.run(plan, stream, workers)
        transform.inverse(streams, block, result, workers)
        del streams, stream  # their memory is freed before the next transform takes as much


def smooth(
    samples: Samples, noise: Noise | None, plan: Plan, output: Output, workers: Workers
) -> Array:
    """A `pipeline.Smoother`."""
    layout = samples.layout
    target = output.target(samples, None if noise is None else noise.profile, workers.threads)
    try:
        fill(samples, noise, plan, Result(layout.arrange(target), output.finishing), workers)
    except _core.NotFinite:
        raise not_finite(samples.as_given(layout.restore(samples.values))) from None
    return target
