"""`--sigma FILE`."""

from pathlib import Path

import imagecodecs
import nibabel
import numpy as np
import pandas as pd
import pytest
import tifffile
import xarray
import zarr
from commands import BOTH_WAYS, check, noisy, refused, run
from conventions import ragged

pytestmark = pytest.mark.usefixtures("in_tmp_path")

Y = noisy((40, 50))
SIGMA = (1 + np.add.outer(np.arange(40), 2 * np.arange(50)) // 15).astype(np.uint8)
SAVERS = {
    "s.npy": np.save,
    "s.tif": tifffile.imwrite,
    "s.png": lambda path, values: Path(path).write_bytes(imagecodecs.png_encode(values)),
    "s.nii": lambda path, values: nibabel.save(nibabel.Nifti1Image(values, np.eye(4)), path),
    "s.nc": lambda path, values: xarray.DataArray(values, dims=("y", "x"), name="sd").to_netcdf(
        path
    ),
    "s.txt": np.savetxt,
    "s.zarr": zarr.save_array,
}


@BOTH_WAYS
@pytest.mark.parametrize("name", SAVERS)
def test_a_map_in_any_format(name, how):
    np.save("in.npy", Y)
    SAVERS[name](name, SIGMA)
    assert f"sigma from {name}" in run(f"denoise in.npy out.npy --sigma {name} {how}")
    check(np.load("out.npy"), Y, sigma=SIGMA)


@BOTH_WAYS
@pytest.mark.parametrize("sigma", [SIGMA[0], SIGMA[:, :1], np.array(3.0)])
def test_a_map_broadcasts(sigma, how):
    np.save("in.npy", Y)
    np.save("s.npy", sigma)
    run(f"denoise in.npy out.npy --sigma s.npy {how}")
    check(np.load("out.npy"), Y, sigma=sigma)


@BOTH_WAYS
@pytest.mark.parametrize("name", ["s.tif", "s.npy", "each.npy"])
def test_colours_share_a_map_and_alpha_needs_none(name, how):
    y = np.dstack([noisy((40, 50, 3), np.uint8), np.full((40, 50), 255, np.uint8)])
    tifffile.imwrite("in.tif", y, photometric="rgb", extrasamples=[2])
    sigma = SIGMA[..., None] * ([1, 2, 3, 0] if name == "each.npy" else [1] * 4)
    SAVERS.get(name, np.save)(name, sigma if name == "each.npy" else SIGMA)
    run(f"denoise in.tif out.tif --sigma {name} {how}")
    check(tifffile.imread("out.tif")[..., :3], y[..., :3], sigma=sigma[..., :3], channel_axis=-1)


@BOTH_WAYS
def test_variables_and_axes_go_by_name_and_coordinates_must_agree(how):
    coordinates = {"y": np.arange(40.0), "x": np.arange(50.0)}
    data = xarray.Dataset({"air": (("y", "x"), Y), "sea": (("y", "x"), 2 * Y)}, coordinates)
    data.to_netcdf("in.nc")
    levels = xarray.Dataset(
        {"sea": (("x", "y"), SIGMA.T), "air": ("y", 1.0 * SIGMA[:, 0])}, coordinates
    )
    levels.to_netcdf("s.nc")
    run(f"denoise in.nc out.nc --sigma s.nc {how}")
    found = xarray.load_dataset("out.nc")
    check(found.air, Y, sigma=SIGMA[:, :1])
    check(found.sea, 2 * Y, sigma=SIGMA)
    levels[["sea"]].to_netcdf("sea.nc")
    assert "none is named 'air'" in refused(f"denoise in.nc new.nc --sigma sea.nc {how}")
    levels.sortby("y", ascending=False).to_netcdf("flipped.nc")
    assert "coordinates along 'y'" in refused(f"denoise in.nc new.nc --sigma flipped.nc {how}")


def test_columns_go_by_name_and_a_single_one_serves_all():
    time, ramp = (
        pd.Index(np.delete(np.arange(203.0), [5, 6, 90]), name="time"),
        np.linspace(2, 8, 200),
    )
    frame = pd.DataFrame(noisy((200, 2)), time, ["a", "b"], float)
    frame.to_csv("in.csv")
    pd.DataFrame({"B": 4.0, "a": ramp}, time).to_csv("each.csv")
    pd.DataFrame({"sigma": ramp}, time).to_csv("one.csv")
    np.savetxt("bare.txt", ramp)
    np.save("bare.npy", ramp)
    for name in "each.csv", "one.csv", "bare.txt", "bare.npy":
        run(f"denoise in.csv out.csv -f --sigma {name}")
        sigma = {"a": ramp, "b": 4.0 if name == "each.csv" else ramp}
        check(pd.read_csv("out.csv", index_col=0), frame, sigma=sigma)
    pd.DataFrame({"p": ramp**0.5, "q": 3.0 + np.sin(ramp)}, time).to_csv("other.csv")
    assert "columns p, q, and none is named 'a'" in refused(
        "denoise in.csv n.csv --sigma other.csv"
    )


def test_a_table_serves_a_signal():
    np.save("in.npy", Y[0])
    np.savetxt("s.txt", SIGMA[0])
    run("denoise in.npy out.npy --sigma s.txt")
    check(np.load("out.npy"), Y[0], sigma=SIGMA[0])


@BOTH_WAYS
@pytest.mark.parametrize(
    ("sigma", "cause"),
    [
        (SIGMA[:-1], "--sigma s.npy: its shape (39, 50) does not broadcast to that of the data"),
        (np.stack([SIGMA, SIGMA]), "does not broadcast"),
        (SIGMA - 2.0, "negative"),
        (np.where(SIGMA > 4, np.nan, 1), "NaN"),
        (SIGMA * 1j, "real"),
    ],
)
def test_a_map_that_does_not_suit(sigma, cause, how):
    np.save("in.npy", Y)
    np.save("s.npy", sigma)
    assert cause in refused(f"denoise in.npy out.npy --sigma s.npy {how}")
    assert sorted(path.name for path in Path().iterdir()) == ["in.npy", "s.npy"]


def test_a_damaged_map_is_not_blamed_on_the_input():
    np.save("in.npy", Y)
    Path("s.tif").write_text("no image")
    assert "--sigma s.tif: it is cut short" in refused("denoise in.npy out.npy --sigma s.tif")


@pytest.mark.parametrize(
    "words",
    [
        "s.npy --sigma s.npy",
        "link.npy --sigma s.npy",
        "out.npy --sigma s.png --report s.png",
        "s.zarr/out.npy --sigma s.zarr",
        "s.zarr --noise s.zarr/n.json",
    ],
)
def test_the_files_that_state_the_noise_are_never_replaced(words):
    np.save("in.npy", Y)
    for name in "s.npy", "s.png", "s.zarr":
        SAVERS[name](name, SIGMA)
    Path("link.npy").symlink_to("s.npy")
    Path("s.zarr/n.json").write_text('{"sigma": 1}')
    assert "is never changed" in refused(f"denoise in.npy {words} --force")


@pytest.mark.parametrize("how", ["", "--chunks 100", "--variables heat"])
def test_each_station_of_a_ragged_array_gets_its_own_levels(how):
    dataset, owners = ragged("indexed")
    dataset.to_netcdf("in.nc")
    sigma = np.linspace(2, 9, owners.size)
    np.save("s.npy", sigma)
    dataset.assign(heat=("obs", sigma)).to_netcdf("s.nc")
    Path("n.json").write_text(run(f"noise in.nc --json {how}"))
    for option in "--sigma s.npy", "--sigma s.nc", "--noise n.json":
        run(f"denoise in.nc out.nc -f {option} {how}")
        found = xarray.load_dataset("out.nc").heat.values
        for own in owners == 0, owners == 3:
            told = None if "--noise" in option else sigma[own]
            check(found[own], dataset.heat.values[own], sigma=told)


def test_workers_read_the_map():
    from distributed import LocalCluster

    np.save("in.npy", Y)
    SAVERS["s.nc"]("s.nc", SIGMA)
    quiet = {"dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with LocalCluster(1, 1, host="127.0.0.1", **quiet) as cluster:
        how = f"--chunks 24 --scheduler {cluster.scheduler_address}"
        run(f"denoise in.npy out.npy --sigma s.nc {how}")
    check(np.load("out.npy"), Y, sigma=SIGMA)
