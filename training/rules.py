"""The shrinkage rules of `cpp/denoise/`, for NumPy or PyTorch arrays.

A rule takes `Leaves` and returns what to remove from each coefficient, and the leaf's weight.
"""

import math
from typing import Any

import numpy as np
from model import Leaves, Tensor

from besovfit._denoise import rules as _rules

Shapes = dict[str, tuple[int, ...]]


class Rule:
    """`numbers` is the vector that the core reads; `layout` names its parts."""

    def __init__(self, xp: Any, numbers: Tensor, terms: int) -> None:
        self.xp, self.parts, start = xp, {}, 0
        for name, shape in self.layout(terms).items():
            self.parts[name] = numbers[start : start + math.prod(shape)].reshape(shape)
            start += math.prod(shape)

    @staticmethod
    def layout(terms: int) -> Shapes:
        return dict.fromkeys(("taper", "slope", "calm", "base", "power"), ())

    def __getattr__(self, name: str) -> Tensor:
        return self.parts[name]

    def distrusted(self, leaves: Leaves) -> Tensor:
        """The part of the parent's prediction that is put back, to be judged with the data."""
        share = leaves.roughness / (leaves.roughness + self.slope * leaves.slope + self.calm)
        shape = leaves.prediction
        return share * self.xp.concatenate([shape[..., :1] * 0, shape[..., 1:]], -1)

    def quietness(self, leaves: Leaves, energy: Tensor) -> Tensor:
        """1 where neither the parent nor the leaf's energy shows anything but noise."""
        ratio = leaves.log_size / leaves.z.shape[-1]
        excess = (energy - (1 + 1.6 * math.sqrt(ratio) + 1.6 * ratio)).clip(min=0)
        return (1 - leaves.roughness / self.stir - excess / math.sqrt(ratio + 1e-3)).clip(min=0)

    def weight(self, gain: Tensor) -> Tensor:
        return (self.base + gain.sum(-1)[..., None]) ** -round(self.power.item())


class Firm(Rule):
    """Gains rise from 0 to 1 past a threshold that is lower where there are signs of signal."""

    @staticmethod
    def layout(terms: int) -> Shapes:
        own = dict.fromkeys(("stir", "busy", "parent", "extra", "rise"), ())
        return Rule.layout(terms) | own | {"threshold": (terms,)}

    def __call__(self, leaves: Leaves) -> tuple[Tensor, Tensor]:
        z = leaves.z + self.distrusted(leaves)
        energy = (leaves.z**2).mean(-1)[..., None]
        signs = (energy / self.busy).clip(max=1e4) ** 4 + self.parent * leaves.roughness
        universal = 2 * leaves.log_size - 6 if z.shape[-1] == 8 else 3 * leaves.log_size - 8
        raised = self.extra / (1 + signs)
        raised = raised + self.quietness(leaves, energy) * max(universal, 0)
        gain = ((z * z - self.threshold - raised) * self.rise).clip(min=0, max=1)
        return (1 - gain) * z, self.weight(gain)


class Wiener(Rule):
    """Gains p^2 / (p^2 + noise) from the pilot p, the result of the stage before."""

    @staticmethod
    def layout(terms: int) -> Shapes:
        return Rule.layout(terms) | {"noise": (terms,)}

    def __call__(self, leaves: Leaves) -> tuple[Tensor, Tensor]:
        back = self.distrusted(leaves)
        signal = (leaves.pilot + back) ** 2
        gain = signal / (signal + self.noise)
        return (1 - gain) * (leaves.z + back), self.weight(gain)


class Network(Rule):
    """Gains from a small network that sees the whole leaf, its pilot and its parent.

    It sees only magnitudes, so that negated data give the negated result. It can keep nothing in
    a leaf where the pilot kept nothing. What it does not keep goes to a share of the pilot.
    """

    FACTS = 4

    @staticmethod
    def layout(terms: int) -> Shapes:
        inputs, hidden = terms + Network.FACTS, 16 if terms == 8 else 24
        return Rule.layout(terms) | {
            "first": (inputs + 1, hidden),  # the last row of a layer is its bias
            "second": (hidden + 1, hidden),
            "gains": (hidden + 1, terms),
            "trust": (hidden + 1, 1),
            "direct": (2, terms),
            "pilot_share": (terms,),
        }

    # The core takes logarithms and powers from the bits of a float, which is linear between powers
    # of two. Fitting uses the smooth curves through their middle.
    def log2(self, x: Tensor) -> Tensor:
        if self.xp is not np:
            return x.log2() - 0.057
        mantissa, exponent = np.frexp(x)
        return exponent - 2 + 2 * mantissa

    def exp2(self, x: Tensor) -> Tensor:
        x = x.clip(min=-40, max=40)
        return (1 + x % 1) * 2 ** np.floor(x) if self.xp is np else (x + 0.057).exp2()

    def __call__(self, leaves: Leaves) -> tuple[Tensor, Tensor]:
        back = self.distrusted(leaves)
        z, pilot = leaves.z + back, leaves.pilot + back
        energy, kept = ((x * x).mean(-1)[..., None] for x in (leaves.z, leaves.pilot))
        own = [self.log2(1 + z * z), self.log2(1 + 8 * pilot * pilot)]
        facts = [energy, 64 * kept, leaves.roughness, leaves.slope]
        x = self.xp.concatenate([own[1], self.log2(1 + self.xp.concatenate(facts, -1))], -1)
        for layer in self.first, self.second:
            x = (x @ layer[:-1] + layer[-1]).clip(min=0)
        odds = (
            x @ self.gains[:-1] + self.gains[-1] + self.direct[0] * own[0] + self.direct[1] * own[1]
        )
        # Whatever the network says, a coefficient far above the noise is kept.
        gain = 1 - 1 / (1 + (self.exp2(odds) + pilot * pilot / 32) * (kept / (kept + 1e-3)))
        trust = self.exp2((x @ self.trust[:-1] + self.trust[-1]).clip(min=-6, max=6))
        return (1 - gain) * (z - self.pilot_share * pilot), self.weight(gain) * trust


KINDS = (Firm, Wiener, Network)  # in the order of RuleKind


def shipped(xp: Any, effort: str, d: int) -> list[tuple[np.ndarray, Rule]]:
    """The stages that besovfit comes with, as `Model` takes them."""
    terms, dtype = math.prod(_rules.GEOMETRY[d].leaf), np.float64 if xp is np else np.float32
    return [
        (stage.shifts, KINDS[stage.kind](xp, xp.asarray(stage.numbers.astype(dtype)), terms))
        for stage in _rules.stages(effort, d)
    ]
