"""Draws the manual's illustrations: `python docs/figures/make.py`. Measured figures are in bench/.

The photograph is scikit-image's `camera`, by Lav Varshney, under CC0.
"""

from pathlib import Path

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import ndimage
from skimage.data import camera
from skimage.measure import block_reduce

import besovfit as bf
from besovfit import reference, theory

mpl.rcParams.update({"font.size": 9, "axes.titlesize": 10, "figure.constrained_layout.use": True})
SIGMA = 25  # on the photograph, of 255


def save(figure: Figure, name: str) -> None:
    figure.savefig(Path(__file__).with_name(f"{name}.png"), dpi=100)


def noisy(clean: np.ndarray, sigma: float) -> np.ndarray:
    return clean + np.random.default_rng(0).normal(0, sigma, clean.shape)


def show(ax: Axes, image: np.ndarray, title: str, limits: tuple[float, float] = (0, 255)) -> None:
    ax.imshow(image, "gray", vmin=limits[0], vmax=limits[1], interpolation="nearest")
    ax.set_title(title)
    ax.set_axis_off()


def before_and_after() -> None:
    image = noisy(camera()[60:260, 150:350], SIGMA)
    x = np.linspace(0, 1, 2000)
    peaks = (0.15, 0.004, 1.0), (0.2, 0.003, 0.5), (0.5, 0.1, 0.5)
    signal = noisy(sum(h / (1 + ((x - c) / w) ** 2) for c, w, h in peaks) + 0.3 * (x > 0.8), 0.06)
    figure = Figure((8.6, 2.3))
    panels = figure.subplots(1, 3, width_ratios=(1, 1, 2.1))
    show(panels[0], image, "before")
    show(panels[1], bf.denoise(image), "after")
    panels[2].plot(x, signal, color="0.75", linewidth=0.5, label="before")
    panels[2].plot(x, bf.denoise(signal), linewidth=1.2, label="after")
    panels[2].legend(frameon=False)
    panels[2].set_axis_off()
    save(figure, "before-after")


def paper() -> None:
    """The README's example, and the estimator's steps on it."""
    x = np.arange(4096) / 4096
    y = noisy(abs(np.sin(4 * x - 1.2)), 0.05)
    f = bf.fit(y, 0.05, model=bf.Besov(s=2, p=1))
    figure = Figure((8.6, 2.6))
    left, right = figure.subplots(1, 2)
    theory.plot_estimate(f, y, left).set_title("the estimate, and the edges of its cells")
    theory.plot_coefficients(f, y, right)
    right.set_title(f"{f.n_coefficients} coefficients are kept")
    save(figure, "paper")

    differences = reference.differences(y, f.order)

    def least_squares(level: int) -> np.ndarray:
        kept = [each * (k <= level) for k, each in enumerate(differences)]
        return reference.synthesis(kept, y.shape, f.order)

    figure = Figure((8.6, 4))
    levels = 1, 3, int(np.flatnonzero(f.thresholds)[0])
    for level, (top, bottom) in zip(levels, figure.subplots(2, 3, sharex=True).T, strict=True):
        top.plot(x, y, color="0.8", linewidth=0.5)
        top.plot(x, least_squares(level), linewidth=1.2)
        top.set_title(f"least squares on level {level}: {2**level} cells")
        only = [f.coefficients(k).ravel() * (k == level) for k in range(len(differences))]
        bottom.plot(x, least_squares(level) - least_squares(level - 1), "0.7", linewidth=0.8)
        bottom.plot(x, reference.synthesis(only, y.shape, f.order), "C3", linewidth=1.2)
        bottom.set_title("its difference (red: what is kept)")
    save(figure, "paper-steps")


def method() -> None:
    """The engine does not show its levels, so these are rebuilt from public calls."""
    image = noisy(camera()[80:208, 190:318], SIGMA)
    means = block_reduce(image, 4, np.mean)
    parent, result = bf.denoise(means, SIGMA / 4), bf.denoise(image, SIGMA)
    prediction = ndimage.zoom(parent, 4, mode="reflect", grid_mode=True)

    figure = Figure((8.6, 2.4))
    shown = {
        "level 0: the samples": image,
        "level 1: means of 4 by 4": means,
        "level 2: their means": block_reduce(means, 4, np.mean),
        "level 1, denoised": parent,
    }
    for ax, (title, values) in zip(figure.subplots(1, 4), shown.items(), strict=True):
        show(ax, values, title)
    save(figure, "method-levels")

    figure = Figure((8.6, 2.4))
    panels, limits = figure.subplots(1, 4), (-4 * SIGMA, 4 * SIGMA)
    show(panels[0], prediction, "prediction from the parent")
    show(panels[1], image - prediction, "difference, cut into leaves", limits)
    edges = np.arange(0, 129, 8) - 0.5
    panels[1].hlines(edges, edges[0], edges[-1], "C1", linewidth=0.4)
    panels[1].vlines(edges, edges[0], edges[-1], "C1", linewidth=0.4)
    show(panels[2], result - prediction, "what shrinkage keeps", limits)
    show(panels[3], result, "prediction + what is kept")
    save(figure, "method-step")


if __name__ == "__main__":
    before_and_after()
    paper()
    method()
