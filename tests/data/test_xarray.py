"""xarray objects under the CF conventions."""

import numpy as np
import pytest
import xarray
from commands import check, noisy, run
from conventions import GRID, described, mesh, ragged, read, write

import besovfit as bf

OPENINGS = pytest.mark.parametrize(
    "opening", [{}, {"mask_and_scale": False}, {"chunks": {}}], ids=["decoded", "raw", "lazy"]
)

pytestmark = pytest.mark.usefixtures("in_tmp_path")


def through_python(opening, call=bf.denoise, **keywords):
    with xarray.open_dataset("in.nc", **opening) as dataset:
        call(dataset, **keywords).to_netcdf("out.nc")
    return read()


@OPENINGS
def test_a_packed_variable_reads_back(opening):
    stored = (100 * noisy((30, 40))).astype(np.int16)
    stored[3, 4], stored[20, 5] = -999, 25_000 if "mask_and_scale" in opening else -999
    packing = {"scale_factor": 1e-4, "add_offset": 101325.0, "_FillValue": -999}
    write(stored, valid_range=np.int16([0, 20_000]), actual_range=[0.0, 1.0], **packing)
    y = read("in.nc")[0]
    found, attributes = through_python(opening)
    np.testing.assert_array_equal(found.mask, y.mask)
    assert y.mask.sum() == 2
    np.testing.assert_allclose(found.filled(np.nan), bf.denoise(y).filled(np.nan), 0, 1e-5)
    if "chunks" in opening:
        assert not {"actual_range", "valid_range"} & {*attributes}
    else:
        assert list(attributes["actual_range"]) == [found.min(), found.max()]
    if not opening:
        assert list(attributes["valid_range"]) == [101325, 101327]


@OPENINGS
def test_the_derivative_of_a_packed_variable_reads_back(opening):
    packing = {"scale_factor": 0.5, "add_offset": 1000.0, "_FillValue": -999}
    write(np.indices((30, 40), np.int16)[1], valid_min=np.int16(0), **packing)
    found, attributes = through_python(opening, bf.derivative, nu={"lon": 1})
    np.testing.assert_allclose(found.filled(np.nan), 0.5)
    assert "valid_min" not in attributes


@OPENINGS
@pytest.mark.parametrize("more", [{}, {"scale_factor": 0.5, "_FillValue": -1}])
@pytest.mark.parametrize("valid", [np.int16([0, 254]), np.int8([0, -2])])
def test_a_valid_range_makes_bytes_unsigned(opening, more, valid):
    y = noisy((30, 40), np.uint8)
    write(y.view(np.int8), valid_range=valid, **more)
    check(through_python(opening)[0].filled(np.nan), y * more.get("scale_factor", 1.0))


def test_a_result_that_leaves_the_valid_range_is_not_masked():
    y = (noisy((30, 40)) - 110).clip(0)
    write(y, valid_min=np.float32(0), _FillValue=-1)
    found, _ = through_python({}, sigma=5)
    assert found.min() < 0
    check(found.filled(np.nan), y, sigma=5)


def test_an_invalid_value_that_xarray_shows_stays_invalid():
    y = noisy((30, 40))
    y[20, 5] = 9999
    write(y, valid_range=np.float32([0, 200]))
    np.testing.assert_array_equal(through_python({})[0].mask, y == 9999)


@pytest.mark.parametrize("opening", [{}, {"chunks": {}}])
@pytest.mark.parametrize("shift", [100, -273])
def test_a_range_that_an_edit_in_place_left_stale_hides_nothing(opening, shift):
    write(noisy((30, 40)), valid_range=np.float32([0, 200]))
    with xarray.open_dataarray("in.nc", **opening) as y:
        y += shift
        result = bf.denoise(y)
        check(result, noisy((30, 40)) + shift)
    assert "valid_range" not in result.attrs


def test_a_range_that_arithmetic_left_stale_hides_nothing():
    write(noisy((30, 40)), valid_range=np.float32([0, 200]))
    shifted = (xarray.load_dataarray("in.nc") + 100).assign_attrs(valid_range=[0, 200])
    check(bf.denoise(shifted), shifted.values)


@OPENINGS
def test_writing_neither_rounds_a_result_nor_makes_gaps_of_it(opening):
    y = (noisy((30, 40)) - 100).round() + 0.5
    write(y, _FillValue=0, least_significant_digit=0)
    check(through_python(opening, clip=(0, None))[0].filled(np.nan), y, clip=(0, None))


