"""The library's three estimators, as `besovfit.theory.risk` takes them."""

from collections.abc import Callable

import besovfit as bf

PAPER, FIT, DENOISE = "the paper's", "fit(y)", "denoise(y)"


def ours(model: bf.Besov, q: float) -> dict[str, Callable]:
    """Only the paper's is told the model and sigma."""
    return {
        PAPER: lambda y, sigma: bf.fit(y, sigma, model=model, q=q),
        FIT: lambda y, sigma: bf.fit(y),
        DENOISE: lambda y, sigma: bf.denoise(y),
    }
