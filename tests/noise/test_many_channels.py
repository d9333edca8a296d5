"""The blind estimate for stacks of ten channels or more."""

import tracemalloc

import numpy as np
import pytest
import skimage.data
from scipy import ndimage

import besovfit as bf
from besovfit._noise import channels, estimate
from besovfit._noise.excerpt import Excerpt

PHOTO = skimage.data.camera().astype(float)
SCENE = PHOTO[100:196, 200:296] + 10


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def cube(rng, count, shape, rank=4):
    """Its texture is white, and so passes for noise in any one channel."""
    return 5 * np.tensordot(
        rng.standard_normal((count, rank)), rng.standard_normal((rank, *shape)), 1
    )


def noisy(rng, clean):
    return clean + rng.standard_normal(clean.shape)


def found(y, **options):
    return bf.estimate_noise(y, channel_axis=0, **options)


def error(ratios):
    return np.sqrt(np.mean((ratios - 1) ** 2))


@pytest.mark.parametrize(
    ("count", "shape", "rank", "allowed"),
    [
        (10, (150, 300), 2, 0.02),
        (100, (64, 64), 4, 0.02),
        (150, (64, 64), 40, 0.04),
        (30, (20, 24, 16), 4, 0.02),
        (300, (1000,), 4, 0.02),
        (300, (3, 400), 4, 0.02),
        (600, (16, 16), 4, 0.05),
    ],
)
def test_shared_texture_is_not_noise(count, shape, rank, allowed, rng):
    noise = found(noisy(rng, cube(rng, count, shape, rank)))
    assert error(noise.sigma) < allowed
    assert not noise.follows_signal
    assert noise.correlation is noise.field is noise.components is None


def test_levels_that_differ_tenfold(rng):
    sigma = 10 ** rng.random(100)
    y = cube(rng, 100, (100, 100)) + sigma[:, None, None] * rng.standard_normal((100, 100, 100))
    assert error(found(y).sigma / sigma) < 0.04


@pytest.mark.parametrize("mean", [0.1, 3, 1000])
def test_counts(mean, rng):
    clean = mean * SCENE / SCENE.mean() * np.geomspace(0.5, 2, 40)[:, None, None]
    noise = found(rng.poisson(clean).astype(np.uint16))
    assert error(noise.map(clean) / np.sqrt(clean)) < 0.06
    assert noise.flat is None


@pytest.mark.parametrize("sign", [1, -1])
def test_the_law_of_a_camera(sign, rng):
    clean = np.repeat(SCENE[None] / 10, 30, 0)
    y = sign * (4 * rng.poisson(clean) + 100 + 3 * rng.standard_normal(clean.shape))
    noise = found(y)
    np.testing.assert_allclose(noise.gain, 4 * sign, rtol=0.07)
    assert error(noise.map(sign * (4 * clean + 100)) / np.sqrt(16 * clean + 9)) < 0.03


def test_speckle(rng):
    clean = np.repeat(ndimage.gaussian_filter(SCENE, 2)[None], 30, 0)
    noise = found(clean * rng.gamma(25, 1 / 25, clean.shape))
    assert noise.speckle.all()
    assert error(noise.map(clean) / (clean / 5)) < 0.08


def test_a_field_is_not_a_law(rng):
    sigma = np.linspace(2, 8, 96)
    y = SCENE + sigma * rng.standard_normal((30, 96, 96))
    noise = found(y)
    assert error(noise.map(y) / sigma) < 0.07
    assert not noise.follows_signal


@pytest.mark.parametrize("blur", [(0.6, 0.6), (1, 1), (0, 0, 0.7)])
def test_correlated_noise(blur, rng):
    shape = (64, 64) if len(blur) == 2 else (24, 24, 20)
    grain = ndimage.gaussian_filter(rng.standard_normal((40, *shape)), (0, *blur), mode="wrap")
    grain /= grain.std()
    y = cube(rng, 40, shape) + grain
    noise = found(y)
    assert error(noise.sigma) < 0.05
    neighbours = np.mean(grain[..., 1:] * grain[..., :-1])
    assert noise.correlation[0].flat[1] == pytest.approx(neighbours, abs=0.1)
    assert found(y, correlated=False).correlation is None


@pytest.mark.parametrize("kind", ["scattered", "same", "clouds", "fill", "spikes"])
def test_gaps_and_spikes(kind, rng):
    y = noisy(rng, cube(rng, 60, (64, 64)))
    chance = rng.random(y.shape)
    if kind == "clouds":
        y[ndimage.gaussian_filter(chance, (0, 4, 4)) > 0.52] = np.nan
    elif kind == "spikes":
        y[chance < 0.001] += 100
    elif kind == "fill":
        y[chance < 0.02] = 9.97e36
    else:
        y[(chance if kind == "scattered" else np.broadcast_to(chance[0], y.shape)) < 0.2] = np.nan
    assert error(found(y).sigma) < 0.05


def test_a_mask_is_flat(rng):
    inside = np.hypot(*np.indices((64, 64)) - 32) < 25
    noise = found(inside * noisy(rng, 100 + cube(rng, 40, (64, 64))))
    assert error(noise.sigma) < 0.04
    assert (noise.flat[:, 0] == 0).all()


