"""OME-XML's names for NumPy's types, in TIFF files and in Zarr stores."""

PIXEL_TYPES = {"float32": "float", "float64": "double", "complex64": "complex"}
PIXEL_TYPES |= {"complex128": "double-complex", "bool": "bit"}
PIXEL_TYPES |= {name: name for name in ("int8", "int16", "int32", "uint8", "uint16", "uint32")}
