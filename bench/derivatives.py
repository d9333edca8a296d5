"""Derivatives and peaks, beside a cubic Savitzky-Golay filter with its best window."""

import numpy as np
from common import noisy
from scipy.signal import savgol_filter

import besovfit as bf


def bell(t: np.ndarray, centre: float, width: float) -> np.ndarray:
    return np.exp(-(((t - centre) / width) ** 2) / 2)


SIGNALS = {
    "peaks of four widths": lambda t: (
        bell(t, 0.2, 0.08) + bell(t, 0.5, 0.01) + 0.6 * bell(t, 0.7, 0.003) + bell(t, 0.85, 0.03)
    ),
    "wave and front": lambda t: np.sin(5 * t) + np.tanh((t - 0.6) / 0.005),
    "chirp": lambda t: np.sin(2.2 * np.pi / (t + 0.15)),
    "sin 6t": lambda t: np.sin(6 * t),
    "sin 30t": lambda t: np.sin(30 * t),
    "one wide peak": lambda t: bell(t, 0.5, 0.12),
    "exp 2t": lambda t: np.exp(2 * t),
}
SETTINGS = (1000, 0.05), (2000, 0.01), (4096, 0.05), (5000, 0.002)  # samples, sigma


def best_filter(y: np.ndarray, truth: np.ndarray, nu: int = 0, step: float = 1) -> np.ndarray:
    windows = np.unique(np.geomspace(5, 0.9 * y.shape[-1], 30).astype(int) | 1)
    return min(
        (savgol_filter(y, w, 3, nu, step) for w in windows), key=lambda v: np.sum((v - truth) ** 2)
    )


def derivatives() -> None:
    print(f"First derivative, error over the filter's, for (samples, sigma) in {SETTINGS}")
    for name, f in SIGNALS.items():
        ratios = []
        for n, sigma in SETTINGS:
            t = np.linspace(0, 1, n)
            y, slope = noisy(np.tile(f(t), (30, 1)), sigma, 0), f(t + 1e-20j).imag / 1e-20
            results = bf.derivative(y, 1, t[1], axes=1), best_filter(y, slope, 1, t[1])
            ratios.append(np.divide(*(np.linalg.norm(v - slope) for v in results)))
        print(f"  {name:<22}", np.round(ratios, 2))


def peaks() -> None:
    x, heights = np.arange(256.0), (2, 3, 5, 10, 30)
    print(f"Of a peak, kept in %, at heights of {heights} sigma: the height, and then the area")
    for width in 1, 2, 4, 10:
        near, kept = np.abs(x - 128.3) < 4 * width + 1, {"besovfit": [], "Savitzky-Golay": []}
        for height in heights:
            peak = height * bell(x, 128.3, width)
            y = noisy(np.tile(peak, (400, 1)), 1, 0)
            results = bf.denoise(y, 1, axes=1), best_filter(y, peak)
            for shares, mean in zip(kept.values(), np.mean(results, axis=1), strict=True):
                shares.append((mean[128] / peak[128], mean[near].sum() / peak[near].sum()))
        for name, shares in kept.items():
            cells = (f"{100 * share:.0f} |" for share in np.ravel(shares, order="F"))
            print(f"| {width} | {name} |", *cells)


if __name__ == "__main__":
    derivatives()
    peaks()
