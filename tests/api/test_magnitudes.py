"""Fill values, wild readings and extreme units spoil nothing round them."""

import numpy as np
import pytest
from support import rms, scene

import besovfit as bf

SHAPES = pytest.mark.parametrize("shape", [(100_000,), (601, 750), (50, 60, 70)])


@SHAPES
@pytest.mark.parametrize("value", [1e12, 9.96921e36, np.finfo("f4").min])
@pytest.mark.parametrize("gaps", [0, 0.2])
def test_a_huge_sample_stays_and_the_rest_is_denoised_as_if_it_were_a_gap(shape, value, gaps):
    y = scene(shape).astype("f4")
    y[np.random.default_rng(1).random(shape) < gaps] = np.nan
    at = tuple(n // 2 + 3 for n in shape)
    y[at] = np.nan
    expected = bf.denoise(y, 1)
    y[at] = expected[at] = value
    np.testing.assert_array_equal(bf.denoise(y, 1), expected)
    assert bf.estimate_noise(y).std(0) == pytest.approx(1, rel=0.1)


@SHAPES
@pytest.mark.parametrize("sigma", [None, 1, "map"])
def test_fill_values_stay_exactly(shape, sigma):
    y = scene(shape)
    y[tuple(slice(n // 3, n // 2) for n in shape)] = y.flat[[5, 77_777]] = -9999
    result = bf.denoise(y, np.ones(shape) if sigma == "map" else sigma)
    np.testing.assert_array_equal(result == -9999, y == -9999)


def test_huge_samples_of_many_sizes_hide_no_noise():
    rng, y = np.random.default_rng(1), scene((300, 300))
    wild = rng.random(y.shape) < 0.01
    y[wild] = 10 ** rng.uniform(8, 300, wild.sum())
    result = bf.denoise(y)
    np.testing.assert_array_equal(result[wild], y[wild])
    assert rms((result - scene(y.shape, 0))[~wild]) < 0.26


@pytest.mark.parametrize("gaps", [0, 0.2])
@pytest.mark.parametrize("height", [1e5, 1e9, 1e12])
def test_a_tall_plateau_is_signal_and_both_sides_are_denoised(height, gaps, normal):
    clean = height * (np.arange(1600)[:, None] > 1300) + np.zeros(200)
    y = np.where(
        np.random.default_rng(1).random(clean.shape) < gaps, np.nan, clean + normal(1600, 200)
    )
    error = np.nan_to_num(bf.denoise(y, 1) - clean)
    assert rms(error[:200]) < 0.1
    assert rms(error[-100:]) < 0.1


def test_a_huge_sample_of_one_channel_leaves_the_others(normal):
    clean = scene((150, 160), 0)[..., None] * [1, 0.8, 0.6]
    y = (clean + normal(150, 160, 3)).astype("f4")
    y[70, 80, 1] = 1e30
    result = bf.denoise(y, channel_axis=2)
    assert result[70, 80, 1] == y[70, 80, 1]
    assert np.abs(result - clean)[y < 1e30].max() < 3
    assert rms((result - clean)[y < 1e30]) < 0.2


def test_a_huge_patch_shows_in_the_derivative_only_beside_it(normal):
    y = np.arange(5000) / 10 + normal(5000)
    y[1000] = y[2500:2503] = 1e30
    slope = bf.derivative(y)
    assert slope[2499] > 1e29 > -1e29 > slope[2503]
    np.testing.assert_allclose(np.delete(slope, range(2496, 2507)), 0.1, atol=0.002)


def test_a_sample_that_its_sigma_explains_is_replaced(normal):
    y, sigma = normal(1000), np.ones(1000)
    y[500] = sigma[500] = 1e9
    assert np.abs(bf.denoise(y, sigma)).max() < 0.3


def test_no_noise_returns_even_subnormal_numbers():
    y = np.exp(-(np.linspace(0, 11, 500) ** 2)).astype("f4")
    np.testing.assert_array_equal(bf.denoise(y, 0), y)


@pytest.mark.parametrize("scale", [1e170, 1e-170, 1e290])
@pytest.mark.parametrize("channel_axis", [None, 0])
def test_counts_follow_any_unit(scale, channel_axis):
    y = np.random.default_rng(0).poisson(30 * np.abs(scene((90, 100), 0)) + 2, (6, 90, 100))
    for given, scaled in (None, None), (bf.Noise(1, gain=1), bf.Noise(scale, gain=scale)):
        expected = bf.denoise(y, given, channel_axis=channel_axis)
        found = bf.denoise(y * scale, scaled, channel_axis=channel_axis) / scale
        np.testing.assert_allclose(found, expected, atol=2e-3)
    assert bf.fit(y[0] * scale).sigma / scale == pytest.approx(bf.fit(y[0]).sigma, rel=1e-4)


@pytest.mark.parametrize("model", [None, bf.Besov(2, 2, radius=300)])
def test_fit_holds_a_huge_sample_or_refuses_it(model):
    clean = 5 * np.sin(np.arange(4000) / 300)
    y = (clean + np.random.default_rng(0).standard_normal(4000)).astype("f4")
    y[0] = 1e10
    assert rms((bf.fit(y, model=model).grid() - clean)[2048:]) < 0.3
    y[0] = 9.97e36
    with pytest.raises(ValueError, match=r"size 9.97e\+36.*mask it"):
        bf.fit(y, model=model)
    decay = np.geomspace(1, 1e-40, 1000)
    np.testing.assert_allclose(bf.fit(decay, 0).grid(), decay, atol=1e-14)


@pytest.mark.parametrize(("shape", "side"), [((250_000,), 100), ((1100, 1200), 24)])
def test_a_bright_object_is_denoised_and_filled_wherever_it_lies(shape, side, normal):
    noise = normal(*shape)
    for corner in np.random.default_rng(0).integers(0, np.subtract(shape, side), (8, len(shape))):
        clean, middle = np.zeros(shape), tuple(corner + side // 2)
        clean[tuple(slice(a, a + side) for a in corner)] = 3000
        y = clean + noise
        assert rms((bf.denoise(y) - clean)[clean > 0]) < 0.9 * rms(noise[clean > 0])
        y, y[middle] = y + 300 * clean, np.nan
        assert bf.denoise(y, fill=True)[middle] == pytest.approx(301 * 3000, rel=0.01)


def test_a_gap_in_a_saturated_stretch_has_no_slope_beside_it(normal):
    y = normal(2000)
    y[800:1000], y[900] = 1e6, np.nan
    assert np.nanmax(np.abs(bf.derivative(y)[880:920])) < 1


@pytest.mark.parametrize("share", [0.01, 0.1, 0.3])
@pytest.mark.parametrize("sigma", [None, 1])
def test_scattered_fill_values_do_not_stop_the_denoising(share, sigma, normal):
    filled = np.random.default_rng(0).random((300, 300)) < share
    result = bf.denoise(np.where(filled, -9999, normal(300, 300)), sigma)
    np.testing.assert_array_equal(result == -9999, filled)
    assert rms(result[~filled]) < 0.05


def test_a_lone_fill_value_stays_wherever_it_lies(normal):
    y = normal(1500, 1500).astype("f4")
    at = tuple(np.random.default_rng(0).integers(0, 1500, (2, 3)))
    y[at] = -9999, -999, 32767
    np.testing.assert_array_equal(bf.denoise(y, 1)[at], y[at])


def test_fit_takes_no_clean_peak_for_a_fill_value():
    peak = np.exp(-(((np.arange(10**6) - 609_569) / 100) ** 2) / 2)
    pulse = np.fft.irfft(np.fft.rfft(np.arange(1000) == 500))
    for y in peak, pulse:
        np.testing.assert_allclose(bf.fit(y, 0).grid(), y, atol=1e-12)
        assert bf.fit(y).grid().max() == pytest.approx(1)
