"""NetCDF and Zarr, and streaming."""

import contextlib
import signal
import subprocess
import sys
import time
from pathlib import Path

import netCDF4
import numpy as np
import pytest
import xarray
import zarr
from test_cli_support import BOTH_WAYS, check, noisy, refused, run

import besovfit as bf
from besovfit.cli import streaming


@pytest.fixture(autouse=True)
def _in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def climate():
    y = noisy((3, 6, 30, 40))
    y[..., 4:9, 5:15] = np.nan
    dims = "time", "level", "lat", "lon"
    lat = np.linspace(50, 35.5, 30)
    dataset = xarray.Dataset(
        {
            "air": (dims, y, {"units": "K", "long_name": "air"}),
            "land": (dims[2:], (noisy((30, 40)) > 100).astype(np.int8)),
            "unset": (dims[2:], np.full((30, 40), np.nan)),
            "lat_bnds": (("lat", "nv"), lat[:, None] + [0.25, -0.25]),
        },
        {
            "time": np.array(["2020-01", "2020-02", "2020-03"], "M8[ns]"),
            "level": ("level", [1000.0, 925, 850, 700, 500, 10], {"positive": "down"}),
            "lat": ("lat", lat, {"units": "degrees_north", "bounds": "lat_bnds"}),
            "lon": np.arange(40.0),
        },
        {"title": "mine"},
    )
    dataset.air.encoding = {"dtype": "i2", "scale_factor": 0.01, "_FillValue": -999}
    dataset.time.encoding = {"dtype": "f8"}
    return dataset


def check_climate(before, after):
    xarray.testing.assert_identical(after.drop_vars("air"), before.drop_vars("air"))
    assert after.air.attrs == before.air.attrs
    assert (after.air.encoding["dtype"], after.air.encoding["_FillValue"]) == (np.float32, -999)
    # The command unpacks 16 bits to float32, and xarray to float64.
    check(after.air, before.air.astype(np.float32), axes=("lat", "lon"))


@BOTH_WAYS
@pytest.mark.parametrize("model", ["NETCDF4", "NETCDF3_CLASSIC"])
def test_netcdf_changes_only_the_measurements(how, model):
    climate().to_netcdf("in.nc", format=model, unlimited_dims=["time"])
    summary = run(f"denoise in.nc out.nc {how}")
    assert "smoothed along lat, lon, each time, level on its own" in summary
    check_climate(xarray.load_dataset("in.nc"), xarray.load_dataset("out.nc"))
    with netCDF4.Dataset("out.nc") as file:
        assert (file.data_model, file.dimensions["time"].isunlimited()) == (model, True)


@BOTH_WAYS
def test_integer_output_never_hides_gaps(how):
    climate().to_netcdf("in.nc")
    assert "--fill" in refused(f"denoise in.nc out.nc --dtype int16 {how}")
    run(f"denoise in.nc out.nc --dtype int16 --fill {how}")
    wanted = bf.denoise(xarray.load_dataset("in.nc").air, axes=("lat", "lon"), fill=True)
    np.testing.assert_allclose(xarray.load_dataset("out.nc").air, wanted, atol=0.51)


def test_netcdf_derivative_follows_the_coordinates():
    dataset = climate()
    dataset["air"] = (3 * dataset.lat + 0 * dataset.lon).assign_attrs(units="K")
    dataset.to_netcdf("in.nc")
    run("denoise in.nc out.nc --variables air --derivative 1,0")
    found = xarray.load_dataset("out.nc").air
    np.testing.assert_allclose(found, 3, atol=1e-6)
    assert found.units == "K (degrees_north)^-1"
    assert "it has air" in refused("denoise in.nc other.nc --variables sea")


def test_netcdf_groups_stations_and_valid_range():
    y = noisy((200, 3)).clip(80, 120)
    with netCDF4.Dataset("in.nc", "w") as file:
        file.createDimension("time", 200)
        file.createVariable("time", "f8", ("time",))[:] = np.arange(200)
        group = file.createGroup("buoys")
        group.createDimension("station", 3)
        group.createVariable("name", str, ("station",))[:] = np.array(["a", "b", "c"], object)
        variable = group.createVariable("height", "f4", ("time", "station"))
        variable.valid_range = np.float32([80, 120])
        variable[:190] = y[:190]
    assert "along time, each station on its own" in run("denoise in.nc out.nc")
    y[190:] = np.nan
    with netCDF4.Dataset("out.nc") as file:
        assert list(file["buoys/name"][:]) == ["a", "b", "c"]
        check(file["buoys/height"][:].filled(np.nan), y, axes=0, clip=(80, 120))


