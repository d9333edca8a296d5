"""What the benchmarks share: timing, and data from installed packages or a folder."""

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import skimage.data
import skimage.io

PHOTOGRAPHS = ("camera", "coins", "moon", "brick", "text", "immunohistochemistry")


def seconds(*calls: Callable[[], object], budget: float = 1.0) -> list[float]:
    """The least time of each call. They take turns, so that all meet the same machine."""
    least, spent, rounds = [np.inf] * len(calls), [0.0] * len(calls), 0
    while rounds < 3 or min(spent) < budget / len(calls):
        for i, call in enumerate(calls):
            if rounds < 3 or spent[i] < budget:
                start = time.perf_counter()
                call()
                took = time.perf_counter() - start
                least[i], spent[i] = min(least[i], took), spent[i] + took
        rounds += 1
    return least


def psnr(estimate: np.ndarray, clean: np.ndarray) -> float:
    return float(10 * np.log10(255**2 / np.mean((estimate - clean) ** 2)))


def noisy(clean: np.ndarray, sigma: float, seed: int) -> np.ndarray:
    return clean + sigma * np.random.default_rng(seed).standard_normal(clean.shape)


def read(path: Path) -> np.ndarray:
    return (np.load(path) if path.suffix == ".npy" else skimage.io.imread(path)).astype(float)


def images(folder: Path | None) -> list[np.ndarray]:
    if folder:
        return [read(path) for path in sorted(folder.iterdir())]
    found = [getattr(skimage.data, name)().astype(float) for name in PHOTOGRAPHS]
    return [image.mean(axis=-1) if image.ndim == 3 else image for image in found]


def channel_axis(y: np.ndarray) -> int | None:
    return -1 if y.ndim == 3 and y.shape[-1] <= 4 else None


def large(shape: tuple[int, ...], dtype: type = np.float32) -> np.ndarray:
    """A photograph repeated to any shape, with noise of sigma 25."""
    photograph = skimage.data.camera()
    if len(shape) == 1 or shape[-1] > 10_000:
        clean = np.resize(photograph, shape)
    else:
        *before, last = np.ix_(*map(np.arange, shape))
        clean = photograph[sum(before) % 512, last % 512]
    noise = np.random.default_rng(0).standard_normal(shape, np.float32)
    return (clean + 25 * noise).astype(dtype)
