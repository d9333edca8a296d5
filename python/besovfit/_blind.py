"""Blind noise estimation for arrays whose axes are (items..., smoothed...)."""

import math
from dataclasses import dataclass, field

import numpy as np

from besovfit import _core, _correlation
from besovfit._checks import Array
from besovfit._levels import Shape
from besovfit._noise import Noise
from besovfit._sample import Sample

# The columns of `_core.blind_noise`, and the values of the last: see cpp/noise/blind.hpp.
SIGMA, GAIN, OFFSET, TYPICAL, DOUBT = range(5)
FLAT = slice(5, 7)
COLOURED, GAPS = 1, 2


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
        return Noise(
            sigma,
            gain,
            offset,
            self.lags(),
            _flat=self.table[..., FLAT],
            _typical=self.table[..., TYPICAL],
        )


def estimate(
    sample: Sample, threads: int, *, has_channels: bool = False, white: bool = False
) -> Findings:
    """With `white`, no correlation is looked for."""
    return _pooled([_estimate(part, threads, has_channels, white) for part in sample.components()])


def _estimate(sample: Sample, threads: int, has_channels: bool, white: bool) -> Findings:
    findings = Findings(sample.white_noise(threads))
    doubts = findings.table[..., DOUBT]
    if not doubts.any():
        return findings

    def without_flat(values: Array, index: Shape) -> Array:
        return np.where(np.isin(values, findings.table[index][FLAT]), math.nan, values)

    def look_for_correlation(index: Shape, expected: bool) -> None:
        found = _correlation.estimate(
            without_flat(sample[index].leaves(), index), expected=expected
        )
        if found:
            findings.table[index][:DOUBT] = found.sigma, found.gain, found.offset, found.typical
            findings.correlations[index] = found.correlation

    doubtful = [tuple(index) for index in np.argwhere(doubts).tolist()]
    for index in doubtful:
        if doubts[index] == GAPS:
            findings.table[index][:DOUBT] = _between_gaps(
                without_flat(sample[index].strips(), index)
            )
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


def _between_gaps(strips: Array) -> tuple[float, float, float, float]:
    """The law of white noise where few leaves are complete.

    Leaves are then runs of eight observed samples along a row, with the polynomials that are
    orthogonal on their true positions.
    """
    side, most = 8, 8192
    rows = strips.reshape(-1, strips.shape[-1])
    line, position = np.nonzero(np.isfinite(rows))
    side = min(side, int(np.bincount(line, minlength=1).max()))
    if side < 4:
        return 0.0, 0.0, 0.0, 0.0
    runs = np.arange(0, len(line) - side + 1, side)[:, None] + np.arange(side)
    runs = runs[line[runs[:, 0]] == line[runs[:, -1]]]
    runs = runs[:: max(1, math.ceil(len(runs) / most))]
    values, x = rows[line[runs], position[runs]].astype(np.float64), position[runs]
    varying = np.ptp(values, axis=1) > 0
    if not varying.any():
        return 0.0, 0.0, 0.0, 0.0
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
    if side == 8 and (textured or not gain):
        # Signal that reaches the measure shows less in its top, as in the core's estimate.
        quiet = squares[probe <= np.median(probe)]
        fall = min(1.0, float(quiet[:, 6:].mean() / quiet[:, 4:].mean()))
        base, gain = base * (fall**3 if textured else fall if len(quiet) > 100 else 1), 0.0
    typical = math.sqrt(base + max(gain * (float(np.median(mean)) - offset), 0)) * scale
    return math.sqrt(base) * scale, gain * scale, centre + offset * scale if gain else 0.0, typical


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
