"""Fits the numbers in python/besovfit/rules/ to generated scenes. Seeded; needs PyTorch.

python training/fit.py              # every rule
python training/fit.py fast-2 ...   # only these
"""

import functools
import math
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import torch
from designs import DESIGNS, Design
from model import Model
from rules import KINDS, Firm, Rule
from scenes import scene

from besovfit._rules import GEOMETRY, geometry

FOLDER = Path(__file__).parent.parent / "python" / "besovfit" / "rules"
# For each dimension: the shape of a scene, how many there are, and how many make a step.
SCENES = {
    1: ((2048,), 1500, 32),
    2: ((128, 128), 300, 8),
    3: ((40,) * 3, 200, 4),
    4: ((18, 12, 12, 18), 60, 2),
}
# The loss is the logarithm of the error, so that every scene counts, down to this floor.
ERROR_FLOOR = 0.01


@functools.cache
def scenes(d: int) -> torch.Tensor:
    shape, count, _ = SCENES[d]
    rng = np.random.default_rng(d)
    return torch.tensor(np.array([scene(rng, shape) for _ in range(count)]))


class ClosedForm(torch.nn.Module):
    """A rule's positive numbers, of which those for each term depend on its degree alone."""

    def __init__(self, kind: type[Rule], d: int, fixed: dict[str, float]) -> None:
        super().__init__()
        self.kind, self.fixed = kind, fixed
        start = {"taper": 0.5, "slope": 1, "calm": 0.04 if d == 1 else 0.3}
        if kind is Firm:
            start |= {"base": 1, "busy": 3.5 if d == 1 else 1.3, "parent": 4 if d == 1 else 0.1}
            start |= {"extra": 9, "rise": 0.1, "threshold": [0.2, 0.5, 1, 2, 3, 4, 6, 7]}
        else:
            start |= {"base": 2, "noise": [0.03, 0.6, 0.6, 0.7, 0.8, 1, 1, 1.5]}
        self.logs = torch.nn.ParameterDict(
            {k: torch.tensor(v).float().log() for k, v in start.items()}
        )

    def numbers(self, leaf: tuple[int, ...]) -> torch.Tensor:
        # A side of 2 has one detail, as fine as the finest of a side of 4.
        degrees = sum(np.ix_(*(np.arange(n) * (2 if n == 2 else 1) for n in leaf))).ravel()
        parts = []
        for name, shape in self.kind.layout(degrees.size).items():
            value = torch.tensor(self.fixed[name]) if name in self.fixed else self.logs[name].exp()
            parts.append(value[degrees.clip(max=7)] if shape else value[None])
        return torch.cat(parts)


def fit(name: str) -> None:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    began = time.monotonic()
    design: Design = DESIGNS[name]
    d, leaf = design.d, GEOMETRY[design.d].leaf
    stages = [ClosedForm(stage.kind, d, stage.fixed) for stage in design.stages]
    parameters = [p for stage in stages for p in stage.parameters()]
    optimiser = torch.optim.Adam(parameters, 0.15, betas=(0.8, 0.95))
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, design.steps)
    for _ in range(design.steps):
        clean = scenes(d)[torch.randint(len(scenes(d)), (SCENES[d][2],))]
        rules = [stage.kind(torch, stage.numbers(leaf), math.prod(leaf)) for stage in stages]
        model = Model(
            torch,
            geometry(name[:-2], d),
            [(np.array(s.shifts), rule) for s, rule in zip(design.stages, rules, strict=True)],
        )
        model.extra_log_size = 3 * torch.rand(()).item()
        errors = ((model(clean + torch.randn_like(clean)) - clean) ** 2).flatten(1).mean(1)
        optimiser.zero_grad()
        (errors + ERROR_FLOOR).log().mean().backward()
        optimiser.step()
        schedule.step()

    # Five and six axes borrow the numbers of four.
    for target in [name] if d < 4 else [name[:-1] + digit for digit in "456"]:
        arrays = {"kinds": np.array([KINDS.index(stage.kind) for stage in stages])}
        for i, stage in enumerate(stages):
            arrays[f"shifts{i}"] = np.array(DESIGNS[target].stages[i].shifts)
            arrays[f"numbers{i}"] = stage.numbers(GEOMETRY[int(target[-1])].leaf).detach().numpy()
        np.savez(FOLDER / f"{target}.npz", **arrays)
    print(f"{name}: {time.monotonic() - began:.0f} s", flush=True)


if __name__ == "__main__":
    with ProcessPoolExecutor(2) as pool:
        list(pool.map(fit, sys.argv[1:] or [name for name in DESIGNS if DESIGNS[name].d <= 4]))
