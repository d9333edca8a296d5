"""Every public call on every documented kind of input, at any size. All are seeded."""

import contextlib
import io
import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import dask.array as da
import numpy as np
import pandas as pd
import tifffile
import xarray as xr
from common import large
from scipy import ndimage

import besovfit as bf
from besovfit import cli

SIGMA = 25  # of the noise that `large` adds


class Job(NamedTuple):
    """A call that still takes `threads`, and for `denoise` and `derivative` also `effort`."""

    call: Callable[..., object]
    y: object

    @property
    def has_effort(self) -> bool:
        return getattr(self.call, "func", None) in (bf.denoise, bf.derivative, computed, command)


def denoising(y: object, *sigma: object, **options: object) -> Job:
    return Job(partial(bf.denoise, y, *sigma, **options), y)


def shaped(size: int, *sides: int) -> tuple[int, ...]:
    """About so many samples. The sides that are 0 share what the others leave, and are odd."""
    free = [k for k, side in enumerate(sides) if side == 0]
    side = (size / math.prod(filter(None, sides))) ** (1 / len(free))
    return tuple(n or max(int(side) + 2 * free.index(k) | 1, 3) for k, n in enumerate(sides))


def picture(size: int, *sides: int) -> np.ndarray:
    return large(shaped(size, *sides or (0, 0)))


def rng() -> np.random.Generator:
    return np.random.default_rng(1)


def normal(shape: tuple[int, ...]) -> np.ndarray:
    return rng().standard_normal(shape, np.float32)


def series(size: int, *sides: int) -> np.ndarray:
    """Slow waves with a phase for each item, as stations or spectra have."""
    shape = shaped(size, *sides)
    phases = sum(np.ix_(*(np.arange(n, dtype=np.float32) for n in shape)))
    return 100 * np.sin(phases / 20) + SIGMA * normal(shape)


def holed(y: np.ndarray, share: float) -> np.ndarray:
    return np.where(np.random.default_rng(2).random(y.shape) < share, np.float32("nan"), y)


