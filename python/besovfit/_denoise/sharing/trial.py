"""Decides whether low rank along an axis beats the engine alone, by trying both on a few boxes.

If z is a further draw of the noise, y + a z and y - z / a have independent noises. So an estimate
from the first can be scored against the second, without knowing the truth.
"""

import dataclasses
import math
import operator
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from besovfit import _core
from besovfit._data import passes
from besovfit._data.arrays import Array, Shape, floating_type, real_parts
from besovfit._data.output import Result
from besovfit._data.workers import Workers
from besovfit._denoise import plain
from besovfit._denoise.sharing.probes import spread
from besovfit._denoise.sharing.stack import Stack
from besovfit._denoise.transforms import Block
from besovfit._noise.blind import Estimated
from besovfit._noise.excerpt import Excerpt
from besovfit._noise.model import unchecked

ADDED = 0.5  # a: the noise rises by an eighth, and the score's is a little over twice the data's
# A box is one patch wide. It has this share of the samples, within these numbers of items.
SHARE, ITEMS = 1 / 128, (64, 512)
# Boxes are tried until their score is so many standard errors from zero, or there are so many.
DECISIVE, MOST_BOXES = 4, 12
# The saving is all of the squared difference where low rank only knows more, and none where the two
# are equally good. It must be this share, since the engine does better on more than a box.
CLEAR = 0.2
NOISE_FREE = 1.1  # data are, if no more is removed than this times what was added
OUTLIER = 8  # a sample that both move by so many standard deviations is nothing to score against
KNOTS = 8  # the fewest of a field, along each axis of a box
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


def _field_on(box: Box, field: Array, shape: Shape) -> Array:
    """The part of a field that lies over a box, on a few knots of its own."""
    along = zip(box, shape, field.shape[1:], strict=True)
    cells = [math.ceil(min((at.stop - at.start) / KNOTS, n / knots)) for at, n, knots in along]
    coarse = [math.ceil(n / cell) for n, cell in zip(shape, cells, strict=True)]
    origin = [at.start // cell for at, cell in zip(box, cells, strict=True)]
    counts = [(at.stop - at.start) // cell for at, cell in zip(box, cells, strict=True)]
    local = np.ones((len(field), *counts))
    for knots, factors in zip(field, local, strict=True):
        _core.scale_by_field(factors, knots, coarse, origin, 1)
    return local


def _on_box(stack: Stack, box: Box) -> Stack:
    noise, shape = stack.noise[box[0]], tuple(at.stop - at.start for at in box[1:])
    if noise.field is not None:
        noise = unchecked(
            **vars(noise) | {"field": _field_on(box[1:], noise.field, stack.plan.shape)}
        )
    magnitudes = [each[box[0]] for each in stack.magnitudes]
    sites = stack.plan.sites and stack.plan.sites.within(box[1:])
    return Stack(stack.axis, noise, magnitudes, stack.plan._replace(shape=shape, sites=sites))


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


def _sign(values: Array) -> int:
    """One that turns with the data's, so that negated data get the same verdict."""
    row = values.real.ravel()
    first, second = row[:-1], row[1:]
    rises, falls = second > first, second < first
    return 1 if rises[np.argmax(rises | falls)] else -1


class Score(NamedTuple):
    """Sums over the samples, in units of the noise's variance."""

    saved: float = 0.0  # the squared error of the engine alone, less that of low rank
    uncertainty: float = 0.0  # the variance of that sum
    apart: float = 0.0  # the squared difference of the two estimates
    removed: float = 0.0  # by the estimate that removes more
    added: float = 0.0


def _score(stack: Stack, block: Block, random: np.random.Generator) -> Score:
    values, profile = block
    strength, dtype = stack.plan.strength, floating_type(values)
    noise = unchecked(**vars(stack.noise) | {"profile": profile, "item_axes": (0,)})
    deviations = ADDED * strength * np.nan_to_num(noise.map(values, threads=1), copy=False)
    deviations *= _sign(stack.arranged(values))
    added = np.empty(values.shape, dtype)
    for part in real_parts(added):
        np.multiply(deviations, _draw(stack, random), out=part)
    noisier = Block(values + added, profile)
    plan = stack.plan._replace(strength=strength * math.hypot(1, ADDED))
    shared, alone = np.empty((2, *values.shape), dtype)
    dataclasses.replace(stack, plan=plan).fill(noisier, None, Result(shared), Workers())
    has_colours = stack.axis is not None and len(values) > 1
    excerpt = Excerpt(plan.shape, noisier.values, has_channels=has_colours)
    plain.fill(
        noisier, excerpt, Estimated(stack.noise, stack.magnitudes), plan, Result(alone), Workers()
    )

    levels = stack.levels.reshape(-1, *[1] * len(plan.shape))
    levels = levels if profile is None else np.maximum(levels, np.abs(deviations) / ADDED)
    scales = np.divide(1, levels, out=np.zeros_like(levels), where=levels > 0).astype(
        added.real.dtype
    )
    by_shared, by_engine, added = (
        np.nan_to_num(each * scales, copy=False).ravel().view(scales.dtype)
        for each in (noisier.values - shared, noisier.values - alone, added)
    )
    is_outlier = np.minimum(np.abs(by_shared), np.abs(by_engine)) > OUTLIER
    by_shared[is_outlier] = by_engine[is_outlier] = 0
    apart = by_shared - by_engine
    # The samples that are scored against lie (1 + 1 / a^2) times what was added below the noisier.
    saved = apart * (2 * (1 + ADDED**-2) * added - by_shared - by_engine)
    squares = [float(np.square(each).sum()) for each in (saved, apart, by_shared, by_engine, added)]
    return Score(float(saved.sum()), squares[0], squares[1], max(squares[2:4]), squares[4])


def _tried(stack: Stack, block: Block) -> Score:
    random, total = np.random.default_rng(0), Score()
    for box in _boxes(stack):
        part = block.mapped(operator.itemgetter(box)).mapped(np.asarray)
        if passes.scan(part.values).has_infinity:  # which whatever runs next refuses
            break
        total = Score(*map(operator.add, total, _score(_on_box(stack, box), part, random)))
        if abs(total.saved - CLEAR * total.apart) > DECISIVE * math.sqrt(total.uncertainty):
            break
    return total


def _suits(stack: Stack) -> bool:
    levels = stack.levels
    for ranges in (each["range"] for each in stack.magnitudes):
        span = ranges["high"] / WIDEST_RANGE - ranges["low"] / WIDEST_RANGE
        if np.any((span > levels) & (levels > 0) & np.isfinite(span)):
            return False
    return bool(levels.any())


def wins(stack: Stack, block: Block) -> bool:
    """The block may be lazy. Channels were stated to share, and have the benefit of the doubt. Data
    without noise are left to the engine, which returns polynomials exactly."""
    score = _tried(stack, block) if _suits(stack) else Score()
    doubt = math.sqrt(score.uncertainty)
    bar = -DECISIVE * doubt if stack.axis is None else CLEAR * score.apart + doubt
    return score.saved > bar and score.removed > NOISE_FREE * score.added > 0
