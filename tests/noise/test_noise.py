import dataclasses
import pickle

import numpy as np
import pytest
import pywt.data
import skimage.data
from scipy import ndimage
from support import STEP, T, psnr, rms

import besovfit as bf

CAMERA = pywt.data.camera().astype(float)


@pytest.mark.parametrize(
    "shape", [(5000,), (200, 170), (3, 90, 90), (40, 41, 42), (12, 13, 14, 15)]
)
def test_white_noise_is_found_to_be_white(shape, normal):
    noise = bf.estimate_noise(3 * normal(*shape) + 50 * np.sin(np.indices(shape).sum(axis=0) / 30))
    assert float(noise) == pytest.approx(3, rel=0.05)
    assert repr(noise).startswith("White noise of standard deviation")


def test_zeroed_and_saturated_areas_are_ignored(normal):
    y = np.pad(100 + 5 * normal(20, 20, 20), 14)
    assert float(bf.estimate_noise(y)) == pytest.approx(5, rel=0.08)
    np.testing.assert_array_equal(bf.denoise(y) == 0, y == 0)
    # The photograph is blurred, since its own grain would add 8% to the level.
    clipped = np.minimum(1.5 * ndimage.gaussian_filter(CAMERA, 1) + 5 * normal(512, 512), 255)
    assert (bf.denoise(clipped)[clipped == 255] == 255).all()
    assert bf.estimate_noise(clipped).std(100) == pytest.approx(5, rel=0.08)


@pytest.mark.parametrize("shape", [(1000,), (80, 80)])
def test_noise_below_one_count(shape, normal):
    y = np.rint(10 + 0.3 * normal(*shape))
    assert 0.2 < bf.estimate_noise(y).std(10) < 0.5
    assert rms(bf.denoise(y) - 10) < 0.1


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_each_channel_has_its_own_level(axis, normal):
    sigmas = np.array([0, 0.1, 1, 2, 4])
    y = np.moveaxis(3 + sigmas * normal(90, 100, 5), 2, axis)
    np.testing.assert_allclose(bf.estimate_noise(y, channel_axis=axis).sigma, sigmas, rtol=0.06)
    assert (bf.denoise(y, channel_axis=axis).take(0, axis) == 3).all()


def test_gain_and_offset_of_a_camera(normal):
    y = 4 * np.random.default_rng(0).poisson(CAMERA / 3) + 100 + 2 * normal(512, 512)
    noise, clean = bf.estimate_noise(y), 4 * CAMERA / 3 + 100
    np.testing.assert_allclose(noise.std([140, 400]), bf.Noise(2, 4, 100).std([140, 400]), rtol=0.1)
    assert psnr(bf.denoise(y), clean) > psnr(bf.denoise(y, rms(y - clean)), clean) + 0.3


def test_low_counts_keep_their_mean():
    rate = np.where(T < 0.5, 2, 200)
    y = np.random.default_rng(1).poisson(rate, (20, 1000))
    result = bf.denoise(y, axes=1)
    for half, level in (np.s_[:, :490], 2), (np.s_[:, 510:], 200):
        assert result[half].mean() == pytest.approx(y[half].mean(), rel=0.01)
        assert rms(result[half] - level) < 0.25 * level**0.5


def test_correlated_noise_is_found_and_removed(normal):
    y = STEP + 0.1 * 5**0.5 * ndimage.uniform_filter(normal(1000), 5)
    noise = bf.estimate_noise(y)
    assert noise.correlation[1] == pytest.approx(0.8, abs=0.08)
    assert rms(bf.denoise(y) - STEP) < 0.045
    assert rms(bf.denoise(y, bf.Noise(0.1, correlation=[1, 0.8, 0.6, 0.4, 0.2])) - STEP) < 0.045


@pytest.mark.parametrize("widths", [(1, 1), (0, 1.2)])
def test_correlation_in_an_image_and_its_reuse(widths, normal):
    first, second = (ndimage.gaussian_filter(normal(512, 512), widths) for _ in range(2))
    y = CAMERA + 15 * first / first.std()
    noise = pickle.loads(pickle.dumps(bf.estimate_noise(y)))
    expected = [np.exp(-1 / (4 * w * w)) if w else 0 for w in widths]
    assert [noise.correlation[1, 0], noise.correlation[0, 1]] == pytest.approx(expected, abs=0.1)
    np.testing.assert_array_equal(bf.denoise(y, noise), bf.denoise(y))
    other = CAMERA + 15 * second / second.std()
    assert psnr(bf.denoise(other, noise), CAMERA) > psnr(other, CAMERA) + 3


CLEAN = {
    **{
        name: getattr(skimage.data, name)
        for name in ("grass", "gravel", "brick", "camera", "text", "horse", "checkerboard")
    },
    "ecg": pywt.data.ecg,
    "blocks": lambda: pywt.data.demo_signal("Blocks", 2048),
    "bumps": lambda: pywt.data.demo_signal("Bumps", 2048),
    "spikes": lambda: np.arange(2000) % 211 == 0,
    "walk": lambda: np.random.default_rng(0).standard_normal(3000).cumsum(),
    "field": lambda: ndimage.gaussian_filter(
        np.random.default_rng(0).standard_normal((200, 200)), 2
    ),
}


@pytest.mark.parametrize("name", CLEAN)
def test_clean_data_are_not_harmed(name):
    x = CLEAN[name]().astype(float)
    x *= 255 / np.ptp(x)
    assert psnr(bf.denoise(x), x) > 38


