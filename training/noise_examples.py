"""Examples for fitting the noise estimate: the core's evidence, and the truth in a few leaves."""

from collections.abc import Iterator, Sequence

import numpy as np
from noise_atoms import band_of_term
from noise_engine import errors_by_strength
from noise_instruments import camera, masked_scan, smoothing_camera, tomogram
from noise_kinds import (
    Measured,
    Role,
    additive,
    coarsely_read,
    dense_gaps,
    gaps,
    holes,
    measured,
    round_off,
)
from noise_scenes import (
    Shape,
    crowd,
    ground,
    part,
    pattern,
    plateaus,
    scene,
    standardised,
    strokes,
    thicket,
    tones,
    turbulence,
)
from numpy.random import Generator
from scenes import log_uniform

from besovfit import _core
from besovfit._data.core_axes import core_axes
from besovfit._noise.excerpt import Excerpt

Example = dict[str, np.ndarray]
# By the number of axes: the bands of a leaf, and each level's leaves on which error is counted.
BANDS = {1: 7, 2: 16, 3: 16}
PICKS = {1: (20, 8, 4), 2: (16, 6), 3: (16, 6)}
NOISES_OF_A_SCENE = 5
# The columns of a table of leaves.
WEIGHT, MEAN, LAW, FIELD, ENERGIES = 0, 1, 2, 3, slice(4, None)


def _shape(rng: Generator, d: int) -> Shape:
    kind = rng.random()
    if d == 1:
        ends = (10, 64) if kind < 0.2 else (64, 5000) if kind < 0.93 else (5000, 36000)
    elif d == 2:
        ends = (9, 48) if kind < 0.2 else (48, 190) if kind < 0.93 else (190, 400)
    else:
        ends = (5, 16) if kind < 0.2 else (16, 34) if kind < 0.93 else (34, 54)
    side, stretch = log_uniform(rng, *ends), rng.normal(0, rng.choice([0.1, 0.6]), d)
    sides = np.maximum(side * np.exp(stretch - stretch.mean()), 8 if d < 3 else 4).astype(int)
    shape = core_axes(tuple(sides.tolist())).shape
    return shape[-d:]


class _Examiner:
    """Looks at arrays as the library does at the data, on the same leaves."""

    def __init__(self, y: np.ndarray, role: Role, may_use_runs: bool) -> None:
        self._gaps, self._axes, self.in_runs = np.isnan(y), core_axes(y.shape), False
        self.found = self._examine(y, role=role.value)
        if self.found["lacks_leaves"] and may_use_runs:
            self.in_runs = True
            self.found = self._examine(y)

    def _examine(self, values: np.ndarray, **options: object) -> dict:
        parts, shape = Excerpt(values.shape, values).in_core(), self._axes.shape
        return _core.examine_noise(parts, shape=shape, in_runs=self.in_runs, **options)

    def leaves(self, values: np.ndarray, emphasis: Sequence[float] = ()) -> list[np.ndarray]:
        reach = np.abs(values).max() + 1e-100
        values = np.where(self._gaps, np.nan, values) if self._gaps.any() else values
        return self._examine(values, range=(min(np.nanmin(values), 0), reach), emphasis=emphasis)[
            "leaves"
        ]


def _one_term_each(rng: Generator, d: int) -> list[float]:
    bands = band_of_term(d)
    order = rng.permutation(bands.size)
    return np.isin(
        np.arange(bands.size), order[np.unique(bands[order], return_index=True)[1]]
    ).tolist()


