"""`fit` without a model: a sparse spline through the result of `denoise`, at any coordinates."""

import pickle

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.interpolate import make_interp_spline
from support import STEP, T, grid_points, rms, scene, shapes

import besovfit as bf
from besovfit._fit import blocks


def runge(shape):
    return 1 / (1 + 25 * ((2 * grid_points(shape) - 1) ** 2).sum(axis=-1))


def random_sites(n, seed=0):
    return np.random.default_rng(seed).random(n)


@given(shapes(most_samples=2000), st.integers(1, 8))
def test_without_noise_it_passes_through_the_samples(shape, order):
    y = scene(shape)
    f = bf.fit(y, 0, order=order, spacing=[1 / n for n in shape])
    assert_allclose(f.grid(), y, atol=1e-11)
    assert_allclose(f(grid_points(shape)).reshape(shape), y, atol=1e-9)


@given(shapes(5, 500), st.integers(1, 5), st.integers(0, 999))
def test_and_so_it_does_at_any_sites_and_round_any_axes(shape, order, seed):
    rng = np.random.default_rng(seed)
    spacing = [rng.random(n) if n > 2 and rng.random() < 0.5 else 1 for n in shape]
    periodic = [axis for axis in range(len(shape)) if rng.random() < 0.3]
    y = 1.0 * (rng.random(shape) < 0.1)
    assert_allclose(
        bf.fit(y, 0, order=order, spacing=spacing, periodic=periodic).grid(), y, atol=1e-7
    )


@pytest.mark.parametrize("order", [1, 2, 3, 4, 6])
@pytest.mark.parametrize("extra", [0, 1, 5])
def test_converges_like_h_to_the_order(order, extra):
    def error(n):
        x = np.linspace(0, 1, 4001)
        return np.abs(bf.fit(np.sin(9 * np.arange(n) / n), 0, order=order)(x) - np.sin(9 * x)).max()

    assert error(256 + extra) < error(64 + extra) * 4.0**-order * 1.6


@pytest.mark.parametrize("order", [2, 4, 6, 8])
def test_away_from_the_ends_it_is_the_interpolating_spline(order, normal):
    x, y = np.linspace(80, 220, 3000), normal(300)
    expected = make_interp_spline(range(300), y, order - 1)
    f = bf.fit(y, 0, order=order, spacing=1)
    for nu in range(min(order - 1, 3)):
        assert_allclose(f(x, nu), expected(x, nu), atol=1e-9)
    assert f.integral((80, 220)) == pytest.approx(expected.integrate(80, 220))


@pytest.mark.parametrize(
    "clean", [STEP, runge((1000,)), scene((150, 130), 0) / 5, scene((30, 40, 50), 0) / 5]
)
def test_is_as_good_as_denoise(clean, normal):
    draws = clean + 0.1 * normal(4, *clean.shape)
    errors = [[bf.fit(y).grid() - clean, bf.denoise(y) - clean] for y in draws]
    ours, theirs = map(rms, np.swapaxes(errors, 0, 1))
    assert ours < 1.05 * theirs


@pytest.mark.parametrize(("shape", "most"), [((1024,), 80), ((2**18,), 200), ((512, 512), 1500)])
def test_smooth_data_keep_few_coefficients(shape, most, normal):
    f = bf.fit(runge(shape) + 0.1 * normal(*shape))
    assert f.sigma == pytest.approx(0.1, rel=0.1)
    assert f.n_coefficients < most


def test_values_and_derivatives_have_no_jumps(normal):
    f = bf.fit(STEP + 0.1 * normal(1000))
    edges = np.unique(f.cells())[1:-1]
    for nu in range(3):
        before, after = f(edges - 1e-12, nu), f(edges + 1e-12, nu)
        assert_allclose(before, after, atol=1e-7 * np.abs(after).max())


def test_cells_tile_the_box_and_refine_at_the_jump(normal):
    cells = np.sort(bf.fit(STEP + 0.01 * normal(1000), 0.01).cells()[:, 0], axis=0)
    assert_allclose(cells[1:, 0], cells[:-1, 1])
    widths = np.diff(cells)[:, 0]
    assert widths[cells[:, 1].searchsorted(0.3995)] < 0.002 < 0.02 < widths[-1]
    sides = np.diff(bf.fit(scene((150, 9)), spacing=1).cells())
    assert sides.prod(axis=1).sum() == 150 * 9


def test_the_levels_add_up_to_the_estimate(normal):
    f, x = bf.fit(STEP[::4][:128] + 0.01 * normal(128)), random_sites(50)
    total = 0
    for level in range(len(f.thresholds)):
        coefficients = f.coefficients(level)
        cell, within = np.divmod(x * len(coefficients), 1)
        terms = np.polynomial.legendre.legvander(2 * within - 1, f.order - 1)
        total += (coefficients[cell.astype(int)] * terms) @ np.sqrt(2 * f.terms[:, 0] + 1)
    assert_allclose(total, f(x), atol=1e-12)


