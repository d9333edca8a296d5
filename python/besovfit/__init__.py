"""Estimate a function from noisy samples on a grid, or at scattered points."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from besovfit import reference as reference
    from besovfit import theory as theory
    from besovfit._api.denoise import denoise, derivative, estimate_noise
    from besovfit._api.fit import fit
    from besovfit._api.scattered import fit_scattered
    from besovfit._estimate import Estimate, load
    from besovfit._fit.model import Besov
    from besovfit._fit.rates import critical_sigma, minimax_rate, samples_needed
    from besovfit._noise import Noise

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
    "fit_scattered",
    "load",
    "minimax_rate",
    "samples_needed",
]

# Names are imported on first use, so that the command's help needs neither NumPy nor the core.
_HOMES = {
    "Besov": "_fit.model",
    "Estimate": "_estimate",
    "Noise": "_noise",
    "critical_sigma": "_fit.rates",
    "denoise": "_api.denoise",
    "derivative": "_api.denoise",
    "estimate_noise": "_api.denoise",
    "fit": "_api.fit",
    "fit_scattered": "_api.scattered",
    "load": "_estimate",
    "minimax_rate": "_fit.rates",
    "samples_needed": "_fit.rates",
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
