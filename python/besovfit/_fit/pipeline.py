"""The paper's estimator: from checked samples and a noise level to a piecewise polynomial."""

import dataclasses
import math
from typing import NamedTuple

from besovfit import _core
from besovfit._data.arrays import Array, floating_type, not_finite
from besovfit._fit import gaps, schedule
from besovfit._fit.backend import Backend
from besovfit._fit.differences import Differences
from besovfit._fit.frame import Ruler
from besovfit._fit.model import Besov
from besovfit._fit.piecewise import Piecewise
from besovfit._fit.record import Record
from besovfit._fit.seminorm import Resolution, measure_seminorm

# Step 0 gives up below a radius of sigma / sqrt(m). It is meant for a stated radius only, so an
# estimated one is at least this many times that.
LEAST_RADIUS = 1.5


class Settings(NamedTuple):
    """The arguments of `fit`, checked and completed."""

    model: Besov
    q: float
    beta: float | None
    order: int
    rulers: tuple[Ruler, ...]


def run(y: Array, sigma: float, settings: Settings, backend: Backend) -> Record:
    try:
        return _steps_1_and_2(y, sigma, settings, backend)
    except _core.NotFinite:  # most arrays have no gaps, and this spares them a search for any
        complete = gaps.completed(y, sigma, settings.order, backend)
    try:
        return _steps_1_and_2(complete, sigma, settings, backend)
    except _core.NotFinite:
        raise not_finite(y) from None


def _steps_1_and_2(y: Array, sigma: float, settings: Settings, backend: Backend) -> Record:
    model, q, beta, order, rulers = settings
    differences = Differences(y, order, backend)
    if model.radius is None:
        model = _with_radius(model, differences, Resolution.of(y, sigma, backend.threads))
    thresholds = schedule.thresholds(y.shape, sigma, model, beta, order)
    function = Piecewise(differences.tree, differences.keep(thresholds), sigma=sigma)
    return Record(function, rulers, floating_type(y), sigma, tuple(thresholds), model, q, beta)


def _with_radius(model: Besov, differences: Differences, resolution: Resolution) -> Besov:
    least = LEAST_RADIUS * resolution.unit / math.sqrt(math.prod(differences.tree.shape))
    radius = max(measure_seminorm(differences, resolution, model.s, model.p), least)
    return dataclasses.replace(model, radius=radius)
