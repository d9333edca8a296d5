"""Blind calls keep what is signal, and find each kind of noise about as well as if told."""

import io

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from support import rms

import besovfit as bf

seeds = pytest.mark.parametrize("seed", range(3))


def gain(estimate, y, clean):
    return 20 * np.log10(rms(y - clean) / rms(estimate - clean))


def assert_near_told(y, clean, told, **options):
    blind, known = (gain(bf.denoise(y, sigma, **options), y, clean) for sigma in (None, told))
    assert blind > 0.85 * known - 0.5


def cells(n=160):
    """Blobs with sharp rims on a slope, from 0.2 to 1."""
    field = ndimage.gaussian_filter(np.random.default_rng(5).standard_normal((n, n)), 12)
    inside = ndimage.gaussian_filter(1.0 * (field > 0.5 * field.std()), 0.8)
    return 0.2 + 0.2 * np.linspace(0, 1, n) + 0.6 * inside


@seeds
@pytest.mark.parametrize("period", [2, 2.6, 3, 5, 7.5, 12])
def test_a_tone_is_signal(period, seed):
    rng = np.random.default_rng(seed)
    clean = np.cos(2 * np.pi * np.arange(5000) / period + rng.random())
    y = clean + 0.05 * rng.standard_normal(clean.size)
    assert bf.estimate_noise(y).sigma < 0.06
    assert gain(bf.denoise(y), y, clean) > -0.5
    assert rms(bf.denoise(clean) - clean) < 0.01


@seeds
def test_fading_tones_are_not_a_noise_that_fades(seed):
    rng, k = np.random.default_rng(seed), np.arange(3000)
    clean = sum(np.exp((1j * w - 1 / 500) * k) for w in rng.uniform(-3, 3, 3))
    y = clean + 0.03 * rng.standard_normal((k.size, 2)) @ [1, 1j]
    assert gain(bf.denoise(y), y, clean) > -0.5


@pytest.mark.parametrize("length", [60, 90, 400])
@pytest.mark.parametrize("period", [5, 7, 12])
def test_a_cycle_with_gaps_is_signal(period, length):
    rng = np.random.default_rng(period)
    clean = np.resize(rng.standard_normal(period), length)
    y = clean + 0.2 * clean.std() * rng.standard_normal((40, length))
    seen = rng.random(y.shape) > 0.2
    result = bf.denoise(np.where(seen, y, np.nan), axes=1)
    assert gain((result - clean)[seen], (y - clean)[seen], 0) > -0.5


@pytest.mark.parametrize("strength", [0.2, 0.4, 0.6])
@pytest.mark.parametrize("period", [2.7, 3.6, 4.4])
def test_less_is_removed_from_a_tone_that_the_true_level_would_harm(period, strength, normal):
    clean = np.sqrt(2) * np.sin(2 * np.pi * np.arange(2500) / period)
    y = clean + strength * normal(clean.size)
    assert gain(bf.denoise(y), y, clean) > -0.5


@seeds
def test_a_crowded_spectrum_is_signal(seed):
    rng, x = np.random.default_rng(seed), np.arange(3000)
    clean = rng.random(350) @ (1 / (1 + ((x - rng.uniform(0, 3000, (350, 1))) / 1.8) ** 2))
    y = clean + 0.01 * rng.standard_normal(x.size)
    assert gain(bf.denoise(y), y, clean) > -0.3
    assert rms(bf.denoise(clean) - clean) < 0.02 * clean.std()


@seeds
def test_the_counts_under_a_mosaic_are_found(seed):
    clean = 600 * cells() * np.tile([[1, 0.45], [0.6, 1]], (80, 80))
    y = np.random.default_rng(seed).poisson(clean)
    assert 0.5 < bf.estimate_noise(y).std(clean.mean()) / np.sqrt(clean.mean()) < 1.1
    assert gain(bf.denoise(y), y, clean) > 1


@pytest.mark.parametrize("shape", [(10,), (16,), (30,), (4, 5), (3, 3, 3)])
def test_short_records_get_a_level(shape, normal):
    clean = np.linspace(0, 1, np.prod(shape)).reshape(shape)
    y = clean + 0.1 * normal(200, *shape)
    axes = tuple(range(1, y.ndim))
    assert np.median(bf.estimate_noise(y, axes=axes).sigma) == pytest.approx(0.1, rel=0.4)
    assert gain(bf.denoise(y, axes=axes), y, clean) > 1.5


@pytest.mark.parametrize("y", [np.arange(9) % 3, np.ones(500), np.arange(500.0) ** 2])
def test_without_a_level_the_message_says_so(y):
    text = " ".join(str(bf.estimate_noise(y)).split())
    assert "none could be found" in text
    assert "No noise" not in text


@seeds
@pytest.mark.parametrize("shape", [(3000,), (160, 160), (36, 40, 38)])
@pytest.mark.parametrize("kind", ["ramp", "jump"])
def test_a_level_that_changes_with_the_place(kind, shape, seed):
    place = np.indices(shape)[-1] / shape[-1]
    clean, sigma = (
        np.sin(np.indices(shape).sum(axis=0) / 23),
        0.03 + 0.1 * (place if kind == "ramp" else place > 0.4),
    )
    y = clean + sigma * np.random.default_rng(seed).standard_normal(shape)
    assert_near_told(y, clean, sigma)
    assert np.median(np.abs(np.log(bf.estimate_noise(y).map(clean) / sigma))) < 0.3


