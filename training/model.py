"""`denoise` for white noise of unit variance, written plainly, for NumPy or PyTorch arrays.

The rules are fitted through this model, and the tests hold the C++ core to it. Arrays have a
leading batch axis. `docs/method.md` explains the steps.
"""

import functools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from besovfit._denoise.rules import Geometry, orders, small_level
from besovfit.reference import gram

Tensor = Any


def _moments(centres: np.ndarray, width: int, order: int) -> np.ndarray:
    """The means of 1, x, x^2 ... over runs of `width` samples."""
    x = centres[:, None] + np.arange(width) - (width - 1) / 2
    return ((x / (4 * width))[..., None] ** np.arange(order)).mean(axis=1)


@functools.cache
def prediction_matrix(n: int, factor: int, skip: int, order: int, window: int) -> np.ndarray:
    """Weighted least squares on the nearest coarse cells, and on more of them near a border."""
    cells = n // factor
    matrix = np.zeros((n, cells))
    for i in range(n):
        x = (i - skip + 0.5) / factor - 0.5
        start, count, radius = math.floor(x - window / 2 + 1), window, window / 2 + 0.25
        overhang = max(-start, start + window - cells)
        if overhang > 0:
            count = min(cells, window + min(overhang, window // 2 + 1))
            start = 0 if start < 0 else cells - count
            radius = max(abs(start - x), abs(start + count - 1 - x)) + 1
        offsets = start + np.arange(count) - x
        weights = np.cos(np.pi / 2 * offsets / radius)
        design = _moments(offsets * factor, factor, order) * weights[:, None]
        matrix[i, start : start + count] = np.linalg.pinv(design)[0] * weights
    return matrix


def _basis(length: int, order: int) -> np.ndarray:
    """Orthonormal, and positive at the first sample as the core's is."""
    values = gram(length, min(order, length), np.arange(length))
    return values * np.sign(values[0]) / np.sqrt(length)


def _mirrored(n: int, low: int, high: int) -> np.ndarray:
    index = np.arange(low, high) % (2 * n)
    return np.minimum(index, 2 * n - 1 - index)


@functools.cache
def _difference(n: int, order: int) -> np.ndarray:
    rows = np.diff(np.eye(n), order, axis=0) if n > order else np.zeros((1, n))
    return rows[np.clip(np.arange(n) - order // 2, 0, len(rows) - 1)]


@functools.cache
def _blur(n: int, radius: int) -> np.ndarray:
    taps = np.convolve(np.ones(2 * radius), [1, 1]) / (4 * radius)
    return sum(w * np.eye(n)[_mirrored(n, k - radius, n + k - radius)] for k, w in enumerate(taps))


@functools.cache
def _overhang_variance(n: int, start: int, length: int) -> float:
    """Mirroring repeats noise. This is the typical variance of a leaf's coefficients then."""
    fold = np.eye(n)[_mirrored(n, start, start + length)]
    variances = ((_basis(length, length).T @ fold) ** 2).sum(axis=1)
    return float((variances**2).sum() / variances.sum())


@dataclass
class Leaves:
    """What a rule sees: coefficients, and facts about the parent, in units of the noise."""

    z: Tensor
    pilot: Tensor | None
    prediction: Tensor
    roughness: Tensor
    slope: Tensor
    log_size: float  # of the level


class Model:
    """`stages` is a list of (shifts, rule), with rules as in `rules.py`.

    Small coarse levels have `coarse_stages` instead, if there are any.
    """

    def __init__(
        self, xp: Any, geometry: Geometry, stages: list[Any], order: int | None = None
    ) -> None:
        self.xp, self.geometry, self.d, self.stages = xp, geometry, len(geometry.leaf), stages
        self.stated = order
        self.coarse_stages: list[Any] = []
        self.dtype = np.float64 if xp is np else np.float32
        self.extra_log_size = 0.0  # lets a small scene stand for part of a large array

    def constant(self, array: np.ndarray) -> Tensor:
        return self.xp.asarray(np.ascontiguousarray(array, self.dtype))

    def along(self, x: Tensor, matrix: np.ndarray, axis: int) -> Tensor:
        moved = self.xp.moveaxis(x, axis + 1, -1) @ self.constant(matrix.T)
        return self.xp.moveaxis(moved, -1, axis + 1)

    def __call__(self, y: Tensor) -> Tensor:
        self.order, self.roughness_order, self.top_orders = orders(
            self.geometry, y.shape[1:], self.stated
        )
        return self.level(y, y.shape[1:], np.zeros(self.d))

    def level(self, y: Tensor, original: tuple[int, ...], imbalance: np.ndarray) -> Tensor:
        shape = y.shape[1:]
        factors = [
            f if n // f >= max(self.order, self.geometry.fewest_cells) else 1
            for n, f in zip(shape, self.geometry.factors, strict=True)
        ]
        # Samples left over at the ends are shared out so that the coarse grid stays centred.
        rest = np.mod(shape, factors)
        skips = np.clip(np.floor((rest - imbalance) / 2 + 0.5), 0, rest).astype(int).tolist()
        coarsened = [a for a in range(self.d) if factors[a] > 1]
        if not coarsened:
            prediction = y
            for a, n in enumerate(shape):
                order = self.top_orders[a]
                prediction = self.along(prediction, _basis(n, order) @ _basis(n, order).T, a)
            return self.refine(y, prediction, y * 0 + 10, y * 0 + 1e20, factors, skips, False)

        coarse, gain = y, math.sqrt(math.prod(factors))
        for a in coarsened:
            cell = (np.arange(shape[a]) - skips[a]) // factors[a]
            means = (cell == np.arange(shape[a] // factors[a])[:, None]) / factors[a]
            coarse = self.along(coarse, means, a)
        imbalance = (imbalance + 2 * np.array(skips) - rest) / factors
        parent = self.level(coarse * gain, original, imbalance)

        roughness, slope = (
            sum(self.along(parent, _difference(parent.shape[a + 1], k), a) ** 2 for a in coarsened)
            for k in (self.roughness_order, 1)
        )
        prediction, window = parent / gain, self.order + self.geometry.smoothing
        for a in range(self.d):
            blur = _blur(parent.shape[a + 1], self.geometry.blur)
            roughness, slope = self.along(roughness, blur, a), self.along(slope, blur, a)
            if a in coarsened:
                matrix = prediction_matrix(shape[a], factors[a], skips[a], self.order, window)
                prediction = self.along(prediction, matrix, a)
        return self.refine(y, prediction, roughness, slope, factors, skips, shape == original)

    def refine(
        self,
        y: Tensor,
        prediction: Tensor,
        roughness: Tensor,
        slope: Tensor,
        factors: list[int],
        skips: list[int],
        finest: bool,
    ) -> Tensor:
        """Shrinks the leaves of each shifted tree, averages them, and does so stage by stage."""
        xp, d, leaf, shape = self.xp, self.d, self.geometry.leaf, y.shape[1:]
        basis = self.constant(functools.reduce(np.kron, [_basis(n, n) for n in leaf]))
        stages = self.stages
        if self.coarse_stages and (
            max(factors) == 1 or (not finest and math.prod(shape) < small_level(d))
        ):
            stages = self.coarse_stages
        halo = len(stages) * (np.array(leaf) - 1)
        residual = y - prediction
        for a, n in enumerate(shape):
            index = (slice(None),) * (a + 1) + (_mirrored(n, -halo[a], n + halo[a]),)
            residual, prediction = residual[index], prediction[index]
        inner = (slice(None), *(slice(n - 1, 1 - n) for n in leaf))
        in_leaf, at_end = tuple(range(2, 2 * d + 1, 2)), tuple(range(d + 1, 2 * d + 1))

        pilot, log_size = None, math.log(math.prod(shape)) + self.extra_log_size
        for shifts, rule in stages:
            taper = [np.sin(np.pi * (np.arange(n) + 0.5) / n) for n in leaf]
            window = self.constant(functools.reduce(np.kron, taper)) ** rule.taper
            removed = total = 0
            for shift in shifts:
                first = (shift + halo) % leaf
                counts = ((residual.shape[1:] - first) // leaf).tolist()
                spans = [slice(f, f + c * n) for f, c, n in zip(first, counts, leaf, strict=True)]
                split = [size for pair in zip(counts, leaf, strict=True) for size in pair]

                def transform(x: Tensor, spans=spans, split=split, counts=counts) -> Tensor:
                    cut = xp.moveaxis(x[(slice(None), *spans)].reshape(-1, *split), in_leaf, at_end)
                    return cut.reshape(len(x), *counts, -1) @ basis

                variance, parent = np.ones(()), [roughness, slope]
                for a, n in enumerate(shape):
                    starts = first[a] - halo[a] + leaf[a] * np.arange(counts[a])
                    along = [_overhang_variance(n, int(start), leaf[a]) for start in starts]
                    variance = np.multiply.outer(variance, along)
                    cells = (starts + leaf[a] // 2 - skips[a]) // factors[a]
                    cells = _mirrored(n // factors[a], cells[0], cells[-1] + 1)[cells - cells[0]]
                    parent = [x[(slice(None),) * (a + 1) + (cells,)] for x in parent]
                noise = self.constant(np.sqrt(variance)[..., None])
                taken, weight = rule(
                    Leaves(
                        transform(residual) / noise,
                        None if pilot is None else transform(pilot) / noise,
                        transform(prediction) / noise,
                        parent[0][..., None],
                        parent[1][..., None],
                        log_size + (0.6 * max(log_size - 7, 0) if d == 1 else 0),
                    )
                )
                keep = [
                    slice(n - 1 - f, size - (n - 1) - f)
                    for n, f, size in zip(leaf, first, residual.shape[1:], strict=True)
                ]
                weight, parts = weight * window, []
                for x in (taken * noise) @ basis.T * weight, weight:
                    joined = xp.moveaxis(x.reshape(len(x), *counts, *leaf), at_end, in_leaf)
                    sizes = (np.array(counts) * leaf).tolist()
                    parts.append(joined.reshape(len(x), *sizes)[(slice(None), *keep)])
                removed, total = removed + parts[0], total + parts[1]
            residual, prediction, halo = residual[inner], prediction[inner], halo - leaf + 1
            pilot = residual - removed / total
        return prediction + pilot
