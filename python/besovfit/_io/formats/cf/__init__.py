"""The CF conventions, which NetCDF files and Zarr groups share."""
