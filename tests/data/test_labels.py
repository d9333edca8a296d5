import numpy as np
import pandas as pd
import pytest
import xarray as xr
from support import STEP, T, rms, scene

import besovfit as bf


@pytest.fixture
def field():
    coords = {
        "time": pd.date_range("2020", periods=3),
        "y": np.linspace(9, 0, 40),
        "x": np.arange(60) / 2,
    }
    return xr.DataArray(scene((3, 40, 60)), coords, name="height", attrs={"units": "m"})


def test_xarray_comes_back_as_it_went_in(field):
    expected = field.copy(data=bf.denoise(field.values, axes=(1, 2)))
    xr.testing.assert_identical(bf.denoise(field, axes=("y", "x")), expected)
    dataset = xr.Dataset({"height": field, "name": ("time", list("abc"))}, attrs={"by": "us"})
    xr.testing.assert_identical(
        bf.denoise(dataset, axes=("y", "x")), dataset.assign(height=expected)
    )


def test_derivatives_follow_the_coordinates(field):
    plane = field * 0 + 3 * field.x - 2 * field.y + np.arange(3.0)[:, None, None] * 86400
    np.testing.assert_allclose(bf.derivative(plane, {"y": 1}, axes=("y", "x")), -2)
    np.testing.assert_allclose(bf.derivative(plane, (1, 0), axes=("x", "y")), 3)
    np.testing.assert_allclose(bf.derivative(plane, 1, axes="time"), 1)
    assert bf.fit(plane[0])([4.2, 7.7]) == pytest.approx(3 * 7.7 - 2 * 4.2)


def test_sigma_is_matched_by_dimension_name(field):
    sigma = xr.DataArray([0, 1, 0], {"time": field.time})
    result = bf.denoise(field.T, sigma, axes=("y", "x")).T
    np.testing.assert_array_equal((result == field).all(["y", "x"]), [True, False, True])


def test_a_frame_is_smoothed_down_its_numeric_columns(normal):
    counts = pd.array(np.rint(50 + 5 * normal(1000)), "Int64")
    frame = pd.DataFrame({"a": STEP + normal(1000), "note": "x", "b": counts}, T)
    frame.iloc[5, 2] = pd.NA
    result = bf.denoise(frame)
    assert list(result.columns) == ["a", "note", "b"]
    pd.testing.assert_series_equal(result["note"], frame["note"])
    pd.testing.assert_series_equal(result["a"], bf.denoise(frame["a"]))
    assert list(np.flatnonzero(result["b"].isna())) == [5]


def test_missing_days_are_gaps(normal):
    days = pd.date_range("2020", periods=1000, tz="Europe/Paris")
    series = pd.Series(10 * T + 0.1 * normal(1000), days).drop(days[400:500])
    result = bf.denoise(series)
    assert result.index.equals(series.index)
    assert rms(result - np.delete(10 * T, np.s_[400:500])) < 0.015
    assert bf.derivative(series).mean() * 86400 == pytest.approx(10 / 999, rel=0.03)


def test_months_count_by_their_lengths():
    months = pd.date_range("2000", periods=240, freq="MS")
    series = pd.Series((months - months[0]).total_seconds(), months)
    np.testing.assert_allclose(bf.derivative(series, sigma=86400), 1, rtol=0.03)


def test_a_dataset_loses_nothing_in_silence(field):
    dataset = xr.Dataset({"a": field, "b": field * np.nan})
    for options, message in (
        ({"out": np.empty(field.shape)}, "out holds one array"),
        ({"channel_axis": "colour"}, "channel_axis"),
        ({"sigma": {"a": 1}}, "variable 'b'.*all NaN"),
    ):
        with pytest.raises(ValueError, match=message):
            bf.denoise(dataset, **options)


def test_steps_in_other_forms(field):
    line = np.arange(50.0)
    nanoseconds = 1_700_000_000 * 10**9 + 100 * np.arange(50)
    for spacing, step in (
        (field.x[1] - field.x[0], 0.5),
        (np.timedelta64(2, "m"), 120),
        (nanoseconds, 100),
    ):
        np.testing.assert_allclose(bf.derivative(line, 1, spacing), 1 / step)
