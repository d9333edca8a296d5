import math
import re

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from support import STEP, T, grid_points, polynomial, rms, scene, shapes

import besovfit as bf
from besovfit import reference


@given(shapes(6), st.integers(1, 8), st.sampled_from([0, 0.3, 3]), st.sampled_from([2, math.inf]))
def test_agrees_with_the_reference(shape, order, sigma, q):
    order = min(order, 4) if len(shape) > 4 else order
    y, model = scene(shape), bf.Besov(order - 0.3, math.inf, radius=2)
    f = bf.fit(y, sigma, model=model, q=q, spacing=1)
    np.testing.assert_allclose(
        f.grid(), reference.fit(y, sigma, model=model, q=q), rtol=0, atol=1e-10
    )


@pytest.mark.parametrize("shape", [(300_001,), (513, 700), (70, 65, 130), (3000, 5)])
def test_many_tiles_agree_with_the_reference_on_any_threads(shape):
    y = scene(shape)
    fits = [bf.fit(y, 1, model=bf.Besov(2.5, 2), threads=n) for n in (1, 2, 5)]
    np.testing.assert_allclose(
        fits[0].grid(), reference.fit(y, 1, model=fits[0].model), rtol=0, atol=1e-10
    )
    free = [bf.fit(y, threads=n).grid() for n in (1, 3)]
    assert all(np.array_equal(f.grid(), fits[0].grid()) for f in fits)
    assert np.array_equal(*free)


@given(shapes(4, 40_000), st.integers(1, 5), st.sampled_from([0, 100, 1e4]))
def test_float32_agrees_with_the_reference_to_its_rounding(shape, order, offset):
    y, model = (scene(shape) + offset).astype(np.float32), bf.Besov(order - 0.3, math.inf, radius=2)
    expected = reference.fit(y.astype(float), 1, model=model)
    error = np.abs(bf.fit(y, 1, model=model, spacing=1).grid() - expected)
    assert error.max() < 16 * np.spacing(np.abs(y).max())


@pytest.mark.parametrize("unit", [1e-36, 1, 1e33])
def test_float32_keeps_the_coefficients_of_float64_beside_a_bright_region(unit):
    y = scene((300, 400))
    y[:100, :100] += 1e4
    y, model = (unit * y).astype(np.float32), bf.Besov(2.5, 2, radius=1e3 * unit)
    single, double = (bf.fit(y.astype(kind), unit, model=model) for kind in (np.float32, float))
    assert single.n_coefficients == double.n_coefficients
    np.testing.assert_allclose(single.grid(), double.grid(), rtol=2e-7, atol=2e-5 * unit)


def test_coefficients_are_the_references(normal):
    y = normal(70, 9)
    f = bf.fit(y, 0, model=bf.Besov(1.5, 2))
    for level, dense in enumerate(reference.differences(y, 2)):
        by_cell = dense.reshape(-1, 2, dense.shape[1] // 2, 2).transpose(0, 2, 1, 3)
        np.testing.assert_allclose(f.coefficients(level), by_cell[:, :, *f.terms.T], atol=1e-12)


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-12), (np.float32, 1e-6)])
@pytest.mark.parametrize("model", [None, bf.Besov(5.5, 2)])
def test_reproduces_a_quintic(dtype, tolerance, model):
    y = polynomial((2**20,), 6)(grid_points((2**20,))).astype(dtype)
    f = bf.fit(y, 0.01, order=6, model=model)
    assert f.grid().dtype == dtype
    np.testing.assert_allclose(f.grid(), y, rtol=0, atol=tolerance)


def test_radius_is_the_seminorm_and_can_be_reused(normal):
    y = np.sin(6 * T) + 0.01 * normal(1000)
    f = bf.fit(y, 0.01, model=bf.Besov(1.5, 2))
    line = np.polyval(np.polyfit(T, np.sin(6 * T), 1), T)
    assert 1 <= f.model.radius / rms(np.sin(6 * T) - line) < 3
    assert np.array_equal(bf.fit(y, 0.01, model=f.model).grid(), f.grid())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": bf.Besov(1, 1)}, "s > d/p"),
        ({"model": bf.Besov(2, 1), "beta": 2}, r"d/2 < beta < sp/\(q - p\)"),
        ({"model": bf.Besov(2, 2), "beta": 0.5}, "d/2 < beta"),
        ({"model": bf.Besov(2, 1), "q": 9, "beta": 1}, "primary case"),
        ({"model": bf.Besov(2, 2), "order": 2}, "at least 3"),
        ({"model": bf.Besov(9, 2)}, "below 8"),
        ({"beta": 1}, "needs a model"),
        ({"q": 0.5}, "q >= 1"),
        ({"spacing": 0}, "spacing"),
        ({"origin": (0, 1)}, "origin"),
    ],
)
def test_bad_parameters_name_the_condition(options, message):
    with pytest.raises(ValueError, match=message):
        bf.fit(STEP, 0.1, **options)


def test_gaps_get_least_squares_on_what_was_observed(normal):
    y = normal(32, 32)
    y[normal(32, 32) > 0.8] = np.nan
    fitted = bf.fit(y, 0, model=bf.Besov(1.5, 2)).grid()
    design = np.c_[np.ones(16), np.indices((4, 4)).reshape(2, -1).T]
    for i, j in np.ndindex(8, 8):
        leaf = np.s_[4 * i : 4 * i + 4, 4 * j : 4 * j + 4]
        seen = ~np.isnan(y[leaf].ravel())
        expected = design @ np.linalg.lstsq(design[seen], y[leaf].ravel()[seen], rcond=None)[0]
        np.testing.assert_allclose(fitted[leaf].ravel(), expected, atol=1e-10)


@pytest.mark.parametrize("shape", [(999,), (70, 45), (20, 17, 33)])
def test_gaps_fall_back_on_the_parent(shape, normal):
    clean = polynomial(shape, 3)(grid_points(shape))
    hidden = (normal(*shape) > 0) | (grid_points(shape)[..., 0] < 0.3)
    y = np.ma.array(np.where(hidden, 1e30, clean), mask=hidden)
    np.testing.assert_allclose(bf.fit(y, 0, model=bf.Besov(2.5, 2)).grid(), clean, atol=1e-8)


def test_a_stated_origin_overrules_coordinates():
    series = pd.Series(STEP, 50 + np.arange(1000))
    assert bf.fit(series).bounds.tolist() == [[50, 1049]]
    assert bf.fit(series, origin=0).bounds.tolist() == [[0, 999]]


def test_stations_are_not_fitted_across():
    with pytest.raises(ValueError, match="select one"):
        bf.fit(xr.DataArray(scene((20, 100)), dims=("station", "time")))


def test_a_table_is_not_fitted_across_its_columns():
    frame = pd.DataFrame(scene((100, 20)))
    with pytest.raises(ValueError, match="20 columns"):
        bf.fit(frame)
    np.testing.assert_array_equal(bf.fit(frame[[3]]).grid(), bf.fit(frame[3]).grid())


@pytest.mark.parametrize(
    "y",
    [
        xr.DataArray(np.ones((64, 64, 3))),
        xr.DataArray(np.ones((2,) * 7)),
        pd.Series(STEP, np.cos(9 * T)),
    ],
)
def test_errors_advise_no_argument_that_fit_lacks(y):
    with pytest.raises(ValueError, match=r"spacing|at most|coordinates") as error:
        bf.fit(y)
    assert not re.search(r"channel_axis=|axes=|(of|them with) axes", str(error.value))
