"""Which axes are smoothed along, which are channels, and which are a batch."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from besovfit._data import checks
from besovfit._data.arrays import Array, Shape

Axis = int | str
Axes = Axis | Sequence[Axis] | None


class Layout(NamedTuple):
    shape: Shape  # of the caller's array
    names: tuple[Hashable, ...]  # of its axes, if they have any
    smoothed: Shape  # ascending
    stated: Shape  # the same axes, in the order that `nu` and `spacing` follow
    item_axes: Shape  # the batch's axes, and then the channels'
    has_channels: bool

    def arrange(self, array: Array) -> Array:
        """A view with the axes (batch..., channel, smoothed...)."""
        return array.transpose(self.item_axes + self.smoothed) if self.item_axes else array

    def restore(self, array: Array) -> Array:
        """Undoes `arrange`."""
        order = self.item_axes + self.smoothed
        return array.transpose(np.argsort(order).tolist()) if self.item_axes else array

    def per_smoothed_axis(self, value: object, name: str, missing: object) -> list[Any]:
        """An argument with an entry for each smoothed axis, in the order of `smoothed`.

        It may also have an entry for every axis, or be a dictionary by name or number.
        """
        ndim, dims = len(self.shape), self.names
        if isinstance(value, dict):
            by_axis = {_index(key, ndim, dims, name): entry for key, entry in value.items()}
        elif self.item_axes and isinstance(value, list | tuple) and len(value) == ndim:
            by_axis = dict(enumerate(value))
        else:
            by_axis = dict(
                zip(self.stated, checks.per_axis(value, len(self.stated), name), strict=True)
            )
        if name == "nu" and any(by_axis.get(a) for a in self.item_axes):
            raise ValueError(
                f"nu={value!r} asks for a derivative along an axis that is not in axes"
            )
        return [by_axis.get(a, missing) for a in self.smoothed]

    def periodic_axes(self, periodic: bool | Axes) -> Shape:
        """True stands for all that are smoothed along."""
        if periodic is None or isinstance(periodic, bool | np.bool_):
            return self.smoothed if periodic else ()
        axes = _indices(periodic, len(self.shape), self.names, "periodic")
        if not set(axes) <= set(self.smoothed):
            raise ValueError(f"periodic={periodic!r} has an axis that is not smoothed along")
        return axes


def _index(axis: object, ndim: int, dims: Sequence[Hashable], name: str) -> int:
    if isinstance(axis, str):
        if axis not in dims:
            known = f"its dimensions are {tuple(dims)}" if dims else "its axes have no names"
            raise ValueError(f"{name} names {axis!r}, which y does not have: {known}")
        return dims.index(axis)
    return checks.integer(axis, name, -ndim, ndim - 1) % ndim


def _indices(axes: Axis | Sequence[Axis], ndim: int, dims: Sequence[Hashable], name: str) -> Shape:
    listed = axes if isinstance(axes, list | tuple | range | np.ndarray) else [axes]
    return tuple(_index(a, ndim, dims, name) for a in listed)


def resolve(
    shape: Shape, axes: Axes, channel_axis: Axis | None, dims: Sequence[Hashable] = ()
) -> Layout:
    ndim = len(shape)
    channel = () if channel_axis is None else (_index(channel_axis, ndim, dims, "channel_axis"),)
    if axes is None:
        if not channel and checks.looks_like_channels(shape):
            raise ValueError(
                f"the last axis of y, shape {shape}, looks like colours or columns. Pass "
                f"channel_axis=-1 for colours, axes={tuple(range(ndim - 1))} to treat each on its "
                f"own, or axes={tuple(range(ndim))} to smooth across it"
                + ". If the first column is x, pass y[:, 1] and spacing=y[:, 0]"
                * (ndim == 2)
            )
        stated = tuple(a for a in range(ndim) if a not in channel)
    else:
        stated = _indices(axes, ndim, dims, "axes")
        if len(set(stated + channel)) < len(stated + channel):
            raise ValueError(f"axes={axes!r} repeats an axis, or includes channel_axis")
    if not 1 <= len(stated) <= checks.MAX_AXES:
        raise ValueError(
            f"1 to {checks.MAX_AXES} axes can be smoothed along, not {len(stated)}: "
            "choose them with axes"
        )
    batch = tuple(a for a in range(ndim) if a not in stated + channel)
    return Layout(shape, tuple(dims), tuple(sorted(stated)), stated, batch + channel, bool(channel))
