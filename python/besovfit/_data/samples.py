"""`Samples`: the checked data of one call, in the one arrangement that everything below uses."""

import dataclasses
import itertools
import operator
from typing import NamedTuple

import numpy as np

from besovfit._data import passes
from besovfit._data.arrays import Array, Shape, all_missing, is_lazy
from besovfit._data.coordinates import Sampling, as_numbers, sampling, spread
from besovfit._data.gaps import as_samples, is_observed
from besovfit._data.layout import Layout, resolve
from besovfit._data.request import Request


class Samples(NamedTuple):
    """An *item* is one array that is denoised on its own terms: a member of a batch, or a channel.

    The values have the axes (batch..., channel, smoothed...), lie in the rows of their `Sampling`,
    and are NaN in the gaps. They are real or complex, in memory or in Dask's chunks.
    """

    values: Array
    layout: Layout  # the role and the name of each of the caller's axes
    samplings: tuple[Sampling, ...] = ()  # for each smoothed axis, if there are coordinates

    @classmethod
    def of(cls, request: Request, threads: int) -> "Samples":
        given = as_samples(request.y, threads)
        if not is_lazy(given) and not is_observed(given):
            raise all_missing()
        layout = resolve(given.shape, request.axes, request.channel_axis, request.dims)
        samplings = _samplings(request, layout)
        return cls(spread(layout.arrange(given), samplings, threads), layout, samplings)

    @property
    def shape(self) -> Shape:
        """That of one item."""
        return self.values.shape[len(self.layout.item_axes) :]

    @property
    def items(self) -> Shape:
        """The shape of the batch, and then the number of channels."""
        return self.values.shape[: len(self.layout.item_axes)]

    def member(self, index: Shape) -> "Samples":
        """One of the batch, as if the caller had given only that, arranged."""
        values, has_channels = self.values[index], self.layout.has_channels
        return Samples(
            values,
            resolve(values.shape, range(has_channels, values.ndim), 0 if has_channels else None),
        )

    def with_rows(self, values: Array, k: int, along: Sampling) -> "Samples":
        """As if the caller had given these, which have other rows along smoothed axis `k`."""
        layout = self.layout._replace(shape=self.layout.restore(values).shape)
        samplings = (dataclasses.replace(each, places=None) for each in self.samplings)
        return Samples(
            values, layout, tuple(along if a == k else each for a, each in enumerate(samplings))
        )

    def as_given(self, on_grid: Array, threads: int = 1) -> Array:
        """An array with the caller's order of axes, from the samples' rows to the caller's."""
        for axis, along in zip(self.layout.smoothed, self.samplings, strict=False):
            if along.places is not None:
                on_grid = passes.take(on_grid, along.places, axis, threads)
        return on_grid


def spacings(request: Request, layout: Layout) -> list[object]:
    """What `spacing` says of each smoothed axis: a step, coordinates, or None."""
    spacing = request.spacing
    if spacing is None:
        return [None] * len(layout.smoothed)
    if len(layout.smoothed) == 1 and np.iterable(spacing) and not isinstance(spacing, dict):
        # With one smoothed axis, a list as long as that axis is its coordinates.
        length, count = layout.shape[layout.smoothed[0]], operator.length_hint(spacing)
        is_long = count > len(layout.shape) or count == length > 1
        if is_long and not any(map(np.ndim, itertools.islice(spacing, len(layout.shape)))):
            return [spacing]
    return layout.per_smoothed_axis(spacing, "spacing", None)


def _samplings(request: Request, layout: Layout) -> tuple[Sampling, ...]:
    periodic = layout.periodic_axes(request.periodic)
    if request.spacing is None and not request.coordinates and not periodic:
        return ()
    samplings = []
    for axis, spacing in zip(layout.smoothed, spacings(request, layout), strict=True):
        if spacing is None and request.coordinates and request.coordinates[axis] is not None:
            spacing = as_numbers(request.coordinates[axis])
        where = repr(layout.names[axis]) if layout.names else f"axis {axis}"
        n, d = layout.shape[axis], len(layout.smoothed)
        along = sampling(1 if spacing is None else spacing, n, where, d)
        samplings.append(
            dataclasses.replace(along, is_periodic=True) if axis in periodic else along
        )
    return tuple(samplings)
