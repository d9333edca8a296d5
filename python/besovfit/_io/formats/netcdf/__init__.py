"""NetCDF, classic or HDF5 with groups, through netCDF4."""
