"""What the engine makes of speckle, a field, tails and rounding, and of `strength`."""

import dataclasses

import dask.array as da
import numpy as np
import pytest
from support import rms, scene

import besovfit as bf


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_speckle_over_six_decades(dtype):
    clean = 1 / (1 + (np.arange(2048) / 60) ** 4)
    y = (clean * np.random.default_rng(0).gamma(16, 1 / 16, 2048)).astype(dtype)
    assert rms(bf.denoise(y, bf.Noise(0, speckle=0.25)) / clean - 1) < 0.06


@pytest.mark.parametrize("missing", [0, 0.1])
def test_positive_data_stay_positive_under_speckle(missing):
    rng = np.random.default_rng(0)
    y = 10 ** (scene((120, 130), 0) / 3) * rng.gamma(2, 1 / 2, (120, 130))
    y[rng.random(y.shape) < missing] = np.nan
    result = bf.denoise(y, bf.Noise(0, gain=1e-6, speckle=0.7), fill=True)
    assert result.min() >= np.nanmin(y)
    negated = bf.denoise(-y, bf.Noise(0, gain=-1e-6, speckle=0.7), fill=True)
    np.testing.assert_allclose(-negated, result, rtol=1e-3)


@pytest.mark.parametrize("unit", [1, 1e-30, 1e30])
def test_a_field_does_as_well_as_its_map(unit, normal):
    clean = unit * scene((150, 160), 0)
    noise = bf.Noise(1, field=unit * np.array([[0.3, 1, 2], [0.5, 2, 1]]))
    y = clean + noise.map(clean) * normal(150, 160)
    assert rms(bf.denoise(y, noise) - clean) < 1.03 * rms(bf.denoise(y, noise.map(y)) - clean)


def test_a_field_of_ones_changes_nothing():
    y = scene((90, 100))
    np.testing.assert_array_equal(
        bf.denoise(y, bf.Noise(1, field=np.ones((7, 3)))), bf.denoise(y, 1)
    )


@pytest.mark.parametrize("misplaced", [-20, 0, 20])
def test_a_derivative_where_the_noise_jumps(misplaced, normal):
    t = np.linspace(0, 6, 2000)
    y = np.sin(t) + np.where(np.arange(2000) < 1000 + misplaced, 0.02, 0.1) * normal(20, 2000)
    noise = bf.Noise(0.02, field=np.repeat([1, 5], 31))
    assert np.abs(bf.derivative(y, 1, t, noise, axes=1) - np.cos(t))[:, 900:1100].max() < 0.06


def test_tails_stop_false_alarms():
    t = np.linspace(0, 6, 1000)
    y = np.sin(t) + 0.05 * np.random.default_rng(0).laplace(size=(100, 1000))
    plain, told = (bf.denoise(y, bf.Noise(0.0707, tails=k), axes=1) - np.sin(t) for k in (0, 3))
    assert rms(told) < 0.9 * rms(plain)


def test_the_staircase_of_a_slow_signal_is_removed():
    t = np.arange(4320) / 360
    clean, noise = 20 + np.sin(t / 3), bf.Noise(0.029, rounding=0.1)
    y = np.round(clean, 1)
    result = bf.denoise(y, noise)
    assert rms(result - clean) < 0.25 * rms(y - clean)
    assert np.abs(result - y).max() < 0.08
    assert rms(bf.derivative(y, 1, t, noise) - np.cos(t / 3) / 3) < 0.02


def test_banding_is_removed():
    v, u = np.indices((256, 256)) / 256
    clean = 100 + 6 * np.sin(3 * v + 2 * u**2)
    y = np.round(clean).astype(np.uint8)
    assert rms(bf.denoise(y, bf.Noise(0.29, rounding=1)) - clean) < 0.35 * rms(y - clean)


def mixed_noise(items, knots):
    """Each item has some of the fields."""
    rng = np.random.default_rng(0)
    amounts = {"gain": 0.1, "speckle": 0.1, "tails": 3, "rounding": 2}
    fields = {name: amount * rng.integers(0, 2, items) for name, amount in amounts.items()}
    return bf.Noise(1, field=rng.uniform(0.5, 2, (items, *knots)), **fields)


@pytest.mark.parametrize(
    "call", [bf.denoise, lambda y, **options: bf.derivative(y, {-1: 1}, **options)]
)
@pytest.mark.parametrize(("shape", "knots"), [((300,), (9,)), ((30, 41), (3, 4))])
def test_items_in_lanes_get_what_they_get_alone(shape, knots, call):
    y, noise = scene((21, *shape)), mixed_noise(21, knots)
    alone = [call(y[k], sigma=noise[k]) for k in range(21)]
    np.testing.assert_array_equal(call(y, sigma=noise, axes=range(1, y.ndim)), alone)


@pytest.mark.parametrize("speckle", [0, 0.1])
@pytest.mark.parametrize("nu", [(0, 0), (1, 0)])
def test_chunks_leave_no_seams(nu, speckle, normal):
    y = scene((530, 300), 0) * np.reshape([1, 0.8], (2, 1, 1)) + normal(2, 530, 300)
    noise = dataclasses.replace(mixed_noise(2, (5, 4)), gain=0, speckle=speckle)
    options = {"channel_axis": 0, "effort": "fast", "strength": 1.3}
    result = bf.derivative(da.from_array(y, (2, 270, 300)), nu, 1, noise, **options)
    np.testing.assert_array_equal(result, bf.derivative(y, nu, 1, noise, **options))


@pytest.mark.parametrize("outliers", ["keep", "remove"])
@pytest.mark.parametrize("sigma", [0.7, np.linspace(0.5, 1, 50)])
def test_strength_multiplies_sigma(sigma, outliers):
    y = scene((40, 50)) + 1j * scene((40, 50), seed=1)
    stronger = bf.denoise(y, sigma, strength=2, outliers=outliers)
    np.testing.assert_array_equal(stronger, bf.denoise(y, 2 * sigma, outliers=outliers))


def test_strength_multiplies_the_sigma_of_rotated_channels():
    y = scene((80, 90), 0)[..., None] + np.random.default_rng(0).standard_normal((80, 90, 3))
    noise = bf.estimate_noise(y, channel_axis=-1)
    doubled = bf.denoise(y, dataclasses.replace(noise, sigma=2 * noise.sigma), channel_axis=-1)
    np.testing.assert_allclose(bf.denoise(y, noise, strength=2, channel_axis=-1), doubled)


def test_strength_multiplies_a_blind_level():
    y = np.random.default_rng(0).poisson(30 * np.abs(scene((90, 100), 0)) + 2)
    noise = bf.estimate_noise(y)
    np.testing.assert_array_equal(bf.denoise(y, strength=2), bf.denoise(y, noise, strength=2))


@pytest.mark.parametrize("sigma", [None, 1, bf.Noise(1, gain=1)])
def test_no_strength_returns_the_data(sigma):
    y = scene((3, 40, 50))
    y[1, 5, 5] = np.nan
    np.testing.assert_array_equal(bf.denoise(y, sigma, strength=0, channel_axis=0), y)


@pytest.mark.parametrize("strength", [-1, np.inf, np.nan, "much", None])
def test_a_bad_strength_is_named(strength):
    with pytest.raises((TypeError, ValueError), match="strength must be"):
        bf.denoise(np.ones(50), strength=strength)
