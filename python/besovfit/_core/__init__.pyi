from collections.abc import Callable, Mapping, Sequence
from enum import Enum
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

_Keys: TypeAlias = NDArray[np.int64]
_Values: TypeAlias = NDArray[np.float64]
_Spans: TypeAlias = Sequence[tuple[int, int]]
_Array: TypeAlias = NDArray[Any]
_Arrays: TypeAlias = Sequence[_Array]
_Numbers: TypeAlias = Sequence[float]
_Records: TypeAlias = NDArray[np.void]
_Progress: TypeAlias = Callable[[float], None] | None

available: list[str]
fewest_for_a_level: int
least_observed_share: float
finding_type: np.dtype[np.void]
has_openmp: bool
instruction_set: str
largest_whole_level: int
most_axes_of_a_pass: int
unknown_magnitudes: _Records
unusual_distance: float
wild_distance: float
least_wild_distance: float

def available_threads() -> int: ...

class NotFinite(Exception): ...

class Window:
    def __init__(self, *, layers: _Array, origin: Sequence[int]) -> None: ...

class Coefficients:
    keys: _Keys
    values: _Values
    def __init__(self, keys: _Keys, values: _Values) -> None: ...

class GappedCells:
    def __init__(self, cells: Window, *, fine: int, leaf: int, coarse: int) -> None: ...

class Filling:
    def __init__(self, above: _Values | None, sigma: float, exact_leaves: bool) -> None: ...

class DyadicTree:
    def __init__(self, shape: Sequence[int], order: int) -> None: ...
    def first_key(self, level: int) -> int: ...
    def terms(self) -> list[list[int]]: ...
    def pieces(self, kept: Coefficients, threads: int) -> _Keys: ...
    def shape_of_sums(self, cells: GappedCells) -> list[int]: ...
    def sum_observed(self, cells: GappedCells, out: _Values, threads: int) -> None: ...
    def fill_gaps(
        self, cells: GappedCells, filling: Filling, out: _Array, threads: int
    ) -> None: ...
    def synthesise(
        self, kept: Coefficients, sigma: float, *, out: _Array, threads: int
    ) -> None: ...

class Survey:
    bulks: list[float]
    squares: list[list[float]]
    counts: list[list[float]]

class Analysis:
    def __init__(self, tree: DyadicTree, cells: Window, *, fine: int, coarse: int) -> None: ...
    def survey(self, unit: float, floors: _Numbers, *, threads: int) -> Survey: ...
    def threshold(self, thresholds: _Numbers, *, threads: int) -> Coefficients: ...
    def top(self) -> _Values: ...

class Frame:
    def __init__(
        self,
        *,
        origin: _Numbers,
        spacing: _Numbers,
        start: _Numbers,
        extent: _Numbers,
        is_periodic: Sequence[bool],
        columns: Sequence[int],
    ) -> None: ...

class Positions:
    def __init__(self, count: int, positions: _Values) -> None: ...

class _Evaluated:
    def evaluate(
        self, points: _Array, frame: Frame, derivative: Sequence[int], out: _Array, threads: int
    ) -> int | None: ...
    def on_grid(self, sites: Sequence[Positions], out: _Array, threads: int) -> None: ...

class Function(_Evaluated):
    def __init__(
        self, tree: DyadicTree, kept: Coefficients, *, tame: bool, threads: int
    ) -> None: ...
    def integral(self, low: _Numbers, high: _Numbers) -> float: ...

def graded(sites: _Values) -> _Values: ...
def to_weights(levels: _Values, unit: float, least: float, threads: int) -> None: ...

class SplineAxis:
    def __init__(
        self, order: int, cells: int, low: float, high: float, is_periodic: bool, breaks: _Values
    ) -> None: ...

class SplineBasis:
    def __init__(self, axes: Sequence[SplineAxis]) -> None: ...
    def first_key(self, level: int) -> int: ...
    def splines(self, level: int) -> list[int]: ...
    def synthesise(
        self, kept: Coefficients, sites: Sequence[Positions], out: _Array, threads: int
    ) -> bool: ...
    def integral(self, kept: Coefficients, low: _Numbers, high: _Numbers) -> float: ...

class SplineFunction(_Evaluated):
    def __init__(self, basis: SplineBasis, kept: Coefficients, threads: int) -> None: ...

class Bars:
    def __init__(self, highest: float, lowest: float, fading: float) -> None: ...

class Tolerance:
    def __init__(self, unit: float, share: float, rounding: float, bars: Bars) -> None: ...

class SplineGrid:
    def __init__(
        self, basis: SplineBasis, sites: Sequence[Positions], root_orders: Sequence[int]
    ) -> None: ...
    def touching(self, box: _Spans, level: int) -> list[tuple[int, int]]: ...
    def moments(self, values: _Values, box: _Spans, level: int, threads: int) -> _Values: ...
    def subtract(
        self, coefficients: _Values, level: int, values: _Values, box: _Spans, threads: int
    ) -> None: ...
    def from_values(
        self,
        values: _Values,
        weights: _Values | None,
        box: _Spans,
        owned: _Spans,
        coarsest: int,
        bars: _Values | None,
        tolerance: Tolerance,
        threads: int,
    ) -> Coefficients: ...
    def from_moments(
        self,
        moments: _Values,
        weights: _Values | None,
        box: _Spans,
        level: int,
        tolerance: Tolerance,
        threads: int,
    ) -> tuple[Coefficients, _Values, _Values | None]: ...

