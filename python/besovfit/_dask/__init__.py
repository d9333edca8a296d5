"""The back end for Dask arrays. It is imported only when one is passed."""
