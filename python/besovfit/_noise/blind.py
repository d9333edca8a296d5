"""Blind noise estimation for arrays whose axes are (items..., smoothed...)."""

import math
from dataclasses import dataclass, field

import numpy as np

from besovfit import _core
from besovfit._data.arrays import Array, Shape
from besovfit._noise import correlation as _correlation
from besovfit._noise import search as _search
from besovfit._noise.excerpt import DOUBT, FLAT, GAIN, RANGE, SIGMA, TYPICAL, Sample
from besovfit._noise.model import Noise, signal_at
from besovfit._noise.ranges import usual_only
from besovfit._noise.search import Found

# The values of the column DOUBT: see cpp/noise/blind.hpp.
COLOURED, GAPS = 1, 2
# Between gaps: the samples in a run, the fewest that leave terms for the noise, and the runs used.
RUN, SHORTEST_RUN, MOST_RUNS = 8, 4, 8192


@dataclass
class Findings:
    table: Array  # (items..., column)
    correlations: dict[Shape, Array] = field(default_factory=dict)  # of the items that have one

    def is_white(self) -> bool:
        return not self.correlations and not self.table[..., GAIN].any()

    def lags(self) -> Array | None:
        if not self.correlations:
            return None
        one = next(iter(self.correlations.values()))
        lags = np.zeros(self.table.shape[:-1] + one.shape)
        lags.reshape(-1, one.size)[:, 0] = 1
        for index, own in self.correlations.items():
            lags[index] = own
        return lags

    def noise(self) -> Noise:
        sigma, gain, offset = np.moveaxis(self.table[..., :TYPICAL], -1, 0)
        signal = signal_at(self.table[..., TYPICAL], sigma, gain, offset)
        return Noise(sigma, gain, offset, self.lags(), _flat=self.table[..., FLAT], _signal=signal)


def estimate(
    sample: Sample, threads: int, *, has_channels: bool = False, white: bool = False
) -> Findings:
    """With `white`, no correlation is looked for."""
    return _pooled([_estimate(part, threads, has_channels, white) for part in sample.components()])


def _estimate(sample: Sample, threads: int, has_channels: bool, white: bool) -> Findings:
    findings = Findings(sample.findings(threads))
    doubts = findings.table[..., DOUBT]
    if not doubts.any():
        return findings

    def without_flat(values: Array, index: Shape) -> Array:
        row = findings.table[index]
        return usual_only(np.where(np.isin(values, row[FLAT]), math.nan, values), row[RANGE])

    def look_between_gaps(index: Shape, found: Found, in_strips: bool) -> None:
        found = found.only(np.isfinite(without_flat(found.values, index)))
        findings.table[index][:DOUBT] = _between_gaps(found, in_strips)

    def look_for_correlation(index: Shape, expected: bool) -> None:
        found = _correlation.estimate(
            without_flat(sample[index].leaves(), index), expected=expected
        )
        if found:
            findings.table[index][:DOUBT] = found.sigma, found.gain, found.offset, found.typical
            findings.correlations[index] = found.correlation

    sparse = sample.sparse(findings.table) & (doubts == GAPS)
    for index, found in sample.searches(sparse).items() if sparse.any() else ():
        look_between_gaps(index, found, in_strips=False)
    doubtful = [tuple(index) for index in np.argwhere(doubts * ~sparse).tolist()]
    for index in doubtful:
        if doubts[index] == GAPS:
            look_between_gaps(index, _search.everything(sample[index].strips()), in_strips=True)
        elif not white:
            look_for_correlation(index, expected=False)
    # What correlates one channel's noise is in the instrument, and so is in the others too.
    proven = {index[:-1] for index in findings.correlations} if has_channels else set()
    for index in doubtful:
        if (
            index[:-1] in proven
            and doubts[index] == COLOURED
            and index not in findings.correlations
        ):
            look_for_correlation(index, expected=True)
    return findings


