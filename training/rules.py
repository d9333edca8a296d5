"""The shrinkage rules of `cpp/denoise/`, for NumPy or PyTorch arrays.

A rule takes `Leaves` and returns what to remove from each coefficient, and the leaf's weight.
"""

import math
from typing import Any

from model import Leaves, Tensor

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
        raised = self.extra / (1 + signs)
        raised = raised + self.quietness(leaves, energy) * max(2 * leaves.log_size - 6, 0)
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


KINDS = (Firm, Wiener)  # in the order of RuleKind
