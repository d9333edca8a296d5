"""Local low rank along a shared axis: when it is used, what it gains, and what it promises."""

import dask
import dask.array as da
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage, signal
from support import grid_points, polynomial, rms

import besovfit as bf
from besovfit._denoise import sharing
from besovfit._denoise.sharing import choice, patches, trial


def mixture(items, *positions, rank=3, seed=0, width=1):
    """A few textures, in proportions that differ from item to item and have no order."""
    rng = np.random.default_rng(seed)
    maps = ndimage.gaussian_filter(
        rng.standard_normal((rank, *positions)), width, axes=range(1, 1 + len(positions))
    )
    return np.tensordot(rng.uniform(0.5, 2, (items, rank)), 3 * maps / maps.std(), 1)


def noisy(clean, seed=1):
    return clean + np.random.default_rng(seed).standard_normal(clean.shape)


def gain(estimate, y, clean):
    return 20 * np.log10(rms(y - clean) / rms(estimate - clean))


def watched(y, *arguments, **options):
    with sharing.watching() as axes:
        return np.asarray(bf.denoise(y, *arguments, **options)), axes


def shared(y, *arguments, **options):
    result, axes = watched(y, *arguments, **options)
    assert axes
    return result


def by_the_engine(y, *arguments, **options):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(choice, "may_share", lambda _: False)
        return bf.denoise(y, *arguments, **options)


def truncated(y, rank):
    left, values, right = np.linalg.svd(y.reshape(len(y), -1), full_matrices=False)
    return ((left[:, :rank] * values[:rank]) @ right[:rank]).reshape(y.shape)


@pytest.fixture
def always(monkeypatch):
    """Channels go through low rank, whether that pays or not."""
    monkeypatch.setattr(trial, "wins", lambda *_: True)


CLEAN = mixture(48, 70, 61)
Y = noisy(CLEAN)


@pytest.mark.parametrize("shape", [(12, 90, 90), (150, 45, 50), (60, 900), (30, 20, 22, 24)])
def test_beats_a_truncated_svd_and_the_engine_wherever_the_axis_lies(shape):
    clean = mixture(*shape, width=2)
    y = noisy(clean)
    floor = max(gain(each, y, clean) for each in (truncated(y, 3), by_the_engine(y, 1)))
    for axis in range(len(shape)):
        result, axes = watched(np.ascontiguousarray(np.moveaxis(y, 0, axis)))
        assert axes == [axis]
        assert gain(np.moveaxis(result, axis, 0), y, clean) > floor + 0.3


@pytest.mark.parametrize("shape", [(300, 20, 24), (40, 30, 31), (3000, 200)])
def test_without_smoothness_it_is_as_good_as_the_truncated_svd(shape, always):
    """Nothing is then to be gained from the engine, so this tests the decomposition alone."""
    rng = np.random.default_rng(0)
    sizes = np.geomspace(300, 1, 9)
    clean = np.tensordot(
        sizes * rng.standard_normal((shape[0], 9)), rng.standard_normal((9, *shape[1:])), 1
    )
    y = noisy(clean)
    assert gain(shared(y, 1, channel_axis=0), y, clean) > gain(truncated(y, 9), y, clean) - 0.3


def test_a_still_scene_beats_its_mean():
    clean = np.repeat(CLEAN[:1] / 6, 30, axis=0)
    y = noisy(clean)
    assert gain(shared(y), y, clean) > gain(y.mean(axis=0), y, clean) + 0.5


def test_the_order_of_channels_does_not_matter():
    order = np.random.default_rng(0).permutation(len(Y))
    result = shared(Y, 1, channel_axis=0)
    assert rms(shared(Y[order], 1, channel_axis=0) - result[order]) < 1e-3


def test_volumes_drifting_scenes_and_batches_are_left_to_the_engine():
    texture = 20 * ndimage.gaussian_filter(noisy(np.zeros((60, 120, 64))), 1.5)
    drifting = np.stack([texture[0, t : t + 70] for t in range(40)])
    for clean, options in (
        (texture, {}),
        (texture[0], {}),
        (drifting, {}),
        (CLEAN, {"axes": (1, 2)}),
    ):
        y = noisy(clean)
        result, axes = watched(y, **options)
        assert not axes
        np.testing.assert_array_equal(result, by_the_engine(y, **options))


