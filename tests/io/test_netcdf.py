"""NetCDF files through the command."""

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
from climate import check_climate, climate
from commands import BOTH_WAYS, check, noisy, refused, run

import besovfit as bf
from besovfit._io.formats.netcdf import copying

pytestmark = pytest.mark.usefixtures("in_tmp_path")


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


def contents(group):
    """All that a reader sees of a group, with text as its bytes."""

    def attributes(holder):
        return {key: repr(holder.getncattr(key, "latin-1")) for key in holder.ncattrs()}

    group.set_auto_maskandscale(False)
    found = {name: contents(child) for name, child in group.groups.items()}
    for name, v in group.variables.items():
        kind = v.dtype.name if isinstance(v.datatype, np.dtype) else str(v.datatype)
        storage = v.filters(), v.chunking()
        values = repr(np.asarray(v[...]).tolist())
        found[name] = kind, v.dimensions, attributes(v), storage, values
    return found | {"/": (attributes(group), str(group.dimensions), str(group.enumtypes))}


@BOTH_WAYS
def test_the_rest_of_the_file_is_copied_exactly(how, monkeypatch):
    monkeypatch.setattr(copying, "PIECE", 100)
    with grid() as file:
        file.setncatts({"author": "Müller".encode("latin-1"), "words": ["µ", "b"]})
        v = file.createVariable("v", "f4", ("lat", "lon"), "zlib", chunksizes=(10, 20))
        v[:], v.units = noisy((30, 40)), "°C".encode("latin-1")
        sky = file.createEnumType("u1", "sky", {"clear": 0, "cloudy": 1})
        group = file.createGroup("more")
        group.createDimension("record", None)
        group.createVariable("cover", sky, ("lat", "lon"), fill_value=255)[2:] = np.ones((28, 40))
        lists = group.createVariable("lists", file.createVLType("i4", "list"), ("record",))
        lists[0], lists[1] = np.arange(3, dtype="i4"), np.arange(5, dtype="i4")
        group.createVariable("word", str, fill_value="none")[...] = "é"
        group.createVariable("count", ">i4", ("lat",), endian="big")[:] = np.arange(30)
        rounded = group.createVariable("qc", "f4", ("lat",), significant_digits=2)
        rounded[:] = noisy((30,))
        rounded.least_significant_digit = 0
    run(f"denoise in.nc out.nc {how}")
    with netCDF4.Dataset("in.nc") as old, netCDF4.Dataset("out.nc") as new:
        check(new["v"][:], noisy((30, 40)))
        before, after = contents(old), contents(new)
    assert after.pop("v")[:-1] == before.pop("v")[:-1]
    assert after == before


@pytest.mark.parametrize(
    ("model", "dtype", "written"),
    [
        ("NETCDF3_64BIT_DATA", "uint8", "NETCDF3_64BIT_DATA"),
        ("NETCDF3_CLASSIC", "uint8", "NETCDF4"),
    ],
)
def test_the_data_model_changes_only_if_it_must(model, dtype, written):
    with grid(model) as file:
        file.createVariable("v", "f4", ("lat", "lon"))[:] = noisy((30, 40))
    assert ("written as" in run(f"denoise in.nc out.nc --dtype {dtype}")) == (written != model)
    with netCDF4.Dataset("out.nc") as file:
        assert file.data_model == written
        check(file["v"][:], noisy((30, 40)), dtype=dtype)


@BOTH_WAYS
def test_another_format_becomes_netcdf(how):
    np.save("in.npy", noisy((30, 40)))
    run(f"denoise in.npy out.nc {how}")
    with netCDF4.Dataset("out.nc") as file:
        check(file["data"][:], noisy((30, 40)))


def started(how, model="NETCDF4", **keywords):
    with grid(model) as file:
        file.createDimension("time", 400)
        v = file.createVariable("v", "f4", ("time", "lat", "lon"), "zlib", chunksizes=(1, 30, 40))
        v[:] = noisy((400, 30, 40))
    command = [sys.executable, "-m", "besovfit", "denoise", "in.nc", "out.nc", *how.split()]
    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **keywords)


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_signal_while_writing_ends_the_run(name):
    with started("--chunks 2,30,40") as process:
        while process.poll() is None and not any(
            draft.stat().st_size > 50_000 for draft in Path().glob(".unfinished-*/out.nc")
        ):
            time.sleep(0.002)
        process.send_signal(getattr(signal, name))
        said = process.communicate(timeout=60)[1]
    assert (process.returncode, said) == (130, "besovfit: interrupted\n")
    assert [path.name for path in Path().iterdir()] == ["in.nc"]


@pytest.mark.parametrize(
    ("how", "model"), [("", "NETCDF3_CLASSIC"), ("--chunks 100,30,40", "NETCDF4")]
)
def test_a_file_that_cannot_grow_gives_one_line(how, model):
    resource = pytest.importorskip("resource")

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    with started(how, model, preexec_fn=limit) as process:
        said = process.communicate(timeout=60)[1]
    assert process.returncode == 1
    assert said == "besovfit: in.nc: cannot write out.nc: File too large\n"
    assert [path.name for path in Path().iterdir()] == ["in.nc"]
