from collections.abc import Callable, Sequence
from enum import Enum
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

_Keys: TypeAlias = NDArray[np.int64]
_Values: TypeAlias = NDArray[np.float64]
_Spans: TypeAlias = Sequence[tuple[int, int]]
_Stages: TypeAlias = Sequence[tuple[int, Sequence[Sequence[int]], NDArray[np.float32]]]
# Laws, sigma map, correlations, single precision, fill, scale, low and high.
Settings: TypeAlias = tuple[
    _Values, NDArray[Any] | None, _Values | None, bool, bool, float, float, float
]

available: list[str]
instruction_set: str
farthest_move: float
largest_whole_level: int
unusual_distance: float

def available_threads() -> int: ...

class NotFinite(Exception): ...

class Window:
    def __init__(self, *, layers: NDArray[Any], origin: Sequence[int]) -> None: ...

class Coefficients:
    keys: _Keys
    values: _Values
    def __init__(self, keys: _Keys, values: _Values) -> None: ...

class DyadicTree:
    def __init__(self, shape: Sequence[int], order: int) -> None: ...
    def first_key(self, level: int) -> int: ...
    def terms(self) -> list[list[int]]: ...
    def pieces(self, kept: Coefficients) -> _Keys: ...
    def sum_observed(
        self, cells: Window, *, fine: int, leaf: int, coarse: int, threads: int
    ) -> _Values: ...
    def fill_gaps(
        self,
        cells: Window,
        *,
        fine: int,
        leaf: int,
        coarse: int,
        above: _Values | None,
        sigma: float,
        exact_leaves: bool,
        out: NDArray[Any],
        threads: int,
    ) -> None: ...
    def synthesise(self, kept: Coefficients, *, out: NDArray[Any], threads: int) -> None: ...

class Variance(Enum):
    bound = 0
    exact = 1

class Shrinkage(Enum):
    hard = 0
    garrote = 1

class Survey:
    bulks: list[float]
    squares: list[list[float]]
    weights: list[list[float]]

class Analysis:
    def __init__(self, tree: DyadicTree, cells: Window, *, fine: int, coarse: int) -> None: ...
    def survey(
        self, unit: float, floors: Sequence[float], variance: Variance, *, threads: int
    ) -> Survey: ...
    def threshold(
        self, thresholds: Sequence[float], shrinkage: Shrinkage, *, threads: int
    ) -> Coefficients: ...
    def top(self) -> _Values: ...

class Frame:
    def __init__(
        self, *, origin: Sequence[float], spacing: Sequence[float], columns: Sequence[int]
    ) -> None: ...

class Function:
    def __init__(
        self, tree: DyadicTree, kept: Coefficients, *, tame: bool, threads: int
    ) -> None: ...
    def evaluate(
        self,
        points: NDArray[Any],
        frame: Frame,
        *,
        derivative: Sequence[int],
        out: NDArray[Any],
        threads: int,
    ) -> int | None: ...
    def resample(self, *, out: NDArray[Any], threads: int) -> None: ...
    def integral(self, low: Sequence[float], high: Sequence[float]) -> float: ...

def convert(source: NDArray[Any], target: NDArray[Any], /) -> None: ...
def blind_noise(
    items: NDArray[Any], shape: Sequence[int], stacked: bool, range_only: bool, threads: int, /
) -> _Values: ...
def sample_limits(ranges: _Values, noises: _Values, /) -> _Values: ...
def noise_strips(shape: Sequence[int], /) -> list[list[tuple[int, int]]]: ...
def variance_law(
    mean: NDArray[np.float32],
    probe: NDArray[np.float32],
    measure: NDArray[np.float32],
    freedom: float,
    /,
) -> tuple[float, float, float]: ...

class Plan:
    def __init__(
        self,
        shape: Sequence[int],
        leaf: Sequence[int],
        factors: Sequence[int],
        order: int,
        roughness_order: int,
        top_orders: Sequence[int],
        smoothing: int,
        blur: int,
        fewest_cells: int,
        stages: _Stages,
        small_stages: _Stages,
        small_level: int,
        derivative: Sequence[int],
        /,
    ) -> None: ...
    def stored_levels(self) -> dict[int, list[int]]: ...
    def covered_by(self, level: int, box: _Spans, /) -> _Spans: ...
    def reach(self, level: int, box: _Spans, weighted: bool, /) -> tuple[_Spans, _Spans]: ...

def denoise(
    plan: Plan,
    samples: NDArray[Any],
    result: NDArray[Any],
    settings: Settings,
    threads: int,
    progress: Callable[[int], None] | None,
    /,
) -> None: ...
def step(
    plan: Plan,
    kind: int,
    level: int,
    sources: Sequence[Window],
    target: Window,
    weighted: bool,
    reference: float,
    settings: Settings,
    /,
) -> float: ...
