"""`Noise`: the one description of the noise in an array, from the caller to the core."""

import dataclasses
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from besovfit._data import labels, passes
from besovfit._data.arrays import Array, Shape, as_numeric
from besovfit._data.gaps import as_samples
from besovfit._data.layout import Axes, Axis, resolve
from besovfit._data.request import NoiseModel, Request
from besovfit._data.workers import thread_count
from besovfit._noise import fields, pickles, words

# A float for one array, or an array with an entry for each item: which, shows only at run time.
PerItem: TypeAlias = Any

_SINGLE_NUMBERS = frozenset((*fields.NUMBERS, "typical_signal"))


class Components(NamedTuple):
    """What was found blind for channels that vary together. None of it has the data's units, so it
    follows when the channels' levels are edited."""

    # From channels in units of their noise to components, as (items..., channel). NaN where the
    # channels do not vary together, and zeros for a channel without noise.
    rotation: Array
    noise: "Noise"  # of the components
    found_under: Array | None  # the channels' correlation, without which this does not hold


@dataclass(frozen=True, eq=False, repr=False)
class Noise(NoiseModel):
    """The noise in an array. `estimate_noise` finds one, and any ``sigma=`` accepts one.

    A sample whose mean is x has the variance ``sigma**2 + gain * u + (speckle * u)**2``. Here u is
    ``x - offset`` while that has the sign of `gain` (or without one, is positive), and otherwise 0.
    For a camera, `sigma` is the read noise, `gain` the counts per photon and `offset` the dark
    level.

    Parameters
    ----------
    sigma, gain, offset : float or array_like
        One number, or one for each item of a batch and channel, with the channels last.
    correlation : array_like, optional
        The correlation between samples at each distance, starting with 1 at distance 0. Either
        one list, which holds along every axis, or an array with an axis for each smoothed axis,
        after any axes that `sigma` has.
    speckle : float or array_like
        The share of the signal that is noise: ``Noise(0, speckle=0.5)`` is purely multiplicative.
    tails : float or array_like
        The excess kurtosis: 0 for Gaussian noise, and 3 for Laplace's. It does not change `std`.
    rounding : float or array_like
        The step to which a slow signal was rounded, which leaves a staircase. `sigma` includes the
        error's white share, about ``rounding / sqrt(12)``.
    rician : bool
        Whether the samples are the magnitudes of a complex signal, as in MRI. `sigma` is then that
        of each part of that signal, and `denoise` removes the bias of the noise floor. It cannot
        stand beside a gain or speckle.
    field : array_like, optional
        A smooth factor on the whole standard deviation, with axes as `profile` has. It is given at
        the centres of equal cells that tile the array, and its square is interpolated linearly.
    profile : array_like, optional
        The factor on `sigma` at each sample: an axis for each smoothed axis, after any axes that
        `sigma` has. It cannot stand beside a gain or speckle.
    flat : array_like, optional
        Two values for each item, or NaN. Samples with exactly such a value are zeroed or
        saturated, and have no noise.
    typical_signal : float or array_like, optional
        With a gain or speckle, the signal whose noise counts as usual. By default the data tell.
    components : optional
        How `estimate_noise` found the channels to vary together: their `rotation`, and the `noise`
        of the rotated channels. By default the data tell. Editing `correlation` drops it.
    item_axes : tuple of int, optional
        For `map`: the axis of the data that each axis of `sigma` runs along. By default the last.

    Examples
    --------
    >>> import besovfit as bf
    >>> print(bf.Noise(2.0, gain=0.5, offset=100))
    White noise of standard deviation 2 at a signal of 100, whose variance grows by 0.5 for
    each unit of signal above that.
    """

    sigma: PerItem
    gain: PerItem = 0.0
    offset: PerItem = 0.0
    correlation: PerItem = None
    _: KW_ONLY
    speckle: PerItem = 0.0
    tails: PerItem = 0.0
    rounding: PerItem = 0.0
    rician: bool = False
    field: Array | None = None
    profile: Array | None = None
    flat: Array | None = None
    typical_signal: PerItem = None
    components: Components | None = None
    item_axes: Shape | None = None

    def __post_init__(self) -> None:
        values = vars(self)
        values |= fields.checked(values)
        if self.components is not None:
            rotation, noise, found_under = self.components
            holds = np.array_equal(np.asarray(found_under), np.asarray(self.correlation))
            fits = noise.shape == self.shape and rotation.shape == self.shape + self.shape[-1:]
            values["components"] = self.components if holds and fits else None

    @property
    def shape(self) -> Shape:
        """That of the batch and channels described; empty for one array."""
        return () if isinstance(self.sigma, float) else tuple(self.sigma.shape)

    @property
    def follows_signal(self) -> bool:
        """Whether the level of any item does, by a gain or speckle."""
        if isinstance(self.sigma, float):
            return bool(self.gain or self.speckle)
        return bool(np.count_nonzero(self.gain) or np.count_nonzero(self.speckle))

    def std(self, signal: ArrayLike) -> PerItem:
        """The standard deviation of samples whose mean is `signal`, before any field or profile.

        That of Rician magnitudes falls from `sigma` to ``0.655 * sigma`` at the noise floor.
        """
        means = np.asarray(as_numeric(signal, "signal"))
        if self.shape:
            means = np.broadcast_to(means, np.broadcast_shapes(means.shape, self.shape))
        if self.rician:
            return passes.rician_deviations(means, np.asarray(self.sigma))[()]
        law = map(np.asarray, (self.sigma, self.gain, self.offset, self.speckle))
        return passes.standard_deviations(means, *law)[()]

    def map(
        self,
        y: ArrayLike,
        *,
        axes: Axes = None,
        channel_axis: Axis | None = None,
        threads: int | None = None,
    ) -> Array:
        """The standard deviation at each sample of `y`, as a bare array with NaN in its gaps.

        With a gain each sample stands for its mean, so the denoised array gives a smoother map.
        `axes` and `channel_axis` are those of `denoise`, and override `item_axes`.

        Examples
        --------
        >>> import besovfit as bf
        >>> bf.Noise(3.0, gain=2).map([0, 8, 20]).round(6)
        array([3., 5., 7.])
        """
        request = labels.bare(Request(y, None, axes, channel_axis, spacing=1))
        threads = thread_count(threads)
        signal, item_axes = as_samples(request.y, threads).real, self.item_axes
        if request.axes is not None or channel_axis is not None:
            item_axes = resolve(signal.shape, request.axes, channel_axis, request.dims).item_axes
        order, lead = fields.items_first(item_axes, len(self.shape), signal.ndim)
        signal = signal.transpose(order)
        white = unchecked(**vars(self) | {"correlation": None, "components": None})
        noise = white.over(signal.shape[:lead], signal.shape[lead:])
        flat = [] if noise.flat is None else [noise.flat[..., 0], noise.flat[..., 1]]
        law = noise.sigma, noise.gain, noise.offset, noise.speckle, *flat
        per_item = (np.expand_dims(field, tuple(range(lead, signal.ndim))) for field in law)
        result = passes.standard_deviations(signal, *per_item, threads=threads)
        if noise.field is not None:
            result = passes.times_field(result, noise.field, lead, threads)
        if noise.profile is not None:
            product = [[result, noise.profile]]
            result = passes.sum_of_products(product, passes.Finishing(), result.dtype, threads)
        if self.rician:
            result = passes.rician_deviations(signal, result, threads)
        return result.transpose(np.argsort(order).tolist())

    def to_dict(self) -> dict[str, object]:
        """Every field, in numbers and lists that are fit for JSON. NaN becomes None."""
        values = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        if self.components is not None:
            values["components"] = {
                "rotation": fields.listed(self.components.rotation),
                "noise": self.components.noise.to_dict(),
            }
        return {name: fields.listed(value) for name, value in values.items()}

    @classmethod
    def from_dict(cls, values: Mapping[str, object]) -> "Noise":
        """Undoes `to_dict`. All but `sigma` may be left out.

        Examples
        --------
        >>> import json, besovfit as bf
        >>> noise = bf.Noise(2.0, correlation=[1, 0.5])
        >>> bf.Noise.from_dict(json.loads(json.dumps(noise.to_dict()))) == noise
        True
        """
        names = [field.name for field in dataclasses.fields(cls)]
        fields.check_entries(values, "a Noise", names, required=1)
        stated = {name: value for name, value in values.items() if value is not None}
        joint = stated.pop("components", None)
        noise = cls(**stated)  # type: ignore[arg-type]
        if joint is None:
            return noise
        parts = fields.check_entries(joint, "components", ["rotation", "noise"], required=2)
        rotation = fields.with_gaps(parts["rotation"], "rotation")
        components = Components(rotation, cls.from_dict(parts["noise"]), noise.correlation)
        noise = dataclasses.replace(noise, components=components)
        if noise.components is None:
            raise ValueError(f"components do not suit a sigma of shape {noise.shape}")
        return noise

    def __eq__(self, other: object) -> bool:
        return self.to_dict() == other.to_dict() if isinstance(other, Noise) else NotImplemented

    def __hash__(self) -> int:
        return hash(tuple(np.ravel(self.sigma).tolist()))

    def __float__(self) -> float:
        arrays = self.correlation, self.field, self.profile
        if self.shape or self.follows_signal or any(each is not None for each in arrays):
            raise ValueError(f"one sigma does not describe this noise. {self}")
        return float(self.sigma)

    def __getitem__(self, index: object) -> "Noise":
        """The noise of some of the items."""
        if not self.shape:
            raise TypeError("this Noise describes one array, and has no items")
        parts = {
            name: fields.of_items(value, index, self.shape)
            for name in fields.PER_ITEM
            if (value := getattr(self, name)) is not None
        }
        lags = self.correlation
        if lags is not None and fields.has_lags_for_each(lags, self.shape):
            lags = fields.of_items(lags, index, self.shape)
            lags = None if np.count_nonzero(lags) == np.size(parts["sigma"]) else lags
        components = None
        if self.components is not None and fields.keeps_channels(index, self.shape):
            rotation, noise, _ = self.components
            rotation = fields.of_items(rotation, index, self.shape)
            components = Components(rotation, noise[index], lags)
        item_axes = self.item_axes and fields.axes_left(self.item_axes, index)
        return self._with(**parts, correlation=lags, components=components, item_axes=item_axes)

    def over(self, items: Shape, shape: Shape) -> "Noise":
        """As `broadcast`, for items of this shape, which it must suit. The profile is spelt out."""
        if not fields.broadcasts(self.shape, items):
            raise ValueError(
                f"sigma describes items or channels of shape {self.shape}, and y has {items}; "
                "pass the axes and channel_axis that it was estimated with"
            )
        noise = with_profile(self, None).broadcast(items, len(shape))
        if self.profile is None:
            return noise
        inner = self.profile.shape[len(self.shape) :]
        if len(inner) != len(shape) or not fields.broadcasts(inner, shape):
            raise ValueError(f"a profile of shape {inner} does not suit samples of shape {shape}")
        return with_profile(noise, np.broadcast_to(self.profile, items + shape))

    def broadcast(self, items: Shape, d: int) -> "Noise":
        """The same, with every field spelt out for each of these items of `d` axes."""
        self.check_field(d)
        parts = {
            name: fields.for_more_items(value, self.shape, items)
            for name in fields.PER_ITEM
            if (value := getattr(self, name)) is not None
        }
        lags, components = self.lags(items, d), None
        if self.components is not None and self.shape[-1:] == items[-1:]:
            rotation, noise, _ = self.components
            rotation = np.broadcast_to(rotation, items + items[-1:])
            components = Components(rotation, noise.broadcast(items, d), lags)
        return self._with(**parts, correlation=lags, components=components)

    def _with(self, **values: PerItem) -> "Noise":
        """A noise of these fields, and of the one that all items share."""
        return unchecked(**values, rician=self.rician)

    def check_field(self, d: int) -> None:
        if self.field is not None and self.field.ndim != len(self.shape) + d:
            raise ValueError(f"a field of shape {self.field.shape} does not suit {d} smoothed axes")

    def lags(self, items: Shape, d: int) -> Array | None:
        """The correlation as (items..., lags...) for `d` smoothed axes."""
        lags = self.correlation
        return None if lags is None else fields.lags_for(lags, self.shape, items, d)

    def __repr__(self) -> str:
        if not self.shape:
            return words.wrapped(self._in_words())
        is_joint = self.components is not None and not np.isnan(self.components.rotation).all()
        return words.of_items(self.sigma, lambda index: self[index]._in_words(), is_joint)

    def _in_words(self) -> str:
        return words.of_one(words.OneItem._make(getattr(self, n) for n in words.OneItem._fields))

    def __setstate__(self, state: dict[str, PerItem]) -> None:
        if pickles.is_first_release(state):
            joint, lags = state["_joint"], state["correlation"]
            components = joint and Components(pickles.rotation(state), joint[1], lags)
            state = vars(Noise(**pickles.stated_fields(state), components=components))
        vars(self).update(vars(unchecked(**state)))


def unchecked(**values: PerItem) -> Noise:
    """A Noise from fields that are known to be right. Checking them is much of a small call."""
    noise = object.__new__(Noise)
    vars(noise).update(values)
    if not getattr(values["sigma"], "ndim", 0):
        for name in values.keys() & _SINGLE_NUMBERS:
            if (value := values[name]) is not None:
                vars(noise)[name] = float(value)
    elif missing := [name for name in fields.NUMBERS if name not in values]:
        vars(noise).update(dict.fromkeys(missing, np.zeros(values["sigma"].shape)))
    return noise


def for_items(noise: Noise, index: object) -> Noise:
    """``noise[index]``, where a noise that has no items holds for all of them."""
    return noise[index] if noise.shape else noise


def with_profile(noise: Noise, profile: Array | None) -> Noise:
    return noise if profile is noise.profile else unchecked(**vars(noise) | {"profile": profile})
