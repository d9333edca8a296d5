"""`denoise` against scikit-image's `denoise_wavelet`: speed and memory, noise estimated."""

from functools import partial

import numpy as np
from common import large, seconds
from memory import extra_memory
from scipy import ndimage
from skimage.restoration import denoise_wavelet

import besovfit as bf

EFFORTS = ("fast", "balanced", "best")
SHAPES = (10_000_019,), (3163, 3167), (215, 217, 219), (55, 57, 59, 57)


def ours(y: np.ndarray, efforts: tuple[str, ...] = EFFORTS, threads: int = 2, **options) -> list:
    return [partial(bf.denoise, y, effort=effort, threads=threads, **options) for effort in efforts]


def row(name: str, values: np.ndarray) -> None:
    print(f"  {name:<34}", *(f"{value:6.2f}" for value in values), flush=True)


def against_the_peer() -> None:
    print("Times faster than denoise_wavelet: fast, balanced, best; the same on one thread")
    each = {}
    for shape in (*SHAPES, (512, 512), (481, 321), (1000,)):
        y = large(shape)
        peer, *times = seconds(partial(denoise_wavelet, y), *ours(y), *ours(y, threads=1), budget=2)
        row(str(shape), peer / np.array(times))
        each[len(shape) if y.size > 10**6 else 0] = np.array(times[:3]) / y.size
    row("4-D time a sample over 3-D", each[4] / each[3])
    spectra = large((10_000, 1001))
    for name, y, axis in ("rows", spectra, 1), ("columns", spectra.T.copy(), 0):
        row(
            f"10,000 spectra in {name}, over 1-D",
            np.array(seconds(*ours(y, axes=axis))) / y.size / each[1],
        )


def other_inputs(shape: tuple[int, ...]) -> None:
    print(f"Time over that for plain float32, shape {shape}: fast, balanced")
    y, rng = large(shape), np.random.default_rng(0)
    coarse = ndimage.gaussian_filter(rng.standard_normal([-(-n // 8) for n in shape]), 3)
    land = (coarse > np.quantile(coarse, 0.7))[np.ix_(*(np.arange(n) // 8 for n in shape))]
    smooth = ndimage.uniform_filter(y, 7).clip(1)
    makers = {
        "float64": lambda: y.astype(float),
        "int16": lambda: y.astype(np.int16),
        "every other sample": lambda: np.repeat(y, 2, -1)[..., ::2],
        "Fortran order": lambda: np.asfortranarray(y),
        "photon counts": lambda: rng.poisson(smooth).astype(np.float32),
        "correlated noise": lambda: (
            smooth + ndimage.uniform_filter(60 * rng.standard_normal(shape, np.float32), 3)
        ),
        "30% in large gaps": lambda: np.where(land, np.float32("nan"), y),
        "50% in scattered gaps": lambda: np.where(rng.random(shape) < 0.5, np.float32("nan"), y),
    }
    for name, make in makers.items():
        times = np.array(seconds(*ours(y, EFFORTS[:2]), *ours(make(), EFFORTS[:2]), budget=0.5))
        row(name, times[2:] / times[:2])


if __name__ == "__main__":
    against_the_peer()
    for shape in SHAPES[:3]:
        other_inputs(shape)
    print("Memory beyond input and output, over the input: balanced, in place, best")
    for shape in (*SHAPES, (9001, 9003), (431, 433, 435), (95, 97, 99, 97)):
        calls = "bf.denoise(y)", "bf.denoise(y, out=y)", "bf.denoise(y, effort='best')"
        row(str(shape), np.array([extra_memory(call, shape, "float32") for call in calls]))
