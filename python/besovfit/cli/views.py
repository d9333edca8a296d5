"""What --report shows: of each variable, channel or column, the item that changed most."""

import dataclasses
import functools
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from besovfit import Noise, _core
from besovfit._data import circle
from besovfit._data.arrays import Array, Shape
from besovfit._data.labels import runs
from besovfit._data.layout import resolve
from besovfit._io import streaming
from besovfit._io.source import Field, Stored
from besovfit.cli.prepared import Outcome

MOST_ROWS = 6
# Noise shows only at about one sample to a pixel, so large arrays are cropped, not shrunk.
MOST_SIDE = 512
MOST_POINTS = 5000

Box = tuple[slice, ...]


class View(NamedTuple):
    title: str
    before: Array
    after: Array
    residual: Array
    sigma: Array  # the standard deviation at each sample
    noise: str  # in words
    x: Array  # the positions along the axis that runs across
    axis: str  # its name
    rows: Array  # the positions along an image's other axis
    row_axis: str
    is_upward: bool  # whether those are coordinates that rise, which a map draws from below
    is_derivative: bool
    is_most: bool  # whether more was removed from it than from any other of several items


class _Item(NamedTuple):
    outcome: Outcome
    after: Stored
    place: Shape  # an index along every axis, of which those of the scene mean nothing
    removed: float  # over the range of its variable or column, since those differ in units


def _real(values: Array) -> Array:
    return np.asarray(np.ma.filled(np.asanyarray(values).real.astype(np.float64), np.nan))


def _beside(after: Array, before: Array, outcome: Outcome) -> Array:
    """An angle that was moved across the end of its range has not moved by a turn."""
    known = outcome.field.circle
    return circle.lifted(after, before, known.turn, 1) if known and not outcome.orders else after


def _boxes(outcome: Outcome) -> Iterator[Box]:
    shape, sizes = outcome.field.shape, streaming.chunk_shape(outcome.field, outcome.choice, None)
    along = (
        [slice(at, at + n) for at in range(0, end, n)] for n, end in zip(sizes, shape, strict=True)
    )
    return itertools.product(*along)


def _removed(outcome: Outcome, after: Stored) -> Array:
    """`_Item.removed` of every item, with the field's axes. What is removed counts by its root
    mean square."""
    field, smoothed = outcome.field, outcome.scene
    shape = [1 if axis in smoothed else size for axis, size in enumerate(field.shape)]
    norm, count, low, high = (np.full(shape, start, float) for start in (0, 0, np.nan, np.nan))
    for box in _boxes(outcome):
        items = tuple(slice(None) if axis in smoothed else part for axis, part in enumerate(box))
        before = _real(field[box])
        change = before - _beside(_real(after[box]), before, outcome)
        is_seen = np.isfinite(change)
        low[items] = np.fmin(low[items], np.fmin.reduce(before, smoothed, keepdims=True))
        high[items] = np.fmax(high[items], np.fmax.reduce(before, smoothed, keepdims=True))
        norm[items] += np.sum(change**2, smoothed, keepdims=True, where=is_seen)
        count[items] += is_seen.sum(smoothed, keepdims=True)
    alike = 0 if field.labels else None
    span = np.fmax.reduce(high, alike, keepdims=True) - np.fmin.reduce(low, alike, keepdims=True)
    return np.asarray(np.sqrt(norm / np.maximum(count, 1)) / np.where(span > 0, span, np.inf))