def landlocked(y: np.ndarray) -> np.ndarray:
    """With 30% in large gaps."""
    coarse = ndimage.gaussian_filter(normal(tuple(-(-n // 8) for n in y.shape)), 3)
    land = (coarse > np.quantile(coarse, 0.7))[np.ix_(*(np.arange(n) // 8 for n in y.shape))]
    return np.where(land, np.float32("nan"), y)


def masked_items(y: np.ndarray) -> np.ndarray:
    y[np.random.default_rng(2).random(len(y)) < 0.4] = np.nan
    return y


def smoothed(y: np.ndarray) -> np.ndarray:
    return ndimage.uniform_filter(y, 7)


def counts(y: np.ndarray) -> np.ndarray:
    return rng().poisson(np.abs(smoothed(y)) + 1).astype(np.float32)


def correlated(y: np.ndarray, axes: tuple[int, ...]) -> np.ndarray:
    return smoothed(y) + ndimage.uniform_filter(60 * normal(y.shape), 3, axes=axes)


def sigma_map(y: np.ndarray) -> np.ndarray:
    return (SIGMA * rng().uniform(0.8, 1.25, y.shape)).astype(np.float32)


def coloured(y: np.ndarray, channels: int) -> np.ndarray:
    """With a last axis of channels that show one scene."""
    tints = np.linspace(0.7, 1.2, channels, dtype=np.float32)
    return smoothed(y)[..., None] * tints + SIGMA * normal((*y.shape, channels))


def stack(size: int, items: int, *sides: int) -> np.ndarray:
    return np.ascontiguousarray(np.moveaxis(coloured(picture(size // items, *sides), items), -1, 0))


def magnitudes(size: int) -> Job:
    y = smoothed(picture(size, 0, 0, 0))
    y = np.hypot(y + SIGMA * normal(y.shape), SIGMA * normal(y.shape)[::-1])
    return denoising(y, bf.Noise(SIGMA, rician=True))


def uneven(size: int, *sides: int, shuffled: bool = False) -> Job:
    y = picture(size, *sides)
    x = np.cumsum(rng().exponential(size=len(y)))
    order = rng().permutation(len(y)) if shuffled else slice(None)
    return denoising(y[order], spacing=[x[order], *[1] * (y.ndim - 1)])


def repeated(size: int) -> Job:
    y = picture(size, 0)
    return denoising(y, spacing=np.arange(y.size) // 4)


def table(size: int, *sides: int) -> Job:
    frame = pd.DataFrame(series(size, *sides)).assign(note="text")
    return denoising(frame)


def field(size: int, **attributes: str) -> Job:
    y = picture(size, 12, 0, 0)
    coordinates = {"lat": np.linspace(-80, 80, y.shape[1]), "lon": np.linspace(0, 300, y.shape[2])}
    labelled = xr.DataArray(y, coordinates, ("time", "lat", "lon"), attrs=attributes)
    return denoising(labelled, axes=("lat", "lon"))


def computed(y: da.Array, threads: int, **options: object) -> da.Array:
    return bf.denoise(y, **options).persist(scheduler="threads", num_workers=threads)


def chunked(size: int, *sides: int) -> Job:
    y = picture(size, *sides)
    chunks = da.from_array(y, [-(-n // 2) for n in y.shape]).map_blocks(np.copy).persist()
    return Job(partial(computed, chunks), y)


def command(path: str, threads: int, effort: str = "balanced") -> None:
    words = [
        "denoise",
        path,
        f"out-{path}",
        "--force",
        f"--threads={threads}",
        f"--effort={effort}",
    ]
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        assert not cli.main(words)


def on_file(y: np.ndarray, path: str, write: Callable[[str, np.ndarray], object]) -> Job:
    """It is written to the working folder. Starting Python is left out of the time."""
    write(path, y)
    return Job(partial(command, path), y)


def write_table(path: str, y: np.ndarray) -> None:
    pd.DataFrame(y).add_prefix("sensor ").to_csv(path, index=False, float_format="%.2f")


def write_field(path: str, y: np.ndarray) -> None:
    xr.DataArray(y, dims=("y", "x"), name="height").to_netcdf(path)


def calling(function: Callable[..., object], y: np.ndarray, *more: object, **options) -> Job:
    return Job(partial(function, y, *more, **options), y)


def fitting(y: np.ndarray, **options: object) -> Job:
    return Job(lambda threads: bf.fit(y, threads=threads, **options).grid(), y)


def scattered(size: int, d: int) -> Job:
    points = rng().random((size, d))
    values = 100 * np.sin(9 * points.sum(axis=1)) + SIGMA * normal((size,))
    return Job(partial(bf.fit_scattered, points, values), points)


def evaluating(size: int) -> Job:
    f, points = bf.fit(picture(size)), 0.9 * rng().random((size, 2))
    return Job(lambda threads: bf.Estimate(f._record, threads)(points), points[:, 0])


def mapping(size: int) -> Job:
    y = counts(picture(size))
    noise = bf.estimate_noise(y)
    return Job(partial(noise.map, y), y)


def told_a_map(y: np.ndarray, **options: object) -> Job:
    return denoising(y, sigma_map(y), **options)


ROWS = {"axes": 1}
MODEL = bf.Besov(2.5, 2)
# Each makes its job for a number of samples.
KINDS: dict[str, Callable[[int], Job]] = {
    "image": lambda m: denoising(picture(m)),
    "signal": lambda m: denoising(picture(m, 0)),
    "volume": lambda m: denoising(picture(m, 0, 0, 0)),
    "4 axes": lambda m: denoising(picture(m, 0, 0, 0, 0)),
    "5 axes": lambda m: denoising(picture(m, 0, 0, 0, 0, 0), axes=range(5)),
    "6 axes": lambda m: denoising(picture(m, *[0] * 6), axes=range(6)),
    "6 axes, with gaps": lambda m: denoising(holed(picture(m, *[0] * 6), 0.2), axes=range(6)),
    "five short axes and a long one": lambda m: denoising(series(m, *[2] * 5, 0), axes=range(6)),
    "narrow image": lambda m: denoising(picture(m, 0, 9)),
    "thin volume": lambda m: denoising(picture(m, 0, 0, 5), axes=range(3)),
    "image, float64": lambda m: denoising(picture(m).astype(float)),
    "image, int16": lambda m: denoising(picture(m).astype(np.int16)),
    "image, complex": lambda m: denoising(picture(m) * np.complex64(1 + 1j)),
    "image, strided": lambda m: denoising(np.repeat(picture(m), 2, -1)[:, ::2]),
    "volume, Fortran order": lambda m: denoising(np.asfortranarray(picture(m, 0, 0, 0))),
    "image, masked array": lambda m: denoising(np.ma.masked_invalid(landlocked(picture(m)))),
    "image, counts": lambda m: denoising(counts(picture(m))),
    "image, correlated": lambda m: denoising(correlated(picture(m), (0, 1))),
    "image, sigma map": lambda m: told_a_map(picture(m)),
    "image, outliers removed": lambda m: denoising(picture(m), outliers="remove"),
    "image, periodic": lambda m: denoising(picture(m), periodic=True),
    "image, land": lambda m: denoising(landlocked(picture(m))),
    "image, gaps": lambda m: denoising(holed(picture(m), 0.5), fill=True),
    "signal, gaps": lambda m: denoising(holed(picture(m, 0), 0.2)),
    "volume, gaps": lambda m: denoising(holed(picture(m, 0, 0, 0), 0.2)),
    "volume, Rician": magnitudes,
    "image, one uneven axis": lambda m: uneven(m, 0, 0),
    "signal, uneven": lambda m: uneven(m, 0),
    "signal, unsorted": lambda m: uneven(m, 0, shuffled=True),
    "signal, repeats": repeated,
    "signal, periodic": lambda m: denoising(picture(m, 0), periodic=True),
    "3 channels": lambda m: denoising(coloured(picture(m // 3), 3), channel_axis=-1),
    "8 channels": lambda m: denoising(coloured(picture(m // 8), 8), channel_axis=-1),
    "200 channels": lambda m: denoising(stack(m, 200), channel_axis=0),
    "movie": lambda m: denoising(stack(m, 40)),
    "movie, gaps": lambda m: denoising(holed(stack(m, 40), 0.2)),
    "series of volumes": lambda m: denoising(stack(m, 20, 0, 0, 0)),
    "series of 12": lambda m: denoising(series(m, 0, 12), **ROWS),
    "series of 12, land": lambda m: denoising(masked_items(series(m, 0, 12)), **ROWS),
    "series of 32": lambda m: denoising(series(m, 0, 32), **ROWS),
    "series of 32, told": lambda m: denoising(series(m, 0, 32), SIGMA, **ROWS),
    "series of 32, gaps": lambda m: denoising(holed(series(m, 0, 32), 0.2), **ROWS),
    "series of 365, gaps": lambda m: denoising(holed(series(m, 0, 365), 0.2), **ROWS),
    "series of 100, in columns": lambda m: denoising(series(m, 100, 0), axes=0),
    "series of 100, sigma map": lambda m: told_a_map(series(m, 0, 100), **ROWS),
    "series of 100, counts": lambda m: denoising(counts(series(m, 0, 100)), **ROWS),
    "series of 500, correlated": lambda m: denoising(correlated(series(m, 0, 500), (1,)), **ROWS),
    "series of 1,001": lambda m: denoising(series(m, 0, 1001), **ROWS),
    "series of 64, 3 channels": lambda m: denoising(series(m, 0, 64, 3), **ROWS, channel_axis=2),
    "patches of 8 x 8": lambda m: denoising(series(m, 0, 8, 8), axes=(1, 2)),
    "patches of 32 x 32, gaps": lambda m: denoising(holed(series(m, 0, 32, 32), 0.2), axes=(1, 2)),
    "patches of 32 x 32, 3 channels": lambda m: denoising(
        series(m, 0, 32, 32, 3), axes=(1, 2), channel_axis=3
    ),
    "patches of 32 x 32, 12 channels": lambda m: denoising(
        series(m, 0, 32, 32, 12), axes=(1, 2), channel_axis=3
    ),
    "patches of 64 x 64": lambda m: denoising(picture(m, 0, 64, 64), axes=(1, 2)),
    "patches of 64 x 64, Rician": lambda m: denoising(
        np.abs(picture(m, 0, 64, 64)), bf.Noise(SIGMA, rician=True), axes=(1, 2)
    ),
    "series of 100, uneven": lambda m: denoising(
        series(m, 0, 100), spacing=np.cumsum(rng().exponential(size=100)), **ROWS
    ),
    "series of 100, periodic": lambda m: denoising(series(m, 0, 100), periodic=True, **ROWS),
    "series of 100, repeats": lambda m: denoising(
        series(m, 0, 100), spacing=np.arange(100) // 2, **ROWS
    ),
    "series of 100, complex": lambda m: denoising(series(m, 0, 100) * np.complex64(1 + 1j), **ROWS),
    "wide table of counts": lambda m: denoising(
        pd.DataFrame(counts(series(m, 100, 0)).astype(int))
    ),
    "wide table": lambda m: table(m, 100, 0),
    "long table": lambda m: table(m, 0, 5),
    "xarray field": field,
    "xarray directions": lambda m: field(m, units="degree", standard_name="wind_from_direction"),
    "Dask image": lambda m: chunked(m, 0, 0),
    "Dask volume": lambda m: chunked(m, 0, 0, 0),
    "derivative of a signal": lambda m: calling(bf.derivative, picture(m, 0), 1, 1.0),
    "derivative of an image": lambda m: calling(bf.derivative, picture(m), (0, 1), 1.0),
    "derivative of series": lambda m: calling(bf.derivative, series(m, 0, 100), 1, 1.0, **ROWS),
    "estimate_noise": lambda m: calling(bf.estimate_noise, picture(m)),
    "estimate_noise, series": lambda m: calling(bf.estimate_noise, series(m, 0, 100), **ROWS),
    "estimate_noise, Rician": lambda m: calling(bf.estimate_noise, magnitudes(m).y, rician=True),
    "Noise.map": mapping,
    "fit, signal": lambda m: fitting(picture(m, 0)),
    "fit, image": lambda m: fitting(picture(m)),
    "fit, volume": lambda m: fitting(picture(m, 0, 0, 0)),
    "fit with a model": lambda m: fitting(picture(m), model=MODEL),
    "fit with a model, gaps": lambda m: fitting(holed(picture(m), 0.2), model=MODEL),
    "Estimate at points": evaluating,
    "command, .npy": lambda m: on_file(picture(m), "y.npy", np.save),
    "command, TIFF": lambda m: on_file(picture(m).astype(np.int16), "y.tif", tifffile.imwrite),
    "command, NetCDF": lambda m: on_file(picture(m), "y.nc", write_field),
    "command, CSV": lambda m: on_file(series(m, 0, 5), "y.csv", write_table),
    "fit_scattered, 1-D": lambda m: scattered(m, 1),
    "fit_scattered, 2-D": lambda m: scattered(m, 2),
}
