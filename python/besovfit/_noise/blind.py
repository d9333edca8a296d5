"""The blind estimate of each item's noise, from an excerpt.

The core finds white noise and its growth with the signal, and says where it doubts that. Those
items are looked at again here: between their gaps, or for correlation.
"""

import math
from typing import NamedTuple

import numpy as np

from besovfit import _core
from besovfit._data.arrays import Array, Shape, item_of
from besovfit._noise import between_gaps, correlation, search
from besovfit._noise.excerpt import Excerpt
from besovfit._noise.fields import LAW, Law, signal_at
from besovfit._noise.magnitudes import usual_only
from besovfit._noise.model import Noise, unchecked

COLOURED, GAPS = _core.Doubt.coloured.value, _core.Doubt.gaps.value


class Estimated(NamedTuple):
    noise: Noise
    magnitudes: list[Array]  # of the real part, and of any imaginary part


def of_each_item(excerpt: Excerpt, threads: int, *, white: bool = False) -> Estimated:
    """With `white`, no correlation is looked for."""
    parts = [_Findings(part, threads, white) for part in excerpt.real_parts()]
    noise = parts[0].noise() if len(parts) == 1 else _pooled(*parts)
    return Estimated(noise, [part.records["magnitudes"] for part in parts])


class _Findings:
    """What is found in one real array."""

    def __init__(self, excerpt: Excerpt, threads: int, white: bool) -> None:
        self._excerpt = excerpt
        self.records = excerpt.findings(threads)
        self.correlations: dict[Shape, Array] = {}  # of the items that have one
        if np.count_nonzero(self.records["doubt"]):
            self._settle_doubts(white)

    @property
    def typical(self) -> Array:
        return self.records["magnitudes"]["noise"]

    def noise(self) -> Noise:
        sigma, gain, offset = (self.records[name] for name in LAW)
        flat = self.records["flat"]
        if not self.correlations and not np.count_nonzero(gain):
            return unchecked(sigma=sigma, gain=gain, offset=offset, flat=flat)
        lags = _spelt_out(self.correlations, sigma.shape)
        signal = signal_at(self.typical, sigma, gain, offset)
        return Noise(sigma, gain, offset, lags, flat=flat, typical_signal=signal)

    def _settle_doubts(self, white: bool) -> None:
        excerpt, doubts = self._excerpt, self.records["doubt"]
        sparse = excerpt.sparse(self.records) & (doubts == GAPS)
        for index, found in excerpt.searches(sparse).items() if sparse.any() else ():
            self._look_between_gaps(index, found, in_strips=False)
        doubtful = [tuple(index) for index in np.argwhere(doubts * ~sparse).tolist()]
        for index in doubtful:
            if doubts[index] == GAPS:
                found = search.everything(excerpt[index].strips())
                self._look_between_gaps(index, found, in_strips=True)
            elif not white:
                self._look_for_correlation(index, expected=False)
        # What correlates one channel's noise is in the instrument, and so is in the others too.
        proven = {index[:-1] for index in self.correlations} if excerpt.has_channels else set()
        for index in doubtful:
            is_open = doubts[index] == COLOURED and index not in self.correlations
            if is_open and index[:-1] in proven:
                self._look_for_correlation(index, expected=True)

    def _noisy_only(self, values: Array, index: Shape) -> Array:
        """With NaN for the flat and the unusual samples of an item."""
        record = item_of(self.records, index)
        values = np.where(np.isin(values, record["flat"]), math.nan, values)
        return usual_only(values, record["magnitudes"]["range"])

    def _adopt(self, index: Shape, law: Law) -> None:
        for name in LAW:
            self.records[name][index] = getattr(law, name)
        self.typical[index] = law.typical

    def _look_between_gaps(self, index: Shape, found: search.Found, in_strips: bool) -> None:
        found = found.only(np.isfinite(self._noisy_only(found.values, index)))
        self._adopt(index, between_gaps.estimate(found, in_strips))

    def _look_for_correlation(self, index: Shape, expected: bool) -> None:
        leaves = self._noisy_only(self._excerpt[index].leaves(), index)
        if found := correlation.estimate(leaves, expected=expected):
            law, self.correlations[index] = found
            self._adopt(index, law)


def _spelt_out(correlations: dict[Shape, Array], items: Shape) -> Array | None:
    """As (items..., lags...), with white noise for the items that have no correlation."""
    if not correlations:
        return None
    one = next(iter(correlations.values()))
    lags = np.zeros(items + one.shape)
    lags.reshape(-1, one.size)[:, 0] = 1
    for index, each in correlations.items():
        lags[index] = each
    return lags


def _pooled(real: _Findings, imaginary: _Findings) -> Noise:
    """For complex data: one level for both parts, which does not follow either's value."""
    level = np.hypot(real.typical, imaginary.typical) / math.sqrt(2)
    first, second = real.correlations, imaginary.correlations
    shared = {index: (first[index] + second[index]) / 2 for index in first.keys() & second.keys()}
    lags, none = _spelt_out(shared, level.shape), np.zeros(level.shape)
    return unchecked(sigma=level, gain=none, offset=none, correlation=lags)