def _runs(found: Found, axis: int) -> Array:
    """Successive observed samples on lines along an axis, as (run, index into `found`)."""
    step = math.prod(found.shape[axis + 1 :])
    line = found.places - found.places // step % found.shape[axis] * step
    order = line.argsort(kind="stable")
    line = line[order]
    starts = np.flatnonzero(np.diff(line, prepend=-1))
    lengths = np.diff(starts, append=len(line))
    side = min(RUN, int(lengths.max()))
    if side < SHORTEST_RUN:
        return np.empty((0, 1), np.intp)
    whole = np.arange(len(line)) < np.repeat(starts + lengths // side * side, lengths)
    return np.reshape(order[whole], (-1, side))


def _between_gaps(found: Found, in_strips: bool) -> list[float]:
    """The law of white noise where few leaves are complete: the columns before DOUBT.

    Leaves are then runs of observed samples along a line, with the polynomials that are orthogonal
    on their true positions. With `in_strips`, the first axis counts the strips and has no lines.
    """
    runs, along = np.empty((0, 1), np.intp), 0
    for axis in reversed(range(in_strips, len(found.shape))):
        # Rows serve, unless most samples lie too few to a row, as in a single column.
        if 2 * runs.size < found.places.size and (own := _runs(found, axis)).size > runs.size:
            runs, along = own, axis
    if not runs.size:
        return [0.0] * DOUBT
    runs, side = runs[:: math.ceil(len(runs) / MOST_RUNS)], runs.shape[1]
    values = found.values[runs].astype(np.float64)
    size = _correlation.power_of_two_near(values)
    values /= size
    x = found.places[runs] // math.prod(found.shape[along + 1 :])
    varying = np.ptp(values, axis=1) > 0
    if not varying.any():
        return [0.0] * DOUBT
    values, x = values[varying], x[varying]
    x = (x - x[:, :1]) / (x[:, -1:] - x[:, :1]) * 2 - 1
    basis = np.linalg.qr(np.polynomial.legendre.legvander(x, side - 1))[0]
    means = values.mean(axis=1)
    centre, scale = means.mean(), np.ptp(values, axis=1).mean()
    squares = np.einsum("li,lij->lj", (values - means[:, None]) / scale, basis) ** 2
    half = side // 2
    bands = (
        (means - centre) / scale,
        squares[:, half // 2 : half].mean(1),
        squares[:, half:].mean(1),
    )
    mean, probe, measure = (band.astype(np.float32) for band in bands)
    base, gain, offset = _core.variance_law(mean, probe, measure, side - half)
    textured = np.median(probe) > 2.5 * np.median(measure)
    if side == RUN and (textured or not gain):
        # Signal that reaches the measure shows less in its top, as in the core's estimate.
        quiet = squares[probe <= np.median(probe)]
        top, upper = quiet[:, 6:].mean(), quiet[:, 4:].mean()
        fall = float(top / upper) if top < upper else 1.0
        base, gain = base * (fall**3 if textured else fall if len(quiet) > 100 else 1), 0.0
    typical = math.sqrt(base + max(gain * (float(np.median(mean)) - offset), 0))
    law = math.sqrt(base) * scale, gain * scale, centre + offset * scale if gain else 0.0
    return [float(value) * size for value in (*law, typical * scale)]


def _pooled(parts: list[Findings]) -> Findings:
    """For complex data: one level for both components, which does not follow either's value."""
    if len(parts) == 1:
        return parts[0]
    table = np.zeros_like(parts[0].table)
    table[..., FLAT] = math.nan
    level = np.hypot(*(part.table[..., TYPICAL] for part in parts)) / math.sqrt(2)
    table[..., SIGMA] = table[..., TYPICAL] = level
    first, second = (part.correlations for part in parts)
    return Findings(table, {i: (first[i] + second[i]) / 2 for i in first.keys() & second.keys()})
