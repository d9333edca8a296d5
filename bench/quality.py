"""PSNR in dB of each effort. File i of a sorted folder gets noise from `default_rng(i)`.

    python bench/quality.py [FOLDER ...]

A folder holds clean images or .npy arrays, or the subfolders noisy/ and clean/ with real pairs.
"""

import sys
from pathlib import Path

import numpy as np
import pywt.data
from common import channel_axis, images, noisy, psnr
from scipy import interpolate, ndimage
from skimage.restoration import denoise_wavelet

import besovfit as bf

EFFORTS = ("fast", "balanced", "best")


def score(name: str, pairs: list[tuple[np.ndarray, np.ndarray]], sigma: float | None) -> None:
    means = (
        np.mean(
            [
                psnr(bf.denoise(y, sigma, effort=effort, channel_axis=channel_axis(y)), x)
                for y, x in pairs
            ]
        )
        for effort in EFFORTS
    )
    print(f"  {name:<22}", *(f"{mean:6.2f}" for mean in means), flush=True)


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


def folder(path: Path | None) -> None:
    print(f"{path.name if path else 'photographs in scikit-image'}: {', '.join(EFFORTS)}")
    if path and (path / "noisy").is_dir():
        score("blind", list(zip(images(path / "noisy"), images(path / "clean"), strict=True)), None)
        return
    clean = images(path)
    for sigma in 15, 25, 50:
        pairs = [(noisy(x, sigma, i), x) for i, x in enumerate(clean)]
        score(f"sigma {sigma}", pairs, sigma)
        score(f"sigma {sigma}, blind", pairs, None)
    least = min(psnr(bf.denoise(x, channel_axis=channel_axis(x)), x) for x in clean)
    print(f"  clean input comes back at {least:.1f} dB or more")
    if clean[0].ndim == 2:
        gaps(clean)


def signals() -> None:
    print("Gain on Blocks, Bumps, HeaviSine and Doppler (deviation 7, sigma 1), and mean")
    clean = np.array(
        [pywt.data.demo_signal(n, 4096) for n in ("Blocks", "Bumps", "HeaviSine", "Doppler")]
    )
    clean = np.broadcast_to(7 * clean / clean.std(axis=1, keepdims=True), (50, 4, 4096))
    for effort in EFFORTS:
        errors = ((bf.denoise(noisy(clean, 1, 0), 1, axes=2, effort=effort) - clean) ** 2).mean(
            axis=2
        )
        gains = -10 * np.log10(errors).mean(axis=0)
        print(f"  {effort:<10}", gains.round(2), round(gains.mean(), 2))
    print("sin 6t with sigma 1: error times sqrt(m), at m = 2^14, 2^20, 2^26")
    for effort in EFFORTS:
        errors = []
        for m in 2**14, 2**20, 2**26:
            x = np.sin(6 * np.arange(m) / m)
            errors.append(np.linalg.norm(bf.denoise(noisy(x, 1, 0), effort=effort) - x))
        print(f"  {effort:<10}", np.round(errors, 1))


if __name__ == "__main__":
    for name in sys.argv[1:]:
        folder(Path(name))
    if not sys.argv[1:]:
        folder(None)
        signals()
