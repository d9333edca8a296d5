"""Data and measures that several test files use."""

import importlib
from pathlib import Path

import numpy as np
import pytest
from hypothesis import strategies as st

T = np.linspace(0, 1, 1000)
STEP = np.sin(6 * T) + (T > 0.4)


def rms(values):
    return float(np.sqrt(np.mean(np.abs(values) ** 2)))


def psnr(estimate, clean):
    return 20 * np.log10(255 / max(rms(estimate - clean), 1e-9))


def scene(shape, sigma=1.0, seed=0):
    """A wave and an edge under white noise."""
    index = np.indices(shape)
    clean = 5 * np.sin(index.sum(axis=0) / 19) + 6 * (index[-1] % 50 > 20)
    return clean + sigma * np.random.default_rng(seed).standard_normal(shape)


def magnitudes(amplitude, sigma=1.0, seed=0):
    """Those of a complex signal under white noise."""
    real, imaginary = sigma * np.random.default_rng(seed).standard_normal((2, *np.shape(amplitude)))
    return np.hypot(amplitude + real, imaginary)


def polynomial(shape, order, seed=0):
    """One of total degree below `order`, as a function of points in the unit cube."""
    terms = [t for t in np.ndindex(*[order] * len(shape)) if sum(t) < order]
    factors = np.random.default_rng(seed).standard_normal(len(terms))
    return lambda x: sum(
        c * np.prod(x ** np.array(t), axis=-1) for c, t in zip(factors, terms, strict=True)
    )


def grid_points(shape):
    return np.moveaxis(np.indices(shape), 0, -1) / shape


def shapes(most_axes=4, most_samples=6000):
    return st.integers(1, most_axes).flatmap(
        lambda d: st.tuples(*[st.integers(1, int(1.3 * most_samples ** (1 / d)))] * d)
    )


def layouts(y):
    """The same values as users hold them."""
    read_only = y.copy()
    read_only.flags.writeable = False
    unaligned = np.zeros(y.nbytes + 1, np.uint8)[1:].view(y.dtype).reshape(y.shape)
    unaligned[...] = y
    return {
        "read-only": read_only,
        "strided": np.repeat(y, 2, axis=-1)[..., ::2],
        "reversed": np.flip(np.flip(y).copy()),
        "fortran": np.asfortranarray(y),
        "big-endian": y.astype(y.dtype.newbyteorder(">")),
        "unaligned": unaligned,
        "list": y.tolist(),
    }


def benchmark(name):
    """A script of bench/, as a module."""
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(Path(__file__).parents[1] / "bench")
        return importlib.import_module(name)
