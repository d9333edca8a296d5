"""The noise of magnitudes: its law, `Noise` as a value, and the blind estimate."""

import dataclasses
import json
import pickle

import dask.array as da
import numpy as np
import pytest
from scipy import ndimage, stats
from support import magnitudes

import besovfit as bf

SHAPES = [(30000,), (200, 200), (48, 48, 48), (24, 24, 24, 12)]


def radius(shape):
    return np.sqrt(sum(x**2 for x in np.ix_(*[np.linspace(-1, 1, n) for n in shape])))


def tissue(shape):
    """From 1.5 to 4.5, and smooth."""
    return 3 + 1.5 * np.cos(4 * radius(shape))


def test_the_deviation_is_that_of_the_law():
    law = stats.rice(np.array([0, 0.3, 1, 2, 3, 8, 25]), scale=7)
    noise = bf.Noise(7, rician=True)
    np.testing.assert_allclose(noise.std(law.mean()), law.std(), rtol=2e-6)
    np.testing.assert_allclose(noise.std([0, -1, 1e300]), [*law.std()[[0, 0]], 7], rtol=2e-6)


def test_the_map_follows_the_signal_the_field_and_the_flat_values():
    y = magnitudes(tissue((20, 30)))
    y[0, :2] = 0, np.nan
    noise = bf.Noise(1.0, field=[[0.5, 2]], flat=[0, np.nan], rician=True)
    levels = dataclasses.replace(noise, rician=False).map(y)
    with np.errstate(invalid="ignore"):
        expected = levels * bf.Noise(1, rician=True).std(y / levels)
    expected[0, 0] = 0
    np.testing.assert_allclose(noise.map(y), expected, rtol=1e-12)
    np.testing.assert_allclose(noise.map(da.from_array(y, 8)).compute(), expected, rtol=1e-12)


def test_it_stays_rician_as_a_value():
    noise = bf.Noise([2.0, 3.0], rician=True)
    through_json = bf.Noise.from_dict(json.loads(json.dumps(noise.to_dict())))
    assert through_json == pickle.loads(pickle.dumps(noise)) == noise[:] == noise
    assert noise != bf.Noise([2.0, 3.0])
    assert noise[1] == bf.Noise(3.0, rician=True)
    assert "Rician" in repr(noise)
    assert "Rician" not in repr(bf.Noise(3.0))


def test_what_was_stored_without_the_field_is_not_rician():
    noise = bf.Noise(2.0)
    del vars(noise)["rician"]
    assert pickle.loads(pickle.dumps(noise)) == bf.Noise.from_dict({"sigma": 2}) == bf.Noise(2.0)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: bf.Noise(1, gain=2, rician=True), ValueError, "no gain or speckle"),
        (lambda: bf.Noise(1, rician="yes"), TypeError, "True or False"),
        (lambda: bf.estimate_noise(np.ones(99), rician=None), TypeError, "True or False"),
        (lambda: bf.estimate_noise(np.arange(-1, 99), rician=True), ValueError, "negative.*-1"),
        (lambda: bf.estimate_noise(da.arange(-1, 99), rician=True), ValueError, "negative"),
        (lambda: bf.estimate_noise(np.ones(99, complex), rician=True), TypeError, "complex"),
    ],
)
def test_bad_input(call, error, message):
    with pytest.raises(error, match=message):
        call()


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    ("background", "tolerance"), [("air", 0.02), ("tissue", 0.04), ("zeroed", 0.04)]
)
def test_the_level_is_found(shape, background, tolerance):
    inside = radius(shape) < (0.6 if background == "air" else 0.45 * len(shape) ** 0.5 + 0.4)
    y = magnitudes(tissue(shape) * (inside | (background == "tissue")))
    noise = bf.estimate_noise(40 * y * (inside | (background != "zeroed")), rician=True)
    assert noise.rician
    assert noise.sigma == pytest.approx(40, rel=tolerance)


