"""Signals and their first two derivatives, blind, beside three smoothers that tune themselves.

The peers are SciPy's cross-validated smoothing spline, Whittaker's smoother of second differences
with generalised cross-validation, and a Gaussian process fitted by likelihood. Beyond 2,000 samples
they get the means of 2,000 bins, which are far narrower than any feature, and are scored there.
"""

from functools import partial

import numpy as np
from common import noisy, seconds
from derivatives import bell
from scipy.interpolate import make_smoothing_spline

import besovfit as bf

SEVERAL_SCALES = {
    "peaks of four widths": lambda t: (
        bell(t, 0.2, 0.08) + bell(t, 0.5, 0.01) + 0.6 * bell(t, 0.7, 0.003) + bell(t, 0.85, 0.03)
    ),
    "wave and front": lambda t: np.sin(5 * t) + np.tanh((t - 0.6) / 0.005),
    "chirp": lambda t: np.sin(2.2 * np.pi / (t + 0.15)),
    "line on a background": lambda t: np.exp(-2 * t) + 1 / (1 + ((t - 0.4) / 0.005) ** 2),
}
SMOOTH = {
    "sin 6t": lambda t: np.sin(6 * t),
    "sin 30t": lambda t: np.sin(30 * t),
    "one wide peak": lambda t: bell(t, 0.5, 0.12),
    "exp 2t": lambda t: np.exp(2 * t),
    "Runge's": lambda t: 1 / (1 + 25 * (2 * t - 1) ** 2),
}
SIGMA, MOST_BINS = 0.05, 2000
# Sites, samples and draws of the noise.
SETTINGS = [
    ("even", 20, 30),
    ("even", 100, 10),
    ("even", 1000, 3),
    ("even", 10**4, 2),
    ("even", 10**6, 2),
    ("random", 100, 10),
    ("random", 1000, 3),
    ("seasonal", 1000, 3),
]


def sites(kind: str, n: int) -> np.ndarray:
    """Seasonal ones lie at random in the first halves of five equal stretches."""
    if kind == "even":
        return np.linspace(0, 1, n)
    t = np.sort(np.random.default_rng(1).random(n))
    return t if kind == "random" else (t + np.floor(5 * t) / 5) / 2


def truth(f, t: np.ndarray, h: float = 1e-6) -> np.ndarray:
    def slope(x: np.ndarray) -> np.ndarray:
        return f(x + 1e-20j).imag / 1e-20

    return np.array([f(t), slope(t), (slope(t + h) - slope(t - h)) / (2 * h)])[:, None]


def spline(t: np.ndarray):
    scale = len(t)  # SciPy's search for the penalty expects steps of about 1

    def smooth(y: np.ndarray) -> np.ndarray:
        fits = [make_smoothing_spline(scale * t, row) for row in y]
        return np.array([[fit(scale * t, nu) * scale**nu for fit in fits] for nu in range(3)])

    return smooth


def whittaker(t: np.ndarray):
    slopes = np.diff(np.eye(len(t)), axis=0) / np.diff(t)[:, None]
    bends = np.diff(slopes, axis=0) / np.sqrt(t[2:] - t[:-2])[:, None]
    _, singular, modes = np.linalg.svd(bends)
    roughness = np.append(singular**2, [0, 0])
    gains = 1 / (1 + np.geomspace(1e-14, 1e2, 97)[:, None] * roughness)

    def smooth(y: np.ndarray) -> np.ndarray:
        parts = y @ modes.T
        scores = parts**2 @ ((1 - gains) ** 2).T / (1 - gains).sum(axis=1) ** 2
        values = parts * gains[scores.argmin(axis=1)] @ modes
        slope = np.gradient(values, t, axis=1, edge_order=2)
        return np.array([values, slope, np.gradient(slope, t, axis=1, edge_order=2)])

    return smooth


