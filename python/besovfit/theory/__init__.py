"""Tools to watch the paper's theorems happen, on your own function or estimator too."""

from besovfit.theory._bumps import Bumps
from besovfit.theory._error import lq_error
from besovfit.theory._functions import (
    bump_family,
    fooling_pair,
    hard_cases,
    single_scale,
    spiky,
    spread,
)
from besovfit.theory._plots import plot_coefficients, plot_estimate, plot_risk
from besovfit.theory._risk import Study, risk
from besovfit.theory._smoothness import Smoothness, estimate_smoothness, seminorm

__all__ = [
    "Bumps",
    "Smoothness",
    "Study",
    "bump_family",
    "estimate_smoothness",
    "fooling_pair",
    "hard_cases",
    "lq_error",
    "plot_coefficients",
    "plot_estimate",
    "plot_risk",
    "risk",
    "seminorm",
    "single_scale",
    "spiky",
    "spread",
]