@pytest.mark.parametrize("amplitude", [0, 1, 2, 1000])
def test_an_even_signal_is_not_taken_for_air(amplitude):
    y = magnitudes(np.full((300, 300), amplitude))
    assert bf.estimate_noise(y, rician=True).sigma == pytest.approx(1, rel=0.04)


def test_air_tells_the_level_under_a_texture_that_looks_like_noise():
    texture = np.random.default_rng(1).normal(30, 5, (256, 256))
    noise = bf.estimate_noise(magnitudes(texture * (radius(texture.shape) < 0.7)), rician=True)
    corner = dataclasses.replace(noise, rician=False).map(texture)[:20, :20]
    assert corner.mean() == pytest.approx(1, rel=0.05)


def test_a_level_that_varies_over_place():
    r = radius((256, 256))
    sigma = 1 + np.exp(-2 * r**2)
    y = magnitudes(10 * (r < 0.7), sigma)
    noise = bf.estimate_noise(y, rician=True)
    errors = dataclasses.replace(noise, rician=False).map(y) / sigma - 1
    assert np.abs(errors).mean() < 0.05
    assert bf.denoise(y, noise)[r > 0.75].mean() < 0.2


def test_correlated_noise():
    parts = ndimage.gaussian_filter(
        np.random.default_rng(0).normal(size=(2, 256, 256)), (0, 0.6, 0.6)
    )
    y = np.hypot(6 * (radius((256, 256)) < 0.8) + parts[0], parts[1])
    noise = bf.estimate_noise(y, rician=True)
    assert noise.sigma == pytest.approx(parts.std(), rel=0.02)
    assert noise.correlation[0, 1] > 0.2
    assert bf.estimate_noise(y, rician=True, correlated=False).correlation is None


def test_items_units_gaps_and_chunks():
    clean = tissue((100, 120)) * (radius((100, 120)) < 0.7)
    y = np.stack([magnitudes(clean), 3 * magnitudes(clean, seed=1), np.full_like(clean, np.nan)])
    y[0, np.random.default_rng(2).random(clean.shape) < 0.01] = np.nan
    noise = bf.estimate_noise(y, axes=(1, 2), rician=True)
    np.testing.assert_allclose(noise.sigma, [1, 3, 0], rtol=0.03)
    assert noise[1].sigma == bf.estimate_noise(y[1], rician=True).sigma
    for scale in 1e-200, 1e200:
        found = bf.estimate_noise(y * scale, axes=(1, 2), rician=True)
        np.testing.assert_allclose(found.sigma / scale, noise.sigma, rtol=1e-5)
    lazy = bf.estimate_noise(da.from_array(y, 50), axes=(1, 2), rician=True)
    np.testing.assert_allclose(lazy.sigma, noise.sigma, rtol=1e-12)
    as_channels = bf.estimate_noise(y[:2], channel_axis=0, rician=True)
    np.testing.assert_allclose(as_channels.sigma, [1, 3], rtol=0.03)


@pytest.mark.parametrize(
    "y", [np.zeros((40, 40)), np.full(500, 7), np.arange(3.0), np.add.outer(*[np.arange(60)] * 2)]
)
def test_clean_data_have_no_floor(y):
    noise = bf.estimate_noise(y, rician=True)
    np.testing.assert_allclose(bf.denoise(y, noise), y, atol=1e-3)


@pytest.mark.parametrize("sigma", [1, 6])
def test_the_volumes_of_a_series_tell_their_texture_from_noise(sigma):
    rng = np.random.default_rng(3)
    clean = np.abs(rng.normal(20, 6, (24, 24, 12, 1))) * rng.uniform(0.4, 1, 30)
    y = magnitudes(clean, sigma)
    noise = bf.estimate_noise(y, rician=True)
    assert noise.field is None
    assert noise.sigma == pytest.approx(sigma, rel=0.04)
    batch = da.from_array(np.stack([y, 2 * y]), (1, 12, 24, 12, 16))
    found = bf.estimate_noise(batch, axes=(1, 2, 3, 4), rician=True)
    np.testing.assert_allclose(found.sigma, [noise.sigma, 2 * noise.sigma], rtol=1e-5)