def test_channels_that_share_nothing_lose_nothing():
    clean = np.stack(
        [8.0 * (mixture(1, 20, 20, seed=k)[0] > 0).repeat(5, 0).repeat(5, 1) for k in range(12)]
    )
    y = noisy(clean)
    alone = gain(bf.denoise(y, 1, axes=(1, 2)), y, clean)
    assert gain(bf.denoise(y, 1, channel_axis=0), y, clean) > alone - 0.2


def test_cells_keep_their_onsets_and_their_own_activity():
    rng, (v, u) = np.random.default_rng(0), np.indices((48, 48))
    cells = np.array(
        [np.hypot(v - a, u - b) < 3.5 for a in (12, 20, 34) for b in (14, 22, 36)], float
    )
    spikes = rng.random((9, 300)) < 0.015
    traces = signal.lfilter([1], [1, -0.85], spikes)
    clean = 20 + 10 * cells.sum(axis=0) + 15 * np.tensordot(traces.T, cells, 1)
    found = np.tensordot(cells, shared(rng.poisson(clean)), ((1, 2), (1, 2))) / cells[0].sum() / 15
    cell, time = np.nonzero(spikes[:, 5:])
    errors = found - traces - 2
    assert 1 + (errors[cell, time + 5] - errors[cell, time + 4]).mean() > 0.85
    assert abs(errors[cell, time + 4].mean()) < 0.05  # nothing rises before its spike
    leaks = np.linalg.lstsq(np.c_[traces.T, np.ones(300)], errors.T, rcond=None)[0][:9]
    assert np.abs(leaks - np.diag(np.diag(leaks))).max() < 0.12


def test_what_one_item_alone_shows_is_kept():
    clean = CLEAN.copy()
    spot = 3 * np.exp(-np.sum((np.indices((11, 11)) - 5) ** 2, axis=0) / 6)
    clean[20, 30:41, 20:31] += spot
    kept = (shared(noisy(clean), 1) - CLEAN)[20, 30:41, 20:31]
    assert (kept * spot).sum() / (spot * spot).sum() > 0.7


def test_patches_leave_no_seams():
    errors = shared(noisy(clean := mixture(100, 64, 120)), 1) - clean
    steps = np.sqrt(np.square(np.diff(errors, axis=2)).mean(axis=(0, 1)))
    assert steps.max() < 1.35 * np.median(steps)


def blurred(width):
    noise = ndimage.gaussian_filter(noisy(0 * CLEAN), width)
    return CLEAN + noise / noise.std()


POSITIVE = CLEAN - CLEAN.min() + 1
NOISES = {
    "counts": lambda rng: (rng.poisson(4 * POSITIVE) / 4, POSITIVE),
    "speckle": lambda rng: (POSITIVE * rng.gamma(400, 1 / 400, Y.shape), POSITIVE),
    "field": lambda _: (CLEAN + (Y - CLEAN) * np.linspace(0.4, 2, 61), CLEAN),
    "a level for each": lambda rng: (CLEAN + (Y - CLEAN) * rng.uniform(0.3, 3, (48, 1, 1)), CLEAN),
    "correlated": lambda _: (blurred((0, 0.6, 0.6)), CLEAN),
    "faint under a fine texture": lambda _: (
        5 * (Y - CLEAN)[0] * CLEAN[:, :1, :1] + noisy(0 * Y, 5) / 9,
        5 * (Y - CLEAN)[0] * CLEAN[:, :1, :1],
    ),
}


@pytest.mark.parametrize("kind", NOISES)
@pytest.mark.parametrize("channel_axis", [None, 0])
def test_any_noise_is_found_and_removed(kind, channel_axis):
    y, clean = NOISES[kind](np.random.default_rng(2))
    result = shared(y, channel_axis=channel_axis)
    assert gain(result, y, clean) > 10.5
    noise = bf.estimate_noise(y, channel_axis=channel_axis)
    np.testing.assert_allclose(bf.denoise(y, noise, channel_axis=channel_axis), result, atol=1e-4)