def test_dead_copied_and_interpolated_channels(rng):
    y, sigma = noisy(rng, cube(rng, 40, (64, 64))), np.ones(40)
    y[3], y[9], y[30], y[20], y[25], y[35] = 0, 7, np.nan, y[19], 3 * y[26], (y[34] + y[36]) / 2
    sigma[[3, 9, 30, 25, 35]] = 0, 0, 0, 3, 0.5**0.5
    np.testing.assert_allclose(found(y).sigma, sigma, rtol=0.08)


def test_every_channel_three_times(rng):
    assert error(found(noisy(rng, cube(rng, 30, (64, 64), 2)).repeat(3, 0)).sigma) < 0.04


def test_complex_channels(rng):
    clean = cube(rng, 30, (64, 64)) * np.exp(6j * rng.random((30, 1, 1)) + 0.1j * np.arange(64))
    assert error(found(noisy(rng, clean) + 1j * rng.standard_normal(clean.shape)).sigma) < 0.03


@pytest.mark.parametrize("sigma", [5, 20])
def test_channels_that_share_nothing_are_judged_as_well_as_alone(sigma, rng):
    crops = PHOTO.reshape(4, 128, 4, 128).swapaxes(1, 2).reshape(16, 128, 128)
    y = crops + sigma * rng.standard_normal(crops.shape)
    alone = bf.estimate_noise(y, axes=(1, 2))
    assert error(found(y).map(crops) / sigma) <= error(alone.map(crops) / sigma) + 0.01


def test_a_clean_channel_keeps_its_scene_and_the_others_their_field(rng):
    sigma = np.linspace(1, 4, 96)
    y = cube(rng, 30, (96, 96)) + sigma * rng.standard_normal((30, 96, 96))
    y[4] = 50 * ndimage.gaussian_filter(rng.standard_normal((96, 96)), 2)
    y[5] = y[4].T * 30 + sigma[:, None] * rng.standard_normal((96, 96))
    levels = found(y).map(y)
    assert levels[4].max() < 0.01 * y[4].std()
    assert error(levels[5] / bf.estimate_noise(y[5]).map(y[5])) < 0.02
    assert error(levels[6:] / sigma) < 0.1


@pytest.mark.parametrize("kind", ["low rank", "fields", "tones", "constant"])
def test_clean_stacks_have_no_noise(kind, rng):
    y = {
        "low rank": cube(rng, 40, (40, 40)),
        "fields": ndimage.gaussian_filter(rng.standard_normal((20, 64, 64)), (0, 2, 2)),
        "tones": np.sin(np.outer(rng.uniform(0.1, 3, 100), np.arange(500))),
        "constant": np.ones((12, 20, 20)),
    }[kind]
    assert found(y).map(y).max() <= 0.01 * y.std()


@pytest.mark.parametrize("shape", [(5,), (3, 3), (40,), (7, 9)])
def test_items_too_small_to_compare_are_judged_alone(shape, rng):
    y = rng.standard_normal((12, *shape))
    alone = bf.estimate_noise(y, axes=tuple(range(1, y.ndim)))
    np.testing.assert_array_equal(found(y).sigma, alone.sigma)


@pytest.fixture
def counts(rng):
    return rng.poisson(np.repeat(PHOTO[None, :260, :300] + 5, 12, 0)).astype(np.float32)


def test_it_depends_on_neither_layout_nor_threads_nor_batch(counts):
    noise = found(counts, threads=1)
    assert found(np.asfortranarray(counts), threads=3) == noise
    batch = bf.estimate_noise([counts[::-1] ** 2, counts], axes=(2, 3), channel_axis=1)
    np.testing.assert_array_equal(batch[1].map(counts), noise.map(counts))


def test_dask_finds_the_same(counts):
    da = pytest.importorskip("dask.array")
    counts[2, 5:90, 7:50] = np.nan
    assert found(da.from_array(counts, chunks=(5, 100, 170))) == found(counts)


def test_the_estimate_gives_the_blind_result(counts):
    stated = bf.denoise(counts, found(counts), channel_axis=0)
    np.testing.assert_array_equal(stated, bf.denoise(counts, channel_axis=0))


@pytest.mark.parametrize(("factor", "offset"), [(1e-200, 0), (1e200, 0), (-3, 1e6)])
def test_it_follows_the_units(factor, offset, counts):
    y = counts.astype(float)
    moved = factor * y + offset
    np.testing.assert_allclose(found(moved).map(moved) / abs(factor), found(y).map(y), rtol=1e-4)


def test_memory_is_a_part_of_the_input(rng):
    y = noisy(rng, cube(rng, 1000, (64, 64))).astype(np.float32)
    tracemalloc.start()
    estimate.known(None, Excerpt((64, 64), y, has_channels=True), 1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < y.nbytes / 2


@pytest.mark.parametrize("more", [0, 1])
def test_only_so_many_channels_are_rotated(more, rng):
    y = noisy(rng, cube(rng, channels.MOST_ROTATED + more, (100, 100)))
    excerpt = Excerpt((100, 100), y, has_channels=True)
    noise, (magnitudes,) = estimate.known(None, excerpt, 1)
    assert bool(channels.whitenings(noise, excerpt, magnitudes, np.array(True))) != bool(more)
