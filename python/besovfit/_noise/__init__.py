"""`Noise`, and how it is found from a bounded excerpt of the samples."""

from besovfit._noise.model import Noise

__all__ = ["Noise"]
