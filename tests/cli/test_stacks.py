"""A time-lapse, a scan series and a cube get what Python gives the array, in every format."""

import json
from pathlib import Path

import nibabel
import numpy as np
import pytest
import tifffile
import xarray as xr
import zarr
from commands import BOTH_WAYS, check, run, scene

import besovfit as bf

pytestmark = pytest.mark.usefixtures("in_tmp_path")


def stack(*shape, seed=0):
    """Two textures, in proportions that change from item to item of the first axis."""
    rng = np.random.default_rng(seed)
    clean = np.tensordot(rng.uniform(0.5, 1, (shape[0], 2)), rng.uniform(0, 99, (2, *shape[1:])), 1)
    return (clean + 5 * rng.standard_normal(shape)).astype(np.float32)


Y = stack(16, 30, 34)
LAST = np.moveaxis(Y, 0, -1)
TIFFS = {
    "plain": (Y, {"metadata": None}),
    "shaped": (Y, {}),
    "shaped, items last": (LAST, {}),
    "ImageJ time": (Y, {"imagej": True, "metadata": {"axes": "TYX"}}),
    "ImageJ channels": (Y, {"imagej": True, "metadata": {"axes": "CYX"}}),
    "OME time": (Y, {"ome": True, "metadata": {"axes": "TYX"}}),
    "OME channels": (Y, {"ome": True, "metadata": {"axes": "CYX"}}),
    "wavelengths": (Y, {"metadata": {"axes": "EYX"}}),
    "lifetimes": (Y, {"metadata": {"axes": "HYX"}}),
    "bands apart": (Y, {"photometric": "minisblack", "planarconfig": "separate"}),
    "bands by pixel": (LAST, {"photometric": "minisblack", "planarconfig": "contig"}),
    "ImageJ volumes": (stack(12, 6, 20, 22), {"imagej": True, "metadata": {"axes": "TZYX"}}),
    "nameless volumes": (stack(12, 6, 20, 22), {}),
}


def save_movie(y=Y, axes="TYX", name="in.tif"):
    tifffile.imwrite(name, y, photometric="minisblack", metadata={"axes": axes})


@BOTH_WAYS
@pytest.mark.parametrize("kind", TIFFS)
def test_tiff(kind, how):
    y, keywords = TIFFS[kind]
    tifffile.imwrite("in.tif", y, **keywords)
    assert "on its own" not in run(f"denoise in.tif out.tif {how}")
    check(tifffile.imread("out.tif"), y)


@pytest.mark.parametrize("shape", [(20, 22, 6, 12), (20, 22, 1, 12), (20, 22, 6, 1, 12)])
def test_nifti(shape):
    y = np.moveaxis(stack(shape[-1], *shape[:-1]), 0, -1)
    nibabel.save(nibabel.Nifti1Image(y, np.eye(4)), "in.nii")
    run("denoise in.nii out.nii")
    check(nibabel.load("out.nii").get_fdata(), y)


COORDINATES = {
    "time": np.arange(16) * 0.5,
    "frame": None,
    "band": np.arange(16),
    "direction": None,
    "wavelength": np.r_[400:408, 900:904, 2000:2040:10].astype(float),
    "valid_time": np.cumsum(np.random.default_rng(0).exponential(size=16)),
}


@pytest.mark.parametrize("ending", ["nc", "nc --chunks 12", "zarr"])
@pytest.mark.parametrize("dim", COORDINATES)
def test_labelled_formats(dim, ending):
    along = {} if COORDINATES[dim] is None else {dim: COORDINATES[dim]}
    data, suffix = xr.Dataset({"v": ((dim, "y", "x"), Y)}, along), ending.split()[0]
    if suffix == "nc":
        data.to_netcdf("in.nc")
    else:
        data.to_zarr("in.zarr", zarr_format=2)
    assert f"smoothed along {dim}, y, x" in run(f"denoise in.{suffix} out.{ending}")
    engine = "netcdf4" if suffix == "nc" else "zarr"
    check(xr.load_dataset(f"out.{suffix}", engine=engine).v.values, Y)


def test_arrays_without_labels():
    np.save("in.npy", LAST)
    zarr.create_array("in.zarr", data=Y, dimension_names=["t", "y", "x"])
    run("denoise in.npy out.npy"), run("denoise in.zarr out.zarr")
    check(np.load("out.npy"), LAST)
    check(zarr.open_array("out.zarr")[...], Y)


def test_axes_of_one_sample():
    y = Y[:, None, None]
    zarr.create_array("in.zarr", data=y, dimension_names=list("tczyx"))
    assert "smoothed along t, y, x," in run("denoise in.zarr out.zarr --report r.png")
    check(zarr.open_array("out.zarr")[...], y)


def test_spectra_in_time():
    y = stack(40, 200)
    xr.Dataset({"v": (("time", "wavelength"), y)}, {"wavelength": range(200)}).to_netcdf("in.nc")
    run("denoise in.nc out.nc")
    check(xr.load_dataset("out.nc").v.values, y)


