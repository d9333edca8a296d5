"""Zarr 2 and 3: an array, OME-Zarr images, xarray's datasets, or any group of arrays."""