@seeds
@pytest.mark.parametrize("looks", [2, 30])
def test_speckle_is_found_and_the_result_stays_positive(looks, seed):
    clean = 300 ** cells()
    y = clean * np.random.default_rng(seed).gamma(looks, 1 / looks, clean.shape)
    assert_near_told(y, clean, bf.Noise(0, speckle=looks**-0.5))
    assert bf.denoise(y).min() > 0
    assert bf.estimate_noise(y).std(100) == pytest.approx(100 * looks**-0.5, rel=0.2)


@seeds
@pytest.mark.parametrize("dose", [0.03, 0.3, 3])
def test_sparse_counts(dose, seed):
    clean = dose * cells() / cells().mean()
    assert_near_told(np.random.default_rng(seed).poisson(clean), clean, bf.Noise(0, gain=1))


@seeds
@pytest.mark.parametrize("flicker", [0, 0.1, 0.2])
def test_a_derivative_does_not_rest_on_rounding_steps(flicker, seed):
    t = np.linspace(0, 5, 5000)
    y = np.rint(
        12 * np.sin(t) + seed / 3 + flicker * np.random.default_rng(seed).standard_normal(t.size)
    )
    assert rms(bf.derivative(y, 1, t) / 12 - np.cos(t)) < 0.1


def test_heavy_tails_are_told_from_gaussian_ones():
    rng, wave = np.random.default_rng(0), np.sin(np.arange(6000) / 200)
    assert bf.estimate_noise(wave + 0.1 * rng.laplace(size=wave.size)).tails > 1
    assert bf.estimate_noise(wave + 0.1 * rng.standard_normal(wave.size)).tails == 0


@seeds
@pytest.mark.parametrize("width", [0.6, 1, 1.5])
def test_blurred_noise(width, seed):
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).standard_normal((160, 160)), width)
    told = bf.Noise(0.05, correlation=np.exp(-((np.arange(9) / width) ** 2) / 4))
    assert_near_told(cells() + 0.05 * noise / noise.std(), cells(), told)


@pytest.mark.parametrize("quality", [65, 85])
def test_noise_that_went_through_jpeg(quality, normal):
    clean, file = 30 + 190 * cells(), io.BytesIO()
    Image.fromarray(np.rint(clean + 7 * normal(160, 160)).astype("u1")).save(
        file, "JPEG", quality=quality
    )
    y = np.asarray(Image.open(file), float)
    assert gain(bf.denoise(y), y, clean) > 3


def test_the_user_may_say_whether_the_noise_is_correlated(normal):
    field = ndimage.gaussian_filter(normal(200, 200), 1.5)  # a scene, for all that it shows itself
    assert bf.estimate_noise(field).sigma < 0.05 * field.std()
    assert bf.estimate_noise(field, correlated=True).sigma == pytest.approx(field.std(), rel=0.35)
    y = cells(200) + 0.05 * field / field.std()
    assert bf.estimate_noise(y).correlation is not None
    assert bf.estimate_noise(y, correlated=False).correlation is None


def test_other_channels_are_evidence_and_other_items_are_not(normal):
    spectra = 1 + 0.5 * np.sin(np.outer(np.arange(24), [0.1, 0.23, 0.4]))
    cube = np.tensordot(spectra, 30 * normal(3, 64, 64), 1)  # white, and so noise in any one band
    y = cube + normal(*cube.shape)
    np.testing.assert_allclose(bf.estimate_noise(y, channel_axis=0).sigma, 1, rtol=0.15)
    assert gain(bf.denoise(y, channel_axis=0), y, cube) > 6
    assert bf.estimate_noise(y, axes=(1, 2))[3] == bf.estimate_noise(y[3])


def test_each_item_of_a_mixed_batch_gets_what_it_would_alone(normal):
    wave, rng = 2 + np.sin(np.arange(1500) / 40), np.random.default_rng(0)
    rows = np.array(
        [
            wave + 0.1 * normal(1500),
            wave + np.linspace(0.02, 0.3, 1500) * normal(1500),
            wave + 0.2 * ndimage.gaussian_filter(normal(1500), 1),
            rng.poisson(20 * wave**2),
            np.rint(8 * wave),
            np.where(rng.random(1500) < 0.5, np.nan, wave + 0.1 * normal(1500)),
        ]
        * 3
    )
    together = bf.denoise(rows, axes=1)
    np.testing.assert_allclose(together, [bf.denoise(row) for row in rows], atol=1e-3)
    np.testing.assert_array_equal(
        bf.denoise(rows, bf.estimate_noise(rows, axes=1), axes=1), together
    )


@pytest.mark.parametrize("kind", ["blur", "ramp"])
def test_the_result_moves_smoothly_with_the_noise(kind, normal):
    draw, clean, gains = normal(96, 96), cells(96), []
    for step in np.linspace(0, 1, 60):
        blurred = ndimage.gaussian_filter(draw, 0.25 + step * (kind == "blur"))
        level = 1 + 3 * step * (kind == "ramp") * np.linspace(0, 1, 96)
        y = clean + 0.04 * level * blurred / blurred.std()
        gains.append(gain(bf.denoise(y), y, clean))
    assert np.abs(np.diff(gains)).max() < 1.5
