"""How the error of `fit` without a model depends on NOISE_SHARE and RELIEF in `adaptive.py`."""

import itertools
import sys
from pathlib import Path

import numpy as np

import besovfit as bf
from besovfit._fit import adaptive

sys.path.append(str(Path(__file__).parents[1] / "training"))
import scenes

SHARES = (0.05, 0.1, 0.2, 0.3, 0.4)
RELIEFS = (0, 0.25, 0.5, 0.75, 1, 1.25)
SCENES = {(1024,): 100, (16384,): 50, (256, 256): 40, (48, 48, 48): 20}


def known_smoothness() -> list[np.ndarray]:
    grids, kinds = [(1, 16384), (2, 256)], [bf.theory.spread, bf.theory.spiky]
    cases = itertools.product(grids, kinds, (1.2, 2.5))
    samples = [kind(bf.Besov(s, 2), d=d).grid(side) for (d, side), kind, s in cases]
    return [contrast * y / y.std() for y in samples for contrast in (1, 10, 100)]


def gain(clean: np.ndarray, seed: int) -> float:
    y = clean + np.random.default_rng(seed).standard_normal(clean.shape)
    return -10 * np.log10(np.mean((bf.fit(y, 1).grid() - clean) ** 2))


def main() -> None:
    rng = np.random.default_rng(0)
    groups = [[scenes.scene(rng, shape) for _ in range(n)] for shape, n in SCENES.items()]
    groups.append(known_smoothness())
    print("share, relief, then dB gained on", *SCENES, "and test functions, then the mean")
    for share, relief in itertools.product(SHARES, RELIEFS):
        adaptive.NOISE_SHARE, adaptive.RELIEF = share, relief
        gains = [np.mean([gain(y, seed) for seed, y in enumerate(group)]) for group in groups]
        print(f"{share:5g} {relief:5g} ", *(f"{value:6.2f}" for value in [*gains, np.mean(gains)]))


if __name__ == "__main__":
    main()
