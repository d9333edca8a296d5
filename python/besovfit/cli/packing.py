"""How the numbers in a file stand for values. The library reads xarray objects by the same rule."""

from besovfit._labels.cf.packing import Packing, floating

__all__ = ["Packing", "floating"]