def test_a_fine_texture_of_small_items_is_not_taken_for_noise():
    rng = np.random.default_rng(0)
    clean = np.tensordot(rng.random((40, 3)), rng.uniform(0, 100, (3, 20, 22)), 1)
    y = noisy(clean)
    assert gain(shared(y), y, clean) > 8


def test_slices_of_a_volume_with_sharp_edges_do_not_raise_its_noise():
    radii = np.linalg.norm(np.indices((40, 52, 56)).T / [20, 26, 28] - 1, axis=-1).T
    clean = 50 * (radii < 0.9) - 30.0 * (radii < 0.8)
    assert bf.estimate_noise(y := noisy(clean)).map(y).max() < 1.5


def test_a_sigma_map_weighs_each_sample():
    rng = np.random.default_rng(2)
    sigma = rng.choice([0, 1, 100], Y.shape, p=[0.01, 0.89, 0.1])
    y = CLEAN + sigma * (Y - CLEAN)
    result = shared(y, sigma, channel_axis=0)
    np.testing.assert_array_equal(result[sigma == 0], y[sigma == 0])
    assert rms(result - CLEAN) < 0.35


GAPS = {
    "scattered": np.random.default_rng(3).random(Y.shape) < 0.4,
    "clouds": ndimage.gaussian_filter(noisy(0 * Y, 3), (0, 5, 5)) > 0.04,
    "land": np.broadcast_to(np.indices(Y.shape[1:]).sum(axis=0) < 45, Y.shape),
}


@pytest.mark.parametrize("kind", GAPS)
@pytest.mark.parametrize("channel_axis", [None, 0])
def test_gaps_stay_or_are_filled(kind, channel_axis):
    gaps = GAPS[kind]
    y = np.where(gaps, np.nan, Y)
    result, filled = (shared(y, 1, channel_axis=channel_axis, fill=each) for each in (False, True))
    np.testing.assert_array_equal(np.isnan(result), gaps)
    np.testing.assert_array_equal(filled[~gaps], result[~gaps])
    assert rms((result - CLEAN)[~gaps]) < 0.33
    if kind == "land":  # where nothing was ever seen, only the engine has a guess
        engine = by_the_engine(y, 1, channel_axis=channel_axis, fill=True)
        np.testing.assert_allclose(filled[gaps], engine[gaps])
    else:
        assert rms((filled - CLEAN)[gaps]) < 0.6


def test_the_parts_of_complex_data_and_colours_share_their_maps():
    phases = np.exp(1j * np.arange(48)[:, None, None] ** 2)
    y = CLEAN * phases + (Y - CLEAN) + 1j * noisy(0 * Y, 5)
    assert rms(np.abs(shared(y) - CLEAN * phases)) / np.sqrt(2) < rms(shared(Y) - CLEAN)
    colours = CLEAN[..., None] * [1, 0.7, 0.5]
    result, axes = watched(noisy(colours), channel_axis=-1)
    assert axes == [0]
    assert rms(result - colours) < 0.8 * rms(shared(Y) - CLEAN)


@pytest.mark.parametrize("value", [40, -9999, 1e30])
def test_spikes_are_kept_or_removed(value):
    y, hit = Y.copy(), np.random.default_rng(4).random(Y.shape) < 3e-4
    y[hit] = value
    kept, removed = (shared(y, 1, outliers=each) for each in ("keep", "remove"))
    np.testing.assert_allclose(kept[hit], value, rtol=0, atol=7 if value == 40 else 0)
    assert rms((kept - CLEAN)[~hit]) < 0.4
    assert rms(removed - CLEAN) < 0.3


def test_the_points_of_a_fine_texture_are_no_outliers():
    rng = np.random.default_rng(0)
    clean = np.tensordot(rng.standard_normal((40, 2)), 300 * rng.laplace(size=(2, 40, 44)), 1)
    assert rms(shared(noisy(clean), 1, outliers="remove") - clean) < 0.4


def test_flat_samples_and_channels_without_noise_stay():
    y = np.minimum(Y, 12)
    result = shared(y, bf.Noise(np.arange(48) > 0, flat=[np.nan, 12]), channel_axis=0)
    np.testing.assert_array_equal(result[0], y[0])
    np.testing.assert_array_equal(result[y == 12], 12)


