"""`Fitter`: the sites of a cloud, sorted in one placement, and the fits made of them."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from besovfit import _core
from besovfit._data import passes
from besovfit._data.arrays import Array, floating_type, real_parts
from besovfit._fit.compression import kept_of_nodes, thresholds
from besovfit._fit.kept import Kept, from_parts, summed
from besovfit._fit.record import Record
from besovfit._fit.scattered import noise, polynomial
from besovfit._fit.scattered.cloud import Cloud
from besovfit._fit.scattered.placement import ORDER, Placement
from besovfit._fit.scattered.units import Units
from besovfit._fit.spline import Spline

# `denoise` in place, with gaps filled: (values, their noise levels, a signal's coordinates).
Engine = Callable[[Array, Array | float, Array | None], None]

# By the number of axes: misses below this share of the values' range are not pursued.
TOLERANCES = (1e-9, 1e-6, 1e-6)
EXACT = 1e-10  # the same, for values to count as a polynomial
# Sites that stand for all; fewer in the search for a polynomial.
SAMPLE, SAMPLE_FOR_POLYNOMIAL = 2048, 256
# Along one axis the engine knows the true positions, and is better than kriging at jumps, but
# worse where the sites barely follow the function. The mean of both is within a few percent of the
# better, from this many sites on. The engine's result is kriged as if it had this share of the
# noise.
FEWEST_SITES_FOR_ENGINE, NOISE_LEFT = 64, 0.2


class Terms(NamedTuple):
    """Coefficients in units, whose keys may repeat, and the finest level that has any."""

    kept: Kept
    depth: int


def missed_by(record: Record, points: Array, values: Array, threads: int) -> Array:
    """The record's function less the values."""
    misses = np.empty(len(points), np.result_type(record.dtype, float))
    record.function.evaluate(points, record.rulers, (0,) * points.shape[1], misses, threads)
    return np.subtract(misses, values, out=misses)


class Fitter:
    """Each real part of the values has its own sites. `adapted` uses them up."""

    def __init__(self, cloud: Cloud, units: Units, placement: Placement, threads: int) -> None:
        self.cloud, self.units, self.placement, self.threads = cloud, units, placement, threads
        axes = placement.axes
        points = cloud.points[:, axes[0] : axes[-1] + 1 : 2 if axes == [0, 2] else 1]
        self.parts = [
            _core.sorted_sites(
                points,
                values,
                cloud.levels if units.level else None,
                datum=datum,
                unit=units.unit,
                sigma_unit=units.level,
                low=placement.low.tolist(),
                length=placement.length.tolist(),
                halvings=placement.halvings,
                threads=threads,
            )
            for values, datum in zip(real_parts(cloud.values), units.datums, strict=True)
        ]
        self.sample = self._rows(self.parts[0], SAMPLE)

    def polynomial(self) -> Record | None:
        """If the values are one."""
        cloud, placement, units = self.cloud, self.placement, self.units
        box, tolerance, parts = cloud.box[placement.axes], EXACT + 4 * units.rounding, []
        ends = (box - placement.low[:, None]) / placement.length[:, None]
        for sites in self.parts:
            places, values, _ = self._rows(sites, SAMPLE_FOR_POLYNOMIAL)
            found = polynomial.exact(places, values, ends, tolerance, is_noisy=bool(cloud.sigma))
            if found is None:
                return None
            parts.append([Terms(Kept(np.arange(len(found)), found), 0)])
        whole = Placement.over(placement.axes, box)
        record = self._record(whole, parts, units.sigma(cloud.sigma or 0))
        misses = passes.scan(missed_by(record, cloud.points, cloud.values, self.threads))
        return None if max(-misses.low, misses.high) > 2 * tolerance * units.unit else record

    def adapted(self, engine: Engine) -> Record:
        if self.cloud.sigma is None:
            found = [noise.estimate(sites, self.threads) for sites in self.parts]
            sigma = math.sqrt(np.mean([each.variance for each in found]))
            for sites, (_, factors) in zip(self.parts, found, strict=True):
                if factors:
                    sites.multiply_variances(factors)
        else:
            sigma = self.units.sigma(self.cloud.sigma)
        parts = [self._terms(sites, sigma, engine) for sites in self.parts]
        return self._record(self.placement, parts, sigma)

    @staticmethod
    def _rows(sites: _core.ScatteredSites, most: int) -> tuple[Array, Array, Array]:
        """Places as shares of the placement, values in units, and factors on sigma."""
        rows = sites.sample(most)
        return rows[:, :-2], rows[:, -2], rows[:, -1]

    def _terms(self, sites: _core.ScatteredSites, sigma: float, engine: Engine) -> list[Terms]:
        is_signal = len(self.placement.axes) == 1 and sites.count >= FEWEST_SITES_FOR_ENGINE
        if not is_signal or sigma <= TOLERANCES[0]:
            return self._descended(sites, sigma, engine)
        places, values, levels = self._rows(sites, sites.count)
        is_even = not sites.is_weighted
        engine(values, sigma if is_even else sigma * levels, places[:, 0])
        cleaned = _core.sorted_sites(
            places,
            values,
            None if is_even else levels,
            datum=0,
            unit=1,
            sigma_unit=1,
            low=[0],
            length=[1],
            halvings=[0],
            threads=self.threads,
        )
        both = self._descended(sites, sigma, engine)
        both += self._descended(cleaned, NOISE_LEFT * sigma, engine)
        return [Terms(Kept(keys, values / 2), depth) for (keys, values), depth in both]

    def _descended(self, sites: _core.ScatteredSites, sigma: float, engine: Engine) -> list[Terms]:
        terms = []

        def smooth(
            level: int, first: list[int], values: Array, levels: Array, typical: float
        ) -> None:
            engine(values, levels, None)
            basis, corner = self.placement.basis(level), tuple(first)
            kept = kept_of_nodes(basis, corner, values.copy(), typical, self.threads)
            terms.append(Terms(kept, level))

        tolerance = TOLERANCES[len(self.placement.axes) - 1] + self.units.rounding
        keys, values, depth = sites.descend(sigma, tolerance, smooth, self.threads)
        return [*terms, Terms(Kept(keys, values), depth)]

    def _record(self, placement: Placement, parts: Sequence[list[Terms]], sigma: float) -> Record:
        cloud, unit, count = self.cloud, self.units.unit, self.parts[0].count
        depth = max(terms.depth for part in parts for terms in part)
        side = max(round(count ** (1 / len(placement.axes))), 2)
        basis, rulers = placement.framed(depth, cloud, side)
        root, scaled = np.arange(basis.core.first_key(1)), []
        for part, datum in zip(parts, self.units.datums, strict=True):
            keys, values = summed(
                [Kept(root, np.zeros(len(root))), *(terms.kept for terms in part)]
            )
            values *= unit
            values[root] += datum
            scaled.append(Kept(keys, values))
        if cloud.sigma is None or cloud.levels is not None:
            sigma *= unit * float(np.median(self.sample[-1]))
        else:
            sigma = cloud.sigma
        function = Spline(basis, from_parts(scaled), ORDER)
        limits = thresholds(basis, sigma, count)
        return Record(function, rulers, floating_type(cloud.values), sigma, limits)
