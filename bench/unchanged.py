"""Shows whether a change to the code changes any result, over a wide sweep of calls.

python bench/unchanged.py store FILE            # with the old code
python bench/unchanged.py compare FILE [WORD]   # with the new; only the cases that have the word
"""

import itertools
import pickle
import sys
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr
from scipy import ndimage

import besovfit as bf

SHAPES = (7,), (3001,), (70_001,), (61, 83), (203, 301), (300, 9), (33, 41, 37), (9, 1, 50, 11)
SHAPES += (12, 9, 10, 14), (6, 7, 5, 6, 9), (5, 4, 5, 6, 5, 6)
Case = tuple[str, Callable[[], object]]


def scene(shape: tuple[int, ...]) -> np.ndarray:
    index = np.indices(shape)
    return 30 + 9 * np.sin(index.sum(axis=0) / 19) + 12 * (index[-1] % 50 > 20)


def kinds(shape: tuple[int, ...], channels: bool = False) -> Iterator[tuple[str, object, object]]:
    """A name, the data and their stated noise. Any channels come last."""
    rng, clean = np.random.default_rng(len(shape)), scene(shape)
    if channels:
        clean = clean[..., None] * [1, 0.8, 1.3]
    white = rng.standard_normal(clean.shape)
    y, scattered = clean + white, rng.random(clean.shape) < (0.03 if channels else 0.3)
    sigma_map = 0.5 + (np.indices(clean.shape)[0] % 40) / 20
    coloured = ndimage.gaussian_filter(white, [0.8] * len(shape) + [0] * channels)
    spiked, island = y.copy(), np.full(y.shape, np.nan)
    spiked.flat[y.size // 3], spiked.flat[y.size // 2] = 9.97e36, -9999
    island.flat[: y.size // 20 + 3] = y.flat[: y.size // 20 + 3]
    yield "white", y, 1.0
    yield "single", y.astype(np.float32), 1.0
    yield "integer", np.rint(20 * y).astype(np.int16), 20
    yield "fortran", np.asfortranarray(y), 0.0
    yield "complex", y + 1j * (clean - np.flip(white)), 1.0
    yield "counts", 2.0 * rng.poisson(clean**2 / 30), bf.Noise(0.5, gain=2, offset=1)
    yield "correlated", clean + 3 * coloured, bf.Noise(1.2, correlation=[1, 0.6, 0.2])
    yield "gaps", np.where(scattered, np.nan, y), 1.0
    yield "masked", np.ma.MaskedArray(y.astype(np.float32), scattered), 1.0
    yield "map", clean + sigma_map * white, sigma_map
    yield "saturated", np.minimum(y, 45), 1.0
    yield "spiked", spiked, 1.0
    yield "island", island, 1.0


def described(noise: bf.Noise) -> list[object]:
    return [noise.sigma, noise.gain, noise.offset, noise.correlation, repr(noise)]


def fitted(*arguments: object, **options: object) -> list[object]:
    f = bf.fit(*arguments, **options)
    points = np.random.default_rng(0).uniform(*f.bounds.T, (50, len(f.shape))).squeeze()
    return [f.grid(), f(points), f.integral(), f.sigma, f.thresholds, f.cells(), f.grid(5)]


def plain_cases() -> Iterator[Case]:
    for shape in SHAPES:
        d, axes = len(shape), range(len(shape))
        model, nu = bf.Besov(d / 2 + 0.6, 2), (0,) * (d - 1) + (1,)
        for kind, y, sigma in kinds(shape):
            name = f"{kind} {shape}"
            yield f"noise {name}", lambda y=y, a=axes: described(bf.estimate_noise(y, axes=a))
            yield f"blind {name}", partial(bf.denoise, y, axes=axes)
            for effort in "fast", "balanced", "best":
                told = partial(bf.denoise, y, sigma, axes=axes, effort=effort, fill=True)
                yield f"told {effort} {name}", told
            yield f"derivative {name}", partial(bf.derivative, y, nu, 0.5, sigma, axes=axes)
            if d <= 3 or kind in ("white", "single"):
                yield f"fit {name}", partial(fitted, y, spacing=1)
                yield f"fit paper {name}", partial(fitted, y, 1.0, model=model, spacing=1)


def arranged_cases() -> Iterator[Case]:
    for shape in (2001,), (150, 170):
        for kind, y, sigma in kinds(shape, channels=True):
            name, nu = f"channels {kind} {shape}", (1,) + (0,) * (len(shape) - 1)
            yield f"noise {name}", lambda y=y: described(bf.estimate_noise(y, channel_axis=-1))
            yield f"blind {name}", partial(bf.denoise, y, channel_axis=-1)
            yield f"told {name}", partial(bf.denoise, y, sigma, channel_axis=-1, fill=True)
            yield f"derivative {name}", partial(bf.derivative, y, nu, 2, sigma, channel_axis=-1)
    for kind, y, sigma in kinds((5, 40, 300)):
        for axes in 2, 1, (1, 2):
            yield f"batch blind {kind} {axes}", partial(bf.denoise, y, axes=axes)
            yield f"batch told {kind} {axes}", partial(bf.denoise, y, sigma, axes=axes)
        yield f"batch channels {kind}", partial(bf.denoise, y, axes=2, channel_axis=0)
        if kind != "complex":
            yield f"clip {kind}", partial(bf.denoise, y, fill=True, clip=(25, 40), dtype="u1")


def labelled_cases() -> Iterator[Case]:
    rows = np.delete(np.arange(330.0), np.s_[40:70])
    grids = {"missing": rows, "curved": np.geomspace(1, 9, 300), "both": rows + rows**2 / 2e4}
    for (grid, x), (kind, y, sigma) in itertools.product(grids.items(), kinds((300, 40))):
        name, array = f"{grid} {kind}", xr.DataArray(y, {"x": x}, ("x", "z"))
        yield f"xarray {name}", partial(bf.denoise, array, sigma)
        yield f"second {name}", partial(bf.derivative, y, (2, 0), [x, 1], sigma, dtype="f4")
        yield f"dask {name}", partial(bf.derivative, array.chunk(150), {"x": 1}, None, sigma)
        yield f"pandas {name}", partial(bf.derivative, pd.DataFrame(y[:, :4], x))


def dask_cases() -> Iterator[Case]:
    for shape, channels in ((200_000,), False), ((600, 530), False), ((600, 530), True):
        chunks = (70_000,) if len(shape) == 1 else (300, 270, 3)[: 2 + channels]
        options, nu = {"channel_axis": -1} if channels else {}, (1, 0)[: len(shape)]
        for kind, y, sigma in kinds(shape, channels):
            name, lazy = f"{kind} {y.shape}", da.from_array(y, chunks, asarray=False)
            yield f"dask blind {name}", partial(bf.denoise, lazy, **options)
            yield f"dask derivative {name}", partial(bf.derivative, lazy, nu, 1, sigma, **options)
            if not channels:
                yield f"dask fit {name}", partial(fitted, lazy)


def outcome(call: Callable[[], object]) -> list[np.ndarray]:
    try:
        result = call()
        result = result.compute() if hasattr(result, "compute") else result
    except (ValueError, TypeError) as error:
        result = repr(error)
    if np.ma.isMaskedArray(result):
        result = [result.data, result.mask]
    return [np.asarray(part) for part in (result if isinstance(result, list) else [result])]


def distance(old: np.ndarray, new: np.ndarray) -> float:
    """The largest difference, in roundings of the old value or, if larger, of a typical one."""
    if old.shape != new.shape or old.dtype != new.dtype:
        return np.inf
    if old.dtype.kind not in "fc":
        return 0.0 if (old == new).all() else np.inf
    differs = (old != new) & ~(np.isnan(old) & np.isnan(new))
    if not differs.any():
        return 0.0
    size = np.maximum(np.abs(old[differs]), np.nanmedian(np.abs(old)))
    # The engine shrinks in single precision, whatever the data's type.
    roundings = np.abs(old[differs] - new[differs]) / size / np.finfo(np.float32).eps
    return float(np.nan_to_num(roundings, nan=np.inf, posinf=np.inf).max())


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    job, path, word = (*sys.argv[1:], "")[:3]
    cases = itertools.chain(plain_cases(), arranged_cases(), labelled_cases(), dask_cases())
    results = {name: outcome(call) for name, call in cases if word in name}
    if job == "store":
        Path(path).write_bytes(pickle.dumps(results))
        sys.exit()
    stored = pickle.loads(Path(path).read_bytes())
    distances = {
        name: max(map(distance, stored[name], new)) if len(new) == len(stored[name]) else np.inf
        for name, new in results.items()
    }
    changed = sorted(filter(distances.get, distances), key=distances.get, reverse=True)
    print(f"{len(results) - len(changed)} of {len(results)} cases agree bit for bit.")
    for name in changed[:25]:
        print(f"  {distances[name]:9.3g} roundings of float32  {name}")
