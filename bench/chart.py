"""Quality against time, for besovfit and its peers. Every method is told sigma.

python bench/chart.py [--folder CLEAN_IMAGES] [--sigma 25] [--picture FILE.png]

BM3D is shown where it is installed: its authors' package `bm3d`, and that of open_bm3d.py.
"""

import argparse
import importlib.util
from functools import partial
from pathlib import Path

import numpy as np
import open_bm3d
from common import channel_axis, images, noisy, psnr, seconds
from matplotlib.figure import Figure
from scipy import ndimage, signal
from skimage import restoration

import besovfit as bf


def savitzky_golay(y: np.ndarray, window: int) -> np.ndarray:
    for axis in range(y.ndim - (channel_axis(y) is not None)):
        y = signal.savgol_filter(y, window, 2, axis=axis)
    return y


def methods(sigma: float, channels: int | None, d: int) -> dict[str, list]:
    """Each peer has a few settings, and is scored with the one that does best on the data."""
    wavelet = partial(
        restoration.denoise_wavelet,
        sigma=sigma,
        channel_axis=channels,
        convert2ycbcr=bool(channels),
    )
    found = {
        "wavelets": [wavelet],
        "cycle spinning": [
            partial(
                restoration.cycle_spin,
                func=wavelet,
                max_shifts=3 if d == 2 else 1,
                channel_axis=channels,
                workers=1,
            )
        ],
        "total variation": [
            partial(restoration.denoise_tv_chambolle, weight=k * sigma, channel_axis=channels)
            for k in (0.5, 0.8, 1.1)
        ],
        "non-local means": [
            partial(
                restoration.denoise_nl_means,
                h=0.6 * sigma,
                sigma=sigma,
                patch_size=5,
                patch_distance=6 if d == 2 else 2,
                channel_axis=channels,
            )
        ],
        "Gaussian": [
            partial(ndimage.gaussian_filter, sigma=w, axes=tuple(range(d))) for w in (0.7, 1, 1.4)
        ],
        "Savitzky-Golay": [partial(savitzky_golay, window=w) for w in (5, 7, 9)],
    }
    if d == 2 and not channels and importlib.util.find_spec("bm3d"):
        found["BM3D"] = [partial(importlib.import_module("bm3d").bm3d, sigma_psd=sigma)]
    if d == 2 and not channels and open_bm3d.is_installed():
        for name, steps in ("open BM3D, sparse", (8, 7)), ("open BM3D, dense", (4, 3)):
            found[name] = [
                partial(open_bm3d.denoise, sigma=k * sigma, steps=steps) for k in (1, 1.3, 1.6)
            ]
    for threads in 1, 2:
        for effort in "fast", "balanced", "best":
            found[f"{effort}/{threads}"] = [
                partial(
                    bf.denoise, sigma=sigma, effort=effort, channel_axis=channels, threads=threads
                )
            ]
    return found


def draw(scores: dict[str, tuple[float, float]], title: str, path: Path) -> None:
    figure = Figure((7.2, 4), layout="constrained")
    ax = figure.subplots()
    for threads, style in (1, "o--"), (2, "o-"):
        own = {name[:-2]: score for name, score in scores.items() if name.endswith(f"/{threads}")}
        label = "besovfit, " + ("one thread", "two threads")[threads - 1]
        ax.plot(*zip(*own.values(), strict=True), style, color="C3", alpha=threads / 2, label=label)
    for name, score in scores.items():
        if "/" not in name:
            ax.plot(*score, "s", color="0.35")
        if not name.endswith("/1"):
            left = "/" in name or name in ("cycle spinning", "Gaussian")
            where = {"ha": "right", "xytext": (-5, 4)} if left else {"xytext": (6, -3)}
            ax.annotate(name.split("/")[0], score, textcoords="offset points", fontsize=9, **where)
    ax.set(
        xscale="log",
        xlabel="time, relative to scikit-image's denoise_wavelet",
        ylabel="PSNR, dB",
        title=title,
    )
    ax.margins(0.13, 0.08)
    ax.grid(alpha=0.25)
    ax.legend(loc="lower right")
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path)
    parser.add_argument("--sigma", type=float, default=25)
    parser.add_argument("--picture", type=Path)
    options = parser.parse_args()
    clean = images(options.folder)
    data = [noisy(x, options.sigma, i).astype(np.float32) for i, x in enumerate(clean)]
    channels, scores, times = channel_axis(clean[0]), {}, {}
    for name, settings in methods(options.sigma, channels, clean[0].ndim - bool(channels)).items():
        quality = [
            np.mean([psnr(f(y), x) for y, x in zip(data, clean, strict=True)]) for f in settings
        ]
        best, timed = settings[np.argmax(quality)], data[:1] if name == "BM3D" else data
        (took,) = seconds(lambda f=best, timed=timed: [f(y) for y in timed], budget=0.3)
        times[name] = took / sum(y.size for y in timed)
        scores[name] = times[name] / times["wavelets"], max(quality)
        print(f"{name:<18}{max(quality):7.2f} dB {scores[name][0]:9.3f}", flush=True)
    if options.picture:
        draw(scores, f"{len(clean)} images, noise of sigma {options.sigma:g}", options.picture)


if __name__ == "__main__":
    main()
