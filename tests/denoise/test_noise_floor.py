"""Given a Rician noise, the result is the amplitude."""

import dataclasses
import tracemalloc

import dask.array as da
import numpy as np
import pytest
from scipy import stats
from support import magnitudes, rms

import besovfit as bf

UNIT = bf.Noise(1.0, rician=True)
CLEAN = np.maximum(3 + 4 * np.sin(np.add.outer(np.arange(90), np.arange(110)) / 25), 0)
Y = magnitudes(CLEAN)


def amplitudes(means, sigma):
    """The inverse of the law's mean, with the chord below half of sigma."""
    grid = np.linspace(0, 30, 3001)
    squares = np.interp(means / sigma, stats.rice.mean(grid), grid**2)
    return sigma * np.minimum(np.sqrt(squares), 2 * squares)


def noises():
    """Each for the two items of `STACK`."""
    ramp = np.linspace(0.7, 1.2, 110) * np.ones((2, 90, 1))
    return {
        "one": UNIT,
        "each": bf.Noise([1, 0.8], rician=True),
        "field": bf.Noise([1, 0.8], field=[[[1, 1.2], [0.8, 1]], [[1, 1], [1.3, 1]]], rician=True),
        "profile": bf.Noise([1, 0.8], profile=ramp, rician=True),
        "correlated": bf.Noise(1, correlation=[1, 0.2], rician=True),
    }


STACK = np.stack([Y, magnitudes(CLEAN, seed=1)], axis=-1)


@pytest.mark.parametrize("name", noises())
@pytest.mark.parametrize("options", [{"axes": (0, 1)}, {"channel_axis": 2, "strength": 1.5}])
def test_it_is_the_inverse_of_the_mean(name, options):
    noise = noises()[name]
    additive = dataclasses.replace(noise, rician=False)
    expected = amplitudes(bf.denoise(STACK, additive, **options), additive.map(STACK, axes=(0, 1)))
    result = bf.denoise(STACK, noise, **options)
    np.testing.assert_allclose(result, expected, atol=1e-4)
    lazy = bf.denoise(da.from_array(STACK, (40, 64, 1)), noise, **options)
    np.testing.assert_allclose(lazy.compute(), result, atol=1e-4)
    np.testing.assert_array_equal(bf.denoise(STACK, noise, threads=3, **options), result)


@pytest.mark.parametrize("shape", [(40000,), (256, 256), (96, 32, 32), (96, 12, 12, 12)])
def test_faint_tissue_has_no_bias_and_air_is_dark(shape):
    clean = np.repeat([0.0, 1, 2, 3], np.prod(shape) // 4).reshape(shape)
    y = magnitudes(clean)
    result = bf.denoise(y, bf.estimate_noise(y, rician=True))
    air, *tissue = result.reshape(4, -1).mean(axis=1)
    assert result.min() >= 0
    assert air < 0.2
    np.testing.assert_allclose(tissue, [1, 2, 3], atol=0.06)


def test_finishing_comes_after_the_floor():
    y, noise = 10 * Y, bf.Noise(10, rician=True)
    whole = bf.denoise(y, noise)
    np.testing.assert_array_equal(bf.denoise(y, noise, clip=(5, 40)), whole.clip(5, 40))
    np.testing.assert_array_equal(bf.denoise(y, noise, dtype=np.uint8), whole.round())
    lazy = bf.denoise(da.from_array(y, 64), noise, dtype=np.int16, clip=(None, 40))
    np.testing.assert_array_equal(lazy.compute(), whole.clip(0, 40).round())
    for out in np.empty_like(y), np.empty(y.shape, np.float16), np.empty(y.shape, np.uint16):
        assert bf.denoise(y, noise, out=out) is out
        np.testing.assert_allclose(out, whole, atol=0.5 if out.dtype.kind == "u" else 0.04)
    np.testing.assert_array_equal(bf.denoise(y, noise, strength=0), y)
    np.testing.assert_array_equal(bf.denoise(y, noise, out=y), whole)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_units(scale):
    result = bf.denoise(Y * scale, bf.Noise(scale, rician=True))
    np.testing.assert_allclose(result / scale, bf.denoise(Y, UNIT), atol=1e-4)


@pytest.mark.parametrize("wrap", [np.asarray, lambda y: da.from_array(y, 64)])
def test_gaps(wrap):
    gaps = np.random.default_rng(2).random(Y.shape) < 0.1
    y = np.where(gaps, np.nan, Y)
    np.testing.assert_array_equal(np.isnan(np.asarray(bf.denoise(wrap(y), UNIT))), gaps)
    for noise in UNIT, bf.Noise(1, profile=np.where(gaps, np.nan, 1), rician=True):
        filled = np.asarray(bf.denoise(wrap(y), noise, fill=True))
        assert rms((filled - CLEAN)[gaps]) < 0.2
    masked = bf.denoise(np.ma.masked_array(np.where(gaps, -1, Y), gaps), UNIT)
    np.testing.assert_array_equal(masked.filled(np.nan), bf.denoise(y, UNIT))


def test_samples_without_noise_keep_their_values():
    y = np.minimum(Y, 5) * (CLEAN > 0.5)
    result = bf.denoise(y, bf.Noise(1, flat=[0, 5], rician=True))
    np.testing.assert_array_equal(result[y % 5 == 0], y[y % 5 == 0])
    exact = bf.Noise(1, profile=1.0 * (CLEAN < 4), rician=True)
    np.testing.assert_array_equal(bf.denoise(Y, exact)[CLEAN >= 4], Y[CLEAN >= 4])


@pytest.mark.parametrize("wrap", [np.asarray, lambda y: da.from_array(y, 8000)])
def test_a_derivative_is_that_of_the_amplitude(wrap):
    x = np.delete(np.linspace(0, 1, 30000), [700, 9000])
    y = magnitudes(0.8 + x)
    slopes = np.asarray(bf.derivative(wrap(y), 1, x, UNIT))
    assert slopes.mean() == pytest.approx(1, abs=0.1)
    assert bf.derivative(y, 1, x, 1.0).mean() < 0.75


def test_progress_ends_at_one():
    for call in bf.denoise, lambda y, **options: bf.derivative(y, (0, 1), **options):
        seen = []
        call(Y, sigma=UNIT, progress=seen.append)
        assert seen == sorted(seen)
        assert seen.count(1) == 1


def test_the_floor_takes_no_copy():
    y, noise = np.ones((600, 600), np.float32), bf.Noise(0.1, field=[[1, 2]], rician=True)
    bf.denoise(y[:50], noise)
    tracemalloc.start()
    bf.denoise(y, noise, out=y)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < y.nbytes / 2


def test_what_cannot_be_magnitudes_is_refused():
    out = np.zeros_like(Y)
    with pytest.raises(ValueError, match="negative samples"):
        bf.denoise(Y - 1, UNIT, out=out)
    assert not out.any()
    with pytest.raises(ValueError, match="negative samples"):
        bf.denoise(da.from_array(Y - 1, 64), UNIT).compute()
    with pytest.raises(TypeError, match="y is complex"):
        bf.denoise(Y + 0j, UNIT)


def test_fit_removes_the_floor_unless_it_has_a_model():
    assert rms(bf.fit(Y, UNIT).grid() - CLEAN) < 1.05 * rms(bf.denoise(Y, UNIT) - CLEAN)
    papers = (bf.fit(Y, sigma, model=bf.Besov(2, 2)).grid() for sigma in (UNIT, 1.0))
    np.testing.assert_array_equal(*papers)
