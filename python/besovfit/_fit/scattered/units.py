"""`Units`: the core sees (value - datum) / unit, and weights that are one at some noise level."""

import math
from typing import NamedTuple

import numpy as np

from besovfit import _core
from besovfit._data.arrays import floating_type, real_parts
from besovfit._fit.scattered.cloud import Cloud, no_values
from besovfit._fit.scattered.span import Span

# No value or sigma is more than this many units, so that the core can square their squares.
MOST_UNITS = 1e40


class Units(NamedTuple):
    datums: list[float]  # for each real part
    unit: float  # about the range of the values
    level: float  # among the cloud's `levels`; 0 if all are
    rounding: float  # of the values, in units

    @classmethod
    def of(cls, cloud: Cloud, threads: int) -> "Units":
        spans = [Span.of(part, threads) for part in real_parts(cloud.values)]
        if math.isnan(spans[0].low):
            raise no_values()
        if not all(span.is_finite for span in spans):
            raise ValueError("values must be finite; mark missing ones with NaN")
        if wild := [span for span in spans if span.has_wild]:
            raise ValueError(
                f"values run from {wild[0].low:.3g} to {wild[0].high:.3g}, and the farthest would "
                "swamp the others in a fit: if it is a fill value, mask it or replace it by NaN"
            )
        unit = max(max(s.usual_width, (s.high - s.low) / MOST_UNITS) for s in spans) or 1.0
        size = max(max(-span.usual_low, span.usual_high) for span in spans)
        rounding = float(np.finfo(floating_type(cloud.values)).eps) * min(size / unit, MOST_UNITS)
        levels = [1.0] if cloud.levels is None else _core.extremes(cloud.levels, 2, threads).values
        level = next((each for each in levels if each > 0), 0.0)
        return cls([span.usual_low + span.usual_width / 2 for span in spans], unit, level, rounding)

    def sigma(self, stated: float) -> float:
        """In units, at weight one."""
        return min(stated * self.level / self.unit, MOST_UNITS)
