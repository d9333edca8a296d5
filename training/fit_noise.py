"""Fits the networks in python/besovfit/_noise/fitted/ to generated data. Seeded; needs PyTorch.

python training/fit_noise.py        # for leaves of 1, 2 and 3 axes
python training/fit_noise.py 2 ...  # only these
"""

import sys
from concurrent.futures import ProcessPoolExecutor

import noise_atoms
import numpy as np
import rule_files
import torch
from noise_examples import SOURCES, Example, examples
from noise_judge import Judge

from besovfit._noise import judges

LOT = 5000  # examples from one seed
EPOCHS = {1: 16, 2: 20, 3: 26}  # by the number of axes
# Real images lie further from ours than signals and volumes do, and there one network is erratic.
# So the outputs of several are averaged. Each is given as its seed and the number of lots that it
# sees, or None for all. The later lots of images teach to spare fine textures. Half of the networks
# go without them, since a camera's grain is then spared too.
MEMBERS = {1: [(0, None)], 2: [(0, None), (1, None), (1, 84), (2, 84)], 3: [(0, None)]}
BATCH, RATE, DECAY = 1024, 6e-3, 0.15


def fitted(d: int, lots: list[Example], epochs: int, member: int = 0) -> Judge:
    """The first lot is kept back, and its losses are printed."""
    torch.manual_seed(d + 10 * member)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    kept_back = {name: torch.from_numpy(array) for name, array in lots[0].items()}
    data = {
        name: torch.from_numpy(np.concatenate([lot[name] for lot in lots[1:]]))
        for name in kept_back
    }
    judge, count = Judge(d, data["inputs"]), len(data["inputs"]) // BATCH * BATCH
    # Orthogonalised steps fit the hidden layers in a fraction of the steps that Adam takes.
    hidden = [layer.weight for layer in judge.layers[:-1]]
    others = [judge.layers[-1].weight, *(layer.bias for layer in judge.layers)]
    optimisers = [
        torch.optim.Muon(hidden, RATE, weight_decay=DECAY, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(others, RATE, weight_decay=0),
    ]
    steps = epochs * count // BATCH
    schedules = [
        torch.optim.lr_scheduler.LambdaLR(
            each, lambda step: min((step + 1) / 100, 1 - step / steps)
        )
        for each in optimisers
    ]
    for epoch in range(1, epochs + 1):
        for turn, chosen in enumerate(torch.randperm(count).split(BATCH)):
            judge.zero_grad()
            sum(
                judge.losses({name: array[chosen] for name, array in data.items()}, turn).values()
            ).backward()
            torch.nn.utils.clip_grad_norm_(judge.parameters(), 1)
            for each in *optimisers, *schedules:
                each.step()
        if epoch % 10 == 0 or epoch == epochs:
            means = {
                name: float(each.mean().detach()) for name, each in judge.losses(kept_back).items()
            }
            print(
                f"{d}-D, epoch {epoch}:",
                *(f"{name} {mean:.3f}" for name, mean in means.items()),
                flush=True,
            )
    return judge


def write(d: int, members: list[list[np.ndarray]]) -> None:
    """From the layers of each network."""
    arrays = {f"layer{k}": np.array(each) for k, each in enumerate(zip(*members, strict=True))}
    arrays |= {"atoms": noise_atoms.atoms(d).T, "spectra": noise_atoms.spectra(d).astype("<f4")}
    np.save(judges.FOLDER / f"judge-{d}.npy", rule_files.record(arrays))


def refit(d: int) -> None:
    lots = [examples(d, seed, LOT) for seed in range(len(SOURCES[d]))]
    write(d, [fitted(d, lots[:count], EPOCHS[d], seed).numbers() for seed, count in MEMBERS[d]])


if __name__ == "__main__":
    with ProcessPoolExecutor() as pool:
        list(pool.map(refit, map(int, sys.argv[1:] or SOURCES)))
