"""Zarr, and streaming."""

import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import xarray
import zarr
from climate import check_climate, climate
from test_cli_support import check, noisy, refused, run

from besovfit.cli import streaming


@pytest.fixture(autouse=True)
def _in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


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
