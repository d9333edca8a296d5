"""What users hand in and get back: samples, axes, coordinates, labels and the result."""
