"""A masked climate field on Dask
==============================

Sea temperature is missing over land, and is held in chunks. The result is lazy too, and keeps the
labels and the mask. No value leaks from the land, and the longitudes wrap round by themselves.
"""

import matplotlib.pyplot as plt
import numpy as np
import xarray as xr

import besovfit as bf

lat = xr.DataArray(np.arange(-70, 70, 0.5), dims="lat", attrs={"units": "degrees_north"})
lon = xr.DataArray(np.arange(0, 360, 0.5), dims="lon", attrs={"units": "degrees_east"})
north, east = np.radians(lat), np.radians(lon)
front = np.tanh((abs(lat) - 40 - 4 * np.sin(9 * east)) / 1.5)
truth = 24 * np.cos(north) ** 2 - 2 * front
is_land = np.sin(2 * east + 3 * north) + 0.5 * np.cos(5 * east) * np.sin(4 * north) > 0.8
measured = truth + np.random.default_rng(0).normal(0, 1.5, truth.shape)
sea = measured.where(~is_land).assign_coords(lat=lat, lon=lon).rename("temperature")
sea = sea.drop_attrs(deep=False).assign_attrs(units="degC").chunk(lat=140, lon=240)

clean = bf.denoise(sea)  # nothing is computed yet
gradient = bf.derivative(sea, {"lat": 1})
print(clean.data)

_, rows = plt.subplots(3, figsize=(8, 8), sharex=True, layout="constrained")
sea.plot(ax=rows[0], vmin=0, vmax=28, cmap="turbo")
clean.plot(ax=rows[1], vmin=0, vmax=28, cmap="turbo")
gradient.plot(ax=rows[2], vmax=2, cbar_kwargs={"label": "degC per degree"})
for ax, title in zip(rows, ["measured", "denoised", "northward gradient"], strict=True):
    ax.set(title=title, facecolor="0.6", xlabel="")
plt.show()