def test_positive_data_stay_positive_under_speckle(always):
    y = 10 ** (CLEAN / 8) * np.random.default_rng(0).gamma(2, 1 / 2, Y.shape)
    assert shared(y, bf.Noise(0, speckle=0.7), channel_axis=0).min() > 0


def test_cubics_come_back():
    shape = (40, 50)
    y = np.stack([polynomial(shape, 4, seed)(grid_points(shape)) for seed in range(20)])
    np.testing.assert_allclose(bf.denoise(y, 0.1, channel_axis=0), y, atol=1e-6)


@pytest.mark.parametrize(("scale", "offset"), [(1e-150, 0), (-1e150, 0), (1, 1e7)])
def test_units_do_not_matter(scale, offset):
    result = (shared(scale * Y + offset, abs(scale)) - offset) / scale
    np.testing.assert_allclose(result, shared(Y, 1), atol=1e-3)


def test_threads_layout_batches_and_strength_do_not_matter():
    expected = shared(Y, 1, threads=1)
    for result in (
        shared(Y, 1, threads=3),
        shared(np.asfortranarray(Y), 1),
        shared(Y, 0.5, strength=2),
    ):
        np.testing.assert_array_equal(result, expected)
    members = np.stack([noisy(0 * Y), Y, NOISES["a level for each"](np.random.default_rng(0))[0]])
    together, axes = watched(members, axes=(1, 2, 3))
    assert axes == [1, 1]
    np.testing.assert_array_equal(together, [bf.denoise(each) for each in members])
    maps = bf.estimate_noise(members, axes=(1, 2, 3)).map(members)
    np.testing.assert_allclose(maps, [bf.estimate_noise(each).map(each) for each in members])


def test_axes_of_length_one_do_not_matter():
    y = NOISES["a level for each"](np.random.default_rng(0))[0]
    np.testing.assert_allclose(shared(y[None, :, :, None, :, None]).squeeze(), shared(y), atol=1e-5)


def test_a_mixture_of_scenes_that_few_items_have_in_common_is_found():
    peaks = np.exp(-(((np.arange(96)[:, None] - np.arange(8, 96, 16)) / 12) ** 2))
    maps = np.array([mixture(1, 60, 64, rank=1, seed=k)[0] for k in range(6)])
    assert watched(noisy(np.tensordot(maps.T, peaks.T * (-1) ** np.arange(6)[:, None], 1)))[1] == [
        2
    ]


def test_a_spectrum_that_all_positions_have_does_not_make_rows_the_items():
    rng = np.random.default_rng(0)
    cube = rng.uniform(0, 30, (40, 44, 2)) @ rng.uniform(0.5, 1, (2, 50))
    assert watched(noisy(cube))[1] == [2]


def test_the_result_goes_where_and_as_it_is_wanted():
    expected, y, fractions = shared(Y, 1), Y.copy(), []
    np.testing.assert_array_equal(shared(Y, 1, clip=(-2, 3)), expected.clip(-2, 3))
    np.testing.assert_array_equal(shared(Y, 1, dtype="i1"), np.rint(expected))
    assert bf.denoise(y, 1, out=y, progress=fractions.append) is y
    np.testing.assert_array_equal(y, expected)
    assert fractions == sorted(fractions)
    assert fractions[-1] == 1
    y, out = Y.copy(), np.zeros(Y.shape)
    y[-1, -1, -1] = np.inf
    with pytest.raises(ValueError, match="infinite"):
        bf.denoise(y, out=out)
    assert not out.any()


@pytest.fixture
def small_groups(monkeypatch):
    monkeypatch.setattr(patches, "MOST_SAMPLES", 30_000)
    patches.patches_of.cache_clear()
    yield
    patches.patches_of.cache_clear()


def refuse(*_, **__):
    raise AssertionError("something was computed")


