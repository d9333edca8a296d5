from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

_Keys: TypeAlias = NDArray[np.int64]
_Values: TypeAlias = NDArray[np.float64]

available: list[str]
instruction_set: str

def available_threads() -> int: ...

class NotFinite(Exception): ...

class Pyramid:
    def __init__(self, shape: Sequence[int], order: int, /) -> None: ...
    def first_key(self, level: int, /) -> int: ...
    def terms(self) -> list[list[int]]: ...
    def pieces(self, keys: _Keys, values: _Values, /) -> _Keys: ...
    def synthesise(
        self, keys: _Keys, values: _Values, out: NDArray[Any], threads: int, /
    ) -> None: ...

class Analysis:
    def __init__(self, pyramid: Pyramid, samples: NDArray[Any], /) -> None: ...
    def survey(
        self, unit: float, floors: Sequence[float], exact_noise: bool, threads: int, /
    ) -> tuple[list[float], list[list[tuple[float, float]]]]: ...
    def threshold(
        self, thresholds: Sequence[float], garrote: bool, threads: int, /
    ) -> tuple[_Keys, _Values]: ...

class Function:
    def __init__(
        self, pyramid: Pyramid, keys: _Keys, values: _Values, tame: bool, threads: int, /
    ) -> None: ...
    def evaluate(
        self,
        points: _Values,
        origin: Sequence[float],
        spacing: Sequence[float],
        derivative: Sequence[int],
        out: NDArray[Any],
        threads: int,
        /,
    ) -> int: ...
    def resample(self, out: NDArray[Any], threads: int, /) -> None: ...
    def integral(self, low: Sequence[float], high: Sequence[float], /) -> float: ...

def convert(source: NDArray[Any], target: NDArray[Any], /) -> None: ...
def blind_noise(
    items: NDArray[Any], shape: Sequence[int], stacked: bool, threads: int, /
) -> _Values: ...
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
        stated: bool,
        smoothing: int,
        blur: int,
        stages: Sequence[tuple[int, Sequence[Sequence[int]], NDArray[np.float32]]],
        derivative: Sequence[int],
        derivative_threshold: float,
        /,
    ) -> None: ...
    def denoise(
        self,
        samples: NDArray[Any],
        result: NDArray[Any],
        laws: _Values,
        sigma_map: NDArray[Any] | None,
        correlations: _Values | None,
        single_precision: bool,
        fill: bool,
        scale: float,
        low: float,
        high: float,
        threads: int,
        progress: Callable[[int], None] | None,
        /,
    ) -> int: ...
