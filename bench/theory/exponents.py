"""Theorem 1.4: the exponents of the worst-case risk."""

import math
from collections.abc import Callable
from typing import NamedTuple

import matplotlib.pyplot as plt
import numpy as np
import page
from estimators import DENOISE, FIT, PAPER, ours

import besovfit as bf


class Case(NamedTuple):
    d: int
    s: float
    p: float
    q: float
    first: int  # k* at the first of `depths`
    depths: range  # n at a fixed sigma. Each step moves k* by one, since (2s + d)/d is whole
    depth: int  # n at a fixed m
    steps: range  # k* at a fixed m
    noiseless: range  # n at sigma = 0


CASES = [
    Case(1, 1, 2, 2, 3, range(8, 21, 3), 16, range(3, 10), range(8, 17, 2)),
    Case(1, 1.5, 1, 2, 3, range(8, 21, 4), 16, range(3, 10), range(8, 17, 2)),
    Case(1, 2, 0.75, 2, 3, range(8, 24, 5), 16, range(3, 10), range(8, 17, 2)),
    Case(1, 1.5, 2, 4, 3, range(8, 21, 4), 16, range(3, 10), range(8, 17, 2)),
    Case(2, 1, math.inf, 1, 2, range(6, 13, 2), 10, range(2, 7), range(6, 10)),
    Case(2, 2, 1.5, 2, 1, range(6, 13, 3), 10, range(2, 6), range(6, 10)),
    Case(3, 1.5, 4, 2, 1, range(4, 9, 2), 8, range(2, 6), range(5, 8)),
    Case(3, 1.5, 3, 4, 1, range(4, 9, 2), 8, range(2, 6), range(5, 8)),
]
TOLERANCE = 0.1
# A draw on few samples is cheap, and has few kept coefficients to average over.
LARGE, REPEATS_IF_LARGE, REPEATS = 2**20, 2, 16


def sweeps(case: Case) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """The points (m, sigma) of each sweep. All noisy ones lie midway between two steps of k*."""
    d, period = case.d, 2 * case.s + case.d
    counts, m = 2 ** (d * np.array(case.depths)), 2 ** (d * case.depth)
    sigma = math.sqrt(counts[0] * 2 ** (-period * (case.first - 0.5)))
    sigmas = np.sqrt(m * 2 ** (-period * (np.array(case.steps) - 0.5)))

    return {
        "more samples": (counts, sigma),
        "less noise": (m, sigmas),
        "no noise": (2 ** (d * np.array(case.noiseless)), 0),
    }


def measure(estimator: Callable, model: bf.Besov, case: Case, m: int, sigma: float) -> float:
    repeats = REPEATS_IF_LARGE if m > LARGE else REPEATS
    seed = int(m / (sigma or 1) ** 2)  # so that no two points of a sweep share their noise
    study = bf.theory.risk(
        estimator, model, m, sigma, d=case.d, q=case.q, repeats=repeats, seed=seed
    )
    return float(study.mean)


def main() -> None:
    figure, axes = plt.subplots(2, 4, figsize=(11, 5.4))
    rows = []
    for case, ax in zip(CASES, axes.flat, strict=True):
        d, s, p, q = case[:4]
        model, title = bf.Besov(s, p, radius=1), f"{d}, {s:g}, {p:g}, {q:g}"
        for index, (sweep, (m, sigma)) in enumerate(sweeps(case).items()):
            noisy = np.any(sigma)
            predicted = s / (2 * s + d) if noisy else s / d - max(1 / p - 1 / q, 0)
            row = [*page.parameters(d, s, p, q), sweep, f"{predicted:.3f}"]
            for colour, (name, estimator) in enumerate(ours(model, q).items()):
                if name == DENOISE and not noisy:
                    row.append("")
                    continue
                risks = [
                    measure(estimator, model, case, *point) for point in np.broadcast(m, sigma)
                ]
                x = m / sigma**2 if noisy else m
                exponent = -np.polyfit(np.log(x), np.log(risks), 1)[0]
                is_off = abs(exponent / predicted - 1) > TOLERANCE
                row.append(f"**{exponent:.3f}**" if is_off else f"{exponent:.3f}")
                if noisy:
                    style, label = "ox"[index] + "-", None if index else name
                    ax.loglog(x, risks, style, c=f"C{colour}", ms=4, lw=0.8, label=label)
            rows.append(row)
        x = np.array(ax.dataLim.intervalx)
        ax.loglog(x, x ** (-s / (2 * s + d)), "k--", lw=1, label="the noise term of (19)")
        ax.minorticks_off()
        ax.set(title=f"d, s, p, q = {title}", xlabel=r"$m / \sigma^2$")
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
    figure.supylabel("worst-case risk")
    page.save(figure, "exponents")
    page.table("exponents", [*"dspq", "sweep", "predicted", PAPER, FIT, DENOISE], rows)


def narrow() -> None:
    """Near the edge of (11) beta is barely above d/2, and noise leaks through past k*."""
    d, s, q, rows = 3, 1.5, 4, []
    gaps, steps = np.arange(1, 6), np.arange(1, 4)
    for p in 3, 2.5:
        model = bf.Besov(s, p, radius=1)
        paper = ours(model, q)[PAPER]

        def study(gap, step, target, paper=paper) -> bf.theory.Study:
            m = 2 ** (d * (step + gap + 2))  # r is 2
            sigma = np.sqrt(m * 2 ** (-(2 * s + d) * (step - 0.5)))
            return bf.theory.risk(paper, target, m, sigma, d=d, q=q, repeats=4)

        leak = study(gaps, 1, bf.theory.Bumps("zero", d, ())).mean / 2 ** (-s / 2)
        exponents = [study(gap, steps, model).exponent()[0] for gap in (steps, 2)]
        beta = paper(np.zeros((8,) * d), 1).beta
        rows.append([p, f"{beta:.1f}", f"{leak[0]:.1f}", f"{leak[-1]:.1f}"])
        rows[-1] += [f"{exponent:.3f}" for exponent in exponents]
    header = ["p", "β", f"risk / ε at a gap of {gaps[0]}", f"at a gap of {gaps[-1]}"]
    header += ["exponent at a fixed σ", "at a fixed gap"]  # noqa: RUF001
    page.table("narrow", header, rows)
