"""Fits the numbers in python/besovfit/_denoise/rules/ to generated scenes. Seeded; needs PyTorch.

python training/fit.py              # every rule
python training/fit.py fast-2 ...   # only these
"""

import functools
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import rule_files
import torch
from designs import DESIGNS
from parameters import Parameters
from scenes import photograph, scene

from besovfit._denoise import rules
from besovfit._denoise.rules import Stage
from besovfit.reference._levels import Method, ladder
from besovfit.reference._noise import ArrayNoise
from besovfit.reference._pyramid import even_estimates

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


def stages_of(name: str, parameters: list[Parameters]) -> list[Stage]:
    design = DESIGNS[name]
    leaf = rules.geometry(name[:-2], design.d).leaf
    return [
        Stage(stage.kind, np.array(stage.shifts), free.numbers(leaf))
        for stage, free in zip(design.stages, parameters, strict=True)
    ]


def with_numbers(stages: list[Stage], convert: Callable) -> list[Stage]:
    return [
        stage._replace(numbers={name: convert(array) for name, array in stage.numbers.items()})
        for stage in stages
    ]


def loss(name: str, parameters: list[Parameters], pool: torch.Tensor, batch: int) -> torch.Tensor:
    """Of the reference's `denoise` on a few scenes, under white noise of unit variance."""
    effort, d, shape = name[:-2], DESIGNS[name].d, tuple(pool.shape[1:])
    stages = small_stages = stages_of(name, parameters)
    if effort == "best":
        small_stages = with_numbers(rules.stages(effort, d, small=True), torch.tensor)
    geometry, extra_log_size = (
        rules.geometry(effort, d),
        (1 if d == 1 else 3) * torch.rand(()).item(),
    )
    orders = rules.orders(geometry, shape, None, None)._replace(smooths_whole=False)
    method = Method(
        geometry, orders, rules.constants(d), stages, small_stages, None, extra_log_size
    )
    clean = draw(pool, batch)
    noisy = clean + torch.randn_like(clean)
    estimate = even_estimates(noisy, ladder(shape, method), method, ArrayNoise(unit=1)).by_level[0]
    return (((estimate - clean) ** 2).flatten(1).mean(1) + ERROR_FLOOR).log().mean()


def fit(name: str) -> None:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    began = time.monotonic()
    design, effort = DESIGNS[name], name[:-2]
    d, leaf, is_best = design.d, rules.geometry(effort, design.d).leaf, effort == "best"
    shape, count, batch = (NETWORK_SCENES if is_best else SCENES)[d]
    pool = scenes(shape, count, count * (3 if is_best else 1) if d == 2 else 0)
    parameters = [Parameters(stage.kind, leaf, stage.fixed) for stage in design.stages]
    groups = [
        {
            "params": [p for s in parameters for p in s.logs.values()],
            "lr": 0.03 if is_best else 0.15,
        },
        {"params": [p for s in parameters for p in s.layers.values()], "lr": 0.02},
    ]
    optimiser = torch.optim.Adam(groups, betas=(0.9, 0.99) if is_best else (0.8, 0.95))
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / (design.steps / 40), 1) * (1 - step / design.steps)
    )
    for _ in range(design.steps):
        optimiser.zero_grad()
        loss(name, parameters, pool, batch).backward()
        torch.nn.utils.clip_grad_norm_([p for group in groups for p in group["params"]], 1.0)
        optimiser.step()
        schedule.step()

    # Five and six axes borrow the numbers of four.
    for target in [name] if d < 4 else [name[:-1] + digit for digit in "456"]:
        stages = with_numbers(stages_of(target, parameters), lambda array: array.detach().numpy())
        rule_files.write(rules.FOLDER / f"{target}.npy", stages)
    print(f"{name}: {time.monotonic() - began:.0f} s", flush=True)


if __name__ == "__main__":
    names = sys.argv[1:] or [name for name in DESIGNS if DESIGNS[name].d <= 4]
    # The networks come last, since they work above the balanced rule.
    for last in False, True:
        with ProcessPoolExecutor(2) as workers:
            chosen = [name for name in names if name.startswith("best") == last]
            list(workers.map(fit, sorted(chosen, key=lambda name: -DESIGNS[name].steps)))
