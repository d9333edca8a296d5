"""TIFF through tifffile, with the metadata of OME, ImageJ, Micro-Manager and GeoTIFF."""
