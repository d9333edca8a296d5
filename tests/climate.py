"""A small dataset that follows the CF conventions, for the tests of NetCDF and Zarr."""

import numpy as np
import xarray
from commands import check, noisy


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
