"""Zarr, and streaming."""

from pathlib import Path

import numpy as np
import pytest
import xarray
import zarr
from climate import check_climate, climate
from commands import check, noisy, refused, run

from besovfit._io import sizes, streaming
from besovfit._io.options import InputOptions, Recipe, Target
from besovfit.cli import arguments, inputs

VERSIONS = pytest.mark.parametrize("version", [2, 3])
PARTS = pytest.mark.parametrize("part", [False, True], ids=["dataset", "array"])

pytestmark = pytest.mark.usefixtures("in_tmp_path")


@pytest.mark.parametrize(
    "layout", [{"zarr_format": 2}, {"shards": (20, 40, 40), "dimension_names": ("z", "y", "x")}]
)
def test_zarr_array(layout):
    y = noisy((40, 70, 90), np.uint16)
    old = zarr.create_array("in.zarr", shape=y.shape, dtype=y.dtype, chunks=(10, 20, 20), **layout)
    old[...], old.attrs["a"] = y, 1
    run("denoise in.zarr out.zarr --chunks 45 --report report.png")
    new = zarr.open_array("out.zarr", mode="r")
    check(new[...], y)
    assert (new.dtype, dict(new.attrs)) == (np.float32, {"a": 1})
    assert (new.chunks, new.shards) == (old.chunks, old.shards)
    assert new.metadata.zarr_format == old.metadata.zarr_format


@VERSIONS
@pytest.mark.parametrize("consolidated", [False, True])
@pytest.mark.filterwarnings("ignore:Consolidated metadata", "ignore:Object at README")
def test_zarr_from_xarray(version, consolidated):
    climate().chunk(lat=7).to_zarr("in.zarr", zarr_format=version, consolidated=consolidated)
    Path("in.zarr/README").write_text("mine")
    assert "unset (all gaps)" in run("denoise in.zarr out.zarr --chunks 24")
    pair = (xarray.open_zarr(f"{n}.zarr", consolidated=consolidated) for n in ("in", "out"))
    check_climate(*pair)
    assert Path("out.zarr/README").read_text() == "mine"


def save(values, version, encoding=None, **attributes):
    dataset = xarray.Dataset({"v": (("y", "x"), values, attributes)})
    dataset.to_zarr(
        "in.zarr", zarr_format=version, consolidated=False, encoding={"v": encoding or {}}
    )


def denoised(part, version, options=""):
    """The variable as xarray reads it, after its dataset or its array alone has been denoised."""
    if part:
        zarr.create_group("out.zarr", zarr_format=version)
        run(f"denoise in.zarr/v alone.zarr {options}")
        Path("alone.zarr").rename("out.zarr/v")
    else:
        run(f"denoise in.zarr out.zarr {options}")
    return xarray.open_zarr("out.zarr", consolidated=False).v


@VERSIONS
@PARTS
@pytest.mark.parametrize(
    "encoding",
    [
        {},
        {"_FillValue": -9999.0},
        {"_FillValue": None, "missing_value": -9999.0},
        {"dtype": "u2", "_FillValue": 0},
        {"dtype": "i2", "scale_factor": 0.01, "add_offset": 100.0, "_FillValue": -32768},
    ],
    ids=["NaN", "fill", "missing", "zero", "packed"],
)
def test_gaps_stay_gaps(version, part, encoding):
    y = noisy((30, 40)).round()
    y[:10, :10] = y[20, 5] = np.nan
    save(y, version, encoding | {"chunks": (10, 10)}, units="K")
    found = denoised(part, version, "--sigma 5")
    check(found, y, sigma=5)
    assert found.attrs == {"units": "K"}


@PARTS
def test_the_actual_range_is_the_results(part):
    y = noisy((30, 40))
    y[:20] = np.nan
    save(y, 3, {"_FillValue": -9999.0, "chunks": (10, 10)}, actual_range=[0.0, 1.0])
    found = denoised(part, 3, "--chunks 10")
    assert found.actual_range == [found.values[20:].min(), found.values[20:].max()]


