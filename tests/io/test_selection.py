"""What the command leaves alone or leaves out is named, and another format keeps the gaps."""

import json

import netCDF4
import nibabel
import numpy as np
import pytest
import rasterio
import xarray
import zarr
from commands import BOTH_WAYS, check, noisy, refused, run

GRID = "lat", "lon"
GAPS = np.full((30, 40), np.nan)

pytestmark = pytest.mark.usefixtures("in_tmp_path")


def save(**variables):
    pairs = {name: (GRID[: values.ndim], values) for name, values in variables.items()}
    xarray.Dataset(pairs).to_netcdf("in.nc")


def test_variables_of_gaps_or_without_the_axes_are_named():
    save(air=noisy((30, 40)), zonal=noisy((30,)), unset=GAPS)
    names = "zonal (not along lon), unset (all gaps)"
    assert f"passed through {names}" in run("denoise in.nc out.nc --axes lon")
    assert f"left out {names}" in run("denoise in.nc out.npy --axes lon")
    assert f"in.nc: left out {names}" in run("noise in.nc --axes lon")
    found = json.loads(run("noise in.nc --axes lon --json"))
    assert found["left_out"] == {"zonal": "not along lon", "unset": "all gaps"}


def test_a_file_without_measurements_is_refused_with_what_it_holds():
    save(unset=GAPS, cloud_mask=np.ones((30, 40), np.int8))
    assert "only cloud_mask (flags), unset (all gaps)" in refused("denoise in.nc out.nc")


def test_many_names_are_counted():
    save(air=noisy((30, 40)), **{f"v{k}": GAPS for k in range(100)})
    assert "v10, v11 and 88 more (all gaps)" in run("denoise in.nc out.nc")


def test_a_file_that_only_declares_its_samples_is_refused():
    with netCDF4.Dataset("in.nc", "w") as file:
        for dim in GRID:
            file.createDimension(dim, 10**7)
        file.createVariable("air", "f4", GRID, chunksizes=(100, 100))
    assert "it declares 363.8 TiB" in refused("noise in.nc")


def geotiff(path):
    with rasterio.open(path) as file:
        return file.read(1, masked=True).filled(np.nan)


READERS = {
    "npy": np.load,
    "tif": geotiff,
    "zarr": lambda path: zarr.open_array(path)[...],
    "nii": lambda path: nibabel.load(path).get_fdata(),
}


def save_packed():
    y = (noisy((30, 40)) - 120).round(1)
    y[5:9, 10:20] = np.nan
    encoding = {"dtype": "i2", "scale_factor": 0.1, "_FillValue": -32768}
    xarray.Dataset({"air": (GRID, y)}).to_netcdf("in.nc", encoding={"air": encoding})
    return y


@pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
@pytest.mark.parametrize(
    "output",
    [f"{e}{how}" for e in READERS for how in ("", " --chunks 24") if e != "nii" or not how],
)
def test_another_format_gets_the_values_and_the_gaps(output):
    y, ending = save_packed(), output.split()[0]
    run(f"denoise in.nc out.{output} --sigma 5")
    check(READERS[ending](f"out.{ending}"), y, sigma=5)


@BOTH_WAYS
def test_no_format_makes_integers_of_gaps(how):
    save_packed()
    assert "round and saturate" in refused("denoise in.nc out.png")
    for ending in "npy", "tif", "zarr":
        assert "--fill" in refused(f"denoise in.nc out.{ending} --dtype int16 {how}")