def _rows(outcome: Outcome, after: Stored, is_compared: bool) -> Iterator[_Item]:
    """An item for each channel or column: the middle one, unless more was removed from another."""
    field, (smoothed, channel) = outcome.field, outcome.choice
    row_axis = 1 if field.labels and 1 not in smoothed else channel
    removed = _removed(outcome, after) if is_compared else None
    for row in range(1 if row_axis is None else field.shape[row_axis]):
        if row_axis == field.colours and row == field.alpha:
            continue
        place = [row if axis == row_axis else size // 2 for axis, size in enumerate(field.shape)]
        most = 0.0
        if removed is not None:
            of_row = removed if row_axis is None else np.take(removed, [row], row_axis)
            if most := float(of_row.max()):
                found = np.unravel_index(of_row.argmax(), of_row.shape)
                place = [row if axis == row_axis else int(at) for axis, at in enumerate(found)]
        yield _Item(outcome, after, tuple(place), most)


def _middle(field: Field, smoothed: Sequence[int]) -> dict[int, slice]:
    """The part that is shown of each of the longest smoothed axes, which are two at most."""
    by_length = sorted(smoothed, key=lambda axis: (min(field.shape[axis], MOST_SIDE), axis))
    most = MOST_SIDE if len(smoothed) > 1 else MOST_POINTS
    starts = {axis: max(field.shape[axis] - most, 0) // 2 for axis in sorted(by_length[-2:])}
    return {axis: slice(start, start + most) for axis, start in starts.items()}


def _within(box: Sequence[slice], shape: Shape) -> Box:
    """For an array that broadcasts."""
    return tuple(part if size > 1 else slice(None) for part, size in zip(box, shape, strict=True))


def _read(stored: Stored, box: Box, axis: int, order: Array | None) -> Array:
    """A box of an array that broadcasts, whose `axis` is put in this order first."""
    within = _within(box, stored.shape)
    if order is None or stored.shape[axis] == 1:
        return _real(stored[within])
    whole = stored[(*within[:axis], slice(None), *within[axis + 1 :])]
    return np.take(_real(whole), order[box[axis]], axis)


def _sigma(
    outcome: Outcome, box: Box, signal: Array, read: Callable[[Stored], Array]
) -> tuple[Array, str]:
    """The noise's map within a box of one item, and its words."""
    field, noise = outcome.field, outcome.noise
    if not isinstance(noise, Noise):
        levels = np.broadcast_to(read(noise), signal.shape)
        return np.where(np.isnan(signal), np.nan, levels), "A stated sigma for each sample."
    layout, index = resolve(field.shape, *outcome.choice), [part.start for part in box]
    if field.colours in layout.item_axes and field.alpha is not None:
        index[field.colours] -= index[field.colours] > field.alpha  # alpha has no noise
    if noise.shape:
        item = [index[axis] for axis in layout.item_axes[-len(noise.shape) :]]
        noise = noise[tuple(np.minimum(item, np.subtract(noise.shape, 1)))]
    part = [box[axis] for axis in layout.smoothed]
    profile = None if noise.profile is None else noise.profile[_within(part, noise.profile.shape)]
    alone = dataclasses.replace(noise, field=None, profile=profile)
    levels = alone.map(signal.squeeze(layout.item_axes))
    if noise.field is not None:  # `map` would need the whole item, which may not fit in memory
        shape = tuple(field.shape[axis] for axis in layout.smoothed)
        _core.scale_by_field(levels, noise.field, shape, tuple(each.start for each in part), 1)
    return levels.reshape(signal.shape), " ".join(str(noise).split())


def _view(item: _Item, is_most: bool) -> View:
    outcome, field = item.outcome, item.outcome.field
    smoothed = outcome.scene
    shown = _middle(field, smoothed)
    place = [field.shape[a] // 2 if a in smoothed else at for a, at in enumerate(item.place)]
    box = tuple(shown.get(axis, slice(at, at + 1)) for axis, at in enumerate(place))
    last = max(shown)
    x = field.coordinates.get(last)
    order = None if x is None or not np.isfinite(x).all() else runs.order(x)
    x = np.arange(field.shape[last]) if x is None else x if order is None else x[order]
    read = functools.partial(_read, box=box, axis=last, order=order)
    before, after = read(field), read(item.after)
    sigma, words = _sigma(outcome, box, before if outcome.is_derivative else after, read)

    hidden = tuple(axis for axis in range(field.ndim) if axis not in shown)
    names = [f"axis {dim} at" if dim.isdecimal() else dim for dim in field.dims]
    where = [f"{names[axis]} {place[axis]}" for axis in hidden]
    title = ", ".join(filter(None, [field.name, *where]))
    first = min(shown)
    rows = field.coordinates.get(first)
    is_upward = rows is not None and bool(rows[-1] > rows[0])
    is_cropped = any(field.shape[axis] > part.stop - part.start for axis, part in shown.items())
    return View(
        field.labels[place[1]] if field.labels and 1 in hidden else title,
        before.squeeze(hidden),
        after.squeeze(hidden),
        (before - _beside(after, before, outcome)).squeeze(hidden),
        sigma.squeeze(hidden),
        words,
        x[shown[last]],
        field.dims[last] + " (the middle part)" * is_cropped,
        (np.arange(field.shape[first]) if rows is None else rows)[shown[first]],
        field.dims[first],
        is_upward,
        outcome.is_derivative,
        is_most,
    )


def _count_items(outcome: Outcome) -> int:
    shape = outcome.field.measured_shape
    return math.prod(size for at, size in enumerate(shape) if at not in outcome.scene)


def most_changed(outcomes: list[Outcome], afters: list[Stored]) -> list[View]:
    """The most changed first. A derivative has nothing to be compared with."""
    is_compared = sum(map(_count_items, outcomes)) > 1 and not outcomes[0].is_derivative
    pairs = zip(outcomes, afters, strict=True)
    items = [item for outcome, after in pairs for item in _rows(outcome, after, is_compared)]
    items.sort(key=lambda item: -item.removed)
    return [_view(item, item is items[0] and item.removed > 0) for item in items[:MOST_ROWS]]
