"""Faint spots: that they keep their flux, that noise makes none, and that the promises hold."""

import dask.array as da
import numpy as np
import pytest
from scipy import ndimage
from support import benchmark

import besovfit as bf
from besovfit._denoise.rules import SEEKING

faint = benchmark("faint")

IMAGE = (640, 800), 80, None
widths = pytest.mark.parametrize("width", [0.8, 1.5, 4])


def observed(layout, width, ratio, noise="white"):
    """The spots, the data, and what is told of their noise."""
    rng = np.random.default_rng(5)
    scene = ratio * faint.spots(*layout, width, rng)
    return scene, *faint.NOISES[noise](scene, rng)


def kept(layout, width, ratio, noise="white", **options):
    scene, y, told = observed(layout, width, ratio, noise)
    return faint.flux_kept(bf.denoise(y, told, fill=True, **options), scene)


@widths
@pytest.mark.parametrize("ratio", [7, -7, 10])
@pytest.mark.parametrize("layout", [((60_000,), 1500, None), IMAGE, ((120, 200, 200), 40, None)])
def test_spots_keep_their_flux(layout, ratio, width):
    assert (0.9 if ratio == 10 else 0.75) < kept(layout, width, ratio) < 1.15


@widths
@pytest.mark.parametrize(("d", "axis"), [(d, axis) for d in (3, 4) for axis in range(d)])
def test_flashes_along_any_axis(d, axis, width):
    sides = (96, 42) if d == 3 else (48, 14)
    shape = tuple(sides[a == axis] for a in range(d))
    scene, y, _ = observed((shape, 32 if d == 3 else 24, axis), width, 9)
    result = bf.denoise(y, 1)
    assert 0.65 < faint.flux_kept(result, scene) < 1.1
    before = np.vdot(np.roll(scene, -1, axis), result) / np.vdot(scene, scene)
    assert abs(before) < 0.15  # a mean over a cell of four frames would give 0.25


@pytest.mark.parametrize("effort", SEEKING)
def test_every_effort_that_seeks_them(effort):
    assert 0.8 < kept(IMAGE, 1.1, 7, effort=effort) < 1.1


@pytest.mark.parametrize("noise", [name for name in faint.NOISES if "0.05" not in name])
def test_each_noise(noise):
    assert 0.85 < kept(IMAGE, 1.3, 10, noise) < 1.1


@pytest.mark.parametrize("part", ["profile", "field"])
def test_a_spot_is_judged_by_the_noise_where_it_is(part):
    """The quiet half has spots that are far below the typical noise."""
    scene, y, _ = observed(IMAGE, 1.3, 8)
    knots = np.array([[0.2, 0.2, 0.2, 0.2, 2, 2, 2, 2]])
    sigma = bf.Noise(1, field=knots).map(scene)
    told = sigma if part == "profile" else bf.Noise(1, field=knots)
    result = bf.denoise(y * sigma, told) / sigma
    for half in np.s_[:, :320], np.s_[:, 480:]:
        assert 0.8 < faint.flux_kept(result[half], scene[half]) < 1.15
    assert (
        faint.false_spots(np.where(ndimage.maximum_filter(scene, 9) > 0, 0, result)[:, 480:]) == 0
    )


def test_on_a_curved_background():
    scene, y, _ = observed(IMAGE, 1.3, 7)
    v, u = np.indices(y.shape)
    background = 1000 + 30 * np.sin(v / 25) * np.cos(u / 40) + u
    assert 0.75 < faint.flux_kept(bf.denoise(y + background) - background, scene) < 1.1


def test_the_onset_of_a_transient():
    first = np.zeros((130, 96, 96))
    first[15::41] = faint.spots((96, 96), 32, None, 2, np.random.default_rng(1))
    assert 0.7 < faint.rise_kept(10 * first, np.random.default_rng(2)) < 1.05


@pytest.mark.parametrize("is_told", [True, False])
@pytest.mark.parametrize("noise", faint.NOISES)
def test_pure_noise_has_a_false_spot_in_a_million_samples_at_most(noise, is_told):
    rng = np.random.default_rng(6)
    images = (faint.NOISES[noise](np.zeros((500, 500)), rng) for _ in range(12))
    results = (bf.denoise(y, told if is_told else None) for y, told in images)
    assert sum(map(faint.false_spots, results)) <= 3


