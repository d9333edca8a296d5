import numpy as np
import pytest
import pywt.data
from scipy import interpolate, ndimage
from skimage.restoration import denoise_wavelet
from support import STEP, psnr, rms, scene

import besovfit as bf

PHOTO = pywt.data.camera()[100:356, 150:406].astype(float)


@pytest.mark.parametrize("effort", ["fast", "balanced", "best"])
def test_gaps_do_not_grow(effort, normal):
    y = STEP + 0.1 * normal(1000)
    y[::97] = y[:5] = y[-9:] = np.nan
    result = bf.denoise(y, effort=effort)
    np.testing.assert_array_equal(np.isnan(result), np.isnan(y))
    assert rms((result - STEP)[~np.isnan(y)]) < 0.03
    np.testing.assert_array_equal(np.isnan(bf.derivative(y, effort=effort)), np.isnan(y))


def test_a_mask_is_honoured_and_returned(normal):
    hidden = normal(1000) > 1
    y = np.ma.array(np.where(hidden, 1e30, STEP + 0.1 * normal(1000)), mask=hidden)
    result = bf.denoise(y)
    np.testing.assert_array_equal(result.mask, hidden)
    assert rms((result - STEP).compressed()) < 0.04
    assert not bf.denoise(y, fill=True).mask.any()
    assert bf.denoise(y, out=y) is y
    np.testing.assert_array_equal(y.data, result.data)
    assert (y.data[hidden] == 1e30).all()


@pytest.mark.parametrize("shape", [(500,), (70, 90), (25, 30, 35)])
@pytest.mark.parametrize("sigma", [None, 0, 1])
def test_a_plane_is_filled_exactly(shape, sigma, normal):
    plane = np.tensordot([3, -2, 0.5][: len(shape)], np.indices(shape), 1)
    y = np.where(normal(*shape) > 0, np.nan, plane)
    np.testing.assert_allclose(bf.denoise(y, sigma, fill=True), plane, atol=1e-6)


def test_an_empty_item_stays_empty():
    y = scene((12, 40, 50))
    expected = bf.denoise(y, axes=(1, 2))
    y[4] = expected[4] = np.nan
    np.testing.assert_array_equal(bf.denoise(y, axes=(1, 2), fill=True), expected)
    with pytest.raises(ValueError, match="all NaN"):
        bf.estimate_noise(y[4])


def test_large_holes_cost_the_rest_little(normal):
    y, land = PHOTO + 25 * normal(256, 256), ndimage.gaussian_filter(normal(256, 256), 12)
    sea = land < np.quantile(land, 0.7)
    with_holes = bf.denoise(np.where(sea, y, np.nan))
    assert psnr(with_holes[sea], PHOTO[sea]) > psnr(bf.denoise(y)[sea], PHOTO[sea]) - 0.5


def test_filling_beats_interpolating_first(normal):
    y, seen = PHOTO + 25 * normal(256, 256), normal(256, 256) > 0
    linear = interpolate.griddata(
        np.argwhere(seen), y[seen], tuple(np.indices(y.shape)), fill_value=128
    )
    filled = bf.denoise(np.where(seen, y, np.nan), fill=True)
    assert psnr(filled, PHOTO) > psnr(denoise_wavelet(linear), PHOTO) + 1.5


def test_a_gap_in_one_channel_stays_there(normal):
    clean = PHOTO[..., None] * [1, 0.8, 0.5]
    y = clean + 20 * normal(256, 256, 3)
    y[50:90, 60:120, 1] = np.nan
    result = bf.denoise(y, channel_axis=-1)
    np.testing.assert_array_equal(np.isnan(result), np.isnan(y))
    assert rms((result - clean)[50:90, 60:120, 0]) < 13


def test_gaps_in_place_and_on_any_threads(normal):
    y = scene((700, 900))
    y[normal(700, 900) > 1] = y[200:400, 300:500] = np.nan
    expected = bf.denoise(y, fill=True, threads=1)
    np.testing.assert_array_equal(bf.denoise(y, fill=True, threads=3, out=y), expected)


def test_integers_cannot_hold_gaps():
    y = np.r_[STEP, np.nan]
    for given, fill in ([y], False), (np.ma.masked_greater([y], 1), False), ([y, y * np.nan], True):
        with pytest.raises(ValueError, match="cannot hold"):
            bf.denoise(given, axes=1, dtype="i2", fill=fill)


def test_a_list_of_masked_arrays_keeps_its_gaps():
    y = np.ma.masked_greater(np.r_[STEP, 1e30], 9)
    assert np.isnan(bf.denoise([y, y], axes=1)[:, -1]).all()
