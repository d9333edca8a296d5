"""`Noise`: a description of the noise in an array."""

import dataclasses
import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from besovfit._data.arrays import Array, Shape, as_numeric
from besovfit._data.request import NoiseModel

# Longer correlations are slower to use, and are signal as far as a leaf can tell.
MAX_LAGS = 256


def _finite(value: ArrayLike, name: str) -> Array:
    array = as_numeric(value, name)
    if array.dtype.kind == "c" or not np.isfinite(array).all():
        raise ValueError(f"{name} must be real and finite, not {value!r}")
    return array.astype(np.float64)


def signal_at(level: Array, sigma: Array, gain: Array, offset: Array) -> Array:
    """The signal whose noise has this standard deviation; without a gain, the offset."""
    largest = np.finfo(np.float64).max
    with np.errstate(over="ignore"):
        per_gain = (level / 2 + sigma / 2) / np.where(gain, gain, math.inf)
        return np.asarray(np.clip(offset + (level - sigma) * per_gain * 2, -largest, largest))


def _of_items(array: Array, index: Any, lead: int) -> Array:
    """Indexes the first `lead` axes, also where the index has an ellipsis."""
    own = index if isinstance(index, tuple) else (index,)
    return np.asarray(array[(*own, *[slice(None)] * (array.ndim - lead))])


class Components(NamedTuple):
    """What was found blind for channels that vary together. None of it has the data's units, so it
    follows when the channels' own levels are edited."""

    # From channels in units of their noise to components. NaN where the channels do not vary
    # together, and zeros for a channel without noise.
    rotation: Array
    noise: "Noise"
    correlation: Array | None  # the channels' own, under which this was found


