"""The CF conventions in the command: packing, and which variables are smoothed along what."""

from pathlib import Path

import netCDF4
import numpy as np
import pytest
import xarray
from commands import BOTH_WAYS, check, noisy, refused, run
from conventions import described, mesh, ragged, read, write

from besovfit._io.formats import cf
from besovfit._io.source import Role

pytestmark = pytest.mark.usefixtures("in_tmp_path")


def changed():
    with netCDF4.Dataset("in.nc") as old, netCDF4.Dataset("out.nc") as new:
        assert list(old.variables) == list(new.variables)
        return {k for k, v in old.variables.items() if v[...].tolist() != new[k][...].tolist()}


@pytest.mark.parametrize(
    ("stored", "scale", "offset", "dtype"),
    [
        ("i2", 1e-4, 101325.0, "f8"),
        ("i2", np.float32(1e-4), np.float32(101325), "f8"),
        ("i2", 1e36, 0.0, "f8"),
        ("f4", 1e-4, 101325.0, "f8"),
        ("i2", 0.01, 273.15, "f4"),
    ],
)
def test_every_packed_step_survives(stored, scale, offset, dtype):
    steps = np.arange(-30_000, 30_000).reshape(200, 300)
    write(steps.astype(stored), scale_factor=scale, add_offset=offset)
    run("denoise in.nc out.nc --sigma 0")
    found = read()[0]
    assert found.dtype == dtype
    np.testing.assert_allclose((found.astype(float) - offset) / scale, steps, atol=1 / 32)


def test_a_packed_coordinate_keeps_its_steps():
    x = "x", np.arange(200, dtype="i2"), {"scale_factor": 1e-4, "add_offset": 101325.0}
    xarray.Dataset({"v": ("x", np.arange(200.0))}, {"x": x}).to_netcdf("in.nc")
    run("denoise in.nc out.nc --derivative")
    np.testing.assert_allclose(read()[0], 1e4, rtol=1e-6)


@pytest.mark.parametrize(
    "attributes",
    [
        {"valid_range": np.int16([0, 255])},
        {"valid_range": np.int8([0, -1])},
        {"valid_max": np.int32(255)},
        {"_Unsigned": "true"},
    ],
)
def test_unsigned_bytes(attributes):
    y = noisy((30, 40), np.uint8).astype(np.float32)
    stored = y.astype(np.uint8)
    stored[0, 0], y[0, 0] = 250, np.nan
    write(stored.view(np.int8), missing_value=np.int16(250), **attributes)
    run("denoise in.nc out.nc")
    check(read()[0].filled(np.nan), y)


@BOTH_WAYS
@pytest.mark.parametrize("valid", [np.int16([800, 1200]), np.float32([1080, 1120])])
def test_ranges_describe_the_result(how, valid):
    stored = (10 * noisy((30, 40))).astype(np.int16)
    write(stored, scale_factor=0.1, add_offset=1000.0, valid_range=valid, actual_range=[0.0, 1.0])
    run(f"denoise in.nc out.nc {how}")
    found, attributes = read()
    np.testing.assert_array_equal(found.mask, (stored < 800) | (stored > 1200))
    assert list(attributes["valid_range"]) == [1080, 1120]
    assert list(attributes["actual_range"]) == [found.min(), found.max()]


def test_only_measurements_are_denoised():
    dataset = described().assign(zonal=("lat", noisy((30,))), height=2.0)
    dataset.to_netcdf("in.nc")
    summary = run("denoise in.nc out.nc")
    assert changed() == {"heat", "zonal"}
    named = summary.partition("passed through")[2].replace(",", "").split()
    assert {*dataset.data_vars} - {*named} == {"heat", "zonal"}
    assert "heat" in run("denoise in.nc out.nc --force --variables spread").partition("passed")[2]
    assert changed() == {"spread"}
    assert "zonal" in run("denoise in.nc out.nc --force --axes lon").partition("passed")[2]
    assert changed() == {"heat"}


def test_references_reach_into_other_groups():
    with netCDF4.Dataset("in.nc", "w") as file:
        file.createDimension("x", 200)
        for name in "a", "quality/b", "data/heat", "elsewhere/a":
            file.createVariable(name, "f4", ("x",))[:] = noisy((200,))
        file["data/heat"].ancillary_variables = "a ../quality/b"
    assert "passed through a, quality/b (ancillary data);" in run("denoise in.nc out.nc")


def test_the_nodes_of_a_mesh_are_not_space():
    mesh().to_netcdf("in.nc")
    assert "along time, each i on its own" in run("denoise in.nc out.nc")
    assert changed() == {"water"}
    check(read(name="water")[0], mesh().water.values, axes=0)


