"""`Stack`: the many channels of one item, as the blind estimate reads them."""

import math

import numpy as np

from besovfit._data.arrays import Array
from besovfit._noise import leaves
from besovfit._noise.excerpt import Excerpt
from besovfit._noise.leaves import Leaves
from besovfit._noise.magnitudes import usual_only

# Samples in work at a time: these, or a share of a larger stack, up to four times as many.
AT_ONCE, SHARE_AT_ONCE = 2**16, 1 / 32


class Stack:
    """Each channel is in its own `leaves.units`. Imaginary parts are further leaves."""

    def __init__(self, excerpt: Excerpt, ranges: list[Array]) -> None:
        self.parts, self.ranges = excerpt.real_parts(), ranges
        self.count, self.is_real = len(ranges[0]), len(ranges) == 1
        some = self.parts[0].whole if excerpt.whole is not None else (self.parts[0].parts or [])[0]
        assert some is not None
        self._units = [leaves.units(each, leaves.precision_of(some)) for each in ranges]
        self.factors = np.min([factors for factors, _ in self._units], axis=0).astype(float)
        self.centres = self._units[0][1].astype(float)
        self.stuck = np.full((self.count, 2), math.nan)
        # One unit for the signal of all channels, in which no difference overflows.
        self.unit = float(self.factors.min()) / 4
        ends = np.stack([ranges[0]["low"], ranges[0]["high"]]) * self.unit
        self.ends = ends[np.isfinite(ends)]  # of the channels' ranges
        size = self.count * math.prod(excerpt.shape)
        self.at_once = min(max(int(size * SHARE_AT_ONCE), AT_ONCE), 4 * AT_ONCE)

    def samples(self, grid: Leaves, run: slice) -> Array:
        """With NaN for what tells nothing of the noise."""
        each = []
        for part, ranges, (factors, centres) in zip(
            self.parts, self.ranges, self._units, strict=True
        ):
            samples = grid.taken(part, run)
            if not np.isnan(ranges["fill"][run]).all():
                samples = usual_only(samples, ranges[run])
            samples[np.isinf(samples)] = math.nan  # which the call refuses later
            if (stuck := leaves.mark_stuck(samples)) is not None:
                self.stuck[run] = np.fmin(self.stuck[run], stuck)
            samples *= factors[run, None, None]
            samples -= centres[run, None, None]
            if not self.is_real:
                samples *= (self.factors[run] / factors[run])[:, None, None]
            each.append(samples)
        return each[0] if self.is_real else np.concatenate(each, axis=-1)

    def flat(self) -> Array | None:
        """The ends of the channels' ranges at which the samples so far were stuck."""
        ends = np.stack([self.ranges[0]["low"], self.ranges[0]["high"]], axis=-1)
        is_flat = (self.stuck == ends) & (ends[:, :1] < ends[:, 1:])
        return np.where(is_flat, ends, math.nan) if self.is_real and is_flat.any() else None

    def signal(self, means: Array, channels: Array | slice) -> Array:
        """In the one unit."""
        steps = self.unit / self.factors[channels, None]
        return np.asarray((means + self.centres[channels, None]) * steps)

    def middle(self, size: int) -> slice:
        first = max(self.count - size, 0) // 2
        return slice(first, min(first + size, self.count))
