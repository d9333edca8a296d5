"""One field and the library's calls on it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias, cast

import numpy as np

import besovfit as bf
from besovfit._api import labelled
from besovfit._api.call import Options
from besovfit._api.sharing import shared_axes
from besovfit._data import lazy
from besovfit._data.arrays import Array
from besovfit._data.gaps import is_observed
from besovfit._data.layout import resolve
from besovfit._data.request import Request
from besovfit._data.workers import thread_count
from besovfit._io import streaming
from besovfit._io.errors import Refusal
from besovfit._io.options import Reading, Recipe
from besovfit._io.source import (
    AxisChoice,
    Field,
    FieldResult,
    Values,
    inserted,
    saturated,
)
from besovfit._noise.stated import from_levels
from besovfit.cli import axes, located

Level: TypeAlias = bf.Noise | Field  # or a map of standard deviations, with the data's axes


@dataclass(frozen=True)
class Outcome(FieldResult):
    """A result, and how it was made: for the summary and the report."""

    choice: AxisChoice
    noise: Level
    is_derivative: bool  # even if its orders are all 0

    @property
    def scene(self) -> tuple[int, ...]:
        return self.field.scene(self.choice)


def _unmasked(values: Values) -> Values:
    """Under a mask lie the input's own values, which the output hides by its own means."""
    return lazy.blockwise(np.ma.getdata, values.dtype, values) if lazy.is_masked(values) else values


class PreparedField:
    """A field whose axes are chosen, and whose samples are read or ready to be streamed."""

    def __init__(self, field: Field, reading: Reading, is_streamed: bool) -> None:
        self.field, self._reading = field, reading
        self.frame_by_frame = axes.frame_by_frame(field, reading.options, reading.recipe)
        self._in_memory = None if is_streamed else field[...]
        self.take(axes.choose(field, reading.options, reading.recipe))

    def take(self, choice: AxisChoice) -> None:
        field, options, self.choice = self.field, self._reading.options, choice
        self._whole: Values = self._in_memory
        if self._in_memory is None:
            self._whole = streaming.lazy(
                field, streaming.chunk_shape(field, choice, options.chunks)
            )
        self._samples = self._without_alpha(self._whole)
        self.request = located.request(field, self._samples, choice, self._reading)
        self._threads = None if self._in_memory is None else options.threads  # or else Dask's

    @property
    def along(self) -> str:
        """The smoothed axes in words, without those of one sample."""
        field, smoothed = self.field, self.choice.smoothed
        long = [axis for axis in smoothed if field.shape[axis] > 1]
        return ", ".join(field.dims[axis] for axis in long or smoothed)

    def _without_alpha(self, values: Values) -> Values:
        axis = self.field.colours
        if axis is None or values.shape[axis] < self.field.shape[axis]:
            return values
        return np.take(
            values, [c for c in range(values.shape[axis]) if c != self.field.alpha], axis
        )

    def is_empty(self) -> bool:
        """Whether it is all gaps. Most fields show at their first chunk that they are not."""
        data = self._samples
        if data.dtype.kind not in "fc":
            return False
        if isinstance(data, np.ndarray):
            return not is_observed(data)
        return all(bool(np.isnan(block).all()) for block in data.blocks.ravel())

    def counts(self) -> Array | int:
        """The samples of each item, with the channels last. Gaps count only if it is streamed."""
        data, layout = self._samples, resolve(self._samples.shape, *self.choice)
        if not isinstance(data, np.ndarray):
            return math.prod(data.shape[axis] for axis in layout.smoothed)
        is_seen = layout.arrange(np.ma.filled(~np.isnan(data), False))
        return np.asarray(is_seen.sum(tuple(range(-len(layout.smoothed), 0))))

    def estimate(self, recipe: Recipe) -> bf.Noise:
        bare = labelled.bare(self.request, thread_count(self._threads))
        return bf.estimate_noise(
            bare.y,
            axes=bare.axes,
            channel_axis=bare.channel_axis,
            spacing=bare.spacing,
            correlated=recipe.correlated,
            rician=recipe.rician,
            threads=self._threads,
        )

    def stated(self, sigma: Sequence[float], rician: bool) -> bf.Noise:
        """What the numbers of --sigma say."""
        last = 1 if self.field.labels else self.choice.channel
        count = 1 if last is None else self._samples.shape[last]
        if len(sigma) not in (1, count):
            raise Refusal(
                f"--sigma is a noise level in the data's units, not a width for each axis: give "
                f"one, or one for each channel or column ({count} here)"
            )
        return bf.Noise(sigma if len(sigma) > 1 else sigma[0], rician=rician)

    def _as_sigma(self, noise: Level, rician: bool) -> "bf.Noise | Values":
        if isinstance(noise, bf.Noise):
            return noise
        if isinstance(self._whole, np.ndarray) or isinstance(noise.stored, np.ndarray):
            levels = self._without_alpha(noise[...])
        else:
            chunks = tuple(map(min, self._whole.chunksize, noise.shape))
            levels = self._without_alpha(streaming.lazy(noise, chunks))
        if not rician:
            return levels
        return replace(from_levels(levels, resolve(self._samples.shape, *self.choice)), rician=True)

    def _clip(self, recipe: Recipe) -> list[float] | None:
        """Also to a stated valid range, outside which readers would take the result for a gap."""
        widest = [-math.inf, math.inf]
        low, high = widest if recipe.derivative else self.field.packing.limits
        asked = zip(recipe.clip or widest, widest, strict=True)
        limits = [min(max(edge if limit is None else limit, low), high) for limit, edge in asked]
        return None if limits == widest else limits

    def _call(self, recipe: Recipe, noise: Level) -> tuple[Request, Options]:
        request = replace(self.request, sigma=self._as_sigma(noise, recipe.rician))
        how = recipe.effort or "balanced", recipe.strength, recipe.outliers, recipe.order
        options = Options(*how, recipe.fill, self._clip(recipe), None, None, self._threads, False)
        return request, options

    def run(self, recipe: Recipe, noise: Level, dtype: np.dtype, progress: bool) -> Outcome:
        request, options = self._call(recipe, noise)
        progress = progress and isinstance(self._samples, np.ndarray)
        values = labelled.run(request, options._replace(dtype=dtype, progress=progress))
        orders = zip(self.choice.smoothed, recipe.derivative or (), strict=False)
        by_axis = {axis: order for axis, order in orders if order}
        values = _unmasked(self._with_alpha(cast("Values", values)))
        return Outcome(self.field, values, by_axis, self.choice, noise, bool(recipe.derivative))

    def shared_axes(self, recipe: Recipe, noise: Level) -> list[int]:
        """Those that `run` uses, as `sharing.watching` would list them."""
        return shared_axes(*self._call(recipe, noise))

    def _with_alpha(self, values: Values) -> Values:
        at, axis = self.field.alpha, self.field.colours
        if at is None or axis is None:
            return values
        alpha = self._whole[(*[slice(None)] * axis, slice(at, at + 1))]
        if values.dtype.kind != "f":
            alpha = saturated(alpha.astype(np.float64), values.dtype)
        return inserted(values, alpha, at, axis)
