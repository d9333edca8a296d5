"""`Noise`, and how it is found from a bounded excerpt of the samples."""
