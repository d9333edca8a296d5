"""An x that is a column, or repeats, or is out of order: one series passes, several do not."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from commands import refused, run

import besovfit as bf

pytestmark = pytest.mark.usefixtures("in_tmp_path")

GENERATOR = np.random.default_rng(0)
ROW, SHUFFLED = np.arange(240), GENERATOR.permutation(240)
NOISE = 0.1 * GENERATOR.standard_normal(240)
T = np.sort(GENERATOR.uniform(0, 6, 240))
Y = np.sin(T) + NOISE


def close(found, wanted):
    np.testing.assert_allclose(found, wanted, atol=1e-6)


def through_file(frame, words=""):
    frame.to_csv("in.csv", index=False)
    summary = run(f"denoise in.csv out.csv --force {words}")
    return pd.read_csv("out.csv"), summary


@pytest.mark.parametrize("x", [T, pd.Timestamp("2024") + pd.to_timedelta(T, "s")])
def test_x_may_be_a_column_a_level_or_a_series(x):
    frame = pd.DataFrame({"volts": x, "y": Y}).iloc[SHUFFLED].reset_index(drop=True)
    wanted = bf.derivative(frame.y.to_numpy(), 1, frame.volts.to_numpy())
    for spacing in "volts", {"index": "volts"}, frame.volts, frame.volts[::-1]:
        found = bf.derivative(frame, 1, spacing)
        pd.testing.assert_series_equal(found.volts, frame.volts)
        close(found.y, wanted)
    close(bf.derivative(frame.y, 1, frame.volts[::-1]), wanted)
    close(bf.derivative(frame.set_index("volts", append=True).y, 1, "volts"), wanted)
    noise = bf.estimate_noise(frame, spacing="volts")
    close(bf.denoise(frame, noise, spacing="volts").y, bf.denoise(frame, spacing="volts").y)
    for sigma in [0.1], [7, 0.1][frame.volts.dtype.kind == "M" :], {"y": 0.1}:
        found = bf.denoise(frame, sigma, spacing="volts").y
        close(found, bf.denoise(frame.y, 0.1, spacing=frame.volts))


def test_fit_takes_a_frame_of_x_and_one_measurement():
    frame = pd.DataFrame({"t": np.where(ROW == 9, np.nan, T), "y": Y, "y_err": 0.1 + T / 100})
    with pytest.raises(ValueError, match="name that as spacing"):
        bf.fit(frame)
    x, y, bars = frame.dropna().to_numpy().T
    close(bf.fit(frame, frame.y_err, spacing="t")(x), bf.fit(y, bars, spacing=x)(x))


@pytest.mark.parametrize(
    ("spacing", "cause"),
    [("time", "no column or index level of y: t, y, note"), ("note", "240 numbers or times")],
)
def test_a_wrong_name_for_x_is_refused(spacing, cause):
    with pytest.raises(ValueError, match=cause):
        bf.denoise(pd.DataFrame({"t": T, "y": Y, "note": "a"}), spacing=spacing)


def test_rows_without_x_stay_and_have_no_derivative():
    lost, bars = ROW % 50 == 0, 0.1 + T / 100
    frame = pd.DataFrame({"t": np.where(lost, np.nan, T), "y": Y})
    found = bf.denoise(frame, {"y": bars}, spacing="t").y
    close(found[~lost], bf.denoise(Y[~lost], bars[~lost], spacing=T[~lost]))
    np.testing.assert_array_equal(found[lost], Y[lost])
    wanted = np.full(240, np.nan)
    wanted[~lost] = bf.derivative(Y[~lost], 1, T[~lost])
    close(bf.derivative(frame, 1, "t").y, wanted)
    close(bf.derivative(frame.set_index("t").y), wanted)
    close(through_file(frame, "--derivative")[0].y, wanted)


def test_xarray_takes_the_name_of_a_coordinate():
    depth = "obs", T[SHUFFLED], {"units": "m"}
    data = xr.Dataset({"heat": ("obs", Y[SHUFFLED], {"units": "K"}), "z": depth})
    for y, spacing in (data, "z"), (data.set_coords("z"), {"obs": "z"}), (data[["heat"]], data.z):
        found = bf.derivative(y, 1, spacing).heat
        close(found, bf.derivative(Y, 1, T)[SHUFFLED])
        assert found.units == "K (m)^-1"
    xr.testing.assert_identical(bf.denoise(data, spacing="z").z, data.z)
    with pytest.raises(ValueError, match="spacing names 'z'"):
        bf.denoise(data.heat, spacing="z")


SIX = np.linspace(0, 6, 60)
SWEEP = np.concatenate([np.linspace(0, 6, 120), np.linspace(6, 0, 120)])
ONE_SERIES = {
    "shuffled": T[SHUFFLED],
    "replicates": np.repeat(SIX, 4),
    "shuffled replicates": np.repeat(SIX, 4)[SHUFFLED],
    "shuffled pairs": np.repeat(T[::2], 2)[SHUFFLED],
    "scans that agree": np.tile(SIX, 4),
    "a sweep without hysteresis": SWEEP,
    "one repeated time": np.where(ROW == 100, 99, ROW) / 40,
    "halves swapped": np.roll(T, 100),
}


@pytest.mark.parametrize("name", ONE_SERIES)
@pytest.mark.parametrize("title", ["t", "dose"])
def test_one_series_goes_through_in_any_order(name, title):
    x = ONE_SERIES[name]
    frame = pd.DataFrame({title: x, "y": np.sin(x) + NOISE})
    wanted = bf.denoise(frame.y.to_numpy(), spacing=x)
    close(bf.denoise(frame, spacing=title).y, wanted)
    close(bf.denoise(pd.Series(frame.y.to_numpy(), x)), wanted)
    close(bf.denoise(frame.set_index(title).to_xarray()).y, wanted)
    is_found = title == "t" or name not in ("a sweep without hysteresis", "halves swapped")
    close(through_file(frame, "" if is_found else "--x dose")[0].y, wanted)


def test_a_noisy_x_and_the_stages_of_a_run_are_one_series():
    volts = np.round(3 + ROW / 240 + 0.1 * NOISE, 2)
    cell = pd.DataFrame({"volts": volts, "charge": ROW / 7})
    close(bf.denoise(cell, spacing="volts").charge, bf.denoise(ROW / 7, spacing=volts))
    time = ROW - ROW // 60  # written twice where the stage changes
    log = pd.DataFrame({"time": time, "part": np.array(list("pqpq"))[ROW // 60], "y": Y})
    close(bf.denoise(log, spacing="time").y, bf.denoise(Y, spacing=time))


SEVERAL = {
    "runs whose clock starts again": (np.tile(SIX, 4), np.cos(ROW // 60), "turns back"),
    "a short run first": (np.where(ROW < 22, ROW, ROW - 22) / 40, ROW < 22, "turns back"),
    "hysteresis": (SWEEP, 0.5 * np.sin(ROW * np.pi / 120), "turns back"),
    "a slow clock": (ROW // 20 * 1.0, np.sin(ROW / 3), "repeats"),
    "two series in turn": (ROW // 2 / 20, ROW % 2, "repeats"),
}


@pytest.mark.parametrize("name", SEVERAL)
def test_rows_that_are_no_function_of_x_are_not_pooled(name):
    x, apart, cause = SEVERAL[name]
    frame = pd.DataFrame({"t": x, "y": np.sin(x) + apart + NOISE})
    field = frame.set_index("t").to_xarray()
    for y, spacing in (frame, "t"), (frame.set_index("t").y, None), (field.chunk(100), None):
        with pytest.raises(ValueError, match=f"'t', {cause}"):
            bf.denoise(y, spacing=spacing)
    frame.to_csv("in.csv", index=False)
    field.to_netcdf("in.nc")
    assert f"{cause} on line" in refused("denoise in.csv out.csv")
    assert f"{cause} at index" in refused("denoise in.nc out.nc")
    close(through_file(frame, "--even")[0].y, bf.denoise(frame.y.to_numpy()))


@pytest.mark.parametrize("order", [ROW, SHUFFLED], ids=["in order", "shuffled"])
@pytest.mark.parametrize(
    ("key", "labels", "replicates", "apart"),
    [
        ("station", [101, 205], 1, 0),
        ("band", ["g", "r"], 1, 0),
        ("lat", [50.5, 51.5], 1, 0),
        ("drug", ["a", "b"], 4, 0),
        ("condition", ["control", "treated"], 4, 0.3),
        ("dosed", [0, 1], 4, 0.3),
    ],
)
def test_repeated_x_beside_a_column_that_groups_the_rows(order, key, labels, replicates, apart):
    group, t = ROW // replicates % 2, ROW // (2 * replicates) / 10
    columns = {"t": t, key: np.array(labels)[group], "y": np.sin(t) + apart * group + NOISE}
    frame = pd.DataFrame(columns).iloc[order]
    field = frame.set_index("t").to_xarray().set_coords(key)
    for y, spacing in (frame, "t"), (frame.set_index("t"), None), (field, None):
        with pytest.raises(ValueError, match=f"2 series, one for each '{key}'"):
            bf.denoise(y, spacing=spacing)
    frame.to_csv("in.csv", index=False)
    assert f"one for each '{key}'" in refused("denoise in.csv out.csv")


@pytest.mark.parametrize(("key", "labels"), [("condition", ["a", "b"]), ("dosed", [0, 1])])
def test_records_with_times_of_their_own_are_not_merged(key, labels):
    frame = pd.DataFrame({"t": T, key: np.array(labels)[SHUFFLED % 2], "y": Y + SHUFFLED % 2})
    for rows in ROW, SHUFFLED, np.argsort(SHUFFLED % 2, kind="stable"):
        with pytest.raises(ValueError, match=f"one for each '{key}'"):
            bf.denoise(frame.iloc[rows], spacing="t")


def test_an_x_that_is_a_label_or_half_of_the_date_is_refused():
    frame = pd.DataFrame({"year": 2000 + ROW // 12, "month": ROW % 12 + 1, "y": NOISE})
    with pytest.raises(ValueError, match="one for each 'year'"):
        bf.denoise(frame.set_index("year"))
    frame.to_csv("in.csv", index=False)
    assert "one for each 'year'" in refused("denoise in.csv out.csv")
    with pytest.raises(ValueError, match="one for each 'station'"):
        bf.denoise(pd.Series(NOISE, pd.Index(ROW // 80, name="station")))


def test_an_index_that_sorting_left_is_no_x_and_one_that_shuffling_left_is():
    wanted, series = bf.denoise(Y), pd.Series(Y)
    close(bf.denoise(series.iloc[SHUFFLED]), wanted[SHUFFLED])
    close(bf.denoise(series.set_axis(SHUFFLED)), wanted)
    close(bf.denoise(series.set_axis(0 * ROW)), wanted)
    days = pd.date_range("2024", periods=240)
    for index in SHUFFLED, ROW % 100:
        close(bf.denoise(pd.DataFrame({"day": days, "y": NOISE}, index)).y, bf.denoise(NOISE))
    stations = xr.DataArray(Y, {"station": 1000 + 7 * SHUFFLED})
    close(bf.denoise(stations, axes="station"), wanted)