class Finishing:
    def __init__(self, *, fill: bool, scale: float, low: float, high: float) -> None: ...

class Scan:
    low: float
    high: float
    gaps: bool

def scan(values: _Array, marks: _Array | None, threads: int) -> Scan: ...
def first_observed(values: _Array, places: NDArray[np.intp], threads: int) -> int: ...
def mark_gaps(
    values: _Array, marks: _Array, zeros_too: bool, result: _Array, threads: int
) -> None: ...
def take_slices(values: _Array, sources: _Array, result: _Array, threads: int) -> None: ...
def merge_repeats(
    values: _Array,
    deviations: _Array,
    starts: _Array,
    reach: float,
    weighs: bool,
    means: _Array,
    spreads: _Array,
    threads: int,
) -> None: ...
def keep_far_samples(
    estimate: _Array, values: _Array, deviations: _Array, reach: float, result: _Array, threads: int
) -> None: ...
def standard_deviations(
    signal: _Array,
    sigma: _Array,
    gain: _Array,
    offset: _Array,
    speckle: _Array,
    flat: _Arrays,
    result: _Array,
    threads: int,
) -> None: ...
def kind_of_column(values: _Array, /) -> str | None: ...
def scale_by_field(
    values: _Array, field: _Array, shape: Sequence[int], origin: Sequence[int], threads: int
) -> None: ...
def sum_of_products(
    terms: Sequence[_Arrays], finishing: Finishing, result: _Array, threads: int
) -> None: ...
def unit_vectors(
    angles: _Array, zero: _Array, turn: float, cosines: _Array, sines: _Array, threads: int
) -> None: ...
def local_directions(
    cosines: _Array,
    sines: _Array,
    mean_cosines: _Array,
    mean_sines: _Array,
    own_share: float,
    turn: float,
    result: _Array,
    threads: int,
) -> None: ...
def unwrap(angles: _Array, turn: float, result: _Array, threads: int) -> None: ...
def lift(angles: _Array, near: _Array, turn: float, result: _Array, threads: int) -> None: ...
def choose_by_side(
    angles: _Array,
    centre: _Array,
    inside: _Array,
    outside: _Array,
    turn: float,
    result: _Array,
    threads: int,
) -> None: ...
def lower(
    angles: _Array,
    lifts: _Array,
    smoothed: _Array,
    start: float,
    turn: float,
    result: _Array,
    threads: int,
) -> None: ...
def rician_deviations(means: _Array, sigma: _Array, result: _Array, threads: int) -> None: ...
def remove_floor(
    means: _Array,
    samples: _Array | None,
    factors: _Arrays,
    flat: _Arrays,
    field: _Array | None,
    shape: Sequence[int],
    origin: Sequence[int],
    finishing: Finishing,
    result: _Array,
    threads: int,
) -> None: ...

class Noise:
    def __init__(
        self,
        *,
        sigma: _Values | float,
        gain: _Values | float,
        offset: _Values | float,
        speckle: _Values | float,
        tails: _Values | float,
        rounding: _Values | float,
        flat: _Values | None,
        correlation: _Values | None,
        field: _Values | None,
        profile: _Array | None,
    ) -> None: ...

class Role:
    def __init__(
        self,
        *,
        is_mixture: bool = False,
        brightness: _Values | float = 0,
        chroma: _Values | float = 0,
    ) -> None: ...

class Judge:
    def __init__(self, *, layers: _Arrays, atoms: _Values, spectra: _Array) -> None: ...

def blind_noise(
    parts: _Arrays,
    *,
    shape: Sequence[int],
    places: _Array = ...,
    values: _Array = ...,
    judge_of_runs: Judge | None = None,
    judge: Judge | None = None,
    colour_odds: _Values | float = 0.0,
    role: Role = ...,
    findings: _Records,
    threads: int,
) -> tuple[_Values | None, _Values | None]: ...
def examine_noise(
    parts: _Arrays,
    *,
    shape: Sequence[int],
    in_runs: bool = False,
    role: Role = ...,
    range: tuple[float, float] | None = None,
    emphasis: _Numbers = (),
) -> dict[str, Any]: ...
def sample_limits(ranges: _Records, *, noise: float) -> tuple[_Values, _Values]: ...
def noise_selections(shape: Sequence[int]) -> list[list[tuple[int, list[int]]]]: ...
def leaf_axes(shape: Sequence[int]) -> int: ...