def example(
    rng: Generator, data: Measured, own_noise: float, d: int = 2, has_holes: bool = False
) -> Example | None:
    """Variances are in units of the evidence's reference. None unless the network for leaves of `d`
    axes would be asked."""
    y = data.y
    if y.ndim > d:
        y = np.where(dense_gaps(rng, y.shape), np.nan, y)
    elif has_holes:
        y = np.where(holes(rng, y.shape), np.nan, y)
    elif rng.random() < (0.12 if d == 1 else 0.05):
        y = np.where(gaps(rng, y.shape), np.nan, y)
    if np.isfinite(y).sum() < _core.fewest_for_a_level:
        return None
    examiner = _Examiner(y, data.role, d == 1)
    found, unit = examiner.found, examiner.found["reference"]
    if not found["inputs"].size or found["lacks_leaves"] or (y.ndim > d and not examiner.in_runs):
        return None
    signals, variances = examiner.leaves(data.clean), examiner.leaves(data.variance)
    # What shrinkage gains depends on how unevenly the signal lies within a band, so one term of
    # each is drawn too.
    terms = examiner.leaves(data.clean, _one_term_each(rng, d)) if d > 1 else signals
    errors = examiner.leaves(data.y - data.clean) if data.is_coloured else None

    floors = np.zeros((2, len(PICKS[d]), BANDS[d]))
    tables, single, noises = [], [], []
    for level, picks in enumerate(PICKS[d]):
        table = np.zeros((picks, 4 + BANDS[d]))
        table[:, [LAW, FIELD]] = 1
        single.append(np.zeros((picks, BANDS[d])))
        noises.append(np.zeros((picks, BANDS[d])))
        if level < len(found["even"]):
            seen, variance = found["leaves"][level], np.maximum(variances[level][:, MEAN], 0)
            floors[:, level] = found["even"][level], found["varying"][level]
            noisy = (variance > 0) & (seen[:, WEIGHT] > 0)
            noise = np.outer(variance, np.ones(BANDS[d]))
            if errors and noisy.any():
                shown = errors[level][:, ENERGIES]
                noise *= np.mean(shown[noisy] / noise[noisy], 0)
                noise = noise if data.is_stationary else (noise + shown) / 2
            # Silent leaves are often most and seldom matter, and a few loud ones may have most of
            # the noise. Each is drawn by how much it matters, and weighs less for that.
            is_complete = variances[level][:, WEIGHT] >= 0
            chance = np.where(seen[:, WEIGHT] > 0, 1, 0.1) + variance / (variance.mean() + 1e-300)
            chance *= is_complete
            ladder = np.cumsum(chance)
            chosen = np.searchsorted(ladder, (np.arange(picks) + rng.random()) / picks * ladder[-1])
            table[:, WEIGHT] = 1 / chance[chosen] / np.sum(1 / chance[chosen])
            noises[-1] = noise[chosen] / unit
            table[:, [LAW, FIELD]] = seen[chosen][:, [LAW, FIELD]]
            table[:, ENERGIES] = signals[level][chosen, ENERGIES] / unit
            single[-1] = terms[level][chosen, ENERGIES] / unit
        tables.append(table)
    # An error below this is not counted: a share of the noise, or without any, of the signal.
    variance, spread = data.variance.mean(), data.clean.var()
    least = (0.002 * variance if variance else 5e-5 * spread) + own_noise**2 * spread
    is_noisy = 1 if variance else np.nan if own_noise else 0
    engine, is_stepped = errors_by_strength(y, data, least) if d == 1 else (None, data.rounding > 0)
    facts = is_noisy, data.is_coloured, data.follows_signal, data.follows_place, is_stepped
    arrays = {
        "inputs": found["inputs"],
        "white_levels": found["white_levels"],
        "floors": floors,  # even and varying
        "leaves": np.concatenate(tables),  # with the energies of the signal
        "noise": np.concatenate(noises),
        "terms": np.concatenate(single),
        "least_error": least / unit,
        "facts": [*facts, data.tails, examiner.in_runs],
    }
    if engine is not None:
        arrays["engine"] = engine
    return {name: np.clip(array, -1e15, 1e15).astype(np.float32) for name, array in arrays.items()}


def _of_any_kind(rng: Generator, d: int) -> Iterator[Example | None]:
    is_image_with_gaps = d == 1 and rng.random() < 0.025
    shape = tuple(rng.integers(24, 110, 2).tolist()) if is_image_with_gaps else _shape(rng, d)
    clean, own_noise = scene(rng, shape)
    for _ in range(NOISES_OF_A_SCENE):
        yield example(rng, measured(rng, rng.choice([-1, 1]) * clean, own_noise), own_noise, d)


def _of_instruments(rng: Generator, d: int) -> Iterator[Example | None]:
    if rng.random() < 0.17:
        yield example(rng, tomogram(rng), 0)
    else:
        side = log_uniform(rng, 56, 200) if rng.random() < 0.8 else rng.uniform(200, 360)
        yield example(rng, *camera(rng, (int(side), int(side * rng.uniform(1, 1.2)))))


def _of_smoothing_cameras(rng: Generator, d: int) -> Iterator[Example | None]:
    side = int(log_uniform(rng, 96, 300))
    for data in smoothing_camera(rng, (side, side)):
        yield example(rng, data, 0)


def _of_tomographs(rng: Generator, d: int) -> Iterator[Example | None]:
    yield example(rng, tomogram(rng), 0)


def _of_dense_signals(rng: Generator, d: int) -> Iterator[Example | None]:
    """Those that fill every leaf, under noise that does not follow them."""
    make = [crowd, crowd, tones, tones, pattern][rng.integers(5)]
    clean = standardised(make(rng, (int(log_uniform(rng, 60, 5000)),)))
    for _ in range(NOISES_OF_A_SCENE):
        yield example(rng, additive(rng, clean, log_uniform(rng, 1, 100)), 0, d)


def _of_regular_scenes(rng: Generator, d: int) -> Iterator[Example | None]:
    """Tones, cycles and drawings with nothing beside them, under any noise."""
    make = [tones, pattern, plateaus, strokes][rng.integers(3 if d == 1 else 4)]
    clean = standardised(make(rng, _shape(rng, d)))
    for _ in range(NOISES_OF_A_SCENE):
        yield example(rng, measured(rng, clean, 0), 0, d, has_holes=rng.random() < 0.15)


