"""`denoise` and `derivative`: from samples and their noise to calls of the core's engine."""
