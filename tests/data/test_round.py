"""What wraps round: longitudes as coordinates, and directions and phases as values."""

import dask
import numpy as np
import pandas as pd
import pytest
import tifffile
import xarray as xr
from commands import BOTH_WAYS, refused, run
from support import rms

import besovfit as bf

pytestmark = pytest.mark.usefixtures("in_tmp_path")

NOISE = np.random.default_rng(0).standard_normal((30, 72))
EAST = 5.0 * np.arange(72)
WIND = {"standard_name": "wind_from_direction", "units": "degree"}


def close(found, wanted, tolerance=1e-5):
    np.testing.assert_allclose(found, wanted, atol=tolerance)


def signed(degrees):
    return (degrees + 180) % 360 - 180


def globe(longitudes, name="lon", **attributes):
    values = np.sin(np.radians(3 * longitudes)) + 0.1 * NOISE[:, np.arange(len(longitudes)) % 72]
    return xr.DataArray(values, {name: (name, longitudes, attributes)}, ("lat", name), "heat")


@pytest.mark.parametrize(
    ("y", "step"),
    [
        (globe(EAST), 5),
        (globe(177.5 - EAST, "longitude"), -5),
        (globe(signed(EAST + 20), "x", units="degrees_east"), 5),
        (globe(np.float32(EAST + 0.1), "x", standard_name="longitude"), 5),
    ],
)
def test_a_full_circle_of_longitude_is_periodic(y, step):
    close(bf.derivative(y, (0, 1)), bf.derivative(y.values, (0, 1), (1, step), periodic=1))
    close(bf.denoise(y, periodic=()), bf.denoise(y.values))
    close(bf.denoise(y, periodic="lat"), bf.denoise(y.values, periodic=True))
    assert rms(bf.denoise(y).values - bf.denoise(y.values)) > 1e-4


def test_a_meridian_that_is_given_twice_has_one_result():
    y = globe(np.append(EAST, 360))
    slope = 3 * np.radians(np.cos(np.radians(3 * y.lon.values)))
    found = bf.derivative(y, (0, 1)).values
    close(found[:, 0], found[:, -1])
    assert rms(found - slope) < 1.3 * rms(bf.derivative(y[:, :-1], (0, 1)).values - slope[:-1])


@pytest.mark.parametrize("y", [globe(EAST[:-1]), globe(EAST, units="m"), globe(EAST, "x")])
def test_anything_else_is_not_periodic(y):
    close(bf.denoise(y), bf.denoise(y.values))


@pytest.mark.parametrize("wrapped", [signed(170 + EAST / 20), (350 + EAST / 20) % 360])
def test_longitudes_may_start_again_in_any_order(wrapped):
    wanted = bf.derivative(NOISE[0] + EAST, 1, 0.25)
    for order in np.arange(72), np.argsort(wrapped), np.random.default_rng(0).permutation(72):
        series = pd.Series(NOISE[0] + EAST, pd.Index(wrapped, name="lon")).iloc[order]
        close(bf.derivative(series), wanted[order], 1e-4)
        close(bf.derivative(series.to_xarray()), wanted[order], 1e-4)


def test_fit_closes_the_circle_unless_it_is_the_papers():
    y, model = globe(EAST)[0], bf.Besov(s=2, p=2)
    close(bf.fit(y)(EAST + 360), bf.fit(y)(EAST))
    close(bf.fit(y, model=model).grid(), bf.fit(y.values, model=model).grid())


def test_a_periodic_dimension_applies_to_the_variables_that_have_it():
    data = xr.Dataset({"a": ("phi", NOISE[0] + EAST), "b": ("t", NOISE[1] + EAST)})
    found = bf.denoise(data, periodic="phi")
    close(found.a, bf.denoise(data.a.values, periodic=True))
    close(found.b, bf.denoise(data.b.values))
    data.to_netcdf("in.nc")
    assert "phi periodic" in run("denoise in.nc out.nc --periodic phi")
    xr.testing.assert_allclose(xr.load_dataset("out.nc"), found)
    with pytest.raises(ValueError, match="periodic must be among"):
        bf.denoise(data, periodic="psi")
    assert "no axis 'psi'" in refused("denoise in.nc new.nc --periodic psi")


@BOTH_WAYS
def test_the_command_finds_the_circle_or_is_told(how):
    y = globe(EAST)
    y.to_netcdf("in.nc")
    np.save("in.npy", y.values)
    in_degrees = 1, 1, 0, 2, 1024, 0, 1, 2, 2054, 0, 1, 9102
    tags = [(33550, "d", 3, (5, 5, 0), True), (34735, "H", 12, in_degrees, True)]
    tifffile.imwrite("in.tif", y.values, extratags=tags)
    assert "lon periodic" in run(f"denoise in.nc out.nc {how}")
    run(f"denoise in.tif out.tif {how}")
    for found in xr.load_dataarray("out.nc"), tifffile.imread("out.tif"):
        close(found, bf.denoise(y.values, periodic=1))
    run(f"denoise in.nc plain.nc --periodic none {how}")
    close(xr.load_dataarray("plain.nc"), bf.denoise(y.values))
    run(f"denoise --periodic in.npy out.npy {how}")
    close(np.load("out.npy"), bf.denoise(y.values, periodic=True))


