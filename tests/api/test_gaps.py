import dask.array as da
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


@pytest.mark.parametrize(
    ("shape", "seen"),
    [
        ((10_000,), np.s_[-150:]),
        ((10_000,), np.s_[:3]),
        ((300_001,), np.s_[-500:]),
        ((150, 170), np.s_[:3, -4:]),
        ((700, 900), np.s_[-20:, :15]),
        ((700, 900), np.s_[330:345, 500:520]),
        ((50, 60, 70), np.s_[-9:, :9, -10:]),
    ],
)
def test_a_plane_is_filled_from_wherever_it_was_observed(shape, seen):
    plane = np.tensordot([3, -2, 0.5][: len(shape)], np.indices(shape), 1)
    y = np.full(shape, np.nan)
    y[seen] = plane[seen]
    np.testing.assert_allclose(bf.denoise(y, 1, fill=True), plane, rtol=0, atol=1e-4)


@pytest.mark.parametrize(
    ("shape", "seen"),
    [
        ((10_000,), np.s_[-200:]),
        ((1_000_000,), np.s_[600_100:600_700]),
        ((1_000_000,), np.s_[::250]),
        ((1500, 1500), np.s_[700:760, 100:150]),
        ((1500, 1500), np.s_[-25:, -30:]),
        ((1500, 1500), np.s_[:, 777]),
        ((1500, 1500), np.s_[1001]),
        ((512, 512), np.s_[1::2]),
        ((130, 140, 150), np.s_[-12:, 60:75, :11]),
    ],
)
def test_the_noise_is_found_and_removed_wherever_the_samples_are(shape, seen, normal):
    y = np.full(shape, np.nan, np.float32)
    y[seen] = 20 + normal(*y[seen].shape)
    noise = bf.estimate_noise(y)
    assert noise.std(20) == pytest.approx(1, rel=0.15)
    assert bf.estimate_noise(da.from_array(y, [n // 3 for n in shape])).sigma == noise.sigma
    assert bf.fit(y).sigma == pytest.approx(1, rel=0.15)
    for sigma in None, np.where(np.isnan(y), 1e20, 1):
        filled = bf.denoise(y, sigma, fill=True)
        # A sample with no neighbour in its leaf is taken for signal more often.
        assert rms(filled[seen] - 20) < (0.6 if seen == np.s_[::250] else 0.3)
        assert np.abs(filled - 20).max() < 5  # no slope of the noise is carried far


@pytest.mark.xfail(strict=True, reason="A sample alone in its leaf is often taken for signal.")
def test_thinly_spread_samples_lose_as_much_noise_as_others(normal):
    y = np.full(1_000_000, np.nan, np.float32)
    y[::250] = 20 + normal(4000)
    assert rms(bf.denoise(y)[::250] - 20) < 0.3


@pytest.mark.parametrize("shape", [(5000,), (200, 300), (40, 50, 60)])
def test_large_holes_do_not_magnify_rounding(shape, normal):
    land = ndimage.gaussian_filter(normal(*shape), shape[0] / 15)
    y = np.where(land > np.quantile(land, 0.6), np.nan, scene(shape))
    expected = bf.denoise(y, 1, fill=True)
    np.testing.assert_allclose(bf.denoise(y + 1e6, 1, fill=True) - 1e6, expected, atol=1e-3)
    np.testing.assert_allclose(bf.denoise(y.astype("f4"), 1, fill=True), expected, atol=1e-3)


def test_a_masked_sample_is_no_number_where_there_is_no_mask():
    y = np.ma.masked_greater(np.r_[STEP, 1e30], 9)
    assert np.isnan(bf.denoise(y, out=np.zeros(1001))[-1])
    assert np.isnan(bf.denoise([[y, y]] * 2, axes=2)[..., -1]).all()
    for given, options in (y, {"out": np.zeros(1001, "i2")}), ([y], {"axes": 1, "dtype": "i2"}):
        with pytest.raises(ValueError, match="cannot hold"):
            bf.denoise(given, **options)


def test_an_empty_item_may_have_no_sigma():
    y = scene((3, 200))
    y[1] = np.nan
    np.testing.assert_array_equal(
        np.isnan(bf.denoise(y, [[1], [np.nan], [2]], axes=1)), np.isnan(y)
    )
    with pytest.raises(ValueError, match="sigma is NaN"):
        bf.denoise(y, [[np.nan], [1], [2]], axes=1)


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
