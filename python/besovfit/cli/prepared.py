"""One field and the library's calls on it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

import besovfit as bf
from besovfit._data import lazy
from besovfit._data.arrays import Array
from besovfit._data.coordinates import is_gapless, sampling, spread
from besovfit._data.gaps import is_observed
from besovfit._io import streaming
from besovfit._io.errors import Refusal
from besovfit._io.options import InputOptions, Recipe
from besovfit._io.source import (
    AxisChoice,
    Field,
    FieldResult,
    Keywords,
    Role,
    Values,
    inserted,
    saturated,
)
from besovfit.cli import axes

if TYPE_CHECKING:
    import xarray


@dataclass(frozen=True)
class Outcome(FieldResult):
    """A result, and how it was made: for the summary and the report."""

    choice: AxisChoice
    noise: bf.Noise
    is_derivative: bool  # even if its orders are all 0


def _unmasked(values: Values) -> Values:
    """Under a mask lie the input's own values, which the output hides by its own means."""
    return lazy.blockwise(np.ma.getdata, values.dtype, values) if lazy.is_masked(values) else values


class PreparedField:
    """A field whose axes are chosen, and whose samples are read or ready to be streamed."""

    def __init__(self, field: Field, options: InputOptions, is_streamed: bool) -> None:
        self.field, self._even = field, options.even
        self.choice = axes.choose(field, options)
        if is_streamed:
            chunks = streaming.chunk_shape(field, self.choice, options.chunks)
            self._whole = streaming.lazy(field, chunks)
        else:
            self._whole = field[...]
        self._samples = self._whole
        if field.alpha is not None:
            self._colours = max(at for at, role in enumerate(field.roles) if role is Role.CHANNEL)
            others = [c for c in range(field.shape[self._colours]) if c != field.alpha]
            self._samples = np.take(self._whole, others, self._colours)
        # A table's x, if it is followed. An irregular one is refused here, by its name.
        self._rows = None
        if field.labels and field.coordinates and 0 in self.choice.smoothed and not self._even:
            x = field.coordinates[0]
            self._rows = sampling(x, x.size, repr(field.dims[0]))
        threads = None if is_streamed else options.threads  # streamed, they are Dask's
        smoothed, channel = self.choice
        self._keywords: Keywords = {"axes": smoothed, "channel_axis": channel, "threads": threads}

    def _labelled(self) -> "Values | xarray.DataArray":
        """The samples, with the coordinates that the library's rules for uneven x apply to."""
        field = self.field
        along = {axis: x for axis, x in field.coordinates.items() if axis in self.choice.smoothed}
        # A table's columns are chosen already. In a DataFrame they would be judged again.
        if self._even or not along or field.labels:
            return self._samples
        import xarray

        coordinates = {field.dims[axis]: x for axis, x in along.items()}
        return xarray.DataArray(self._samples, coordinates, field.dims)

    def is_empty(self) -> bool:
        """Whether it is all gaps. Most fields show at their first chunk that they are not."""
        data = self._samples
        if data.dtype.kind not in "fc":
            return False
        if isinstance(data, np.ndarray):
            return not is_observed(data)
        return all(bool(np.isnan(block).all()) for block in data.blocks.ravel())

    def estimate(self) -> bf.Noise:
        samples = self._labelled()
        if self._rows:
            samples = spread(samples.T, [self._rows]).T
        return bf.estimate_noise(samples, **self._keywords)

    def noise(self, sigma: Sequence[float] | None) -> bf.Noise:
        """What --sigma states, or else the estimate."""
        if sigma is None:
            return self.estimate()
        last = 1 if self.field.labels else self.choice.channel
        count = 1 if last is None else self._samples.shape[last]
        if len(sigma) not in (1, count):
            raise Refusal(
                f"--sigma is a noise level in the data's units, not a width for each axis: give "
                f"one, or one for each channel or column ({count} here)"
            )
        return bf.Noise(sigma if len(sigma) > 1 else sigma[0])

    def _spacing(self, orders: Sequence[int], recipe: Recipe) -> list[float | Array]:
        field, smoothed, stated = self.field, self.choice.smoothed, recipe.spacing
        if stated:
            return [*stated] * len(smoothed) if len(stated) == 1 else [*stated]
        spacing: list[float | Array] = []
        for axis, order in zip(smoothed, orders, strict=True):
            x = field.coordinates.get(axis)
            if x is None:
                spacing.append(field.steps.get(axis, 1.0))
            elif not self._even or is_gapless(x):
                spacing.append(x)
            elif order:
                raise Refusal(
                    f"the coordinates of {field.dims[axis]!r} are not even, so with --even the "
                    "derivative would have the wrong size: resample them, or state a step with "
                    "--spacing"
                )
            else:
                spacing.append(1.0)
        return spacing

    def _clip(self, recipe: Recipe) -> list[float] | None:
        """Also to a stated valid range, outside which readers would take the result for a gap."""
        widest = [-math.inf, math.inf]
        low, high = widest if recipe.derivative else self.field.packing.limits
        asked = zip(recipe.clip or widest, widest, strict=True)
        limits = [min(max(edge if limit is None else limit, low), high) for limit, edge in asked]
        return None if limits == widest else limits

    def run(self, recipe: Recipe, noise: bf.Noise, dtype: np.dtype, progress: bool) -> Outcome:
        field = self.field
        keywords: Keywords = {**self._keywords, "sigma": noise, "dtype": dtype, "fill": recipe.fill}
        keywords.update(effort=recipe.effort, order=recipe.order, clip=self._clip(recipe))
        keywords["progress"] = progress and isinstance(self._samples, np.ndarray)
        smoothed = self.choice.smoothed
        orders = recipe.derivative or [0] * len(smoothed)
        if len(orders) != len(smoothed):
            along = ", ".join(field.dims[at] for at in smoothed)
            raise Refusal(f"--derivative needs one order for each smoothed axis: {along}")
        if recipe.derivative or self._rows:  # order 0 denoises, and takes coordinates
            spacing = self._spacing(orders, recipe)
            values = bf.derivative(self._labelled(), orders, spacing, **keywords)
        else:
            values = bf.denoise(self._labelled(), **keywords)
        values = values.data if hasattr(values, "attrs") else values
        by_axis = {axis: order for axis, order in zip(smoothed, orders, strict=True) if order}
        values = _unmasked(self._with_alpha(values))
        return Outcome(field, values, by_axis, self.choice, noise, bool(recipe.derivative))

    def _with_alpha(self, values: Values) -> Values:
        if self.field.alpha is None:
            return values
        at, before = self.field.alpha, (slice(None),) * self._colours
        alpha = self._whole[(*before, slice(at, at + 1))]
        if values.dtype.kind != "f":
            alpha = saturated(alpha.astype(np.float64), values.dtype)
        return inserted(values, alpha, at, self._colours)