def _of_coarse_readings(rng: Generator, d: int) -> Iterator[Example | None]:
    """Many are staircases. Those that span decades round mostly to nothing, like sparse counts."""
    clean, own_noise = scene(rng, _shape(rng, d) if d > 1 else (int(log_uniform(rng, 300, 6000)),))
    if not own_noise and rng.random() < 0.3:
        clean = standardised(np.exp(clean.clip(-3, 3) * rng.uniform(1, 3)))
    for _ in range(NOISES_OF_A_SCENE):
        yield example(rng, coarsely_read(rng, clean * log_uniform(rng, 0.3, 1)), own_noise, d)


def _of_arrays_with_gaps(rng: Generator, d: int) -> Iterator[Example | None]:
    """Images and volumes, which `example` riddles until only runs along one axis are left."""
    sides = rng.integers(24, 100, 2) if rng.random() < 0.75 else rng.integers(10, 26, 3)
    shape = core_axes(tuple(sides.tolist())).shape
    make = [tones, pattern, plateaus, strokes, part, part][rng.integers(6)]
    clean = standardised(make(rng, shape))
    for _ in range(NOISES_OF_A_SCENE):
        sigma = log_uniform(rng, 0.02, 1) * (rng.random() < 0.88)
        y = clean + sigma * rng.standard_normal(shape)
        yield example(rng, Measured(y, clean, np.full(shape, sigma**2)), 0, d)


def _of_thickets(rng: Generator, d: int) -> Iterator[Example | None]:
    """Under white noise that they mostly outweigh, or none."""
    shape = (int(log_uniform(rng, 56, 180)),) * 2
    clean = standardised(thicket(rng, shape))
    for _ in range(NOISES_OF_A_SCENE):
        sigma = log_uniform(rng, 0.015, 0.5) * (rng.random() < 0.75)
        y = clean + sigma * rng.standard_normal(shape)
        data = Measured(y, clean, np.full(shape, sigma**2))
        if rng.random() < 0.5:  # so that whole numbers are no sign of noise
            round_off(rng, data, log_uniform(rng, 0.02, 0.6))
        yield example(rng, data, 0.02)


def _of_scanners(rng: Generator, d: int) -> Iterator[Example | None]:
    shape = core_axes(
        tuple((log_uniform(rng, 18, 46) * rng.uniform([0.5, 1, 1], 1.3)).astype(int).tolist())
    ).shape
    for data in masked_scan(rng, shape):
        yield example(rng, data, 0, d)


def _of_flows(rng: Generator, d: int) -> Iterator[Example | None]:
    """Fields from models and measurements, whose noise is white if they have any."""
    shape = core_axes(
        tuple((log_uniform(rng, 16, 50) * rng.uniform([0.3, 1, 1], 1.4)).astype(int).tolist())
    ).shape
    clean = standardised(turbulence(rng, shape))
    for sigma in 0, log_uniform(rng, 0.002, 0.05), log_uniform(rng, 0.02, 1):
        y = clean + sigma * rng.standard_normal(shape)
        yield example(rng, Measured(y, clean, np.full(shape, float(sigma) ** 2)), 0, d)


def _of_rough_ground(rng: Generator, d: int) -> Iterator[Example | None]:
    """The scenes that are most like a camera's noise, under little noise or none."""
    side = int(log_uniform(rng, 80, 300))
    clean = ground(rng, (side, side))
    for _ in range(NOISES_OF_A_SCENE):
        data = additive(rng, clean, log_uniform(rng, 2, 15))
        data = data if rng.random() < 0.85 else Measured(clean, clean, np.zeros(clean.shape))
        data.role = Role.brightness if rng.random() < 0.2 else Role.samples
        yield example(rng, data, 0.02)


# For each number of axes, the source of each lot of examples.
SOURCES = {
    1: [_of_any_kind] * 91
    + [_of_dense_signals] * 12
    + [_of_regular_scenes] * 16
    + [_of_arrays_with_gaps] * 4
    + [_of_coarse_readings] * 2,
    2: ([_of_any_kind] * 5 + [_of_instruments]) * 12
    + [_of_any_kind]
    + [_of_rough_ground] * 8
    + [_of_tomographs] * 3
    + [_of_smoothing_cameras] * 5
    + [_of_regular_scenes] * 10
    + [_of_thickets] * 7
    + [_of_coarse_readings] * 2,
    3: [_of_any_kind] * 31 + [_of_scanners] * 3 + [_of_flows] * 2,
}


def examples(d: int, seed: int, count: int) -> Example:
    """So many, stacked. The seed is the number of the lot."""
    rng, made = np.random.default_rng([d, seed]), []
    while len(made) < count:
        made += filter(None, SOURCES[d][seed](rng, d))
    return {name: np.array([each[name] for each in made[:count]]) for name in made[0]}
