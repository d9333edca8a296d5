"""Spikes: kept without a ring, removed on request, and never the ground of a derivative."""

import dask.array as da
import numpy as np
import pytest
from scipy import ndimage
from support import layouts, rms, scene

import besovfit as bf

modes = pytest.mark.parametrize("outliers", ["keep", "remove"])


def spiked(shape, share=0.01, seed=0):
    """A scene under unit noise, with lone spikes and pairs."""
    rng = np.random.default_rng(seed)
    heights = (rng.random(shape) < share) * rng.normal(0, 30, shape)
    return scene(shape) + heights + np.roll(heights * (rng.random(shape) < 0.3), 1, axis=-1)


@pytest.mark.parametrize("shape", [(300_000,), (600, 700), (70, 70, 70)])
@pytest.mark.parametrize("height", [20, -80, 1e4])
def test_a_kept_spike_leaves_no_ring(shape, height, normal):
    y, place = normal(*shape), tuple(2 * n // 3 for n in shape)
    y[place] += height
    result = bf.denoise(y, 1, effort="fast")
    assert result[place] == y[place]
    result[place] = 0
    assert np.abs(result[tuple(slice(i - 8, i + 9) for i in place)]).max() < 0.1


@pytest.mark.parametrize("shape", [(4000,), (150, 160), (30, 31, 32)])
def test_removed_spikes_cost_little(shape):
    clean = 5 * np.sin(np.indices(shape).sum(axis=0) / 19)
    edges = clean - scene(shape, 0)
    error = rms(bf.denoise(spiked(shape, 0.003) + edges, 1, outliers="remove") - clean)
    assert error < 1.25 * rms(bf.denoise(scene(shape) + edges, 1) - clean)


@pytest.mark.parametrize("height", [20, 1e3, 1e30])
@pytest.mark.parametrize(
    "pixels",
    [
        np.s_[0, 0],
        np.s_[30, -1],
        np.s_[30:32, 30:32],
        np.s_[30, 20:29],
        (range(20, 28), range(30, 38)),
    ],
)
def test_hot_pixels_and_tracks_are_removed(pixels, height, normal):
    y = normal(64, 64)
    y[pixels] += height
    assert np.abs(bf.denoise(y, 1, outliers="remove")).max() < 1


def features():
    v, u = np.indices((64, 64))
    flash = np.zeros((12, 64, 64))
    flash[6] = np.hypot(u - 30, v - 30) < 5
    return {
        "peak": np.exp(-((np.arange(200) - 100) ** 2) / 2),
        "peak between samples": np.exp(-((np.arange(200) - 100.5) ** 2) / 2),
        "star": np.exp(-((u - 30.5) ** 2 + (v - 30.2) ** 2) / 2),
        "corner": (u > 30) & (v > 20),
        "line": (v == 30) & (u > 10) & (u < 50),
        "diagonal": (u == v) & (u > 10) & (u < 50),
        "flash": flash,
        "tone": np.sin(np.arange(500) * 1.3),
    }


@pytest.mark.parametrize("name", features())
@pytest.mark.parametrize("height", [50, 1000])
def test_features_are_no_outliers(name, height, normal):
    clean = height * features()[name]
    y = clean + normal(*clean.shape)
    assert np.abs(bf.denoise(y, 1, outliers="remove") - bf.denoise(y, 1)).max() < 2


@pytest.mark.parametrize(("period", "most"), [(5.1, 1.25), (7.1, 0.85)])
def test_the_tops_of_a_weak_tone_are_no_spikes(period, most, normal):
    wave = 4 * np.exp(2j * np.pi * np.arange(8000) / period)
    y = wave.real + normal(8000)
    kept = bf.denoise(y, 1)
    assert rms(bf.denoise(y, 1, outliers="remove") - wave.real) < 1.03 * rms(kept - wave.real)
    slope = (2j * np.pi / period * wave).real
    assert rms(bf.derivative(y, 1, 1, 1) - slope) < most


@pytest.mark.parametrize(
    "spikes", [{98: 60}, {101: -60}, {47: 40, 50: 12, 53: -50}, {50: 90, 51: -15}]
)
def test_spikes_beside_an_edge_or_each_other(spikes, normal):
    clean = 20.0 * (np.arange(200) >= 100)
    y = clean + 0.5 * normal(200)
    y[list(spikes)] += list(spikes.values())
    assert np.abs(bf.denoise(y, 1, outliers="remove") - clean).max() < 2


def test_a_pair_beside_a_lower_edge(normal):
    clean = 10.0 * (np.indices((64, 64))[0] > 30)
    y = clean + normal(64, 64)
    y[30, 20:22] += 60
    assert np.abs(bf.denoise(y, 1, outliers="remove") - clean)[30, 20:22].max() < 3


def test_single_photons_are_no_outliers():
    y = np.random.default_rng(0).poisson(0.03, (200, 200))
    result = bf.denoise(y, bf.Noise(0, gain=1), outliers="remove")
    assert result.mean() == pytest.approx(y.mean(), rel=0.02)


def test_nothing_is_removed_where_there_is_no_noise():
    y, sigma = spiked((60, 70)), np.ones((60, 70))
    sigma[:30] = 0
    np.testing.assert_array_equal(bf.denoise(y, sigma, outliers="remove")[:30], y[:30])
    np.testing.assert_array_equal(bf.denoise(y, 0, outliers="remove"), y)


@pytest.mark.parametrize("told", [1, np.ones((80, 90, 3)), bf.Noise(1, flat=[np.nan, 60])])
def test_a_hot_pixel_in_one_channel_is_removed(told, normal):
    clean = scene((80, 90), 0)[..., None] * [1, 0.8, 1.2]
    y = clean + normal(80, 90, 3)
    y[40, 35, 1] = 60
    result = bf.denoise(y, told, channel_axis=-1, outliers="remove")
    assert np.abs(result - clean)[38:43, 33:38].max() < 1


@pytest.mark.parametrize("place", [0, 1, 500, 999])
def test_a_derivative_does_not_rest_on_one_sample(place, normal):
    y = np.arange(1000) / 10 + normal(1000)
    y[place] += 50
    np.testing.assert_allclose(bf.derivative(y, 1, 1, 1), 0.1, atol=0.02)


@modes
@pytest.mark.parametrize("sigma", np.geomspace(0.01, 100, 9))
def test_the_steep_end_of_a_cubic_is_no_spike(sigma, outliers):
    x = np.arange(40.0) - np.linspace(0, 5, 21)[:, None]
    result = bf.derivative(x**3, 1, 1, sigma, axes=1, outliers=outliers)
    np.testing.assert_allclose(result, 3 * x**2, atol=1e-3 * sigma)


@modes
@pytest.mark.parametrize("missing", [0, 0.05])
@pytest.mark.parametrize("shape", [(150_000,), (500, 520), (70, 66, 68)])
def test_tiles_and_chunks_find_the_same_spikes(shape, missing, outliers):
    y = spiked(shape).astype(np.float32)
    y[np.random.default_rng(1).random(shape) < missing] = np.nan
    noise = bf.Noise(
        1, gain=0.01, field=np.linspace(0.7, 1.5, 5 ** len(shape)).reshape([5] * len(shape))
    )
    options = {"effort": "fast", "outliers": outliers}
    expected = bf.denoise(y, noise, threads=1, **options)
    chunked = da.from_array(y, [n // 2 + 3 for n in shape])
    # Chunks promise the same result to rounding, and threads the very same.
    rounding = 4 * np.spacing(np.nanmax(np.abs(y)))
    lazy = bf.denoise(chunked, noise, **options)
    np.testing.assert_allclose(lazy, expected, rtol=0, atol=rounding)
    np.testing.assert_array_equal(bf.denoise(y, noise, threads=3, out=y, **options), expected)


@modes
def test_layouts_find_the_same_spikes(outliers):
    y = spiked((190, 200))
    expected = bf.denoise(y, 1, outliers=outliers)
    for each in layouts(y).values():
        np.testing.assert_array_equal(bf.denoise(each, 1, outliers=outliers), expected)


@modes
@pytest.mark.parametrize("shape", [(5,), (70,), (20, 23)])
def test_items_in_lanes_have_the_spikes_that_they_have_alone(shape, outliers):
    y, sigma = spiked((19, *shape), 0.03), np.linspace(0, 2, 19)
    axes = range(1, y.ndim)
    alone = [
        bf.denoise(item, level, outliers=outliers) for item, level in zip(y, sigma, strict=True)
    ]
    np.testing.assert_array_equal(
        bf.denoise(y, bf.Noise(sigma), axes=axes, outliers=outliers), alone
    )


def test_blurred_noise_has_no_outliers(normal):
    y = ndimage.gaussian_filter(normal(100, 100), 1)
    np.testing.assert_array_equal(bf.denoise(y, y.std(), outliers="remove"), bf.denoise(y, y.std()))


def test_outliers_is_one_of_two_words():
    with pytest.raises(ValueError, match=r"outliers must be one of \('keep', 'remove'\)"):
        bf.denoise(np.ones(50), outliers=True)
