"""The free numbers of a rule, where they start, and how they make up the rule's vector."""

import math

import numpy as np
import torch
from rules import Firm, Network, Rule, Wiener


def _start(kind: type[Rule], d: int) -> dict[str, float | list[float]]:
    start = {"taper": 0.5, "slope": 1, "calm": 0.04 if d == 1 else 0.3, "base": 1}
    if kind is Firm:
        start |= {"busy": 3.5 if d == 1 else 1.3, "parent": 4 if d == 1 else 0.1, "extra": 9}
        return start | {"rise": 0.1, "threshold": [0.2, 0.5, 1, 2, 3, 4, 6, 7]}
    if kind is Wiener:
        return start | {"base": 2, "noise": [0.03, 0.6, 0.6, 0.7, 0.8, 1, 1, 1.5]}
    return start


class Parameters(torch.nn.Module):
    """Positive numbers are fitted as logarithms, and those for each term by its degree alone."""

    def __init__(self, kind: type[Rule], leaf: tuple[int, ...], fixed: dict[str, float]) -> None:
        super().__init__()
        self.kind, self.fixed = kind, fixed
        start = _start(kind, len(leaf))
        self.logs = torch.nn.ParameterDict(
            {name: torch.tensor(value).float().log() for name, value in start.items()}
        )
        self.layers = torch.nn.ParameterDict()
        if kind is Network:
            shapes = kind.layout(math.prod(leaf))
            for name in "first", "second":
                self.layers[name] = torch.randn(shapes[name]) / math.sqrt(shapes[name][0])
            for name in "gains", "trust", "direct", "pilot_share":
                self.layers[name] = torch.zeros(shapes[name])
            # Close to Wiener's gain.
            self.layers["gains"].data[-1], self.layers["direct"].data[1] = -3.5, 1.1

    def numbers(self, leaf: tuple[int, ...]) -> torch.Tensor:
        # A side of 2 has one detail, as fine as the finest of a side of 4.
        degrees = sum(np.ix_(*(np.arange(n) * (2 if n == 2 else 1) for n in leaf))).ravel()
        parts = []
        for name, shape in self.kind.layout(degrees.size).items():
            if name == "first":
                # Its inputs are all positive and about 2; steps go better if they are centred.
                weights, bias = self.layers[name][:-1] / 4, self.layers[name][-1]
                parts += [weights.flatten(), bias - 1.5 * weights.sum(0)]
            elif name in self.layers:
                parts.append(self.layers[name].flatten())
            else:
                value = (
                    torch.tensor(self.fixed[name]) if name in self.fixed else self.logs[name].exp()
                )
                parts.append(value[degrees.clip(max=7)] if shape else value[None])
        return torch.cat(parts)
