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
from designs import DESIGNS
from model import Model
from parameters import Parameters
from rules import KINDS, shipped
from scenes import photograph, scene

from besovfit._denoise.rules import GEOMETRY, geometry

FOLDER = Path(__file__).parent.parent / "python" / "besovfit" / "_denoise" / "rules"
# For each dimension: the shape of a scene, how many there are, and how many make a step.
SCENES = {
    1: ((2048,), 1500, 32),
    2: ((128, 128), 300, 8),
    3: ((40,) * 3, 200, 4),
    4: ((18, 12, 12, 18), 60, 2),
}
# The networks have more to learn: more scenes, in smaller steps.
NETWORK_SCENES = {
    1: ((2048,), 4000, 16),
    2: ((96, 96), 1000, 6),
    3: ((32,) * 3, 500, 2),
    4: ((18, 10, 10, 18), 200, 1),
}
# The loss is the logarithm of the error, so that every scene counts, down to this floor.
ERROR_FLOOR = 0.005


@functools.cache
def scenes(shape: tuple[int, ...], count: int, photographs: int) -> torch.Tensor:
    rng = np.random.default_rng(len(shape))
    made = [scene(rng, shape) for _ in range(count)]
    made += [photograph(rng, shape) for _ in range(photographs)]
    return torch.tensor(np.array(made))


def draw(pool: torch.Tensor, count: int) -> torch.Tensor:
    """Some scenes, mirrored at random and with their contrast changed a little."""
    clean = pool[torch.randint(len(pool), (count,))]
    clean = clean.flip([axis for axis in range(1, clean.ndim) if torch.rand(()) < 0.5])
    return clean * (0.3 * torch.randn((count,) + (1,) * (clean.ndim - 1))).exp()


def fit(name: str) -> None:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    began = time.monotonic()
    design, effort = DESIGNS[name], name[:-2]
    d, leaf, is_best = design.d, GEOMETRY[design.d].leaf, effort == "best"
    shape, count, batch = (NETWORK_SCENES if is_best else SCENES)[d]
    pool = scenes(shape, count, count * (3 if is_best else 1) if d == 2 else 0)
    stages = [Parameters(stage.kind, leaf, stage.fixed) for stage in design.stages]
    groups = [
        {"params": [p for s in stages for p in s.logs.values()], "lr": 0.03 if is_best else 0.15},
        {"params": [p for s in stages for p in s.layers.values()], "lr": 0.02},
    ]
    optimiser = torch.optim.Adam(groups, betas=(0.9, 0.99) if is_best else (0.8, 0.95))
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / (design.steps / 40), 1) * (1 - step / design.steps)
    )
    for _ in range(design.steps):
        rules = [stage.kind(torch, stage.numbers(leaf), math.prod(leaf)) for stage in stages]
        shifts = [np.array(stage.shifts) for stage in design.stages]
        model = Model(torch, geometry(effort, d), list(zip(shifts, rules, strict=True)))
        model.coarse_stages = shipped(torch, "balanced", d) if is_best else []
        model.extra_log_size = (1 if d == 1 else 3) * torch.rand(()).item()
        clean = draw(pool, batch)
        errors = ((model(clean + torch.randn_like(clean)) - clean) ** 2).flatten(1).mean(1)
        optimiser.zero_grad()
        (errors + ERROR_FLOOR).log().mean().backward()
        torch.nn.utils.clip_grad_norm_([p for group in groups for p in group["params"]], 1.0)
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
    names = sys.argv[1:] or [name for name in DESIGNS if DESIGNS[name].d <= 4]
    # The networks come last, since they work above the balanced rule.
    for last in False, True:
        with ProcessPoolExecutor(2) as workers:
            own = [name for name in names if name.startswith("best") == last]
            list(workers.map(fit, sorted(own, key=lambda name: -DESIGNS[name].steps)))
