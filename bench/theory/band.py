"""The paper's main point: one rate from no noise to nothing but noise."""

import math

import matplotlib.pyplot as plt
import numpy as np
import page
from estimators import DENOISE, ours

import besovfit as bf

MODEL, Q = bf.Besov(1.5, 1, radius=1), 2
COUNTS = 2 ** np.array([6, 10, 13, 17, 20])
# In log2(m / sigma^2). k* moves every 4, so these points fall all over its sawtooth.
STEP = 2.5


def noise_levels(m: int) -> np.ndarray:
    """Zero, and then from well below the bend up to sqrt(m)."""
    last = math.log2(m / (bf.critical_sigma(m, MODEL, d=1, q=Q) / 8) ** 2)
    return np.append(0, np.sqrt(m * 2 ** -np.arange(0, last + STEP, STEP))[::-1])


def bend(study: bf.theory.Study) -> float:
    """The sigma at which the risk first doubles, as the rate does at `critical_sigma`."""
    rise = np.log2(study.mean / study.mean[1])  # over that at the faintest noise
    around = np.argmax(rise > 1) + np.array([-1, 0])
    return float(np.exp(np.interp(1, rise[around], np.log(study.sigma[around]))))


def main() -> None:
    figure, axes = plt.subplots(2, 3, figsize=(11, 6.4), sharey="row", height_ratios=(3, 2))
    critical = bf.critical_sigma(COUNTS, MODEL, d=1, q=Q)
    rows = []
    for (name, estimator), (top, bottom) in zip(ours(MODEL, Q).items(), axes.T, strict=True):
        ratios, bends = [], []
        for m, balance in zip(COUNTS, critical, strict=True):
            sigma = noise_levels(m)[name == DENOISE :]
            repeats = 4 if m > 2**16 else 32
            study = bf.theory.risk(estimator, MODEL, m, sigma, d=1, q=Q, repeats=repeats)
            bf.theory.plot_risk(study, MODEL, top, label=f"$m = 2^{{{math.log2(m):.0f}}}$")
            ratios.append(study.mean / bf.minimax_rate(m, sigma, MODEL, d=1, q=Q))
            bottom.plot(sigma / balance, ratios[-1], ".-", lw=0.8)
            if name != DENOISE:
                bends.append(bend(study))
        low, high = min(map(min, ratios)), max(map(max, ratios))
        rows.append([name, f"{low:.2g} to {high:.2g}", "", ""])
        if bends:
            slope = np.polyfit(np.log(COUNTS), np.log(bends), 1)[0]
            shift = bends / critical
            rows[-1][2:] = f"{shift.min():.2g} to {shift.max():.2g}", f"{slope:.3f}"
        for ax, least in (top, 1e-7), (bottom, 0.1):
            ax.set_xscale("symlog", linthresh=least)
            ax.set_xlim(0, 2 * ax.dataLim.x1)
            ax.xaxis.get_major_locator().set_params(numticks=7)
        top.set(title=name, xlabel=r"$\sigma$", ylabel="", ylim=(3e-7, 10))
        bottom.axhspan(low, high, color="0.92")
        bottom.set(yscale="log", ylim=(0.1, 20), xlabel=r"$\sigma$ / critical $\sigma$ of (20)")
    axes[0, 0].set_ylabel("worst-case risk; dashed: the rate (19)")
    axes[1, 0].set_ylabel("risk / rate")
    page.save(figure, "band")
    predicted = np.polyfit(np.log(COUNTS), np.log(critical), 1)[0]
    rows.append(["(19) and (20)", "1", "1", f"{predicted:.3f}"])
    page.table(
        "band", ["estimator", "risk / rate", "bend / critical sigma", "bend's exponent in m"], rows
    )
