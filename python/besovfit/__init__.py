"""Estimate a function from noisy samples on a grid."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from besovfit import reference as reference
    from besovfit import theory as theory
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

# Names are imported on first use, so that the command's help needs neither NumPy nor the core.
_HOMES = {
    "Besov": "_model",
    "Estimate": "_estimate",
    "Noise": "_noise",
    "critical_sigma": "_rates",
    "denoise": "_denoise",
    "derivative": "_denoise",
    "estimate_noise": "_denoise",
    "fit": "_fit",
    "load": "_estimate",
    "minimax_rate": "_rates",
    "samples_needed": "_rates",
}


def __getattr__(name: str) -> object:
    if name in ("reference", "theory"):
        return importlib.import_module(f"{__name__}.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    value = globals()[name] = getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
