"""Axes that wrap round."""

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import rms

import besovfit as bf


@pytest.mark.parametrize("n", [24, 361, 3000])
def test_the_seam_is_like_any_other_place(n, normal):
    angles = 2 * np.pi * np.arange(n) / n + np.linspace(0, 6, 200)[:, None]
    y = np.sin(angles) + 0.1 * normal(200, n)
    errors = bf.derivative(y, 1, 2 * np.pi / n, 0.1, axes=1, periodic=True) - np.cos(angles)
    assert rms(errors[:, [0, -1]]) < 1.4 * rms(errors)
    errors = bf.denoise(y, 0.1, axes=1, periodic=True) - np.sin(angles)
    assert rms(errors[:, 0] - errors[:, -1]) < 1.5 * rms(np.diff(errors))


def test_the_period_of_uneven_sites_is_their_span_and_a_step(normal):
    x = np.sort(np.random.default_rng(0).random(300))
    w = 2 * np.pi / (np.ptp(x) * 300 / 299)
    result = bf.derivative(np.sin(3 * w * x), 1, x, 1e-6, periodic=True)
    assert_allclose(result, 3 * w * np.cos(3 * w * x), atol=0.01)


def test_only_the_named_axes_wrap(normal):
    rows, columns = np.indices((40, 90))
    clean = rows + 3 * np.cos(2 * np.pi * columns / 90)
    clean[:, [0, 1, -1, -2]] += 20
    y = clean + normal(40, 90)
    result = bf.denoise(y, periodic=1)
    assert rms(result - clean) < 0.25
    assert_allclose(bf.denoise(y.T, periodic=[0]), result.T, atol=0.5)
    assert_allclose(bf.denoise(da.from_array(y, 35), periodic=-1).compute(), result, atol=1e-5)


def test_a_gap_is_filled_from_across_the_seam():
    clean = np.cos(2 * np.pi * np.arange(200) / 200)
    y = np.r_[clean[:190], np.full(10, np.nan)]
    assert_array_equal(np.isnan(bf.denoise(y, 0.001, periodic=True)), np.isnan(y))
    assert_allclose(bf.denoise(y, 0.001, periodic=True, fill=True), clean, atol=0.003)


def test_noise_that_varies_wraps_with_the_samples(normal):
    sigma = np.repeat([1e-3, 1, 1, 1], 100)
    y = np.sin(np.arange(400.0) * np.pi / 5) * (sigma < 1) * 0.1 + sigma * normal(400)
    for noise in sigma, bf.Noise(1, field=sigma[::10]):
        result = bf.denoise(y, noise, periodic=True)
        assert rms((result - y)[20:80]) < 0.002
        assert rms(result[120:380]) < 0.2


@pytest.mark.parametrize("n", [1, 2, 5, 100])
def test_no_noise_returns_the_data(n, normal):
    y = normal(n).astype(np.float32)
    assert_array_equal(bf.denoise(y, 0, periodic=True), y)


@pytest.mark.parametrize(
    ("periodic", "message"), [(0, "not smoothed"), ("lon", "no names"), (2, "periodic")]
)
def test_an_axis_that_cannot_wrap_is_named(periodic, message):
    with pytest.raises(ValueError, match=message):
        bf.denoise(np.ones((9, 30)), axes=1, periodic=periodic)
