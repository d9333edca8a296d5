"""Datasets under the CF conventions, on which the library and the command must agree."""

import netCDF4
import numpy as np
import xarray
from commands import noisy

GRID = "lat", "lon"


def write(stored, name="v", path="in.nc", **attributes):
    """A file with one variable, which holds exactly these numbers and attributes."""
    with netCDF4.Dataset(path, "w") as file:
        for dim, size in zip(GRID, stored.shape, strict=True):
            file.createDimension(dim, size)
        fill = attributes.pop("_FillValue", None)
        variable = file.createVariable(name, stored.dtype, GRID, fill_value=fill)
        variable[:] = stored
        variable.setncatts(attributes)


def read(path="out.nc", name="v"):
    """The values as plain netCDF4 masks and unpacks them, and the attributes."""
    with netCDF4.Dataset(path) as file:
        return file[name][...], file[name].__dict__


def described():
    """One measurement, `heat`, and the kinds of variable that are none."""
    y = noisy((30, 40))
    codes = (y % 4).astype(np.int8)
    heat = {
        "units": "K",
        "ancillary_variables": "spread",
        "cell_measures": "area: size",
        "coordinates": "easting",
    }
    others = {
        "spread": (y, {"units": "K", "ancillary_variables": "nothing"}),
        "size": (y, {"units": "m2"}),
        "easting": (y, {"units": "m"}),
        "a": (y, {"units": "K", "standard_name": "air_temperature standard_error"}),
        "b": (y, {"units": "K", "long_name": "Estimated error standard deviation of heat"}),
        "c": (y, {"units": "1", "standard_name": "land_binary_mask"}),
        "d": (y, {"units": "degrees_north"}),
        "e": (codes, {"units": "1", "flag_values": [0, 1, 2, 3]}),
        "f": (codes, {}),
        "heat_err": (y, {"units": "K"}),
        "cloud_mask": (y, {}),
    }
    variables = {name: (GRID, *each) for name, each in {"heat": (y, heat), **others}.items()}
    dataset = xarray.Dataset(variables)
    dataset.f.encoding["_FillValue"] = -1  # so that xarray reads it as floats
    return dataset


def mesh():
    """Water levels at the nodes of a UGRID mesh, whose dimension is named like space."""
    topology = {
        "cf_role": "mesh_topology",
        "node_coordinates": "p q",
        "face_node_connectivity": "triangles",
    }
    on_nodes, y = {"mesh": "mesh", "location": "node", "units": "m"}, noisy((100, 40))
    return xarray.Dataset(
        {
            "mesh": ((), 0, topology),
            "p": ("i", y[0], {"units": "m"}),
            "q": ("i", y[1], {"units": "m"}),
            "triangles": (("j", "k"), (y[:30, :3] % 40).round()),
            "bed": ("i", y[2], on_nodes),
            "water": (("time", "i"), y, on_nodes),
        }
    )


def ragged(layout):
    """Stations with their own level and time step: the dataset, and each sample's station."""
    counts = [150, 0, 1, 90, 60]
    owners = np.repeat(np.arange(5), counts)
    if layout == "indexed":
        np.random.default_rng(0).shuffle(owners)
        listed = "obs", owners, {"instance_dimension": "buoy"}
    else:
        listed = "buoy", counts, {"sample_dimension": "obs"}
    time = np.zeros(owners.size)
    for station, count in enumerate(counts):
        time[owners == station] = (station + 1) * np.arange(count)
    heat = noisy(owners.shape, np.float64) + 1000 * owners
    heat[owners == 4] = np.nan
    variables = {
        "listed": listed,
        "altitude": ("buoy", noisy((5,)), {"units": "m"}),
        "heat": ("obs", heat, {"units": "K"}),
    }
    coordinates = {"time": ("obs", time, {"units": "hours since 2020-01-01"})}
    return xarray.Dataset(variables, coordinates, {"featureType": "timeSeries"}), owners
