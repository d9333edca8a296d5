"""The engine on whole items in memory, between the transforms that they need."""

from besovfit._data.output import Result
from besovfit._data.workers import Workers
from besovfit._denoise import engine, transforms
from besovfit._denoise.plan import Plan
from besovfit._denoise.transforms import Block
from besovfit._noise.blind import Estimated
from besovfit._noise.excerpt import Excerpt


def fill(
    block: Block, excerpt: Excerpt, known: Estimated, plan: Plan, result: Result, workers: Workers
) -> None:
    precision = engine.precision(block.values.dtype, result.values.dtype)
    for transform in transforms.choose(excerpt, known, plan, precision):
        streams = transform.forward(block, result, workers)
        for stream in streams:
            engine.run(plan, stream, workers)
        transform.inverse(streams, block, result, workers)
        del streams, stream  # their memory is freed before the next transform takes as much