@VERSIONS
@PARTS
def test_zeros_stay_values_in_integer_output(version, part):
    y = np.zeros((30, 40), np.float32)
    y[15:] = 7
    save(y, version, {"_FillValue": -1.0, "chunks": (10, 10)})
    np.testing.assert_array_equal(denoised(part, version, "--sigma 0 --dtype uint8"), y)


@VERSIONS
def test_a_plain_arrays_fill_value_is_a_value(version):
    y = (noisy((30, 40)) - 90).clip(0).astype(np.uint8)
    y[:10] = 0
    zarr.create_array("in.zarr", data=y, chunks=(10, 10), fill_value=0, zarr_format=version)
    run("denoise in.zarr out.zarr")
    check(zarr.open_array("out.zarr")[...], y)


@VERSIONS
@pytest.mark.parametrize("command", ["denoise in.zarr/v out.zarr", "noise in.zarr"])
def test_flags_alone_are_refused(version, command):
    save(noisy((30, 40), np.int8) % 2, version, flag_values=[0, 1], flag_meanings="sea land")
    assert "only v (flags)" in refused(command)


def test_a_group_in_which_only_some_arrays_name_their_dimensions():
    y, x = noisy((30, 40)), noisy((40,))
    group = zarr.create_group("in.zarr")
    group.create_array("raw", data=y)
    group.create_array("x", data=x, dimension_names=["x"])
    group.create_array("kinds", data=y // 50, attributes={"flag_values": [1, 2]})
    assert "passed through kinds (flags), x (coordinates)" in run("denoise in.zarr out.zarr")
    new = zarr.open_group("out.zarr")
    check(new["raw"][...], y)
    np.testing.assert_array_equal(new["x"][...], x)
    np.testing.assert_array_equal(new["kinds"][...], y // 50)
    assert "raw (not in --variables)" in run("denoise in.zarr named.zarr --variables kinds")
    check(zarr.open_array("named.zarr/kinds")[...], y // 50)


def test_a_plain_groups_labels_pass_through():
    y = noisy((30, 40), np.uint16)
    group = zarr.create_group("in.zarr")
    for name in "raw", "labels/cells":
        group.create_array(name, data=y)
    assert "passed through labels (labels)" in run("denoise in.zarr out.zarr")
    np.testing.assert_array_equal(zarr.open_array("out.zarr/labels/cells")[...], y)


@pytest.mark.parametrize("side", [10**6, 10**7])
@pytest.mark.parametrize("command", ["noise in.zarr", "denoise in.zarr out.zarr"])
def test_a_store_that_only_declares_its_samples_is_refused(side, command):
    zarr.create_array("in.zarr", shape=(side, side), chunks=(500, 500), dtype="f4")[0, 0] = 1
    assert "it declares" in refused(command)


def test_ten_terabytes_are_within_the_limits():
    zarr.create_array("in.zarr", shape=(13572,) * 3, chunks=(256,) * 3, dtype="f4")
    with open("in.zarr/chunks", "wb") as file:
        file.truncate(10**7)
    asked = arguments.typed(InputOptions, arguments.parse(["noise", "in.zarr"]))
    with inputs.opened(Path("in.zarr"), asked, Recipe(), Target()) as opened:
        assert opened.is_streamed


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


def test_what_does_not_fit_is_streamed_unasked(monkeypatch):
    y = np.asfortranarray(noisy((70, 80, 90)))
    np.save("in.npy", y)
    monkeypatch.setattr(sizes, "memory", lambda: y.nbytes)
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
    quiet = {"dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with LocalCluster(1, 1, host="127.0.0.1", **quiet) as cluster:
        run(f"denoise a.npy a.zarr a.nc out --chunks 45 --scheduler {cluster.scheduler_address}")
        assert cluster.scheduler.n_tasks > 50
    check(np.load("out/a.npy"), y)
    check(zarr.open_array("out/a.zarr")[...], y)
    check_climate(xarray.load_dataset("a.nc"), xarray.load_dataset("out/a.nc"))