def test_gaps_are_filled_as_by_denoise(normal):
    y = np.ma.array(scene((90, 70)), mask=normal(90, 70) > 0.5)
    assert rms(bf.fit(y, 1).grid() - bf.denoise(y, 1, fill=True)) < 0.15


def test_each_sample_is_followed_as_closely_as_its_sigma_says(normal):
    sigma, clean = np.where(T < 0.5, 1e-4, 1), np.sin(6 * T) + 0.01 * np.sin(300 * T)
    misses = bf.fit(clean + sigma * normal(1000), sigma).grid() - clean
    assert rms(misses[:480]) < 1e-4
    assert rms(misses[520:]) < 0.25


@pytest.mark.parametrize(
    "x", [random_sites(600), np.arange(600) % 75 / 74, np.geomspace(1, 1e-6, 600)]
)
def test_any_coordinates_come_back_in_their_order(x, normal):
    f = bf.fit(np.sin(6 * x) + 0.05 * normal(600), spacing=x)
    assert_allclose(f.bounds, [[x.min(), x.max()]], atol=1e-12)
    assert_allclose(f.grid(), f(x), atol=1e-9)
    between = np.linspace(x.min(), x.max(), 1000)
    assert rms(f(between) - np.sin(6 * between)) < 0.02


@pytest.mark.parametrize("model", [None, bf.Besov(3.5, 2)])
def test_with_coordinates_the_box_ends_at_the_last(model):
    x = np.linspace(2, 3, 41)
    f = bf.fit(pd.Series(x**2, x), 0, model=model)
    assert_allclose(f.bounds, [[2, 3]])
    assert f.integral() == pytest.approx(19 / 3)
    assert_allclose(bf.fit(x**2, 0, model=model, spacing=0.025, origin=2).bounds, [[2, 3.025]])


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
def test_dates_go_in_and_stay_through_a_file(zone, tmp_path):
    months = pd.date_range("2001-01-01", periods=60, freq="MS", tz=zone)
    days = np.asarray((months - months[0]).days)
    bf.fit(pd.Series(3.0 * days, months)).save(tmp_path / "f.npz")
    f, second = bf.load(tmp_path / "f.npz"), pd.Timestamp("2001-01-02", tz=zone)
    assert_allclose(f(months), 3 * days, atol=1e-6)
    assert f(second, 1) * 86400 == pytest.approx(3)
    assert f.integral((months[0], second)) == pytest.approx(1.5 * 86400)


def test_a_periodic_estimate_goes_round(normal):
    x = np.arange(100) / 100
    f = bf.fit(np.sin(2 * np.pi * x) + 0.1 * normal(100), periodic=True)
    for nu in range(3):
        assert_allclose(f([-1e-12, 2.3], nu), f([1e-12, 0.3], nu), atol=1e-7)
    assert f.integral((0.4, 3.4)) == pytest.approx(3 * f.integral())


def test_the_paper_has_no_uneven_or_periodic_estimator():
    for options in {"spacing": T**2}, {"periodic": True}:
        with pytest.raises(ValueError, match="leave out model"):
            bf.fit(STEP, model=bf.Besov(2, 2), **options)


@pytest.mark.parametrize("periodic", [False, True])
@pytest.mark.parametrize("is_even", [False, True])
def test_blocks_give_what_the_whole_gives(is_even, periodic, monkeypatch):
    y = scene((40_000,))
    options = {
        "spacing": 1 if is_even else np.cumsum(1 + random_sites(40_000)),
        "periodic": periodic,
    }
    monkeypatch.setattr(blocks, "MOST_UNEVEN_SITES", 10**6)
    whole = bf.fit(y, 1, **options).grid()
    monkeypatch.undo()
    monkeypatch.setattr(blocks, "USUAL_BLOCK", 10_000)
    for data in y, da.from_array(y, 7001):
        assert_allclose(bf.fit(data, 1, **options).grid(), whole, atol=1e-3)


def test_uneven_and_periodic_axes_survive_saving(tmp_path):
    f = bf.fit(scene((130, 40)), spacing=[random_sites(130), -2], periodic=1)
    f.save(tmp_path / "f.npz")
    for copy in bf.load(tmp_path / "f.npz"), pickle.loads(pickle.dumps(f)):
        assert_array_equal(copy.grid(), f.grid())
        assert (repr(copy), copy([0.5, 999], (1, 1))) == (repr(f), f([0.5, 999], (1, 1)))


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("breaks0", lambda breaks: breaks[::-1], "out of order"),
        ("breaks0", lambda breaks: breaks[1:], "are not"),
        ("sites0", lambda sites: 2 * sites, "outside its box"),
        ("header", lambda text: str(text).replace('"knots": [[6', '"knots": [[7'), "its order"),
    ],
)
def test_damaged_knots_are_refused(name, damage, message, tmp_path):
    state = bf.fit(STEP, 0.1, spacing=T**2).__getstate__()
    np.savez(tmp_path / "f.npz", **state | {name: damage(state[name])})
    with pytest.raises(ValueError, match=message):
        bf.load(tmp_path / "f.npz")
