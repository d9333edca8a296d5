"""`fit_scattered`, blind: its error beside splines, and its time and memory.

python bench/scattered.py [quality] [speed]
"""

import sys

import numpy as np
import pywt.data
from common import noisy, seconds
from memory import extra_memory
from scipy.interpolate import RBFInterpolator, make_smoothing_spline

import besovfit as bf


def bell(p: np.ndarray, centre: float, width: float) -> np.ndarray:
    return np.exp(-((p - centre) ** 2).sum(axis=1) / width**2)


def standard(name: str):
    values = pywt.data.demo_signal(name, 2**16)
    return lambda p: np.interp(p[:, 0], np.linspace(0, 1, 2**16), 7 * values / values.std())


# The noise has a standard deviation of 1.
FIELDS = {
    "a smooth wave": lambda p: 7 * np.sin(6 * p[:, 0]) * np.cos(4 * p[:, 1:].sum(axis=1)),
    "a step along a curve": lambda p: 6 * np.cos(3 * p[:, -1]) + 9 * (bell(p, 0.2, 0.6) > 0.4),
    "peaks of two widths": lambda p: 15 * bell(p, 0.35, 0.07) + 8 * bell(p, 0.7, 0.25),
}
SIGNALS = {name: standard(name) for name in ("Blocks", "Bumps", "HeaviSine", "Doppler")}
SITES, DRAWS = 1500, 4


def sites(m: int, d: int, seed: int, *, is_clustered: bool = False) -> np.ndarray:
    rng = np.random.default_rng(seed)
    points = rng.random((m, d))
    if is_clustered:  # three quarters of them, round twelve of the others
        near = points[rng.integers(12, size=3 * m // 4)] + rng.normal(0, 0.03, (3 * m // 4, d))
        points[m - len(near) :] = 1 - np.abs(1 - np.abs(near))
    return points


def splines(points: np.ndarray, values: np.ndarray, targets: np.ndarray) -> list[np.ndarray]:
    if points.shape[1] > 1:
        return [
            RBFInterpolator(points, values, smoothing=s)(targets) for s in np.logspace(-3, 1, 5)
        ]
    order, scale = points[:, 0].argsort(), len(points)  # SciPy's search expects steps of about 1
    return [make_smoothing_spline(scale * points[order, 0], values[order])(scale * targets[:, 0])]


def over_splines(f, d: int, is_clustered: bool) -> float:
    squares, targets = [], 0.02 + 0.96 * sites(3000, d, DRAWS)
    for seed in range(DRAWS):
        points = sites(SITES, d, seed, is_clustered=is_clustered)
        values = noisy(f(points), 1, seed)
        ours = bf.fit_scattered(points, values, bounds=[(0, 1)] * d)(targets).ravel()
        squares.append(
            np.mean(([ours, *splines(points, values, targets)] - f(targets)) ** 2, axis=1)
        )
    own, *peers = np.sqrt(np.mean(squares, axis=0))
    return own / min(peers)


def quality() -> None:
    print("| axes | function | random sites | clustered sites |")
    for d in 1, 2, 3:
        for name, f in (SIGNALS | FIELDS if d == 1 else FIELDS).items():
            ratios = (f"{over_splines(f, d, each):.2f}" for each in (False, True))
            print(f"| {d} | {name} |", " | ".join(ratios), "|", flush=True)


def fitting(f, m: int, d: int):
    points = sites(m, d, 0)
    values = noisy(f(points), 1, 0)
    return lambda: bf.fit_scattered(points, values)


def speed() -> None:
    print("| axes | function | 10^6 points, over denoise | 10^7 points, time a point over that |")
    for d, side in (1, 10**6), (2, 1000), (3, 100):
        grid = np.indices((side,) * d).reshape(d, -1).T / side
        for name, f in FIELDS.items():
            y = noisy(f(grid), 1, 0).reshape((side,) * d)
            peer, ours = seconds(lambda y=y: bf.denoise(y), fitting(f, 10**6, d))
            (larger,) = seconds(fitting(f, 10**7, d), budget=0.1)
            print(f"| {d} | {name} | {ours / peer:.1f} | {larger / ours / 10:.2f} |", flush=True)
    points = np.sort(sites(10**4, 1, 0), axis=0)
    for name, f in SIGNALS.items():
        x, y = 1e4 * points[:, 0], noisy(f(points), 1, 0)
        peer, ours = seconds(
            lambda x=x, y=y: make_smoothing_spline(x, y), lambda x=x, y=y: bf.fit_scattered(x, y)
        )
        print(f"{name} at 10,000 sites: {peer / ours:.0f} times as fast as a smoothing spline")
    statement = "bf.fit_scattered(y[:, :2], y[:, 2]).bounds"
    shares = [f"{extra_memory(statement, (m, 3), 'float64'):.2f}" for m in (10**6, 10**7)]
    print("Memory over that of 10^6 and 10^7 points in 2-D, with their values:", *shares)


if __name__ == "__main__":
    for part in quality, speed:
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            part()