def test_colours_positions_and_members_stay_what_they_are():
    y = stack(12, 3, 20, 22)
    save_movie(y, "TCYX")
    run("denoise in.tif colours.tif")
    check(tifffile.imread("colours.tif"), y, channel_axis=1)
    save_movie(Y, "RYX")
    run("denoise in.tif positions.tif")
    check(tifffile.imread("positions.tif"), Y, axes=(1, 2))
    xr.Dataset({"v": (("member", "y", "x"), Y)}).to_netcdf("in.nc")
    assert "each member on its own" in run("denoise in.nc out.nc")


@pytest.mark.parametrize(
    ("axes", "words", "keywords"),
    [
        ("TYX", "--axes y,x", {"axes": (1, 2)}),
        ("TYX", "--channel-axis t", {"channel_axis": 0}),
        ("CYX", "--axes y,x", {"channel_axis": 0}),
        ("CYX", "--channel-axis none", {"axes": (1, 2)}),
        ("CYX", "--sigma " + "5,6," * 7 + "5,6", {"channel_axis": 0, "sigma": [5, 6] * 8}),
    ],
)
def test_options_override(axes, words, keywords):
    save_movie(Y, axes)
    run(f"denoise in.tif out.tif {words}")
    check(tifffile.imread("out.tif"), Y, **keywords)


def test_the_orders_of_a_derivative_tell_its_axes():
    save_movie()
    for orders, axes in ((0, 1), (1, 2)), ((1, 0, 0), None):
        run(f"denoise in.tif out.tif -f --derivative {','.join(map(str, orders))}")
        expected = bf.derivative(Y, orders, axes=axes)
        np.testing.assert_allclose(tifffile.imread("out.tif"), expected, atol=0.01)


@pytest.mark.parametrize(
    ("axes", "words", "keywords"),
    [
        ("TYX", "", {}),
        ("TYX", "--axes y,x", {"axes": (1, 2)}),
        ("CYX", "--axes y,x", {"channel_axis": 0}),
    ],
)
def test_a_saved_noise_tells_its_axes(axes, words, keywords):
    save_movie(Y, axes)
    Path("noise.json").write_text(run(f"noise in.tif --json {words}"))
    run("denoise in.tif out.tif --noise noise.json")
    check(tifffile.imread("out.tif"), Y, **keywords)


def test_a_map_of_one_volume_suits_every_volume():
    y, levels = np.moveaxis(stack(12, 20, 22, 6), 0, -1), np.linspace(4, 6, 2640).reshape(20, 22, 6)
    nibabel.save(nibabel.Nifti1Image(y, np.eye(4)), "in.nii")
    np.save("levels.npy", levels)
    run("denoise in.nii out.nii --sigma levels.npy")
    check(nibabel.load("out.nii").get_fdata(), y, sigma=levels[..., None])


SHARED, NONE = "the items along {} share their structure", "no axis was found whose items share"
VOLUME = (scene(Y.shape) + np.random.default_rng(1).normal(0, 5, Y.shape)).astype(np.float32)


@BOTH_WAYS
@pytest.mark.parametrize(
    ("y", "axes", "words", "name"),
    [
        (Y, "TYX", "", "t"),
        (Y, "CYX", "", "c"),
        (Y, "TYX", "--channel-axis t", "t"),
        (Y, "TYX", "--rician", "t"),
        (stack(16, 2, 30, 34), "TCYX", "", "t"),
        (np.stack([Y, Y[::-1]]), "RTYX", "", "t"),
        (VOLUME, "ZYX", "", None),
    ],
)
def test_it_says_what_it_found(y, axes, words, name, how):
    save_movie(np.abs(y), axes)
    expected = SHARED.format(name) if name else NONE
    assert expected in run(f"denoise in.tif out.tif {words} {how}")
    assert expected in run(f"noise in.tif {words} {how}").lower()
    (record,) = json.loads(run(f"noise in.tif --json {words} {how}"))["arrays"]
    assert record["shared_axis"] == name


def test_an_axis_without_a_name_has_its_number():
    np.save("in.npy", LAST)
    assert SHARED.format("axis 2") in run("denoise in.npy out.npy")


@pytest.mark.parametrize("words", ["--axes y,x", "--strength 0", "--derivative 1,0,0"])
def test_nothing_is_said_where_nothing_is_sought(words):
    save_movie()
    assert "share" not in run(f"denoise in.tif out.tif {words}")


@pytest.mark.parametrize("how", ["", "--chunks 12", "--chunks 99"])
def test_each_variable_has_its_own_finding(how):
    dims = "time", "y", "x"
    xr.Dataset({"a": (dims, VOLUME), "b": (dims, Y), "c": (("y", "x", "time"), LAST)}).to_netcdf(
        "in.nc"
    )
    a, b, c, _ = run(f"denoise in.nc out.nc {how}").split(";")
    assert NONE in a
    assert SHARED.format("time") in b
    assert SHARED.format("time") in c
