"""PSNR in dB of each effort. File i of a sorted folder gets noise from `default_rng(i)`.

    python bench/quality.py [--bm3d] [FOLDER ...]

A folder holds clean images or .npy arrays, or the subfolders noisy/ and clean/ with real pairs.
Without one, the data are generated or come with installed packages; tests/denoise/test_quality.py
holds the library to those figures. --bm3d adds the slow `bm3d` and `bm4d` packages, which you must
install yourself, as they are free only for non-commercial use.
"""

import argparse
import importlib
from pathlib import Path

import numpy as np
import pywt.data
import skimage.data
from common import channel_axis, images, noisy, psnr
from scipy import interpolate, ndimage
from skimage.restoration import denoise_wavelet, estimate_sigma

import besovfit as bf

EFFORTS = ("fast", "balanced", "best")


Pairs = list[tuple[np.ndarray, np.ndarray]]  # noisy and clean


def with_noise(clean: list[np.ndarray], sigma: float) -> Pairs:
    return [(noisy(x, sigma, i), x) for i, x in enumerate(clean)]


def mean_psnr(pairs: Pairs, sigma: float | None, effort: str) -> float:
    scores = [
        psnr(bf.denoise(y, sigma, effort=effort, channel_axis=channel_axis(y)), x) for y, x in pairs
    ]
    return float(np.mean(scores))


def wavelet_psnr(pairs: Pairs, sigma: float | None) -> float:
    def peer(y: np.ndarray) -> np.ndarray:
        axis = channel_axis(y)
        return denoise_wavelet(y, sigma, channel_axis=axis, convert2ycbcr=axis is not None)

    return float(np.mean([psnr(peer(y), x) for y, x in pairs]))


def bm3d_psnr(pairs: Pairs, sigma: float | None) -> float:
    """BM4D for volumes. Neither estimates the noise, so a blind one gets scikit-image's level."""
    name = f"bm{pairs[0][0].ndim + 1}d"
    peer = getattr(importlib.import_module(name), name)
    return float(np.mean([psnr(peer(y, sigma or estimate_sigma(y)), x) for y, x in pairs]))


def score(name: str, pairs: Pairs, sigma: float | None, with_bm3d: bool) -> None:
    means = [*(mean_psnr(pairs, sigma, effort) for effort in EFFORTS), wavelet_psnr(pairs, sigma)]
    if with_bm3d and all(channel_axis(y) is None for y, _ in pairs):
        means.append(bm3d_psnr(pairs, sigma))
    print(f"  {name:<22}", *(f"{mean:6.2f}" for mean in means), flush=True)


def colour_photographs() -> list[np.ndarray]:
    """Neither is among those that the rules were fitted on."""
    whole = skimage.data.immunohistochemistry(), skimage.data.stereo_motorcycle()[0]
    return [image[100:400, 150:450].astype(float) for image in whole]


def volume() -> list[np.ndarray]:
    """80 samples a side of folded layers, like tissue, in a ball on an empty background."""
    rng, shape = np.random.default_rng(12), (80, 80, 80)
    folds, shading = (ndimage.gaussian_filter(rng.standard_normal(shape), w) for w in (3, 8))
    layers = np.digitize(folds / folds.std(), [-1, 0.2])
    inside = np.linalg.norm(np.indices(shape) - 39.5, axis=0) < 42
    body = inside * (60 + 70 * layers + 10 * shading / shading.std())
    return [ndimage.gaussian_filter(body, 0.6)]


# The rows of docs/performance.md that need no folder: the data, sigma, and whether it is told.
PACKAGED = {
    "six grey photographs, sigma = 15": (lambda: images(None), 15, True),
    "six grey photographs, sigma = 25": (lambda: images(None), 25, True),
    "six grey photographs, sigma = 50": (lambda: images(None), 50, True),
    "six grey photographs, sigma = 25, blind": (lambda: images(None), 25, False),
    "two colour photographs, sigma = 25, blind": (colour_photographs, 25, False),
    "a generated volume of side 80, sigma = 25": (volume, 25, True),
    "a generated volume of side 80, sigma = 25, blind": (volume, 25, False),
}


