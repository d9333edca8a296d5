"""Decides whether low rank along an axis beats the engine alone, by trying both on a few boxes.

If z is a further draw of the noise, y + a z and y - z / a have independent noises. So an estimate
from the first can be scored against the second, without knowing the truth.
"""

import dataclasses
import math
import operator
from collections.abc import Iterator

import numpy as np

from besovfit._data.arrays import Array, floating_type, real_parts
from besovfit._data.output import Result
from besovfit._data.workers import Workers
from besovfit._denoise import plain
from besovfit._denoise.sharing.probes import spread
from besovfit._denoise.sharing.stack import Stack
from besovfit._denoise.transforms import Block
from besovfit._noise.blind import Estimated
from besovfit._noise.excerpt import Excerpt
from besovfit._noise.model import unchecked, with_profile

ADDED = 0.5  # a: the noise rises by an eighth, and the score's is a little over twice the data's
# A box is one patch wide. It has this share of the samples, within these numbers of items.
SHARE, ITEMS = 1 / 128, (64, 512)
# Boxes are tried until their score is so many standard errors from zero, or there are so many.
DECISIVE, MOST_BOXES = 4, 12
# Low rank works in single precision, so the samples may span at most so many standard deviations.
WIDEST_RANGE = 1e5

Box = tuple[slice, ...]


def _boxes(stack: Stack) -> Iterator[Box]:
    shape, patch, _ = stack.patches
    items = int(np.clip(SHARE * math.prod(shape) / math.prod(patch[2:]), *ITEMS))
    size = list(patch)
    size[stack.axis is not None] = min(items, patch[stack.axis is not None])
    count = min(MOST_BOXES, math.ceil(math.prod(shape) / math.prod(size) / 2))
    free = [a for a, n in enumerate(shape) if n > size[a]]
    for point in spread(count, len(free) or 1):
        starts = [0] * len(shape)
        for a, fraction in zip(free, point, strict=False):
            starts[a] = round(fraction * (shape[a] - size[a]))
        yield stack.outward([slice(a, a + n) for a, n in zip(starts, size, strict=True)])


def _on_box(stack: Stack, box: Box) -> Stack:
    """Its field is taken for constant there."""
    noise, strength = stack.noise[box[0]], stack.plan.strength
    if noise.field is not None:
        along = zip(box[1:], noise.field.shape[1:], stack.plan.shape, strict=True)
        cells = (slice(at.start * k // n, -(-at.stop * k // n)) for at, k, n in along)
        strength *= math.sqrt(np.square(noise.field[:, *cells]).mean())
    shape = tuple(at.stop - at.start for at in box[1:])
    return Stack(
        stack.axis,
        unchecked(**vars(noise) | {"field": None}),
        [each[box[0]] for each in stack.magnitudes],
        stack.plan._replace(shape=shape, strength=strength),
    )


def _draw(stack: Stack, random: np.random.Generator) -> Array:
    """Noise of level 1 with the stack's correlation, which does not depend on where its axis is."""
    white = np.empty(stack.shape, np.float32)
    stack.arranged(white)[...] = random.standard_normal(stack.patches.shape, np.float32)
    if stack.noise.correlation is None:
        return white
    spectrum = stack.noise.correlation.mean(axis=0)
    for n in stack.plan.shape:
        lags = np.arange(len(spectrum))
        cosines = np.cos(2 * np.pi * np.outer(lags, np.arange(n) / n)) * (1 + (lags > 0))[:, None]
        spectrum = np.tensordot(spectrum, cosines, (0, 0))
    axes = range(1, white.ndim)
    root = np.sqrt(np.maximum(spectrum, 0), dtype=np.float32)
    return np.asarray(np.fft.ifftn(np.fft.fftn(white, axes=axes) * root, axes=axes).real)


def _savings(stack: Stack, block: Block, random: np.random.Generator) -> Array:
    """For each observed sample, an estimate of the variance that low rank saves, over the noise's."""
    values, profile = block
    d, strength = len(stack.plan.shape), stack.plan.strength
    noise = dataclasses.replace(with_profile(stack.noise, profile), item_axes=(0,))
    added = np.zeros(values.shape, floating_type(values))
    for part in real_parts(added):
        part[...] = strength * np.nan_to_num(noise.map(values, threads=1)) * _draw(stack, random)
    noisier = Block(values + ADDED * added, profile)
    plan = stack.plan._replace(strength=strength * math.hypot(1, ADDED))
    shared, alone = np.empty((2, *values.shape), added.dtype)
    dataclasses.replace(stack, plan=plan).fill(noisier, None, Result(shared), Workers())
    has_colours = stack.axis is not None and len(values) > 1
    excerpt = Excerpt(plan.shape, noisier.values, has_channels=has_colours)
    known = Estimated(stack.noise, stack.magnitudes)
    plain.fill(noisier, excerpt, known, plan, Result(alone), Workers())

    levels = strength * stack.magnitudes[0]["noise"].reshape(-1, *[1] * d)
    with np.errstate(all="ignore"):
        check = values - added / ADDED
        apart, errors = (alone - shared) / levels, ((alone - check) + (shared - check)) / levels
        savings = (apart * errors.conj()).real
    return np.asarray(savings[np.isfinite(savings)])


def _saving(stack: Stack, block: Block) -> tuple[float, float]:
    """The mean, and its standard error."""
    random, count, total, squares = np.random.default_rng(0), 0, 0.0, 0.0
    for box in _boxes(stack):
        part = block.mapped(operator.itemgetter(box)).mapped(np.asarray)
        savings = _savings(_on_box(stack, box), part, random)
        count, total, squares = (
            count + savings.size,
            total + savings.sum(),
            squares + np.square(savings).sum(),
        )
        if abs(total) > DECISIVE * math.sqrt(squares):
            break
    return total / max(count, 1), math.sqrt(squares) / max(count, 1)


def _suits(stack: Stack) -> bool:
    levels = stack.plan.strength * stack.magnitudes[0]["noise"]
    for ranges in (each["range"] for each in stack.magnitudes):
        span = ranges["high"] / WIDEST_RANGE - ranges["low"] / WIDEST_RANGE
        if np.any((span > levels) & (levels > 0) & np.isfinite(span)):
            return False
    return bool(levels.any())


def winner(stacks: list[Stack], block: Block) -> Stack | None:
    """Of the ways to take one block, which may be lazy. Channels were stated to share, and have the
    benefit of the doubt."""
    best, most = None, 0.0
    for stack in filter(_suits, stacks):
        saving, error = _saving(stack, block)
        if (saving := saving + (DECISIVE * error if stack.axis is None else -error)) > most:
            best, most = stack, saving
    return best