def test_a_sigma_map_is_used_whole(normal):
    clean = CAMERA[100:356, 150:406]
    sigma = np.where(normal(256, 256) > 1.28, 250.0, 5.0)
    sigma[:, :40] = 0
    y = clean + sigma * normal(256, 256)
    result = bf.denoise(y, sigma)
    np.testing.assert_array_equal(result[:, :40], clean[:, :40])
    assert psnr(result, clean) > max(psnr(bf.denoise(y, s), clean) for s in (5, 40, 80)) + 6


@pytest.mark.parametrize("counts", [False, True])
def test_channels_that_vary_together_gain_from_it(counts, normal):
    clean = skimage.data.immunohistochemistry()[:256, :256].astype(float)
    y = (
        4.0 * np.random.default_rng(0).poisson(clean / 4)
        if counts
        else clean + 25 * normal(256, 256, 3)
    )
    joint = bf.denoise(y, channel_axis=-1)
    assert psnr(joint, clean) > psnr(bf.denoise(y, axes=(0, 1)), clean) + 1.5
    assert joint.mean() == pytest.approx(y.mean(), rel=2e-3)
    np.testing.assert_array_equal(
        bf.denoise(y, bf.estimate_noise(y, channel_axis=2), channel_axis=2), joint
    )


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: bf.Noise(-1), "negative"),
        (lambda: bf.Noise(1, gain=np.nan), "gain"),
        (lambda: bf.Noise(1, correlation=[0.5, 0.2]), "start with 1"),
        (lambda: bf.denoise(STEP, bf.Noise([1, 2])), "items or channels"),
        (lambda: bf.denoise(STEP, np.where(T < 0.5, np.nan, 1)), "sigma is NaN"),
    ],
)
def test_bad_descriptions_name_the_cause(make, message):
    with pytest.raises(ValueError, match=message):
        make()


@pytest.fixture
def colours(normal):
    """Two images whose channels vary together, with noise that grows and is correlated in one."""
    clean = 50 + 40 * np.sin(np.add.outer(np.arange(96), np.arange(96)) / 9)[..., None] * [
        1,
        0.9,
        0.7,
    ]
    noise = normal(2, 96, 96, 3)
    noise[1] = 3 * ndimage.uniform_filter(noise[1], (3, 3, 1))
    return clean + np.sqrt(clean) * noise


@pytest.mark.parametrize(
    "index",
    [np.s_[..., 0], np.s_[:, 0], np.s_[1, ...], np.s_[..., ::-1], np.s_[:, [2, 0]], np.s_[::-1]],
)
def test_any_index_of_a_noise_describes_those_items(index, colours):
    noise = bf.estimate_noise(colours, axes=(1, 2), channel_axis=3)
    part, items = noise[index], np.moveaxis(colours, 3, 1)
    places = np.arange(6).reshape(2, 3)[index]
    together = bf.denoise(items.reshape(6, 96, 96)[places], part, axes=(-2, -1))
    for at in np.ndindex(places.shape):
        own = divmod(places[at], 3)
        assert str(part[at]) == str(noise[own])
        np.testing.assert_allclose(together[at], bf.denoise(items[own], noise[own]), atol=1e-4)


def test_reordered_channels_are_not_given_the_old_components(colours):
    y, noise = colours[0], bf.estimate_noise(colours[0], channel_axis=2)
    turned = bf.denoise(y[..., ::-1], noise[::-1], channel_axis=2)[..., ::-1]
    assert rms(turned - bf.denoise(y, noise, channel_axis=2)) < 0.2


@pytest.mark.parametrize("factor", [0, 0.2, [1, 0, 1]])
def test_an_edited_noise_is_what_it_says(factor, colours):
    y, noise = colours[0], bf.estimate_noise(colours[0], channel_axis=2)
    edits = {"sigma": noise.sigma * factor, "gain": noise.gain * np.square(factor)}
    found = bf.denoise(y, dataclasses.replace(noise, **edits), channel_axis=2)
    stated = bf.denoise(y, bf.Noise(offset=noise.offset, **edits), channel_axis=2)
    assert rms(found - y) == pytest.approx(rms(stated - y), rel=0.1)
    np.testing.assert_array_equal((found == y).all(axis=(0, 1)), np.equal(factor, 0))


def test_a_sigma_of_zero_holds_a_sample_of_joint_channels(colours):
    y, sigma = colours[0], np.full((96, 96, 3), 7.0)
    sigma[::5, ::5, 0], sigma[1::5, ::5, 1] = 0, 1e-6
    assert (np.abs(bf.denoise(y, sigma, channel_axis=2) - y) <= 6.01 * sigma).all()


def test_out_may_be_the_sigma_map(colours):
    y, sigma = np.tile(colours[0, ..., 0], (8, 8)), np.full((768, 768), 7.0)
    expected = bf.denoise(y, sigma)
    np.testing.assert_array_equal(bf.denoise(y, sigma, out=sigma), expected)


def test_a_bright_region_is_not_imputed_for_being_noisier_than_its_surroundings():
    clean = np.ones((200, 200))
    clean[80:110, 80:110] = 5000
    y = np.random.default_rng(0).poisson(clean)
    error = (bf.denoise(y, np.sqrt(clean)) - clean) / np.sqrt(clean)
    assert rms(error[clean > 1]) < 0.5
    assert rms(error[clean == 1]) < 0.5