class ChannelMap:
    def __init__(self, *, gains: _Values, zeros: _Values, matrix: _Values | None) -> None: ...
    def to_components(
        self,
        *,
        samples: _Array,
        components: _Array,
        magnitudes: _Records | None = None,
        threads: int = 1,
        progress: _Progress = None,
    ) -> bool: ...
    def component_deviations(
        self, *, noise: Noise, magnitudes: _Records, deviations: _Values, threads: int
    ) -> None: ...
    def from_components(
        self,
        *,
        components: _Array,
        alone: _Array | None,
        samples: _Array,
        is_derivative: bool,
        removes_outliers: bool,
        farthest_move: float,
        noise: Noise,
        magnitudes: _Records,
        result: _Array,
        finishing: Finishing,
        threads: int,
        progress: _Progress,
    ) -> None: ...

class RuleKind(Enum):
    firm = 0
    wiener = 1
    network = 2

class Constants:
    def __init__(self, numbers: Mapping[str, float]) -> None: ...

class ShrinkStage:
    def __init__(
        self,
        *,
        kind: RuleKind,
        leaf: Sequence[int],
        shifts: Sequence[Sequence[int]],
        numbers: Mapping[str, NDArray[np.float32]],
    ) -> None: ...

class Geometry:
    def __init__(
        self,
        *,
        leaf: Sequence[int],
        factors: Sequence[int],
        order: int,
        roughness_order: int,
        top_orders: Sequence[int],
        smooths_whole: bool,
        period: float,
        smoothing: int,
        blur: int,
        fewest_cells: int,
    ) -> None: ...

class Plan:
    def __init__(
        self,
        *,
        shape: Sequence[int],
        sites: Sequence[_Array],
        geometry: Geometry,
        constants: Constants,
        stages: Sequence[ShrinkStage],
        small_stages: Sequence[ShrinkStage],
        derivative: Sequence[int],
        removes_outliers: bool,
    ) -> None: ...
    def stored_levels(self) -> dict[int, list[int]]: ...
    def covered_by(self, level: int, box: _Spans) -> _Spans: ...
    def reach(self, level: int, box: _Spans) -> tuple[_Spans, _Spans]: ...

class Step(Enum):
    coarsen = 0
    solve = 1
    finish = 2

def denoise(
    plan: Plan,
    *,
    samples: _Array,
    noise: Noise,
    magnitudes: _Records,
    strength: float,
    result: _Array,
    finishing: Finishing,
    single_precision: bool,
    threads: int,
    progress: _Progress,
) -> None: ...
def denoise_block(
    plan: Plan,
    *,
    step: Step,
    level: int,
    samples: Window,
    noise: Noise,
    magnitudes: _Records,
    strength: float,
    target: Window,
    finishing: Finishing,
    single_precision: bool,
    weighted: bool,
    coarse_samples: Window | None = None,
    coarse_result: Window | None = None,
    datum: float = 0.0,
) -> float: ...

class Probe:
    def __init__(
        self,
        *,
        axis: int,
        along: int,
        pairs: int,
        step: int,
        depth: int,
        apart: int,
        starts: Sequence[Sequence[int]],
        length: int,
        details: Sequence[float],
    ) -> None: ...

def find_likeness(
    samples: _Array, probes: Sequence[Probe], *, found: _Array, threads: int
) -> None: ...

class PlanOnAxes:
    def __init__(self, plan: Plan, axes: Sequence[int]) -> None: ...

class StackPlan:
    def __init__(
        self,
        *,
        shape: Sequence[int],
        patch: Sequence[int],
        starts: Sequence[Sequence[int]],
        maps: PlanOnAxes,
        courses: PlanOnAxes,
        remainder: PlanOnAxes,
        stretch: int,
        removes_outliers: bool,
    ) -> None: ...
    def denoise(
        self,
        *,
        origin: Sequence[int],
        samples: Sequence[_Array],
        fills: Sequence[_Array],
        magnitudes: Sequence[_Records],
        noise: Noise,
        lags: _Array | None,
        tails: float,
        strength: float,
        results: Sequence[_Array],
        box: _Spans,
        threads: int,
        progress: _Progress,
    ) -> None: ...

def scattered_depth(axes: int) -> int: ...

class Extremes:
    values: list[float]
    gaps: int

def extremes(column: _Array, count: int, threads: int) -> Extremes: ...

class LocalVariance:
    likeliest: float
    of_pairs: float

class ScatteredSites:
    count: int
    is_weighted: bool
    def sample(self, most: int) -> _Values: ...
    def local_variances(self, groups: int, size: int, threads: int) -> list[LocalVariance]: ...
    def multiply_variances(self, factors: Sequence[float]) -> None: ...
    def descend(
        self,
        sigma: float,
        tolerance: float,
        smooth: Callable[[int, list[int], _Values, _Values, float], None],
        threads: int,
    ) -> tuple[_Keys, _Values, int]: ...

def sorted_sites(
    points: _Array,
    values: _Array,
    sigmas: _Array | None,
    *,
    datum: float,
    unit: float,
    sigma_unit: float,
    low: _Numbers,
    length: _Numbers,
    halvings: Sequence[int],
    threads: int,
) -> ScatteredSites: ...
