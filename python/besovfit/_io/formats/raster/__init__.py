"""What TIFF and PNG share: bands, gaps, colours, and a place on the map as GDAL reads it."""
