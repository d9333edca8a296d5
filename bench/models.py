"""The table of docs/paper.md: how much the choice of s and p matters to the paper's estimator."""

import numpy as np
from common import noisy

import besovfit as bf

X, SIGMA, DRAWS = np.arange(4096) / 4096, 0.05, 50
SIGNALS = {
    "a wave": np.sin(6 * X),
    "a cusp": np.sqrt(abs(X - 0.3)),
    "a wave with a jump": np.sin(6 * X) + (X > 0.37),
    "a narrow peak": np.sin(3 * X) + np.exp(-(((X - 0.4) / 0.005) ** 2)),
}
MODELS = bf.Besov(0.75, 2), bf.Besov(1.5, 1), bf.Besov(2.5, 1), bf.Besov(3.5, 2), None


def error(clean: np.ndarray, model: bf.Besov | None) -> float:
    """The root mean square at the samples, over sigma."""
    fits = [bf.fit(noisy(clean, SIGMA, seed), SIGMA, model=model).grid() for seed in range(DRAWS)]
    return float(np.sqrt(np.mean((fits - clean) ** 2)) / SIGMA)


if __name__ == "__main__":
    print("| signal |", *(f"s = {m.s:g}, p = {m.p:g} |" if m else "no model |" for m in MODELS))
    for name, clean in SIGNALS.items():
        print(f"| {name} |", *(f"{error(clean, model):.2f} |" for model in MODELS))