def process(t: np.ndarray):
    """With a Gaussian covariance, as random cosines and sines on a long period."""
    ratios, lengths = np.geomspace(1e-1, 1e10, 45)[:, None], []
    for length in np.geomspace(max(0.003, 0.5 / len(t)), 2, 20):
        w = np.arange(0, 7 / length, 2 * np.pi / (1 + 7 * length))
        sizes = np.exp(-((w * length) ** 2) / 4) / np.sqrt(1 + (w == 0))
        waves = (sizes * (1j * w) ** nu * np.exp(1j * w * t[:, None]) for nu in range(3))
        terms = [np.hstack([each.real, each.imag]) for each in waves]
        left, singular, right = np.linalg.svd(terms[0], full_matrices=False)
        lengths.append(
            (left, singular / singular[0], [each @ right.T / singular[0] for each in terms])
        )

    def one(y: np.ndarray) -> np.ndarray:
        mean, best = y.mean(), (np.inf, None)
        for left, singular, terms in lengths:
            parts, variances = (y - mean) @ left, 1 + ratios * singular**2
            squares = np.sum((y - mean - left @ parts) ** 2) + (parts**2 / variances).sum(axis=1)
            prices = len(t) * np.log(squares) + np.log(variances).sum(axis=1)
            if prices[k := prices.argmin()] < best[0]:
                weights = parts * ratios[k] * singular / variances[k]
                best = prices[k], np.array([each @ weights for each in terms])
        return best[1] + [[mean], [0], [0]]

    return lambda y: np.stack([one(row) for row in y], axis=1)


def errors(found: np.ndarray, f, t: np.ndarray) -> np.ndarray:
    return np.sqrt(np.mean((found - truth(f, t)) ** 2, axis=(1, 2)))


def quality() -> None:
    titles = (
        "Several scales, over the best of the three",
        "Smooth, over the better of the spline and Whittaker's",
        "Smooth, over the Gaussian process",
    )
    tables: dict[str, list[str]] = {title: [] for title in titles}
    for kind, n, draws in SETTINGS:
        t = sites(kind, n)
        bins = t.reshape(min(n, MOST_BINS), -1).mean(axis=1)
        peers, ratios = [each(bins) for each in (spline, whittaker, process)], {}
        for seed, (name, f) in enumerate((SEVERAL_SCALES | SMOOTH).items()):
            y = noisy(np.tile(f(t), (draws, 1)), SIGMA, seed)
            ours = np.array([bf.derivative(y, nu, t, axes=1) for nu in range(3)])
            means = y.reshape(draws, len(bins), -1).mean(axis=2)
            ratios[name] = errors(ours, f, t) / [errors(peer(means), f, bins) for peer in peers]
        cells = (
            [ratios[name].max(axis=0) for name in SEVERAL_SCALES],
            [ratios[name][:2].max(axis=0) for name in SMOOTH],
            [ratios[name][2] for name in SMOOTH],
        )
        for rows, cell in zip(tables.values(), cells, strict=True):
            figures = [*np.exp(np.log(cell).mean(axis=0)), *np.max(cell, axis=0)]
            rows.append(f"| {n:,} {kind} | " + " ".join(f"{each:.2f} |" for each in figures))
    for title, rows in tables.items():
        print(f"{title}: values and two derivatives, as geometric means and then at worst")
        print(*rows, sep="\n")


def speed() -> None:
    print("| samples | time over even sites: random, repeated 4 times, periodic |")
    for shape in (10**4,), (10**6,), (1000, 1000):
        y = noisy(np.resize(np.sin(np.arange(shape[-1]) * 40 / shape[-1]), shape), SIGMA, 0)
        uneven = [sites("random", n) for n in shape]
        repeats = [*[1] * (len(shape) - 1), np.arange(shape[-1]) // 4]
        calls = {}, {"spacing": uneven}, {"spacing": repeats}, {"periodic": -1}
        even, *others = seconds(*(partial(bf.denoise, y, **options) for options in calls))
        print(f"| {shape} |", " | ".join(f"{each / even:.1f}" for each in others), "|")


if __name__ == "__main__":
    quality()
    speed()