def test_only_measurements_are_denoised():
    described().to_netcdf("in.nc")
    dataset = xarray.load_dataset("in.nc")
    with pytest.warns(UserWarning, match="passed through") as caught:
        result = bf.denoise(dataset)
    xarray.testing.assert_identical(result.drop_vars("heat"), dataset.drop_vars("heat"))
    check(result.heat, dataset.heat.values)
    (warning,) = caught
    assert warning.filename == __file__
    assert {*dataset.data_vars} - {*str(warning.message).replace(",", "").split()} == {"heat"}


def test_a_sigma_by_name_includes_a_variable():
    dataset = described()[["heat", "e"]]
    check(bf.denoise(dataset, {"e": 1}).e, dataset.e.values, sigma=1)
    with pytest.raises(ValueError, match="sigma names 'haet'"):
        bf.denoise(dataset, {"haet": 1})


@pytest.mark.parametrize(
    "variables",
    [
        {"counts": (np.uint16, {}), "more": (np.int32, {})},
        {"u": (float, {"ancillary_variables": "v"}), "v": (float, {"ancillary_variables": "u"})},
        {"area": (float, {}), "rain": (float, {"cell_measures": "area: elsewhere"})},
        {"heat": (float, {"units": "K"}), "sigma": (float, {"units": "S/m"})},
        {"sf": (float, {"units": "m"}), "sd": (float, {"units": "m", "long_name": "Snow depth"})},
        {"wind": (float, {}), "u_wind": (float, {"long_name": "eastward wind"})},
    ],
)
def test_measurements_that_resemble_others(variables):
    dataset = xarray.Dataset({k: ("t", noisy((200,), t), a) for k, (t, a) in variables.items()})
    for name, result in bf.denoise(dataset).items():
        check(result, dataset[name].values)


@pytest.mark.parametrize(
    ("name", "long_name"),
    [("heat_sd", "Heat"), ("heat_sd", "heat_sd"), ("sigma", "1-sigma"), ("heat_err", "Fehler")],
)
def test_error_bars_with_a_long_name_pass_through(name, long_name):
    y = noisy((200,))
    dataset = xarray.Dataset(
        {"heat": ("t", y, {"long_name": "Heat"}), name: ("t", y, {"long_name": long_name})}
    )
    with pytest.warns(UserWarning, match=rf"{name} \(error bars\)"):
        np.testing.assert_array_equal(bf.denoise(dataset)[name], y)


@pytest.mark.parametrize(
    ("dim", "labels"),
    [
        ("station", None),
        ("station", [3, 72201, 72206, 91165, 91166, 99999]),
        ("member", range(6)),
        ("gauge", list("abcdef")),
        ("gauge", np.array(list("abcdef"), object)),
    ],
)
def test_python_and_the_command_take_the_same_dimensions_for_lists(dim, labels):
    y = noisy((6, 200))
    dataset = xarray.Dataset({"v": ((dim, "lag"), y)}, {} if labels is None else {dim: labels})
    dataset.to_netcdf("in.nc")
    run("denoise in.nc out.nc")
    for result in read()[0], bf.denoise(dataset).v, bf.denoise(dataset.v):
        check(result, y, axes=1)


@pytest.mark.parametrize(
    ("name", "attributes"),
    [
        ("LANDMASK", {"units": ""}),
        ("LU_INDEX", {"description": "LAND USE CATEGORY"}),
        ("mask_rho", {"long_name": "mask on RHO-points"}),
    ],
)
def test_a_models_masks_in_floats_pass_through(name, attributes):
    y = noisy((200,))
    green = "t", y, {"long_name": "vegetation index after the cloud mask"}
    dataset = xarray.Dataset({"green": green, name: ("t", np.rint(y) % 2, attributes)})
    with pytest.warns(UserWarning, match=rf"through {name} \(flags\)\."):
        np.testing.assert_array_equal(bf.denoise(dataset)[name], dataset[name])


def test_positions_and_intervals_are_no_lists():
    line = xarray.DataArray(noisy((400,)), {"position": np.arange(400)})
    binned = line.groupby_bins("position", 200).mean()
    for each in line, binned:
        check(bf.denoise(each), each.values)


