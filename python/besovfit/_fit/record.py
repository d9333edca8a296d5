"""What an `Estimate` consists of."""

from typing import NamedTuple

import numpy as np

from besovfit._fit.frame import Ruler
from besovfit._fit.model import Besov
from besovfit._fit.piecewise import Piecewise
from besovfit._fit.spline import Spline


class Record(NamedTuple):
    function: Piecewise | Spline  # of steps
    rulers: tuple[Ruler, ...]
    dtype: np.dtype[np.inexact]
    sigma: float
    thresholds: tuple[float, ...]
    model: Besov | None = None
    q: float = 2.0
    beta: float | None = None
