"""Estimate a function from noisy samples on a grid."""

import importlib
from types import ModuleType

from besovfit._denoise import denoise, derivative, estimate_noise
from besovfit._estimate import Estimate, load
from besovfit._fit import fit
from besovfit._model import Besov
from besovfit._noise import Noise
from besovfit._rates import critical_sigma, minimax_rate, samples_needed

__version__ = "0.1.0"

__all__ = [
    "Besov",
    "Estimate",
    "Noise",
    "critical_sigma",
    "denoise",
    "derivative",
    "estimate_noise",
    "fit",
    "load",
    "minimax_rate",
    "samples_needed",
]


def __getattr__(name: str) -> ModuleType:
    """Imports `besovfit.reference` and `besovfit.theory` on first use."""
    if name in ("reference", "theory"):
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