@pytest.mark.parametrize(
    "layout", [{"zarr_format": 2}, {"shards": (20, 40, 40), "dimension_names": ("z", "y", "x")}]
)
def test_zarr_array(layout):
    y = noisy((40, 70, 90), np.uint16)
    old = zarr.create_array("in.zarr", data=y, chunks=(10, 20, 20), attributes={"a": 1}, **layout)
    run("denoise in.zarr out.zarr --chunks 45 --report report.png")
    new = zarr.open_array("out.zarr", mode="r")
    check(new[...], y)
    assert (new.dtype, dict(new.attrs)) == (np.float32, {"a": 1})
    assert (new.chunks, new.shards) == (old.chunks, old.shards)
    assert new.metadata.zarr_format == old.metadata.zarr_format


@pytest.mark.parametrize("version", [2, 3])
def test_ome_zarr(version):
    y = noisy((2, 2, 8, 32, 40), np.uint16)
    types = "time", "channel", "space", "space", "space"
    axes = [{"name": name, "type": kind} for name, kind in zip("tczyx", types, strict=True)]
    levels = [
        {"path": f"{k}", "coordinateTransformations": [{"type": "scale", "scale": [1, 1, 2, h, h]}]}
        for k, h in enumerate((0.5, 1))
    ]

    def attributes(levels):
        inner = {"multiscales": [{"axes": axes, "datasets": levels}], "omero": {"name": "mine"}}
        return inner if version == 2 else {"ome": {"version": "0.5", **inner}}

    group = zarr.create_group("in.ome.zarr", zarr_format=version, attributes=attributes(levels))
    group.create_array("0", data=y, chunks=(1, 1, 1, 32, 40))
    group.create_array("1", data=y[..., ::2, ::2])
    group.create_group("labels").create_array("cells/0", data=y // 50)
    summary = run("denoise in.ome.zarr out.ome.zarr")
    assert "along z, y, x, each t on its own, channels c" in summary
    new = zarr.open_group("out.ome.zarr", mode="r")
    assert (dict(new.attrs), sorted(new)) == (attributes(levels[:1]), ["0", "labels"])
    check(new["0"][...], y, axes=(2, 3, 4), channel_axis=1)
    np.testing.assert_array_equal(new["labels/cells/0"][...], y // 50)


@pytest.mark.parametrize("version", [2, 3])
def test_zarr_from_xarray(version):
    climate().chunk(lat=7).to_zarr("in.zarr", zarr_format=version, consolidated=False)
    run("denoise in.zarr out.zarr --chunks 24")
    check_climate(*(xarray.open_zarr(f"{n}.zarr", consolidated=False) for n in ("in", "out")))


def test_only_a_store_is_replaced_by_a_store():
    y = noisy((40, 50))
    zarr.create_array("in.zarr", data=y)
    Path("notes.zarr").mkdir()
    Path("notes.zarr/mine").touch()
    assert "never replaced" in refused("denoise in.zarr notes.zarr --force")
    assert "inside" in refused("denoise in.zarr in.zarr/c.zarr")
    assert "--force" in refused("denoise in.zarr in.zarr")
    run("denoise in.zarr in.zarr --force")
    check(zarr.open_array("in.zarr")[...], y)
    chunk = Path("in.zarr/c/0/0")
    chunk.write_bytes(chunk.read_bytes()[:100])
    assert "cut short" in refused("denoise in.zarr out.zarr")
    zarr.create_array("huge.zarr", shape=(10**6,) * 3, chunks=(64,) * 3, dtype="f4")
    assert "declares" in refused("denoise huge.zarr out.zarr")


def test_what_does_not_fit_is_streamed_unasked(monkeypatch):
    y = np.asfortranarray(noisy((70, 80, 90)))
    np.save("in.npy", y)
    monkeypatch.setattr(streaming, "memory", lambda: y.nbytes)
    monkeypatch.setattr(streaming, "CHUNK_SAMPLES", 2**17)
    assert "streamed" in run("denoise in.npy out.npy")
    check(np.load("out.npy"), y)
    assert "too large" in refused("denoise in.npy out.nii")


def test_on_a_cluster():
    from distributed import LocalCluster

    y = noisy((70, 80, 90))
    np.save("a.npy", y)
    zarr.create_array("a.zarr", data=y, chunks=(20, 20, 20))
    climate().to_netcdf("a.nc")
    with LocalCluster(1, 1, host="127.0.0.1", dashboard_address=None) as cluster:
        run(f"denoise a.npy a.zarr a.nc out --chunks 45 --scheduler {cluster.scheduler_address}")
        assert cluster.scheduler.n_tasks > 50
    check(np.load("out/a.npy"), y)
    check(zarr.open_array("out/a.zarr")[...], y)
    check_climate(xarray.load_dataset("a.nc"), xarray.load_dataset("out/a.nc"))


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGKILL"])
def test_an_interrupted_run_leaves_nothing_that_looks_finished(name):
    zarr.create_array("in.zarr", data=noisy((96, 128, 128)), chunks=(16, 16, 16))
    command = [sys.executable, "-m", "besovfit", "denoise", "in.zarr", "out.zarr", "--chunks", "48"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not list(Path().glob(".unfinished-*/out.zarr/c")):
            time.sleep(0.005)
        process.send_signal(getattr(signal, name))
        said = process.communicate()[1]
    left = [path.name[:11] for path in Path().iterdir() if path.name != "in.zarr"]
    wanted = ("besovfit: interrupted\n", []) if name == "SIGTERM" else ("", [".unfinished"])
    assert (said, left) == wanted


@contextlib.contextmanager
def grid(model="NETCDF4"):
    with netCDF4.Dataset("in.nc", "w", format=model) as file:
        for dim, size in ("lat", 30), ("lon", 40):
            file.createDimension(dim, size)
            file.createVariable(dim, "f4", (dim,))[:] = 2 * np.arange(size)
        file["lon"].units = "degrees_east"
        yield file


@BOTH_WAYS
def test_unwritten_integers_are_gaps(how):
    y = noisy((30, 40), np.int16).astype(np.float32)
    with grid() as file:
        file.createVariable("v", "i2", ("lat", "lon"))[3:] = y[3:]
    y[:3] = np.nan
    run(f"denoise in.nc out.nc {how}")
    check(xarray.load_dataset("out.nc").v, y)


@BOTH_WAYS
def test_a_result_equal_to_the_fill_value_is_no_gap(how):
    with grid() as file:
        v = file.createVariable("v", "i2", ("lat", "lon"), fill_value=0)
        v.add_offset = -1000.0
        v[1:] = noisy((29, 40)) - 100
    run(f"denoise in.nc out.nc --clip 0 none {how}")
    v = xarray.load_dataset("out.nc").v
    assert v[0].isnull().all()
    assert v[1:].notnull().all()
    assert 0 < v.min() < 1e-40


@pytest.mark.parametrize("first", [0, 340])
def test_a_group_follows_its_parents_longitudes_across_the_meridian(first):
    with grid() as file:
        file["lon"][:] = (first + file["lon"][:]) % 360
        v = file.createGroup("a/b").createVariable("v", "f8", ("lat", "lon"))
        v[:], v.units = 6 * np.indices((30, 40))[1], "K"
    run("denoise in.nc out.nc --derivative 0,1")
    v = xarray.load_dataset("out.nc", group="a/b").v
    np.testing.assert_allclose(v, 3, atol=1e-3)
    assert v.units == "K (degrees_east)^-1"


def test_flags_without_meanings_pass_through():
    flags = noisy((30, 40)) > 100
    with grid() as file:
        file.createVariable("v", "f4", ("lat", "lon"))[:] = noisy((30, 40))
        file.createVariable("qc", "i1", ("lat", "lon"))[:] = flags
        file["qc"].setncatts({"units": "1", "flag_values": [0, 1]})
    run("denoise in.nc out.nc")
    assert xarray.load_dataset("out.nc").qc.dtype == np.int8


@BOTH_WAYS
@pytest.mark.parametrize("model", ["NETCDF3_CLASSIC", "NETCDF4"])
def test_characters_records_and_unused_dimensions_pass_through(model, how):
    with grid(model) as file:
        file.createDimension("time", None)
        file.createDimension("letters", 2)
        file.createVariable("v", "f4", ("lat", "lon"))[:] = noisy((30, 40))
        file.createVariable("crs", "S1").grid_mapping_name = "latitude_longitude"
        file.createVariable("name", "S1", ("lat", "letters"), fill_value=b" ")[1:] = b"a"
        if model == "NETCDF4":
            pair = file.createCompoundType(np.dtype([("a", "f4"), ("b", "i4")]), "pair")
            file.createVariable("p", pair, ("letters",))[:] = np.ones(2, pair.dtype)
    run(f"denoise in.nc out.nc {how}")
    with netCDF4.Dataset("in.nc") as old, netCDF4.Dataset("out.nc") as new:
        check(new["v"][:], noisy((30, 40)))
        assert set(map(str, new.dimensions.values())) == set(map(str, old.dimensions.values()))
        for name in set(old.variables) - {"v"}:
            assert new[name].dimensions == old[name].dimensions
            assert new[name].__dict__ == old[name].__dict__
            assert new[name][...].tolist() == old[name][...].tolist()


def test_the_default_fill_value_is_no_gap_in_unsigned_values():
    with grid("NETCDF3_CLASSIC") as file:
        file.createVariable("v", "i2", ("lat", "lon"))[:] = -32767
        file["v"].setncattr("_Unsigned", "true")
    run("denoise in.nc out.nc")
    np.testing.assert_allclose(xarray.load_dataset("out.nc").v, 32769)
