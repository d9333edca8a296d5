"""A DataFrame's sigma and types, and the types of pandas' coordinates."""

import datetime
import zoneinfo

import numpy as np
import pandas as pd
import pytest

import besovfit as bf

ROW = np.arange(200)


@pytest.fixture
def frame(normal):
    return pd.DataFrame({"a": np.sin(ROW / 30) + 0.1 * normal(200), "b": normal(200)})


def test_sigma_by_column(frame):
    found = bf.denoise(frame, {"b": 0.3})
    np.testing.assert_allclose(found.a, bf.denoise(frame.a))
    np.testing.assert_allclose(found.b, bf.denoise(frame.b, 0.3))
    bars = pd.Series(0.5 + ROW / 200)
    found = bf.denoise(frame, {"a": bf.Noise(0.2), "b": bars[::-1]})
    np.testing.assert_allclose(found.a, bf.denoise(frame.a, 0.2))
    np.testing.assert_allclose(found.b, bf.denoise(frame.b, bars))
    np.testing.assert_allclose(bf.denoise(frame, bars.to_frame("b")).b, found.b)


@pytest.mark.parametrize("kind", [dict, pd.Series])
def test_a_misspelt_name_in_sigma_is_refused(frame, kind):
    with pytest.raises(ValueError, match=r"sigma names 'B'.*a, b"):
        bf.denoise(frame, kind({"a": 1, "b": 1, "B": 1}))


@pytest.mark.filterwarnings("ignore:besovfit passed through")
def test_an_estimate_of_the_noise_can_be_passed_back(frame):
    frame = frame.assign(valve=ROW % 2, time=ROW / 2)
    pd.testing.assert_frame_equal(bf.denoise(frame, bf.estimate_noise(frame)), bf.denoise(frame))


def test_types_that_are_no_measurements_are_kept(frame):
    kept = pd.DataFrame(
        {
            "open": ROW % 3 == 0,
            "grade": pd.Categorical(ROW**2 % 11),
            "valve": pd.array([None, *ROW[1:] % 2], "Int8"),
        }
    )
    with pytest.warns(UserWarning, match=r"open \(flags\), grade \(labels\), valve \(codes\)"):
        found = bf.denoise(frame.join(kept))
    pd.testing.assert_frame_equal(found, bf.denoise(frame).join(kept))


def test_a_frame_that_is_smoothed_across_is_a_matrix():
    image = np.random.default_rng(0).poisson(0.3, (40, 40))
    np.testing.assert_array_equal(bf.denoise(pd.DataFrame(image), axes=(0, 1)), bf.denoise(image))


# Summer time begins in the middle.
HOURS = pd.date_range("2024-03-29", periods=100, freq="h", tz="Europe/Paris")
SECONDS = 3600 * np.arange(100)


@pytest.mark.parametrize(
    ("values", "dtype"),
    [
        (HOURS, None),
        (HOURS, object),
        (HOURS, "timestamp[us, tz=Europe/Paris][pyarrow]"),
        (HOURS.tz_convert(None), "timestamp[s][pyarrow]"),
        (HOURS.tz_convert(None).to_period(), None),
        (HOURS - HOURS[0], "duration[ms][pyarrow]"),
        (HOURS - HOURS[0], object),
        (SECONDS, "int64[pyarrow]"),
        (SECONDS, "Int32"),
        (SECONDS, "Float64"),
        (SECONDS, object),
    ],
)
def test_coordinates_of_every_type(values, dtype):
    column = pd.Series(values).astype(dtype or values.dtype)
    line = pd.Series(2.0 * SECONDS, dtype="double[pyarrow]")
    index = pd.Index(column, dtype=column.dtype)
    np.testing.assert_allclose(bf.derivative(line.set_axis(index)), 2)
    np.testing.assert_allclose(bf.derivative(line.set_axis(index).to_frame()), 2)
    np.testing.assert_allclose(bf.derivative(line, 1, column), 2)
    is_lost = np.arange(100) % 50 == 0
    found = bf.derivative(line, 1, column.mask(is_lost))
    np.testing.assert_allclose(found, np.where(is_lost, np.nan, 2))


def test_python_datetimes_count_through_summer_time():
    zone = zoneinfo.ZoneInfo("Europe/Paris")
    times = [datetime.datetime.fromtimestamp(hour.timestamp(), zone) for hour in HOURS]
    np.testing.assert_allclose(bf.derivative(2.0 * SECONDS, 1, times), 2)


def test_one_series_of_a_multiindex_follows_its_times():
    index = pd.MultiIndex.from_product([["Oslo"], HOURS])
    np.testing.assert_allclose(bf.derivative(pd.Series(2.0 * SECONDS, index)), 2)


def test_out_gets_every_numeric_column_or_nothing(normal):
    frame = pd.DataFrame({"a": normal(300), "note": "x", "b": normal(300), "on": normal(300) > 0})
    frame["on"], out = frame.on.astype(int), np.zeros((300, 3))
    with pytest.warns(UserWarning, match="on"), pytest.raises(ValueError, match="infinite"):
        bf.denoise(frame.assign(b=frame.b.where(frame.index < 299, np.inf)), {"a": 1}, out=out)
    assert not out.any()
    with pytest.warns(UserWarning, match="on"):
        result = bf.denoise(frame, {"a": 1}, out=out)
    np.testing.assert_array_equal(out, result[["a", "b", "on"]])
    np.testing.assert_array_equal(out[:, 0], bf.denoise(frame.a, 1))


def test_a_column_of_dates_that_would_matter_is_pointed_out(normal):
    frame = pd.DataFrame({"day": pd.date_range("2020", periods=200), "level": normal(200)})
    assert bf.denoise(frame).level.std() < 0.3  # even dates would change nothing
    with pytest.warns(UserWarning, match=r"day \(times\).*its name as spacing"):
        bf.derivative(frame)
    with pytest.warns(UserWarning, match=r"day \(times\).*its name as spacing"):
        bf.denoise(frame.drop(range(50, 90)).reset_index(drop=True))
