"""What the tools show: test functions, partitions, coefficients and estimates of s."""

import math

import matplotlib.pyplot as plt
import numpy as np
import page

import besovfit as bf

# d, samples along an axis, s, p
CASES = [
    (1, 2**16, 0.5, math.inf),
    (1, 2**16, 0.75, 2),
    (1, 2**16, 1.5, 1),
    (1, 2**16, 2, 0.75),
    (2, 1024, 1.5, 2),
    (3, 128, 1.5, 4),
]
NOISE_SHARES = (0, 0.001, 0.03)  # of the samples' standard deviation


def pictures() -> None:
    rng = np.random.default_rng(0)
    figure, axes = plt.subplots(2, 3, figsize=(11, 6))
    model, x = bf.Besov(1.5, 1, radius=1), np.linspace(0, 1, 4096)
    for name, function in {
        "spread": bf.theory.spread(model, d=1),
        "spiky": bf.theory.spiky(model, d=1),
    }.items():
        axes[0, 0].plot(x, function(x), label=name)
    axes[0, 0].set_title("test functions, s = 1.5, p = 1")
    for i, member in enumerate(bf.theory.bump_family(model, 4096, 1, d=1, size=3)):
        axes[1, 0].plot(x, member(x) + 0.3 * i)
    axes[1, 0].set(title="bump_family, three members", yticks=[])

    y = bf.theory.spiky(model, d=1).grid(4096) + 0.2 * rng.standard_normal(4096)
    f = bf.fit(y, 0.2, model=model, q=1)
    bf.theory.plot_estimate(f, y, axes[0, 1]).set_title("plot_estimate: the paper's estimator")
    bf.theory.plot_coefficients(f, y, axes[1, 1]).set_title("plot_coefficients: the same")

    row, column = np.indices((256, 256)) / 256
    y = (np.hypot(row - 0.45, column - 0.55) < 0.3) + np.sin(4 * row) * column
    y += 0.2 * rng.standard_normal(y.shape)
    f = bf.fit(y)
    bf.theory.plot_estimate(f, y, axes[0, 2]).set_title("plot_estimate: no model")
    bf.theory.plot_coefficients(f, y, axes[1, 2]).set_title("plot_coefficients: the same")
    for ax in axes[0, :2]:
        ax.legend()
    page.save(figure, "tools", palette=False)


def smoothness() -> None:
    rng, rows = np.random.default_rng(0), []
    for d, side, s, p in CASES:
        model = bf.Besov(s, p)
        for function in bf.theory.spread(model, d=d), bf.theory.spiky(model, d=d):
            clean, found, seminorms = function.grid(side), [], []
            for share in NOISE_SHARES:
                y = clean + share * clean.std() * rng.standard_normal(clean.shape)
                found.append(f"{bf.theory.estimate_smoothness(y, p).s:.2f}")
                seminorms.append(f"{bf.theory.seminorm(y, model):.2f}")
            rows.append([*page.parameters(d, s, p), function.name, *found, *seminorms])
    columns = [f"{name}, noise {share:.1%}" for name in ("s", "seminorm") for share in NOISE_SHARES]
    page.table("smoothness", [*"dsp", "function", *columns], rows)
