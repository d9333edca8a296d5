"""Data that look like noise and are not, and the other way round."""

import numpy as np
import pytest
from scipy import ndimage
from support import T, psnr, rms

import besovfit as bf

WAVE = np.sin(6 * T)
FIELD = np.sin(5 * T[::8, None]) * np.cos(4 * T[::8])


def test_stretches_without_noise_do_not_hide_the_rest(normal):
    y = WAVE + 0.1 * normal(1000)
    y[400:550] = np.linspace(y[400], y[550], 150)
    padded = np.pad(FIELD + 0.1 * normal(125, 125), 24, "edge")
    assert [bf.estimate_noise(v).sigma for v in (y, padded)] == pytest.approx([0.1] * 2, rel=0.12)


@pytest.mark.parametrize(("value", "share"), [(-9999, 0.05), (65535, 0.02), (9.97e36, 0.0002)])
def test_fill_values_left_in_the_data_spoil_nothing(value, share, normal):
    filled = np.random.default_rng(0).random(FIELD.shape) < share
    y = np.where(filled, value, FIELD + 0.1 * normal(125, 125))
    assert float(bf.estimate_noise(y)) == pytest.approx(0.1, rel=0.1)
    result = bf.denoise(y)
    assert (result[filled] == value).all()
    assert rms((result - FIELD)[~filled]) < 0.11


@pytest.mark.parametrize(
    "clean",
    [
        np.arange(2000) % 25 == 0,
        255 * (np.random.default_rng(0).random((128, 128)) < 0.004),
        np.arange(20) >= 10,
        [3, 5, 9, 14, 9, 5, 3, 1],
    ],
)
def test_sparse_and_short_clean_data_are_kept(clean):
    np.testing.assert_array_equal(bf.denoise(clean), clean)


def test_rounding_of_a_slow_signal_is_noise():
    assert rms(bf.derivative(np.rint(20 * WAVE), 1, T) / 120 - np.cos(6 * T)) < 0.03


def test_independent_slices_of_rough_fields_are_not_noise(normal):
    scales = (0.7, 1.5, 3, 6, 12)
    weather = sum(w**1.3 * ndimage.gaussian_filter(normal(12, 60, 80), (0, w, w)) for w in scales)
    weather *= 255 / np.ptp(weather)
    assert psnr(bf.denoise(weather), weather) > 38


def test_a_grey_image_stored_as_colour(normal):
    grey = FIELD + 0.3 * normal(125, 125)
    result = bf.denoise(np.dstack([grey] * 3), channel_axis=-1)
    assert rms(result - FIELD[..., None]) < 1.1 * rms(bf.denoise(grey) - FIELD)


def test_an_item_with_gaps_beside_one_with_a_gain(normal):
    holed = np.where(T[::8] < 0.6, np.nan, FIELD + 0.1 * normal(125, 125))
    counts = np.random.default_rng(0).poisson(50 * (FIELD + 1.1))
    np.testing.assert_array_equal(bf.denoise([holed, counts], axes=(1, 2))[0], bf.denoise(holed))


@pytest.mark.parametrize("other", [1e6, 1e-12])
def test_a_sigma_map_of_wide_range(other, normal):
    result = bf.denoise(WAVE + 0.1 * normal(1000) * (T > 0.6), np.where(T > 0.6, 0.1, other))
    assert rms((result - WAVE)[700:]) < 0.03


@pytest.mark.parametrize("n", [150, 400])
def test_a_short_decay_over_decades_keeps_its_tail(n, normal):
    t = np.linspace(0, 1, n)
    clean = 10 ** (-6 * t) * (1.5 + np.sin(40 * t))
    errors = bf.denoise(clean * (1 + 0.03 * normal(20, n)), axes=1) / clean - 1
    assert np.sqrt(np.mean(errors**2, axis=1)).max() < 0.03


@pytest.mark.parametrize("pulse", [[1], [0.5, 1, 0.5]])
@pytest.mark.parametrize("n", [48, 64, 128])
def test_one_pulse_on_a_constant_ground_is_no_count(n, pulse):
    for start in range(10, 18):
        y = np.zeros(n)
        y[start : start + len(pulse)] = pulse
        np.testing.assert_array_equal(bf.denoise(y), y)