def packaged(row: str) -> tuple[Pairs, float | None]:
    """The data of a row, and what is told of their noise."""
    clean, sigma, is_told = PACKAGED[row]
    return with_noise(clean(), sigma), sigma if is_told else None


def packaged_table() -> None:
    print("| data |", " | ".join(EFFORTS), "| `denoise_wavelet` |")
    for row in PACKAGED:
        data = packaged(row)
        means = [*(mean_psnr(*data, effort) for effort in EFFORTS), wavelet_psnr(*data)]
        print(f"| {row} |", *(f"{mean:.2f} |" for mean in means), flush=True)


def gaps(clean: list[np.ndarray]) -> None:
    losses, gains = [], []
    for i, x in enumerate(clean):
        y, rng = noisy(x, 25, i), np.random.default_rng(100 + i)
        land = ndimage.gaussian_filter(rng.standard_normal(x.shape), 15)
        sea, seen = land < np.quantile(land, 0.7), rng.random(x.shape) < 0.5
        losses.append(
            psnr(bf.denoise(y)[sea], x[sea])
            - psnr(bf.denoise(np.where(sea, y, np.nan))[sea], x[sea])
        )
        linear = interpolate.griddata(
            np.argwhere(seen), y[seen], tuple(np.indices(x.shape)), fill_value=x.mean()
        )
        filled = psnr(bf.denoise(np.where(seen, y, np.nan), fill=True), x)
        gains.append([filled - psnr(denoise_wavelet(linear, sigma), x) for sigma in (None, 25)])
    print(f"  30% in large gaps costs the rest {np.mean(losses):.2f} dB")
    print(
        "  half missing gains {:.2f} dB on interpolation and wavelets, {:.2f} told sigma".format(
            *np.mean(gains, 0)
        )
    )


def folder(path: Path, with_bm3d: bool) -> None:
    print(f"{path.name}: {', '.join(EFFORTS)}, denoise_wavelet" + ", BM3D or BM4D" * with_bm3d)
    if (path / "noisy").is_dir():
        pairs = list(zip(images(path / "noisy"), images(path / "clean"), strict=True))
        score("blind", pairs, None, with_bm3d)
        return
    clean = images(path)
    for sigma in 15, 25, 50:
        pairs = with_noise(clean, sigma)
        score(f"sigma {sigma}", pairs, sigma, with_bm3d)
        score(f"sigma {sigma}, blind", pairs, None, False)
    least = min(psnr(bf.denoise(x, channel_axis=channel_axis(x)), x) for x in clean)
    print(f"  clean input comes back at {least:.1f} dB or more")
    if clean[0].ndim == 2:
        gaps(clean)


def signal_gains(effort: str) -> np.ndarray:
    """In dB, on Blocks, Bumps, HeaviSine and Doppler, over 50 draws of the noise."""
    clean = np.array(
        [pywt.data.demo_signal(n, 4096) for n in ("Blocks", "Bumps", "HeaviSine", "Doppler")]
    )
    clean = np.broadcast_to(7 * clean / clean.std(axis=1, keepdims=True), (50, 4, 4096))
    errors = ((bf.denoise(noisy(clean, 1, 0), 1, axes=2, effort=effort) - clean) ** 2).mean(axis=2)
    return -10 * np.log10(errors).mean(axis=0)


def sine_error(effort: str, m: int) -> float:
    """The root mean square, times the root of m."""
    x = np.sin(6 * np.arange(m) / m)
    return float(np.linalg.norm(bf.denoise(noisy(x, 1, 0), effort=effort) - x))


def signals() -> None:
    print("Gain on Blocks, Bumps, HeaviSine and Doppler (deviation 7, sigma 1), and mean")
    for effort in EFFORTS:
        gains = signal_gains(effort)
        print(f"  {effort:<10}", gains.round(2), round(gains.mean(), 2))
    print("sin 6t with sigma 1: error times sqrt(m), at m = 2^14, 2^20, 2^26")
    for effort in EFFORTS:
        print(f"  {effort:<10}", np.round([sine_error(effort, 2**n) for n in (14, 20, 26)], 2))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--bm3d", action="store_true")
    options = parser.parse_args()
    for path in options.folders:
        folder(path, options.bm3d)
    if not options.folders:
        packaged_table()
        gaps(images(None))
        signals()
