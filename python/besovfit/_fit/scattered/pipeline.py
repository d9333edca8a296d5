"""From a checked cloud to the record of an `Estimate`."""

import numpy as np

from besovfit._data.arrays import Array
from besovfit._fit.record import Record
from besovfit._fit.scattered import noise
from besovfit._fit.scattered.cloud import Cloud
from besovfit._fit.scattered.fitter import Engine, Fitter, missed_by
from besovfit._fit.scattered.placement import Placement
from besovfit._fit.scattered.units import Units

SIGNIFICANCE = 2  # standard errors, by which another placement must be better


def _best_placement(first: Fitter, engine: Engine) -> Placement:
    """Half of a sample of the sites is fitted in each that may suit them, and the rest judges."""
    placement, (places, values, levels) = first.placement, first.sample
    if len(values) < 2 * noise.FEWEST_SITES or not (rivals := placement.rivals(places)):
        return placement
    box = first.cloud.box
    points = np.tile(box[:, 0], (len(values), 1))
    points[:, placement.axes] = placement.low + placement.length * places
    points = points.clip(*box.T)
    half = first.cloud._replace(
        points=points[::2], values=values[::2], sigma=None, levels=levels[::2]
    )
    units = Units([0.0], 1.0, 1.0, first.units.rounding)

    def losses(candidate: Placement) -> Array:
        record = Fitter(half, units, candidate, first.threads).adapted(engine)
        return np.asarray(np.abs(missed_by(record, points[1::2], values[1::2], first.threads)))

    least = losses(placement)
    for rival in rivals:
        gains = least - (own := losses(rival))
        if gains.sum() > SIGNIFICANCE * np.linalg.norm(gains):
            placement, least = rival, own
    return placement


def run(cloud: Cloud, engine: Engine, threads: int) -> Record:
    units = Units.of(cloud, threads)
    fitter = Fitter(cloud, units, Placement.of(cloud), threads)
    if record := fitter.polynomial():
        return record
    if (placement := _best_placement(fitter, engine)) is not fitter.placement:
        del fitter  # before another copy of the sites is made
        fitter = Fitter(cloud, units, placement, threads)
    placement.warn_if_blurred(fitter.sample[0])
    return fitter.adapted(engine)