@pytest.mark.usefixtures("small_groups")
@pytest.mark.parametrize(
    ("y", "chunks", "options"),
    [
        (Y.astype("f4"), (7, -1, -1), {}),
        (NOISES["a level for each"](np.random.default_rng(0))[0].T, 25, {}),
        (Y + 1j * Y[::-1], (20, 40, 30), {"channel_axis": 0, "sigma": 1 + np.abs(CLEAN) / 50}),
        (np.where(GAPS["land"], np.nan, Y), 40, {"fill": True, "dtype": "i2"}),
        (np.stack([Y, noisy(0 * Y)]), (2, 24, -1, -1), {"axes": (1, 2, 3), "sigma": 1}),
    ],
)
def test_dask_is_lazy_and_gives_the_result_in_memory(y, chunks, options, monkeypatch):
    monkeypatch.setattr("besovfit._dask.stacks.LARGEST", 20_000)
    source = da.from_array(y, chunks)
    with dask.config.set(scheduler=refuse):
        lazy = bf.denoise(source, **options)
    assert lazy.chunks == source.chunks
    with sharing.watching() as axes:
        np.testing.assert_allclose(lazy.compute(), shared(y, **options), rtol=0, atol=1e-6)
    assert len(axes) == 2


def test_on_dask_most_of_a_stack_in_tiles_is_never_in_memory(monkeypatch, normal):
    monkeypatch.setattr("besovfit._dask.stacks.LARGEST", 100_000)
    y = (3 * normal(1200, 1200) + normal(12, 1200, 1200)).astype("f4")
    source = da.from_array(y, (6, 200, 200), name="stored").map_blocks(np.copy)
    lazy, waiting = bf.denoise(source, 1), []

    def count(_key, _result, _graph, state, _worker):
        made = (value for key, value in state["cache"].items() if key[0] != "stored")
        waiting.append(sum(map(dask.sizeof.sizeof, made)))

    with sharing.watching() as axes, dask.callbacks.Callback(posttask=count):
        lazy.sum().compute(scheduler="synchronous")
    assert axes
    assert max(waiting) < y.nbytes / 2


def test_on_dask_an_empty_member_beside_a_stack_stays_empty():
    y = np.stack([Y, np.nan * Y])
    result = shared(da.from_array(y, (1, 24, -1, -1)), 1, axes=(1, 2, 3))
    np.testing.assert_allclose(result, bf.denoise(y, 1, axes=(1, 2, 3)), rtol=0, atol=1e-6)


def test_the_revised_noise_is_the_same_on_dask_and_in_a_derivative():
    y = NOISES["a level for each"](np.random.default_rng(0))[0]
    noise, source = bf.estimate_noise(y), da.from_array(y, 30)
    assert noise.field.shape[0] == len(y)
    assert bf.estimate_noise(source) == noise
    expected = bf.derivative(y, (0, 1, 0), sigma=noise)
    for each in y, source:
        np.testing.assert_allclose(bf.derivative(each, (0, 1, 0)), expected, atol=1e-6)


@settings(max_examples=25)
@given(
    items=st.integers(10, 70),
    positions=st.lists(st.sampled_from([1, 2, 3, 7, 33, 90]), min_size=1, max_size=4).filter(
        lambda sides: 32 <= np.prod(sides) <= 9000
    ),
    missing=st.sampled_from([0, 0.3, 0.97]),
    dtype=st.sampled_from(["f4", "f8", "c8"]),
)
def test_any_shape_keeps_its_samples_and_loses_noise(items, positions, missing, dtype):
    clean = mixture(items, *positions, rank=1)
    gaps = np.random.default_rng(0).random(clean.shape) < missing
    y = np.where(gaps, np.nan, noisy(clean)).astype(dtype)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(trial, "wins", lambda *_: True)
        result = shared(y, 1, channel_axis=0)
    np.testing.assert_array_equal(np.isfinite(result), ~gaps)
    assert rms(np.abs(result - clean)[~gaps]) < (0.6 if missing < 0.9 else 3)


@settings(max_examples=300)
@given(
    members=st.sampled_from([(1, 10), (3, 41), (1, 5000), (12, 1), (100_000, 1)]),
    positions=st.lists(st.integers(2, 300) | st.integers(2, 5000), min_size=1, max_size=5),
)
def test_patches_cover_the_stack_and_meet_only_their_neighbours(members, positions):
    for length, size, starts in zip(*patches.patches_of((*members, *positions), 1), strict=True):
        assert (starts[0], starts[-1] + size) == (0, length)
        assert all(0 < step <= size for step in np.diff(starts))
        assert all(
            later - earlier >= size for earlier, later in zip(starts, starts[2:], strict=False)
        )
