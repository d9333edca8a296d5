"""`fit_scattered`: values at any points."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.interpolate import RBFInterpolator, make_smoothing_spline
from support import polynomial, rms

import besovfit as bf


def sites(m, d, seed=0):
    return np.random.default_rng(seed).random((m, d))


def wave(points):
    return np.sin(5 * points[:, 0]) * np.cos(3 * points[:, 1:].sum(axis=1))


def fault(points):
    return wave(points) + 2 * (points[:, 0] > 0.3 + 0.3 * points[:, -1] ** 2)


def error(f, truth):
    points = 0.05 + 0.9 * sites(2000, len(f.shape), seed=1)
    return rms(f(points).ravel() - truth(points))


POINTS = sites(1000, 2)
VALUES = wave(POINTS) + 0.1 * np.random.default_rng(2).standard_normal(1000)


@pytest.mark.parametrize("truth", [wave, fault])
@pytest.mark.parametrize("d", [1, 2, 3])
def test_is_no_worse_than_splines(d, truth, normal):
    points = np.sort(sites(800, 1), axis=0) if d == 1 else sites(800, d)
    values = truth(points) + 0.1 * normal(800)
    f, targets = bf.fit_scattered(points, values), 0.05 + 0.9 * sites(2000, d, seed=1)
    if d == 1:
        peers = [make_smoothing_spline(800 * points[:, 0], values)(800 * targets[:, 0])]
    else:
        peers = [RBFInterpolator(points, values, smoothing=s)(targets) for s in (0.01, 0.1, 1)]
    assert error(f, truth) < 1.05 * min(rms(each - truth(targets)) for each in peers)
    assert f.sigma == pytest.approx(0.1, rel=0.25)


@given(st.integers(1, 3), st.integers(1, 150), st.booleans(), st.integers(0, 99))
def test_without_noise_it_passes_through_the_values(d, m, is_clustered, seed):
    points = sites(m, d, seed) ** (3 if is_clustered else 1)
    values = np.random.default_rng(seed).standard_normal(m)
    assert_allclose(bf.fit_scattered(points, values, 0)(points).ravel(), values, atol=1e-4)


@pytest.mark.parametrize("sigma", [None, 0, 0.1])
@pytest.mark.parametrize("d", [1, 2, 3])
def test_a_cubic_comes_back(d, sigma):
    points, exact = sites(300, d), polynomial((1,) * d, 4)
    assert error(bf.fit_scattered(points, exact(points), sigma), exact) < 1e-9


def test_order_threads_and_units_do_not_matter():
    expected = bf.fit_scattered(POINTS, VALUES, threads=1)(POINTS)
    assert_array_equal(bf.fit_scattered(POINTS[::-1], VALUES[::-1], threads=3)(POINTS), expected)
    moved = POINTS * [1e6, 1e-4] + [5e8, 3]
    assert_allclose(bf.fit_scattered(moved, 1e-20 * VALUES)(moved), 1e-20 * expected, atol=1e-25)


@pytest.mark.parametrize("d", [1, 2, 3])
def test_far_from_the_sites_it_stays_near_their_range(d, normal):
    points = sites(400, d)
    points = points[np.abs(points[:, 0] - 0.5) > 0.25]
    values = 5 * points[:, 0] + np.sin(20 * points[:, -1]) + 0.01 * normal(len(points))
    found = bf.fit_scattered(points, values, bounds=[(-3, 9)] * d).grid(round(2e5 ** (1 / d)))
    assert np.abs(found - values.mean()).max() < np.ptp(values)


def test_detail_follows_the_density_of_the_sites(normal):
    def truth(points):
        bell = np.exp(-((points - 0.4) ** 2).sum(axis=1) / 1e-5)
        return wave(points) + bell * np.sin(2000 * points[:, 0])

    cluster = 0.4 + 0.002 * normal(5000, 2)
    points = np.vstack([POINTS[:300], cluster])
    f = bf.fit_scattered(points, truth(points) + 0.1 * normal(len(points)))
    assert rms(f(cluster) - truth(cluster)) < 0.03
    assert error(f, truth) < 0.04


def test_a_crowd_is_as_good_as_a_grid(normal):
    def truth(points):
        return np.sin(150 * points[:, 0] * points[:, 1]) + fault(points)

    points, grid = sites(500**2, 2), np.indices((500, 500)).reshape(2, -1).T / 499
    on_grid = bf.denoise(truth(grid).reshape(500, 500) + normal(500, 500)).ravel()
    f = bf.fit_scattered(points, truth(points) + normal(len(points)))
    assert rms(f(points) - truth(points)) < 1.25 * rms(on_grid - truth(grid))


def test_each_site_counts_by_its_sigma(normal):
    sigma = np.resize([0.02, 2], 1000)
    assert error(bf.fit_scattered(POINTS, wave(POINTS) + sigma * normal(1000), sigma), wave) < 0.01


@pytest.mark.parametrize("d", [1, 2])
def test_noise_that_changes_with_the_place_is_found(d, normal):
    points = sites(2000, d)
    sigma = 0.02 + 0.5 * points[:, 0] ** 2
    assert (
        error(bf.fit_scattered(points, wave(points) + sigma * normal(2000)), wave) < rms(sigma) / 4
    )


@pytest.mark.parametrize("repeats", [3, 12, 30, 500])
def test_repeats_show_the_noise(repeats, normal):
    points = POINTS[:60].repeat(repeats, axis=0)
    f = bf.fit_scattered(points, wave(points) + 0.1 * normal(len(points)))
    assert f.sigma == pytest.approx(0.1, rel=0.15)
    assert rms(f(points) - wave(points)) < 0.11 / np.sqrt(repeats)


def test_rows_that_are_there_twice_are_not_taken_for_free_of_noise():
    twice = bf.fit_scattered(np.vstack([POINTS, POINTS]), np.tile(VALUES, 2))
    assert_allclose(twice(POINTS), bf.fit_scattered(POINTS, VALUES)(POINTS), atol=1e-3)


def test_a_lone_spike_is_kept_and_stays_local():
    f = bf.fit_scattered(POINTS, VALUES + 50 * (np.arange(1000) == 0))
    misses = np.abs(f(POINTS) - wave(POINTS))
    assert misses[0] == pytest.approx(50, abs=0.7)
    assert misses[1:].max() < 0.5


def test_gaps_are_left_out():
    hidden = np.arange(1000) % 7 == 3
    expected = bf.fit_scattered(POINTS[~hidden], VALUES[~hidden], bounds=[(0, 1)] * 2)(POINTS)
    for values in np.where(hidden, np.nan, VALUES), np.ma.array(VALUES, mask=hidden):
        assert_allclose(bf.fit_scattered(POINTS, values, bounds=[(0, 1)] * 2)(POINTS), expected)


@pytest.mark.parametrize(
    ("values", "factor", "dtype"),
    [
        (VALUES.astype("f4"), 1, "f4"),
        ((1000 * VALUES).astype("i2"), 1000, "f8"),
        (VALUES[:, None], 1, "f8"),
        (VALUES * (1 - 1j), 1 - 1j, "c16"),
    ],
)
def test_any_type_of_value(values, factor, dtype):
    found = bf.fit_scattered(POINTS, values)(POINTS)
    assert found.dtype == dtype
    assert rms(found / factor - wave(POINTS)) < 0.025


def test_a_column_may_hold_dates():
    first, year = pd.Timestamp("2020-01-01"), pd.Timedelta(days=365)
    frame = pd.DataFrame({"time": first + year * POINTS[:, 0], "depth": POINTS[:, 1]})
    f = bf.fit_scattered(frame, pd.Series(VALUES))
    assert_allclose(f(frame), bf.fit_scattered(POINTS, VALUES)(POINTS), atol=1e-6)


@pytest.mark.parametrize(
    ("points", "values", "target", "expected"),
    [
        ([[1, 2]], [3], [1, 2], 3),
        ([0, 1], [3, 4], 0.5, 3.5),
        (np.ones(40), np.arange(40) % 2, 1, 0.5),
        (np.c_[0:20, np.full(20, 7)], np.arange(20), [2.5, 7], 2.5),
    ],
)
def test_sites_that_fill_no_box(points, values, target, expected):
    assert bf.fit_scattered(points, values)(target) == pytest.approx(expected, abs=0.01)


def test_the_estimate_is_a_whole_one(tmp_path):
    f, inner = bf.fit_scattered(POINTS, VALUES, bounds=[(0, 1), (0, 1)]), 0.1 + 0.8 * POINTS
    assert_allclose(f(inner, (1, 0)), (f(inner + np.array([1e-7, 0])) - f(inner)) / 1e-7, atol=1e-4)
    assert f.integral() == pytest.approx((1 - np.cos(5)) / 5 * np.sin(3) / 3, abs=0.01)
    assert np.diff(f.cells()).prod(axis=1).sum() == pytest.approx(1)
    f.save(tmp_path / "f.npz")
    for copy in bf.load(tmp_path / "f.npz"), pickle.loads(pickle.dumps(f)):
        assert_array_equal(copy(POINTS), f(POINTS))
    with pytest.raises(ValueError, match="must lie in the box"):
        f([0.5, 1.1])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"values": VALUES[:5]}, "one number for each of the 1000"),
        ({"points": POINTS.T}, "transpose"),
        ({"points": sites(1000, 4)}, "at most 3"),
        ({"points": np.where(POINTS < 0.01, np.nan, POINTS)}, "NaN or masked in rows"),
        ({"values": np.r_[np.inf, VALUES[1:]]}, "finite"),
        ({"values": np.r_[9.97e36, VALUES[1:]]}, "fill value"),
        ({"values": VALUES * np.nan}, "no site is observed"),
        ({"sigma": -1}, "not negative"),
        ({"sigma": np.ones(7)}, "one for each"),
        ({"bounds": [(0, 1), (0.5, 1)]}, "must hold all the points"),
    ],
)
def test_bad_input_is_named(changes, message):
    with pytest.raises(ValueError, match=message):
        bf.fit_scattered(**{"points": POINTS, "values": VALUES} | changes)


def test_a_crowd_does_not_blur_its_sites_at_a_large_jump(normal):
    points = sites(300_000, 2)
    clean = fault(points) + 0.01 * np.sin(300 * points[:, 0])
    f = bf.fit_scattered(points, clean + 0.01 * normal(len(points)))
    assert rms(f(points) - clean) < 0.005