def test_lone_flags_pass_through_unless_given_a_sigma():
    flags, out = described().e, np.zeros((30, 40))
    with pytest.warns(UserWarning, match=r"e \(flags\)"):
        result = bf.denoise(flags, out=out)
    xarray.testing.assert_identical(result, flags)
    np.testing.assert_array_equal(out, flags)
    check(bf.denoise(flags, 1), flags.values, sigma=1)
    check(bf.denoise(described().a), described().a.values)


def test_the_nodes_of_a_mesh_are_not_space():
    dataset = mesh()
    with pytest.warns(UserWarning, match="bed"):
        result = bf.denoise(dataset)
    xarray.testing.assert_identical(result.drop_vars("water"), dataset.drop_vars("water"))
    check(result.water, dataset.water.values, axes=0)


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize("layout", ["contiguous", "indexed"])
def test_each_station_of_a_ragged_array_is_alone(layout, lazy):
    dataset, owners = ragged(layout)
    with pytest.warns(UserWarning, match="listed"):
        result = bf.denoise(dataset.chunk() if lazy else dataset).compute()
    xarray.testing.assert_identical(result.drop_vars("heat"), dataset.drop_vars("heat"))
    for station in 0, 2, 3:
        check(result.heat[owners == station], dataset.heat.values[owners == station])
    assert result.heat[owners == 4].isnull().all()


def test_a_ragged_array_follows_each_stations_times_and_sigmas():
    dataset, owners = ragged("indexed")
    dataset = dataset.drop_vars("altitude").isel(obs=owners != 2)
    with pytest.warns(UserWarning, match="listed"):
        result = bf.denoise(dataset, {"heat": 5.0 * (dataset.listed == 3)}).heat
    np.testing.assert_array_equal(result[dataset.listed == 0], dataset.heat[dataset.listed == 0])
    dataset["heat"] = dataset.heat.copy(data=7200 * dataset.time.values)
    with pytest.warns(UserWarning, match="listed"):
        slope = bf.derivative(xarray.decode_cf(dataset)).heat
    np.testing.assert_allclose(slope, 2)
    assert slope.units == "K (s)^-1"


HOURS = np.arange(50.0)
DATES = np.datetime64("2020", "ns") + HOURS.astype("m8[h]")


@pytest.mark.parametrize(
    ("coordinate", "spacing", "slope", "units"),
    [
        ((HOURS, {"units": "hours since 2020-01-01"}), None, 1, "K (hours)^-1"),
        ((HOURS.astype("i2"), {"units": "m", "scale_factor": 0.25}), None, 4, "K (m)^-1"),
        (((HOURS + 340) % 360, {"units": "degrees_east"}), None, 1, "K (degrees_east)^-1"),
        ((DATES,), None, 1 / 3600, "K (s)^-1"),
        ((HOURS, {"units": "m"}), np.timedelta64(1, "m"), 1 / 60, "K (s)^-1"),
        (
            (HOURS, {"units": "m"}),
            {"t": xarray.DataArray(2, attrs={"units": "km"})},
            0.5,
            "K (km)^-1",
        ),
        ((HOURS, {"units": "m"}), 2, 0.5, None),
        ((HOURS,), None, 1, None),
    ],
)
def test_a_derivatives_attributes_are_true(coordinate, spacing, slope, units):
    attributes = {"units": "K", "standard_name": "air_temperature", "valid_min": 0, "by": "us"}
    heat = xarray.DataArray(HOURS, {"t": ("t", *coordinate)}, "t", "heat", attributes)
    result = bf.derivative(heat, 1, spacing)
    np.testing.assert_allclose(result, slope)
    name = "derivative (order 1 in t) of heat"
    wanted = {"long_name": name, "units": units} if units else {"long_name": f"{name} [K]"}
    assert result.attrs == {"by": "us", **wanted}
    assert heat.attrs == attributes


def test_a_derivative_names_the_variables_that_it_leaves():
    y = noisy((30, 40))
    dataset = xarray.Dataset({"heat": (GRID, y), "zonal": ("lat", y[:, 0]), "height": 2.0})
    with pytest.warns(UserWarning, match=r"zonal, height \(without the axes\)"):
        result = bf.derivative(dataset, {"lon": 1})
    xarray.testing.assert_identical(result.drop_vars("heat"), dataset.drop_vars("heat"))
    np.testing.assert_array_equal(result.heat, bf.derivative(y, (0, 1)))
