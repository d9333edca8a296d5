"""The tables of docs/faint.md: what is kept of faint spots and onsets, and the false spots.

python bench/faint.py [flux] [noises] [onsets] [false]
"""

import functools
import itertools
import sys
from collections.abc import Callable, Iterable

import numpy as np
from scipy import ndimage

import besovfit as bf

Shape = tuple[int, ...]
# From the signal in units of the noise: the data in those units, and what is told of their noise.
Instrument = Callable[[np.ndarray, np.random.Generator], tuple[np.ndarray, bf.Noise | float]]

# The shape, the distance between spots, and the axis along which they last one sample.
SCENES: dict[str, tuple[Shape, int, int | None]] = {
    "signal": ((200_000,), 2000, None),
    "image": ((800, 800), 80, None),
    "volume": ((120, 160, 160), 40, None),
    "flashes in a movie": ((64, 192, 192), 64, 0),
    "flashes in a series of volumes": ((24, 64, 64, 64), 32, 0),
}
WIDTHS, RATIOS = (0.8, 1.3, 2, 4), (4, 5, 6, 7, 8, 10, 15, 30)


def spots(
    shape: Shape, pitch: int, flash_axis: int | None, width: float, rng: np.random.Generator
) -> np.ndarray:
    """Gaussians off the grid, each with the sum of squares 1."""
    scene = np.zeros(shape)
    pitches = [7 if a == flash_axis else pitch for a in range(len(shape))]
    for place in itertools.product(
        *(range(p // 2, n - p // 2 + 1, p) for n, p in zip(shape, pitches, strict=True))
    ):
        window, profiles = [], []
        for a, (at, n) in enumerate(zip(place, shape, strict=True)):
            reach, shift = (0, 0) if a == flash_axis else (int(4 * width + 3), rng.uniform(-2, 2))
            x = np.arange(max(at - reach, 0), min(at + reach + 1, n))
            profile = np.exp(-((x - at - shift) ** 2) / (2 * width**2))
            window.append(x)
            profiles.append(profile / np.linalg.norm(profile))
        scene[np.ix_(*window)] += functools.reduce(np.multiply.outer, profiles)
    return scene


def flux_kept(estimate: np.ndarray, scene: np.ndarray) -> float:
    """Within the aperture in which a spot has a thousandth of its height."""
    aperture = np.abs(scene) > 1e-3 * np.abs(scene).max()
    return float(estimate[aperture].sum() / scene[aperture].sum())


def false_spots(estimate: np.ndarray) -> int:
    """Connected sets in which the result of pure noise is over one standard deviation. A lone
    sample is a spike that was kept."""
    labels, _ = ndimage.label(np.abs(estimate) > 1, np.ones((3,) * estimate.ndim))
    return int(np.count_nonzero(np.bincount(labels[labels > 0]) > 1))


def white(signal: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, float]:
    return signal + rng.standard_normal(signal.shape), 1


def rise_kept(first: np.ndarray, rng: np.random.Generator) -> float:
    """Of transients that begin as `first`, and decay by 15% a sample along its first axis."""
    estimate = bf.denoise(*white(sum(0.85**k * np.roll(first, k, 0) for k in range(30)), rng))
    return float(np.vdot(first, estimate - np.roll(estimate, 1, 0)) / np.vdot(first, first))


def counts(mean: float) -> Instrument:
    def observe(signal: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, bf.Noise]:
        root = np.sqrt(mean)
        y = (rng.poisson(mean + root * signal) - mean) / root
        return y, bf.Noise(0, gain=1 / root, offset=-root)

    return observe


def speckle(signal: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, bf.Noise]:
    """Of sixteen looks."""
    y = (4 + signal) * rng.gamma(16, 1 / 16, signal.shape) - 4
    return y, bf.Noise(0, offset=-4, speckle=0.25)


def student(signal: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, bf.Noise]:
    return signal + rng.standard_t(5, signal.shape) * np.sqrt(3 / 5), bf.Noise(1, tails=6)


def correlated(signal: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, bf.Noise]:
    """By 0.2 between neighbours along the last axis."""
    first, second = 0.979, 0.204
    noise = rng.standard_normal(signal.shape)
    lags = np.zeros((2,) * signal.ndim)
    lags.flat[:2] = 1, first * second
    return signal + first * noise + second * np.roll(noise, 1, -1), bf.Noise(1, correlation=lags)


def gaps(signal: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, float]:
    return np.where(rng.random(signal.shape) < 0.2, np.nan, white(signal, rng)[0]), 1


NOISES: dict[str, Instrument] = {
    "white": white,
    "20 photons a sample": counts(20),
    "1 photon a sample": counts(1),
    "0.05 photons a sample": counts(0.05),
    "speckle of 25%": speckle,
    "Student's with 5 degrees": student,
    "neighbours correlated by 0.2": correlated,
    "a fifth in scattered gaps": gaps,
}


def table(heads: Iterable[object], rows: Iterable[Iterable[object]]) -> None:
    heads = list(heads)
    for row in itertools.chain([heads, ["---"] * len(heads)], rows):
        print("|", " | ".join(map(str, row)), "|", flush=True)
    print()


def percent_kept(scene: np.ndarray, noise: Instrument, rng: np.random.Generator) -> int:
    return round(100 * flux_kept(bf.denoise(*noise(scene, rng), fill=True), scene))


def flux() -> None:
    def row(name: str, width: float) -> list[object]:
        rng = np.random.default_rng(0)
        scene = spots(*SCENES[name], width, rng)
        return [name, width, *(percent_kept(ratio * scene, white, rng) for ratio in RATIOS)]

    table(["", "width", *RATIOS], itertools.starmap(row, itertools.product(SCENES, WIDTHS)))


def noises() -> None:
    def row(name: str) -> list[object]:
        rng = np.random.default_rng(1)
        scene = spots(*SCENES["image"], 1.3, rng)
        return [name, *(percent_kept(ratio * scene, NOISES[name], rng) for ratio in RATIOS)]

    table(["noise", *RATIOS], map(row, NOISES))


def onsets() -> None:
    """In a signal, and in a spot of width 2 in a movie."""

    def row(name: str, first: np.ndarray) -> list[object]:
        rng = np.random.default_rng(2)
        return [name, *(round(100 * rise_kept(ratio * first, rng)) for ratio in RATIOS)]

    in_signal, in_movie = np.zeros(100_000), np.zeros((410, 128, 128))
    in_signal[500::1001] = 1
    in_movie[20::51] = spots((128, 128), 32, None, 2, np.random.default_rng(3))
    table(["", *RATIOS], [row("signal", in_signal), row("movie", in_movie)])


def false() -> None:
    """In a million samples, over 16 million; told the noise, and blind."""

    def rate(noise: Instrument, shape: Shape, is_told: bool) -> str:
        rng, rounds, found = np.random.default_rng(4), 2**24 // np.prod(shape), 0
        for _ in range(rounds):
            y, told = noise(np.zeros(shape), rng)
            found += false_spots(bf.denoise(y, told if is_told else None))
        return f"{found / 2**24 * 1e6:.1f}"

    shapes = (2**16,), (512, 512), (64, 64, 64), (16, 32, 32, 32)
    rows = (
        [name, "yes" if is_told else "no", *(rate(noise, shape, is_told) for shape in shapes)]
        for (name, noise), is_told in itertools.product(NOISES.items(), (True, False))
    )
    table(["noise", "told", *shapes], rows)


if __name__ == "__main__":
    for part in flux, noises, onsets, false:
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            part()