@dataclass(frozen=True, eq=False, repr=False)
class Noise(NoiseModel):
    """The noise in an array. `estimate_noise` finds one, and any ``sigma=`` accepts one.

    A sample whose mean is x has the variance ``sigma**2 + max(gain * (x - offset), 0)``. For a
    camera, `sigma` is the read noise, `gain` the counts per photon and `offset` the dark level.

    Parameters
    ----------
    sigma, gain, offset : float or array_like
        One number, or one for each item of a batch and channel, with the channels last.
    correlation : array_like, optional
        The correlation between samples at each distance, starting with 1 at distance 0. Either
        one list, which holds along every axis, or an array with an axis for each smoothed axis,
        after any axes that `sigma` has.

    Examples
    --------
    >>> import besovfit as bf
    >>> print(bf.Noise(2.0, gain=0.5, offset=100))
    White noise of standard deviation 2 at a signal of 100, whose variance grows by 0.5 for
    each unit of signal above that.
    """

    sigma: Any
    gain: Any = 0.0
    offset: Any = 0.0
    correlation: Any = None
    _components: Components | None = dataclasses.field(default=None, kw_only=True)

    # Found blind: the least and the largest value where whole areas are stuck at it, or NaN.
    _flat: Array | None = dataclasses.field(default=None, kw_only=True)

    # Found blind: a typical signal.
    _signal: Array | None = dataclasses.field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        names = "sigma", "gain", "offset"
        values = [_finite(getattr(self, name), name) for name in names]
        if (values[0] < 0).any():
            raise ValueError(f"sigma must not be negative, not {self.sigma!r}")
        try:
            values = list(np.broadcast_arrays(*values))
        except ValueError:
            raise ValueError("sigma, gain and offset must have one shape, or be numbers") from None
        for name, value in zip(names, values, strict=True):
            object.__setattr__(self, name, value.copy() if value.ndim else float(value))
        if self.correlation is not None:
            lags = _finite(self.correlation, "correlation")
            object.__setattr__(self, "correlation", lags)
            if not lags.ndim or not lags.size or lags.flat[0] != 1 or np.abs(lags).max() > 1:
                raise ValueError("correlation must start with 1, at distance 0, and stay within 1")
        if self._components and not np.array_equal(
            np.asarray(self._components.correlation), np.asarray(self.correlation)
        ):
            object.__setattr__(self, "_components", None)

    @property
    def shape(self) -> Shape:
        """That of the batch and channels described; empty for one array."""
        return tuple(np.shape(self.sigma))

    def std(self, signal: ArrayLike) -> Any:
        """The standard deviation of samples whose mean is `signal`."""
        # The variance itself may be too large or too small for a float.
        above = np.maximum(np.sign(self.gain) * (np.asarray(signal) - self.offset), 0)
        return np.hypot(self.sigma, np.sqrt(np.abs(self.gain)) * np.sqrt(above))

    def __float__(self) -> float:
        if self.shape or self.gain or self.correlation is not None:
            raise ValueError(f"one sigma does not describe this noise. {self}")
        return float(self.sigma)

    def __getitem__(self, index: Any) -> "Noise":
        """The noise of some of the items."""
        if not self.shape:
            raise TypeError("this Noise describes one array, and has no items")
        sigma, lags, components = self.sigma[index], self.correlation, None

        def part(array: Array) -> Array:
            return _of_items(array, index, len(self.shape))

        if lags is not None and self._has_own_lags():
            lags = part(lags)
            lags = None if np.count_nonzero(lags) == np.size(sigma) else lags
        if self._components:
            # The components stay with their channels, as long as those are all there, in order.
            channels = np.arange(self.shape[-1])
            left = np.broadcast_to(channels, self.shape)[index]
            if left.shape[-1:] == channels.shape and (left == channels).all():
                rotation, noise, _ = self._components
                components = Components(part(rotation), noise[index], lags)
        return Noise(
            sigma,
            self.gain[index],
            self.offset[index],
            lags,
            _components=components,
            _flat=None if self._flat is None else part(self._flat),
            _signal=None if self._signal is None else part(self._signal),
        )

    def _has_own_lags(self) -> bool:
        """Whether each item has a correlation of its own, which then starts with 1."""
        lags, lead = self.correlation, len(self.shape)
        fits = lags.ndim > lead and lags.shape[:lead] == self.shape
        return bool(fits and (lags.reshape(self.sigma.size, -1)[:, 0] == 1).all())

    def broadcast(self, items: Shape, d: int) -> "Noise":
        """The same, with every field spelt out for each of these items of `d` axes."""
        sigma, gain, offset = (
            np.broadcast_to(v, items) for v in (self.sigma, self.gain, self.offset)
        )
        lags, components = self.lags(items, d), None
        if self._components and self.shape[-1:] == items[-1:]:
            rotation, noise, _ = self._components
            rotation = np.broadcast_to(rotation, items + items[-1:])
            components = Components(rotation, noise.broadcast(items, d), lags)
        return Noise(
            sigma,
            gain,
            offset,
            lags,
            _components=components,
            _flat=None if self._flat is None else np.broadcast_to(self._flat, (*items, 2)),
            _signal=None if self._signal is None else np.broadcast_to(self._signal, items),
        )

    def lags(self, items: Shape, d: int) -> Array | None:
        """The correlation as (items..., lags...) for `d` smoothed axes."""
        if self.correlation is None:
            return None
        lags: Array = self.correlation
        if max(lags.shape[-d:]) > MAX_LAGS or (lags.ndim == 1 and lags.size**d > MAX_LAGS**2):
            raise ValueError(
                f"correlation has more than {MAX_LAGS} distances, or {MAX_LAGS**2} in all"
            )
        if lags.ndim == 1:
            lags = math.prod(np.ix_(*[lags] * d), start=np.ones(()))
        if lags.ndim < d or lags.shape[:-d] not in ((), self.shape):
            raise ValueError(f"a correlation of shape {lags.shape} does not suit {d} smoothed axes")
        return np.broadcast_to(lags, items + lags.shape[-d:])

    def __repr__(self) -> str:
        if not self.shape:
            return _wrapped(self._describe())
        lines = [f"Noise in each of {' x '.join(map(str, self.shape))} channels or items:"]
        for index, _ in zip(np.ndindex(self.shape), range(6), strict=False):
            lines.append(_wrapped(f"  {list(index)} {self[index]._describe()}", "      "))
        if self.sigma.size > 6:
            lines.append(f"  ... sigma runs from {self.sigma.min():.3g} to {self.sigma.max():.3g}.")
        if self._components and not np.isnan(self._components.rotation).all():
            lines.append("The channels vary together, and are denoised jointly.")
        return "\n".join(lines)

    def _describe(self) -> str:
        if self.sigma == 0 and self.gain == 0:
            return "No noise."
        kind = "White" if self.correlation is None else "Correlated"
        text = f"{kind} noise of standard deviation {self.sigma:.3g}"
        if self.gain:
            text += (
                f" at a signal of {self.offset:.4g}, whose variance grows by {abs(self.gain):.3g} "
                f"for each unit of signal {'above' if self.gain > 0 else 'below'} that"
            )
        if self.correlation is not None:
            lags = self.correlation
            nearest = [
                lags[tuple(np.eye(lags.ndim, dtype=int)[a])] if n > 1 else 0
                for a, n in enumerate(lags.shape)
            ]
            text += f". Neighbours have a correlation of {', '.join(f'{c:.2f}' for c in nearest)}"
            text += " along the axes" if lags.ndim > 1 else ""
        flat = [] if self._flat is None else [f"{v:.6g}" for v in self._flat if not np.isnan(v)]
        return text + (f". Areas at exactly {' or '.join(flat)} have none." if flat else ".")


def _wrapped(text: str, indent: str = "") -> str:
    import textwrap

    return textwrap.fill(text, 90, subsequent_indent=indent)
