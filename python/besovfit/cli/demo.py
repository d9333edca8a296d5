"""`besovfit demo`: a real photograph and a real signal, with noise added."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

import besovfit as bf
from besovfit import reference
from besovfit._data.arrays import Array
from besovfit._io.errors import require
from besovfit.cli import outputs
from besovfit.cli.arguments import DEMO_PICTURE

REPEATS = 3
T = TypeVar("T")


class Options(NamedTuple):
    picture: Path | None
    force: bool


class Case(NamedTuple):
    title: str
    clean: Array
    sigma: float
    model: bf.Besov


def _timed(call: Callable[[], T]) -> tuple[T, float]:
    """The result, and the least time of a few calls: the first also loads tables."""
    times = []
    for _ in range(REPEATS):
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return result, min(times)


def _compare(case: Case, y: Array) -> tuple[Array, bf.Estimate]:
    """Prints the table, and returns the denoised samples and the fit without a model."""

    def row(method: str, values: Array, kept: int | None = None, seconds: float = 0) -> None:
        error = np.sqrt(np.mean((values - case.clean) ** 2))
        count = "" if kept is None else f"{kept:,}"
        took = f"{1000 * seconds:.2f} ms" if seconds else ""
        print(f"  {method:<32}{error:>10.3f}{count:>14}{took:>12}".rstrip())

    def fit(model: bf.Besov | None) -> tuple[bf.Estimate, Array]:
        estimate = bf.fit(y, case.sigma, model=model)
        return estimate, estimate.grid()

    print(f"{case.title}, {' x '.join(map(str, y.shape))} samples, noise of sigma {case.sigma:g}")
    print(f"  {'':<32}{'rms error':>10}{'coefficients':>14}{'time':>12}")
    row("noisy data", y, y.size)
    denoised, seconds = _timed(lambda: bf.denoise(y, case.sigma))
    row("denoise", denoised, None, seconds)
    (free, values), seconds = _timed(lambda: fit(None))
    row("fit, without a model", values, free.n_coefficients, seconds)
    # Both are handed the radius that `fit` estimates, so they do the same work.
    model = bf.fit(y, case.sigma, model=case.model).model or case.model
    (paper, values), seconds = _timed(lambda: fit(model))
    row(f"the paper's, s={model.s:g} and p={model.p:g}", values, paper.n_coefficients, seconds)
    plain, seconds = _timed(lambda: reference.fit(y, case.sigma, model=model))
    row("NumPy reference, the same model", plain, None, seconds)
    print(f"  The last two differ by at most {np.abs(plain - values).max():.0e}.\n")
    return denoised, free


def run(options: Options) -> int:
    require("demo", "the demo")
    path = options.picture or DEMO_PICTURE
    outputs.check_picture(path, options.force or options.picture is None)
    import pywt.data
    from matplotlib.figure import Figure

    from besovfit.cli.report import save
    from besovfit.theory import plot_estimate

    cases = (
        Case("Photograph", pywt.data.camera().astype(float), 20, bf.Besov(1.5, 2)),
        Case("Electrocardiogram", pywt.data.ecg().astype(float), 10, bf.Besov(2.5, 1)),
    )
    figure = Figure((18, 8), layout="constrained")
    rng = np.random.default_rng(0)
    for case, panels in zip(cases, figure.subplots(2, 4, height_ratios=(3, 2)), strict=True):
        y = case.clean + case.sigma * rng.standard_normal(case.clean.shape)
        denoised, estimate = _compare(case, y)
        for ax, values in zip(panels, (y, denoised, estimate.grid()), strict=False):
            if y.ndim == 2:
                ax.imshow(values, "gray", vmin=0, vmax=255)
                ax.set_axis_off()
            else:
                ax.plot(values, lw=0.8)
                ax.set_ylim(y.min() - case.sigma, y.max() + case.sigma)
        plot_estimate(estimate, y, ax=panels[3])
        if y.ndim == 2:  # the finest cells show only from close by: the face and the camera
            panels[3].set(xlim=(0.36, 0.64), ylim=(0.4, 0.12))
        titles = case.title + " with noise", "denoise", "fit, without a model", "its cells"
        for ax, title in zip(panels, titles, strict=True):
            ax.set_title(title)
    save(figure, path)
    print("The paper's estimator guards against the worst function of a class. The others adapt.")
    print(f"Saved {path}")
    return 0