def test_outliers_that_were_removed_stay_away(normal):
    y = normal(200, 200)
    for v in range(10, 200, 20):
        for k, u in enumerate(range(10, 200, 20)):
            y[v : v + 1 + k % 2, u : u + 1 + k // 2 % 2] += 16
    assert np.abs(bf.denoise(y, 1, outliers="remove")).max() < 1


def test_a_spot_fades_in_as_it_brightens(normal):
    spot = faint.spots((64, 64), 64, None, 1.2, np.random.default_rng(0))
    ratios = np.linspace(0, 14, 701)
    results = bf.denoise(normal(64, 64) + ratios[:, None, None] * spot, 1, axes=(1, 2))
    steps = np.linalg.norm(np.diff(results, axis=0), axis=(1, 2))
    assert np.vdot(results[-1], spot) > 10
    # To appear at once, it would take a step of 5.
    assert steps.max() < 0.5


def crowded(shape):
    """With narrow and wide spots on every seam, and flashes too if there are three axes."""
    rng = np.random.default_rng(7)
    y = rng.standard_normal(shape) + 8 * faint.spots(shape, 37, None, 3, rng)
    return y + 8 * faint.spots(shape, 53, 0 if len(shape) > 2 else None, 1, rng)


SHAPES = (150_001,), (530, 610), (130, 70, 75)


@pytest.mark.parametrize("shape", SHAPES)
def test_threads_layout_and_place_change_nothing(shape):
    y = crowded(shape)
    expected = bf.denoise(y, 1, threads=1)
    np.testing.assert_array_equal(bf.denoise(np.asfortranarray(y), 1, threads=3), expected)
    np.testing.assert_array_equal(bf.denoise(y, 1, out=y, threads=2), expected)


@pytest.mark.parametrize("outliers", ["keep", "remove"])
@pytest.mark.parametrize(
    ("shape", "chunks"), list(zip(SHAPES, [70_001, (263, 299), (43, 40, 39)], strict=True))
)
def test_chunks_leave_no_seams(shape, chunks, outliers):
    y = crowded(shape)
    lazy = bf.denoise(da.from_array(y, chunks), 1, outliers=outliers)
    np.testing.assert_allclose(lazy.compute(), bf.denoise(y, 1, outliers=outliers), atol=1e-9)


@pytest.mark.parametrize("shape", [(700,), (60, 70), (14, 20, 21)])
def test_each_item_of_a_batch_gets_its_own_spots(shape):
    rng, layout = (
        np.random.default_rng(8),
        (shape, min(shape[-1], 100), 0 if len(shape) > 2 else None),
    )
    sigmas = np.linspace(0.8, 1.2, 19)
    items = [s * rng.standard_normal(shape) + 8 * faint.spots(*layout, 1.3, rng) for s in sigmas]
    together = bf.denoise(np.array(items), bf.Noise(sigmas), axes=range(1, len(shape) + 1))
    np.testing.assert_array_equal(together, list(map(bf.denoise, items, sigmas)))


def test_scale_sign_and_offset():
    y = crowded((200, 210))
    np.testing.assert_allclose(
        (1e6 - bf.denoise(1e6 - 1e3 * y, 1e3)) / 1e3, bf.denoise(y, 1), atol=1e-4
    )


@pytest.mark.usefixtures("engine_alone")
def test_spots_at_the_rims_of_gaps_do_not_fill_those_with_more_than_was_seen(normal):
    radii = np.hypot(*(np.indices((32, 32)) - 16.0))
    brightness = np.abs(ndimage.gaussian_filter1d(normal(40, 100), 1.5))[..., None, None]
    y = 3 * brightness * np.exp(-(radii**2) / 12) + normal(40, 100, 32, 32)
    y[ndimage.gaussian_filter(normal(*y.shape), (0, 0, 8, 8)) > 0.02] = np.nan
    filled = bf.denoise(y, 1, axes=(1, 2, 3), fill=True)
    assert np.abs(filled).max() < 2 * np.nanmax(y)
