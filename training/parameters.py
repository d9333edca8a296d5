"""The free numbers of a rule, where they start, and how they make up the rule's named arrays."""

import math

import numpy as np
import torch

from besovfit._core import RuleKind
from besovfit._denoise import rules

FACTS = 4  # a network's inputs beside the pilot's terms
LAST_DEGREE = 7  # terms of a higher one share its numbers


def _start(kind: RuleKind, d: int) -> dict[str, float | list[float]]:
    """A list has an entry for each degree."""
    start = {
        "window_power": 0.5,
        "slope_allowance": 1,
        "noise_allowance": 0.04 if d == 1 else 0.3,
        "weight_offset": 1,
    }
    if kind == RuleKind.firm:
        return start | {
            "signal_energy": 3.5 if d == 1 else 1.3,
            "roughness_evidence": 4 if d == 1 else 0.1,
            "extra_threshold": 9,
            "gain_slope": 0.1,
            "thresholds": [0.2, 0.5, 1, 2, 3, 4, 6, 7],
        }
    if kind == RuleKind.wiener:
        return start | {"weight_offset": 2, "noise_factors": [0.03, 0.6, 0.6, 0.7, 0.8, 1, 1, 1.5]}
    return start


def _start_of_network(terms: int, hidden: int) -> dict[str, torch.Tensor]:
    """Close to Wiener's gain. The last row of a layer is its bias."""
    arrays = {
        name: torch.randn(inputs + 1, hidden) / math.sqrt(inputs + 1)
        for name, inputs in (("first_layer", terms + FACTS), ("second_layer", hidden))
    }
    arrays["gain_layer"] = torch.zeros(hidden + 1, terms)
    arrays["weight_layer"] = torch.zeros(hidden + 1, 1)
    arrays["bypass"], arrays["pilot_share"] = torch.zeros(2, terms), torch.zeros(terms)
    arrays["gain_layer"][-1], arrays["bypass"][1] = -3.5, 1.1
    return arrays


class Parameters(torch.nn.Module):
    """Positive numbers are fitted as logarithms, and those for each term by its degree alone."""

    def __init__(self, kind: RuleKind, leaf: tuple[int, ...], fixed: dict[str, float]) -> None:
        super().__init__()
        self.fixed = fixed
        start = _start(kind, len(leaf))
        self.logs = torch.nn.ParameterDict(
            {name: torch.tensor(value).float().log() for name, value in start.items()}
        )
        self.layers = torch.nn.ParameterDict()
        if kind == RuleKind.network:
            hidden = int(rules.constants(len(leaf))["hidden_width"])
            self.layers.update(_start_of_network(math.prod(leaf), hidden))

    def numbers(self, leaf: tuple[int, ...]) -> dict[str, torch.Tensor]:
        # A side of 2 has one detail, as fine as the finest of a side of 4.
        degrees = sum(np.ix_(*(np.arange(n) * (2 if n == 2 else 1) for n in leaf))).ravel()
        numbers = {
            name: log.exp()[degrees.clip(max=LAST_DEGREE)] if log.ndim else log.exp()
            for name, log in self.logs.items()
        }
        numbers |= {name: torch.tensor(value) for name, value in self.fixed.items()}
        numbers |= dict(self.layers.items())
        if self.layers:
            # Its inputs are all positive and about 2; steps go better if they are centred.
            weights, bias = self.layers["first_layer"][:-1] / 4, self.layers["first_layer"][-1]
            numbers["first_layer"] = torch.vstack([weights, bias - 1.5 * weights.sum(0)])
        return numbers
