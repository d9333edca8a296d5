"""Blind noise estimation for real arrays whose axes are (items..., smoothed...)."""

import math
from dataclasses import dataclass, field

import numpy as np

from besovfit import _core, _correlation, _engine
from besovfit._checks import Array
from besovfit._levels import Shape
from besovfit._noise import Noise

# The columns of `_core.blind_noise`, and the values of the last: see cpp/noise/blind.hpp.
SIGMA, GAIN, OFFSET, TYPICAL, DOUBT = range(5)
COLOURED, GAPS = 1, 2


@dataclass
class Findings:
    table: Array  # (items..., column)
    correlations: dict[Shape, Array] = field(default_factory=dict)  # of the items that have one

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
        return Noise(sigma, gain, offset, self.lags())


def estimate(samples: Array, d: int, threads: int, *, white: bool = False) -> Findings:
    """With `white`, no correlation is looked for."""
    items, own = samples.shape[:-d], _engine.grid(samples.shape[-d:])
    findings = Findings(np.empty((*items, 5)))
    for row in _engine.rows_of_items(items):
        findings.table[row] = _core.blind_noise(own.view(samples[row]), own.shape, False, threads)
    doubts = findings.table[..., DOUBT]
    if not doubts.any():
        return findings
    for index in map(tuple, np.argwhere(doubts)):
        item, row = samples[index], findings.table[index]
        if row[DOUBT] == GAPS:
            row[:TYPICAL] = _between_gaps(own.view(item))
            row[TYPICAL] = (
                Noise(*row[:TYPICAL]).std(np.nanmedian(item)) if row[GAIN] else row[SIGMA]
            )
        elif not white:
            found = _correlation.estimate(_correlation.gather_leaves(item))
            if found:
                row[:DOUBT] = found.sigma, found.gain, found.offset, found.typical
                findings.correlations[index] = found.correlation
    return findings


def _between_gaps(item: Array) -> tuple[float, float, float]:
    """The law of white noise where few leaves are complete.

    Leaves are then runs of eight observed samples along a row, with the polynomials that are
    orthogonal on their true positions.
    """
    side, most = 8, 2048
    rows = item.reshape(-1, item.shape[-1]) if item.size <= 2**20 else _some_rows(item)
    line, position = np.nonzero(np.isfinite(rows))
    side = min(side, int(np.bincount(line, minlength=1).max()))
    if side < 4:
        return 0.0, 0.0, 0.0
    runs = np.arange(0, len(line) - side + 1, side)[:, None] + np.arange(side)
    runs = runs[line[runs[:, 0]] == line[runs[:, -1]]]
    runs = runs[:: max(1, math.ceil(len(runs) / most))]
    values, x = rows[line[runs], position[runs]].astype(np.float64), position[runs]
    varying = np.ptp(values, axis=1) > 0
    if not varying.any():
        return 0.0, 0.0, 0.0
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
    return math.sqrt(base) * scale, gain * scale, centre + offset * scale if gain else 0.0


def _some_rows(item: Array) -> Array:
    """About a million samples, in evenly spread pieces of rows."""
    length = min(item.shape[-1], 4096)
    places = (*item.shape[:-1], item.shape[-1] // length)
    picks = np.linspace(0, math.prod(places) - 1, 2**20 // length).astype(int)
    *row, piece = (index[:, None] for index in np.unravel_index(np.unique(picks), places))
    return np.asarray(item[(*row, piece * length + np.arange(length))])


def pooled(parts: list[Findings]) -> Findings:
    """For complex data: one level for both components, which does not follow either's value."""
    if len(parts) == 1:
        return parts[0]
    table = np.zeros_like(parts[0].table)
    level = np.hypot(*(part.table[..., TYPICAL] for part in parts)) / math.sqrt(2)
    table[..., SIGMA] = table[..., TYPICAL] = level
    first, second = (part.correlations for part in parts)
    return Findings(table, {i: (first[i] + second[i]) / 2 for i in first.keys() & second.keys()})
