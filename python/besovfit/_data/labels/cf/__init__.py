"""The CF conventions, for xarray objects and for files. Numbers in comments are their sections."""