def test_geometries_and_trajectories():
    container = {"geometry_type": "line", "node_coordinates": "p q", "node_count": "count"}
    y = noisy((20, 100))
    variables = {
        "lines": ((), 0, container),
        "p": ("corner", y[0]),
        "q": ("corner", y[1]),
        "count": ("river", np.full(20, 5.0)),
        "flow": (("river", "obs"), y, {"geometry": "lines"}),
        "name": ("drifter", np.arange(20.0), {"cf_role": "trajectory_id"}),
        "heat": (("drifter", "obs"), y),
    }
    xarray.Dataset(variables).to_netcdf("in.nc")
    run("denoise in.nc out.nc")
    assert changed() == {"flow", "heat"}
    for name in "flow", "heat":
        check(read(name=name)[0], y, axes=1)


@pytest.mark.parametrize("how", ["", "--chunks 100", "--variables heat"])
@pytest.mark.parametrize("layout", ["contiguous", "indexed"])
def test_each_station_of_a_ragged_array_is_alone(layout, how):
    dataset, owners = ragged(layout)
    dataset.to_netcdf("in.nc")
    run(f"denoise in.nc out.nc {how}")
    assert changed() == {"heat"}
    found = read(name="heat")[0]
    for station in 0, 2, 3:
        check(found[owners == station], dataset.heat.values[owners == station])
    np.testing.assert_array_equal(found.mask, owners == 4)


def test_a_ragged_array_is_reported_on_and_keeps_its_format():
    ragged("contiguous")[0].to_netcdf("in.nc")
    run("denoise in.nc out.nc --chunks 100 --variables heat --report report.png")
    assert Path("report.png").stat().st_size > 10_000
    assert "write NetCDF again" in refused("denoise in.nc out.npy")


def test_clip_never_takes_a_result_out_of_the_valid_range():
    y = np.where(np.arange(400) % 100 < 50, 0.0, 100.0)
    xarray.Dataset({"v": ("time", y, {"valid_range": [0.0, 100.0]})}).to_netcdf("in.nc")
    run("denoise in.nc out.nc --sigma 20 --clip 10 none")
    found = read(name="v")[0]
    assert (found.count(), found.min(), found.max()) == (400, 10, 100)


def test_a_ragged_array_in_zarr():
    dataset, owners = ragged("contiguous")
    dataset.heat.attrs["actual_range"] = [0.0, 1.0]
    dataset.chunk(obs=50).to_zarr("in.zarr", zarr_format=2)
    run("denoise in.zarr out.zarr")
    found = xarray.open_zarr("out.zarr").heat.load()
    check(found[owners == 3], dataset.heat.values[owners == 3])
    assert found.actual_range == [found.min(), found.max()]


def test_a_ragged_array_follows_each_stations_times():
    dataset, owners = ragged("indexed")
    dataset["heat"] = dataset.heat.copy(data=np.where(owners == 2, np.nan, 2 * dataset.time))
    dataset.to_netcdf("in.nc")
    run("denoise in.nc out.nc --derivative")
    found, attributes = read(name="heat")
    np.testing.assert_allclose(found.filled(np.nan), np.where(owners == 2, np.nan, 2))
    assert attributes["units"] == "K (hours)^-1"
    run("denoise in.nc out.nc --force --derivative --spacing 5")
    assert "units" not in read(name="heat")[1]


def test_counts_that_exceed_the_samples_are_refused():
    ragged("contiguous")[0].isel(obs=slice(200)).to_netcdf("in.nc")
    assert "listed counts 301 samples" in refused("denoise in.nc out.nc")


@pytest.mark.parametrize(
    ("role", "names"),
    [
        (
            Role.UNKNOWN,
            "density dimension_0 latent level_of_x lifetime yeast sensor composite longwave "
            "elevation_angle noise_level intensity allocation northern_species wavelength "
            "position nx_cell",
        ),
        (Role.TIME, "t Time time1 valid_time time_counter leadtime ocean_time"),
        (
            Role.SPACE,
            "x nx lat latitude rlon lat_0 grid_longitude xt_ocean eta_rho lev plev deptht "
            "nVertLevels model_level_number south_north west_east_stag height_above_ground1 "
            "x_face y_node",
        ),
        (Role.OTHER, "station nstations station_id ens ensemble_member realization nCells bnds"),
    ],
)
def test_whole_names_of_dimensions_are_matched(role, names):
    assert {name for name in names.split() if cf.role(name, {}) is not role} == set()


def test_a_derivative_keeps_units_that_are_in_latin_1():
    write(noisy((30, 40)), units="°C".encode("latin-1"))
    run("denoise in.nc out.nc --derivative 0,1")
    assert read()[1]["long_name"].endswith("[°C]")


def test_degrees_of_temperature_are_no_angle():
    assert cf.role("bath", {"units": "degree_C"}) is Role.UNKNOWN