TIME = np.arange(NOISE.size)
VEERING = 0.6 * TIME + 50 * np.sin(TIME / 100)
NOISY = VEERING + 10 * NOISE.ravel()


@pytest.mark.parametrize("start", [0, -180])
@pytest.mark.parametrize(
    ("attributes", "unit"),
    [(WIND, 1), ({"long_name": "M2 phase", "units": "rad"}, np.pi / 180)],
)
def test_a_line_of_angles_gets_what_it_would_get_unwrapped(start, attributes, unit):
    whole = np.where(TIME // 20 == 30, np.nan, NOISY)
    y = xr.DataArray(unit * ((whole - start) % 360 + start), dims="time", attrs=attributes)
    for options in {}, {"fill": True}:
        found = bf.denoise(y, **options) / unit
        close(signed(found - bf.denoise(whole, **options)).fillna(0), 0, 0.01)
        assert (start <= found.min()) & (found.max() <= start + 360)
        np.testing.assert_array_equal(found.isnull(), y.isnull() & (not options))
    close(bf.derivative(y, sigma=10 * unit) / unit, bf.derivative(whole, sigma=10), 1e-3)
    assert bf.estimate_noise(y).sigma == pytest.approx(10 * unit, rel=0.1)
    np.testing.assert_array_equal(bf.denoise(y, 0), y)


def test_loud_noise_and_outliers_lose_no_turn():
    noise = 45 * NOISE.ravel() + 180 * (TIME % 100 == 50)
    y = xr.DataArray((VEERING + noise) % 360, dims="time", attrs=WIND)
    assert rms(signed(bf.denoise(y, outliers="remove") - VEERING)) < 10
    assert abs(bf.derivative(y)).max() < 3


def vortex():
    rows, columns = np.indices(NOISE.shape)
    truth = np.degrees(np.arctan2(rows - 14.5, columns - 30.5))
    return truth, xr.DataArray((truth + 8 * NOISE) % 360, dims=("y", "x"), name="wind", attrs=WIND)


def test_directions_round_a_vortex():
    truth, y = vortex()
    found, slope = bf.denoise(y), bf.derivative(y, (1, 0))
    assert rms(signed(found - truth)) < 2.5
    # East of the eye the samples cross north, and the unwrapped ones have no cut.
    true_slope, plain = np.gradient(truth, axis=0), bf.derivative(truth + 8 * NOISE, (1, 0))
    assert rms((slope - true_slope)[:, 38:]) < 1.25 * rms((plain - true_slope)[:, 38:])
    for offset in 7.7 * np.arange(1, 47, 3):
        turned = bf.denoise(y.copy(data=(y.values + offset) % 360))
        close(signed(turned - found - offset), 0, 0.01)
    clean = y.copy(data=(7.0 * np.indices(y.shape).sum(0)) % 360)
    close(signed(bf.denoise(clean) - clean), 0, 1e-3)
    with pytest.raises(ValueError, match="sine and cosine"):
        bf.fit(y)


def test_angles_stay_lazy():
    def forbidden(*_, **__):
        raise AssertionError("computed")

    for y in vortex()[1], xr.DataArray(np.float32(NOISY % 360), dims="time", attrs=WIND):
        with dask.config.set(scheduler=forbidden):
            found = bf.denoise(y.chunk(y.shape[-1] // 2))
        assert found.dtype == y.dtype
        close(signed(found - bf.denoise(y)), 0, 0.01)


def test_fit_follows_a_line_of_angles_through_its_turns():
    y = xr.DataArray(NOISY % 360, {"time": TIME}, attrs=WIND)
    difference = bf.fit(y).grid() - VEERING
    assert rms(difference - 360 * np.rint(difference[0] / 360)) < 3
    assert rms(bf.fit(y.copy(data=NOISY)).grid() - VEERING) < 3


@pytest.mark.parametrize(
    "attributes",
    [
        {"standard_name": "sea_surface_wave_directional_spread", "units": "degree"},
        {"standard_name": "wind_from_direction standard_error", "units": "degree"},
        {"long_name": "temperature in the flow direction", "units": "degrees_C"},
        {"long_name": "unwrapped phase", "units": "degree"},
    ],
)
def test_other_values_are_no_angles(attributes):
    values = 400 * TIME + 10 * NOISE.ravel() if "phase" in str(attributes) else NOISY % 360
    close(bf.denoise(xr.DataArray(values, attrs=attributes)), bf.denoise(values), 1e-3)


@BOTH_WAYS
def test_angles_in_a_file(how):
    truth, y = vortex()
    y.attrs["valid_range"] = [0, 3600]
    y.to_netcdf("in.nc", encoding={"wind": {"dtype": "i2", "scale_factor": 0.1, "_FillValue": -1}})
    assert "taken as angles" in run(f"denoise in.nc out.nc {how}")
    assert rms(signed(xr.load_dataarray("out.nc") - truth)) < 2.5
    raw = xr.load_dataarray("in.nc", mask_and_scale=False)
    assert rms(signed(bf.denoise(raw) / 10 - truth)) < 2.5
